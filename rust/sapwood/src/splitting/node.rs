//! One node's totals, and the exact gain of a split of it.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, i32x8, prelude::*};

use crate::predictor::LeafStream;
use crate::runtime::vector;
use crate::training::{Criterion, Span, Training, entropy_term};

/// Sums of squares below this are near underflow, so residuals are multiplied by its inverse.
const TINY: f64 = 1e-200;
/// From so many samples on, searching for the end of each class is quicker than reading them all.
const MIN_FOR_LONG_RUNS: usize = 32;

/// The samples of one class, which end at `end`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClassRun {
    pub(crate) class: u32,
    pub(crate) end: u32,
    pub(crate) weight: f64,
}

/// Each class with the range of its samples.
#[inline(always)]
pub(super) fn class_ranges(runs: &[ClassRun]) -> impl Iterator<Item = (&ClassRun, Range<usize>)> {
    let mut start = 0;
    runs.iter()
        .map(move |run| (run, std::mem::replace(&mut start, run.end as usize)..run.end as usize))
}

/// What a node's residuals are measured from.
#[derive(Clone, Copy)]
pub(crate) struct Centre {
    pub(crate) mean: f64,
    /// Multiplies residuals. It is 1 unless they are so small that their squares would vanish.
    unit: f64,
}

impl Centre {
    #[inline(always)]
    pub(super) fn residual(self, samples: Span<'_>, sample: usize) -> f64 {
        (samples.value(sample) - self.mean) * self.unit
    }

    /// The residuals and counts of the vector at `at`, with zeros past the end.
    #[inline(always)]
    pub(super) fn residuals<S: Simd>(
        self,
        simd: S,
        samples: Span<'_>,
        at: usize,
    ) -> (f64x8<S>, i32x8<S>) {
        let (values, counts) = samples.values_and_counts(simd, at, self.mean);
        ((values - self.mean) * self.unit, counts)
    }
}

