//! Turns rows into the points between which distances are measured.

use std::ops::Range;

use ndarray::Array2;

use crate::data::Gaps;
use crate::numeric::normaliser;
use crate::runtime::parallel;
use crate::{Control, Features, Result, Schema};

/// A number becomes `(value - centre) * factor`, and a category a one-hot run of zeros and ones.
#[derive(Clone, Debug)]
pub(crate) struct Embedding {
    /// The centre and factor of each column.
    pub(crate) scaling: Vec<(f64, f64)>,
    /// A power of two that all coordinates are multiplied by. It is 1 unless squares would leave
    /// the range of floats.
    pub(crate) unit: f64,
}

pub(super) fn dimensions(schema: &Schema) -> usize {
    schema
        .columns
        .iter()
        .map(|column| if column.is_categorical() { column.levels.len() } else { 1 })
        .sum()
}

impl Embedding {
    pub(super) fn new(
        x: &Features<'_>,
        schema: &Schema,
        standardize: bool,
        control: &Control,
    ) -> Result<Self> {
        let (n_rows, n_columns) = (x.n_rows(), x.n_columns());
        if !standardize {
            let mut buffer = Vec::new();
            let largest = |row| {
                x.rows(row..row + 1, &mut buffer)
                    .iter()
                    .fold(0.0, |most: f64, value| most.max(value.abs()))
            };
            let mut sizes: Vec<f64> = (0..n_rows)
                .step_by(n_rows.div_ceil(64))
                .map(largest)
                .filter(|&size| size > 0.0)
                .collect();
            sizes.sort_by(f64::total_cmp);
            let typical =
                sizes.get(sizes.len() / 2).filter(|size| !(1e-100..1e100).contains(*size));
            return Ok(Self {
                scaling: vec![(0.0, 1.0); n_columns],
                unit: typical.map_or(1.0, |size| normaliser([size])),
            });
        }
        x.check(schema, Gaps::Refused, control)?;
        let over_rows = |term: &(dyn Fn(usize, f64) -> f64 + Sync), add: fn(f64, f64) -> f64| {
            let part = |part: Range<usize>| {
                let (mut totals, mut buffer) = (vec![0.0; n_columns], Vec::new());
                for rows in parallel::blocks(part, x.cached_rows()) {
                    control.check()?;
                    for row in x.rows(rows, &mut buffer).chunks_exact(n_columns) {
                        (0..n_columns).for_each(|column| {
                            totals[column] = add(totals[column], term(column, row[column]))
                        });
                    }
                }
                Ok(totals)
            };
            parallel::sum_rows(0..n_rows, 4096, &part, &|all: &mut Vec<f64>, part| {
                all.iter_mut().zip(part).for_each(|(a, b)| *a = add(*a, b))
            })
        };
        // Half offsets from the first row, scaled to at most 1, so that nothing overflows.
        let offset = |column: usize, value: f64| value / 2.0 - x.get(0, column) / 2.0;
        let units: Vec<f64> = over_rows(&|column, value| offset(column, value).abs(), f64::max)?
            .iter()
            .map(|most| normaliser([most]))
            .collect();
        let means = over_rows(
            &|column, value| offset(column, value) * units[column] / n_rows as f64,
            |a, b| a + b,
        )?;
        let squares = over_rows(
            &|column, value| (offset(column, value) * units[column] - means[column]).powi(2),
            |a, b| a + b,
        )?;
        let scale = |column: usize| {
            let centre = 2.0 * (x.get(0, column) / 2.0 + means[column] / units[column]);
            let half_deviation = (squares[column] / (n_rows - 1) as f64).sqrt() / units[column];
            // A column that differs only by rounding is constant.
            let varies =
                half_deviation.is_normal() && half_deviation > 2.0 * f64::EPSILON * centre.abs();
            (centre, if varies { 0.5 / half_deviation } else { 0.0 })
        };
        Ok(Self { scaling: (0..n_columns).map(scale).collect(), unit: 1.0 })
    }

    /// Checks some rows, and writes their points into `points`, which must be zero.
    pub(super) fn embed(
        &self,
        x: &Features<'_>,
        schema: &Schema,
        rows: Range<usize>,
        points: &mut [f64],
    ) -> Result<()> {
        let (width, mut buffer) = (points.len() / rows.len().max(1), Vec::new());
        let is_plain = self.unit == 1.0
            && self.scaling.iter().all(|&scaling| scaling == (0.0, 1.0))
            && !schema.columns.iter().any(|c| c.is_categorical());
        for part in parallel::blocks(rows.clone(), x.cached_rows()) {
            let cells = x.rows(part.clone(), &mut buffer);
            schema.check_rows(cells, part.start, Gaps::Refused)?;
            let points = &mut points[(part.start - rows.start) * width..][..part.len() * width];
            if is_plain {
                points.copy_from_slice(cells);
                continue;
            }
            for (row, point) in
                cells.chunks_exact(x.n_columns()).zip(points.chunks_exact_mut(width))
            {
                let mut at = 0;
                for ((column, &(centre, factor)), &value) in
                    schema.columns.iter().zip(&self.scaling).zip(row)
                {
                    if column.is_categorical() {
                        point[at + value as usize] = self.unit;
                        at += column.levels.len();
                    } else {
                        // Infinite coordinates would make NaN distances.
                        let finite = |value: f64| value.clamp(f64::MIN, f64::MAX);
                        point[at] = finite(finite(value - centre) * factor * self.unit);
                        at += 1;
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn embed_all(
        &self,
        x: &Features<'_>,
        schema: &Schema,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let shape = (x.n_rows(), dimensions(schema).max(1));
        parallel::fill_rows(shape, 16 * x.cached_rows(), control, |(): &mut (), rows, points| {
            self.embed(x, schema, rows, points)
        })
    }
}
