//! One node's totals by bucket, for several columns.

use std::ops::Range;

use fearless_simd::{Simd, f64x4, prelude::*};

use super::codes::{CodedColumn, Keys, bucket_bits};
use crate::runtime::parallel;
use crate::runtime::simd::{dispatch, prefetch};
use crate::training::{Response, Training};

/// Rows whose totals are prepared together, and then added to each column.
const BLOCK: usize = 1024;
/// How many rows ahead a response is fetched.
const FETCH_DISTANCE: usize = 48;
/// So many buckets stay in the first-level cache while a block is added to them.
const CACHED_BUCKETS: usize = 640;
/// A node is summed in at most so many parts, which its size alone decides.
const MAX_PARTS: usize = 8;
/// A part has enough rows to pay for tables of its own.
const MIN_PART: usize = 12_000;

/// Of some rows' responses. All four take one vector addition.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub(super) struct Totals {
    pub(super) rows: f64,
    pub(super) weight: f64,
    pub(super) sum: f64,
    pub(super) squares: f64,
}

impl Totals {
    #[inline(always)]
    pub(super) fn of(Response { value, weight }: Response) -> Self {
        let sum = weight * value;
        Self { rows: 1.0, weight, sum, squares: sum * value }
    }

    /// These totals and `sign` times the others.
    #[inline(always)]
    fn with(self, sign: f64, other: Self) -> Self {
        let (own, other): ([f64; 4], [f64; 4]) = (bytemuck::cast(self), bytemuck::cast(other));
        bytemuck::cast(std::array::from_fn::<f64, 4, _>(|field| own[field] + sign * other[field]))
    }
}

impl std::ops::AddAssign for Totals {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = self.with(1.0, other);
    }
}

/// Where one column's totals are. Those of its missing values come first.
#[derive(Clone)]
pub(super) struct Table {
    pub(super) column: u32,
    pub(super) shift: u32,
    cells: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Tables {
    /// The node's own columns in the order that breaks ties, and then any that are kept for its kin.
    pub(super) tables: Vec<Table>,
    pub(super) n_searched: usize,
    cells: Vec<Totals>,
    /// The weight times the sum of squares, of the largest node that these totals were taken from.
    /// Their rounding is in proportion to its root. Zero if they were all summed from rows.
    pub(super) inherited_size: f64,
}

impl Tables {
    /// For a node that has every row and every column.
    pub(crate) fn max_bytes(training: &Training<'_>) -> usize {
        let max_buckets = 2 << bucket_bits(training.features.n_rows());
        let n_cells = |column| training.ranks.column(column).n_values.min(max_buckets) + 2;
        size_of::<Totals>() * (0..training.features.n_columns()).map(n_cells).sum::<usize>()
    }

    /// Empty tables for a node of `n_rows` that will search `columns`.
    pub(crate) fn start(&mut self, keys: Keys<'_>, columns: &[u32], n_rows: usize) {
        self.tables.clear();
        self.cells.clear();
        self.inherited_size = 0.0;
        self.n_searched = columns.len();
        for &column in columns {
            let coded = keys.coded(column);
            self.push(column, coded, coded.shift(n_rows));
        }
    }

    fn push(&mut self, column: u32, coded: &CodedColumn, shift: u32) {
        let start = self.cells.len();
        self.cells.resize(start + 1 + coded.n_buckets(shift), Totals::default());
        self.tables.push(Table { column, shift, cells: start..self.cells.len() });
    }

    #[inline(always)]
    pub(super) fn cells(&self, table: &Table) -> &[Totals] {
        &self.cells[table.cells.clone()]
    }

