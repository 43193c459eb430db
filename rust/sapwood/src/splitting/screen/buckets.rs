//! The screen for large nodes: bound and refine.
//!
//! Keys are shifted into at most 256 buckets. Splits at bucket edges are scored from a histogram,
//! which also bounds every split inside each bucket. Only the rows of buckets whose bound reaches
//! the best score of all keyed columns are sorted. `docs/architecture.md` derives the bound.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::shortlist::{Scores, Shortlist};
use crate::runtime::vector::WIDTH;
use crate::splitting::keys::{KeyBatch, KeyedColumn};
use crate::splitting::node::NodeView;
use crate::splitting::radix;

pub(crate) const MAX_BUCKETS: usize = 256;
/// Covers cancellation in [`Edges::spread`].
pub(crate) const SPREAD_MARGIN: f32 = 1.0 + 2e-5;

/// How one keyed column's keys map to buckets.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grid {
    origin: i32,
    shift: u32,
    /// Rounded up to whole vectors.
    pub(crate) n_buckets: usize,
}

impl Grid {
    #[inline(always)]
    fn new(keyed: &KeyedColumn, n_samples: usize) -> Self {
        let span = (keyed.highest - keyed.lowest) as usize;
        // A bucket for every key leaves nothing to refine, which is worth some empty ones.
        let shift = if span < n_samples.min(MAX_BUCKETS) {
            0
        } else {
            usize::BITS - (span / (n_samples / 2).clamp(15, MAX_BUCKETS - 1)).leading_zeros()
        };
        // The lowest key gets a bucket of its own, since it is often a zero that most rows have.
        let lead = (1 << shift) - 1;
        Self {
            origin: keyed.lowest - lead as i32,
            shift,
            n_buckets: (((span + lead) >> shift) + 1).next_multiple_of(WIDTH),
        }
    }

    #[inline(always)]
    pub(crate) fn bucket(self, key: i32) -> usize {
        usize::from(((key - self.origin) >> self.shift) as u8)
    }

    /// Calls `add(lane, bucket, value)` for each key and the value beside it.
    #[inline(always)]
    pub(crate) fn for_each<S: Simd, T>(
        self,
        simd: S,
        keys: &[i32],
        values: &[T],
        mut add: impl FnMut(usize, usize, &T),
    ) {
        let ((keys, last_keys), (values, last_values)) =
            (keys.as_chunks::<WIDTH>(), values.as_chunks::<WIDTH>());
        for (keys, values) in keys.iter().zip(values) {
            // All eight are in registers first. A load between the additions would wait for them.
            let buckets = (i32x8::load_array_ref(simd, keys) - self.origin) >> self.shift;
            let pairs: [u64; 4] = bytemuck::cast(buckets.to_array());
            for (lane, value) in values.iter().enumerate() {
                add(lane, usize::from((pairs[lane / 2] >> (32 * (lane % 2))) as u8), value);
            }
        }
        last_keys.iter().zip(last_values).for_each(|(&key, value)| add(0, self.bucket(key), value));
    }

    #[inline(always)]
    pub(crate) fn first_key(self, bucket: usize) -> i32 {
        (i64::from(self.origin) + ((bucket as i64) << self.shift)).min(i32::MAX.into()) as i32
    }
}

/// Totals for eight buckets. All but `spread` are of the left side of the edge after each.
pub(crate) struct Edges<S: Simd> {
    pub(crate) rows: i32x8<S>,
    pub(crate) weight: i32x8<S>,
    /// The squared length of the left side's summed residual.
    pub(crate) deviation: f32x8<S>,
    /// At least the bucket's weight times its own impurity.
    pub(crate) spread: f32x8<S>,
}

