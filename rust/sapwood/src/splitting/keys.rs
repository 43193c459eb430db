//! Turns a node's candidate columns into *keyed columns*: integer keys on which a split is a threshold.
//!
//! This is the only part of the search that knows of missing values and categories. A column with
//! missing values gives two keyed columns, with them on top and at the bottom. A categorical column
//! gives its levels' positions in a good order.

use fearless_simd::{Simd, i32x8, prelude::*};

use super::levels::LevelSorter;
use super::node::NodeView;
use super::orders::{ColumnOrder, ROWS_PER_LEVEL};
use crate::ColumnKind;
use crate::runtime::simd::dispatch;
use crate::runtime::vector::WIDTH;
use crate::training::Places;

/// What a tree's nodes have in common when they are searched.
pub(crate) struct Settings<'a> {
    pub(crate) min_leaf: usize,
    /// The tree's own orders of levels. A column with none is ordered anew in every node.
    pub(crate) orders: &'a [ColumnOrder],
    pub(crate) root_size: usize,
}

impl Settings<'_> {
    /// The tree's orders of a column; none if the node is to make its own.
    #[inline(always)]
    fn orders(&self, column: u32, n_samples: usize, n_levels: usize) -> &[ColumnOrder] {
        let orders = ColumnOrder::find(self.orders, column);
        let is_large = n_samples == self.root_size || n_samples >= ROWS_PER_LEVEL * n_levels;
        let may_reorder = orders.iter().all(|order| order.cross_fitted.is_none());
        if is_large && may_reorder { &[] } else { orders }
    }
}

/// What the keys of a keyed column are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum KeyKind {
    /// Ranks of values.
    Ranks,
    /// Positions in this one of the tree's orders of the column's levels.
    TreeOrder(u8),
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
    pub(crate) kind: KeyKind,
    pub(crate) missing: Missing,
    pub(crate) min: i32,
    pub(crate) max: i32,
    start: usize,
}

/// The keyed columns of one batch of columns, in the order that breaks ties. Constant ones are left out.
#[derive(Default)]
pub(super) struct KeyBatch {
    pub(super) keyed: Vec<KeyedColumn>,
    keys: Vec<i32>,
    /// Where the keys end that are in use.
    end: usize,
    sorter: LevelSorter,
    places: Places,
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
        let ranks = &node.training.ranks;
        let stride = node.samples.len.next_multiple_of(WIDTH);
        self.end = columns.len() * stride;
        self.keyed.clear();
        if self.keys.len() < self.end {
            self.keys.resize(self.end, 0);
        }
        ranks.gather(simd, node.samples, columns, &mut self.keys, &mut self.places);
        for (slot, &column) in columns.iter().enumerate() {
            let ranked = ranks.column(column as usize);
            let start = slot * stride;
            if ranked.kind == ColumnKind::Category {
                self.push_levels(*node, column, start, settings);
            } else {
                self.push(simd, (column, KeyKind::Ranks), start, stride, ranked.missing);
            }
        }
    }

    /// For a categorical column, whose codes are at `start`.
    #[inline(never)]
    fn push_levels(
        &mut self,
        node: NodeView<'_>,
        column: u32,
        start: usize,
        settings: &Settings<'_>,
    ) {
        let set = node.training.control.instruction_set();
        let stride = node.samples.len.next_multiple_of(WIDTH);
        let n_levels = node.training.ranks.column(column as usize).n_levels;
        let orders = settings.orders(column, node.samples.len, n_levels);
        if orders.is_empty() {
            self.sorter.rekey(
                node,
                &mut self.keys[start..start + stride],
                n_levels,
                settings.min_leaf,
            );
            return dispatch!(set, simd => self.push(simd, (column, KeyKind::NodeOrder), start, stride, None));
        }
        for (index, order) in orders.iter().enumerate() {
            let own = if index + 1 == orders.len() { start } else { self.copy(start, stride) };
            apply_order(order, &node, &mut self.keys[own..own + stride]);
            let kind = KeyKind::TreeOrder(index as u8);
            dispatch!(set, simd => self.push(simd, (column, kind), own, stride, Some(order.missing_key)));
        }
    }

    /// Copies some keys to the end, and returns where they start.
    #[inline(always)]
    fn copy(&mut self, start: usize, stride: usize) -> usize {
        self.end += stride;
        if self.keys.len() < self.end {
            self.keys.resize(self.end, 0);
        }
        self.keys.copy_within(start..start + stride, self.end - stride);
        self.end - stride
    }

    /// Adds the keys at `start`, unless they are all the same.
    #[inline(always)]
    fn push<S: Simd>(
        &mut self,
        simd: S,
        (column, kind): (u32, KeyKind),
        start: usize,
        stride: usize,
        missing_key: Option<i32>,
    ) {
        let (min, max) = min_and_max(simd, &self.keys[start..start + stride]);
        if min == max {
            return;
        }
        let keyed = KeyedColumn { column, kind, missing: Missing::Absent, min, max, start };
        if missing_key == Some(max) {
            self.push_with_missing(keyed, stride);
        } else {
            self.keyed.push(keyed);
        }
    }

    /// For a column whose top key marks missing values.
    #[inline(always)]
    fn push_with_missing(&mut self, keyed: KeyedColumn, stride: usize) {
        let copy_start = self.copy(keyed.start, stride);
        let (keys, copy) = self.keys[keyed.start..].split_at_mut(copy_start - keyed.start);
        let keys = &mut keys[..stride];
        let KeyedColumn { min, max: missing_key, .. } = keyed;
        let max =
            keys.iter().fold(min, |max, &key| max.max(if key == missing_key { min } else { key }));
        // They go just outside the node's own range, so that no bucket is wasted.
        for (key, copy) in keys.iter_mut().zip(copy) {
            *copy = if *key == missing_key { min - 1 } else { *key };
            *key = (*key).min(max + 1);
        }
        self.keyed.push(KeyedColumn { missing: Missing::Highest, max: max + 1, ..keyed });
        if max > min {
            let (missing, start) = (Missing::Lowest, copy_start);
            self.keyed.push(KeyedColumn { missing, min: min - 1, max, start, ..keyed });
        }
    }
}

/// Replaces the codes of levels by their keys in `order`.
#[inline(always)]
fn apply_order(order: &ColumnOrder, node: &NodeView<'_>, keys: &mut [i32]) {
    let (own, padding) = keys.split_at_mut(node.samples.len);
    for (key, &row) in own.iter_mut().zip(node.samples.rows()) {
        *key = order.key(row as usize, *key as usize);
    }
    padding.fill(own[0]);
}

#[inline(always)]
fn min_and_max<S: Simd>(simd: S, keys: &[i32]) -> (i32, i32) {
    let mut min = i32x8::splat(simd, i32::MAX);
    let mut max = i32x8::splat(simd, i32::MIN);
    for chunk in keys.as_chunks::<WIDTH>().0 {
        let chunk = i32x8::load_array_ref(simd, chunk);
        min = min.min(chunk);
        max = max.max(chunk);
    }
    (min.reduce_min(), max.reduce_max())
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
    unreachable!("the key was taken from these keys")
}
