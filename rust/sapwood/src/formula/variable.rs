//! A variable: a column or an expression, which gives the model frame one or more adjacent columns.

use std::ops::Range;

use super::MAX_DEGREE;
use super::basis::Basis;
use super::binder::{Binder, Rows, unsound};
use super::frame::Purpose;
use super::functions::Call;
use super::levels::{Factor, is_stand_in, spelling};
use super::operand::{Kind, Operand};
use super::scope::{Origin, Scope};
use super::syntax::{Expression, Failure, Fault, Node, Operator};
use crate::{Column, ColumnKind, Error, Features, Value};

#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub(super) origin: Origin,
    pub(super) operand: Operand,
    /// Its position in the table, if it is a bare column.
    pub(super) column: Option<usize>,
}

impl Variable {
    pub(super) fn new(
        expression: &Expression,
        purpose: Purpose,
        binder: &mut Binder<'_>,
    ) -> Result<Self, Failure> {
        let origin = binder.scope.origin(expression)?;
        refuse_random_effect(expression, &binder.scope)?;
        let column = binder.scope.position(expression);
        let mut operand = match Call::of(expression, "offset") {
            Some(offset) => binder.number(offset.only_argument()?)?.with_kind(Kind::Number),
            None => binder.variable(expression)?,
        };
        operand.check_suits_rows(expression)?;
        if purpose == Purpose::Terms {
            if matches!(operand.kind, Kind::Logical) {
                operand = operand.with_kind(Kind::Factor(Factor::of_truth()));
            }
            // An ordered column gets dummies, as it does with no formula.
            if column.is_none() && operand.factor().is_some_and(|factor| factor.is_ordered) {
                operand.basis = Some(contrasts(&operand, expression, binder)?);
            }
        }
        Ok(Self { origin, operand, column })
    }

    /// A numeric column that the formula's text does not name.
    pub(super) fn indicator(position: usize, column: &Column) -> Self {
        Self {
            origin: Origin { label: column.name.clone(), sources: vec![position] },
            operand: Operand::of_column(position, column),
            column: Some(position),
        }
    }

    pub(super) fn width(&self) -> usize {
        self.operand.basis.as_ref().map_or(1, Basis::width)
    }

    /// Its columns in the model frame, under R's names.
    pub(super) fn frame_columns(&self, purpose: Purpose, raw: &[Column]) -> Vec<Column> {
        let label = &self.origin.label;
        let numbered = |suffix: String| Column::number(format!("{label}{suffix}"));
        match (&self.operand.kind, self.column) {
            (_, Some(position)) if purpose == Purpose::Columns => vec![raw[position].clone()],
            (Kind::Factor(factor), _) => {
                let as_in_r = |level: &Value| match level {
                    Value::Bool(_) => Value::Text(spelling(level)),
                    _ => level.clone(),
                };
                let mut codes = Column::category(label, factor.levels.iter().map(as_in_r));
                if factor.is_ordered && purpose == Purpose::Columns {
                    codes.kind = ColumnKind::Ordered;
                }
                let contrast = |degree: usize| match [".L", ".Q", ".C"].get(degree - 1) {
                    Some(&suffix) => numbered(suffix.to_owned()),
                    None => numbered(format!("^{degree}")),
                };
                std::iter::once(codes).chain((1..self.width()).map(contrast)).collect()
            }
            (Kind::Logical, _) => vec![Column::new(label, ColumnKind::Boolean)],
            (Kind::Number, _) if self.width() == 1 => vec![Column::number(label)],
            (Kind::Number, _) => {
                (1..=self.width()).map(|index| numbered(index.to_string())).collect()
            }
        }
    }

    /// Writes its columns for each of `rows` into the next of `outputs`. A row for which it has no
    /// usable value is left as it was if it `is_excused`, and is otherwise returned with the error.
    pub(super) fn fill<'c>(
        &self,
        (x, raw): (&Features<'_>, &[Column]),
        rows: Range<usize>,
        purpose: Purpose,
        is_excused: impl Fn(usize) -> bool,
        outputs: impl Iterator<Item = &'c mut [f64]>,
    ) -> Result<(), (usize, Error)> {
        let refuses_unseen = purpose == Purpose::Terms && self.operand.factor().is_some();
        for ((row, value), cells) in rows.clone().zip(self.operand.values(x, rows)).zip(outputs) {
            let fault = if value.is_nan() {
                if purpose == Purpose::Columns && self.origin.has_gap(x, row, raw) {
                    cells.fill(f64::NAN);
                    continue;
                }
                "is undefined"
            } else if value.is_infinite() {
                "is infinite"
            } else if refuses_unseen
                && self.operand.factor().and_then(|factor| factor.level(value)).is_none()
            {
                "has a level unseen in training"
            } else if let Some(basis) = &self.operand.basis {
                basis.evaluate(value, cells);
                if cells.iter().all(|cell| cell.is_finite()) {
                    continue;
                }
                cells.fill(0.0);
                "overflows"
            } else {
                cells[0] = value;
                continue;
            };
            if !is_excused(row) {
                return Err((row, self.origin.refusal(fault, x, row, raw)));
            }
        }
        Ok(())
    }
}

/// The polynomial contrasts of an ordered factor.
fn contrasts(
    operand: &Operand,
    expression: &Expression,
    binder: &mut Binder<'_>,
) -> Result<Basis, Failure> {
    let levels = operand.factor().map_or(&[][..], |factor| &factor.levels);
    let count_present = |counts: &[f64]| counts.iter().filter(|&&count| count > 0.0).count();
    let study = |codes: Vec<f64>| {
        let mut counts = vec![0.0; levels.len()];
        for code in codes.into_iter().filter(|&code| code >= 0.0) {
            counts.get_mut(code as usize).into_iter().for_each(|count| *count += 1.0);
        }
        if levels.iter().zip(&counts).any(|(level, &count)| count > 0.0 && is_stand_in(level)) {
            return Err("a missing value has no place in this order: use factor()".to_owned());
        }
        if count_present(&counts) > MAX_DEGREE + 1 {
            let limit = MAX_DEGREE + 1;
            return Err(format!(
                "this has more ordered levels than the limit of {limit}: use factor()"
            ));
        }
        Ok(counts)
    };
    let counts = binder.learn(expression, (operand, expression), Rows::OfPositiveWeight, study)?;
    if counts.len() != levels.len() || !(1..=MAX_DEGREE + 1).contains(&count_present(&counts)) {
        return Err(unsound(expression).into());
    }
    Ok(Basis::contrasts(&counts))
}

/// R's `lm` would take `(1 | school)` for a condition that always holds.
fn refuse_random_effect(variable: &Expression, scope: &Scope<'_>) -> Result<(), Fault> {
    if !matches!(&variable.node, Node::Chain(_, rest) if rest[0].0 == Operator::Or) {
        return Ok(());
    }
    let may_be_logical = |operand: &Expression| match &operand.node {
        Node::Name(_) => {
            scope.position(operand).is_some_and(|at| scope.columns[at].kind == ColumnKind::Boolean)
        }
        Node::Brackets(_) | Node::Call(..) => true,
        _ => operand.is_condition(),
    };
    if variable.operands().into_iter().all(may_be_logical) {
        return Ok(());
    }
    Err(variable.fault(
        "there are no random effects: add the group as a factor, or pass it as groups for clustered \
         errors. For 'or' between numbers, write I(a | b)",
    ))
}
