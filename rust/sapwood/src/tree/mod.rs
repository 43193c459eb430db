//! CART: one grower for single trees and forests, and the pruned [`DecisionTree`].
//!
//! ```
//! use sapwood::ndarray::array;
//! use sapwood::tree::TreeParams;
//! use sapwood::{Dataset, Fit, Predict};
//!
//! let (x, y) = (array![[0.0], [1.0], [2.0], [3.0]], array![0.0, 1.0, 10.0, 11.0]);
//! let full = TreeParams::regressor().cp(0.0).min_samples_split(2).fit(&Dataset::regression(&x, &y)?)?;
//! assert_eq!(full.n_leaves(), 4);
//! assert_eq!(full.prune(0.1)?.predict(&x)?, array![0.5, 0.5, 10.5, 10.5]);
//! # Ok::<(), sapwood::Error>(())
//! ```

// The training data.
mod packing;
mod ranking;
mod ranks;
mod samples;
mod training;

// Growth.
mod best_first;
mod divide;
mod grow;
mod growth;
mod search;
mod vector;

// A grown tree, and what can be done with one.
mod draft;
mod leaves;
mod prune;
pub(crate) mod shap;
mod structure;
pub(crate) mod walk;

// The single-tree model.
mod cross_validation;
mod fit;
mod model;
mod params;

pub(crate) use grow::{Grower, Limits, Plan};
pub(crate) use leaves::{average_into, channels};
pub use model::{DecisionTree, NodeReport, SplitReport, Subtree};
pub use params::{Folds, PruneBy, TreeParams};
pub(crate) use samples::{MAX_COUNT, Samples};
pub use shap::Explanation;
pub(crate) use structure::{Link, Tree};
pub use training::Criterion;
pub(crate) use training::Training;
pub use walk::FEW_ROWS;
