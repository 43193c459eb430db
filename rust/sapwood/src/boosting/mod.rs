//! Gradient boosting on histograms, which finds its own length by cross-validation.
//!
//! ```
//! use sapwood::boosting::BoostingParams;
//! use sapwood::ndarray::Array;
//! use sapwood::{Dataset, Fit, Predict};
//!
//! let x = Array::from_shape_fn((200, 1), |(row, _)| row as f64 / 20.0);
//! let y = x.column(0).mapv(f64::sin);
//! let data = Dataset::regression(&x, &y)?;
//! let model = BoostingParams::regressor().random_state(1).fit(&data)?;
//! assert!(model.score(&data)? > 0.99);
//! # Ok::<(), sapwood::Error>(())
//! ```

mod accumulation;
mod binning;
mod block_sums;
mod candidates;
mod constraints;
mod costs;
mod dependence;
mod deriving;
mod explanation;
mod fit;
mod folds;
mod frontier;
mod gradients;
mod grower;
mod histogram;
mod intervals;
mod leaf_totals;
mod leaves;
mod level_orders;
mod level_sums;
mod loss;
mod model;
mod observations;
mod params;
mod partition;
mod problem;
mod quantile_correction;
mod recipe;
mod residuals;
mod rounding;
mod run;
mod runs;
mod schedule;
mod scores;
mod shape;
mod shares;
mod sides;
mod splitting;
mod stages;
mod step;
mod summing;
mod sums;
mod targets;
#[cfg(test)]
mod tests;
mod tree_bins;
mod tuning;

pub(crate) use intervals::Intervals;
pub use model::Boosting;
pub(crate) use model::Chain;
pub use params::{BoostingParams, Directions, Interactions, Loss, MAX_ROUNDS, Rounds, Setting};
pub use recipe::Chosen;
pub use shares::SHARE_STEP;

pub use crate::amount::Amount;
pub use crate::data::Folds;
pub use crate::input::derived::{DatePart, Derived, Operation, WordScores};
pub use crate::runtime::Link;
