//! What all nodes of one tree share.

use super::limits::Limits;
use crate::splitting::{ColumnOrder, Settings};
use crate::training::{MostlyZero, Training};

/// What is fixed for the whole of one tree.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub(super) training: &'a Training<'a>,
    pub(super) limits: Limits,
    /// Those that the tree may use, sorted.
    pub(super) columns: &'a [u32],
    pub(super) root_size: usize,
    /// Whether the work of one tree is shared among threads.
    pub(crate) forks: bool,
    /// Whether each sample that reaches its leaf counts as a step of progress.
    pub(crate) reports: bool,
    /// Sorted by column. A categorical column with none is ordered anew in every node.
    pub(crate) orders: &'a [ColumnOrder],
    /// For a tree that reports no progress and is not to be pruned.
    pub(crate) mostly_zero: Option<&'a MostlyZero>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        training: &'a Training<'a>,
        limits: Limits,
        columns: &'a [u32],
        root_size: usize,
    ) -> Self {
        Self {
            training,
            limits,
            columns,
            root_size,
            forks: false,
            reports: false,
            orders: &[],
            mostly_zero: None,
        }
    }

    #[inline(always)]
    pub(super) fn settings(&self) -> Settings<'_> {
        let Self { orders, root_size, .. } = *self;
        Settings { min_leaf: self.limits.min_leaf, orders, root_size }
    }
}
