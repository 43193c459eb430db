//! Which rows of one part are in which node.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*, u8x16, u8x32};

use super::binning::{ColumnBins, Part};
use super::shape::Shape;
use super::sides::{STEP, Sides};
use super::tree_bins::TreeBins;
use crate::InstructionSet;
use crate::runtime::simd::dispatch;
use crate::runtime::vector::{PICKED_LANES, WIDTH};

/// One part's state while a tree grows.
#[derive(Clone, Default)]
pub(super) struct PartRows {
    /// The position of its first row.
    pub(super) first: usize,
    /// The drawn rows, with each node's together and rising, and then the others.
    rows: Vec<u16>,
    /// By node, its drawn rows. Nodes whose parents have not been partitioned have no entry.
    spans: Vec<Option<Range<u32>>>,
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
        self.rows.iter_mut().enumerate().for_each(|(row, own)| *own = row as u16);
        if (1..n_rows).contains(&n_drawn) {
            partition(&mut self.rows, Undrawn(hessians), set);
        }
        self.spans.clear();
        self.spans.push(Some(0..n_drawn as u32));
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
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
    pub(super) fn split(&mut self, part: usize, tables: TreeBins<'_>, shape: &Shape, node: usize) {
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
        tables: TreeBins<'_>,
        shape: &Shape,
        node: usize,
        span: Range<usize>,
    ) -> usize {
        if span.is_empty() {
            return span.start;
        }
        let branch = shape.branch(node);
        let rows = &mut self.rows[span.clone()];
        thread_local! {
            static SCRATCH: RefCell<Box<ColumnBins>> = RefCell::new(Box::new([0; _]));
        }
        SCRATCH.with_borrow_mut(|scratch| {
            let bins = tables.bins(part, branch.split.column, rows, scratch);
            span.start + partition(rows, ByBin(bins, &branch.sides), tables.set)
        })
    }

    /// Writes the leaf of each row, drawn or not. The rows of a node may then no longer rise.
    pub(super) fn mark_leaves<Node: Copy>(
        &mut self,
        part: usize,
        tables: TreeBins<'_>,
        shape: &Shape,
        leaves: &mut [Node],
        narrow: impl Fn(usize) -> Node,
    ) {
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
                None => rows.iter().for_each(|&row| leaves[usize::from(row)] = narrow(node)),
                Some(branch) => {
                    let middle = self.divide(part, tables, shape, node, span.clone());
                    stack.extend([
                        (branch.left, span.start..middle),
                        (branch.left + 1, middle..span.end),
                    ]);
                }
            }
        }
    }
}

/// Says which rows go right.
trait RowTest: Copy {
    fn of_row(self, row: u16) -> bool;

    /// A bit for each row.
    fn of_rows<S: Simd>(self, simd: S, rows: &[u16; STEP]) -> u32;
}

#[derive(Clone, Copy)]
struct ByBin<'a>(&'a ColumnBins, &'a Sides);

impl RowTest for ByBin<'_> {
    #[inline(always)]
    fn of_row(self, row: u16) -> bool {
        self.1.goes_right(self.0[usize::from(row)])
    }

    #[inline(always)]
    fn of_rows<S: Simd>(self, simd: S, rows: &[u16; STEP]) -> u32 {
        // Rows rise, so the first and the last tell whether they are consecutive, as in a root.
        let bins = if usize::from(rows[STEP - 1] - rows[0]) == STEP - 1 {
            u8x32::from_slice(simd, &self.0[usize::from(rows[0])..][..STEP])
        } else {
            let mut bins = [0; STEP];
            for (bin, &row) in bins.iter_mut().zip(rows) {
                *bin = self.0[usize::from(row)];
            }
            u8x32::load_array(simd, bins)
        };
        self.1.go_right(simd, bins).to_bitmask() as u32
    }
}

/// For consecutive rows, by their Hessians.
#[derive(Clone, Copy)]
struct Undrawn<'a>(&'a [f64]);

