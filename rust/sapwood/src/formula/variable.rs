//! A variable: a column or a call, which gives the model frame one or more adjacent columns.

use super::arguments::{self, matched};
use super::arithmetic::{Arithmetic, Scope, only_argument};
use super::basis::{Basis, Form, Knots, as_level};
use super::syntax::{Argument, Expression, Fault, Node, Span};
use super::{MAX_DEGREE, MAX_SPLINE_DF};
use crate::data::MissingValues;
use crate::{Column, ColumnKind, Error, Features, Result, Schema, Value};

#[derive(Clone, Debug)]
pub(super) struct Variable {
    /// As R prints it.
    pub(super) label: String,
    span: Span,
    pub(super) form: Form,
    kind: Kind,
    value: Arithmetic,
    /// The columns that `value` reads.
    sources: Vec<usize>,
}

#[derive(Clone, Debug)]
enum Kind {
    Numeric,
    /// A comparison, which is a factor as a boolean column is.
    Logical,
    /// With the argument `ref`, if there is one.
    Factor {
        reference: Option<Expression>,
    },
}

type Bound = std::result::Result<Variable, Fault>;

impl Variable {
    pub(super) fn new(expression: &Expression, scope: &Scope<'_>) -> Bound {
        match &expression.node {
            Node::Call(function, arguments) => match function.as_str() {
                "poly" => Self::polynomial(expression, arguments, scope),
                "ns" => Self::spline(expression, arguments, scope),
                "factor" => {
                    let [value, reference] = matched(function, arguments, ["x", "ref"])?;
                    Self::factor(expression, first(arguments, value)?, reference, scope)
                }
                "offset" => {
                    let value = only_argument(function, arguments, expression)?;
                    Self::numeric(expression, value, Form::Identity, scope)
                }
                _ => {
                    let kind =
                        if expression.is_comparison() { Kind::Logical } else { Kind::Numeric };
                    Ok(Self {
                        kind,
                        ..Self::numeric(expression, expression, Form::Identity, scope)?
                    })
                }
            },
            _ if declared_factor(expression, scope)?.is_some() => {
                Self::factor(expression, expression, None, scope)
            }
            _ => Self::numeric(expression, expression, Form::Identity, scope),
        }
    }

    pub(super) fn numeric(
        expression: &Expression,
        value: &Expression,
        form: Form,
        scope: &Scope<'_>,
    ) -> Bound {
        let value = Arithmetic::new(value, scope)?;
        let mut sources = Vec::new();
        value.list_columns(&mut sources);
        sources.sort_unstable();
        sources.dedup();
        let (label, span) = (expression.to_string(), expression.span.clone());
        Ok(Self { label, span, form, kind: Kind::Numeric, value, sources })
    }

    /// A numeric column that the formula's text does not name.
    pub(super) fn indicator(column: usize, name: &str) -> Self {
        Self {
            label: name.to_owned(),
            span: 0..0,
            form: Form::Identity,
            kind: Kind::Numeric,
            value: Arithmetic::Column(column),
            sources: vec![column],
        }
    }

    pub(super) fn fault(&self, message: String) -> Fault {
        Fault { span: self.span.clone(), message }
    }

    fn factor(
        expression: &Expression,
        value: &Expression,
        reference: Option<&Expression>,
        scope: &Scope<'_>,
    ) -> Bound {
        let kind = Kind::Factor { reference: reference.cloned() };
        let Some(column) = declared_factor(value, scope)? else {
            return Ok(Self { kind, ..Self::numeric(expression, value, Form::Levels, scope)? });
        };
        Ok(Self {
            label: expression.to_string(),
            span: expression.span.clone(),
            form: Form::Identity,
            kind,
            value: Arithmetic::Column(column),
            sources: vec![column],
        })
    }

    fn polynomial(call: &Expression, arguments: &[Argument], scope: &Scope<'_>) -> Bound {
        let [value, degree, raw] = matched("poly", arguments, ["x", "degree", "raw"])?;
        let degree = degree.map_or(Ok(1), |degree| arguments::count(degree, MAX_DEGREE))?;
        let is_raw = raw.map_or(Ok(false), arguments::boolean)?;
        let form = if is_raw { Form::Powers { degree } } else { Form::Polynomial { degree } };
        Self::numeric(call, first(arguments, value)?, form, scope)
    }

