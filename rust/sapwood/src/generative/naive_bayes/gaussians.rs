//! A normal distribution for each class and numeric column.

use ndarray::{Array2, ArrayView1, ArrayViewMut1};

use super::moments::{Moments, moments};
use super::params::Distribution;
use crate::algebra::cells;
use crate::error::ensure;
use crate::generative::normal::{LN_TAU, Quantity, ROUNDING, divisor};
use crate::numeric::{normaliser, sum_pairs};
use crate::runtime::memory;
use crate::{Control, Dataset, Result};

/// No class's variance is below this share of the column's own, so that every density is finite.
const VARIANCE_FLOOR: f64 = 1e-9;

/// By class and column. Both are NaN for a column that has levels.
#[derive(Clone, Debug)]
pub(crate) struct Gaussians {
    pub(crate) means: Array2<f64>,
    /// Zero for a constant column, which is skipped.
    pub(crate) deviations: Array2<f64>,
}

impl Gaussians {
    /// Checks the cells too.
    pub(super) fn fit(data: &Dataset<'_>, codes: &[u32], control: &Control) -> Result<Self> {
        let shape = (data.schema.classes.len(), data.schema.columns.len());
        memory::reserve(600.0 * shape.0 as f64 * shape.1 as f64, || {
            format!("{} classes by {} columns", shape.0, shape.1)
        })?;
        // Measuring from a member, in a power of two near its size, keeps the squares in range.
        let samples = (0..shape.1).map(|column| first_values(data, column));
        let mut origins = Vec::new();
        let mut units = Vec::new();
        for sample in samples {
            let sample = sample?;
            origins.push(sample.first().copied().unwrap_or(0.0));
            units.push(normaliser(&sample));
        }
        let mut means = Array2::from_shape_fn(shape, |(_, column)| origins[column]);
        let rough = moments(data, codes, &means, &units, control)?;
        for ((class, column), mean) in means.indexed_iter_mut() {
            let sums = rough[[class, column]];
            if sums.weight > 0.0 {
                *mean = (*mean + sums.offsets / sums.weight / units[column])
                    .max(sums.min)
                    .min(sums.max);
            }
        }
        let sums = moments(data, codes, &means, &units, control)?;
        let mut deviations = Array2::from_elem(shape, f64::NAN);
        for (index, column) in data.schema.columns.iter().enumerate() {
            let sums = sums.column(index);
            let is_blank = sums.iter().all(|sums| sums.weight == 0.0);
            if is_blank || Distribution::Gaussian.n_levels(column).is_some() {
                means.column_mut(index).fill(f64::NAN);
                continue;
            }
            let (mean, variance) = overall(sums, means.column(index), units[index]);
            ensure!(
                variance.is_finite(),
                Data,
                "column '{}' has values so far apart that their squares overflow",
                column.name
            );
            // A class in which the column is always missing is taken to be like the rest.
            for (class, _) in sums.indexed_iter().filter(|(_, sums)| sums.weight == 0.0) {
                means[[class, index]] = mean;
            }
            set_deviations(sums, variance, units[index], deviations.column_mut(index));
        }
        Ok(Self { means, deviations })
    }
}

/// A few of a column's values that are present; of a sparse one, those that are stored.
fn first_values(data: &Dataset<'_>, column: usize) -> Result<Vec<f64>> {
    const N_VALUES: usize = 64;
    let usable =
        |(row, value): (usize, f64)| (data.weight(row) > 0.0 && value.is_finite()).then_some(value);
    let Some(sparse) = data.features.sparse() else {
        let cells = (0..data.n_rows()).map(|row| (row, data.features.get(row, column)));
        return Ok(cells.filter_map(usable).take(N_VALUES).collect());
    };
    let (rows, values) = sparse.by_column()?.line(column);
    let cells = rows.iter().zip(values).map(|(&row, &value)| (row as usize, value));
    Ok(cells.filter_map(usable).take(N_VALUES).collect())
}

fn is_constant(min: f64, max: f64) -> bool {
    min >= max || max - min <= ROUNDING * min.abs().max(max.abs())
}

