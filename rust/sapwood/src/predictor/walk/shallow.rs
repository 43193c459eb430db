//! Sums shallow trees, by padding each to a full one in which a step needs no link and no branch.
//!
//! Values and thresholds are compared as integers that sort as they do, so every step is exact.

use crate::predictor::split::{LevelOrder, Rule, Split};
use crate::predictor::tree::Tree;
use crate::{Control, Result, UNSEEN};

/// A deeper tree is seldom near full, and padding it would cost more than it saves.
const MAX_DEPTH: usize = 7;
const MAX_LEAVES: usize = 1 << MAX_DEPTH;
/// Rows that take their steps together. Their positions fill the processor's registers.
const GROUP: usize = 8;
/// Rows whose keys stay in the first-level cache while a batch of trees reads them.
const TILE: usize = 32;
/// Trees that stay in the second-level cache while the tiles pass.
const BATCH: usize = 64;

/// An integer that sorts as the value does. Zero and the greatest are left for missing values.
#[inline(always)]
fn key_of(value: f64) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

fn key_for_side(is_left: bool) -> u64 {
    if is_left { 0 } else { u64::MAX }
}

/// The children of split `i` are `2i` and `2i + 1`, and the root is 1.
#[derive(Clone)]
struct FullTree {
    depth: usize,
    /// Where the keys that each split reads begin. Invariant: each is the start of a run.
    runs: [u32; MAX_LEAVES],
    thresholds: [u64; MAX_LEAVES],
    values: [f64; MAX_LEAVES],
}

/// How a split reads its column. Splits that agree in this share a run of keys.
#[derive(Clone, Copy, PartialEq)]
struct Reading {
    /// Where the positions of the column's order are, or zero for a column that needs none.
    order: usize,
    missing_left: bool,
    unseen_left: bool,
}

/// The scratch space of one thread, for one block of rows at a time.
#[derive(Default)]
pub(crate) struct ShallowWalk {
    /// Runs of `run_length` keys, one for each row.
    keys: Vec<u64>,
    run_length: usize,
    columns: Vec<ColumnRuns>,
    trees: Vec<FullTree>,
}

#[derive(Default)]
struct ColumnRuns {
    runs: Vec<(Reading, u32)>,
    /// Whether any row's side depends on the flags of a split.
    needs_flags: bool,
}

/// Row-major values that have been checked against the schema.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    pub(crate) values: &'a [f64],
    pub(crate) width: usize,
}

impl Tree {
    /// Whether [`ShallowWalk`] can take it.
    pub(crate) fn is_shallow(&self) -> bool {
        let is_threshold = |split| !matches!(self.split(split).rule, Rule::Among(_));
        self.preorder(|_| true).all(|(link, depth)| {
            depth <= MAX_DEPTH && (link.is_leaf() || is_threshold(link.index()))
        })
    }
}

impl ShallowWalk {
    /// Adds each of the scalar, shallow `trees` in turn to the `sums` of the rows.
    pub(crate) fn add_leaves(
        &mut self,
        cells: Cells<'_>,
        trees: &[Tree],
        sums: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        // The extra group keeps the runs from falling into the same cache sets.
        self.run_length = sums.len().next_multiple_of(TILE) + GROUP;
        // Padding reads the first run, whatever it holds.
        self.keys.clear();
        self.keys.resize(self.run_length, 0);
        self.columns.clear();
        self.columns.resize_with(cells.width, ColumnRuns::default);
        let blank = FullTree { depth: 0, runs: [0; _], thresholds: [0; _], values: [0.0; _] };
        let mut full_trees = std::mem::take(&mut self.trees);
        full_trees.resize(BATCH, blank);
        for batch in trees.chunks(BATCH) {
            control.check()?;
            batch.iter().zip(&mut full_trees).for_each(|(tree, full)| self.pad(cells, tree, full));
            for (tile, sums) in sums.chunks_mut(TILE).enumerate() {
                let mut padded = [0.0; TILE];
                padded[..sums.len()].copy_from_slice(sums);
                full_trees[..batch.len()]
                    .iter()
                    .for_each(|full| self.walk_tile(full, tile * TILE, &mut padded));
                sums.copy_from_slice(&padded[..sums.len()]);
            }
        }
        self.trees = full_trees;
        Ok(())
    }

