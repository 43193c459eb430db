//! The nodes of a fitted tree.
//!
//! Splits are numbered in preorder and leaves from left to right, so a child's number is above its
//! parent's: a forward loop is top-down and a backward loop bottom-up, with no recursion.

use super::leaves::Leaves;
use super::link::{ByNode, Link};
use super::node::{Cut, Node};
use super::split::{LevelOrder, Rule, Split, tag};
use crate::UNSEEN;

/// Invariant: every link in `nodes` is in range. Only [`NodeStream::finish`](super::NodeStream::finish)
/// makes one.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub(super) nodes: Box<[Node]>,
    /// For each split, what completes it: as its [`Cut`] says, an offset in `subsets`, or for a
    /// later order twice its raised cut.
    pub(super) details: Box<[i32]>,
    pub(super) cuts_apart: Box<[f64]>,
    /// Lists of levels, each after its length.
    pub(super) subsets: Box<[u32]>,
    /// Sorted by column.
    pub(crate) orders: Vec<LevelOrder>,
    /// One more than the highest column that a split reads.
    pub(super) width: usize,
    pub(crate) leaves: Leaves,
}

impl Tree {
    #[inline(always)]
    pub(crate) fn root(&self) -> Link {
        if self.nodes.is_empty() { Link::to_leaf(0) } else { Link::to_split(0) }
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub(crate) fn n_leaves(&self) -> usize {
        self.nodes.len() + 1
    }

    #[inline(always)]
    pub(crate) fn children(&self, split: usize) -> [Link; 2] {
        [false, true].map(|goes_right| self.nodes[split].child(Link::to_split(split), goes_right))
    }

    #[inline]
    pub(crate) fn split(&self, index: usize) -> Split<'_> {
        let node = &self.nodes[index];
        let detail = self.details[index];
        let cut = match node.cut() {
            Cut::Apart => self.cuts_apart[detail as usize],
            Cut::NearRounded => f64::from_bits(
                f64::from(node.threshold).to_bits().wrapping_add_signed(detail.into()),
            ),
        };
        let rule = match node.tag() & tag::RULE {
            tag::BELOW => Rule::Below(cut),
            tag::BELOW_LEVEL => Rule::BelowLevel(cut),
            tag::BEFORE => Rule::Before { order: 0, cut },
            tag::BEFORE_IN_LATER => {
                let stride = 2 * tag::ORDER_STRIDE as i32;
                Rule::Before {
                    order: (detail / stride) as u8,
                    cut: f64::from(detail % stride) / 2.0,
                }
            }
            _ => {
                let list = &self.subsets[detail as usize..];
                Rule::Among(&list[1..=list[0] as usize])
            }
        };
        Split {
            column: node.column(),
            rule,
            missing_left: node.tag() & tag::MISSING_LEFT != 0,
            heavier_left: node.tag() & tag::HEAVIER_LEFT != 0,
        }
    }

    /// The definition of a split; every faster path agrees with it.
    #[inline]
    pub(crate) fn goes_left(&self, index: usize, value: f64) -> bool {
        self.go_left(index, &[value])[0]
    }

    /// The same for several values.
    #[inline(always)]
    pub(crate) fn go_left<const N: usize>(&self, index: usize, values: &[f64; N]) -> [bool; N] {
        let Split { column, rule, missing_left, heavier_left } = self.split(index);
        let mut sides = [false; N];
        macro_rules! decide {
            ($value:ident => $goes_left:expr) => {
                for (side, &$value) in sides.iter_mut().zip(values) {
                    *side = if $value.is_nan() { missing_left } else { $goes_left };
                }
            };
        }
        match rule {
            Rule::Below(threshold) => decide!(value => value < threshold),
            Rule::BelowLevel(cut) => {
                decide!(value => if value == UNSEEN { heavier_left } else { value < cut });
            }
            // A comparison with each of a few levels is vector code.
            Rule::Among(levels) if N > 1 && levels.len() <= N => {
                let mut is_listed = [false; N];
                for &level in levels {
                    (0..N).for_each(|lane| is_listed[lane] |= values[lane] == f64::from(level));
                }
                for ((side, value), is_listed) in sides.iter_mut().zip(values).zip(is_listed) {
                    *side = if value.is_nan() { missing_left } else { is_listed != heavier_left };
                }
            }
            Rule::Among(levels) => decide!(value => {
                (value != UNSEEN && levels.binary_search(&(value as u32)).is_ok()) != heavier_left
            }),
            Rule::Before { order, cut } => {
                let positions = LevelOrder::find(&self.orders, column, order).unwrap_or_default();
                decide!(value => match positions.get(value as usize).filter(|_| value != UNSEEN) {
                    None | Some(0) => heavier_left,
                    Some(&position) => f64::from(position) < cut,
                });
            }
        }
        sides
    }

