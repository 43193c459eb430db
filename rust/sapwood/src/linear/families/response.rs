//! The rows' targets, and their loss as a function of the linear predictors.

use std::ops::Range;

use super::distribution::{Batch, Curvatures, Derivatives, Sample, weighted_total};
use super::law::Law;
use super::multinomial;
use crate::runtime::simd::dispatch;
use crate::{Control, InstructionSet, Result};

pub(crate) enum Response {
    /// One linear predictor for each row.
    Single(Single),
    /// Three or more classes, each with a linear predictor. Class 0 is the reference.
    Multinomial { classes: Vec<u32>, n_classes: usize },
}

pub(crate) struct Single {
    pub(super) law: Law,
    pub(super) targets: Vec<f64>,
    prepared: Option<Vec<f64>>,
    /// See [`Law::distant_bounds`].
    bounds: [Option<f64>; 2],
    is_least_squares: bool,
}

/// What an optimiser must know of a loss, apart from its sums over the rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LossShape {
    /// The linear predictors of each row.
    pub(crate) n_outputs: usize,
    /// The order of the total curvature, by which changes in the loss are judged.
    pub(crate) scale: f64,
    /// The rounding of even a loss of zero.
    noise: f64,
    /// Whether the loss can fall for ever.
    pub(crate) is_unbounded: bool,
    /// Whether passes find the true Hessian, so that Newton's steps shrink quadratically.
    pub(crate) is_exact: bool,
    /// Whether the Hessian that they find is the expected one.
    pub(crate) is_expected: bool,
}

impl LossShape {
    /// The outputs that are free once the reference class is fixed.
    pub(crate) fn equations(&self) -> Range<usize> {
        equations(self.n_outputs)
    }

    /// How far rounding can move a `loss`.
    pub(crate) fn rounding(&self, loss: f64) -> f64 {
        1e-13 * loss.abs() + self.noise
    }
}

fn equations(n_outputs: usize) -> Range<usize> {
    usize::from(n_outputs > 1)..n_outputs
}

impl Single {
    fn new(law: Law, targets: Vec<f64>) -> Self {
        let prepared = law.has_kernel().then(|| law.distribution.prepare(&targets)).flatten();
        Self { bounds: law.distant_bounds(), law, targets, prepared, is_least_squares: false }
    }

    /// Whether the row's loss rises without limit as its predictor falls, and as it grows.
    fn is_held(&self, row: usize) -> [bool; 2] {
        self.bounds.map(|bound| bound != Some(self.targets[row]))
    }
}

impl Response {
    pub(crate) fn new(law: Law, targets: Vec<f64>) -> Self {
        Self::Single(Single::new(law, targets))
    }

    pub(crate) fn least_squares(targets: Vec<f64>) -> Self {
        Self::Single(Single {
            is_least_squares: true,
            ..Single::new(Law::least_squares(), targets)
        })
    }

    pub(crate) fn of_classes(classes: impl Iterator<Item = u32>, n_classes: usize) -> Self {
        match n_classes {
            2 => Self::new(Law::logistic(), classes.map(f64::from).collect()),
            _ => Self::Multinomial { classes: classes.collect(), n_classes },
        }
    }

    /// The targets, if this is a linear regression.
    pub(crate) fn as_least_squares(&self) -> Option<&[f64]> {
        match self {
            Self::Single(single) if single.is_least_squares => Some(&single.targets),
            _ => None,
        }
    }

    pub(crate) fn is_least_squares(&self) -> bool {
        self.as_least_squares().is_some()
    }

    /// Whether the means are probabilities.
    pub(crate) fn has_probabilities(&self) -> bool {
        match self {
            Self::Single(single) => single.law.distribution.support().0 == (0.0..=1.0),
            Self::Multinomial { .. } => true,
        }
    }

    pub(crate) fn n_rows(&self) -> usize {
        match self {
            Self::Single(single) => single.targets.len(),
            Self::Multinomial { classes, .. } => classes.len(),
        }
    }

    /// The linear predictors of each row.
    pub(crate) fn n_outputs(&self) -> usize {
        if let Self::Multinomial { n_classes, .. } = self { *n_classes } else { 1 }
    }

    /// The outputs that are free once the reference class is fixed.
    pub(crate) fn equations(&self) -> Range<usize> {
        equations(self.n_outputs())
    }

    pub(crate) fn of_rows(&self, rows: &[usize]) -> Self {
        let take = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        match self {
            Self::Single(single) => Self::Single(Single {
                law: single.law.clone(),
                targets: take(&single.targets),
                prepared: single.prepared.as_ref().map(take),
                ..*single
            }),
            Self::Multinomial { classes, n_classes } => {
                Self::of_classes(rows.iter().map(|&row| classes[row]), *n_classes)
            }
        }
    }

