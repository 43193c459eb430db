//! Finds the bins of many numbers among rising edges.

use crate::numeric::key_of;
use crate::runtime::exponential::ROUNDER;

/// Searches that take their steps together, so that none waits for its own last step.
const GROUP: usize = 8;

/// The cells of a [`Grid`]. The last is for missing values.
const N_CELLS: usize = 1024;
/// With more edges in a cell, or fewer in all, a binary search is as quick.
const MAX_IN_CELL: usize = 4;
const MIN_FOR_GRID: usize = 4;
/// The values that are searched in one go.
const BATCH: usize = 256;

/// A full binary search tree of edges. The children of place `i` are `2i` and `2i + 1`.
#[derive(Clone, Debug)]
pub(crate) struct EdgeTree {
    /// Invariant: there are `1 << depth` keys.
    keys: Box<[u64]>,
    depth: u32,
    n_edges: usize,
    grid: Option<Grid>,
}

/// Even cells over the range of the edges. A value is compared only with the edges of its cell.
#[derive(Clone, Debug)]
struct Grid {
    low: f64,
    cells_per_unit: f64,
    /// By cell, the number of edges in earlier ones.
    starts: Box<[u16; N_CELLS]>,
    /// And then NaN, which no value reaches.
    edges: Box<[f64]>,
    most_in_cell: usize,
}

impl Grid {
    /// `None` unless the edges are spread evenly enough.
    fn new(edges: &[f64]) -> Option<Self> {
        let finite = &edges[..edges.partition_point(|edge| edge.is_finite())];
        if finite.len() < MIN_FOR_GRID || edges.len() >= u16::MAX.into() {
            return None;
        }
        let mut grid = Self {
            low: finite[0],
            cells_per_unit: (N_CELLS - 2) as f64 / (finite[finite.len() - 1] - finite[0]),
            starts: Box::new([0; N_CELLS]),
            edges: edges.iter().copied().chain([f64::NAN; MAX_IN_CELL + 1]).collect(),
            most_in_cell: 0,
        };
        if !grid.cells_per_unit.is_normal() {
            return None;
        }
        finite.iter().for_each(|&edge| grid.starts[grid.cell(edge) as usize % N_CELLS] += 1);
        grid.most_in_cell = grid.starts.iter().copied().max()?.into();
        grid.starts.iter_mut().fold(0, |n_below, own| n_below + std::mem::replace(own, n_below));
        grid.starts[N_CELLS - 1] = edges.len() as u16 + 1;
        (grid.most_in_cell <= MAX_IN_CELL).then_some(grid)
    }

    /// In the low bits. It never falls as the value rises, whatever the rounding.
    #[inline(always)]
    fn cell(&self, value: f64) -> u64 {
        const LAST: f64 = (N_CELLS - 2) as f64;
        let place = (value - self.low) * self.cells_per_unit;
        let place = if place > 0.0 { place } else { 0.0 };
        let place = if place < LAST { place } else { LAST };
        (if value.is_nan() { LAST + 1.0 } else { place } + ROUNDER).to_bits()
    }

    #[inline(never)]
    fn search_all<const N: usize>(&self, values: &[f64], cells: &[u64], bins: &mut [u32]) {
        let (starts, edges) = (&*self.starts, &*self.edges);
        let n_starts = edges.len().saturating_sub(N - 1);
        for ((bin, value), &cell) in bins.iter_mut().zip(values).zip(cells) {
            let start = usize::from(starts[cell as usize % N_CELLS]);
            assert!(start < n_starts);
            *bin = (0..N)
                .fold(start as u32, |bin, next| bin + u32::from(*value >= edges[start + next]));
        }
    }
}

