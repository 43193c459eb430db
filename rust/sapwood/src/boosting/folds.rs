//! Which rows the runs of an automatic fit train on, and which they hold out.

use std::borrow::Cow;

use super::params::Rounds;
use super::problem::Problem;
use super::run::RunRows;
use super::runs::Fitting;
use crate::Result;
use crate::data::{Division, Folds};
use crate::error::ensure;
use crate::runtime::{memory, parallel};

/// Folds beyond those that hold out so many rows cost more time than they are worth.
const ENOUGH_HELD_OUT: usize = 6000;
const ENOUGH_FOR_TRIAL: usize = 2000;
/// The tails of the residuals need more.
const ENOUGH_RESIDUALS: usize = 20_000;
/// The most folds that are boosted in step, since each holds its own trees and scores.
const MAX_FOLDS: usize = 100;

pub(super) struct FoldRuns {
    /// None, if there is only one row.
    pub(super) rows: Vec<RunRows>,
    /// Whether no row is favoured, so that the folds' runs can be part of the model. Folds that
    /// follow time would leave it half blind to the latest rows.
    pub(super) are_even: bool,
}

impl FoldRuns {
    pub(super) const NONE: Self = Self { rows: Vec::new(), are_even: false };

    /// A trial takes only the last few.
    pub(super) fn new(
        fitting: Fitting<'_>,
        problem: &Problem<'_>,
        division: Division<'_>,
    ) -> Result<Self> {
        let Fitting { params, is_trial, holds_out, .. } = fitting;
        let source = problem.training();
        let (n_live, control) = (source.n_all_rows, problem.control);
        // Each share deals its own rows.
        let n_dealt = control.max(|| division.n_folds as f64)? as usize;
        let are_given = matches!(params.cv, Folds::Given(_));
        let enough = if holds_out { ENOUGH_RESIDUALS } else { ENOUGH_HELD_OUT };
        let n_folds = match n_dealt {
            n_folds if are_given => n_folds,
            _ if n_live == 1 => return Ok(Self::NONE),
            n_folds => n_folds.min((enough * n_folds).div_ceil(n_live)),
        };
        ensure!(
            n_folds <= MAX_FOLDS,
            Parameter,
            "cv has {n_folds} folds, and boosting takes at most {MAX_FOLDS}"
        );
        ensure!(
            n_dealt > 1 || are_given,
            Data,
            "all rows are in one group, so none can be held out: give n_estimators a number"
        );
        let for_trial = (ENOUGH_FOR_TRIAL * n_dealt).div_ceil(n_live).max(2);
        let n_used = if is_trial { n_folds.min(for_trial) } else { n_folds };
        let bytes_per_row = 16 + problem.n_scores() * (8 + 2 * problem.many_levels.len());
        memory::reserve((source.len() * bytes_per_row) as f64 * (n_folds + 1) as f64, || {
            format!("{n_folds} folds")
        })?;
        let rows =
            parallel::map_if(control.is_alone(), (n_folds - n_used..n_folds).collect(), |index| {
                RunRows::new(problem, Some(&division.fold(index)))
            });
        let rows: Vec<RunRows> = rows.into_iter().collect::<Result<_>>()?;
        ensure!(
            rows.iter().any(|rows| rows.held_out_weight > 0.0),
            Parameter,
            "cv has no test rows of positive weight"
        );
        let are_even = match &params.cv {
            Folds::Given(pairs) => pairs.len() > 1 && train_alike(pairs, fitting),
            _ => true,
        };
        Ok(Self { rows, are_even })
    }
}

impl<'a> Fitting<'a> {
    /// The folds, if the fit needs any.
    pub(super) fn divide(self) -> Result<Option<Division<'a>>> {
        let is_automatic = self.params.n_estimators == Rounds::Auto;
        if self.validation.is_some() || !(is_automatic || self.holds_out) {
            return Ok(None);
        }
        let weights = self.weights.map_or_else(|| vec![1.0; self.data.n_rows()].into(), Cow::from);
        self.params.cv.divide(self.data, &weights, self.seed).map(Some)
    }
}

/// Whether every row of positive weight trains equally many of the folds.
fn train_alike(folds: &[(Vec<usize>, Vec<usize>)], fitting: Fitting<'_>) -> bool {
    let mut counts = vec![0; fitting.data.n_rows()];
    folds.iter().flat_map(|(train, _)| train).for_each(|&row| counts[row] += 1);
    let mut counts = (0..).zip(counts).filter(|own| fitting.weight(own.0) > 0.0).map(|own| own.1);
    counts.next().is_some_and(|first| counts.all(|count| count == first))
}
