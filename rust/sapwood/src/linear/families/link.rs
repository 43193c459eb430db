//! R's link functions.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use serde::{Deserialize, Serialize};

/// The function of the mean that is linear in the terms.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Link {
    /// The mean itself.
    Identity,
    /// Its logarithm.
    Log,
    /// Its square root.
    Sqrt,
    /// One over it.
    Inverse,
    /// One over its square.
    #[serde(rename = "1/mu^2")]
    InverseSquare,
    /// The log odds.
    Logit,
    /// The normal quantile.
    Probit,
    /// The Cauchy quantile.
    Cauchit,
    /// The complementary log-log: `log(-log(1 - mean))`.
    Cloglog,
}

impl Link {
    /// The mean at a linear predictor.
    pub fn mean(self, predictor: f64) -> f64 {
        self.function().mean(predictor)
    }

    /// R's name for it.
    pub fn name(self) -> &'static str {
        self.function().name()
    }

    pub(crate) fn function(self) -> &'static dyn LinkFunction {
        match self {
            Self::Identity => &Identity,
            Self::Log => &Log,
            Self::Sqrt => &Sqrt,
            Self::Inverse => &Inverse,
            Self::InverseSquare => &InverseSquare,
            Self::Logit => &Logit,
            Self::Probit => &Probit,
            Self::Cauchit => &Cauchit,
            Self::Cloglog => &Cloglog,
        }
    }
}

pub(crate) trait LinkFunction: Sync {
    fn name(&self) -> &'static str;

    /// The link itself.
    fn predictor(&self, mean: f64) -> f64;

    /// Its inverse.
    fn mean(&self, predictor: f64) -> f64;

    /// The derivative of the mean by the predictor.
    fn slope(&self, predictor: f64) -> f64;

    /// One less the mean. A link for probabilities finds it without cancellation.
    fn complement(&self, predictor: f64) -> f64 {
        1.0 - self.mean(predictor)
    }

    /// Whether some mean has this predictor.
    fn reaches(&self, _predictor: f64) -> bool {
        true
    }
}

struct Identity;

impl LinkFunction for Identity {
    fn name(&self) -> &'static str {
        "identity"
    }

    fn predictor(&self, mean: f64) -> f64 {
        mean
    }

    fn mean(&self, predictor: f64) -> f64 {
        predictor
    }

    fn slope(&self, _predictor: f64) -> f64 {
        1.0
    }
}

struct Log;

impl LinkFunction for Log {
    fn name(&self) -> &'static str {
        "log"
    }

    fn predictor(&self, mean: f64) -> f64 {
        mean.ln()
    }

    fn mean(&self, predictor: f64) -> f64 {
        predictor.exp()
    }

    fn slope(&self, predictor: f64) -> f64 {
        predictor.exp()
    }

    fn complement(&self, predictor: f64) -> f64 {
        -predictor.exp_m1()
    }
}

struct Sqrt;

impl LinkFunction for Sqrt {
    fn name(&self) -> &'static str {
        "sqrt"
    }

    fn predictor(&self, mean: f64) -> f64 {
        mean.sqrt()
    }

    fn mean(&self, predictor: f64) -> f64 {
        predictor * predictor
    }

    fn slope(&self, predictor: f64) -> f64 {
        2.0 * predictor
    }

    fn reaches(&self, predictor: f64) -> bool {
        predictor >= 0.0
    }
}

struct Inverse;

impl LinkFunction for Inverse {
    fn name(&self) -> &'static str {
        "inverse"
    }

    fn predictor(&self, mean: f64) -> f64 {
        mean.recip()
    }

    fn mean(&self, predictor: f64) -> f64 {
        predictor.recip()
    }

    fn slope(&self, predictor: f64) -> f64 {
        -predictor.powi(-2)
    }
}

struct InverseSquare;

