//! One node's totals, and the exact gain of a split of it.

use fearless_simd::{Simd, f64x8, i32x8, prelude::*};

use crate::predictor::Leaves;
use crate::runtime::vector;
use crate::training::Span;
use crate::training::{Criterion, Training, entropy_term};

/// The samples of one class, which end at `end`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClassRun {
    pub(crate) class: u32,
    pub(crate) end: u32,
    pub(crate) weight: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct NodeView<'a> {
    pub(crate) training: &'a Training<'a>,
    pub(crate) samples: Span<'a>,
    /// Empty in a regression.
    pub(crate) runs: &'a [ClassRun],
    pub(crate) weight: f64,
    pub(crate) mean: f64,
    /// Multiplies residuals. It is 1 unless they are so small that their squares would vanish.
    pub(crate) unit: f64,
    /// Summed over samples, in the same units as gains.
    pub(crate) impurity: f64,
    pub(crate) is_pure: bool,
}

impl<'a> NodeView<'a> {
    #[inline(always)]
    pub(crate) fn new<S: Simd>(
        simd: S,
        training: &'a Training<'a>,
        samples: Span<'a>,
        runs: &'a mut Vec<ClassRun>,
    ) -> Self {
        let mut node = Self {
            training,
            samples,
            runs: &[],
            weight: 0.0,
            mean: 0.0,
            unit: 1.0,
            impurity: 0.0,
            is_pure: true,
        };
        if training.criterion == Criterion::SquaredError {
            node.sum_values(simd);
        } else {
            node.runs = find_runs(simd, samples, training.schema.classes.len(), runs);
            node.sum_classes();
        }
        node
    }

    #[inline(always)]
    fn sum_values<S: Simd>(&mut self, simd: S) {
        // Measuring from a member keeps a pure node's mean exact and large offsets harmless.
        let origin = self.samples.value(0);
        let (mut sums, mut squares) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        let (mut weights, mut any_bits) = (i32x8::splat(simd, 0), sums.to_bits());
        for at in vector::starts(self.samples.len) {
            let (values, counts) = self.samples.values_and_counts(simd, at, origin);
            let offsets = values - origin;
            let weighted = vector::to_f64(simd, counts) * offsets;
            weights += counts;
            sums += weighted;
            squares += weighted * offsets;
            any_bits |= offsets.to_bits();
        }
        let (sum, squares) = (vector::total(sums), vector::total(squares));
        self.weight = f64::from(weights.reduce_sum());
        let offset = sum / self.weight;
        (self.mean, self.impurity) = (origin + offset, squares - sum * offset);
        self.is_pure = any_bits.simd_eq(0).all_true();
        let is_tiny = !self.is_pure & (squares < 1e-200);
        if is_tiny | !self.samples.has_whole_weights() {
            (self.weight, self.mean, self.unit, self.impurity) =
                self.careful_sums(origin, if is_tiny { 1e200 } else { 1.0 });
        }
    }

    /// The weight, mean, unit and impurity, for weights or residuals of any size.
    fn careful_sums(self, origin: f64, unit: f64) -> (f64, f64, f64, f64) {
        let weighted = || (0..self.samples.len).map(|index| (index, self.samples.weight(index)));
        let weight: f64 = weighted().map(|(_, weight)| weight).sum();
        let sum: f64 =
            weighted().map(|(index, weight)| weight * (self.samples.value(index) - origin)).sum();
        let centred = Self { weight, mean: origin + sum / weight, unit, ..self };
        let impurity =
            weighted().map(|(index, weight)| weight * centred.residual(index).powi(2)).sum();
        (weight, centred.mean, unit, impurity)
    }

    #[inline(always)]
    fn sum_classes(&mut self) {
        let mut pairs = 0.0;
        for run in self.runs {
            pairs += run.weight * self.weight;
            self.weight += run.weight;
        }
        self.is_pure = self.runs.len() == 1;
        self.impurity = match self.training.criterion {
            Criterion::Entropy => {
                let classes: f64 = self.runs.iter().map(|run| self.entropy_term(run.weight)).sum();
                (self.entropy_term(self.weight) - classes).max(0.0)
            }
            _ => 2.0 * pairs / self.weight,
        };
    }

    #[inline(always)]
    pub(crate) fn residual(&self, sample: usize) -> f64 {
        (self.samples.value(sample) - self.mean) * self.unit
    }

    /// The residuals and counts of the vector at `at`, with zeros past the end.
    #[inline(always)]
    pub(super) fn residuals<S: Simd>(&self, simd: S, at: usize) -> (f64x8<S>, i32x8<S>) {
        let (values, counts) = self.samples.values_and_counts(simd, at, self.mean);
        ((values - self.mean) * self.unit, counts)
    }

    #[inline(always)]
    pub(crate) fn entropy_term(&self, weight: f64) -> f64 {
        match (
            self.samples.has_whole_weights(),
            self.training.entropy_terms.get(weight as u32 as usize),
        ) {
            (true, Some(&term)) => term,
            _ => entropy_term(weight),
        }
    }

