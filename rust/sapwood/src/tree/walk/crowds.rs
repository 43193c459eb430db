//! Sends many rows down one tree, depth first, by dividing them at each split.
//!
//! The nodes are read once and in order, and a subtree's rows stay in the cache.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::Block;
use super::lanes::{LANES, Walks, step};
use crate::Features;
use crate::runtime::simd::{dispatch, prefetch};
use crate::tree::structure::{Link, Tree};
use crate::tree::vector::{self, Picks, WIDTH};

/// More rows than this are divided; fewer go on in lanes.
const CROWD: usize = 32;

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
    /// Finds the leaves of `rows`, which count from the start of the block. Calls
    /// `visit(some rows, their leaves)` until all are done.
    pub(crate) fn walk(
        &self,
        x: &Features<'_>,
        tree: &Tree,
        rows: &[u32],
        mut visit: impl FnMut(&[u32], &[Link]),
    ) {
        let (n, n_rows) = (rows.len(), self.every_row.len() as u32);
        assert!(
            tree.width <= self.width && rows.iter().fold(true, |all, &row| all & (row < n_rows))
        );
        let mut descent =
            Descent { block: self, x, tree, rows: vec![0; 2 * (n + WIDTH)], walks: Walks::new() };
        descent.rows[..n].copy_from_slice(bytemuck::cast_slice(rows));
        dispatch!(self.instruction_set, simd => descent.run(simd, n, &mut visit));
    }
}

impl Descent<'_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, n_rows: usize, visit: &mut dyn FnMut(&[u32], &[Link])) {
        let (mut link, mut start, mut n) = (self.tree.root(), 0, n_rows);
        let (mut waiting, mut top) = (Vec::new(), n_rows + WIDTH);
        loop {
            if link.is_leaf() {
                for rows in self.rows[start..start + n].chunks(32) {
                    visit(bytemuck::cast_slice(rows), &[link; 32][..rows.len()]);
                }
            } else if n > CROWD {
                let [left, right] = self.tree.nodes[link.split_index()].children;
                prefetch(self.tree.nodes.as_ptr().wrapping_add(right.split_index()));
                let n_left = self.divide(simd, link, start, n, top);
                waiting.push((right, n - n_left));
                (link, start, top, n) = (left, 0, top + n - n_left, n_left);
                continue;
            } else {
                self.walks.start(simd, &self.rows[start..], n, link);
                if self.walks.n_active + CROWD > LANES {
                    self.walk_lanes(simd, LANES / 2, visit);
                }
            }
            let Some(next) = waiting.pop() else { break };
            (link, n) = next;
            top -= n;
            start = top;
        }
        self.walk_lanes(simd, 0, visit);
    }

    /// Of the `n` rows at `start`, moves those that go left to the front and the others to `top`.
    /// Returns how many go left.
    #[inline(always)]
    fn divide<S: Simd>(
        &mut self,
        simd: S,
        split: Link,
        start: usize,
        n: usize,
        top: usize,
    ) -> usize {
        let Self { block, x, tree, .. } = *self;
        let (node, rows) = (tree.nodes[split.split_index()], &mut self.rows[..]);
        let (column, stride) = (&block.values[node.column as usize..], block.width as i32);
        let mut n_left = 0;
        for at in vector::starts(n) {
            let chunk = vector::load(simd, rows, start + at);
            // Through memory, since loading a lane is cheaper than extracting it.
            let offsets = (chunk * stride).to_array();
            // SAFETY: by the invariant of `Descent`.
            let values = std::hint::black_box(&offsets)
                .map(|offset| unsafe { *column.get_unchecked(offset as u32 as usize) });
            let (values, inside) =
                (f32x8::load_array(simd, values), vector::before(simd, at, n).to_bitmask());
            let mut is_left = values.simd_lt(node.screen).to_bitmask() & inside;
            let mut unclear = inside & !is_left & !values.simd_gt(node.screen).to_bitmask();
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

    /// Advances the lanes until at most `n_left_over` are busy.
    #[inline(always)]
    fn walk_lanes<S: Simd>(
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
                let (nodes, values, width) = (&tree.nodes[..], &block.values[..], block.width);
                while walks.n_active > n_left_over {
                    walks.advance(|row, link| {
                        // SAFETY: active links lead to splits, which are in range in every `Tree`. The
                        // invariant of `Descent` bounds the row and the column.
                        let (node, value) = unsafe {
                            let node = nodes.get_unchecked(link.split_index());
                            (node, *values.get_unchecked(row * width + node.column as usize))
                        };
                        step(nodes, node, value, || block.goes_right(x, tree, link, row))
                    });
                    walks.retire(simd);
                }
            },
        );
        let (rows, leaves) = walks.take_done();
        visit(rows, leaves);
    }
}
