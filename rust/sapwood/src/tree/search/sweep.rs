//! The exact search: sort the node by key and score every boundary in float64.
//!
//! It serves any criterion and any weights. Each side is summed from its own end, so a very light
//! side is not lost in the rounding of the other.

use std::ops::RangeInclusive;

use super::node::NodeView;
use crate::tree::training::Criterion;

#[derive(Default)]
pub(super) struct Sweep {
    /// A key, counted from the lowest, above a sample's index.
    order: Vec<u64>,
    spare: Vec<u64>,
    scores: Vec<f64>,
    /// By class: the weight so far, and its entropy term.
    classes: Vec<(f64, f64)>,
}

impl Sweep {
    /// Calls `found(cut, gain)` in rising order for each legal split whose sides both reach `window`.
    pub(super) fn run(
        &mut self,
        node: &NodeView<'_>,
        keys: &[i32],
        window: RangeInclusive<i32>,
        min_leaf: usize,
        mut found: impl FnMut(i32, f64),
    ) {
        let (lowest, highest) = window.into_inner();
        self.sort(keys, lowest, highest);
        let Self { order, scores, classes, .. } = self;
        let n = order.len();
        let key = |position: usize| (order[position] >> 32) as i32;
        let sample = |position: usize| order[position] as u32 as usize;
        classes.resize(node.training.schema.classes.len(), (0.0, 0.0));
        scores.resize(n, 0.0);

        let mut right = Side::new(node, classes);
        for position in (0..n).rev() {
            right.add(sample(position));
            if position == 0 || key(position - 1) != key(position) {
                scores[position] = right.score();
            }
        }
        let mut left = Side::new(node, classes);
        for position in 1..=n - min_leaf {
            left.add(sample(position - 1));
            if position >= min_leaf && key(position - 1) != key(position) {
                found(
                    lowest + key(position),
                    (left.score() + scores[position] - scores[0]).max(0.0),
                );
            }
        }
    }

    /// Orders samples by key clamped to the window, then by index.
    fn sort(&mut self, keys: &[i32], lowest: i32, highest: i32) {
        const DIGIT: u32 = 9;
        let word = |(index, &key): (u64, &i32)| {
            ((key.clamp(lowest, highest) - lowest) as u64) << 32 | index
        };
        self.order.clear();
        self.order.extend((0..).zip(keys).map(word));
        let key_bits = 32 - (highest - lowest).leading_zeros();
        let passes = key_bits.div_ceil(DIGIT).max(1);
        let digit = key_bits.div_ceil(passes);
        if keys.len() < (passes as usize) << digit >> 3 || keys.len() < 32 {
            return self.order.sort_unstable();
        }
        self.spare.resize(keys.len(), 0);
        for pass in 0..passes {
            let bin = |word: u64| (word >> (32 + pass * digit)) as usize & ((1 << digit) - 1);
            let mut starts = [0u32; 1 << DIGIT];
            self.order.iter().for_each(|&word| starts[bin(word)] += 1);
            starts[..1 << digit]
                .iter_mut()
                .fold(0, |start, count| start + std::mem::replace(count, start));
            for &word in &self.order {
                self.spare[starts[bin(word)] as usize] = word;
                starts[bin(word)] += 1;
            }
            std::mem::swap(&mut self.order, &mut self.spare);
        }
    }
}

/// A growing side of a split. Up to a constant, its score is minus its impurity.
struct Side<'a, 'n> {
    node: &'a NodeView<'n>,
    classes: &'a mut [(f64, f64)],
    weight: f64,
    /// Of residuals, of the weights of pairs that differ in class, or of entropy terms.
    sum: f64,
}

impl<'a, 'n> Side<'a, 'n> {
    fn new(node: &'a NodeView<'n>, classes: &'a mut [(f64, f64)]) -> Self {
        node.runs.iter().for_each(|run| classes[run.class as usize] = (0.0, 0.0));
        Self { node, classes, weight: 0.0, sum: 0.0 }
    }

    #[inline(always)]
    fn add(&mut self, sample: usize) {
        let weight = self.node.samples.weight(sample);
        match self.node.training.criterion {
            Criterion::SquaredError => self.sum += weight * self.node.residual(sample),
            Criterion::Gini => {
                let own = &mut self.classes[self.node.samples.classes()[sample] as usize].0;
                self.sum += weight * (self.weight - *own);
                *own += weight;
            }
            Criterion::Entropy => {
                let (own, term) = &mut self.classes[self.node.samples.classes()[sample] as usize];
                *own += weight;
                let grown = self.node.entropy_term(*own);
                self.sum += grown - std::mem::replace(term, grown);
            }
        }
        self.weight += weight;
    }

    #[inline(always)]
    fn score(&self) -> f64 {
        match self.node.training.criterion {
            Criterion::SquaredError => self.sum * (self.sum / self.weight),
            Criterion::Gini => -2.0 * self.sum / self.weight,
            Criterion::Entropy => self.sum - self.node.entropy_term(self.weight),
        }
    }
}
