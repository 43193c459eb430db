//! Finds the covariances of a table that is mostly the dummies of one factor, in time and memory
//! that follow its levels.
//!
//! A [`Bordered`] covariance is what is left of the matrix
//!
//! ```text
//! diagonal   border  low_rank
//! border'    rest    0
//! low_rank'  0       identity
//! ```
//!
//! when its last block is eliminated. So the two have one determinant, and the inverse of the first
//! is a block of the inverse of the second. That is found by eliminating the diagonal instead, which
//! leaves a small matrix.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::classes::{Classes, Dependence, Variances};
use super::covariance::{Bordered, CovarianceMatrix, FittedCovariance};
use crate::Result;
use crate::algebra::{CrossProducts, Terms, Triangle, cells, cells_mut, product, view};
use crate::numeric::add_scaled;
use crate::runtime::memory;

/// With fewer dummies a full covariance costs next to nothing.
const MIN_DUMMIES: usize = 100;
/// The other terms are expanded, so each row costs the square of their number.
const MAX_OTHERS: usize = 400;
/// The small matrix loses about this factor in accuracy, at most. It is that large because the
/// dummies nearly sum to a constant: all that they leave is the share of the reference level.
const MAX_INFLATION: f64 = 1e7;

/// The covariance of each pool, unless the table does not suit or has nearly redundant terms.
pub(super) fn fit(classes: &Classes<'_>) -> Result<Option<Vec<FittedCovariance>>> {
    let Some(dummies) = largest_factor(classes) else { return Ok(None) };
    let others: Vec<usize> =
        (0..dummies.start).chain(dummies.end..classes.matrix.width()).collect();
    let (borders, rests) = sum_rows(classes, &dummies, &others)?;
    let means = classes.means.slice(s![.., dummies.clone()]);
    // The square of a dummy is itself.
    let mut squares = classes.totals.dot(&(&classes.means - classes.means.pow2()));
    for (index, &term) in others.iter().enumerate() {
        squares[term] = rests.iter().map(|rest| rest[[index, index]]).sum();
    }
    let variances = classes.variances(squares)?;

    let shrinkage = classes.params.shrinkage;
    let mut covariances = Vec::new();
    for (pool, (border, rest)) in borders.into_iter().zip(rests).enumerate() {
        let share = classes.share(pool);
        let mut diagonal = &variances.overall.slice(s![dummies.clone()]) * shrinkage;
        for class in (0..means.nrows()).filter(|&class| classes.pool_of(class) == pool) {
            diagonal.scaled_add(share * classes.totals[class], &means.row(class));
        }
        if let Some(dummy) = diagonal.iter().position(|&square| square <= 0.0) {
            return Err(classes.singular(pool, dummies.start + dummy, Dependence::Constant));
        }
        let low_rank =
            &classes.weighted_means(pool).slice(s![.., dummies.clone()]).t() * share.sqrt();
        let low_rank = low_rank.as_standard_layout().into_owned();
        let mut rest = rest * share;
        rest.diag_mut().scaled_add(shrinkage, &variances.overall.select(Axis(0), &others));
        let matrix =
            Bordered { start: dummies.start, diagonal, low_rank, border: border * share, rest };
        let Some(covariance) = invert(matrix, classes, &variances)? else { return Ok(None) };
        covariances.push(covariance);
    }
    Ok(Some(covariances))
}

/// Its dummies, if they are most of the terms.
fn largest_factor(classes: &Classes<'_>) -> Option<Range<usize>> {
    let schema = &classes.data().schema;
    let spans = classes.design().spans(&Terms::main_effects(schema, true));
    let factors =
        spans.into_iter().zip(&schema.columns).filter(|(_, column)| column.is_categorical());
    let dummies = factors.map(|(span, _)| span).max_by_key(Range::len)?;
    let n_others = classes.matrix.width() - dummies.len();
    let n_left = n_others + classes.totals.len() / classes.pools.len();
    (dummies.len() >= MIN_DUMMIES.max(n_left) && n_others <= MAX_OTHERS).then_some(dummies)
}

type ByPool = Vec<Array2<f64>>;

