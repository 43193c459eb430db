//! The second-order model of the loss about some coefficients, kept up to date as single ones move.
//!
//! A *coordinate* is a column's coefficient for one output, numbered `column * n_outputs + output`.

use super::columns::{Column, Columns};
use crate::numeric::sum_pairs;

/// Vectors over the rows, output after output.
pub(super) struct Quadratic<'a> {
    pub(super) columns: &'a Columns,
    pub(super) n_outputs: usize,
    /// Each row's weight times its second derivative; for several classes, times its probability.
    /// `None` if all are 1.
    pub(super) curvatures: Option<Vec<f64>>,
    /// Empty for one output.
    pub(super) chances: Vec<f64>,
}

/// The model's slope by each linear predictor is `own - curvature * shared`.
#[derive(Clone)]
pub(super) struct Slopes {
    pub(super) own: Vec<f64>,
    /// For several classes, the mean change in each row's predictors under its probabilities. With it,
    /// a move costs the same whatever the number of classes.
    shared: Vec<f64>,
}

impl Slopes {
    pub(super) fn clear(&mut self) {
        self.own.fill(0.0);
        self.shared.fill(0.0);
    }
}

impl Quadratic<'_> {
    /// Before any move.
    pub(super) fn slopes(&self, own: Vec<f64>) -> Slopes {
        Slopes {
            own,
            shared: vec![0.0; if self.n_outputs > 1 { self.columns.n_rows() } else { 0 }],
        }
    }

    #[inline(always)]
    fn locate(&self, coordinate: usize) -> (Column<'_>, std::ops::Range<usize>) {
        let (n_rows, output) = (self.columns.n_rows(), coordinate % self.n_outputs);
        (self.columns.get(coordinate / self.n_outputs), output * n_rows..(output + 1) * n_rows)
    }

    #[inline(always)]
    pub(super) fn slope(&self, slopes: &Slopes, coordinate: usize) -> f64 {
        let (column, rows) = self.locate(coordinate);
        let own = &slopes.own[rows.clone()];
        match &self.curvatures {
            Some(curvatures) if self.n_outputs > 1 => {
                let curvatures = &curvatures[rows];
                column.sum(|row, value| value * (own[row] - curvatures[row] * slopes.shared[row]))
            }
            _ => column.dot(own),
        }
    }

    #[inline(always)]
    pub(super) fn curvature(&self, coordinate: usize) -> f64 {
        let (column, rows) = self.locate(coordinate);
        match (column, self.curvatures.as_ref().map(|all| &all[rows.clone()])) {
            (Column::Dense(values) | Column::Sparse(_, values), None) => {
                Column::Dense(values).dot(values)
            }
            (_, Some(curvatures)) if self.n_outputs > 1 => {
                let chances = &self.chances[rows];
                column.sum(|row, value| value * value * curvatures[row] * (1.0 - chances[row]))
            }
            (Column::Dense(values), Some(curvatures)) => {
                sum_pairs(values, curvatures, |value, curvature| value * value * curvature)
            }
            (_, Some(curvatures)) => column.sum(|row, value| value * value * curvatures[row]),
        }
    }

    #[inline(always)]
    pub(super) fn advance(&self, slopes: &mut Slopes, coordinate: usize, change: f64) {
        let (column, rows) = self.locate(coordinate);
        let curvatures = self.curvatures.as_ref().map(|all| &all[rows.clone()]);
        column.add_to(&mut slopes.own[rows.clone()], change, curvatures);
        if self.n_outputs > 1 {
            column.add_to(&mut slopes.shared, change, Some(&self.chances[rows]));
        }
    }
}
