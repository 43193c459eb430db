//! Follows a path of penalties, and picks one.

use ndarray::Array2;

use super::cross_validation::CrossValidation;
use super::grid::Grid;
use super::solver::Solver;
use super::training::{Source, Training};
use crate::Result;
use crate::error::ensure;
use crate::linear::families::Response;
use crate::linear::models::path::{Nonzeros, Path, PathStep};
use crate::linear::models::penalty::L1Rule;
use crate::linear::models::predictor::LinearPredictor;
use crate::linear::solvers::maximum::Outcome;
use crate::linear::solvers::problem::Problem;
use crate::runtime::memory;

/// glmnet's: the gains in deviance at which a path ends early.
const MIN_GAIN: f64 = 1e-5;
const MAX_DEVIANCE_RATIO: f64 = 0.999;
/// A cross-validated path goes on, so many steps at a time, while the last lowered the held-out
/// error by this share.
const FURTHER_STEPS: usize = 20;
const MIN_FALL: f64 = 0.005;
/// The shares of the null deviance that are left where it ends at the latest. The error of classes
/// that are separated falls for ever.
const LEAST_LEFT: f64 = 1e-14;
const LEAST_LEFT_OF_CLASSES: f64 = 1.0 - MAX_DEVIANCE_RATIO;

/// Shares of the null deviance. glmnet stops at 1e-7.
struct Tolerances {
    on_the_way: f64,
    at_the_end: f64,
}

/// One strength of the penalties, with the fit to each response.
struct Fits {
    strength: f64,
    step: PathStep,
    coefficients: Vec<Nonzeros>,
}

/// The fits to all the training rows, as far as they have been followed.
struct Walk<'a> {
    training: &'a Training<'a>,
    grid: Grid,
    solvers: Vec<Solver<'a>>,
    tolerance: f64,
    all: Vec<Fits>,
}

/// `present` turns the responses' coefficients into the model's. There is an outcome for each response.
pub(crate) fn fit(
    problem: &Problem<'_>,
    responses: &[Response],
    present: impl Fn(Vec<Array2<f64>>) -> Array2<f64>,
) -> Result<(LinearPredictor, Vec<Outcome>)> {
    let (width, n_outputs) = (problem.design.width(), responses[0].n_outputs());
    let n_all = (n_outputs * responses.len()) as f64;
    let bytes = 96.0 * n_all * (problem.data.n_rows() + width) as f64;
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
    let mut walk = Walk::new(&training, tolerances.on_the_way)?;
    walk.follow_grid()?;
    let chosen = if problem.options.cross_validates() {
        let weights =
            problem.weights.map_or_else(|| vec![1.0; problem.data.n_rows()], <[f64]>::to_vec);
        let tolerance = tolerances.on_the_way.max(1e-10);
        walk.cross_validate(CrossValidation::new(&source, &weights, bytes, tolerance)?)?
    } else {
        walk.all.len() - 1
    };

    let Walk { mut all, solvers, .. } = walk;
    let Fits { strength, step: PathStep { l1, l2, .. }, .. } = all[chosen];
    let mut outcomes = Vec::new();
    for ((response, fit), earlier) in
        responses.iter().zip(&mut all[chosen].coefficients).zip(solvers)
    {
        let mut solver = Solver::new(&training, response, Some((strength, fit)))?;
        solver.solve(strength, tolerances.at_the_end)?;
        *fit = solver.nonzeros();
        outcomes.push(Outcome {
            deviance: solver.deviance(),
            null_deviance: solver.null_deviance,
            n_parameters: fit.values.iter().filter(|&&value| value != 0.0).count(),
            n_iterations: earlier.n_iterations + solver.n_iterations,
            converged: solver.converged,
            separated_by: None,
            causes: Vec::new(),
        });
    }
    let presented = |fits: &Fits| {
        present(fits.coefficients.iter().map(|one| one.expand((width, n_outputs))).collect())
    };
    let mut predictor = LinearPredictor { l1, l2, ..problem.predictor(presented(&all[chosen])) };
    if problem.options.has_path() {
        let coefficients: Vec<Nonzeros> =
            all.iter().map(|fits| Nonzeros::new(&presented(fits))).collect();
        let count = |(fits, nonzeros): (Fits, &Nonzeros)| PathStep {
            n_nonzero: count_terms(nonzeros, &predictor),
            ..fits.step
        };
        let steps = all.into_iter().zip(&coefficients).map(count).collect();
        let mut spreads = Vec::new();
        if problem.options.standardizes() {
            let scaled = problem.spreads(problem.weights)?;
            spreads.extend(scaled.iter().zip(&problem.design.scales).map(|(sd, scale)| sd / scale));
        }
        predictor.path = Some(Path { steps, coefficients, spreads });
    }
    Ok((predictor, outcomes))
}