impl RowTest for Undrawn<'_> {
    #[inline(always)]
    fn of_row(self, row: u16) -> bool {
        self.0[usize::from(row)] == 0.0
    }

    #[inline(always)]
    fn of_rows<S: Simd>(self, simd: S, rows: &[u16; STEP]) -> u32 {
        let mut bits = 0;
        for (index, own) in self.0[usize::from(rows[0])..][..STEP].chunks_exact(WIDTH).enumerate() {
            bits |= f64x8::from_slice(simd, own).simd_eq(0.0).to_bitmask() << (WIDTH * index);
        }
        bits as u32
    }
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
fn partition(rows: &mut [u16], test: impl RowTest, set: InstructionSet) -> usize {
    thread_local! {
        static RIGHT: RefCell<Vec<u16>> = RefCell::default();
    }
    RIGHT.with_borrow_mut(|right| {
        right.resize(right.len().max(rows.len()), 0);
        dispatch!(set, simd => partition_with(simd, rows, right, test))
    })
}

#[inline(always)]
fn partition_with<S: Simd>(
    simd: S,
    rows: &mut [u16],
    right: &mut [u16],
    test: impl RowTest,
) -> usize {
    let (mut n_left, mut at) = (0, 0);
    // In two loops, since one would be too long a chain of steps for its turns to overlap.
    let mut masks = [0; 32];
    while rows.len() - at >= STEP {
        let steps = rows[at..].as_chunks::<STEP>().0;
        let n_steps = steps.len().min(masks.len());
        for (mask, own) in masks.iter_mut().zip(steps) {
            *mask = test.of_rows(simd, own);
        }
        for &mask in &masks[..n_steps] {
            let own: &[u16; STEP] = rows[at..].first_chunk().expect("it has been tested");
            let groups: [[u8; 2 * WIDTH]; STEP / WIDTH] = bytemuck::cast(*own);
            pick(simd, &groups, mask, &mut right[at - n_left..][..STEP]);
            pick(simd, &groups, !mask, &mut rows[n_left..][..STEP]);
            n_left += mask.count_zeros() as usize;
            at += STEP;
        }
    }
    for at in at..rows.len() {
        let row = rows[at];
        (rows[n_left], right[at - n_left]) = (row, row);
        n_left += usize::from(!test.of_row(row));
    }
    let n_right = rows.len() - n_left;
    rows[n_left..].copy_from_slice(&right[..n_right]);
    n_left
}

/// Writes the rows of the mask's bits to the front of `picked`, and anything after them.
#[inline(always)]
fn pick<S: Simd>(simd: S, groups: &[[u8; 2 * WIDTH]; STEP / WIDTH], mask: u32, picked: &mut [u16]) {
    let mut n_picked = 0;
    for (group, mask) in groups.iter().zip(mask.to_le_bytes()) {
        let places = u8x16::load_array_ref(simd, &PICKED_BYTES[usize::from(mask)]);
        let own = u8x16::load_array_ref(simd, group).swizzle_dyn(places);
        own.store_slice(bytemuck::cast_slice_mut(&mut picked[n_picked..n_picked + WIDTH]));
        n_picked += mask.count_ones() as usize;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Stream;

    #[test]
    fn a_partition_is_stable_on_every_instruction_set() {
        let mut stream = Stream::new(0);
        for (set, n_rows) in
            InstructionSet::available().into_iter().flat_map(|set| (0..140).map(move |n| (set, n)))
        {
            let hessians: Vec<f64> = (0..n_rows).map(|_| stream.below(3) as f64).collect();
            let (mut rows, test) = (Vec::from_iter(0..n_rows as u16), Undrawn(&hessians));
            let (right, left): (Vec<u16>, Vec<u16>) =
                rows.iter().partition(|&&row| test.of_row(row));
            let n_left = partition(&mut rows, test, set);
            assert_eq!(rows.split_at(n_left), (&left[..], &right[..]));
        }
    }
}
