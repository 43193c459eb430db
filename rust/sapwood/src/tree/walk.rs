//! Sends rows down trees.
//!
//! Many walks advance one level at a time, and finished ones are dropped without a branch. Their
//! loads are independent, so the processor overlaps the cache misses.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*};
use ndarray::Array2;

use super::structure::{Link, Node, Tree};
use super::vector::{self, Picks, WIDTH};
use crate::data::Gaps;
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, Features, InstructionSet, Result, Schema, UNSEEN};

/// Walks in flight.
const LANES: usize = 256;

/// Consecutive rows of a table, checked and rounded to `f32`, with NaN for unseen levels.
#[derive(Default)]
pub(crate) struct Block {
    values: Vec<f32>,
    width: usize,
    first_row: usize,
    /// `0..n_rows`, for callers that walk every row.
    pub(crate) every_row: Vec<u32>,
    /// Whether rounding changed no value.
    is_exact: bool,
    buffer: Vec<f64>,
    instruction_set: InstructionSet,
}

impl Block {
    /// How many rows to send through one tree before the next. Each block reads every tree from
    /// memory, and each tree reads the block, so the two should be of like cost.
    pub(crate) fn rows_for(x: &Features<'_>, trees: &[Tree]) -> usize {
        let bytes = (192 * trees[0].nodes.len()).clamp(512 << 10, 16 << 20);
        let most = (bytes / (4 * x.n_columns() + 8)).max(FEW_ROWS);
        let pieces =
            x.n_rows().div_ceil(most).next_multiple_of(rayon::current_num_threads()).max(1);
        x.n_rows().div_ceil(pieces).max(FEW_ROWS)
    }

    pub(crate) fn load(
        &mut self,
        x: &Features<'_>,
        schema: &Schema,
        rows: Range<usize>,
        control: &Control,
    ) -> Result<()> {
        (self.width, self.first_row, self.instruction_set) =
            (x.n_columns(), rows.start, control.instruction_set());
        self.every_row.clear();
        self.every_row.extend(0..rows.len() as u32);
        self.values.clear();
        self.is_exact = true;
        self.values.reserve(rows.len() * self.width);
        for part in parallel::blocks(rows, x.cached_rows()) {
            let cells = x.rows(part.clone(), &mut self.buffer);
            schema.check_rows(cells, part.start, Gaps::Used)?;
            self.values.extend(cells.iter().map(|&value| value as f32));
            let is_kept = |value: f64| f64::from(value as f32) == value;
            self.is_exact = self.is_exact
                && cells.iter().fold(true, |all, &value| all & (is_kept(value) | value.is_nan()));
        }
        for (index, _) in
            schema.columns.iter().enumerate().filter(|(_, column)| column.is_categorical())
        {
            let codes = self.values.iter_mut().skip(index).step_by(self.width);
            codes.filter(|code| f64::from(**code) == UNSEEN).for_each(|code| *code = f32::NAN);
        }
        Ok(())
    }

