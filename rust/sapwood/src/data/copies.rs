//! Finds rows that are copies of each other, as oversampling and careless joins leave them.
//!
//! A fold that holds out one copy and trains on another scores far too well. But in a table of a few
//! discrete columns, independent rows are often equal too, and to keep those together would score
//! too badly. So equal rows are copies only if chance would hardly have made them equal, and if such
//! rows differ in their targets far less often than any two rows do.

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHasher};

use super::{Dataset, Target};
use crate::runtime::parallel;

/// Rows are equal by chance if independent columns would give so many like them.
const MAX_EXPECTED_TWINS: f64 = 0.05;
/// Rows that are improbably equal to an earlier one may differ from its target so often, as a share
/// of what chance would give. With a rare class, even independent rows nearly always agree.
const MAX_DISAGREEMENT: f64 = 0.1;
/// With a smaller share of copies, the folds leak too little to matter.
const MIN_SHARE: f64 = 0.005;
/// The frequencies of values come from about so many rows.
const SAMPLE_ROWS: usize = 20_000;
/// The evidence of so many columns is enough.
const MAX_COLUMNS: usize = 256;

fn bits(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

impl Dataset<'_> {
    /// For each row, the first row of which it is a copy, or itself. `None` if there are hardly any
    /// copies. Rows of no weight are never copies.
    pub fn copies(&self) -> Option<Vec<u32>> {
        let live: Vec<usize> = (0..self.n_rows()).filter(|&row| self.weight(row) > 0.0).collect();
        let hashes = self.row_hashes();
        let mut keyed: Vec<(u64, u32)> =
            live.iter().map(|&row| (hashes[row], row as u32)).collect();
        parallel::sort(&mut keyed);
        let sets: Vec<&[(u64, u32)]> =
            keyed.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > 1).collect();
        let is_enough = |n_copies: usize| n_copies as f64 >= MIN_SHARE * live.len() as f64;
        if !is_enough(sets.iter().map(|set| set.len() - 1).sum()) {
            return None;
        }
        let firsts: Vec<usize> = sets.iter().map(|set| set[0].1 as usize).collect();
        let expected = self.expected_twins(&firsts, &live);
        let target = |row: u32| match &self.target {
            Target::Values(values) => values[row as usize],
            Target::Classes(codes) => codes[row as usize].into(),
        };
        let share_of_target = frequencies(&live, |row| target(row as u32));
        let mut originals: Vec<u32> = (0..self.n_rows() as u32).collect();
        let (mut n_improbable, mut n_copies, mut n_unlike_by_chance) = (0, 0, 0.0);
        for (set, _) in sets.iter().zip(expected).filter(|set| set.1 < MAX_EXPECTED_TWINS) {
            n_improbable += set.len() - 1;
            n_unlike_by_chance +=
                (set.len() - 1) as f64 * (1.0 - share_of_target(target(set[0].1)));
            for &(_, row) in set[1..].iter().filter(|own| target(own.1) == target(set[0].1)) {
                originals[row as usize] = set[0].1;
                n_copies += 1;
            }
        }
        let agree = (n_improbable - n_copies) as f64 <= MAX_DISAGREEMENT * n_unlike_by_chance;
        (is_enough(n_copies) && agree).then_some(originals)
    }

    /// Of the cells that are not zero, so that a sparse table is read by its entries.
    fn row_hashes(&self) -> Vec<u64> {
        fn hash(cells: impl Iterator<Item = (usize, f64)>) -> u64 {
            let mut hasher = FxHasher::default();
            for (column, value) in cells.filter(|cell| cell.1 != 0.0) {
                // The multiplication of this hash carries only upwards, and floats differ at the top.
                hasher.write_u64(crate::runtime::random::derive(bits(value), column as u64));
            }
            hasher.finish()
        }
        if let Some(Ok(by_row)) = self.features.sparse().map(|sparse| sparse.by_row()) {
            let of_line = |(columns, values): (&[u32], &[f64])| {
                hash(columns.iter().map(|&c| c as usize).zip(values.iter().copied()))
            };
            return by_row.lines().map(of_line).collect();
        }
        let of_block = |rows: Range<usize>| -> Vec<u64> {
            let mut buffer = Vec::new();
            let cells =
                self.features.rows(rows, &mut buffer).chunks_exact(self.features.n_columns());
            cells.map(|row| hash(row.iter().copied().enumerate())).collect()
        };
        let blocks = parallel::blocks(0..self.n_rows(), 16 * self.features.cached_rows());
        parallel::map_if(true, blocks.collect(), of_block).concat()
    }

    /// For each of `rows`, how many of the `live` ones would equal it if the columns were independent.
    fn expected_twins(&self, rows: &[usize], live: &[usize]) -> Vec<f64> {
        let mut expected = vec![live.len() as f64; rows.len()];
        let n_columns = self.features.n_columns();
        for column in (0..n_columns).step_by(n_columns.div_ceil(MAX_COLUMNS)) {
            let share_of = frequencies(live, |row| self.features.get(row, column));
            for (expected, &row) in expected.iter_mut().zip(rows) {
                *expected *= share_of(self.features.get(row, column));
            }
        }
        expected
    }
}

/// Gives the share of a sample of `rows` that have a value, which counts at least once.
fn frequencies(rows: &[usize], value_of: impl Fn(usize) -> f64) -> impl Fn(f64) -> f64 {
    let sample = rows.iter().step_by(rows.len().div_ceil(SAMPLE_ROWS));
    let (n_sampled, mut counts) = (sample.len() as f64, FxHashMap::<u64, usize>::default());
    sample.for_each(|&row| *counts.entry(bits(value_of(row))).or_default() += 1);
    move |value| counts.get(&bits(value)).copied().unwrap_or(1) as f64 / n_sampled
}
