//! Which columns of a design a block holds densely, and which as sparse entries.

use super::product::Product;

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(super) width: usize,
    /// Rising.
    pub(super) dense: Vec<usize>,
    /// The other columns, rising.
    pub(super) sparse: Vec<SparseColumn>,
    /// The most sparse entries that factors give a training row.
    pub(super) n_coded_entries: usize,
}

/// What a sparse column can share a training row with: any column of an earlier term, and of its
/// own term only those of the same levels.
#[derive(Clone, Copy, Debug)]
pub(super) struct SparseColumn {
    pub(super) column: u32,
    pub(super) term_start: u32,
    /// The columns of the same levels that come before it.
    pub(super) n_siblings: u32,
    /// The last of them, as a position in [`Layout::sparse`].
    pub(super) last_sibling: u32,
}

impl Layout {
    pub(super) fn all_dense(width: usize) -> Self {
        Self { width, dense: (0..width).collect(), sparse: Vec::new(), n_coded_entries: 0 }
    }

    /// For a dense table: the terms that hold a factor are sparse.
    pub(super) fn of_products(has_intercept: bool, products: &[Product]) -> Self {
        let mut layout = Self::all_dense(has_intercept.into());
        for product in products {
            let columns = layout.width..layout.width + product.width();
            layout.width = columns.end;
            if !product.has_factor() {
                layout.dense.extend(columns);
            } else if !columns.is_empty() {
                layout.add_coded(product, columns.start);
            }
        }
        layout
    }

    /// For a sparse table that is read as it is. A shift would fill a column, and only one that is
    /// mostly filled already has a median other than zero.
    pub(super) fn of_sparse_table(has_intercept: bool, shifts: &[f64]) -> Self {
        let is_dense = |&column: &usize| (has_intercept && column == 0) || shifts[column] != 0.0;
        let (dense, sparse): (_, Vec<usize>) = (0..shifts.len()).partition(is_dense);
        let sparse = sparse.into_iter().map(|column| SparseColumn::alone(column, column)).collect();
        Self { width: shifts.len(), dense, sparse, n_coded_entries: 0 }
    }

    fn add_coded(&mut self, product: &Product, start: usize) {
        let first = self.sparse.len();
        let steps = product.entry_steps();
        self.n_coded_entries += steps.len();
        self.sparse.extend((start..self.width).map(|column| SparseColumn::alone(column, start)));
        for index in first..self.sparse.len() {
            // Its eldest sibling comes first, and has by now marked a column that is not one itself.
            if self.sparse[index].n_siblings == 0 {
                for (pair, n_siblings) in steps.windows(2).zip(1..) {
                    let sibling = &mut self.sparse[index + pair[1]];
                    sibling.n_siblings = n_siblings;
                    sibling.last_sibling = (index + pair[0]) as u32;
                }
            }
        }
    }
}

impl SparseColumn {
    fn alone(column: usize, term_start: usize) -> Self {
        Self {
            column: column as u32,
            term_start: term_start as u32,
            n_siblings: 0,
            last_sibling: 0,
        }
    }
}
