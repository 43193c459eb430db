//! The strengths of the penalties along a path, which fall by a constant factor.
//!
//! A *strength* is glmnet's `lambda` times the total weight.

use super::training::Training;
use crate::Result;

/// glmnet's: the length of a path, and its first steps, at which it never ends early.
const N_STEPS: usize = 100;
const MIN_STEPS: usize = 5;
/// A ridge has no strength at which all coefficients are zero. glmnet starts it as it would an
/// elastic net with this share of the lasso.
const MIN_L1_RATIO: f64 = 1e-3;
/// Sixteen powers of ten.
const MAX_STEPS: usize = 400;
/// At a hundredth of the strength at which a column could enter, any that matters has done so.
const ENTRY_RANGE: f64 = 100.0;

pub(super) struct Grid {
    first: f64,
    last: f64,
    /// The step that has the strength `last`.
    last_step: usize,
    /// Before so many, a fit that has stopped gaining may only be waiting for columns in small units.
    pub(super) min_steps: usize,
    pub(super) max_steps: usize,
    is_path: bool,
    is_wide: bool,
}

impl Grid {
    /// At `max_l1`, every penalised coefficient is zero.
    pub(super) fn new(training: &Training<'_>, max_l1: f64) -> Result<Self> {
        let problem = training.source.problem;
        if !problem.options.has_path() {
            // Steps of a fifth keep the strong rule useful.
            let l1 = problem.options.l1.fixed();
            let n_steps = ((max_l1 / l1).ln() / 1.25f64.ln()).ceil().clamp(1.0, 50.0);
            let first = if n_steps > 1.0 { max_l1 * (l1 / max_l1).powf(1.0 / n_steps) } else { l1 };
            return Ok(Self::between(first, l1, n_steps as usize));
        } else if max_l1 == 0.0 {
            return Ok(Self::between(0.0, 0.0, 1));
        }
        let l1_ratio = problem.options.path_l1_ratio();
        let first = max_l1 / l1_ratio.max(MIN_L1_RATIO);
        let n_slopes = problem.design.width() - usize::from(problem.design.has_intercept());
        let is_wide = problem.n_rows < n_slopes;
        let range: f64 = if is_wide { 1e2 } else { 1e4 };
        let steps_for = |factor: f64| (factor.ln() / range.ln() * (N_STEPS - 1) as f64) as usize;
        let disparity = Self::disparity(training)?.powi(if l1_ratio > 0.0 { 1 } else { 2 });
        let further = steps_for(disparity);
        let min_steps = if further > 0 { steps_for(ENTRY_RANGE * disparity) } else { MIN_STEPS };
        Ok(Self {
            min_steps,
            max_steps: (N_STEPS + further).min(MAX_STEPS),
            is_path: true,
            is_wide,
            ..Self::between(first, first / range, N_STEPS)
        })
    }

    fn between(first: f64, last: f64, n_steps: usize) -> Self {
        let last_step = n_steps - 1;
        Self {
            first,
            last,
            last_step,
            min_steps: n_steps,
            max_steps: n_steps,
            is_path: false,
            is_wide: false,
        }
    }

    /// How many times harder the penalty holds back one column than another, for a like effect.
    fn disparity(training: &Training<'_>) -> Result<f64> {
        let problem = training.source.problem;
        if problem.options.standardizes() && problem.options.penalty_factor.is_none() {
            return Ok(1.0);
        }
        let spreads = problem.spreads(training.weights)?;
        let pairs = spreads.iter().zip(&training.units.l1).filter(|pair| pair.0 * pair.1 > 0.0);
        let (min, max) = pairs
            .map(|(spread, unit)| spread / unit)
            .fold((f64::INFINITY, 0.0), |(min, max): (f64, f64), ease| {
                (min.min(ease), max.max(ease))
            });
        // glmnet's own range covers columns of roughly one size.
        Ok((max / min / 10.0).clamp(1.0, 1e16))
    }

    pub(super) fn strength(&self, step: usize) -> f64 {
        if step == self.last_step {
            return self.last;
        }
        self.first * (self.last / self.first).powf(step as f64 / self.last_step as f64)
    }

    /// Whether a path may end after so many steps, if it has explained next to everything. With more
    /// terms than rows, that is all that is left to do.
    pub(super) fn may_end(&self, n_steps: usize) -> bool {
        n_steps >= if self.is_wide { MIN_STEPS } else { self.min_steps }
    }

    pub(super) fn may_extend(&self, n_steps: usize) -> bool {
        self.is_path && n_steps < MAX_STEPS
    }
}