/// A column's mean over all classes, and its variance in its unit; zero if it is constant.
fn overall(sums: ArrayView1<'_, Moments>, means: ArrayView1<'_, f64>, unit: f64) -> (f64, f64) {
    let total = |field: fn(&Moments) -> f64| sums.iter().map(field).sum::<f64>();
    let weight = total(|sums| sums.weight);
    let min = sums.iter().fold(f64::INFINITY, |min, sums| min.min(sums.min));
    let max = sums.iter().fold(f64::NEG_INFINITY, |max, sums| max.max(sums.max));
    if is_constant(min, max) {
        return (min, 0.0);
    }
    let classes =
        || sums.iter().zip(means).map(|(sums, mean)| (sums.weight, mean * unit - min * unit));
    let centre = classes().map(|(weight, offset)| weight * offset).sum::<f64>() / weight;
    let between: f64 = classes().map(|(weight, offset)| weight * (offset - centre).powi(2)).sum();
    let squares = total(|sums| sums.squares) + between;
    (min + centre / unit, squares / divisor(weight, total(|sums| sums.n_rows)))
}

fn set_deviations(
    sums: ArrayView1<'_, Moments>,
    overall_variance: f64,
    unit: f64,
    mut deviations: ArrayViewMut1<'_, f64>,
) {
    for (deviation, sums) in deviations.iter_mut().zip(sums) {
        // A class that shows no spread says nothing of its variance. Were that taken to be near
        // zero, any other value in this one column would rule the class out.
        let variance = if is_constant(sums.min, sums.max) {
            overall_variance
        } else {
            (sums.squares / divisor(sums.weight, sums.n_rows))
                .max(VARIANCE_FLOOR * overall_variance)
        };
        *deviation = variance.sqrt() / unit;
    }
}

/// [`Gaussians`], made ready to give one quantity.
pub(super) struct Scorer<'a> {
    means: &'a Array2<f64>,
    precisions: Array2<f64>,
    /// Twice the logarithm of each density's divisor, where it is wanted.
    constants: Array2<f64>,
    /// What the sum of the squared standard scores and the constants is multiplied by.
    factor: f64,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(gaussians: &'a Gaussians, quantity: Quantity) -> Self {
        let is_density = quantity == Quantity::LogDensity;
        let precision = |deviation: f64| if deviation > 0.0 { 1.0 / deviation } else { 0.0 };
        let constant = |deviation: f64| {
            if deviation > 0.0 && is_density { LN_TAU + 2.0 * deviation.ln() } else { 0.0 }
        };
        Self {
            means: &gaussians.means,
            precisions: gaussians.deviations.mapv(precision),
            constants: gaussians.deviations.mapv(constant),
            factor: if is_density { -0.5 } else { 1.0 },
        }
    }

    /// Writes the quantity for each row of `block` and each class. `scores` is scratch space.
    #[inline(always)]
    pub(super) fn score_block(&self, block: &[f64], scores: &mut Vec<f64>, outputs: &mut [f64]) {
        let (n_classes, width) = self.means.dim();
        scores.resize(width, 0.0);
        for (row, outputs) in block.chunks_exact(width).zip(outputs.chunks_exact_mut(n_classes)) {
            for (class, output) in outputs.iter_mut().enumerate() {
                let [means, precisions, constants] =
                    [self.means, &self.precisions, &self.constants]
                        .map(|table| &cells(table)[class * width..][..width]);
                let normals = means.iter().zip(precisions);
                for ((score, value), (mean, precision)) in scores.iter_mut().zip(row).zip(normals) {
                    *score = (value - mean) * precision;
                }
                *output = self.factor * sum_pairs(scores, constants, term);
            }
        }
    }

    /// What one cell adds to the quantity for one class.
    #[inline]
    pub(super) fn score_cell(&self, class: usize, column: usize, value: f64) -> f64 {
        let at = [class, column];
        self.factor * term((value - self.means[at]) * self.precisions[at], self.constants[at])
    }
}

/// A score is NaN for a missing value, and in a column that has levels.
#[inline(always)]
fn term(score: f64, constant: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score * score + constant }
}
