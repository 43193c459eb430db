//! Chooses among ways to search a tree's nodes, all of which find the same splits.
//!
//! Work is counted in additions to a bin.

use super::binning::PanelRows;
use super::tree_bins::{Address, TreeBins};

/// Fewer additions are done sooner than they are handed to another thread.
pub(super) const MIN_SHARED_WORK: f64 = 30_000.0;
/// The most memory in the histograms that wait for their nodes to be split.
const MAX_KEPT_BYTES: usize = 48 << 20;
/// So many histograms may wait whatever their size, which is enough for subtraction along one path.
const MIN_KEPT: usize = 12;
/// Histograms that outgrow the cache take several times as long to keep and subtract.
const CACHED_BYTES: usize = 1 << 20;
/// To keep a cell of a larger one and subtract from it.
const WORK_PER_UNCACHED_CELL: f64 = 3.0;
/// To store a cell of a histogram, and to search it.
const WORK_PER_CELL: f64 = 3.0;
const WORK_PER_SEARCHED_CELL: f64 = 2.0;
/// With no histogram: to read a row's bin in one column, and to search a bin that has rows.
const WORK_PER_READ: f64 = 3.0;
const WORK_PER_OCCUPIED_BIN: f64 = 5.0;

pub(super) struct Costs {
    pub(super) panels: Vec<Address>,
    /// The most nodes that keep their histograms at once.
    pub(super) max_kept: usize,
    /// Below this, the larger child is summed from its rows sooner than by subtraction.
    pub(super) min_rows_to_keep: usize,
    /// Up to this, a node is searched sooner with no histogram.
    pub(super) max_few_rows: usize,
    /// The work of that, for each row.
    pub(super) per_few_row: f64,
}

impl Costs {
    /// Each node searches a `drawn_share` of the columns. Shares of the rows always need histograms.
    pub(super) fn new(tables: TreeBins<'_>, drawn_share: f64, is_alone: bool) -> Self {
        let panels: Vec<Address> = tables.panels().collect();
        let each = || panels.iter().map(|&panel| tables.panel(panel));
        let n_cells: usize = each().map(|panel| panel.n_cells()).sum();
        let per_row = each().map(|panel| panel.additions_per_row).sum::<f64>().max(1.0);
        let n_columns = each().map(|panel| panel.spans.len()).sum::<usize>().max(1) as f64;

        // Subtraction spares a histogram over half of the rows. Beyond a few rows for each bin,
        // nearly all bins are occupied.
        let of_cells = n_cells as f64 * (WORK_PER_CELL + drawn_share * WORK_PER_SEARCHED_CELL);
        let (n_read, bins_per_column) = (drawn_share * n_columns, n_cells as f64 / n_columns);
        let is_sooner = |&n_rows: &usize| {
            let n_rows = n_rows as f64;
            let n_occupied = n_rows * bins_per_column / (n_rows + bins_per_column);
            n_read * (n_rows * WORK_PER_READ + n_occupied * WORK_PER_OCCUPIED_BIN)
                < of_cells + 0.4 * n_rows * per_row
        };
        let is_dense = each().all(|panel| matches!(panel.rows, PanelRows::Dense(_)))
            && !tables.tables[0].is_lean();
        let sizes = [16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024];
        let max_few_rows = sizes
            .into_iter()
            .take_while(|size| is_alone && is_dense && is_sooner(size))
            .last()
            .unwrap_or(0);

        let bytes = 16 * n_cells;
        let to_keep =
            if bytes > CACHED_BYTES { WORK_PER_UNCACHED_CELL * n_cells as f64 } else { 0.0 };
        Self {
            max_kept: (MAX_KEPT_BYTES / bytes.max(1)).max(MIN_KEPT),
            min_rows_to_keep: ((to_keep / per_row) as usize).max(2 * max_few_rows),
            max_few_rows,
            per_few_row: n_read * (WORK_PER_READ + WORK_PER_OCCUPIED_BIN),
            panels,
        }
    }
}

/// To build and search one panel's histogram.
pub(super) fn histogram_work(additions: f64, n_cells: usize) -> f64 {
    additions + WORK_PER_CELL * n_cells as f64
}
