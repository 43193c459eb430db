//! Turns rows into the points between which distances are measured.

use std::ops::Range;

use ndarray::Array2;

use super::distance::{Distance, Tag};
use super::params::{Metric, NeighborsParams};
use super::scaling::{common_unit, inverse_deviations};
use crate::data::{Compressed, MissingValues};
use crate::numeric::{dot, normaliser};
use crate::runtime::{memory, parallel};
use crate::{Column, Control, Features, Result, Schema};

/// With more, a screen would spend longer on the coordinates than they save it in confirmations.
const MAX_SLOTS: usize = 32;

/// A number becomes `(value - centre) * factor`, and a category a one-hot run of zeros and ones.
#[derive(Clone, Debug)]
pub(crate) struct Embedding {
    /// The centre and factor of each column. A fit makes them zero and a power of two, so that
    /// points are exact; a migrated model may have any.
    pub(crate) scaling: Vec<(f64, f64)>,
    /// The rest of each column's standardisation, which applies to differences. Empty if there is none.
    pub(crate) stretches: Vec<f64>,
    /// A power of two that all coordinates are multiplied by. It is 1 unless squares would leave
    /// the range of floats.
    pub(crate) unit: f64,
    /// The longest one-hot run. The levels of a column with more take its slots in turn.
    pub(crate) max_slots: usize,
}

impl Embedding {
    pub(super) fn new(
        x: &Features<'_>,
        schema: &Schema,
        params: &NeighborsParams,
        control: &Control,
    ) -> Result<Self> {
        let mut embedding = Self {
            scaling: vec![(0.0, 1.0); x.n_columns()],
            stretches: Vec::new(),
            unit: 1.0,
            max_slots: MAX_SLOTS,
        };
        if params.standardize {
            x.check(schema, MissingValues::Refused, control)?;
            let inverses = inverse_deviations(x, control)?;
            for ((_, factor), &inverse) in embedding.scaling.iter_mut().zip(&inverses) {
                // A direction is rounded in any case, and has to be found after standardising.
                if params.metric == Metric::Cosine {
                    *factor = inverse;
                } else {
                    *factor = if inverse > 0.0 { 1.0 / normaliser([&inverse]) } else { 0.0 };
                    embedding.stretches.push(if inverse > 0.0 { inverse / *factor } else { 1.0 });
                }
            }
        } else if params.metric != Metric::Cosine {
            embedding.unit = common_unit(x)?;
        }
        Ok(embedding)
    }

    fn n_coordinates(&self, column: &Column) -> usize {
        if column.is_categorical() { column.levels.len().min(self.max_slots) } else { 1 }
    }

    /// How its points are laid out and measured.
    pub(super) fn distance(&self, schema: &Schema, metric: Metric) -> Distance {
        let mut stretches = Vec::new();
        let mut tags = Vec::new();
        for (index, column) in schema.columns.iter().enumerate() {
            let start = stretches.len();
            let n_slots = self.n_coordinates(column);
            let stretch = self.stretches.get(index).filter(|_| !column.is_categorical());
            stretches.resize(start + n_slots, stretch.copied().unwrap_or(1.0));
            if column.levels.len() > n_slots {
                tags.push(Tag::Level { start, n_slots });
            }
        }
        // Categorical columns with no levels would leave no coordinate.
        stretches.resize(stretches.len().max(1), 1.0);
        tags.extend((metric == Metric::Cosine).then_some(Tag::Origin));
        Distance {
            metric,
            n_coordinates: stretches.len(),
            stretches: (!self.stretches.is_empty()).then_some(stretches),
            tags,
        }
    }

    /// The coordinate for a value of a numeric column.
    #[inline]
    fn coordinate(&self, column: usize, value: f64) -> f64 {
        // Infinite coordinates would make NaN distances.
        let finite = |value: f64| value.clamp(f64::MIN, f64::MAX);
        let (centre, factor) = self.scaling[column];
        finite(finite(value - centre) * factor * self.unit)
    }

