//! Counts of levels, pairs of levels, and arithmetic on two numbers. None reads the target.

use serde::{Deserialize, Serialize};

use super::Derived;
use crate::{Control, Dataset, MAX_LEVELS, Result};

/// A pair that fewer rows have says nothing that its two levels do not.
const MIN_PAIR_ROWS: usize = 2;
/// In a pair, a missing value is a level of its own.
pub(super) const MISSING_IN_PAIR: u32 = u32::MAX;

/// What is done to two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operation {
    /// The first plus the second.
    Sum,
    /// The first minus the second.
    Difference,
    /// The first over the second.
    Ratio,
}

impl Operation {
    pub(crate) const ALL: [Self; 3] = [Self::Sum, Self::Difference, Self::Ratio];

    pub(super) fn symbol(self) -> char {
        match self {
            Self::Sum => '+',
            Self::Difference => '-',
            Self::Ratio => '/',
        }
    }

    pub(super) fn apply(self, first: f64, second: f64) -> f64 {
        let result = match self {
            Self::Sum => first + second,
            Self::Difference => first - second,
            Self::Ratio => first / second,
        };
        if result.is_finite() { result } else { f64::NAN }
    }
}

pub(super) fn count(counts: &[u32], code: f64) -> f64 {
    match code {
        0.0.. => counts[code as usize].into(),
        _ if code.is_nan() => code,
        _ => 0.0,
    }
}

fn known(codes: [f64; 2]) -> Option<[u32; 2]> {
    let level = |code: f64| if code.is_nan() { MISSING_IN_PAIR } else { code as u32 };
    (!codes.iter().any(|&code| code < 0.0)).then(|| codes.map(level))
}

pub(super) fn pair(pairs: &[[u32; 2]], codes: [f64; 2]) -> f64 {
    known(codes)
        .and_then(|own| pairs.binary_search(&own).ok())
        .map_or(f64::NAN, |place| place as f64)
}

fn live_rows<'a>(data: &'a Dataset<'_>) -> impl Iterator<Item = usize> + 'a {
    (0..data.n_rows()).filter(|&row| data.weight(row) > 0.0)
}

/// By level, the rows of all shares.
pub(super) fn level_counts(
    data: &Dataset<'_>,
    column: usize,
    control: &Control,
) -> Result<Vec<u32>> {
    let mut counts = vec![0; data.schema.columns[column].levels.len()];
    let codes =
        live_rows(data).map(|row| data.features.get(row, column)).filter(|&code| code >= 0.0);
    codes.for_each(|code| counts[code as usize] += 1);
    control.added(counts)
}

pub(crate) fn counts_of(data: &Dataset<'_>, column: usize, control: &Control) -> Result<Derived> {
    Ok(Derived::Count { column, counts: level_counts(data, column, control)? })
}

pub(crate) fn pair_of(
    data: &Dataset<'_>,
    columns: [usize; 2],
    control: &Control,
) -> Result<Derived> {
    let codes = |row: usize| known(columns.map(|column| data.features.get(row, column)));
    // `MIN_PAIR_ROWS` of each pair are enough to tell the common ones, and keep messages small.
    let thinned = |mut all: Vec<[u32; 2]>| -> Vec<[u32; 2]> {
        all.sort_unstable();
        all.chunk_by(|a, b| a == b)
            .flat_map(|equal| equal.iter().take(MIN_PAIR_ROWS))
            .copied()
            .collect()
    };
    let all = control.across(
        || Ok(thinned(live_rows(data).filter_map(codes).collect())),
        |all, other| *all = thinned([&all[..], &other].concat()),
    )?;
    let common = all.chunk_by(|a, b| a == b).filter(|equal| equal.len() >= MIN_PAIR_ROWS);
    Ok(Derived::Pair { columns, pairs: common.map(|equal| equal[0]).take(MAX_LEVELS).collect() })
}
