//! The histogram for a numeric target: rows, weight, residual and squared residual, in fixed point.
//!
//! Integer sums are the same in any order, and all four take one vector addition.

use fearless_simd::{Simd, f32x8, f64x8, i32x4, i32x8, prelude::*};

use super::grid::{Grid, MAX_BUCKETS};
use super::histogram::{Edges, Histogram, Quadratic, SPREAD_MARGIN, steps};
use super::shortlist::{ROUNDING_ERROR, Scores};
use crate::runtime::simd::prefetch;
use crate::runtime::vector::{self, WIDTH};
use crate::splitting::node::{Centre, NodeView};

const ROWS: usize = 0;
const WEIGHT: usize = 1;
const SUM: usize = 2;
const SQUARE: usize = 3;

type Sums = [i32; 4];

#[derive(Clone)]
#[repr(align(64))]
struct Table([Sums; MAX_BUCKETS + WIDTH]);

pub(crate) struct Moments {
    samples: Vec<Sums>,
    n_samples: usize,
    /// Two, so that neighbouring samples in one bucket do not wait for each other. Zero between uses.
    bins: Box<[Table; 2]>,
    /// For each keyed column, the sums before each bucket.
    prefixes: Vec<Table>,
    weight: i32,
    mean: f32,
    /// Turns a sum of squares into the units of a squared sum.
    square_unit: f32,
    left: Sums,
}

const EMPTY: Table = Table([[0; 4]; MAX_BUCKETS + WIDTH]);

impl Default for Moments {
    fn default() -> Self {
        let bins = Box::new([EMPTY; 2]);
        Self {
            samples: Vec::new(),
            n_samples: 0,
            bins,
            prefixes: Vec::new(),
            weight: 0,
            mean: 0.0,
            square_unit: 0.0,
            left: [0; 4],
        }
    }
}

impl Moments {
    #[inline(always)]
    pub(crate) fn prepare<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        centre: Centre,
    ) -> Scores {
        const RANGE: f64 = (1 << 30) as f64;
        // No partial sum of residuals exceeds half of sqrt(weight * impurity).
        let scale = RANGE / (node.weight * node.impurity).sqrt();
        let square_scale = 0.5 * RANGE / node.impurity;
        self.n_samples = node.samples.len;
        if self.samples.len() < self.n_samples + WIDTH {
            self.samples.resize(self.n_samples + WIDTH, [0; 4]);
        }
        let mut total = i32x8::splat(simd, 0);
        let ones = i32x4::splat(simd, 1);
        for (at, sums) in vector::starts(self.n_samples)
            .zip(self.samples.as_flattened_mut().as_chunks_mut::<32>().0)
        {
            let (residuals, counts) = centre.residuals(simd, node.samples, at);
            let weighted = vector::to_f64(simd, counts) * residuals;
            let sum = vector::round(weighted * scale);
            // The square is rounded up, since it serves as a bound.
            let square = vector::round(weighted * residuals * square_scale + 0.5);
            total += sum;
            let (count_0, count_1) = counts.split();
            let (sum_0, sum_1) = sum.split();
            let (square_0, square_1) = square.split();
            let halves = sums.as_chunks_mut::<16>().0;
            i32x4::store_four_interleaved([ones, count_0, sum_0, square_0], &mut halves[0]);
            i32x4::store_four_interleaved([ones, count_1, sum_1, square_1], &mut halves[1]);
        }
        self.weight = node.weight as i32;
        self.mean = total.reduce_sum() as f32 / node.weight as f32;
        self.square_unit = (scale * scale / square_scale) as f32 * SPREAD_MARGIN;
        let error = rounding_error(simd, node);
        Scores { error, per_gain: scale * scale / node.weight, ..Scores::default() }
    }
}

/// The rounding of a heavy row's residual matters less, in proportion to the root of its weight.
/// Without this, large counts would leave no margin to rule anything out.
#[inline(always)]
fn rounding_error<S: Simd>(simd: S, node: &NodeView<'_>) -> f32 {
    let n = node.samples.len;
    if node.weight < 4.0 * n as f64 {
        return ROUNDING_ERROR;
    }
    let mut inverses = f64x8::splat(simd, 0.0);
    for at in vector::starts(n) {
        // A foreign count past the end can only add to the sum.
        let counts = vector::load(simd, node.samples.counts(), at).max(1);
        inverses += f64x8::splat(simd, 1.0) / vector::to_f64(simd, counts);
    }
    // The second term is a few `f32` roundings of the mean, whose total is at most half a unit a row.
    let error = f64::from(ROUNDING_ERROR) * vector::total(inverses).sqrt() + 2e-7 * n as f64;
    (error / node.weight.sqrt()) as f32
}

