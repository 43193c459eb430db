//! Turns a table into one byte for each cell.
//!
//! Bins are held twice: by column, to partition rows, and by row, to build histograms. A *lean*
//! table holds those of its training rows only by row, and partitions more slowly.

mod column;
mod cuts;
mod learning;
mod panel;
mod part;
mod places;
mod source;

pub(super) use self::column::{BinnedColumn, Binning, MAX_LEVEL_BINS, RowUse, UNSEEN_BIN};
pub(super) use self::cuts::{Cuts, merged};
use self::learning::Learner;
use self::panel::WORD_BYTES;
pub(super) use self::panel::{DenseRows, MAX_BYTES, PASS_BYTES, Panel, PanelRows, RowLayout, Span};
pub(super) use self::part::{ColumnBins, PartBins};
use self::places::Place;
pub(super) use self::source::{BLOCK_ROWS, Part, Source};
use crate::predictor::LevelOrder;
use crate::runtime::{memory, parallel};
use crate::{Control, Result};

/// A spilled table is lean from so many cells on. Tests could not wait for that.
const MIN_LEAN_CELLS: usize = if cfg!(test) { 1000 } else { 1 << 28 };

/// What decides the bins of a table.
pub(super) struct BinningPlan<'a> {
    pub(super) max_bins: usize,
    /// A sparse column with fewer entries cannot be split.
    pub(super) min_leaf: usize,
    /// Sorted.
    pub(super) predictors: &'a [u32],
    pub(super) seed: u64,
}

pub(super) struct BinnedTable {
    pub(super) columns: Vec<BinnedColumn>,
    pub(super) panels: Vec<Panel>,
    pub(super) has_levels: bool,
    by_column: Vec<PartBins>,
    /// By binned column, if the table is lean.
    places: Option<Vec<Option<Place>>>,
}

impl BinnedTable {
    /// The training rows are the first `parts`.
    pub(super) fn new(
        parts: &[Part<'_>],
        plan: &BinningPlan<'_>,
        control: &Control,
    ) -> Result<Self> {
        let source = parts[0].source;
        let by_column = source.features().sparse().map(|sparse| sparse.by_column()).transpose()?;
        let may_split = |column: usize| {
            plan.predictors.binary_search(&(column as u32)).is_ok()
                && by_column.is_none_or(|entries| entries.line(column).0.len() >= plan.min_leaf)
        };
        let mut columns = Learner::new(source, plan, control)?.columns(&may_split)?;
        // Sparse columns of one size go together, so that loops over their cells are predictable.
        // But a dense table is read soonest in its own order.
        columns.sort_by_key(|column| column.zero_bin.map(|_| by_column.map(|_| column.n_bins())));

        let n_rows: usize = parts.iter().map(Part::len).sum();
        let n_dense = columns.iter().filter(|column| column.zero_bin.is_none()).count();
        let n_entries = by_column.map_or(n_rows * (columns.len() - n_dense) / 8, |c| c.n_entries());
        let bytes = n_rows as f64 * (2 * n_dense + WORD_BYTES) as f64 + 10.0 * n_entries as f64;
        memory::reserve(bytes, || "the bins of this table".to_owned())?;
        let bins = parallel::map(parts, |part| PartBins::new(part, &columns, control))?;
        let mut table = Self::from_bins(parts, columns, bins, control)?;
        if source.features().is_spilled() && n_rows * n_dense >= MIN_LEAN_CELLS {
            table.places = Some(Place::of_columns(&table.panels, table.columns.len()));
            let training = table.by_column.iter_mut().zip(parts).filter(|own| own.1.is_training());
            training.for_each(|(bins, _)| bins.drop_dense());
            memory::give_back();
        }
        Ok(table)
    }

    /// Whether the fit should spare memory at some cost in time.
    pub(super) fn is_lean(&self) -> bool {
        self.places.is_some()
    }

    pub(super) fn from_bins(
        parts: &[Part<'_>],
        columns: Vec<BinnedColumn>,
        by_column: Vec<PartBins>,
        control: &Control,
    ) -> Result<Self> {
        let training = &by_column[..parts.iter().filter(|part| part.is_training()).count()];
        let panels = Panel::lay_out(&columns, training, control)?;
        let has_levels = columns.iter().any(|column| matches!(column.binning, Binning::Levels(_)));
        Ok(Self { columns, panels, has_levels, by_column, places: None })
    }

    /// The bins of one of the binned columns in a part, which are right for the `wanted` rows at
    /// least. `scratch` is for those that are not held by column.
    pub(super) fn bins<'a>(
        &'a self,
        part: usize,
        index: usize,
        wanted: &[u16],
        scratch: &'a mut ColumnBins,
    ) -> &'a ColumnBins {
        let own = &self.by_column[part];
        match self.places.as_ref().and_then(|places| places[index].as_ref()) {
            Some(place) if !own.holds_dense() => {
                place.read(&self.panels, part * self.by_column[0].n_rows, wanted, scratch);
                scratch
            }
            _ => own.column(index, &self.columns[index], scratch),
        }
    }

    /// `None` unless the column is held whole.
    pub(super) fn dense_bins(&self, part: usize, index: usize) -> Option<&ColumnBins> {
        let own = &self.by_column[part];
        (self.columns[index].zero_bin.is_none() && own.holds_dense()).then(|| own.padded(index))
    }

    pub(super) fn orders(&self) -> impl Iterator<Item = &LevelOrder> {
        self.columns.iter().filter_map(|column| match &column.binning {
            Binning::Order { order, .. } => Some(order),
            _ => None,
        })
    }
}
