//! Fits a linear regression.

use ndarray::{Array1, Array2, Axis};

use super::fitting::{FitTerms, fit_table};
use super::inputs::Frame;
use super::options::Covariance;
use super::predictor::Solution;
use super::regression::{Linear, LinearParams};
use crate::linear::families::Response;
use crate::linear::inference::uncertainty::Uncertainty;
use crate::linear::solvers::absorption::Absorbed;
use crate::linear::solvers::problem::Problem;
use crate::linear::solvers::{lasso, least_squares};
use crate::numeric::normaliser;
use crate::{Control, Dataset, Fit, Result};

impl Fit for LinearParams {
    type Model = Linear;

    fn text_use(&self) -> crate::TextUse {
        super::penalty::text_use(self.l1, self.l2)
    }

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Linear> {
        fit_table(self, self.specification(), data, control)
    }
}

impl FitTerms for LinearParams {
    type Fitted = Linear;

    fn fit_terms(&self, frame: Frame<'_>, control: &Control) -> Result<Linear> {
        let Frame { data, terms, offsets } = frame;
        let (values, weights) = (data.values("a linear regression")?, data.weights.as_deref());
        let mut problem =
            Problem::new(Frame { offsets: None, ..frame }, weights, self.options(), control)?;
        if problem.solution == Solution::Iterative && Absorbed::choose(&problem)?.is_some() {
            problem.solution = Solution::Unique;
        }
        let value = |row: usize| values[row] - offsets.map_or(0.0, |offsets| offsets[row]);
        // About one of its own values, the target keeps its digits whatever its origin.
        let shift = if terms.has_intercept {
            control
                .across(|| Ok(value(weights.map_or(0, crate::model::first_maximum))), |_, _| ())?
        } else {
            0.0
        };
        if problem.options.descends() {
            return self.fit_lasso(
                &problem,
                (0..values.len()).map(|row| value(row) - shift).collect(),
                shift,
            );
        }
        let live = (0..values.len()).filter(|&row| data.weight(row) > 0.0);
        let scale =
            normaliser(&[control.max(|| live.map(|row| value(row).abs()).fold(0.0, f64::max))?]);
        let live_weights = weights.unwrap_or(&[]).iter().filter(|&&weight| weight > 0.0);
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
            log_weights: control.total(|| live_weights.map(|weight| weight.ln()).sum())?,
            wald: None,
            converged: found.converged,
        };
        let has_errors =
            problem.solution == Solution::Unique && residual_df > 0 && model.predictor.rank() > 0;
        if has_errors
            && let Some(mut uncertainty) =
                problem.least_squares_uncertainty(found, &target, residual_df as f64)?
        {
            uncertainty.unit /= scale;
            if problem.covariance != Covariance::Classical {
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
        let (predictor, outcomes) =
            lasso::fit(problem, &[Response::least_squares(target)], present)?;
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

impl Linear {
    /// Wald's chi-square for all terms but the intercept.
    fn wald_of_all(&self, uncertainty: &Uncertainty, control: &Control) -> Result<f64> {
        let predictor = &self.predictor;
        if predictor.covariance == Covariance::Cluster
            && self.slopes().count() as f64 > uncertainty.df
        {
            return Ok(f64::NAN);
        }
        let sum = |term: usize| (vec![(term, 1.0)], predictor.coefficients[[term, 0]]);
        let (sums, values): (Vec<_>, Vec<_>) = self.slopes().map(sum).unzip();
        uncertainty.wald(&sums, &values, control)
    }
}
