//! The search among sparse points, through an inverted index.
//!
//! A measure is the two points' own *sizes* (their measures from the origin) less their *overlap*,
//! to which only the columns that both have add. That difference can cancel, so it is a screen,
//! and its survivors are measured as dense points are.

use std::ops::Range;

use super::distance::{Distance, Entries};
use super::duplicates::{Duplicates, hash};
use super::frequent::FrequentColumns;
use super::nearest::Nearest;
use super::params::Metric;
use super::votes::Found;
use crate::data::{Compressed, Target};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Column, Control, Features, InstructionSet, Result, Schema};

/// Whether the points of a training table are best kept sparse.
pub(super) fn suits(x: &Features<'_>, schema: &Schema) -> bool {
    /// About where the dense screen becomes the faster.
    const MAX_DENSITY: f64 = 0.1;
    let n_cells = x.n_rows() as f64 * x.n_columns() as f64;
    x.sparse().is_some_and(|sparse| (sparse.values().len() as f64) < MAX_DENSITY * n_cells)
        && !schema.columns.iter().any(Column::is_categorical)
}

#[derive(Clone, Debug)]
pub(super) struct SparseSearch {
    pub(super) by_row: Compressed<'static>,
    pub(super) distance: Distance,
    duplicates: Duplicates,
    /// For each column, the distinct points that have it, and their stretched coordinates.
    postings: Compressed<'static>,
    /// Only for the cosine distance, whose coordinates float32 can always hold.
    frequent: Option<FrequentColumns>,
    /// Of each distinct point.
    sizes: Vec<f64>,
    /// The most entries in one point.
    max_entries: usize,
}

impl SparseSearch {
    pub(super) fn new(
        by_row: Compressed<'static>,
        distance: Distance,
        target: &Target,
    ) -> Result<Self> {
        let hash_row = |row| {
            let (columns, values) = by_row.line(row);
            hash(
                columns
                    .iter()
                    .zip(values)
                    .flat_map(|(&column, value)| [column.into(), value.to_bits()]),
            )
        };
        let is_equal = |a, b| by_row.line(a) == by_row.line(b);
        let duplicates = Duplicates::new(by_row.n_lines(), hash_row, is_equal, target);
        let n_points = duplicates.n_points().unwrap_or(by_row.n_lines());
        let points =
            || (0..n_points as u32).map(|point| by_row.line(duplicates.rows(&point)[0] as usize));
        by_row.reserve_transpose()?;
        let postings = if n_points == by_row.n_lines() && distance.stretches.is_none() {
            by_row.transposed()
        } else {
            let stretched = stretched(points(), &distance)?;
            stretched.reserve_transpose()?;
            stretched.transposed()
        };
        let is_cosine = distance.metric == Metric::Cosine && distance.stretches.is_none();
        let frequent = if is_cosine { FrequentColumns::new(&postings)? } else { None };
        let sizes = points().map(|point| size(point, &distance)).collect();
        let max_entries = points().map(|(columns, _)| columns.len()).max().unwrap_or(0);
        Ok(Self { by_row, distance, duplicates, postings, frequent, sizes, max_entries })
    }

