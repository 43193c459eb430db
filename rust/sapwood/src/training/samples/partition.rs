//! The stable partition of a node's samples, in vectors.

use fearless_simd::{Simd, i32x8, prelude::*};

use super::Samples;
use crate::runtime::vector::{self, Picks, WIDTH};

/// The most planes that one pass partitions. There are always three or more.
const MAX_TOGETHER: usize = 6;

impl Samples {
    /// Moves the samples whose keys are below `cut` to the front of the range, keeping order on
    /// both sides. The range is a start and a length. `keys` is padded to whole vectors.
    #[inline(always)]
    pub(crate) fn partition<S: Simd>(
        &mut self,
        simd: S,
        (start, n): (usize, usize),
        keys: &[i32],
        cut: i32,
        right: &mut Vec<i32>,
    ) {
        if n <= WIDTH {
            // The next node's words count as going right, and so stay where they are.
            let order = Picks::new(simd, goes_left(simd, keys, cut, 0, n));
            let mut at = start;
            while at < self.words.len() {
                vector::store(
                    order.of(simd, vector::load(simd, &self.words, at)),
                    &mut self.words,
                    at,
                );
                at += self.stride;
            }
            return;
        }
        if right.len() < MAX_TOGETHER * self.stride {
            *right = vec![0; MAX_TOGETHER * self.stride];
        }
        let stride = self.stride;
        let mut first = 0;
        while first < self.n_planes {
            let words = &mut self.words[first * stride + start..];
            macro_rules! partition_planes {
                ($n_planes:literal) => {
                    partition_planes::<S, $n_planes>(simd, (words, right), stride, n, keys, cut)
                };
            }
            first += match self.n_planes - first {
                3 => partition_planes!(3),
                5 => partition_planes!(5),
                6 => partition_planes!(6),
                _ => partition_planes!(4),
            };
        }
    }
}

#[inline(always)]
fn goes_left<S: Simd>(simd: S, keys: &[i32], cut: i32, at: usize, n: usize) -> u64 {
    (vector::load(simd, keys, at).simd_lt(cut) & vector::before(simd, at, n)).to_bitmask()
}

/// Partitions the first `n` words of `N` planes, and returns `N`.
#[inline(always)]
fn partition_planes<S: Simd, const N: usize>(
    simd: S,
    (words, right): (&mut [i32], &mut [i32]),
    stride: usize,
    n: usize,
    keys: &[i32],
    cut: i32,
) -> usize {
    assert!((N - 1) * stride + n + WIDTH <= words.len().min(right.len()));
    let (words, right) = (words.as_mut_ptr(), right.as_mut_ptr());
    // SAFETY: every offset below is in one of `N` planes and at most `n`, as the assertion allows.
    let read = |from: *mut i32, plane: usize, at: usize| unsafe {
        from.add(plane * stride + at).cast::<[i32; WIDTH]>().read()
    };
    // SAFETY: as above.
    let write = |to: *mut i32, plane: usize, at: usize, chunk: [i32; WIDTH]| unsafe {
        to.add(plane * stride + at).cast::<[i32; WIDTH]>().write(chunk)
    };
    // Whole vectors are written, so the next node's first words are put back afterwards.
    let beyond: [_; N] = std::array::from_fn(|plane| read(words, plane, n));
    let mut n_left = 0;
    for at in vector::starts(n) {
        let is_left = goes_left(simd, keys, cut, at, n);
        let (to_left, to_right) = (Picks::new(simd, is_left), Picks::new(simd, !is_left));
        for plane in 0..N {
            let chunk = i32x8::load_array(simd, read(words, plane, at));
            write(words, plane, n_left, to_left.of(simd, chunk).to_array());
            write(right, plane, at - n_left, to_right.of(simd, chunk).to_array());
        }
        n_left += is_left.count_ones() as usize;
    }
    let mut at = 0;
    while n_left + at < n {
        (0..N).for_each(|plane| write(words, plane, n_left + at, read(right, plane, at)));
        at += WIDTH;
    }
    (0..N).for_each(|plane| write(words, plane, n, beyond[plane]));
    N
}
