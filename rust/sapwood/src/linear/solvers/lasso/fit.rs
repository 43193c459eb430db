//! Lays out the penalties, follows them, and picks one.

use ndarray::Array2;

use super::cross_validation;
use super::solver::Solver;
use super::training::{Source, Training};
use crate::Result;
use crate::error::ensure;
use crate::linear::families::response::Response;
use crate::linear::models::options::{L1, L1Rule};
use crate::linear::models::path::{Nonzeros, Path, PathStep};
use crate::linear::models::predictor::LinearPredictor;
use crate::linear::solvers::maximum::Outcome;
use crate::linear::solvers::problem::Problem;
use crate::runtime::memory;

/// glmnet's: the length of a path, and the gains in deviance at which it ends early.
const N_PENALTIES: usize = 100;
const MIN_PENALTIES: usize = 5;
const MIN_GAIN: f64 = 1e-5;
const MAX_DEVIANCE_RATIO: f64 = 0.999;

/// Shares of the null deviance. glmnet stops at 1e-7.
struct Tolerances {
    on_the_way: f64,
    at_the_end: f64,
}

/// One penalty, with the fit to each response.
struct Fits {
    step: PathStep,
    coefficients: Vec<Nonzeros>,
}

/// `present` turns the responses' coefficients into the model's. There is an outcome for each response.
pub(crate) fn fit(
    problem: &Problem<'_>,
    responses: &[Response],
    present: impl Fn(Vec<Array2<f64>>) -> Array2<f64>,
) -> Result<(LinearPredictor, Vec<Outcome>)> {
    let (width, n_outputs) = (problem.design.width(), responses[0].n_outputs());
    let n_all = (n_outputs * responses.len()) as f64;
    let n_threads = if problem.options.l1 == L1::Cv { rayon::current_num_threads() } else { 1 };
    let bytes = 96.0 * n_all * (problem.data.n_rows() + width) as f64 * n_threads as f64;
    memory::reserve(bytes, || format!("the lasso with {n_all} linear predictors"))?;
    ensure!(
        n_all * width as f64 <= f64::from(u32::MAX),
        Data,
        "the lasso takes at most {} coefficients",
        u32::MAX
    );

    // Both the cost of a sweep and the sweeps that the last digits take grow with the terms.
    let is_small = problem.n_rows as f64 * (width as f64 * n_all).powi(2) < 1e6;
    let tolerances = if is_small {
        Tolerances { on_the_way: 1e-13, at_the_end: 1e-20 }
    } else {
        Tolerances { on_the_way: 1e-8, at_the_end: 1e-17 }
    };
    let source = Source::new(problem, responses)?;
    let training = source.training(problem.weights)?;
    let (mut all, n_iterations) = follow_path(&training, tolerances.on_the_way)?;
    let mut chosen = all.len() - 1;
    if problem.options.l1 == L1::Cv {
        let penalties: Vec<f64> = all.iter().map(|fits| fits.step.l1).collect();
        let errors =
            cross_validation::errors(&source, &penalties, tolerances.on_the_way.max(1e-10))?;
        for (fits, &(error, std_error)) in all.iter_mut().zip(&errors) {
            fits.step.cv_error = Some(error);
            fits.step.cv_std_error = Some(std_error);
        }
        chosen = choose(&errors, problem.options.l1_rule);
    }

    let l1 = all[chosen].step.l1;
    let mut outcomes = Vec::new();
    for ((response, fit), n_iterations) in
        responses.iter().zip(&mut all[chosen].coefficients).zip(n_iterations)
    {
        let mut solver = Solver::new(&training, response, Some((l1, fit)))?;
        solver.solve(l1, tolerances.at_the_end)?;
        *fit = solver.nonzeros();
        outcomes.push(Outcome {
            deviance: solver.deviance(),
            null_deviance: solver.null_deviance,
            n_parameters: fit.values.iter().filter(|&&value| value != 0.0).count(),
            n_iterations: n_iterations + solver.n_iterations,
            converged: solver.converged,
            separated_by: None,
        });
    }
    let presented = |fits: &Fits| {
        present(fits.coefficients.iter().map(|one| one.expand((width, n_outputs))).collect())
    };
    let mut predictor = LinearPredictor { l1, ..problem.predictor(presented(&all[chosen])) };
    if !matches!(problem.options.l1, L1::Fixed(_)) {
        let coefficients: Vec<Nonzeros> =
            all.iter().map(|fits| Nonzeros::new(&presented(fits))).collect();
        let count = |(fits, nonzeros): (Fits, &Nonzeros)| PathStep {
            n_nonzero: count_terms(nonzeros, &predictor),
            ..fits.step
        };
        let steps = all.into_iter().zip(&coefficients).map(count).collect();
        predictor.path = Some(Path { steps, coefficients });
    }
    Ok((predictor, outcomes))
}

