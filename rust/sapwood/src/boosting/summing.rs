//! Adds up a node's histogram over the parts. The grower sees rows through this alone.

use std::ops::Range;
use std::sync::Mutex;

use super::histogram::Histogram;
use super::partition::PartRows;
use super::rounding::RoundedRows;
use super::sums::Sums;
use super::tree_bins::{Address, TreeBins};
use crate::runtime::parallel;
use crate::{Control, Result};

/// Memory that is used again, since fresh pages cost as much as the sums.
pub(super) struct HistogramPool {
    /// Spare histograms, by the thread that used them last and so may have them in its cache.
    spares: Vec<Mutex<Vec<Histogram>>>,
    /// For those that go to the other shares.
    message: Mutex<Vec<u8>>,
}

impl HistogramPool {
    pub(super) fn new() -> Self {
        let spares = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { spares, message: Mutex::default() }
    }

    /// The spares of this thread, or of the one `step` after it.
    fn spares(&self, step: usize) -> std::sync::MutexGuard<'_, Vec<Histogram>> {
        let thread = (rayon::current_thread_index().unwrap_or(0) + step) % self.spares.len();
        self.spares[thread].lock().expect("no holder of the lock panics")
    }

    fn take(&self) -> Histogram {
        (0..self.spares.len()).find_map(|step| self.spares(step).pop()).unwrap_or_default()
    }

    pub(super) fn give(&self, histograms: impl IntoIterator<Item = Histogram>) {
        self.spares(0).extend(histograms);
    }
}

pub(super) struct Summer<'a> {
    pub(super) tables: TreeBins<'a>,
    /// Those of the training rows.
    pub(super) parts: &'a [PartRows],
    pub(super) rounded: RoundedRows<'a>,
    pub(super) pool: &'a HistogramPool,
    pub(super) control: &'a Control,
}

impl Summer<'_> {
    /// Up to `n_tasks` threads each sum some parts. After cancellation, it may lack some.
    pub(super) fn histogram(
        &self,
        panel: Address,
        node: usize,
        total: Sums,
        n_tasks: usize,
    ) -> Histogram {
        // The totals of all shares are to add up to the node's.
        let total = if self.control.share().unwrap_or(0) == 0 { total } else { Sums::default() };
        self.of_parts(0..self.parts.len(), panel, node, total, n_tasks)
    }

    /// The histograms of some nodes and panels over all shares, from those that `build` gives here.
    pub(super) fn across(
        &self,
        wanted: &[(usize, Address)],
        build: &(dyn Fn(usize, Address) -> Histogram + Sync),
    ) -> Result<Vec<Histogram>> {
        let mut built = parallel::map_if(true, wanted.to_vec(), |(node, panel)| build(node, panel));
        let sizes = || wanted.iter().map(|&(_, panel)| self.tables.panel(panel).n_cells());
        let mut bytes = self.pool.message.lock().expect("no holder of the lock panics");
        bytes.clear();
        built
            .iter()
            .zip(sizes())
            .for_each(|(histogram, n_cells)| histogram.write(n_cells, &mut bytes));
        self.control.across_in_place(&mut bytes, add_words)?;
        let mut words = bytes.as_chunks().0;
        built
            .iter_mut()
            .zip(sizes())
            .for_each(|(histogram, n_cells)| histogram.read(n_cells, &mut words));
        Ok(built)
    }

    fn of_parts(
        &self,
        parts: Range<usize>,
        panel: Address,
        node: usize,
        total: Sums,
        n_tasks: usize,
    ) -> Histogram {
        let (layout, set) = (self.tables.panel(panel), self.tables.set);
        if n_tasks.min(parts.len()) < 2 {
            let parts = self.parts[parts].iter().take_while(|_| self.control.check().is_ok());
            let mut rows = parts.map(|part| (part.first as u32, part.rows(node)));
            let mut histogram = self.pool.take();
            histogram.build(layout, self.rounded, &mut rows, total, set);
            return histogram;
        }
        let n_first = n_tasks / 2;
        let middle = parts.start + (parts.len() * n_first / n_tasks).max(1);
        let (mut first, second) = parallel::join(
            true,
            || self.of_parts(parts.start..middle, panel, node, total, n_first),
            || self.of_parts(middle..parts.end, panel, node, Sums::default(), n_tasks - n_first),
        );
        first.add(&second, layout, set);
        self.pool.give([second]);
        first
    }
}

/// Adds integers that are written as [`Histogram::write`] does.
fn add_words(sums: &mut [u8], others: &[u8]) {
    for (sum, &other) in sums.as_chunks_mut().0.iter_mut().zip(others.as_chunks().0) {
        *sum = u64::from_le_bytes(*sum).wrapping_add(u64::from_le_bytes(other)).to_le_bytes();
    }
}
