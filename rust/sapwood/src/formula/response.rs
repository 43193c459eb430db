//! The left side of a formula, which gives the target.

use super::Formula;
use super::binder::{Binder, Teacher};
use super::functions::Call;
use super::levels::spelling;
use super::operand::{Kind, Operand};
use super::scope::Origin;
use super::syntax::{Expression, Failure};
use crate::error::ensure;
use crate::runtime::parallel;
use crate::{Column, ColumnKind, Control, Features, Result, Value};

const BLOCK_ROWS: usize = 4096;

/// The left side of a formula in each row of a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// What the values are: numbers, booleans, or the positions of levels.
    pub column: Column,
    /// The target. For `cbind(successes, failures)` it is the share of successes, or 0 with no trials.
    pub values: Vec<f64>,
    /// For `cbind(successes, failures)`, their sum. Fit with it as the weights.
    pub trials: Option<Vec<f64>>,
    /// What functions such as `median` learnt, which [`Formula::response_again`] takes.
    pub learnt: Vec<Vec<f64>>,
}

impl Formula {
    /// The left side in a table with these `columns`. A row whose weight is zero may hold anything,
    /// and gets NaN where it has no value.
    pub fn response_in<'a>(
        &self,
        table: impl Into<Features<'a>>,
        columns: &[Column],
        weights: Option<&[f64]>,
    ) -> Result<Response> {
        let (x, control) = (&table.into(), &Control::new());
        self.read_left(x, columns, weights, Teacher::Rows { x, weights, control })
    }

    /// As [`Self::response_in`], for new rows: on the scale that was `learnt` from the training rows.
    pub fn response_again<'a>(
        &self,
        table: impl Into<Features<'a>>,
        columns: &[Column],
        weights: Option<&[f64]>,
        learnt: &[Vec<f64>],
    ) -> Result<Response> {
        self.read_left(&table.into(), columns, weights, Teacher::Saved(learnt))
    }

    /// The left side in each row of a table with these `columns`: the target to fit to. Counts in
    /// `cbind` are refused, since they need [`Response::trials`] too.
    pub fn response_values<'a>(
        &self,
        table: impl Into<Features<'a>>,
        columns: &[Column],
    ) -> Result<Vec<f64>> {
        let response = self.response_in(table, columns, None)?;
        ensure!(response.trials.is_none(), Parameter, "cbind() gives weights too: see response_in");
        Ok(response.values)
    }

    fn read_left(
        &self,
        x: &Features<'_>,
        columns: &[Column],
        weights: Option<&[f64]>,
        teacher: Teacher<'_>,
    ) -> Result<Response> {
        let (given, named) = (x.n_columns(), columns.len());
        ensure!(given == named, Data, "the table has {given} columns, and {named} names");
        let suits = weights.is_none_or(|weights| weights.len() == x.n_rows());
        ensure!(suits, Data, "there must be a weight for each row");
        let mut reader = Reader { x, weights, binder: Binder::new(columns, teacher) };
        reader.response(self.left()?).map_err(|failure| self.error(failure))
    }
}

struct Reader<'a> {
    x: &'a Features<'a>,
    weights: Option<&'a [f64]>,
    binder: Binder<'a>,
}

impl Reader<'_> {
    fn response(&mut self, left: &Expression) -> std::result::Result<Response, Failure> {
        let mut column = Column::number(left.to_string());
        let (values, trials) = if let Some(counts) = Call::of(left, "cbind") {
            let [successes, failures] = counts.values()[..] else {
                return Err(counts.fault("expected cbind(successes, failures)").into());
            };
            let (successes, failures) = (self.counts(successes)?, self.counts(failures)?);
            let trials: Vec<f64> = successes.iter().zip(failures).map(|(a, b)| a + b).collect();
            let share = |(successes, &trials): (&f64, &f64)| {
                if trials == 0.0 { 0.0 } else { successes / trials }
            };
            (successes.iter().zip(&trials).map(share).collect(), Some(trials))
        } else {
            let operand = self.binder.operand(left)?;
            match &operand.kind {
                Kind::Number => {}
                Kind::Logical => column.kind = ColumnKind::Boolean,
                Kind::Factor(factor) => {
                    // Class labels are all of one type.
                    let has_text = factor.levels.iter().any(|level| level.as_number().is_none());
                    let label = |level: &Value| {
                        if has_text { spelling(level).into() } else { level.clone() }
                    };
                    column = Column::category(column.name, factor.levels.iter().map(label));
                }
            }
            let is_factor = column.is_categorical();
            (
                self.values(&operand, left, is_factor.then_some("has a level unseen in training"))?,
                None,
            )
        };
        Ok(Response { column, values, trials, learnt: std::mem::take(&mut self.binder.learnt) })
    }

    fn counts(&mut self, expression: &Expression) -> std::result::Result<Vec<f64>, Failure> {
        let operand = self.binder.number(expression)?;
        self.values(&operand, expression, Some("is a negative count"))
    }

    /// `if_negative` is what is wrong with a value below zero, if anything is.
    fn values(
        &self,
        operand: &Operand,
        expression: &Expression,
        if_negative: Option<&str>,
    ) -> std::result::Result<Vec<f64>, Failure> {
        operand.check_suits_rows(expression)?;
        let (x, columns) = (self.x, self.binder.scope.columns);
        let origin: Origin = self.binder.scope.origin(expression)?;
        let blocks = parallel::blocks(0..x.n_rows(), BLOCK_ROWS);
        let mut values: Vec<f64> = blocks.flat_map(|rows| operand.values(x, rows)).collect();
        for (row, value) in values.iter_mut().enumerate() {
            let fault = if_negative.filter(|_| *value < 0.0);
            if value.is_finite() && fault.is_none() {
                continue;
            }
            if self.weights.is_none_or(|weights| weights[row] > 0.0) {
                return Err(Failure::Other(match fault {
                    Some(fault) => origin.refusal(fault, x, row, columns),
                    None => origin.not_finite(*value, x, row, columns),
                }));
            }
            *value = f64::NAN;
        }
        Ok(values)
    }
}
