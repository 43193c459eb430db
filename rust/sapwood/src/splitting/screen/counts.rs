//! The histogram for Gini, with any number of classes.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::class_bins::ClassBins;
use super::grid::Grid;
use super::histogram::{Edges, Histogram, Quadratic, SPREAD_MARGIN, steps};
use super::shortlist::Scores;
use crate::runtime::vector::WIDTH;
use crate::splitting::node::NodeView;

/// A deviation is a difference of products, whose rounding moves a score by less than this.
const ERROR: f32 = 4e-7;

#[derive(Default)]
pub(crate) struct Counts {
    bins: ClassBins,
    node_purity: f64,
    /// During refinement: the weight on the left, and each side's sum of squared class weights.
    left_weight: i64,
    left_squares: i64,
    right_squares: i64,
}

impl Counts {
    #[inline(always)]
    pub(crate) fn prepare(&mut self, node: &NodeView<'_>, min_leaf: usize) -> Scores {
        self.bins.prepare(node, min_leaf);
        self.node_purity = node.weight - node.impurity;
        Scores { error: ERROR, per_gain: node.weight.recip(), ..Scores::default() }
    }
}

impl Histogram for Counts {
    #[inline(always)]
    fn rows(&self) -> i32 {
        self.bins.total_rows
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, node: &NodeView<'_>, _: usize, keys: &[i32], grid: Grid) {
        self.bins.fill(simd, node, keys, grid);
    }

    #[inline(always)]
    fn edges<S: Simd>(&self, simd: S, _: usize, start: usize) -> Edges<S> {
        let bins = &self.bins;
        let weight = bins.weights.load(simd, start);
        let per_weight = 1.0 / bins.weight as f32;
        let left = weight.to_float::<f32x8<S>>() * per_weight;
        let right = (i32x8::splat(simd, bins.weight) - weight).to_float::<f32x8<S>>() * per_weight;
        let mut deviation = f32x8::splat(simd, 0.0);
        for (class, total) in bins.classes() {
            let on_left = class.load(simd, start);
            let on_right = i32x8::splat(simd, total) - on_left;
            let excess =
                on_left.to_float::<f32x8<S>>() * right - on_right.to_float::<f32x8<S>>() * left;
            deviation += excess * excess;
        }
        let own_weight = steps(simd, bins.weights.before(start), weight);
        let own: f32x8<S> = own_weight.to_float();
        let squares = f32x8::from_slice(simd, &bins.squares.0[start..start + WIDTH]);
        let spread = own * own * SPREAD_MARGIN - squares;
        Quadratic { weight, own_weight, deviation, spread }.edges(
            simd,
            bins.rows(simd, start),
            bins.weight,
        )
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
        (self.left_weight, self.left_squares, self.right_squares) = (0, 0, 0);
        for run in node.target.runs() {
            let (left, right) = self.bins.sides[run.class as usize];
            self.left_weight += left;
            self.left_squares += left * left;
            self.right_squares += right * right;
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
        let (left, right) = &mut self.bins.sides[node.samples.classes()[sample] as usize];
        self.left_squares += count * (2 * *left + count);
        self.right_squares -= count * (2 * *right - count);
        (*left, *right) = (*left + count, *right - count);
        self.left_weight += count;
        let weight = self.left_weight as f64;
        let purity =
            self.left_squares as f64 / weight + self.right_squares as f64 / (node.weight - weight);
        (((purity - self.node_purity) / node.weight) as f32).max(0.0).sqrt()
    }
}
