//! One fitted tree, and the trees of an ensemble. No other stored type knows a [`Tree`]'s layout.

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Array, restore_all};
use crate::Result;
use crate::predictor::{LeafStream, LevelOrder, NodeStream, Tree};
use crate::runtime::memory;

/// Nodes in preorder with no links, so that no file can describe a cycle.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredTree<'a> {
    /// For each node: zero for a leaf, or a split's rule and flags.
    #[serde(borrow)]
    pub(crate) tags: Array<'a, u8>,
    /// For each split.
    pub(crate) columns: Array<'a, u32>,
    /// For each split: its threshold, or zero for a list of levels.
    pub(crate) cuts: Array<'a, f64>,
    /// Lists of levels, each after its length.
    #[serde(default, skip_serializing_if = "Array::is_empty")]
    pub(crate) subsets: Array<'a, u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) orders: StoredOrders<'a>,
    /// For each leaf.
    pub(crate) weights: Array<'a, f64>,
    /// One for each leaf, or with over two classes a share for each class that it holds.
    pub(crate) values: Array<'a, f64>,
    /// With over two classes: the class of each share.
    #[serde(default, skip_serializing_if = "Array::is_empty")]
    pub(crate) classes: Array<'a, u32>,
    /// With over two classes: how many shares each leaf has.
    #[serde(default, skip_serializing_if = "Array::is_empty")]
    pub(crate) sizes: Array<'a, u32>,
}

impl<'a> StoredTree<'a> {
    pub(crate) fn new(tree: &'a Tree) -> Self {
        Self { orders: store_orders(&tree.orders), ..Self::without_orders(tree) }
    }

    fn without_orders(tree: &'a Tree) -> Self {
        let splits = tree.shape();
        let leaves = &tree.leaves;
        Self {
            tags: splits.tags.into(),
            columns: splits.columns.into(),
            cuts: splits.cuts.into(),
            subsets: splits.subsets.into(),
            orders: Vec::new(),
            weights: Vec::from_iter(leaves.weights()).into(),
            values: Array::from(&leaves.values[..]),
            classes: Vec::from_iter(leaves.classes.iter().map(|&class| u32::from(class))).into(),
            sizes: sizes(&leaves.ends).into(),
        }
    }

    pub(crate) fn restore(self) -> Result<Tree> {
        let stream = NodeStream {
            tags: self.tags.restore()?,
            columns: self.columns.restore()?,
            cuts: self.cuts.restore()?,
            subsets: self.subsets.restore()?,
            orders: restore_orders(self.orders)?,
            leaves: LeafStream {
                weights: self.weights.restore()?,
                values: self.values.restore()?,
                classes: self.classes.restore()?,
                ends: ends(self.sizes.restore()?),
            },
        };
        stream.finish()
    }
}

/// Columns, each with a position for each of its levels.
pub(crate) type StoredOrders<'a> = Vec<(u32, Array<'a, u32>)>;

pub(crate) fn store_orders(orders: &[LevelOrder]) -> StoredOrders<'_> {
    orders.iter().map(|order| (order.column, Array::from(&order.positions[..]))).collect()
}

pub(crate) fn restore_orders(stored: StoredOrders<'_>) -> Result<Vec<LevelOrder>> {
    restore_all(stored, |(column, positions)| {
        Ok(LevelOrder { column, positions: positions.restore()?.into() })
    })
}

/// The lengths of consecutive ranges from zero, which take fewer bytes than their `ends`.
pub(crate) fn sizes(ends: &[u32]) -> Vec<u32> {
    let starts = std::iter::once(&0).chain(ends);
    ends.iter().zip(starts).map(|(end, start)| end.wrapping_sub(*start)).collect()
}

/// The inverse of [`sizes`]. A sum that wraps is out of order, which validation refuses.
pub(crate) fn ends(mut sizes: Vec<u32>) -> Vec<u32> {
    let mut end = 0u32;
    for size in &mut sizes {
        end = end.wrapping_add(*size);
        *size = end;
    }
    sizes
}

/// A list of trees, which are written one at a time and restored side by side.
pub(crate) enum StoredTrees<'a> {
    Live(&'a [Tree]),
    /// Trees whose orders of levels are stored once, apart from them.
    Sharing(&'a [Tree]),
    Read(Vec<StoredTree<'a>>),
}

impl<'a> StoredTrees<'a> {
    pub(crate) fn new(trees: &'a [Tree]) -> Self {
        Self::Live(trees)
    }

    pub(crate) fn restore(self) -> Result<Vec<Tree>> {
        let mut stored = match self {
            Self::Live(trees) | Self::Sharing(trees) => return Ok(trees.to_vec()),
            Self::Read(stored) => stored,
        };
        let Some(last) = stored.pop().map(StoredTree::restore).transpose()? else {
            return Ok(Vec::new());
        };
        // A tree can be many times its stored size, so one stands for the rest.
        memory::reserve(last.bytes() as f64 * stored.len() as f64, || "this model".to_owned())?;
        let mut trees: Vec<Tree> =
            stored.into_par_iter().map(StoredTree::restore).collect::<Result<_>>()?;
        trees.push(last);
        Ok(trees)
    }
}

impl Serialize for StoredTrees<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Live(trees) => serializer.collect_seq(trees.iter().map(StoredTree::new)),
            Self::Sharing(trees) => {
                serializer.collect_seq(trees.iter().map(StoredTree::without_orders))
            }
            Self::Read(trees) => trees.serialize(serializer),
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for StoredTrees<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::Read)
    }
}