impl EdgeTree {
    pub(crate) fn new(edges: &[f64]) -> Self {
        let depth = (edges.len() + 1).next_power_of_two().ilog2();
        let key_at = |place: usize| {
            let level = place.max(1).ilog2();
            let rank = ((2 * place + 1) << depth >> (level + 1)).wrapping_sub((1 << depth) + 1);
            edges.get(rank).map_or(u64::MAX, |&edge| key_of(edge))
        };
        Self {
            keys: (0..1 << depth).map(key_at).collect(),
            depth,
            n_edges: edges.len(),
            grid: Grid::new(edges),
        }
    }

    /// Calls `visit(first, bins)` for batches of the values. A value's bin is the number of edges at
    /// or below it. That of NaN follows the last.
    #[inline(always)]
    pub(crate) fn for_batches(&self, values: &[f64], mut visit: impl FnMut(usize, &[u32])) {
        let (mut keys, mut bins) = ([0; BATCH], [0; BATCH]);
        for (first, values) in (0..).step_by(BATCH).zip(values.chunks(BATCH)) {
            if let Some(grid) = &self.grid {
                keys.iter_mut().zip(values).for_each(|(key, &value)| *key = grid.cell(value));
                match grid.most_in_cell {
                    1 => grid.search_all::<1>(values, &keys, &mut bins),
                    2 => grid.search_all::<2>(values, &keys, &mut bins),
                    _ => grid.search_all::<MAX_IN_CELL>(values, &keys, &mut bins),
                }
            } else {
                keys.iter_mut().zip(values).for_each(|(key, &value)| *key = key_of(value));
                self.search_all(&keys[..values.len().next_multiple_of(GROUP)], &mut bins);
                for (bin, value) in bins.iter_mut().zip(values) {
                    *bin = if value.is_nan() { self.n_edges as u32 + 1 } else { *bin };
                }
            }
            visit(first, &bins[..values.len()]);
        }
    }

    /// Not inlined into vector code, which would take the keys apart at every step.
    #[inline(never)]
    fn search_all(&self, keys: &[u64], bins: &mut [u32]) {
        for (keys, bins) in keys.as_chunks::<GROUP>().0.iter().zip(bins.as_chunks_mut().0) {
            *bins = self.search(keys).map(|bin| bin as u32);
        }
    }

    /// For a value that is not NaN.
    #[inline(always)]
    pub(crate) fn bin(&self, value: f64) -> usize {
        self.search(&[key_of(value)])[0]
    }

    #[inline(always)]
    fn search<const N: usize>(&self, keys: &[u64; N]) -> [usize; N] {
        let mut places = [1usize; N];
        for _ in 0..self.depth {
            for (place, key) in places.iter_mut().zip(keys) {
                // SAFETY: after fewer than `depth` steps, a place is below `1 << depth`.
                let edge = unsafe { self.keys.get_unchecked(*place) };
                *place = 2 * *place + usize::from(key >= edge);
            }
        }
        places.iter_mut().for_each(|place| *place -= 1 << self.depth);
        places
    }
}

#[cfg(test)]
mod tests {
    use super::EdgeTree;

    #[test]
    fn a_bin_counts_the_edges_at_or_below_the_value() {
        let sizes = [0, 1, 2, 3, 4, 7, 8, 254, 300, 1500, 3000, 5000];
        for (n_edges, last) in
            sizes.into_iter().flat_map(|n| [(n, None), (n, Some(1e9)), (n, Some(f64::INFINITY))])
        {
            let edges: Vec<f64> =
                (0..n_edges).map(|index| f64::from(index) - 3.0).chain(last).collect();
            let mut values: Vec<f64> = (-10..700).map(|step| f64::from(step) / 2.0).collect();
            values.extend([-0.0, f64::NAN, f64::MAX, f64::MIN, 5f64.next_down()]);
            let mut found = Vec::new();
            EdgeTree::new(&edges).for_batches(&values, |_, bins| found.extend_from_slice(bins));
            for (value, bin) in values.iter().zip(found) {
                let expected = edges.iter().filter(|&edge| edge <= value).count();
                assert_eq!(bin as usize, if value.is_nan() { edges.len() + 1 } else { expected });
            }
        }
    }
}
