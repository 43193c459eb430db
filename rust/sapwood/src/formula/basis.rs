//! How one number becomes the columns of a variable, and what that learns from the training rows.

use super::polynomial::Polynomial;
use super::spline::{Spline, quantile_knots};
use crate::{MAX_LEVELS, Value};

/// What the formula asks for.
#[derive(Clone, Debug)]
pub(super) enum Form {
    /// A number, or the code of a declared level.
    Identity,
    Powers {
        degree: usize,
    },
    Polynomial {
        degree: usize,
    },
    Spline {
        knots: Knots,
        boundary: Option<[f64; 2]>,
    },
    /// A level for each distinct number.
    Levels,
}

#[derive(Clone, Debug)]
pub(super) enum Knots {
    AtQuantiles { count: usize },
    Given(Vec<f64>),
}

/// A [`Form`] with all that it has learnt.
#[derive(Clone, Debug)]
pub(crate) enum Basis {
    Identity,
    Powers {
        degree: usize,
    },
    Polynomial(Polynomial),
    Spline(Spline),
    /// Rising.
    Levels(Vec<f64>),
}

impl Form {
    pub(super) fn learns(&self) -> bool {
        !matches!(self, Self::Identity | Self::Powers { .. })
    }

    /// From the training values in rising order, if it [learns](Self::learns). An error is the cause.
    pub(super) fn learn(&self, mut sorted: Vec<f64>) -> Result<Basis, String> {
        match *self {
            Self::Identity => Ok(Basis::Identity),
            Self::Powers { degree } => Ok(Basis::Powers { degree }),
            Self::Polynomial { degree } => {
                let n_distinct = sorted.chunk_by(f64::eq).count();
                if n_distinct <= degree {
                    return Err(format!(
                        "degree {degree} needs more distinct values than the {n_distinct} in the data"
                    ));
                }
                Ok(Basis::Polynomial(Polynomial::new(&sorted, degree)))
            }
            Self::Spline { ref knots, boundary } => learn_spline(sorted, knots, boundary),
            Self::Levels => {
                sorted.dedup();
                if sorted.len() > MAX_LEVELS {
                    return Err(format!("this has more levels than the limit of {MAX_LEVELS}"));
                }
                Ok(Basis::Levels(sorted))
            }
        }
    }

    /// Whether `basis` could have been learnt for this form.
    pub(super) fn admits(&self, basis: &Basis) -> bool {
        match (self, basis) {
            (Self::Identity, Basis::Identity) => true,
            (Self::Powers { degree }, Basis::Powers { degree: other }) => degree == other,
            (Self::Polynomial { degree }, Basis::Polynomial(basis)) => basis.has_degree(*degree),
            (Self::Spline { knots, .. }, Basis::Spline(basis)) => {
                basis.width() == knots.count() + 1
            }
            (Self::Levels, Basis::Levels(levels)) => {
                (1..=MAX_LEVELS).contains(&levels.len()) && levels.is_sorted_by(|a, b| a < b)
            }
            _ => false,
        }
    }
}

impl Knots {
    fn count(&self) -> usize {
        match self {
            Self::AtQuantiles { count } => *count,
            Self::Given(knots) => knots.len(),
        }
    }
}

fn learn_spline(
    mut sorted: Vec<f64>,
    knots: &Knots,
    boundary: Option<[f64; 2]>,
) -> Result<Basis, String> {
    let [low, high] = boundary.unwrap_or([sorted[0], sorted[sorted.len() - 1]]);
    sorted.retain(|value| (low..=high).contains(value));
    let (interior, cause) = match knots {
        Knots::AtQuantiles { .. } if sorted.is_empty() => {
            return Err(format!("no value lies between the boundary knots, {low} and {high}"));
        }
        Knots::AtQuantiles { count } => (
            quantile_knots(&sorted, *count, [low, high]),
            "the values are too much alike to place knots",
        ),
        Knots::Given(knots) => (knots.clone(), "the knots must lie"),
    };
    Spline::new(&[&[low], &interior[..], &[high]].concat())
        .map(Basis::Spline)
        .ok_or_else(|| format!("{cause} strictly between the boundary knots, {low} and {high}"))
}

impl Basis {
    pub(super) fn width(&self) -> usize {
        match self {
            Self::Identity | Self::Levels(_) => 1,
            Self::Powers { degree } => *degree,
            Self::Polynomial(polynomial) => polynomial.means.len(),
            Self::Spline(spline) => spline.width(),
        }
    }

    /// Writes the columns for a finite `value`. An error says what is wrong with the value.
    pub(super) fn evaluate(&self, value: f64, outputs: &mut [f64]) -> Result<(), &'static str> {
        match self {
            Self::Identity => outputs[0] = value,
            Self::Powers { .. } => {
                outputs.iter_mut().zip(1..).for_each(|(output, power)| *output = value.powi(power));
            }
            Self::Polynomial(polynomial) => polynomial.evaluate(value, outputs),
            Self::Spline(spline) => spline.evaluate(value, outputs),
            Self::Levels(levels) => {
                let code = levels.partition_point(|&level| level < value);
                if levels.get(code) != Some(&value) {
                    return Err("has a level unseen in training");
                }
                outputs[0] = code as f64;
            }
        }
        if outputs.iter().all(|output| output.is_finite()) { Ok(()) } else { Err("overflows") }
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
