//! Migrates a design. Format 1 shifted dummies, and predicted a level with no rows as the reference.

use ndarray::{Array1, Array2};

use super::types::{self, Term};
use crate::Result;
use crate::error::sound;
use crate::model_file::stored::Matrix;
use crate::model_file::stored::design::{StoredDesign, StoredMultiplier};

/// The design, and how much greater each of its columns now is.
pub(super) fn design(old: types::Design) -> Result<(StoredDesign<'static>, Array1<f64>)> {
    let types::Design { terms, mut shifts, scales } = old;
    sound([shifts.len(), scales.len()] == [terms.len(); 2], "terms")?;
    let mut rises = Array1::zeros(terms.len());
    for (index, term) in terms.iter().enumerate() {
        if matches!(term, Term::Dummy { .. }) {
            rises[index] = std::mem::take(&mut shifts[index]) * scales[index];
        }
    }
    let has_intercept = matches!(terms.first(), Some(Term::Intercept));
    let runs = terms[usize::from(has_intercept)..].chunk_by(|a, b| match (a, b) {
        (Term::Number { column }, Term::Number { column: next }) => {
            column.checked_add(1) == Some(*next)
        }
        (Term::Dummy { column, .. }, Term::Dummy { column: next, .. }) => column == next,
        _ => false,
    });
    let products = runs.map(|run| vec![multiplier(run)]).collect();
    let design = StoredDesign {
        has_intercept,
        products,
        offset: None,
        shifts: shifts.into(),
        scales: scales.into(),
    };
    Ok((design, rises))
}

fn multiplier(run: &[Term]) -> StoredMultiplier<'static> {
    let level = |term: &Term| match *term {
        Term::Dummy { level, .. } => u32::try_from(level).ok(),
        _ => None,
    };
    match run[0] {
        // Only a damaged file has a second intercept, and validation refuses this.
        Term::Intercept => StoredMultiplier::Numbers(0, 0),
        Term::Number { column } => {
            StoredMultiplier::Numbers(column, column.saturating_add(run.len()))
        }
        Term::Dummy { column, .. } => StoredMultiplier::Dummies {
            column,
            levels: Vec::from_iter(run.iter().filter_map(level)).into(),
            shares: vec![0.0; run.len()].into(),
            empty: Vec::new().into(),
        },
    }
}

pub(super) fn matrix(old: types::Matrix) -> Result<Array2<f64>> {
    Matrix::from(old).restore()
}

/// Coefficients, a row for each column of the design, whose intercept makes up for the `rises`.
pub(super) fn absorb(mut coefficients: Array2<f64>, rises: &Array1<f64>) -> Result<Array2<f64>> {
    sound(coefficients.nrows() == rises.len() && !rises.is_empty(), "coefficients")?;
    let added = rises.dot(&coefficients);
    coefficients.row_mut(0).scaled_add(-1.0, &added);
    Ok(coefficients)
}
