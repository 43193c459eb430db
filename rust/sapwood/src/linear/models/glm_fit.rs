//! Fits a generalised linear model.

use ndarray::Array2;

use super::fitting::{FitTerms, Specification, fit_table};
use super::glm::{Glm, GlmParams};
use super::inputs::Frame;
use super::options::Covariance;
use super::predictor::{LinearPredictor, Solution};
use crate::algebra::cells;
use crate::data::Offset;
use crate::error::ensure;
use crate::linear::families::{
    Curvatures, Derivatives, Family, Law, Link, Response, Sample, Theta, estimate_theta,
};
use crate::linear::solvers::lasso;
use crate::linear::solvers::maximum::{Effort, Information, Maximiser, Outcome};
use crate::linear::solvers::problem::Problem;
use crate::{Control, Dataset, Error, Fit, Result, Schema};

/// Theta and the coefficients are nearly independent, so a few rounds of each settle both.
const MAX_THETA_ROUNDS: usize = 50;
/// A path's chosen penalty moves by steps, so theta may never settle along one.
const PATH_THETA_ROUNDS: usize = 3;

impl Fit for GlmParams {
    type Model = Glm;

    fn text_use(&self) -> crate::TextUse {
        super::penalty::text_use(self.l1, self.l2)
    }

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Glm> {
        let offset = self.offset_in(&data.schema)?;
        fit_table(self, Specification { offset, ..self.specification() }, data, control)
    }
}

/// The coefficients under one law.
struct Solved {
    law: Law,
    response: Response,
    predictor: LinearPredictor,
    outcome: Outcome,
    /// Where a like fit can start.
    coordinates: Option<Array2<f64>>,
    information: Option<Information>,
}

impl FitTerms for GlmParams {
    type Fitted = Glm;

    fn fit_terms(&self, frame: Frame<'_>, control: &Control) -> Result<Glm> {
        let effort = self.effort(true)?;
        let law = self.law(None)?;
        let (targets, weights) =
            (self.targets(&law, frame.data, control)?, frame.data.weights.as_deref());
        let sample = Sample { targets: &targets, weights };
        let mut problem = Problem::new(frame, weights, self.options(), control)?;
        if self.family == Family::Binomial {
            problem.distrust_fractional_weights();
            check_trials(&problem, &targets)?;
        }
        let problem = &problem;
        let maximiser =
            (!problem.options.descends()).then(|| Maximiser::new(problem, effort)).transpose()?;
        let solve = |law: Law, near| solve(problem, maximiser.as_ref(), law, &targets, near);
        let mut solved = solve(law, None)?;
        let mut theta = None;
        if self.family == Family::NegativeBinomial {
            (solved, theta) = self
                .alternate(problem, sample, solved, solve)
                .map(|pair| (pair.0, Some(pair.1)))?;
        }

        let Solved { law, response, predictor, outcome, information, .. } = solved;
        let (pearson, log_likelihood) = (f64::NAN, f64::NAN);
        let params = self.kept();
        let mut model =
            Glm { params, law, theta, predictor, outcome, pearson, n_separated: 0, log_likelihood };
        let Some(maximiser) = maximiser.filter(|_| problem.solution == Solution::Unique) else {
            return Ok(model);
        };
        if self.family.has_likelihood() {
            // It adds up over shares, if each takes its weight's part of the deviance.
            let per_weight = model.outcome.deviance / problem.matrix()?.total_weight(weights)?;
            let own =
                || model.law.log_likelihood(sample, per_weight * response.total(weights, |_| 1.0));
            model.log_likelihood = control.total(own)?;
        }
        let Some(information) = information else {
            model.pearson = pearson_sums(problem, &response, &model.predictor.coefficients)?[0];
            return Ok(model);
        };
        let likelihood = maximiser.likelihood(&response)?;
        let coefficients = likelihood.matrix.by_column(information.coefficients.view());
        let [pearson, n_flat] = match information.pearson {
            Some(pearson) => [pearson, 0.0],
            None => pearson_sums(problem, &response, &coefficients)?,
        };
        model.pearson = pearson;
        if model.outcome.separated_by.is_some() {
            let n_infinite = model.predictor.rank() - information.root.ncols();
            model.n_separated = (n_flat as usize).saturating_sub(n_infinite);
        }
        let df = model.residual_df() as f64;
        let classical = if self.family.has_free_dispersion() {
            (pearson / df, df)
        } else {
            (1.0, f64::INFINITY)
        };
        model.predictor.uncertainties.extend(problem.uncertainty(
            likelihood,
            information,
            classical,
        )?);
        Ok(model)
    }
}

