//! The levels of a factor in a formula, and how values are matched to them.

use std::collections::HashMap;

use super::syntax::{Expression, Fault};
use crate::Value;

/// The levels that filling adds to a column, for its missing values and for all unseen ones.
const STAND_INS: [&str; 2] = ["(missing)", "(unseen)"];

#[derive(Clone, Debug)]
pub(super) struct Factor {
    pub(super) levels: Vec<Value>,
    pub(super) is_ordered: bool,
    /// The level that gets no dummy, if it is not the first.
    pub(super) reference: Option<usize>,
}

impl Factor {
    pub(super) fn new(levels: Vec<Value>) -> Self {
        Self { levels, is_ordered: false, reference: None }
    }

    pub(super) fn of_truth() -> Self {
        Self::new(vec![Value::Bool(false), Value::Bool(true)])
    }

    pub(super) fn level(&self, code: f64) -> Option<&Value> {
        self.levels.get(code as usize).filter(|_| code >= 0.0)
    }

    /// Each level's position by its [spelling].
    pub(super) fn positions(&self) -> HashMap<String, usize> {
        self.levels.iter().enumerate().rev().map(|(at, level)| (spelling(level), at)).collect()
    }

    /// The position of a level that the formula names `at` some place.
    pub(super) fn position(&self, wanted: &Value, at: &Expression) -> Result<usize, Fault> {
        // R's levels are text, so its users write "4" for a number.
        let text = spelling(wanted);
        let is_wanted = |level: &Value| {
            level.compare(wanted).is_eq() || spelling(level) == text || level.to_string() == text
        };
        self.levels.iter().position(is_wanted).ok_or_else(|| self.no_such_level(at))
    }

    pub(super) fn no_such_level(&self, at: &Expression) -> Fault {
        let some: Vec<String> = self.levels.iter().take(10).map(Value::quoted).collect();
        at.fault(format!("there is no such level; the levels begin {}", some.join(", ")))
    }

    /// Each level's place in the order, from 1. A stand-in has none, and gets NaN.
    pub(super) fn ranks(&self) -> Vec<f64> {
        let rank = |(level, rank): (&Value, u32)| {
            if is_stand_in(level) { f64::NAN } else { f64::from(rank) }
        };
        self.levels.iter().zip(1..).map(rank).collect()
    }
}

pub(super) fn is_stand_in(level: &Value) -> bool {
    matches!(level, Value::Text(text) if STAND_INS.contains(&text.as_str()))
}

/// A level as R writes it. Levels that are spelt alike are the same.
pub(super) fn spelling(level: &Value) -> String {
    match level {
        Value::Bool(true) => "TRUE".to_owned(),
        Value::Bool(false) => "FALSE".to_owned(),
        _ => level.to_string(),
    }
}

/// A number as a level, with no decimal point if it is whole.
pub(super) fn as_level(number: f64) -> Value {
    let whole = number as i64;
    if whole as f64 == number && whole != i64::MAX {
        Value::Int(whole)
    } else {
        Value::Float(number)
    }
}

/// The distinct `levels` in the order of their first occurrence, and the code of each among those.
pub(super) fn merged(levels: impl IntoIterator<Item = Value>) -> (Vec<Value>, Vec<f64>) {
    let mut distinct = Vec::new();
    let mut positions = HashMap::new();
    let code = |level: Value| {
        let position = positions.entry(spelling(&level)).or_insert_with(|| {
            distinct.push(level);
            distinct.len() - 1
        });
        *position as f64
    };
    let codes = levels.into_iter().map(code).collect();
    (distinct, codes)
}
