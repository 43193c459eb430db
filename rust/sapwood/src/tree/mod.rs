//! CART: a single tree, pruned as rpart prunes it.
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

mod cross_validation;
mod fit;
mod model;
mod params;
mod prune;
mod report;

pub use cross_validation::CvError;
pub use model::{DecisionTree, Subtree};
pub use params::{PruneBy, PruneRule, TreeParams};
pub(crate) use prune::Prunable;
pub use report::{NodeReport, SplitReport};

pub use crate::data::Folds;
pub use crate::predictor::shap::Explanation;
pub use crate::predictor::walk::FEW_ROWS;
pub use crate::training::Criterion;
