//! Fits a generalised linear model.

use libm::lgamma;

use super::fitting::{FitTerms, fit_table};
use super::glm::{Family, Glm, GlmParams};
use super::predictor::{LinearPredictor, Solution};
use crate::algebra::Terms;
use crate::error::ensure;
use crate::linear::families::response::{Derivatives, Response};
use crate::linear::solvers::lasso;
use crate::linear::solvers::maximum::{Effort, Maximiser, Maximum};
use crate::linear::solvers::problem::Problem;
use crate::{Control, Dataset, Error, Fit, Result};

impl Fit for GlmParams {
    type Model = Glm;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Glm> {
        fit_table(self, self.specification(), data, control)
    }
}

impl FitTerms for GlmParams {
    type Fitted = Glm;

    fn fit_terms(&self, data: &Dataset<'_>, terms: &Terms, control: &Control) -> Result<Glm> {
        let effort = Effort { max_iter: self.max_iter, tol: self.tol, standard_errors: Some(true) };
        effort.check()?;
        let values = data.values("a generalised linear model")?;
        let response = response(self.family, values, data)?;
        let problem = Problem::new(data, data.weights.as_deref(), terms, self.options(), control)?;
        let unknown = f64::NAN;
        if problem.options.is_lasso() {
            let (predictor, mut outcomes) =
                lasso::fit(&problem, &[response], |mut fits| fits.swap_remove(0))?;
            let outcome = outcomes.swap_remove(0);
            return Ok(Glm {
                params: self.kept(),
                predictor,
                outcome,
                pearson: unknown,
                log_likelihood: unknown,
            });
        }
        let maximiser = Maximiser::new(&problem, effort)?;
        let Maximum { coefficients, outcome, information } = maximiser.maximise(&response)?;
        let predictor = LinearPredictor {
            aliased: maximiser.aliased.clone(),
            ..problem.predictor(coefficients)
        };
        let mut model = Glm {
            params: self.kept(),
            predictor,
            outcome,
            pearson: unknown,
            log_likelihood: unknown,
        };
        if problem.solution != Solution::Unique {
            return Ok(model);
        }
        model.pearson = pearson(&problem, &response, &model.predictor)?;
        model.log_likelihood =
            log_likelihood(self.family, &problem, &response, values, model.outcome.deviance);
        if let Some(information) = information {
            let df = (problem.n_rows - model.predictor.rank()) as f64;
            let classical = if self.family.has_free_dispersion() {
                (model.pearson / df, df)
            } else {
                (1.0, f64::INFINITY)
            };
            let meat = problem.meat(classical.0);
            model.predictor.uncertainties.extend(maximiser.uncertainty(
                &response,
                information,
                meat,
                classical,
            )?);
        }
        Ok(model)
    }
}

/// Checks that the family can hold the target. A row of no weight may hold anything.
fn response(family: Family, values: &[f64], data: &Dataset<'_>) -> Result<Response> {
    let (range, rule) = match family {
        Family::Poisson | Family::QuasiPoisson => {
            (0.0..=f64::MAX, "a Poisson model needs counts or rates, of at least 0")
        }
        Family::Gamma => (
            f64::MIN_POSITIVE..=f64::MAX,
            "a gamma model needs amounts above 0; the quasi-Poisson family takes zeros too",
        ),
        Family::Binomial => (
            0.0..=1.0,
            "a binomial model needs proportions from 0 to 1, with the numbers of trials as weights",
        ),
    };
    let live = || values.iter().enumerate().filter(|pair| data.weight(pair.0) > 0.0);
    if let Some((row, value)) = live().find(|pair| !range.contains(pair.1)) {
        return Err(Error::Data(format!("y is {value} in row {row}, but {rule}")));
    }
    for limit in [0.0, if family == Family::Binomial { 1.0 } else { 0.0 }] {
        ensure!(
            live().any(|pair| *pair.1 != limit),
            Data,
            "y is {limit} in every row, so no finite estimate exists"
        );
    }
    let held = values.iter().map(|value| if range.contains(value) { *value } else { 1.0 });
    Ok(match family {
        Family::Poisson | Family::QuasiPoisson => Response::poisson(held.collect()),
        Family::Gamma => Response::Gamma { logs: held.map(f64::ln).collect() },
        Family::Binomial => Response::Binomial(held.collect()),
    })
}

fn pearson(problem: &Problem<'_>, response: &Response, predictor: &LinearPredictor) -> Result<f64> {
    let likelihood = problem.likelihood(response)?;
    let part = |part| {
        let mut sum = 0.0;
        let mut found = Derivatives::default();
        let mut predictors = Vec::new();
        likelihood.matrix.for_blocks(part, |rows, block| {
            likelihood.derive(
                rows.clone(),
                block,
                &predictor.coefficients,
                &mut predictors,
                &mut found,
            );
            response.expect(&mut found);
            for (row, (slope, curvature)) in rows.zip(found.slopes.iter().zip(&found.curvatures)) {
                if likelihood.weight(row) > 0.0 && *slope != 0.0 {
                    sum += likelihood.weight(row) * slope * (slope / curvature);
                }
            }
        })?;
        Ok(sum)
    };
    likelihood.matrix.sum(0, part, |sum, other| *sum += other)
}

/// That of a perfect fit, less what the deviance loses.
fn log_likelihood(
    family: Family,
    problem: &Problem<'_>,
    response: &Response,
    values: &[f64],
    deviance: f64,
) -> f64 {
    let weights = problem.weights;
    // A proportion that was rounded in a file still stands for a whole number of successes.
    let whole =
        |count: f64| if (count - count.round()).abs() < 1e-3 { count.round() } else { f64::NAN };
    match family {
        Family::QuasiPoisson => f64::NAN,
        Family::Poisson => {
            let perfect = |count: f64| {
                if count == 0.0 || count == 1.0 {
                    -count
                } else {
                    count * count.ln() - count - lgamma(whole(count) + 1.0)
                }
            };
            response.total(weights, |row| perfect(values[row])) - deviance / 2.0
        }
        Family::Binomial => {
            let orderings = |row: usize| {
                let weight = problem.data.weight(row);
                let (trials, successes) = (whole(weight), whole(weight * values[row]));
                (lgamma(trials + 1.0) - lgamma(successes + 1.0) - lgamma(trials - successes + 1.0))
                    / weight
            };
            let is_mixed = |row: usize| values[row] > 0.0 && values[row] < 1.0;
            let total =
                response.total(weights, |row| if is_mixed(row) { orderings(row) } else { 0.0 });
            total - response.saturated_loss(weights) - deviance / 2.0
        }
        Family::Gamma => {
            // R takes the dispersion here from the deviance.
            let total_weight = response.total(weights, |_| 1.0);
            let shape = total_weight / deviance;
            let per_weight = shape * shape.ln() - shape - lgamma(shape) - 0.5;
            total_weight * per_weight - response.total(weights, |row| values[row].ln())
        }
    }
}
