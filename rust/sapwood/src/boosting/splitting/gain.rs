//! The one function that scores a split and says whether it is legal.

use crate::boosting::sums::{Sums, Units};

/// A gain of this share of the node's own score is only rounding.
const ROUNDING: f64 = 1e-28;

/// The Newton steps that a node's leaves may take, as gradient over Hessian in the tree's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::boosting) struct Bounds {
    pub(in crate::boosting) low: f64,
    pub(in crate::boosting) high: f64,
}

impl Bounds {
    pub(in crate::boosting) const NONE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// The best step within them.
    #[inline(always)]
    pub(in crate::boosting) fn step(self, gradient: f64, hessian: f64) -> f64 {
        let step = -gradient / hessian;
        let step = if step < self.low { self.low } else { step };
        if step > self.high { self.high } else { step }
    }
}

/// What monotone constraints ask of a split.
#[derive(Clone, Copy)]
pub(in crate::boosting) struct Monotone {
    pub(in crate::boosting) bounds: Bounds,
    /// 1 if the right side must be the higher, -1 if the left, and otherwise 0.
    pub(in crate::boosting) direction: f64,
}

struct FreeGain {
    /// The left side's gradient, less its share of the node's.
    excess: f64,
    denominator: f64,
    is_legal: bool,
}

/// Scores the splits of one node. All numbers are in the tree's [`Units`].
#[derive(Clone, Copy)]
pub(in crate::boosting) struct Scorer {
    pub(super) units: Units,
    pub(super) total: Sums,
    gradient: f64,
    pub(super) hessian: f64,
    pub(super) mean: f64,
    min_left: i64,
    max_left: i64,
}

impl Scorer {
    pub(in crate::boosting) fn new(units: Units, total: Sums, min_leaf: usize) -> Self {
        let (gradient, hessian) = (total.gradient(), units.hessian(total));
        let (min_left, max_left) = (min_leaf as i64, units.count(total) - min_leaf as i64);
        Self { units, total, gradient, hessian, mean: gradient / hessian, min_left, max_left }
    }

    /// The gain with no constraint as a fraction, and whether both sides have enough rows.
    /// `gradient` is that of `left`.
    #[inline(always)]
    fn free_gain(&self, left: Sums, gradient: f64) -> FreeGain {
        let (count, hessian) = (self.units.count(left), self.units.hessian(left));
        // Measured from the node's mean, so that a large common gradient hides no difference.
        let excess = gradient - self.mean * hessian;
        let denominator = hessian * (self.hessian - hessian);
        FreeGain {
            excess,
            denominator,
            is_legal: (count >= self.min_left) & (count <= self.max_left),
        }
    }

    /// True wherever [`Self::gain`] is at least `least`, and seldom elsewhere. It needs no division.
    #[inline(always)]
    pub(super) fn may_gain(&self, left: Sums, gradient: f64, least: f64) -> bool {
        let FreeGain { excess, denominator, is_legal } = self.free_gain(left, gradient);
        let least = least / self.hessian * (1.0 - 1e-12);
        is_legal & (excess * excess >= least * denominator)
    }

    /// Twice the fall in loss from sending `left` one way and the other rows the other, or zero if
    /// that is not allowed. Constraints never raise it.
    #[inline(always)]
    pub(super) fn gain(&self, left: Sums, monotone: Option<Monotone>) -> f64 {
        let FreeGain { excess, denominator, is_legal } = self.free_gain(left, left.gradient());
        let free = excess * excess * self.hessian / denominator;
        let Some(Monotone { bounds, direction }) = monotone else {
            return if is_legal { free } else { 0.0 };
        };
        let shortfall = |gradient: f64, hessian: f64| {
            let miss = bounds.step(gradient, hessian) + gradient / hessian;
            hessian * miss * miss
        };
        let (gradient, hessian) = (left.gradient(), self.units.hessian(left));
        let lost = shortfall(gradient, hessian)
            + shortfall(self.gradient - gradient, self.hessian - hessian)
            - shortfall(self.gradient, self.hessian);
        let bounded = free - if lost > 0.0 { lost } else { 0.0 };
        // A greater gradient on the left means a lower step there.
        if is_legal & (excess * direction >= 0.0) { bounded } else { 0.0 }
    }

    /// A split must gain more than the rounding of its sums could.
    pub(super) fn min_gain(&self) -> f64 {
        let count = self.units.count(self.total) as f64;
        let rounding_of_rows = 4.0 * count * (1.0 + self.mean * self.mean) / self.hessian;
        ROUNDING * self.gradient * self.mean + rounding_of_rows
    }

    /// Halves that are equal go left.
    pub(super) fn is_heavier(&self, left: Sums) -> bool {
        self.units.hessian(left) >= (0.5 - 1e-9) * self.hessian
    }
}
