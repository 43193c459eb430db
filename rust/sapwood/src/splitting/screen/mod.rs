//! Screens: tests in integers and `f32` that rule out splits which cannot be a node's best.
//!
//! [`pairs`] serves small nodes and [`buckets`] large ones, with a histogram for each kind of target.
//! What they cannot rule out goes on a [`shortlist`].

mod binary;
mod bins;
mod buckets;
mod counts;
mod moments;
mod pairs;
mod rounded;
mod shortlist;

pub(super) use binary::Binary;
pub(super) use buckets::{Buckets, Histogram};
pub(super) use counts::{Counts, MAX_CLASSES};
pub(super) use moments::Moments;
pub(super) use pairs::Pairs;
pub(super) use rounded::Rounded;
pub(crate) use rounded::max_count;
pub(super) use shortlist::{Scores, Shortlist};
