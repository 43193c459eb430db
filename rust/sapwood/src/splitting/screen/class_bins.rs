//! The running weight of each class over the buckets of one keyed column.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::bins::Bins;
use super::grid::Grid;
use crate::runtime::simd::prefetch;
use crate::runtime::vector::{self, WIDTH};
use crate::splitting::node::{NodeView, class_ranges};

/// With more classes in a node, sorting is faster than scanning their histograms.
pub(crate) const MAX_CLASSES: usize = 128;

#[derive(Default)]
pub(super) struct ClassBins {
    /// Zero between uses.
    bins: Bins<i32>,
    /// For each class in the node: its weight up to each edge, and in all.
    by_class: Vec<Bins<i32>>,
    class_weights: Vec<i32>,
    pub(super) weight: i32,
    pub(super) weights: Bins<i32>,
    /// For each bucket, the sum of its classes' squared weights.
    pub(super) squares: Bins<f32>,
    /// Kept only if leaves have a least size; otherwise weights can stand in for rows.
    rows: Option<Box<Bins<i32>>>,
    pub(super) total_rows: i32,
    /// During refinement, each class's weight on the left and on the right.
    pub(super) sides: Vec<(i64, i64)>,
}

impl ClassBins {
    #[inline(always)]
    pub(super) fn prepare(&mut self, node: &NodeView<'_>, min_leaf: usize) {
        let runs = node.target.runs();
        self.by_class.resize_with(self.by_class.len().max(runs.len()), Bins::default);
        self.sides.resize(node.training.target.n_classes, (0, 0));
        self.class_weights.clear();
        self.class_weights.extend(runs.iter().map(|run| run.weight as i32));
        self.weight = node.weight as i32;
        self.rows = (min_leaf > 1).then(|| self.rows.take().unwrap_or_default());
        self.total_rows = if min_leaf > 1 { node.samples.len as i32 } else { self.weight };
    }

    #[inline(always)]
    pub(super) fn fill<S: Simd>(&mut self, simd: S, node: &NodeView<'_>, keys: &[i32], grid: Grid) {
        let classes = class_ranges(node.target.runs()).zip(&mut self.by_class);
        for (index, ((_, range), class)) in classes.enumerate() {
            self.bins.add(simd, grid, &keys[range.clone()], &node.samples.counts()[range]);
            let mut carry = i32x8::splat(simd, 0);
            for start in vector::starts(grid.n_buckets) {
                let at = start..start + WIDTH;
                let (own, mut weight) = self.bins.drain(simd, start, &mut carry);
                weight.store_slice(&mut class.0[at.clone()]);
                let own: f32x8<S> = own.to_float();
                let mut squares = own * own;
                if index > 0 {
                    weight += i32x8::from_slice(simd, &self.weights.0[at.clone()]);
                    squares += f32x8::from_slice(simd, &self.squares.0[at.clone()]);
                }
                weight.store_slice(&mut self.weights.0[at.clone()]);
                squares.store_slice(&mut self.squares.0[at]);
            }
        }
        if let Some(rows) = &mut self.rows {
            keys[..node.samples.len].iter().for_each(|&key| self.bins.0[grid.bucket(key)] += 1);
            let mut carry = i32x8::splat(simd, 0);
            for start in vector::starts(grid.n_buckets) {
                vector::store(self.bins.drain(simd, start, &mut carry).1, &mut rows.0, start);
            }
        }
    }

    /// Each class's running weights, with its total.
    #[inline(always)]
    pub(super) fn classes(&self) -> impl Iterator<Item = (&Bins<i32>, i32)> {
        self.by_class.iter().zip(self.class_weights.iter().copied())
    }

    /// The rows on the left of eight edges.
    #[inline(always)]
    pub(super) fn rows<S: Simd>(&self, simd: S, start: usize) -> i32x8<S> {
        self.rows.as_deref().unwrap_or(&self.weights).load(simd, start)
    }

    /// Sets `sides` to the split at `cut`, and returns the rows on its left.
    #[inline(always)]
    pub(super) fn seek(&mut self, node: &NodeView<'_>, keys: &[i32], cut: i32) -> usize {
        let mut rows = 0;
        for (run, range) in class_ranges(node.target.runs()) {
            let mut left = 0;
            for (&key, &count) in keys[range.clone()].iter().zip(&node.samples.counts()[range]) {
                left += if key < cut { count } else { 0 };
                rows += i32::from(key < cut);
            }
            self.sides[run.class as usize] = (left.into(), run.weight as i64 - i64::from(left));
        }
        rows as usize
    }

    #[inline(always)]
    pub(super) fn prefetch(node: &NodeView<'_>, sample: usize) {
        prefetch(&node.samples.counts()[sample]);
        prefetch(&node.samples.classes()[sample]);
    }
}