/// Also returns each response's iterations.
fn follow_path(training: &Training<'_>, tolerance: f64) -> Result<(Vec<Fits>, Vec<usize>)> {
    let Source { problem, responses, .. } = training.source;
    let start = |response| Solver::new(training, response, None);
    let mut solvers: Vec<Solver<'_>> = responses.iter().map(start).collect::<Result<_>>()?;
    let penalties = penalties(problem, solvers.iter().map(Solver::max_l1).fold(0.0, f64::max));
    let null_deviance: f64 = solvers.iter().map(|solver| solver.null_deviance).sum();
    let is_fixed = matches!(problem.options.l1, L1::Fixed(_));
    problem.control.begin(penalties.len());
    let mut all = Vec::<Fits>::new();
    for l1 in penalties {
        // On the way to a given penalty, a fit serves only as the next one's start.
        solvers
            .iter_mut()
            .try_for_each(|solver| solver.solve(l1, if is_fixed { 1e-7 } else { tolerance }))?;
        problem.control.advance(1)?;
        let deviance: f64 = solvers.iter().map(Solver::deviance).sum();
        let deviance_ratio =
            if null_deviance > 0.0 { (1.0 - deviance / null_deviance).max(0.0) } else { 0.0 };
        let gain = deviance_ratio - all.last().map_or(0.0, |last| last.step.deviance_ratio);
        let step =
            PathStep { l1, n_nonzero: 0, deviance_ratio, cv_error: None, cv_std_error: None };
        all.push(Fits { step, coefficients: solvers.iter().map(Solver::nonzeros).collect() });
        let has_levelled = gain < MIN_GAIN * deviance_ratio || deviance_ratio > MAX_DEVIANCE_RATIO;
        if !is_fixed && all.len() >= MIN_PENALTIES && has_levelled {
            break;
        }
    }
    Ok((all, solvers.iter().map(|solver| solver.n_iterations).collect()))
}

/// Falling from `max_l1`, at which every coefficient is zero, by a constant factor.
fn penalties(problem: &Problem<'_>, max_l1: f64) -> Vec<f64> {
    if let L1::Fixed(l1) = problem.options.l1 {
        // Steps of a fifth keep the strong rule useful.
        let n_steps = ((max_l1 / l1).ln() / 1.25f64.ln()).ceil().clamp(1.0, 50.0);
        let before =
            (1..n_steps as usize).map(|step| max_l1 * (l1 / max_l1).powf(step as f64 / n_steps));
        return before.chain([l1]).collect();
    }
    if max_l1 == 0.0 {
        return vec![0.0];
    }
    let n_slopes = problem.design.width() - usize::from(problem.design.has_intercept());
    let min_ratio: f64 = if problem.n_rows < n_slopes { 1e-2 } else { 1e-4 };
    (0..N_PENALTIES)
        .map(|step| max_l1 * min_ratio.powf(step as f64 / (N_PENALTIES - 1) as f64))
        .collect()
}

/// Ties go to the larger penalty.
fn choose(errors: &[(f64, f64)], rule: L1Rule) -> usize {
    let lower = |best: (f64, f64), next: &(f64, f64)| if next.0 < best.0 { *next } else { best };
    let (min, std_error) = errors.iter().fold((f64::INFINITY, 0.0), lower);
    let limit = if rule == L1Rule::OneSe { min + std_error } else { min };
    errors.iter().position(|pair| pair.0 <= limit).unwrap_or(0)
}

fn count_terms(nonzeros: &Nonzeros, predictor: &LinearPredictor) -> usize {
    let mut terms: Vec<usize> =
        nonzeros.iter().map(|pair| pair.0 / predictor.coefficients.ncols()).collect();
    terms.dedup();
    terms.iter().filter(|&&term| term > 0 || !predictor.has_intercept()).count()
}
