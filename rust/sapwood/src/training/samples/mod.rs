//! The distinct rows that one tree is grown on. Each node owns a range of them.
//!
//! Every field is a *plane* of 32-bit words (a float takes two), so one vector routine partitions
//! them all. In a classification, samples stay sorted by class: the kernels see one run for each
//! class, and none for an absent one.

mod partition;
mod span;

use fearless_simd::{Simd, i32x8, mask32x8, prelude::*};

pub(crate) use self::span::Span;
use crate::runtime::vector::{self, Picks};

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

#[inline(always)]
fn halves(value: f64) -> [i32; 2] {
    [value.to_bits() as i32, (value.to_bits() >> 32) as i32]
}

/// Adding zero turns -0.0 into 0.0, so that equal values have equal bits.
#[inline(always)]
fn target_words(value: f64) -> [i32; 2] {
    halves(value + 0.0)
}

impl Samples {
    fn reset(&mut self, len: usize, n_planes: usize) {
        self.len = len;
        self.n_planes = n_planes;
        self.weight_scale = None;
        // The odd offset keeps the planes from falling into the same cache sets.
        self.stride = len.next_multiple_of(64) + 16;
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

    pub(super) fn of_values(values: impl ExactSizeIterator<Item = f64>) -> Self {
        Self::from_targets(values.enumerate().map(|(row, value)| (row as u32, target_words(value))))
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
        self.len = 0;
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
    pub(super) fn push_plane(&mut self, word: impl Fn(usize) -> i32) -> usize {
        self.words.resize((self.n_planes + 1) * self.stride, 0);
        let (planes, new) = self.words.split_at_mut(self.n_planes * self.stride);
        new.iter_mut().zip(&planes[..self.len]).for_each(|(to, &row)| *to = word(row as usize));
        self.n_planes += 1;
        self.n_planes - 1
    }

    pub(super) fn set_real_weights(&mut self, weight: impl Fn(usize) -> f64, scale: f64) {
        self.weight_scale = Some(scale);
        for half in 0..2 {
            self.push_plane(|row| halves((weight(row) * scale).max(f64::MIN_POSITIVE))[half]);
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

    pub(crate) fn all(&self) -> Span<'_> {
        self.span(0, self.len)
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
        let mut copy = Self::default();
        copy.reset(len, self.n_planes);
        copy.weight_scale = self.weight_scale;
        for (to, from) in copy.words.chunks_mut(copy.stride).zip(self.words.chunks(self.stride)) {
            to[..len].copy_from_slice(&from[start..start + len]);
        }
        copy
    }

    /// Moves the samples from `start` on to their `places`, which are those same ones in another order.
    pub(crate) fn scatter(&mut self, start: usize, places: &[u32]) {
        let mut old = Vec::new();
        for plane in self.words.chunks_mut(self.stride) {
            plane[start..start + places.len()].clone_into(&mut old);
            places.iter().zip(&old).for_each(|(&place, &word)| plane[place as usize] = word);
        }
    }

    pub(crate) fn overwrite(&mut self, start: usize, other: &Self) {
        for (to, from) in self.words.chunks_mut(self.stride).zip(other.words.chunks(other.stride)) {
            to[start..start + other.len].copy_from_slice(&from[..other.len]);
        }
    }
}