    fn spline(call: &Expression, arguments: &[Argument], scope: &Scope<'_>) -> Bound {
        let [value, df, knots, boundary] =
            matched("ns", arguments, ["x", "df", "knots", "Boundary.knots"])?;
        let knots = match (df, knots) {
            (Some(df), None) => {
                Knots::AtQuantiles { count: arguments::count(df, MAX_SPLINE_DF)? - 1 }
            }
            (None, Some(given)) => match arguments::sorted_numbers(given)? {
                knots if knots.len() < MAX_SPLINE_DF => Knots::Given(knots),
                _ => return Err(given.fault(format!("expected fewer than {MAX_SPLINE_DF} knots"))),
            },
            _ => return Err(call.fault("ns() needs either df or knots, as in ns(x, df = 4)")),
        };
        let pair = |given: &Expression| {
            let numbers = arguments::sorted_numbers(given)?;
            numbers.try_into().map_err(|_| given.fault("expected two numbers, as in c(0, 100)"))
        };
        let form = Form::Spline { knots, boundary: boundary.map(pair).transpose()? };
        Self::numeric(call, first(arguments, value)?, form, scope)
    }

    /// Its columns in the model frame, under R's names.
    pub(super) fn frame_columns(&self, basis: &Basis, raw: &[Column]) -> Vec<Column> {
        let name = self.label.clone();
        match (&self.kind, basis) {
            (_, Basis::Levels(levels)) => {
                vec![Column::category(name, levels.iter().copied().map(as_level))]
            }
            (Kind::Factor { .. }, _) if raw[self.sources[0]].is_categorical() => {
                vec![Column::category(name, raw[self.sources[0]].levels.clone())]
            }
            (Kind::Factor { .. } | Kind::Logical, _) => {
                vec![Column::category(name, ["FALSE", "TRUE"])]
            }
            _ if basis.width() == 1 => vec![Column::number(name)],
            _ => {
                (1..=basis.width()).map(|index| Column::number(format!("{name}{index}"))).collect()
            }
        }
    }

    /// The position among `levels` of the level that `ref` names.
    pub(super) fn reference(&self, levels: &[Value]) -> std::result::Result<Option<usize>, Fault> {
        let Kind::Factor { reference: Some(given) } = &self.kind else { return Ok(None) };
        arguments::level_position(given, levels).map(Some)
    }

    /// The columns that it reads, rising.
    pub(super) fn sources(&self) -> &[usize] {
        &self.sources
    }

    /// The finite number that its basis is given for one row of predictors.
    #[inline]
    pub(super) fn at(&self, x: &Features<'_>, row: usize, raw: &[Column]) -> Result<f64> {
        for &source in &self.sources {
            let (cell, column) = (x.get(row, source), &raw[source]);
            if !cell.is_finite() || (cell < 0.0 && column.is_categorical()) {
                let alone = Schema { columns: vec![column.clone()], ..Schema::unnamed(0) };
                alone.check_rows(&[cell], row, MissingValues::Refused)?;
            }
        }
        self.compute(x, row, raw)
    }

    /// As [`Self::at`], but a missing cell is reported as the cause of an undefined value.
    #[inline]
    pub(super) fn compute(&self, x: &Features<'_>, row: usize, raw: &[Column]) -> Result<f64> {
        match self.value.at(x, row) {
            value if value.is_nan() => Err(self.refusal("is undefined", x, row, raw)),
            value if value.is_infinite() => Err(self.refusal("is infinite", x, row, raw)),
            value => Ok(value),
        }
    }

    pub(super) fn refusal(
        &self,
        fault: &str,
        x: &Features<'_>,
        row: usize,
        raw: &[Column],
    ) -> Error {
        let describe = |&source: &usize| match x.get(row, source) {
            cell if cell.is_nan() => format!("'{}' is missing", raw[source].name),
            cell => format!("'{}' is {cell}", raw[source].name),
        };
        let cells: Vec<String> = self.sources.iter().take(5).map(describe).collect();
        let cause = if cells.is_empty() { "" } else { ", where " };
        Error::Data(format!(
            "{} {fault} in row {row}{cause}{}: drop that row, or change the formula",
            self.label,
            cells.join(" and ")
        ))
    }
}

/// The position of the categorical or boolean column that `expression` names, if it does.
fn declared_factor(
    expression: &Expression,
    scope: &Scope<'_>,
) -> std::result::Result<Option<usize>, Fault> {
    let Node::Name(name) = &expression.node else { return Ok(None) };
    let position = scope.position(name, expression)?;
    let column = &scope.columns[position];
    Ok((column.is_categorical() || column.kind == ColumnKind::Boolean).then_some(position))
}

/// The data of a call, which must come first so that its columns can be found before it is bound.
fn first<'a>(
    arguments: &'a [Argument],
    value: Option<&'a Expression>,
) -> std::result::Result<&'a Expression, Fault> {
    let first = &arguments[0].value;
    value.filter(|value| value.span == first.span).ok_or_else(|| first.fault("expected a column"))
}
