//! Maximises a likelihood with no lasso penalty: conditions the terms, and picks an optimiser.

use ndarray::{Array1, Array2, Axis};
use serde::Serialize;

use super::likelihood::Likelihood;
use super::newton::Warm;
use super::objective::{Curvature, Objective, Optimum};
use super::preconditioner::StandardUnits;
use super::problem::Problem;
use super::quasi_newton::Preconditioner;
use super::separation::{self, Limit};
use crate::Result;
use crate::algebra::{Basis, DesignMatrix, Factor, Method, WeightedRows};
use crate::error::ensure;
use crate::linear::families::{NullFit, Response};
use crate::linear::models::predictor::Solution;

/// Costs of one step of Newton's method, in multiplications. Below the first, it is the best way.
const CHEAP_STEP: f64 = 2e9;
/// Below this a Hessian is worth having: only it gives standard errors, and is sure to see partial
/// separation.
const AFFORDABLE_STEP: f64 = 1e11;
/// With more classes, their pairs make a Hessian many times as dear as a gradient.
const FEW_OUTPUTS: usize = 4;

/// How one maximisation of a likelihood ended.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Twice the log likelihood that a perfect fit would gain.
    pub deviance: f64,
    /// That of the model with no terms but the intercept and the offset.
    pub null_deviance: f64,
    /// The coefficients that were estimated; under the lasso, those that are not zero.
    pub n_parameters: usize,
    /// The steps of the optimiser.
    pub n_iterations: usize,
    /// False if the optimiser ran out of steps or stalled.
    pub converged: bool,
    /// If no finite estimate exists, as when classes are separated: the terms that grow without limit.
    pub separated_by: Option<Vec<usize>>,
    /// The labels of what is at fault: each level or cell whose rows lack an outcome, even a
    /// reference level, and then any other of those terms.
    pub causes: Vec<String>,
}

impl Outcome {
    pub(crate) fn is_settled(&self) -> bool {
        self.converged && self.separated_by.is_none()
    }

    /// Whether it could be that of a model with so many terms.
    pub(crate) fn fits(&self, n_terms: usize) -> bool {
        self.separated_by.iter().flatten().all(|&term| term < n_terms)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Effort {
    pub(crate) max_iter: usize,
    pub(crate) tol: Option<f64>,
    pub(crate) standard_errors: Option<bool>,
}

impl Effort {
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(self.max_iter >= 1, Parameter, "max_iter must be at least 1");
        ensure!(self.tol.is_none_or(|tol| tol > 0.0), Parameter, "tol must be above 0");
        Ok(())
    }
}

/// Serves any number of responses on one problem.
pub(crate) struct Maximiser<'a> {
    problem: &'a Problem<'a>,
    effort: Effort,
    penalties: Vec<f64>,
    /// Orthonormal, for terms that are ill-conditioned. It leaves out the aliased ones.
    basis: Option<Basis>,
    pub(crate) aliased: Vec<usize>,
}

pub(crate) struct Maximum {
    /// By the design's column, and output.
    pub(crate) coefficients: Array2<f64>,
    /// The same, in the basis if there is one.
    pub(crate) coordinates: Array2<f64>,
    pub(crate) outcome: Outcome,
    /// If the estimates can have standard errors.
    pub(crate) information: Option<Information>,
}

/// In the coordinates of the basis, if there is one.
pub(crate) struct Information {
    /// Under separation, so far out that the separated rows have no loss left.
    pub(crate) coefficients: Array2<f64>,
    /// A root of the inverse of the expected Hessian; under separation, of what is left of it.
    pub(crate) root: Array2<f64>,
    /// For each [estimate](crate::linear::inference::uncertainty::Uncertainty::reliabilities),
    /// whether it grows without limit. Empty if none does.
    pub(crate) are_infinite: Vec<bool>,
    /// The sum of the squared Pearson residuals, if the optimiser had it.
    pub(crate) pearson: Option<f64>,
}

