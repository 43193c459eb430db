//! Two ways to keep a row's ranks together, each in no more bits than it needs.
//!
//! Both write a run of vectors for each column asked for, as [`Ranks::gather`](super::ranks::Ranks::gather) says.

use fearless_simd::{Simd, i32x8, prelude::*};

use super::ranking::{Packed, RankedColumn, unpack, widen};
use super::samples::{Samples, Span};
use crate::Result;
use crate::runtime::memory::{self, AlignedRows};
use crate::runtime::parallel;
use crate::runtime::simd::{CACHE_LINE, prefetch};
use crate::runtime::vector::{self, WIDTH};

/// Which 32-bit word holds a column's rank, and where in it.
#[derive(Clone, Copy)]
struct Field {
    place: u32,
    shift: u32,
    mask: i32,
}

impl Field {
    fn new(place: usize, shift: u32, column: &RankedColumn) -> Self {
        Self { place: place as u32, shift, mask: i32::MAX >> (31 - column.bits) }
    }

    #[inline(always)]
    fn of<S: Simd>(self, words: i32x8<S>) -> [i32; WIDTH] {
        ((words >> self.shift) & self.mask).to_array()
    }
}

/// Planes that move with the samples, so that a node reads them in sequence. A place is a plane.
pub(super) struct Carried(Vec<Field>);

impl Carried {
    /// Adds the planes to `samples`, unless they would be more than `max_planes`.
    pub(super) fn new(
        columns: &[RankedColumn],
        max_planes: usize,
        samples: &mut Samples,
    ) -> Result<Option<Self>> {
        let mut fields = Vec::new();
        let mut bits_used = vec![0; max_planes];
        for column in columns {
            let Some(plane) = bits_used.iter().position(|used| used + column.bits <= 32) else {
                return Ok(None);
            };
            fields.push(Field::new(plane, bits_used[plane], column));
            bits_used[plane] += column.bits;
        }
        let n_planes = bits_used.partition_point(|&used| used > 0);
        let n_words = samples.len() as f64 * (2 * n_planes) as f64;
        memory::reserve(4.0 * n_words, || "ranking X".to_owned())?;
        let mut first_plane = 0;
        for plane in 0..n_planes as u32 {
            let members: Vec<_> =
                columns.iter().zip(&fields).filter(|(_, field)| field.place == plane).collect();
            let word = |row| {
                members
                    .iter()
                    .fold(0, |word, (column, field)| word | column.rank(row) << field.shift)
                    as i32
            };
            first_plane = samples.push_plane(word) as u32 - plane;
        }
        fields.iter_mut().for_each(|field| field.place += first_plane);
        Ok(Some(Self(fields)))
    }

    #[inline(always)]
    pub(super) fn gather<S: Simd>(
        &self,
        simd: S,
        samples: Span<'_>,
        columns: &[u32],
        keys: &mut [[i32; WIDTH]],
    ) {
        let last = (samples.len - 1) / WIDTH;
        for (slot, &column) in columns.iter().enumerate() {
            let field = self.0[column as usize];
            let keys = &mut keys[slot * (last + 1)..][..=last];
            let words = samples.plane(field.place as usize).as_chunks::<WIDTH>().0;
            for (keys, words) in keys[..last].iter_mut().zip(words) {
                *keys = field.of(i32x8::load_array_ref(simd, words));
            }
            keys[last] = field.of(samples.padded(simd, field.place as usize, last * WIDTH));
        }
    }
}

/// A row-major table. A node reads scattered rows, and its descendants find them in the cache
/// whichever columns they draw. A place is a byte of the row, and is below `stride`.
pub(super) struct ByRow {
    fields: Vec<Field>,
    /// The rows begin at `start`, and at least a word follows the last.
    bytes: Vec<u8>,
    start: usize,
    stride: usize,
    n_rows: usize,
}

impl ByRow {
    pub(super) fn new(columns: &[RankedColumn], n_rows: usize) -> Result<Self> {
        const BLOCK: usize = 128;
        let mut fields = Vec::new();
        let mut end = 0usize;
        for column in columns {
            let first =
                if (end % 8) as u32 + column.bits > 32 { end.next_multiple_of(8) } else { end };
            fields.push(Field::new(first / 8, first as u32 % 8, column));
            end = first + column.bits as usize;
        }
        let AlignedRows { cells: mut bytes, start, stride } =
            AlignedRows::new(n_rows, end.div_ceil(8))?;
        let blocks = bytes[start..][..n_rows * stride].chunks_mut(BLOCK * stride).enumerate();
        parallel::map_if(true, blocks.collect(), |(block, rows)| {
            // A field's word can reach past its row.
            let mut padded = vec![0u8; rows.len() + 4];
            for (column, field) in columns.iter().zip(&fields) {
                let places = (field.place as usize..rows.len()).step_by(stride);
                unpack!(&column.ranks, ranks => for (at, rank) in places.zip(&ranks[block * BLOCK..]) {
                    let word: &mut [u8; 4] = bytemuck::from_bytes_mut(&mut padded[at..at + 4]);
                    *word = (u32::from_le_bytes(*word) | widen(rank) << field.shift).to_le_bytes();
                });
            }
            rows.copy_from_slice(&padded[..rows.len()]);
        });
        Ok(Self { fields, bytes, start, stride, n_rows })
    }

    /// Whether a node is sparse enough to read faster by row than by column. Long rows cost more.
    #[inline(always)]
    pub(super) fn suits(&self, n_samples: usize) -> bool {
        let min_spacing = match self.stride.div_ceil(CACHE_LINE) {
            1 => 5,
            2 => 8,
            _ => 20,
        };
        n_samples <= 512 || n_samples * min_spacing <= self.n_rows
    }

    #[inline(always)]
    pub(super) fn gather<S: Simd>(
        &self,
        simd: S,
        samples: Span<'_>,
        columns: &[u32],
        keys: &mut [[i32; WIDTH]],
    ) {
        let n_vectors = samples.len.div_ceil(WIDTH);
        let first = self.bytes[self.start..].as_ptr();
        let address = |row: u32| first.wrapping_add(row as usize * self.stride);
        // The rows of a smaller node are in the cache already, and long rows are read only in part.
        let fetches = samples.len > 512 && self.stride <= 2 * CACHE_LINE;
        for (index, at) in vector::starts(samples.len).enumerate() {
            if fetches && let Some(later) = samples.rows().get(at + 3 * WIDTH..at + 4 * WIDTH) {
                for row in later.iter().map(|&row| address(row as u32)) {
                    prefetch(row);
                    prefetch(row.wrapping_add(self.stride - 1));
                }
            }
            // Through memory, since loading a lane is cheaper than extracting it.
            let rows =
                std::hint::black_box(&samples.clamped_rows(simd, at, self.n_rows)).map(address);
            for (slot, &column) in columns.iter().enumerate() {
                let field = self.fields[column as usize];
                let word = |row: *const u8| {
                    // SAFETY: the rows are clamped, a place is within its row, and a word follows the last row.
                    unsafe { row.add(field.place as usize).cast::<i32>().read_unaligned() }
                };
                keys[slot * n_vectors + index] =
                    field.of(i32x8::load_array(simd, rows.map(word).map(i32::from_le)));
            }
        }
    }
}
