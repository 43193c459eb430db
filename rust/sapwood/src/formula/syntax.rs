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
    Not(Box<Expression>),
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
    Modulo,
    Quotient,
    In,
    Compare(Comparison),
    And,
    Or,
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

    /// Whether its outermost operator gives true or false.
    pub(super) fn is_condition(&self) -> bool {
        match &self.node {
            Node::Not(_) => true,
            Node::Chain(_, rest) => match &rest[..] {
                [(Operator::Compare(_) | Operator::And | Operator::Or, _), ..] => true,
                // Between terms, `%in%` nests one in the other.
                [(Operator::In, set)] => set.is_set(),
                _ => false,
            },
            _ => false,
        }
    }

    /// Whether it is written as values are, such as `"a"`, `c(1, 2)` or `1:3`.
    fn is_set(&self) -> bool {
        match &self.node {
            Node::Number(_) | Node::Text(_) => true,
            Node::Call(function, _) => function == "c",
            Node::Negation(first) | Node::Brackets(first) | Node::Chain(first, _) => first.is_set(),
            _ => false,
        }
    }

    /// What it applies its operators or its function to, from left to right.
    pub(super) fn operands(&self) -> Vec<&Self> {
        match &self.node {
            Node::Dot | Node::Name(_) | Node::Number(_) | Node::Text(_) => Vec::new(),
            Node::Negation(inner) | Node::Not(inner) | Node::Brackets(inner) => vec![inner],
            Node::Chain(first, rest) => {
                std::iter::once(&**first).chain(rest.iter().map(|step| &step.1)).collect()
            }
            Node::Call(_, arguments) => arguments.iter().map(|argument| &argument.value).collect(),
        }
    }

    /// True or false, if it is a name for one.
    pub(super) fn flag(&self) -> Option<bool> {
        match self.column()? {
            "TRUE" | "True" | "T" => Some(true),
            "FALSE" | "False" | "F" => Some(false),
            _ => None,
        }
    }
}

pub(super) fn starts_name(character: char) -> bool {
    character.is_alphabetic() || matches!(character, '.' | '_')
}

pub(super) fn continues_name(character: char) -> bool {
    starts_name(character) || character.is_numeric()
}

/// Rust's `1.50e3` as C's `1.5e+03`.
pub(super) fn scientific(written: &str) -> String {
    let Some((digits, exponent)) = written.split_once('e') else { return written.to_owned() };
    let (sign, size) = exponent.strip_prefix('-').map_or(('+', exponent), |size| ('-', size));
    format!("{}e{sign}{size:0>2}", without_trailing_zeros(digits))
}

pub(super) fn without_trailing_zeros(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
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
            Node::Number(number) => {
                let (plain, scientific) = (number.to_string(), scientific(&format!("{number:e}")));
                out.write_str(if scientific.len() < plain.len() { &scientific } else { &plain })
            }
            Node::Text(text) => write!(out, "\"{text}\""),
            Node::Negation(inner) => write!(out, "-{inner}"),
            Node::Not(inner) => write!(out, "!{inner}"),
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
            Self::Modulo => "%%",
            Self::Quotient => "%/%",
            Self::In => " %in% ",
            Self::And => " & ",
            Self::Or => " | ",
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

/// Why an expression could not be bound to a table: its text is at fault, or something else is.
#[derive(Debug)]
pub(super) enum Failure {
    InText(Fault),
    Other(Error),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::InText(fault)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}
