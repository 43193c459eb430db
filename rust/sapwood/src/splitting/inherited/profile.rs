//! Scores the edges of one column's buckets, and bounds the splits between them.

use fearless_simd::{Simd, f32x8, f64x8, prelude::*};

use super::tables::Totals;
use crate::runtime::vector::{self, WIDTH};

/// The score of what is no legal split.
const ILLEGAL: f32 = -1.0;

/// What all columns of a node share. A score is the root of a gain's share of the impurity.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) total: Totals,
    pub(super) impurity: f64,
    pub(super) min_leaf: f64,
    /// The most by which rounding can have shrunk a bucket's weight times its impurity.
    pub(super) spread_error: f64,
}

impl Node {
    /// `None` unless both sides have enough rows.
    #[inline(always)]
    pub(super) fn gain(&self, left: Totals) -> Option<f64> {
        let Totals { rows, weight, sum, .. } = self.total;
        let deviation = left.sum - left.weight * (sum / weight);
        let gain = deviation * deviation * weight / (left.weight * (weight - left.weight));
        // Rounding can leave a very light side no weight, and then the gain is unknown.
        let gain = if gain >= 0.0 { gain } else { f64::INFINITY };
        (left.rows.min(rows - left.rows) >= self.min_leaf).then_some(gain)
    }
}

/// Running totals, a field at a time. Entry `b` is the left side of the edge before bucket `b`.
#[derive(Default)]
pub(super) struct Profile {
    rows: Vec<f64>,
    weights: Vec<f64>,
    sums: Vec<f64>,
    squares: Vec<f64>,
    /// For the edge after each bucket, and for the splits inside it.
    pub(super) scores: Vec<f32>,
    pub(super) bounds: Vec<f32>,
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f64], at: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &values[at..at + WIDTH])
}

#[inline(always)]
fn narrow<S: Simd>(simd: S, values: f64x8<S>) -> f32x8<S> {
    let v = values.to_array();
    f32x8::load_array(
        simd,
        [
            v[0] as f32,
            v[1] as f32,
            v[2] as f32,
            v[3] as f32,
            v[4] as f32,
            v[5] as f32,
            v[6] as f32,
            v[7] as f32,
        ],
    )
}

impl Profile {
    /// `start` is on the left of every split.
    #[inline(always)]
    pub(super) fn accumulate(&mut self, start: Totals, buckets: &[Totals]) {
        let padded = buckets.len().next_multiple_of(WIDTH);
        if self.rows.len() <= padded {
            [&mut self.rows, &mut self.weights, &mut self.sums, &mut self.squares]
                .into_iter()
                .for_each(|field| field.resize(padded + 1, 0.0));
            [&mut self.scores, &mut self.bounds]
                .into_iter()
                .for_each(|field| field.resize(padded, 0.0));
        }
        let (rows, weights) = (&mut self.rows[..=padded], &mut self.weights[..=padded]);
        let (sums, squares) = (&mut self.sums[..=padded], &mut self.squares[..=padded]);
        let mut left = start;
        for at in 0..=padded {
            (rows[at], weights[at], sums[at], squares[at]) =
                (left.rows, left.weight, left.sum, left.squares);
            left += buckets.get(at).copied().unwrap_or_default();
        }
    }

    /// The left side of the edge before a bucket.
    #[inline(always)]
    pub(super) fn before(&self, bucket: usize) -> Totals {
        Totals {
            rows: self.rows[bucket],
            weight: self.weights[bucket],
            sum: self.sums[bucket],
            squares: self.squares[bucket],
        }
    }

    /// Fills `scores`, and `bounds` if buckets hold several keys. Returns the best score, and the
    /// greatest of both.
    #[inline(always)]
    pub(super) fn score<S: Simd, const SEVERAL_KEYS: bool>(
        &mut self,
        simd: S,
        node: &Node,
        n_buckets: usize,
    ) -> (f32, f32) {
        let total = node.total;
        let per_weight = 1.0 / total.weight;
        let per_square = per_weight / node.impurity;
        let per_sum = per_square.sqrt();
        let mean = total.sum * per_weight;
        // Counts in `f32` are rounded, so near the limit they may only let more splits through.
        let min_leaf = node.min_leaf as f32;
        let illegal = f32x8::splat(simd, ILLEGAL);
        let zero = f32x8::splat(simd, 0.0);
        let (mut best, mut max_bound) = (illegal, illegal);
        let start = self.before(0);
        let start_gain = (start.sum - start.weight * mean).powi(2)
            / (start.weight * (total.weight - start.weight));
        let start_score =
            if start.rows > 0.0 { (start_gain * total.weight / node.impurity).sqrt() } else { 0.0 };
        let mut last_score = f32x8::splat(simd, start_score as f32);
        let mut last_left = f32x8::splat(simd, (start.weight * per_weight) as f32);
        let mut last_right =
            f32x8::splat(simd, ((total.weight - start.weight) * per_weight) as f32);
        for at in vector::starts(n_buckets) {
            let (rows, weight, sum) = (
                load(simd, &self.rows, at + 1),
                load(simd, &self.weights, at + 1),
                load(simd, &self.sums, at + 1),
            );
            let rows_left = narrow(simd, rows);
            let rows_right = narrow(simd, f64x8::splat(simd, total.rows) - rows);
            let rows_inside = narrow(simd, rows - load(simd, &self.rows, at));
            let left = narrow(simd, weight * per_weight).max(f32::MIN_POSITIVE);
            let right = narrow(simd, (f64x8::splat(simd, total.weight) - weight) * per_weight)
                .max(f32::MIN_POSITIVE);
            let deviation = narrow(simd, (sum - weight * mean) * per_sum);
            let fewer_rows = rows_left.min(rows_right);
            let score =
                fewer_rows.simd_gt(0.0).select(deviation.abs() / (left * right).sqrt(), zero);
            let legal_score =
                (fewer_rows.simd_ge(min_leaf) & rows_inside.simd_gt(0.0)).select(score, illegal);
            legal_score.store_slice(&mut self.scores[at..at + WIDTH]);
            best = best.max(legal_score);
            if SEVERAL_KEYS {
                let own_sum = sum - load(simd, &self.sums, at);
                let own_weight = weight - load(simd, &self.weights, at);
                let own_squares = load(simd, &self.squares, at + 1) - load(simd, &self.squares, at);
                let spread = narrow(
                    simd,
                    (own_weight * own_squares - own_sum * own_sum + node.spread_error) * per_square,
                );
                let sides =
                    left * last_right.slide::<7>(right) + last_left.slide::<7>(left) * right * 3.0;
                let bound =
                    last_score.slide::<7>(score).max(score) + (spread.max(zero) / sides).sqrt();
                let is_divisible = rows_left.min(rows_right + rows_inside).simd_gt(min_leaf)
                    & rows_inside.simd_gt(1.0);
                let bound = is_divisible.select(bound, illegal);
                bound.store_slice(&mut self.bounds[at..at + WIDTH]);
                max_bound = max_bound.max(bound);
                (last_score, last_left, last_right) = (score, left, right);
            }
        }
        (best.reduce_max(), best.max(max_bound).reduce_max())
    }
}
