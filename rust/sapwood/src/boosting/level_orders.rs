//! Orders a category of many levels by its target, once for each run and output.
//!
//! Subsets of levels follow the residuals, but need many rows in each level. An order by
//! [`LevelMeans`] lets a tree use rare levels too, all at once.

use super::binning::{
    BinnedColumn, BinnedTable, Binning, Cuts, MAX_LEVEL_BINS, Part, PartBins, tally,
};
use super::problem::Problem;
use super::run::RunRows;
use crate::level_means::{LevelMeans, LevelRow, MIN_EVIDENCE, N_FOLDS};
use crate::predictor::LevelOrder;
use crate::runtime::parallel;
use crate::runtime::random::Stream;

/// Subsets of so few levels fit little noise.
const FEW_LEVELS: usize = 10;
/// Nor do those whose levels have so many rows on average.
const MANY_ROWS_PER_LEVEL: usize = 512;

/// A category that needs an order.
pub(super) struct ManyLevels {
    column: usize,
    /// By part and row, as the table has them.
    codes: Vec<Vec<f32>>,
    /// By level, whether the training table has it.
    has_rows: Vec<bool>,
}

const _: () = assert!(crate::MAX_LEVELS < 1 << f32::MANTISSA_DIGITS);

impl ManyLevels {
    pub(super) fn find(parts: &[Part<'_>], table: &BinnedTable) -> Vec<Self> {
        let training = parts[0].source;
        let is_wanted = |column: &&BinnedColumn| match &column.binning {
            Binning::Levels(bins) => {
                let n_levels = column.n_bins();
                bins.has_rest
                    || (n_levels > FEW_LEVELS && training.len() < MANY_ROWS_PER_LEVEL * n_levels)
            }
            _ => false,
        };
        let read = |&BinnedColumn { column, .. }: &BinnedColumn| {
            let codes_of = |part: &Part<'_>| {
                part.rows().map(|row| part.source.features().get(row, column) as f32).collect()
            };
            let codes: Vec<Vec<f32>> = parts.iter().map(codes_of).collect();
            let mut has_rows = vec![false; training.data.schema.columns[column].levels.len()];
            let known = codes.iter().flatten().take(training.len()).filter(|&&code| code >= 0.0);
            known.for_each(|&code| has_rows[code as usize] = true);
            Self { column, codes, has_rows }
        };
        parallel::map_if(true, table.columns.iter().filter(is_wanted).collect(), read)
    }

    /// The levels' means of each row's Newton step from the baseline.
    fn analyse(
        &self,
        problem: &Problem<'_>,
        rows: &RunRows,
        output: usize,
        baseline: f64,
    ) -> LevelMeans {
        let mut found = Vec::new();
        for (part, codes) in self.codes.iter().enumerate().take(problem.n_training_parts) {
            for (row, &code) in codes.iter().enumerate().filter(|&(_, &code)| code >= 0.0) {
                let Some(own) = rows.row(problem, output, part, row) else { continue };
                let [gradient, hessian] =
                    problem.loss.derivatives(own.target, baseline + own.offset, 0.0);
                found.push(LevelRow {
                    row: problem.parts[part].positions.start + row,
                    level: code as usize,
                    weight: own.weight * hessian,
                    residual: -gradient / hessian,
                });
            }
        }
        LevelMeans::new(found, self.has_rows.len())
    }
}

/// The orders of the columns whose levels differ, as a table of bins.
pub(super) fn fit(
    problem: &Problem<'_>,
    rows: &RunRows,
    output: usize,
    baseline: f64,
    seed: u64,
) -> crate::Result<BinnedTable> {
    let order = |own: &ManyLevels| {
        let means = own.analyse(problem, rows, output, baseline);
        if means.evidence < MIN_EVIDENCE {
            return None;
        }
        let mut stream = Stream::new(seed ^ own.column as u64);
        let folds: Vec<usize> = means.rows.iter().map(|_| stream.below(N_FOLDS)).collect();
        // Even in a large level: round after round would feed on the least leak.
        let row_means = means.row_means(&folds, f64::INFINITY);
        let cuts = Cuts::new(&tally(&mut row_means.clone(), 0), MAX_LEVEL_BINS);
        let position = |(level, &has_rows): (usize, &bool)| {
            if has_rows { cuts.tree.bin(means.mean(level)) as u32 + 1 } else { 0 }
        };
        let positions = own.has_rows.iter().enumerate().map(position).collect();
        let order = LevelOrder { column: own.column as u32, positions };
        let binning = Binning::Order { order, n_bins: cuts.n_bins() };
        let column = BinnedColumn { column: own.column, binning, zero_bin: None };
        // The run's own rows take their cross-fitted means, and all others their levels'.
        let bin_part = |(codes, part): (&Vec<f32>, &Part<'_>)| {
            let mut bins = vec![0; codes.len()];
            column.bin(
                &Vec::from_iter(codes.iter().map(|&code| f64::from(code))),
                part.source.row_use,
                &mut bins,
            );
            bins
        };
        let mut bins: Vec<Vec<u8>> = own.codes.iter().zip(&problem.parts).map(bin_part).collect();
        for (one, mean) in means.rows.iter().zip(row_means) {
            let (part, row) = problem.locate(one.row);
            bins[part][row] = cuts.tree.bin(mean) as u8;
        }
        Some((column, bins))
    };
    let ordered = parallel::map_if(true, problem.many_levels.iter().collect(), order);
    let (columns, bins): (Vec<_>, Vec<_>) = ordered.into_iter().flatten().unzip();
    let part_bins = |(index, part): (usize, &Part<'_>)| {
        let mut own = PartBins::blank(part.len(), &columns);
        bins.iter()
            .enumerate()
            .for_each(|(column, bins)| own.dense_mut(column).copy_from_slice(&bins[index]));
        own
    };
    let by_column = problem.parts.iter().enumerate().map(part_bins).collect();
    BinnedTable::from_bins(&problem.parts, columns, by_column)
}
