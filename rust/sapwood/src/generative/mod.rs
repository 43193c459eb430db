//! Classifiers that model each class's distribution: naive Bayes, LDA and QDA.
//!
//! ```
//! use sapwood::generative::{DiscriminantParams, Priors};
//! use sapwood::ndarray::array;
//! use sapwood::{Dataset, Fit, Predict};
//!
//! let x = array![[0.0], [2.0], [4.0], [6.0]];
//! let lda = DiscriminantParams::linear().fit(&Dataset::classification(&x, [0, 0, 1, 1])?)?;
//! assert!((lda.predict_proba(&array![[4.0]])?[[0, 1]] - 0.8808).abs() < 1e-4);
//! let rare = lda.with_priors(Some(Priors::InOrder(vec![0.99, 0.01])))?;
//! assert_eq!(rare.predict_labels(&array![[4.0]])?, [0.into()]);
//! # Ok::<(), sapwood::Error>(())
//! ```

mod discriminant;
mod discriminant_fit;
mod naive_bayes;
mod naive_bayes_fit;
mod prevalence;
mod scatter;

pub(crate) use discriminant::Spread;
pub use discriminant::{Covariance, Discriminant, DiscriminantParams};
pub use naive_bayes::{NaiveBayes, NaiveBayesParams};
pub(crate) use prevalence::Prevalence;
pub use prevalence::Priors;

/// What [`NaiveBayes::evaluate`] and [`Discriminant::evaluate`] give for each row and class.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// The logarithm of the class's density at the row.
    LogDensity,
    /// The squared Mahalanobis distance from the class's mean.
    Mahalanobis,
}

const LN_TAU: f64 = 1.837_877_066_409_345_5;

/// R's `n - 1` for `n_rows` rows of total `weight`. Whole weights count as repeats; lighter rows
/// count as one each, so that the divisor stays positive.
fn divisor(weight: f64, n_rows: f64) -> f64 {
    weight - (weight / n_rows).min(1.0)
}
