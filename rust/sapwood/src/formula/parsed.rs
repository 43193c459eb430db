//! A formula that has been parsed, but has met no table yet.

use std::collections::HashSet;

use super::expansion::Expansion;
use super::syntax::{Expression, Fault, Node};
use super::{MAX_LENGTH, parser};
use crate::error::ensure;
use crate::{Column, Error, Result};

/// A parsed formula.
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    pub(super) left: Option<Expression>,
    pub(super) right: Expression,
}

impl Formula {
    /// Reads `left ~ right`, `~ right` or `right`. An error points at the place in the text.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(
            text.len() <= MAX_LENGTH,
            Parameter,
            "formula has {} bytes and the limit is {MAX_LENGTH}; '.' stands for all other columns",
            text.len()
        );
        let (left, right) = parser::parse(text).map_err(|fault| fault.in_text(text))?;
        Ok(Self { text: text.to_owned(), left, right })
    }

    /// The text that it was parsed from.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The left side as R prints it, if there is one.
    pub fn response(&self) -> Option<String> {
        self.left.as_ref().map(Expression::to_string)
    }

    /// The column that is the whole left side, bare or inside `factor()`. It may hold class labels.
    pub fn response_column(&self) -> Option<&str> {
        let left = self.left.as_ref()?;
        match &left.node {
            Node::Call(_, arguments) if arguments.len() == 1 => left.factor_column(),
            _ => left.column(),
        }
    }

    /// Whether the left side is a comparison, whose values 0 and 1 stand for false and true.
    pub fn response_is_boolean(&self) -> bool {
        self.left.as_ref().is_some_and(Expression::is_comparison)
    }

    /// The names of the columns that the left side reads.
    pub fn response_names(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let mut names = Vec::new();
        if let Some(left) = &self.left {
            left.for_each_name(&mut |name| names.extend(seen.insert(name).then_some(name)));
        }
        names
    }

    pub(super) fn expand(&self, columns: &[Column]) -> std::result::Result<Expansion, Fault> {
        let responses: HashSet<&str> = self.response_names().into_iter().collect();
        let names = columns.iter().map(|column| column.name.as_str());
        let dot: Vec<&str> = names.filter(|name| !responses.contains(name)).collect();
        let expansion = Expansion::new(&self.right, &dot)?;
        let response = self.response();
        let is_response = |variable: &&Expression| {
            let column = variable.column().or(variable.factor_column());
            Some(variable.to_string()) == response
                || (column.is_some() && column == self.response_column())
        };
        let mut used = expansion.used_variables().into_iter().map(|at| &expansion.variables[at]);
        match used.find(is_response) {
            Some(variable) => Err(variable.fault("the left side cannot also be a predictor")),
            None => Ok(expansion),
        }
    }

    pub(super) fn error(&self, fault: Fault) -> Error {
        fault.in_text(&self.text)
    }
}
