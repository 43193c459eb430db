//! Functions of each row's values, which learn nothing.

use super::Call;
use crate::formula::MAX_VALUES;
use crate::formula::binder::Binder;
use crate::formula::levels::{Factor, merged, spelling};
use crate::formula::operand::{Bound, Kind, Operand};
use crate::formula::operators::unless_missing;
use crate::formula::syntax::Failure;
use crate::{UNSEEN, Value};

pub(super) fn each(call: &Call<'_>, binder: &mut Binder<'_>, function: fn(f64) -> f64) -> Bound {
    Ok(binder.number(call.only_argument()?)?.mapped(Kind::Number, function))
}

pub(super) fn log(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let [x, base] = call.matched(["x", "base"])?;
    let x = binder.number(call.required(x, "a column")?)?;
    let Some(base) = base else { return Ok(x.mapped(Kind::Number, f64::ln)) };
    // These two are exact at the powers of their base.
    let logarithm = |x: f64, base: f64| match base {
        2.0 => x.log2(),
        10.0 => x.log10(),
        _ => x.ln() / base.ln(),
    };
    x.folded(call.expression, Kind::Number, vec![(logarithm, binder.number(base)?)])
}

/// `pmin` or `pmax`.
pub(super) fn extreme(
    call: &Call<'_>,
    binder: &mut Binder<'_>,
    pick: fn(f64, f64) -> f64,
) -> Bound {
    let (values, []) = call.values_and([])?;
    let first = binder.number(values[0])?;
    let pick = move |a, b| unless_missing(a, b, pick(a, b));
    let steps = values[1..].iter().map(|value| Ok((pick, binder.number(value)?)));
    first.folded(call.expression, Kind::Number, steps.collect::<Result<_, Failure>>()?)
}

/// Of a factor, as in R, the position of each level from 1.
pub(super) fn as_numeric(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let x = binder.operand(call.only_argument()?)?;
    Ok(match x.factor().map(Factor::ranks) {
        Some(ranks) => x.recoded(Kind::Number, ranks, f64::NAN),
        None => x.with_kind(Kind::Number),
    })
}

pub(super) fn if_else(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let [test, yes, no] = call.matched(["test", "yes", "no"])?;
    let needs = "a test and two values";
    let test = binder.number(call.required(test, needs)?)?;
    let yes = binder.operand(call.required(yes, needs)?)?;
    let no = binder.operand(call.required(no, needs)?)?;
    let (kind, yes, no) = match (&yes.kind, &no.kind) {
        (Kind::Factor(first), Kind::Factor(second)) => {
            let mut levels = [&first.levels[..], &second.levels].concat();
            levels.sort_by(Value::compare);
            let both = Factor::new(merged(levels).0);
            let positions = both.positions();
            let codes = |factor: &Factor| -> Vec<f64> {
                factor.levels.iter().map(|level| positions[&spelling(level)] as f64).collect()
            };
            let (first, second) = (codes(first), codes(second));
            let recoded = |operand: Operand, codes| operand.recoded(Kind::Number, codes, UNSEEN);
            (Kind::Factor(both), recoded(yes, first), recoded(no, second))
        }
        (Kind::Factor(_), _) | (_, Kind::Factor(_)) => {
            return Err(call.fault("ifelse() must give two numbers or two categories").into());
        }
        (Kind::Logical, Kind::Logical) => (Kind::Logical, yes, no),
        _ => (Kind::Number, yes, no),
    };
    Operand::combined(call.expression, kind, vec![test, yes, no], |input| {
        let choose = |(test, (yes, no)): (f64, (f64, f64))| {
            unless_missing(test, test, if test == 0.0 { no } else { yes })
        };
        input(0).into_iter().zip(input(1).into_iter().zip(input(2))).map(choose).collect()
    })
}

/// `c`, of constants. If any is text, all are levels.
pub(super) fn concatenate(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let mut levels = Vec::new();
    for value in call.values() {
        levels.extend(binder.levels(value)?);
        if levels.len() > MAX_VALUES {
            return Err(call
                .fault(format!("this has more values than the limit of {MAX_VALUES}"))
                .into());
        }
    }
    let are_logical = levels.iter().all(|level| matches!(level, Value::Bool(_)));
    Ok(match levels.iter().map(Value::as_number).collect() {
        Some(numbers) if are_logical => Operand::of_constants(Kind::Logical, numbers),
        Some(numbers) => Operand::of_constants(Kind::Number, numbers),
        None => Operand::of_levels(levels),
    })
}
