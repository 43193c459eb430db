//! The search for boosting, in which thousands of trees are grown on the same ranks.
//!
//! Each column's keys are divided into buckets once. A node's totals by bucket are then its
//! parent's less its sibling's. As in the screen for other large nodes, the totals
//! bound every split inside a bucket, and only the buckets that could hold the best are sorted. They
//! are summed in float64, so the gains are final. `docs/proofs.md` has the bound.

mod adding;
mod codes;
mod filling;
mod profile;
mod search;
mod tables;

pub(crate) use codes::{CodedColumns, Keys, MISSING_KEY, gather_keys};
pub(crate) use filling::{Filler, SpareCells};
pub(crate) use search::{Cut, InheritedSearch};
pub(crate) use tables::Tables;
