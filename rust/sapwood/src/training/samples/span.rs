//! A view of the samples of one node.

use fearless_simd::{Simd, f64x8, i32x8, mask32x8, prelude::*};

use super::{COUNTS, ROWS, TARGET, halves};
use crate::runtime::vector::{self, WIDTH};

#[inline(always)]
fn from_halves<S: Simd>(low: i32x8<S>, high: i32x8<S>) -> f64x8<S> {
    let (first, second) = low.interleave(high);
    first.combine(second).bitcast()
}

/// The samples of one node.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub(super) words: &'a [i32],
    pub(super) stride: usize,
    pub(crate) len: usize,
    pub(super) n_planes: usize,
    pub(super) weight_scale: Option<f64>,
}

impl<'a> Span<'a> {
    /// A plane, with a vector of valid but foreign words after the node's own.
    #[inline(always)]
    pub(crate) fn plane(self, plane: usize) -> &'a [i32] {
        &self.words[plane * self.stride..][..self.len + WIDTH]
    }

    #[inline(always)]
    pub(crate) fn rows(self) -> &'a [i32] {
        self.plane(ROWS)
    }

    /// The vector of a plane at `at`. Lanes past the end repeat the first sample.
    #[inline(always)]
    pub(crate) fn padded<S: Simd>(self, simd: S, plane: usize, at: usize) -> i32x8<S> {
        let words = self.plane(plane);
        vector::before(simd, at, self.len)
            .select(vector::load(simd, words, at), i32x8::splat(simd, words[0]))
    }

    /// The [`Self::padded`] rows at `at`, each sure to be below `n_rows`.
    #[inline(always)]
    pub(crate) fn clamped_rows<S: Simd>(self, simd: S, at: usize, n_rows: usize) -> [u32; WIDTH] {
        assert!(n_rows > 0);
        self.padded(simd, ROWS, at).cast_unsigned().min(n_rows as u32 - 1).to_array()
    }

    #[inline(always)]
    pub(crate) fn counts(self) -> &'a [i32] {
        self.plane(COUNTS)
    }

    #[inline(always)]
    pub(crate) fn classes(self) -> &'a [i32] {
        self.plane(TARGET)
    }

    #[inline(always)]
    fn float(self, plane: usize, index: usize) -> f64 {
        let half = |plane: usize| u64::from(self.words[plane * self.stride + index] as u32);
        f64::from_bits(half(plane) | half(plane + 1) << 32)
    }

    #[inline(always)]
    pub(crate) fn value(self, index: usize) -> f64 {
        self.float(TARGET, index)
    }

    /// The values and counts of the vector at `at`. Lanes past the end repeat `filler` and count zero.
    #[inline(always)]
    pub(crate) fn values_and_counts<S: Simd>(
        self,
        simd: S,
        at: usize,
        filler: f64,
    ) -> (f64x8<S>, i32x8<S>) {
        let inside = vector::before(simd, at, self.len);
        let [low, high] = halves(filler);
        let low =
            inside.select(vector::load(simd, self.plane(TARGET), at), i32x8::splat(simd, low));
        let high =
            inside.select(vector::load(simd, self.plane(TARGET + 1), at), i32x8::splat(simd, high));
        (from_halves(low, high), vector::keep(inside, vector::load(simd, self.counts(), at)))
    }

    /// The weights, which are not whole, of the `chosen` lanes of the vector at `at`. Others are zero.
    #[inline(always)]
    pub(crate) fn real_weights<S: Simd>(self, simd: S, at: usize, chosen: mask32x8<S>) -> f64x8<S> {
        let low = vector::keep(chosen, vector::load(simd, self.plane(self.n_planes - 2), at));
        let high = vector::keep(chosen, vector::load(simd, self.plane(self.n_planes - 1), at));
        from_halves(low, high)
    }

    /// The sum of [`Self::real_weights`], where `chosen(at)` picks from each vector.
    #[inline(always)]
    pub(crate) fn real_weight<S: Simd>(
        self,
        simd: S,
        chosen: impl Fn(usize) -> mask32x8<S>,
    ) -> f64 {
        let mut sums = f64x8::splat(simd, 0.0);
        for at in vector::starts(self.len) {
            sums += self.real_weights(simd, at, chosen(at) & vector::before(simd, at, self.len));
        }
        vector::total(sums)
    }

    /// The same samples, weighted by their counts.
    #[inline(always)]
    pub(crate) fn by_counts(self) -> Self {
        Self { weight_scale: None, ..self }
    }

    #[inline(always)]
    pub(crate) fn has_whole_weights(self) -> bool {
        self.weight_scale.is_none()
    }

    #[inline(always)]
    pub(crate) fn weight(self, index: usize) -> f64 {
        if self.has_whole_weights() {
            f64::from(self.words[COUNTS * self.stride + index])
        } else {
            self.float(self.n_planes - 2, index)
        }
    }

    /// A sum of [`Self::weight`] in the user's units.
    #[inline(always)]
    pub(crate) fn unscaled(self, weight: f64) -> f64 {
        self.weight_scale.map_or(weight, |scale| weight / scale)
    }
}
