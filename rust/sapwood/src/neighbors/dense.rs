//! The search among points that are stored with all their coordinates.

use std::ops::Range;

use ndarray::Array2;

use super::distance::Distance;
use super::duplicates::{Duplicates, hash};
use super::index::Index;
use super::params::NeighborsParams;
use super::points::Points;
use super::votes::Found;
use crate::algebra::cells;
use crate::data::Target;
use crate::{Control, Result};

#[derive(Clone, Debug)]
pub(super) struct DenseSearch {
    pub(super) by_row: Array2<f64>,
    pub(super) distance: Distance,
    duplicates: Duplicates,
    index: Index,
}

impl DenseSearch {
    pub(super) fn new(
        by_row: Array2<f64>,
        distance: Distance,
        target: &Target,
        params: &NeighborsParams,
        control: &Control,
    ) -> Result<Self> {
        let point = |row: usize| &cells(&by_row)[row * by_row.ncols()..][..by_row.ncols()];
        // Adding zero turns -0.0 into 0.0.
        let hash_row = |row| hash(point(row).iter().map(|value| (value + 0.0).to_bits()));
        let duplicates =
            Duplicates::new(by_row.nrows(), hash_row, |a, b| point(a) == point(b), target);
        let index =
            Index::new(Points::new(cells(&by_row), &duplicates, &distance), params, control)?;
        Ok(Self { by_row, distance, duplicates, index })
    }

    pub(super) fn uses_tree(&self) -> bool {
        matches!(self.index, Index::KdTree(_))
    }

    /// The most queries to search together.
    pub(super) fn block_rows(&self, k: usize) -> usize {
        /// Bounds the memory for the queries, and that for their nearest points.
        const MAX_NUMBERS: usize = 1 << 20;
        self.index.block_rows().min(MAX_NUMBERS / self.distance.width().max(k)).max(1)
    }

    /// The points of some training rows.
    pub(super) fn rows(&self, rows: Range<usize>) -> &[f64] {
        let width = self.distance.width();
        &cells(&self.by_row)[rows.start * width..rows.end * width]
    }

    /// Calls `visit(query number, its nearest points)` for each query.
    pub(super) fn search(
        &self,
        queries: &[f64],
        k: usize,
        control: &Control,
        visit: &mut dyn FnMut(usize, Found<'_>),
    ) -> Result<()> {
        let duplicates = &self.duplicates;
        let points = Points::new(cells(&self.by_row), duplicates, &self.distance);
        self.index.search(points, queries, k, control, |query, points| {
            visit(query, Found { points, duplicates })
        })
    }
}
