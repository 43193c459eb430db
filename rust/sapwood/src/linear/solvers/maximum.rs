//! Maximises a likelihood with no lasso penalty: conditions the terms, picks an optimiser, and
//! finds the covariance.

use ndarray::{Array2, Axis, s};
use serde::Serialize;

use super::likelihood::{Curvature, Likelihood, Optimum};
use super::newton::Warm;
use super::preconditioner::StandardUnits;
use super::problem::Problem;
use super::quasi_newton::Preconditioner;
use crate::Result;
use crate::algebra::{Basis, DesignMatrix, Factor, Method, WeightedRows, product, view};
use crate::error::ensure;
use crate::linear::families::response::Response;
use crate::linear::inference::sandwich::{Meat, Sandwich};
use crate::linear::inference::uncertainty::Uncertainty;
use crate::linear::models::options::Covariance;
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
    pub(crate) outcome: Outcome,
    /// If the estimates can have standard errors.
    pub(crate) information: Option<Information>,
}

/// In the coordinates of the basis, if there is one.
pub(crate) struct Information {
    coefficients: Array2<f64>,
    /// A root of the inverse of the expected Hessian.
    root: Array2<f64>,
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
            let total_weight =
                problem.weights.map_or(problem.n_rows as f64, |weights| weights.iter().sum());
            maximiser.basis = Some(Basis::new(factor.whitener * total_weight.sqrt()));
        }
        Ok(maximiser)
    }

    fn likelihood<'b>(&'b self, response: &'b Response) -> Result<Likelihood<'b>> {
        let plain = self.problem.likelihood(response)?;
        Ok(Likelihood {
            matrix: plain.matrix.in_basis(self.basis.as_ref()),
            penalties: &self.penalties,
            aliased: if self.basis.is_some() { &[] } else { &self.aliased },
            ..plain
        })
    }

    /// From the coordinates of the basis.
    fn by_column(&self, values: ndarray::ArrayView2<'_, f64>) -> Array2<f64> {
        let values = values.as_standard_layout().into_owned();
        match &self.basis {
            Some(basis) => product(view(&basis.combinations), view(&values)),
            None => values,
        }
    }

    pub(crate) fn maximise(&self, response: &Response) -> Result<Maximum> {
        let Problem { design, weights, .. } = self.problem;
        let likelihood = self.likelihood(response)?;
        let null = self.problem.null_fit(response, *weights);
        let mut start = Array2::zeros((likelihood.matrix.width(), response.n_outputs()));
        if design.has_intercept() {
            let unit = self.basis.as_ref().map_or(1.0, |basis| basis.combinations[[0, 0]]);
            start
                .row_mut(0)
                .iter_mut()
                .zip(&null.intercepts)
                .for_each(|(to, from)| *to = from / unit);
        }
        let step_cost = step_cost(&likelihood.matrix, response.equations().len());
        let wants_errors = self.problem.solution == Solution::Unique
            && self
                .effort
                .standard_errors
                .unwrap_or(step_cost <= AFFORDABLE_STEP || is_narrow(&likelihood));
        let optimum = self.optimise(&likelihood, start, step_cost)?;
        let Optimum { coefficients, loss, n_iterations, converged, escape, hessian } = optimum;
        ensure!(
            loss.is_finite(),
            Data,
            "X has values so far from the rest that the likelihood overflows: check it for outliers"
        );

        let penalty = likelihood.penalise(&coefficients, &mut Array2::zeros(coefficients.dim()));
        let saturated = response.saturated_loss(*weights);
        let mut outcome = Outcome {
            deviance: 2.0 * (loss - penalty - saturated).max(0.0),
            null_deviance: 2.0 * (null.loss - saturated).max(0.0),
            n_parameters: (design.width() - self.aliased.len()) * response.equations().len(),
            n_iterations,
            converged,
            separated_by: escape.map(|direction| {
                leading_terms(&self.by_column(direction.view()), design.has_intercept().into())
            }),
        };
        if !converged && outcome.separated_by.is_none() && likelihood.may_escape() {
            outcome.separated_by =
                Some(self.lone_separators(response)?).filter(|terms| !terms.is_empty());
        }
        let mut maximum = Maximum {
            coefficients: self.by_column(coefficients.view()),
            outcome,
            information: None,
        };
        if wants_errors && converged && maximum.outcome.separated_by.is_none() {
            let hessian = match hessian.filter(|_| !matches!(response, Response::Gamma { .. })) {
                Some(hessian) => hessian,
                None => {
                    let products =
                        likelihood.evaluate(&coefficients, Curvature::Expected)?.products;
                    likelihood.factorise(&likelihood.hessian(products)?)?
                }
            };
            maximum.information =
                Some(Information { coefficients, root: hessian.whitener(self.problem.control)? });
        }
        Ok(maximum)
    }

    fn optimise(
        &self,
        likelihood: &Likelihood<'_>,
        start: Array2<f64>,
        step_cost: f64,
    ) -> Result<Optimum> {
        let Effort { max_iter, tol, standard_errors } = self.effort;
        let control = self.problem.control;
        // Either is tighter than R's glm. The last digits of standard errors are not worth a long step.
        let tolerance = tol.unwrap_or(if step_cost < CHEAP_STEP / 2.0 { 1e-9 } else { 1e-6 });
        if matches!(self.problem.solution, Solution::LeastNorm | Solution::Iterative) {
            control.begin(200);
            let units = StandardUnits::new(&likelihood.matrix, likelihood.weights)?;
            return likelihood.quasi_newton(
                start,
                Preconditioner::Diagonal(units),
                tol.unwrap_or(1e-6),
                max_iter,
            );
        }
        let is_affordable = step_cost <= AFFORDABLE_STEP && !likelihood.is_penalised();
        if is_narrow(likelihood)
            || step_cost <= CHEAP_STEP
            || (is_affordable && likelihood.response.n_outputs() <= FEW_OUTPUTS)
        {
            control.begin(12);
            // Where every term has many rows, a last step of 1e-4 leaves an error of about its
            // square. R's glm stops there too.
            let if_regular = tol.unwrap_or(if tolerance < 1e-6 { tolerance } else { 1e-4 });
            return match likelihood.warm_start(&start, if_regular)? {
                Warm::No => self.newton_from_afar(likelihood, start, tolerance),
                Warm::Rough(start) => likelihood.newton(start, tolerance, max_iter),
                Warm::Near(start) => likelihood.newton(start, if_regular, max_iter),
            };
        }
        control.begin(200);
        let preconditioner = likelihood.preconditioner(&start)?;
        if !is_affordable || standard_errors == Some(false) {
            return likelihood.quasi_newton(start, preconditioner, tolerance, max_iter);
        }
        // Cheap steps come so near that one Hessian confirms the optimum and gives the errors.
        let near =
            likelihood.quasi_newton(start, preconditioner, tolerance / 2.0, max_iter.min(300))?;
        if near.escape.is_some() || near.n_iterations == max_iter {
            return Ok(near);
        }
        let optimum =
            likelihood.newton(near.coefficients, tolerance, max_iter - near.n_iterations)?;
        Ok(Optimum { n_iterations: near.n_iterations + optimum.n_iterations, ..optimum })
    }

    /// Under separation by many terms, Newton's method can take thousands of steps to level off. So a
    /// slow fit ends as soon as single terms show that it has no optimum.
    fn newton_from_afar(
        &self,
        likelihood: &Likelihood<'_>,
        start: Array2<f64>,
        tolerance: f64,
    ) -> Result<Optimum> {
        /// Twice what R's glm allows.
        const SLOW: usize = 50;
        let max_iter = self.effort.max_iter;
        if max_iter <= SLOW || !likelihood.may_escape() {
            return likelihood.newton(start, tolerance, max_iter);
        }
        let early = likelihood.newton(start, tolerance, SLOW)?;
        if early.converged || !self.lone_separators(likelihood.response)?.is_empty() {
            return Ok(early);
        }
        let late = likelihood.newton(early.coefficients, tolerance, max_iter - SLOW)?;
        Ok(Optimum { n_iterations: early.n_iterations + late.n_iterations, ..late })
    }

    fn lone_separators(&self, response: &Response) -> Result<Vec<usize>> {
        let mut terms = self.problem.likelihood(response)?.lone_separators()?;
        terms.retain(|term| self.aliased.binary_search(term).is_err());
        Ok(terms)
    }

    /// `classical` is the dispersion and the degrees of freedom of tests, if the model's variances
    /// hold. `None` if the rows leave nothing to estimate the covariance from.
    pub(crate) fn uncertainty(
        &self,
        response: &Response,
        information: Information,
        meat: Option<Meat<'_>>,
        (dispersion, df): (f64, f64),
    ) -> Result<Option<Uncertainty>> {
        let likelihood = self.likelihood(response)?;
        let is_saturated = self.problem.n_rows <= self.problem.design.width() - self.aliased.len();
        if is_saturated && (meat.is_some() || df.is_finite()) {
            return Ok(None);
        }
        let Information { coefficients, root } = information;
        let mut found = Uncertainty { root, unit: dispersion.sqrt(), df };
        if let Some(meat) = meat {
            found = robust(
                &Sandwich {
                    likelihood: &likelihood,
                    coefficients: &coefficients,
                    bread: &found.root,
                    meat,
                },
                df,
            )?;
        }
        if self.basis.is_some() {
            let (width, n_equations) = (self.problem.design.width(), response.equations().len());
            let mut root = Array2::zeros((n_equations * width, found.root.ncols()));
            for (equation, turned) in
                found.root.axis_chunks_iter(Axis(0), likelihood.matrix.width()).enumerate()
            {
                root.slice_mut(s![equation * width..(equation + 1) * width, ..])
                    .assign(&self.by_column(turned));
            }
            found.root = root;
        }
        Ok(Some(found))
    }
}