/// The target as one node has it. A node may hold two of a problem's many classes.
#[derive(Clone, Copy)]
pub(crate) enum NodeTarget<'a> {
    Regression(Centre),
    TwoClasses(&'a [ClassRun; 2]),
    /// Three or more; or one, in a pure node, which is never searched.
    ManyClasses(&'a [ClassRun]),
}

impl<'a> NodeTarget<'a> {
    /// Empty in a regression.
    #[inline(always)]
    pub(crate) fn runs(self) -> &'a [ClassRun] {
        match self {
            Self::Regression(_) => &[],
            Self::TwoClasses(runs) => runs,
            Self::ManyClasses(runs) => runs,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct NodeView<'a> {
    pub(crate) training: &'a Training<'a>,
    pub(crate) samples: Span<'a>,
    pub(crate) target: NodeTarget<'a>,
    pub(crate) weight: f64,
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
        match training.target.n_classes {
            0 => Self::of_values(simd, training, samples),
            2 => Self::of_classes(training, samples, find_two_runs(simd, samples, runs)),
            n_classes if samples.len >= MIN_FOR_LONG_RUNS && samples.has_whole_weights() => {
                Self::of_classes(training, samples, find_long_runs(samples, n_classes, runs))
            }
            n_classes => Self::of_classes(training, samples, find_runs(samples, n_classes, runs)),
        }
    }

    #[inline(always)]
    fn of_values<S: Simd>(simd: S, training: &'a Training<'a>, samples: Span<'a>) -> Self {
        // Measuring from a member keeps a pure node's mean exact and large offsets harmless.
        let origin = samples.value(0);
        let mut sums = f64x8::splat(simd, 0.0);
        let mut squares = sums;
        let mut weights = i32x8::splat(simd, 0);
        let mut any_bits = sums.to_bits();
        for at in vector::starts(samples.len) {
            let (values, counts) = samples.values_and_counts(simd, at, origin);
            let offsets = values - origin;
            let weighted = vector::to_f64(simd, counts) * offsets;
            weights += counts;
            sums += weighted;
            squares += weighted * offsets;
            any_bits |= offsets.to_bits();
        }
        let sum = vector::total(sums);
        let squares = vector::total(squares);
        let mut weight = f64::from(weights.reduce_sum());
        let offset = sum / weight;
        let mut centre = Centre { mean: origin + offset, unit: 1.0 };
        let mut impurity = squares - sum * offset;
        let is_pure = any_bits.simd_eq(0).all_true();
        let is_tiny = !is_pure & (squares < TINY);
        if is_tiny | !samples.has_whole_weights() {
            let unit = if is_tiny { 1.0 / TINY } else { 1.0 };
            (weight, centre, impurity) = careful_sums(samples, origin, unit);
        }
        Self {
            training,
            samples,
            target: NodeTarget::Regression(centre),
            weight,
            impurity,
            is_pure,
        }
    }

    #[inline(always)]
    fn of_classes(training: &'a Training<'a>, samples: Span<'a>, runs: &'a [ClassRun]) -> Self {
        let mut weight = 0.0;
        let mut unlike_pairs = 0.0;
        for run in runs {
            unlike_pairs += run.weight * weight;
            weight += run.weight;
        }
        let target = runs.try_into().map_or(NodeTarget::ManyClasses(runs), NodeTarget::TwoClasses);
        let impurity = 2.0 * unlike_pairs / weight;
        let mut node =
            Self { training, samples, target, weight, impurity, is_pure: runs.len() == 1 };
        if node.uses_entropy() {
            let classes: f64 = runs.iter().map(|run| node.entropy_term(run.weight)).sum();
            node.impurity = (node.entropy_term(weight) - classes).max(0.0);
        }
        node
    }

    #[inline(always)]
    pub(super) fn uses_entropy(&self) -> bool {
        self.training.target.criterion == Criterion::Entropy
    }

    #[inline(always)]
    pub(super) fn entropy_term(&self, weight: f64) -> f64 {
        match self.training.target.entropy_terms.get(weight as u32 as usize) {
            Some(&term) if self.samples.has_whole_weights() => term,
            _ => entropy_term(weight),
        }
    }

    /// The impurity in units that all nodes of a tree share.
    #[inline(always)]
    pub(crate) fn tree_impurity(&self) -> f64 {
        match self.target {
            NodeTarget::Regression(Centre { unit, .. }) if unit != 1.0 => {
                without_unit(self.impurity, unit)
            }
            _ => self.impurity,
        }
    }

    /// The decrease in impurity when keys below `cut` go left. For whole weights.
    #[inline(always)]
    pub(super) fn gain<S: Simd>(&self, simd: S, keys: &[i32], cut: i32) -> f64 {
        let left = self.weight_left(simd, keys, cut, 0..self.samples.len);
        let right = self.weight - left;
        let mut deviation = 0.0;
        if let NodeTarget::Regression(centre) = self.target {
            let mut left_sums = f64x8::splat(simd, 0.0);
            let mut sums = left_sums;
            for at in vector::starts(self.samples.len) {
                let (residuals, counts) = centre.residuals(simd, self.samples, at);
                let left_counts = vector::keep(vector::load(simd, keys, at).simd_lt(cut), counts);
                left_sums += vector::to_f64(simd, left_counts) * residuals;
                sums += vector::to_f64(simd, counts) * residuals;
            }
            // The second term is what rounding the mean left over.
            deviation =
                (vector::total(left_sums) * self.weight - vector::total(sums) * left).powi(2);
        } else if self.uses_entropy() {
            let mut remaining = self.entropy_term(left) + self.entropy_term(right);
            for (run, range) in class_ranges(self.target.runs()) {
                let on_left = self.weight_left(simd, keys, cut, range);
                remaining -= self.entropy_term(on_left) + self.entropy_term(run.weight - on_left);
            }
            return (self.impurity - remaining).max(0.0);
        } else {
            for (run, range) in class_ranges(self.target.runs()) {
                let on_left = self.weight_left(simd, keys, cut, range);
                deviation += (on_left * self.weight - run.weight * left).powi(2);
            }
        }
        deviation / (self.weight * left * right)
    }

    /// The summed counts of those of `samples` whose keys are below `cut`.
    #[inline(always)]
    fn weight_left<S: Simd>(&self, simd: S, keys: &[i32], cut: i32, samples: Range<usize>) -> f64 {
        let mut counts = i32x8::splat(simd, 0);
        let mut at = samples.start - samples.start % vector::WIDTH;
        while at < samples.end {
            let inside = vector::before(simd, at, samples.end)
                & !vector::before(simd, at, samples.start.max(at));
            let is_left = vector::load(simd, keys, at).simd_lt(cut) & inside;
            counts += vector::keep(is_left, vector::load(simd, self.samples.counts(), at));
            at += vector::WIDTH;
        }
        counts.reduce_sum().into()
    }

    #[inline(always)]
    pub(crate) fn push_leaf(&self, leaves: &mut LeafStream) {
        let weight = self.samples.unscaled(self.weight);
        let target = &self.training.target;
        if let NodeTarget::Regression(centre) = self.target {
            leaves.push_scalar(weight, centre.mean / target.value_scale);
        } else {
            let runs = self.target.runs().iter();
            let classes = runs.map(|run| (run.class, self.samples.unscaled(run.weight)));
            leaves.push_classes(target.n_classes, weight, classes);
        }
    }
}

/// Out of line, or else every node would divide, and most by bits that are a slow subnormal number.
#[cold]
#[inline(never)]
fn without_unit(impurity: f64, unit: f64) -> f64 {
    impurity / unit / unit
}

/// The weight, centre and impurity, for weights or residuals of any size.
fn careful_sums(samples: Span<'_>, origin: f64, unit: f64) -> (f64, Centre, f64) {
    let mut weight = 0.0;
    let mut sum = 0.0;
    for sample in 0..samples.len {
        weight += samples.weight(sample);
        sum += samples.weight(sample) * (samples.value(sample) - origin);
    }
    let centre = Centre { mean: origin + sum / weight, unit };
    let square = |sample| samples.weight(sample) * centre.residual(samples, sample).powi(2);
    (weight, centre, (0..samples.len).map(square).sum())
}

/// As [`find_runs`], where the problem has two classes.
#[inline(always)]
fn find_two_runs<'r, S: Simd>(
    simd: S,
    samples: Span<'_>,
    runs: &'r mut Vec<ClassRun>,
) -> &'r [ClassRun] {
    let classes = samples.classes();
    let mut all = i32x8::splat(simd, 0);
    let mut first = all;
    let mut n_first = 0;
    for at in vector::starts(samples.len) {
        let inside = vector::before(simd, at, samples.len);
        let counts = vector::load(simd, samples.counts(), at);
        let is_first = vector::load(simd, classes, at).simd_eq(classes[0]) & inside;
        all += vector::keep(inside, counts);
        first += vector::keep(is_first, counts);
        n_first += is_first.to_bitmask().count_ones();
    }
    let n_samples = samples.len as u32;
    runs.resize(2, ClassRun::default());
    runs[0] =
        ClassRun { class: classes[0] as u32, end: n_first, weight: first.reduce_sum().into() };
    runs[1] = ClassRun { class: 1, end: n_samples, weight: (all - first).reduce_sum().into() };
    if !samples.has_whole_weights() {
        for (run, class) in runs.iter_mut().zip([classes[0], 1 - classes[0]]) {
            run.weight = samples.real_weight(
                simd,
                #[inline(always)]
                |at| vector::load(simd, classes, at).simd_eq(class),
            );
        }
    }
    &runs[..1 + usize::from(n_first != n_samples)]
}

