//! Finds a node's best split from its tables.

use fearless_simd::Simd;
use rayon::prelude::*;

use super::codes::{CodedColumn, Keys};
use super::profile::{Node, Profile};
use super::tables::{Filler, Table, Tables, Totals};
use crate::runtime::simd::dispatch;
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
    /// A range of codes that holds the keys on both sides of it.
    pub(super) near_codes: (i32, i32),
    gain: f64,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(crate) struct InheritedSearch {
    profile: Profile,
    /// For each table and place of the missing values, the most that any split can score.
    limits: Vec<(usize, Missing, f32)>,
    /// By bucket, after one entry for the missing values: whether it must be sorted.
    is_open: Vec<bool>,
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
            let has_missing = tables.cells(table)[0].rows > 0.0;
            for &missing in if has_missing {
                &[Missing::Highest, Missing::Lowest][..]
            } else {
                &[Missing::Absent]
            } {
                let (score, limit) =
                    self.score(simd, filler.keys.coded(table.column), tables, table, missing, node);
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
            let coded = filler.keys.coded(table.column);
            self.score(simd, coded, tables, table, missing, node);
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
        tables: &Tables,
        table: &Table,
        missing: Missing,
        node: &Node,
    ) -> (f32, f32) {
        let (of_missing, buckets) =
            tables.cells(table).split_first().expect("a table is never empty");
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
        let coded = filler.keys.coded(table.column);
        let n_buckets = coded.n_buckets(table.shift);
        self.members.clear();
        self.is_open.clear();
        self.is_open.resize(1 + n_buckets, false);
        let bounds = if coded.has_one_key_in_each_bucket(table.shift) {
            &[]
        } else {
            &self.profile.bounds[..n_buckets]
        };
        for (bucket, _) in bounds.iter().enumerate().filter(|&(_, &bound)| bound >= cutoff) {
            self.is_open[1 + bucket] =
                coded.first_key(bucket + 1, table.shift) - coded.first_key(bucket, table.shift) > 1;
        }
        if !self.is_open.contains(&true) {
            return;
        }
        let is_open = &self.is_open[..];
        if filler.forks && rows.len() >= 2 * PART {
            self.members.par_extend(rows.par_chunks(PART).flat_map_iter(|rows| {
                let mut members = Vec::new();
                find_members(filler.keys, table, is_open, rows, &mut members);
                members
            }));
        } else {
            find_members(filler.keys, table, is_open, rows, &mut self.members);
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
        let coded = filler.keys.coded(table.column);
        let min_gain = f64::from(cutoff).powi(2) * node.impurity;
        let mut offer = |key: i32, left: Totals, near: std::ops::Range<usize>| {
            if let Some(gain) = node.gain(left).filter(|&gain| gain >= min_gain) {
                let cut = Cut {
                    column: table.column,
                    key,
                    missing,
                    left_weight: left.weight,
                    node_weight: node.total.weight,
                    near_codes: (
                        (near.start << table.shift) as i32,
                        (near.end << table.shift) as i32,
                    ),
                    gain,
                };
                self.finalists.offer(cut, gain, node.impurity);
            }
        };
        let key_of = |member: u64| (member >> 32) as i32;
        let mut members = &self.members[..];
        for (bucket, (&is_open, &score)) in
            self.is_open[1..].iter().zip(&self.profile.scores).enumerate()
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
                    offer(key_of(pair[1]), left, bucket..bucket + 1);
                }
            }
            let left = self.profile.before(bucket + 1);
            let n_buckets = self.is_open.len() - 1;
            let has_rows = |&later: &usize| self.profile.before(later + 1).rows > left.rows;
            offer(
                next_key,
                left,
                bucket..(bucket + 1..n_buckets).find(has_rows).unwrap_or(bucket) + 1,
            );
        }
    }
}

/// Appends those of `rows` whose buckets are open, each below its key.
fn find_members(
    keys: Keys<'_>,
    table: &Table,
    is_open: &[bool],
    rows: &[u32],
    members: &mut Vec<u64>,
) {
    const BLOCK: usize = 256;
    let coded = keys.coded(table.column);
    let codes = &coded.codes[..];
    let mut found = [0; BLOCK];
    for rows in rows.chunks(BLOCK) {
        let mut n_found = 0;
        for &row in rows {
            found[n_found % BLOCK] = row;
            n_found += usize::from(
                is_open[(1 + (i32::from(codes[row as usize]) >> table.shift)) as usize],
            );
        }
        let member =
            |&row: &u32| (keys.key(table.column, coded, row) as u64) << 32 | u64::from(row);
        members.extend(found[..n_found].iter().map(member));
    }
}
