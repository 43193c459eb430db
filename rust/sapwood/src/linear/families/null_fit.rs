//! The best fit with no terms but the intercept and the offset.

use super::distribution::{Curvatures, Derivatives};
use super::link::Link;
use super::response::{Response, Single};
use crate::numeric::sum_pairs;
use crate::runtime::exponential::exp;
use crate::runtime::parallel;
use crate::{Control, Result};

/// A fold may lack a class, or hold only zeros. Its fit then starts from this linear predictor.
const NEXT_TO_NONE: f64 = 30.0;

pub(crate) struct NullFit {
    /// Zero if the model has no intercept.
    pub(crate) intercepts: Vec<f64>,
    /// Infinite if the link gives means that the family cannot have.
    pub(crate) loss: f64,
}

/// The rows, with all that is known of their linear predictors.
struct Rows<'a> {
    response: &'a Response,
    weights: Option<&'a [f64]>,
    offsets: Option<&'a [f64]>,
    control: &'a Control,
}

impl Response {
    pub(crate) fn null_fit(
        &self,
        weights: Option<&[f64]>,
        offsets: Option<&[f64]>,
        has_intercept: bool,
        control: &Control,
    ) -> Result<NullFit> {
        let rows = Rows { response: self, weights, offsets, control };
        match self {
            Self::Multinomial { classes, n_classes } => {
                let mut totals = vec![0.0; *n_classes];
                for (row, &class) in classes.iter().enumerate() {
                    totals[class as usize] += weights.map_or(1.0, |weights| weights[row]);
                }
                let totals =
                    control.across(|| Ok(totals), |all, part| parallel::add_to(all, &part))?;
                Ok(of_classes(&totals, has_intercept))
            }
            Self::Single(single) if has_intercept => rows.minimise(rows.start(single)?),
            Self::Single(_) => Ok(NullFit { intercepts: vec![0.0], loss: rows.sums(0.0)?[0] }),
        }
    }
}

impl Rows<'_> {
    /// With no offset, this is the optimum.
    fn start(&self, single: &Single) -> Result<f64> {
        let mean = |value: &(dyn Fn(usize) -> f64 + Sync)| {
            self.response.mean(self.weights, value, self.control)
        };
        let link = single.law.link;
        let intercept = link.function().predictor(mean(&|row| single.targets[row])?);
        let shift = match self.offsets {
            None => 0.0,
            Some(offsets) if link == Link::Log => mean(&|row| exp(offsets[row]))?.ln(),
            Some(offsets) => mean(&|row| offsets[row])?,
        };
        Ok(if intercept.is_infinite() { NEXT_TO_NONE.copysign(intercept) } else { intercept }
            - shift)
    }

    /// Newton's method, with steps halved until the loss does not rise.
    fn minimise(&self, mut intercept: f64) -> Result<NullFit> {
        let mut here = self.sums(intercept)?;
        let shape =
            self.offsets.map(|_| self.response.shape(self.weights, self.control)).transpose()?;
        if let Some(shape) = shape.filter(|shape| shape.scale > 0.0) {
            'steps: for _ in 0..200 {
                let mut step = here[1] / here[2].max(f64::MIN_POSITIVE);
                if step * here[1] <= 1e-20 * shape.scale {
                    break;
                }
                // On a logarithmic scale, a longer step could land in a flat tail.
                if shape.is_unbounded {
                    step = step.clamp(-2.0, 2.0);
                }
                for _ in 0..60 {
                    let there = self.sums(intercept - step)?;
                    if there[0] <= here[0] + shape.rounding(here[0]) {
                        (intercept, here) = (intercept - step, there);
                        continue 'steps;
                    }
                    step /= 2.0;
                }
                break;
            }
        }
        Ok(NullFit { intercepts: vec![intercept], loss: here[0] })
    }

    /// The loss and its first two derivatives.
    fn sums(&self, intercept: f64) -> Result<[f64; 3]> {
        let Self { response, weights, offsets, control } = *self;
        let part = |part| {
            control.check()?;
            let mut sums = [0.0; 3];
            let (mut found, mut predictors) = (Derivatives::default(), Vec::new());
            for rows in parallel::blocks(part, 1024) {
                predictors.clear();
                predictors.resize(rows.len(), intercept);
                parallel::add_to(&mut predictors, offsets.map_or(&[], |all| &all[rows.clone()]));
                let set = control.instruction_set();
                response.derive(rows.clone(), &predictors, Curvatures::Observed, &mut found, set);
                let weights = weights.map(|weights| &weights[rows]);
                sums[0] += found.weigh(weights);
                sums[1] += sum_pairs(&found.slopes, &found.slopes, |slope, _| slope);
                sums[2] += match weights {
                    Some(weights) => crate::numeric::dot(&found.curvatures, weights),
                    None => sum_pairs(&found.curvatures, &found.curvatures, |one, _| one),
                };
            }
            Ok(sums)
        };
        let add = |sums: &mut [f64; 3], other: [f64; 3]| parallel::add_to(sums, &other);
        control.across(|| parallel::sum_rows(0..response.n_rows(), 1 << 15, &part, &add), add)
    }
}

fn of_classes(totals: &[f64], has_intercept: bool) -> NullFit {
    let total_weight: f64 = totals.iter().sum();
    let share =
        |total: f64| if has_intercept { total / total_weight } else { 1.0 / totals.len() as f64 };
    let log = |share: f64| if share > 0.0 { share.ln() } else { -NEXT_TO_NONE };
    let logs: Vec<f64> = totals.iter().map(|&total| log(share(total))).collect();
    NullFit {
        loss: -sum_pairs(totals, &logs, |total, log| total * log),
        intercepts: logs.iter().map(|log| log - logs[0]).collect(),
    }
}