impl Histogram for Moments {
    #[inline(always)]
    fn rows(&self) -> i32 {
        self.n_samples as i32
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, _: &NodeView<'_>, slot: usize, keys: &[i32], grid: Grid) {
        let n = self.n_samples;
        let bins = &mut *self.bins;
        grid.for_each(
            simd,
            &keys[..n],
            &self.samples[..n],
            #[inline(always)]
            |lane, bucket, sums| add(simd, &mut bins[lane % 2].0[bucket], sums),
        );
        let [even, odd] = bins;
        if self.prefixes.len() <= slot {
            self.prefixes.resize(slot + 1, EMPTY);
        }
        let mut running = i32x4::splat(simd, 0);
        let bins = even.0.iter_mut().zip(&mut odd.0);
        for (prefix, (even, odd)) in self.prefixes[slot].0[1..=grid.n_buckets].iter_mut().zip(bins)
        {
            running += i32x4::load_array(simd, std::mem::take(even))
                + i32x4::load_array(simd, std::mem::take(odd));
            running.store_array(prefix);
        }
    }

    #[inline(always)]
    fn edges<S: Simd>(&self, simd: S, slot: usize, start: usize) -> Edges<S> {
        let prefixes = &self.prefixes[slot].0[start..=start + WIDTH];
        let [rows, weight, sum, square] = by_field(simd, &prefixes[1..]);
        let before = &prefixes[0];
        let deviation = sum.to_float::<f32x8<S>>() - weight.to_float::<f32x8<S>>() * self.mean;
        let own_rows: f32x8<S> = steps(simd, before[ROWS], rows).to_float();
        let own_sum: f32x8<S> = steps(simd, before[SUM], sum).to_float();
        let own_square: f32x8<S> = steps(simd, before[SQUARE], square).to_float();
        let own_weight = steps(simd, before[WEIGHT], weight);
        // The least that the bucket's sum can have been before rounding.
        let own_sum = (own_sum.abs() - own_rows * 0.5).max(0.0);
        let spread =
            own_square * own_weight.to_float::<f32x8<S>>() * self.square_unit - own_sum * own_sum;
        let totals = Quadratic { weight, own_weight, deviation: deviation * deviation, spread };
        totals.edges(simd, rows, self.weight)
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
        self.left = self.prefixes[slot].0[bucket];
        self.left[ROWS] as usize
    }

    #[inline(always)]
    fn prefetch(&self, _: &NodeView<'_>, sample: usize) {
        prefetch(&self.samples[sample]);
    }

    #[inline(always)]
    fn advance(&mut self, _: &NodeView<'_>, sample: usize) -> f32 {
        self.left[WEIGHT] += self.samples[sample][WEIGHT];
        self.left[SUM] += self.samples[sample][SUM];
        let (left, right) = (self.left[WEIGHT] as f32, (self.weight - self.left[WEIGHT]) as f32);
        (self.left[SUM] as f32 - left * self.mean).abs() / (left * right).sqrt()
    }
}

/// Transposes eight sets of sums into a vector for each field.
#[inline(always)]
fn by_field<S: Simd>(simd: S, sums: &[Sums]) -> [i32x8<S>; 4] {
    let low = i32x4::load_four_interleaved(simd, sums[..4].as_flattened());
    let high = i32x4::load_four_interleaved(simd, sums[4..8].as_flattened());
    [
        low[0].combine(high[0]),
        low[1].combine(high[1]),
        low[2].combine(high[2]),
        low[3].combine(high[3]),
    ]
}

#[inline(always)]
fn add<S: Simd>(simd: S, bin: &mut Sums, sums: &Sums) {
    (i32x4::load_array_ref(simd, bin) + i32x4::load_array_ref(simd, sums)).store_array(bin);
}
