//! What the names in a formula refer to: the columns of a table, or else R's constants.

use std::collections::HashMap;

use super::functions;
use super::operand::{Kind, Operand};
use super::syntax::{Expression, Fault, Node};
use crate::{Column, Error, Features, FormulaError};

/// The columns of a table, by name.
pub(super) struct Scope<'a> {
    pub(super) columns: &'a [Column],
    positions: HashMap<&'a str, usize>,
}

/// One place at which an expression reads a column.
pub(super) struct Mention {
    pub(super) column: usize,
    /// Whether the column is only made a factor there.
    pub(super) is_as_factor: bool,
}

impl<'a> Scope<'a> {
    pub(super) fn new(columns: &'a [Column]) -> Self {
        let names = columns.iter().map(|column| column.name.as_str());
        Self { columns, positions: names.zip(0..).collect() }
    }

    /// The position of the column that `expression` is, if it is one.
    pub(super) fn position(&self, expression: &Expression) -> Option<usize> {
        self.positions.get(expression.column()?).copied()
    }

    /// What a bare name stands for.
    pub(super) fn operand(&self, name: &Expression) -> Result<Operand, Fault> {
        match self.position(name) {
            Some(position) => Ok(Operand::of_column(position, &self.columns[position])),
            None => constant(name).ok_or_else(|| self.no_such_column(name)),
        }
    }

    pub(super) fn no_such_column(&self, at: &Expression) -> Fault {
        const N_LISTED: usize = 12;
        let mut names: Vec<&str> =
            self.columns.iter().take(N_LISTED).map(|column| column.name.as_str()).collect();
        names.extend((self.columns.len() > N_LISTED).then_some("..."));
        let name = at.column().unwrap_or_default();
        at.fault(format!("there is no column '{name}'; the table has {}", names.join(", ")))
    }

    /// Where a variable reads columns, from left to right. It checks each name of a column or a
    /// function, and needs no column's kind.
    pub(super) fn mentions(&self, variable: &Expression) -> Result<Vec<Mention>, Fault> {
        if variable.column().is_some() && self.position(variable).is_none() {
            return Err(self.no_such_column(variable));
        }
        let mut mentions = Vec::new();
        for_each_name(variable, false, &mut |name, is_as_factor| {
            match self.position(name) {
                Some(column) => mentions.push(Mention { column, is_as_factor }),
                None if constant(name).is_some() => {}
                None => return Err(self.no_such_column(name)),
            }
            Ok(())
        })?;
        Ok(mentions)
    }

    /// How to word what is wrong with the value of `expression` in some row.
    pub(super) fn origin(&self, expression: &Expression) -> Result<Origin, Fault> {
        let mentions = self.mentions(expression)?;
        let mut sources: Vec<usize> = mentions.iter().map(|mention| mention.column).collect();
        sources.sort_unstable();
        sources.dedup();
        Ok(Origin { label: expression.to_string(), sources })
    }
}

/// Calls `visit` with each bare name that may be a column, and whether it is only made a factor.
pub(super) fn for_each_name<'e>(
    expression: &'e Expression,
    is_as_factor: bool,
    visit: &mut impl FnMut(&'e Expression, bool) -> Result<(), Fault>,
) -> Result<(), Fault> {
    match &expression.node {
        Node::Name(_) => visit(expression, is_as_factor),
        Node::Call(name, arguments) => {
            let function = functions::find(name, expression)?;
            // In `raw = T`, the name is no column even if the table has one.
            let mut read = arguments.iter().filter(|argument| {
                argument.name.as_ref().is_none_or(|name| name == "x")
                    || argument.value.flag().is_none()
            });
            read.try_for_each(|argument| {
                for_each_name(&argument.value, function.makes_factor, visit)
            })
        }
        _ => {
            expression.operands().into_iter().try_for_each(|part| for_each_name(part, false, visit))
        }
    }
}

pub(super) fn constant(name: &Expression) -> Option<Operand> {
    if let Some(flag) = name.flag() {
        return Some(Operand::of_constants(Kind::Logical, vec![f64::from(flag)]));
    }
    Some(Operand::of_number(match name.column()? {
        "pi" => std::f64::consts::PI,
        "Inf" => f64::INFINITY,
        _ => return None,
    }))
}

/// An expression as messages name it.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    /// As R prints it.
    pub(super) label: String,
    /// The columns that it reads, rising.
    pub(super) sources: Vec<usize>,
}

impl Origin {
    /// Whether a column that it reads is missing in `row`, or has a level that training did not see.
    pub(super) fn has_gap(&self, x: &Features<'_>, row: usize, columns: &[Column]) -> bool {
        self.sources.iter().any(|&source| {
            let cell = x.get(row, source);
            cell.is_nan() || (cell < 0.0 && columns[source].is_categorical())
        })
    }

    /// The error for a `value` that is not finite.
    pub(super) fn not_finite(
        &self,
        value: f64,
        x: &Features<'_>,
        row: usize,
        columns: &[Column],
    ) -> Error {
        self.refusal(if value.is_nan() { "is undefined" } else { "is infinite" }, x, row, columns)
    }

    pub(super) fn refusal(
        &self,
        fault: &str,
        x: &Features<'_>,
        row: usize,
        columns: &[Column],
    ) -> Error {
        let describe = |&source: &usize| {
            let (cell, column) = (x.get(row, source), &columns[source]);
            let shown = match column.levels.get(cell as usize) {
                _ if cell.is_nan() => "missing".to_owned(),
                Some(_) if cell < 0.0 => "unseen in training".to_owned(),
                Some(level) => level.quoted(),
                None => cell.to_string(),
            };
            format!("'{}' is {shown}", column.name)
        };
        let cells: Vec<String> = self.sources.iter().take(5).map(describe).collect();
        let lead = if cells.is_empty() { "" } else { ", where " };
        Error::Formula(FormulaError {
            fault: format!("{} {fault}", self.label),
            row,
            cause: format!("{lead}{}: drop that row, or change the formula", cells.join(" and ")),
            column: self.sources.first().map(|&source| columns[source].name.clone()),
        })
    }
}
