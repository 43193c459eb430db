//! Each stage of the engine apart, against a naive version. Whole fits are tested from Python.

mod binning;
mod grower;
mod histogram;
mod spilled;
mod splitting;

use ndarray::Array2;

use super::BoostingParams;
use super::binning::{BinningPlan, Part, RowUse, Source};
use super::gradients::{Gradients, Magnitudes, PartGradients};
use super::partition::PartRows;
use super::problem::Problem;
use super::rounding::{Rounded, Rounder, RoundingSpace};
use super::sums::{Magnitude, Sums};
use super::targets::Targets;
use super::tree_bins::{Address, TreeBins};
use crate::runtime::random::Stream;
use crate::{Column, Control, Dataset, Features};

const N_LEVELS: usize = 5;

/// A category, then numbers of the shapes that take different paths, then many mostly of zeros.
fn table(seed: u64, n_rows: usize, n_numbers: usize, n_sparse: usize) -> Array2<f64> {
    let mut stream = Stream::new(seed);
    Array2::from_shape_fn((n_rows, 1 + n_numbers + n_sparse), |(_, column)| {
        let (value, is_rare) = (stream.unit(), stream.unit() < 0.05);
        match column % 5 {
            _ if column == 0 => (value * N_LEVELS as f64).floor(),
            _ if column > n_numbers && !is_rare => 0.0,
            _ if column > n_numbers => {
                [-1.0, 1.0, 2.0, f64::NAN][(value * (2 + column % 3) as f64) as usize]
            }
            0 | 1 => value,
            2 => (value * 3.0).floor(),
            3 if is_rare => f64::NAN,
            _ => (value * value * 40.0).floor() - 5.0,
        }
    })
}

fn with_problem(x: Features<'_>, control: &Control, test: impl FnOnce(&Problem<'_>)) {
    let numbers = (1..x.n_columns()).map(|column| Column::number(format!("x{column}")));
    let columns = [Column::category("level", 0..N_LEVELS as i64)].into_iter().chain(numbers);
    let data = Dataset::regression(&x, &vec![0.0; x.n_rows()])
        .unwrap()
        .with_columns(columns.collect())
        .unwrap();
    let params = BoostingParams::regressor();
    let sources = [Source::new(&data, None, RowUse::Training, control).unwrap()];
    let targets = Targets::new(&params, &data, None, control).unwrap();
    let predictors: Vec<u32> = (0..x.n_columns() as u32).collect();
    let plan = BinningPlan { max_bins: 255, min_leaf: 1, predictors: &predictors, seed: 0 };
    test(&Problem::new(&params, &sources, &targets, &plan, control).unwrap());
}

/// One tree's input, in which a tenth of the rows are not drawn.
struct Started<'a> {
    problem: &'a Problem<'a>,
    tables: TreeBins<'a>,
    rounded: &'a Rounded<'a>,
    parts: &'a mut [PartRows],
}

fn with_tree(x: &Array2<f64>, control: &Control, test: impl FnOnce(Started<'_>)) {
    let mut stream = Stream::new(7);
    let mut exact = PartGradients::default();
    for row in x.rows() {
        let weight = if stream.unit() < 0.1 { 0.0 } else { 0.5 + stream.unit() };
        let signal = row
            .iter()
            .step_by(2)
            .map(|value| if value.is_nan() { 1.0 } else { value.sin() })
            .sum::<f64>();
        exact.gradients.push(weight * (signal + 4.0 * (stream.unit() - 0.5)));
        exact.hessians.push(weight);
    }
    let magnitude = |values: &[f64]| Magnitude {
        sum: values.iter().map(|value| value.abs()).sum(),
        max: values.iter().fold(0.0, |max, value| value.abs().max(max)),
    };
    let magnitudes = Magnitudes {
        gradients: magnitude(&exact.gradients),
        hessians: magnitude(&exact.hessians),
        all_sizes: 0.0,
        squares: exact.gradients.iter().map(|own| own * own).sum(),
    };
    with_problem(x.into(), control, |problem| {
        let (mut space, mut parts) = (RoundingSpace::default(), Vec::new());
        parts.resize_with(problem.parts.len(), PartRows::default);
        let of_part = |part: &Part<'_>| PartGradients {
            gradients: exact.gradients[part.positions.clone()].to_vec(),
            hessians: exact.hessians[part.positions.clone()].to_vec(),
        };
        let exact = Gradients { parts: problem.parts.iter().map(of_part).collect(), magnitudes };
        let rounder = Rounder { problem, exact: &exact, again: None, in_parallel: true };
        let rounded = rounder.round(&mut space, &mut parts, &mut false).unwrap();
        let no_orders =
            super::binning::BinnedTable::from_bins(&[], Vec::new(), Vec::new(), control).unwrap();
        let tables =
            TreeBins { tables: [&problem.table, &no_orders], set: control.instruction_set() };
        test(Started { problem, tables, rounded: &rounded, parts: &mut parts });
    });
}

/// The bin of every row in one binned column.
fn bins_of(problem: &Problem<'_>, index: usize) -> Vec<u8> {
    let of_part = |part: usize| {
        let rows = Vec::from_iter(0..problem.parts[part].len() as u16);
        problem.table.bins(part, index, &rows, &mut [0; _])[..rows.len()].to_vec()
    };
    (0..problem.parts.len()).flat_map(of_part).collect()
}

impl Started<'_> {
    fn sum(&self, rows: impl Iterator<Item = usize>) -> Sums {
        rows.fold(Sums::default(), |sum, row| sum + self.rounded.rows.get(row))
    }

    /// The greatest gain of any threshold with missing values on either side, or of any subset of
    /// levels, and the rows that it sends left.
    fn naive_split(&self, rows: &[usize], min_leaf: i64, with_levels: bool) -> (f64, Vec<usize>) {
        let (units, total) = (self.rounded.units, self.sum(rows.iter().copied()));
        let score = |sums: Sums| sums.gradient().powi(2) / units.hessian(sums);
        let mut best = (0.0, Vec::new());
        for index in usize::from(!with_levels)..self.problem.table.columns.len() {
            let (bins, n_bins) = (
                bins_of(self.problem, index),
                self.tables.column(Address { table: 0, index }).n_bins(),
            );
            for choice in 0..if index == 0 { 1 << n_bins } else { 2 * n_bins } {
                let goes_left = |&row: &usize| match usize::from(bins[row]) {
                    bin if index == 0 => choice >> bin & 1 == 1,
                    bin if bin == n_bins => choice % 2 == 1,
                    bin => bin <= choice / 2,
                };
                let left = self.sum(rows.iter().copied().filter(goes_left));
                let gain = score(left) + score(total - left) - score(total);
                if units.count(left).min(units.count(total - left)) >= min_leaf && gain > best.0 {
                    best = (gain, rows.iter().copied().filter(goes_left).collect());
                }
            }
        }
        best
    }
}