    /// The child of a split that a row goes to, given the row's value in each column.
    #[inline]
    pub(crate) fn child(&self, split: Link, value_in: impl Fn(usize) -> f64) -> Link {
        let node = &self.nodes[split.index()];
        node.child(split, !self.goes_left(split.index(), value_in(node.column())))
    }

    /// The leaf that one row reaches from `link`.
    pub(crate) fn leaf_below(&self, mut link: Link, value_in: impl Fn(usize) -> f64) -> usize {
        while !link.is_leaf() {
            link = self.child(link, &value_in);
        }
        link.index()
    }

    /// Every node in preorder with its depth, leaving out what is below a split that `opens` not.
    pub(crate) fn preorder<'a>(
        &'a self,
        opens: impl Fn(usize) -> bool + 'a,
    ) -> impl Iterator<Item = (Link, usize)> + 'a {
        let mut stack = vec![(self.root(), 0)];
        std::iter::from_fn(move || {
            let (link, depth) = stack.pop()?;
            if !link.is_leaf() && opens(link.index()) {
                let [left, right] = self.children(link.index());
                stack.extend([(right, depth + 1), (left, depth + 1)]);
            }
            Some((link, depth))
        })
    }

    /// A value for every node, from those of the leaves and a way to merge two children.
    pub(crate) fn bottom_up<T: Clone + Default>(
        &self,
        leaves: Vec<T>,
        mut merge: impl FnMut(usize, &T, &T) -> T,
    ) -> ByNode<T> {
        let mut values = ByNode { splits: vec![T::default(); self.nodes.len()], leaves };
        for index in (0..self.nodes.len()).rev() {
            let [left, right] = self.children(index);
            values.splits[index] = merge(index, &values[left], &values[right]);
        }
        values
    }

    /// The most splits on a path.
    pub(crate) fn depth(&self) -> usize {
        self.bottom_up(vec![0; self.n_leaves()], |_, left, right| 1 + left.max(right))[self.root()]
    }

    /// The training weight that reached each node.
    pub(crate) fn node_weights(&self) -> ByNode<f64> {
        self.bottom_up(self.leaves.weights().collect(), |_, left, right| left + right)
    }

    /// Takes those of `orders` whose columns it splits on.
    pub(crate) fn share_orders<'a>(&mut self, orders: impl IntoIterator<Item = &'a LevelOrder>) {
        let is_used = |order: &&LevelOrder| {
            self.nodes.iter().any(|node| node.column() == order.column as usize)
        };
        self.orders = orders.into_iter().filter(is_used).cloned().collect();
    }

    /// Calls `visit(column, gain)` for each split, given the impurity of every node.
    pub(crate) fn for_each_gain(
        &self,
        impurities: &ByNode<f64>,
        mut visit: impl FnMut(usize, f64),
    ) {
        for (index, (node, impurity)) in self.nodes.iter().zip(&impurities.splits).enumerate() {
            let [left, right] = self.children(index);
            visit(node.column(), (impurity - impurities[left] - impurities[right]).max(0.0));
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        let levels = self.subsets.len()
            + self.orders.iter().map(|order| order.positions.len()).sum::<usize>();
        size_of::<Self>()
            + (size_of::<Node>() + 4) * self.nodes.len()
            + 4 * levels
            + self.leaves.bytes()
    }
}
