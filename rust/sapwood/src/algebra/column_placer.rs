//! Places a block a column at a time and without branches, for the designs that most models have.
//!
//! Every term with a factor gives each row one entry, which is a zero for a reference level. Rows of
//! one length spare the kernels a mispredicted branch for each.

use std::ops::Range;

use super::block::Block;
use super::design::Design;
use super::product::{Multiplier, Product};
use crate::runtime::simd::{dispatch, prefetch};

/// The rows that are placed together: few enough that they stay in the nearest cache until every
/// column has been written.
const TILE: usize = 64;

/// One column of some rows.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    /// From the first row's.
    pub(super) values: &'a [f64],
    pub(super) step: usize,
}

impl<'a> Cells<'a> {
    /// The cells of at most a tile of `rows`, side by side.
    #[inline(always)]
    fn tile<'b>(self, rows: Range<usize>, room: &'b mut [f64; TILE]) -> &'b [f64]
    where
        'a: 'b,
    {
        if self.step == 1 {
            // The processor does not follow so many columns by itself.
            let ahead = self.values.as_ptr().wrapping_add(rows.end + TILE);
            (0..TILE).step_by(8).for_each(|row| prefetch(ahead.wrapping_add(row)));
            return &self.values[rows];
        }
        room.iter_mut()
            .zip(rows.clone())
            .for_each(|(cell, row)| *cell = self.values[row * self.step]);
        &room[..rows.len()]
    }
}

/// Whether a design's terms, with these `scales`, can be placed so.
pub(super) fn suits(design: &Design) -> bool {
    let is_single = |one: &Multiplier| matches!(one, Multiplier::Dummies(_)) || one.width() == 1;
    let suits = |(product, span): (&Product, Range<usize>)| {
        let has_one_scale = || design.scales[span.clone()].is_sorted_by(|a, b| a == b);
        product.plain_columns().is_some()
            || (product.has_factor()
                && product.0.iter().all(is_single)
                && !span.is_empty()
                && has_one_scale())
    };
    design.placed().all(suits)
}

/// Returns false, with the block unfinished, if some cell is no finite number or no level that had
/// training rows.
pub(super) fn place<'a>(
    design: &Design,
    n_rows: usize,
    column: impl Fn(usize) -> Cells<'a>,
    block: &mut Block<'_>,
) -> bool {
    let (n_dense, n_entries) = (design.layout.dense.len(), design.layout.n_coded_entries);
    block.n_rows = n_rows;
    block.is_regular = true;
    block.averaged.clear();
    block.in_empty_cells.clear();
    block.offsets.clear();
    if let Some(offsets) = design.offset().map(&column) {
        block.offsets.extend((0..n_rows).map(|row| offsets.values[row * offsets.step]));
    }
    block.starts.clear();
    block.starts.extend((0..=n_rows).take_while(|_| n_entries > 0).map(|row| row * n_entries));
    block.dense.resize(n_rows * n_dense, 0.0);
    block.entries.columns.resize(n_rows * n_entries, 0);
    block.entries.values.resize(n_rows * n_entries, 0.0);

    let are_finite = all_finite(&block.offsets);
    are_finite && dispatch!(block.instruction_set, _ => place_tiles(design, &column, block))
}

#[inline(always)]
fn place_tiles<'a>(
    design: &Design,
    column: &dyn Fn(usize) -> Cells<'a>,
    block: &mut Block<'_>,
) -> bool {
    let (n_dense, n_entries) = (design.layout.dense.len(), design.layout.n_coded_entries);
    let (mut room, mut is_sound) = ([0.0; TILE], true);
    for first in (0..block.n_rows).step_by(TILE) {
        let rows = first..block.n_rows.min(first + TILE);
        let dense = &mut block.dense[rows.start * n_dense..rows.end * n_dense];
        let entries = rows.start * n_entries..rows.end * n_entries;
        let (mut next_dense, mut next_entry) = (usize::from(design.has_intercept()), 0);
        if design.has_intercept() {
            spread(&[1.0; TILE], dense, n_dense, 0);
        }
        for (product, span) in design.placed() {
            if let Some(sources) = product.plain_columns() {
                for (source, at) in sources.zip(span) {
                    let cells = column(source).tile(rows.clone(), &mut room);
                    let (shift, scale) = (design.shifts[at], design.scales[at]);
                    is_sound &= all_finite(cells);
                    for (placed, cell) in dense.chunks_exact_mut(n_dense).zip(cells) {
                        placed[next_dense] = (cell - shift) * scale;
                    }
                    next_dense += 1;
                }
                continue;
            }
            let (mut places, mut values) =
                ([span.start as u32; TILE], [design.scales[span.start]; TILE]);
            let mut stride = 1;
            for multiplier in &product.0 {
                match multiplier {
                    Multiplier::Numbers(sources) => {
                        let cells = column(sources.start).tile(rows.clone(), &mut room);
                        is_sound &= all_finite(cells);
                        values.iter_mut().zip(cells).for_each(|(value, cell)| *value *= cell);
                    }
                    Multiplier::Dummies(dummies) => {
                        let cells = column(dummies.column).tile(rows.clone(), &mut room);
                        is_sound &= dummies.multiply(cells, stride, &mut places, &mut values);
                    }
                }
                stride *= multiplier.width() as u32;
            }
            spread(&places, &mut block.entries.columns[entries.clone()], n_entries, next_entry);
            spread(&values, &mut block.entries.values[entries.clone()], n_entries, next_entry);
            next_entry += 1;
        }
    }
    is_sound
}

/// Writes one `column` of `rows` that are so `wide`.
#[inline(always)]
fn spread<T: Copy>(values: &[T; TILE], rows: &mut [T], wide: usize, column: usize) {
    rows.chunks_exact_mut(wide).zip(values).for_each(|(row, value)| row[column] = *value);
}

#[inline(always)]
fn all_finite(cells: &[f64]) -> bool {
    // Only an exponent of all ones carries into the top bit.
    cells.iter().fold(0, |faults, cell| faults | (cell.abs().to_bits() + (1 << 52))) >> 63 == 0
}
