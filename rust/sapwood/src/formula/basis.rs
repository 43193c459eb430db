//! How one number becomes the several columns of a variable.

use ndarray::Array2;

use super::polynomial::Polynomial;
use super::spline::{BSplines, NaturalSplines};

#[derive(Clone, Debug)]
pub(super) enum Basis {
    Powers {
        degree: usize,
    },
    Polynomial(Polynomial),
    BSplines {
        splines: BSplines,
        has_first: bool,
    },
    NaturalSplines(NaturalSplines),
    /// For an ordered factor: a row for each level, with its code and then its contrasts.
    Contrasts(Array2<f64>),
}

impl Basis {
    /// Polynomials over the levels that have training rows, as R's `contr.poly` gives them. As with
    /// dummies, a level that has none gets the average of the rows.
    pub(super) fn contrasts(counts: &[f64]) -> Self {
        let present: Vec<usize> = (0..counts.len()).filter(|&level| counts[level] > 0.0).collect();
        let scores: Vec<f64> = (0..present.len()).map(|score| score as f64).collect();
        let polynomial = Polynomial::new(&scores, present.len() - 1);
        let total: f64 = counts.iter().sum();
        let mut table = Array2::zeros((counts.len(), present.len()));
        let mut average = ndarray::Array1::zeros(present.len());
        for (&level, &score) in present.iter().zip(&scores) {
            let mut row = table.row_mut(level);
            polynomial
                .evaluate(score, &mut row.as_slice_mut().expect("the table is row-major")[1..]);
            average.scaled_add(counts[level] / total, &row);
        }
        for (level, mut row) in table.rows_mut().into_iter().enumerate() {
            if present.binary_search(&level).is_err() {
                row.assign(&average);
            }
            row[0] = level as f64;
        }
        Self::Contrasts(table)
    }

    pub(super) fn width(&self) -> usize {
        match self {
            Self::Powers { degree } => *degree,
            Self::Polynomial(polynomial) => polynomial.degree(),
            Self::BSplines { splines, has_first } => splines.count() - usize::from(!has_first),
            Self::NaturalSplines(splines) => splines.count(),
            Self::Contrasts(table) => table.ncols(),
        }
    }

    /// Writes the columns for a finite `value`, which for contrasts is a level's code.
    pub(super) fn evaluate(&self, value: f64, outputs: &mut [f64]) {
        match self {
            Self::Powers { .. } => {
                outputs.iter_mut().zip(1..).for_each(|(output, power)| *output = value.powi(power));
            }
            Self::Polynomial(polynomial) => polynomial.evaluate(value, outputs),
            Self::BSplines { splines, .. } => splines.evaluate(value, outputs),
            Self::NaturalSplines(splines) => splines.evaluate(value, outputs),
            Self::Contrasts(table) => {
                outputs
                    .iter_mut()
                    .zip(table.row(value as usize))
                    .for_each(|(to, from)| *to = *from);
            }
        }
    }
}
