//! The parameters that all three linear models have.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{Folds, Result};

/// How standard errors are estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Covariance {
    /// From the model's own variances, as in R's `summary`.
    #[default]
    Classical,
    /// From the squared residuals, times n / (n - k): `vcovHC(type = "HC1")` in R's sandwich package.
    #[serde(rename = "HC1")]
    Hc1,
    /// From the squared leave-one-out residuals: `vcovHC`.
    #[serde(rename = "HC3")]
    Hc3,
    /// From the sum of each of the data's [groups](crate::Dataset::with_groups): `vcovCL`.
    Cluster,
}

/// The lasso penalty. Make a fixed one with `.into()` from a number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum L1 {
    /// This times the coefficients' absolute values is added to half the deviance.
    Fixed(f64),
    /// Chosen along a path by cross-validation, as by R's `cv.glmnet`.
    Cv,
    /// The last of a path, as `glmnet` fits it.
    Path,
}

impl Default for L1 {
    fn default() -> Self {
        Self::Fixed(0.0)
    }
}

impl From<f64> for L1 {
    fn from(l1: f64) -> Self {
        Self::Fixed(l1)
    }
}

/// Which penalty [`L1::Cv`] takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum L1Rule {
    /// The largest whose error is within one standard error of the min.
    #[default]
    OneSe,
    /// The one with the min error.
    Min,
}

#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    pub(crate) l1: L1,
    pub(crate) l2: f64,
    pub(crate) standardize: bool,
    pub(crate) cv: Option<&'a Folds>,
    pub(crate) l1_rule: L1Rule,
    pub(crate) random_state: Option<u64>,
    pub(crate) covariance: Covariance,
}

impl Options<'_> {
    pub(crate) fn check(&self) -> Result<()> {
        let l1 = if let L1::Fixed(l1) = self.l1 { l1 } else { 0.0 };
        for (name, value) in [("l1", l1), ("l2", self.l2)] {
            ensure!(
                (0.0..f64::INFINITY).contains(&value),
                Parameter,
                "{name} must be at least 0, not {value}"
            );
        }
        Ok(())
    }

    pub(crate) fn is_lasso(&self) -> bool {
        self.l1 != L1::Fixed(0.0)
    }
}

/// Declares a model's parameters: its own, with their defaults, and then the shared ones.
macro_rules! linear_params {
    (
        $(#[$about:meta])*
        $name:ident { $($(#[$field_about:meta])* $field:ident: $type:ty = $default:expr,)* }
    ) => {
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_about])* pub $field: $type,)*
            /// R's [formula](crate::formula) for the terms. `None` makes each column one. The
            /// target must already hold the values of any left side.
            pub formula: Option<String>,
            /// Whether there is an intercept, which is never penalised.
            pub fit_intercept: bool,
            /// What is done about missing values and unseen levels.
            pub missing: $crate::Missing,
            /// The lasso penalty.
            pub l1: $crate::linear::models::options::L1,
            /// Half this times the squared coefficients is added to half the deviance.
            pub l2: f64,
            /// Whether penalties apply to the coefficients per standard deviation of their terms.
            pub standardize: bool,
            /// The folds that choose `l1`. `None` is ten. A fitted model does not keep given rows.
            pub cv: Option<$crate::Folds>,
            /// How their errors choose it.
            pub l1_rule: $crate::linear::models::options::L1Rule,
            /// Seeds random folds. `None` draws a seed.
            pub random_state: Option<u64>,
            /// How standard errors are estimated.
            pub covariance: $crate::linear::models::options::Covariance,
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    $($field: $default,)*
                    formula: None,
                    fit_intercept: true,
                    missing: Default::default(),
                    l1: Default::default(),
                    l2: 0.0,
                    standardize: false,
                    cv: Some($crate::Folds::Count(10)),
                    l1_rule: Default::default(),
                    random_state: None,
                    covariance: Default::default(),
                }
            }
        }

        impl $name {
            /// Sets [`formula`](field@Self::formula).
            #[must_use]
            pub fn formula(self, formula: impl Into<String>) -> Self {
                Self { formula: Some(formula.into()), ..self }
            }

            /// Sets [`l1`](field@Self::l1).
            #[must_use]
            pub fn l1(self, l1: impl Into<$crate::linear::models::options::L1>) -> Self {
                Self { l1: l1.into(), ..self }
            }

            $crate::builder::setters! {
                fit_intercept: bool, l2: f64, standardize: bool, l1_rule: $crate::linear::models::options::L1Rule,
                covariance: $crate::linear::models::options::Covariance, missing: $crate::Missing;
                optional cv: $crate::Folds, random_state: u64,
            }

            pub(crate) fn specification(&self) -> $crate::linear::models::fitting::Specification<'_> {
                let Self { missing, fit_intercept, .. } = *self;
                let formula = self.formula.as_deref();
                $crate::linear::models::fitting::Specification { missing, formula, fit_intercept }
            }

            pub(crate) fn options(&self) -> $crate::linear::models::options::Options<'_> {
                let Self { l1, l2, standardize, l1_rule, random_state, covariance, .. } = *self;
                let cv = self.cv.as_ref();
                $crate::linear::models::options::Options {
                    l1, l2, standardize, cv, l1_rule, random_state, covariance,
                }
            }

            /// As a fitted model keeps them.
            pub(crate) fn kept(&self) -> Self {
                let cv = self.cv.as_ref().filter(|cv| matches!(cv, $crate::Folds::Count(_)));
                Self { cv: cv.cloned(), ..self.clone() }
            }
        }
    };
}
pub(crate) use linear_params;
