//! The distinct rows that one tree is grown on. Each node owns a range of them.
//!
//! Every field is a *plane* of 32-bit words (a float takes two), so one vector routine partitions
//! them all. In a classification, samples stay sorted by class: the kernels see one run for each
//! class, and none for an absent one.

mod partition;

use fearless_simd::{Simd, f64x8, i32x8, mask32x8, prelude::*};

use crate::runtime::vector::{self, Picks, WIDTH};

/// Sums of counts must fit in an `i32`.
pub(crate) const MAX_COUNT: usize = 1 << 30;

const ROWS: usize = 0;
/// The weight if it is whole, and otherwise what [`Samples::round_weights`] last made of it.
const COUNTS: usize = 1;
/// The class, or the low and high halves of the scaled value. Any carried ranks follow, and last
/// the halves of a weight that is not whole.
const TARGET: usize = 2;

#[derive(Clone, Default)]
pub(crate) struct Samples {
    words: Vec<i32>,
    /// The distance between planes. Each has room for a whole vector past its last sample.
    stride: usize,
    len: usize,
    n_planes: usize,
    /// What real weights were multiplied by, to bring the largest near 1.
    weight_scale: Option<f64>,
}

fn halves(value: f64) -> [i32; 2] {
    [value.to_bits() as i32, (value.to_bits() >> 32) as i32]
}

#[inline(always)]
fn from_halves<S: Simd>(low: i32x8<S>, high: i32x8<S>) -> f64x8<S> {
    let (first, second) = low.interleave(high);
    first.combine(second).bitcast()
}

impl Samples {
    fn reset(&mut self, len: usize, n_planes: usize) {
        // The odd offset keeps the planes from falling into the same cache sets.
        (self.len, self.n_planes, self.stride) = (len, n_planes, len.next_multiple_of(64) + 16);
        self.words.resize(n_planes * self.stride, 0);
    }

    fn from_targets<const N: usize>(
        targets: impl ExactSizeIterator<Item = (u32, [i32; N])>,
    ) -> Self {
        let mut samples = Self::default();
        samples.reset(targets.len(), TARGET + N);
        for (index, (row, target)) in targets.enumerate() {
            samples.write(index, ROWS, [row as i32, 1]);
            samples.write(index, TARGET, target);
        }
        samples
    }

    fn write<const N: usize>(&mut self, index: usize, first_plane: usize, words: [i32; N]) {
        (first_plane..)
            .zip(words)
            .for_each(|(plane, word)| self.words[plane * self.stride + index] = word);
    }

    pub(crate) fn of_values(values: &[f64], scale: f64) -> Self {
        // Adding zero turns -0.0 into 0.0, so that equal values have equal bits.
        Self::from_targets(
            values.iter().enumerate().map(|(row, value)| (row as u32, halves(value * scale + 0.0))),
        )
    }

    pub(crate) fn of_classes(codes: &[u32]) -> Self {
        let mut rows: Vec<u32> = (0..codes.len() as u32).collect();
        rows.sort_by_key(|&row| codes[row as usize]);
        Self::from_targets(rows.into_iter().map(|row| (row, [codes[row as usize] as i32])))
    }

    /// Becomes those of `all` whose rows have a count above zero.
    #[inline(always)]
    pub(crate) fn select<S: Simd>(&mut self, simd: S, all: &Self, counts: &[u32]) {
        self.reset(all.len, all.n_planes);
        (self.len, self.weight_scale) = (0, None);
        for at in vector::starts(all.len) {
            let rows = vector::load(simd, &all.words, at);
            let counts =
                i32x8::load_array(simd, rows.to_array().map(|row| counts[row as usize] as i32));
            let drawn = (counts.simd_gt(0) & vector::before(simd, at, all.len)).to_bitmask();
            for plane in 0..all.n_planes {
                let words = if plane == COUNTS {
                    counts
                } else {
                    vector::load(simd, &all.words, plane * all.stride + at)
                };
                vector::store(
                    Picks::new(simd, drawn).of(simd, words),
                    &mut self.words,
                    plane * self.stride + self.len,
                );
            }
            self.len += drawn.count_ones() as usize;
        }
    }

