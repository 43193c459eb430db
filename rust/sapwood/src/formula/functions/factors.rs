//! Functions that make factors, and that order, name and cross their levels.

use super::Call;
use super::call::flag;
use crate::formula::binder::{Binder, Rows, unsound};
use crate::formula::levels::{Factor, as_level, is_stand_in, merged, spelling};
use crate::formula::operand::{Bound, Kind, Operand};
use crate::formula::operators::unless_missing;
use crate::formula::syntax::{Expression, Failure, Fault};
use crate::runtime::memory;
use crate::{MAX_LEVELS, UNSEEN, Value};

/// The codes of a factor, and its levels.
type Coded = (Operand, Factor);

fn joined((codes, factor): Coded) -> Bound {
    Ok(codes.with_kind(Kind::Factor(factor)))
}

/// `as.factor` or `as.ordered`.
pub(super) fn convert(call: &Call<'_>, binder: &mut Binder<'_>, is_ordered: bool) -> Bound {
    let (codes, factor) = as_factor(call, call.only_argument()?, binder)?;
    joined((codes, Factor { is_ordered, ..factor }))
}

/// `factor` or `ordered`. Beside R's arguments they take `ref`, the reference level.
pub(super) fn factor(call: &Call<'_>, binder: &mut Binder<'_>, is_ordered: bool) -> Bound {
    let [x, levels_at, labels, ordered, reference_at] =
        call.matched(["x", "levels", "labels", "ordered", "ref"])?;
    let x = call.required(x, "a column")?;
    let mut given = |at: Option<&Expression>| at.map(|at| binder.levels(at)).transpose();
    let (levels, reference, reference_at) = match (given(levels_at)?, given(reference_at)?) {
        // A factor of one level is of no use, so `factor(x, "a")` names the reference.
        (Some(levels), None) if levels.len() == 1 => (None, Some(levels), levels_at),
        (levels, reference) => (levels, reference, reference_at),
    };
    let mut coded = match levels {
        Some(levels) => with_levels(call, binder.operand(x)?, levels)?,
        None => as_factor(call, x, binder)?,
    };
    if let Some(labels) = labels {
        coded = with_labels(coded, binder.levels(labels)?, labels)?;
    }
    let (codes, mut factor) = coded;
    factor.is_ordered = flag(ordered, is_ordered)?;
    if let Some((reference, at)) = reference.zip(reference_at) {
        if factor.is_ordered {
            return Err(at.fault("an ordered factor has no reference level").into());
        }
        factor.reference = Some(factor.position(only_level(&reference, at)?, at)?);
    }
    joined((codes, factor))
}

/// Moves one level to the front. As in R, a number is a position if it can be one.
pub(super) fn relevel(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let [x, reference] = call.matched(["x", "ref"])?;
    let (x, at) = (call.required(x, "a column")?, call.required(reference, "ref")?);
    let (codes, Factor { mut levels, .. }) = as_factor(call, x, binder)?;
    let first = match only_level(&binder.levels(at)?, at)? {
        // R refuses a bare column of numbers, and there a number is more likely its value.
        &Value::Int(position)
            if (1..=levels.len() as i64).contains(&position)
                && (x.column().is_none() || levels[0].as_number().is_none()) =>
        {
            position as usize - 1
        }
        level => Factor::new(levels.clone()).position(level, at)?,
    };
    let moved = |code: usize| if code == first { 0 } else { code + usize::from(code < first) };
    let table = (0..levels.len()).map(|code| moved(code) as f64).collect();
    levels[..=first].rotate_right(1);
    joined((codes.recoded(Kind::Number, table, UNSEEN), Factor::new(levels)))
}

/// A level for each combination, with the first factor varying fastest. Those with no training rows
/// get no coefficient, so `drop` changes nothing.
pub(super) fn interaction(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let (values, [drop, separator]) = call.values_and(["drop", "sep"])?;
    flag(drop, false)?;
    let separator = match separator {
        Some(at) => spelling(only_level(&binder.levels(at)?, at)?),
        None => ".".to_owned(),
    };
    let (first, factor) = as_factor(call, values[0], binder)?;
    let mut names: Vec<String> = factor.levels.iter().map(spelling).collect();
    let mut steps = Vec::new();
    for value in &values[1..] {
        let (codes, factor) = as_factor(call, value, binder)?;
        let others: Vec<String> = factor.levels.iter().map(spelling).collect();
        let stride = names.len() as f64;
        names = crossed(call, &names, &separator, &others)?;
        let step = move |code: f64, other: f64| {
            let is_unseen = code < 0.0 || other < 0.0;
            unless_missing(code, other, if is_unseen { UNSEEN } else { code + stride * other })
        };
        steps.push((step, codes));
    }
    let factor = Factor::new(names.into_iter().map(Value::Text).collect());
    first.folded(call.expression, Kind::Factor(factor), steps)
}

