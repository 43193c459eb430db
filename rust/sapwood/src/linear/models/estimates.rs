//! Linear predictors with their standard errors.

use ndarray::{Array2, s};

use super::predictor::LinearPredictor;
use crate::algebra::{Block, cells};
use crate::linear::inference::reliability::Tail;
use crate::linear::inference::uncertainty::{Uncertainty, Weights};
use crate::numeric::dot;
use crate::{Control, Features, Result};

/// The columns of one estimate: its value, its standard error, and its degrees of freedom.
pub(super) const N_COLUMNS: usize = 3;

impl LinearPredictor {
    /// For a model with one output, three columns: each row's linear predictor, its standard error
    /// times any [stretch](Tail::stretch), and the degrees of freedom of Student's t for its limits.
    /// The last two are NaN if the error is withheld, as for a level that had no training rows.
    pub fn estimates_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        crate::error::ensure!(
            self.coefficients.ncols() == 1,
            Data,
            "the model has several outputs"
        );
        let uncertainty = self.uncertainty()?;
        let Uncertainty { root, unit, .. } = uncertainty;
        self.map_rows(x, N_COLUMNS, control, |block, spare, outputs| {
            let outputs = outputs.as_chunks_mut::<N_COLUMNS>().0;
            self.fill(block, spare);
            outputs.iter_mut().zip(spare.iter()).for_each(|(output, value)| output[0] = *value);
            block.multiply(cells(root), root.ncols(), spare);
            let mut weights = Weights::new();
            for (row, (output, root)) in
                outputs.iter_mut().zip(spare.chunks_exact(root.ncols())).enumerate()
            {
                let tail = uncertainty.tail_of_row(block, row, &mut weights);
                let variance = dot(root, root) + uncertainty.of_levels(&weights, &weights);
                output[1..].copy_from_slice(&[unit * variance.sqrt() * tail.stretch, tail.df]);
            }
        })
    }
}

impl Uncertainty {
    /// Of a row's linear predictors. Leaves its entries in `weights`, if they bear on that.
    pub(super) fn tail_of_row(&self, block: &Block<'_>, row: usize, weights: &mut Weights) -> Tail {
        weights.clear();
        if block.averaged.binary_search(&row).is_ok() {
            return Tail::WITHHELD;
        } else if self.levels.is_some() || !self.reliabilities.is_empty() {
            for first in (0..self.root.nrows()).step_by(block.width()) {
                block.for_each_entry(row, |column, value| weights.push((first + column, value)));
            }
            weights.retain(|pair| pair.1 != 0.0);
            weights.sort_unstable_by_key(|pair| pair.0);
        }
        self.tail(weights)
    }
}

/// Only the value and the error of each estimate.
pub(super) fn without_df(estimates: &Array2<f64>) -> Array2<f64> {
    let width = estimates.ncols() / N_COLUMNS * 2;
    let mut pairs = Array2::zeros((estimates.nrows(), width));
    for offset in 0..2 {
        pairs.slice_mut(s![.., offset..;2]).assign(&estimates.slice(s![.., offset..;N_COLUMNS]));
    }
    pairs
}
