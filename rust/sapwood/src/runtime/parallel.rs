//! Parallel loops over rows whose results do not depend on the number of threads.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::{Control, memory};
use crate::Result;

/// Consecutive ranges of at most `size` that cover `whole`.
pub(crate) fn blocks(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    whole.step_by(size).map(move |start| start..end.min(start + size))
}

/// Builds a matrix block by block: `fill(scratch, rows, output)` writes those rows, row-major.
///
/// A single block runs on the calling thread and starts no pool.
pub(crate) fn fill_rows<T: Clone + Default + Send, Scratch: Default>(
    (n_rows, width): (usize, usize),
    block_rows: usize,
    control: &Control,
    fill: impl Fn(&mut Scratch, Range<usize>, &mut [T]) -> Result<()> + Sync,
) -> Result<Array2<T>> {
    let mut output = memory::matrix(n_rows, width)?;
    let cells = output.as_slice_mut().expect("a new matrix is contiguous");
    control.begin(n_rows);
    if n_rows <= block_rows || width == 0 {
        fill(&mut Scratch::default(), 0..n_rows, cells)?;
        return Ok(output);
    }
    let failure = cells
        .par_chunks_mut(block_rows * width)
        .enumerate()
        .map_init(Scratch::default, |scratch, (block, cells)| {
            let rows = block * block_rows..block * block_rows + cells.len() / width;
            control.check()?;
            fill(scratch, rows.clone(), cells)?;
            control.advance(rows.len())
        })
        // The first in row order, so that a message names the first bad row.
        .find_map_first(Result::err);
    failure.map_or(Ok(output), Err)
}

/// Sums `part(rows)` over a binary tree of ranges that depends on `rows` and `leaf_rows` alone, so
/// that rounding is the same on any number of threads.
pub(crate) fn sum_rows<T: Send>(
    rows: Range<usize>,
    leaf_rows: usize,
    part: &(impl Fn(Range<usize>) -> Result<T> + Sync),
    add: &(impl Fn(&mut T, T) + Sync),
) -> Result<T> {
    if rows.len() <= leaf_rows {
        return part(rows);
    }
    let middle = rows.start + rows.len() / 2;
    let (first, second) = rayon::join(
        || sum_rows(rows.start..middle, leaf_rows, part, add),
        || sum_rows(middle..rows.end, leaf_rows, part, add),
    );
    let mut sum = first?;
    add(&mut sum, second?);
    Ok(sum)
}

/// Does both, side by side if `in_parallel`.
pub(crate) fn join<A: Send, B: Send>(
    in_parallel: bool,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if in_parallel { rayon::join(first, second) } else { (first(), second()) }
}

/// Adds `other` to `sums`, element by element.
#[inline(always)]
pub(crate) fn add_to(sums: &mut [f64], other: &[f64]) {
    sums.iter_mut().zip(other).for_each(|(sum, value)| *sum += value);
}
