//! Projects wide points onto the few axes along which they vary most.
//!
//! A projection never lengthens a difference, so it gives a lower bound at a small share of the
//! cost. The axes decide only how good the bound is, never the answer.

use faer::Mat;
use fearless_simd::{Simd, prelude::*};

use crate::InstructionSet;
use crate::runtime::simd::dispatch;

/// Quantised points are padded with zeros to a multiple of this, which fills any vector.
pub(super) const PADDING: usize = 32;
/// The length of an axis. Points are shorter than 2^15, so their products with it fit an `i32`.
const UNIT: f32 = 16_384.0;

#[derive(Clone, Debug)]
pub(super) struct Sketch {
    axes: Vec<i16>,
    pub(super) n_axes: usize,
    /// The inverse of the most that the rounded axes can stretch a vector.
    shrink: f64,
}

impl Sketch {
    /// From a sample of quantised points. `None` if it would rule out too few of the points that are
    /// farther than the `rank`-th nearest in the sample.
    pub(super) fn new(sample: &[Vec<i16>], rank: usize, set: InstructionSet) -> Option<Self> {
        let width = sample[0].len();
        let n_axes = (width / 24).clamp(8, 64) * 2;
        let (probes, rest) = sample.split_at(16);
        let centre: Vec<f32> = (0..width)
            .map(|at| {
                rest.iter().map(|point| f32::from(point[at])).sum::<f32>() / rest.len() as f32
            })
            .collect();
        // In float64, which the rest of the crate uses, so that faer is compiled for one type.
        let points = Mat::from_fn(width, rest.len(), |at, point| {
            f64::from((f32::from(rest[point][at]) - centre[at]) / UNIT)
        });
        // One step of subspace iteration, from the span of some of the points.
        let axes =
            (&points * (points.transpose() * points.subcols(0, n_axes))).qr().compute_thin_Q();
        let axes: Vec<i16> = axes
            .col_iter()
            .flat_map(|axis| axis.iter().map(|value| (value * f64::from(UNIT)).round() as i16))
            .collect();
        // Gershgorin's bound on the largest eigenvalue of the axes' products.
        let each = || axes.chunks_exact(width);
        let row_sum = |a: &[i16]| {
            each().map(|b| f64::from(dispatch!(set, simd => dot(simd, a, b))).abs()).sum::<f64>()
        };
        let shrink = 1.0 / each().map(row_sum).fold(f64::from(UNIT * UNIT), f64::max).sqrt();
        let sketch = Self { axes, n_axes, shrink };
        sketch.is_selective(probes, rest, rank, set).then_some(sketch)
    }

    fn is_selective(
        &self,
        probes: &[Vec<i16>],
        rest: &[Vec<i16>],
        rank: usize,
        set: InstructionSet,
    ) -> bool {
        let project = |point: &Vec<i16>| {
            let mut projected = vec![0; self.n_axes.next_multiple_of(PADDING)];
            dispatch!(set, simd => self.project(simd, point, &mut projected));
            projected
        };
        let squares = |from: &[i16], points: &[Vec<i16>]| -> Vec<u32> {
            points
                .iter()
                .map(|to| dispatch!(set, simd => squared_distance(simd, from, to)))
                .collect()
        };
        let projected: Vec<Vec<i16>> = rest.iter().map(project).collect();
        let survivors = |probe: &Vec<i16>| {
            let limit = *squares(probe, rest).select_nth_unstable(rank.min(rest.len() - 1)).1;
            squares(&project(probe), &projected)
                .into_iter()
                .filter(|&square| square <= limit)
                .count()
        };
        // A survivor costs several times what a pair costs in the full screen.
        probes.iter().map(survivors).sum::<usize>() < probes.len() * rest.len() / 8
    }

    /// Writes the point's coordinates on the axes, and returns the sum of their squares.
    #[inline(always)]
    pub(super) fn project<S: Simd>(&self, simd: S, point: &[i16], coordinates: &mut [i16]) -> i32 {
        let mut squares = 0;
        for (coordinate, axis) in coordinates.iter_mut().zip(self.axes.chunks_exact(point.len())) {
            *coordinate =
                (f64::from(dot(simd, point, axis)) * self.shrink).round_ties_even() as i16;
            squares += i32::from(*coordinate) * i32::from(*coordinate);
        }
        squares
    }

    /// The most that the squared distance on the axes can be, if it is at most `square` in full.
    #[inline]
    pub(super) fn widen(&self, square: f64) -> f64 {
        (square.sqrt() + 1.01 * (self.n_axes as f64).sqrt()).powi(2)
    }
}

#[inline(always)]
fn sum_pairs<S: Simd>(
    simd: S,
    a: &[i16],
    b: &[i16],
    term: impl Fn(S::i16s, S::i16s) -> S::i32s,
) -> i32 {
    let mut sums = S::i32s::splat(simd, 0);
    for (a, b) in a.chunks_exact(S::i16s::LEN).zip(b.chunks_exact(S::i16s::LEN)) {
        sums += term(S::i16s::from_slice(simd, a), S::i16s::from_slice(simd, b));
    }
    sums.reduce_sum()
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[i16], b: &[i16]) -> i32 {
    sum_pairs(
        simd,
        a,
        b,
        #[inline(always)]
        |a, b| a.pairwise_dot_product(b),
    )
}

/// The sum wraps past `i32`, but the quantiser's box keeps it within `u32`.
#[inline(always)]
pub(super) fn squared_distance<S: Simd>(simd: S, a: &[i16], b: &[i16]) -> u32 {
    sum_pairs(
        simd,
        a,
        b,
        #[inline(always)]
        |a, b| (a - b).pairwise_dot_product(a - b),
    ) as u32
}
