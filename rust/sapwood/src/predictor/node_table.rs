//! Every node of many trees, as columns.

use rustc_hash::FxHashMap;

use super::link::Link;
use super::split::{LevelOrder, Rule};
use super::tree::Tree;
use crate::Result;
use crate::runtime::memory;

/// What a host language may need to hold one node, besides its values.
const BYTES_PER_NODE: f64 = 400.0;

/// The nodes of some trees, tree by tree and each in preorder, so that a left child follows its
/// parent. Every field but the last has an entry for each node.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NodeTable {
    /// The tree's number.
    pub trees: Vec<u32>,
    /// Zero at the root.
    pub depths: Vec<u32>,
    /// The right child's place among its tree's nodes; zero for a leaf.
    pub rights: Vec<u32>,
    /// A position in [`Schema::columns`](crate::Schema::columns); `None` for a leaf.
    pub columns: Vec<Option<u32>>,
    /// Numbers, codes of ordered levels or positions in an order go left if they are below this.
    /// NaN for a leaf or a list of levels.
    pub thresholds: Vec<f64>,
    /// The one of [`Self::level_positions`] that the threshold refers to.
    pub orders: Vec<Option<u32>>,
    /// The codes of the levels that go where unseen levels do not.
    pub levels: Vec<Vec<u32>>,
    /// Whether missing values go left.
    pub missing_left: Vec<bool>,
    /// Whether unseen levels go left, and those that are in no list or order.
    pub unseen_left: Vec<bool>,
    /// The training weight that reached the node.
    pub weights: Vec<f64>,
    /// Row-major: a leaf's value, or its share of each of over two classes. A split has the
    /// weighted mean of its leaves.
    pub values: Vec<f64>,
    /// For each order, the position of each level. Zero is none.
    pub level_positions: Vec<Vec<u32>>,
}

impl NodeTable {
    /// Each leaf has `channels` values.
    pub(crate) fn new(trees: &[&Tree], channels: usize) -> Result<Self> {
        let n_nodes: usize = trees.iter().map(|tree| 2 * tree.n_leaves() - 1).sum();
        let bytes = n_nodes as f64 * (BYTES_PER_NODE + 16.0 * channels as f64);
        memory::reserve(bytes, || format!("a table of {n_nodes} nodes"))?;
        let (mut table, mut orders) = (Self::default(), FxHashMap::default());
        for (number, tree) in (0..).zip(trees) {
            let leaf = |leaf: usize| {
                let mut values = vec![0.0; channels];
                tree.leaves.for_each(leaf, |channel, value| values[channel] = value);
                (1u32, tree.leaves.weight(leaf), values)
            };
            let subtrees =
                tree.bottom_up((0..tree.n_leaves()).map(leaf).collect(), |_, left, right| {
                    let mean = |(a, b): (&f64, &f64)| a + (b - a) * (right.1 / (left.1 + right.1));
                    (
                        left.0 + right.0 + 1,
                        left.1 + right.1,
                        left.2.iter().zip(&right.2).map(mean).collect(),
                    )
                });
            for (place, (link, depth)) in (0..).zip(tree.preorder(|_| true)) {
                let right = (!link.is_leaf())
                    .then(|| place + 1 + subtrees[tree.children(link.index())[0]].0);
                table.trees.push(number);
                table.depths.push(depth as u32);
                table.rights.push(right.unwrap_or(0));
                table.weights.push(subtrees[link].1);
                table.values.extend(&subtrees[link].2);
                table.push_split(tree, link, &mut orders);
            }
        }
        Ok(table)
    }

    /// `orders` numbers the orders of levels by their addresses.
    fn push_split(&mut self, tree: &Tree, link: Link, orders: &mut FxHashMap<usize, u32>) {
        let split = (!link.is_leaf()).then(|| tree.split(link.index()));
        let (mut threshold, mut order, mut levels) = (f64::NAN, None, Vec::new());
        match split.map(|split| (split.column, split.rule)) {
            None => {}
            Some((_, Rule::Below(cut) | Rule::BelowLevel(cut))) => threshold = cut,
            Some((_, Rule::Among(listed))) => levels = listed.to_vec(),
            Some((column, Rule::Before { order: own, cut })) => {
                let positions = LevelOrder::find(&tree.orders, column, own).unwrap_or_default();
                let number = orders.entry(positions.as_ptr().addr()).or_insert_with(|| {
                    self.level_positions.push(positions.into());
                    self.level_positions.len() as u32 - 1
                });
                (threshold, order) = (cut, Some(*number));
            }
        }
        self.columns.push(split.map(|split| split.column as u32));
        self.thresholds.push(threshold);
        self.orders.push(order);
        self.levels.push(levels);
        self.missing_left.push(split.is_some_and(|split| split.missing_left));
        self.unseen_left.push(split.is_some_and(|split| split.heavier_left));
    }
}
