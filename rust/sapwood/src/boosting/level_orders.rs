//! Orders a category of many levels by its target, once for each run and output.
//!
//! Subsets of levels follow the residuals, but need many rows in each level. An order by
//! the levels' cross-fitted means lets a tree use rare levels too, all at once.

use super::binning::{
    BinnedColumn, BinnedTable, Binning, Cuts, MAX_LEVEL_BINS, Part, PartBins, merged,
};
use super::level_sums::{LevelSums, RowMoments};
use super::observations::Observations;
use super::problem::Problem;
use crate::level_means::N_FOLDS;
use crate::predictor::LevelOrder;
use crate::runtime::parallel;
use crate::runtime::random::{RowDraw, derive};
use crate::{Control, Result};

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
    pub(super) fn find(
        parts: &[Part<'_>],
        table: &BinnedTable,
        control: &Control,
    ) -> Result<Vec<Self>> {
        let training = parts[0].source;
        let is_wanted = |column: &&BinnedColumn| match &column.binning {
            Binning::Levels(bins) => {
                let n_levels = column.n_bins();
                bins.has_rest
                    || (n_levels > FEW_LEVELS
                        && training.n_all_rows < MANY_ROWS_PER_LEVEL * n_levels)
            }
            _ => false,
        };
        let read = |&BinnedColumn { column, .. }: &BinnedColumn| {
            let codes_of = |part: &Part<'_>| {
                part.rows().map(|row| part.source.features().get(row, column) as f32).collect()
            };
            let codes: Vec<Vec<f32>> = parallel::map_if(true, parts.iter().collect(), codes_of);
            let mut counts = vec![0u32; training.data.schema.columns[column].levels.len()];
            let known = codes.iter().flatten().take(training.len()).filter(|&&code| code >= 0.0);
            known.for_each(|&code| counts[code as usize] += 1);
            let has_rows = control.added(counts)?.into_iter().map(|count| count > 0).collect();
            Ok(Self { column, codes, has_rows })
        };
        let wanted = table.columns.iter().filter(is_wanted).collect();
        parallel::map_if(control.is_alone(), wanted, read).into_iter().collect()
    }

    /// The column in the order of its means, and its bins by part; unless the levels seem alike.
    fn order(
        &self,
        problem: &Problem<'_>,
        by_row: &RowMoments,
        seed: u64,
    ) -> Result<Option<(BinnedColumn, Vec<Vec<u8>>)>> {
        let draw = RowDraw::new(derive(seed, self.column as u64));
        // The level, the fold and the moments of each row of a part that the run trains on.
        let trained = |part: usize| {
            let first = problem.parts[part].first_of_all();
            let rows = self.codes[part].iter().zip(by_row.of_part(part)).enumerate();
            rows.filter(|(_, (code, own))| **code >= 0.0 && own.n_rows > 0).map(
                move |(row, (&code, &own))| {
                    let fold = (draw.unit((first + row) as u32) * N_FOLDS as f64) as usize;
                    (row, code as usize, fold, own)
                },
            )
        };
        let rows = (0..problem.n_training_parts)
            .flat_map(trained)
            .map(|(_, level, fold, own)| (level, fold, own));
        let Some(means) = LevelSums::new(rows, self.has_rows.len(), problem.control)?.means(by_row)
        else {
            return Ok(None);
        };
        let cuts = Cuts::new(
            &merged(
                means.outside_folds.iter().flatten().copied().filter(|own| own.1 > 0).collect(),
            ),
            MAX_LEVEL_BINS,
        );
        let position = |(&mean, &has_rows): (&f64, &bool)| {
            if has_rows { cuts.tree.bin(mean) as u32 + 1 } else { 0 }
        };
        let positions = means.whole.iter().zip(&self.has_rows).map(position).collect();
        let order = LevelOrder { column: self.column as u32, positions };
        let binning = Binning::Order { order, n_bins: cuts.n_bins() };
        let column = BinnedColumn { column: self.column, binning, zero_bin: None };
        let bin_of =
            |&(mean, n_rows): &(f64, usize)| if n_rows > 0 { cuts.tree.bin(mean) as u8 } else { 0 };
        let fold_bins: Vec<[u8; N_FOLDS]> =
            means.outside_folds.iter().map(|own| own.each_ref().map(bin_of)).collect();
        // The run's own rows take their level's out-of-fold mean, even in a large level, since hundreds
        // of rounds would exploit any leak of a row's own target. Other rows take its full mean.
        let bin_part = |(index, part): (usize, &Part<'_>)| {
            let codes = Vec::from_iter(self.codes[index].iter().map(|&code| f64::from(code)));
            let mut bins = vec![0; codes.len()];
            column.bin(&codes, part.source.row_use, &mut bins);
            if part.is_training() {
                trained(index).for_each(|(row, level, fold, _)| bins[row] = fold_bins[level][fold]);
            }
            bins
        };
        let bins = parallel::map_if(true, problem.parts.iter().enumerate().collect(), bin_part);
        Ok(Some((column, bins)))
    }
}

/// The orders of the columns whose levels differ, as a table of bins.
pub(super) fn fit(
    problem: &Problem<'_>,
    rows: Observations<'_>,
    baseline: f64,
    seed: u64,
) -> Result<BinnedTable> {
    let mut ordered = Vec::new();
    if !problem.many_levels.is_empty() {
        let by_row = RowMoments::new(problem, rows, baseline)?;
        let order = |own: &ManyLevels| own.order(problem, &by_row, seed);
        for own in parallel::map_if(
            problem.control.is_alone(),
            problem.many_levels.iter().collect(),
            order,
        ) {
            ordered.extend(own?);
        }
    }
    let (columns, bins): (Vec<_>, Vec<_>) = ordered.into_iter().unzip();
    let part_bins = |(index, part): (usize, &Part<'_>)| {
        let mut own = PartBins::blank(part.len(), &columns);
        bins.iter()
            .enumerate()
            .for_each(|(column, bins)| own.dense_mut(column).copy_from_slice(&bins[index]));
        own
    };
    let by_column = problem.parts.iter().enumerate().map(part_bins).collect();
    BinnedTable::from_bins(&problem.parts, columns, by_column, problem.control)
}
