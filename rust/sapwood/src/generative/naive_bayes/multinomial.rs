//! One multinomial distribution over the numeric columns, for each class.

use ndarray::Array2;
use rayon::prelude::*;

use crate::algebra::cells;
use crate::error::ensure;
use crate::numeric::sum_pairs;
use crate::runtime::memory;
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
        let mut members = vec![Vec::new(); data.schema.classes.len()];
        codes.iter().zip(0u32..).for_each(|(&class, row)| members[class as usize].push(row));
        let mut logs = memory::matrix::<f64>(members.len(), columns.len())?;
        let by_class = logs.as_slice_mut().expect("a new matrix is contiguous");
        let count =
            |(counts, rows): (&mut [f64], &Vec<u32>)| count_rows(data, rows, counts, control);
        control.begin(data.n_rows());
        let counted = by_class.par_chunks_mut(columns.len()).zip(&members).map(count);
        counted.find_map_first(Result::err).map_or(Ok(()), Err)?;

        let occurs =
            |column| by_class[column..].iter().step_by(columns.len()).any(|&count| count > 0.0);
        let is_used: Vec<bool> = (0..columns.len())
            .map(|column| !columns[column].is_categorical() && (smoothing > 0.0 || occurs(column)))
            .collect();
        let to_logs = |counts: &mut [f64]| take_logs(counts, &is_used, smoothing);
        by_class.par_chunks_mut(columns.len()).try_for_each(to_logs)?;
        Ok(Self { logs })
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
        check_counts(schema, row, columns.iter().copied(), values)?;
        for (output, logs) in
            outputs.iter_mut().zip(cells(&self.logs).chunks_exact(self.logs.ncols()))
        {
            let entries = columns.iter().zip(values);
            *output = entries.map(|(&column, &count)| term(count, logs[column as usize])).sum();
        }
        Ok(())
    }
}

/// A missing count is skipped, and a zero is kept from a logarithm that may be infinite.
#[inline(always)]
fn term(count: f64, factor: f64) -> f64 {
    if count > 0.0 { count * factor } else { 0.0 }
}

/// Adds the weighted counts of `rows` to `counts`.
fn count_rows(
    data: &Dataset<'_>,
    rows: &[u32],
    counts: &mut [f64],
    control: &Control,
) -> Result<()> {
    let by_row = data.features.sparse().map(|sparse| sparse.by_row()).transpose()?;
    let mut buffer = Vec::new();
    for block in rows.chunks(256) {
        for row in block.iter().map(|&row| row as usize) {
            let weight = data.weight(row);
            if let Some(by_row) = by_row {
                let (columns, values) = by_row.line(row);
                check_counts(&data.schema, row, columns.iter().copied(), values)?;
                for (&column, &value) in columns.iter().zip(values) {
                    counts[column as usize] += term(value, weight);
                }
            } else {
                let values = data.features.rows(row..row + 1, &mut buffer);
                check_counts(&data.schema, row, 0.., values)?;
                counts
                    .iter_mut()
                    .zip(values)
                    .for_each(|(count, &value)| *count += term(value, weight));
            }
        }
        control.advance(block.len())?;
    }
    Ok(())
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
    let at_zero = if total > 0.0 { (smoothing / total).ln() } else { -n_used.ln() };
    for (count, &is_used) in counts.iter_mut().zip(is_used) {
        *count = match is_used {
            false => 0.0,
            true if *count == 0.0 => at_zero,
            true => ((*count + smoothing) / total).ln(),
        };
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
