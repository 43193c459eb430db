//! Which rows of one part are in which node.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*, u8x16};

use super::binning::{ColumnBins, Part};
use super::shape::{Shape, Sides};
use super::tables::Tables;
use crate::InstructionSet;
use crate::runtime::simd::dispatch;
use crate::runtime::vector::{PICKED_LANES, WIDTH};

/// One part's state while a tree grows.
#[derive(Default)]
pub(super) struct PartRows {
    /// The position of its first row.
    pub(super) first: usize,
    /// The drawn rows, with each node's together and rising, and then the others.
    rows: Vec<u16>,
    /// By node, its drawn rows. Nodes whose parents have not been partitioned have no entry.
    spans: Vec<Option<Range<u32>>>,
    /// By row, the node that is its leaf.
    pub(super) leaves: Vec<u32>,
    right: Vec<u16>,
    sparse_column: Vec<u8>,
}

impl PartRows {
    /// Starts a tree on the `n_drawn` rows whose `hessians` are not zero.
    pub(super) fn start(
        &mut self,
        part: &Part<'_>,
        hessians: &[f64],
        n_drawn: usize,
        set: InstructionSet,
    ) {
        let n_rows = part.len();
        self.first = part.positions.start;
        self.rows.resize(n_rows, 0);
        self.right.resize(n_rows, 0);
        self.rows.iter_mut().enumerate().for_each(|(row, own)| *own = row as u16);
        if (1..n_rows).contains(&n_drawn) {
            let is_undrawn = |row: u16| hessians[usize::from(row)] == 0.0;
            dispatch!(set, simd => partition(simd, &mut self.rows, &mut self.right, is_undrawn));
        }
        self.spans.clear();
        self.spans.push(Some(0..n_drawn as u32));
    }

    fn span(&self, node: usize) -> Option<Range<usize>> {
        let span = self.spans.get(node)?.as_ref()?;
        Some(span.start as usize..span.end as usize)
    }

    /// The drawn rows of a node whose parent has been partitioned.
    pub(super) fn rows(&self, node: usize) -> &[u16] {
        &self.rows[self.span(node).expect("the parent has been partitioned")]
    }

    /// Divides the drawn rows of a node between its children.
    pub(super) fn split(&mut self, part: usize, tables: Tables<'_>, shape: &Shape, node: usize) {
        let span = self.span(node).expect("the parent has been partitioned");
        let middle = self.divide(part, tables, shape, node, span.clone()) as u32;
        let left = shape.branch(node).left;
        self.spans.resize(self.spans.len().max(left + 2), None);
        self.spans[left] = Some(span.start as u32..middle);
        self.spans[left + 1] = Some(middle..span.end as u32);
    }

    /// Returns where the rows that go right begin.
    fn divide(
        &mut self,
        part: usize,
        tables: Tables<'_>,
        shape: &Shape,
        node: usize,
        span: Range<usize>,
    ) -> usize {
        if span.is_empty() {
            return span.start;
        }
        let branch = shape.branch(node);
        let bins = tables.bins(part, branch.split.column, &mut self.sparse_column);
        let (rows, sides) = (&mut self.rows[span.clone()], &*branch.sides);
        let goes_right = |row: u16| sides[usize::from(bins[usize::from(row)])];
        span.start
            + dispatch!(tables.set, simd => partition(simd, rows, &mut self.right, goes_right))
    }

    /// Sets [`Self::leaves`] for all rows, drawn or not, and counts those of each leaf.
    pub(super) fn find_leaves(
        &mut self,
        part: usize,
        tables: Tables<'_>,
        shape: &Shape,
    ) -> Vec<u64> {
        self.leaves.resize(self.rows.len(), 0);
        let mut counts = vec![0; shape.nodes.len()];
        let mut stack = vec![(0, self.rows(0).len()..self.rows.len())];
        let is_last_with_rows = |&node: &usize| {
            shape.nodes[node].branch.as_ref().is_none_or(|branch| self.span(branch.left).is_none())
        };
        let frontier = (0..shape.nodes.len()).filter(is_last_with_rows);
        stack.extend(frontier.filter_map(|node| Some((node, self.span(node)?))));
        while let Some((node, span)) = stack.pop() {
            let rows = &self.rows[span.clone()];
            match &shape.nodes[node].branch {
                _ if rows.is_empty() => {}
                None => {
                    rows.iter().for_each(|&row| self.leaves[usize::from(row)] = node as u32);
                    counts[node] += rows.len() as u64;
                }
                Some(branch) if shape.is_leaf(branch.left) && shape.is_leaf(branch.left + 1) => {
                    let bins = tables.bins(part, branch.split.column, &mut self.sparse_column);
                    let n_right =
                        mark(rows, bins, &branch.sides, branch.left as u32, &mut self.leaves);
                    counts[branch.left] += rows.len() as u64 - n_right;
                    counts[branch.left + 1] += n_right;
                }
                Some(branch) => {
                    let middle = self.divide(part, tables, shape, node, span.clone());
                    stack.extend([
                        (branch.left, span.start..middle),
                        (branch.left + 1, middle..span.end),
                    ]);
                }
            }
        }
        counts
    }

