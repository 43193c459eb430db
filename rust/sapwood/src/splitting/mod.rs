//! Finds the best split of one node.
//!
//! [`keys`] turns each candidate column into integer keys. A [`screen`] rules out nearly every
//! threshold, and float64 decides among the rest. Where no screen suits, [`sweep`] scores them all.
//! Both ways give the same split.

mod cross_fitting;
mod finalists;
mod keys;
mod levels;
mod node;
mod orders;
mod peeling;
mod radix;
mod screen;
mod search;
mod side;
mod sparse;
mod sweep;

pub(crate) use cross_fitting::ManyLevels;
pub(crate) use finalists::{Choice, Finalists};
pub(crate) use keys::{KeyKind, Missing, Settings, position};
pub(crate) use node::{ClassRun, NodeView};
pub(crate) use orders::ColumnOrder;
pub(crate) use peeling::{IN_CORE, Peel, Peeler};
pub(crate) use screen::max_count;
pub(crate) use search::{Rivals, Search};
pub(crate) use sparse::SparseScreen;
