//! Linear, logistic and generalised linear regression, with R's estimates and standard errors.
//!
//! ```
//! use sapwood::linear::LinearParams;
//! use sapwood::ndarray::array;
//! use sapwood::{Dataset, Fit};
//!
//! let (x, y) = (array![[0.0], [1.0], [2.0], [3.0]], array![1.0, 3.1, 4.9, 7.0]);
//! let report = LinearParams::new().fit(&Dataset::regression(&x, &y)?)?.report();
//! assert_eq!(report.terms, ["(Intercept)", "x0"]);
//! assert!((report.estimates[1] - 1.98).abs() < 1e-12);
//! # Ok::<(), sapwood::Error>(())
//! ```

mod families;
mod inference;
mod models;
mod solvers;

pub(crate) use crate::data::Fingerprint;
pub(crate) use inference::uncertainty::Uncertainty;
pub use inference::{Analysis, Diagnostics, Inflation, TermTest, Test};
pub use models::glm::{Family, Glm, GlmParams, GlmReport};
pub(crate) use models::inputs::Inputs;
pub use models::logistic::{Equation, Logistic, LogisticParams, LogisticReport, MultiClass};
pub use models::options::{Covariance, L1, L1Rule};
pub(crate) use models::path::Nonzeros;
pub use models::path::{Path, PathStep};
pub use models::predictor::{LinearPredictor, Solution};
pub use models::regression::{Linear, LinearParams, LinearReport};
pub use solvers::maximum::Outcome;
