//! The syntax tree of a formula, how R prints it, and faults that point into its text.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use crate::Error;

/// A range of bytes in the formula's text.
pub(super) type Span = Range<usize>;

#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub(super) node: Node,
    pub(super) span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    /// `.`: every column that the left side does not use.
    Dot,
    Name(String),
    Number(f64),
    Text(String),
    Negation(Box<Expression>),
    Brackets(Box<Expression>),
    /// Operators of equal precedence, applied from the left. It is flat, so that a long sum is
    /// not a deep tree.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    /// With at least one argument.
    Call(String, Vec<Argument>),
}

#[derive(Clone, Debug)]
pub(super) struct Argument {
    pub(super) name: Option<String>,
    pub(super) value: Expression,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Plus,
    Minus,
    Star,
    Slash,
    Colon,
    Caret,
    Compare(Comparison),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
}

impl Expression {
    pub(super) fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { span: self.span.clone(), message: message.into() }
    }

    /// The name, if this is a bare column.
    pub(super) fn column(&self) -> Option<&str> {
        if let Node::Name(name) = &self.node { Some(name) } else { None }
    }

    /// The name, if this is `factor(column, ...)`.
    pub(super) fn factor_column(&self) -> Option<&str> {
        match &self.node {
            Node::Call(function, arguments) if function == "factor" => arguments[0].value.column(),
            _ => None,
        }
    }

    /// Whether its value is true or false.
    pub(super) fn is_comparison(&self) -> bool {
        match &self.node {
            Node::Chain(_, rest) => matches!(rest[0].0, Operator::Compare(_)),
            Node::Brackets(inner) => inner.is_comparison(),
            Node::Call(function, arguments) => {
                function == "I" && arguments[0].value.is_comparison()
            }
            _ => false,
        }
    }

    /// Calls `visit` on each name of a column, from left to right.
    pub(super) fn for_each_name<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match &self.node {
            Node::Name(name) => visit(name),
            Node::Dot | Node::Number(_) | Node::Text(_) => {}
            Node::Negation(inner) | Node::Brackets(inner) => inner.for_each_name(visit),
            Node::Chain(first, rest) => {
                first.for_each_name(visit);
                rest.iter().for_each(|(_, operand)| operand.for_each_name(visit));
            }
            // Later arguments are settings, such as `raw = TRUE`.
            Node::Call(_, arguments) => {
                arguments.iter().take(1).for_each(|first| first.value.for_each_name(visit));
            }
        }
    }
}

pub(super) fn starts_name(character: char) -> bool {
    character.is_alphabetic() || matches!(character, '.' | '_')
}

pub(super) fn continues_name(character: char) -> bool {
    starts_name(character) || character.is_numeric()
}

/// As R deparses it, which is how variables are told apart and how terms are named.
impl Display for Expression {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match &self.node {
            Node::Dot => out.write_str("."),
            Node::Name(name)
                if name.starts_with(starts_name) && name.chars().all(continues_name) =>
            {
                out.write_str(name)
            }
            Node::Name(name) => write!(out, "`{name}`"),
            Node::Number(number) => write!(out, "{number}"),
            Node::Text(text) => write!(out, "\"{text}\""),
            Node::Negation(inner) => write!(out, "-{inner}"),
            Node::Brackets(inner) => write!(out, "({inner})"),
            Node::Chain(first, rest) => {
                first.fmt(out)?;
                rest.iter().try_for_each(|(operator, operand)| write!(out, "{operator}{operand}"))
            }
            Node::Call(function, arguments) => {
                let arguments: Vec<String> = arguments.iter().map(Argument::to_string).collect();
                write!(out, "{function}({})", arguments.join(", "))
            }
        }
    }
}

impl Display for Argument {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(out, "{name} = {}", self.value),
            None => self.value.fmt(out),
        }
    }
}

impl Display for Operator {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Plus => " + ",
            Self::Minus => " - ",
            Self::Star => " * ",
            Self::Slash => "/",
            Self::Colon => ":",
            Self::Caret => "^",
            Self::Compare(Comparison::Less) => " < ",
            Self::Compare(Comparison::AtMost) => " <= ",
            Self::Compare(Comparison::Greater) => " > ",
            Self::Compare(Comparison::AtLeast) => " >= ",
            Self::Compare(Comparison::Equal) => " == ",
            Self::Compare(Comparison::Unequal) => " != ",
        })
    }
}

/// Something wrong at one place in a formula.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) span: Span,
    pub(super) message: String,
}

impl Fault {
    /// The message, then the text around the place, with carets under it.
    pub(super) fn in_text(self, text: &str) -> Error {
        /// The characters shown before the place, and the most that are marked.
        const CONTEXT: usize = 40;
        let position = text[..self.span.start].chars().count();
        let n_marked = text[self.span].trim_end().chars().count().clamp(1, CONTEXT);
        let n_skipped = position.saturating_sub(CONTEXT);
        let excerpt: String = text
            .chars()
            .skip(n_skipped)
            .take(position - n_skipped + n_marked + CONTEXT)
            .map(|character| if character.is_control() { ' ' } else { character })
            .collect();
        Error::Parameter(format!(
            "formula, at character {}: {}\n    {excerpt}\n    {}{}",
            position + 1,
            self.message,
            " ".repeat(position - n_skipped),
            "^".repeat(n_marked)
        ))
    }
}
