//! A distribution with a link.

use std::sync::Arc;

use super::binomial::Binomial;
use super::distribution::{Batch, Distribution, Mean, Sample};
use super::family::Family;
use super::gaussian::Gaussian;
use super::link::Link;
use crate::error::ensure;
use crate::{Control, Error, InstructionSet, Result};

/// How a target varies, given its linear predictor.
#[derive(Clone, Debug)]
pub(crate) struct Law {
    pub(super) distribution: Arc<dyn Distribution>,
    pub(crate) link: Link,
}

/// One row of weight 1 under a fitted model.
pub(crate) struct Residuals {
    pub(crate) mean: f64,
    /// The signed root of its deviance.
    pub(crate) deviance: f64,
    /// The target less the mean, in the distribution's standard deviations.
    pub(crate) pearson: f64,
}

impl Law {
    /// With no `link`, it is the log, or for proportions the logit.
    pub(crate) fn new(family: Family, link: Option<Link>, power: f64, theta: f64) -> Result<Self> {
        ensure!(
            power == 0.0 || (1.0..f64::INFINITY).contains(&power),
            Parameter,
            "power must be 0 or at least 1, not {power}"
        );
        let distribution = family.distribution(power, theta);
        let links = distribution.links();
        let link = link.unwrap_or(links[0]);
        ensure!(
            links.contains(&link),
            Parameter,
            "link is '{}', but this family takes {}",
            link.name(),
            Vec::from_iter(links.iter().map(|link| format!("'{}'", link.name()))).join(", ")
        );
        Ok(Self { distribution, link })
    }

    pub(crate) fn least_squares() -> Self {
        Self { distribution: Arc::new(Gaussian), link: Link::Identity }
    }

    pub(crate) fn logistic() -> Self {
        Self { distribution: Arc::new(Binomial), link: Link::Logit }
    }

    /// The targets, if the distribution can hold them. A row of no weight may hold anything, and
    /// is given 1.
    pub(crate) fn checked(&self, sample: Sample<'_>, control: &Control) -> Result<Vec<f64>> {
        let (range, rule) = self.distribution.support();
        let is_live = |row: usize| sample.weights.is_none_or(|weights| weights[row] > 0.0);
        let live = || sample.targets.iter().enumerate().filter(|pair| is_live(pair.0));
        if let Some((row, value)) = live().find(|pair| !range.contains(pair.1)) {
            return Err(Error::Data(format!("y is {value} in row {row}, but {rule}")));
        }
        let bounds = [*range.start(), *range.end()];
        let n_off =
            control.totals(|| bounds.map(|bound| live().any(|pair| *pair.1 != bound).into()))?;
        for (bound, n_off) in bounds.into_iter().zip(n_off) {
            ensure!(n_off > 0.0, Data, "y is {bound} in every row, so no finite estimate exists");
        }
        let allowed = |y: f64| if range.contains(&y) { y } else { 1.0 };
        Ok(crate::runtime::parallel::tabulate(sample.targets.len(), |row| {
            allowed(sample.targets[row])
        }))
    }

    /// The least and the greatest target, where only an infinite predictor gives such a mean.
    pub(super) fn distant_bounds(&self) -> [Option<f64>; 2] {
        let (range, link) = (self.distribution.support().0, self.link.function());
        let if_at =
            |bound: f64, infinity: f64| (link.predictor(bound) == infinity).then_some(bound);
        [if_at(*range.start(), f64::NEG_INFINITY), if_at(*range.end(), f64::INFINITY)]
    }

    pub(super) fn has_kernel(&self) -> bool {
        self.distribution.kernel_link() == Some(self.link)
    }

    /// Whether the observed curvature is the expected one.
    pub(super) fn is_canonical(&self) -> bool {
        let at = |mean: f64| {
            let link = self.link.function();
            link.slope(link.predictor(mean)) / self.distribution.variance(Mean::new(mean))
        };
        (at(0.25) / at(0.5) - 1.0).abs() < 1e-13
    }

    fn mean(&self, predictor: f64) -> Mean {
        let link = self.link.function();
        Mean { value: link.mean(predictor), complement: link.complement(predictor) }
    }

    pub(crate) fn variance(&self, mean: f64) -> f64 {
        self.distribution.variance(Mean::new(mean))
    }

    /// What a row of weight 1 tells about its linear predictor: the expected curvature.
    pub(crate) fn information(&self, predictor: f64) -> f64 {
        let (slope, variance) = (
            self.link.function().slope(predictor),
            self.distribution.variance(self.mean(predictor)),
        );
        if variance > 0.0 { slope * (slope / variance) } else { 0.0 }
    }

    pub(crate) fn residuals(&self, target: f64, predictor: f64) -> Residuals {
        let mean = self.mean(predictor);
        let gap = gap(target, mean);
        let deviance = 2.0 * self.distribution.half_deviance(target, mean).max(0.0);
        let pearson = if gap == 0.0 { 0.0 } else { gap / self.distribution.variance(mean).sqrt() };
        Residuals { mean: mean.value, deviance: deviance.sqrt().copysign(gap), pearson }
    }

    pub(crate) fn log_likelihood(&self, sample: Sample<'_>, deviance: f64) -> f64 {
        self.distribution.log_likelihood(sample, deviance)
    }

    /// With no kernel the curvature is always the expected one, as in R, since the observed one
    /// can be negative. A mean that the distribution cannot have has an infinite loss.
    pub(super) fn derive(&self, batch: Batch<'_>, set: InstructionSet) {
        if self.has_kernel() {
            return self.distribution.derive(batch, set);
        }
        let (distribution, link) = (&self.distribution, self.link.function());
        let range = distribution.support().0;
        batch.fill(|target, _, predictor| {
            let mean = self.mean(predictor);
            let variance = distribution.variance(mean);
            if !(link.reaches(predictor) && range.contains(&mean.value)) {
                return [f64::INFINITY, 0.0, 0.0];
            } else if variance < f64::MIN_POSITIVE {
                return [if target == mean.value { 0.0 } else { f64::INFINITY }, 0.0, 0.0];
            }
            let slope = link.slope(predictor);
            let loss = distribution.half_deviance(target, mean) + distribution.perfect_loss(target);
            [loss, -gap(target, mean) * (slope / variance), slope * (slope / variance)]
        });
    }
}

/// The target less the mean.
fn gap(target: f64, mean: Mean) -> f64 {
    if target == 1.0 { mean.complement } else { target - mean.value }
}
