//! A tree as a stream of nodes in preorder, with no links.
//!
//! The grower and the pruner write it, subtrees join by concatenation, and model files hold it.
//! No stream can describe a cycle or a shared node, so a loaded tree is sound by construction.

use std::hint::select_unpredictable;

use super::leaves::LeafStream;
use super::link::Link;
use super::node::{Cut, Node};
use super::rounding::round_threshold;
use super::split::{LevelOrder, Rule, Split, tag};
use super::tree::Tree;
use crate::error::{damaged, sound};
use crate::{ColumnKind, MAX_COLUMNS, Result, Schema};

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeStream {
    /// For each node.
    pub(crate) tags: Vec<u8>,
    /// For each split.
    pub(crate) columns: Vec<u32>,
    /// For each split: its threshold, or zero for a list of levels.
    pub(crate) cuts: Vec<f64>,
    /// Lists of levels, each after its length.
    pub(crate) subsets: Vec<u32>,
    pub(crate) orders: Vec<LevelOrder>,
    pub(crate) leaves: LeafStream,
}

impl NodeStream {
    #[inline]
    pub(crate) fn push_split(&mut self, split: Split<'_>) {
        let (rule, cut) = match split.rule {
            Rule::Below(cut) => (tag::BELOW, cut),
            Rule::BelowLevel(cut) => (tag::BELOW_LEVEL, cut),
            Rule::Before { order: 0, cut } => (tag::BEFORE, cut),
            Rule::Before { order, cut } => {
                (tag::BEFORE_IN_LATER, f64::from(order) * tag::ORDER_STRIDE + cut)
            }
            Rule::Among(levels) => {
                self.subsets.push(levels.len() as u32);
                self.subsets.extend(levels);
                (tag::AMONG, 0.0)
            }
        };
        let missing = u8::from(split.missing_left) * tag::MISSING_LEFT;
        self.tags.push(rule | missing | (u8::from(split.heavier_left) * tag::HEAVIER_LEFT));
        self.columns.push(split.column as u32);
        self.cuts.push(cut);
    }

    /// Starts a leaf. The caller adds exactly one to what this returns.
    #[inline]
    pub(crate) fn push_leaf(&mut self) -> &mut LeafStream {
        self.tags.push(tag::LEAF);
        &mut self.leaves
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.tags.extend(&other.tags);
        self.columns.extend(&other.columns);
        self.cuts.extend(&other.cuts);
        self.subsets.extend(&other.subsets);
        self.leaves.append(&other.leaves);
    }

    pub(crate) fn clear(&mut self) {
        self.tags.clear();
        self.columns.clear();
        self.cuts.clear();
        self.subsets.clear();
        self.leaves.clear();
    }

    /// Links the nodes. Fails unless the stream is exactly one tree.
    pub(crate) fn finish(&self) -> Result<Tree> {
        let n_splits = self.columns.len();
        let sizes = [self.cuts.len(), self.leaves.weights.len(), self.tags.len()];
        let is_sized = sizes == [n_splits, n_splits + 1, 2 * n_splits + 1];
        sound(is_sized && n_splits < 1 << 30, "tree sizes")?;
        sound(
            self.tags.iter().filter(|&&bits| bits != tag::LEAF).count() == n_splits,
            "tree shape",
        )?;

        let width = self.columns.iter().max().map_or(0, |&column| column as usize + 1);
        sound(width <= MAX_COLUMNS && self.subsets.len() < 1 << 31, "tree sizes")?;

        let (tags, children) = self.link()?;
        let mut nodes = Vec::with_capacity(n_splits);
        let mut details = Vec::with_capacity(n_splits);
        let mut cuts_apart = Vec::new();
        let mut subset = 0;
        for (index, (&bits, &children)) in tags.iter().zip(&children[1..]).enumerate() {
            let (threshold, cut, detail) = match bits & tag::RULE {
                tag::BELOW | tag::BELOW_LEVEL | tag::BEFORE => {
                    pack(self.cuts[index], &mut cuts_apart)
                }
                tag::BEFORE_IN_LATER => {
                    (f32::NAN, Cut::NearRounded, (2.0 * self.cuts[index]) as i32)
                }
                rule => {
                    sound(rule == tag::AMONG && subset < self.subsets.len(), "split rule")?;
                    let offset = subset as i32;
                    subset += 1 + self.subsets[subset] as usize;
                    (f32::NAN, Cut::NearRounded, offset)
                }
            };
            nodes.push(Node::new(threshold, self.columns[index], bits, cut, children));
            details.push(detail);
        }
        sound(subset == self.subsets.len(), "tree shape")?;
        Ok(Tree {
            nodes: nodes.into(),
            details: details.into(),
            cuts_apart: cuts_apart.into(),
            subsets: self.subsets[..].into(),
            orders: self.orders.clone(),
            width,
            leaves: self.leaves.finish(),
        })
    }

