//! One covariance of the design's scaled terms, with what it takes to measure distances by it.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};

use crate::Result;
use crate::algebra::{product, view};
use crate::runtime::memory;

/// The squared Mahalanobis length of `x` is that of `x * whitener`, plus, if the matrix is
/// [`Bordered`], the sum of `x² / diagonal` over its dummies.
#[derive(Clone, Debug)]
pub(crate) struct FittedCovariance {
    pub(crate) matrix: CovarianceMatrix,
    /// By term. Constant and redundant terms have zero rows.
    pub(crate) whitener: Array2<f64>,
    /// In the user's units, over the terms that are used.
    pub(crate) log_determinant: f64,
}

#[derive(Clone, Debug)]
pub(crate) enum CovarianceMatrix {
    Full(Array2<f64>),
    Bordered(Box<Bordered>),
}

/// A covariance that holds the dummies of a many-level factor in memory that follows their number.
/// No row has two of them, so their own block is `diagonal - low_rank * low_rank'`.
#[derive(Clone, Debug)]
pub(crate) struct Bordered {
    /// The first of the dummies.
    pub(crate) start: usize,
    pub(crate) diagonal: Array1<f64>,
    /// By dummy and class.
    pub(crate) low_rank: Array2<f64>,
    /// By dummy and other term.
    pub(crate) border: Array2<f64>,
    /// Of the other terms.
    pub(crate) rest: Array2<f64>,
}

impl Bordered {
    pub(super) fn dummies(&self) -> Range<usize> {
        self.start..self.start + self.diagonal.len()
    }

    /// The terms other than the dummies.
    pub(super) fn others(&self) -> Vec<usize> {
        let end = self.diagonal.len() + self.rest.nrows();
        (0..self.start).chain(self.dummies().end..end).collect()
    }

    fn in_full(&self) -> Result<Array2<f64>> {
        let (dummies, others) = (self.dummies(), self.others());
        let width = dummies.len() + others.len();
        memory::reserve(8.0 * (width as f64).powi(2), || "the covariance".to_owned())?;
        let mut low_rank = Array2::zeros((width, self.low_rank.ncols()));
        low_rank.slice_mut(s![dummies.clone(), ..]).assign(&self.low_rank);
        let mut full = product(view(&-&low_rank), view(&low_rank).transpose());
        full.diag_mut().slice_mut(s![dummies.clone()]).scaled_add(1.0, &self.diagonal);
        for (index, &term) in others.iter().enumerate() {
            full.slice_mut(s![term, dummies.clone()]).assign(&self.border.column(index));
            full.slice_mut(s![dummies.clone(), term]).assign(&self.border.column(index));
            others
                .iter()
                .zip(self.rest.row(index))
                .for_each(|(&other, &value)| full[[term, other]] = value);
        }
        Ok(full)
    }
}

impl FittedCovariance {
    pub(super) fn bordered(&self) -> Option<&Bordered> {
        match &self.matrix {
            CovarianceMatrix::Full(_) => None,
            CovarianceMatrix::Bordered(bordered) => Some(bordered),
        }
    }

    /// The number of terms that are used.
    pub(super) fn rank(&self) -> usize {
        let n_axes = self.whitener.ncols();
        self.bordered()
            .map_or(n_axes, |matrix| n_axes + matrix.diagonal.len() - matrix.low_rank.ncols())
    }

    /// The matrix in the user's units.
    pub(super) fn unscaled(&self, scales: &[f64]) -> Result<Array2<f64>> {
        let mut full = match &self.matrix {
            CovarianceMatrix::Full(full) => {
                memory::reserve(8.0 * full.len() as f64, || "the covariance".to_owned())?;
                full.clone()
            }
            CovarianceMatrix::Bordered(bordered) => bordered.in_full()?,
        };
        let scales = Array1::from(scales.to_vec());
        full /= &scales;
        full /= &scales.view().insert_axis(Axis(1));
        Ok(full)
    }

    pub(super) fn is_shaped(&self, width: usize, n_axes: usize) -> bool {
        let is_shaped = match &self.matrix {
            CovarianceMatrix::Full(full) => full.dim() == (width, width) && n_axes <= width,
            CovarianceMatrix::Bordered(matrix) => {
                let n_dummies = matrix.diagonal.len();
                width.checked_sub(n_dummies).is_some_and(|n_others| {
                    n_dummies > 0
                        && matrix.start <= n_others
                        && matrix.low_rank.nrows() == n_dummies
                        && matrix.low_rank.ncols() <= n_axes
                        && matrix.border.dim() == (n_dummies, n_others)
                        && matrix.rest.dim() == (n_others, n_others)
                })
            }
        };
        is_shaped && self.whitener.dim() == (width, n_axes)
    }
}
