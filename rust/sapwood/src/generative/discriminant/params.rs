//! The parameters of LDA and QDA.

use serde::{Deserialize, Serialize};

use crate::Missing;
use crate::builder::setters;
use crate::generative::prevalence::Priors;

/// Whether the classes share a covariance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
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
    /// What to do about missing values and unseen levels. The indicators of missing numbers are
    /// left out if they would make a covariance singular, as when one class has no missing value.
    #[serde(default)]
    pub missing: Missing,
}

impl DiscriminantParams {
    /// LDA, with no shrinkage.
    pub fn linear() -> Self {
        Self {
            covariance: Covariance::Pooled,
            priors: None,
            shrinkage: 0.0,
            missing: Missing::Error,
        }
    }

    /// QDA, with no shrinkage.
    pub fn quadratic() -> Self {
        Self { covariance: Covariance::PerClass, ..Self::linear() }
    }

    setters!(shrinkage: f64, missing: Missing; optional priors: Priors);
}