    /// The tag of each split, and after one spare entry its children.
    ///
    /// Read backwards, a split's children are the last two subtrees. Leaves and splits alternate at
    /// random, so a leaf does what a split does, in a place that the next split overwrites.
    fn link(&self) -> Result<(Vec<u8>, Vec<[Link; 2]>)> {
        let mut n_splits = self.columns.len();
        let mut n_leaves = self.leaves.weights.len();
        let mut tags = vec![0; n_leaves];
        let mut children = vec![[Link::default(); 2]; n_leaves];
        // Two spare entries lie under the subtrees.
        let mut subtrees = vec![Link::default(); n_leaves + 2];
        let mut top = 1;
        for &bits in self.tags.iter().rev() {
            let is_split = bits != tag::LEAF;
            tags[n_splits] = bits;
            children[n_splits] = [subtrees[top], subtrees[top - 1]];
            n_splits -= usize::from(is_split);
            n_leaves -= usize::from(!is_split);
            top = top + 1 - 2 * usize::from(is_split);
            if top < 2 {
                return Err(damaged("tree shape"));
            }
            subtrees[top] =
                select_unpredictable(is_split, Link::to_split(n_splits), Link::to_leaf(n_leaves));
        }
        tags.remove(0);
        Ok((tags, children))
    }
}

/// The rounded threshold, and where and how the exact one is kept.
#[inline(always)]
fn pack(cut: f64, cuts_apart: &mut Vec<f64>) -> (f32, Cut, i32) {
    let rounded = round_threshold(cut);
    let distance = cut.to_bits().wrapping_sub(f64::from(rounded).to_bits()) as i64;
    match i32::try_from(distance) {
        Ok(distance) => (rounded, Cut::NearRounded, distance),
        Err(_) => {
            cuts_apart.push(cut);
            (rounded, Cut::Apart, cuts_apart.len() as i32 - 1)
        }
    }
}

impl Tree {
    /// The stream of its tags and splits, without the leaves' contents or the orders of levels.
    pub(crate) fn shape(&self) -> NodeStream {
        let mut stream = NodeStream::default();
        for (link, _) in self.preorder(|_| true) {
            if link.is_leaf() {
                stream.tags.push(tag::LEAF);
            } else {
                stream.push_split(self.split(link.index()));
            }
        }
        stream
    }

    /// Checks a loaded tree against the columns of its model, and the classes that its leaves hold.
    pub(crate) fn validate(&self, schema: &Schema, n_classes: usize) -> Result<()> {
        sound(self.width <= schema.columns.len(), "split column")?;
        let suits_column = |index| {
            let split = self.split(index);
            let column = &schema.columns[split.column];
            match split.rule {
                Rule::Below(cut) => !cut.is_nan() && !column.is_categorical(),
                Rule::BelowLevel(cut) => !cut.is_nan() && column.kind == ColumnKind::Ordered,
                Rule::Before { order, .. } => {
                    column.kind == ColumnKind::Category
                        && LevelOrder::find(&self.orders, split.column, order).is_some()
                }
                Rule::Among(levels) => {
                    column.kind == ColumnKind::Category
                        && levels.is_sorted()
                        && levels.iter().all(|&level| (level as usize) < column.levels.len())
                }
            }
        };
        sound((0..self.nodes.len()).all(suits_column), "split rule")?;
        let is_unordered = |order: &LevelOrder| {
            schema
                .columns
                .get(order.column as usize)
                .is_some_and(|column| column.kind == ColumnKind::Category)
        };
        let are_sorted = self.orders.is_sorted_by(|a, b| a.column <= b.column);
        sound(are_sorted && self.orders.iter().all(is_unordered), "order of levels")?;
        self.leaves.validate(n_classes)
    }
}
