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

mod analysis;
mod deferred;
mod exponential;
mod fingerprint;
mod fitting;
mod glm;
mod glm_fit;
mod inputs;
mod lasso;
mod least_squares;
mod likelihood;
mod logistic;
mod logistic_fit;
mod maximum;
mod newton;
mod options;
mod path;
mod preconditioner;
mod predictor;
mod problem;
mod quasi_newton;
mod regression;
mod regression_fit;
mod response;
mod sandwich;
mod uncertainty;

pub use analysis::{Analysis, Diagnostics, Inflation, TermTest, Test};
pub(crate) use fingerprint::Fingerprint;
pub use glm::{Family, Glm, GlmParams, GlmReport};
pub(crate) use inputs::Inputs;
pub use logistic::{Equation, Logistic, LogisticParams, LogisticReport, MultiClass};
pub use maximum::Outcome;
pub use options::{Covariance, L1, L1Rule};
pub(crate) use path::Nonzeros;
pub use path::{Path, PathStep};
pub use predictor::{LinearPredictor, Solution};
pub use regression::{Linear, LinearParams, LinearReport};
pub(crate) use uncertainty::Uncertainty;
