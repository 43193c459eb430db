//! Walks that advance one level at a time, and are dropped without a branch when they finish.
//! Their loads are independent, so the processor overlaps the cache misses.

use fearless_simd::{Simd, i32x8, prelude::*};

use super::block::Block;
use crate::Features;
use crate::predictor::link::Link;
use crate::predictor::node::Node;
use crate::predictor::tree::Tree;
use crate::runtime::simd::{dispatch, prefetch};
use crate::runtime::vector::{self, Picks, WIDTH};

/// The most walks in flight.
pub(super) const MAX_WALKS: usize = 256;

/// Who is walking (a row or a tree) and the link that each has reached.
#[derive(Clone, Copy)]
struct Positions {
    who: [i32; MAX_WALKS + WIDTH],
    links: [i32; MAX_WALKS + WIDTH],
}

pub(super) struct Walks {
    active: Positions,
    pub(super) n_active: usize,
    done: Positions,
    pub(super) n_done: usize,
}

impl Walks {
    pub(super) fn new() -> Self {
        let blank = Positions { who: [0; _], links: [0; _] };
        Self { active: blank, n_active: 0, done: blank, n_done: 0 }
    }

    /// Starts `n` walks from one link. `who` is padded to whole vectors.
    #[inline(always)]
    pub(super) fn start<S: Simd>(&mut self, simd: S, who: &[i32], n: usize, link: Link) {
        let links = i32x8::splat(simd, bytemuck::cast(link));
        for at in vector::starts(n) {
            vector::store(vector::load(simd, who, at), &mut self.active.who, self.n_active + at);
            vector::store(links, &mut self.active.links, self.n_active + at);
        }
        self.n_active += n;
    }

    /// Every active walk must be at a split.
    #[inline(always)]
    fn advance(&mut self, next: impl Fn(usize, Link) -> Link) {
        for (&who, link) in self.active.who[..self.n_active].iter().zip(&mut self.active.links) {
            *link = bytemuck::cast(next(who as u32 as usize, bytemuck::cast(*link)));
        }
    }

    /// As [`Self::advance`], a vector at a time: `next(who, links, the lanes that are walks)`. The
    /// other lanes hold zeros.
    #[inline(always)]
    pub(super) fn advance_in_vectors<S: Simd>(
        &mut self,
        simd: S,
        next: impl Fn(i32x8<S>, i32x8<S>, u64) -> i32x8<S>,
    ) {
        for at in vector::starts(self.n_active) {
            let inside = vector::before(simd, at, self.n_active);
            let who = vector::keep(inside, vector::load(simd, &self.active.who, at));
            let links = vector::keep(inside, vector::load(simd, &self.active.links, at));
            vector::store(next(who, links, inside.to_bitmask()), &mut self.active.links, at);
        }
    }

    /// Starts to fetch the splits of one tree that the active walks have reached.
    #[inline(always)]
    pub(super) fn prefetch(&self, nodes: &[Node]) {
        for links in
            self.active.links[..self.n_active.next_multiple_of(WIDTH)].as_chunks::<WIDTH>().0
        {
            links
                .iter()
                .for_each(|&link| prefetch(nodes.as_ptr().wrapping_add(link as u32 as usize)));
        }
    }

    /// Sets aside the walks that are at a leaf.
    #[inline(always)]
    pub(super) fn retire<S: Simd>(&mut self, simd: S) {
        let n = self.n_active;
        let mut kept = 0;
        let mut n_done = self.n_done;
        for at in vector::starts(n) {
            let who = vector::load(simd, &self.active.who, at);
            let links = vector::load(simd, &self.active.links, at);
            // A leaf's link has the sign bit set.
            let is_leaf = links.simd_lt(0);
            let inside = vector::before(simd, at, n);
            let stops = (inside & is_leaf).to_bitmask();
            let goes_on = (inside & !is_leaf).to_bitmask();
            let (done, active) = (Picks::new(simd, stops), Picks::new(simd, goes_on));
            vector::store(done.of(simd, who), &mut self.done.who, n_done);
            vector::store(done.of(simd, links), &mut self.done.links, n_done);
            vector::store(active.of(simd, who), &mut self.active.who, kept);
            vector::store(active.of(simd, links), &mut self.active.links, kept);
            n_done += stops.count_ones() as usize;
            kept += goes_on.count_ones() as usize;
        }
        (self.n_active, self.n_done) = (kept, n_done);
    }

    /// Who has finished since the last call, and at which leaves.
    #[inline(always)]
    pub(super) fn take_done(&mut self) -> (&[u32], &[Link]) {
        let n_done = std::mem::take(&mut self.n_done);
        (
            bytemuck::cast_slice(&self.done.who[..n_done]),
            bytemuck::cast_slice(&self.done.links[..n_done]),
        )
    }
}

#[inline(always)]
fn step(
    nodes: &[Node],
    (split, node): (Link, &Node),
    value: f32,
    goes_right: impl FnOnce() -> bool,
) -> Link {
    #[expect(clippy::double_comparisons, reason = "unlike !=, this is false for NaN")]
    let is_clear = value < node.threshold || value > node.threshold;
    let next = node.child(split, if is_clear { value > node.threshold } else { goes_right() });
    // It arrives while the other walks take their steps.
    prefetch(nodes.as_ptr().wrapping_add(next.split_index()));
    next
}

impl Block {
    /// Sends one row down many trees, and calls `visit(tree number, leaf)` in order. The block must
    /// be newly loaded, since [`Self::walk`] recodes it for one tree.
    pub(crate) fn walk_row(
        &self,
        x: &Features<'_>,
        trees: &[Tree],
        row: usize,
        mut visit: impl FnMut(usize, usize),
    ) {
        let values = &self.values[row * self.width..][..self.width];
        let mut walks = Walks::new();
        let mut leaves = [Link::default(); MAX_WALKS];
        let mut nodes: [&[Node]; MAX_WALKS] = [&[]; _];
        for (chunk, trees) in trees.chunks(MAX_WALKS).enumerate() {
            for (index, tree) in trees.iter().enumerate() {
                walks.active.who[index] = index as i32;
                walks.active.links[index] = bytemuck::cast(tree.root());
                nodes[index] = tree.nodes();
            }
            walks.n_active = trees.len();
            while walks.n_active > 0 {
                dispatch!(self.instruction_set, simd => walks.retire(simd));
                walks.advance(|tree, link| {
                    let node = &nodes[tree][link.split_index()];
                    let value = values[node.column()];
                    step(nodes[tree], (link, node), value, || {
                        self.goes_right(x, &trees[tree], link, row)
                    })
                });
            }
            let (finished, reached) = walks.take_done();
            finished.iter().zip(reached).for_each(|(&tree, &leaf)| leaves[tree as usize] = leaf);
            (0..trees.len()).for_each(|tree| visit(chunk * MAX_WALKS + tree, leaves[tree].index()));
        }
    }
}
