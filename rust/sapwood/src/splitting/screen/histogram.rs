//! What the bucket screen needs of each kind of target. `docs/proofs.md` derives the bounds.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::grid::Grid;
use crate::splitting::node::NodeView;

/// Covers cancellation in [`Quadratic::spread`], which is a difference of `f32` sums.
pub(super) const SPREAD_MARGIN: f32 = 1.0 + 2e-5;

/// Eight buckets, and the splits at the edge after each.
pub(crate) struct Edges<S: Simd> {
    /// On the left of the edge.
    pub(super) rows: i32x8<S>,
    pub(super) score: f32x8<S>,
    /// The most by which a split inside the bucket can outscore the better of its two edges.
    pub(super) rise: f32x8<S>,
}

/// Totals for eight buckets, under squared error or Gini.
pub(super) struct Quadratic<S: Simd> {
    /// On the left of the edge after the bucket.
    pub(super) weight: i32x8<S>,
    pub(super) own_weight: i32x8<S>,
    /// The squared length of the left side's summed residual.
    pub(super) deviation: f32x8<S>,
    /// At least the bucket's weight times its own impurity.
    pub(super) spread: f32x8<S>,
}

impl<S: Simd> Quadratic<S> {
    #[inline(always)]
    pub(super) fn edges(self, simd: S, rows: i32x8<S>, node_weight: i32) -> Edges<S> {
        let zero = f32x8::splat(simd, 0.0);
        let after = i32x8::splat(simd, node_weight) - self.weight;
        let left: f32x8<S> = self.weight.to_float();
        let right: f32x8<S> = after.to_float();
        let sides = left * right;
        let score = sides.simd_gt(0.0).select((self.deviation / sides).sqrt(), zero);
        let before: f32x8<S> = (self.weight - self.own_weight).to_float();
        let not_before: f32x8<S> = (after + self.own_weight).to_float();
        let rise = (self.spread.max(zero) / (left * not_before + before * right * 3.0)).sqrt();
        Edges { rows, score, rise }
    }
}

/// What a kind of target supplies to the bucket screen.
pub(crate) trait Histogram {
    /// The node's total in the unit of [`Edges::rows`].
    fn rows(&self) -> i32;

    fn fill<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        slot: usize,
        keys: &[i32],
        grid: Grid,
    );

    /// The edges from bucket `start` on, of the keyed column filled last.
    fn edges<S: Simd>(&self, simd: S, slot: usize, start: usize) -> Edges<S>;

    /// Sets the left side to all keys below `cut`, which is where `bucket` begins, and returns its rows.
    /// If leaves may have any size, zero will do.
    fn seek<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        slot: usize,
        keys: &[i32],
        bucket: usize,
        cut: i32,
    ) -> usize;

    /// Starts to fetch what [`Self::advance`] will read.
    fn prefetch(&self, node: &NodeView<'_>, sample: usize);

    /// Moves a sample to the left side, and returns the score of that split.
    fn advance(&mut self, node: &NodeView<'_>, sample: usize) -> f32;
}

/// What each of eight buckets adds to a running total that was `before` ahead of them.
#[inline(always)]
pub(super) fn steps<S: Simd>(simd: S, before: i32, totals: i32x8<S>) -> i32x8<S> {
    totals - i32x8::splat(simd, before).slide::<7>(totals)
}
