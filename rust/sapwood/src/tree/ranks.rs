//! The training table as ranks. Split search needs only the order of values, so nothing is lost.

use fearless_simd::{Simd, i32x8, prelude::*};
use rayon::prelude::*;

use super::ranking::{Packed, RankedColumn, Ranker, unpack};
use super::vector::{self, WIDTH};
use crate::data::Gaps;
use crate::runtime::{memory, parallel};
use crate::{Control, Features, Result, Schema};

/// Holds the ranks twice. A large node reads a few columns densely; a small one reads scattered
/// rows, and its descendants find them in the cache whichever columns they draw.
pub(crate) struct Ranks {
    columns: Vec<RankedColumn>,
    by_row: Packed,
    n_rows: usize,
}

impl Ranks {
    pub(crate) fn new(features: &Features<'_>, schema: &Schema, control: &Control) -> Result<Self> {
        let (n_rows, n_columns) = (features.n_rows(), features.n_columns());
        // The least that this can take; wider ranks are checked once they are known.
        memory::reserve(n_rows as f64 * (2.0 * n_columns as f64 + 64.0), || {
            "ranking X".to_owned()
        })?;
        // Neighbouring columns share cache lines, so read several at once, in bounded scratch space.
        let group = ((1 << 19) / n_rows).min(n_columns / rayon::current_num_threads()).clamp(1, 8);
        let groups: Vec<_> = parallel::blocks(0..n_columns, group).collect();
        let ranked: Result<Vec<Vec<RankedColumn>>> = groups
            .into_par_iter()
            .map_init(<(Ranker, Vec<f64>, Vec<f64>)>::default, |(ranker, block, values), group| {
                control.check()?;
                memory::reserve(n_rows as f64 * 32.0, || "ranking X".to_owned())?;
                values.resize(n_rows * group.len(), 0.0);
                for rows in parallel::blocks(0..n_rows, 256) {
                    features.block(rows.clone(), group.clone(), block);
                    for (offset, column) in values.chunks_exact_mut(n_rows).enumerate() {
                        let cells = block.chunks_exact(group.len()).map(|row| row[offset]);
                        column[rows.clone()]
                            .iter_mut()
                            .zip(cells)
                            .for_each(|(to, from)| *to = from);
                    }
                }
                let columns = values.chunks_exact(n_rows).zip(&schema.columns[group]);
                if !columns.clone().all(|(values, column)| column.accepts(values, 1, Gaps::Used)) {
                    // The slow pass finds the first fault in row order.
                    features.check(schema, Gaps::Used, control)?;
                }
                Ok(columns.map(|(values, column)| ranker.rank(values, column)).collect())
            })
            .collect();
        let columns: Vec<RankedColumn> = ranked?.into_iter().flatten().collect();
        let by_row = if columns.iter().any(|column| matches!(column.ranks, Packed::U32(_))) {
            Packed::U32(transpose(&columns, n_rows, |rank| rank)?)
        } else if columns.iter().any(|column| matches!(column.ranks, Packed::U16(_))) {
            Packed::U16(transpose(&columns, n_rows, |rank| rank as u16)?)
        } else {
            Packed::U8(transpose(&columns, n_rows, |rank| rank as u8)?)
        };
        Ok(Self { columns, by_row, n_rows })
    }

    #[inline(always)]
    pub(super) fn column(&self, column: usize) -> &RankedColumn {
        &self.columns[column]
    }

    /// Whether a node of this size is read column by column.
    #[inline(always)]
    pub(super) fn is_dense(&self, n_samples: usize) -> bool {
        n_samples > (self.n_rows / 16).clamp(512, 8192)
    }

    /// Whether a subtree gains by having its rows copied side by side: they must fit in the
    /// second-level cache, and it must read a fair part of them.
    pub(super) fn suits_excerpt(&self, n_samples: usize, columns_per_node: usize) -> bool {
        let row_bytes = unpack!(&self.by_row, ranks => size_of_val(&ranks[..self.columns.len()]));
        let is_cached = row_bytes * self.n_rows < EXCERPT_BYTES;
        !is_cached
            && (8..=EXCERPT_BYTES / row_bytes).contains(&n_samples)
            && row_bytes <= 64 * columns_per_node
            && !self.is_dense(n_samples)
    }

