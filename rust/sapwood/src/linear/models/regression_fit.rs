//! Fits a linear regression.

use ndarray::{Array1, Array2, Axis};

use super::fitting::{FitTerms, fit_table};
use super::predictor::Solution;
use super::regression::{Linear, LinearParams};
use crate::algebra::{Basis, Terms, cells, product, view};
use crate::linear::families::response::Response;
use crate::linear::inference::sandwich::Sandwich;
use crate::linear::inference::uncertainty::Uncertainty;
use crate::linear::solvers::lasso;
use crate::linear::solvers::least_squares::{self, LeastSquares};
use crate::linear::solvers::maximum::robust;
use crate::linear::solvers::problem::Problem;
use crate::numeric::normaliser;
use crate::{Control, Dataset, Fit, Result};

impl Fit for LinearParams {
    type Model = Linear;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Linear> {
        fit_table(self, self.specification(), data, control)
    }
}

impl FitTerms for LinearParams {
    type Fitted = Linear;

    fn fit_terms(&self, data: &Dataset<'_>, terms: &Terms, control: &Control) -> Result<Linear> {
        let (values, weights) = (data.values("a linear regression")?, data.weights.as_deref());
        let mut problem = Problem::new(data, weights, terms, self.options(), control)?;
        let offsets = problem.offsets.take();
        let value = |row: usize| values[row] - offsets.as_ref().map_or(0.0, |offsets| offsets[row]);
        // About one of its own values, the target keeps its digits whatever its origin.
        let shift = if terms.has_intercept {
            value(weights.map_or(0, crate::model::first_maximum))
        } else {
            0.0
        };
        if problem.options.is_lasso() {
            return self.fit_lasso(
                &problem,
                (0..values.len()).map(|row| value(row) - shift).collect(),
                shift,
            );
        }
        let live = (0..values.len()).filter(|&row| data.weight(row) > 0.0);
        let scale = normaliser(&[live.map(|row| value(row).abs()).fold(0.0, f64::max)]);
        let target = |row: usize| value(row) * scale - shift * scale;
        let found = least_squares::solve(&problem, &problem.rows(&target))?;

        let residual_df =
            (problem.n_rows + found.aliased.len()).saturating_sub(problem.design.width());
        let mut predictor = problem
            .predictor(Array1::from(found.coefficients.clone()).insert_axis(Axis(1)) / scale);
        predictor.coefficients[[0, 0]] += shift;
        predictor.aliased.clone_from(&found.aliased);
        let mut model = Linear {
            params: self.kept(),
            predictor,
            residual_norm: found.residual.sqrt() / scale,
            unexplained: found.residual / found.total,
            log_weights: weights
                .unwrap_or(&[])
                .iter()
                .filter(|&&weight| weight > 0.0)
                .map(|weight| weight.ln())
                .sum(),
            wald: None,
            converged: found.converged,
        };
        if problem.solution == Solution::Unique && residual_df > 0 && model.predictor.rank() > 0 {
            let mut uncertainty = uncertainty(&problem, found, &target, residual_df as f64)?;
            uncertainty.unit /= scale;
            if problem.meat(0.0).is_some() {
                model.wald = Some(model.wald_of_all(&uncertainty, control)?);
            }
            model.predictor.uncertainties.push(uncertainty);
        }
        Ok(model)
    }
}

impl LinearParams {
    fn fit_lasso(&self, problem: &Problem<'_>, target: Vec<f64>, shift: f64) -> Result<Linear> {
        let present = |mut all: Vec<Array2<f64>>| {
            all[0][[0, 0]] += shift;
            all.swap_remove(0)
        };
        let (predictor, outcomes) = lasso::fit(problem, &[Response::Gaussian(target)], present)?;
        Ok(Linear {
            params: self.kept(),
            predictor,
            residual_norm: outcomes[0].deviance.sqrt(),
            unexplained: outcomes[0].deviance / outcomes[0].null_deviance,
            log_weights: f64::NAN,
            wald: None,
            converged: outcomes[0].converged,
        })
    }
}

/// In the units of `target`.
fn uncertainty(
    problem: &Problem<'_>,
    found: LeastSquares,
    target: &dyn Fn(usize) -> f64,
    df: f64,
) -> Result<Uncertainty> {
    let whitener = found.whitener.expect("a unique solution comes from a factorisation");
    let variance = found.residual / df;
    let Some(meat) = problem.meat(variance) else {
        return Ok(Uncertainty { root: whitener, unit: variance.sqrt(), df });
    };
    let coefficients = Array1::from(found.coefficients).insert_axis(Axis(1));
    let values = (0..problem.data.n_rows()).map(target);
    if problem.matrix()?.is_mostly_zero() {
        let response = Response::Gaussian(values.collect());
        let likelihood = problem.likelihood(&response)?;
        return robust(
            &Sandwich {
                likelihood: &likelihood,
                coefficients: &coefficients,
                bread: &whitener,
                meat,
            },
            df,
        );
    }
    // In orthonormal columns, the sandwich loses no digits to ill-conditioning. Its target is then the residual.
    let fitted = problem.matrix()?.map_rows(1, |block, spare, outputs| {
        block.multiply(cells(&coefficients), 1, spare);
        outputs.copy_from_slice(spare);
    })?;
    let response =
        Response::Gaussian(values.zip(&fitted).map(|(value, fitted)| value - fitted).collect());
    let rank = whitener.ncols();
    let basis = Basis::new(whitener);
    let mut likelihood = problem.likelihood(&response)?;
    likelihood.matrix = likelihood.matrix.in_basis(Some(&basis));
    let (coefficients, bread) = (Array2::zeros((rank, 1)), Array2::eye(rank));
    let turned = robust(
        &Sandwich { likelihood: &likelihood, coefficients: &coefficients, bread: &bread, meat },
        df,
    )?;
    Ok(Uncertainty { root: product(view(&basis.combinations), view(&turned.root)), ..turned })
}

impl Linear {
    /// Wald's chi-square for all terms but the intercept.
    fn wald_of_all(&self, uncertainty: &Uncertainty, control: &Control) -> Result<f64> {
        let predictor = &self.predictor;
        let slopes = usize::from(predictor.has_intercept())..predictor.design.width();
        let rows: Vec<usize> =
            slopes.filter(|term| predictor.aliased.binary_search(term).is_err()).collect();
        if self.params.covariance == super::options::Covariance::Cluster
            && rows.len() as f64 > uncertainty.df
        {
            return Ok(f64::NAN);
        }
        let values: Vec<f64> = rows.iter().map(|&term| predictor.coefficients[[term, 0]]).collect();
        uncertainty.wald(&rows, &values, control)
    }
}
