//! Arithmetic on the numeric columns of one row.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::arguments::level_position;
use super::syntax::{Argument, Comparison, Expression, Fault, Node, Operator};
use crate::{Column, Features};

/// The columns of a table, by name.
pub(super) struct Scope<'a> {
    pub(super) columns: &'a [Column],
    positions: HashMap<&'a str, usize>,
    /// False if only the names are known, and every column passes for numbers.
    knows_kinds: bool,
}

impl<'a> Scope<'a> {
    pub(super) fn new(columns: &'a [Column]) -> Self {
        let names = columns.iter().map(|column| column.name.as_str());
        Self { columns, positions: names.zip(0..).collect(), knows_kinds: true }
    }

    /// For finding out which columns a formula reads, before any has been read.
    pub(super) fn of_names(columns: &'a [Column]) -> Self {
        Self { knows_kinds: false, ..Self::new(columns) }
    }

    pub(super) fn position(&self, name: &str, at: &Expression) -> Result<usize, Fault> {
        const N_LISTED: usize = 12;
        self.positions.get(name).copied().ok_or_else(|| {
            let mut names: Vec<&str> =
                self.columns.iter().take(N_LISTED).map(|column| column.name.as_str()).collect();
            names.extend((self.columns.len() > N_LISTED).then_some("..."));
            at.fault(format!("there is no column '{name}'; the table has {}", names.join(", ")))
        })
    }
}

type Operation = fn(f64, f64) -> f64;

#[derive(Clone, Debug)]
pub(super) enum Arithmetic {
    Column(usize),
    Number(f64),
    Call(fn(f64) -> f64, Box<Self>),
    Chain(Box<Self>, Vec<(Operation, Self)>),
}

impl Arithmetic {
    pub(super) fn new(expression: &Expression, scope: &Scope<'_>) -> Result<Self, Fault> {
        let bind = |inner| Self::new(inner, scope).map(Box::new);
        Ok(match &expression.node {
            Node::Number(number) => Self::Number(*number),
            Node::Name(name) => {
                let column = scope.position(name, expression)?;
                if scope.columns[column].is_categorical() {
                    let cause = format!("column '{name}' holds categories, and this needs numbers");
                    return Err(expression.fault(cause));
                }
                Self::Column(column)
            }
            Node::Brackets(inner) => Self::new(inner, scope)?,
            Node::Negation(inner) => Self::Call(|value| -value, bind(inner)?),
            Node::Call(name, arguments) => {
                let function = function(name, expression)?;
                Self::Call(function, bind(only_argument(name, arguments, expression)?)?)
            }
            Node::Chain(first, rest) => {
                if let [
                    (operator @ Operator::Compare(Comparison::Equal | Comparison::Unequal), level),
                ] = &rest[..]
                    && let Some(name) = first.column()
                    && let column = scope.position(name, first)?
                    && scope.columns[column].is_categorical()
                {
                    let code =
                        Self::Number(level_position(level, &scope.columns[column].levels)? as f64);
                    let step = (operation(*operator, expression)?, code);
                    return Ok(Self::Chain(Box::new(Self::Column(column)), vec![step]));
                }
                let step = |(operator, operand): &(Operator, Expression)| {
                    Ok((operation(*operator, expression)?, Self::new(operand, scope)?))
                };
                Self::Chain(bind(first)?, rest.iter().map(step).collect::<Result<_, Fault>>()?)
            }
            // It may be a level, of a column that turns out to be categorical.
            Node::Text(_) if !scope.knows_kinds => Self::Number(f64::NAN),
            Node::Dot | Node::Text(_) => {
                return Err(expression.fault("expected a column or a number"));
            }
        })
    }

    pub(super) fn at(&self, x: &Features<'_>, row: usize) -> f64 {
        match self {
            Self::Column(column) => x.get(row, *column),
            Self::Number(number) => *number,
            Self::Call(function, inner) => function(inner.at(x, row)),
            Self::Chain(first, rest) => rest.iter().fold(first.at(x, row), |value, step| {
                let (operation, operand) = step;
                operation(value, operand.at(x, row))
            }),
        }
    }

    /// Adds the columns that it reads.
    pub(super) fn list_columns(&self, columns: &mut Vec<usize>) {
        match self {
            Self::Column(column) => columns.push(*column),
            Self::Number(_) => {}
            Self::Call(_, inner) => inner.list_columns(columns),
            Self::Chain(first, rest) => {
                first.list_columns(columns);
                rest.iter().for_each(|(_, operand)| operand.list_columns(columns));
            }
        }
    }
}

pub(super) fn only_argument<'a>(
    function: &str,
    arguments: &'a [Argument],
    call: &Expression,
) -> Result<&'a Expression, Fault> {
    match arguments {
        [Argument { name: None, value }] => Ok(value),
        _ => Err(call.fault(format!("{function}() takes one argument, with no name"))),
    }
}

fn function(name: &str, call: &Expression) -> Result<fn(f64) -> f64, Fault> {
    Ok(match name {
        "I" => |value| value,
        "log" => f64::ln,
        "log1p" => f64::ln_1p,
        "exp" => f64::exp,
        "sqrt" => f64::sqrt,
        "poly" | "ns" | "factor" | "offset" => {
            return Err(call.fault(format!("{name}() can only be a term of the right side")));
        }
        _ => {
            return Err(call.fault(format!(
                "there is no function '{name}'; the functions are log, log1p, exp, sqrt, I, poly, \
                 ns, factor and offset"
            )));
        }
    })
}

fn operation(operator: Operator, chain: &Expression) -> Result<Operation, Fault> {
    Ok(match operator {
        Operator::Plus => |a, b| a + b,
        Operator::Minus => |a, b| a - b,
        Operator::Star => |a, b| a * b,
        Operator::Slash => |a, b| a / b,
        Operator::Caret => f64::powf,
        Operator::Compare(Comparison::Less) => |a, b| truth(a, b, Ordering::is_lt),
        Operator::Compare(Comparison::AtMost) => |a, b| truth(a, b, Ordering::is_le),
        Operator::Compare(Comparison::Greater) => |a, b| truth(a, b, Ordering::is_gt),
        Operator::Compare(Comparison::AtLeast) => |a, b| truth(a, b, Ordering::is_ge),
        Operator::Compare(Comparison::Equal) => |a, b| truth(a, b, Ordering::is_eq),
        Operator::Compare(Comparison::Unequal) => |a, b| truth(a, b, Ordering::is_ne),
        Operator::Colon => return Err(chain.fault("':' is not arithmetic; multiply with '*'")),
    })
}

/// 1 or 0, or NaN if either side is undefined.
fn truth(a: f64, b: f64, holds: fn(Ordering) -> bool) -> f64 {
    a.partial_cmp(&b).map_or(f64::NAN, |order| f64::from(holds(order)))
}
