//! A table seen through a design, read a block of rows at a time.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::block::Block;
use super::column_placer::{self, Cells};
use super::design::Design;
use super::layout::Layout;
use super::matrix::{cells, product, view};
use super::placer::Placer;
use crate::data::{Compressed, MissingValues};
use crate::runtime::parallel;
use crate::runtime::simd::prefetch;
use crate::{Control, Features, Result, Schema};

#[derive(Clone, Copy)]
pub(crate) struct DesignMatrix<'a> {
    pub(crate) design: &'a Design,
    x: &'a Features<'a>,
    schema: &'a Schema,
    /// The rows of a sparse table, if its entries can be read as they are.
    stored: Option<&'a Compressed<'a>>,
    /// Whether the table's columns can be placed from where they lie.
    reads_columns: bool,
    layout: &'a Layout,
    basis: Option<&'a Basis>,
    /// For each row, what is added to any offset of the design's own.
    offsets: Option<&'a [f64]>,
    /// A pass reads only one row in so many, in blocks.
    pub(crate) thinning: usize,
    pub(crate) control: &'a Control,
}

/// Combinations of a design's columns, which stand in for them where they are ill-conditioned.
pub(crate) struct Basis {
    /// By column of the design, and combination.
    pub(crate) combinations: Array2<f64>,
    /// For each combination, the length below which it is aliased. Empty if only rounding decides.
    pub(crate) floors: Vec<f64>,
    /// Every row of one table in the basis, if they are kept for reading out of order. Any further
    /// columns are ignored, as are the design's offsets.
    pub(crate) rows: Option<Array2<f64>>,
    layout: Layout,
}

/// The weighted mean and variance of each column, with the total weight as divisor.
pub(crate) struct Moments {
    pub(crate) means: Vec<f64>,
    pub(crate) variances: Vec<f64>,
}

impl Basis {
    pub(crate) fn new(combinations: Array2<f64>) -> Self {
        Self {
            layout: Layout::all_dense(combinations.ncols()),
            combinations,
            floors: Vec::new(),
            rows: None,
        }
    }
}

impl<'a> DesignMatrix<'a> {
    pub(crate) fn new(
        design: &'a Design,
        x: &'a Features<'a>,
        schema: &'a Schema,
        control: &'a Control,
    ) -> Result<Self> {
        x.check_width(schema)?;
        let sparse = x.sparse().filter(|_| design.is_plain(x.n_columns()));
        let stored = sparse.map(|sparse| sparse.by_row()).transpose()?;
        let layout = if stored.is_some() { design.sparse_layout() } else { &design.layout };
        let reads_columns =
            design.is_simple() && (0..x.n_columns()).all(|at| x.column_slice(at).is_some());
        Ok(Self {
            design,
            x,
            schema,
            stored,
            reads_columns,
            layout,
            basis: None,
            offsets: None,
            thinning: 1,
            control,
        })
    }

    pub(crate) fn in_basis(self, basis: Option<&'a Basis>) -> Self {
        Self { basis, ..self }
    }

    /// For blocks of consecutive rows.
    pub(crate) fn with_offsets(self, offsets: Option<&'a [f64]>) -> Self {
        Self { offsets, ..self }
    }

    /// Coefficients in any basis, as those of the design's own columns.
    pub(crate) fn by_column(&self, coefficients: ArrayView2<'_, f64>) -> Array2<f64> {
        let coefficients = coefficients.as_standard_layout().into_owned();
        match self.basis {
            Some(basis) => product(view(&basis.combinations), view(&coefficients)),
            None => coefficients,
        }
    }

    pub(crate) fn thinned(self, thinning: usize) -> Self {
        Self { thinning, ..self }
    }

    pub(crate) fn has_basis(&self) -> bool {
        self.basis.is_some()
    }

    pub(crate) fn has_sparse_table(&self) -> bool {
        self.stored.is_some()
    }

