//! The distinct training points, as the searches see them.

use super::distance::Distance;
use super::duplicates::Duplicates;

/// One point for each set of equal training rows.
#[derive(Clone, Copy)]
pub(super) struct Points<'a> {
    by_row: &'a [f64],
    /// The numbers in a point, with its tags.
    pub(super) width: usize,
    pub(super) len: usize,
    pub(super) duplicates: &'a Duplicates,
    pub(super) distance: &'a Distance,
}

impl<'a> Points<'a> {
    pub(super) fn new(
        by_row: &'a [f64],
        duplicates: &'a Duplicates,
        distance: &'a Distance,
    ) -> Self {
        let width = distance.width();
        let len = duplicates.n_points().unwrap_or(by_row.len() / width);
        Self { by_row, width, len, duplicates, distance }
    }

    #[inline(always)]
    pub(super) fn get(self, point: usize) -> &'a [f64] {
        let row = self.duplicates.rows(&(point as u32))[0] as usize;
        &self.by_row[row * self.width..][..self.width]
    }
}
