//! Linear and logistic regression, with R's estimates and standard errors.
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

mod likelihood;
mod logistic;
mod logistic_fit;
mod newton;
mod quasi_newton;
mod regression;
mod regression_fit;

pub use logistic::{Equation, Logistic, LogisticParams, LogisticReport, MultiClass, Outcome};
pub use regression::{Linear, LinearParams, LinearReport};

use crate::Result;
use crate::error::ensure;

fn check_l2(l2: f64) -> Result<()> {
    ensure!((0.0..f64::INFINITY).contains(&l2), Parameter, "l2 must be at least 0, not {l2}");
    Ok(())
}
