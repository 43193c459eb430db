//! Where a column of numbers is cut into bins.

use crate::predictor::{EdgeTree, threshold_between};

/// The share of the edges that follow the range and not the quantiles. Quantiles alone would put a
/// long tail into one bin.
const RANGE_SHARE: f64 = 0.37;
/// Halvings in the search for the narrowest bins that are few enough.
const SEARCH_STEPS: usize = 7;

/// A distinct value, and how many rows have it.
pub(super) type Tally = (f64, usize);

/// Bin `b` holds the values from edge `b - 1` up to, but not including, edge `b`.
#[derive(Clone, Debug)]
pub(in crate::boosting) struct Cuts {
    edges: Vec<f64>,
    /// A value in the middle of each bin.
    centres: Vec<f64>,
    pub(in crate::boosting) tree: EdgeTree,
}

impl Cuts {
    /// `tallies` rise, and there is at least one. If they are few enough, each has a bin of its own.
    pub(in crate::boosting) fn new(tallies: &[Tally], max_bins: usize) -> Self {
        let starts = if tallies.len() <= max_bins {
            (0..tallies.len()).collect()
        } else {
            starts_of_bins(tallies, max_bins)
        };
        let edge = |&start: &usize| threshold_between([tallies[start - 1].0, tallies[start].0]);
        let edges: Vec<f64> = starts[1..].iter().map(edge).collect();
        let ends = starts[1..].iter().copied().chain([tallies.len()]);
        let centres = starts.iter().zip(ends).map(|(start, end)| tallies[(start + end) / 2].0);
        Self { tree: EdgeTree::new(&edges), centres: centres.collect(), edges }
    }

    pub(in crate::boosting) fn n_bins(&self) -> usize {
        self.centres.len()
    }

    /// The values below this are those of the bins up to `bin`.
    pub(in crate::boosting) fn threshold_above(&self, bin: usize) -> f64 {
        self.edges.get(bin).copied().unwrap_or(f64::INFINITY)
    }

    /// The last bin that lies below the midpoint of two bins.
    pub(in crate::boosting) fn last_below_middle(&self, low: usize, high: usize) -> usize {
        let middle = threshold_between([self.centres[low], self.centres[high]]);
        self.centres.partition_point(|&centre| centre < middle) - 1
    }
}

/// The distinct ones of `values`, which are not NaN, and of `n_zeros` further zeros.
pub(super) fn tally(values: &mut [f64], n_zeros: usize) -> Vec<Tally> {
    // Integers sort much sooner. To flip all but the sign of a negative one is its own inverse.
    let bits: &mut [i64] = bytemuck::cast_slice_mut(values);
    let flip =
        |bits: &mut [i64]| bits.iter_mut().for_each(|bits| *bits ^= (*bits >> 63) & i64::MAX);
    flip(bits);
    bits.sort_unstable();
    flip(bits);
    let mut tallies =
        Vec::with_capacity(1 + values.windows(2).filter(|pair| pair[0] != pair[1]).count());
    tallies.extend(values.chunk_by(|a, b| a == b).map(|equal| (equal[0] + 0.0, equal.len())));
    if n_zeros > 0 {
        tallies.insert(tallies.partition_point(|&(value, _)| value < 0.0), (0.0, n_zeros));
    }
    tallies
}

/// The same counts, rising, with each value once.
pub(in crate::boosting) fn merged(mut tallies: Vec<Tally>) -> Vec<Tally> {
    tallies.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let sum = |equal: &[Tally]| (equal[0].0 + 0.0, equal.iter().map(|tally| tally.1).sum());
    tallies.chunk_by(|a, b| a.0 == b.0).map(sum).collect()
}

/// The first tally of each bin. Bins are equally wide by a measure that mixes rank and value, but
/// a gap or a tie that is wider than a bin uses up only one.
fn starts_of_bins(tallies: &[Tally], max_bins: usize) -> Vec<usize> {
    let n_rows: usize = tallies.iter().map(|&(_, count)| count).sum();
    // Halved, so that the range cannot overflow.
    let (min, max) = (tallies[0].0 / 2.0, tallies[tallies.len() - 1].0 / 2.0);
    let range = (max - min).max(f64::MIN_POSITIVE);
    let (per_row, per_value) = ((1.0 - RANGE_SHARE) / n_rows as f64, RANGE_SHARE / range);
    let mut n_below = 0.0;
    let place = |&(value, count): &Tally| {
        let rank = n_below + count as f64 / 2.0;
        n_below += count as f64;
        per_row * rank + per_value * (value / 2.0 - min)
    };
    let places: Vec<f64> = tallies.iter().map(place).collect();
    let starts_for = |width: f64| -> Vec<usize> {
        let next = |&start: &usize| {
            let (later, end) = (&places[start..], places[start] + width);
            // A bin seldom has many times its share of the values, and a short search is quicker.
            let near = (4 * places.len() / max_bins).min(later.len() - 1);
            let searched = if later[near] < end { later } else { &later[..near] };
            let next = start + searched.partition_point(|&place| place < end);
            Some(next.max(start + 1)).filter(|&next| next < places.len())
        };
        std::iter::successors(Some(0), next).take(max_bins + 1).collect()
    };
    // The factor is irrational, so that evenly spaced values do not tie with the width.
    let (mut too_narrow, mut wide_enough) = (0f64, std::f64::consts::SQRT_2 / max_bins as f64);
    for _ in 0..SEARCH_STEPS {
        let width = too_narrow.midpoint(wide_enough);
        if starts_for(width).len() <= max_bins {
            wide_enough = width;
        } else {
            too_narrow = width;
        }
    }
    starts_for(wide_enough)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Stream;

    fn cuts_of(mut values: Vec<f64>, max_bins: usize) -> Cuts {
        Cuts::new(&tally(&mut values, 0), max_bins)
    }

    #[test]
    fn few_values_are_cut_midway() {
        let cuts = cuts_of(vec![10.0, 0.0, -0.0, 1.0, 1.0], 3);
        assert_eq!(cuts.edges, [0.5, 5.5]);
        assert_eq!([cuts.last_below_middle(0, 1), cuts.last_below_middle(0, 2)], [0, 1]);
    }

    #[test]
    fn outliers_and_ties_leave_the_bins_to_the_other_values() {
        let mut stream = Stream::new(1);
        let mut values: Vec<f64> = (0..5000).map(|_| 1.0 + stream.unit()).collect();
        values.extend([0.0; 20_000].into_iter().chain([1e9, f64::MAX]));
        for max_bins in [2, 16, 255] {
            let cuts = cuts_of(values.clone(), max_bins);
            assert!((max_bins * 9 / 10..=max_bins).contains(&cuts.n_bins()));
        }
        assert!(cuts_of(values, 255).edges[0] < 1.0);
    }

    #[test]
    fn a_long_tail_keeps_its_detail() {
        let values = (1..20_000).map(|rank| -(f64::from(rank) / 20_000.0).ln()).collect();
        // Quantiles alone would put 2 edges above the 99th percentile.
        assert!(cuts_of(values, 255).edges.iter().filter(|&&edge| edge > 4.6).count() > 20);
    }
}
