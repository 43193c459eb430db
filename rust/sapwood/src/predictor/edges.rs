//! Finds the bins of many numbers among rising edges.

/// Searches that take their steps together, so that none waits for its own last step.
const GROUP: usize = 8;

/// A full binary search tree of edges. The children of place `i` are `2i` and `2i + 1`.
#[derive(Clone, Debug)]
pub(crate) struct EdgeTree {
    /// Invariant: there are `1 << depth` keys.
    keys: Box<[u64]>,
    depth: u32,
}

/// An integer that sorts as the value does, and is quicker to compare.
#[inline(always)]
fn key_of(value: f64) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

impl EdgeTree {
    pub(crate) fn new(edges: &[f64]) -> Self {
        let depth = (edges.len() + 1).next_power_of_two().ilog2();
        let key_at = |place: usize| {
            let level = place.max(1).ilog2();
            let rank = ((2 * place + 1) << depth >> (level + 1)).wrapping_sub((1 << depth) + 1);
            edges.get(rank).map_or(u64::MAX, |&edge| key_of(edge))
        };
        Self { keys: (0..1 << depth).map(key_at).collect(), depth }
    }

    /// Calls `visit(index, bin)` for each value. Its bin is the number of edges at or below it, or
    /// `missing_bin` for NaN.
    #[inline(always)]
    pub(crate) fn for_each_bin(
        &self,
        values: &[f64],
        missing_bin: usize,
        mut visit: impl FnMut(usize, usize),
    ) {
        const BATCH: usize = 256;
        let (mut keys, mut bins) = ([0; BATCH], [0; BATCH]);
        for (first, values) in (0..).step_by(BATCH).zip(values.chunks(BATCH)) {
            keys.iter_mut().zip(values).for_each(|(key, &value)| *key = key_of(value));
            self.search_all(&keys[..values.len().next_multiple_of(GROUP)], &mut bins);
            for (bin, value) in bins.iter_mut().zip(values) {
                *bin = if value.is_nan() { missing_bin } else { *bin };
            }
            (first..).zip(&bins[..values.len()]).for_each(|(index, &bin)| visit(index, bin));
        }
    }

    /// Not inlined into vector code, which would take the keys apart at every step.
    #[inline(never)]
    fn search_all(&self, keys: &[u64], bins: &mut [usize]) {
        for (keys, bins) in keys.as_chunks::<GROUP>().0.iter().zip(bins.as_chunks_mut().0) {
            *bins = self.search(keys);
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
        for n_edges in [0, 1, 2, 3, 4, 7, 8, 254, 300] {
            let edges: Vec<f64> = (0..n_edges).map(|index| f64::from(index) - 3.0).collect();
            let mut values: Vec<f64> = (-10..700).map(|step| f64::from(step) / 2.0).collect();
            values.extend([-0.0, f64::NAN, f64::MAX]);
            let mut found = vec![0; values.len()];
            EdgeTree::new(&edges).for_each_bin(&values, 999, |index, bin| found[index] = bin);
            for (value, bin) in values.iter().zip(found) {
                let expected = edges.iter().filter(|&edge| edge <= value).count();
                assert_eq!(bin, if value.is_nan() { 999 } else { expected });
            }
        }
    }
}
