//! Grows a tree on responses. Nodes are lists of rows, and are searched by their inherited totals.
//!
//! A node that those cannot settle becomes [`Samples`](crate::training::Samples), and grows on as any
//! other does. Both ways give the same splits.

use rayon::prelude::*;

use super::applied::{AppliedSplit, Boundary, is_heavier, missing_left};
use super::grower::{Grower, Pending};
use super::limits::Limits;
use super::plan::Plan;
use super::row_partition::{KeyCut, partition_rows};
use crate::predictor::Tree;
use crate::splitting::{Cut, Filler, InheritedSearch, KeyKind, Keys, Missing, SpareCells, Tables};
use crate::training::{Response, Samples, Training};
use crate::{ColumnKind, Result};

/// Each level holds tables and a frame of the stack, so deeper nodes grow the other way.
const MAX_DEPTH: usize = 24;
/// A smaller node is summed faster than its parent's tables are read.
const MIN_TO_INHERIT: usize = 400;
/// A smaller subtree is grown faster than it can be handed to another thread.
const MIN_TO_FORK: usize = 1000;
/// Enough rows for a pass over them to be worth handing to another thread.
const PART: usize = 1 << 13;

/// What the tables of all threads can take. Each level of a tree holds those of two nodes.
pub(crate) fn max_table_bytes(training: &Training<'_>, limits: Limits) -> f64 {
    let n_tables = (2 * limits.max_depth.min(MAX_DEPTH) + 4) * rayon::current_num_threads();
    Tables::max_bytes(training) as f64 * n_tables as f64
}

/// The scratch space of one thread.
#[derive(Default)]
pub(super) struct ResponseScratch {
    samples: Samples,
    search: InheritedSearch,
    /// Only the grower of the root uses these, and it lends them to its helpers.
    spare_cells: SpareCells,
    spare_words: Vec<i32>,
}

/// A node's rows, with two words of scratch space for each.
struct NodeRows<'a> {
    rows: &'a mut [u32],
    spare: &'a mut [i32],
}

impl NodeRows<'_> {
    fn split_at(self, n_left: usize) -> [Self; 2] {
        let (left_rows, right_rows) = self.rows.split_at_mut(n_left);
        let (left_spare, right_spare) = self.spare.split_at_mut(2 * n_left);
        [Self { rows: left_rows, spare: left_spare }, Self { rows: right_rows, spare: right_spare }]
    }
}

impl Grower {
    /// As [`Self::grow`], for `rows` and a target that is indexed by row. The leaves are left for the
    /// caller to fill. With no `keys`, every node is searched as samples.
    pub(crate) fn grow_on_responses(
        &mut self,
        plan: Plan<'_>,
        keys: Option<Keys<'_>>,
        rows: &mut [u32],
        responses: &[Response],
        seed: u64,
    ) -> Result<Tree> {
        let root = self.start(&plan, rows.len(), seed);
        match keys.filter(|_| plan.limits.max_leaves.is_none()) {
            Some(keys) => {
                let spare_cells = std::mem::take(&mut self.responses.spare_cells);
                let mut spare = std::mem::take(&mut self.responses.spare_words);
                spare.resize(2 * rows.len(), 0);
                let filler =
                    Filler { keys, responses, spare_cells: &spare_cells, forks: plan.forks };
                let mut tables = self.start_tables(&plan, keys, &root);
                filler.fill(&mut tables, rows);
                let rows = NodeRows { rows, spare: &mut spare };
                self.grow_by_tables(&plan, filler, rows, root, tables)?;
                self.responses.spare_cells = spare_cells;
                self.responses.spare_words = spare;
            }
            None => self.grow_as_samples(&plan, rows, responses, root)?,
        }
        self.finish(&plan)
    }

    fn grow_as_samples(
        &mut self,
        plan: &Plan<'_>,
        rows: &mut [u32],
        responses: &[Response],
        node: Pending,
    ) -> Result<()> {
        let mut samples = std::mem::take(&mut self.responses.samples);
        samples.respond(rows, responses);
        self.grow_below(plan, &mut samples, node.moved_to_start())?;
        rows.copy_from_slice(bytemuck::cast_slice(&samples.all().rows()[..samples.len()]));
        self.responses.samples = samples;
        Ok(())
    }

