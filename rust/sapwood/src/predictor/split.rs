//! What a split asks of a row.

use std::sync::Arc;

/// How a split divides the values that are neither missing nor unseen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule<'a> {
    /// Numbers below this go left.
    Below(f64),
    /// Levels of an ordered column whose codes are below this go left.
    BelowLevel(f64),
    /// These sorted levels go to the lighter child, and all others to the heavier.
    Among(&'a [u32]),
    /// Levels whose positions are below `cut` go left. `order` counts among the column's [`LevelOrder`]s.
    Before { order: u8, cut: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Split<'a> {
    pub(crate) column: usize,
    pub(crate) rule: Rule<'a>,
    pub(crate) missing_left: bool,
    pub(crate) heavier_left: bool,
}

/// One byte for the kind of rule and the two flags of a split. Zero marks a leaf.
pub(crate) mod tag {
    pub(crate) const LEAF: u8 = 0;
    pub(crate) const BELOW: u8 = 1;
    pub(crate) const BELOW_LEVEL: u8 = 2;
    pub(crate) const AMONG: u8 = 3;
    pub(crate) const BEFORE: u8 = 4;
    /// For an order that is not the column's first. Its cut is raised by `order * ORDER_STRIDE`.
    pub(crate) const BEFORE_IN_LATER: u8 = 5;
    pub(crate) const ORDER_STRIDE: f64 = 65_536.0;
    pub(crate) const RULE: u8 = 7;
    pub(crate) const MISSING_LEFT: u8 = 8;
    pub(crate) const HEAVIER_LEFT: u8 = 16;
}

/// An order for the levels of one column, which several trees may share.
#[derive(Clone, Debug)]
pub(crate) struct LevelOrder {
    pub(crate) column: u32,
    /// By level, counting from 1. Zero marks a level that has no place in it.
    pub(crate) positions: Arc<[u32]>,
}

impl LevelOrder {
    /// The positions in one of a column's orders, among `orders` that are sorted by column.
    #[inline]
    pub(crate) fn find(orders: &[Self], column: usize, order: u8) -> Option<&[u32]> {
        let first = orders.partition_point(|other| (other.column as usize) < column);
        let found = orders
            .get(first + usize::from(order))
            .filter(|found| found.column as usize == column)?;
        Some(&found.positions)
    }
}

/// Midway, with `low < threshold <= high`.
#[inline(always)]
pub(crate) fn threshold_between([low, high]: [f64; 2]) -> f64 {
    let middle = low.midpoint(high);
    // Between neighbouring floats, the midpoint rounds to one of them.
    if middle > low { middle } else { high }
}