    /// Calls `visit(query number, its nearest points)` for each of the `lines` of `queries`.
    pub(super) fn search(
        &self,
        queries: &Compressed<'_>,
        lines: Range<usize>,
        k: usize,
        control: &Control,
        visit: &mut dyn FnMut(usize, Found<'_>),
    ) -> Result<()> {
        /// Queries that share a pass over the frequent columns, if their overlaps are not too many.
        const MAX_BATCH: usize = 16;
        const MAX_OVERLAPS: usize = 1 << 22;

        let set = control.instruction_set();
        let stride = self.frequent.as_ref().map_or(0, FrequentColumns::stride);
        let batch_size = (MAX_OVERLAPS / stride.max(1)).clamp(1, MAX_BATCH).min(lines.len().max(1));
        let mut of_frequent = vec![0.0; batch_size * stride];
        let mut overlaps = vec![0.0; self.sizes.len()];
        let mut nearest = Nearest::new(k, self.distance.metric);
        for batch in parallel::blocks(lines.clone(), batch_size) {
            if let Some(frequent) = &self.frequent {
                let entries: Vec<_> =
                    batch.clone().map(|line| frequent.entries(queries.line(line))).collect();
                dispatch!(set, _ => frequent.write_overlaps(&entries, &mut of_frequent));
            }
            for (index, line) in batch.enumerate() {
                control.check()?;
                let query = queries.line(line);
                dispatch!(set, _ => start_from(&of_frequent[index * stride..][..stride], &mut overlaps));
                self.add_overlaps(query, &mut overlaps);
                self.find_nearest(query, &overlaps, &mut nearest, set);
                let duplicates = &self.duplicates;
                visit(line - lines.start, Found { points: nearest.finish(duplicates), duplicates });
            }
        }
        Ok(())
    }

    fn find_nearest(
        &self,
        query: Entries<'_>,
        overlaps: &[f64],
        nearest: &mut Nearest,
        set: InstructionSet,
    ) {
        let mut survivors = Vec::new();
        nearest.reset();
        dispatch!(set, _ => self.screen(query, overlaps, nearest, &mut survivors));
        let limit = nearest.limit;
        nearest.reset();
        for &(_, point) in survivors.iter().filter(|(floor, _)| *floor <= limit) {
            let entries = self.by_row.line(self.duplicates.rows(&point)[0] as usize);
            nearest.offer(self.distance.between_entries(query, entries), point, &self.duplicates);
        }
    }

    /// Those in the columns that are not frequent.
    fn add_overlaps(&self, (columns, values): Entries<'_>, overlaps: &mut [f64]) {
        for (&column, &value) in columns.iter().zip(values) {
            if self.frequent.as_ref().is_some_and(|frequent| frequent.holds(column)) {
                continue;
            }
            let own = value * self.distance.stretch(column as usize);
            let postings = self.postings.line(column as usize);
            if self.distance.metric.is_squared() {
                let twice = 2.0 * own;
                scatter(postings, overlaps, |other| twice * other);
            } else {
                scatter(postings, overlaps, |other| own.abs() + other.abs() - (own - other).abs());
            }
        }
    }

    /// Offers `ceilings` an upper bound on each measure, and lists the points whose lower bound is
    /// within its limit at the time.
    #[inline(always)]
    fn screen(
        &self,
        query: Entries<'_>,
        overlaps: &[f64],
        ceilings: &mut Nearest,
        survivors: &mut Vec<(f64, u32)>,
    ) {
        const CHUNK: usize = 32;
        let own_size = size(query, &self.distance);
        // The screen and the exact measure each lose at most a rounding for each entry, and a few more.
        let mut error = 4.0 * f64::EPSILON * (self.max_entries + query.0.len() + 8) as f64;
        if self.frequent.is_some() {
            error += f64::from(f32::EPSILON) * (query.0.len() + 4) as f64;
        }
        let bounds = |size: f64, overlap: f64| {
            let sizes = own_size + size;
            // The last term covers squares that vanish.
            let margin = error * sizes + f64::MIN_POSITIVE;
            (sizes - overlap - margin, sizes - overlap + margin)
        };
        let chunks = self.sizes.chunks(CHUNK).zip(overlaps.chunks(CHUNK));
        for (first, (sizes, overlaps)) in (0u32..).step_by(CHUNK).zip(chunks) {
            let pairs =
                || sizes.iter().zip(overlaps).map(|(&size, &overlap)| bounds(size, overlap));
            // With no early exit, so that it is vectorised. Overflow gives NaN, which survives.
            if pairs().fold(true, |all, (floor, _)| all & (floor > ceilings.limit)) {
                continue;
            }
            for (point, (floor, ceiling)) in (first..).zip(pairs()) {
                let floor = floor.max(0.0);
                if floor <= ceilings.limit {
                    survivors.push((floor, point));
                    ceilings.offer(ceiling.min(f64::INFINITY).max(floor), point, &self.duplicates);
                }
            }
        }
    }
}

/// Sets the overlaps to those in the frequent columns, or if there are none, to zero.
#[inline(always)]
fn start_from(of_frequent: &[f32], overlaps: &mut [f64]) {
    if of_frequent.is_empty() {
        overlaps.fill(0.0);
    }
    overlaps.iter_mut().zip(of_frequent).for_each(|(overlap, &part)| *overlap = part.into());
}

#[inline(always)]
fn scatter((points, values): Entries<'_>, sums: &mut [f64], term: impl Fn(f64) -> f64) {
    for (&point, &value) in points.iter().zip(values) {
        sums[point as usize] += term(value);
    }
}

fn size((columns, values): Entries<'_>, distance: &Distance) -> f64 {
    if distance.metric == Metric::Cosine && columns.is_empty() {
        return 1.0;
    }
    let entries = columns.iter().zip(values);
    entries
        .map(|(&column, value)| distance.metric.term(value * distance.stretch(column as usize)))
        .sum()
}

fn stretched<'a>(
    points: impl Iterator<Item = Entries<'a>>,
    distance: &Distance,
) -> Result<Compressed<'static>> {
    let mut starts = vec![0];
    let mut indices = Vec::new();
    let mut values = Vec::new();
    for (columns, coordinates) in points {
        let entries = columns.iter().zip(coordinates);
        indices.extend_from_slice(columns);
        values.extend(entries.map(|(&column, value)| value * distance.stretch(column as usize)));
        starts.push(indices.len());
    }
    Compressed::new(starts, indices.into(), values.into(), distance.n_coordinates)
}
