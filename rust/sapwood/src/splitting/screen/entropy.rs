//! The histogram for entropy.
//!
//! A gain is a convex function of each class's weight on the left, less a convex function of their
//! sum. Within a bucket, chords bound the first and a tangent the second, and what is left is linear.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::bins::Bins;
use super::class_bins::ClassBins;
use super::grid::Grid;
use super::histogram::{Edges, Histogram, steps};
use super::logarithm::{entropy_error, ln, split_terms};
use super::shortlist::Scores;
use crate::runtime::vector::{self, WIDTH};
use crate::splitting::node::NodeView;

#[derive(Default)]
pub(crate) struct Entropy {
    bins: ClassBins,
    /// For each bucket: the slope of the tangent, the gain at its edge, and the bound on those
    /// inside it. Gains are over the node's weight.
    slopes: Bins<f32>,
    gains: Bins<f32>,
    bounds: Bins<f32>,
    /// During refinement: the weight on the left, and the terms of every class on both sides.
    left_weight: f64,
    class_terms: f64,
}

#[inline(always)]
fn load<S: Simd>(simd: S, bins: &Bins<f32>, start: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &bins.0[start..start + WIDTH])
}

#[inline(always)]
fn store<S: Simd>(values: f32x8<S>, bins: &mut Bins<f32>, start: usize) {
    values.store_slice(&mut bins.0[start..start + WIDTH]);
}

impl Entropy {
    #[inline(always)]
    pub(crate) fn prepare(&mut self, node: &NodeView<'_>, min_leaf: usize) -> Scores {
        self.bins.prepare(node, min_leaf);
        let error_in_square = entropy_error(node.target.runs().len());
        Scores { error: 0.0, error_in_square, per_gain: node.weight.recip() }
    }

    /// Starts each gain and bound with the part that depends on the sides' weights alone.
    #[inline(always)]
    fn add_sides<S: Simd>(&mut self, simd: S, node_entropy: f32, n_buckets: usize) {
        let total = self.bins.weight;
        let unit = 1.0 / total as f32;
        for start in vector::starts(n_buckets) {
            let weight = self.bins.weights.load(simd, start);
            let own = steps(simd, self.bins.weights.before(start), weight);
            let half: f32x8<S> = own.to_float::<f32x8<S>>() * (0.5 * unit);
            let left = (weight - own).to_float::<f32x8<S>>() * unit + half;
            let right = (i32x8::splat(simd, total) - weight).to_float::<f32x8<S>>() * unit + half;
            let (ln_left, ln_right) = (ln(left), ln(right));
            let slope = ln_left - ln_right;
            let tangent_at_start = left * ln_left + right * ln_right - slope * half;
            let whole = f32x8::splat(simd, node_entropy);
            store(slope * unit, &mut self.slopes, start);
            store(whole - split_terms(simd, weight, total, unit), &mut self.gains, start);
            store(whole - tangent_at_start, &mut self.bounds, start);
        }
    }

    #[inline(always)]
    fn add_classes<S: Simd>(&mut self, simd: S, n_buckets: usize) {
        let unit = 1.0 / self.bins.weight as f32;
        for (class, total) in self.bins.classes() {
            let mut last = split_terms(simd, i32x8::splat(simd, 0), total, unit);
            for start in vector::starts(n_buckets) {
                let on_left = class.load(simd, start);
                let own: f32x8<S> = steps(simd, class.before(start), on_left).to_float();
                let terms = split_terms(simd, on_left, total, unit);
                // The linear bound is greatest with none or all of the bucket's class on the left.
                let with_none = last.slide::<7>(terms);
                let with_all = terms - load(simd, &self.slopes, start) * own;
                let bound = load(simd, &self.bounds, start) + with_none.max(with_all);
                store(bound, &mut self.bounds, start);
                store(load(simd, &self.gains, start) + terms, &mut self.gains, start);
                last = terms;
            }
        }
    }
}

impl Histogram for Entropy {
    #[inline(always)]
    fn rows(&self) -> i32 {
        self.bins.total_rows
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, node: &NodeView<'_>, _: usize, keys: &[i32], grid: Grid) {
        self.bins.fill(simd, node, keys, grid);
        self.add_sides(simd, (node.impurity / node.weight) as f32, grid.n_buckets);
        self.add_classes(simd, grid.n_buckets);
    }

    #[inline(always)]
    fn edges<S: Simd>(&self, simd: S, _: usize, start: usize) -> Edges<S> {
        let score = load(simd, &self.gains, start).max(0.0).sqrt();
        let bound = load(simd, &self.bounds, start).max(0.0).sqrt();
        Edges { rows: self.bins.rows(simd, start), score, rise: bound - score }
    }

    #[inline(always)]
    fn seek<S: Simd>(
        &mut self,
        _: S,
        node: &NodeView<'_>,
        _: usize,
        keys: &[i32],
        _: usize,
        cut: i32,
    ) -> usize {
        let rows = self.bins.seek(node, keys, cut);
        (self.left_weight, self.class_terms) = (0.0, 0.0);
        for run in node.target.runs() {
            let (left, right) = self.bins.sides[run.class as usize];
            self.left_weight += left as f64;
            self.class_terms += node.entropy_term(left as f64) + node.entropy_term(right as f64);
        }
        rows
    }

    #[inline(always)]
    fn prefetch(&self, node: &NodeView<'_>, sample: usize) {
        ClassBins::prefetch(node, sample);
    }

    #[inline(always)]
    fn advance(&mut self, node: &NodeView<'_>, sample: usize) -> f32 {
        let count = i64::from(node.samples.counts()[sample]);
        let terms = |(left, right): (i64, i64)| {
            node.entropy_term(left as f64) + node.entropy_term(right as f64)
        };
        let sides = &mut self.bins.sides[node.samples.classes()[sample] as usize];
        let moved = (sides.0 + count, sides.1 - count);
        self.class_terms += terms(moved) - terms(std::mem::replace(sides, moved));
        self.left_weight += count as f64;
        let side_terms =
            node.entropy_term(self.left_weight) + node.entropy_term(node.weight - self.left_weight);
        let gain = node.impurity + self.class_terms - side_terms;
        ((gain / node.weight) as f32).max(0.0).sqrt()
    }
}