    /// Adds a plane that holds `word(row)` for each sample, and returns its number.
    pub(crate) fn push_plane(&mut self, word: impl Fn(usize) -> i32) -> usize {
        self.words.resize((self.n_planes + 1) * self.stride, 0);
        let (planes, new) = self.words.split_at_mut(self.n_planes * self.stride);
        new.iter_mut().zip(&planes[..self.len]).for_each(|(to, &row)| *to = word(row as usize));
        self.n_planes += 1;
        self.n_planes - 1
    }

    pub(crate) fn set_real_weights(&mut self, by_row: &[f64], scale: f64) {
        self.weight_scale = Some(scale);
        for half in 0..2 {
            self.push_plane(|row| halves((by_row[row] * scale).max(f64::MIN_POSITIVE))[half]);
        }
    }

    /// If weights are not whole, scales those of a node and rounds them up, to at most `total`.
    #[inline(always)]
    pub(crate) fn round_weights<S: Simd>(
        &mut self,
        simd: S,
        start: usize,
        len: usize,
        total: usize,
    ) {
        if self.weight_scale.is_none() {
            return;
        }
        let sum = self.span(start, len).real_weight(
            simd,
            #[inline(always)]
            |_| mask32x8::splat(simd, true),
        );
        // Weights can be so small that their inverse overflows. Any lower scale is as sound.
        let scale = (total.saturating_sub(len + 1) as f64 / sum).min(f64::MAX);
        for at in vector::starts(len) {
            let span = self.span(start, len);
            let counts = vector::round(
                span.real_weights(simd, at, vector::before(simd, at, len)) * scale + 0.5,
            )
            .max(1);
            let old = vector::load(simd, span.counts(), at);
            let counts = vector::before(simd, at, len).select(counts, old);
            vector::store(counts, &mut self.words, COUNTS * self.stride + start + at);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn span(&self, start: usize, len: usize) -> Span<'_> {
        Span {
            words: &self.words[start..],
            stride: self.stride,
            len,
            n_planes: self.n_planes,
            weight_scale: self.weight_scale,
        }
    }

    /// A copy of some samples, for another thread to work on.
    pub(crate) fn copy_of(&self, start: usize, len: usize) -> Self {
        let mut copy = Self { weight_scale: self.weight_scale, ..Self::default() };
        copy.reset(len, self.n_planes);
        for (to, from) in copy.words.chunks_mut(copy.stride).zip(self.words.chunks(self.stride)) {
            to[..len].copy_from_slice(&from[start..start + len]);
        }
        copy
    }

    pub(crate) fn overwrite(&mut self, start: usize, other: &Self) {
        for (to, from) in self.words.chunks_mut(self.stride).zip(other.words.chunks(other.stride)) {
            to[start..start + other.len].copy_from_slice(&from[..other.len]);
        }
    }
}

/// The samples of one node.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    words: &'a [i32],
    stride: usize,
    pub(crate) len: usize,
    n_planes: usize,
    weight_scale: Option<f64>,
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
        let (inside, [low, high]) = (vector::before(simd, at, self.len), halves(filler));
        let low =
            inside.select(vector::load(simd, self.plane(TARGET), at), i32x8::splat(simd, low));
        let high =
            inside.select(vector::load(simd, self.plane(TARGET + 1), at), i32x8::splat(simd, high));
        (from_halves(low, high), vector::keep(inside, vector::load(simd, self.counts(), at)))
    }

    /// The weights, which are not whole, of the `chosen` lanes of the vector at `at`. Others are zero.
    #[inline(always)]
    fn real_weights<S: Simd>(self, simd: S, at: usize, chosen: mask32x8<S>) -> f64x8<S> {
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