/// What a kind of target supplies to the bucket screen.
pub(crate) trait Histogram {
    fn prepare<S: Simd>(&mut self, simd: S, node: &NodeView<'_>, min_leaf: usize) -> Scores;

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

#[derive(Clone)]
struct Profile {
    grid: Grid,
    /// For the edge after each bucket.
    scores: [f32; MAX_BUCKETS],
    /// For the splits inside each bucket.
    bounds: [f32; MAX_BUCKETS],
    highest: f32,
}

#[derive(Default)]
pub(crate) struct Buckets {
    profiles: Vec<Profile>,
    /// A key above a sample's index.
    members: Vec<u64>,
    spare: Vec<u64>,
}

impl Buckets {
    #[inline(always)]
    pub(crate) fn screen<S: Simd>(
        &mut self,
        simd: S,
        histogram: &mut impl Histogram,
        node: &NodeView<'_>,
        batch: &KeyBatch,
        min_leaf: usize,
        shortlist: &mut Shortlist,
    ) {
        let n = node.samples.len;
        while self.profiles.len() < batch.keyed.len() {
            let blank = [0.0; MAX_BUCKETS];
            self.profiles.push(Profile {
                grid: Grid::default(),
                scores: blank,
                bounds: blank,
                highest: 0.0,
            });
        }
        for (index, (keyed, profile)) in batch.keyed.iter().zip(&mut self.profiles).enumerate() {
            profile.grid = Grid::new(keyed, n);
            histogram.fill(simd, node, index, batch.keys(keyed, n), profile.grid);
            shortlist.raise(profile.score(
                simd,
                histogram,
                index,
                node.weight as i32,
                min_leaf as i32,
            ));
        }
        for (index, (keyed, profile)) in batch.keyed.iter().zip(&mut self.profiles).enumerate() {
            if profile.highest < shortlist.cutoff() {
                continue;
            }
            let (grid, keys) = (profile.grid, batch.keys(keyed, n));
            let mut next = if grid.shift == 0 { grid.n_buckets } else { 0 };
            while let Some(first) =
                find(simd, &profile.bounds[..grid.n_buckets], next, shortlist.cutoff())
            {
                let reaches = |bound: &&f32| **bound >= shortlist.cutoff();
                next = first
                    + profile.bounds[first..grid.n_buckets].iter().take_while(reaches).count();
                // The edges between these buckets are scored again below.
                profile.scores[first..next - 1].fill(-1.0);
                let (from, to) = (grid.first_key(first), grid.first_key(next));
                collect(simd, keys, n, from..to, &mut self.members);
                if self.members.len() > 96 {
                    radix::sort(&mut self.members, &mut self.spare, to - from);
                } else {
                    self.members.sort_unstable_by_key(|member| member >> 32);
                }
                let mut rows = histogram.seek(simd, node, index, keys, first, from);
                for (place, pair) in self.members.windows(2).enumerate() {
                    let later = self.members[(place + 12).min(self.members.len() - 1)];
                    histogram.prefetch(node, later as u32 as usize);
                    let score = histogram.advance(node, pair[0] as u32 as usize);
                    rows += 1;
                    let legal = (pair[0] >> 32 != pair[1] >> 32) & (rows.min(n - rows) >= min_leaf);
                    shortlist.offer(
                        index,
                        from + (pair[1] >> 32) as i32,
                        if legal { score } else { -1.0 },
                    );
                }
            }
            next = 0;
            while let Some(bucket) =
                find(simd, &profile.scores[..grid.n_buckets], next, shortlist.cutoff())
            {
                next = bucket + 1;
                shortlist.offer(index, grid.first_key(next), profile.scores[bucket]);
            }
        }
    }
}

impl Profile {
    /// Scores the edges and bounds the buckets. Returns the best legal score.
    #[inline(always)]
    fn score<S: Simd>(
        &mut self,
        simd: S,
        histogram: &impl Histogram,
        slot: usize,
        weight: i32,
        min_leaf: i32,
    ) -> f32 {
        let (zero, none) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, -1.0));
        let (all_rows, all_weight) =
            (i32x8::splat(simd, histogram.rows()), i32x8::splat(simd, weight));
        let (mut best, mut highest) = (none, none);
        let (mut last_rows, mut last_weight, mut last_score) =
            (i32x8::splat(simd, 0), i32x8::splat(simd, 0), zero);
        for start in (0..self.grid.n_buckets).step_by(WIDTH) {
            let edges = histogram.edges(simd, slot, start);
            let left: f32x8<S> = edges.weight.to_float();
            let right: f32x8<S> = (all_weight - edges.weight).to_float();
            let sides = left * right;
            let score = sides.simd_gt(0.0).select((edges.deviation / sides).sqrt(), zero);
            let rows_before = last_rows.slide::<7>(edges.rows);
            let rows_inside = edges.rows - rows_before;
            let legal =
                edges.rows.min(all_rows - edges.rows).simd_ge(min_leaf) & rows_inside.simd_gt(0);
            let legal_score = legal.select(score, none);
            legal_score.store_slice(&mut self.scores[start..start + WIDTH]);
            best = best.max(legal_score);
            if self.grid.shift > 0 {
                let weight_before = last_weight.slide::<7>(edges.weight);
                let before: f32x8<S> = weight_before.to_float();
                let not_before: f32x8<S> = (all_weight - weight_before).to_float();
                let slack =
                    (edges.spread.max(zero) / (left * not_before + before * right * 3.0)).sqrt();
                let bound = last_score.slide::<7>(score).max(score) + slack;
                let divisible = edges.rows.min(all_rows - rows_before).simd_gt(min_leaf)
                    & rows_inside.simd_gt(1);
                let bound = (divisible & rows_before.simd_gt(0)).select(bound, none);
                bound.store_slice(&mut self.bounds[start..start + WIDTH]);
                highest = highest.max(bound);
            }
            (last_rows, last_weight, last_score) = (edges.rows, edges.weight, score);
        }
        self.highest = highest.max(best).reduce_max();
        best.reduce_max()
    }
}

