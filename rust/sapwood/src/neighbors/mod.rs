//! Exact nearest neighbours.
//!
//! The answers are those of a float64 search by differences, whatever the algorithm.
//!
//! ```
//! use sapwood::ndarray::array;
//! use sapwood::neighbors::NeighborsParams;
//! use sapwood::{Dataset, Fit, Predict};
//!
//! let x = array![[-1.0], [1.0], [5.0]];
//! let model = NeighborsParams::new().n_neighbors(1).fit(&Dataset::classification(&x, ["a", "b", "b"])?)?;
//! // Both points that are tied for nearest vote.
//! assert_eq!(model.predict_proba(&array![[0.0]])?, array![[0.5, 0.5]]);
//! # Ok::<(), sapwood::Error>(())
//! ```

mod dense;
mod distance;
mod duplicates;
mod embedding;
mod frequent;
mod index;
mod model;
mod nearest;
mod params;
mod points;
mod scaling;
mod sparse;
mod votes;

pub(crate) use self::embedding::Embedding;
pub(crate) use self::model::TrainingPoints;
pub use self::model::{NearestRows, Neighbors};
pub use self::params::{Algorithm, Metric, NeighborsParams, Weights};
