//! The histogram for Gini: one row of weights for each class that the node holds.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::bins::Bins;
use super::buckets::{Edges, Grid, Histogram, SPREAD_MARGIN, steps};
use super::shortlist::Scores;
use crate::runtime::simd::prefetch;
use crate::runtime::vector::{self, WIDTH};
use crate::splitting::node::NodeView;

/// With more classes in a node, sorting is faster than scanning their histograms.
pub(crate) const MAX_CLASSES: usize = 128;

#[derive(Default)]
pub(crate) struct Counts {
    /// Zero between uses.
    bins: Bins<i32>,
    /// For each class in the node: its weight up to each edge, and in all.
    classes: Vec<Bins<i32>>,
    class_weights: Vec<i32>,
    weight: i32,
    weights: Bins<i32>,
    /// Kept only if leaves have a least size; otherwise weights can stand in for rows.
    rows: Option<Box<Bins<i32>>>,
    spreads: Bins<f32>,
    total_rows: i32,
    /// The left side during refinement: by class, in all, and the two sums of squared class weights.
    left: Vec<(i64, i64)>,
    left_weight: i64,
    squares: (i64, i64),
    node_purity: f64,
}

impl Histogram for Counts {
    #[inline(always)]
    fn prepare<S: Simd>(&mut self, _: S, node: &NodeView<'_>, min_leaf: usize) -> Scores {
        self.classes.resize_with(self.classes.len().max(node.runs.len()), Bins::default);
        self.left.resize(node.training.schema.classes.len(), (0, 0));
        self.class_weights.clear();
        self.class_weights.extend(node.runs.iter().map(|run| run.weight as i32));
        self.weight = node.weight as i32;
        self.node_purity = node.weight - node.impurity;
        self.rows = (min_leaf > 1).then(|| self.rows.take().unwrap_or_default());
        self.total_rows = if min_leaf > 1 { node.samples.len as i32 } else { node.weight as i32 };
        // A deviation is a difference of products, whose rounding moves a score by less than this.
        Scores { error: 4e-7, per_gain: node.weight.recip() }
    }

    #[inline(always)]
    fn rows(&self) -> i32 {
        self.total_rows
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, node: &NodeView<'_>, _: usize, keys: &[i32], grid: Grid) {
        let n_buckets = grid.n_buckets;
        for (index, ((_, range), class)) in node.class_ranges().zip(&mut self.classes).enumerate() {
            self.bins.add(simd, grid, &keys[range.clone()], &node.samples.counts()[range]);
            let mut carry = i32x8::splat(simd, 0);
            for start in (0..n_buckets).step_by(WIDTH) {
                let at = start..start + WIDTH;
                let (own, prefix) = self.bins.drain(simd, start, &mut carry);
                prefix.store_slice(&mut class.0[at.clone()]);
                let own: f32x8<S> = own.to_float();
                let (mut weight, mut squares) = (prefix, own * own);
                if index > 0 {
                    weight += i32x8::from_slice(simd, &self.weights.0[at.clone()]);
                    squares += f32x8::from_slice(simd, &self.spreads.0[at.clone()]);
                }
                weight.store_slice(&mut self.weights.0[at.clone()]);
                squares.store_slice(&mut self.spreads.0[at]);
            }
        }
        if let Some(rows) = &mut self.rows {
            keys[..node.samples.len].iter().for_each(|&key| self.bins.0[grid.bucket(key)] += 1);
            let mut carry = i32x8::splat(simd, 0);
            for start in vector::starts(n_buckets) {
                vector::store(self.bins.drain(simd, start, &mut carry).1, &mut rows.0, start);
            }
        }
    }

    #[inline(always)]
    fn edges<S: Simd>(&self, simd: S, _: usize, start: usize) -> Edges<S> {
        let weight = self.weights.load(simd, start);
        let per_weight = 1.0 / self.weight as f32;
        let left = weight.to_float::<f32x8<S>>() * per_weight;
        let right = (i32x8::splat(simd, self.weight) - weight).to_float::<f32x8<S>>() * per_weight;
        let mut deviation = f32x8::splat(simd, 0.0);
        for (class, &total) in self.classes.iter().zip(&self.class_weights) {
            let on_left = class.load(simd, start);
            let on_right = i32x8::splat(simd, total) - on_left;
            let excess =
                on_left.to_float::<f32x8<S>>() * right - on_right.to_float::<f32x8<S>>() * left;
            deviation += excess * excess;
        }
        let own: f32x8<S> = steps(simd, self.weights.before(start), weight).to_float();
        let spread = own * own * SPREAD_MARGIN
            - f32x8::from_slice(simd, &self.spreads.0[start..start + WIDTH]);
        let rows = if let Some(rows) = &self.rows { rows.load(simd, start) } else { weight };
        Edges { rows, weight, deviation, spread }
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
        let mut rows = 0;
        (self.left_weight, self.squares) = (0, (0, 0));
        for (run, range) in node.class_ranges() {
            let mut left = 0;
            for (&key, &count) in keys[range.clone()].iter().zip(&node.samples.counts()[range]) {
                left += if key < cut { count } else { 0 };
                rows += i32::from(key < cut);
            }
            let (left, right) = (i64::from(left), run.weight as i64 - i64::from(left));
            self.left[run.class as usize] = (left, right);
            self.left_weight += left;
            self.squares = (self.squares.0 + left * left, self.squares.1 + right * right);
        }
        rows as usize
    }

    #[inline(always)]
    fn prefetch(&self, node: &NodeView<'_>, sample: usize) {
        prefetch(&node.samples.counts()[sample]);
        prefetch(&node.samples.classes()[sample]);
    }

    #[inline(always)]
    fn advance(&mut self, node: &NodeView<'_>, sample: usize) -> f32 {
        let count = i64::from(node.samples.counts()[sample]);
        let (left, right) = &mut self.left[node.samples.classes()[sample] as usize];
        self.squares.0 += count * (2 * *left + count);
        self.squares.1 -= count * (2 * *right - count);
        (*left, *right) = (*left + count, *right - count);
        self.left_weight += count;
        let weight = self.left_weight as f64;
        let purity =
            self.squares.0 as f64 / weight + self.squares.1 as f64 / (node.weight - weight);
        (((purity - self.node_purity) / node.weight) as f32).max(0.0).sqrt()
    }
}