    /// Copies `rows` into `excerpt`, and renumbers them to their places there.
    pub(super) fn excerpt(&self, rows: &mut [i32], excerpt: &mut Excerpt) {
        fn copy<T: Copy>(all: &[T], width: usize, rows: &[i32], mut copy: Vec<T>) -> Vec<T> {
            copy.clear();
            rows.iter()
                .for_each(|&row| copy.extend_from_slice(&all[row as usize * width..][..width]));
            copy
        }
        let width = self.columns.len();
        excerpt.ranks = Some(match (&self.by_row, excerpt.ranks.take()) {
            (Packed::U8(all), Some(Packed::U8(old))) => Packed::U8(copy(all, width, rows, old)),
            (Packed::U16(all), Some(Packed::U16(old))) => Packed::U16(copy(all, width, rows, old)),
            (Packed::U32(all), Some(Packed::U32(old))) => Packed::U32(copy(all, width, rows, old)),
            (Packed::U8(all), _) => Packed::U8(copy(all, width, rows, Vec::new())),
            (Packed::U16(all), _) => Packed::U16(copy(all, width, rows, Vec::new())),
            (Packed::U32(all), _) => Packed::U32(copy(all, width, rows, Vec::new())),
        });
        excerpt.rows.clear();
        excerpt.rows.extend((0..).zip(rows).map(|(place, row)| std::mem::replace(row, place)));
    }

    /// Writes the rank of `rows[i]` in `columns[c]` to `keys[c * stride + i]`, where `stride` is `n`
    /// rounded up to whole vectors. The padding repeats the first key.
    #[inline(always)]
    pub(super) fn gather<S: Simd>(
        &self,
        simd: S,
        excerpt: Option<&Excerpt>,
        rows: &[i32],
        n: usize,
        columns: &[u32],
        keys: &mut [i32],
    ) {
        if self.is_dense(n) {
            for (&column, keys) in columns.iter().zip(keys.chunks_mut(n.next_multiple_of(WIDTH))) {
                unpack!(&self.columns[column as usize].ranks, ranks => gather(simd, ranks, 1, rows, n, &[0], keys));
            }
        } else {
            let by_row = excerpt.and_then(|excerpt| excerpt.ranks.as_ref()).unwrap_or(&self.by_row);
            unpack!(by_row, ranks => gather(simd, ranks, self.columns.len(), rows, n, columns, keys));
        }
    }

    #[inline]
    pub(super) fn get(&self, row: i32, column: usize) -> u32 {
        unpack!(&self.columns[column].ranks, ranks => widen(&ranks[row as usize]))
    }
}

/// The ranks of one subtree's rows.
#[derive(Default)]
pub(super) struct Excerpt {
    ranks: Option<Packed>,
    /// The row of the table at each place.
    pub(super) rows: Vec<i32>,
}

const EXCERPT_BYTES: usize = 256 << 10;

/// `ranks` is row-major, `width` to a row.
#[inline(always)]
fn gather<S: Simd, T: Copy + Into<u32>>(
    simd: S,
    ranks: &[T],
    width: usize,
    rows: &[i32],
    n: usize,
    columns: &[u32],
    keys: &mut [i32],
) {
    let (n_vectors, keys) = (n.div_ceil(WIDTH), keys.as_chunks_mut::<WIDTH>().0);
    let last_row = fearless_simd::u32x8::splat(simd, (ranks.len() / width - 1) as u32);
    assert!(
        !ranks.is_empty()
            && columns.iter().fold(0, |most, &column| most.max(column as usize)) < width
    );
    for index in 0..n_vectors {
        let at = index * WIDTH;
        let rows = vector::before(simd, at, n)
            .select(vector::load(simd, rows, at), i32x8::splat(simd, rows[0]));
        let rows = rows.cast_unsigned().min(last_row).to_array();
        for (slot, &column) in columns.iter().enumerate() {
            let mut chunk = [0; WIDTH];
            for (key, row) in chunk.iter_mut().zip(rows) {
                // SAFETY: the row is at most `last_row`, and the assertion bounds the column.
                *key = widen(unsafe { ranks.get_unchecked(row as usize * width + column as usize) })
                    as i32;
            }
            i32x8::load_array(simd, chunk).store_array(&mut keys[slot * n_vectors + index]);
        }
    }
}

#[inline(always)]
fn widen(rank: &(impl Copy + Into<u32>)) -> u32 {
    (*rank).into()
}

fn transpose<T: Clone + Default + Send>(
    columns: &[RankedColumn],
    n_rows: usize,
    narrow: impl Fn(u32) -> T + Sync,
) -> Result<Vec<T>> {
    const BLOCK: usize = 128;
    let width = columns.len();
    let (mut by_row, _) = memory::matrix::<T>(n_rows, width)?.into_raw_vec_and_offset();
    by_row.par_chunks_mut(BLOCK * width).enumerate().for_each(|(block, cells)| {
        for (index, column) in columns.iter().enumerate() {
            let rows = cells.chunks_exact_mut(width);
            unpack!(&column.ranks, ranks => {
                rows.zip(&ranks[block * BLOCK..]).for_each(|(row, rank)| row[index] = narrow(widen(rank)));
            });
        }
    });
    Ok(by_row)
}