    /// The rows of the table that it holds.
    pub(crate) fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.every_row.len()
    }

    /// Finds the leaves of `rows`, which count from the start of the block. Calls
    /// `visit(some rows, their leaves)` until all are done, in an order that depends on the data alone.
    pub(crate) fn walk(
        &self,
        x: &Features<'_>,
        tree: &Tree,
        rows: &[u32],
        mut visit: impl FnMut(&[u32], &[Link]),
    ) {
        let n_rows = self.every_row.len() as u32;
        assert!(
            tree.width <= self.width && rows.iter().fold(true, |all, &row| all & (row < n_rows))
        );
        let (mut walks, mut rows) = (Walks::new(), rows);
        let (nodes, values, width) = (&tree.nodes[..], &self.values[..], self.width);
        while !rows.is_empty() || walks.n_active > 0 {
            // Refilling the lanes keeps them busy while a few rows go deep.
            let fresh =
                rows.split_off(..rows.len().min(LANES - walks.n_active)).unwrap_or_default();
            walks.start(fresh.iter().map(|&row| (row, tree.root())));
            if width <= 48 {
                for &row in &rows[..rows.len().min(fresh.len())] {
                    let cells = values.as_ptr().wrapping_add(row as usize * width);
                    (0..width).step_by(16).for_each(|line| prefetch(cells.wrapping_add(line)));
                }
            }
            if !nodes.is_empty() {
                walks.advance(|row, link| {
                    // SAFETY: active links lead to splits, which are in range in every `Tree`. The
                    // assertion above bounds the row and the column.
                    let (node, value) = unsafe {
                        let node = nodes.get_unchecked(link.split_index());
                        (node, *values.get_unchecked(row * width + node.column as usize))
                    };
                    step(nodes, node, value, || self.exact_side(x, tree, link, row, value))
                });
            }
            walks.retire(self.instruction_set);
            if walks.n_done >= LANES || (rows.is_empty() && walks.n_active == 0) {
                let n_done = std::mem::take(&mut walks.n_done);
                visit(
                    bytemuck::cast_slice(&walks.done.0[..n_done]),
                    bytemuck::cast_slice(&walks.done.1[..n_done]),
                );
            }
        }
    }

    /// Sends one row down many trees, and calls `visit(tree number, leaf)` in order.
    pub(crate) fn walk_row(
        &self,
        x: &Features<'_>,
        trees: &[Tree],
        row: usize,
        mut visit: impl FnMut(usize, usize),
    ) {
        let values = &self.values[row * self.width..][..self.width];
        let (mut walks, mut leaves) = (Walks::new(), [Link::default(); LANES]);
        for (chunk, trees) in trees.chunks(LANES).enumerate() {
            walks.start((0..).zip(trees.iter().map(Tree::root)));
            while walks.retire(self.instruction_set) > 0 {
                walks.advance(|tree, link| {
                    let node = &trees[tree].nodes[link.split_index()];
                    let value = values[node.column as usize];
                    step(&trees[tree].nodes, node, value, || {
                        self.exact_side(x, &trees[tree], link, row, value)
                    })
                });
            }
            for index in 0..std::mem::take(&mut walks.n_done) {
                leaves[walks.done.0[index] as usize] = bytemuck::cast(walks.done.1[index]);
            }
            (0..trees.len()).for_each(|tree| visit(chunk * LANES + tree, leaves[tree].index()));
        }
    }

    #[cold]
    #[inline(never)]
    fn exact_side(
        &self,
        x: &Features<'_>,
        tree: &Tree,
        link: Link,
        row: usize,
        rounded: f32,
    ) -> usize {
        let node = &tree.nodes[link.index()];
        // A level's code always survives rounding. NaN may stand for an unseen level.
        let is_kept = (self.is_exact || node.screen.is_nan()) && !rounded.is_nan();
        let value = if is_kept {
            f64::from(rounded)
        } else {
            x.get(self.first_row + row, node.column as usize)
        };
        usize::from(!tree.goes_left(link.index(), value))
    }
}

#[inline(always)]
fn step(nodes: &[Node], node: &Node, value: f32, exact_side: impl FnOnce() -> usize) -> Link {
    #[expect(clippy::double_comparisons, reason = "unlike !=, this is false for NaN")]
    let is_clear = value < node.screen || value > node.screen;
    let next = if is_clear {
        node.children[usize::from(value > node.screen)]
    } else {
        node.children[exact_side() & 1]
    };
    // It arrives while the other walks take their steps.
    prefetch(nodes.as_ptr().wrapping_add(next.index()));
    next
}

#[inline(always)]
fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint, which reads nothing and cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Who is walking (a row or a tree) and the link that each has reached.
struct Walks {
    active: ([i32; LANES + WIDTH], [i32; LANES + WIDTH]),
    n_active: usize,
    done: ([i32; 2 * LANES + WIDTH], [i32; 2 * LANES + WIDTH]),
    n_done: usize,
}

impl Walks {
    fn new() -> Self {
        Self { active: ([0; _], [0; _]), n_active: 0, done: ([0; _], [0; _]), n_done: 0 }
    }

    #[inline(always)]
    fn start(&mut self, fresh: impl Iterator<Item = (u32, Link)>) {
        let free =
            self.active.0[self.n_active..].iter_mut().zip(&mut self.active.1[self.n_active..]);
        self.n_active += free
            .zip(fresh)
            .map(|((who, link), new)| (*who, *link) = (new.0 as i32, bytemuck::cast(new.1)))
            .count();
    }

    #[inline(always)]
    fn advance(&mut self, next: impl Fn(usize, Link) -> Link) {
        for (&who, link) in self.active.0[..self.n_active].iter().zip(&mut self.active.1) {
            *link = bytemuck::cast(next(who as u32 as usize, bytemuck::cast(*link)));
        }
    }

