//! One number for each bucket.

use fearless_simd::{Simd, i32x4, i32x8, prelude::*};

use super::grid::{Grid, MAX_BUCKETS};
use crate::runtime::vector::{self, WIDTH};

#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Bins<T>(pub(crate) [T; MAX_BUCKETS]);

impl<T: Copy + Default> Default for Bins<T> {
    fn default() -> Self {
        Self([T::default(); MAX_BUCKETS])
    }
}

impl Bins<i32> {
    /// Adds each count to the bucket of the key beside it.
    #[inline(always)]
    pub(crate) fn add<S: Simd>(&mut self, simd: S, grid: Grid, keys: &[i32], counts: &[i32]) {
        let min_key = grid.first_key(1) - 1;
        if keys.len() >= 128
            && keys[..32].iter().map(|&key| u32::from(key == min_key)).sum::<u32>() >= 24
        {
            self.add_sparse(simd, grid, keys, counts, min_key);
        } else {
            self.add_each(simd, grid, keys, counts);
        }
    }

    #[inline(always)]
    fn add_each<S: Simd>(&mut self, simd: S, grid: Grid, keys: &[i32], counts: &[i32]) {
        grid.for_each(
            simd,
            keys,
            counts,
            #[inline(always)]
            |_, bucket, count| self.0[bucket] += count,
        );
    }

    /// Where most keys are `min_key`. Adding those one by one would wait on one bin.
    #[inline(always)]
    fn add_sparse<S: Simd>(
        &mut self,
        simd: S,
        grid: Grid,
        keys: &[i32],
        counts: &[i32],
        min_key: i32,
    ) {
        let (key_words, last_keys) = keys.as_chunks::<64>();
        let (count_words, last_counts) = counts.as_chunks::<64>();
        let mut common = i32x8::splat(simd, 0);
        for (keys, counts) in key_words.iter().zip(count_words) {
            let mut others = 0;
            for at in vector::starts(64) {
                let is_min_key = vector::load(simd, keys, at).simd_eq(min_key);
                common += vector::keep(is_min_key, vector::load(simd, counts, at));
                others |= (!is_min_key).to_bitmask() << at;
            }
            while others != 0 {
                let index = others.trailing_zeros() as usize;
                self.0[grid.bucket(keys[index])] += counts[index];
                others &= others - 1;
            }
        }
        self.0[0] += common.reduce_sum();
        self.add_each(simd, grid, last_keys, last_counts);
    }

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S, start: usize) -> i32x8<S> {
        vector::load(simd, &self.0, start)
    }

    /// For running sums: that of all earlier buckets.
    #[inline(always)]
    pub(crate) fn before(&self, bucket: usize) -> i32 {
        if bucket == 0 { 0 } else { self.0[bucket - 1] }
    }

    /// Clears eight bins. Returns what they held, and its running sum on top of `carry`.
    #[inline(always)]
    pub(crate) fn drain<S: Simd>(
        &mut self,
        simd: S,
        start: usize,
        carry: &mut i32x8<S>,
    ) -> (i32x8<S>, i32x8<S>) {
        let own = self.load(simd, start);
        let zero = i32x8::splat(simd, 0);
        vector::store(zero, &mut self.0, start);
        let mut sums = own + zero.slide_within_blocks::<3>(own);
        sums += zero.slide_within_blocks::<2>(sums);
        sums += zero.split().0.combine(i32x4::splat(simd, sums[3]));
        let prefix = sums + *carry;
        *carry += i32x8::splat(simd, sums[WIDTH - 1]);
        (own, prefix)
    }
}
