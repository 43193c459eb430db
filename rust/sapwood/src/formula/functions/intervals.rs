//! `cut`: a factor whose levels are intervals of a number, under R's names.

use super::Call;
use super::call::flag;
use super::factors::with_labels;
use crate::Value;
use crate::formula::MAX_VALUES;
use crate::formula::binder::{Binder, Rows, unsound};
use crate::formula::levels::Factor;
use crate::formula::operand::{Bound, Kind, Operand};
use crate::formula::syntax::{Expression, Failure, scientific, without_trailing_zeros};

/// The most digits that are tried, to tell the breaks apart in the levels' names.
const MAX_DIGITS: usize = 12;

struct Intervals {
    /// Rising; at least two.
    breaks: Vec<f64>,
    /// Whether the first interval reaches down without end, and the last up. That is so where the
    /// training values set the break, or else a new row could fall outside.
    are_endless: [bool; 2],
    closes_right: bool,
    /// Whether the outermost open end is closed too.
    closes_all: bool,
}

pub(super) fn cut(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let parameters =
        ["x", "breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result"];
    let [x, breaks, labels, lowest, right, digits, ordered] = call.matched(parameters)?;
    let x = call.required(x, "a column")?;
    let operand = binder.number(x)?;
    let (breaks, are_endless) =
        find_breaks(call, (&operand, x), call.required(breaks, "breaks")?, binder)?;
    let (closes_right, closes_all) = (flag(right, true)?, flag(lowest, false)?);
    let intervals = Intervals { breaks, are_endless, closes_right, closes_all };
    let digits = digits.map_or(Ok(3), |digits| binder.count(digits, MAX_DIGITS))?;
    let factor = Factor::new(intervals.names(digits));
    let codes = operand.mapped(Kind::Number, move |value| intervals.code(value));
    let (codes, factor) = match labels {
        Some(labels) if labels.flag() == Some(false) => {
            return Ok(codes.mapped(Kind::Number, |code| code + 1.0));
        }
        Some(labels) => with_labels((codes, factor), binder.levels(labels)?, labels)?,
        None => (codes, factor),
    };
    Ok(codes.with_kind(Kind::Factor(Factor { is_ordered: flag(ordered, false)?, ..factor })))
}

/// The breaks, and whether the training values set the lowest and the highest.
fn find_breaks(
    call: &Call<'_>,
    x: (&Operand, &Expression),
    given: &Expression,
    binder: &mut Binder<'_>,
) -> Result<(Vec<f64>, [bool; 2]), Failure> {
    let n_learnt = binder.learnt.len();
    let mut breaks = binder.constants(given)?;
    let are_learnt = binder.learnt.len() > n_learnt;
    let mut training_range = || -> Result<[f64; 2], Failure> {
        let ends = |sorted: Vec<f64>| Ok(vec![sorted[0], sorted[sorted.len() - 1]]);
        let range = binder.learn(call.expression, x, Rows::OfPositiveWeight, ends)?;
        range.try_into().map_err(|_| unsound(call.expression).into())
    };
    let mut are_endless = [false; 2];
    if let [count] = breaks[..] {
        if count.fract() != 0.0 || !(2.0..=MAX_VALUES as f64).contains(&count) {
            let message =
                format!("expected breaks in c(), or a number of intervals from 2 to {MAX_VALUES}");
            return Err(given.fault(message).into());
        }
        (breaks, are_endless) = (even_breaks(training_range()?, count as usize), [true; 2]);
    } else {
        breaks.sort_by(f64::total_cmp);
        if are_learnt {
            let [least, most] = training_range()?;
            are_endless = [breaks[0] == least, breaks[breaks.len() - 1] == most];
        }
    }
    if !breaks.is_sorted_by(|a, b| a < b) {
        return Err(given.fault("the breaks are not distinct").into());
    }
    Ok((breaks, are_endless))
}

/// As in R, the outer breaks lie a thousandth of the range beyond it.
fn even_breaks([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    let range = [high - low, low.abs(), 1.0].into_iter().find(|&size| size != 0.0).unwrap_or(1.0);
    let outer = [low - range / 1000.0, high + range / 1000.0];
    let [from, to] = if low < high { [low, high] } else { outer };
    let step = (to - from) / count as f64;
    let inner = (1..count).map(|index| from + index as f64 * step);
    [outer[0]].into_iter().chain(inner).chain([outer[1]]).collect()
}

impl Intervals {
    /// The position of the interval that holds `value`, or NaN.
    fn code(&self, value: f64) -> f64 {
        let is_below = |&end: &f64| if self.closes_right { end < value } else { end <= value };
        let (n_below, last) = (self.breaks.partition_point(is_below), self.breaks.len() - 1);
        let reaches = |side: usize, end: usize| {
            self.are_endless[side] || (self.closes_all && value == self.breaks[end])
        };
        let is_inside = (n_below > 0 || reaches(0, 0)) && (n_below <= last || reaches(1, last));
        if is_inside && !value.is_nan() { (n_below.clamp(1, last) - 1) as f64 } else { f64::NAN }
    }

    fn names(&self, least_digits: usize) -> Vec<Value> {
        let count = self.breaks.len() - 1;
        // R pads "Inf" to the width of "-Inf".
        let infinity = if self.breaks[0] == f64::NEG_INFINITY { " Inf" } else { "Inf" };
        let written = |digits| -> Vec<String> {
            let write = |&end: &f64| match end {
                f64::INFINITY => infinity.to_owned(),
                f64::NEG_INFINITY => "-Inf".to_owned(),
                _ => significant(end + 0.0, digits),
            };
            self.breaks.iter().map(write).collect()
        };
        let are_distinct = |ends: &Vec<String>| ends.windows(2).all(|pair| pair[0] != pair[1]);
        let Some(ends) = (least_digits..=MAX_DIGITS).map(written).find(are_distinct) else {
            return (1..=count).map(|index| format!("Range_{index}").into()).collect();
        };
        let name = |index: usize| {
            let closes_left = !self.closes_right || (self.closes_all && index == 0);
            let closes_right = self.closes_right || (self.closes_all && index == count - 1);
            let (open, close) =
                (if closes_left { '[' } else { '(' }, if closes_right { ']' } else { ')' });
            format!("{open}{},{}{close}", ends[index], ends[index + 1]).into()
        };
        (0..count).map(name).collect()
    }
}

/// As C's `%g` writes a finite number.
fn significant(number: f64, digits: usize) -> String {
    let rounded = format!("{number:.*e}", digits - 1);
    let exponent = rounded.split_once('e').and_then(|parts| parts.1.parse::<i32>().ok());
    match exponent.filter(|exponent| (-4..digits as i32).contains(exponent)) {
        Some(exponent) => {
            let decimals = (digits as i32 - 1 - exponent) as usize;
            without_trailing_zeros(&format!("{number:.decimals$}")).to_owned()
        }
        None => scientific(&rounded),
    }
}
