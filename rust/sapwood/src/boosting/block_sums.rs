//! Sums of floats over the rows, with the same bits however the rows are divided.
//!
//! Each block of [`BLOCK_ROWS`] positions is summed in order, and the blocks in one binary tree.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::binning::BLOCK_ROWS;
use crate::runtime::parallel;

/// `N` sums over some consecutive blocks, as those of the fewest whole subtrees.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(bound = "[f64; N]: Serialize + serde::de::DeserializeOwned")]
pub(super) struct BlockSums<const N: usize>(Vec<(Range<usize>, [f64; N])>);

impl<const N: usize> BlockSums<N> {
    /// Of `numbers(row)` for `n_rows` that begin a block, at position `first`.
    #[inline]
    pub(super) fn of_rows(
        first: usize,
        n_rows: usize,
        numbers: impl Fn(usize) -> [f64; N],
    ) -> Self {
        let mut all = Self::default();
        for rows in parallel::blocks(0..n_rows, BLOCK_ROWS) {
            let mut sums = [0.0; N];
            rows.clone().for_each(|row| parallel::add_to(&mut sums, &numbers(row)));
            all.push(first + rows.start, sums);
        }
        all
    }

    /// Adds the block that begins at `position`.
    pub(super) fn push(&mut self, position: usize, sums: [f64; N]) {
        self.push_subtree(position / BLOCK_ROWS..position / BLOCK_ROWS + 1, sums);
    }

    pub(super) fn append(&mut self, later: Self) {
        later.0.into_iter().for_each(|(blocks, sums)| self.push_subtree(blocks, sums));
    }

    fn push_subtree(&mut self, mut blocks: Range<usize>, mut sums: [f64; N]) {
        while let Some((left, earlier)) = self.0.pop_if(|(left, _)| {
            *left == (blocks.start.wrapping_sub(blocks.len())..blocks.start)
                && left.start % (2 * left.len()) == 0
        }) {
            blocks.start = left.start;
            parallel::add_to(&mut sums, &earlier);
        }
        self.0.push((blocks, sums));
    }

    pub(super) fn total(&self) -> [f64; N] {
        let mut total = [0.0; N];
        self.0.iter().for_each(|(_, sums)| parallel::add_to(&mut total, sums));
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Stream;

    #[test]
    fn any_division_into_whole_blocks_gives_the_same_bits() {
        let mut stream = Stream::new(0);
        let numbers: Vec<f64> =
            (0..37 * BLOCK_ROWS + 5).map(|_| (30.0 * stream.unit()).exp()).collect();
        let of = |rows: Range<usize>| {
            BlockSums::of_rows(rows.start, rows.len(), |row| [numbers[rows.start + row]])
        };
        let whole = of(0..numbers.len()).total();
        assert!((whole[0] / numbers.iter().sum::<f64>() - 1.0).abs() < 1e-13);
        for n_blocks in 1..20 {
            let mut sums = BlockSums::default();
            parallel::blocks(0..numbers.len(), n_blocks * BLOCK_ROWS)
                .for_each(|rows| sums.append(of(rows)));
            assert_eq!(sums.total(), whole);
        }
    }
}