    /// Moves the walks that are at a leaf to `done`, and returns how many go on.
    fn retire(&mut self, instruction_set: InstructionSet) -> usize {
        dispatch!(instruction_set, simd => self.retire_on(simd));
        self.n_active
    }

    #[inline(always)]
    fn retire_on<S: Simd>(&mut self, simd: S) {
        let (n, mut kept, mut n_done) = (self.n_active, 0, self.n_done);
        for at in vector::starts(n) {
            let (who, links) =
                (vector::load(simd, &self.active.0, at), vector::load(simd, &self.active.1, at));
            // A leaf's link has the sign bit set.
            let (inside, is_leaf) = (vector::before(simd, at, n), links.simd_lt(0));
            let (stops, goes_on) =
                ((inside & is_leaf).to_bitmask(), (inside & !is_leaf).to_bitmask());
            let (done, active) = (Picks::new(simd, stops), Picks::new(simd, goes_on));
            vector::store(done.of(simd, who), &mut self.done.0, n_done);
            vector::store(done.of(simd, links), &mut self.done.1, n_done);
            vector::store(active.of(simd, who), &mut self.active.0, kept);
            vector::store(active.of(simd, links), &mut self.active.1, kept);
            n_done += stops.count_ones() as usize;
            kept += goes_on.count_ones() as usize;
        }
        (self.n_active, self.n_done) = (kept, n_done);
    }
}

/// The outputs of a tree, or the mean of those of several, for each row of `x`.
pub(crate) fn predict(
    trees: &[Tree],
    schema: &Schema,
    x: &Features<'_>,
    control: &Control,
) -> Result<Array2<f64>> {
    let n_outputs = schema.n_outputs();
    let channels = super::channels(n_outputs);
    for_blocks(trees, x, schema, n_outputs, control, |block, outputs: &mut [f64]| {
        let mut sums = vec![0.0; block.every_row.len() * channels];
        if block.every_row.len() <= FEW_ROWS {
            for (row, sums) in sums.chunks_exact_mut(channels).enumerate() {
                block.walk_row(x, trees, row, |tree, leaf| {
                    trees[tree].leaves.for_each(leaf, |channel, value| sums[channel] += value)
                });
            }
        } else {
            for tree in trees {
                control.check()?;
                block.walk(x, tree, &block.every_row, |rows, leaves| {
                    tree.leaves.add_to_rows(rows, leaves, &mut sums, channels)
                });
            }
        }
        for (outputs, sums) in outputs.chunks_exact_mut(n_outputs).zip(sums.chunks_exact(channels))
        {
            super::average_into(outputs, sums, trees.len() as f64);
        }
        Ok(())
    })
}

/// A column for each tree, holding `describe(tree, leaf)` of the leaf that each row reaches.
pub(crate) fn by_tree<T: Clone + Default + Send>(
    trees: &[Tree],
    schema: &Schema,
    x: &Features<'_>,
    control: &Control,
    describe: impl Fn(&Tree, usize) -> T + Sync,
) -> Result<Array2<T>> {
    for_blocks(trees, x, schema, trees.len(), control, |block, cells| {
        for (index, tree) in trees.iter().enumerate() {
            control.check()?;
            block.walk(x, tree, &block.every_row, |rows, leaves| {
                for (&row, leaf) in rows.iter().zip(leaves) {
                    cells[row as usize * trees.len() + index] = describe(tree, leaf.index());
                }
            });
        }
        Ok(())
    })
}

/// So few rows are predicted on the calling thread, with the trees as the lanes.
pub const FEW_ROWS: usize = 16;

fn for_blocks<T: Clone + Default + Send>(
    trees: &[Tree],
    x: &Features<'_>,
    schema: &Schema,
    width: usize,
    control: &Control,
    fill: impl Fn(&Block, &mut [T]) -> Result<()> + Sync,
) -> Result<Array2<T>> {
    x.check_width(schema)?;
    let block_rows = if x.n_rows() <= FEW_ROWS { FEW_ROWS } else { Block::rows_for(x, trees) };
    parallel::fill_rows(
        (x.n_rows(), width),
        block_rows,
        control,
        |block: &mut Block, rows, cells| {
            block.load(x, schema, rows, control)?;
            fill(block, cells)
        },
    )
}
