//! The rows over which a marginal mean is taken.

use ndarray::Array2;

use crate::Result;
use crate::error::ensure;
use crate::runtime::memory;

/// The most combinations of levels that are averaged.
const MAX_GRID_ROWS: usize = 2_000_000;

/// Rows, and their shares in a sum that is the mean over every combination of the columns' `values`.
///
/// Only columns that terms join need be crossed. Each such set is varied while the others stay at
/// their first values, and the row of first values is then taken away as often as it is too many.
pub(super) fn reference_grid(
    values: &[Vec<f64>],
    joined: &[Vec<usize>],
) -> Result<(Array2<f64>, Vec<f64>)> {
    let varies = |&column: &usize| values.get(column).is_some_and(|own| own.len() > 1);
    let mut sets: Vec<Vec<usize>> =
        (0..values.len()).filter(varies).map(|column| vec![column]).collect();
    for columns in joined.iter().filter(|columns| columns.len() > 1) {
        let merged = sets.extract_if(.., |set| set.iter().any(|own| columns.contains(own)));
        let merged: Vec<usize> = merged.flatten().collect();
        sets.extend((!merged.is_empty()).then_some(merged));
    }
    let size =
        |set: &[usize]| set.iter().fold(1, |n, &column| values[column].len().saturating_mul(n));
    let n_rows = sets.iter().map(|set| size(set)).fold(1, usize::saturating_add);
    ensure!(
        n_rows <= MAX_GRID_ROWS,
        Data,
        "the factors that interact have more combinations of levels than the limit of {MAX_GRID_ROWS}"
    );
    let mut grid = memory::matrix::<f64>(n_rows, values.len())?;
    grid.columns_mut().into_iter().zip(values).for_each(|(mut cells, own)| cells.fill(own[0]));
    let mut shares = vec![1.0 - sets.len() as f64];
    for set in &sets {
        let (first, n_own, mut stride) = (shares.len(), size(set), 1);
        for (column, own) in set.iter().map(|&column| (column, &values[column])) {
            (0..n_own).for_each(|row| grid[[first + row, column]] = own[row / stride % own.len()]);
            stride *= own.len();
        }
        shares.resize(first + n_own, 1.0 / n_own as f64);
    }
    Ok((grid, shares))
}
