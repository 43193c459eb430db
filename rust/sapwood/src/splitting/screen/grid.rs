//! Divides a range of keys into buckets.

use fearless_simd::{Simd, i32x8, prelude::*};

use crate::runtime::vector::WIDTH;
use crate::splitting::keys::KeyedColumn;

pub(crate) const MAX_BUCKETS: usize = 256;

/// How one keyed column's keys map to buckets.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grid {
    origin: i32,
    pub(super) shift: u32,
    /// Rounded up to whole vectors.
    pub(crate) n_buckets: usize,
}

impl Grid {
    #[inline(always)]
    pub(super) fn new(keyed: &KeyedColumn, n_samples: usize) -> Self {
        let span = (keyed.max - keyed.min) as usize;
        // A bucket for every key leaves nothing to refine, which is worth some empty ones.
        let shift = if span < n_samples.min(MAX_BUCKETS) {
            0
        } else {
            usize::BITS - (span / n_samples.clamp(15, MAX_BUCKETS - 1)).leading_zeros()
        };
        // The least key gets a bucket of its own, since it is often a zero that most rows have.
        let lead = (1 << shift) - 1;
        Self {
            origin: keyed.min - lead as i32,
            shift,
            n_buckets: (((span + lead) >> shift) + 1).next_multiple_of(WIDTH),
        }
    }

    #[inline(always)]
    pub(crate) fn bucket(self, key: i32) -> usize {
        usize::from(((key - self.origin) >> self.shift) as u8)
    }

    /// Calls `add(lane, bucket, value)` for each key and the value beside it.
    #[inline(always)]
    pub(crate) fn for_each<S: Simd, T>(
        self,
        simd: S,
        keys: &[i32],
        values: &[T],
        mut add: impl FnMut(usize, usize, &T),
    ) {
        let (keys, last_keys) = keys.as_chunks::<WIDTH>();
        let (values, last_values) = values.as_chunks::<WIDTH>();
        for (keys, values) in keys.iter().zip(values) {
            // All eight are in registers first. A load between the additions would wait for them.
            let buckets = (i32x8::load_array_ref(simd, keys) - self.origin) >> self.shift;
            let pairs: [u64; 4] = bytemuck::cast(buckets.to_array());
            for (lane, value) in values.iter().enumerate() {
                add(lane, usize::from((pairs[lane / 2] >> (32 * (lane % 2))) as u8), value);
            }
        }
        last_keys.iter().zip(last_values).for_each(|(&key, value)| add(0, self.bucket(key), value));
    }

    #[inline(always)]
    pub(crate) fn first_key(self, bucket: usize) -> i32 {
        (i64::from(self.origin) + ((bucket as i64) << self.shift)).min(i32::MAX.into()) as i32
    }
}