impl Problem<'_> {
    /// `None` for the classical covariance.
    pub(crate) fn meat(&self, dispersion: f64) -> Option<Meat<'_>> {
        match self.options.covariance {
            Covariance::Classical => None,
            Covariance::Hc1 => Some(Meat::Hc1 { repeats: None }),
            Covariance::Hc3 => Some(Meat::Hc3 { dispersion }),
            Covariance::Cluster => self.data.groups().map(Meat::Clusters),
        }
    }
}

/// `df` is that of the classical tests. Clusters have their own, or tests on a few would reject too often.
pub(crate) fn robust(sandwich: &Sandwich<'_>, df: f64) -> Result<Uncertainty> {
    let (root, n_clusters) = sandwich.root()?;
    let is_clustered = matches!(sandwich.meat, Meat::Clusters(_));
    Ok(Uncertainty {
        root,
        unit: 1.0,
        df: if is_clustered { df.min(n_clusters as f64 - 1.0) } else { df },
    })
}

/// Then a Hessian costs only a few gradients, however many the rows.
fn is_narrow(likelihood: &Likelihood<'_>) -> bool {
    likelihood.response.n_outputs() <= FEW_OUTPUTS && likelihood.matrix.width() <= 128
}

fn step_cost(matrix: &DesignMatrix<'_>, n_equations: usize) -> f64 {
    let n_pairs = (n_equations * (n_equations + 1) / 2) as f64;
    let per_row = n_pairs * ((matrix.row_size() as f64).powi(2) + 100.0);
    matrix.n_rows() as f64 * per_row + ((matrix.width() * n_equations) as f64).powi(3)
}

/// Whether standard errors would be computed by default, and take most of the time.
pub(crate) fn are_errors_dear(matrix: &DesignMatrix<'_>, n_classes: usize) -> bool {
    n_classes > FEW_OUTPUTS
        && (CHEAP_STEP..=AFFORDABLE_STEP).contains(&step_cost(matrix, n_classes - 1))
}

/// The terms from `first` on that have a real part in `direction`, largest first.
fn leading_terms(direction: &Array2<f64>, first: usize) -> Vec<usize> {
    // Only the differences between several classes have a meaning.
    let base = |term: usize| if direction.ncols() > 1 { direction[[term, 0]] } else { 0.0 };
    let size = |term: usize| {
        direction.row(term).fold(0.0, |size: f64, value| size.max((value - base(term)).abs()))
    };
    let sizes: Vec<f64> = (0..direction.nrows()).map(size).collect();
    let mut terms: Vec<usize> = (first..sizes.len()).collect();
    terms.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let largest = terms.first().map_or(0.0, |&term| sizes[term]);
    terms.retain(|&term| sizes[term] > 1e-2 * largest);
    terms
}
