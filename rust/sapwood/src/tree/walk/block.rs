//! Rows in the form that walks compare with thresholds.

use std::ops::Range;

use super::FEW_ROWS;
use crate::data::Gaps;
use crate::runtime::parallel;
use crate::tree::structure::{Link, Tree};
use crate::{ColumnKind, Control, Features, InstructionSet, Result, Schema, UNSEEN};

/// Keeps 21 bits of the fraction, and sets the next if any were lost. This keeps order, leaves the
/// codes of levels whole, and never makes a value equal to a threshold that lost no bits.
#[inline(always)]
fn round(value: f64) -> f32 {
    const LOST: u64 = (1 << 31) - 1;
    let bits = value.to_bits();
    let any_lost = ((bits & LOST) + LOST) & !LOST;
    f64::from_bits(bits & !LOST | any_lost >> 1) as f32
}

/// Values that round below this are below `threshold`, and those that round above it are not.
pub(crate) fn screen(threshold: f64) -> f32 {
    let rounded = round(threshold);
    // Whole numbers often equal a threshold. A step down sends them right with no tie to settle.
    let is_exact = rounded.is_normal() && threshold.to_bits().trailing_zeros() >= 31;
    if is_exact { rounded.next_down() } else { rounded }
}

/// The code of a gap or of an unseen level.
const NO_LEVEL: u32 = u32::MAX;
/// With more unordered columns, rewriting them all for each tree would cost more than it saves.
const MOST_TO_RECODE: usize = 32;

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

    /// Gives the levels in `rows` their positions in the orders of a tree, which its screens compare.
    pub(super) fn recode(&mut self, tree: &Tree, rows: &[u32]) {
        for order in tree.orders.iter().filter(|_| self.n_unordered <= MOST_TO_RECODE) {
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

    /// Whether a row goes right at a split whose screen did not say.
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

#[cfg(test)]
mod tests {
    use super::{round, screen};

    #[test]
    fn a_screen_never_contradicts_its_threshold() {
        let centres = [0.0, 0.3, 1.0, 5.0, 2.5, 4_194_305.0, 1e-300, 1e-40, 1e300];
        let edges = [f32::MIN_POSITIVE, f32::MAX, f32::from_bits(1)].map(f64::from);
        let steps = [0, 1, 1 << 28, 1 << 29, 1 << 30, (1 << 31) - 1, 1 << 31, 3 << 30];
        let near = |centre: f64| {
            steps.map(|step| [centre.to_bits() + step, centre.to_bits().saturating_sub(step)])
        };
        let positive =
            centres.into_iter().chain(edges).flat_map(near).flatten().map(f64::from_bits);
        let values: Vec<f64> = positive.flat_map(|value| [value, -value]).collect();
        for &threshold in values.iter().chain(&[f64::INFINITY, f64::NEG_INFINITY]) {
            for &value in values.iter().filter(|&&value| round(value) != screen(threshold)) {
                assert_eq!(
                    round(value) < screen(threshold),
                    value < threshold,
                    "{value:e} at {threshold:e}"
                );
            }
        }
        assert!(round(5.0) > screen(5.0));
    }
}