    pub(super) fn layout(&self) -> &'a Layout {
        self.basis.map_or(self.layout, |basis| &basis.layout)
    }

    pub(crate) fn n_rows(&self) -> usize {
        self.x.n_rows()
    }

    /// With those of any other shares. Only this may decide how a fit goes.
    pub(crate) fn n_all_rows(&self) -> usize {
        self.control.n_all_rows(self.n_rows())
    }

    pub(crate) fn total_weight(&self, weights: Option<&[f64]>) -> Result<f64> {
        weights.map_or(Ok(self.n_all_rows() as f64), |weights| {
            self.control.total(|| weights.iter().sum())
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.layout().width
    }

    /// The numbers that a block holds for a typical row.
    pub(crate) fn row_size(&self) -> usize {
        let stored = self.stored.filter(|_| self.basis.is_none());
        let n_stored = stored.map_or(0, |stored| stored.n_entries().div_ceil(self.n_rows().max(1)));
        (self.layout().dense.len() + self.layout().n_coded_entries + n_stored)
            .min(self.width())
            .max(1)
    }

    /// Whether to expand the rows would multiply the work several times.
    pub(crate) fn is_mostly_zero(&self) -> bool {
        4 * self.row_size() < self.width()
    }

    /// Rows in a block: few enough to stay in the cache, and enough to keep a matrix product busy.
    pub(crate) fn block_rows(&self) -> usize {
        (8192 / self.row_size()).clamp(32, 512)
    }

    /// Room for any rows.
    pub(crate) fn block(&self) -> Block<'a> {
        Block::new(self.layout(), self.control.instruction_set())
    }

    /// Checks some rows, and puts them in `block`.
    pub(crate) fn read(&self, rows: Range<usize>, block: &mut Block<'a>) -> Result<()> {
        self.turned(rows.clone(), block, |block| {
            let column = |column: usize| {
                let all = self.x.column_slice(column).expect("every column is a slice");
                Cells { values: &all[rows.clone()], step: 1 }
            };
            if self.reads_columns && column_placer::place(self.design, rows.len(), column, block) {
                return Ok(());
            }
            if let Some(stored) = self.stored {
                let are_finite = self.placer().place_stored(stored, rows.clone(), block);
                return self.check_unless(are_finite);
            }
            let mut buffer = std::mem::take(&mut block.cells);
            let cells = self.x.rows(rows.clone(), &mut buffer);
            self.placer().place(cells, block, || {
                self.schema.check_rows(cells, rows.start, MissingValues::Refused)
            })?;
            block.cells = buffer;
            Ok(())
        })?;

        if let Some(offsets) = self.offsets {
            if self.design.offset().is_none() {
                block.offsets.clear();
                block.offsets.resize(rows.len(), 0.0);
            }
            parallel::add_to(&mut block.offsets, &offsets[rows]);
        }
        Ok(())
    }

    /// As [`Self::read`], for rows that lie apart.
    pub(crate) fn read_listed(&self, rows: &[usize], block: &mut Block<'a>) -> Result<()> {
        if rows.is_sorted_by(|row, next| row + 1 == *next) && !rows.is_empty() {
            return self.read(rows[0]..rows[0] + rows.len(), block);
        }
        let n_columns = self.x.n_columns();
        self.turned(rows.iter().copied(), block, |block| {
            if let Some(stored) = self.stored {
                let are_finite = self.placer().place_stored(stored, rows.iter().copied(), block);
                return self.check_unless(are_finite);
            }
            let mut cells = std::mem::take(&mut block.cells);
            cells.clear();
            cells.resize(rows.len() * n_columns, 0.0);
            if self.reads_columns {
                // In so short a loop, many cells are on their way from memory at once.
                for (at, column) in
                    (0..n_columns).filter_map(|at| Some((at, self.x.column_slice(at)?)))
                {
                    let placed = cells.chunks_exact_mut(n_columns).zip(rows);
                    placed.for_each(|(cells, &row)| cells[at] = column[row]);
                }
            } else {
                for (cells, &row) in cells.chunks_exact_mut(n_columns).zip(rows) {
                    cells.iter_mut().enumerate().for_each(|(at, cell)| *cell = self.x.get(row, at));
                }
            }
            let check = |(cells, &row)| self.schema.check_rows(cells, row, MissingValues::Refused);
            self.placer().place(&cells, block, || {
                cells.chunks_exact(n_columns).zip(rows).try_for_each(check)
            })?;
            block.cells = cells;
            Ok(())
        })
    }

    fn placer(&self) -> Placer<'a> {
        Placer { design: self.design, layout: self.layout, n_columns: self.x.n_columns() }
    }

    fn check_unless(&self, is_sound: bool) -> Result<()> {
        if is_sound {
            Ok(())
        } else {
            self.x.check(self.schema, MissingValues::Refused, self.control)
        }
    }

    fn turned(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        block: &mut Block<'a>,
        read: impl Fn(&mut Block<'a>) -> Result<()>,
    ) -> Result<()> {
        self.control.check()?;
        let Some(basis) = self.basis else { return read(block) };
        if let Some(kept) = &basis.rows {
            let row = |row: usize| &cells(kept)[row * kept.ncols()..][..basis.layout.width];
            for cells in rows.clone().map(row) {
                prefetch(&cells[0]);
                prefetch(&cells[cells.len() - 1]);
            }
            block.dense.clear();
            block.n_rows = rows.map(|at| block.dense.extend_from_slice(row(at))).count();
            return Ok(());
        }
        let room = || Box::new(Block::new(self.layout, self.control.instruction_set()));
        let unturned = block.unturned.get_or_insert_with(room);
        read(unturned)?;
        unturned.multiply(cells(&basis.combinations), basis.layout.width, &mut block.dense);
        block.n_rows = unturned.n_rows;
        block.offsets.clone_from(&unturned.offsets);
        block.averaged.clone_from(&unturned.averaged);
        Ok(())
    }

    /// Calls `visit(rows, their block)` for each block of `part` that thinning leaves.
    pub(crate) fn for_blocks(
        &self,
        part: Range<usize>,
        mut visit: impl FnMut(Range<usize>, &Block<'a>),
    ) -> Result<()> {
        let mut block = self.block();
        for stretch in parallel::blocks(part, self.block_rows() * self.thinning) {
            // A whole block of a short stretch would count for more rows than there are.
            let rows = stretch.start..stretch.start + stretch.len().div_ceil(self.thinning);
            self.read(rows.clone(), &mut block)?;
            visit(rows, &block);
        }
        Ok(())
    }

    /// Adds up `part(rows)` over all rows, in parallel. Each result is about as dear to make and
    /// add as `overhead` rows are.
    pub(crate) fn sum<T: Send + Serialize + DeserializeOwned>(
        &self,
        overhead: usize,
        part: impl Fn(Range<usize>) -> Result<T> + Sync,
        add: impl Fn(&mut T, T) + Sync,
    ) -> Result<T> {
        let own = || parallel::sum_rows(0..self.n_rows(), self.task_rows(overhead), &part, &add);
        self.control.across(own, &add)
    }

    pub(super) fn task_rows(&self, overhead: usize) -> usize {
        let n_rows = self.n_rows();
        // Enough work to be worth waking a thread, which a few wide rows already are.
        let min_rows = ((1 << 20) / self.row_size()).clamp(32, 4096);
        (n_rows / 48).max(min_rows).max((16 * overhead).min(n_rows.div_ceil(2)))
    }

    /// The sums that `add(rows, their block, spare, sums)` makes, `n_outputs` for each column.
    pub(crate) fn column_sums(
        &self,
        n_outputs: usize,
        add: impl Fn(Range<usize>, &Block<'a>, &mut Vec<f64>, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        let part = |part| {
            let mut sums = vec![0.0; self.width() * n_outputs];
            let mut spare = Vec::new();
            self.for_blocks(part, |rows, block| add(rows, block, &mut spare, &mut sums))?;
            Ok(sums)
        };
        self.sum(self.width() / self.row_size(), part, |sums, other| parallel::add_to(sums, &other))
    }

    pub(crate) fn moments(&self, weights: Option<&[f64]>) -> Result<Moments> {
        let total = self.total_weight(weights)?;
        let sums = self.column_sums(2, |rows, block, _, sums| {
            let sums = sums.as_chunks_mut::<2>().0;
            for (index, row) in rows.enumerate() {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                block.for_each_entry(index, |column, value| {
                    sums[column][0] += weight * value;
                    sums[column][1] += weight * value * value;
                });
            }
        })?;
        let variance = |&[sum, squares]: &[f64; 2]| {
            let variance = squares / total - (sum / total).powi(2);
            // What is left of a constant column is the rounding of long sums.
            if variance > 1e-13 * squares / total { variance } else { 0.0 }
        };
        let sums = sums.as_chunks::<2>().0;
        Ok(Moments {
            means: sums.iter().map(|sums| sums[0] / total).collect(),
            variances: sums.iter().map(variance).collect(),
        })
    }

    /// A matrix of `width` outputs for each row, from `fill(block, spare, outputs)` on each block.
    pub(crate) fn map_rows(
        &self,
        width: usize,
        fill: impl Fn(&Block<'a>, &mut Vec<f64>, &mut [f64]) + Sync,
    ) -> Result<Array2<f64>> {
        let fill_block =
            |(block, spare): &mut (Option<Block<'a>>, Vec<f64>), rows, outputs: &mut [f64]| {
                let block = block.get_or_insert_with(|| self.block());
                self.read(rows, block)?;
                fill(block, spare, outputs);
                Ok(())
            };
        parallel::fill_rows((self.n_rows(), width), self.block_rows(), self.control, fill_block)
    }
}

/// The rows that one task sums on its own, for a table with `width` columns.
pub(crate) fn task_rows(n_rows: usize, width: usize) -> usize {
    (n_rows / 48).max(8 * width).max(4096)
}
