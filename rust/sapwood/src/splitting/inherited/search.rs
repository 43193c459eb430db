//! Finds a node's best split from its tables.

use std::ops::Range;

use fearless_simd::{Simd, i32x16, mask32x16, prelude::*};
use rayon::prelude::*;

use super::codes::{CodedColumn, MISSING_KEY};
use super::filling::Filler;
use super::profile::{Node, Profile};
use super::tables::{Table, Tables, Totals};
use crate::runtime::simd::{dispatch, prefetch};
use crate::splitting::finalists::Finalists;
use crate::splitting::keys::Missing;
use crate::splitting::radix;

/// Covers the `f32` rounding of two scores.
const CUTOFF: f32 = 1.0 - 2e-5;
/// Sums are good to about 1e-16 of the root of the size that they came from. A split whose squared
/// deviation is above this share of that size has a gain that is good to well within a tie.
const MIN_DEVIATION: f64 = 1e-12;
/// Enough rows for a pass over them to be worth handing to another thread.
const PART: usize = 1 << 13;
/// More members than this are sorted faster by radix.
const MAX_FOR_COMPARISON_SORT: usize = 128;

/// A split: keys below `key` go left.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    pub(crate) column: u32,
    pub(crate) key: i32,
    pub(crate) missing: Missing,
    pub(crate) left_weight: f64,
    pub(crate) node_weight: f64,
    gain: f64,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(crate) struct InheritedSearch {
    profile: Profile,
    /// For each table and place of the missing values, the most that any split can score.
    limits: Vec<(usize, Missing, f32)>,
    /// By bucket, whether it must be sorted.
    is_open: Vec<bool>,
    /// The keys of each run of such buckets.
    open_keys: Vec<Range<i32>>,
    /// The rows of the open buckets: each is a key above a row.
    members: Vec<u64>,
    spare: Vec<u64>,
    finalists: Finalists<Cut>,
}

impl InheritedSearch {
    /// `None` if no legal split gains enough for these sums to tell which is best.
    pub(crate) fn run(
        &mut self,
        filler: Filler<'_>,
        tables: &Tables,
        rows: &[u32],
        min_leaf: usize,
    ) -> Option<Cut> {
        let total = tables.total();
        let size = tables.inherited_size.max(total.weight * total.squares);
        let impurity = total.squares - total.sum * (total.sum / total.weight);
        let is_clear = |deviation: f64| {
            size.is_normal() && deviation.is_finite() && deviation > MIN_DEVIATION * size
        };
        if !is_clear(total.weight * impurity) {
            return None;
        }
        let node = Node { total, impurity, min_leaf: min_leaf as f64, spread_error: 1e-15 * size };
        let set = filler.keys.training.control.instruction_set();
        dispatch!(set, simd => self.search(simd, filler, tables, rows, &node));
        let cut = self.finalists.winner(impurity)?;
        is_clear(cut.gain * cut.left_weight.min(total.weight - cut.left_weight)).then_some(cut)
    }

    #[inline(always)]
    fn search<S: Simd>(
        &mut self,
        simd: S,
        filler: Filler<'_>,
        tables: &Tables,
        rows: &[u32],
        node: &Node,
    ) {
        self.finalists.clear();
        self.limits.clear();
        let mut best = 0.0f32;
        for (place, table) in tables.tables[..tables.n_searched].iter().enumerate() {
            let has_missing = table.cells[0].rows > 0.0;
            for &missing in if has_missing {
                &[Missing::Highest, Missing::Lowest][..]
            } else {
                &[Missing::Absent]
            } {
                let (score, limit) =
                    self.score(simd, filler.keys.coded(table.home), table, missing, node);
                best = best.max(score);
                self.limits.push((place, missing, limit));
            }
        }
        for index in 0..self.limits.len() {
            let (place, missing, limit) = self.limits[index];
            if limit < best * CUTOFF {
                continue;
            }
            let table = &tables.tables[place];
            let coded = filler.keys.coded(table.home);
            self.score(simd, coded, table, missing, node);
            self.sort_open_buckets(filler, table, rows, best * CUTOFF);
            self.offer_splits(filler, table, missing, node, best * CUTOFF);
            let best_gain = self.finalists.best_gain().unwrap_or(0.0);
            best = best.max((best_gain / node.impurity).sqrt() as f32);
        }
    }

    #[inline(always)]
    fn score<S: Simd>(
        &mut self,
        simd: S,
        coded: &CodedColumn,
        table: &Table,
        missing: Missing,
        node: &Node,
    ) -> (f32, f32) {
        let (of_missing, buckets) = table.cells.split_first().expect("a table is never empty");
        let start = if missing == Missing::Lowest { *of_missing } else { Totals::default() };
        self.profile.accumulate(start, buckets);
        if coded.has_one_key_in_each_bucket(table.shift) {
            self.profile.score::<S, false>(simd, node, buckets.len())
        } else {
            self.profile.score::<S, true>(simd, node, buckets.len())
        }
    }