    /// With no columns, if the node is not to be searched by them.
    fn start_tables(&mut self, plan: &Plan<'_>, keys: Keys<'_>, node: &Pending) -> Tables {
        let is_searched = plan.limits.allow(node.len, node.depth) && node.depth < MAX_DEPTH;
        let columns = if is_searched { self.splitter.columns.first(plan, node.seed) } else { &[] };
        Tables::new(keys, columns, node.len)
    }

    fn grow_by_tables(
        &mut self,
        plan: &Plan<'_>,
        filler: Filler<'_>,
        own: NodeRows<'_>,
        node: Pending,
        tables: Tables,
    ) -> Result<()> {
        plan.training.control.check()?;
        if !plan.limits.allow(node.len, node.depth) {
            filler.discard(tables);
            self.record.push_blank_leaf(node.len);
            return Ok(());
        }
        let cut = self.responses.search.run(filler, &tables, own.rows, plan.limits.min_leaf);
        // Tables that were cancelled half filled may describe a split with an empty side.
        plan.training.control.check()?;
        let Some(cut) = cut else {
            filler.discard(tables);
            return self.grow_as_samples(plan, own.rows, filler.responses, node);
        };
        let applied = apply(filler, cut, own.rows, own.spare);
        self.record.push_split(&applied, &[], plan.training.features);

        let [left, right] = node.children(applied.n_left);
        let [left_rows, right_rows] = own.split_at(applied.n_left);
        let mut left_tables = self.start_tables(plan, filler.keys, &left);
        let mut right_tables = self.start_tables(plan, filler.keys, &right);
        let mut sides =
            [(&mut left_tables, &*left_rows.rows), (&mut right_tables, &*right_rows.rows)];
        sides.sort_by_key(|(_, rows)| rows.len());
        let [small, large] = sides;
        if large.1.len() >= MIN_TO_INHERIT && left.depth < plan.limits.max_depth.min(MAX_DEPTH) {
            filler.fill_siblings(tables, small, large, left.depth + 1 < plan.limits.max_depth);
        } else {
            filler.discard(tables);
            filler.fill(small.0, small.1);
            filler.fill(large.0, large.1);
        }

        let grow_left =
            |grower: &mut Self| grower.grow_by_tables(plan, filler, left_rows, left, left_tables);
        let grow_right = |grower: &mut Self| {
            grower.grow_by_tables(plan, filler, right_rows, right, right_tables)
        };
        if plan.forks
            && left.len.min(right.len) >= MIN_TO_FORK
            && plan.limits.allow(left.len, left.depth)
        {
            return self.fork(plan, grow_left, grow_right);
        }
        grow_left(self)?;
        grow_right(self)
    }
}

/// Partitions the rows, keeping their order on both sides.
fn apply(filler: Filler<'_>, cut: Cut, rows: &mut [u32], spare: &mut [i32]) -> AppliedSplit {
    let all_keys = filler.keys;
    let (keys, right) = spare.split_at_mut(rows.len());
    if filler.forks && rows.len() >= 2 * PART {
        let parts = rows.par_chunks(PART).zip(keys.par_chunks_mut(PART));
        parts.for_each(|(rows, keys)| all_keys.gather(cut.column, rows, keys));
    } else {
        all_keys.gather(cut.column, rows, keys);
    }
    let set = all_keys.training.control.instruction_set();
    let key_cut = KeyCut { key: cut.key, missing_left: cut.missing == Missing::Lowest };
    let sides = partition_rows(set, rows, keys, key_cut, right);
    let ranked = all_keys.training.ranks.column(cut.column as usize);
    let kind =
        if ranked.kind == ColumnKind::Category { KeyKind::TreeOrder(0) } else { KeyKind::Ranks };
    let boundary = if sides.high.key == i32::MAX {
        Boundary::AboveAll
    } else {
        Boundary::Between([sides.low.key, sides.high.key])
    };
    let heavier_left = is_heavier(cut.left_weight, cut.node_weight);
    AppliedSplit {
        column: cut.column as usize,
        question: boundary.question(kind, ranked, |_| [sides.low.row, sides.high.row]),
        missing_left: missing_left(cut.missing, heavier_left),
        heavier_left,
        n_left: sides.n_left,
        impurity: 0.0,
    }
}