impl GlmParams {
    /// With no `theta`, the negative binomial is the Poisson.
    pub(crate) fn law(&self, theta: Option<Theta>) -> Result<Law> {
        let theta = theta.map_or(f64::INFINITY, |theta| theta.estimate);
        let law = Law::new(self.family, self.link, self.power, theta)?;
        ensure!(
            self.family == Family::Tweedie || self.power == Self::default().power,
            Parameter,
            "power is for the Tweedie family alone"
        );
        ensure!(
            self.exposure.is_none() || matches!(law.link, Link::Log | Link::Cloglog),
            Parameter,
            "an exposure multiplies a rate, so it needs the log or cloglog link, not '{}': use offset",
            law.link.name()
        );
        Ok(law)
    }

    pub(crate) fn offset_in(&self, schema: &Schema) -> Result<Offset> {
        Offset::new(schema, self.offset.as_ref(), self.exposure.as_ref())
    }

    fn effort(&self, standard_errors: bool) -> Result<Effort> {
        let effort = Effort {
            max_iter: self.max_iter,
            tol: self.tol,
            standard_errors: Some(standard_errors),
        };
        effort.check().map(|()| effort)
    }

    fn targets(&self, law: &Law, data: &Dataset<'_>, control: &Control) -> Result<Vec<f64>> {
        let targets = data.values("a generalised linear model")?;
        law.checked(Sample { targets, weights: data.weights.as_deref() }, control)
    }

    /// Only how well an unpenalised fit under a given `law` does.
    pub(crate) fn refit(&self, law: &Law, frame: Frame<'_>, control: &Control) -> Result<Outcome> {
        let problem = Problem::new(
            frame,
            frame.data.weights.as_deref(),
            super::options::Options::PLAIN,
            control,
        )?;
        let response = Response::new(law.clone(), self.targets(law, frame.data, control)?);
        Ok(Maximiser::new(&problem, self.effort(false)?)?.maximise(&response, None)?.outcome)
    }

    /// Estimates theta and the coefficients in turn, as `glm.nb` in R's MASS does.
    fn alternate(
        &self,
        problem: &Problem<'_>,
        sample: Sample<'_>,
        mut solved: Solved,
        solve: impl Fn(Law, Option<Array2<f64>>) -> Result<Solved>,
    ) -> Result<(Solved, Theta)> {
        let has_path = problem.options.has_path();
        let mut theta = Theta { estimate: f64::INFINITY, std_error: f64::NAN };
        let mut n_iterations = solved.outcome.n_iterations;
        let typical =
            solved.response.mean(problem.weights, |row| sample.targets[row], problem.control)?;
        for _ in 0..if has_path { PATH_THETA_ROUNDS } else { MAX_THETA_ROUNDS } {
            let predictors = problem.matrix()?.map_rows(1, |block, spare, outputs| {
                block.multiply(cells(&solved.predictor.coefficients), 1, spare);
                outputs.copy_from_slice(spare);
            })?;
            let offset = |row: usize| problem.offsets.map_or(0.0, |offsets| offsets[row]);
            let mean =
                |(row, predictor): (usize, &f64)| solved.law.link.mean(predictor + offset(row));
            let means: Vec<f64> = predictors.iter().enumerate().map(mean).collect();
            let next = estimate_theta(sample, &means, theta.estimate, problem.control)?;
            // What it changes a variance by matters, and that is little if theta is large.

            let change = (1.0 / next.estimate - 1.0 / theta.estimate).abs();
            if change <= 1e-9 * (1.0 / next.estimate + 1.0 / typical) {
                return Ok((solved, Theta { std_error: next.std_error, ..theta }));
            }
            theta = next;
            let near = solved.coordinates.take().filter(|_| solved.outcome.is_settled());
            solved = solve(self.law(Some(theta))?, near)?;
            n_iterations += solved.outcome.n_iterations;
            solved.outcome.n_iterations = n_iterations;
            if !solved.outcome.converged {
                break;
            }
        }
        solved.outcome.converged &= has_path || !solved.outcome.is_settled();
        Ok((solved, theta))
    }
}

