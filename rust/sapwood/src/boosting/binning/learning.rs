//! Decides the bins of each column from the training rows.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::BinningPlan;
use super::column::{BinnedColumn, Binning, LevelBins, MAX_LEVEL_BINS};
use super::cuts::{Cuts, Tally, merged, tally};
use super::source::{BLOCK_ROWS, Part, Source};
use crate::runtime::parallel;
use crate::runtime::random::RowDraw;
use crate::{ColumnKind, Control, Result};

/// Edges come from about so many rows, which is eighty for each bin.
const SAMPLE_ROWS: usize = 20_000;
/// Neighbouring columns share the cache lines of a row-major table.
const COLUMNS_PER_TASK: usize = 8;
/// How many sampled rows ahead to fetch.
const LOOKAHEAD: usize = 12;
/// With no greater share of values that are not zero, it is quicker to skip the zeros.
const MAX_SPARSE_SHARE: f64 = 0.125;
/// A list of entries costs more for each row than so many dense columns do.
const MIN_SPARSE_COLUMNS: usize = 24;

/// Learns the bins of one table.
pub(super) struct Learner<'a> {
    source: &'a Source<'a>,
    max_bins: usize,
    /// Positions, rising.
    sample: Vec<usize>,
    /// The sampled rows of all shares.
    n_sampled: usize,
    control: &'a Control,
}

impl<'a> Learner<'a> {
    pub(super) fn new(
        source: &'a Source<'a>,
        plan: &BinningPlan<'_>,
        control: &'a Control,
    ) -> Result<Self> {
        let BinningPlan { max_bins, seed, .. } = *plan;
        let (draw, chance) = (RowDraw::new(seed), SAMPLE_ROWS as f64 / source.n_all_rows as f64);
        let is_drawn = |&position: &usize| draw.unit((source.first + position) as u32) < chance;
        let of_part = |part: Part<'_>| Vec::from_iter(part.positions.filter(is_drawn));
        let sample = parallel::map_if(true, source.parts().collect(), of_part).concat();
        Ok(Self { source, max_bins, n_sampled: control.count(sample.len())?, sample, control })
    }

    /// Those of the wanted columns that have a value, in their order.
    pub(super) fn columns(&self, is_wanted: &dyn Fn(usize) -> bool) -> Result<Vec<BinnedColumn>> {
        let n_columns = self.source.features().n_columns();
        let wanted: Vec<usize> = (0..n_columns).filter(|&column| is_wanted(column)).collect();
        let tasks = wanted.chunks(COLUMNS_PER_TASK).collect();
        let learnt =
            parallel::map_if(self.control.is_alone(), tasks, |columns| self.learn(columns));
        let learnt: Vec<Vec<BinnedColumn>> = learnt.into_iter().collect::<Result<_>>()?;
        let mut columns: Vec<BinnedColumn> = learnt.into_iter().flatten().collect();
        if columns.iter().filter(|column| column.zero_bin.is_some()).count() < MIN_SPARSE_COLUMNS {
            columns.iter_mut().for_each(|column| column.zero_bin = None);
        }
        Ok(columns)
    }

    fn learn(&self, columns: &[usize]) -> Result<Vec<BinnedColumn>> {
        self.control.check()?;
        let tallies = if self.source.features().sparse().is_some() {
            columns.iter().map(|&column| self.tally_sparse(column)).collect::<Result<_>>()?
        } else {
            self.tally_dense(columns)?
        };
        let described = columns.iter().zip(tallies).filter(|(_, tallies)| !tallies.is_empty());
        Ok(described.map(|(&column, tallies)| self.describe(column, &tallies)).collect())
    }

    fn describe(&self, column: usize, tallies: &[Tally]) -> BinnedColumn {
        let described = &self.source.data.schema.columns[column];
        let binning = match described.kind {
            ColumnKind::Category => {
                let mut counts = vec![0; described.levels.len()];
                tallies.iter().for_each(|&(code, count)| counts[code as usize] = count);
                Binning::Levels(LevelBins::new(&counts, self.max_bins))
            }
            ColumnKind::Ordered => {
                Binning::Ordered(Cuts::new(tallies, self.max_bins.min(MAX_LEVEL_BINS)))
            }
            _ => Binning::Numbers(Cuts::new(tallies, self.max_bins)),
        };
        let n_zeros = tallies.iter().find(|tally| tally.0 == 0.0).map_or(0, |tally| tally.1);
        let is_sparse = n_zeros as f64 >= (1.0 - MAX_SPARSE_SHARE) * self.n_sampled as f64;
        let zero_bin = match &binning {
            Binning::Numbers(cuts) if is_sparse => Some(cuts.tree.bin(0.0) as u8),
            _ => None,
        };
        BinnedColumn { column, binning, zero_bin }
    }

    /// Whether a value is neither missing nor an unseen level.
    fn is_known(&self, column: usize) -> impl Fn(&f64) -> bool {
        let is_categorical = self.source.data.schema.columns[column].is_categorical();
        move |&value| value >= if is_categorical { 0.0 } else { f64::MIN }
    }

    /// Up to so many distinct values, a column needs them all and not only those of the sample.
    fn max_distinct(&self, column: usize) -> usize {
        let is_categorical = self.source.data.schema.columns[column].is_categorical();
        if is_categorical { usize::MAX } else { self.max_bins }
    }

