//! Rows in the form that walks compare with thresholds.

use std::ops::Range;

use super::FEW_ROWS;
use crate::data::Gaps;
use crate::runtime::parallel;
use crate::tree::structure::{Link, Tree};
use crate::{Control, Features, InstructionSet, Result, Schema, UNSEEN};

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

/// Consecutive rows of a table, checked and rounded, with NaN for unseen levels.
#[derive(Default)]
pub(crate) struct Block {
    pub(super) values: Vec<f32>,
    pub(super) width: usize,
    first_row: usize,
    /// `0..n_rows`, for callers that walk every row.
    pub(crate) every_row: Vec<u32>,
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
        self.every_row.clear();
        self.every_row.extend(0..n_rows as u32);
        self.values.clear();
        self.values.reserve(n_rows * width);
        for part in parallel::blocks(rows, x.cached_rows()) {
            let cells = x.rows(part.clone(), &mut self.buffer);
            schema.check_rows(cells, part.start, Gaps::Used)?;
            self.values.extend(cells.iter().map(|&value| round(value)));
        }
        for (index, _) in
            schema.columns.iter().enumerate().filter(|(_, column)| column.is_categorical())
        {
            let codes = self.values.iter_mut().skip(index).step_by(width);
            codes.filter(|code| f64::from(**code) == UNSEEN).for_each(|code| *code = f32::NAN);
        }
        Ok(())
    }

    /// The rows of the table that it holds.
    pub(crate) fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.every_row.len()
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
        let node = &tree.nodes[split.index()];
        let rounded = self.values[row * self.width + node.column as usize];
        // A split with no screen is on levels. NaN may stand for an unseen one.
        let value = if node.screen.is_nan() && !rounded.is_nan() {
            f64::from(rounded)
        } else {
            x.get(self.first_row + row, node.column as usize)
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
