//! One multinomial distribution over the numeric columns, for each class.

use std::ops::Range;

use ndarray::Array2;

use crate::algebra::cells;
use crate::data::Compressed;
use crate::error::ensure;
use crate::numeric::sum_pairs;
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Error, Result, Schema};

#[derive(Clone, Debug)]
pub(crate) struct Multinomial {
    /// By class and column: the log probability that a draw falls there. Zero in a column that is
    /// skipped: a categorical one, or one that no class can produce.
    pub(crate) logs: Array2<f64>,
}

impl Multinomial {
    /// Checks the counts too.
    pub(super) fn fit(
        data: &Dataset<'_>,
        codes: &[u32],
        smoothing: f64,
        control: &Control,
    ) -> Result<Self> {
        let columns = &data.schema.columns;
        let shape = (data.schema.classes.len(), columns.len());
        let mut by_class = count(data, codes, control)?;
        let occurs =
            |column| by_class[column..].iter().step_by(columns.len()).any(|&count| count > 0.0);
        let is_used: Vec<bool> = (0..columns.len())
            .map(|column| !columns[column].is_categorical() && (smoothing > 0.0 || occurs(column)))
            .collect();
        let to_logs = |counts: &mut [f64]| take_logs(counts, &is_used, smoothing);
        parallel::map(by_class.chunks_mut(columns.len()), to_logs)?;
        Ok(Self { logs: Array2::from_shape_vec(shape, by_class).expect("the sizes agree") })
    }

    /// Checks a row, and writes its log density in each class. The number of orders in which the
    /// draws could come is the same in all, and is left out.
    #[inline(always)]
    pub(super) fn score_row(
        &self,
        schema: &Schema,
        row: usize,
        values: &[f64],
        outputs: &mut [f64],
    ) -> Result<()> {
        check_counts(schema, row, 0.., values)?;
        for (output, logs) in outputs.iter_mut().zip(cells(&self.logs).chunks_exact(values.len())) {
            *output = sum_pairs(values, logs, term);
        }
        Ok(())
    }

    /// As [`Self::score_row`], from the stored entries.
    pub(super) fn score_entries(
        &self,
        schema: &Schema,
        row: usize,
        (columns, values): (&[u32], &[f64]),
        outputs: &mut [f64],
    ) -> Result<()> {
        /// Classes whose sums are in flight together, since each addition waits for the last.
        const N_AT_ONCE: usize = 4;
        let (n_classes, width) = self.logs.dim();
        let mut has_other = false;
        for (first, outputs) in (0..).step_by(N_AT_ONCE).zip(outputs.chunks_mut(N_AT_ONCE)) {
            let logs: [&[f64]; N_AT_ONCE] = std::array::from_fn(|index| {
                &cells(&self.logs)[(first + index).min(n_classes - 1) * width..][..width]
            });
            let mut sums = [0.0; N_AT_ONCE];
            for (&column, &count) in columns.iter().zip(values) {
                if is_count(count) {
                    sums.iter_mut()
                        .zip(logs)
                        .for_each(|(sum, logs)| *sum += count * logs[column as usize]);
                } else {
                    has_other = true;
                }
            }
            outputs.copy_from_slice(&sums[..outputs.len()]);
        }
        if has_other {
            check_counts(schema, row, columns.iter().copied(), values)?;
        }
        Ok(())
    }
}

/// A missing count is skipped, and a zero is kept from a logarithm that may be infinite.
#[inline(always)]
fn term(count: f64, factor: f64) -> f64 {
    if count > 0.0 { count * factor } else { 0.0 }
}

/// Whether a stored entry, which is never zero, is neither missing nor refused.
#[inline(always)]
fn is_count(value: f64) -> bool {
    value > 0.0 && value < f64::INFINITY
}

