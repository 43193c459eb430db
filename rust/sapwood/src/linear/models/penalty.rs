//! The parameters that describe penalties.

use serde::{Deserialize, Serialize};

use crate::algebra::{Design, Terms};
use crate::error::ensure;
use crate::{Error, Result, Schema};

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

/// The ridge penalty. Make a fixed one with `.into()` from a number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum L2 {
    /// Chosen along a path by cross-validation, as by R's `cv.glmnet` with `alpha = 0`.
    Cv,
    /// The last of that path.
    Path,
    /// Half this times the squared coefficients is added to half the deviance.
    #[serde(untagged)]
    Fixed(f64),
}

macro_rules! penalties {
    ($($name:ident),*) => {$(
        impl Default for $name {
            fn default() -> Self {
                Self::Fixed(0.0)
            }
        }

        impl From<f64> for $name {
            fn from(penalty: f64) -> Self {
                Self::Fixed(penalty)
            }
        }

        impl $name {
            /// Zero along a path.
            pub(crate) fn fixed(self) -> f64 {
                if let Self::Fixed(penalty) = self { penalty } else { 0.0 }
            }

            pub(crate) fn varies(self) -> bool {
                !matches!(self, Self::Fixed(_))
            }
        }
    )*};
}
penalties!(L1, L2);

/// Which penalty cross-validation takes.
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

/// Whether penalties apply to the coefficients per standard deviation of their terms. Make one with
/// `.into()` from a boolean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standardize {
    /// Along a path, as in glmnet, but not for a penalty that is given.
    #[default]
    Auto,
    /// Always, or never.
    #[serde(untagged)]
    Given(bool),
}

impl From<bool> for Standardize {
    fn from(standardize: bool) -> Self {
        Self::Given(standardize)
    }
}

/// What each coefficient's penalties are multiplied by. As in glmnet, the factors are rescaled to a
/// mean of 1, and a zero leaves a coefficient free.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PenaltyFactor {
    /// For a whole term, or for one coefficient. The others have 1.
    ByName(Vec<(String, f64)>),
    /// One for each term, or one for each coefficient but the intercept.
    InOrder(Vec<f64>),
}

impl PenaltyFactor {
    pub(crate) fn by_column(
        &self,
        design: &Design,
        terms: &Terms,
        schema: &Schema,
    ) -> Result<Vec<f64>> {
        let (first, spans) = (usize::from(design.has_intercept()), design.spans(terms));
        let mut factors = vec![1.0; design.width()];
        match self {
            Self::InOrder(given) if given.len() == spans.len() => {
                spans.into_iter().zip(given).for_each(|(span, &factor)| factors[span].fill(factor));
            }
            Self::InOrder(given) => {
                ensure!(
                    first + given.len() == factors.len(),
                    Parameter,
                    "penalty_factor has {} numbers, but the model has {} terms and {} coefficients",
                    given.len(),
                    spans.len(),
                    factors.len() - first
                );
                factors[first..].copy_from_slice(given);
            }
            Self::ByName(given) => {
                let names = design.names(schema);
                for (name, factor) in given {
                    let term = terms.terms.iter().position(|term| term.label == *name);
                    let column = || (first..names.len()).find(|&at| names[at] == *name);
                    let span = term
                        .map(|term| spans[term].clone())
                        .or_else(|| column().map(|at| at..at + 1));
                    let unknown = || {
                        Error::Parameter(format!(
                            "penalty_factor names '{name}', which is no term of the model"
                        ))
                    };
                    factors[span.ok_or_else(unknown)?].fill(*factor);
                }
            }
        }
        let slopes = &mut factors[first..];
        let mean = slopes.iter().sum::<f64>() / slopes.len() as f64;
        ensure!(
            slopes.iter().all(|&factor| factor >= 0.0) && (slopes.is_empty() || mean.is_normal()),
            Parameter,
            "each penalty_factor must be finite and at least 0, and one must be above 0"
        );
        slopes.iter_mut().for_each(|factor| *factor /= mean);
        Ok(factors)
    }
}

/// A penalty shrinks rare levels, so that text with many does no harm.
pub(super) fn text_use(l1: L1, l2: L2) -> crate::TextUse {
    match (l1, l2) {
        (L1::Fixed(0.0), L2::Fixed(0.0)) => crate::TextUse::Levels,
        _ => crate::TextUse::ManyLevels,
    }
}
