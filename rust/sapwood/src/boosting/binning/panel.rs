//! Groups of columns whose histograms are built together, and their bins by row.

use std::ops::Range;

use super::column::BinnedColumn;
use super::part::PartBins;
use crate::runtime::memory::AlignedRows;
use crate::runtime::parallel;
use crate::{Control, Result};

pub(in crate::boosting) const WORD_BYTES: usize = 8;
/// The bins of so many bytes stay in the first-level cache while one pass over the rows adds to them.
pub(in crate::boosting) const PASS_BYTES: usize = 2 * WORD_BYTES;
/// A row of a dense panel lies in one cache line.
pub(in crate::boosting) const MAX_BYTES: usize = 2 * PASS_BYTES;
/// A sparse panel numbers its cells in 16 bits.
const MAX_SPARSE_CELLS: usize = 1 << 15;
/// Every node takes a shared byte's bins apart again, which pays if the table has so many rows
/// for each of them.
const ROWS_PER_SHARED_BIN: usize = 128;

/// A column's place in a histogram. It has a cell for each bin but the last, which the node's
/// total gives. The missing values' bin counts only if training rows are in it.
#[derive(Clone, Copy)]
pub(in crate::boosting) struct Span {
    /// Among the binned columns.
    pub(in crate::boosting) index: u32,
    pub(in crate::boosting) start: u16,
    pub(in crate::boosting) n_cells: u8,
    /// For a sparse column.
    pub(in crate::boosting) zero_bin: u8,
    pub(in crate::boosting) has_missing: bool,
}

impl Span {
    #[inline(always)]
    pub(in crate::boosting) fn cells(self) -> Range<usize> {
        usize::from(self.start)..usize::from(self.start) + usize::from(self.n_cells)
    }

    #[inline(always)]
    pub(in crate::boosting) fn n_bins(self) -> usize {
        usize::from(self.n_cells) + 1
    }
}

pub(in crate::boosting) struct Panel {
    /// For each of its columns.
    pub(in crate::boosting) spans: Vec<Span>,
    pub(in crate::boosting) rows: PanelRows,
    /// The mean over the rows of all shares.
    pub(in crate::boosting) additions_per_row: f64,
}

/// The bins of a panel in the training rows.
pub(in crate::boosting) enum PanelRows {
    Dense(DenseRows),
    /// Row `i` adds to the cells `starts[i]..starts[i + 1]`. The bin of zero has no cell, so later
    /// bins are a cell lower.
    Sparse {
        starts: Vec<usize>,
        cells: Vec<u16>,
    },
}

pub(in crate::boosting) struct DenseRows {
    /// For each byte of a row, the spans that share it. Their bins are its digits, lowest first, so
    /// that one addition serves them all.
    pub(in crate::boosting) bytes: Vec<Range<usize>>,
    /// For each row, the words of its [`RowLayout`].
    pub(in crate::boosting) words: AlignedRows<u64>,
    n_rows: usize,
}

/// Where the bytes of a dense panel's row are.
#[derive(Clone, Copy)]
pub(in crate::boosting) struct RowLayout {
    n_bytes: usize,
    pub(in crate::boosting) n_words: usize,
}

impl RowLayout {
    pub(in crate::boosting) fn new(n_bytes: usize) -> Self {
        Self { n_bytes, n_words: n_bytes.div_ceil(WORD_BYTES).next_power_of_two() }
    }

    /// A second pass takes the other bytes, if there are any. The two are even.
    pub(in crate::boosting) fn n_in_first_pass(self) -> usize {
        if self.n_bytes > PASS_BYTES { self.n_bytes.div_ceil(2) } else { self.n_bytes }
    }

    /// Where one of its bytes is, from the start of the row.
    pub(super) fn offset(self, byte: usize) -> usize {
        byte.checked_sub(self.n_in_first_pass()).map_or(byte, |later| PASS_BYTES + later)
    }

    /// For each pass, its first word and the bytes that follow from there.
    fn passes(self) -> [(usize, Range<usize>); 2] {
        let middle = self.n_in_first_pass();
        [(0, 0..middle), (PASS_BYTES / WORD_BYTES, middle..self.n_bytes)]
    }
}

impl Panel {
    /// `parts` are those of the training rows.
    pub(super) fn lay_out(
        columns: &[BinnedColumn],
        parts: &[PartBins],
        control: &Control,
    ) -> Result<Vec<Self>> {
        if columns.is_empty() {
            return Ok(Vec::new());
        }
        let parts_with_missing = parallel::map(columns.iter().enumerate(), |(index, column)| {
            Ok(u32::from(
                parts.iter().any(|part| part.has_bin(index, column, column.n_bins() as u8)),
            ))
        })?;
        let describe = |((index, column), n_parts): ((u32, &BinnedColumn), u32)| Span {
            index,
            start: 0,
            n_cells: (column.n_bins() + usize::from(n_parts > 0) - 1) as u8,
            zero_bin: column.zero_bin.unwrap_or(0),
            has_missing: n_parts > 0,
        };
        let spans: Vec<Span> =
            (0..).zip(columns).zip(control.added(parts_with_missing)?).map(describe).collect();
        let (dense, sparse) =
            spans.split_at(columns.partition_point(|column| column.zero_bin.is_none()));
        let n_rows = control.count(parts.iter().map(|part| part.n_rows).sum())?;
        let bytes = share_bytes(dense, (n_rows / ROWS_PER_SHARED_BIN).min(256));
        // Even panels share the work best, unless a short last one spares padding: 18 and 18 bytes
        // take 64, where 32 and 4 take 40.
        let size = match bytes.len() % MAX_BYTES {
            0..=PASS_BYTES => MAX_BYTES,
            _ => bytes.len().div_ceil(bytes.len().div_ceil(MAX_BYTES)),
        };
        let mut panels = parallel::map(bytes.chunks(size), |bytes| Self::dense(bytes, parts))?;
        let mut n_cells = 0;
        let in_one_panel = |span: &Span, _: &Span| {
            n_cells += span.cells().len();
            n_cells < MAX_SPARSE_CELLS || std::mem::take(&mut n_cells) == 0
        };
        panels.extend(parallel::map(sparse.chunk_by(in_one_panel), |spans| {
            Self::sparse(spans, parts)
        })?);
        let additions = control.added(panels.iter().map(Self::n_additions).collect())?;
        for (panel, n_additions) in panels.iter_mut().zip(additions) {
            panel.additions_per_row = n_additions as f64 / n_rows as f64;
        }
        Ok(panels)
    }

