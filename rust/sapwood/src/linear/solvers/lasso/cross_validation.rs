//! The held-out error along a path, as R's `cv.glmnet` finds it.

use rayon::prelude::*;

use super::solver::Solver;
use super::training::Source;
use crate::data::Fold;
use crate::error::ensure;
use crate::linear::families::response::{Derivatives, Response};
use crate::linear::models::path::Nonzeros;
use crate::runtime::random::seed_or_entropy;
use crate::{Folds, Result};

/// As in `cv.glmnet`, a probability counts as no less than this, so that one row cannot decide.
const MIN_PROBABILITY: f64 = 1e-5;

/// Of one fold's test rows.
struct HeldOut {
    weight: f64,
    /// For each penalty.
    mean_deviances: Vec<f64>,
}

/// The error at each penalty, and its standard error.
pub(super) fn errors(
    source: &Source<'_>,
    penalties: &[f64],
    tolerance: f64,
) -> Result<Vec<(f64, f64)>> {
    let problem = source.problem;
    let weights = problem.weights.map_or_else(|| vec![1.0; problem.data.n_rows()], <[f64]>::to_vec);
    let folds = problem.options.cv.unwrap_or(&Folds::Count(10));
    folds.check()?;
    let division =
        folds.divide(problem.data, &weights, seed_or_entropy(problem.options.random_state))?;
    problem.control.begin(division.n_folds * penalties.len());
    let held_out = |index| held_out(source, &division.fold(index), &weights, penalties, tolerance);
    let found: Vec<Option<HeldOut>> =
        (0..division.n_folds).into_par_iter().map(held_out).collect::<Result<_>>()?;
    let found: Vec<HeldOut> = found.into_iter().flatten().collect();
    ensure!(
        !found.is_empty(),
        Data,
        "l1 cannot be chosen from 1 sample or group: some must be held out"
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
            (mean(&|deviance| (deviance - error).powi(2)) / (found.len() - 1).max(1) as f64).sqrt(),
        )
    };
    Ok((0..penalties.len()).map(summarise).collect())
}

fn held_out(
    source: &Source<'_>,
    fold: &Fold,
    weights: &[f64],
    penalties: &[f64],
    tolerance: f64,
) -> Result<Option<HeldOut>> {
    if fold.train.is_empty() || fold.test.is_empty() {
        return Ok(None);
    }
    let mut training_weights = vec![0.0; weights.len()];
    fold.train.iter().for_each(|&row| training_weights[row] += weights[row]);
    let training = source.training(Some(&training_weights))?;
    let weight = fold.test.iter().map(|&row| weights[row]).sum();
    let mut mean_deviances = vec![0.0; penalties.len()];
    for (index, response) in source.responses.iter().enumerate() {
        let mut solver = Solver::new(&training, response, None)?;
        let mut fits = Vec::new();
        for &l1 in penalties {
            solver.solve(l1, tolerance)?;
            fits.push(solver.nonzeros());
            source.problem.control.advance(usize::from(index == 0))?;
        }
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
    let has_probabilities =
        matches!(response, Response::Binomial(_) | Response::Multinomial { .. });
    let max_loss = if has_probabilities { -MIN_PROBABILITY.ln() } else { f64::INFINITY };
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
                let offset = problem.offsets.as_ref().map_or(0.0, |offsets| offsets[row]);
                predictors.extend(
                    all[step * n_outputs..][..n_outputs].iter().map(|value| value + offset),
                );
            }
            response.derive(
                0..rows.len(),
                &predictors,
                &mut found,
                problem.control.instruction_set(),
            );
            found.losses.iter_mut().for_each(|loss| *loss = loss.min(max_loss));
            *deviance += 2.0 * (found.weigh(Some(&weights)) - saturated);
        }
    }
    Ok(deviances)
}
