//! Binds expressions to the columns of a table, and lets functions learn from its training rows.
//!
//! Whatever a function learns is a list of numbers. A model file keeps those lists in the order in
//! which they were learnt, and loading binds the same text again and hands them back in turn.

use rayon::prelude::*;

use super::operand::{Bound, Kind, Operand};
use super::scope::Scope;
use super::syntax::{Expression, Failure, Fault, Node};
use super::{functions, operators};
use crate::runtime::{memory, parallel};
use crate::{Column, ColumnKind, Control, Features, Value};

const BLOCK_ROWS: usize = 4096;

/// Where functions get what they learn.
#[derive(Clone, Copy)]
pub(super) enum Teacher<'a> {
    Rows { x: &'a Features<'a>, weights: Option<&'a [f64]>, control: &'a Control },
    Saved(&'a [Vec<f64>]),
}

/// The rows that a function learns from. As in R, each counts once whatever its weight.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rows {
    OfPositiveWeight,
    All,
}

pub(super) struct Binder<'a> {
    pub(super) scope: Scope<'a>,
    teacher: Teacher<'a>,
    pub(super) learnt: Vec<Vec<f64>>,
}

impl<'a> Binder<'a> {
    pub(super) fn new(columns: &'a [Column], teacher: Teacher<'a>) -> Self {
        Self { scope: Scope::new(columns), teacher, learnt: Vec::new() }
    }

    /// A whole variable, which may have a basis.
    pub(super) fn variable(&mut self, expression: &Expression) -> Bound {
        if let Teacher::Rows { control, .. } = self.teacher {
            control.check()?;
        }
        match &expression.node {
            Node::Number(number) => Ok(Operand::of_number(*number)),
            Node::Text(text) => Ok(Operand::of_levels(vec![Value::from(text.as_str())])),
            Node::Name(_) => Ok(self.scope.operand(expression)?),
            Node::Dot => Err(expression.fault("expected a column or a number").into()),
            Node::Brackets(inner) => self.operand(inner),
            Node::Negation(inner) => Ok(self.number(inner)?.mapped(Kind::Number, |value| -value)),
            Node::Not(inner) => operators::not(inner, self),
            Node::Chain(first, rest) => operators::chain(expression, first, rest, self),
            Node::Call(name, arguments) => functions::call(expression, name, arguments, self),
        }
    }

    /// One value of any kind.
    pub(super) fn operand(&mut self, expression: &Expression) -> Bound {
        let operand = self.variable(expression)?;
        if self
            .scope
            .position(expression)
            .is_some_and(|at| self.scope.columns[at].kind == ColumnKind::Text)
        {
            let message =
                "this column is read as words, so it can only be listed: declare it categorical";
            return Err(expression.fault(message).into());
        }
        if operand.basis.is_some() {
            let message = "this makes several columns, so it can only be a term of the right side";
            return Err(expression.fault(message).into());
        }
        Ok(operand)
    }

    /// A number, or true or false as 1 or 0.
    pub(super) fn number(&mut self, expression: &Expression) -> Bound {
        let operand = self.operand(expression)?;
        check_number(&operand, expression)?;
        Ok(operand)
    }

    /// Numbers that depend on no one row, such as `c(1, 2)` or `median(x)`.
    pub(super) fn constants(&mut self, expression: &Expression) -> Result<Vec<f64>, Failure> {
        match self.number(expression)?.constants() {
            Some(values) if !values.iter().any(|value| value.is_nan()) => Ok(values.to_vec()),
            _ => Err(expression.fault("expected a number, or several in c()").into()),
        }
    }

    pub(super) fn constant(&mut self, expression: &Expression) -> Result<f64, Failure> {
        match self.constants(expression)?[..] {
            [value] if value.is_finite() => Ok(value),
            _ => Err(expression.fault("expected a number").into()),
        }
    }

    /// A whole number from 1 to `max`.
    pub(super) fn count(&mut self, expression: &Expression, max: usize) -> Result<usize, Failure> {
        match self.constant(expression)? {
            count if count.fract() == 0.0 && (1.0..=max as f64).contains(&count) => {
                Ok(count as usize)
            }
            _ => Err(expression.fault(format!("expected a whole number from 1 to {max}")).into()),
        }
    }

    /// Constants of any kind, as the levels that they name.
    pub(super) fn levels(&mut self, expression: &Expression) -> Result<Vec<Value>, Failure> {
        let levels = self.operand(expression)?.constant_levels();
        levels
            .ok_or_else(|| expression.fault("expected a level: a number, or text in quotes").into())
    }

    /// What `study` makes of the rising training values of `operand`, which is `expression` bound;
    /// or what it made of them when the model was fitted. There is at least one value, and none is
    /// missing. An error of `study` is the cause, and is shown at `call`.
    ///
    /// The result may come from a damaged file, so the caller checks it.
    pub(super) fn learn(
        &mut self,
        call: &Expression,
        (operand, expression): (&Operand, &Expression),
        rows: Rows,
        study: impl FnOnce(Vec<f64>) -> Result<Vec<f64>, String>,
    ) -> Result<Vec<f64>, Failure> {
        let numbers = match self.teacher {
            Teacher::Saved(saved) => {
                saved.get(self.learnt.len()).ok_or_else(|| unsound(call))?.clone()
            }
            Teacher::Rows { x, weights, control } => {
                let mut values = match operand.constants() {
                    Some(values) => {
                        values.iter().copied().filter(|value| value.is_finite()).collect()
                    }
                    None => {
                        let own =
                            self.training_values((operand, expression), rows, x, weights, control)?;
                        control.across(|| Ok(own), Vec::extend)?
                    }
                };
                if values.is_empty() {
                    return Err(expression.fault("this has only missing values").into());
                }
                values.par_sort_unstable_by(f64::total_cmp);
                study(values).map_err(|cause| call.fault(cause))?
            }
        };
        self.learnt.push(numbers.clone());
        Ok(numbers)
    }

    /// Rows with a gap are passed over here. Whether the model can use them is decided later.
    fn training_values(
        &self,
        (operand, expression): (&Operand, &Expression),
        rows: Rows,
        x: &Features<'_>,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<f64>, Failure> {
        let (origin, columns) = (self.scope.origin(expression)?, self.scope.columns);
        memory::reserve(32.0 * x.n_rows() as f64, || format!("learning from {}", origin.label))?;
        let mut values = Vec::with_capacity(x.n_rows());
        for block in parallel::blocks(0..x.n_rows(), BLOCK_ROWS) {
            control.check()?;
            for (row, value) in block.clone().zip(operand.values(x, block)) {
                let has_weight = weights.is_none_or(|weights| weights[row] > 0.0);
                if value.is_finite() {
                    values.extend((has_weight || rows == Rows::All).then_some(value));
                } else if has_weight && !origin.has_gap(x, row, columns) {
                    return Err(origin.not_finite(value, x, row, columns).into());
                }
            }
        }
        Ok(values)
    }
}

pub(super) fn check_number(operand: &Operand, expression: &Expression) -> Result<(), Fault> {
    let cause = match &expression.node {
        _ if operand.factor().is_none() => return Ok(()),
        Node::Name(name) => format!("column '{name}' holds categories, and this needs numbers"),
        _ if operand.constants().is_some() => "expected a column or a number".to_owned(),
        _ => "this is a factor, where numbers are needed".to_owned(),
    };
    Err(expression.fault(cause))
}

/// For saved numbers that `call` cannot have learnt.
pub(super) fn unsound(call: &Expression) -> Fault {
    call.fault("what was learnt does not suit this")
}