    pub(in crate::boosting) fn n_cells(&self) -> usize {
        self.spans.last().map_or(0, |span| span.cells().end)
    }

    /// For all its rows.
    fn n_additions(&self) -> usize {
        match &self.rows {
            PanelRows::Dense(rows) => rows.bytes.len() * rows.n_rows,
            PanelRows::Sparse { cells, .. } => cells.len(),
        }
    }

    fn dense(sharers: &[Vec<Span>], parts: &[PartBins]) -> Result<Self> {
        let layout = RowLayout::new(sharers.len());
        let (n_rows, n_words) = (parts.iter().map(|part| part.n_rows).sum(), layout.n_words);
        let mut words = AlignedRows::<u64>::new(n_rows, n_words)?;
        let by_part = words.cells[words.start..].chunks_mut(parts[0].n_rows * n_words);
        parallel::map(by_part.zip(parts), |(words, part)| {
            let (mut own, mut digits) = (vec![0; part.n_rows], vec![0u8; part.n_rows]);
            let by_word = layout
                .passes()
                .into_iter()
                .flat_map(|(first, bytes)| (first..).zip(sharers[bytes].chunks(WORD_BYTES)));
            for (word, bytes) in by_word {
                own.fill(0);
                for (byte, sharers) in bytes.iter().enumerate() {
                    digits.copy_from_slice(part.dense(sharers[sharers.len() - 1].index as usize));
                    for span in sharers.iter().rev().skip(1) {
                        push_digits(
                            &mut digits,
                            span.n_bins() as u8,
                            part.dense(span.index as usize),
                        );
                    }
                    set_bytes(&mut own, byte, &digits);
                }
                words
                    .chunks_exact_mut(n_words)
                    .zip(&own)
                    .for_each(|(row, &own)| row[word] = own.to_le());
            }
            Ok(())
        })?;
        let bytes =
            sharers.iter().scan(0, |end, own| Some(std::mem::replace(end, *end + own.len())..*end));
        Ok(Self {
            spans: placed(&sharers.concat()),
            rows: PanelRows::Dense(DenseRows { bytes: bytes.collect(), words, n_rows }),
            additions_per_row: 0.0,
        })
    }

    /// Of consecutive binned columns.
    fn sparse(spans: &[Span], parts: &[PartBins]) -> Result<Self> {
        let (spans, first) = (placed(spans), spans[0].index as usize);
        let by_part = parallel::map(parts, |part| {
            let entries = part.entries(first..first + spans.len());
            let mut ends = vec![0; part.n_rows + 1];
            entries.iter().for_each(|entry| ends[usize::from(entry.row) + 1] += 1);
            (0..part.n_rows).for_each(|row| ends[row + 1] += ends[row]);
            let mut cells = vec![0; entries.len()];
            for entry in entries {
                let (span, end) =
                    (spans[entry.index as usize - first], &mut ends[usize::from(entry.row)]);
                cells[*end] =
                    span.start + u16::from(entry.bin - u8::from(entry.bin > span.zero_bin));
                *end += 1;
            }
            ends.pop();
            Ok((ends, cells))
        })?;
        let (mut starts, mut cells) = (vec![0], Vec::new());
        for (ends, own) in by_part {
            starts.extend(ends.into_iter().map(|end| cells.len() + end));
            cells.extend(own);
        }
        Ok(Self { spans, rows: PanelRows::Sparse { starts, cells }, additions_per_row: 0.0 })
    }
}

fn push_digits(numbers: &mut [u8], base: u8, digits: &[u8]) {
    numbers.iter_mut().zip(digits).for_each(|(number, digit)| *number = *number * base + digit);
}

fn set_bytes(words: &mut [u64], place: usize, bytes: &[u8]) {
    words.iter_mut().zip(bytes).for_each(|(word, &byte)| *word |= u64::from(byte) << (8 * place));
}

/// The spans, each after the one before.
fn placed(spans: &[Span]) -> Vec<Span> {
    let place = |end: &mut u16, span: &Span| {
        let start = std::mem::replace(end, *end + u16::from(span.n_cells));
        Some(Span { start, ..*span })
    };
    spans.iter().scan(0, place).collect()
}

/// Packs columns into bytes, the largest that fits first. Constant ones are left out.
fn share_bytes(spans: &[Span], max_shared_bins: usize) -> Vec<Vec<Span>> {
    let mut by_size = vec![Vec::new(); 257];
    spans.iter().rev().for_each(|&span| by_size[span.n_bins()].push(span));
    let mut take =
        |max_bins: usize| by_size[..=max_bins].iter_mut().skip(2).rev().find_map(Vec::pop);
    let mut bytes = Vec::new();
    while let Some(first) = take(256) {
        let (mut sharers, mut n_bins) = (vec![first], first.n_bins());
        while let Some(next) = take(max_shared_bins / n_bins) {
            n_bins *= next.n_bins();
            sharers.push(next);
        }
        bytes.push(sharers);
    }
    bytes
}
