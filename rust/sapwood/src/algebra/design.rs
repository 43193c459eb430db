//! The design matrix: treatment coding, and a shift and scale that keep sums of squares accurate.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use crate::data::Gaps;
use crate::error::sound;
use crate::numeric::{dot, normaliser};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, Dataset, Features, Result, Schema};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term {
    Intercept,
    Number { column: usize },
    Dummy { column: usize, level: usize },
}

/// Rows are read as `(term - shift) * scale`, a block at a time; the matrix is never stored.
#[derive(Clone, Debug)]
pub(crate) struct Design {
    pub(crate) terms: Vec<Term>,
    /// Each term's median in a sample: within a standard deviation of its mean, unmoved by an
    /// outlier, and exactly its value if it is constant.
    pub(crate) shifts: Vec<f64>,
    /// Powers of two.
    pub(crate) scales: Vec<f64>,
}

#[derive(Default)]
pub(crate) struct Scratch {
    cells: Vec<f64>,
    terms: Vec<f64>,
}

impl Design {
    /// For a regression. With no intercept nothing is shifted, and as in R the first categorical
    /// column keeps all its levels.
    pub(crate) fn for_regression(
        data: &Dataset<'_>,
        weights: Option<&[f64]>,
        has_intercept: bool,
        control: &Control,
    ) -> Result<Self> {
        Self::new(data, weights, has_intercept, has_intercept, control)
    }

    /// For a model of the columns' own distribution.
    pub(crate) fn for_density(data: &Dataset<'_>, control: &Control) -> Result<Self> {
        Self::new(data, data.weights.as_deref(), false, true, control)
    }

    fn new(
        data: &Dataset<'_>,
        weights: Option<&[f64]>,
        has_intercept: bool,
        is_centred: bool,
        control: &Control,
    ) -> Result<Self> {
        let (x, schema) = (&data.features, &data.schema);
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let live = || (0..data.n_rows()).filter(|&row| weight(row) > 0.0);
        let mut terms = Vec::from_iter(has_intercept.then_some(Term::Intercept));
        let mut has_baseline = is_centred;
        for (column, described) in schema.columns.iter().enumerate() {
            if !described.is_categorical() {
                terms.push(Term::Number { column });
                continue;
            }
            control.check()?;
            // A level with no rows gets no term, so it is predicted as the baseline is.
            let mut occurs = vec![false; described.levels.len()];
            live().for_each(|row| {
                occurs
                    .get_mut(x.get(row, column) as usize)
                    .into_iter()
                    .for_each(|occurs| *occurs = true)
            });
            let levels = (0..occurs.len()).filter(|&level| occurs[level]);
            terms.extend(
                levels
                    .skip(usize::from(std::mem::replace(&mut has_baseline, true)))
                    .map(|level| Term::Dummy { column, level }),
            );
        }
        let n_live = weights.map_or(data.n_rows(), |_| live().count());
        let sample: Vec<usize> = live().step_by(n_live.div_ceil(256)).collect();
        let total: f64 = sample.iter().map(|&row| weight(row)).sum();
        let (mut shifts, mut scales) = (Vec::new(), Vec::new());
        for &term in &terms {
            let values: Vec<f64> =
                sample.iter().map(|&row| term.value(|column| x.get(row, column))).collect();
            let mut weighted: Vec<(f64, f64)> =
                values.iter().copied().zip(sample.iter().map(|&row| weight(row))).collect();
            weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut below = 0.0;
            let is_middle = |&&(_, weight): &&(f64, f64)| {
                below += weight;
                below >= total / 2.0
            };
            let median = weighted.iter().find(is_middle).map_or(0.0, |pair| pair.0);
            let shift = if is_centred && term != Term::Intercept && median.is_finite() {
                median
            } else {
                0.0
            };
            let offsets: Vec<f64> = values.iter().map(|value| value - shift).collect();
            shifts.push(shift);
            scales.push(if matches!(term, Term::Number { .. }) {
                normaliser(&offsets)
            } else {
                1.0
            });
        }
        Ok(Self { terms, shifts, scales })
    }

    pub(crate) fn width(&self) -> usize {
        self.terms.len()
    }

    pub(crate) fn has_intercept(&self) -> bool {
        self.terms.first() == Some(&Term::Intercept)
    }

    /// Rows in a block: few enough to stay in the cache, and enough to keep a matrix product busy.
    /// A product of this many factors below 2 is finite.
    pub(crate) fn block_rows(&self) -> usize {
        (8192 / self.width().max(1)).clamp(32, 512)
    }

    /// R's names: `(Intercept)`, the column, or the column followed by the level.
    pub(crate) fn names(&self, schema: &Schema) -> Vec<String> {
        let name = |term: &Term| match *term {
            Term::Intercept => "(Intercept)".to_owned(),
            Term::Number { column } => schema.columns[column].name.clone(),
            Term::Dummy { column, level } => {
                format!("{}{}", schema.columns[column].name, schema.columns[column].levels[level])
            }
        };
        self.terms.iter().map(name).collect()
    }

