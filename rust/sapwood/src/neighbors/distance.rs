//! The one exact measure between two points, from which every algorithm's answers come.

use super::params::Metric;
use crate::numeric::{LANES, sum_lanes, sum_pairs};

/// Unit vectors that differ by a few roundings are parallel. This is their squared difference.
const PARALLEL: f64 = 16.0 * f64::EPSILON * f64::EPSILON;

/// The rising columns of a sparse point, and its coordinates in them.
pub(super) type Entries<'a> = (&'a [u32], &'a [f64]);

/// A point is its *coordinates* followed by its *tags*. The measure over the coordinates is a lower
/// bound, which is all that an index needs; the tags can only add to it.
#[derive(Clone, Debug)]
pub(super) struct Distance {
    pub(super) metric: Metric,
    pub(super) n_coordinates: usize,
    /// What the difference in each coordinate is multiplied by. To multiply the coordinates
    /// instead would round away the digits that tell near values apart.
    pub(super) stretches: Option<Vec<f64>>,
    pub(super) tags: Vec<Tag>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Tag {
    /// The code of a level. Its column has `n_slots` one-hot coordinates from `start` on, and the
    /// levels that share one are told apart by this.
    Level { start: usize, n_slots: usize },
    /// 1 for a row of zeros, which has no direction, and is at right angles to every row.
    Origin,
}

impl Metric {
    /// Whether the measure sums squared differences, and not absolute ones.
    pub(super) fn is_squared(self) -> bool {
        self != Self::Manhattan
    }

    /// What a difference adds to the measure.
    #[inline(always)]
    pub(super) fn term(self, difference: f64) -> f64 {
        if self.is_squared() { difference * difference } else { difference.abs() }
    }

    /// The length of a difference that has this measure.
    #[inline]
    pub(super) fn length(self, measure: f64) -> f64 {
        if self.is_squared() { measure.sqrt() } else { measure }
    }

    /// The greatest measure that is a distance of zero.
    #[inline]
    pub(super) fn zero(self) -> f64 {
        if self == Self::Cosine { PARALLEL } else { 0.0 }
    }

    #[inline]
    pub(super) fn distance(self, measure: f64) -> f64 {
        match self {
            Self::Euclidean | Self::Manhattan => self.length(measure),
            Self::Cosine if measure <= PARALLEL => 0.0,
            // Between unit vectors, the squared distance is twice one less the cosine.
            Self::Cosine => (measure / 2.0).min(2.0),
        }
    }
}

impl Distance {
    /// The numbers in a point.
    pub(super) fn width(&self) -> usize {
        self.n_coordinates + self.tags.len()
    }

    #[inline(always)]
    pub(super) fn stretch(&self, coordinate: usize) -> f64 {
        self.stretches.as_ref().map_or(1.0, |stretches| stretches[coordinate])
    }

    #[inline(always)]
    pub(super) fn measure(&self, a: &[f64], b: &[f64]) -> f64 {
        self.kernel().measure(&a[..self.n_coordinates], b) + self.over_tags(a, b)
    }

    #[inline(always)]
    pub(super) fn kernel(&self) -> Kernel<'_> {
        Kernel { is_squared: self.metric.is_squared(), stretches: self.stretches.as_deref() }
    }

    #[inline(always)]
    pub(super) fn over_tags(&self, a: &[f64], b: &[f64]) -> f64 {
        let mut total = 0.0f64;
        for (tag, index) in self.tags.iter().zip(self.n_coordinates..) {
            total += match *tag {
                Tag::Origin => a[index] + b[index],
                Tag::Level { .. } if a[index] == b[index] => 0.0,
                Tag::Level { start, n_slots } => {
                    // Two levels in one slot have been measured as equal; in two, this is zero.
                    let slot = start + a[index] as usize % n_slots;
                    if self.metric.is_squared() {
                        2.0 * a[slot] * b[slot]
                    } else {
                        2.0 * a[slot].min(b[slot])
                    }
                }
            };
        }
        // Only the points of a damaged file could make it negative or NaN.
        total.max(0.0)
    }

    /// The measure between sparse points, with the same bits as between dense ones.
    pub(super) fn between_entries(&self, a: Entries<'_>, b: Entries<'_>) -> f64 {
        let (mut next_a, mut next_b) = (0, 0);
        let terms = std::iter::from_fn(|| {
            let column_a = a.0.get(next_a).copied().unwrap_or(u32::MAX);
            let column_b = b.0.get(next_b).copied().unwrap_or(u32::MAX);
            let column = Some(column_a.min(column_b)).filter(|&column| column != u32::MAX)?;
            let value_a = if column_a == column { a.1[next_a] } else { 0.0 };
            let value_b = if column_b == column { b.1[next_b] } else { 0.0 };
            next_a += usize::from(column_a == column);
            next_b += usize::from(column_b == column);
            Some((column, self.metric.term((value_a - value_b) * self.stretch(column as usize))))
        });
        let n_at_origin = f64::from(a.0.is_empty()) + f64::from(b.0.is_empty());
        self.sum_entries(terms) + if self.metric == Metric::Cosine { n_at_origin } else { 0.0 }
    }

    /// Sums the terms of rising coordinates in the order of [`sum_pairs`].
    pub(super) fn sum_entries(&self, terms: impl Iterator<Item = (u32, f64)>) -> f64 {
        let n_in_lanes = self.n_coordinates / LANES * LANES;
        let mut sums = [0.0; LANES];
        let mut total = None;
        for (coordinate, term) in terms {
            if (coordinate as usize) < n_in_lanes {
                sums[coordinate as usize % LANES] += term;
            } else {
                *total.get_or_insert_with(|| sum_lanes(sums)) += term;
            }
        }
        total.unwrap_or_else(|| sum_lanes(sums))
    }
}

/// The measure over the coordinates. A caller that makes its fields constants gets a loop with no branch.
#[derive(Clone, Copy)]
pub(super) struct Kernel<'a> {
    pub(super) is_squared: bool,
    pub(super) stretches: Option<&'a [f64]>,
}

impl Kernel<'_> {
    /// `a` holds only coordinates.
    #[inline(always)]
    pub(super) fn measure(self, a: &[f64], b: &[f64]) -> f64 {
        let b = &b[..a.len()];
        match (self.stretches, self.is_squared) {
            (None, true) => sum_pairs(a, b, |a, b| (a - b) * (a - b)),
            (None, false) => sum_pairs(a, b, |a, b| (a - b).abs()),
            (Some(stretches), true) => sum_stretched(a, b, stretches, |d| d * d),
            (Some(stretches), false) => sum_stretched(a, b, stretches, f64::abs),
        }
    }
}

/// In the order of [`sum_pairs`].
#[inline(always)]
fn sum_stretched(a: &[f64], b: &[f64], stretches: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (a, last_a) = a.as_chunks::<LANES>();
    let (b, last_b) = b.as_chunks::<LANES>();
    let (stretches, last_stretches) =
        stretches[..a.len() * LANES + last_a.len()].as_chunks::<LANES>();
    let mut total = 0.0;
    if !a.is_empty() {
        let mut sums = [0.0; LANES];
        for ((a, b), stretches) in a.iter().zip(b).zip(stretches) {
            (0..LANES).for_each(|lane| sums[lane] += term((a[lane] - b[lane]) * stretches[lane]));
        }
        total = sum_lanes(sums);
    }
    let last = last_a.iter().zip(last_b).zip(last_stretches);
    last.fold(total, |total, ((a, b), stretch)| total + term((a - b) * stretch))
}
