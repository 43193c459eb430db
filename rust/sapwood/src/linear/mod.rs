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

pub use crate::runtime::{Round, Step};
pub(crate) use families::Theta;
pub use families::{Family, Link};
pub(crate) use inference::reliability::Reliability;
pub(crate) use inference::sketch::Sketch;
pub(crate) use inference::uncertainty::{LevelVariances, Uncertainty};
pub use inference::{
    Analysis, AnovaRow, Comparison, Diagnostics, Estimate, Inflation, MarginalMean, Tail, TermTest,
    Test,
};
pub use models::glm::{Glm, GlmParams, GlmReport};
pub(crate) use models::inputs::Inputs;
pub use models::logistic::{Equation, Logistic, LogisticParams, LogisticReport, MultiClass};
pub use models::options::Covariance;
pub(crate) use models::options::Options;
pub(crate) use models::path::Nonzeros;
pub use models::path::{Path, PathStep};
pub use models::penalty::{L1, L1Rule, L2, PenaltyFactor, Standardize};
pub use models::predictor::{LinearPredictor, Solution};
pub use models::regression::{Linear, LinearParams, LinearReport};
pub use solvers::maximum::Outcome;