/// The weighted counts, by class and column.
fn count(data: &Dataset<'_>, codes: &[u32], control: &Control) -> Result<Vec<f64>> {
    let (x, schema) = (&data.features, &data.schema);
    let (n_classes, width) = (schema.classes.len(), schema.columns.len());
    let by_row = x.sparse().map(|sparse| sparse.by_row()).transpose()?;
    let part = |part: Range<usize>| {
        let mut counts = memory::matrix::<f64>(n_classes, width)?.into_raw_vec_and_offset().0;
        let mut buffer = Vec::new();
        for rows in parallel::blocks(part, by_row.map_or(x.cached_rows(), |_| 1024)) {
            let block = if by_row.is_none() { x.rows(rows.clone(), &mut buffer) } else { &[] };
            for (index, row) in rows.clone().enumerate() {
                let counts = &mut counts[codes[row] as usize * width..][..width];
                match by_row {
                    Some(by_row) => {
                        add_entries(schema, row, by_row.line(row), data.weight(row), counts)?
                    }
                    None => add_cells(
                        schema,
                        row,
                        &block[index * width..][..width],
                        data.weight(row),
                        counts,
                    )?,
                }
            }
            control.advance(rows.len())?;
        }
        Ok(counts)
    };
    // Each task makes a table of its own, so it has to read several times as many numbers.
    let n_numbers = by_row.map_or(x.n_rows().saturating_mul(width), Compressed::n_entries);
    let n_tasks = (n_numbers / (4 * n_classes * width).max(1 << 16)).clamp(1, 32);
    control.begin(x.n_rows());
    parallel::sum_rows(0..x.n_rows(), x.n_rows().div_ceil(n_tasks), &part, &|sums, other| {
        parallel::add_to(sums, &other)
    })
}

fn add_cells(
    schema: &Schema,
    row: usize,
    values: &[f64],
    weight: f64,
    counts: &mut [f64],
) -> Result<()> {
    check_counts(schema, row, 0.., values)?;
    counts.iter_mut().zip(values).for_each(|(count, &value)| *count += term(value, weight));
    Ok(())
}

fn add_entries(
    schema: &Schema,
    row: usize,
    (columns, values): (&[u32], &[f64]),
    weight: f64,
    counts: &mut [f64],
) -> Result<()> {
    let mut has_other = false;
    for (&column, &value) in columns.iter().zip(values) {
        if is_count(value) {
            counts[column as usize] += value * weight;
        } else {
            has_other = true;
        }
    }
    if has_other { check_counts(schema, row, columns.iter().copied(), values) } else { Ok(()) }
}

/// Turns one class's counts into log probabilities.
fn take_logs(counts: &mut [f64], is_used: &[bool], smoothing: f64) -> Result<()> {
    let used =
        || counts.iter().zip(is_used).filter(|(_, is_used)| **is_used).map(|(count, _)| count);
    let n_used = used().count() as f64;
    let total = used().sum::<f64>() + smoothing * n_used;
    ensure!(
        total.is_finite(),
        Data,
        "the counts are so large that their sum overflows: scale them down"
    );
    // A class with no counts and no smoothing favours no column.
    let log =
        |count: f64| if total > 0.0 { ((count + smoothing) / total).ln() } else { -n_used.ln() };
    // Most counts of words are small whole numbers.
    let of_small: [f64; 64] = std::array::from_fn(|count| log(count as f64));
    for (count, &is_used) in counts.iter_mut().zip(is_used) {
        let whole = *count as u8;
        let known = of_small.get(usize::from(whole)).filter(|_| f64::from(whole) == *count);
        *count = if is_used { known.copied().unwrap_or_else(|| log(*count)) } else { 0.0 };
    }
    Ok(())
}

#[inline(always)]
fn check_counts(
    schema: &Schema,
    row: usize,
    columns: impl Iterator<Item = u32>,
    values: &[f64],
) -> Result<()> {
    let is_refused = |value: f64| (value < 0.0) | (value == f64::INFINITY);
    // With no early exit, so that it is vectorised.
    if !values.iter().fold(false, |any, &value| any | is_refused(value)) {
        return Ok(());
    }
    let mut cells =
        values.iter().zip(columns).map(|(&value, index)| (value, &schema.columns[index as usize]));
    match cells.find(|(value, column)| is_refused(*value) && !column.is_categorical()) {
        None => Ok(()),
        Some((value, column)) => Err(Error::Data(format!(
            "column '{}' has {value} in row {row}, but the multinomial distribution needs counts, \
             which are finite and not negative",
            column.name
        ))),
    }
}