    /// The rows that the tree was grown on, each with its leaf. Those of one leaf rise.
    pub(super) fn drawn(&self) -> impl Iterator<Item = (usize, usize)> {
        self.rows(0).iter().map(|&row| (usize::from(row), self.leaves[usize::from(row)] as usize))
    }
}

/// Gives each row one of two sibling leaves, and counts those that go right.
fn mark(rows: &[u16], bins: &ColumnBins, sides: &Sides, left: u32, leaves: &mut [u32]) -> u64 {
    let mut n_right = 0;
    for row in rows.iter().map(|&row| usize::from(row)) {
        let goes_right = sides[usize::from(bins[row])];
        leaves[row] = left + u32::from(goes_right);
        n_right += u64::from(goes_right);
    }
    n_right
}

/// For each mask, the bytes of its 16-bit lanes and then those of the others.
static PICKED_BYTES: [[u8; 2 * WIDTH]; 256] = {
    let (mut table, mut index) = ([[0; 2 * WIDTH]; 256], 0);
    while index < 256 * 2 * WIDTH {
        let (mask, byte) = (index / (2 * WIDTH), index % (2 * WIDTH));
        table[mask][byte] = (2 * PICKED_LANES[mask][byte / 2]) as u8 + (byte % 2) as u8;
        index += 1;
    }
    table
};

/// Moves the rows that go left to the front, keeping the order on both sides, and counts them.
#[inline(always)]
fn partition<S: Simd>(
    simd: S,
    rows: &mut [u16],
    right: &mut [u16],
    goes_right: impl Fn(u16) -> bool,
) -> usize {
    let (mut n_left, mut at) = (0, 0);
    while let Some(own) = rows[at..].first_chunk::<WIDTH>() {
        let mut mask = 0;
        own.iter().rev().for_each(|&row| mask = 2 * mask + usize::from(goes_right(row)));
        let own = u8x16::load_array(simd, bytemuck::cast(*own));
        let [lefts, rights] = [!mask % 256, mask % 256];
        let lefts = own.swizzle_dyn(u8x16::load_array_ref(simd, &PICKED_BYTES[lefts]));
        let rights = own.swizzle_dyn(u8x16::load_array_ref(simd, &PICKED_BYTES[rights]));
        lefts.store_slice(bytemuck::cast_slice_mut(&mut rows[n_left..n_left + WIDTH]));
        rights.store_slice(bytemuck::cast_slice_mut(&mut right[at - n_left..][..WIDTH]));
        n_left += WIDTH - mask.count_ones() as usize;
        at += WIDTH;
    }
    for at in at..rows.len() {
        let row = rows[at];
        (rows[n_left], right[at - n_left]) = (row, row);
        n_left += usize::from(!goes_right(row));
    }
    let n_right = rows.len() - n_left;
    rows[n_left..].copy_from_slice(&right[..n_right]);
    n_left
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Stream;

    #[test]
    fn a_partition_is_stable_on_every_instruction_set() {
        let mut stream = Stream::new(0);
        for (set, n_rows) in
            InstructionSet::available().into_iter().flat_map(|set| (0..70).map(move |n| (set, n)))
        {
            let mut rows: Vec<u16> = (0..n_rows).map(|_| stream.bits() as u16).collect();
            let goes_right = |row: u16| row.is_multiple_of(3);
            let (right, left): (Vec<u16>, Vec<u16>) =
                rows.iter().partition(|&&row| goes_right(row));
            let n_left = dispatch!(set, simd => partition(simd, &mut rows, &mut vec![0; n_rows], goes_right));
            assert_eq!(rows.split_at(n_left), (&left[..], &right[..]));
        }
    }
}
