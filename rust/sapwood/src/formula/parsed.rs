//! A formula that has been parsed, but has met no table yet.

use std::collections::HashSet;

use super::expansion::Expansion;
use super::functions::{self, Call};
use super::scope::{constant, for_each_name};
use super::syntax::{Expression, Failure, Fault, Node, Operator};
use super::{MAX_LENGTH, parser};
use crate::error::ensure;
use crate::{Column, Error, Result};

/// A table has at least one column, so give one of this name to a formula that names none, such as
/// `y ~ 1`. It is never read.
pub const NO_COLUMN: &str = "(none)";

/// A parsed formula.
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    left: Option<Expression>,
    /// With the kept columns added.
    pub(super) right: Expression,
    pub(super) kept: Vec<String>,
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
        for side in left.iter().chain([&right]) {
            // This checks the name of each function.
            for_each_name(side, false, &mut |_, _| Ok(())).map_err(|fault| fault.in_text(text))?;
        }
        Ok(Self { text: text.to_owned(), left, right, kept: Vec::new() })
    }

    /// Also takes these columns as they are, whether or not the text lists them. It is for those
    /// that a model's parameters name, such as its `exposure`.
    #[must_use]
    pub fn keeping(mut self, columns: Vec<String>) -> Self {
        if columns.is_empty() {
            return self;
        }
        let span = self.right.span.clone();
        let added = |name: &String| {
            (Operator::Plus, Expression { node: Node::Name(name.clone()), span: span.clone() })
        };
        let node = Node::Chain(Box::new(self.right), columns.iter().map(added).collect());
        self.kept.extend(columns);
        Self { right: Expression { node, span }, ..self }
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
        if left.operands().len() > 1 { None } else { whole_column(left) }
    }

    /// Whether the left side is `cbind(successes, failures)`.
    pub fn response_has_trials(&self) -> bool {
        self.left.as_ref().is_some_and(|left| Call::of(left, "cbind").is_some())
    }

    /// The names of the columns that the left side reads, less any that R's constants have too.
    pub fn response_names(&self) -> Vec<&str> {
        let is_column = |name: &&Expression| {
            constant(name).is_none() || name.column() == self.response_column()
        };
        let mut seen = HashSet::new();
        let names = self.left_names().into_iter().filter(is_column).filter_map(Expression::column);
        names.filter(|name| seen.insert(*name)).collect()
    }

    /// The names of the columns that its offsets read.
    pub fn offset_names(&self) -> Vec<&str> {
        fn calls(expression: &Expression) -> Vec<&Expression> {
            match Call::of(expression, "offset") {
                Some(_) => vec![expression],
                None => expression.operands().into_iter().flat_map(calls).collect(),
            }
        }
        let names = calls(&self.right).into_iter().flat_map(names_in);
        names.filter(|name| constant(name).is_none()).filter_map(Expression::column).collect()
    }

    fn left_names(&self) -> Vec<&Expression> {
        self.left.iter().flat_map(names_in).collect()
    }

    pub(super) fn left(&self) -> Result<&Expression> {
        self.left
            .as_ref()
            .ok_or_else(|| Error::Parameter("the formula has no left side".to_owned()))
    }

    pub(super) fn expand(&self, columns: &[Column]) -> std::result::Result<Expansion, Fault> {
        let left: HashSet<&str> =
            self.left_names().into_iter().filter_map(Expression::column).collect();
        let names = columns.iter().map(|column| column.name.as_str());
        let dot: Vec<&str> =
            names.filter(|name| !left.contains(name) && *name != NO_COLUMN).collect();
        let expansion = Expansion::new(&self.right, &dot, &left)?;
        let response = self.response();
        let is_response = |variable: &&Expression| {
            let column = whole_column(variable);
            Some(variable.to_string()) == response
                || (column.is_some() && column == self.response_column())
        };
        let mut used = expansion.used_variables().into_iter().map(|at| &expansion.variables[at]);
        match used.find(is_response) {
            Some(variable) => Err(variable.fault("the left side cannot also be a predictor")),
            None => Ok(expansion),
        }
    }

    pub(super) fn error(&self, failure: impl Into<Failure>) -> Error {
        match failure.into() {
            Failure::InText(fault) => fault.in_text(&self.text),
            Failure::Other(error) => error,
        }
    }
}

/// The name, if this is a column or a factor made of one.
fn whole_column(expression: &Expression) -> Option<&str> {
    let Node::Call(name, arguments) = &expression.node else { return expression.column() };
    functions::find(name, expression).ok().filter(|function| function.makes_factor)?;
    arguments[0].value.column()
}

/// Each bare name that may be a column.
fn names_in(expression: &Expression) -> Vec<&Expression> {
    let mut names = Vec::new();
    let listed = for_each_name(expression, false, &mut |name, _| {
        names.push(name);
        Ok(())
    });
    listed.expect("parsing has found each function");
    names
}
