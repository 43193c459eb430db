//! One fitted tree, and the trees of an ensemble. No other stored type knows a [`Tree`]'s layout.

use rayon::prelude::*;
use serde::ser::{Error as _, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::common_values::{CommonUses, CommonValues};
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
    /// If it is there, `values` has only those that are not the forest's common ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) common: Option<CommonUses<'a>>,
    /// With over two classes: the class of each share.
    #[serde(default, skip_serializing_if = "Array::is_empty")]
    pub(crate) classes: Array<'a, u32>,
    /// With over two classes: how many shares each leaf has.
    #[serde(default, skip_serializing_if = "Array::is_empty")]
    pub(crate) sizes: Array<'a, u32>,
}

impl<'a> StoredTree<'a> {
    pub(crate) fn new(tree: &'a Tree) -> Self {
        Self::with_orders(tree, &CommonValues::default())
    }

    fn with_orders(tree: &'a Tree, common: &CommonValues) -> Self {
        Self { orders: store_orders(&tree.orders), ..Self::without_orders(tree, common) }
    }

    fn without_orders(tree: &Tree, common: &CommonValues) -> Self {
        let splits = tree.shape();
        let leaves = &tree.leaves;
        let classes: Vec<u32> = leaves.classes.iter().map(|&class| u32::from(class)).collect();
        let (values, common) = common.split(&leaves.values);
        Self {
            tags: Array::compressed(&splits.tags),
            columns: Array::encoded(&splits.columns),
            cuts: Array::compressed(&splits.cuts),
            subsets: Array::encoded(&splits.subsets),
            orders: Vec::new(),
            weights: Array::compressed(&Vec::from_iter(leaves.weights())),
            values,
            common,
            classes: Array::encoded(&classes),
            sizes: Array::encoded(&sizes(&leaves.ends)),
        }
    }

    pub(crate) fn restore(self) -> Result<Tree> {
        self.restore_with(&[])
    }

    fn restore_with(self, common: &[f64]) -> Result<Tree> {
        let mut values = self.values.restore()?;
        if let Some(uses) = self.common {
            values = uses.merge(values, common)?;
        }
        let stream = NodeStream {
            tags: self.tags.restore()?,
            columns: self.columns.restore()?,
            cuts: self.cuts.restore()?,
            subsets: self.subsets.restore()?,
            orders: restore_orders(self.orders)?,
            leaves: LeafStream {
                weights: self.weights.restore()?,
                values,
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

/// A list of trees, which are written a few at a time and restored side by side.
pub(crate) enum StoredTrees<'a> {
    Live(&'a [Tree], CommonValues),
    /// Trees whose orders of levels are stored once, apart from them.
    Sharing(&'a [Tree]),
    Read(Vec<StoredTree<'a>>),
}

impl StoredTrees<'_> {
    pub(crate) fn restore(self) -> Result<Vec<Tree>> {
        self.restore_with(&[])
    }

    /// `common` has the values that were stored apart from the trees.
    pub(crate) fn restore_with(self, common: &[f64]) -> Result<Vec<Tree>> {
        let restore = |tree: StoredTree<'_>| tree.restore_with(common);
        let mut stored = match self {
            Self::Live(trees, _) | Self::Sharing(trees) => return Ok(trees.to_vec()),
            Self::Read(stored) => stored,
        };
        let Some(last) = stored.pop().map(restore).transpose()? else {
            return Ok(Vec::new());
        };
        // A tree can be many times its stored size, so one stands for the rest.
        memory::reserve(last.bytes() as f64 * stored.len() as f64, || "this model".to_owned())?;
        let mut trees: Vec<Tree> = stored.into_par_iter().map(restore).collect::<Result<_>>()?;
        trees.push(last);
        Ok(trees)
    }
}

impl Serialize for StoredTrees<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Live(trees, common) => {
                write_trees(trees, |tree| StoredTree::with_orders(tree, common), serializer)
            }
            Self::Sharing(trees) => {
                let common = CommonValues::default();
                write_trees(trees, |tree| StoredTree::without_orders(tree, &common), serializer)
            }
            Self::Read(trees) => trees.serialize(serializer),
        }
    }
}

/// Encodes a batch of trees side by side, so that only so many are ever held twice.
fn write_trees<'a, S: Serializer>(
    trees: &'a [Tree],
    store: impl Fn(&'a Tree) -> StoredTree<'a> + Sync,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    const TREES_PER_THREAD: usize = 4;
    let mut list = serializer.serialize_seq(Some(trees.len()))?;
    for batch in trees.chunks(TREES_PER_THREAD * rayon::current_num_threads()) {
        let bytes: usize = batch.iter().map(Tree::bytes).sum();
        if memory::reserve(3.0 * bytes as f64, String::new).is_ok() {
            let stored: Vec<_> = batch.par_iter().map(&store).collect();
            stored.iter().try_for_each(|tree| list.serialize_element(tree))?;
            continue;
        }
        for tree in batch {
            memory::reserve(3.0 * tree.bytes() as f64, String::new).map_err(S::Error::custom)?;
            list.serialize_element(&store(tree))?;
        }
    }
    list.end()
}

impl<'de: 'a, 'a> Deserialize<'de> for StoredTrees<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::Read)
    }
}