    pub(crate) fn shape(&self, weights: Option<&[f64]>, control: &Control) -> Result<LossShape> {
        let total_weight = control.total(|| self.total(weights, |_| 1.0))?;
        let plain = LossShape {
            n_outputs: self.n_outputs(),
            scale: total_weight,
            noise: 0.0,
            is_unbounded: !self.is_least_squares(),
            is_exact: true,
            is_expected: true,
        };
        let Self::Single(Single { law, targets, bounds, is_least_squares: false, .. }) = self
        else {
            return Ok(plain);
        };
        let size = control.total(|| self.total(weights, |row| targets[row].abs()))? / total_weight;
        let scale = if size > 0.0 { total_weight * law.distribution.scale(size) } else { 0.0 };
        Ok(LossShape {
            scale,
            noise: law.distribution.cancellation() * scale,
            is_unbounded: bounds.iter().any(Option::is_some),
            is_exact: law.has_kernel() || law.is_canonical(),
            is_expected: !law.has_kernel() || law.is_canonical(),
            ..plain
        })
    }

    /// The loss of a perfect fit.
    pub(crate) fn saturated_loss(&self, weights: Option<&[f64]>) -> f64 {
        match self {
            Self::Single(Single { law, targets, .. }) if self.has_probabilities() => {
                Sample { targets, weights }
                    .sum(|target, weight| weight * law.distribution.perfect_loss(target))
            }
            _ => 0.0,
        }
    }

    /// The weighted mean of `value(row)`, over all shares of the rows.
    pub(crate) fn mean(
        &self,
        weights: Option<&[f64]>,
        value: impl Fn(usize) -> f64 + Sync,
        control: &Control,
    ) -> Result<f64> {
        let [sum, weight] =
            control.totals(|| [self.total(weights, value), self.total(weights, |_| 1.0)])?;
        Ok(sum / weight)
    }

    /// The weighted sum of `value(row)`, over this share.
    pub(crate) fn total(
        &self,
        weights: Option<&[f64]>,
        value: impl Fn(usize) -> f64 + Sync,
    ) -> f64 {
        weighted_total(self.n_rows(), weights, |row, weight| weight * value(row))
    }

    /// Fills `found` for `rows`, whose linear predictors are `predictors`, row-major.
    pub(crate) fn derive(
        &self,
        rows: Range<usize>,
        predictors: &[f64],
        curvatures: Curvatures,
        found: &mut Derivatives,
        set: InstructionSet,
    ) {
        found.losses.resize(rows.len(), 0.0);
        found.slopes.resize(predictors.len(), 0.0);
        found.curvatures.resize(predictors.len(), 0.0);
        match self {
            Self::Single(single) => {
                let targets = &single.targets[rows.clone()];
                let prepared = single.prepared.as_ref().map_or(targets, |all| &all[rows]);
                single.law.derive(Batch { targets, prepared, predictors, curvatures, found }, set);
            }
            Self::Multinomial { classes, n_classes } => {
                dispatch!(set, _ => multinomial::derive(&classes[rows], *n_classes, predictors, found));
            }
        }
    }

    /// For each way in which a row can be mispredicted, calls `visit` with how far `predictors` lean
    /// against it. The likelihood rises for ever along a direction in which none is negative.
    pub(crate) fn margins(&self, row: usize, predictors: &[f64], mut visit: impl FnMut(f64)) {
        match self {
            Self::Single(single) => {
                let sides = single.is_held(row).into_iter().zip([predictors[0], -predictors[0]]);
                sides.filter(|side| side.0).for_each(|side| visit(side.1));
            }
            Self::Multinomial { classes, .. } => {
                let own = classes[row] as usize;
                let rivals = (0..predictors.len()).filter(|&rival| rival != own);
                rivals.for_each(|rival| visit(predictors[own] - predictors[rival]));
            }
        }
    }

    /// Calls `visit` with each outcome that the row shows: its class, or "not the least" and "not
    /// the greatest". Rows that between them lack one have no finite estimate of their own.
    pub(crate) fn outcomes(&self, row: usize, mut visit: impl FnMut(usize)) {
        match self {
            Self::Single(single) => {
                let is_held = single.is_held(row);
                (0..2).filter(|&side| is_held[side]).for_each(visit);
            }
            Self::Multinomial { classes, .. } => visit(classes[row] as usize),
        }
    }

    /// Linear predictors near each target, at which every mean is one that the family can have.
    pub(crate) fn rough_predictors(
        &self,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Option<Vec<f64>>> {
        let Self::Single(Single { law, targets, .. }) = self else { return Ok(None) };
        let mean = self.mean(weights, |row| targets[row], control)?;
        let link = law.link.function();
        let near =
            |target: &f64| Some(link.predictor(target.midpoint(mean))).filter(|x| x.is_finite());
        let or_central = |target| near(target).unwrap_or_else(|| link.predictor(mean));
        Ok(Some(targets.iter().map(or_central).collect()))
    }
}
