//! The families by name.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::binomial::Binomial;
use super::distribution::Distribution;
use super::gamma::Gamma;
use super::gaussian::Gaussian;
use super::negative_binomial::NegativeBinomial;
use super::poisson::Poisson;
use super::tweedie::Tweedie;

/// The distribution of the target about its mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Family {
    /// Counts, whose variance is their mean.
    Poisson,
    /// The same estimates, with a variance that is any multiple of the mean.
    QuasiPoisson,
    /// Counts whose variance is `mean + mean² / theta`. Theta is estimated.
    #[serde(rename = "negative_binomial")]
    NegativeBinomial,
    /// Positive amounts, whose spread is in proportion to their mean.
    Gamma,
    /// Amounts whose variance is a multiple of a [power](field@crate::linear::GlmParams::power) of
    /// their mean.
    Tweedie,
    /// Proportions, with the numbers of trials as weights.
    Binomial,
    /// The same estimates, with any multiple of that variance.
    QuasiBinomial,
}

impl Family {
    /// Whether the dispersion is estimated from the residuals, or is 1.
    pub fn has_free_dispersion(self) -> bool {
        !matches!(self, Self::Poisson | Self::NegativeBinomial | Self::Binomial)
    }

    pub(crate) fn has_likelihood(self) -> bool {
        !matches!(self, Self::QuasiPoisson | Self::QuasiBinomial | Self::Tweedie)
    }

    /// Each family reads the one of `power` and `theta` that it has.
    pub(super) fn distribution(self, power: f64, theta: f64) -> Arc<dyn Distribution> {
        match self {
            Self::Poisson | Self::QuasiPoisson => Arc::new(Poisson),
            Self::NegativeBinomial if theta.is_infinite() => Arc::new(Poisson),
            Self::NegativeBinomial => Arc::new(NegativeBinomial { theta }),
            Self::Gamma => Arc::new(Gamma),
            Self::Tweedie if power == 0.0 => Arc::new(Gaussian),
            Self::Tweedie if power == 1.0 => Arc::new(Poisson),
            Self::Tweedie if power == 2.0 => Arc::new(Gamma),
            Self::Tweedie => Arc::new(Tweedie { power }),
            Self::Binomial | Self::QuasiBinomial => Arc::new(Binomial),
        }
    }
}
