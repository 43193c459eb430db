//! What all nodes of one tree share.

use super::limits::Limits;
use crate::ColumnKind;
use crate::predictor::LevelOrder;
use crate::runtime::simd;
use crate::splitting::{LevelSorter, NodeView, Settings};
use crate::training::{Samples, Training};

/// What is fixed for the whole of one tree.
pub(crate) struct Plan<'a> {
    pub(super) training: &'a Training<'a>,
    pub(super) limits: Limits,
    pub(super) columns: Vec<u32>,
    pub(super) root_size: usize,
    /// Whether subtrees are shared among threads.
    pub(crate) forks: bool,
    /// Whether each sample that reaches its leaf counts as a step of progress.
    pub(crate) reports: bool,
    pub(super) orders: Vec<LevelOrder>,
}

impl<'a> Plan<'a> {
    /// `columns` are those that the tree may use, sorted.
    pub(crate) fn new(
        training: &'a Training<'a>,
        limits: Limits,
        columns: Vec<u32>,
        samples: &Samples,
    ) -> Self {
        Self {
            training,
            limits,
            columns,
            root_size: samples.len(),
            forks: false,
            reports: false,
            orders: Vec::new(),
        }
    }

    /// Orders the levels of each categorical column once, from the whole sample, for use in small nodes.
    pub(crate) fn order_levels(&mut self, samples: &Samples) {
        let (ranks, mut runs) = (&self.training.ranks, Vec::new());
        let mut unordered = self
            .columns
            .iter()
            .filter(|&&c| ranks.column(c as usize).kind == ColumnKind::Category)
            .peekable();
        if unordered.peek().is_some() {
            let root = NodeView::new(
                simd::baseline(),
                self.training,
                samples.span(0, samples.len()),
                &mut runs,
            );
            let order = |&column: &u32| {
                let rows = &root.samples.rows()[..samples.len()];
                let codes: Vec<i32> =
                    rows.iter().map(|&row| ranks.get(row, column as usize) as i32).collect();
                let n_levels = ranks.column(column as usize).n_levels;
                LevelOrder {
                    column,
                    positions: LevelSorter::default().positions(&root, &codes, n_levels),
                }
            };
            self.orders = unordered.map(order).collect();
        }
    }

    #[inline(always)]
    pub(super) fn settings(&self) -> Settings<'_> {
        Settings { min_leaf: self.limits.min_leaf, orders: &self.orders, root_size: self.root_size }
    }
}
