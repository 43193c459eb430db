//! The probability of each level of a categorical or boolean column in each class.

use ndarray::{Array2, Axis};

use super::params::NaiveBayesParams;
use crate::algebra::cells;
use crate::runtime::memory;
use crate::runtime::parallel;
use crate::{Control, Dataset, Result};

/// A column, with the log probability of each level (row) in each class. A level with no training
/// rows has zeros, so that it is skipped.
pub(super) type LevelTable = (usize, Array2<f64>);

/// The table of each column that has levels, in order. The cells must have been checked.
pub(super) fn fit_tables(
    data: &Dataset<'_>,
    codes: &[u32],
    params: &NaiveBayesParams,
    control: &Control,
) -> Result<Vec<LevelTable>> {
    let columns = data.schema.columns.iter().enumerate();
    let sizes: Vec<(usize, usize)> = columns
        .filter_map(|(index, column)| Some((index, params.distribution.n_levels(column)?)))
        .collect();
    if sizes.is_empty() {
        return Ok(Vec::new());
    }
    let smoothing = params.smoothing(data);
    let by_column = data.features.sparse().map(|sparse| sparse.by_column()).transpose()?;
    let classes = ClassSizes::new(data, codes);
    let fit = |&(column, n_levels): &(usize, usize)| {
        control.check()?;
        let mut weights = memory::matrix::<f64>(n_levels, data.schema.classes.len())?;
        let mut add = |row: usize, value: f64| {
            if let Some(level) = level(value, n_levels) {
                weights[[level, codes[row] as usize]] += data.weight(row);
            }
        };
        if let Some(by_column) = by_column {
            let (rows, values) = by_column.line(column);
            rows.iter().zip(values).for_each(|(&row, &value)| add(row as usize, value));
            let absent = classes.without(rows, data, codes);
            weights.rows_mut().into_iter().take(1).for_each(|mut zero| {
                zero.iter_mut().zip(&absent.weights).for_each(|(cell, weight)| *cell += weight);
            });
        } else {
            (0..data.n_rows()).for_each(|row| add(row, data.features.get(row, column)));
        }
        Ok((column, log_probabilities(weights, smoothing)))
    };
    parallel::map(sizes.iter(), fit)
}

/// The rows of positive weight in each class, and their weight.
#[derive(Clone)]
pub(super) struct ClassSizes {
    pub(super) n_rows: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl ClassSizes {
    pub(super) fn new(data: &Dataset<'_>, codes: &[u32]) -> Self {
        let mut n_rows = vec![0.0; data.schema.classes.len()];
        for (row, &class) in codes.iter().enumerate() {
            n_rows[class as usize] += f64::from(data.weight(row) > 0.0);
        }
        Self { n_rows, weights: data.class_totals(data.weights.as_deref()) }
    }

    /// Those of the rows other than `rows`.
    pub(super) fn without(&self, rows: &[u32], data: &Dataset<'_>, codes: &[u32]) -> Self {
        let mut rest = self.clone();
        for &row in rows {
            let weight = data.weight(row as usize);
            let class = codes[row as usize] as usize;
            rest.n_rows[class] -= f64::from(weight > 0.0);
            // Subtraction leaves a rounding error where no row is left.
            let left = (rest.weights[class] - weight).max(0.0);
            rest.weights[class] = if rest.n_rows[class] > 0.0 { left } else { 0.0 };
        }
        rest
    }
}

/// `None` for a missing value, an unseen level, or a boolean that is neither 0 nor 1.
#[inline(always)]
fn level(value: f64, n_levels: usize) -> Option<usize> {
    let code = value as u32;
    (f64::from(code) == value && (code as usize) < n_levels).then_some(code as usize)
}

fn log_probabilities(mut weights: Array2<f64>, smoothing: f64) -> Array2<f64> {
    let class_totals = weights.sum_axis(Axis(0));
    let level_totals = weights.sum_axis(Axis(1));
    let n_levels = level_totals.iter().filter(|&&total| total > 0.0).count() as f64;
    for ((level, class), cell) in weights.indexed_iter_mut() {
        let whole = class_totals[class] + smoothing * n_levels;
        let share = if whole > 0.0 { (*cell + smoothing) / whole } else { 1.0 / n_levels };
        *cell = if level_totals[level] > 0.0 { share.ln() } else { 0.0 };
    }
    weights
}

/// The log probability of `value` in each class; empty if it is skipped.
#[inline(always)]
pub(super) fn look_up(table: &Array2<f64>, value: f64) -> &[f64] {
    let (n_levels, n_classes) = table.dim();
    level(value, n_levels).map_or(&[], |level| &cells(table)[level * n_classes..][..n_classes])
}

/// A table as probabilities, with NaN for a level that has no training rows.
pub(super) fn probabilities(table: &Array2<f64>) -> Array2<f64> {
    let mut shares = table.exp();
    // If only one level has rows, its logarithms are zero too, and the others cannot be told from it.
    if table.iter().any(|&log| log != 0.0) {
        for mut level in shares.rows_mut() {
            if level.iter().all(|&share| share == 1.0) {
                level.fill(f64::NAN);
            }
        }
    }
    shares
}
