//! The stored entries of a sparse table, line by line. A line is a row in CSR and a column in CSC.

use std::borrow::Cow;
use std::ops::Range;

use crate::Result;
use crate::error::ensure;
use crate::runtime::memory;

/// Invariant: each line's indices rise strictly and are below `line_length`, and no value is zero.
#[derive(Clone, Debug)]
pub(crate) struct Compressed<'a> {
    /// Where each line begins in `indices` and `values`, and where the last one ends.
    starts: Vec<usize>,
    indices: Cow<'a, [u32]>,
    values: Cow<'a, [f64]>,
    line_length: usize,
}

impl<'a> Compressed<'a> {
    /// Checks the index. The entries are copied only if they must be sorted, summed or dropped.
    pub(crate) fn new(
        starts: Vec<usize>,
        indices: Cow<'a, [u32]>,
        values: Cow<'a, [f64]>,
        line_length: usize,
    ) -> Result<Self> {
        let (n_indices, n_values) = (indices.len(), values.len());
        ensure!(
            n_indices == n_values,
            Data,
            "the sparse matrix is broken: it has {n_indices} indices for {n_values} values"
        );
        ensure!(
            starts.first() == Some(&0) && starts.is_sorted() && starts.last() <= Some(&n_values),
            Data,
            "the sparse matrix is broken: its index pointers must rise from 0 to at most its \
             {n_values} entries"
        );
        let given = Self { starts, indices, values, line_length };
        let limit = u32::try_from(line_length).unwrap_or(u32::MAX);
        // One pass, with no early exit within a line, so that it is vectorised.
        let is_canonical = |(indices, values): (&[u32], &[f64])| {
            let pairs = indices.iter().zip(indices.get(1..).unwrap_or_default());
            pairs.fold(true, |all, (index, next)| all & (index < next))
                && indices.last() < Some(&limit)
                && values.iter().fold(true, |all, &value| all & (value != 0.0))
        };
        if given.lines().all(is_canonical) {
            return Ok(given);
        }
        ensure!(
            given.entries(0..given.n_lines()).0.iter().all(|&index| index < limit),
            Data,
            "the sparse matrix is broken: an index is negative or not below {line_length}"
        );
        given.canonical()
    }

    /// Sorts each line, sums duplicates in the order in which they are stored, and drops zeros.
    fn canonical(&self) -> Result<Compressed<'static>> {
        self.reserve_copy(self.n_lines())?;
        let mut starts = Vec::with_capacity(self.starts.len());
        let mut indices = Vec::with_capacity(self.n_entries());
        let mut values = Vec::with_capacity(self.n_entries());
        let mut entries: Vec<(u32, f64)> = Vec::new();
        starts.push(0);
        for (line_indices, line_values) in self.lines() {
            entries.clear();
            entries.extend(line_indices.iter().copied().zip(line_values.iter().copied()));
            entries.sort_by_key(|&(index, _)| index);
            for duplicates in entries.chunk_by(|a, b| a.0 == b.0) {
                let sum: f64 = duplicates.iter().map(|(_, value)| value).sum();
                if sum != 0.0 {
                    indices.push(duplicates[0].0);
                    values.push(sum);
                }
            }
            starts.push(indices.len());
        }
        let line_length = self.line_length;
        Ok(Compressed { starts, indices: indices.into(), values: values.into(), line_length })
    }

    /// The same entries in the other direction, by a counting sort.
    pub(crate) fn transposed(&self) -> Compressed<'static> {
        let mut starts = vec![0; self.line_length + 1];
        for &index in self.entries(0..self.n_lines()).0 {
            starts[index as usize + 1] += 1;
        }
        for line in 0..self.line_length {
            starts[line + 1] += starts[line];
        }
        let mut next = starts.clone();
        let mut indices = vec![0; self.n_entries()];
        let mut values = vec![0.0; self.n_entries()];
        for (line, (line_indices, line_values)) in self.lines().enumerate() {
            for (&index, &value) in line_indices.iter().zip(line_values) {
                let place = &mut next[index as usize];
                indices[*place] = line as u32;
                values[*place] = value;
                *place += 1;
            }
        }
        let line_length = self.n_lines();
        Compressed { starts, indices: indices.into(), values: values.into(), line_length }
    }

    /// Checks that there is memory for [`Self::transposed`].
    pub(crate) fn reserve_transpose(&self) -> Result<()> {
        self.reserve_copy(2 * self.line_length)
    }

    fn reserve_copy(&self, n_starts: usize) -> Result<()> {
        let bytes = 12.0 * self.n_entries() as f64 + 8.0 * n_starts as f64;
        memory::reserve(bytes, || "a copy of this sparse matrix".to_owned())
    }

    /// Some of the lines. The entries are not copied.
    pub(super) fn slice(&self, lines: Range<usize>) -> Compressed<'_> {
        let (indices, values) = self.entries(lines.clone());
        let first = self.starts[lines.start];
        Compressed {
            starts: self.starts[lines.start..=lines.end].iter().map(|at| at - first).collect(),
            indices: indices.into(),
            values: values.into(),
            line_length: self.line_length,
        }
    }

    pub(crate) fn n_lines(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn line_length(&self) -> usize {
        self.line_length
    }

    pub(crate) fn n_entries(&self) -> usize {
        self.starts[self.n_lines()]
    }

    /// The indices and values of consecutive lines, one line after another.
    #[inline]
    pub(crate) fn entries(&self, lines: Range<usize>) -> (&[u32], &[f64]) {
        let span = self.starts[lines.start]..self.starts[lines.end];
        (&self.indices[span.clone()], &self.values[span])
    }

    /// The rising indices of one line's entries, and their values.
    #[inline]
    pub(crate) fn line(&self, line: usize) -> (&[u32], &[f64]) {
        self.entries(line..line + 1)
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = (&[u32], &[f64])> {
        (0..self.n_lines()).map(|line| self.line(line))
    }

    /// The index and value of each entry of a line that lies `within` a range.
    pub(crate) fn line_within(
        &self,
        line: usize,
        within: Range<usize>,
    ) -> impl Iterator<Item = (usize, f64)> {
        let (indices, values) = self.line(line);
        let first = indices.partition_point(|&index| (index as usize) < within.start);
        let entries = indices[first..].iter().zip(&values[first..]);
        entries
            .map(|(&index, &value)| (index as usize, value))
            .take_while(move |&(index, _)| index < within.end)
    }

    /// One cell, by binary search.
    #[inline]
    pub(crate) fn get(&self, line: usize, index: usize) -> f64 {
        let (indices, values) = self.line(line);
        indices.binary_search(&(index as u32)).map_or(0.0, |entry| values[entry])
    }
}
