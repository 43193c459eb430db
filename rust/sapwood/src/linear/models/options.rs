//! The parameters that all three linear models have.

use serde::{Deserialize, Serialize};

use super::penalty::{L1, L1Rule, L2, PenaltyFactor, Standardize};
use crate::error::ensure;
use crate::{Folds, Result};

/// How standard errors are estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Covariance {
    /// [`Self::Cluster`] if the data have groups. [`Self::Hc1`] under class weights, or if a logistic
    /// or binomial fit has weights that are not whole. Otherwise [`Self::Classical`].
    #[default]
    Auto,
    /// From the model's own variances, as in R's `summary`.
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

#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    pub(crate) l1: L1,
    pub(crate) l2: L2,
    pub(crate) l1_ratio: Option<f64>,
    pub(crate) penalty_factor: Option<&'a PenaltyFactor>,
    pub(crate) standardize: Standardize,
    pub(crate) cv: Option<&'a Folds>,
    pub(crate) l1_rule: L1Rule,
    pub(crate) random_state: Option<u64>,
    pub(crate) covariance: Covariance,
}

impl Options<'_> {
    /// No penalty, and classical errors.
    pub(crate) const PLAIN: Self = Self {
        l1: L1::Fixed(0.0),
        l2: L2::Fixed(0.0),
        l1_ratio: None,
        penalty_factor: None,
        standardize: Standardize::Auto,
        cv: None,
        l1_rule: L1Rule::OneSe,
        random_state: None,
        covariance: Covariance::Classical,
    };

    pub(crate) fn check(&self) -> Result<()> {
        let (l1, l2) = (self.l1.fixed(), self.l2.fixed());
        for (name, value) in [("l1", l1), ("l2", l2)] {
            ensure!(
                (0.0..f64::INFINITY).contains(&value),
                Parameter,
                "{name} must be at least 0, not {value}"
            );
        }
        if let Some(ratio) = self.l1_ratio {
            ensure!(
                (0.0..=1.0).contains(&ratio),
                Parameter,
                "l1_ratio must be from 0 to 1, not {ratio}"
            );
            ensure!(
                self.has_path() && l1 + l2 == 0.0,
                Parameter,
                "l1_ratio divides the penalty along a path, so it needs l1=\"cv\" or \"path\", and l2=0; \
                 to fix the penalties, give l1 and l2 alone"
            );
        }
        ensure!(
            !(self.l1.varies() && self.l2.varies()) || self.l1_ratio.is_some(),
            Parameter,
            "l1 and l2 can share a path only in a fixed proportion: give l1_ratio, such as 0.5"
        );
        ensure!(
            self.penalty_factor.is_none() || self.is_penalised(),
            Parameter,
            "penalty_factor needs a penalty to multiply: set l1 or l2"
        );
        Ok(())
    }

    pub(crate) fn has_path(&self) -> bool {
        self.l1.varies() || self.l2.varies()
    }

    pub(crate) fn cross_validates(&self) -> bool {
        self.l1 == L1::Cv || self.l2 == L2::Cv
    }

    /// Whether the fit is by coordinate descent.
    pub(crate) fn descends(&self) -> bool {
        self.has_path() || self.l1.fixed() > 0.0
    }

    pub(crate) fn is_penalised(&self) -> bool {
        self.descends() || self.l2.fixed() > 0.0
    }

    /// The lasso's share of what varies in coordinate descent: glmnet's `alpha`.
    pub(crate) fn path_l1_ratio(&self) -> f64 {
        self.l1_ratio.unwrap_or(if self.l2.varies() { 0.0 } else { 1.0 })
    }

    pub(crate) fn standardizes(&self) -> bool {
        match self.standardize {
            Standardize::Auto => self.has_path(),
            Standardize::Given(standardize) => standardize,
        }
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
            pub l1: $crate::linear::L1,
            /// The ridge penalty.
            pub l2: $crate::linear::L2,
            /// The lasso's share of the penalty along a path, as glmnet's `alpha`.
            pub l1_ratio: Option<f64>,
            /// What each term's penalties are multiplied by.
            pub penalty_factor: Option<$crate::linear::PenaltyFactor>,
            /// Whether penalties apply to the coefficients per standard deviation of their terms.
            pub standardize: $crate::linear::Standardize,
            /// The folds that choose a penalty. `None` is ten. A fitted model does not keep given rows.
            pub cv: Option<$crate::Folds>,
            /// How their errors choose it.
            pub l1_rule: $crate::linear::L1Rule,
            /// Seeds random folds. `None` draws a seed.
            pub random_state: Option<u64>,
            /// How standard errors are estimated.
            pub covariance: $crate::linear::Covariance,
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    $($field: $default,)*
                    formula: None,
                    fit_intercept: true,
                    missing: Default::default(),
                    l1: Default::default(),
                    l2: Default::default(),
                    l1_ratio: None,
                    penalty_factor: None,
                    standardize: Default::default(),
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
            pub fn l1(self, l1: impl Into<$crate::linear::L1>) -> Self {
                Self { l1: l1.into(), ..self }
            }

            /// Sets [`l2`](field@Self::l2).
            #[must_use]
            pub fn l2(self, l2: impl Into<$crate::linear::L2>) -> Self {
                Self { l2: l2.into(), ..self }
            }

            /// Sets [`standardize`](field@Self::standardize).
            #[must_use]
            pub fn standardize(self, standardize: impl Into<$crate::linear::Standardize>) -> Self {
                Self { standardize: standardize.into(), ..self }
            }

            $crate::builder::setters! {
                fit_intercept: bool, l1_rule: $crate::linear::L1Rule,
                covariance: $crate::linear::Covariance, missing: $crate::Missing;
                optional cv: $crate::Folds, random_state: u64, l1_ratio: f64,
                penalty_factor: $crate::linear::PenaltyFactor,
            }

            /// One run of a fit whose rows lie in several shares, on the share `data`. Each share has the
            /// same schema and some weight, and each group lies in one. See [`Round`]($crate::linear::Round).
            pub fn fit_share(
                &self,
                data: &$crate::Dataset<'_>,
                round: $crate::linear::Round,
                control: &$crate::Control,
            ) -> $crate::Result<$crate::linear::Step<<Self as $crate::Fit>::Model>> {
                super::fitting::check_shareable(self.options(), self.missing, data)?;
                round.run(control, |control| $crate::Fit::fit_with(self, data, control))
            }

            pub(crate) fn specification(&self) -> super::fitting::Specification<'_> {
                let Self { missing, fit_intercept, .. } = *self;
                let (formula, offset) = (self.formula.as_deref(), Default::default());
                super::fitting::Specification { missing, formula, fit_intercept, offset }
            }

            pub(crate) fn options(&self) -> super::options::Options<'_> {
                let Self { l1, l2, l1_ratio, standardize, l1_rule, random_state, covariance, .. } = *self;
                let (cv, penalty_factor) = (self.cv.as_ref(), self.penalty_factor.as_ref());
                super::options::Options {
                    l1, l2, l1_ratio, penalty_factor, standardize, cv, l1_rule, random_state, covariance,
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
