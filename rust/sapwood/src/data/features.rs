use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayBase, ArrayView1, ArrayView2, Data, Ix1, Ix2, ViewRepr, s};

use super::Compressed;
use super::picked::{Picked, picked_entries};
use super::sparse::{Layout, Sparse, SparseIndex};
use super::spill::ColumnValues;
use super::texts::{TableTexts, TextColumn, Texts};
use crate::Result;
use crate::error::ensure;
use crate::runtime::simd::prefetch;

/// A borrowed table of numbers, in any memory order. Models read it in blocks and never copy it
/// whole. Make one with `.into()` from a matrix of `f64`, `f32` or `u8`, or from a slice,
/// which is one row. It can also be made from columns, or from a sparse matrix.
#[derive(Clone, Debug)]
pub struct Features<'a>(Source<'a>, TableTexts);

/// `ArrayView` with its element type spelt out, which lets the lifetime shrink.
type View<'a, T, D> = ArrayBase<ViewRepr<&'a T>, D, T>;

#[derive(Clone, Debug)]
enum Source<'a> {
    F64(View<'a, f64, Ix2>),
    F32(View<'a, f32, Ix2>),
    U8(View<'a, u8, Ix2>),
    Columns(Vec<View<'a, f64, Ix1>>),
    /// Some of the columns may be held.
    Spilled(Vec<ColumnValues<'a>>),
    Sparse(Arc<Sparse<'a>>),
    /// Of a table in one of the dense forms.
    Picked(Box<Picked<'a>>),
}

mod element {
    /// A type that widens to `f64` without loss.
    pub trait Element: Sized {
        fn features(matrix: ndarray::ArrayView2<'_, Self>) -> super::Features<'_>;
    }
}
use element::Element;

macro_rules! elements {
    ($($type:ty => $variant:ident),*) => {$(
        impl Element for $type {
            fn features(matrix: ArrayView2<'_, Self>) -> Features<'_> {
                Features::new(Source::$variant(matrix))
            }
        }
    )*};
}
elements!(f64 => F64, f32 => F32, u8 => U8);

impl<'a, T: Element> From<ArrayView2<'a, T>> for Features<'a> {
    fn from(matrix: ArrayView2<'a, T>) -> Self {
        T::features(matrix)
    }
}

impl<'a, T: Element + 'a, S: Data<Elem = T>> From<&'a ArrayBase<S, Ix2>> for Features<'a> {
    fn from(matrix: &'a ArrayBase<S, Ix2>) -> Self {
        T::features(matrix.view())
    }
}

impl<'a> From<&'a [f64]> for Features<'a> {
    fn from(row: &'a [f64]) -> Self {
        ArrayView1::from(row).insert_axis(ndarray::Axis(0)).into()
    }
}

impl<'a> From<&'a Features<'_>> for Features<'a> {
    fn from(features: &'a Features<'_>) -> Self {
        features.clone()
    }
}

impl<'a> Features<'a> {
    fn new(source: Source<'a>) -> Self {
        Self(source, TableTexts::default())
    }

    /// The same numbers, with the text that [`input`](crate::input) kept of each column.
    pub fn with_texts(self, texts: impl IntoIterator<Item = Option<Arc<Texts>>>) -> Result<Self> {
        let texts: Vec<_> = texts.into_iter().collect();
        let same_length = texts.iter().flatten().all(|texts| texts.codes.len() == self.n_rows());
        ensure!(same_length, Data, "the columns differ in length");
        ensure!(
            texts.iter().flatten().all(|texts| texts.is_sound()),
            Data,
            "a row's text is not among the column's"
        );
        Ok(Self(self.0, TableTexts::new(texts)))
    }

    /// The same numbers, where each column has the text of its origin in a table of the same rows.
    pub fn with_texts_of(self, source: &Features<'_>, origins: &[Option<usize>]) -> Result<Self> {
        ensure!(source.n_rows() == self.n_rows(), Data, "the columns differ in length");
        Ok(Self(self.0, source.1.take_columns(origins)))
    }

    /// The text of a column of [`ColumnKind::Text`](crate::ColumnKind::Text), or of the unseen
    /// levels of one that [`keeps_text`](crate::Column::keeps_text). `None` if there is none.
    pub fn texts(&self, column: usize) -> Option<TextColumn<'_>> {
        self.1.column(column)
    }

    /// One cell of [`Self::texts`]. `None` for a missing value, and for a level that training saw.
    pub fn text(&self, row: usize, column: usize) -> Option<&str> {
        let texts = self.texts(column)?;
        Some(&texts.distinct()[texts.code(row)?])
    }

    /// A table whose columns lie apart in memory, as a data frame's do.
    pub fn from_columns(columns: Vec<ArrayView1<'a, f64>>) -> Result<Self> {
        let same_length = columns.windows(2).all(|pair| pair[0].len() == pair[1].len());
        ensure!(same_length, Data, "the columns differ in length");
        Ok(Self::new(Source::Columns(columns)))
    }

    /// A table with columns in a [`Spill`](crate::Spill). Boosting reads them in blocks, and holds
    /// only their bins.
    pub fn from_column_values(columns: Vec<ColumnValues<'a>>) -> Result<Self> {
        let same_length = columns.windows(2).all(|pair| pair[0].n_rows() == pair[1].n_rows());
        ensure!(same_length, Data, "the columns differ in length");
        Ok(Self::new(Source::Spilled(columns)))
    }

    /// A sparse table in CSR form: row `i` has the entries `starts[i]..starts[i + 1]` of `columns`
    /// and `values`.
    ///
    /// An absent entry is zero, and a stored NaN is a missing value. Entries may be unsorted, and
    /// duplicates are summed. They are borrowed if they are sorted, distinct and not zero.
    ///
    /// ```
    /// use sapwood::{Dataset, Features, Fit, Predict, tree::TreeParams};
    ///
    /// // The rows are (0, 0, 5), (0, 0, 0) and (1, 0, 7).
    /// let x = Features::from_csr((3, 3), &[0, 1, 1, 3], &[2, 0, 2], &[5.0, 1.0, 7.0])?;
    /// let data = Dataset::regression(&x, &[1.0, 0.0, 1.0])?;
    /// let tree = TreeParams::regressor().min_samples_split(2).fit(&data)?;
    /// assert_eq!(tree.predict(&x)?.to_vec(), [1.0, 0.0, 1.0]);
    /// # Ok::<(), sapwood::Error>(())
    /// ```
    pub fn from_csr(
        shape: (usize, usize),
        starts: &[impl SparseIndex],
        columns: &'a [impl SparseIndex],
        values: &'a [f64],
    ) -> Result<Self> {
        let sparse = Sparse::new(Layout::ByRow, shape, starts, columns, values)?;
        Ok(Self::new(Source::Sparse(Arc::new(sparse))))
    }

    /// As [`Self::from_csr`], in CSC form: `starts` has an entry for each column, and one more.
    pub fn from_csc(
        shape: (usize, usize),
        starts: &[impl SparseIndex],
        rows: &'a [impl SparseIndex],
        values: &'a [f64],
    ) -> Result<Self> {
        let sparse = Sparse::new(Layout::ByColumn, shape, starts, rows, values)?;
        Ok(Self::new(Source::Sparse(Arc::new(sparse))))
    }

    pub(crate) fn from_compressed_rows(by_row: Compressed<'a>) -> Self {
        Self::new(Source::Sparse(Arc::new(Sparse::from_rows(by_row))))
    }

    /// The listed rows, in that order. Those of a dense table are read where they lie, with no copy.
    pub fn take_rows(&self, rows: &[u32]) -> Result<Self> {
        let n_rows = self.n_rows();
        let exist = rows.iter().all(|&row| (row as usize) < n_rows);
        ensure!(exist, Data, "a listed row is past the {n_rows} that X has");
        let texts = self.1.take_rows(rows);
        let (table, rows) = match &self.0 {
            Source::Sparse(sparse) => {
                return Ok(Self::from_compressed_rows(picked_entries(sparse.by_row()?, rows)?));
            }
            Source::Picked(picked) => {
                let own = rows.iter().map(|&row| picked.rows()[row as usize]);
                (picked.table.clone(), own.collect())
            }
            _ => (self.clone(), Arc::<[u32]>::from(rows)),
        };
        Ok(Self(Source::Picked(Box::new(Picked { table, span: 0..rows.len(), rows })), texts))
    }

    /// The same numbers with further columns, which may be spilled only if this table is. Those that
    /// are not `f64` are copied into `copies`.
    pub(crate) fn extended<'b>(
        &'b self,
        more: &'b [ColumnValues<'_>],
        copies: &'b mut Vec<Vec<f64>>,
    ) -> Result<Features<'b>> {
        if let Source::Spilled(own) = &self.0 {
            let all = own.iter().chain(more).map(|column| column.slice(0..self.n_rows()));
            return Features::from_column_values(all.collect());
        }
        let mut columns: Vec<ArrayView1<'b, f64>> = match &self.0 {
            Source::Columns(columns) => columns.iter().map(|column| column.view()).collect(),
            Source::F64(matrix) => matrix.columns().into_iter().collect(),
            _ => {
                let (n_rows, n_columns) = self.shape();
                crate::runtime::memory::reserve(8.0 * n_rows as f64 * n_columns as f64, || {
                    "a copy of X".to_owned()
                })?;
                copies.extend(
                    (0..n_columns)
                        .map(|column| (0..n_rows).map(|row| self.get(row, column)).collect()),
                );
                copies.iter().map(ArrayView1::from).collect()
            }
        };
        let held = more.iter().map(|column| column.held().expect("the table is not spilled"));
        columns.extend(held.map(ArrayView1::from));
        Features::from_columns(columns)
    }

    /// Whether it is too large to be held, so that what is made from it should be spilled too.
    pub(crate) fn is_spilled(&self) -> bool {
        matches!(self.0, Source::Spilled(_))
    }

    /// The stored entries, if the table is sparse. The other ways of reading it write out its zeros.
    pub(crate) fn sparse(&self) -> Option<&Sparse<'a>> {
        match &self.0 {
            Source::Sparse(sparse) => Some(sparse),
            _ => None,
        }
    }

    /// Some of the rows, with no copy of their values.
    pub(crate) fn slice_rows(&self, rows: Range<usize>) -> Result<Features<'_>> {
        let texts = self.1.slice_rows(&rows);
        let source = match &self.0 {
            Source::F64(matrix) => Source::F64(matrix.slice(s![rows, ..])),
            Source::F32(matrix) => Source::F32(matrix.slice(s![rows, ..])),
            Source::U8(matrix) => Source::U8(matrix.slice(s![rows, ..])),
            Source::Columns(columns) => {
                Source::Columns(columns.iter().map(|all| all.slice(s![rows.clone()])).collect())
            }
            Source::Spilled(columns) => {
                Source::Spilled(columns.iter().map(|all| all.slice(rows.clone())).collect())
            }
            Source::Sparse(sparse) => Source::Sparse(Arc::new(sparse.slice_rows(rows)?)),
            Source::Picked(picked) => Source::Picked(Box::new(picked.slice(rows))),
        };
        Ok(Features(source, texts))
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.shape().0
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.shape().1
    }

    fn shape(&self) -> (usize, usize) {
        match &self.0 {
            Source::F64(matrix) => matrix.dim(),
            Source::F32(matrix) => matrix.dim(),
            Source::U8(matrix) => matrix.dim(),
            Source::Columns(columns) => (columns.first().map_or(0, |c| c.len()), columns.len()),
            Source::Spilled(columns) => {
                (columns.first().map_or(0, ColumnValues::n_rows), columns.len())
            }
            Source::Sparse(sparse) => sparse.shape(),
            Source::Picked(picked) => (picked.span.len(), picked.table.n_columns()),
        }
    }

    /// Makes a later [`Self::get`] of this cell quick.
    #[inline]
    pub(crate) fn prefetch(&self, row: usize, column: usize) {
        match &self.0 {
            Source::F64(matrix) => prefetch(&matrix[[row, column]]),
            Source::F32(matrix) => prefetch(&matrix[[row, column]]),
            Source::U8(matrix) => prefetch(&matrix[[row, column]]),
            Source::Columns(columns) => prefetch(&columns[column][row]),
            Source::Spilled(_) | Source::Sparse(_) => {}
            Source::Picked(picked) => picked.prefetch(row, column),
        }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        match &self.0 {
            Source::F64(matrix) => matrix[[row, column]],
            Source::F32(matrix) => matrix[[row, column]].into(),
            Source::U8(matrix) => matrix[[row, column]].into(),
            Source::Columns(columns) => columns[column][row],
            Source::Spilled(columns) => columns[column].get(row),
            Source::Sparse(sparse) => sparse.get(row, column),
            Source::Picked(picked) => picked.get(row, column),
        }
    }

    /// The table's own memory, if it is held by column and this one's cells are consecutive.
    #[inline]
    pub(crate) fn column_slice(&self, column: usize) -> Option<&[f64]> {
        match &self.0 {
            Source::Columns(columns) => columns[column].as_slice(),
            Source::F64(matrix) if self.is_by_column() => matrix.column(column).to_slice(),
            _ => None,
        }
    }

    /// Whether its columns are read soonest one at a time.
    pub(crate) fn is_by_column(&self) -> bool {
        match &self.0 {
            // As pandas holds a frame of floats.
            Source::F64(matrix) => matrix.strides()[0] == 1 && !matrix.is_standard_layout(),
            own => matches!(own, Source::Columns(_) | Source::Spilled(_)),
        }
    }

    /// The given rows of a column: the table's own memory if it is laid out so, else `buffer`.
    pub(crate) fn column<'b>(
        &'b self,
        rows: Range<usize>,
        column: usize,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        if let Some(cells) = self.column_slice(column) {
            return &cells[rows];
        }
        if let Source::Spilled(columns) = &self.0 {
            return columns[column].read(rows, buffer);
        }
        self.block(rows, column..column + 1, buffer);
        buffer
    }

    /// The given rows, row-major: the table's own memory if it is laid out so, else `buffer`.
    pub(crate) fn rows<'b>(&'b self, rows: Range<usize>, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        let width = self.n_columns();
        if let Source::F64(matrix) = &self.0
            && let Some(cells) = matrix.as_slice()
        {
            return &cells[rows.start * width..rows.end * width];
        }
        self.block(rows, 0..width, buffer);
        buffer
    }

    /// Copies a rectangle of the table into `buffer`, row-major.
    pub(crate) fn block(&self, rows: Range<usize>, columns: Range<usize>, buffer: &mut Vec<f64>) {
        fn copy<T: Copy + Into<f64>>(block: ArrayView2<'_, T>, buffer: &mut [f64]) {
            for (row, cells) in block.rows().into_iter().zip(buffer.chunks_exact_mut(block.ncols()))
            {
                match row.as_slice() {
                    Some(row) => cells.iter_mut().zip(row).for_each(|(c, &v)| *c = v.into()),
                    None => cells.iter_mut().zip(row).for_each(|(c, &v)| *c = v.into()),
                }
            }
        }
        let width = columns.len();
        buffer.resize(rows.len() * width, 0.0);
        match &self.0 {
            Source::F64(matrix) => copy(matrix.slice(s![rows, columns]), buffer),
            Source::F32(matrix) => copy(matrix.slice(s![rows, columns]), buffer),
            Source::U8(matrix) => copy(matrix.slice(s![rows, columns]), buffer),
            Source::Sparse(sparse) => sparse.block(rows, columns, buffer),
            Source::Picked(picked) => picked.table.gather(&picked.rows()[rows], columns, buffer),
            Source::Spilled(all) => {
                let mut values = Vec::new();
                for (offset, column) in all[columns].iter().enumerate() {
                    let cells = buffer.iter_mut().skip(offset).step_by(width);
                    cells.zip(column.read(rows.clone(), &mut values)).for_each(|(c, &v)| *c = v);
                }
            }
            Source::Columns(all) => {
                for (offset, column) in all[columns].iter().enumerate() {
                    let cells = buffer.iter_mut().skip(offset).step_by(width);
                    cells.zip(column.slice(s![rows.clone()])).for_each(|(c, &v)| *c = v);
                }
            }
        }
    }

    /// As [`Self::block`], for listed rows of a dense table.
    pub(crate) fn gather(&self, listed: &[u32], columns: Range<usize>, buffer: &mut [f64]) {
        let (width, n_columns) = (columns.len().max(1), self.n_columns());
        let rows = || listed.iter().map(|&row| row as usize);
        if let Source::F64(matrix) = &self.0
            && let Some(all) = matrix.as_slice()
        {
            // Whole rows that follow each other are one copy.
            let mut rest = buffer;
            for run in listed.chunk_by(|&a, &b| width == n_columns && a + 1 == b) {
                let (cells, later) = rest.split_at_mut(run.len() * columns.len());
                cells.copy_from_slice(
                    &all[run[0] as usize * n_columns + columns.start..][..cells.len()],
                );
                rest = later;
            }
            return;
        }
        for (offset, column) in columns.enumerate() {
            let cells = buffer.iter_mut().skip(offset).step_by(width).zip(rows());
            match self.column_slice(column) {
                Some(all) => cells.for_each(|(cell, row)| {
                    // The processor does not follow so many columns by itself.
                    prefetch(all.as_ptr().wrapping_add(row + listed.len()));
                    *cell = all[row]
                }),
                None => cells.for_each(|(cell, row)| *cell = self.get(row, column)),
            }
        }
    }

    /// A number of rows whose values stay in the second-level cache, or are worth a read of a file.
    pub(crate) fn cached_rows(&self) -> usize {
        if self.is_spilled() {
            return ((1 << 20) / self.n_columns().max(1)).clamp(1, 2048);
        }
        (16_384 / self.n_columns().max(1)).clamp(1, 1024)
    }
}
