//! The screen for large nodes: bound and refine.
//!
//! Keys are shifted into at most 256 buckets. Splits at bucket edges are scored from a histogram,
//! which also bounds every split inside each bucket. Only the rows of buckets whose bound reaches
//! the best score of all keyed columns are sorted.

use std::ops::Range;

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::grid::{Grid, MAX_BUCKETS};
use super::histogram::Histogram;
use super::shortlist::{ILLEGAL, Shortlist};
use crate::runtime::vector::{self, WIDTH};
use crate::splitting::keys::KeyBatch;
use crate::splitting::node::NodeView;
use crate::splitting::radix;

/// More members than this are sorted faster by radix.
const MAX_FOR_COMPARISON_SORT: usize = 96;
/// How many members ahead of the current one are fetched.
const FETCH_DISTANCE: usize = 12;

/// One keyed column's scores along its buckets.
#[derive(Clone)]
struct Profile {
    grid: Grid,
    /// For the edge after each bucket.
    scores: [f32; MAX_BUCKETS],
    /// For the splits inside each bucket.
    bounds: [f32; MAX_BUCKETS],
    /// Of all scores and bounds.
    max: f32,
}

/// The samples in some buckets: each is a key above a sample's index.
#[derive(Default)]
struct Members {
    words: Vec<u64>,
    spare: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct Buckets {
    profiles: Vec<Profile>,
    members: Members,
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
                max: 0.0,
            });
        }
        for (slot, (keyed, profile)) in batch.keyed.iter().zip(&mut self.profiles).enumerate() {
            profile.grid = Grid::new(keyed, n);
            histogram.fill(simd, node, slot, batch.keys(keyed, n), profile.grid);
            shortlist.raise(if profile.grid.shift == 0 {
                profile.score::<S, false>(simd, histogram, slot, min_leaf as i32)
            } else {
                profile.score::<S, true>(simd, histogram, slot, min_leaf as i32)
            });
        }
        for (slot, (keyed, profile)) in batch.keyed.iter().zip(&mut self.profiles).enumerate() {
            if profile.max < shortlist.cutoff() {
                continue;
            }
            let grid = profile.grid;
            let keys = batch.keys(keyed, n);
            let mut next = if grid.shift == 0 { grid.n_buckets } else { 0 };
            while let Some(open) = profile.open_buckets(simd, next, shortlist.cutoff()) {
                next = open.end;
                // The edges between these buckets are scored again below.
                profile.scores[open.start..open.end - 1].fill(ILLEGAL);
                let first_key = grid.first_key(open.start);
                let members =
                    self.members.sorted(simd, keys, n, first_key..grid.first_key(open.end));
                let mut rows = histogram.seek(simd, node, slot, keys, open.start, first_key);
                for (place, pair) in members.windows(2).enumerate() {
                    let later = members[(place + FETCH_DISTANCE).min(members.len() - 1)];
                    histogram.prefetch(node, later as u32 as usize);
                    let score = histogram.advance(node, pair[0] as u32 as usize);
                    rows += 1;
                    let legal = (pair[0] >> 32 != pair[1] >> 32) & (rows.min(n - rows) >= min_leaf);
                    let cut = first_key + (pair[1] >> 32) as i32;
                    shortlist.offer(slot, cut, if legal { score } else { ILLEGAL });
                }
            }
            next = 0;
            let scores = &profile.scores[..grid.n_buckets];
            while let Some(bucket) = find(simd, scores, next, shortlist.cutoff()) {
                next = bucket + 1;
                shortlist.offer(slot, grid.first_key(next), scores[bucket]);
            }
        }
    }
}

impl Profile {
    /// Scores the edges and, if buckets hold several keys, bounds them. Returns the best legal score.
    #[inline(always)]
    fn score<S: Simd, const SEVERAL_KEYS: bool>(
        &mut self,
        simd: S,
        histogram: &impl Histogram,
        slot: usize,
        min_leaf: i32,
    ) -> f32 {
        let illegal = f32x8::splat(simd, ILLEGAL);
        let all_rows = i32x8::splat(simd, histogram.rows());
        let mut best = illegal;
        let mut max_bound = illegal;
        let mut last_rows = i32x8::splat(simd, 0);
        let mut last_score = f32x8::splat(simd, 0.0);
        for start in vector::starts(self.grid.n_buckets) {
            let edges = histogram.edges(simd, slot, start);
            let rows_before = last_rows.slide::<7>(edges.rows);
            let rows_inside = edges.rows - rows_before;
            let legal =
                edges.rows.min(all_rows - edges.rows).simd_ge(min_leaf) & rows_inside.simd_gt(0);
            let legal_score = legal.select(edges.score, illegal);
            legal_score.store_slice(&mut self.scores[start..start + WIDTH]);
            best = best.max(legal_score);
            if SEVERAL_KEYS {
                let bound = last_score.slide::<7>(edges.score).max(edges.score) + edges.rise;
                let divisible = edges.rows.min(all_rows - rows_before).simd_gt(min_leaf)
                    & rows_inside.simd_gt(1);
                // The first bucket holds one key.
                let bound = (divisible & rows_before.simd_gt(0)).select(bound, illegal);
                bound.store_slice(&mut self.bounds[start..start + WIDTH]);
                max_bound = max_bound.max(bound);
            }
            (last_rows, last_score) = (edges.rows, edges.score);
        }
        self.max = max_bound.max(best).reduce_max();
        best.reduce_max()
    }

    /// The first run of buckets, from `from` on, whose bounds reach `cutoff`.
    #[inline(always)]
    fn open_buckets<S: Simd>(&self, simd: S, from: usize, cutoff: f32) -> Option<Range<usize>> {
        let bounds = &self.bounds[..self.grid.n_buckets];
        let first = find(simd, bounds, from, cutoff)?;
        Some(first..first + bounds[first..].iter().take_while(|&&bound| bound >= cutoff).count())
    }
}

impl Members {
    /// The samples whose keys are in `range`, sorted, with keys counted from its start.
    #[inline(always)]
    fn sorted<S: Simd>(&mut self, simd: S, keys: &[i32], n: usize, range: Range<i32>) -> &[u64] {
        collect(simd, keys, n, range.clone(), &mut self.words);
        if self.words.len() > MAX_FOR_COMPARISON_SORT {
            radix::sort(&mut self.words, &mut self.spare, range.end - range.start);
        } else {
            self.words.sort_unstable_by_key(|member| member >> 32);
        }
        &self.words
    }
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

#[inline(always)]
fn collect<S: Simd>(simd: S, keys: &[i32], n: usize, range: Range<i32>, members: &mut Vec<u64>) {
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
