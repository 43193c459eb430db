//! From a solved problem to the covariance that was asked for.

use ndarray::{Array2, Axis, aview1, concatenate, s};

use super::sandwich::{Meat, Sandwich, by_design};
use super::uncertainty::{LevelVariances, Uncertainty};
use crate::Result;
use crate::algebra::{Basis, cells};
use crate::error::ensure;
use crate::linear::families::Response;
use crate::linear::models::options::Covariance;
use crate::linear::solvers::absorption::Absorbed;
use crate::linear::solvers::least_squares::LeastSquares;
use crate::linear::solvers::likelihood::Likelihood;
use crate::linear::solvers::maximum::Information;
use crate::linear::solvers::problem::Problem;

/// 256 MB.
const MAX_KEPT_CELLS: usize = 1 << 25;

impl Problem<'_> {
    /// Where weights are read as counts of observations, any that are not whole cannot be that, so the
    /// likelihood says nothing of what the rows tell.
    pub(crate) fn distrust_fractional_weights(&mut self) {
        if self.options.covariance == Covariance::Auto && !self.has_whole_weights {
            self.distrust_likelihood();
        }
    }

    pub(crate) fn distrust_likelihood(&mut self) {
        if self.covariance == Covariance::Classical {
            self.covariance = Covariance::Hc1;
        }
    }

    /// `None` for the classical covariance.
    fn meat(&self, dispersion: f64) -> Option<Meat<'_>> {
        match self.covariance {
            Covariance::Auto | Covariance::Classical => None,
            Covariance::Hc1 => {
                // Where only class weights brought the sandwich, the rows' own still count observations.
                let are_counts =
                    self.options.covariance != Covariance::Hc1 && self.has_whole_weights;
                Some(Meat::Hc1 { repeats: self.data.weights.as_deref().filter(|_| are_counts) })
            }
            Covariance::Hc3 => Some(Meat::Hc3 { dispersion }),
            Covariance::Cluster => self.data.groups().map(Meat::Clusters),
        }
    }

    /// One group is an error only if clustered errors were asked for.
    fn robust(&self, sandwich: &Sandwich<'_>, df: f64) -> Result<Option<Uncertainty>> {
        let found = sandwich.uncertainty(df)?;
        ensure!(
            found.is_some() || self.options.covariance != Covariance::Cluster,
            Data,
            "clustered standard errors need at least 2 groups, but there is only 1"
        );
        Ok(found)
    }

    /// At the maximum of a `likelihood`. The `dispersion` and `df` are those of classical tests.
    /// `None` if the rows leave nothing to estimate it from.
    pub(crate) fn uncertainty(
        &self,
        likelihood: Likelihood<'_>,
        Information { coefficients, root, are_infinite, .. }: Information,
        (dispersion, df): (f64, f64),
    ) -> Result<Option<Uncertainty>> {
        let (meat, n_equations) = (self.meat(dispersion), likelihood.response.equations().len());
        let is_saturated = self.n_rows * n_equations <= root.ncols() || df <= 0.0;
        if is_saturated && (meat.is_some() || df.is_finite()) {
            return Ok(None);
        }
        let Some(meat) = meat else {
            let root = by_design(&likelihood.matrix, root);
            return Ok(Some(Uncertainty::new(root, dispersion.sqrt(), df).without(&are_infinite)));
        };
        let (coefficients, bread) = (&coefficients, Some(&root));
        let sandwich = Sandwich { likelihood, coefficients, bread, meat, absorbed: None };
        let Some(mut found) = self.robust(&sandwich, df)? else { return Ok(None) };
        if n_equations > 1 {
            // Each equation is taken to rest on its clusters as least squares would.
            let width = self.design.width();
            let whitener = self.rows(&|_| 0.0).factorise(&vec![0.0; width])?.whitener;
            let zeros = vec![0.0; self.data.n_rows()];
            let plain = self.of_residuals(zeros, &Basis::new(whitener), None, meat, df)?;
            if let Some((first, terms)) =
                plain.iter().find_map(|one| one.reliabilities.split_last())
            {
                found.reliabilities = terms.repeat(n_equations);
                found.reliabilities.resize(n_equations * (width + 1), *first);
            }
        }
        Ok(Some(found.without(&are_infinite)))
    }

    /// Of a unique solution with `df` residual degrees of freedom, in the units of `target`.
    pub(crate) fn least_squares_uncertainty(
        &self,
        found: LeastSquares,
        target: &(dyn Fn(usize) -> f64 + Sync),
        df: f64,
    ) -> Result<Option<Uncertainty>> {
        let whitener = found.whitener.expect("a unique solution comes from a factorisation");
        let variance = found.residual / df;
        let Some(meat) = self.meat(variance) else {
            let levels = found.absorbed.map(|absorbed| LevelVariances {
                start: absorbed.span.start,
                variances: absorbed.totals.iter().map(|total| total.recip()).collect(),
                are_independent: true,
            });
            return Ok(Some(Uncertainty {
                levels,
                ..Uncertainty::new(whitener, variance.sqrt(), df)
            }));
        };
        // Clusters read their rows out of order, and each row of an absorbed fit would cost a miss of
        // the cache in every column. So its few columns are kept, beside the fitted values.
        let (coefficients, matrix) =
            (aview1(&found.coefficients).insert_axis(Axis(1)), self.matrix()?);
        let is_kept =
            found.absorbed.is_some() && whitener.ncols() * matrix.n_rows() <= MAX_KEPT_CELLS;
        let kept = whitener.slice(s![.., ..if is_kept { whitener.ncols() } else { 0 }]);
        let factors = concatenate![Axis(1), kept, coefficients].as_standard_layout().into_owned();
        let rows = matrix.map_rows(factors.ncols(), |block, spare, outputs| {
            block.multiply(cells(&factors), factors.ncols(), spare);
            outputs.copy_from_slice(spare);
        })?;
        let fitted = rows.column(factors.ncols() - 1).into_iter().enumerate();
        let residuals = fitted.map(|(row, fitted)| target(row) - fitted).collect();
        let mut basis = Basis::new(whitener);
        basis.rows = is_kept.then_some(rows);
        self.of_residuals(residuals, &basis, found.absorbed.as_ref(), meat, df)
    }

    /// The sandwich of least squares. The `basis` makes the columns orthonormal.
    fn of_residuals(
        &self,
        residuals: Vec<f64>,
        basis: &Basis,
        absorbed: Option<&Absorbed>,
        meat: Meat<'_>,
        df: f64,
    ) -> Result<Option<Uncertainty>> {
        let response = Response::least_squares(residuals);
        let mut likelihood = Likelihood { offsets: None, ..self.likelihood(&response)? };
        let mut bread = Some(&basis.combinations);
        // In orthonormal columns it loses no digits to ill-conditioning, but rows lose their zeros.
        if absorbed.is_some() || !likelihood.matrix.is_mostly_zero() {
            likelihood.matrix = likelihood.matrix.in_basis(Some(basis));
            bread = None;
        }
        let coefficients = &Array2::zeros((likelihood.matrix.width(), 1));
        self.robust(&Sandwich { likelihood, coefficients, bread, meat, absorbed }, df)
    }
}
