//! Sends many rows down one tree, depth first, by partitioning them at each split.
//!
//! The nodes are read once and in order, and a subtree's rows stay in the cache.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::block::Block;
use super::interleaved::{MAX_WALKS, Walks};
use crate::Features;
use crate::predictor::link::Link;
use crate::predictor::node::NodeLanes;
use crate::predictor::split::Rule;
use crate::predictor::tree::Tree;
use crate::runtime::simd::{dispatch, prefetch};
use crate::runtime::vector::{self, Picks, WIDTH};

/// More rows than this are partitioned; fewer go on as interleaved walks.
const MAX_GROUP: usize = 32;

/// One tree's pass over a block. Invariant: the block has every column that the tree reads, and
/// every number in `rows`, stale ones too, is a row of the block.
struct Descent<'a> {
    block: &'a Block,
    x: &'a Features<'a>,
    tree: &'a Tree,
    /// The rows of the current node, then a stack of those of the right children that wait.
    rows: Vec<i32>,
    walks: Walks,
}

impl Block {
    /// As [`Self::walk`], for every row.
    pub(crate) fn walk_all(
        &mut self,
        x: &Features<'_>,
        tree: &Tree,
        visit: impl FnMut(&[u32], &[Link]),
    ) {
        self.walk(x, tree, &(0..self.n_rows as u32).collect::<Vec<_>>(), visit);
    }

    /// Finds the leaves of distinct `rows`, which count from the start of the block. Calls
    /// `visit(some rows, their leaves)` until all are done.
    pub(crate) fn walk(
        &mut self,
        x: &Features<'_>,
        tree: &Tree,
        rows: &[u32],
        mut visit: impl FnMut(&[u32], &[Link]),
    ) {
        let n = rows.len();
        let n_rows = self.n_rows as u32;
        assert!(
            tree.width <= self.width && rows.iter().fold(true, |all, &row| all & (row < n_rows))
        );
        if let Some(stored) = &self.stored {
            return stored.walk(x, tree, rows, &mut visit);
        }
        self.recode(tree, rows);
        let mut descent =
            Descent { block: self, x, tree, rows: vec![0; 2 * (n + WIDTH)], walks: Walks::new() };
        descent.rows[..n].copy_from_slice(bytemuck::cast_slice(rows));
        dispatch!(self.instruction_set, simd => descent.run(simd, n, &mut visit));
    }
}

/// For a split on a list of levels, -1 for left and 1 for right, by one more than the code. The first
/// entry is NaN, and the last serves all later codes. `None` if `n_rows` are too few to pay for it.
fn sides_of_levels(tree: &Tree, split: Link, n_rows: usize) -> Option<Vec<f32>> {
    let split = tree.split(split.index());
    let Rule::Among(levels) = split.rule else { return None };
    let highest = levels.last().map_or(0, |&level| level as usize);
    let heavier = if split.heavier_left { -1.0 } else { 1.0 };
    (highest < 8 * n_rows).then(|| {
        let mut sides = vec![heavier; highest + 3];
        sides[0] = f32::NAN;
        levels.iter().for_each(|&level| sides[level as usize + 1] = -heavier);
        sides
    })
}

