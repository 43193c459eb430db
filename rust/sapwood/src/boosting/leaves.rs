//! The leaf of every row of one part, drawn or not.

use std::ops::{AddAssign, Range};

use fearless_simd::{Simd, prelude::*, u8x32};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::binning::ColumnBins;
use super::partition::PartRows;
use super::problem::Problem;
use super::shape::{Branch, Shape};
use super::sides::STEP;
use super::tree_bins::TreeBins;
use crate::Result;
use crate::runtime::simd::dispatch;
use crate::runtime::{add_each, parallel};

/// A byte can number so many nodes.
pub(super) const FEW_NODES: usize = 256;
/// The nodes of so many rows stay in registers while they pass every split.
const VECTORS: usize = 8;

/// Nodes by row. Only one of the two lists is in use.
#[derive(Default)]
pub(super) struct Leaves {
    few: Vec<u8>,
    many: Vec<u32>,
}

/// A split, with its node and the bins of its column.
type Stage<'a> = (u8, &'a Branch, &'a ColumnBins);

impl Leaves {
    /// In a small tree, to test every row at every split in vectors is sooner done than to follow
    /// each row's own path.
    pub(super) fn find(
        &mut self,
        (part, rows): (usize, &mut PartRows),
        tables: TreeBins<'_>,
        shape: &Shape,
    ) {
        self.many.clear();
        if shape.nodes.len() > FEW_NODES {
            self.many.resize(rows.len(), 0);
            return rows.mark_leaves(part, tables, shape, &mut self.many, |node| node as u32);
        }
        self.few.resize(rows.len().next_multiple_of(VECTORS * STEP), 0);
        match stages(part, tables, shape) {
            Some(stages) => {
                dispatch!(tables.set, simd => pass_splits(simd, &stages, &mut self.few))
            }
            None => rows.mark_leaves(part, tables, shape, &mut self.few, |node| node as u8),
        }
    }

    /// Calls `visit(item, its leaf's entry)` for the item of each row. `by_node`
    /// has at least [`FEW_NODES`] entries, so that a byte needs no check.
    #[inline(always)]
    pub(super) fn for_each<Item, T>(
        &self,
        items: impl Iterator<Item = Item>,
        by_node: &mut [T],
        visit: impl Fn(Item, &mut T),
    ) {
        if self.many.is_empty() {
            let by_node: &mut [T; FEW_NODES] = by_node.first_chunk_mut().expect("it is padded");
            let leaves = &self.few;
            items
                .zip(leaves)
                .for_each(|(item, &leaf)| visit(item, &mut by_node[usize::from(leaf)]));
        } else {
            let leaves = &self.many;
            items.zip(leaves).for_each(|(item, &leaf)| visit(item, &mut by_node[leaf as usize]));
        }
    }

    /// Adds its leaf's value to each row's score. `values` are padded as for [`Self::for_each`].
    pub(super) fn add_values(&self, values: &[f64], scores: &mut [f64]) {
        if self.many.is_empty() {
            let values: &[f64; FEW_NODES] = values.first_chunk().expect("they are padded");
            scores
                .iter_mut()
                .zip(&self.few)
                .for_each(|(score, &leaf)| *score += values[usize::from(leaf)]);
        } else {
            scores
                .iter_mut()
                .zip(&self.many)
                .for_each(|(score, &leaf)| *score += values[leaf as usize]);
        }
    }

    pub(super) fn of_row(&self, row: usize) -> usize {
        if self.many.is_empty() { self.few[row].into() } else { self.many[row] as usize }
    }
}

/// By node, the integers that `add_part(part, padded sums)` adds up over the training parts.
pub(super) fn sum_leaves<T: Clone + Default + Send + AddAssign + Serialize + DeserializeOwned>(
    problem: &Problem<'_>,
    leaves: &[Leaves],
    n_nodes: usize,
    in_parallel: bool,
    add_part: impl Fn(usize, &mut [T]) + Sync,
) -> Result<Vec<T>> {
    let sum_parts = |parts: Range<usize>| {
        let mut sums = vec![T::default(); n_nodes.max(FEW_NODES)];
        parts.for_each(|part| add_part(part, &mut sums));
        sums.truncate(n_nodes);
        Ok(sums)
    };
    let parts_per_task = if in_parallel { 1 } else { leaves.len() };
    problem.control.added(parallel::sum_rows(
        0..leaves.len(),
        parts_per_task,
        &sum_parts,
        &add_each,
    )?)
}

/// Parents first. `None` if one splits a column that is not held whole.
fn stages<'a>(part: usize, tables: TreeBins<'a>, shape: &'a Shape) -> Option<Vec<Stage<'a>>> {
    let splits =
        shape.nodes.iter().enumerate().filter_map(|(node, own)| Some((node, own.branch.as_ref()?)));
    let stage = |(node, branch): (usize, &'a Branch)| {
        Some((node as u8, branch, tables.dense_bins(part, branch.split.column)?))
    };
    splits.map(stage).collect()
}

#[inline(always)]
fn pass_splits<S: Simd>(simd: S, stages: &[Stage<'_>], leaves: &mut [u8]) {
    for (block, leaves) in leaves.as_chunks_mut::<STEP>().0.chunks_exact_mut(VECTORS).enumerate() {
        let mut nodes = [u8x32::splat(simd, 0); VECTORS];
        for &(node, branch, bins) in stages {
            let bins = &bins.as_chunks::<STEP>().0[block * VECTORS..][..VECTORS];
            let left = u8x32::splat(simd, branch.left as u8);
            // A mask is -1 in the lanes that go right, and the right child is the next node.
            macro_rules! descend {
                ($own:ident => $go_right:expr) => {
                    for (nodes, bins) in nodes.iter_mut().zip(bins) {
                        let $own = u8x32::load_array_ref(simd, bins);
                        let children = left - $go_right.to_vector().bitcast::<u8x32<S>>();
                        *nodes = nodes.simd_eq(node).select(children, *nodes);
                    }
                };
            }
            match branch.sides.threshold {
                Some(threshold) => descend!(own => threshold.go_right(own)),
                None => descend!(own => branch.sides.go_right(simd, own)),
            }
        }
        for (nodes, leaves) in nodes.into_iter().zip(leaves) {
            nodes.store_array(leaves);
        }
    }
}