impl<'a> Maximiser<'a> {
    pub(crate) fn new(problem: &'a Problem<'a>, effort: Effort) -> Result<Self> {
        let penalties = problem.ridge_penalties()?;
        let mut maximiser = Self { problem, effort, penalties, basis: None, aliased: Vec::new() };
        if problem.solution != Solution::Unique {
            return Ok(maximiser);
        }
        let rows = problem.rows(&|_| 0.0);
        let width = problem.design.width();
        let no_penalty = vec![0.0; width];
        let is_plain = |factor: Factor| {
            factor.method == Method::Cholesky && factor.triangle.kept.len() == width
        };
        // Terms that are independent in some of the rows are so in all.
        let sample = WeightedRows { thinning: 16, ..rows };
        if problem.n_rows > 1000 * width && sample.factorise(&no_penalty).is_ok_and(is_plain) {
            return Ok(maximiser);
        }
        let factor = rows.factorise(&no_penalty)?;
        ensure!(
            !factor.triangle.kept.is_empty(),
            Data,
            "every term is zero in every row: give the model an intercept"
        );
        maximiser.aliased = factor.triangle.skipped();
        if factor.method == Method::Qr {
            let total_weight = problem.matrix()?.total_weight(problem.weights)?;
            maximiser.basis = Some(Basis::new(factor.whitener * total_weight.sqrt()));
        }
        Ok(maximiser)
    }

    /// In the coordinates of the basis, if there is one.
    pub(crate) fn likelihood<'b>(&'b self, response: &'b Response) -> Result<Likelihood<'b>> {
        let plain = self.problem.likelihood(response)?;
        Ok(Likelihood { matrix: plain.matrix.in_basis(self.basis.as_ref()), ..plain })
    }

    /// `near` is the [`Maximum::coordinates`] of a like response, if there is one.
    pub(crate) fn maximise(
        &self,
        response: &Response,
        near: Option<Array2<f64>>,
    ) -> Result<Maximum> {
        let Problem { design, weights, control, .. } = self.problem;
        let likelihood = self.likelihood(response)?;
        let matrix = likelihood.matrix;
        let objective = Objective {
            sums: &likelihood,
            shape: response.shape(*weights, control)?,
            width: matrix.width(),
            penalties: &self.penalties,
            aliased: if self.basis.is_some() { &[] } else { &self.aliased },
            control,
        };
        let null = self.problem.null_fit(response, *weights)?;
        let is_near = near.is_some();
        let start = near.map_or_else(|| self.start(&objective, response, &null), Ok)?;
        let step_cost = step_cost(&matrix, objective.n_equations());
        let wants_errors = self.problem.solution == Solution::Unique
            && self
                .effort
                .standard_errors
                .unwrap_or(step_cost <= AFFORDABLE_STEP || is_narrow(&objective));
        let optimum = self.optimise(&objective, &likelihood, (start, is_near), step_cost)?;
        let Optimum {
            coefficients,
            loss,
            n_iterations,
            converged,
            escape,
            hessian,
            is_expected,
            pearson,
        } = optimum;
        ensure!(
            loss.is_finite(),
            Data,
            "X has values so far from the rest that the likelihood overflows: check it for outliers"
        );

        let penalty = objective.penalise(&coefficients, &mut Array2::zeros(coefficients.dim()));
        let saturated = control.total(|| response.saturated_loss(*weights))?;
        let mut separated_by = escape.as_ref().map(|direction| {
            separation::leading_terms(&matrix.by_column(direction.view()), design.has_intercept())
        });
        if !converged && separated_by.is_none() && objective.may_escape() {
            separated_by = Some(self.lone_separators(response)?).filter(|terms| !terms.is_empty());
        }
        let outcome = Outcome {
            deviance: 2.0 * (loss - penalty - saturated).max(0.0),
            null_deviance: 2.0 * (null.loss - saturated).max(0.0),
            n_parameters: (design.width() - self.aliased.len()) * objective.n_equations(),
            n_iterations,
            converged,
            causes: match &separated_by {
                Some(terms) => separation::causes(self.problem, response, terms)?,
                None => Vec::new(),
            },
            separated_by,
        };
        let information = match (escape, hessian) {
            _ if !(wants_errors && converged) => None,
            (Some(direction), Some(_)) => Limit { objective: &objective, matrix, loss }
                .information(&coefficients, &direction)?,
            (Some(_), None) => None,
            (None, hessian) => {
                let hessian = match hessian.filter(|_| is_expected) {
                    Some(hessian) => hessian,
                    None => {
                        let there = objective.evaluate(&coefficients, Curvature::Expected)?;
                        objective.factorise(&objective.hessian(there.products)?)?
                    }
                };
                let (coefficients, root) = (coefficients.clone(), hessian.whitener(control)?);
                Some(Information { coefficients, root, are_infinite: Vec::new(), pearson })
            }
        };
        let by_column = matrix.by_column(coefficients.view());
        Ok(Maximum { coefficients: by_column, coordinates: coefficients, outcome, information })
    }