fn crossed(
    call: &Call<'_>,
    names: &[String],
    separator: &str,
    others: &[String],
) -> Result<Vec<String>, Failure> {
    let n_levels = names.len().saturating_mul(others.len());
    if n_levels > MAX_LEVELS {
        return Err(call.fault(too_many_levels()).into());
    }
    let longest = |names: &[String]| names.iter().map(String::len).max().unwrap_or(0);
    let bytes = 2 * (size_of::<Value>() + longest(names) + separator.len() + longest(others));
    memory::reserve(n_levels as f64 * bytes as f64, || format!("naming {n_levels} levels"))?;
    let with = |other| names.iter().map(move |name| format!("{name}{separator}{other}"));
    Ok(others.iter().flat_map(with).collect())
}

fn too_many_levels() -> String {
    format!("this has more levels than the limit of {MAX_LEVELS}")
}

fn only_level<'a>(levels: &'a [Value], at: &Expression) -> Result<&'a Value, Fault> {
    if let [level] = levels { Ok(level) } else { Err(at.fault("expected one value")) }
}

/// `x` with the levels that it has, or else with one for each of its training values.
fn as_factor(call: &Call<'_>, x: &Expression, binder: &mut Binder<'_>) -> Result<Coded, Failure> {
    let operand = binder.operand(x)?;
    let level: fn(f64) -> Value = match &operand.kind {
        Kind::Factor(factor) => return Ok((operand.clone(), Factor::new(factor.levels.clone()))),
        Kind::Logical if x.column().is_some() => return Ok((operand, Factor::of_truth())),
        Kind::Logical => |value| Value::Bool(value != 0.0),
        Kind::Number => as_level,
    };
    let study = |mut sorted: Vec<f64>| {
        sorted.dedup();
        if sorted.len() > MAX_LEVELS { Err(too_many_levels()) } else { Ok(sorted) }
    };
    // The level of a row with no weight stays declared, as that of a categorical column does.
    let values = binder.learn(call.expression, (&operand, x), Rows::All, study)?;
    if !((1..=MAX_LEVELS).contains(&values.len()) && values.is_sorted_by(|a, b| a < b)) {
        return Err(unsound(call.expression).into());
    }
    let factor = Factor::new(values.iter().copied().map(level).collect());
    Ok((by_number(operand, values.into_iter().zip(0..).collect(), UNSEEN), factor))
}

/// Replaces each number by its code among the rising `pairs`, or if it has none by `absent`.
fn by_number(operand: Operand, pairs: Vec<(f64, u32)>, absent: f64) -> Operand {
    operand.mapped(Kind::Number, move |value| {
        match pairs.get(pairs.partition_point(|pair| pair.0 < value)) {
            _ if !value.is_finite() => f64::NAN,
            Some(&(level, code)) if level == value => code.into(),
            _ => absent,
        }
    })
}

/// With just these `levels`. Any other value is undefined.
fn with_levels(call: &Call<'_>, operand: Operand, mut levels: Vec<Value>) -> Result<Coded, Fault> {
    if merged(levels.iter().cloned()).0.len() < levels.len() {
        return Err(call.fault("a level is listed twice"));
    }
    let Some(own) = operand.factor() else {
        let number = |level: &Value| match spelling(level).as_str() {
            "TRUE" => Some(1.0),
            "FALSE" => Some(0.0),
            text => text.parse::<f64>().ok().filter(|number| number.is_finite()),
        };
        let numbers: Option<Vec<f64>> = levels.iter().map(number).collect();
        let numbers = numbers.ok_or_else(|| call.fault("the levels of numbers must be numbers"))?;
        let mut pairs: Vec<(f64, u32)> = numbers.into_iter().zip(0..).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        return Ok((by_number(operand, pairs, f64::NAN), Factor::new(levels)));
    };
    levels.extend(own.levels.iter().filter(|level| is_stand_in(level)).cloned());
    let factor = Factor::new(levels);
    let positions = factor.positions();
    let code = |level| positions.get(&spelling(level)).map_or(f64::NAN, |&code| code as f64);
    let table = own.levels.iter().map(code).collect();
    Ok((operand.recoded(Kind::Number, table, UNSEEN), factor))
}

/// Renames the levels. Those that get one label become one level.
pub(super) fn with_labels(
    (codes, factor): Coded,
    labels: Vec<Value>,
    at: &Expression,
) -> Result<Coded, Fault> {
    let n_levels = factor.levels.iter().filter(|level| !is_stand_in(level)).count();
    if labels.len() != n_levels {
        return Err(at.fault(format!("expected {n_levels} labels, one for each level")));
    }
    let mut labels = labels.into_iter();
    let renamed = |level: Value| if is_stand_in(&level) { Some(level) } else { labels.next() };
    let (levels, table) = merged(factor.levels.into_iter().filter_map(renamed));
    Ok((codes.recoded(Kind::Number, table, UNSEEN), Factor::new(levels)))
}
