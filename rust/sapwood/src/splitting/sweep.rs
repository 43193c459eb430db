//! The exact search: sort the node by key and score every boundary in float64.
//!
//! It serves any criterion and any weights. Each side is summed from its own end, so a very light
//! side is not lost in the rounding of the other.

use std::ops::{Range, RangeInclusive};

use fearless_simd::{Simd, i32x8, prelude::*};

use super::finalists::min_tied;
use super::node::NodeView;
use super::radix;
use super::side::{Side, Sides, WithSide};
use crate::runtime::simd::dispatch;
use crate::runtime::vector::{self, WIDTH};

/// Up to this many samples are sorted in vector registers.
const FEW_SAMPLES: usize = 64;
/// The score of a boundary between equal keys.
const NO_SPLIT: f64 = -1.0;

#[derive(Default)]
pub(super) struct Sweep {
    sides: Sides,
    /// A key, counted from the least, above a sample's index.
    order: Vec<u64>,
    spare: Vec<u64>,
    /// For the boundary before each position: first the right side's score, then the gain.
    scores: Vec<f64>,
}

impl Sweep {
    pub(super) fn prepare(&mut self, node: NodeView<'_>) {
        self.sides.prepare(&node);
    }

    /// Scores each legal split whose sides both reach `window`, and calls `found(cut, gain)`, in
    /// rising order, for those that are tied with the best of them. `keys` is padded to whole vectors.
    pub(super) fn run(
        &mut self,
        node: &NodeView<'_>,
        keys: &[i32],
        window: RangeInclusive<i32>,
        min_leaf: usize,
        mut found: impl FnMut(i32, f64),
    ) {
        let (min, max) = window.into_inner();
        let n = node.samples.len;
        if n <= FEW_SAMPLES && max - min < 1 << 24 {
            let set = node.training.control.instruction_set();
            dispatch!(set, simd => self.sort_few(simd, keys, n, min, max));
        } else {
            self.sort(&keys[..n], min, max);
        }
        let Self { sides, order, scores, .. } = self;
        scores.resize(n, 0.0);
        let legal = min_leaf..n - min_leaf + 1;
        let best = sides.run(node, Boundaries { order, scores, legal: legal.clone() });
        let cutoff = min_tied(best, node.impurity).max(0.0);
        for position in legal.filter(|&position| scores[position] >= cutoff) {
            found(min + (order[position] >> 32) as i32, scores[position]);
        }
    }

    /// As [`Self::sort`], by counting for each sample those that come before it.
    #[inline(always)]
    fn sort_few<S: Simd>(&mut self, simd: S, keys: &[i32], n: usize, min: i32, max: i32) {
        const INDEX_BITS: u32 = FEW_SAMPLES.ilog2();
        let mut words = [0; FEW_SAMPLES];
        for at in vector::starts(n) {
            let keys = vector::load(simd, keys, at).max(min).min(max) - min;
            let indices = i32x8::load_array(simd, vector::LANES) + at as i32;
            vector::store(keys << INDEX_BITS | indices, &mut words, at);
        }
        self.order.resize(n, 0);
        for at in vector::starts(n) {
            let own = vector::load(simd, &words, at);
            let mut places = i32x8::splat(simd, 0);
            for &other in &words[..n] {
                places -= own.simd_gt(other).to_vector();
            }
            for (index, place) in (at..n.min(at + WIDTH)).zip(places.to_array()) {
                let key = (words[index] >> INDEX_BITS) as u64;
                self.order[place as usize] = key << 32 | index as u64;
            }
        }
    }

    /// Orders samples by key clamped to the window, then by index.
    fn sort(&mut self, keys: &[i32], min: i32, max: i32) {
        let word = |(index, &key): (u64, &i32)| ((key.clamp(min, max) - min) as u64) << 32 | index;
        self.order.clear();
        self.order.extend((0..).zip(keys).map(word));
        radix::sort(&mut self.order, &mut self.spare, max - min);
    }
}

/// Leaves in `scores` the gain at each of the `legal` positions, and returns the largest.
struct Boundaries<'a> {
    order: &'a [u64],
    scores: &'a mut [f64],
    legal: Range<usize>,
}

impl WithSide for Boundaries<'_> {
    type Output = f64;

    #[inline(always)]
    fn run(self, mut side: impl Side) -> f64 {
        let Self { order, scores, legal } = self;
        for (score, &word) in scores.iter_mut().zip(order).rev() {
            *score = side.add(word as u32 as usize);
        }
        side.clear();
        let whole = scores[0];
        let mut best = 0.0;
        let boundaries = scores[1..].iter_mut().zip(order.windows(2));
        for (position, (score, pair)) in (1..legal.end).zip(boundaries) {
            let gain = (side.add(pair[0] as u32 as usize) + *score - whole).max(0.0);
            let differ = pair[0] >> 32 != pair[1] >> 32;
            *score = std::hint::select_unpredictable(differ, gain, NO_SPLIT);
            best = if position >= legal.start && *score > best { *score } else { best };
        }
        best
    }
}
