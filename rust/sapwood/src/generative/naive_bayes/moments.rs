//! Sums over the values that are present, for each class and column.

use std::ops::Range;

use ndarray::Array2;

use super::levels::ClassSizes;
use crate::algebra::{cells, task_rows};
use crate::data::{Compressed, MissingValues};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, Dataset, Result};

/// Of one class and column. An *offset* is a value less its centre, times its column's unit.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    pub(super) n_rows: f64,
    pub(super) weight: f64,
    pub(super) offsets: f64,
    pub(super) squares: f64,
    pub(super) min: f64,
    pub(super) max: f64,
}

/// The fields of [`Moments`].
const N_SUMS: usize = 6;

impl Moments {
    const NONE: Self = Self {
        n_rows: 0.0,
        weight: 0.0,
        offsets: 0.0,
        squares: 0.0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
    };

    /// Adds `n_rows` rows that hold `value`, with `weight` in all.
    fn add(&mut self, value: f64, offset: f64, n_rows: f64, weight: f64) {
        if weight > 0.0 && !value.is_nan() {
            let offsets = weight * offset;
            let squares = offsets * offset;
            self.merge(Self { n_rows, weight, offsets, squares, min: value, max: value });
        }
    }

    fn merge(&mut self, other: Self) {
        self.n_rows += other.n_rows;
        self.weight += other.weight;
        self.offsets += other.offsets;
        self.squares += other.squares;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

/// Checks the cells, and sums them by class and column, as are the `centres`.
pub(super) fn moments(
    data: &Dataset<'_>,
    codes: &[u32],
    centres: &Array2<f64>,
    units: &[f64],
    control: &Control,
) -> Result<Array2<Moments>> {
    let pass = Pass { data, codes, centres, units, control };
    if let Some(sparse) = data.features.sparse() {
        data.features.check(&data.schema, MissingValues::Used, control)?;
        return pass.over_columns(sparse.by_column()?);
    }
    control.begin(data.n_rows());
    parallel::sum_rows(
        0..data.n_rows(),
        task_rows(data.n_rows(), centres.nrows()),
        &|part| pass.over_rows(part),
        &|sums: &mut Array2<Moments>, others| {
            sums.zip_mut_with(&others, |sum, &other| sum.merge(other))
        },
    )
}

struct Pass<'a> {
    data: &'a Dataset<'a>,
    codes: &'a [u32],
    centres: &'a Array2<f64>,
    units: &'a [f64],
    control: &'a Control,
}

impl Pass<'_> {
    fn over_rows(&self, part: Range<usize>) -> Result<Array2<Moments>> {
        self.control.check()?;
        let x = &self.data.features;
        let (n_classes, width) = self.centres.dim();
        // By class, field and column, so that a row is added with vectors.
        let Moments { n_rows, weight, offsets, squares, min, max } = Moments::NONE;
        let fields = [n_rows, weight, offsets, squares, min, max];
        let mut sums = fields.map(|field| vec![field; width]).concat().repeat(n_classes);
        let mut buffer = Vec::new();
        for rows in parallel::blocks(part, x.cached_rows()) {
            let block = x.rows(rows.clone(), &mut buffer);
            self.data.schema.check_rows(block, rows.start, MissingValues::Used)?;
            dispatch!(self.control.instruction_set(), _ => self.add_block(&mut sums, rows.start, block));
            self.control.advance(rows.len())?;
        }
        Ok(Array2::from_shape_fn((n_classes, width), |(class, column)| {
            let [n_rows, weight, offsets, squares, min, max] =
                std::array::from_fn(|field| sums[(class * N_SUMS + field) * width + column]);
            Moments { n_rows, weight, offsets, squares, min, max }
        }))
    }

    #[inline(always)]
    fn add_block(&self, sums: &mut [f64], first_row: usize, block: &[f64]) {
        let width = self.units.len();
        for (row, values) in (first_row..).zip(block.chunks_exact(width)) {
            let class = self.codes[row] as usize;
            let weight = self.data.weight(row);
            if weight > 0.0 {
                let centres = &cells(self.centres)[class * width..];
                add_row(&mut sums[class * N_SUMS * width..], values, weight, centres, self.units);
            }
        }
    }

    fn over_columns(&self, by_column: &Compressed<'_>) -> Result<Array2<Moments>> {
        let (n_classes, width) = self.centres.dim();
        let classes = ClassSizes::new(self.data, self.codes);
        let mut sums = vec![Moments::NONE; width * n_classes];
        parallel::map_groups(sums.chunks_mut(n_classes).enumerate(), 16, |(column, sums)| {
            let offset =
                |class, value: f64| (value - self.centres[[class, column]]) * self.units[column];
            let (rows, values) = by_column.line(column);
            for (&row, &value) in rows.iter().zip(values) {
                let class = self.codes[row as usize] as usize;
                sums[class].add(value, offset(class, value), 1.0, self.data.weight(row as usize));
            }
            let zeros = classes.without(rows, self.data, self.codes);
            for (class, sum) in sums.iter_mut().enumerate() {
                sum.add(0.0, offset(class, 0.0), zeros.n_rows[class], zeros.weights[class]);
            }
            self.control.check()
        })?;
        Ok(Array2::from_shape_vec((width, n_classes), sums)
            .expect("the sizes agree")
            .reversed_axes())
    }
}

#[inline(always)]
fn add_row(sums: &mut [f64], values: &[f64], weight: f64, centres: &[f64], units: &[f64]) {
    let width = values.len();
    let (n_rows, rest) = sums.split_at_mut(width);
    let (weights, rest) = rest.split_at_mut(width);
    let (offsets, rest) = rest.split_at_mut(width);
    let (squares, rest) = rest.split_at_mut(width);
    let (mins, rest) = rest.split_at_mut(width);
    let (maxes, centres, units) = (&mut rest[..width], &centres[..width], &units[..width]);
    for column in 0..width {
        let value = values[column];
        let offset = (value - centres[column]) * units[column];
        let (present, offset) = if offset.is_nan() { (0.0, 0.0) } else { (1.0, offset) };
        n_rows[column] += present;
        weights[column] += present * weight;
        offsets[column] += weight * offset;
        squares[column] += weight * offset * offset;
        // A missing value fails both comparisons.
        mins[column] = if value < mins[column] { value } else { mins[column] };
        maxes[column] = if value > maxes[column] { value } else { maxes[column] };
    }
}
