//! The held-out error along a path, as R's `cv.glmnet` finds it.

use super::solver::Solver;
use super::training::Source;
use crate::data::{Division, Fold};
use crate::error::ensure;
use crate::linear::families::{Curvatures, Derivatives, Response};
use crate::linear::models::path::Nonzeros;
use crate::runtime::memory;
use crate::runtime::parallel;
use crate::runtime::random::seed_or_entropy;
use crate::{Folds, Result};

/// As in `cv.glmnet`, a probability counts as no less than this, so that one row cannot decide.
const MIN_PROBABILITY: f64 = 1e-5;

/// Of one fold's test rows.
struct HeldOut {
    weight: f64,
    /// For each strength.
    mean_deviances: Vec<f64>,
}

/// The folds, each of which goes on from where it last stopped.
pub(super) struct CrossValidation<'a> {
    source: &'a Source<'a>,
    weights: &'a [f64],
    division: Division<'a>,
    /// For each fold and response: the last strength, and the fit there.
    reached: Vec<Vec<(f64, Nonzeros)>>,
    /// The folds that memory has room for at once.
    at_once: usize,
    tolerance: f64,
}

impl<'a> CrossValidation<'a> {
    /// One fold takes about so many `bytes`.
    pub(super) fn new(
        source: &'a Source<'a>,
        weights: &'a [f64],
        bytes: f64,
        tolerance: f64,
    ) -> Result<Self> {
        let problem = source.problem;

        let folds = problem.options.cv.unwrap_or(&Folds::Count(10));
        folds.check()?;
        let division = folds.divide(
            &problem.data.grouped_by_copies(),
            weights,
            seed_or_entropy(problem.options.random_state),
        )?;
        let reached = vec![Vec::new(); division.n_folds];
        let at_once = memory::affordable_tasks(division.n_folds, 0.0, bytes);
        Ok(Self { source, weights, division, reached, at_once, tolerance })
    }

    /// The error at each of some further strengths, and its standard error.
    pub(super) fn errors(&mut self, strengths: &[f64]) -> Result<Vec<(f64, f64)>> {
        let Self { source, weights, division, reached, at_once, tolerance } = self;
        source.problem.control.begin(division.n_folds * strengths.len());
        let held_out = |(index, reached)| {
            held_out(source, &division.fold(index), weights, strengths, reached, *tolerance)
        };
        let per_task = if *at_once < rayon::current_num_threads() {
            reached.len().div_ceil(*at_once)
        } else {
            1
        };
        let found: Vec<Option<HeldOut>> =
            parallel::map_groups(reached.iter_mut().enumerate(), per_task, held_out)?;
        let found: Vec<HeldOut> = found.into_iter().flatten().collect();
        ensure!(
            !found.is_empty(),
            Data,
            "a penalty cannot be chosen from 1 sample or group: some must be held out"
        );
        let total_weight: f64 = found.iter().map(|fold| fold.weight).sum();
        let summarise = |step: usize| {
            let mean = |value: &dyn Fn(f64) -> f64| {
                found.iter().map(|fold| fold.weight * value(fold.mean_deviances[step])).sum::<f64>()
                    / total_weight
            };
            let error = mean(&|deviance| deviance);
            // One holdout shows no spread.
            (
                error,
                (mean(&|deviance| (deviance - error).powi(2)) / (found.len() - 1).max(1) as f64)
                    .sqrt(),
            )
        };
        Ok((0..strengths.len()).map(summarise).collect())
    }
}

fn held_out(
    source: &Source<'_>,
    fold: &Fold,
    weights: &[f64],
    strengths: &[f64],
    reached: &mut Vec<(f64, Nonzeros)>,
    tolerance: f64,
) -> Result<Option<HeldOut>> {
    if fold.train.is_empty() || fold.test.is_empty() {
        return Ok(None);
    }
    let mut training_weights = vec![0.0; weights.len()];
    fold.train.iter().for_each(|&row| training_weights[row] += weights[row]);
    let training = source.training(Some(&training_weights))?;
    let weight = fold.test.iter().map(|&row| weights[row]).sum();
    let mut mean_deviances = vec![0.0; strengths.len()];
    let mut starts = std::mem::take(reached).into_iter();
    for (index, response) in source.responses.iter().enumerate() {
        let start = starts.next();
        let mut solver =
            Solver::new(&training, response, start.as_ref().map(|pair| (pair.0, &pair.1)))?;
        let mut fits = Vec::new();
        for &strength in strengths {
            solver.solve(strength, tolerance)?;
            fits.push(solver.nonzeros());
            source.problem.control.advance(usize::from(index == 0))?;
        }
        reached.push((strengths[strengths.len() - 1], solver.nonzeros()));
        // As many fits at a time as make a few megabytes of coefficients.
        let at_once = ((1 << 19) / (source.problem.design.width() * response.n_outputs())).max(1);
        for (fits, means) in fits.chunks(at_once).zip(mean_deviances.chunks_mut(at_once)) {
            let deviances = deviances(source, response, fits, &fold.test, weights)?;
            means.iter_mut().zip(deviances).for_each(|(mean, deviance)| *mean += deviance / weight);
        }
    }
    Ok(Some(HeldOut { weight, mean_deviances }))
}

/// Of the rows `test`, under each fit.
fn deviances(
    source: &Source<'_>,
    response: &Response,
    fits: &[Nonzeros],
    test: &[usize],
    weights: &[f64],
) -> Result<Vec<f64>> {
    let problem = source.problem;
    let matrix = problem.matrix()?;
    let n_outputs = response.n_outputs();
    let n_all = fits.len() * n_outputs;
    let mut coefficients = vec![0.0; matrix.width() * n_all];
    for (step, fit) in fits.iter().enumerate() {
        for (index, value) in fit.iter() {
            coefficients[index / n_outputs * n_all + step * n_outputs + index % n_outputs] = value;
        }
    }
    let max_loss = if response.has_probabilities() { -MIN_PROBABILITY.ln() } else { f64::INFINITY };
    let mut deviances = vec![0.0; fits.len()];
    let mut block = matrix.block();
    let mut found = Derivatives::default();
    let (mut all, mut predictors) = (Vec::new(), Vec::new());
    for rows in test.chunks(matrix.block_rows()) {
        matrix.read_listed(rows, &mut block)?;
        block.multiply(&coefficients, n_all, &mut all);
        let response = response.of_rows(rows);
        let weights: Vec<f64> = rows.iter().map(|&row| weights[row]).collect();
        let saturated = response.saturated_loss(Some(&weights));
        for (step, deviance) in deviances.iter_mut().enumerate() {
            predictors.clear();
            for (&row, all) in rows.iter().zip(all.chunks_exact(n_all)) {
                let offset = problem.offsets.map_or(0.0, |offsets| offsets[row]);
                predictors.extend(
                    all[step * n_outputs..][..n_outputs].iter().map(|value| value + offset),
                );
            }
            response.derive(
                0..rows.len(),
                &predictors,
                Curvatures::Observed,
                &mut found,
                problem.control.instruction_set(),
            );
            found.losses.iter_mut().for_each(|loss| *loss = loss.min(max_loss));
            *deviance += 2.0 * (found.weigh(Some(&weights)) - saturated);
        }
    }
    Ok(deviances)
}
