//! The histogram for two classes in a light node: one word holds both the weight and the second class's.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::bins::Bins;
use super::grid::Grid;
use super::histogram::{Edges, Histogram, Quadratic, SPREAD_MARGIN, steps};
use super::shortlist::Scores;
use crate::runtime::simd::prefetch;
use crate::runtime::vector::{self, WIDTH};
use crate::splitting::node::{ClassRun, NodeView};

const HALF: u32 = 16;
const LOW: i32 = (1 << HALF) - 1;

#[derive(Default)]
pub(crate) struct Binary {
    /// For each sample, padded with zeros to whole vectors.
    words: Vec<i32>,
    /// Zero between uses.
    bins: Bins<i32>,
    /// For each keyed column, the sums up to each edge.
    prefixes: Vec<Bins<i32>>,
    weight: i32,
    second: i32,
    left: i32,
}

impl Binary {
    /// A product of two weights must fit an `i32`. There is no room to count rows as well.
    #[inline(always)]
    pub(crate) fn suits(node: &NodeView<'_>, min_leaf: usize) -> bool {
        node.weight < f64::from(1 << (HALF - 1)) && min_leaf == 1
    }

    #[inline(always)]
    pub(crate) fn prepare<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        second: &ClassRun,
    ) -> Scores {
        let samples = node.samples;
        if self.words.len() < samples.len + WIDTH {
            self.words.resize(samples.len + WIDTH, 0);
        }
        for at in vector::starts(samples.len) {
            let inside = vector::before(simd, at, samples.len);
            let counts = vector::keep(inside, vector::load(simd, samples.counts(), at));
            let is_second = vector::load(simd, samples.classes(), at).simd_eq(second.class as i32);
            vector::store(vector::keep(is_second, counts) << HALF | counts, &mut self.words, at);
        }
        self.weight = node.weight as i32;
        self.second = second.weight as i32;
        // Deviations are multiplied by the weight, which makes them whole and exact.
        Scores { per_gain: 0.5 * node.weight, ..Scores::default() }
    }
}

impl Histogram for Binary {
    #[inline(always)]
    fn rows(&self) -> i32 {
        self.weight
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, _: &NodeView<'_>, slot: usize, keys: &[i32], grid: Grid) {
        self.bins.add(simd, grid, keys, &self.words[..keys.len()]);
        if self.prefixes.len() <= slot {
            self.prefixes.resize_with(slot + 1, Bins::default);
        }
        let prefixes = &mut self.prefixes[slot];
        let mut carry = i32x8::splat(simd, 0);
        for start in vector::starts(grid.n_buckets) {
            vector::store(self.bins.drain(simd, start, &mut carry).1, &mut prefixes.0, start);
        }
    }

    #[inline(always)]
    fn edges<S: Simd>(&self, simd: S, slot: usize, start: usize) -> Edges<S> {
        let prefixes = &self.prefixes[slot];
        let total = self.weight as f32;
        let left = prefixes.load(simd, start);
        let own = steps(simd, prefixes.before(start), left);
        let weight = left & LOW;
        let (own_weight, own_second) = (own & LOW, own >> HALF);
        let deviation: f32x8<S> = ((left >> HALF) * self.weight - weight * self.second).to_float();
        let unlike_pairs: f32x8<S> = (own_second * (own_weight - own_second)).to_float();
        let spread = unlike_pairs * (total * total * SPREAD_MARGIN);
        let totals = Quadratic { weight, own_weight, deviation: deviation * deviation, spread };
        totals.edges(simd, weight, self.weight)
    }

    #[inline(always)]
    fn seek<S: Simd>(
        &mut self,
        _: S,
        _: &NodeView<'_>,
        slot: usize,
        _: &[i32],
        bucket: usize,
        _: i32,
    ) -> usize {
        self.left = self.prefixes[slot].before(bucket);
        0
    }

    #[inline(always)]
    fn prefetch(&self, _: &NodeView<'_>, sample: usize) {
        prefetch(&self.words[sample]);
    }

    #[inline(always)]
    fn advance(&mut self, _: &NodeView<'_>, sample: usize) -> f32 {
        self.left += self.words[sample];
        let left = self.left & LOW;
        let deviation = (self.left >> HALF) * self.weight - left * self.second;
        deviation.abs() as f32 / ((left * (self.weight - left)) as f32).sqrt()
    }
}
