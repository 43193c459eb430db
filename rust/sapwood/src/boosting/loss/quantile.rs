use super::{LinkKind, LossFunction, Observations};
use crate::Result;

/// The pinball loss. It has no curvature, so splits follow the gradient, and each leaf takes the
/// quantile of its own residuals.
pub(super) struct Quantile {
    level: f64,
    /// What the reported loss is multiplied by.
    factor: f64,
}

impl Quantile {
    pub(super) const ABSOLUTE_ERROR: Self = Self { level: 0.5, factor: 2.0 };

    pub(super) fn new(level: f64) -> Self {
        Self { level, factor: 1.0 }
    }
}

/// The value that minimises the pinball loss of pairs of a value and a weight; the middle one, if
/// a whole interval does.
pub(in crate::boosting) fn weighted_quantile(weighted: &mut [(f64, f64)], level: f64) -> f64 {
    let needed = level * weighted.iter().map(|&(_, weight)| weight).sum::<f64>();
    // The margin is for the rounding of summed weights.
    let margin = 1e-12 * needed;
    let (place, reached) = select(weighted, needed - margin);
    let low = weighted[place].0;
    if reached >= needed + margin {
        return low;
    }
    let higher = weighted[place + 1..].iter().map(|&(value, _)| value).reduce(f64::min);
    low.midpoint(higher.unwrap_or(low))
}

/// Puts the least value at which the running weight reaches `needed` in its sorted place, in linear
/// time. Returns the place and that running weight.
fn select(weighted: &mut [(f64, f64)], needed: f64) -> (usize, f64) {
    let (mut span, mut below) = (0..weighted.len(), 0.0);
    while span.len() > 1 {
        let middle = span.start + span.len() / 2;
        weighted[span.clone()].select_nth_unstable_by(span.len() / 2, |a, b| a.0.total_cmp(&b.0));
        let lower: f64 = weighted[span.start..middle].iter().map(|(_, weight)| weight).sum();
        if below + lower >= needed {
            span.end = middle;
        } else {
            (span.start, below) = (middle, below + lower);
        }
    }
    (span.start, below + weighted[span.start].1)
}

impl LossFunction for Quantile {
    fn link(&self) -> LinkKind {
        LinkKind::Identity
    }

    fn baseline(&self, rows: Observations<'_>) -> Result<f64> {
        rows.quantile(self.level, |row| (row.target, row.weight))
    }

    #[inline(always)]
    fn derivatives(&self, target: f64, score: f64, _: f64) -> [f64; 2] {
        // A row that is fitted exactly pulls neither way, which sets it apart from both sides.
        let above = if target > score { self.level } else { 0.0 };
        [if target < score { 1.0 - self.level } else { -above }, 1.0]
    }

    #[inline(always)]
    fn value(&self, target: f64, score: f64) -> f64 {
        self.factor * (score - target) * self.derivatives(target, score, 0.0)[0]
    }

    fn degree(&self) -> i32 {
        1
    }

    fn quantile(&self) -> Option<f64> {
        Some(self.level)
    }
}
