//! Breaks ties between splits whose gains differ only by rounding.

use super::keys::KeyedColumn;

/// Gains that differ by less than this share are tied, so that rounding does not decide.
const TIE: f64 = 1e-9;
/// A few roundings of the impurity. It ties gains that are all zero but for rounding.
const NOISE: f64 = 1e-15;

/// A split: keys below `cut` go left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub(crate) keyed: KeyedColumn,
    pub(crate) cut: i32,
}

/// Splits within rounding of the best so far, in the order that breaks ties. Each method takes the
/// node's impurity.
pub(crate) struct Finalists<T = Choice> {
    /// With their gains, which rise.
    splits: Vec<(T, f64)>,
}

impl<T> Default for Finalists<T> {
    fn default() -> Self {
        Self { splits: Vec::new() }
    }
}

/// The least gain that is tied with `best`.
#[inline(always)]
pub(super) fn min_tied(best: f64, impurity: f64) -> f64 {
    best - TIE * best - NOISE * impurity
}

impl<T: Copy> Finalists<T> {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.splits.clear();
    }

    #[inline(always)]
    pub(super) fn best_gain(&self) -> Option<f64> {
        self.splits.last().map(|&(_, gain)| gain)
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, split: T, gain: f64, impurity: f64) {
        match self.best_gain() {
            // A later split that is no better can never be the first of the tied.
            Some(best) if gain <= best => return,
            Some(best) if best < min_tied(gain, impurity) => self.clear(),
            _ => {}
        }
        self.splits.push((split, gain));
    }

    /// For a split that a screen left with no rival, so that its gain is never needed.
    #[inline(always)]
    pub(super) fn offer_unopposed(&mut self, split: T) {
        self.splits.push((split, 0.0));
    }

    /// Adds the finalists of later columns.
    pub(crate) fn merge(&mut self, later: &Self, impurity: f64) {
        later.splits.iter().for_each(|&(split, gain)| self.offer(split, gain, impurity));
    }

    #[inline(always)]
    pub(crate) fn winner(&self, impurity: f64) -> Option<T> {
        let needed = min_tied(self.best_gain()?, impurity);
        self.splits.iter().find(|&&(_, gain)| gain >= needed).map(|&(split, _)| split)
    }
}
