//! R's operators within a variable: arithmetic, comparisons and logic.

use std::cmp::Ordering;

use super::MAX_VALUES;
use super::binder::{Binder, check_number};
use super::levels::spelling;
use super::operand::{Bound, Kind, Operand};
use super::syntax::{Comparison, Expression, Failure, Operator};

type Operation = fn(f64, f64) -> f64;
/// An operand, and the expression that it was bound from.
type Side<'a> = (Operand, &'a Expression);

/// Stands for a level of one factor that another lacks.
const NO_MATCH: f64 = -2.0;

pub(super) fn not(inner: &Expression, binder: &mut Binder<'_>) -> Bound {
    Ok(binder.number(inner)?.mapped(Kind::Logical, |value| truth(value, 0.0, Ordering::is_eq)))
}

pub(super) fn chain(
    whole: &Expression,
    first: &Expression,
    rest: &[(Operator, Expression)],
    binder: &mut Binder<'_>,
) -> Bound {
    let kind = match rest {
        [(Operator::Compare(comparison), second)] => {
            let sides = [(binder.operand(first)?, first), (binder.operand(second)?, second)];
            return compare(whole, *comparison, sides);
        }
        [(Operator::In, set)] => return is_in((binder.operand(first)?, first), set, binder),
        [(Operator::Colon, last)] => return sequence(whole, first, last, binder),
        [(Operator::And | Operator::Or, _), ..] => Kind::Logical,
        _ => Kind::Number,
    };
    let start = binder.number(first)?;
    let step = |(operator, operand): &(Operator, Expression)| {
        Ok((operation(*operator, whole)?, binder.number(operand)?))
    };
    start.folded(whole, kind, rest.iter().map(step).collect::<Result<_, Failure>>()?)
}

fn operation(operator: Operator, chain: &Expression) -> Result<Operation, Failure> {
    Ok(match operator {
        Operator::Plus => |a, b| a + b,
        Operator::Minus => |a, b| a - b,
        Operator::Star => |a, b| a * b,
        Operator::Slash => |a, b| a / b,
        Operator::Caret => f64::powf,
        Operator::Modulo => modulo,
        Operator::Quotient => |a, b| ((a - modulo(a, b)) / b).round(),
        // One side can decide these, though the other is missing.
        Operator::And => |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { unless_missing(a, b, 1.0) },
        Operator::Or => {
            |a, b| if a.abs() > 0.0 || b.abs() > 0.0 { 1.0 } else { unless_missing(a, b, 0.0) }
        }
        Operator::Compare(comparison) => comparing(comparison),
        Operator::Colon | Operator::In => {
            return Err(chain.fault("brackets must say which of these comes first").into());
        }
    })
}

