//! The covariance of some coefficients, and what follows from it.

use ndarray::{Array2, s};

use crate::algebra::{Design, Triangle, large_product, product, view};
use crate::linear::models::options::Covariance;
use crate::numeric::dot;
use crate::runtime::memory;
use crate::{Control, Result};

#[derive(Clone, Debug)]
pub(crate) struct Uncertainty {
    /// Times its transpose and the square of `unit`, the covariance of the scaled coefficients. It has
    /// a row for each column of the design, equation after equation.
    pub(crate) root: Array2<f64>,
    pub(crate) unit: f64,
    /// Of Student's t; infinite for the normal.
    pub(crate) df: f64,
}

impl Uncertainty {
    pub(crate) fn standard_errors(&self, design: &Design, equation: usize) -> Vec<f64> {
        let rows = equation * design.width()..(equation + 1) * design.width();
        let errors = design.standard_errors(self.root.slice(s![rows, ..]));
        errors.iter().map(|error| error * self.unit).collect()
    }

    /// In the user's units.
    pub(crate) fn covariance(&self, design: &Design, aliased: &[usize]) -> Result<Array2<f64>> {
        let (side, width) = (self.root.nrows(), design.width());
        memory::reserve(24.0 * (side as f64).powi(2), || {
            format!("the covariance of {side} terms")
        })?;
        let mut root = &self.root * self.unit;
        for mut equation in root.axis_chunks_iter_mut(ndarray::Axis(0), width) {
            let unscaled = design.unscale_columns(equation.view());
            equation.assign(&unscaled);
        }
        let mut covariance = product(view(&root), view(&root).transpose());
        for &term in aliased {
            covariance.slice_mut(s![term..;width, ..]).fill(f64::NAN);
            covariance.slice_mut(s![.., term..;width]).fill(f64::NAN);
        }
        Ok(covariance)
    }

    /// Wald's chi-square for the hypothesis that the scaled coefficients in `rows`, whose estimates
    /// are `values`, are all zero. NaN if their covariance is singular, as it is with few clusters.
    pub(crate) fn wald(&self, rows: &[usize], values: &[f64], control: &Control) -> Result<f64> {
        let root = Array2::from_shape_fn((rows.len(), self.root.ncols()), |(row, at)| {
            self.root[[rows[row], at]]
        });
        let covariance = large_product(view(&root), view(&root).transpose(), control)?;
        // Above what the sandwich adds to keep its root defined.
        let floor = |index: usize| 1e-9 * covariance[[index, index]];
        let triangle = Triangle::cholesky(&covariance, rows.len(), floor, control)?;
        let values: Vec<f64> = values.iter().map(|value| value / self.unit).collect();
        let is_singular = triangle.kept.len() < rows.len();
        Ok(if is_singular { f64::NAN } else { dot(&values, &triangle.solve(&values)) })
    }
}

/// Wald's chi-square for `df` coefficients as an F statistic, and its denominator's degrees of
/// freedom. `test_df` are those of one coefficient's test.
pub(crate) fn wald_f(
    chi_square: f64,
    df: usize,
    test_df: f64,
    covariance: Covariance,
) -> (f64, f64) {
    let statistic = chi_square / df as f64;
    if covariance != Covariance::Cluster {
        return (statistic, test_df);
    }
    // A covariance from few clusters is as rough as Hotelling's, the more so the larger it is.
    let residual_df = test_df - df as f64 + 1.0;
    if residual_df > 0.0 {
        (statistic * (residual_df / test_df), residual_df)
    } else {
        (f64::NAN, 0.0)
    }
}