impl LinkFunction for InverseSquare {
    fn name(&self) -> &'static str {
        "1/mu^2"
    }

    fn predictor(&self, mean: f64) -> f64 {
        mean.powi(-2)
    }

    fn mean(&self, predictor: f64) -> f64 {
        predictor.sqrt().recip()
    }

    fn slope(&self, predictor: f64) -> f64 {
        -0.5 / (predictor * predictor.sqrt())
    }
}

struct Logit;

impl LinkFunction for Logit {
    fn name(&self) -> &'static str {
        "logit"
    }

    fn predictor(&self, mean: f64) -> f64 {
        mean.ln() - (-mean).ln_1p()
    }

    fn mean(&self, predictor: f64) -> f64 {
        1.0 / (1.0 + (-predictor).exp())
    }

    fn slope(&self, predictor: f64) -> f64 {
        self.mean(predictor) * self.mean(-predictor)
    }

    fn complement(&self, predictor: f64) -> f64 {
        self.mean(-predictor)
    }
}

struct Probit;

impl LinkFunction for Probit {
    fn name(&self) -> &'static str {
        "probit"
    }

    /// By Newton's method on the logarithm of the nearer tail, which is concave.
    fn predictor(&self, mean: f64) -> f64 {
        let tail = mean.min(1.0 - mean);
        let mut quantile = -(-2.0 * tail.ln()).sqrt();
        if quantile.is_finite() {
            for _ in 0..8 {
                let below = self.mean(quantile);
                quantile -= (below / tail).ln() * below / self.slope(quantile);
            }
        }
        if mean > 0.5 { -quantile } else { quantile }
    }

    fn mean(&self, predictor: f64) -> f64 {
        0.5 * libm::erfc(-predictor * FRAC_1_SQRT_2)
    }

    fn slope(&self, predictor: f64) -> f64 {
        (-0.5 * predictor * predictor).exp() / TAU.sqrt()
    }

    fn complement(&self, predictor: f64) -> f64 {
        self.mean(-predictor)
    }
}

struct Cauchit;

impl LinkFunction for Cauchit {
    fn name(&self) -> &'static str {
        "cauchit"
    }

    fn predictor(&self, mean: f64) -> f64 {
        let tail = mean.min(1.0 - mean);
        (PI * tail).tan().recip().copysign(mean - 0.5)
    }

    fn mean(&self, predictor: f64) -> f64 {
        1f64.atan2(-predictor) / PI
    }

    fn slope(&self, predictor: f64) -> f64 {
        1.0 / (PI * (1.0 + predictor * predictor))
    }

    fn complement(&self, predictor: f64) -> f64 {
        self.mean(-predictor)
    }
}

struct Cloglog;

impl LinkFunction for Cloglog {
    fn name(&self) -> &'static str {
        "cloglog"
    }

    fn predictor(&self, mean: f64) -> f64 {
        (-(-mean).ln_1p()).ln()
    }

    fn mean(&self, predictor: f64) -> f64 {
        -(-predictor.exp()).exp_m1()
    }

    fn slope(&self, predictor: f64) -> f64 {
        (predictor - predictor.exp()).exp()
    }

    fn complement(&self, predictor: f64) -> f64 {
        (-predictor.exp()).exp()
    }
}

#[cfg(test)]
mod tests {
    use super::Link::*;

    #[test]
    fn each_link_has_its_inverse_slope_and_complement() {
        for link in [Identity, Log, Sqrt, Inverse, InverseSquare, Logit, Probit, Cauchit, Cloglog] {
            let function = link.function();
            for mean in [1e-9, 0.02, 0.3, 0.5, 0.9] {
                let predictor = function.predictor(mean);
                assert!((function.mean(predictor) / mean - 1.0).abs() < 1e-12, "{link:?}");
                assert!((function.complement(predictor) + mean - 1.0).abs() < 1e-12, "{link:?}");
                let step = 1e-6 * if mean == 0.5 { 1.0 } else { predictor.abs() };
                let rise = function.mean(predictor + step) - function.mean(predictor - step);
                let ratio = rise / (2.0 * step) / function.slope(predictor);
                assert!((ratio - 1.0).abs() < 1e-7, "{link:?} at {mean}");
            }
        }
    }
}
