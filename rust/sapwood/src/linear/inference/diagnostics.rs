//! How well each training row is fitted, and how much it sways the fit.

use ndarray::Array2;

use super::model::{Analysis, Kind};
use crate::algebra::{DesignMatrix, Factor, WeightedRows, cells};
use crate::error::ensure;
use crate::linear::models::glm::Family;
use crate::numeric::dot;
use crate::{Control, Dataset, Result};

/// A value for each row, as R's functions of these names give them. In a row of no weight, or of
/// leverage 1, the last three or the standardised two are NaN.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diagnostics {
    /// `fitted`: the mean, or the probability of the class that is modelled.
    pub fitted: Vec<f64>,
    /// `residuals`: the target less the mean for least squares, and else the deviance residual.
    pub residuals: Vec<f64>,
    /// `rstandard`.
    pub std_residuals: Vec<f64>,
    /// `hatvalues`.
    pub leverages: Vec<f64>,
    /// `cooks.distance`.
    pub cooks_distances: Vec<f64>,
}

/// A leverage this near 1 is 1, but for the digits that the factorisation loses.
const FULL_LEVERAGE: f64 = 1e-9;

/// One row of weight 1 under the fitted model.
struct Row {
    mean: f64,
    /// The signed root of its deviance.
    residual: f64,
    /// The target less the mean, in the family's standard deviations.
    pearson: f64,
}

impl Row {
    fn new(family: Option<Family>, target: f64, predictor: f64) -> Self {
        let Some(family) = family else {
            return Self {
                mean: predictor,
                residual: target - predictor,
                pearson: target - predictor,
            };
        };
        let mean = family.mean(predictor);
        let excess = |observed: f64, expected: f64| {
            if observed > 0.0 { observed * (observed / expected).ln() } else { 0.0 }
        };
        let half_deviance = match family {
            Family::Poisson | Family::QuasiPoisson => excess(target, mean) - (target - mean),
            Family::Gamma => (target - mean) / mean - (target / mean).ln(),
            Family::Binomial => {
                excess(target, mean) + excess(1.0 - target, family.mean(-predictor))
            }
        };
        let residual = (2.0 * half_deviance.max(0.0)).sqrt().copysign(target - mean);
        let pearson =
            if target == mean { 0.0 } else { (target - mean) / family.variance(mean).sqrt() };
        Self { mean, residual, pearson }
    }
}

/// What a row of weight 1 tells about its linear predictor.
fn information(family: Option<Family>, predictor: f64) -> f64 {
    match family {
        None | Some(Family::Gamma) => 1.0,
        Some(family @ Family::Binomial) => family.mean(predictor) * family.mean(-predictor),
        Some(family) => family.mean(predictor),
    }
}

/// The fit as weighted least squares, which it is at its last step.
pub(super) struct Working {
    /// By row. Of a logistic regression, the log odds of its second class.
    predictors: Array2<f64>,
    weights: Vec<f64>,
    pub(super) factor: Factor,
}

impl Analysis<'_> {
    /// Each training row's fitted value, residual, leverage and Cook's distance.
    pub fn diagnostics(self, data: &Dataset<'_>) -> Result<Diagnostics> {
        self.diagnostics_with(data, &Control::new())
    }

    /// As [`Self::diagnostics`], with progress and cancellation.
    pub fn diagnostics_with(self, data: &Dataset<'_>, control: &Control) -> Result<Diagnostics> {
        ensure!(
            self.predictor().coefficients.ncols() == 1,
            Data,
            "diagnostics need 2 classes, but the model has more"
        );
        self.with_training("diagnostics", data, control, |data, _| self.diagnose(data, control))
    }

    fn diagnose(self, data: &Dataset<'_>, control: &Control) -> Result<Diagnostics> {
        let Working { predictors, weights: working, factor } = self.working(data, control)?;
        let rank = factor.whitener.ncols();
        let lengths = self.matrix(data, control)?.map_rows(1, |block, white, squares| {
            block.multiply(cells(&factor.whitener), rank, white);
            squares
                .iter_mut()
                .zip(white.chunks_exact(rank.max(1)))
                .for_each(|(square, row)| *square = dot(row, row));
        })?;
        let (targets, sign) = match self.0 {
            Kind::Logistic(model) => {
                let is_modelled =
                    |&code: &u32| f64::from(Some(code as usize) != model.report.reference);
                let sign = if model.report.reference == Some(0) { 1.0 } else { -1.0 };
                (data.codes("diagnostics")?.iter().map(is_modelled).collect(), sign)
            }
            _ => (data.values("diagnostics")?.to_vec(), 1.0),
        };
        let weights = self.weights(data)?;
        let scale = self.dispersion().unwrap_or(1.0).sqrt();
        let mut found = Diagnostics::default();
        for (index, &target) in targets.iter().enumerate() {
            let row = Row::new(self.family(), target, sign * predictors[[index, 0]]);
            let root_weight = weights.as_ref().map_or(1.0, |weights| weights[index].sqrt());
            let leverage =
                if root_weight > 0.0 { working[index] * lengths[[index, 0]] } else { f64::NAN };
            let is_full = leverage > 1.0 - FULL_LEVERAGE;
            let free = if is_full { f64::NAN } else { 1.0 - leverage };
            found.fitted.push(row.mean);
            found.residuals.push(row.residual * self.family().map_or(1.0, |_| root_weight));
            found.std_residuals.push(root_weight * row.residual / scale / free.sqrt());
            found.leverages.push(if is_full { 1.0 } else { leverage });
            found
                .cooks_distances
                .push((root_weight * row.pearson / scale / free).powi(2) * leverage / rank as f64);
        }
        Ok(found)
    }

    fn matrix<'b>(self, data: &'b Dataset<'b>, control: &'b Control) -> Result<DesignMatrix<'b>>
    where
        Self: 'b,
    {
        DesignMatrix::new(&self.predictor().design, &data.features, &data.schema, control)
    }

    /// A multinomial fit has a matrix of weights for each row, so it gets the rows' own.
    pub(super) fn working(self, data: &Dataset<'_>, control: &Control) -> Result<Working> {
        let predictor = self.predictor();
        let n_outputs = predictor.coefficients.ncols();
        let predictors =
            self.matrix(data, control)?.map_rows(n_outputs, |block, spare, outputs| {
                predictor.fill(block, spare);
                outputs.copy_from_slice(spare);
            })?;
        let mut weights = self.weights(data)?.unwrap_or_else(|| vec![1.0; data.n_rows()]);
        if n_outputs == 1 {
            let live = weights.iter_mut().zip(&predictors).filter(|(weight, _)| **weight > 0.0);
            live.for_each(|(weight, &predictor)| *weight *= information(self.family(), predictor));
        }
        let design = &predictor.design;
        let rows = WeightedRows {
            data,
            design,
            weights: Some(&weights),
            target: &|_| 0.0,
            thinning: 1,
            control,
        };
        let factor = rows.factorise(&vec![0.0; design.width()])?;
        Ok(Working { predictors, weights, factor })
    }
}
