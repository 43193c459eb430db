//! What an expression stands for once it is bound to a table: constants, or a value for each row.

use std::fmt::{self, Debug, Formatter};
use std::ops::Range;
use std::sync::Arc;

use super::basis::Basis;
use super::levels::{Factor, as_level};
use super::syntax::{Expression, Failure, Fault};
use crate::{Column, ColumnKind, Features, Value};

pub(super) type Bound = Result<Operand, Failure>;

/// All its values are numbers, which its kind interprets. NaN is missing or undefined.
#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub(super) kind: Kind,
    /// How each number becomes several columns. Only a whole variable can have one.
    pub(super) basis: Option<Basis>,
    source: Source,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Number,
    /// 0 or 1.
    Logical,
    /// A level's position, or [`UNSEEN`](crate::UNSEEN). Text in quotes is a factor too.
    Factor(Factor),
}

type Compute = dyn Fn(&Features<'_>, Range<usize>) -> Vec<f64> + Send + Sync;

/// Gives the values of the input at a position.
pub(super) type Inputs<'a> = &'a dyn Fn(usize) -> Vec<f64>;

#[derive(Clone)]
enum Source {
    /// At least one.
    Constants(Vec<f64>),
    Rows(Arc<Compute>),
}

impl Debug for Source {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constants(values) => values.fmt(out),
            Self::Rows(_) => out.write_str("Rows"),
        }
    }
}

impl Operand {
    pub(super) fn of_constants(kind: Kind, values: Vec<f64>) -> Self {
        Self { kind, basis: None, source: Source::Constants(values) }
    }

    pub(super) fn of_number(number: f64) -> Self {
        Self::of_constants(Kind::Number, vec![number])
    }

    /// One constant for each of `levels`, in their order.
    pub(super) fn of_levels(levels: Vec<Value>) -> Self {
        let codes = (0..levels.len()).map(|code| code as f64).collect();
        Self::of_constants(Kind::Factor(Factor::new(levels)), codes)
    }

    pub(super) fn of_column(position: usize, column: &Column) -> Self {
        let kind = if column.is_categorical() {
            let is_ordered = column.kind == ColumnKind::Ordered;
            Kind::Factor(Factor { is_ordered, ..Factor::new(column.levels.clone()) })
        } else if column.kind == ColumnKind::Boolean {
            Kind::Logical
        } else {
            Kind::Number
        };
        Self::of_rows(kind, move |x, rows| rows.map(|row| x.get(row, position)).collect())
    }

    fn of_rows(
        kind: Kind,
        compute: impl Fn(&Features<'_>, Range<usize>) -> Vec<f64> + Send + Sync + 'static,
    ) -> Self {
        Self { kind, basis: None, source: Source::Rows(Arc::new(compute)) }
    }

    /// Computed from several `inputs`, whose values `compute` asks for one input at a time and gets
    /// at equal lengths. A single constant is repeated.
    pub(super) fn combined(
        at: &Expression,
        kind: Kind,
        inputs: Vec<Self>,
        compute: impl Fn(Inputs<'_>) -> Vec<f64> + Send + Sync + 'static,
    ) -> Bound {
        let constants: Option<Vec<&[f64]>> = inputs.iter().map(Self::constants).collect();
        let Some(constants) = constants else {
            inputs.iter().try_for_each(|input| input.check_suits_rows(at))?;
            return Ok(Self::of_rows(kind, move |x, rows| {
                compute(&|input| inputs[input].values(x, rows.clone()))
            }));
        };
        let length = constants.iter().map(|values| values.len()).max().unwrap_or(1);
        if constants.iter().any(|values| ![1, length].contains(&values.len())) {
            return Err(at.fault("these lists of values differ in length").into());
        }
        let repeated =
            |input: usize| constants[input].iter().copied().cycle().take(length).collect();
        Ok(Self::of_constants(kind, compute(&repeated)))
    }

    /// Each step combines the result so far with one more operand.
    pub(super) fn folded<Step: Fn(f64, f64) -> f64 + Send + Sync + 'static>(
        self,
        at: &Expression,
        kind: Kind,
        steps: Vec<(Step, Self)>,
    ) -> Bound {
        let (steps, others): (Vec<Step>, Vec<Self>) = steps.into_iter().unzip();
        let inputs = std::iter::once(self).chain(others).collect();
        Self::combined(at, kind, inputs, move |input| {
            let mut values = input(0);
            for (step, position) in steps.iter().zip(1..) {
                let pairs = values.iter_mut().zip(input(position));
                pairs.for_each(|(value, other)| *value = step(*value, other));
            }
            values
        })
    }

    pub(super) fn mapped(
        self,
        kind: Kind,
        map: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let map_all = move |values: Vec<f64>| values.into_iter().map(&map).collect();
        match self.source {
            Source::Constants(values) => Self::of_constants(kind, map_all(values)),
            Source::Rows(compute) => Self::of_rows(kind, move |x, rows| map_all(compute(x, rows))),
        }
    }

    /// Replaces each of a factor's levels by its entry in `table`, and an unseen one by `unseen`.
    pub(super) fn recoded(self, kind: Kind, table: Vec<f64>, unseen: f64) -> Self {
        self.mapped(kind, move |code| match code {
            _ if code < 0.0 => unseen,
            _ if code.is_nan() => code,
            _ => table.get(code as usize).copied().unwrap_or(f64::NAN),
        })
    }

    pub(super) fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub(super) fn with_basis(self, basis: Basis) -> Self {
        Self { kind: Kind::Number, basis: Some(basis), ..self }
    }

    pub(super) fn factor(&self) -> Option<&Factor> {
        if let Kind::Factor(factor) = &self.kind { Some(factor) } else { None }
    }

    /// Its values, if they depend on no row.
    pub(super) fn constants(&self) -> Option<&[f64]> {
        if let Source::Constants(values) = &self.source { Some(values) } else { None }
    }

    /// As [`Self::constants`], as the levels that they could name.
    pub(super) fn constant_levels(&self) -> Option<Vec<Value>> {
        let level = |&value: &f64| match &self.kind {
            _ if value.is_nan() => Value::Missing,
            Kind::Number => as_level(value),
            Kind::Logical => Value::Bool(value != 0.0),
            Kind::Factor(factor) => factor.level(value).cloned().unwrap_or(Value::Missing),
        };
        Some(self.constants()?.iter().map(level).collect())
    }

    /// R would recycle a list along the rows, which is never what was meant.
    pub(super) fn check_suits_rows(&self, at: &Expression) -> Result<(), Fault> {
        match self.constants() {
            Some([_, _, ..]) => Err(at.fault(
                "this needs one value for each row, not a list; to test for any of several values, \
                 use %in%",
            )),
            _ => Ok(()),
        }
    }

    /// The value in each of `rows`, if it [suits rows](Self::check_suits_rows).
    pub(super) fn values(&self, x: &Features<'_>, rows: Range<usize>) -> Vec<f64> {
        match &self.source {
            Source::Constants(values) => vec![values[0]; rows.len()],
            Source::Rows(compute) => compute(x, rows),
        }
    }
}
