//! Rows in the form that walks compare with thresholds.

use std::ops::Range;
use std::sync::Arc;

use super::sparse::StoredCells;
use crate::data::MissingValues;
use crate::predictor::link::Link;
use crate::predictor::rounding::round;
use crate::predictor::tree::Tree;
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{ColumnKind, Control, Features, InstructionSet, Result, Schema, UNSEEN};

/// So few rows are predicted on the calling thread, each down many trees at once.
pub const FEW_ROWS: usize = 16;

/// The code of a missing value or of an unseen level.
const NO_LEVEL: u32 = u32::MAX;
/// With more orders in a tree, applying them all would cost more than it saves.
const MAX_TO_RECODE: usize = 32;
/// The most bytes of sums that a block holds for its rows.
const MAX_SUM_BYTES: usize = 8 << 20;

/// What a block's values hold for an unordered column.
#[derive(Clone, Default)]
enum Recoded {
    #[default]
    No,
    /// Positions in earlier trees' orders.
    Partly,
    Wholly(Arc<[u32]>),
}

/// Consecutive rows of a table, checked and rounded.
#[derive(Default)]
pub(crate) struct Block {
    /// NaN sends a step to the exact rule. It stands for missing values, for unseen levels, and
    /// until [`Self::recode`] for all levels that have no order.
    pub(super) values: Vec<f32>,
    /// For each column, the codes of its levels if they have no order; otherwise empty.
    pub(super) codes: Vec<Vec<u32>>,
    recoded: Vec<Recoded>,
    /// For a sparse table, in place of the above.
    pub(super) stored: Option<StoredCells>,
    pub(super) width: usize,
    first_row: usize,
    pub(super) n_rows: usize,
    buffer: Vec<f64>,
    pub(super) instruction_set: InstructionSet,
}

impl Block {
    /// How many rows to send through one tree before the next. Each block reads every tree from
    /// memory, and each tree reads the block, so the two should be of like cost.
    pub(crate) fn rows_for(x: &Features<'_>, tree: &Tree, channels: usize) -> usize {
        let bytes = (192 * tree.nodes.len()).clamp(512 << 10, 16 << 20);
        // Of a sparse row, a split reads one bit.
        let bytes_per_row = if x.sparse().is_some() { 128 } else { 4 * x.n_columns() + 8 };
        let max_rows = (bytes / bytes_per_row).min(MAX_SUM_BYTES / (8 * channels)).max(FEW_ROWS);
        let pieces =
            x.n_rows().div_ceil(max_rows).next_multiple_of(rayon::current_num_threads()).max(1);
        x.n_rows().div_ceil(pieces).max(FEW_ROWS)
    }

    pub(crate) fn load(
        &mut self,
        x: &Features<'_>,
        schema: &Schema,
        rows: Range<usize>,
        control: &Control,
    ) -> Result<()> {
        let width = x.n_columns();
        self.width = width;
        self.first_row = rows.start;
        self.n_rows = rows.len();
        self.instruction_set = control.instruction_set();
        self.stored = None;
        if let Some(sparse) = x.sparse() {
            let checked = x.slice_rows(rows.clone())?.check(schema, MissingValues::Used, control);
            checked.map_err(|error| error.counted_from(rows.start))?;
            self.stored = Some(StoredCells::new(sparse.by_row()?, rows));
            return Ok(());
        }
        self.values.resize(rows.len() * width, 0.0);
        let by_part = self.values.chunks_mut((x.cached_rows() * width).max(1));
        for (part, values) in parallel::blocks(rows, x.cached_rows()).zip(by_part) {
            let cells = x.rows(part.clone(), &mut self.buffer);
            schema.check_rows(cells, part.start, MissingValues::Used)?;
            dispatch!(self.instruction_set, _ => {
                for (value, &cell) in values.iter_mut().zip(cells) {
                    *value = round(cell);
                }
            });
        }
        self.recoded.clear();
        for (index, column) in
            schema.columns.iter().enumerate().filter(|(_, column)| column.is_categorical())
        {
            let values = self.values.iter_mut().skip(index).step_by(width);
            if column.kind == ColumnKind::Category {
                self.codes.resize(width, Vec::new());
                self.codes[index] = values
                    .map(|value| match std::mem::replace(value, f32::NAN) {
                        code @ 0.0.. => code as u32,
                        _ => NO_LEVEL,
                    })
                    .collect();
                self.recoded.resize(width, Recoded::No);
            } else {
                values.filter(|code| f64::from(**code) == UNSEEN).for_each(|code| *code = f32::NAN);
            }
        }
        Ok(())
    }

    /// Gives the levels in `rows` their positions in a tree's first order of each column, which its thresholds refer to.
    pub(super) fn recode(&mut self, tree: &Tree, rows: &[u32]) {
        for order in tree.orders.chunk_by(|a, b| a.column == b.column).map(|orders| &orders[0]) {
            let column = order.column as usize;
            let values = &mut self.values[column..];
            match &self.recoded[column] {
                Recoded::Wholly(applied) if Arc::ptr_eq(applied, &order.positions) => continue,
                // An order that trees share is applied once for them all.
                _ if tree.orders.len() <= MAX_TO_RECODE
                    || Arc::strong_count(&order.positions) > 1 => {}
                Recoded::No => continue,
                _ => {
                    values.iter_mut().step_by(self.width).for_each(|value| *value = f32::NAN);
                    self.recoded[column] = Recoded::No;
                    continue;
                }
            }
            let codes = &self.codes[column];
            for row in rows.iter().map(|&row| row as usize) {
                let position =
                    order.positions.get(codes[row] as usize).filter(|&&position| position > 0);
                values[row * self.width] = position.map_or(f32::NAN, |&position| position as f32);
            }
            self.recoded[column] = if rows.len() == self.n_rows {
                Recoded::Wholly(order.positions.clone())
            } else {
                Recoded::Partly
            };
        }
    }

    /// The rows of the table that it holds.
    pub(crate) fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.n_rows
    }

    /// Whether a row goes right at a split that rounded values leave open.
    #[cold]
    #[inline(never)]
    pub(super) fn goes_right(
        &self,
        x: &Features<'_>,
        tree: &Tree,
        split: Link,
        row: usize,
    ) -> bool {
        let column = tree.nodes[split.index()].column();
        let value = match self.codes.get(column).and_then(|codes| codes.get(row)) {
            Some(&code) if code != NO_LEVEL => f64::from(code),
            _ => x.get(self.first_row + row, column),
        };
        !tree.goes_left(split.index(), value)
    }
}
