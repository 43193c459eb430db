//! Fits naive Bayes.

use ndarray::{Array2, Array3, Axis, s};

use super::prevalence::Prevalence;
use super::{NaiveBayes, NaiveBayesParams, divisor};
use crate::algebra::{cells, task_rows};
use crate::data::Gaps;
use crate::error::ensure;
use crate::numeric::normaliser;
use crate::runtime::simd::dispatch;
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Fit, Result};

/// No class's variance is below this share of the column's own, so that every density is finite.
const VARIANCE_FLOOR: f64 = 1e-9;

impl Fit for NaiveBayesParams {
    type Model = NaiveBayes;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<NaiveBayes> {
        ensure!(
            (0.0..f64::INFINITY).contains(&self.laplace),
            Parameter,
            "laplace must be at least 0, not {}",
            self.laplace
        );
        let codes = data.codes("naive Bayes")?;
        let prevalence = Prevalence::new(
            data.class_totals(data.weights.as_deref()),
            self.priors.as_ref(),
            &data.schema,
        )?;
        let (means, deviations) = gaussians(data, codes, control)?;
        let categorical = (0..data.schema.columns.len())
            .filter(|&column| data.schema.columns[column].is_categorical());
        let tables = categorical
            .map(|column| Ok((column, self.table(data, codes, column, control)?)))
            .collect::<Result<_>>()?;
        Ok(NaiveBayes {
            params: self.clone(),
            schema: data.schema.clone(),
            prevalence,
            means,
            deviations,
            tables,
        })
    }
}

impl NaiveBayesParams {
    fn table(
        &self,
        data: &Dataset<'_>,
        codes: &[u32],
        column: usize,
        control: &Control,
    ) -> Result<Array2<f64>> {
        control.check()?;
        let mut table = memory::matrix::<f64>(
            data.schema.columns[column].levels.len(),
            data.schema.classes.len(),
        )?;
        let mut total_weight = 0.0;
        for (row, &class) in codes.iter().enumerate() {
            let level = data.features.get(row, column);
            total_weight += data.weight(row);
            if level >= 0.0 {
                table[[level as usize, class as usize]] += data.weight(row);
            }
        }
        // Weights that average below 1 are not counts, so the smoothing shrinks with them.
        let added = self.laplace * (total_weight / data.n_live_rows() as f64).min(1.0);
        let (class_totals, level_totals) = (table.sum_axis(Axis(0)), table.sum_axis(Axis(1)));
        let n_levels = level_totals.iter().filter(|&&total| total > 0.0).count() as f64;
        for ((level, class), cell) in table.indexed_iter_mut() {
            let whole = class_totals[class] + added * n_levels;
            let share = if whole > 0.0 { (*cell + added) / whole } else { 1.0 / n_levels };
            *cell = if level_totals[level] > 0.0 { share.ln() } else { 0.0 };
        }
        Ok(table)
    }
}

