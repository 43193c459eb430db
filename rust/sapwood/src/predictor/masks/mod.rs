//! Sums many small trees for a block of rows, with one bit for each row.
//!
//! Boosted trees ask the same few questions over and over, so [`conditions`] answers each once. Then
//! a split costs a few vector instructions for the whole block. With leaves numbered from the left,
//! let `from[k]` be the rows whose leaf is `k` or later. A split whose leaves are `low..high`, and
//! whose right child's begin at `k`, gives `from[k] = from[high] | from[low] & goes_right`. Bit `b`
//! of a row's leaf number is the parity of `from[k]` over the multiples `k` of `2^b`.

mod conditions;
mod dependence;

use std::ops::Range;

use fearless_simd::{Simd, prelude::*, u64x8};

use self::conditions::{Answers, ConditionList, Conditions};
use super::tree::Tree;
use crate::runtime::simd::dispatch;
use crate::{Control, Features, Result, Schema};

/// A mask fills one cache line.
pub(crate) const BLOCK_ROWS: usize = 512;
/// In a larger tree, a walk visits so few of the splits that it is quicker.
const MAX_LEAVES: usize = 2048;
/// Trees whose leaves are added in one pass over the sums.
const GROUP: usize = 4;

/// Row `r` is bit `r / 64` of byte `r % 64`. Eight masks then transpose into a byte for each row.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Mask([u8; BLOCK_ROWS / 8]);

impl Mask {
    const NONE: Self = Self([0; _]);
    const ALL: Self = Self([u8::MAX; _]);

    #[inline(always)]
    fn flip(&mut self, row: usize) {
        self.0[row % 64] ^= 1 << (row / 64 % 8);
    }

    /// Adds the rows from `first`, a multiple of 64, each to the mask at its place.
    #[inline(never)]
    fn add_rows(masks: &mut [Self], first: usize, places: &[u32]) {
        let (whole, rest) = places.as_chunks::<64>();
        for (bit, places) in (first / 64..).zip(whole) {
            for (byte, &place) in places.iter().enumerate() {
                masks[place as usize].0[byte] |= 1 << (bit % 8);
            }
        }
        (first + 64 * whole.len()..)
            .zip(rest)
            .for_each(|(row, &place)| masks[place as usize].flip(row));
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> u64x8<S> {
        u64x8::load_array(simd, bytemuck::cast(self.0))
    }

    #[inline(always)]
    fn of<S: Simd>(vector: u64x8<S>) -> Self {
        Self(bytemuck::cast(vector.to_array()))
    }
}

/// One split. Its numbers are those of leaves, as in the module's formula.
#[derive(Clone, Copy, Debug)]
struct Boundary {
    condition: u32,
    low: u16,
    own: u16,
    high: u16,
}

/// Scalar trees, in the form that masks evaluate.
#[derive(Clone, Debug)]
pub(crate) struct MaskedTrees {
    conditions: Conditions,
    /// Tree by tree, and in each depth by depth, so that neighbours do not wait for each other.
    boundaries: Vec<Boundary>,
    /// The leaves, tree by tree, and then room for any byte to be read past the last.
    values: Vec<f64>,
    /// Where each tree's boundaries begin, and where the last ones end.
    starts: Vec<usize>,
}

/// One byte of the number of each row's leaf.
type LeafBytes = [u8; BLOCK_ROWS];

/// The scratch space of one thread, for one block of rows at a time.
#[derive(Default)]
pub(crate) struct MaskedBlock {
    answers: Answers,
    from: Vec<Mask>,
}

impl MaskedTrees {
    /// `None` if a tree is too large.
    pub(crate) fn new<'a>(trees: impl Iterator<Item = &'a Tree>, schema: &Schema) -> Option<Self> {
        let mut conditions = ConditionList::default();
        let (mut boundaries, mut values, mut starts) = (Vec::new(), Vec::new(), vec![0]);
        for tree in trees {
            if tree.n_leaves() > MAX_LEAVES {
                return None;
            }
            let sizes = tree.bottom_up(vec![1u16; tree.n_leaves()], |_, left, right| left + right);
            let mut queue = std::collections::VecDeque::from([(tree.root(), 0)]);
            while let Some((link, low)) = queue.pop_front() {
                if !link.is_leaf() {
                    let [left, right] = tree.children(link.index());
                    let (own, high) = (low + sizes[left], low + sizes[link]);
                    boundaries.push(Boundary {
                        condition: conditions.add(tree, link.index()),
                        low,
                        own,
                        high,
                    });
                    queue.extend([(left, low), (right, own)]);
                }
            }
            values.extend(&tree.leaves.values);
            starts.push(boundaries.len());
        }
        values.extend([0.0; 256]);
        Some(Self { conditions: conditions.finish(schema), boundaries, values, starts })
    }

    /// Whether masks beat walks on a dense table. They cost most for each column that is read, and
    /// walks for each split on a row's paths.
    pub(crate) fn suit_dense_rows(&self) -> bool {
        let n_trees = self.starts.len() - 1;
        let depth = (self.boundaries.len() / n_trees.max(1) + 1).ilog2() as usize + 1;
        self.conditions.n_readings() <= n_trees * depth
    }

    fn boundaries(&self, tree: usize) -> &[Boundary] {
        &self.boundaries[self.starts[tree]..self.starts[tree + 1]]
    }