    fn pad(&mut self, cells: Cells<'_>, tree: &Tree, full: &mut FullTree) {
        let mut links = [tree.root(); 2 * MAX_LEAVES];
        full.depth = 0;
        full.runs.fill(0);
        while links[1 << full.depth..2 << full.depth].iter().any(|link| !link.is_leaf()) {
            for at in 1 << full.depth..2 << full.depth {
                let link = links[at];
                let children = if link.is_leaf() { [link; 2] } else { tree.children(link.index()) };
                links[2 * at..2 * at + 2].copy_from_slice(&children);
                if !link.is_leaf() {
                    (full.runs[at], full.thresholds[at]) =
                        self.prepare(cells, tree, tree.split(link.index()));
                }
            }
            full.depth += 1;
        }
        for (value, leaf) in full.values.iter_mut().zip(&links[1 << full.depth..2 << full.depth]) {
            *value = tree.leaves.values[leaf.index()];
        }
    }

    /// The run of keys that a split reads, made if need be, and its threshold as a key.
    fn prepare(&mut self, cells: Cells<'_>, tree: &Tree, split: Split<'_>) -> (u32, u64) {
        let (cut, positions) = match split.rule {
            Rule::Below(cut) | Rule::BelowLevel(cut) => (cut, None),
            Rule::Before { order, cut } => {
                (cut, LevelOrder::find(&tree.orders, split.column, order))
            }
            Rule::Among(_) => unreachable!("the tree is shallow"),
        };
        let is_number = matches!(split.rule, Rule::Below(_));
        let reading = Reading {
            order: positions.map_or(0, |positions| positions.as_ptr().addr()),
            missing_left: split.missing_left,
            unseen_left: split.heavier_left && !is_number,
        };
        let column = &mut self.columns[split.column];
        let serves = |other: &Reading| {
            *other == reading || (other.order == reading.order && !column.needs_flags)
        };
        if let Some(&(_, run)) = column.runs.iter().find(|(other, _)| serves(other)) {
            return (run, key_of(cut));
        }
        let key = |value: f64| match positions.map(|positions| positions.get(value as usize)) {
            _ if value.is_nan() => key_for_side(reading.missing_left),
            _ if is_number => key_of(value),
            _ if value == UNSEEN => key_for_side(reading.unseen_left),
            None => key_of(value),
            Some(None | Some(0)) => key_for_side(reading.unseen_left),
            Some(Some(&position)) => key_of(position.into()),
        };
        let run = self.keys.len();
        self.keys.extend(cells.values.chunks_exact(cells.width).map(|row| key(row[split.column])));
        column.needs_flags |=
            self.keys[run..].iter().fold(false, |any, &key| any | (key.wrapping_add(1) <= 1));
        self.keys.resize(run + self.run_length, 0);
        let run = u32::try_from(run).expect("a block's keys are few");
        column.runs.push((reading, run));
        (run, key_of(cut))
    }

    #[inline(always)]
    fn walk_tile(&self, tree: &FullTree, first_row: usize, sums: &mut [f64; TILE]) {
        assert!(first_row + TILE <= self.run_length && tree.depth <= MAX_DEPTH);
        for (group, sums) in sums.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
            let keys = self.keys[first_row + group * GROUP..].as_ptr();
            let mut places = [1usize; GROUP];
            for _ in 0..tree.depth {
                for (row, place) in places.iter_mut().enumerate() {
                    // SAFETY: above the last level a place is below `1 << depth`. The row is within
                    // the split's run, by the assertion and the invariant of `FullTree`.
                    let goes_right = unsafe {
                        let run = *tree.runs.get_unchecked(*place) as usize;
                        *keys.add(run + row) >= *tree.thresholds.get_unchecked(*place)
                    };
                    *place = 2 * *place + usize::from(goes_right);
                }
            }
            for (sum, place) in sums.iter_mut().zip(places) {
                *sum += tree.values[(place - (1 << tree.depth)) % MAX_LEAVES];
            }
        }
    }
}
