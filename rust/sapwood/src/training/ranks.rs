//! The training table as ranks. Split search needs only the order of values, so nothing is lost.

use fearless_simd::Simd;

use super::packing::{ByRow, Carried};
use super::ranking::{Packed, RankedColumn, Ranker, unpack, widen};
use super::samples::{Samples, Span};
use super::sparse::{Places, SparseRanks};
use crate::data::MissingValues;
use crate::runtime::vector::{self, WIDTH};
use crate::runtime::{memory, parallel};
use crate::{ColumnKind, Control, Features, Result, Schema};

/// Holds the ranks by column, and once more in the form that nodes read best.
pub(crate) struct Ranks {
    columns: Vec<RankedColumn>,
    layout: Layout,
}

enum Layout {
    ByColumn,
    Carried(Carried),
    /// A large node reads `columns` instead, which spares it those that it does not search.
    ByRow(ByRow),
    Sparse(SparseRanks),
}

/// Ranks the columns of a dense table.
fn rank_columns(
    features: &Features<'_>,
    schema: &Schema,
    control: &Control,
) -> Result<Vec<RankedColumn>> {
    let (n_rows, n_columns) = (features.n_rows(), features.n_columns());
    // The least that this can take; wider ranks are checked once they are known.
    memory::reserve(n_rows as f64 * (2.0 * n_columns as f64 + 64.0), || "ranking X".to_owned())?;
    // Neighbouring columns share cache lines, so read several at once, in bounded scratch space.
    let group = ((1 << 19) / n_rows).min(n_columns / rayon::current_num_threads()).clamp(1, 8);
    let groups: Vec<_> = parallel::blocks(0..n_columns, group).collect();
    let rank_group = |(ranker, block, values): &mut (Ranker, Vec<f64>, Vec<f64>),
                      group: std::ops::Range<usize>| {
        control.check()?;
        memory::reserve(n_rows as f64 * 32.0, || "ranking X".to_owned())?;
        values.resize(n_rows * group.len(), 0.0);
        for rows in parallel::blocks(0..n_rows, 256) {
            features.block(rows.clone(), group.clone(), block);
            for (offset, column) in values.chunks_exact_mut(n_rows).enumerate() {
                let cells = block.chunks_exact(group.len()).map(|row| row[offset]);
                column[rows.clone()].iter_mut().zip(cells).for_each(|(to, from)| *to = from);
            }
        }
        let columns = values.chunks_exact(n_rows).zip(&schema.columns[group]);
        if !columns.clone().all(|(values, column)| column.accepts(values, 1, MissingValues::Used)) {
            // The slow pass finds the first fault in row order.
            features.check(schema, MissingValues::Used, control)?;
        }
        Ok(columns.map(|(values, column)| ranker.rank(values, column)).collect())
    };
    let ranked: Result<Vec<Vec<RankedColumn>>> =
        parallel::map_with(groups, Default::default, rank_group);
    Ok(ranked?.into_iter().flatten().collect())
}

impl Ranks {
    pub(super) fn new(features: &Features<'_>, schema: &Schema, control: &Control) -> Result<Self> {
        let Some(sparse) = features.sparse() else {
            return Ok(Self {
                columns: rank_columns(features, schema, control)?,
                layout: Layout::ByColumn,
            });
        };
        features.check(schema, MissingValues::Used, control)?;
        let (columns, entries) = SparseRanks::new(sparse.by_column()?, schema, control)?;
        Ok(Self { columns, layout: Layout::Sparse(entries) })
    }

    /// Most of a deep tree's nodes are small, and each searches `n_searched` columns. `samples` may
    /// gain planes.
    pub(super) fn lay_out_for_deep_trees(
        &mut self,
        n_searched: usize,
        samples: &mut Samples,
    ) -> Result<()> {
        if let Layout::ByColumn = self.layout {
            // Moving a plane costs less than half of what gathering a column does.
            let max_planes = (2 * n_searched).min(12);
            self.layout = match Carried::new(&self.columns, max_planes, samples)? {
                Some(carried) => Layout::Carried(carried),
                None => Layout::ByRow(ByRow::new(&self.columns, samples.len())?),
            };
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn sparse(&self) -> Option<&SparseRanks> {
        if let Layout::Sparse(entries) = &self.layout { Some(entries) } else { None }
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
        places: &mut Places,
    ) {
        let n_vectors = samples.len.div_ceil(WIDTH);
        let keys = &mut keys.as_chunks_mut::<WIDTH>().0[..columns.len() * n_vectors];
        match &self.layout {
            Layout::Carried(carried) => carried.gather(simd, samples, columns, keys),
            Layout::ByRow(by_row) if by_row.suits(samples.len) => {
                by_row.gather(simd, samples, columns, keys)
            }
            Layout::Sparse(entries) => {
                entries.gather(&self.columns, samples, columns, keys.as_flattened_mut(), places)
            }
            Layout::ByRow(_) | Layout::ByColumn => {
                for (&column, keys) in columns.iter().zip(keys.chunks_mut(n_vectors)) {
                    unpack!(&self.columns[column as usize].ranks, ranks => gather_column(simd, ranks, samples, keys));
                }
            }
        }
    }

    pub(super) fn columns(&self) -> &[RankedColumn] {
        &self.columns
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