/// For each pool, the products of the centred other terms: with the dummies, and with each other.
fn sum_rows(
    classes: &Classes<'_>,
    dummies: &Range<usize>,
    others: &[usize],
) -> Result<(ByPool, ByPool)> {
    let (matrix, n_pools, width) = (&classes.matrix, classes.pools.len(), others.len());
    let n_copies = (8 + rayon::current_num_threads()) as f64;
    let n_sums = dummies.len() as f64 * (n_pools * width + classes.totals.len()) as f64;
    memory::reserve(8.0 * n_copies * n_sums, || {
        format!("the covariances of {} levels", dummies.len())
    })?;
    CrossProducts::reserve(n_pools, width, 1)?;
    let means = classes.means.select(Axis(1), others).as_standard_layout().into_owned();
    let part = |part: Range<usize>| {
        let mut borders = vec![Array2::zeros((dummies.len(), width)); n_pools];
        let mut rests = CrossProducts::new(n_pools, width);
        let mut centred = vec![0.0; width];
        matrix.for_blocks(part.clone(), |rows, block| {
            for (index, row) in rows.enumerate().filter(|&(_, row)| classes.rows.weight(row) > 0.0)
            {
                let (class, weight) = (classes.class_of(row), classes.rows.weight(row));
                let mut dummy = None;
                centred
                    .iter_mut()
                    .zip(&cells(&means)[class * width..])
                    .for_each(|(term, mean)| *term = -mean);
                block.for_each_entry(index, |term, value| match term {
                    _ if term < dummies.start => centred[term] += value,
                    _ if term < dummies.end => dummy = (value != 0.0).then(|| term - dummies.start),
                    _ => centred[term - dummies.len()] += value,
                });
                let pool = classes.pool_of(class);
                rests.add(pool, weight, &centred, None);
                if let Some(dummy) = dummy {
                    add_scaled(
                        &mut cells_mut(&mut borders[pool])[dummy * width..],
                        weight,
                        &centred,
                    );
                }
            }
        })?;
        matrix.control.advance(part.len())?;
        Ok((borders, rests.finish()))
    };
    matrix.control.begin(matrix.n_rows());
    matrix.sum(n_pools * (dummies.len() / 8 + width), part, |all, (borders, rests)| {
        CrossProducts::merge(&mut all.0, &borders);
        CrossProducts::merge(&mut all.1, &rests);
    })
}

fn invert(
    matrix: Bordered,
    classes: &Classes<'_>,
    variances: &Variances,
) -> Result<Option<FittedCovariance>> {
    let (dummies, others) = (matrix.dummies(), matrix.others());
    let edge =
        concatenate![Axis(1), matrix.border, matrix.low_rank].as_standard_layout().into_owned();
    let eliminated = -&edge / matrix.diagonal.view().insert_axis(Axis(1));
    let mut small = Array2::eye(edge.ncols());
    small.slice_mut(s![..others.len(), ..others.len()]).assign(&matrix.rest);
    let squares: Array1<f64> = small.diag().to_owned();
    small += &product(view(&edge).transpose(), view(&eliminated));

    let varies = |term: usize| variances.overall[term] > variances.noise[term];
    let floor = |index: usize| match others.get(index) {
        Some(&term) if !varies(term) => f64::INFINITY,
        Some(&term) => variances.noise[term] + squares[index] / MAX_INFLATION,
        None => 1.0 / MAX_INFLATION,
    };
    let triangle = Triangle::cholesky(&small, small.nrows(), floor, classes.rows.control)?;
    let of_small = triangle.whitener(classes.rows.control)?;
    if triangle.skipped().into_iter().any(|index| floor(index).is_finite())
        || Triangle::inflated(&of_small, squares.view(), MAX_INFLATION).is_some()
    {
        return Ok(None);
    }
    let mut whitener = Array2::zeros((dummies.len() + others.len(), of_small.ncols()));
    whitener.slice_mut(s![dummies, ..]).assign(&product(view(&eliminated), view(&of_small)));
    others.iter().zip(of_small.rows()).for_each(|(&term, row)| whitener.row_mut(term).assign(&row));
    let of_root = triangle.diagonal().map(f64::ln).sum::<f64>() + matrix.diagonal.ln().sum() / 2.0;
    let log_determinant =
        classes.log_determinant(of_root, others.iter().copied().filter(|&term| varies(term)));
    Ok(Some(FittedCovariance {
        matrix: CovarianceMatrix::Bordered(matrix.into()),
        whitener,
        log_determinant,
    }))
}
