//! The distinct training points, as the searches see them.

use super::duplicates::Duplicates;

/// One point for each set of equal training rows.
#[derive(Clone, Copy)]
pub(super) struct Points<'a> {
    pub(super) by_row: &'a [f64],
    pub(super) width: usize,
    pub(super) len: usize,
    pub(super) duplicates: &'a Duplicates,
}

impl<'a> Points<'a> {
    #[inline(always)]
    pub(super) fn get(self, point: usize) -> &'a [f64] {
        &self.by_row[self.duplicates.rows(&(point as u32))[0] as usize * self.width..][..self.width]
    }
}
