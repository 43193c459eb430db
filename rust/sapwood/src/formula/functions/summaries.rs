//! Functions that sum up a column's training values. They pass over missing ones.

use super::Call;
use super::call::flag;
use crate::formula::binder::{Binder, Rows, unsound};
use crate::formula::operand::{Bound, Kind, Operand};
use crate::formula::spline::at_position;
use crate::numeric::normaliser;

/// A function that makes one number of the rising values.
pub(super) fn summary(
    call: &Call<'_>,
    binder: &mut Binder<'_>,
    statistic: fn(&[f64]) -> f64,
) -> Bound {
    let (values, [skips_missing]) = call.values_and(["na.rm"])?;
    flag(skips_missing, true)?;
    let [x] = values[..] else {
        let message =
            format!("{}() sums up one column; pmin() and pmax() compare several", call.name);
        return Err(call.fault(message).into());
    };
    let operand = binder.number(x)?;
    let study = |sorted: Vec<f64>| Ok(vec![statistic(&sorted)]);
    match binder.learn(call.expression, (&operand, x), Rows::OfPositiveWeight, study)?[..] {
        [value] => Ok(Operand::of_number(value)),
        _ => Err(unsound(call.expression).into()),
    }
}

pub(super) fn mean(sorted: &[f64]) -> f64 {
    // Taken about a middle value, so that the origin costs no digits.
    let middle = sorted[sorted.len() / 2];
    middle + sorted.iter().map(|value| value - middle).sum::<f64>() / sorted.len() as f64
}

pub(super) fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

pub(super) fn standard_deviation(sorted: &[f64]) -> f64 {
    spread_about(sorted, mean(sorted))
}

/// The root mean square of the distances from `centre`, with `n - 1` as the divisor.
fn spread_about(sorted: &[f64], centre: f64) -> f64 {
    let scale = normaliser(&[sorted[0] - centre, sorted[sorted.len() - 1] - centre]);
    let squares: f64 = sorted.iter().map(|value| ((value - centre) * scale).powi(2)).sum();
    (squares / (sorted.len() - 1) as f64).sqrt() / scale
}

pub(super) fn quantile(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let [x, shares, skips_missing] = call.matched(["x", "probs", "na.rm"])?;
    flag(skips_missing, true)?;
    let x = call.required(x, "a column")?;
    let operand = binder.number(x)?;
    let quartiles = vec![0.0, 0.25, 0.5, 0.75, 1.0];
    let shares = shares.map_or(Ok(quartiles), |shares| binder.constants(shares))?;
    if !shares.iter().all(|share| (0.0..=1.0).contains(share)) {
        return Err(call.fault("probs must be from 0 to 1").into());
    }
    let study = |sorted: Vec<f64>| {
        let last = (sorted.len() - 1) as f64;
        Ok(shares.iter().map(|share| at_position(&sorted, share * last)).collect())
    };
    let quantiles = binder.learn(call.expression, (&operand, x), Rows::OfPositiveWeight, study)?;
    if quantiles.len() != shares.len() {
        return Err(unsound(call.expression).into());
    }
    Ok(Operand::of_constants(Kind::Number, quantiles))
}

pub(super) fn scale(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let [x, centre, spread] = call.matched(["x", "center", "scale"])?;
    let x = call.required(x, "a column")?;
    let operand = binder.number(x)?;
    // `None` is to be learnt.
    let mut given = |argument, neutral: f64| match flag(argument, true) {
        Ok(is_learnt) => Ok((!is_learnt).then_some(neutral)),
        Err(_) => argument.map(|number| binder.constant(number)).transpose(),
    };
    let (centre, spread) = (given(centre, 0.0)?, given(spread, 1.0)?);
    let study = |sorted: Vec<f64>| {
        let centre = centre.unwrap_or_else(|| mean(&sorted));
        // R gives NaN for a constant. Left unscaled, one that a fold makes constant cannot break it.
        let learnt = || Some(spread_about(&sorted, centre)).filter(|&spread| spread > 0.0);
        Ok(vec![centre, spread.or_else(learnt).unwrap_or(1.0)])
    };
    match binder.learn(call.expression, (&operand, x), Rows::OfPositiveWeight, study)?[..] {
        [centre, spread] => {
            Ok(operand.mapped(Kind::Number, move |value| (value - centre) / spread))
        }
        _ => Err(unsound(call.expression).into()),
    }
}