    fn tally_sample(&self, columns: &[usize]) -> Vec<Vec<Tally>> {
        let mut sampled = vec![Vec::with_capacity(self.sample.len()); columns.len()];
        for (place, &position) in self.sample.iter().enumerate() {
            if let Some(&ahead) = self.sample.get(place + LOOKAHEAD) {
                for column in [columns[0], columns[columns.len() - 1]] {
                    self.source.features().prefetch(self.source.row(ahead), column);
                }
            }
            let row = self.source.row(position);
            for (values, &column) in sampled.iter_mut().zip(columns) {
                values.push(self.source.features().get(row, column));
            }
        }
        let tally_column = |(&column, mut values): (&usize, Vec<f64>)| {
            values.retain(self.is_known(column));
            tally(&mut values, 0)
        };
        parallel::map_if(true, columns.iter().zip(sampled).collect(), tally_column)
    }

    fn tally_dense(&self, columns: &[usize]) -> Result<Vec<Vec<Tally>>> {
        let merge = |all: &mut Vec<Vec<Tally>>, others: Vec<Vec<Tally>>| {
            all.iter_mut()
                .zip(others)
                .for_each(|(own, other)| *own = merged([&own[..], &other].concat()));
        };
        let mut tallies = self.control.across(|| Ok(self.tally_sample(columns)), merge)?;
        let is_sampled = self.n_sampled < self.source.n_all_rows;
        let needs_all = |&index: &usize| {
            is_sampled && tallies[index].len() <= self.max_distinct(columns[index])
        };
        let incomplete: Vec<usize> = (0..columns.len()).filter(needs_all).collect();
        if !incomplete.is_empty() {
            let searched: Vec<usize> = incomplete.iter().map(|&index| columns[index]).collect();
            let search = |part: Part<'_>| self.distinct_values(part.positions, &searched);
            let by_part = parallel::map_if(true, self.source.parts().collect(), search);
            let unite = |all: &mut Vec<FxHashSet<u64>>, others: Vec<FxHashSet<u64>>| {
                for ((&column, own), other) in searched.iter().zip(all).zip(others) {
                    if own.len() <= self.max_distinct(column) {
                        own.extend(other);
                    }
                }
            };
            let mut found = vec![FxHashSet::default(); searched.len()];
            by_part.into_iter().for_each(|own| unite(&mut found, own));
            for (index, bits) in
                incomplete.into_iter().zip(self.control.across(|| Ok(found), unite)?)
            {
                self.complete(
                    columns[index],
                    &mut tallies[index],
                    bits.into_iter().map(f64::from_bits),
                );
            }
        }
        Ok(tallies)
    }

    /// For each of some near columns, the bits of its values. It may stop once they are too many.
    fn distinct_values(&self, positions: Range<usize>, columns: &[usize]) -> Vec<FxHashSet<u64>> {
        const SLOT_BITS: u32 = 10;
        let span = columns[0]..columns[columns.len() - 1] + 1;
        let mut found = vec![FxHashSet::default(); columns.len()];
        // The latest value with each hash, which spares nearly every search of the set.
        let mut recent = vec![[f64::NAN.to_bits(); 1 << SLOT_BITS]; columns.len()];
        let mut buffer = Vec::new();
        for block in parallel::blocks(positions, BLOCK_ROWS) {
            let cells = self.source.read(block, span.clone(), &mut buffer);
            for ((&column, found), recent) in columns.iter().zip(&mut found).zip(&mut recent) {
                if found.len() > self.max_distinct(column) {
                    continue;
                }
                for row in cells.chunks_exact(span.len()) {
                    let value = row[column - span.start];
                    let hash = (value.to_bits() ^ value.to_bits() >> 32)
                        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
                    let slot = &mut recent[(hash >> (64 - SLOT_BITS)) as usize];
                    if std::mem::replace(slot, value.to_bits()) != value.to_bits()
                        && !value.is_nan()
                    {
                        found.insert((value + 0.0).to_bits());
                    }
                }
            }
        }
        found
    }

    /// Adds those of `values` that the sample lacks, unless they are too many.
    fn complete(&self, column: usize, tallies: &mut Vec<Tally>, values: impl Iterator<Item = f64>) {
        let is_new =
            |value: &f64| tallies.binary_search_by(|tally| tally.0.total_cmp(value)).is_err();
        let mut values: Vec<f64> = values.filter(self.is_known(column)).filter(is_new).collect();
        let unsampled = tally(&mut values, 0);
        if tallies.len() + unsampled.len() <= self.max_distinct(column) {
            tallies.extend(unsampled.into_iter().map(|(value, _)| (value, 1)));
            tallies.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        }
    }

    /// As [`Self::tally_dense`], in time that grows with the column's entries alone.
    fn tally_sparse(&self, column: usize) -> Result<Vec<Tally>> {
        let is_whole = self.sample.len() == self.source.len();
        let (mut sampled, mut others) = (Vec::new(), Vec::new());
        for (position, value) in self.source.entries(0..self.source.len(), column)? {
            let is_sampled = is_whole || self.sample.binary_search(&position).is_ok();
            if is_sampled { &mut sampled } else { &mut others }.push(value);
        }
        let n_zeros = self.sample.len() - sampled.len();
        if sampled.len() + others.len() < self.source.len() {
            others.push(0.0);
        }
        sampled.retain(self.is_known(column));
        let mut tallies = tally(&mut sampled, n_zeros);
        if tallies.len() <= self.max_distinct(column) {
            self.complete(column, &mut tallies, others.into_iter());
        }
        Ok(tallies)
    }
}
