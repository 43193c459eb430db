use std::ops::Range;

use ndarray::{ArrayBase, ArrayView1, ArrayView2, Data, Ix1, Ix2, ViewRepr, s};

use crate::Result;
use crate::error::ensure;
use crate::runtime::simd::prefetch;

/// A borrowed table of numbers, in any memory order. Models read it in blocks and never copy it
/// whole. Make one with `.into()` from a matrix of `f64`, `f32` or `u8`, or from columns.
#[derive(Clone, Debug)]
pub struct Features<'a>(Source<'a>);

/// `ArrayView` with its element type spelt out, which lets the lifetime shrink.
type View<'a, T, D> = ArrayBase<ViewRepr<&'a T>, D, T>;

#[derive(Clone, Debug)]
enum Source<'a> {
    F64(View<'a, f64, Ix2>),
    F32(View<'a, f32, Ix2>),
    U8(View<'a, u8, Ix2>),
    Columns(Vec<View<'a, f64, Ix1>>),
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
                Features(Source::$variant(matrix))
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

impl<'a> Features<'a> {
    /// A table whose columns lie apart in memory, as a data frame's do.
    pub fn from_columns(columns: Vec<ArrayView1<'a, f64>>) -> Result<Self> {
        let same_length = columns.windows(2).all(|pair| pair[0].len() == pair[1].len());
        ensure!(same_length, Data, "the columns differ in length");
        Ok(Self(Source::Columns(columns)))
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
        }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        match &self.0 {
            Source::F64(matrix) => matrix[[row, column]],
            Source::F32(matrix) => matrix[[row, column]].into(),
            Source::U8(matrix) => matrix[[row, column]].into(),
            Source::Columns(columns) => columns[column][row],
        }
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
            Source::Columns(all) => {
                for (offset, column) in all[columns].iter().enumerate() {
                    let cells = buffer.iter_mut().skip(offset).step_by(width);
                    cells.zip(column.slice(s![rows.clone()])).for_each(|(c, &v)| *c = v);
                }
            }
        }
    }

    /// A number of rows whose values stay in the second-level cache.
    pub(crate) fn cached_rows(&self) -> usize {
        (16_384 / self.n_columns().max(1)).clamp(1, 1024)
    }
}
