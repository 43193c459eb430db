//! Confidence limits from the profile of the likelihood.

use super::model::Analysis;
use crate::error::ensure;
use crate::linear::models::options::Covariance;
use crate::linear::solvers::restricted::{Neighbourhood, Restriction, Visit};
use crate::numeric::dot;
use crate::{Control, Dataset, Result};

const MAX_ROUNDS: usize = 60;
/// In standard errors. A profile that has not risen enough by then never will.
const NEVER: f64 = 1e8;

/// The search for one limit of one coefficient.
struct Limit {
    /// The unit vector along which the coefficient moves towards the limit.
    normal: Vec<f64>,
    /// The distance along it that is tried next, between two that are known to be short and long.
    distance: f64,
    bracket: [f64; 2],
    /// The last minimum over its distance, from which the next one starts.
    heading: Vec<f64>,
    is_found: bool,
}

impl Analysis<'_> {
    /// For each term, the two values at which the deviance, minimised over the other terms, has risen
    /// by `cutoff²` dispersions: R's `confint` for a `glm`, where `cutoff` is the normal quantile.
    /// They are NaN for a term with no standard error. `data` must be the training data.
    pub fn profile_limits(self, data: &Dataset<'_>, cutoff: f64) -> Result<Vec<[f64; 2]>> {
        self.profile_limits_with(data, cutoff, &Control::new())
    }

    /// As [`Self::profile_limits`], with progress and cancellation.
    pub fn profile_limits_with(
        self,
        data: &Dataset<'_>,
        cutoff: f64,
        control: &Control,
    ) -> Result<Vec<[f64; 2]>> {
        let predictor = self.predictor();
        ensure!(cutoff > 0.0 && cutoff.is_finite(), Parameter, "cutoff must be above 0");
        ensure!(self.n_equations() == 1, Data, "a profile needs 2 classes, but the model has more");
        ensure!(
            predictor.covariance == Covariance::Classical,
            Parameter,
            "a profile trusts the likelihood, which robust and clustered errors do not: use Wald's limits"
        );
        self.check_tests("a profile")?;
        let design = &predictor.design;
        let errors = predictor.for_tests()?.standard_errors(design);
        let terms: Vec<usize> = (0..errors.len()).filter(|&term| !errors[term].is_nan()).collect();
        self.with_training("a profile", data, control, |frame| {
            self.with_neighbourhood(frame, control, |around| {
                let estimates = design.unscale(around.centre.iter().copied());
                let roots = design.unscale_columns(around.whitener.view());
                let length = |term: usize| roots.row(term).dot(&roots.row(term)).sqrt();
                let target = cutoff * around.unit.sqrt();
                let start = |(term, sign): (usize, f64)| {
                    let normal = (&roots.row(term) * (sign / length(term))).to_vec();
                    let bracket = [0.0, f64::INFINITY];
                    Limit {
                        heading: normal.clone(),
                        normal,
                        distance: target,
                        bracket,
                        is_found: target == 0.0,
                    }
                };
                let sides = terms.iter().flat_map(|&term| [(term, -1.0), (term, 1.0)]);
                let mut limits: Vec<Limit> = sides.map(start).collect();
                search(around, &mut limits, target)?;
                let mut found = vec![[f64::NAN; 2]; errors.len()];
                for (&term, [low, high]) in terms.iter().zip(limits.as_chunks().0) {
                    let reach = |one: &Limit| {
                        if one.is_found { one.distance * length(term) } else { f64::NAN }
                    };
                    found[term] = [estimates[term] - reach(low), estimates[term] + reach(high)];
                }
                Ok(found)
            })
        })
    }
}

/// Moves each limit to where the root of the rise in deviance is `target`.
fn search(around: &Neighbourhood<'_>, limits: &mut [Limit], target: f64) -> Result<()> {
    let least_loss = around.least_loss()?;
    for _ in 0..MAX_ROUNDS {
        let open: Vec<&mut Limit> = limits.iter_mut().filter(|one| !one.is_found).collect();
        let restriction = |one: &&mut Limit| Restriction {
            normals: vec![one.normal.clone()],
            start: one.heading.iter().map(|value| value * one.distance).collect(),
        };
        let minima = around.minimise(&Vec::from_iter(open.iter().map(restriction)))?;
        open.into_iter()
            .zip(minima)
            .for_each(|(one, minimum)| one.advance(minimum, least_loss, target));
    }
    Ok(())
}

impl Limit {
    /// Newton's method on that root, which is nearly straight. With no `minimum`, the distance was
    /// too long for the link or for the search.
    fn advance(&mut self, minimum: Option<Visit>, least_loss: f64, target: f64) {
        let (mut root, mut next) = (f64::INFINITY, f64::NAN);
        if let Some(Visit { point, loss, gradient }) = minimum {
            root = (2.0 * (loss - least_loss).max(0.0)).sqrt();
            next = self.distance + (target - root) * root / dot(&gradient, &self.normal);
            self.heading = point.iter().map(|value| value / self.distance).collect();
        }
        self.bracket[usize::from(root > target)] = self.distance;
        let [short, long] = self.bracket;
        self.is_found = (root - target).abs() <= 1e-5 * target;
        self.distance = if (short..=long).contains(&next) {
            next.min(10.0 * self.distance)
        } else if self.is_found {
            self.distance
        } else {
            short.midpoint(long).min(10.0 * self.distance)
        };
        if self.distance > NEVER * target {
            (self.distance, self.is_found) = (f64::INFINITY, true);
        }
    }
}
