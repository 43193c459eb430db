//! One node's totals by bucket, for several columns.

use super::codes::{Home, Keys, bucket_bits};
use crate::training::{Response, Training};

/// Of some rows' responses. All four take one vector addition.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub(super) struct Totals {
    pub(super) rows: f64,
    pub(super) weight: f64,
    pub(super) sum: f64,
    pub(super) squares: f64,
}

impl Totals {
    #[inline(always)]
    pub(super) fn of(Response { value, weight }: Response) -> Self {
        let sum = weight * value;
        Self { rows: 1.0, weight, sum, squares: sum * value }
    }

    /// These totals and `sign` times the others.
    #[inline(always)]
    pub(super) fn with(self, sign: f64, other: Self) -> Self {
        let (own, other): ([f64; 4], [f64; 4]) = (bytemuck::cast(self), bytemuck::cast(other));
        bytemuck::cast(std::array::from_fn::<f64, 4, _>(|field| own[field] + sign * other[field]))
    }
}

impl std::ops::AddAssign for Totals {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = self.with(1.0, other);
    }
}

/// One column's totals by bucket.
pub(super) struct Table {
    pub(super) column: u32,
    pub(super) home: Home,
    pub(super) shift: u32,
    /// Those of the missing values come first. Empty until the table is filled.
    pub(super) cells: Vec<Totals>,
}

impl Table {
    /// For a node of `n_rows`.
    pub(super) fn new(keys: Keys<'_>, column: u32, n_rows: usize) -> Self {
        let home = keys.home(column);
        Self { column, home, shift: keys.coded(home).shift(n_rows), cells: Vec::new() }
    }

    pub(super) fn n_cells(&self, keys: Keys<'_>) -> usize {
        1 + keys.coded(self.home).n_buckets(self.shift)
    }

    /// Merges neighbouring buckets, to those of a `shift` that is no less than the table's.
    #[inline(always)]
    pub(super) fn coarsen(&mut self, shift: u32) {
        for _ in self.shift..shift {
            let buckets = &mut self.cells[1..];
            let n_merged = buckets.len().div_ceil(2);
            for at in 0..n_merged {
                let second = buckets.get(2 * at + 1).copied().unwrap_or_default();
                buckets[at] = buckets[2 * at].with(1.0, second);
            }
            self.cells.truncate(1 + n_merged);
        }
        self.shift = shift;
    }

    /// Adds `sign` times a table that has the same buckets.
    #[inline(always)]
    pub(super) fn add(&mut self, sign: f64, other: &Self) {
        debug_assert_eq!(self.cells.len(), other.cells.len());
        let pairs = self.cells.iter_mut().zip(&other.cells);
        pairs.for_each(|(cell, &other)| *cell = cell.with(sign, other));
    }
}

pub(crate) struct Tables {
    /// The node's own columns in the order that breaks ties, and then any that are kept for its kin.
    pub(super) tables: Vec<Table>,
    pub(super) n_searched: usize,
    /// The weight times the sum of squares, of the largest node that these totals were taken from.
    /// Their rounding is in proportion to its root. Zero if they were all summed from rows.
    pub(super) inherited_size: f64,
}

impl Tables {
    /// For a node that has every column. Room passes between tables, so any may be the largest.
    pub(crate) fn max_bytes(training: &Training<'_>) -> usize {
        let n_columns = training.features.n_columns();
        let max_keys = (0..n_columns).map(|column| training.ranks.column(column).n_values).max();
        let max_buckets = (2 << bucket_bits(training.features.n_rows())).max(256);
        size_of::<Totals>() * n_columns * (max_keys.unwrap_or(0).min(max_buckets) + 3)
    }

    /// Empty tables for a node of `n_rows` that will search `columns`.
    pub(crate) fn new(keys: Keys<'_>, columns: &[u32], n_rows: usize) -> Self {
        let tables = columns.iter().map(|&column| Table::new(keys, column, n_rows)).collect();
        Self { tables, n_searched: columns.len(), inherited_size: 0.0 }
    }

    /// The totals of the whole node.
    pub(super) fn total(&self) -> Totals {
        let shortest = self.tables.iter().min_by_key(|table| table.cells.len());
        let mut total = Totals::default();
        shortest.iter().flat_map(|table| &table.cells).for_each(|&cell| total += cell);
        total
    }

    /// For each of `n_columns`, the position of its table.
    pub(super) fn positions(&self, n_columns: usize) -> Vec<Option<u32>> {
        let mut positions = vec![None; n_columns];
        for (position, table) in (0..).zip(&self.tables) {
            positions[table.column as usize] = Some(position);
        }
        positions
    }
}
