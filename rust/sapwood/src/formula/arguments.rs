//! Matches the arguments of a call to its parameters, and reads those that are constants.

use super::syntax::{Argument, Expression, Fault, Node};
use crate::Value;

/// The argument for each of `parameters`: by name, and then by position, as in R.
pub(super) fn matched<'a, const N: usize>(
    function: &str,
    arguments: &'a [Argument],
    parameters: [&str; N],
) -> Result<[Option<&'a Expression>; N], Fault> {
    let mut slots = [None; N];
    let named = arguments.iter().filter(|argument| argument.name.is_some());
    let unnamed = arguments.iter().filter(|argument| argument.name.is_none());
    for Argument { name, value } in named.chain(unnamed) {
        let suits = |&slot: &usize| name.as_ref().is_none_or(|name| name == parameters[slot]);
        let Some(slot) = (0..N).filter(suits).find(|&slot| slots[slot].is_none()) else {
            return Err(value.fault(format!("{function}() takes {}", parameters.join(", "))));
        };
        slots[slot] = Some(value);
    }
    Ok(slots)
}

pub(super) fn number(expression: &Expression) -> Result<f64, Fault> {
    match &expression.node {
        Node::Number(number) if number.is_finite() => Ok(*number),
        Node::Negation(inner) => Ok(-number(inner)?),
        _ => Err(expression.fault("expected a number")),
    }
}

pub(super) fn count(expression: &Expression, max: usize) -> Result<usize, Fault> {
    match expression.node {
        Node::Number(count) if count.fract() == 0.0 && (1.0..=max as f64).contains(&count) => {
            Ok(count as usize)
        }
        _ => Err(expression.fault(format!("expected a whole number from 1 to {max}"))),
    }
}

/// One number or `c(...)`, in rising order.
pub(super) fn sorted_numbers(expression: &Expression) -> Result<Vec<f64>, Fault> {
    let mut numbers = match &expression.node {
        Node::Call(function, items) if function == "c" => {
            items.iter().map(|item| number(&item.value)).collect::<Result<_, _>>()?
        }
        _ => vec![number(expression)?],
    };
    numbers.sort_by(f64::total_cmp);
    Ok(numbers)
}

pub(super) fn boolean(expression: &Expression) -> Result<bool, Fault> {
    match &expression.node {
        Node::Name(name) if matches!(name.as_str(), "TRUE" | "True" | "T") => Ok(true),
        Node::Name(name) if matches!(name.as_str(), "FALSE" | "False" | "F") => Ok(false),
        _ => Err(expression.fault("expected TRUE or FALSE")),
    }
}

fn level(expression: &Expression) -> Result<Value, Fault> {
    if let Node::Text(text) = &expression.node {
        return Ok(Value::from(text.as_str()));
    }
    let value =
        number(expression).map(Value::Float).or_else(|_| boolean(expression).map(Value::Bool));
    value.map_err(|_| expression.fault("expected a level: a number, or text in quotes"))
}

/// The position among `levels` of the one that is `given`.
pub(super) fn level_position(given: &Expression, levels: &[Value]) -> Result<usize, Fault> {
    let wanted = level(given)?;
    // R's levels are text, so its users write `ref = "4"` for a number.
    let text = match &wanted {
        Value::Bool(_) => wanted.to_string().to_uppercase(),
        _ => wanted.to_string(),
    };
    let is_wanted = |level: &Value| level.compare(&wanted).is_eq() || level.to_string() == text;
    levels.iter().position(is_wanted).ok_or_else(|| {
        let some: Vec<String> = levels.iter().take(10).map(Value::quoted).collect();
        given.fault(format!("there is no such level; the levels begin {}", some.join(", ")))
    })
}