    /// The null fit, unless the link gives that a mean which the family cannot have.
    fn start(
        &self,
        objective: &Objective<'_>,
        response: &Response,
        null: &NullFit,
    ) -> Result<Array2<f64>> {
        let Problem { design, weights, offsets, .. } = self.problem;
        let (weights, offsets) = (*weights, *offsets);
        let mut start = Array2::zeros((objective.width, response.n_outputs()));
        if design.has_intercept() {
            let unit = self.basis.as_ref().map_or(1.0, |basis| basis.combinations[[0, 0]]);
            start.row_mut(0).assign(&(Array1::from(null.intercepts.clone()) / unit));
        }
        let is_stuck =
            !null.loss.is_finite() || !(design.has_intercept() || objective.shape.is_unbounded);
        let Some(rough) = is_stuck
            .then(|| response.rough_predictors(weights, self.problem.control))
            .transpose()?
            .flatten()
        else {
            return Ok(start);
        };
        // As R starts: from least squares on the link of the targets.
        let target = |row: usize| rough[row] - offsets.map_or(0.0, |offsets| offsets[row]);
        let rows = WeightedRows { basis: self.basis.as_ref(), ..self.problem.rows(&target) };
        let factor = rows.factorise(&vec![0.0; objective.width])?;
        let rough = Array1::from(factor.triangle.backward(factor.projection)).insert_axis(Axis(1));
        let loss = objective.evaluate(&rough, Curvature::None)?.loss;
        ensure!(
            loss.min(null.loss).is_finite(),
            Data,
            "no starting values give every row a mean that this family can have: \
             use its default link, and check any offset for outliers"
        );
        Ok(if null.loss <= loss { start } else { rough })
    }

