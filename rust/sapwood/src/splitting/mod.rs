//! Finds the best split of one node.
//!
//! [`keys`] turns each candidate column into integer keys. With a quadratic criterion, a [`screen`]
//! rules out nearly every threshold, and float64 decides among the rest. Otherwise [`sweep`] scores
//! them all. Both ways give the same split.

mod finalists;
mod keys;
mod levels;
mod node;
mod radix;
mod screen;
mod search;
mod sweep;

pub(crate) use finalists::{Choice, Finalists};
pub(crate) use keys::{KeyKind, Missing, Settings, position};
pub(crate) use levels::LevelSorter;
pub(crate) use node::{ClassRun, NodeView};
pub(crate) use screen::max_count;
pub(crate) use search::Search;
