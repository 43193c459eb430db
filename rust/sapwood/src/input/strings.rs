//! Text in Arrow's layouts, and the memo that spares reading a repeated cell again.

use std::ops::Range;

use super::cell::{Cell, Content};

/// The text of many cells, as bytes.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "arrow"), expect(dead_code))]
pub(super) enum Strings<'a> {
    /// Where each cell begins and the last ends, and the bytes of all.
    Narrow(&'a [i32], &'a [u8]),
    Wide(&'a [i64], &'a [u8]),
    /// 16 bytes for each cell: its length, and then up to 12 bytes of text or else their place in
    /// the buffers.
    Views(&'a [u8], Vec<&'a [u8]>),
}

const VIEW_BYTES: usize = 16;
const MAX_INLINE_BYTES: usize = 12;

/// The length of a cell, and the bytes from its start to the end of their buffer.
type Span<'a> = (usize, &'a [u8]);

#[inline(always)]
fn between(bytes: &[u8], start: usize, end: usize) -> Span<'_> {
    (end - start, &bytes[start..])
}

#[inline(always)]
fn viewed<'a>(views: &'a [u8], buffers: &[&'a [u8]], row: usize) -> Span<'a> {
    let view = &views[row * VIEW_BYTES..];
    let word = |at: usize| u32::from_le_bytes(view.as_chunks().0[at]) as usize;
    match word(0) {
        length if length <= MAX_INLINE_BYTES => (length, &view[4..]),
        length => (length, &buffers[word(2)][word(3)..]),
    }
}

/// Evaluates `$body` with `$span` bound to a function from a row to its [`Span`].
macro_rules! with_spans {
    ($strings:expr, $span:ident => $body:expr) => {
        match $strings {
            Strings::Narrow(at, bytes) => {
                let $span = |row: usize| between(bytes, at[row] as usize, at[row + 1] as usize);
                $body
            }
            Strings::Wide(at, bytes) => {
                let $span = |row: usize| between(bytes, at[row] as usize, at[row + 1] as usize);
                $body
            }
            Strings::Views(views, buffers) => {
                let $span = |row: usize| viewed(views, buffers, row);
                $body
            }
        }
    };
}

impl Strings<'_> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Narrow(offsets, _) => offsets.len().saturating_sub(1),
            Self::Wide(offsets, _) => offsets.len().saturating_sub(1),
            Self::Views(views, _) => views.len() / VIEW_BYTES,
        }
    }

    pub(super) fn bytes(&self, row: usize) -> &[u8] {
        let (length, rest) = with_spans!(self, span => span(row));
        &rest[..length]
    }

    pub(super) fn cell(&self, row: usize) -> Cell<'_> {
        let bytes = self.bytes(row);
        // Arrow promises UTF-8, but nothing checks what another library hands over.
        let text =
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        Cell(Content::Text(text))
    }

    /// Writes the reading of each of `rows`.
    pub(super) fn map(
        &self,
        rows: Range<usize>,
        out: &mut [f64],
        is_valid: impl Fn(usize) -> bool,
        missing: f64,
        read_row: &mut dyn FnMut(usize) -> Result<f64, usize>,
    ) -> Result<(), usize> {
        let mut memo = Memo::new(rows.len());
        with_spans!(self, span => for (slot, row) in out.iter_mut().zip(rows) {
            if !is_valid(row) {
                *slot = missing;
                continue;
            }
            let (length, rest) = span(row);
            *slot = match key_of(length, rest) {
                Some(key) => memo.get(key, length, || read_row(row))?,
                None => read_row(row)?,
            };
        });
        Ok(())
    }
}

type Key = [u64; 4];
const KEY_BYTES: usize = size_of::<Key>();

/// A short cell's bytes, padded with zeros. It loads past the cell and masks the rest, since a loop
/// over its length would end in a branch that cannot be predicted.
#[inline(always)]
fn key_of(length: usize, rest: &[u8]) -> Option<Key> {
    static MASKS: [[u8; KEY_BYTES]; 2] = [[u8::MAX; KEY_BYTES], [0; KEY_BYTES]];
    let mask = &MASKS.as_flattened()[KEY_BYTES.checked_sub(length)?..][..KEY_BYTES];
    let bytes: Key = bytemuck::pod_read_unaligned(rest.get(..KEY_BYTES)?);
    let mask: Key = bytemuck::pod_read_unaligned(mask);
    Some(std::array::from_fn(|word| bytes[word] & mask[word]))
}

/// The readings of recent cells. Each key has one slot, which the latest takes.
pub(super) struct Memo {
    slots: Vec<(Key, usize, f64)>,
}

impl Memo {
    const MAX_SLOTS: usize = 4096;

    pub(super) fn new(n_rows: usize) -> Self {
        let n_slots = (n_rows / 8).next_power_of_two().min(Self::MAX_SLOTS);
        Self { slots: vec![(Key::default(), usize::MAX, 0.0); n_slots] }
    }

    #[inline(always)]
    pub(super) fn get(
        &mut self,
        key: Key,
        length: usize,
        read: impl FnOnce() -> Result<f64, usize>,
    ) -> Result<f64, usize> {
        let mixed =
            key[0] ^ key[1].rotate_left(19) ^ key[2].rotate_left(37) ^ key[3].rotate_left(53);
        let hash = mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - Self::MAX_SLOTS.ilog2());
        let place = hash as usize & (self.slots.len() - 1);
        let slot = &mut self.slots[place];
        let difference =
            (0..4).fold((slot.1 ^ length) as u64, |all, at| all | (slot.0[at] ^ key[at]));
        if difference != 0 {
            *slot = (key, length, read()?);
        }
        Ok(slot.2)
    }
}
