//! Fills tables from rows, or from one another.

use std::sync::{Mutex, MutexGuard};

use super::adding::add_rows;
use super::codes::Keys;
use super::tables::{Table, Tables, Totals};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::training::Response;

/// One pass over the rows fills so many cells, which stay in the second-level cache.
const CELLS_PER_PASS: usize = 8192;
/// A pass is divided into at most so many parts, which the node's size alone decides.
const MAX_PARTS: usize = 8;
/// A part has so many rows for each cell of a table, which pays for tables of its own.
const MIN_ROWS_PER_CELL: usize = 32;
/// Enough additions to be worth handing to another thread.
const MIN_TO_FORK: usize = 20_000;

/// The cells of tables that are done with. New ones would cost page faults.
#[derive(Default)]
pub(crate) struct SpareCells(Mutex<Vec<Vec<Totals>>>);

impl SpareCells {
    fn lock(&self) -> MutexGuard<'_, Vec<Vec<Totals>>> {
        self.0.lock().expect("no holder of the lock panics")
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Filler<'a> {
    pub(crate) keys: Keys<'a>,
    /// By row.
    pub(crate) responses: &'a [Response],
    pub(crate) spare_cells: &'a SpareCells,
    pub(crate) forks: bool,
}

impl Filler<'_> {
    pub(crate) fn fill(self, tables: &mut Tables, rows: &[u32]) {
        self.sum(tables.tables.iter_mut().collect(), rows);
    }

    pub(crate) fn discard(self, tables: Tables) {
        self.keep_cells(tables.tables);
    }

    fn keep_cells(self, tables: Vec<Table>) {
        let cells = tables.into_iter().map(|table| table.cells);
        self.spare_cells.lock().extend(cells.filter(|cells| !cells.is_empty()));
    }

    /// Fills the new tables of two siblings. The larger takes all that it can from `parent`.
    pub(crate) fn fill_siblings(
        self,
        mut parent: Tables,
        (small, small_rows): (&mut Tables, &[u32]),
        (large, large_rows): (&mut Tables, &[u32]),
        has_heirs: bool,
    ) {
        let total = parent.total();
        large.inherited_size = parent.inherited_size.max(total.weight * total.squares);
        let n_columns = self.keys.training.features.n_columns();
        let (in_small, in_large) = (small.positions(n_columns), large.positions(n_columns));
        // A column that costs next to nothing now may spare a descendant all its rows.
        let is_lopsided = 8 * small_rows.len() < large_rows.len();
        // The positions in both children of each table that is handed down.
        let mut handed_down = Vec::with_capacity(parent.tables.len());
        for table in &mut parent.tables {
            let column = table.column as usize;
            let is_cheap = is_lopsided || in_small[column].is_some();
            if in_large[column].is_none() && !(has_heirs && is_cheap) {
                continue;
            }
            let position = |tables: &mut Tables, known: Option<u32>| {
                known.map(|known| known as usize).unwrap_or_else(|| {
                    tables.tables.push(Table::new(self.keys, table.column, large_rows.len()));
                    tables.tables.len() - 1
                })
            };
            let (at_small, at_large) =
                (position(small, in_small[column]), position(large, in_large[column]));
            // The small child is summed as finely as the large one needs, and coarsened afterwards.
            let heir = &mut large.tables[at_large];
            small.tables[at_small].shift = heir.shift;
            heir.shift = table.shift;
            heir.cells = std::mem::take(&mut table.cells);
            handed_down.push((at_small, at_large));
        }
        self.discard(parent);

        let own: Vec<_> = large.tables.iter_mut().filter(|table| table.cells.is_empty()).collect();
        let additions = (own.len() * large_rows.len()).min(small.tables.len() * small_rows.len());
        parallel::join(
            self.forks && 4 * additions >= MIN_TO_FORK,
            || self.sum(own, large_rows),
            || self.fill(small, small_rows),
        );
        let set = self.keys.training.control.instruction_set();
        for (at_small, at_large) in handed_down {
            let (sibling, heir) = (&mut small.tables[at_small], &mut large.tables[at_large]);
            let own_shift = self.keys.coded(sibling.home).shift(small_rows.len());
            dispatch!(set, _ => subtract(heir, sibling, own_shift));
        }
    }

    fn sum(self, mut tables: Vec<&mut Table>, rows: &[u32]) {
        if !tables.is_empty() {
            tables.sort_unstable_by_key(|table| table.home);
            self.sum_in_passes(&mut tables, rows);
        }
    }

    /// `tables` are in the order of their homes.
    fn sum_in_passes(self, tables: &mut [&mut Table], rows: &[u32]) {
        let n_cells: usize = tables.iter().map(|table| table.n_cells(self.keys)).sum();
        let first_with_order = tables.partition_point(|table| !table.home.has_order);
        let middle = if (1..tables.len()).contains(&first_with_order) {
            first_with_order
        } else if n_cells > CELLS_PER_PASS && tables.len() > 1 {
            tables.len() / 2
        } else {
            let min_rows = (MIN_ROWS_PER_CELL * n_cells).max(MIN_TO_FORK).div_ceil(tables.len());
            return self.sum_in_parts(tables, rows, (rows.len() / min_rows).min(MAX_PARTS));
        };
        let (first, second) = tables.split_at_mut(middle);
        parallel::join(
            self.forks && first.len().min(second.len()) * rows.len() >= MIN_TO_FORK / 4,
            || self.sum_in_passes(first, rows),
            || self.sum_in_passes(second, rows),
        );
    }

    fn sum_in_parts(self, tables: &mut [&mut Table], rows: &[u32], n_parts: usize) {
        let set = self.keys.training.control.instruction_set();
        if n_parts < 2 {
            self.start(tables);
            return dispatch!(set, simd => add_rows(simd, self.keys, self.responses, tables, rows));
        }
        let (first, second) = rows.split_at(rows.len() / 2);
        let mut others: Vec<Table> =
            tables.iter().map(|table| Table { cells: Vec::new(), ..**table }).collect();
        parallel::join(
            self.forks,
            || self.sum_in_parts(tables, first, n_parts / 2),
            || self.sum_in_parts(&mut Vec::from_iter(&mut others), second, n_parts / 2),
        );
        for (table, other) in tables.iter_mut().zip(&others) {
            dispatch!(set, _ => table.add(1.0, other));
        }
        self.keep_cells(others);
    }

    /// Gives each table cells of zeros.
    fn start(self, tables: &mut [&mut Table]) {
        let mut spare = self.spare_cells.lock();
        tables.iter_mut().for_each(|table| table.cells = spare.pop().unwrap_or_default());
        drop(spare);
        for table in tables {
            let n_cells = table.n_cells(self.keys);
            table.cells.clear();
            table.cells.reserve_exact(n_cells);
            table.cells.resize(n_cells, Totals::default());
        }
    }
}

/// Turns a parent's table into its larger child's, and coarsens the smaller one's to `own_shift`.
#[inline(always)]
fn subtract(heir: &mut Table, sibling: &mut Table, own_shift: u32) {
    heir.coarsen(sibling.shift);
    heir.add(-1.0, sibling);
    sibling.coarsen(own_shift);
}
