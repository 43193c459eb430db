//! The exact search: sort the node by key and score every boundary in float64.
//!
//! It serves any criterion and any weights. Each side is summed from its own end, so a very light
//! side is not lost in the rounding of the other.

use std::f64::consts::SQRT_2;
use std::ops::RangeInclusive;

use fearless_simd::{Simd, i32x8, prelude::*};

use super::node::NodeView;
use super::radix;
use crate::runtime::simd::dispatch;
use crate::runtime::vector::{self, WIDTH};
use crate::training::Criterion;

#[derive(Default)]
pub(super) struct Sweep {
    /// Each sample's weight, and its weighted residual if the target is a single number.
    terms: Vec<[f64; 2]>,
    /// A key, counted from the lowest, above a sample's index.
    order: Vec<u64>,
    spare: Vec<u64>,
    /// For the boundary before each position: first the right side's score, then the gain.
    scores: Vec<f64>,
    /// By class: the weight so far, and its entropy term.
    classes: Vec<(f64, f64)>,
}

/// Whether the impurity is a sum of squares of one number. Two-class Gini is twice that of 0 and 1.
fn is_scalar(node: &NodeView<'_>) -> bool {
    node.training.criterion != Criterion::Entropy && node.runs.len() <= 2
}

impl Sweep {
    pub(super) fn prepare(&mut self, node: NodeView<'_>) {
        let residual = |sample: usize| match node.runs {
            [first, second] if sample < first.end as usize => -SQRT_2 * second.weight / node.weight,
            [first, _] => SQRT_2 * first.weight / node.weight,
            [] => node.residual(sample),
            _ => 0.0,
        };
        let weights = (0..node.samples.len).map(|sample| node.samples.weight(sample));
        self.terms.clear();
        self.terms.extend(
            weights.enumerate().map(|(sample, weight)| [weight, weight * residual(sample)]),
        );
        self.classes.resize(node.training.schema.classes.len(), (0.0, 0.0));
    }

    /// Scores each legal split whose sides both reach `window`, and calls `found(cut, gain)`, in
    /// rising order, for those that are near the best of them. `keys` is padded to whole vectors.
    pub(super) fn run(
        &mut self,
        node: &NodeView<'_>,
        keys: &[i32],
        window: RangeInclusive<i32>,
        min_leaf: usize,
        mut found: impl FnMut(i32, f64),
    ) {
        let ((lowest, highest), n) = (window.into_inner(), node.samples.len);
        if n <= 64 && highest - lowest < 1 << 24 {
            dispatch!(node.training.control.instruction_set(), simd => self.sort_few(simd, keys, n, lowest, highest));
        } else {
            self.sort(&keys[..n], lowest, highest);
        }
        let Self { terms, order, scores, classes, .. } = self;
        scores.resize(n, 0.0);
        let class = |sample: usize| node.samples.classes()[sample] as usize;
        let legal = min_leaf..n - min_leaf + 1;
        // Each closure adds a sample to a side, and gives minus the side's impurity, up to a constant.
        let best = if is_scalar(node) {
            score_boundaries(
                order,
                scores,
                legal.clone(),
                node,
                classes,
                |(weight, sum), _, sample| {
                    (*weight, *sum) = (*weight + terms[sample][0], *sum + terms[sample][1]);
                    *sum * (*sum / *weight)
                },
            )
        } else if node.training.criterion == Criterion::Gini {
            score_boundaries(
                order,
                scores,
                legal.clone(),
                node,
                classes,
                |(weight, unlike_pairs), classes, sample| {
                    let (added, own) = (terms[sample][0], &mut classes[class(sample)].0);
                    *unlike_pairs += added * (*weight - *own);
                    (*weight, *own) = (*weight + added, *own + added);
                    -2.0 * *unlike_pairs / *weight
                },
            )
        } else {
            score_boundaries(
                order,
                scores,
                legal.clone(),
                node,
                classes,
                |(weight, class_terms), classes, sample| {
                    let (added, (own, term)) = (terms[sample][0], &mut classes[class(sample)]);
                    (*weight, *own) = (*weight + added, *own + added);
                    let grown = node.entropy_term(*own);
                    *class_terms += grown - std::mem::replace(term, grown);
                    *class_terms - node.entropy_term(*weight)
                },
            )
        };
        let cutoff = (best - 1e-8 * best - 1e-14 * node.impurity).max(0.0);
        for position in legal.filter(|&position| scores[position] >= cutoff) {
            found(lowest + (order[position] >> 32) as i32, scores[position]);
        }
    }

    /// As [`Self::sort`], by counting for each sample those that come before it.
    #[inline(always)]
    fn sort_few<S: Simd>(&mut self, simd: S, keys: &[i32], n: usize, lowest: i32, highest: i32) {
        let mut words = [0; 64];
        for at in vector::starts(n) {
            let keys = vector::load(simd, keys, at).max(lowest).min(highest) - lowest;
            vector::store(
                keys << 6 | (i32x8::load_array(simd, vector::LANES) + at as i32),
                &mut words,
                at,
            );
        }
        self.order.resize(n, 0);
        for at in vector::starts(n) {
            let (own, mut places) = (vector::load(simd, &words, at), i32x8::splat(simd, 0));
            for &other in &words[..n] {
                places -= own.simd_gt(other).to_vector();
            }
            for (index, place) in (at..n.min(at + WIDTH)).zip(places.to_array()) {
                self.order[place as usize] = ((words[index] >> 6) as u64) << 32 | index as u64;
            }
        }
    }

    /// Orders samples by key clamped to the window, then by index.
    fn sort(&mut self, keys: &[i32], lowest: i32, highest: i32) {
        let word = |(index, &key): (u64, &i32)| {
            ((key.clamp(lowest, highest) - lowest) as u64) << 32 | index
        };
        self.order.clear();
        self.order.extend((0..).zip(keys).map(word));
        radix::sort(&mut self.order, &mut self.spare, highest - lowest);
    }
}

/// Leaves in `scores` the gain at each of the `legal` positions, or -1 between equal keys, and
/// returns the largest. `add(side, classes, sample)` grows a side and scores it.
#[inline(always)]
fn score_boundaries(
    order: &[u64],
    scores: &mut [f64],
    legal: std::ops::Range<usize>,
    node: &NodeView<'_>,
    classes: &mut [(f64, f64)],
    add: impl Fn(&mut (f64, f64), &mut [(f64, f64)], usize) -> f64,
) -> f64 {
    let empty_side = |classes: &mut [(f64, f64)]| {
        node.runs.iter().for_each(|run| classes[run.class as usize] = (0.0, 0.0));
        (0.0, 0.0)
    };
    let mut side = empty_side(classes);
    for (score, &word) in scores.iter_mut().zip(order).rev() {
        *score = add(&mut side, classes, word as u32 as usize);
    }
    let (whole, mut side, mut best) = (scores[0], empty_side(classes), 0.0);
    for (position, (score, pair)) in
        (1..legal.end).zip(scores[1..].iter_mut().zip(order.windows(2)))
    {
        let gain = (add(&mut side, classes, pair[0] as u32 as usize) + *score - whole).max(0.0);
        *score = std::hint::select_unpredictable(pair[0] >> 32 != pair[1] >> 32, gain, -1.0);
        best = if position >= legal.start && *score > best { *score } else { best };
    }
    best
}
