//! One column as a user gives it, and the passes over its cells.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, ArrayBase, Axis, CowRepr, Ix1};

use super::cell::Cell;
use super::chunk::{Chunk, Meaning, Read};
use crate::error::ensure;
use crate::runtime::{memory, parallel};
use crate::{Control, Error, Fault, Notation, Place, Result};

/// A column's numbers: the user's own if they were float64 already.
pub type Values<'a> = ArrayBase<CowRepr<'a, f64>, Ix1, f64>;

/// The rows of one task. Each begins with an empty memo, so they are many.
const BLOCK_ROWS: usize = 1 << 17;

/// Whether a table of so many cells is read on the current rayon pool. A smaller one is read on
/// the calling thread, and starts no pool.
pub fn is_read_in_parallel(n_cells: usize) -> bool {
    n_cells >= 1 << 15
}

/// `task` for each item, on the pool if they have enough cells between them.
pub(super) fn map_items<Item: Send, T: Send>(
    n_cells: usize,
    items: impl Iterator<Item = Item>,
    task: impl Fn(Item) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if is_read_in_parallel(n_cells) {
        parallel::map(items, task)
    } else {
        items.map(task).collect()
    }
}

/// What the user says that a column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Declared {
    /// Numbers, even where it is text.
    Numeric,
    /// Categories, whose levels are its distinct values, sorted.
    Categorical,
    /// Categories, whose levels are all the entries of its dictionaries, in their order.
    Dictionary,
    /// As `Dictionary`, and that order has a meaning.
    Ordered,
}

/// One column of a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Series<'a> {
    /// How a model finds the column.
    pub name: String,
    /// `None` leaves its kind to its cells.
    pub declared: Option<Declared>,
    /// The zone of its times, if they have one.
    pub zone: Option<String>,
    /// How its text spells numbers and dates. At prediction it overrides the model's own.
    pub notation: Option<Arc<Notation>>,
    /// Whether it comes from a format with no types, such as CSV, so that its text is read as
    /// missing values, numbers or dates where it can be.
    pub is_untyped: bool,
    /// Whether it holds the labels of a pandas frame's rows, from which no model should learn.
    pub is_index: bool,
    /// Why no model can use it. That is an error only if the column is read.
    pub(super) defect: Option<String>,
    pub(super) chunks: Vec<Chunk<'a>>,
}

impl<'a> Series<'a> {
    /// A column of the chunks' cells, in their order.
    pub fn new(name: impl Into<String>, chunks: Vec<Chunk<'a>>) -> Self {
        Self {
            name: name.into(),
            declared: None,
            zone: None,
            notation: None,
            is_untyped: false,
            is_index: false,
            defect: None,
            chunks,
        }
    }

    /// A column of values of any kinds.
    pub fn from_cells(
        name: impl Into<String>,
        cells: impl IntoIterator<Item = impl Into<Cell<'a>>>,
    ) -> Self {
        Self::new(name, vec![Chunk::cells(cells)])
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.chunks.iter().map(Chunk::len).sum()
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Some(defect) = &self.defect {
            return Err(Error::Data(format!("column '{}' {defect}", self.name)));
        }
        let Some(notation) = &self.notation else { return Ok(()) };
        let decimal = notation.decimal.unwrap_or('.');
        let is_clash = notation.decimal.is_some() && notation.thousands == Some(decimal);
        ensure!(!is_clash, Parameter, "'{decimal}' cannot mark both decimals and thousands");
        if let Some(format) = &notation.date_format {
            let is_format = super::dates::format_items(format).is_some() && format.contains('%');
            ensure!(is_format, Parameter, "'{format}' is no date format, such as '%d/%m/%Y'");
        }
        Ok(())
    }

    pub(super) fn error(&self, row: usize, fault: Fault) -> Error {
        Error::cell(Place::Column(self.name.clone()), row, fault)
    }

    /// The slow way through the cells.
    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.chunks.iter().flat_map(|chunk| (0..chunk.len()).map(|row| chunk.cell(row)))
    }

    pub(super) fn cell(&self, mut row: usize) -> Cell<'_> {
        for chunk in &self.chunks {
            match row.checked_sub(chunk.len()) {
                Some(later) => row = later,
                None => return chunk.cell(row),
            }
        }
        Cell::MISSING
    }

    /// What all its chunks hold, if they are stored as numbers.
    pub(super) fn meaning(&self) -> Option<Meaning> {
        let first = self.chunks.first()?.meaning();
        first.filter(|_| self.chunks.iter().all(|chunk| chunk.meaning() == first))
    }

    /// The stored numbers, for a column that has a [`Self::meaning`].
    pub(super) fn widened(&self, control: &Control) -> Result<Values<'a>> {
        if let [chunk] = &self.chunks[..]
            && let Some(floats) = chunk.as_floats()
        {
            return Ok(floats.into());
        }
        let mut values = self.blank()?;
        map_items(values.len(), self.blocks(&mut values).into_iter(), |block| {
            block.chunk.widen(block.rows, block.out);
            control.check()
        })?;
        Ok(values.into())
    }

    /// What `read` makes of each cell, or else the first row that it refuses.
    pub(super) fn map(
        &self,
        control: &Control,
        read: &(dyn Fn(&Cell<'_>) -> Option<f64> + Sync),
    ) -> Result<std::result::Result<Array1<f64>, usize>> {
        let mut values = self.blank()?;
        let stops = map_items(values.len(), self.blocks(&mut values).into_iter(), |block| {
            control.check().map(|()| block.map(&mut |cell| read(cell)))
        })?;
        Ok(stops.into_iter().flatten().next().map_or(Ok(values), Err))
    }

    /// As [`Self::map`] on one thread, for a `read` that remembers and refuses nothing.
    pub(super) fn map_in_order(
        &self,
        control: &Control,
        read: &mut Read<'_>,
    ) -> Result<Array1<f64>> {
        let mut values = self.blank()?;
        for block in self.blocks(&mut values) {
            control.check()?;
            block.map(read);
        }
        Ok(values)
    }

    pub(super) fn blank(&self) -> Result<Array1<f64>> {
        Ok(memory::matrix(self.n_rows(), 1)?.remove_axis(Axis(1)))
    }

    fn blocks<'b>(&'b self, values: &'b mut Array1<f64>) -> Vec<Block<'b>> {
        let mut rest = values.as_slice_mut().expect("a new array is contiguous");
        let (mut blocks, mut first_row) = (Vec::new(), 0);
        for chunk in &self.chunks {
            for rows in parallel::blocks(0..chunk.len(), BLOCK_ROWS) {
                let out = rest.split_off_mut(..rows.len()).expect("each row has a value");
                blocks.push(Block { chunk, first_row, rows, out });
            }
            first_row += chunk.len();
        }
        blocks
    }
}

/// Some rows of one chunk, and where their numbers go.
struct Block<'b> {
    chunk: &'b Chunk<'b>,
    /// Where the chunk begins in its column.
    first_row: usize,
    rows: Range<usize>,
    out: &'b mut [f64],
}

impl Block<'_> {
    /// The column's row at which `read` stopped, if it did.
    fn map(self, read: &mut Read<'_>) -> Option<usize> {
        self.chunk.map(self.rows, self.out, read).err().map(|row| self.first_row + row)
    }
}
