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
    /// Levels whose positions in the tree's [`LevelOrder`] are below this go left.
    Before(f64),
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
    /// The positions for `column`, among orders that are sorted by column.
    #[inline]
    pub(crate) fn find(orders: &[Self], column: usize) -> Option<&[u32]> {
        let index = orders.binary_search_by_key(&(column as u32), |order| order.column).ok()?;
        Some(&orders[index].positions)
    }
}
