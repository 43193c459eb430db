//! The training table as ranks. Split search needs only the order of values, so nothing is lost.

use fearless_simd::Simd;
use rayon::prelude::*;

use super::packing::{ByRow, Carried};
use super::ranking::{Packed, RankedColumn, Ranker, unpack, widen};
use super::samples::{Samples, Span};
use crate::data::Gaps;
use crate::runtime::vector::{self, WIDTH};
use crate::runtime::{memory, parallel};
use crate::{ColumnKind, Control, Features, Result, Schema};

/// Holds the ranks by column, and once more in the form that nodes read best.
pub(crate) struct Ranks {
    columns: Vec<RankedColumn>,
    layout: Layout,
}

enum Layout {
    Carried(Carried),
    /// A large node reads `columns` instead, which spares it those that it does not search.
    ByRow(ByRow),
}

impl Ranks {
    /// A node searches `n_searched` columns. `samples` may gain planes.
    pub(crate) fn new(
        features: &Features<'_>,
        schema: &Schema,
        n_searched: usize,
        samples: &mut Samples,
        control: &Control,
    ) -> Result<Self> {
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
        // Moving a plane costs less than half of what gathering a column does.
        let max_planes = (2 * n_searched).min(12);
        let layout = match Carried::new(&columns, max_planes, samples)? {
            Some(carried) => Layout::Carried(carried),
            None => Layout::ByRow(ByRow::new(&columns, n_rows)?),
        };
        Ok(Self { columns, layout })
    }

    #[inline(always)]
    pub(crate) fn column(&self, column: usize) -> &RankedColumn {
        &self.columns[column]
    }

    /// Writes the rank of sample `i` in `columns[c]` to `keys[c * stride + i]`, where `stride` is the
    /// number of samples rounded up to whole vectors. The padding repeats the first key.
    #[inline(always)]
    pub(crate) fn gather<S: Simd>(
        &self,
        simd: S,
        samples: Span<'_>,
        columns: &[u32],
        keys: &mut [i32],
    ) {
        let n_vectors = samples.len.div_ceil(WIDTH);
        let keys = &mut keys.as_chunks_mut::<WIDTH>().0[..columns.len() * n_vectors];
        match &self.layout {
            Layout::Carried(carried) => carried.gather(simd, samples, columns, keys),
            Layout::ByRow(by_row) if by_row.suits(samples.len) => {
                by_row.gather(simd, samples, columns, keys)
            }
            Layout::ByRow(_) => {
                for (&column, keys) in columns.iter().zip(keys.chunks_mut(n_vectors)) {
                    unpack!(&self.columns[column as usize].ranks, ranks => gather_column(simd, ranks, samples, keys));
                }
            }
        }
    }

    pub(crate) fn kind(&self, column: u32) -> ColumnKind {
        self.columns[column as usize].kind
    }
}

#[inline(always)]
fn gather_column<S: Simd, T: Copy + Into<u32>>(
    simd: S,
    ranks: &[T],
    samples: Span<'_>,
    keys: &mut [[i32; WIDTH]],
) {
    for (at, keys) in vector::starts(samples.len).zip(keys) {
        let rows = samples.clamped_rows(simd, at, ranks.len());
        // SAFETY: the rows are clamped.
        let rank = |row: u32| widen(unsafe { ranks.get_unchecked(row as usize) }) as i32;
        // Through memory, since loading a lane is cheaper than extracting it.
        *keys = std::hint::black_box(&rows).map(rank);
    }
}
