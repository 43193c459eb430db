//! Maps points to 16-bit integers whose distances bound the true ones from below.
//!
//! Coordinates are centred, scaled, folded into a box, and rounded. Folding (a triangle wave) never
//! lengthens a difference, so outliers and far clusters need no room of their own and cost no
//! precision. Rounding moves each difference by at most 1.

use crate::neighbors::params::Metric;
use crate::neighbors::points::Points;
use crate::runtime::random::Stream;

#[derive(Clone, Debug)]
pub(super) struct Quantiser {
    centres: Vec<f64>,
    scale: f64,
    /// The scale times each coordinate's stretch.
    factors: Vec<f64>,
    /// Half the side of the box. It keeps every sum in the kernel within an `i32`.
    radius: f64,
}

impl Quantiser {
    pub(super) fn new(points: Points<'_>) -> Self {
        let distance = points.distance;
        let mut stream = Stream::new(0);
        let sample: Vec<&[f64]> = (0..256).map(|_| points.get(stream.below(points.len))).collect();
        let (mut centres, mut reach) = (Vec::new(), 0.0f64);
        for dimension in 0..distance.n_coordinates {
            let mut values: Vec<f64> = sample.iter().map(|point| point[dimension]).collect();
            values.sort_unstable_by(f64::total_cmp);
            // The three most extreme at each end may be outliers, which folding takes care of.
            centres.push(values[3].midpoint(values[252]));
            reach = reach.max(0.7 * (values[252] - values[3]) * distance.stretch(dimension));
        }
        // A box much wider than the distances between neighbours would waste the 16 bits.
        let to_nearest = |point: &&[f64]| {
            let distances =
                sample.iter().map(|other| distance.metric.length(distance.measure(point, other)));
            distances.filter(|&distance| distance > 0.0).fold(f64::INFINITY, f64::min)
        };
        let mut spacings: Vec<f64> = sample[..15].iter().map(to_nearest).collect();
        spacings.sort_unstable_by(f64::total_cmp);
        let reach = if reach > 0.0 { reach.min(16.0 * spacings[7]) } else { spacings[7] };
        // Squared lengths stay below 1e9, within an `i32`, and differences within an `i16`.
        let radius = (1e9 / distance.n_coordinates as f64).sqrt().min(16_000.0).floor();
        let scale = (radius / reach).clamp(1e-280, 1e280);
        let factors =
            (0..centres.len()).map(|dimension| scale * distance.stretch(dimension)).collect();
        Self { centres, scale, factors, radius }
    }

    /// Writes the point's coordinates, and returns the sum of their squares.
    #[inline(always)]
    pub(super) fn quantise(&self, point: &[f64], coordinates: &mut [i16]) -> i32 {
        /// Adding this rounds to a whole number, which is then in the low bits.
        const ROUNDER: f64 = 6_755_399_441_055_744.0;
        let (period, per_period) = (4.0 * self.radius, 0.25 / self.radius);
        let mut squares = 0;
        let axes = self.centres.iter().zip(&self.factors);
        for ((coordinate, value), (centre, factor)) in coordinates.iter_mut().zip(point).zip(axes) {
            // Within these limits the arithmetic is good to a thousandth.
            let scaled = ((value - centre) * factor).clamp(-1e12, 1e12) + self.radius;
            let wrapped = scaled - period * ((scaled * per_period + ROUNDER) - ROUNDER);
            *coordinate = (wrapped.abs() - self.radius + ROUNDER).to_bits() as i16;
            squares += i32::from(*coordinate) * i32::from(*coordinate);
        }
        squares
    }

    /// The most that the integer measure can be, for a point whose true measure is at most `limit`.
    #[inline]
    pub(super) fn widen(&self, limit: f64, metric: Metric) -> f64 {
        let width = self.centres.len() as f64;
        // The margin covers the rounding of the true measure, and the last term differences whose
        // squares vanish in it. Each coordinate's rounding adds 1, and its arithmetic under 0.01.
        let scaled = (metric.length(limit) * (1.0 + 1e-9) + 1e-150) * self.scale;
        if metric.is_squared() {
            (scaled + 1.01 * width.sqrt()).powi(2)
        } else {
            scaled + 1.01 * width
        }
    }
}
