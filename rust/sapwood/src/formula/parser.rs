//! Parses a formula with R's precedence: `^`, then a sign, `:`, `%in%` and its like, `* /`,
//! `+ -`, comparisons, `!`, `&`, `|` and `~`.
//!
//! Each token takes the white space after it.

use winnow::ascii::{digit0, digit1};
use winnow::combinator::{
    alt, cut_err, delimited, eof, fail, not, opt, preceded, repeat, separated, terminated,
};
use winnow::error::{ContextError, ErrMode};
use winnow::stream::LocatingSlice;
use winnow::token::{one_of, take_till, take_while};
use winnow::{ModalResult, Parser};

use super::MAX_NESTING;
use super::syntax::{
    Argument, Comparison, Expression, Fault, Node, Operator, continues_name, starts_name,
};

type Input<'a> = LocatingSlice<&'a str>;
type Failure = ContextError<Expected>;
type Parsed<T> = ModalResult<T, Failure>;

#[derive(Clone, Copy, Debug)]
enum Expected {
    Token(&'static str),
    LessNesting,
}

/// The left side, if there is one, and the right side.
pub(super) fn parse(text: &str) -> Result<(Option<Expression>, Expression), Fault> {
    sides.parse(LocatingSlice::new(text)).map_err(|error| {
        let message = match error.inner().context().next() {
            Some(Expected::Token(token)) => format!("expected {token}"),
            Some(Expected::LessNesting) => {
                format!("the nesting is deeper than the limit of {MAX_NESTING}")
            }
            None => "this cannot be read".to_owned(),
        };
        Fault { span: error.char_span(), message }
    })
}

fn sides(input: &mut Input<'_>) -> Parsed<(Option<Expression>, Expression)> {
    const END: &str = "an operator or the end (a name with spaces or symbols goes in `backticks`)";
    spaces(input)?;
    let sides = if opt(token('~')).parse_next(input)?.is_some() {
        (None, any_of(input, 0)?)
    } else {
        let first = any_of(input, 0)?;
        match opt(token('~')).parse_next(input)? {
            Some(_) => (Some(first), any_of(input, 0)?),
            None => (None, first),
        }
    };
    required(eof, END).parse_next(input)?;
    Ok(sides)
}

fn any_of(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    chain(input, '|'.value(Operator::Or), |input| all_of(input, depth))
}

fn all_of(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    chain(input, '&'.value(Operator::And), |input| comparison(input, depth))
}

fn comparison(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    let left = sum(input, depth)?;
    let operator = alt((
        "<=".value(Comparison::AtMost),
        "<".value(Comparison::Less),
        ">=".value(Comparison::AtLeast),
        ">".value(Comparison::Greater),
        "==".value(Comparison::Equal),
        "!=".value(Comparison::Unequal),
    ));
    match opt(token(operator)).parse_next(input)? {
        Some(operator) => {
            Ok(chained(left, vec![(Operator::Compare(operator), sum(input, depth)?)]))
        }
        None => Ok(left),
    }
}

fn sum(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    let operator = alt(('+'.value(Operator::Plus), '-'.value(Operator::Minus)));
    chain(input, operator, |input| product(input, depth))
}

fn product(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    let operator = alt(('*'.value(Operator::Star), '/'.value(Operator::Slash)));
    chain(input, operator, |input| special(input, depth))
}

fn special(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    let operator = alt((
        "%in%".value(Operator::In),
        "%%".value(Operator::Modulo),
        "%/%".value(Operator::Quotient),
    ));
    chain(input, operator, |input| interaction(input, depth))
}

fn interaction(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    chain(input, ':'.value(Operator::Colon), |input| signed(input, depth))
}

fn chain<'a>(
    input: &mut Input<'a>,
    operator: impl Parser<Input<'a>, Operator, ErrMode<Failure>>,
    operand: impl Fn(&mut Input<'a>) -> Parsed<Expression>,
) -> Parsed<Expression> {
    let first = operand(input)?;
    let rest = repeat(0.., (token(operator), &operand)).parse_next(input)?;
    Ok(chained(first, rest))
}

fn chained(first: Expression, rest: Vec<(Operator, Expression)>) -> Expression {
    let Some((_, last)) = rest.last() else { return first };
    let span = first.span.start..last.span.end;
    Expression { node: Node::Chain(Box::new(first), rest), span }
}

/// Every recursion passes through here, one level deeper.
fn signed(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    if depth > MAX_NESTING {
        return cut_err(fail).context(Expected::LessNesting).parse_next(input);
    }
    match opt(token(one_of(['-', '+', '!'])).with_span()).parse_next(input)? {
        Some(('-', sign)) => {
            let inner = signed(input, depth + 1)?;
            let span = sign.start..inner.span.end;
            Ok(Expression { node: Node::Negation(Box::new(inner)), span })
        }
        // It may stand wherever a sign does, and reaches to the next `&` or `|`.
        Some(('!', sign)) => {
            let inner = comparison(input, depth + 1)?;
            let span = sign.start..inner.span.end;
            Ok(Expression { node: Node::Not(Box::new(inner)), span })
        }
        Some(_) => signed(input, depth + 1),
        None => power(input, depth),
    }
}

fn power(input: &mut Input<'_>, depth: usize) -> Parsed<Expression> {
    let base = operand(input, depth)?;
    if opt(token(alt(("^", "**")))).parse_next(input)?.is_none() {
        return Ok(base);
    }
    Ok(chained(base, vec![(Operator::Caret, signed(input, depth + 1)?)]))
}

fn operand<'a>(input: &mut Input<'a>, depth: usize) -> Parsed<Expression> {
    let inner = |input: &mut Input<'a>| any_of(input, depth + 1);
    let node = alt((
        token(number).map(Node::Number),
        quoted('`').map(Node::Name),
        alt((quoted('"'), quoted('\''))).map(Node::Text),
        delimited(token('('), inner, required(token(')'), "an operator or ')'"))
            .map(|inner| Node::Brackets(Box::new(inner))),
        |input: &mut Input<'a>| name_or_call(input, depth),
    ));
    required(node, "a column, a number, a function or '('")
        .with_span()
        .map(|(node, span)| Expression { node, span })
        .parse_next(input)
}