#[inline(always)]
fn find_runs<'r>(
    samples: Span<'_>,
    n_classes: usize,
    runs: &'r mut Vec<ClassRun>,
) -> &'r [ClassRun] {
    let classes = &samples.classes()[..samples.len];
    runs.resize(n_classes, ClassRun::default());
    let mut last = 0;
    let mut weight = 0.0;
    // Short runs would defeat branch prediction, so the current one is rewritten at every sample.
    for (index, &class) in classes.iter().enumerate() {
        let is_new = class != classes[index.saturating_sub(1)];
        last += usize::from(is_new);
        weight = weight * f64::from(!is_new) + samples.weight(index);
        runs[last] = ClassRun { class: class as u32, end: index as u32 + 1, weight };
    }
    &runs[..=last]
}

/// As [`find_runs`], for many samples with whole weights: a search for each end, and a sum.
#[inline(always)]
fn find_long_runs<'r>(
    samples: Span<'_>,
    n_classes: usize,
    runs: &'r mut Vec<ClassRun>,
) -> &'r [ClassRun] {
    let classes = &samples.classes()[..samples.len];
    runs.resize(n_classes, ClassRun::default());
    let (mut n_runs, mut start) = (0, 0);
    while let Some(&class) = classes.get(start) {
        let end = start + classes[start..].partition_point(|&other| other == class);
        let weight = samples.counts()[start..end].iter().sum::<i32>().into();
        runs[n_runs] = ClassRun { class: class as u32, end: end as u32, weight };
        (n_runs, start) = (n_runs + 1, end);
    }
    &runs[..n_runs]
}
