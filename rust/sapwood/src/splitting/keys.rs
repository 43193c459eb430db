//! Turns a node's candidate columns into *keyed columns*: integer keys on which a split is a threshold.
//!
//! This is the only part of the search that knows of missing values and categories. A column with
//! gaps gives two keyed columns, with the gaps on top and at the bottom. A categorical column gives its
//! levels' positions in a good order.

use fearless_simd::{Simd, i32x8, prelude::*};

use super::levels::LevelSorter;
use super::node::NodeView;
use crate::ColumnKind;
use crate::predictor::LevelOrder;
use crate::runtime::vector::WIDTH;

/// What a tree's nodes have in common when they are searched.
pub(crate) struct Settings<'a> {
    pub(crate) min_leaf: usize,
    /// The tree's own orders of levels. A column with none is ordered anew in every node.
    pub(crate) orders: &'a [LevelOrder],
    pub(crate) root_size: usize,
}

impl Settings<'_> {
    /// Whether a node has enough rows for each level to order them by its own means.
    #[inline(always)]
    fn reorders(&self, n_samples: usize, n_levels: usize) -> bool {
        const ROWS_PER_LEVEL: usize = 256;
        n_samples == self.root_size || n_samples >= ROWS_PER_LEVEL * n_levels
    }
}

/// What the keys of a keyed column are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum KeyKind {
    /// Ranks of values.
    Ranks,
    /// Positions in the tree's order of levels.
    TreeOrder,
    /// Positions in this node's order of levels, in which missing is a level.
    NodeOrder,
}

/// Where a keyed column has its missing values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Missing {
    Absent,
    Highest,
    Lowest,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyedColumn {
    pub(crate) column: u32,
    pub(crate) keys: KeyKind,
    pub(crate) missing: Missing,
    pub(crate) lowest: i32,
    pub(crate) highest: i32,
    start: usize,
}

/// The keyed columns of one batch of columns, in the order that breaks ties. Constant ones are left out.
#[derive(Default)]
pub(super) struct KeyBatch {
    pub(super) keyed: Vec<KeyedColumn>,
    keys: Vec<i32>,
    sorter: LevelSorter,
}

impl KeyBatch {
    /// A keyed column's keys, padded to whole vectors with copies of the first.
    #[inline(always)]
    pub(super) fn keys(&self, keyed: &KeyedColumn, n_samples: usize) -> &[i32] {
        &self.keys[keyed.start..][..n_samples.next_multiple_of(WIDTH)]
    }

    /// Whether a keyed column of the current node is in the batch that was loaded last.
    #[inline(always)]
    pub(super) fn holds(&self, keyed: &KeyedColumn) -> bool {
        self.keyed.iter().fold(false, |found, held| found | (held.column == keyed.column))
    }

    #[inline(always)]
    pub(super) fn load<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        columns: &[u32],
        settings: &Settings<'_>,
    ) {
        let (n, training) = (node.samples.len, node.training);
        let stride = n.next_multiple_of(WIDTH);
        let mut end = columns.len() * stride;
        self.keyed.clear();
        if self.keys.len() < end {
            self.keys.resize(end, 0);
        }
        training.ranks.gather(simd, node.samples, columns, &mut self.keys);

        for (slot, &column) in columns.iter().enumerate() {
            let start = slot * stride;
            let keys = &mut self.keys[start..start + stride];
            let ranked = training.ranks.column(column as usize);
            let missing_rank = ranked.missing;
            let (mut kind, mut top) = (KeyKind::Ranks, missing_rank);
            if ranked.kind == ColumnKind::Category {
                let n_levels = ranked.n_levels;
                match LevelOrder::find(settings.orders, column as usize) {
                    Some(positions) if !settings.reorders(n, n_levels) => {
                        // Positions count from 1, and the gaps took one of them.
                        let beyond = n_levels as u32 + 2;
                        let position =
                            |key: i32| *positions.get(key as usize).unwrap_or(&beyond) as i32;
                        keys.iter_mut().for_each(|key| *key = position(*key));
                        (kind, top) = (KeyKind::TreeOrder, missing_rank.map(|_| beyond as i32));
                    }
                    _ => {
                        self.sorter.rekey(*node, keys, n_levels, settings.min_leaf);
                        (kind, top) = (KeyKind::NodeOrder, None);
                    }
                }
            }
            let (lowest, highest) = span(simd, keys);
            if lowest == highest {
                continue;
            }
            let keyed = KeyedColumn {
                column,
                keys: kind,
                missing: Missing::Absent,
                lowest,
                highest,
                start,
            };
            if top != Some(highest) {
                self.keyed.push(keyed);
                continue;
            }
            // Put the gaps just outside the node's own range, so that no bucket is wasted.
            let last = keys
                .iter()
                .fold(lowest, |last, &key| last.max(if key == highest { lowest } else { key }));
            if self.keys.len() < end + stride {
                self.keys.resize(end + stride, 0);
            }
            let (keys, copy) = self.keys[start..].split_at_mut(end - start);
            for (key, copy) in keys[..stride].iter_mut().zip(copy) {
                *copy = if *key == highest { lowest - 1 } else { *key };
                *key = (*key).min(last + 1);
            }
            self.keyed.push(KeyedColumn { missing: Missing::Highest, highest: last + 1, ..keyed });
            if last > lowest {
                self.keyed.push(KeyedColumn {
                    missing: Missing::Lowest,
                    lowest: lowest - 1,
                    highest: last,
                    start: end,
                    ..keyed
                });
            }
            end += stride;
        }
    }
}

/// The lowest and highest keys.
#[inline(always)]
fn span<S: Simd>(simd: S, keys: &[i32]) -> (i32, i32) {
    let (mut lowest, mut highest) = (i32x8::splat(simd, i32::MAX), i32x8::splat(simd, i32::MIN));
    for chunk in keys.as_chunks::<WIDTH>().0 {
        let chunk = i32x8::load_array_ref(simd, chunk);
        (lowest, highest) = (lowest.min(chunk), highest.max(chunk));
    }
    (lowest.reduce_min(), highest.reduce_max())
}

/// The first index of `key`, which must be present.
#[inline(always)]
pub(crate) fn position<S: Simd>(simd: S, keys: &[i32], key: i32) -> usize {
    // A word of matches at a time, so that a small node takes no branch on the data.
    for (word, keys) in keys.chunks(64).enumerate() {
        let mut matches = 0;
        for (index, chunk) in keys.chunks_exact(WIDTH).enumerate() {
            matches |= i32x8::from_slice(simd, chunk).simd_eq(key).to_bitmask() << (index * WIDTH);
        }
        if matches != 0 {
            return word * 64 + matches.trailing_zeros() as usize;
        }
    }
    unreachable!("the key was taken from this keyed")
}
