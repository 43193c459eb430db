//! Cheap stand-ins for the inverse Hessian.

use ndarray::Array2;

use crate::Result;
use crate::algebra::{DesignMatrix, Moments, Triangle, cells, cells_mut};
use crate::numeric::add_scaled;
use crate::runtime::parallel;

/// The columns as if they were uncorrelated once centred. Iterations that start from the null fit and
/// are guided by this, with no penalty, end at the solution of least norm in standard units.
pub(crate) struct StandardUnits {
    /// `None` with no intercept, when nothing can be centred.
    means: Option<Vec<f64>>,
    /// About those means, or about zero.
    pub(crate) mean_squares: Vec<f64>,
}

impl StandardUnits {
    pub(crate) fn new(matrix: &DesignMatrix<'_>, weights: Option<&[f64]>) -> Result<Self> {
        let Moments { means, variances } = matrix.moments(weights)?;
        if matrix.design.has_intercept() {
            return Ok(Self { means: Some(means), mean_squares: variances });
        }
        let mean_squares =
            variances.iter().zip(&means).map(|(variance, mean)| variance + mean * mean);
        Ok(Self { means: None, mean_squares: mean_squares.collect() })
    }

    /// The step for `gradient`, if the rows' second derivatives sum to `curvature`.
    pub(crate) fn solve(
        &self,
        gradient: &Array2<f64>,
        curvature: f64,
        penalties: &[f64],
    ) -> Array2<f64> {
        let n_outputs = gradient.ncols();
        let mut step = gradient.clone();
        let first = if self.means.is_some() { n_outputs } else { 0 };
        let (intercepts, slopes) = cells_mut(&mut step).split_at_mut(first);
        intercepts.iter_mut().for_each(|intercept| *intercept /= curvature);
        for (slopes, column) in slopes.chunks_exact_mut(n_outputs).zip(first.min(1)..) {
            let square =
                curvature * self.mean_squares[column] + penalties.get(column).unwrap_or(&0.0);
            let inverse = if square > 0.0 { 1.0 / square } else { 0.0 };
            let mean = self.means.as_ref().map_or(0.0, |means| means[column]);
            add_scaled(slopes, -mean, &cells(gradient)[..first]);
            slopes.iter_mut().for_each(|slope| *slope *= inverse);
            add_scaled(intercepts, -mean, slopes);
        }
        step
    }
}

/// One factorised block of the Hessian for each output, or one for all.
pub(crate) struct Blocks(pub(crate) Vec<Triangle>);

impl Blocks {
    pub(crate) fn solve(&self, gradient: &Array2<f64>) -> Array2<f64> {
        let solve = |output: usize| {
            self.0[output.min(self.0.len() - 1)].solve(&gradient.column(output).to_vec())
        };
        // Small blocks are not worth a task each.
        let per_task = (100_000 / gradient.nrows().pow(2).max(1)).max(1);
        let steps: Vec<Vec<f64>> =
            parallel::map_groups(0..gradient.ncols(), per_task, |output| Ok(solve(output)))
                .expect("no step fails");
        Array2::from_shape_fn(gradient.dim(), |(column, output)| steps[output][column])
    }
}
