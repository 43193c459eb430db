//! Several ridge regressions on one sparse matrix, by conjugate gradients.
//!
//! The folds of a cross-fit differ only in their weights, so one pass over the matrix serves them
//! all. Unlike the linear models' solvers, this gives the same bits on every instruction set, as
//! boosting must.

use std::array::from_fn;

use crate::runtime::simd::dispatch;
use crate::{Control, Result};

/// The regressions that are solved together.
pub(super) const N_FITS: usize = 8;
/// A score for a tree needs no more accuracy than this, relative to the first gradient.
const TOLERANCE: f64 = 3e-3;
const MAX_STEPS: usize = 60;

/// One number for each regression.
pub(super) type PerFit = [f64; N_FITS];

/// For each row, its columns and their values.
pub(super) type Rows = [Vec<(u32, f32)>];

#[inline(always)]
pub(super) fn predict(row: &[(u32, f32)], coefficients: &[PerFit]) -> PerFit {
    let mut sums = [0.0; N_FITS];
    row.iter().for_each(|&(column, value)| {
        add_scaled(&mut sums, [value.into(); N_FITS], coefficients[column as usize])
    });
    sums
}

#[inline(always)]
fn add_scaled(sums: &mut PerFit, factors: PerFit, other: PerFit) {
    (0..N_FITS).for_each(|fit| sums[fit] += factors[fit] * other[fit]);
}

#[inline(always)]
fn spread(row: &[(u32, f32)], amounts: PerFit, sums: &mut [PerFit]) {
    row.iter().for_each(|&(column, value)| {
        add_scaled(&mut sums[column as usize], [value.into(); N_FITS], amounts)
    });
}

#[inline(always)]
fn dot(first: &[PerFit], second: &[PerFit]) -> PerFit {
    let mut sums = [0.0; N_FITS];
    first.iter().zip(second).for_each(|(&first, &second)| add_scaled(&mut sums, first, second));
    sums
}

/// `a / b`, or zero where a regression has nothing left to do.
fn ratios(a: PerFit, b: PerFit) -> PerFit {
    from_fn(|fit| if b[fit] > 0.0 { a[fit] / b[fit] } else { 0.0 })
}

/// The coefficients, by column. Each row has its `weights`, and its weighted sums of `targets`.
pub(super) fn solve(
    (rows, n_columns): (&Rows, usize),
    (weights, targets): (&[PerFit], &[PerFit]),
    penalty: f64,
    control: &Control,
) -> Result<Vec<PerFit>> {
    let mut coefficients = vec![[0.0; N_FITS]; n_columns];
    let mut residual = coefficients.clone();
    rows.iter().zip(targets).for_each(|(row, &targets)| spread(row, targets, &mut residual));
    let (mut direction, mut product) = (residual.clone(), residual.clone());
    let first = dot(&residual, &residual);
    let mut squares = first;
    for _ in 0..MAX_STEPS {
        control.check()?;
        if (0..N_FITS).all(|fit| squares[fit] <= TOLERANCE * TOLERANCE * first[fit]) {
            break;
        }
        dispatch!(control.instruction_set(), _ => {
            product.iter_mut().zip(&direction).for_each(|(product, own)| *product = from_fn(|fit| penalty * own[fit]));
            for (row, weights) in rows.iter().zip(weights) {
                let predicted = predict(row, &direction);
                spread(row, from_fn(|fit| weights[fit] * predicted[fit]), &mut product);
            }
        });
        let steps = ratios(squares, dot(&direction, &product));
        for column in 0..n_columns {
            add_scaled(&mut coefficients[column], steps, direction[column]);
            add_scaled(&mut residual[column], steps.map(|step| -step), product[column]);
        }
        let earlier = std::mem::replace(&mut squares, dot(&residual, &residual));
        let kept = ratios(squares, earlier);
        for (direction, residual) in direction.iter_mut().zip(&residual) {
            *direction = from_fn(|fit| residual[fit] + kept[fit] * direction[fit]);
        }
    }
    Ok(coefficients)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fit_solves_its_own_normal_equations() {
        // With the rows (1, 0) and (1, 1), weights w and targets 2 and 5, by hand.
        let rows = [vec![(0, 1.0)], vec![(0, 1.0), (1, 1.0)]];
        let weights = [from_fn(|fit| fit as f64); 2];
        let targets = [2.0, 5.0].map(|target| from_fn(|fit| target * fit as f64));
        let found = solve((&rows, 2), (&weights, &targets), 1.0, &Control::new()).unwrap();
        for (fit, w) in (0..N_FITS).map(|fit| (fit, fit as f64)) {
            let determinant = (2.0 * w + 1.0) * (w + 1.0) - w * w;
            let expected =
                [7.0 * w * (w + 1.0) - 5.0 * w * w, 5.0 * w * (2.0 * w + 1.0) - 7.0 * w * w];
            (0..2).for_each(|column| {
                assert!((found[column][fit] - expected[column] / determinant).abs() < 1e-9)
            });
        }
    }
}
