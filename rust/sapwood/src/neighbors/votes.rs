//! Turns the nearest points of one query into its outputs, or into a list of rows.

use super::duplicates::Duplicates;
use super::nearest::TIE;
use super::params::{Metric, NeighborsParams, Weights};
use crate::data::Target;

/// Cosine distances within this share of each other differ only by the rounding of the directions.
const SAME_ANGLE: f64 = 1e-12;

/// The measures and numbers of one query's nearest points, in order.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub(super) points: &'a [(f64, u32)],
    pub(super) duplicates: &'a Duplicates,
}

impl Found<'_> {
    /// Writes the outputs for each `(k, its position in outputs)`, which rise in k. Each vote
    /// carries on from the one before.
    pub(super) fn vote(
        self,
        ks: &[(usize, usize)],
        params: &NeighborsParams,
        target: &Target,
        outputs: &mut [f64],
    ) {
        let n_outputs = outputs.len() / ks.len();
        let distance = |index: usize| params.metric.distance(self.points[index].0);
        let n_rows = |index: usize| self.duplicates.rows(&self.points[index].1).len();
        let nearest = distance(0);
        // The point that holds the k-th row, and the rows up to and including it.
        let (mut kth, mut n_reached) = (0, n_rows(0));
        let mut n_voted = 0;
        let mut previous = ks[0].1;
        let mut total = 0.0;
        for &(k, position) in ks {
            while n_reached < k {
                kth += 1;
                n_reached += n_rows(kth);
            }
            let max_distance = distance(kth) * (1.0 + TIE);
            if position != previous {
                let earlier = previous * n_outputs..(previous + 1) * n_outputs;
                outputs.copy_within(earlier.clone(), position * n_outputs);
                outputs[earlier].iter_mut().for_each(|sum| *sum /= total);
                previous = position;
            }
            let sums = &mut outputs[position * n_outputs..][..n_outputs];
            while n_voted < self.points.len() && distance(n_voted) <= max_distance {
                // Relative to the nearest, so that no weight overflows.
                let is_full = params.weights == Weights::Uniform || distance(n_voted) == nearest;
                let weight = if is_full { 1.0 } else { nearest / distance(n_voted) };
                self.duplicates.vote(self.points[n_voted].1, target, weight, sums);
                total += weight * n_rows(n_voted) as f64;
                n_voted += 1;
            }
        }
        outputs[previous * n_outputs..][..n_outputs].iter_mut().for_each(|sum| *sum /= total);
    }

    /// Fills `cells` with distances and rows other than `excluded`: nearest first, ties by row.
    pub(super) fn list(self, metric: Metric, excluded: Option<usize>, cells: &mut [(f64, u32)]) {
        let mut rows = Vec::new();
        let mut distance = f64::NEG_INFINITY;
        for (measure, point) in self.points {
            let own = metric.distance(*measure);
            if metric != Metric::Cosine || own > distance * (1.0 + SAME_ANGLE) {
                distance = own;
            }
            let others =
                self.duplicates.rows(point).iter().filter(|&&row| Some(row as usize) != excluded);
            rows.extend(others.take(cells.len()).map(|&row| (distance, row)));
        }
        rows.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        cells.copy_from_slice(&rows[..cells.len()]);
    }
}
