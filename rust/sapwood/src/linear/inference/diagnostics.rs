//! How well each training row is fitted, and how much it sways the fit.

use super::model::{Analysis, Kind};
use crate::algebra::cells;
use crate::error::ensure;
use crate::linear::families::Family;
use crate::linear::models::inputs::Frame;
use crate::linear::solvers::least_squares;
use crate::numeric::dot;
use crate::{Control, Dataset, Result};

/// A value for each row, as R's functions of these names give them. In a row of no weight, or of
/// leverage 1, the standardised ones are NaN.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diagnostics {
    /// `fitted`: the mean, or the probability of the class that is modelled.
    pub fitted: Vec<f64>,
    /// `residuals`: the target less the mean for least squares, and else the deviance residual.
    pub residuals: Vec<f64>,
    /// `rstandard`.
    pub std_residuals: Vec<f64>,
    /// `rstudent`.
    pub studentized_residuals: Vec<f64>,
    /// `hatvalues`.
    pub leverages: Vec<f64>,
    /// `cooks.distance`.
    pub cooks_distances: Vec<f64>,
}

/// A leverage this near 1 is 1, but for the digits that the factorisation loses.
const FULL_LEVERAGE: f64 = 1e-9;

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
        self.with_training("diagnostics", data, control, |frame| self.diagnose(frame, control))
    }

    fn diagnose(self, frame: Frame<'_>, control: &Control) -> Result<Diagnostics> {
        let working = self.working(frame, control)?;
        let problem = working.problem()?;
        let solved = least_squares::solve(&problem, &problem.rows(&|_| 0.0))?;
        let whitener = solved.whitener.expect("a unique solution comes from a factorisation");
        let lengths = problem.matrix()?.map_rows(1, |block, white, squares| {
            block.multiply(cells(&whitener), whitener.ncols(), white);
            let rows = white.chunks_exact(whitener.ncols().max(1));
            squares.iter_mut().zip(rows).for_each(|(square, row)| *square = dot(row, row));
        })?;
        let of_level = |row: usize| {
            let absorbed = solved.absorbed.as_ref()?;
            Some(1.0 / absorbed.totals[absorbed.level(row)?])
        };
        let (law, weights) = (self.law(), self.weights(frame.data)?);
        let (scale, rank) =
            (self.dispersion().unwrap_or(1.0).sqrt(), self.predictor().rank() as f64);
        let is_linear = matches!(self.0, Kind::Linear(_));
        let has_unit_scale = matches!(self.0, Kind::Logistic(_))
            || matches!(self.family(), Some((Family::Poisson | Family::Binomial, ..)));
        let mut found = Diagnostics::default();
        for (index, target) in self.targets(frame.data)?.into_iter().enumerate() {
            let row = law.residuals(target, working.predictors[index]);
            let root_weight = weights.as_ref().map_or(1.0, |weights| weights[index].sqrt());
            let (deviance, pearson) = (root_weight * row.deviance, root_weight * row.pearson);
            let square = lengths[[index, 0]] + of_level(index).unwrap_or(0.0);
            let leverage =
                if root_weight > 0.0 { working.weights[index] * square } else { f64::NAN };
            let is_full = leverage > 1.0 - FULL_LEVERAGE;
            let free = if is_full { f64::NAN } else { 1.0 - leverage };
            // What the deviance, and the variance, would lose and be without the row.
            let loss = deviance * deviance + leverage * pearson * pearson / free;
            let left =
                (self.fitness().deviance - deviance * deviance / free) / (self.residual_df() - 1.0);
            let studentized = (if has_unit_scale { loss } else { loss / left.max(0.0) }).sqrt();
            found.fitted.push(row.mean);
            found.residuals.push(if is_linear { row.pearson } else { deviance });
            found.std_residuals.push(deviance / scale / free.sqrt());
            found.studentized_residuals.push(studentized.copysign(deviance));
            found.leverages.push(if is_full { 1.0 } else { leverage });
            found.cooks_distances.push((pearson / scale / free).powi(2) * leverage / rank);
        }
        Ok(found)
    }
}