    fn optimise(
        &self,
        objective: &Objective<'_>,
        rows: &Likelihood<'_>,
        (start, is_near): (Array2<f64>, bool),
        step_cost: f64,
    ) -> Result<Optimum> {
        let Effort { max_iter, tol, standard_errors } = self.effort;
        let control = self.problem.control;
        // Either is tighter than R's glm. The last digits of standard errors are not worth a long step.
        let tolerance = tol.unwrap_or(if step_cost < CHEAP_STEP / 2.0 { 1e-9 } else { 1e-6 });
        if matches!(self.problem.solution, Solution::LeastNorm | Solution::Iterative) {
            control.begin(200);
            let units = StandardUnits::new(&rows.matrix, rows.weights)?;
            return objective.quasi_newton(
                start,
                Preconditioner::Diagonal(units),
                tol.unwrap_or(1e-6),
                max_iter,
            );
        }
        let is_affordable = step_cost <= AFFORDABLE_STEP && !objective.is_penalised();
        if is_narrow(objective)
            || step_cost <= CHEAP_STEP
            || (is_affordable && objective.shape.n_outputs <= FEW_OUTPUTS)
        {
            control.begin(12);
            // Where every term has many rows, a last step of 1e-4 leaves an error of about its
            // square. R's glm stops there too. Only standard errors gain from going on.
            let goes_on = tolerance < 1e-6 && standard_errors != Some(false);
            let if_regular = tol.unwrap_or(if goes_on { tolerance } else { 1e-4 });
            let n_parameters = objective.width * objective.n_equations();
            let warm = if is_near || rows.matrix.n_all_rows() < (1000 * n_parameters).max(50_000) {
                Warm::No
            } else {
                let sample = Likelihood { matrix: rows.matrix.thinned(16), ..*rows };
                objective.warm_start(&sample, &start, if_regular)?
            };
            return match warm {
                Warm::No => self.newton_from_afar(objective, rows.response, start, tolerance),
                Warm::Rough(start) => objective.newton(start, tolerance, max_iter),
                Warm::Near(start) => objective.newton(start, if_regular, max_iter),
            };
        }
        control.begin(200);
        let preconditioner = objective.preconditioner(rows, &start)?;
        if !is_affordable || standard_errors == Some(false) {
            return objective.quasi_newton(start, preconditioner, tolerance, max_iter);
        }
        // Cheap steps come so near that one Hessian confirms the optimum and gives the errors.
        let near =
            objective.quasi_newton(start, preconditioner, tolerance / 2.0, max_iter.min(300))?;
        if near.escape.is_some() || near.n_iterations == max_iter {
            return Ok(near);
        }
        let optimum =
            objective.newton(near.coefficients, tolerance, max_iter - near.n_iterations)?;
        Ok(Optimum { n_iterations: near.n_iterations + optimum.n_iterations, ..optimum })
    }

    /// Under separation by many terms, Newton's method can take thousands of steps to level off. So a
    /// slow fit ends as soon as single terms show that it has no optimum.
    fn newton_from_afar(
        &self,
        objective: &Objective<'_>,
        response: &Response,
        start: Array2<f64>,
        tolerance: f64,
    ) -> Result<Optimum> {
        /// Twice what R's glm allows.
        const SLOW: usize = 50;
        let max_iter = self.effort.max_iter;
        if max_iter <= SLOW || !objective.may_escape() {
            return objective.newton(start, tolerance, max_iter);
        }
        let early = objective.newton(start, tolerance, SLOW)?;
        if early.converged || !self.lone_separators(response)?.is_empty() {
            return Ok(early);
        }
        let late = objective.newton(early.coefficients, tolerance, max_iter - SLOW)?;
        Ok(Optimum { n_iterations: early.n_iterations + late.n_iterations, ..late })
    }

    fn lone_separators(&self, response: &Response) -> Result<Vec<usize>> {
        let mut terms = self.problem.likelihood(response)?.lone_separators()?;
        terms.retain(|term| self.aliased.binary_search(term).is_err());
        Ok(terms)
    }
}

/// Then a Hessian costs only a few gradients, however many the rows.
fn is_narrow(objective: &Objective<'_>) -> bool {
    objective.shape.n_outputs <= FEW_OUTPUTS && objective.width <= 128
}

fn step_cost(matrix: &DesignMatrix<'_>, n_equations: usize) -> f64 {
    let n_pairs = (n_equations * (n_equations + 1) / 2) as f64;
    let per_row = n_pairs * ((matrix.row_size() as f64).powi(2) + 100.0);
    matrix.n_all_rows() as f64 * per_row + ((matrix.width() * n_equations) as f64).powi(3)
}

/// Whether standard errors would be computed by default, and take most of the time.
pub(crate) fn are_errors_dear(matrix: &DesignMatrix<'_>, n_classes: usize) -> bool {
    n_classes > FEW_OUTPUTS
        && (CHEAP_STEP..=AFFORDABLE_STEP).contains(&step_cost(matrix, n_classes - 1))
}
