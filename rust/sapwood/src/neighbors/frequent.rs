//! The columns that many sparse unit vectors have, as a dense table in float32.
//!
//! In text a hundred words make most of the overlaps. Vectors add those up faster than an inverted
//! index can, and several queries share each read of the table.

use super::distance::Entries;
use crate::Result;
use crate::data::Compressed;
use crate::runtime::memory;

/// Points whose sums fill the registers.
const TILE: usize = 64;
/// A column is frequent if one point in so many has it, which bounds the table's size too.
const RARITY: usize = 12;

#[derive(Clone, Debug)]
pub(super) struct FrequentColumns {
    /// Rising.
    columns: Vec<u32>,
    /// By tile, frequent column and point.
    cells: Vec<f32>,
    n_tiles: usize,
}

/// A query's frequent columns, as positions among them, and twice its coordinates there.
pub(super) type FrequentEntries = Vec<(usize, f32)>;

impl FrequentColumns {
    /// `None` if there are none.
    pub(super) fn new(postings: &Compressed<'_>) -> Result<Option<Self>> {
        let n_points = postings.line_length();
        let is_frequent =
            |&column: &u32| postings.line(column as usize).0.len() * RARITY >= n_points;
        let columns: Vec<u32> = (0..postings.n_lines() as u32).filter(is_frequent).collect();
        let n_tiles = n_points.div_ceil(TILE);
        let mut cells =
            memory::matrix::<f32>(n_tiles * TILE, columns.len())?.into_raw_vec_and_offset().0;
        for (position, &column) in columns.iter().enumerate() {
            let (points, values) = postings.line(column as usize);
            for (&point, &value) in points.iter().zip(values) {
                let (tile, lane) = (point as usize / TILE, point as usize % TILE);
                cells[(tile * columns.len() + position) * TILE + lane] = value as f32;
            }
        }
        Ok((!columns.is_empty()).then_some(Self { columns, cells, n_tiles }))
    }

    pub(super) fn holds(&self, column: u32) -> bool {
        self.columns.binary_search(&column).is_ok()
    }

    pub(super) fn entries(&self, (columns, values): Entries<'_>) -> FrequentEntries {
        let entry = |(column, value): (&u32, &f64)| {
            Some((self.columns.binary_search(column).ok()?, 2.0 * *value as f32))
        };
        columns.iter().zip(values).filter_map(entry).collect()
    }

    /// The room for one query in [`Self::write_overlaps`].
    pub(super) fn stride(&self) -> usize {
        self.n_tiles * TILE
    }

    /// Writes each query's overlap with each point, in these columns alone.
    #[inline(always)]
    pub(super) fn write_overlaps(&self, queries: &[FrequentEntries], overlaps: &mut [f32]) {
        let tiles = self.cells.as_chunks::<TILE>().0.chunks_exact(self.columns.len());
        for (index, tile) in tiles.enumerate() {
            for (entries, overlaps) in queries.iter().zip(overlaps.chunks_exact_mut(self.stride()))
            {
                let mut sums = [0.0; TILE];
                for &(position, factor) in entries {
                    let values = &tile[position];
                    for lane in 0..TILE {
                        sums[lane] += factor * values[lane];
                    }
                }
                overlaps[index * TILE..][..TILE].copy_from_slice(&sums);
            }
        }
    }
}
