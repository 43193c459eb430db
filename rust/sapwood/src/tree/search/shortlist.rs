//! The splits that a screen cannot rule out.
//!
//! A screen's *score* is `sqrt(gain / node weight)` in its own units, computed in integers and
//! `f32`. Each screen states how far that can be from the truth, and every split within that
//! distance of the best is kept for float64 to decide.

/// Covers the `f32` rounding of a score, which takes a few operations and a sum over classes.
const RELATIVE_ERROR: f32 = 1e-5;

#[derive(Clone, Copy)]
pub(super) struct Survivor {
    pub(super) lane: u32,
    pub(super) cut: i32,
    score: f32,
}

#[derive(Default)]
pub(super) struct Shortlist {
    pub(super) survivors: Vec<Survivor>,
    best: f32,
    error: f32,
}

impl Shortlist {
    /// Starts a node whose scores are within `error` of the truth.
    #[inline(always)]
    pub(super) fn reset(&mut self, error: f32) {
        (self.best, self.error) = (0.0, error);
    }

    /// Notes that a legal split has this score.
    #[inline(always)]
    pub(super) fn raise(&mut self, score: f32) {
        self.best = if score > self.best { score } else { self.best };
    }

    /// Below this, a score is neither the best nor tied with it. Illegal splits score below zero.
    #[inline(always)]
    pub(super) fn cutoff(&self) -> f32 {
        let cutoff = self.best * (1.0 - 2.0 * RELATIVE_ERROR) - 2.0 * self.error;
        if cutoff > 0.0 { cutoff } else { 0.0 }
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, lane: usize, cut: i32, score: f32) {
        if score >= self.cutoff() {
            self.raise(score);
            self.survivors.push(Survivor { lane: lane as u32, cut, score });
        }
    }

    /// Leaves each split that still survives once, in the order that breaks ties.
    #[inline(always)]
    pub(super) fn settle(&mut self) {
        if self.survivors.len() > 1 {
            let cutoff = self.cutoff();
            self.survivors.retain(|survivor| survivor.score >= cutoff);
            self.survivors.sort_unstable_by_key(|survivor| (survivor.lane, survivor.cut));
            self.survivors.dedup_by_key(|survivor| (survivor.lane, survivor.cut));
        }
    }
}