/// With no `maximiser`, by coordinate descent.
fn solve(
    problem: &Problem<'_>,
    maximiser: Option<&Maximiser<'_>>,
    law: Law,
    targets: &[f64],
    near: Option<Array2<f64>>,
) -> Result<Solved> {
    let response = Response::new(law.clone(), targets.to_vec());
    let Some(maximiser) = maximiser else {
        let responses = std::slice::from_ref(&response);
        let (predictor, mut outcomes) =
            lasso::fit(problem, responses, |mut fits| fits.swap_remove(0))?;
        let outcome = outcomes.swap_remove(0);
        return Ok(Solved {
            law,
            response,
            predictor,
            outcome,
            coordinates: None,
            information: None,
        });
    };
    let maximum = maximiser.maximise(&response, near)?;
    let aliased = maximiser.aliased.clone();
    Ok(Solved {
        law,
        response,
        predictor: LinearPredictor { aliased, ..problem.predictor(maximum.coefficients) },
        outcome: maximum.outcome,
        coordinates: Some(maximum.coordinates),
        information: maximum.information,
    })
}

/// Classical errors take each row's weight for its number of trials, so it must have been that.
fn check_trials(problem: &Problem<'_>, shares: &[f64]) -> Result<()> {
    if problem.solution != Solution::Unique || problem.covariance != Covariance::Classical {
        return Ok(());
    }
    // A share may have been rounded to two digits in a file.
    let is_no_count = |&row: &usize| {
        let trials = problem.data.weight(row);
        let successes = trials * shares[row];
        let is_mixed = shares[row] > 0.0 && shares[row] < 1.0;
        is_mixed && (trials == 1.0 || (successes - successes.round()).abs() > 0.0051 * trials)
    };
    problem.live_rows().find(is_no_count).map_or(Ok(()), |row| {
        Err(Error::Data(format!(
            "y is {} in row {row}, which is no whole number of successes in a weight of {}: write \
             cbind(successes, failures) on the left of the formula, or give the numbers of trials as \
             weights (sample_weight), or use family=\"quasibinomial\" if they are not known",
            shares[row],
            problem.data.weight(row)
        )))
    })
}

/// The sum of the squared Pearson residuals, and the number of rows that are fitted at a bound.
fn pearson_sums(
    problem: &Problem<'_>,
    response: &Response,
    coefficients: &Array2<f64>,
) -> Result<[f64; 2]> {
    let likelihood = problem.likelihood(response)?;
    let nothing = 1e-24 * response.shape(problem.weights, problem.control)?.scale;
    let part = |part| {
        let mut sums = [0.0; 2];
        let (mut found, mut predictors) = (Derivatives::default(), Vec::new());
        likelihood.matrix.for_blocks(part, |rows, block| {
            let expected = Curvatures::Expected;
            likelihood.derive(
                rows.clone(),
                block,
                coefficients,
                expected,
                &mut predictors,
                &mut found,
            );
            for (row, (slope, curvature)) in rows.zip(found.slopes.iter().zip(&found.curvatures)) {
                let weight = likelihood.weight(row);
                if weight > 0.0 {
                    sums[0] +=
                        if *slope != 0.0 { weight * slope * (slope / curvature) } else { 0.0 };
                    sums[1] += f64::from(weight * curvature <= nothing);
                }
            }
        })?;
        Ok(sums)
    };
    likelihood.matrix.sum(0, part, |sums, other| crate::runtime::parallel::add_to(sums, &other))
}