    /// Opens the buckets of the last profile whose bounds reach `cutoff`, and lists their members.
    #[inline(always)]
    fn sort_open_buckets(&mut self, filler: Filler<'_>, table: &Table, rows: &[u32], cutoff: f32) {
        let coded = filler.keys.coded(table.home);
        let n_buckets = coded.n_buckets(table.shift);
        self.members.clear();
        self.is_open.clear();
        self.is_open.resize(n_buckets, false);
        self.open_keys.clear();
        let bounds = if coded.has_one_key_in_each_bucket(table.shift) {
            &[]
        } else {
            &self.profile.bounds[..n_buckets]
        };
        for (bucket, _) in bounds.iter().enumerate().filter(|&(_, &bound)| bound >= cutoff) {
            let keys =
                coded.first_key(bucket, table.shift)..coded.first_key(bucket + 1, table.shift);
            self.is_open[bucket] = keys.len() > 1;
            match self.open_keys.last_mut() {
                _ if keys.len() <= 1 => {}
                Some(run) if run.end == keys.start => run.end = keys.end,
                _ => self.open_keys.push(keys),
            }
        }
        if self.open_keys.is_empty() {
            return;
        }
        let find = |rows: &[u32], members: &mut Vec<u64>| {
            let set = filler.keys.training.control.instruction_set();
            dispatch!(set, simd => find_members(simd, filler, table.column, &self.open_keys, rows, members));
        };
        if filler.forks && rows.len() >= 2 * PART {
            self.members.par_extend(rows.par_chunks(PART).flat_map_iter(|rows| {
                let mut members = Vec::new();
                find(rows, &mut members);
                members
            }));
        } else {
            find(rows, &mut self.members);
        }
        if self.members.len() > MAX_FOR_COMPARISON_SORT {
            radix::sort(
                &mut self.members,
                &mut self.spare,
                coded.first_key(n_buckets, table.shift),
            );
        } else {
            self.members.sort_unstable();
        }
    }

    /// Offers, in rising order, the splits of the last profile that may be the best.
    #[inline(always)]
    fn offer_splits(
        &mut self,
        filler: Filler<'_>,
        table: &Table,
        missing: Missing,
        node: &Node,
        cutoff: f32,
    ) {
        let coded = filler.keys.coded(table.home);
        let min_gain = f64::from(cutoff).powi(2) * node.impurity;
        let mut offer = |key: i32, left: Totals| {
            if let Some(gain) = node.gain(left).filter(|&gain| gain >= min_gain) {
                let cut = Cut {
                    column: table.column,
                    key,
                    missing,
                    left_weight: left.weight,
                    node_weight: node.total.weight,
                    gain,
                };
                self.finalists.offer(cut, gain, node.impurity);
            }
        };
        let key_of = |member: u64| (member >> 32) as i32;
        let mut members = &self.members[..];
        for (bucket, (&is_open, &score)) in
            self.is_open.iter().zip(&self.profile.scores).enumerate()
        {
            if !is_open && score < cutoff {
                continue;
            }
            let next_key = coded.first_key(bucket + 1, table.shift);
            let own;
            (own, members) =
                members.split_at(members.partition_point(|&member| key_of(member) < next_key));
            let mut left = self.profile.before(bucket);
            for pair in own.windows(2) {
                left += Totals::of(filler.responses[pair[0] as u32 as usize]);
                if key_of(pair[0]) != key_of(pair[1]) {
                    offer(key_of(pair[1]), left);
                }
            }
            offer(next_key, self.profile.before(bucket + 1));
        }
    }
}

/// Appends those of `rows` whose keys in `column` are in any of `ranges`, each below its key.
#[inline(always)]
fn find_members<S: Simd>(
    simd: S,
    filler: Filler<'_>,
    column: u32,
    ranges: &[Range<i32>],
    rows: &[u32],
    members: &mut Vec<u64>,
) {
    const WORD: usize = u64::BITS as usize;
    let mut keys = [MISSING_KEY; 8 * WORD];
    for rows in rows.chunks(keys.len()) {
        filler.keys.gather(column, rows, &mut keys);
        for (rows, keys) in rows.chunks(WORD).zip(keys.as_chunks::<WORD>().0) {
            let mut masks = [mask32x16::splat(simd, false); WORD / 16];
            for range in ranges {
                let width = (range.end - range.start) as u32;
                for (mask, keys) in masks.iter_mut().zip(keys.as_chunks().0) {
                    let offsets = i32x16::load_array_ref(simd, keys) - range.start;
                    *mask |= offsets.cast_unsigned().simd_lt(width);
                }
            }
            let mut inside = 0;
            for (index, mask) in masks.into_iter().enumerate() {
                inside |= mask.to_bitmask() << (16 * index);
            }
            inside &= u64::MAX >> (WORD - rows.len());
            while inside != 0 {
                let index = inside.trailing_zeros() as usize;
                prefetch(filler.responses.as_ptr().wrapping_add(rows[index] as usize));
                members.push((keys[index] as u64) << 32 | u64::from(rows[index]));
                inside &= inside - 1;
            }
        }
    }
}