/// With the sign of `b`, as in R.
fn modulo(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

pub(super) fn unless_missing(a: f64, b: f64, result: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { result }
}

fn comparing(comparison: Comparison) -> Operation {
    match comparison {
        Comparison::Less => |a, b| truth(a, b, Ordering::is_lt),
        Comparison::AtMost => |a, b| truth(a, b, Ordering::is_le),
        Comparison::Greater => |a, b| truth(a, b, Ordering::is_gt),
        Comparison::AtLeast => |a, b| truth(a, b, Ordering::is_ge),
        Comparison::Equal => |a, b| truth(a, b, Ordering::is_eq),
        Comparison::Unequal => |a, b| truth(a, b, Ordering::is_ne),
    }
}

/// 1 or 0, or NaN if either side is undefined.
fn truth(a: f64, b: f64, holds: fn(Ordering) -> bool) -> f64 {
    a.partial_cmp(&b).map_or(f64::NAN, |order| f64::from(holds(order)))
}

fn compare(whole: &Expression, comparison: Comparison, mut sides: [Side<'_>; 2]) -> Bound {
    let is_factor_of_rows =
        |side: &Side<'_>| side.0.factor().is_some() && side.0.constants().is_none();
    match sides.iter().position(is_factor_of_rows) {
        None => sides.iter().try_for_each(|(operand, at)| check_number(operand, at))?,
        Some(subject) => {
            let needs_order = !matches!(comparison, Comparison::Equal | Comparison::Unequal);
            sides.swap(0, subject);
            sides = on_one_scale(sides, needs_order)?;
            sides.swap(0, subject);
        }
    }
    let [(left, _), (right, _)] = sides;
    left.folded(whole, Kind::Logical, vec![(comparing(comparison), right)])
}

/// A factor and what it is compared with, as numbers that compare as their levels do.
fn on_one_scale<'a>(sides: [Side<'a>; 2], needs_order: bool) -> Result<[Side<'a>; 2], Failure> {
    let [(subject, subject_at), (other, other_at)] = sides;
    let factor = subject.factor().expect("the first side is a factor");
    if needs_order && !factor.is_ordered {
        let message = "these categories have no order: compare by ==, != or %in%, or give them one \
                       with ordered()";
        return Err(subject_at.fault(message).into());
    }
    let (scale, unseen, no_match) = if needs_order {
        (factor.ranks(), f64::NAN, f64::NAN)
    } else {
        ((0..factor.levels.len()).map(|code| code as f64).collect(), crate::UNSEEN, NO_MATCH)
    };
    let other = if let Some(levels) = other.constant_levels() {
        let place = |level| Ok(scale[factor.position(level, other_at)?]);
        let places = levels.iter().map(place).collect::<Result<_, Failure>>()?;
        Operand::of_constants(Kind::Number, places)
    } else if let Some(own) = other.factor() {
        let positions = factor.positions();
        let place = |level| positions.get(&spelling(level)).map_or(no_match, |&at| scale[at]);
        let places = own.levels.iter().map(place).collect();
        other.recoded(Kind::Number, places, f64::NAN)
    } else {
        return Err(other_at.fault("categories can only be compared with levels").into());
    };
    Ok([(subject.recoded(Kind::Number, scale, unseen), subject_at), (other, other_at)])
}

/// Unlike R's, it is missing where its left side is.
fn is_in((operand, _): Side<'_>, set: &Expression, binder: &mut Binder<'_>) -> Bound {
    let Some(factor) = operand.factor() else {
        let mut members: Vec<f64> = binder.constants(set)?;
        members.sort_by(f64::total_cmp);
        return Ok(operand.mapped(Kind::Logical, move |value| {
            let next = members.get(members.partition_point(|&member| member < value));
            unless_missing(value, value, f64::from(next == Some(&value)))
        }));
    };
    let positions = factor.positions();
    let mut is_member = vec![0.0; factor.levels.len()];
    for level in binder.levels(set)? {
        match positions.get(&spelling(&level)) {
            Some(&position) => is_member[position] = 1.0,
            // A range of numbers may well cover some that never occur. Other text is a misspelling.
            None if level.as_number().is_some()
                && factor.levels.iter().take(1).all(|first| first.as_number().is_some()) => {}
            None => return Err(factor.no_such_level(set).into()),
        }
    }
    Ok(operand.recoded(Kind::Logical, is_member, 0.0))
}

/// `first:last`, in steps of one.
fn sequence(
    whole: &Expression,
    first: &Expression,
    last: &Expression,
    binder: &mut Binder<'_>,
) -> Bound {
    let ends = [binder.operand(first)?, binder.operand(last)?];
    let end = |operand: &Operand| match operand.constants() {
        Some(&[number]) if operand.factor().is_none() && number.is_finite() => Some(number),
        _ => None,
    };
    let (Some(from), Some(to)) = (end(&ends[0]), end(&ends[1])) else {
        let message = "here ':' only makes a range of numbers, such as 1:5; multiply with '*', or \
                       cross factors with interaction()";
        return Err(whole.fault(message).into());
    };
    let n_steps = (to - from).abs().floor();
    if n_steps >= MAX_VALUES as f64 {
        return Err(whole
            .fault(format!("this has more values than the limit of {MAX_VALUES}"))
            .into());
    }
    let value = |step: usize| from + (step as f64).copysign(to - from);
    Ok(Operand::of_constants(Kind::Number, (0..=n_steps as usize).map(value).collect()))
}