    /// Checks some rows, and returns their shifted and scaled terms, row-major.
    pub(crate) fn rows<'s>(
        &self,
        x: &Features<'_>,
        schema: &Schema,
        rows: Range<usize>,
        scratch: &'s mut Scratch,
        control: &Control,
    ) -> Result<&'s [f64]> {
        let (width, n_columns, first) =
            (self.width(), x.n_columns(), usize::from(self.has_intercept()));
        let cells = x.rows(rows.clone(), &mut scratch.cells);
        scratch.terms.resize(rows.len() * width, 0.0);
        let is_numeric = !schema.columns.iter().any(|column| column.is_categorical());
        let pairs = cells.chunks_exact(n_columns).zip(scratch.terms.chunks_exact_mut(width.max(1)));
        let mut is_checked = false;
        if is_numeric && width == first + n_columns {
            is_checked =
                dispatch!(control.instruction_set(), _ => self.place_numbers(pairs, first));
        } else {
            for (row, terms) in pairs {
                for ((term, kind), (shift, scale)) in
                    terms.iter_mut().zip(&self.terms).zip(self.shifts.iter().zip(&self.scales))
                {
                    *term = (kind.value(|column| row[column]) - shift) * scale;
                }
            }
        }
        if !is_checked {
            schema.check_rows(cells, rows.start, Gaps::Refused)?;
        }
        control.check()?;
        Ok(&scratch.terms)
    }

    /// The usual case, in which each column is one term. Returns whether all values are finite.
    #[inline(always)]
    fn place_numbers<'r>(
        &self,
        rows: impl Iterator<Item = (&'r [f64], &'r mut [f64])>,
        first: usize,
    ) -> bool {
        let mut faults = 0;
        for (row, terms) in rows {
            terms[0] = 1.0;
            let (terms, shifts, scales) = (
                &mut terms[first..][..row.len()],
                &self.shifts[first..][..row.len()],
                &self.scales[first..][..row.len()],
            );
            for index in 0..row.len() {
                terms[index] = (row[index] - shifts[index]) * scales[index];
                // Only an exponent of all ones carries into the top bit.
                faults |= row[index].abs().to_bits() + (1 << 52);
            }
        }
        faults >> 63 == 0
    }

    /// A matrix of `width` outputs for each row of `x`, from `fill(terms, scratch, outputs)` on each block.
    pub(crate) fn map_rows(
        &self,
        x: &Features<'_>,
        schema: &Schema,
        width: usize,
        control: &Control,
        fill: impl Fn(&[f64], &mut Vec<f64>, &mut [f64]) + Sync,
    ) -> Result<Array2<f64>> {
        x.check_width(schema)?;
        parallel::fill_rows(
            (x.n_rows(), width),
            self.block_rows(),
            control,
            |(scratch, spare): &mut (Scratch, Vec<f64>), rows, outputs| {
                fill(self.rows(x, schema, rows, scratch, control)?, spare, outputs);
                Ok(())
            },
        )
    }

    /// Coefficients of the shifted and scaled terms, as those of the user's columns.
    pub(crate) fn unscale(&self, coefficients: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut unscaled: Vec<f64> = coefficients
            .into_iter()
            .zip(&self.scales)
            .map(|(value, scale)| value * scale)
            .collect();
        if self.has_intercept() {
            unscaled[0] -= dot(&unscaled, &self.shifts);
        }
        unscaled
    }

    /// The standard errors of the user's coefficients, from a root of the covariance of the scaled
    /// ones, which has a row for each term. Terms with no variance get NaN.
    pub(crate) fn standard_errors(&self, root: ArrayView2<'_, f64>) -> Vec<f64> {
        let mut squares: Vec<f64> = root.rows().into_iter().map(|row| row.dot(&row)).collect();
        if self.has_intercept() {
            squares[0] = root
                .columns()
                .into_iter()
                .map(|column| self.unscale(column.iter().copied())[0].powi(2))
                .sum();
        }
        squares
            .iter()
            .zip(&self.scales)
            .map(|(&square, scale)| if square > 0.0 { square.sqrt() * scale } else { f64::NAN })
            .collect()
    }

    /// What `l2` times a squared user's coefficient comes to for each scaled one.
    pub(crate) fn penalties(&self, l2: f64) -> Vec<f64> {
        let penalty = |(term, scale): (&Term, &f64)| {
            if *term == Term::Intercept || l2 == 0.0 {
                0.0
            } else {
                (l2 * scale * scale).min(1e280)
            }
        };
        self.terms.iter().zip(&self.scales).map(penalty).collect()
    }

    pub(crate) fn validate(&self, schema: &Schema) -> Result<()> {
        let is_known = |(index, term): (usize, &Term)| match *term {
            Term::Intercept => index == 0,
            Term::Number { column } => column < schema.columns.len(),
            Term::Dummy { column, level } => {
                schema.columns.get(column).is_some_and(|column| level < column.levels.len())
            }
        };
        sound(
            [self.shifts.len(), self.scales.len()] == [self.width(); 2]
                && self.terms.iter().enumerate().all(is_known),
            "terms",
        )
    }
}

impl Term {
    #[inline(always)]
    fn value(self, value_in: impl Fn(usize) -> f64) -> f64 {
        match self {
            Self::Intercept => 1.0,
            Self::Number { column } => value_in(column),
            Self::Dummy { column, level } => f64::from(value_in(column) == level as f64),
        }
    }
}
