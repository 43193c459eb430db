//! The splits that a screen cannot rule out.
//!
//! A screen's *score* is `sqrt(gain / node weight)` in its own units, computed in integers and
//! `f32`. Each screen states how far that can be from the truth, and every split within that
//! distance of the best is kept for float64 to decide.

/// Rounding each weighted residual by at most 1/2 moves any score by at most 1/2, since a gain is
/// a projection of the residuals. The rest covers `f32` subtraction of the rounded mean.
pub(super) const ROUNDING_ERROR: f32 = 0.51;

/// The score of what is no legal split. It is below every cutoff.
pub(super) const ILLEGAL: f32 = -1.0;

/// Covers the `f32` rounding of a score, which takes a few operations and a sum over classes.
const RELATIVE_ERROR: f32 = 1e-5;

/// What a screen's scores mean in one node.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scores {
    /// The most that one can be from the truth.
    pub(super) error: f32,
    /// The most that its square can be from the truth, besides.
    pub(super) error_in_square: f32,
    /// The squared score of a gain of 1.
    pub(super) per_gain: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Survivor {
    pub(crate) slot: u32,
    pub(crate) cut: i32,
    score: f32,
}

#[derive(Default)]
pub(crate) struct Shortlist {
    pub(crate) survivors: Vec<Survivor>,
    best: f32,
    error: f32,
    /// In squared scores.
    slack: Option<f32>,
}

impl Shortlist {
    /// Starts a node. The best split may trail others by `slack` in the gains that are scored.
    #[inline(always)]
    pub(crate) fn reset(&mut self, scores: Scores, slack: Option<f64>) {
        self.best = 0.0;
        self.error = scores.error;
        self.slack = slack.map(|slack| (slack * scores.per_gain) as f32);
        if scores.error_in_square > 0.0 {
            self.slack = Some(self.slack.unwrap_or(0.0) + 2.0 * scores.error_in_square);
        }
    }

    /// Notes that a legal split has this score.
    #[inline(always)]
    pub(crate) fn raise(&mut self, score: f32) {
        self.best = if score > self.best { score } else { self.best };
    }

    /// Below this, a score is neither the best nor tied with it.
    #[inline(always)]
    pub(crate) fn cutoff(&self) -> f32 {
        let cutoff = self.best * (1.0 - 2.0 * RELATIVE_ERROR) - 2.0 * self.error;
        let cutoff = if cutoff > 0.0 { cutoff } else { 0.0 };
        self.slack.map_or(cutoff, |slack| (cutoff * cutoff - slack).max(0.0).sqrt())
    }

    #[inline(always)]
    pub(crate) fn offer(&mut self, slot: usize, cut: i32, score: f32) {
        if score >= self.cutoff() {
            self.raise(score);
            self.survivors.push(Survivor { slot: slot as u32, cut, score });
        }
    }

    /// Leaves each split that still survives once, in the order that breaks ties.
    #[inline(always)]
    pub(crate) fn settle(&mut self) {
        if self.survivors.len() > 1 {
            let cutoff = self.cutoff();
            self.survivors.retain(|survivor| survivor.score >= cutoff);
            self.survivors.sort_unstable_by_key(|survivor| (survivor.slot, survivor.cut));
            self.survivors.dedup_by_key(|survivor| (survivor.slot, survivor.cut));
        }
    }
}
