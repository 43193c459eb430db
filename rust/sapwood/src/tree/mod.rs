//! CART: one grower for single trees and forests, and the pruned [`DecisionTree`].

mod best_first;
mod divide;
mod draft;
mod grow;
mod growth;
mod leaves;
mod ranking;
mod ranks;
mod samples;
mod search;
mod structure;
mod training;
mod vector;
pub(crate) mod walk;

pub(crate) use grow::{Grower, Limits, Plan};
pub(crate) use leaves::{average_into, channels};
pub(crate) use samples::{MAX_COUNT, Samples};
pub(crate) use structure::{Link, Tree};
pub use training::Criterion;
pub(crate) use training::{Training, normaliser};
pub use walk::FEW_ROWS;

/// Each value's share of their sum, or zeros if that is zero.
pub(crate) fn shares(values: &[f64]) -> Vec<f64> {
    let total: f64 = values.iter().sum();
    values.iter().map(|value| if total > 0.0 { value / total } else { 0.0 }).collect()
}