impl<'a> Walk<'a> {
    fn new(training: &'a Training<'a>, tolerance: f64) -> Result<Self> {
        let Source { problem, responses, .. } = training.source;
        let start = |response| Solver::new(training, response, None);
        let solvers: Vec<Solver<'_>> = responses.iter().map(start).collect::<Result<_>>()?;
        let grid = Grid::new(training, solvers.iter().map(Solver::max_l1).fold(0.0, f64::max))?;
        // On the way to a given penalty, a fit serves only as the next one's start.
        let tolerance = if problem.options.has_path() { tolerance } else { 1e-7 };
        Ok(Self { training, grid, solvers, tolerance, all: Vec::new() })
    }

    /// Returns the share of the null deviance that is explained.
    fn step(&mut self) -> Result<f64> {
        let strength = self.grid.strength(self.all.len());
        self.solvers.iter_mut().try_for_each(|solver| solver.solve(strength, self.tolerance))?;
        self.training.source.problem.control.advance(1)?;
        let null_deviance: f64 = self.solvers.iter().map(|solver| solver.null_deviance).sum();
        let deviance: f64 = self.solvers.iter().map(Solver::deviance).sum();
        let deviance_ratio =
            if null_deviance > 0.0 { (1.0 - deviance / null_deviance).max(0.0) } else { 0.0 };
        let (l1, l2) = self.training.penalties(strength);
        let step =
            PathStep { l1, l2, n_nonzero: 0, deviance_ratio, cv_error: None, cv_std_error: None };
        let coefficients = self.solvers.iter().map(Solver::nonzeros).collect();
        self.all.push(Fits { strength, step, coefficients });
        Ok(deviance_ratio)
    }

    fn follow_grid(&mut self) -> Result<()> {
        self.training.source.problem.control.begin(self.grid.max_steps);
        let mut last_ratio = 0.0;
        while self.all.len() < self.grid.max_steps {
            let ratio = self.step()?;
            let gain = ratio - std::mem::replace(&mut last_ratio, ratio);
            let has_levelled = gain < MIN_GAIN * ratio && self.all.len() >= self.grid.min_steps;
            if has_levelled || (ratio > MAX_DEVIANCE_RATIO && self.grid.may_end(self.all.len())) {
                break;
            }
        }
        Ok(())
    }

    /// Returns the step that is chosen.
    fn cross_validate(&mut self, mut folds: CrossValidation<'_>) -> Result<usize> {
        let Source { problem, responses, .. } = self.training.source;
        let least_left =
            if responses[0].has_probabilities() { LEAST_LEFT_OF_CLASSES } else { LEAST_LEFT };
        let mut errors = Vec::<(f64, f64)>::new();
        loop {
            let strengths: Vec<f64> =
                self.all[errors.len()..].iter().map(|fits| fits.strength).collect();
            errors.extend(folds.errors(&strengths)?);
            let is_falling = matches!(errors[..], [.., (before, _), (last, _)]
                if last < before * (1.0 - MIN_FALL) && choose(&errors, L1Rule::Min) + 1 == errors.len());
            let left = 1.0 - self.all[self.all.len() - 1].step.deviance_ratio;
            if !(is_falling && left > least_left && self.grid.may_extend(self.all.len())) {
                break;
            }
            problem.control.begin(FURTHER_STEPS);
            for _ in 0..FURTHER_STEPS {
                if 1.0 - self.step()? <= least_left {
                    break;
                }
            }
        }
        for (fits, &(error, std_error)) in self.all.iter_mut().zip(&errors) {
            fits.step.cv_error = Some(error);
            fits.step.cv_std_error = Some(std_error);
        }
        Ok(choose(&errors, problem.options.l1_rule))
    }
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