/// What each of eight buckets adds to a running total that was `before` ahead of them.
#[inline(always)]
pub(crate) fn steps<S: Simd>(simd: S, before: i32, totals: i32x8<S>) -> i32x8<S> {
    totals - i32x8::splat(simd, before).slide::<7>(totals)
}

/// The first index from `from` on whose value reaches `cutoff`.
#[inline(always)]
fn find<S: Simd>(simd: S, values: &[f32], from: usize, cutoff: f32) -> Option<usize> {
    let mut wanted = u64::MAX << (from % WIDTH);
    for start in (from - from % WIDTH..values.len()).step_by(WIDTH) {
        let hits =
            f32x8::from_slice(simd, &values[start..start + WIDTH]).simd_ge(cutoff).to_bitmask()
                & wanted;
        if hits != 0 {
            return Some(start + hits.trailing_zeros() as usize);
        }
        wanted = u64::MAX;
    }
    None
}

/// The samples whose keys are in `range`, with keys counted from its start.
#[inline(always)]
fn collect<S: Simd>(
    simd: S,
    keys: &[i32],
    n: usize,
    range: std::ops::Range<i32>,
    members: &mut Vec<u64>,
) {
    members.clear();
    for (word, keys) in keys.chunks(64).enumerate() {
        let mut inside = 0;
        for (index, chunk) in keys.chunks_exact(WIDTH).enumerate() {
            let chunk = i32x8::from_slice(simd, chunk);
            inside |= (chunk.simd_gt(range.start - 1) & chunk.simd_lt(range.end)).to_bitmask()
                << (index * WIDTH);
        }
        inside &= u64::MAX >> 64usize.saturating_sub(n - word * 64);
        while inside != 0 {
            let index = inside.trailing_zeros() as usize;
            members.push(((keys[index] - range.start) as u64) << 32 | (word * 64 + index) as u64);
            inside &= inside - 1;
        }
    }
}
