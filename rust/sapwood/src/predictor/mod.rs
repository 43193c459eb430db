//! A fitted tree: its nodes and leaves, the walks that send rows down it, and SHAP values.
//!
//! Nothing here knows how a tree is trained.

mod edges;
mod leaves;
mod link;
pub(crate) mod masks;
mod node;
mod node_stream;
mod node_table;
mod rounding;
pub(crate) mod shap;
mod split;
mod tree;
pub(crate) mod walk;

pub(crate) use edges::EdgeTree;
pub(crate) use leaves::{LeafStream, Leaves, average_into, channels};
pub(crate) use link::{ByNode, Link};
pub(crate) use node_stream::NodeStream;
pub use node_table::NodeTable;
pub(crate) use split::{LevelOrder, Rule, Split, threshold_between};
pub(crate) use tree::Tree;