    /// The impurity in units that all nodes of a tree share.
    #[inline(always)]
    pub(crate) fn tree_impurity(&self) -> f64 {
        if self.unit == 1.0 { self.impurity } else { self.impurity / self.unit / self.unit }
    }

    /// Each class with the range of its samples.
    #[inline(always)]
    pub(crate) fn class_ranges(
        &self,
    ) -> impl Iterator<Item = (&'a ClassRun, std::ops::Range<usize>)> + use<'a> {
        let mut start = 0;
        self.runs.iter().map(move |run| {
            (run, std::mem::replace(&mut start, run.end as usize)..run.end as usize)
        })
    }

    /// The decrease in squared error or Gini when keys below `cut` go left. For whole weights.
    #[inline(always)]
    pub(crate) fn gain<S: Simd>(&self, simd: S, keys: &[i32], cut: i32) -> f64 {
        let left = f64::from(self.count_left(simd, keys, cut, 0..self.samples.len));
        let mut deviation = 0.0;
        if self.runs.is_empty() {
            let (mut left_sums, mut sums) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
            for at in vector::starts(self.samples.len) {
                let (residuals, counts) = self.residuals(simd, at);
                let left_counts = vector::keep(vector::load(simd, keys, at).simd_lt(cut), counts);
                left_sums += vector::to_f64(simd, left_counts) * residuals;
                sums += vector::to_f64(simd, counts) * residuals;
            }
            // The second term is what rounding the mean left over.
            deviation =
                (vector::total(left_sums) * self.weight - vector::total(sums) * left).powi(2);
        }
        for (run, range) in self.class_ranges() {
            deviation += (f64::from(self.count_left(simd, keys, cut, range)) * self.weight
                - run.weight * left)
                .powi(2);
        }
        deviation / (self.weight * left * (self.weight - left))
    }

    /// The summed counts of those of `samples` whose keys are below `cut`.
    #[inline(always)]
    pub(crate) fn count_left<S: Simd>(
        &self,
        simd: S,
        keys: &[i32],
        cut: i32,
        samples: std::ops::Range<usize>,
    ) -> i32 {
        let mut counts = i32x8::splat(simd, 0);
        let (first, mut at) = (samples.start, samples.start - samples.start % vector::WIDTH);
        while at < samples.end {
            let inside =
                vector::before(simd, at, samples.end) & !vector::before(simd, at, first.max(at));
            let is_left = vector::load(simd, keys, at).simd_lt(cut) & inside;
            counts += vector::keep(is_left, vector::load(simd, self.samples.counts(), at));
            at += vector::WIDTH;
        }
        counts.reduce_sum()
    }

    #[inline(always)]
    pub(crate) fn push_leaf(&self, leaves: &mut Leaves) {
        let weight = self.samples.unscaled(self.weight);
        if self.runs.is_empty() {
            leaves.push_scalar(weight, self.mean / self.training.value_scale);
        } else {
            let classes =
                self.runs.iter().map(|run| (run.class, self.samples.unscaled(run.weight)));
            leaves.push_classes(self.training.schema.classes.len(), weight, classes);
        }
    }
}

#[inline(always)]
fn find_runs<'r, S: Simd>(
    simd: S,
    samples: Span<'_>,
    n_classes: usize,
    runs: &'r mut Vec<ClassRun>,
) -> &'r [ClassRun] {
    let (n, classes, counts) = (samples.len, samples.classes(), samples.counts());
    runs.resize(n_classes, ClassRun::default());
    if n_classes == 2 {
        let zero = i32x8::splat(simd, 0);
        let (mut all, mut first, mut n_first) = (zero, zero, 0);
        for at in vector::starts(n) {
            let (inside, chunk) = (vector::before(simd, at, n), vector::load(simd, counts, at));
            let is_first = vector::load(simd, classes, at).simd_eq(classes[0]) & inside;
            all += vector::keep(inside, chunk);
            first += vector::keep(is_first, chunk);
            n_first += is_first.to_bitmask().count_ones();
        }
        runs[0] =
            ClassRun { class: classes[0] as u32, end: n_first, weight: first.reduce_sum().into() };
        runs[1] = ClassRun { class: 1, end: n as u32, weight: (all - first).reduce_sum().into() };
        if !samples.has_whole_weights() {
            for (run, class) in runs.iter_mut().zip([classes[0], 1 - classes[0]]) {
                run.weight = samples.real_weight(
                    simd,
                    #[inline(always)]
                    |at| vector::load(simd, classes, at).simd_eq(class),
                );
            }
        }
        return &runs[..1 + usize::from(n_first as usize != n)];
    }
    let (mut last, mut weight) = (0, 0.0);
    // Short runs would defeat branch prediction, so the current one is rewritten at every sample.
    for (index, &class) in classes[..n].iter().enumerate() {
        let is_new = class != classes[index.saturating_sub(1)];
        last += usize::from(is_new);
        weight = weight * f64::from(!is_new) + samples.weight(index);
        runs[last] = ClassRun { class: class as u32, end: index as u32 + 1, weight };
    }
    &runs[..=last]
}