impl Descent<'_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, n_rows: usize, visit: &mut dyn FnMut(&[u32], &[Link])) {
        let mut link = self.tree.root();
        // The current node has the `n` rows at `start`. Those that wait are stacked up to `top`.
        let (mut start, mut n) = (0, n_rows);
        let mut top = n_rows + WIDTH;
        let mut waiting = Vec::new();
        loop {
            if link.is_leaf() {
                for rows in self.rows[start..start + n].chunks(32) {
                    visit(bytemuck::cast_slice(rows), &[link; 32][..rows.len()]);
                }
            } else if n > MAX_GROUP {
                let [left, right] = self.tree.children(link.split_index());
                prefetch(self.tree.nodes.as_ptr().wrapping_add(right.split_index()));
                let n_left = self.partition(simd, link, (start, n, top));
                waiting.push((right, n - n_left));
                top += n - n_left;
                link = left;
                (start, n) = (0, n_left);
                continue;
            } else {
                self.walks.start(simd, &self.rows[start..], n, link);
                if self.walks.n_active + MAX_GROUP > MAX_WALKS {
                    self.walk_interleaved(simd, MAX_WALKS / 2, visit);
                }
            }
            let Some(next) = waiting.pop() else { break };
            (link, n) = next;
            top -= n;
            start = top;
        }
        self.walk_interleaved(simd, 0, visit);
    }

    /// Of the `n` rows at `start`, moves those that go left to the front and the others to `top`.
    /// Returns how many go left.
    #[inline(always)]
    fn partition<S: Simd>(
        &mut self,
        simd: S,
        split: Link,
        (start, n, top): (usize, usize, usize),
    ) -> usize {
        let block = self.block;
        let node = self.tree.nodes[split.split_index()];
        if node.threshold.is_nan()
            && let Some(sides) = sides_of_levels(self.tree, split, n)
        {
            let codes = &block.codes[node.column()][..];
            let last = sides.len() - 1;
            let side = |row: i32| sides[(codes[row as usize].wrapping_add(1) as usize).min(last)];
            return self.partition_by(
                simd,
                split,
                (start, n, top),
                0.0,
                #[inline(always)]
                |rows| rows.to_array().map(side),
            );
        }
        let column = &block.values[node.column()..];
        let stride = block.width as i32;
        // SAFETY: by the invariant of `Descent`.
        let value = |offset: i32| unsafe { *column.get_unchecked(offset as u32 as usize) };
        // Through memory, since loading a lane is cheaper than extracting it.
        self.partition_by(
            simd,
            split,
            (start, n, top),
            node.threshold,
            #[inline(always)]
            |rows| std::hint::black_box(&(rows * stride).to_array()).map(value),
        )
    }

    #[inline(always)]
    fn partition_by<S: Simd>(
        &mut self,
        simd: S,
        split: Link,
        (start, n, top): (usize, usize, usize),
        threshold: f32,
        values_of: impl Fn(i32x8<S>) -> [f32; WIDTH],
    ) -> usize {
        let Self { block, x, tree, .. } = *self;
        let rows = &mut self.rows[..];
        let mut n_left = 0;
        for at in vector::starts(n) {
            let chunk = vector::load(simd, rows, start + at);
            let values = f32x8::load_array(simd, values_of(chunk));
            let inside = vector::before(simd, at, n).to_bitmask();
            let mut is_left = values.simd_lt(threshold).to_bitmask() & inside;
            let mut unclear = inside & !is_left & !values.simd_gt(threshold).to_bitmask();
            while unclear != 0 {
                let lane = unclear.trailing_zeros() as usize;
                is_left |=
                    u64::from(!block.goes_right(x, tree, split, rows[start + at + lane] as usize))
                        << lane;
                unclear &= unclear - 1;
            }
            vector::store(Picks::new(simd, is_left).of(simd, chunk), rows, n_left);
            vector::store(Picks::new(simd, !is_left).of(simd, chunk), rows, top + at - n_left);
            n_left += is_left.count_ones() as usize;
        }
        n_left
    }

    /// Advances the interleaved walks until at most `n_left_over` are busy.
    #[inline(always)]
    fn walk_interleaved<S: Simd>(
        &mut self,
        simd: S,
        n_left_over: usize,
        visit: &mut dyn FnMut(&[u32], &[Link]),
    ) {
        let Self { block, x, tree, .. } = *self;
        let walks = &mut self.walks;
        simd.vectorize(
            #[inline(always)]
            || {
                while walks.n_active > n_left_over {
                    walks.prefetch(&tree.nodes);
                    walks.advance_in_vectors(
                        simd,
                        #[inline(always)]
                        |rows, links, active| step(simd, (block, x, tree), rows, links, active),
                    );
                    walks.retire(simd);
                }
            },
        );
        let (rows, leaves) = walks.take_done();
        visit(rows, leaves);
    }
}

/// The child that each row goes to from its split. Only the `active` lanes need be right.
#[inline(always)]
fn step<S: Simd>(
    simd: S,
    (block, x, tree): (&Block, &Features<'_>, &Tree),
    rows: i32x8<S>,
    links: i32x8<S>,
    active: u64,
) -> i32x8<S> {
    // SAFETY: active links lead to splits, which are in range in every `Tree`, and so is the first.
    let node = |link: i32| unsafe { tree.nodes.get_unchecked(link as u32 as usize) };
    // Through memory, since loading a lane is cheaper than extracting it.
    let nodes = NodeLanes::new(simd, std::hint::black_box(&links.to_array()).map(node));
    // SAFETY: the invariant of `Descent` bounds the row and the column.
    let value = |offset: i32| unsafe { *block.values.get_unchecked(offset as u32 as usize) };
    let offsets = rows * block.width as i32 + nodes.columns();
    let values = f32x8::load_array(simd, std::hint::black_box(&offsets.to_array()).map(value));
    let goes_right = values.simd_gt(nodes.thresholds);
    let children = nodes.children(links, goes_right);
    let mut unclear = active & !(goes_right | values.simd_lt(nodes.thresholds)).to_bitmask();
    if unclear == 0 {
        return children;
    }
    let mut children = children.to_array();
    while unclear != 0 {
        let lane = unclear.trailing_zeros() as usize;
        let split: Link = bytemuck::cast(links[lane]);
        let goes_right = block.goes_right(x, tree, split, rows[lane] as usize);
        children[lane] = bytemuck::cast(tree.nodes[split.split_index()].child(split, goes_right));
        unclear &= unclear - 1;
    }
    i32x8::load_array(simd, children)
}
