//! A linear model as one effect for each of the user's columns, with its fills folded in.

use ndarray::{Array1, Array2};

use super::{Recipe, Transform};
use crate::algebra::{Dummies, Multiplier};
use crate::error::ensure;
use crate::linear::LinearPredictor;
use crate::{Result, UNSEEN};

/// What one column adds to each score. It is NaN for a value that the model refuses.
#[derive(Clone, Debug)]
pub enum Effect {
    /// `(value - centre) * slopes`. The centre keeps the digits of a column far from zero.
    Line {
        /// The column's position.
        column: usize,
        /// Among the training values.
        centre: f64,
        /// For each score.
        slopes: Array1<f64>,
        /// What is added instead for a missing value.
        missing: Array1<f64>,
    },
    /// A row of a table.
    Levels {
        /// The column's position.
        column: usize,
        /// By slot and score.
        table: Array2<f64>,
    },
}

impl Recipe {
    pub(super) fn linear(predictor: &LinearPredictor, transform: Transform) -> Result<Self> {
        ensure!(predictor.inputs.formula.is_none(), Parameter, "a formula cannot be exported");
        let design = &predictor.design;
        let slopes_of = |term: usize| &predictor.coefficients.row(term) * design.scales[term];
        let mut starts = Array1::zeros(predictor.coefficients.ncols());
        if design.has_intercept() {
            starts += &slopes_of(0);
        }
        // By the column of the filled table, which has the indicators after the user's columns.
        let mut lines = vec![None; predictor.schema.columns.len()];
        let mut effects = Vec::new();
        let mut term = usize::from(design.has_intercept());
        for product in design.products() {
            match &product.0[..] {
                [Multiplier::Numbers(columns)] => {
                    for column in columns.clone() {
                        lines[column] = Some((design.shifts[term], slopes_of(term)));
                        term += 1;
                    }
                }
                [Multiplier::Dummies(dummies)] => {
                    effects.push(of_factor(predictor, dummies, |dummy| slopes_of(term + dummy)));
                    term += dummies.levels.len();
                }
                _ => unreachable!("only a formula has interactions"),
            }
        }
        let imputer = predictor.inputs.imputer.as_ref();
        let (own, indicators) = lines.split_at(predictor.schema().columns.len());
        for (column, line) in own.iter().enumerate() {
            let Some((centre, slopes)) = line.clone() else { continue };
            let fill = imputer.map_or(f64::NAN, |imputer| imputer.fills()[column]);
            let mut missing = &slopes * (fill - centre);
            let place =
                imputer.and_then(|one| one.indicated().binary_search(&(column as u32)).ok());
            if let Some((shift, step)) = place.and_then(|place| indicators[place].as_ref()) {
                starts.scaled_add(-shift, step);
                missing += step;
            }
            effects.push(Effect::Line { column, centre, slopes, missing });
        }
        Ok(Self { starts: starts.to_vec(), effects, trees: Vec::new(), transform })
    }
}

fn of_factor(
    predictor: &LinearPredictor,
    dummies: &Dummies,
    effect_of: impl Fn(usize) -> Array1<f64>,
) -> Effect {
    let (column, n_scores) = (dummies.column, predictor.coefficients.ncols());
    // By the filled table's level, of which the reference stays zero.
    let mut by_code = Array2::zeros((predictor.schema.columns[column].levels.len(), n_scores));
    let mut average = Array1::zeros(n_scores);
    for (dummy, (&level, &share)) in dummies.levels.iter().zip(&dummies.shares).enumerate() {
        let effect = effect_of(dummy);
        average.scaled_add(share, &effect);
        by_code.row_mut(level as usize).assign(&effect);
    }
    dummies.empty().into_iter().for_each(|level| by_code.row_mut(level as usize).assign(&average));
    let n_levels = predictor.schema().columns[column].levels.len();
    let slots = (0..n_levels).map(|code| code as f64).chain([UNSEEN, f64::NAN]);
    let mut table = Array2::from_elem((n_levels + 2, n_scores), f64::NAN);
    for (mut row, value) in table.rows_mut().into_iter().zip(slots) {
        let code = predictor.inputs.imputer.as_ref().map_or(value, |one| one.fill(column, value));
        if !code.is_nan() && code != UNSEEN {
            row.assign(&by_code.row(code as usize));
        }
    }
    Effect::Levels { column, table }
}
