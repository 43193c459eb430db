//! Spreads a target evenly over the parts of a split, whether it holds classes or numbers.

use super::draws::Draws;
use crate::runtime::parallel;

const MAX_BINS: usize = 10;
const MIN_BIN_ROWS: usize = 10;
/// Numbers are taken for class labels if the median one has so many rows.
const MIN_CLASS_ROWS: usize = 3;
/// Keys below this, such as classes, are ranked with no sort.
const MAX_COUNTED_KEY: u64 = 256;

/// How many times each code occurs.
pub(super) fn counts_of(codes: &[u32]) -> Vec<usize> {
    let mut counts = vec![0; codes.iter().max().map_or(0, |&max| max as usize + 1)];
    codes.iter().for_each(|&code| counts[code as usize] += 1);
    counts
}

/// The positions of the keys, from the least key to the greatest. Equal ones keep their order.
pub(super) fn order_of(keys: impl IntoIterator<Item = u64>) -> Vec<usize> {
    let mut pairs: Vec<(u64, usize)> = keys.into_iter().zip(0..).collect();
    parallel::sort(&mut pairs);
    pairs.into_iter().map(|(_, position)| position).collect()
}

/// Each key's rank among the distinct ones.
pub(super) fn ranks_of(keys: &[u64]) -> Vec<u32> {
    if keys.iter().all(|&key| key < MAX_COUNTED_KEY) {
        let mut ranks = vec![0; MAX_COUNTED_KEY as usize + 1];
        keys.iter().for_each(|&key| ranks[key as usize + 1] = 1);
        (1..ranks.len()).for_each(|key| ranks[key] += ranks[key - 1]);
        return keys.iter().map(|&key| ranks[key as usize]).collect();
    }
    let mut ranks = vec![0; keys.len()];
    for pair in order_of(keys.iter().copied()).windows(2) {
        ranks[pair[1]] = ranks[pair[0]] + u32::from(keys[pair[0]] != keys[pair[1]]);
    }
    ranks
}

#[derive(Clone, Debug)]
pub(super) struct Strata {
    /// Each row's rank among the distinct values.
    pub(super) ranks: Vec<u32>,
    /// The quantile bin of each distinct value.
    bins: Vec<u32>,
    /// Whether the values look like measurements, and not like classes.
    are_measurements: bool,
}

impl Strata {
    pub(super) fn new(ranks: Vec<u32>, is_text: bool) -> Self {
        let (n_rows, mut counts) = (ranks.len(), counts_of(&ranks));
        let n_bins = (n_rows / MIN_BIN_ROWS).clamp(1, MAX_BINS);
        let mut n_below = 0;
        let bin = |&count: &usize| {
            let middle = n_below + count.saturating_sub(1) / 2;
            n_below += count;
            (middle * n_bins / n_rows) as u32
        };
        let bins = counts.iter().map(bin).collect();
        let n_values = counts.len();
        counts.sort_unstable();
        let are_measurements = !is_text
            && n_values > MAX_BINS
            && counts[(n_values - 1) / 2] + counts[n_values / 2] < 2 * MIN_CLASS_ROWS;
        Self { ranks, bins, are_measurements }
    }

    /// One stratum for each row: its class, or its bin if the values are measurements.
    pub(super) fn coarse(&self) -> Vec<u32> {
        let stratum =
            |&rank: &u32| if self.are_measurements { self.bins[rank as usize] } else { rank };
        self.ranks.iter().map(stratum).collect()
    }

    /// The rows in a random order that keeps each bin together, and each value within it.
    ///
    /// Evenly spaced picks from it give every bin and every value its share, to within one row.
    /// Values are shuffled too, or one that is rare would land in the same part for every seed.
    pub(super) fn shuffled_rows(&self, draws: &mut Draws) -> Vec<usize> {
        const DRAW_BITS: u32 = 53;
        let scale = (1u64 << DRAW_BITS) as f64;
        let own: Vec<u64> = self.ranks.iter().map(|_| (draws.unit() * scale) as u64).collect();
        // A value takes the draw of its first row.
        let mut value_keys = vec![0; self.bins.len()];
        for (&rank, &draw) in self.ranks.iter().zip(&own).rev() {
            value_keys[rank as usize] = u64::from(self.bins[rank as usize]) << DRAW_BITS | draw;
        }
        let mut rows: Vec<(u64, u64, usize)> = (self.ranks.iter().zip(own).enumerate())
            .map(|(row, (&rank, draw))| (value_keys[rank as usize], draw, row))
            .collect();
        parallel::sort(&mut rows);
        rows.into_iter().map(|(.., row)| row).collect()
    }
}
