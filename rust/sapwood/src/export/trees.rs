//! Trees whose every split is a threshold, and whose every leaf adds one number to one score.

use std::collections::HashMap;

use crate::error::ensure;
use crate::predictor::{LevelOrder, Link, Rule, Split, Tree};
use crate::runtime::memory;
use crate::{Result, Schema, UNSEEN};

/// A group that reads this many tables takes no more trees. A runtime holds each for every row.
const MAX_TABLES: usize = 64;
/// A slot takes at least a byte of a file.
const MAX_SLOTS: f64 = 2e9;

/// What a split compares with its threshold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Feature {
    /// The column's position.
    pub column: usize,
    /// For a categorical column, the value of each slot. Empty for one that is read as it is.
    pub table: Vec<u32>,
}

/// Some trees, as columns of their splits and their leaves.
///
/// A child is a split's position, or if negative, the bitwise complement of a leaf's.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TreeGroup {
    /// All that the splits read.
    pub features: Vec<Feature>,
    /// Each tree's first split. A tree of one leaf has a split with that leaf on both sides.
    pub roots: Vec<i64>,
    /// For each split, a position in `features`.
    pub feature: Vec<u32>,
    /// Values below it go left.
    pub thresholds: Vec<f64>,
    /// Whether NaN goes left.
    pub missing_left: Vec<bool>,
    /// The left child.
    pub left: Vec<i64>,
    /// The right child.
    pub right: Vec<i64>,
    /// For each leaf, the score that it adds to.
    pub leaf_outputs: Vec<u32>,
    /// What it adds.
    pub leaf_values: Vec<f64>,
}

/// Each tree comes with the score that its first channel adds to.
pub(super) fn grouped<'a>(
    trees: impl IntoIterator<Item = (&'a Tree, usize)>,
    schema: &Schema,
) -> Result<Vec<TreeGroup>> {
    let trees = Vec::from_iter(trees);
    check_size(trees.iter().map(|own| own.0), schema)?;
    let mut groups = Vec::new();
    let mut builder = Builder::default();
    for (tree, output) in trees {
        if builder.n_tables >= MAX_TABLES {
            groups.push(std::mem::take(&mut builder).group);
        }
        builder.push(tree, output, schema);
    }
    groups.push(builder.group);
    Ok(groups)
}

/// Each split into subsets of levels takes a table with a slot for every level.
fn check_size<'a>(trees: impl Iterator<Item = &'a Tree>, schema: &Schema) -> Result<()> {
    let splits = trees.flat_map(|tree| (0..tree.n_leaves() - 1).map(|index| tree.split(index)));
    let subsets = splits.filter(|split| matches!(split.rule, Rule::Among(_)));
    let n_slots: f64 = subsets.map(|split| schema.columns[split.column].levels.len() as f64).sum();
    ensure!(
        n_slots <= MAX_SLOTS,
        Data,
        "these trees' splits of many levels need about {:.1} GB, and an ONNX file holds 2: fit fewer \
         or smaller ones",
        n_slots / 1e9
    );
    memory::reserve(8.0 * n_slots, || "the tables of these trees' levels".to_owned())
}

#[derive(Default)]
struct Builder {
    group: TreeGroup,
    positions: HashMap<Feature, u32>,
    n_tables: usize,
}

impl Builder {
    /// A tree whose leaves hold several classes is repeated, once for each of a leaf's entries.
    fn push(&mut self, tree: &Tree, output: usize, schema: &Schema) {
        let tests = self.tests(tree, schema);
        let entries_of = |leaf| {
            let mut entries = Vec::new();
            tree.leaves.for_each(leaf, |channel, value| entries.push((output + channel, value)));
            entries
        };
        let leaves = Vec::from_iter((0..tree.n_leaves()).map(entries_of));
        let group = &mut self.group;
        for copy in 0..leaves.iter().map(Vec::len).max().unwrap_or(0) {
            let (first_split, first_leaf) = (group.left.len(), group.leaf_values.len());
            let child = |link: Link| {
                if link.is_leaf() {
                    !((first_leaf + link.index()) as i64)
                } else {
                    (first_split + link.index()) as i64
                }
            };
            group.roots.push(first_split as i64);
            for (index, &(feature, threshold, missing_left)) in tests.iter().enumerate() {
                let is_stump = tree.root().is_leaf();
                let [left, right] = if is_stump { [tree.root(); 2] } else { tree.children(index) };
                group.feature.push(feature);
                group.thresholds.push(threshold);
                group.missing_left.push(missing_left);
                group.left.push(child(left));
                group.right.push(child(right));
            }
            for entries in &leaves {
                let (output, value) = entries.get(copy).copied().unwrap_or((output, 0.0));
                group.leaf_outputs.push(output as u32);
                group.leaf_values.push(value);
            }
        }
    }

    /// Each split's feature, threshold and side for NaN.
    fn tests(&mut self, tree: &Tree, schema: &Schema) -> Vec<(u32, f64, bool)> {
        if tree.root().is_leaf() {
            return vec![(self.position(0, Vec::new()), 0.0, false)];
        }
        // Many splits share an order, whose table is as long as the column has levels.
        let mut of_order = HashMap::new();
        let test = |index: usize| {
            let split = tree.split(index);
            let (column, n_levels) = (split.column, schema.columns[split.column].levels.len());
            let (order, cut) = match split.rule {
                Rule::Below(threshold) => {
                    return (self.position(column, Vec::new()), threshold, split.missing_left);
                }
                Rule::BelowLevel(code) => (None, code + 1.0),
                Rule::Before { order, cut } => (Some(order), cut),
                _ => {
                    let slots = (0..n_levels).map(|code| code as f64).chain([UNSEEN, f64::NAN]);
                    let sides = slots.map(|value| u32::from(!tree.goes_left(index, value)));
                    return (self.position(column, sides.collect()), 0.5, false);
                }
            };
            let key = (column, order, split.heavier_left, split.missing_left);
            let &mut (feature, last) = of_order.entry(key).or_insert_with(|| {
                let (ranks, last) = ranks(tree, &split, order, n_levels);
                (self.position(column, ranks), last)
            });
            (feature, cut.clamp(0.5, f64::from(last) + 0.5), false)
        };
        (0..tree.n_leaves() - 1).map(test).collect()
    }

    fn position(&mut self, column: usize, table: Vec<u32>) -> u32 {
        *self.positions.entry(Feature { column, table }).or_insert_with_key(|feature| {
            self.n_tables += usize::from(!feature.table.is_empty());
            self.group.features.push(feature.clone());
            self.group.features.len() as u32 - 1
        })
    }
}

/// Each slot's place in an order, from 1, and the last place. A slot that has none goes beyond the
/// end on its own side.
fn ranks(tree: &Tree, split: &Split<'_>, order: Option<u8>, n_levels: usize) -> (Vec<u32>, u32) {
    let place = |code: usize| {
        let Some(order) = order else { return code as u32 + 1 };
        let positions = LevelOrder::find(&tree.orders, split.column, order);
        positions.and_then(|all| all.get(code)).copied().unwrap_or(0)
    };
    let last = (0..n_levels).map(place).max().unwrap_or(0);
    let beyond = |is_left: bool| if is_left { 0 } else { last + 1 };
    let ranks =
        (0..n_levels).map(place).map(|own| if own == 0 { beyond(split.heavier_left) } else { own });
    (ranks.chain([split.heavier_left, split.missing_left].map(beyond)).collect(), last)
}
