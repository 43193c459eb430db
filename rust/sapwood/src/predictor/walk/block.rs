//! Rows in the form that walks compare with thresholds.

use std::ops::Range;

use crate::data::Gaps;
use crate::predictor::link::Link;
use crate::predictor::rounding::round;
use crate::predictor::tree::Tree;
use crate::runtime::parallel;
use crate::{ColumnKind, Control, Features, InstructionSet, Result, Schema, UNSEEN};

/// So few rows are predicted on the calling thread, each down many trees at once.
pub const FEW_ROWS: usize = 16;

/// The code of a gap or of an unseen level.
const NO_LEVEL: u32 = u32::MAX;
/// With more unordered columns, rewriting them all for each tree would cost more than it saves.
const MAX_TO_RECODE: usize = 32;

/// Consecutive rows of a table, checked and rounded.
#[derive(Default)]
pub(crate) struct Block {
    /// NaN sends a step to the exact rule. It stands for gaps, for unseen levels, and until
    /// [`Self::recode`] for all levels that have no order.
    pub(super) values: Vec<f32>,
    /// For each column, the codes of its levels if they have no order; otherwise empty.
    pub(super) codes: Vec<Vec<u32>>,
    n_unordered: usize,
    pub(super) width: usize,
    first_row: usize,
    pub(super) n_rows: usize,
    buffer: Vec<f64>,
    pub(super) instruction_set: InstructionSet,
}

impl Block {
    /// How many rows to send through one tree before the next. Each block reads every tree from
    /// memory, and each tree reads the block, so the two should be of like cost.
    pub(crate) fn rows_for(x: &Features<'_>, trees: &[Tree]) -> usize {
        let bytes = (192 * trees[0].nodes.len()).clamp(512 << 10, 16 << 20);
        let most = (bytes / (4 * x.n_columns() + 8)).max(FEW_ROWS);
        let pieces =
            x.n_rows().div_ceil(most).next_multiple_of(rayon::current_num_threads()).max(1);
        x.n_rows().div_ceil(pieces).max(FEW_ROWS)
    }

    pub(crate) fn load(
        &mut self,
        x: &Features<'_>,
        schema: &Schema,
        rows: Range<usize>,
        control: &Control,
    ) -> Result<()> {
        let (n_rows, width) = (rows.len(), x.n_columns());
        (self.width, self.first_row, self.instruction_set) =
            (width, rows.start, control.instruction_set());
        self.n_rows = n_rows;
        self.values.clear();
        self.values.reserve(n_rows * width);
        for part in parallel::blocks(rows, x.cached_rows()) {
            let cells = x.rows(part.clone(), &mut self.buffer);
            schema.check_rows(cells, part.start, Gaps::Used)?;
            self.values.extend(cells.iter().map(|&value| round(value)));
        }
        self.n_unordered = 0;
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
                self.n_unordered += 1;
            } else {
                values.filter(|code| f64::from(**code) == UNSEEN).for_each(|code| *code = f32::NAN);
            }
        }
        Ok(())
    }

    /// Gives the levels in `rows` their positions in the orders of a tree, which its thresholds refer to.
    pub(super) fn recode(&mut self, tree: &Tree, rows: &[u32]) {
        for order in tree.orders.iter().filter(|_| self.n_unordered <= MAX_TO_RECODE) {
            let (codes, values) =
                (&self.codes[order.column as usize], &mut self.values[order.column as usize..]);
            for row in rows.iter().map(|&row| row as usize) {
                let position =
                    order.positions.get(codes[row] as usize).filter(|&&position| position > 0);
                values[row * self.width] = position.map_or(f32::NAN, |&position| position as f32);
            }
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
        let column = tree.nodes[split.index()].column as usize;
        let value = match self.codes.get(column).and_then(|codes| codes.get(row)) {
            Some(&code) if code != NO_LEVEL => f64::from(code),
            _ => x.get(self.first_row + row, column),
        };
        !tree.goes_left(split.index(), value)
    }
}