fn name_or_call<'a>(input: &mut Input<'a>, depth: usize) -> Parsed<Node> {
    let qualified =
        (identifier, "::", identifier).take().map(|name: &str| name.trim_end().to_owned());
    let name = alt((qualified, identifier)).parse_next(input)?;
    if opt(token('(')).parse_next(input)?.is_none() {
        return Ok(if name == "." { Node::Dot } else { Node::Name(name) });
    }
    let argument =
        (opt(terminated(identifier, token(('=', not('='))))), |input: &mut Input<'a>| {
            any_of(input, depth + 1)
        })
            .map(|(name, value)| Argument { name, value });
    let arguments = separated(1.., argument, token(',')).parse_next(input)?;
    required(token(')'), "an arithmetic operator, ',' or ')'").parse_next(input)?;
    Ok(Node::Call(name, arguments))
}

fn identifier(input: &mut Input<'_>) -> Parsed<String> {
    token((one_of(starts_name), take_while(0.., continues_name)).take())
        .map(str::to_owned)
        .parse_next(input)
}

/// With no sign, and no `inf` or `nan`, which are names.
fn number(input: &mut Input<'_>) -> Parsed<f64> {
    let digits = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    (digits, opt(exponent)).take().parse_to().parse_next(input)
}

fn quoted<'a>(quote: char) -> impl Parser<Input<'a>, String, ErrMode<Failure>> {
    let closing = required(token(quote), "a closing quote");
    preceded(quote, terminated(take_till(0.., quote), closing)).map(str::to_owned)
}

fn token<'a, T>(
    parser: impl Parser<Input<'a>, T, ErrMode<Failure>>,
) -> impl Parser<Input<'a>, T, ErrMode<Failure>> {
    terminated(parser, spaces)
}

fn spaces(input: &mut Input<'_>) -> Parsed<()> {
    take_while(0.., char::is_whitespace).void().parse_next(input)
}

fn required<'a, T>(
    parser: impl Parser<Input<'a>, T, ErrMode<Failure>>,
    expected: &'static str,
) -> impl Parser<Input<'a>, T, ErrMode<Failure>> {
    cut_err(parser).context(Expected::Token(expected))
}
