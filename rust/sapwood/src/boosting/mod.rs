//! Gradient boosting with exact splits, which finds its own length by cross-validation.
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

mod booster;
mod fit;
mod live_classes;
mod loss;
mod model;
mod params;
mod round;
mod routing;
mod schedule;
mod scores;

pub use model::Boosting;
pub(crate) use model::Chain;
pub use params::{BoostingParams, Loss, MAX_ROUNDS, Rounds};

pub use crate::data::Folds;
pub use crate::growing::Amount;