/// Each class's means and standard deviations.
fn gaussians(
    data: &Dataset<'_>,
    codes: &[u32],
    control: &Control,
) -> Result<(Array2<f64>, Array2<f64>)> {
    let (x, n_classes, width) =
        (&data.features, data.schema.classes.len(), data.schema.columns.len());
    memory::reserve(400.0 * n_classes as f64 * width as f64, || {
        format!("{n_classes} classes by {width} columns")
    })?;
    // Measuring from a member, in a power of two near the spread, keeps a constant column exactly so.
    let (mut origins, mut units) = (Vec::new(), Vec::new());
    for column in 0..width {
        let present = (0..data.n_rows())
            .filter(|&row| data.weight(row) > 0.0)
            .map(|row| x.get(row, column))
            .filter(|value| value.is_finite());
        let first: Vec<f64> = present.take(64).collect();
        origins.push(first.first().copied().unwrap_or(0.0));
        units.push(normaliser(&first));
    }
    let rough = moments(
        data,
        codes,
        &Array2::from_shape_fn((n_classes, width), |(_, column)| origins[column]),
        &units,
        control,
    )?;
    let centre = |(class, column): (usize, usize)| {
        let offset = rough[[class, SUM, column]] / rough[[class, WEIGHT, column]];
        origins[column] + if offset.is_nan() { 0.0 } else { offset / units[column] }
    };
    let mut means = Array2::from_shape_fn((n_classes, width), centre);
    let sums = moments(data, codes, &means, &units, control)?;
    let mut deviations = Array2::from_elem(means.dim(), f64::NAN);
    for (column, described) in data.schema.columns.iter().enumerate() {
        let (of, unit) = (|kind: usize| sums.slice(s![.., kind, column]), units[column]);
        let (weight, offsets) =
            (of(WEIGHT).sum(), (&means.column(column) - origins[column]) * unit);
        if described.is_categorical() || weight == 0.0 {
            means.column_mut(column).fill(f64::NAN);
            continue;
        }
        let overall_offset = offsets.dot(&of(WEIGHT)) / weight;
        let squares = of(SQUARES).sum() + (offsets - overall_offset).pow2().dot(&of(WEIGHT));
        let overall = if squares > 0.0 { squares / divisor(weight, of(ROWS).sum()) } else { 0.0 };
        ensure!(
            overall.is_finite(),
            Data,
            "column '{}' has values so far apart that their squares overflow",
            described.name
        );
        // A column that differs only by rounding is constant.
        let varies = overall.sqrt() > 4.0 * f64::EPSILON * (origins[column] * unit).abs();
        for class in 0..n_classes {
            let [weight, n_rows, squares] = [WEIGHT, ROWS, SQUARES].map(|kind| of(kind)[class]);
            // A class in which the column is always missing is taken to be like the rest.
            if weight == 0.0 {
                means[[class, column]] = origins[column] + overall_offset / unit;
            }
            let own = if n_rows > 1.0 {
                squares / divisor(weight, n_rows)
            } else {
                overall * f64::from(weight == 0.0)
            };
            deviations[[class, column]] =
                f64::from(varies) * own.max(VARIANCE_FLOOR * overall).sqrt() / unit;
        }
    }
    Ok((means, deviations))
}

const ROWS: usize = 0;
const WEIGHT: usize = 1;
const SUM: usize = 2;
const SQUARES: usize = 3;

/// By class, kind of sum and column: the sums over values that are present, measured from `centres`.
fn moments(
    data: &Dataset<'_>,
    codes: &[u32],
    centres: &Array2<f64>,
    units: &[f64],
    control: &Control,
) -> Result<Array3<f64>> {
    let (x, (n_classes, width)) = (&data.features, centres.dim());
    let part = |part| {
        let (mut sums, mut buffer) = (vec![0.0; n_classes * 4 * width], Vec::new());
        for rows in parallel::blocks(part, x.cached_rows()) {
            let block = x.rows(rows.clone(), &mut buffer);
            data.schema.check_rows(block, rows.start, Gaps::Used)?;
            dispatch!(control.instruction_set(), _ => for (row, values) in rows.clone().zip(block.chunks_exact(width)) {
                let (class, weight) = (codes[row] as usize, data.weight(row));
                if weight > 0.0 {
                    add_row(&mut sums[class * 4 * width..][..4 * width], values, weight, &cells(centres)[class * width..], units);
                }
            });
            control.advance(rows.len())?;
        }
        Ok(sums)
    };
    control.begin(data.n_rows());
    let sums = parallel::sum_rows(
        0..data.n_rows(),
        task_rows(data.n_rows(), n_classes),
        &part,
        &|sums, other| parallel::add_to(sums, &other),
    )?;
    Ok(Array3::from_shape_vec((n_classes, 4, width), sums).expect("the sizes agree"))
}

#[inline(always)]
fn add_row(sums: &mut [f64], values: &[f64], weight: f64, centres: &[f64], units: &[f64]) {
    let width = values.len();
    let (rows, rest) = sums.split_at_mut(width);
    let (weights, rest) = rest.split_at_mut(width);
    let (offsets, squares) = rest.split_at_mut(width);
    let (squares, centres, units) = (&mut squares[..width], &centres[..width], &units[..width]);
    for column in 0..width {
        let offset = (values[column] - centres[column]) * units[column];
        let (present, offset) = if offset.is_nan() { (0.0, 0.0) } else { (1.0, offset) };
        rows[column] += present;
        weights[column] += present * weight;
        offsets[column] += weight * offset;
        squares[column] += weight * offset * offset;
    }
}