    /// A tree's leaves, and then others.
    #[inline(always)]
    fn values(&self, tree: usize) -> &[f64] {
        &self.values[self.starts[tree] + tree..]
    }

    /// Takes up to [`BLOCK_ROWS`] rows. A dense table's cells are checked here.
    pub(crate) fn load(
        &self,
        block: &mut MaskedBlock,
        (x, schema): (&Features<'_>, &Schema),
        rows: Range<usize>,
        control: &Control,
    ) -> Result<()> {
        dispatch!(control.instruction_set(), simd => self.conditions.answer(simd, (x, schema), rows, &mut block.answers))
    }

    /// Adds each of some trees in turn to the `sums` of the block's rows.
    pub(crate) fn add_leaves(
        &self,
        block: &mut MaskedBlock,
        trees: Range<usize>,
        sums: &mut [f64],
        control: &Control,
    ) {
        dispatch!(control.instruction_set(), simd => self.add_leaves_on(simd, block, trees, sums));
    }

    #[inline(always)]
    fn add_leaves_on<S: Simd>(
        &self,
        simd: S,
        block: &mut MaskedBlock,
        mut trees: Range<usize>,
        sums: &mut [f64],
    ) {
        let mut bytes = [[0; BLOCK_ROWS]; GROUP];
        while !trees.is_empty() {
            let group = trees.start..trees.start + GROUP;
            if group.end > trees.end || group.clone().any(|tree| self.boundaries(tree).len() > 255)
            {
                self.visit_leaves(simd, block, trees.start, sums, |sum, value| *sum += value);
                trees.start += 1;
                continue;
            }
            for (tree, bytes) in group.clone().zip(&mut bytes) {
                block.find_leaves(simd, self.boundaries(tree), std::slice::from_mut(bytes));
            }
            let values: [&[f64; 256]; GROUP] = std::array::from_fn(|offset| {
                self.values(group.start + offset).first_chunk().expect("the values are padded")
            });
            for (sum, row) in sums.iter_mut().zip(0..BLOCK_ROWS) {
                (0..GROUP).for_each(|tree| *sum += values[tree][usize::from(bytes[tree][row])]);
            }
            trees.start = group.end;
        }
    }

    /// Calls `visit(item, value of the leaf)` for the item of each row.
    #[inline(always)]
    fn visit_leaves<S: Simd, T>(
        &self,
        simd: S,
        block: &mut MaskedBlock,
        tree: usize,
        items: &mut [T],
        visit: impl Fn(&mut T, f64),
    ) {
        let (boundaries, values) = (self.boundaries(tree), self.values(tree));
        let mut bytes = [[0; BLOCK_ROWS]; 2];
        block.find_leaves(simd, boundaries, &mut bytes[..1 + usize::from(boundaries.len() > 255)]);
        for (item, row) in items.iter_mut().zip(0..BLOCK_ROWS) {
            visit(item, values[usize::from(u16::from_le_bytes([bytes[0][row], bytes[1][row]]))]);
        }
    }
}

impl MaskedBlock {
    /// Writes the lowest bytes of each row's leaf number.
    #[inline(always)]
    fn find_leaves<S: Simd>(&mut self, simd: S, boundaries: &[Boundary], bytes: &mut [LeafBytes]) {
        let n_leaves = boundaries.len() + 1;
        // Room for twice the most leaves lets a remainder stand in for a check of bounds.
        self.from.resize(2 * MAX_LEAVES, Mask::NONE);
        let from: &mut [Mask; 2 * MAX_LEAVES] =
            self.from.first_chunk_mut().expect("it has that length");
        let place = |leaf: u16| usize::from(leaf) % (2 * MAX_LEAVES);
        (from[0], from[n_leaves]) = (Mask::ALL, Mask::NONE);
        for split in boundaries {
            let goes_right = self.answers.masks[split.condition as usize].load(simd);
            let later = from[place(split.high)].load(simd)
                | (from[place(split.low)].load(simd) & goes_right);
            from[place(split.own)] = Mask::of(later);
        }
        // Each bit is the next higher one, flipped by the odd multiples of its own power.
        let mut higher = u64x8::splat(simd, 0);
        for (byte, bytes) in bytes.iter_mut().enumerate().rev() {
            let mut bits = [higher; 8];
            for bit in (0..8).rev() {
                let mut leaf = 1 << (8 * byte + bit);
                while leaf < n_leaves {
                    higher ^= from[place(leaf as u16)].load(simd);
                    leaf += 2 << (8 * byte + bit);
                }
                bits[bit] = higher;
            }
            transpose(&mut bits);
            for (bits, bytes) in bits.into_iter().zip(bytes.as_chunks_mut().0) {
                *bytes = Mask::of(bits).0;
            }
        }
    }
}

/// In every byte, bit `i` of vector `j` and bit `j` of vector `i` change places.
#[inline(always)]
fn transpose<S: Simd>(bits: &mut [u64x8<S>; 8]) {
    macro_rules! swap {
        ($shift:literal, $mask:literal, $($low:literal)*) => {$(
            let differing = ((bits[$low] >> $shift) ^ bits[$low + $shift]) & u64::from_ne_bytes([$mask; 8]);
            bits[$low + $shift] ^= differing;
            bits[$low] ^= differing << $shift;
        )*};
    }
    swap!(1, 0x55, 0 2 4 6);
    swap!(2, 0x33, 0 1 4 5);
    swap!(4, 0x0f, 0 1 2 3);
}