    /// Checks some rows, and writes their points into `points`, which must be zero.
    pub(super) fn embed(
        &self,
        x: &Features<'_>,
        schema: &Schema,
        distance: &Distance,
        rows: Range<usize>,
        points: &mut [f64],
    ) -> Result<()> {
        let width = distance.width();
        let is_plain = self.unit == 1.0
            && self.scaling.iter().all(|&scaling| scaling == (0.0, 1.0))
            && !schema.columns.iter().any(Column::is_categorical);
        let mut buffer = Vec::new();
        for part in parallel::blocks(rows.clone(), x.cached_rows()) {
            let cells = x.rows(part.clone(), &mut buffer);
            schema.check_rows(cells, part.start, MissingValues::Refused)?;
            let points = &mut points[(part.start - rows.start) * width..][..part.len() * width];
            if is_plain && width == x.n_columns() {
                points.copy_from_slice(cells);
                continue;
            }
            for (row, point) in
                cells.chunks_exact(x.n_columns()).zip(points.chunks_exact_mut(width))
            {
                let (coordinates, tags) = point.split_at_mut(distance.n_coordinates);
                if is_plain {
                    coordinates.copy_from_slice(row);
                } else {
                    self.place(row, schema, coordinates, tags);
                }
                if distance.metric == Metric::Cosine {
                    let has_direction = normalise(coordinates, |values| dot(values, values));
                    tags[tags.len() - 1] = f64::from(!has_direction);
                }
            }
        }
        Ok(())
    }

    fn place(&self, row: &[f64], schema: &Schema, coordinates: &mut [f64], tags: &mut [f64]) {
        let mut start = 0;
        let mut n_tags = 0;
        for (index, (column, &value)) in schema.columns.iter().zip(row).enumerate() {
            let n_slots = self.n_coordinates(column);
            if !column.is_categorical() {
                coordinates[start] = self.coordinate(index, value);
            } else if column.levels.len() > n_slots {
                coordinates[start + value as usize % n_slots] = self.unit;
                tags[n_tags] = value;
                n_tags += 1;
            } else {
                coordinates[start + value as usize] = self.unit;
            }
            start += n_slots;
        }
    }

    pub(super) fn embed_all(
        &self,
        x: &Features<'_>,
        schema: &Schema,
        distance: &Distance,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let shape = (x.n_rows(), distance.width());
        parallel::fill_rows(shape, 16 * x.cached_rows(), control, |(): &mut (), rows, points| {
            self.embed(x, schema, distance, rows, points)
        })
    }

    /// The sparse points of some rows of numeric columns, which must have been checked.
    pub(super) fn embed_entries(
        &self,
        x: &Features<'_>,
        distance: &Distance,
        rows: Range<usize>,
    ) -> Result<Compressed<'static>> {
        let by_row = x.sparse().map(|sparse| sparse.by_row()).transpose()?;
        let n_entries = by_row.map_or(0, |by_row| by_row.entries(rows.clone()).0.len());
        memory::reserve(12.0 * n_entries as f64, || "a copy of this sparse matrix".to_owned())?;
        let mut starts = vec![0];
        let mut columns = Vec::with_capacity(n_entries);
        let mut coordinates = Vec::with_capacity(n_entries);
        let mut buffer = Vec::new();
        for row in rows {
            let start = columns.len();
            let mut add = |(column, &value): (u32, &f64)| {
                let coordinate = self.coordinate(column as usize, value);
                if coordinate != 0.0 {
                    columns.push(column);
                    coordinates.push(coordinate);
                }
            };
            match by_row.map(|by_row| by_row.line(row)) {
                Some((indices, values)) => indices.iter().copied().zip(values).for_each(&mut add),
                None => (0..).zip(x.rows(row..row + 1, &mut buffer)).for_each(&mut add),
            }
            if distance.metric == Metric::Cosine {
                normalise(&mut coordinates[start..], |values| {
                    let squares = values.iter().map(|value| value * value);
                    distance.sum_entries(columns[start..].iter().copied().zip(squares))
                });
            }
            starts.push(columns.len());
        }
        Compressed::new(starts, columns.into(), coordinates.into(), x.n_columns())
    }

    pub(super) fn is_sound(&self, schema: &Schema) -> bool {
        let n_columns = schema.columns.len();
        self.scaling.len() == n_columns
            && self.scaling.iter().all(|(centre, factor)| centre.is_finite() && factor.is_finite())
            && [0, n_columns].contains(&self.stretches.len())
            && self.stretches.iter().all(|stretch| stretch.is_normal() && *stretch > 0.0)
            && self.unit.is_normal()
            && self.unit > 0.0
            && self.max_slots > 0
    }
}

/// Scales `values` to unit length, unless all are zero. Returns whether it did.
fn normalise(values: &mut [f64], sum_of_squares: impl Fn(&[f64]) -> f64) -> bool {
    let max = values.iter().fold(0.0, |max: f64, value| max.max(value.abs()));
    if max == 0.0 {
        return false;
    }
    // This keeps the squares in range, and gives proportional rows the same bits.
    values.iter_mut().for_each(|value| *value /= max);
    let inverse_length = 1.0 / sum_of_squares(values).sqrt();
    values.iter_mut().for_each(|value| *value *= inverse_length);
    true
}