    /// The totals of the whole node.
    pub(super) fn total(&self) -> Totals {
        let shortest = self.tables.iter().min_by_key(|table| table.cells.len());
        let mut total = Totals::default();
        shortest.iter().flat_map(|table| self.cells(table)).for_each(|&cell| total += cell);
        total
    }
}

/// Adds `sign` times a table to one of the same column whose shift is greater by `coarser`.
#[inline(always)]
fn add_coarsened(to: &mut [Totals], sign: f64, from: &[Totals], coarser: u32) {
    to[0] = to[0].with(sign, from[0]);
    if coarser == 0 {
        return to[1..]
            .iter_mut()
            .zip(&from[1..])
            .for_each(|(to, &from)| *to = to.with(sign, from));
    }
    for (to, from) in to[1..].iter_mut().zip(from[1..].chunks(1 << coarser)) {
        *to = from.iter().fold(*to, |sum, &cell| sum.with(sign, cell));
    }
}

/// Fills tables from rows, or from one another.
#[derive(Clone, Copy)]
pub(crate) struct Filler<'a> {
    pub(crate) keys: Keys<'a>,
    /// By row.
    pub(crate) responses: &'a [Response],
    pub(crate) forks: bool,
}

impl Filler<'_> {
    pub(crate) fn fill(self, tables: &mut Tables, rows: &[u32]) {
        self.sum(&tables.tables, &mut tables.cells, rows);
    }

    /// Fills the started tables of two siblings. The larger takes all that it can from `parent`.
    pub(crate) fn fill_siblings(
        self,
        parent: &Tables,
        (small, small_rows): (&mut Tables, &[u32]),
        (large, large_rows): (&mut Tables, &[u32]),
        has_heirs: bool,
    ) {
        let n_columns = self.keys.training.features.n_columns();
        let [in_parent, in_small, in_large] = [parent, &*small, &*large].map(|tables| {
            let mut places = vec![None; n_columns];
            (0u32..)
                .zip(&tables.tables)
                .for_each(|(place, table)| places[table.column as usize] = Some(place));
            places
        });
        // A column that costs next to nothing now may spare a descendant all its rows.
        let is_lopsided = 8 * small_rows.len() < large_rows.len();
        for column in parent.tables.iter().map(|table| table.column).filter(|_| has_heirs) {
            if in_large[column as usize].is_none()
                && (is_lopsided || in_small[column as usize].is_some())
            {
                let coded = self.keys.coded(column);
                large.push(column, coded, coded.shift(large_rows.len()));
            }
        }
        let (inherited, own): (Vec<Table>, Vec<Table>) = large
            .tables
            .iter()
            .cloned()
            .partition(|table| in_parent[table.column as usize].is_some());

        // The small child is summed as finely as the large one needs, and coarsened afterwards.
        let mut fine = Tables::default();
        inherited
            .iter()
            .for_each(|table| fine.push(table.column, self.keys.coded(table.column), table.shift));
        let mut is_shared = vec![false; small.tables.len()];
        inherited
            .iter()
            .filter_map(|table| in_small[table.column as usize])
            .for_each(|place| is_shared[place as usize] = true);
        let unshared: Vec<Table> = small
            .tables
            .iter()
            .zip(&is_shared)
            .filter(|(_, is_shared)| !**is_shared)
            .map(|(table, _)| table.clone())
            .collect();
        parallel::join(
            self.forks && large_rows.len() >= MIN_PART / 4 && !own.is_empty(),
            || self.sum(&own, &mut large.cells, large_rows),
            || {
                self.sum(&unshared, &mut small.cells, small_rows);
                self.fill(&mut fine, small_rows);
            },
        );
        let set = self.keys.training.control.instruction_set();
        for (table, fine_table) in inherited.iter().zip(&fine.tables) {
            let column = table.column as usize;
            let of_small = fine.cells(fine_table);
            let cells = &mut large.cells[table.cells.clone()];
            if let Some(source) = in_parent[column].map(|place| &parent.tables[place as usize]) {
                dispatch!(set, _ => add_coarsened(cells, 1.0, parent.cells(source), table.shift - source.shift));
            }
            dispatch!(set, _ => add_coarsened(cells, -1.0, of_small, 0));
            if let Some(own) = in_small[column].map(|place| &small.tables[place as usize]) {
                let cells = &mut small.cells[own.cells.clone()];
                dispatch!(set, _ => add_coarsened(cells, 1.0, of_small, own.shift - table.shift));
            }
        }
        let total = parent.total();
        large.inherited_size = parent.inherited_size.max(total.weight * total.squares);
    }

    fn sum(self, tables: &[Table], cells: &mut [Totals], rows: &[u32]) {
        if !tables.is_empty() {
            self.sum_parts(tables, cells, rows, (rows.len() / MIN_PART).clamp(1, MAX_PARTS));
        }
    }

    fn sum_parts(self, tables: &[Table], cells: &mut [Totals], rows: &[u32], n_parts: usize) {
        if n_parts < 2 {
            return dispatch!(self.keys.training.control.instruction_set(), simd => self.add_rows(simd, tables, cells, rows));
        }
        let (first, second) = rows.split_at(rows.len() / 2);
        let n_cells = cells.len();
        let ((), others) = parallel::join(
            self.forks,
            || self.sum_parts(tables, cells, first, n_parts / 2),
            || {
                let mut others = vec![Totals::default(); n_cells];
                self.sum_parts(tables, &mut others, second, n_parts / 2);
                others
            },
        );
        cells.iter_mut().zip(others).for_each(|(cell, other)| *cell += other);
    }

    #[inline(always)]
    fn add_rows<S: Simd>(self, simd: S, tables: &[Table], cells: &mut [Totals], rows: &[u32]) {
        let mut totals = Vec::with_capacity(rows.len().min(BLOCK));
        // The grower reports a cancellation; one large node must not delay it.
        let all_rows = rows;
        let blocks = rows.chunks(BLOCK).take_while(|_| self.keys.training.control.check().is_ok());
        for (block, rows) in blocks.enumerate() {
            totals.clear();
            totals.extend(rows.iter().enumerate().map(|(at, &row)| {
                let later = all_rows[(block * BLOCK + at + FETCH_DISTANCE).min(all_rows.len() - 1)];
                prefetch(self.responses.as_ptr().wrapping_add(later as usize));
                Totals::of(self.responses[row as usize])
            }));
            let mut rest = tables;
            while !rest.is_empty() {
                // Additions to one bucket wait for each other, so columns go together where they fit.
                let fit = |n: usize| {
                    rest.len() >= n
                        && rest[..n].iter().map(|table| table.cells.len()).sum::<usize>()
                            <= CACHED_BUCKETS
                };
                let n_done = if fit(4) {
                    self.add_block::<S, 4>(simd, rest, cells, rows, &totals)
                } else if rest.len() == 3 && fit(3) {
                    self.add_block::<S, 3>(simd, rest, cells, rows, &totals)
                } else if fit(2) {
                    self.add_block::<S, 2>(simd, rest, cells, rows, &totals)
                } else {
                    self.add_block::<S, 1>(simd, rest, cells, rows, &totals)
                };
                rest = &rest[n_done..];
            }
        }
    }

    /// Adds to the first `N` tables, and returns `N`. Each of `rows` must have a response.
    #[inline(always)]
    fn add_block<S: Simd, const N: usize>(
        self,
        simd: S,
        tables: &[Table],
        cells: &mut [Totals],
        rows: &[u32],
        totals: &[Totals],
    ) -> usize {
        let (n_cells, first_cell) = (cells.len(), cells.as_mut_ptr());
        let columns: [_; N] = std::array::from_fn(|index| {
            let table = &tables[index];
            let coded = self.keys.coded(table.column);
            let is_sized = table.cells.len() == 1 + coded.n_buckets(table.shift);
            assert!(
                is_sized && table.cells.end <= n_cells && coded.codes.len() == self.responses.len()
            );
            (coded.codes.as_ptr(), table.shift, first_cell.wrapping_add(table.cells.start + 1))
        });
        for (&row, totals) in rows.iter().zip(totals) {
            let totals = f64x4::load_array(simd, bytemuck::cast(*totals));
            for (codes, shift, first_bucket) in columns {
                // SAFETY: the row has a response, and so a code. By the invariant of `CodedColumn`
                // and the assertion above, its bucket is within the table.
                let cell = unsafe {
                    let bucket = isize::from(*codes.add(row as usize)) >> shift;
                    &mut *first_bucket.offset(bucket).cast::<[f64; 4]>()
                };
                (f64x4::load_array_ref(simd, cell) + totals).store_array(cell);
            }
        }
        N
    }
}
