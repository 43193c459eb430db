//! The orders of levels that a whole tree uses, where small nodes would overfit their own.

use super::cross_fitting::ManyLevels;
use super::levels::LevelSorter;
use super::node::NodeView;
use crate::ColumnKind;
use crate::predictor::LevelOrder;
use crate::runtime::random::derive;
use crate::runtime::simd::baseline;
use crate::training::{Samples, Training};

/// With this many rows for each level, a node's own means order the levels reliably.
pub(super) const ROWS_PER_LEVEL: usize = 256;

/// How a tree orders the levels of one categorical column.
pub(crate) struct ColumnOrder {
    /// The positions by which new rows are predicted.
    pub(crate) levels: LevelOrder,
    /// For a column of many levels, the position of each row of the sample, in which its own target
    /// has no part. Other rows have zero, or no entry, and take their level's.
    pub(super) cross_fitted: Option<Vec<u16>>,
    /// Above every position.
    pub(crate) missing_key: i32,
}

impl ColumnOrder {
    /// Orders each categorical one of `columns`, which are sorted, by the target of `samples`.
    pub(crate) fn for_columns(
        training: &Training<'_>,
        columns: &[u32],
        samples: &Samples,
        many_levels: &ManyLevels<'_>,
        seed: u64,
    ) -> Vec<Self> {
        let is_unordered = |&column: &u32| training.ranks.kind(column) == ColumnKind::Category;
        let unordered: Vec<u32> = columns.iter().copied().filter(is_unordered).collect();
        if unordered.is_empty() {
            return Vec::new();
        }
        let mut runs = Vec::new();
        let root = NodeView::new(baseline(), training, samples.all(), &mut runs);
        let order = |column: u32| {
            let seed = derive(seed, column.into());
            many_levels
                .cross_fit(&root, column, seed)
                .unwrap_or_else(|| vec![Self::by_means(&root, column)])
        };
        unordered.into_iter().flat_map(order).collect()
    }

    fn by_means(root: &NodeView<'_>, column: u32) -> Self {
        let ranked = root.training.ranks.column(column as usize);
        let rows = &root.samples.rows()[..root.samples.len];
        let codes: Vec<i32> = rows.iter().map(|&row| ranked.rank(row as usize) as i32).collect();
        let positions = LevelSorter::default().positions(root, &codes, ranked.n_levels);
        Self {
            levels: LevelOrder { column, positions: positions.into() },
            cross_fitted: None,
            // Positions count from 1, and the missing values may have taken one of them.
            missing_key: ranked.n_levels as i32 + 2,
        }
    }

    /// The orders of `column`, among `orders` that are sorted by column.
    #[inline(always)]
    pub(crate) fn find(orders: &[Self], column: u32) -> &[Self] {
        let rest = &orders[orders.partition_point(|order| order.levels.column < column)..];
        &rest[..rest.iter().take_while(|order| order.levels.column == column).count()]
    }

    /// The key of a training row, given its level's code.
    #[inline(always)]
    pub(crate) fn key(&self, row: usize, code: usize) -> i32 {
        match (&self.cross_fitted, self.levels.positions.get(code)) {
            (_, None) => self.missing_key,
            (Some(by_row), _) if by_row.get(row) > Some(&0) => by_row[row].into(),
            (_, Some(&position)) => position as i32,
        }
    }
}
