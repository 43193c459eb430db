//! Screens: tests in integers and `f32` that rule out splits which cannot be a node's best.
//!
//! [`pairs`] serves small nodes and [`buckets`] large ones, with a [`histogram`] for each kind of target.
//! What they cannot rule out goes on a [`shortlist`].

mod binary;
mod bins;
mod buckets;
mod class_bins;
mod counts;
mod entropy;
mod grid;
mod histogram;
mod large;
mod logarithm;
mod moments;
mod pair_scores;
mod pairs;
mod rounded;
mod shortlist;

pub(super) use large::{HistogramKind, Histograms};
pub(super) use pairs::Pairs;
pub(super) use rounded::Rounded;
pub(crate) use rounded::max_count;
pub(super) use shortlist::{Scores, Shortlist};
