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

    /// Writes the rank of `rows[i]` in `columns[c]` to `keys[c * stride + i]`, where `stride` is `n`
    /// rounded up to whole vectors. The padding repeats the first key.
    #[inline(always)]
    pub(super) fn gather<S: Simd>(
        &self,
        simd: S,
        rows: &[i32],
        n: usize,
        columns: &[u32],
        keys: &mut [i32],
    ) {
        if self.is_dense(n) {
            for (&column, keys) in columns.iter().zip(keys.chunks_mut(n.next_multiple_of(WIDTH))) {
                unpack!(&self.columns[column as usize].ranks, ranks => gather(simd, ranks, (self.n_rows, 1), rows, n, &[0], keys));
            }
        } else {
            unpack!(&self.by_row, ranks => gather(simd, ranks, (self.n_rows, self.columns.len()), rows, n, columns, keys));
        }
    }

    #[inline]
    pub(super) fn get(&self, row: i32, column: usize) -> u32 {
        unpack!(&self.columns[column].ranks, ranks => widen(&ranks[row as usize]))
    }
}

/// `ranks` is row-major, `width` to a row.
#[inline(always)]
fn gather<S: Simd, T: Copy + Into<u32>>(
    simd: S,
    ranks: &[T],
    (n_rows, width): (usize, usize),
    rows: &[i32],
    n: usize,
    columns: &[u32],
    keys: &mut [i32],
) {
    let (n_vectors, keys) = (n.div_ceil(WIDTH), keys.as_chunks_mut::<WIDTH>().0);
    let last_row = n_rows as u32 - 1;
    assert!(n_rows > 0 && ranks.len() == n_rows * width);
    let (keys, rows) = (&mut keys[..columns.len() * n_vectors], &rows[..n_vectors * WIDTH]);
    for index in 0..n_vectors {
        let at = index * WIDTH;
        let chunk = vector::before(simd, at, n)
            .select(vector::load(simd, rows, at), i32x8::splat(simd, rows[0]));
        // Through memory, since loading a lane is cheaper than extracting it.
        let chunk = chunk.cast_unsigned().min(last_row).to_array();
        let starts = std::hint::black_box(&chunk)
            .map(|row| ranks.as_ptr().wrapping_add(row as usize * width));
        for (slot, &column) in columns.iter().enumerate() {
            assert!((column as usize) < width);
            for (key, start) in keys[slot * n_vectors + index].iter_mut().zip(starts) {
                // SAFETY: the row is at most `last_row`, and the assertion bounds the column.
                *key = widen(unsafe { &*start.add(column as usize) }) as i32;
            }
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
