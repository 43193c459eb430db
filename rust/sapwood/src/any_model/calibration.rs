//! Maps a classifier's probabilities to calibrated ones, and those to a decision.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;

/// A map from the probability that a classifier gives a class to a calibrated one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Curve {
    /// A straight line in the log odds, `ln((p + floor) / (rest + floor))`, where `rest` is the sum
    /// of the other classes' probabilities.
    Sigmoid {
        /// Of the line.
        slope: f64,
        /// Of the line.
        intercept: f64,
        /// Above zero. It keeps the log odds finite at probabilities of 0 and 1.
        floor: f64,
    },
    /// Straight lines between knots, and level beyond the first and the last.
    Isotonic {
        /// The classifier's probability at each knot, rising strictly.
        x: Vec<f64>,
        /// The calibrated probability at each knot.
        y: Vec<f64>,
    },
}

impl Curve {
    fn check(&self) -> Result<()> {
        match self {
            Self::Sigmoid { slope, intercept, floor } => {
                let is_finite = [slope, intercept, floor].iter().all(|number| number.is_finite());
                ensure!(
                    is_finite && *floor > 0.0,
                    Parameter,
                    "a sigmoid curve needs finite numbers and a floor above 0"
                );
            }
            Self::Isotonic { x, y } => {
                let is_sized = !x.is_empty() && x.len() == y.len();
                let rises = x.is_sorted_by(|a, b| a < b) && x.iter().all(|x| x.is_finite());
                ensure!(
                    is_sized && rises && y.iter().all(|y| (0.0..=1.0).contains(y)),
                    Parameter,
                    "an isotonic curve needs knots that rise, each with a probability"
                );
            }
        }
        Ok(())
    }

    fn apply(&self, probability: f64, rest: f64) -> f64 {
        match self {
            Self::Sigmoid { slope, intercept, floor } => {
                // libm gives the same bits on every platform, as trees do. Two logarithms, since
                // the ratio can overflow.
                let log_odds = libm::log(probability + floor) - libm::log(rest + floor);
                1.0 / (1.0 + libm::exp(-(slope * log_odds + intercept)))
            }
            Self::Isotonic { x, y } => match x.partition_point(|&knot| knot <= probability) {
                0 => y[0],
                next if next == x.len() => y[next - 1],
                next => {
                    let share = (probability - x[next - 1]) / (x[next] - x[next - 1]);
                    y[next - 1] + share * (y[next] - y[next - 1])
                }
            },
        }
    }
}

/// Checks that there is one curve for two classes, and otherwise one for each.
pub(crate) fn check_curves(curves: &[Curve], n_classes: usize) -> Result<()> {
    ensure!(n_classes >= 2, Parameter, "calibration needs a classifier with at least 2 classes");
    let needed = if n_classes == 2 { 1 } else { n_classes };
    ensure!(
        curves.len() == needed,
        Parameter,
        "{n_classes} classes need {needed} calibration curve(s), not {}",
        curves.len()
    );
    curves.iter().try_for_each(Curve::check)
}

/// Calibrates one row of probabilities. A single curve is for the second of two classes.
pub(crate) fn calibrate(curves: &[Curve], probabilities: &mut [f64]) {
    if let ([curve], [first, second]) = (curves, &mut *probabilities) {
        *second = curve.apply(*second, *first);
        *first = 1.0 - *second;
        return;
    }
    // Beside the top class the rest is summed, since 1 less a probability near 1 has no digits left.
    let top = crate::model::first_maximum(&*probabilities);
    let beside_top: f64 = probabilities[..top].iter().chain(&probabilities[top + 1..]).sum();
    let total = beside_top + probabilities[top];
    for (class, (probability, curve)) in probabilities.iter_mut().zip(curves).enumerate() {
        let rest = if class == top { beside_top } else { total - *probability };
        *probability = curve.apply(*probability, rest);
    }
    let sum: f64 = probabilities.iter().sum();
    let uniform = 1.0 / curves.len() as f64;
    for probability in probabilities {
        *probability = if sum > 0.0 { *probability / sum } else { uniform };
    }
}

/// Predicts one of two classes wherever its probability is at or above a value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Threshold {
    /// From 0 to 1. The next float above 1 predicts the positive class nowhere.
    pub value: f64,
    /// The position of the positive class in [`Schema::classes`](crate::Schema::classes).
    pub positive: usize,
}

impl Threshold {
    pub(crate) fn check(&self, n_classes: usize) -> Result<()> {
        ensure!(n_classes == 2, Parameter, "a threshold needs 2 classes, not {n_classes}");
        ensure!(self.positive < 2, Parameter, "the positive class is not one of the classes");
        ensure!(
            (0.0..=1.0 + f64::EPSILON).contains(&self.value),
            Parameter,
            "threshold must be from 0 to 1, not {}",
            self.value
        );
        Ok(())
    }

    pub(crate) fn decide(&self, probabilities: &[f64]) -> usize {
        if probabilities[self.positive] >= self.value { self.positive } else { 1 - self.positive }
    }
}
