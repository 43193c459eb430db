//! Places a block a column at a time and without branches, for the designs that most models have.
//!
//! Every term with a factor gives each row one entry, which is a zero for a reference level. Rows of
//! one length spare the kernels a mispredicted branch for each.

use super::block::Block;
use super::design::Design;
use super::product::{Multiplier, Product};

/// One column of some rows.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    /// From the first row's.
    pub(super) values: &'a [f64],
    pub(super) step: usize,
}

impl Cells<'_> {
    #[inline(always)]
    fn get(self, row: usize) -> f64 {
        self.values[row * self.step]
    }
}

/// Whether a design's terms, with these `scales`, can be placed so.
pub(super) fn suits(design: &Design) -> bool {
    let is_single = |one: &Multiplier| matches!(one, Multiplier::Dummies(_)) || one.width() == 1;
    let suits = |(product, span): (&Product, std::ops::Range<usize>)| {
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
    block.averaged.clear();
    block.in_empty_cells.clear();
    block.offsets.clear();
    if let Some(offsets) = design.offset().map(&column) {
        block.offsets.extend((0..n_rows).map(|row| offsets.get(row)));
    }
    block.starts.clear();
    block.starts.extend((0..=n_rows).take_while(|_| n_entries > 0).map(|row| row * n_entries));
    block.dense.resize(n_rows * n_dense, 0.0);
    block.entries.columns.resize(n_rows * n_entries, 0);
    block.entries.values.resize(n_rows * n_entries, 0.0);

    let mut is_sound = block.offsets.iter().all(|offset| offset.is_finite());
    let (mut next_dense, mut next_entry) = (usize::from(design.has_intercept()), 0);
    if design.has_intercept() {
        block.dense.chunks_exact_mut(n_dense).for_each(|row| row[0] = 1.0);
    }
    for (product, span) in design.placed() {
        if let Some(sources) = product.plain_columns() {
            for (source, at) in sources.zip(span) {
                let (cells, shift, scale) = (column(source), design.shifts[at], design.scales[at]);
                for (row, placed) in block.dense.chunks_exact_mut(n_dense).enumerate() {
                    placed[next_dense] = (cells.get(row) - shift) * scale;
                    is_sound &= cells.get(row).is_finite();
                }
                next_dense += 1;
            }
            continue;
        }
        let mut stride = 1;
        for (index, multiplier) in product.0.iter().enumerate() {
            let entries = block.entries.columns.chunks_exact_mut(n_entries);
            let entries = entries.zip(block.entries.values.chunks_exact_mut(n_entries)).enumerate();
            let (start, scale) = (span.start as u32, design.scales[span.start]);
            let multiply =
                |(places, values): (&mut [u32], &mut [f64]), position: u32, factor: f64| {
                    let (place, value) = (&mut places[next_entry], &mut values[next_entry]);
                    *place = if index == 0 { start } else { *place } + position * stride;
                    *value = if index == 0 { scale } else { *value } * factor;
                };
            match multiplier {
                Multiplier::Numbers(sources) => {
                    let cells = column(sources.start);
                    for (row, entry) in entries {
                        multiply(entry, 0, cells.get(row));
                        is_sound &= cells.get(row).is_finite();
                    }
                }
                Multiplier::Dummies(dummies) => {
                    let cells = column(dummies.column);
                    for (row, entry) in entries {
                        let (position, is_dummy, is_known) = dummies.decode(cells.get(row));
                        multiply(entry, position, f64::from(u8::from(is_dummy)));
                        is_sound &= is_known;
                    }
                }
            }
            stride *= multiplier.width() as u32;
        }
        next_entry += 1;
    }
    is_sound
}
