//! Measures the columns of the training table, for the factors that their values are multiplied by.

use std::ops::Range;

use crate::numeric::normaliser;
use crate::runtime::parallel;
use crate::{Control, Features, Result};

/// A power of two for all values. It is 1 unless their squares would leave the range of floats.
pub(super) fn common_unit(x: &Features<'_>) -> Result<f64> {
    const N_SAMPLED: usize = 64;
    let mut buffer = Vec::new();
    let by_row = x.sparse().map(|sparse| sparse.by_row()).transpose()?;
    let largest = |row| {
        let values = match by_row {
            Some(by_row) => by_row.line(row).1,
            None => x.rows(row..row + 1, &mut buffer),
        };
        values.iter().fold(0.0, |max: f64, value| max.max(value.abs()))
    };
    let sampled = (0..x.n_rows()).step_by(x.n_rows().div_ceil(N_SAMPLED));
    let mut sizes: Vec<f64> = sampled.map(largest).filter(|&size| size > 0.0).collect();
    sizes.sort_by(f64::total_cmp);
    let typical = sizes.get(sizes.len() / 2).filter(|size| !(1e-100..1e100).contains(*size));
    Ok(typical.map_or(1.0, |size| normaliser([size])))
}

/// One over each column's standard deviation, or zero if it is constant.
pub(super) fn inverse_deviations(x: &Features<'_>, control: &Control) -> Result<Vec<f64>> {
    let n_rows = x.n_rows() as f64;
    let first = x.rows(0..1, &mut Vec::new()).to_vec();
    // Half offsets from the first row, scaled to at most 1, so that nothing overflows.
    let offset = |column: usize, value: f64| value / 2.0 - first[column] / 2.0;
    let largest = over_rows(x, Combine::Max, control, |column, value| offset(column, value).abs())?;
    let units: Vec<f64> = largest.iter().map(|max| normaliser([max])).collect();
    let scaled = |column: usize, value: f64| offset(column, value) * units[column];
    let means =
        over_rows(x, Combine::Sum, control, |column, value| scaled(column, value) / n_rows)?;
    let square = |column: usize, value: f64| (scaled(column, value) - means[column]).powi(2);
    let squares = over_rows(x, Combine::Sum, control, square)?;
    let inverse = |column: usize| {
        let half_mean = first[column] / 2.0 + means[column] / units[column];
        let half_deviation = (squares[column] / (n_rows - 1.0)).sqrt() / units[column];
        // A column that differs only by rounding is constant.
        let varies =
            half_deviation.is_normal() && half_deviation > 4.0 * f64::EPSILON * half_mean.abs();
        if varies { 0.5 / half_deviation } else { 0.0 }
    };
    Ok((0..x.n_columns()).map(inverse).collect())
}

#[derive(Clone, Copy)]
enum Combine {
    Max,
    Sum,
}

impl Combine {
    fn apply(self, total: f64, term: f64) -> f64 {
        match self {
            Self::Max => total.max(term),
            Self::Sum => total + term,
        }
    }
}

/// Combines `term(column, value)` over the rows, for each column.
fn over_rows(
    x: &Features<'_>,
    combine: Combine,
    control: &Control,
    term: impl Fn(usize, f64) -> f64 + Sync,
) -> Result<Vec<f64>> {
    if let Some(sparse) = x.sparse() {
        let over_column = |(column, (_, values)): (usize, (&[u32], &[f64]))| {
            let n_zeros = (x.n_rows() - values.len()) as f64;
            let zeros = match combine {
                _ if n_zeros == 0.0 => 0.0,
                Combine::Max => term(column, 0.0),
                Combine::Sum => term(column, 0.0) * n_zeros,
            };
            values.iter().fold(zeros, |total, &value| combine.apply(total, term(column, value)))
        };
        return Ok(sparse.by_column()?.lines().enumerate().map(over_column).collect());
    }
    let part = |part: Range<usize>| {
        let mut totals = vec![0.0; x.n_columns()];
        let mut buffer = Vec::new();
        for rows in parallel::blocks(part, x.cached_rows()) {
            control.check()?;
            for row in x.rows(rows, &mut buffer).chunks_exact(x.n_columns()) {
                for (column, (total, &value)) in totals.iter_mut().zip(row).enumerate() {
                    *total = combine.apply(*total, term(column, value));
                }
            }
        }
        Ok(totals)
    };
    let merge = |totals: &mut Vec<f64>, others: Vec<f64>| {
        totals
            .iter_mut()
            .zip(others)
            .for_each(|(total, other)| *total = combine.apply(*total, other));
    };
    parallel::sum_rows(0..x.n_rows(), 4096, &part, &merge)
}
