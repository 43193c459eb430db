//! The parameters of LDA and QDA.

use serde::{Deserialize, Serialize};

use crate::builder::setters;
use crate::generative::prevalence::Priors;

/// Whether the classes share a covariance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    /// One for all: linear discriminant analysis.
    Pooled,
    /// One for each: quadratic discriminant analysis.
    PerClass,
}

/// The parameters of LDA and QDA. Start from [`Self::linear`] or [`Self::quadratic`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DiscriminantParams {
    /// Whether the classes share a covariance.
    pub covariance: Covariance,
    /// The prevalence of each class. `None` takes it from the training rows.
    pub priors: Option<Priors>,
    /// The share, from 0 to 1, of each covariance that is replaced by the columns' overall variances.
    pub shrinkage: f64,
}

impl DiscriminantParams {
    /// LDA, with no shrinkage.
    pub fn linear() -> Self {
        Self { covariance: Covariance::Pooled, priors: None, shrinkage: 0.0 }
    }

    /// QDA, with no shrinkage.
    pub fn quadratic() -> Self {
        Self { covariance: Covariance::PerClass, ..Self::linear() }
    }

    setters!(shrinkage: f64; optional priors: Priors);
}
