//! Quantiles of new rows, from the errors that the fit made on held-out ones.
//!
//! A quantile is a centre, plus a spread times a quantile of the held-out residuals over their
//! spreads. A second model predicts the spread. Quantiles cannot cross, since only that last factor
//! depends on the level. It is taken among rows of like spread, whose errors have a like shape.

use ndarray::Array2;

use super::model::Boosting;
use super::params::{BoostingParams, Loss};
use super::residuals::Residuals;
use super::runs::{Boosted, Fitting};
use crate::error::{ensure, sound};
use crate::input::derived::Deriving;
use crate::{Control, Features, Predict, Result};

/// Fewer held-out rows say nothing of the tails.
const MIN_ROWS: usize = 10;
/// Strata have at least so many rows, and there are at most so many of them.
const STRATUM_ROWS: usize = 300;
const MAX_STRATA: usize = 8;
/// A stratum keeps its quantiles at up to so many even steps.
const MAX_STEPS: usize = 2000;
/// This share of the mean size is added to every residual's, since the gamma loss needs no zeros.
const MIN_SIZE: f64 = 0.02;

#[derive(Clone, Debug)]
pub(crate) struct Intervals {
    /// The centre is the run on all rows alone. The held-out errors are those of single runs, and
    /// around a blend, which errs less, they would cover too much. This is its baseline.
    pub(crate) baseline: f64,
    /// One over that run's weight in the blend, by which its stored leaves have been multiplied.
    pub(crate) factor: f64,
    /// Predicts the size of a residual.
    pub(crate) spread: Boosting,
    /// The spreads at which strata meet, rising.
    pub(crate) edges: Vec<f64>,
    /// By stratum, the standardised residuals at the levels `1 / (n + 1)` to `n / (n + 1)`.
    pub(crate) residuals: Vec<Vec<f64>>,
    /// Zero if no training target was negative, and otherwise minus infinity.
    pub(crate) floor: f64,
}

impl Intervals {
    pub(super) fn fit(fitting: Fitting<'_>, boosted: &Boosted) -> Result<Self> {
        let held_out = Residuals::new(fitting, boosted);
        let n_rows = held_out.rows.len();
        ensure!(
            n_rows >= MIN_ROWS,
            Data,
            "quantiles needs at least {MIN_ROWS} held-out rows, but there are {n_rows}"
        );
        let sizes = || held_out.rows.iter().map(|own| own.residual.abs());
        let unit =
            Some(sizes().sum::<f64>() / n_rows as f64).filter(|&mean| mean > 0.0).unwrap_or(1.0);
        let params = BoostingParams::regressor()
            .loss(Loss::Gamma)
            .learning_rate(0.1)
            .max_depth(4)
            .max_features(crate::amount::Amount::Fraction(0.5))
            .min_samples_leaf(20.min(n_rows / 4))
            .max_bins(fitting.params.max_bins);
        let spread =
            held_out.boost(&params, sizes().map(|size| size / unit + MIN_SIZE), &[], true)?;

        let mut residual_of = vec![0.0; held_out.weights.len()];
        held_out.rows.iter().for_each(|own| residual_of[own.row] = own.residual);
        let mut spreads: Vec<_> = spread.held_out.into_iter().flatten().collect();
        spreads.sort_by(|a, b| a.prediction.total_cmp(&b.prediction));
        let n_strata = (spreads.len() / STRATUM_ROWS).clamp(1, MAX_STRATA);
        let strata = || spreads.chunks(spreads.len().div_ceil(n_strata));
        let steps = |stratum: &[super::runs::HeldOutRow]| {
            let standardised = stratum
                .iter()
                .map(|own| (residual_of[own.row] / own.prediction, held_out.weights[own.row]));
            even_quantiles(standardised.collect())
        };
        let targets = fitting.data.values("quantiles")?;
        let is_negative = |row: usize| fitting.data.weight(row) > 0.0 && targets[row] < 0.0;
        Ok(Self {
            baseline: boosted.whole_run.0,
            factor: 1.0 / boosted.whole_run.1,
            edges: strata().skip(1).map(|stratum| stratum[0].prediction).collect(),
            residuals: strata().map(steps).collect(),
            spread: spread.model,
            floor: if (0..targets.len()).any(is_negative) { f64::NEG_INFINITY } else { 0.0 },
        })
    }

    pub(super) fn validate(&self) -> Result<()> {
        let is_rising =
            |values: &Vec<f64>| values.is_sorted() && values.iter().all(|value| value.is_finite());
        let is_sound = self.residuals.len() == self.edges.len() + 1
            && self.residuals.iter().all(|steps| !steps.is_empty() && is_rising(steps))
            && is_rising(&self.edges)
            && (self.baseline + self.factor).is_finite()
            && self.spread.params.loss == Loss::Gamma
            && self.spread.intervals.is_none();
        sound(is_sound, "intervals").and_then(|()| self.spread.validate())
    }
}

/// The quantiles of pairs of a value and a weight, at even steps. With equal weights and few
/// values, they are the values themselves.
fn even_quantiles(mut weighted: Vec<(f64, f64)>) -> Vec<f64> {
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (n_steps, mut reached) = (weighted.len().min(MAX_STEPS), 0.0);
    weighted.iter_mut().for_each(|(_, weight)| {
        reached += *weight;
        *weight = reached;
    });
    let at = |step: usize| {
        let needed = (step as f64 + 0.5) / n_steps as f64 * reached;
        weighted[weighted.partition_point(|&(_, end)| end < needed).min(weighted.len() - 1)].0
    };
    (0..n_steps).map(at).collect()
}

/// A new residual falls below the `k`-th of `n` with chance `k / (n + 1)`.
fn interpolate(steps: &[f64], level: f64) -> f64 {
    let place = (level * (steps.len() + 1) as f64 - 1.0).clamp(0.0, (steps.len() - 1) as f64);
    let (low, high) = (steps[place as usize], steps[place.ceil() as usize]);
    (low + place.fract() * (high - low)).min(high)
}

impl Boosting {
    /// A column for each level, if the model was fitted with [`BoostingParams::quantiles`].
    pub fn predict_quantiles<'a>(
        &self,
        x: impl Into<Features<'a>>,
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        self.predict_quantiles_with(&x.into(), levels, &Control::new())
    }

    /// As [`Self::predict_quantiles`], with progress and cancellation.
    pub fn predict_quantiles_with(
        &self,
        x: &Features<'_>,
        levels: &[f64],
        control: &Control,
    ) -> Result<Array2<f64>> {
        let Some(own) = &self.intervals else {
            return Err(crate::Error::Parameter(
                "this model has no quantiles: fit it with quantiles=True".to_owned(),
            ));
        };
        if let Some(level) = levels.iter().find(|level| !(0.0..=1.0).contains(*level)) {
            return Err(crate::Error::Parameter(format!(
                "a quantile must be from 0 to 1, not {level}"
            )));
        }
        self.with_derived(x, control, |x| self.quantiles_of(own, x, levels, control))
    }

    /// For a table that has its derived columns.
    fn quantiles_of(
        &self,
        own: &Intervals,
        x: &Features<'_>,
        levels: &[f64],
        control: &Control,
    ) -> Result<Array2<f64>> {
        let spreads = own.spread.predict_with(x, control)?;
        let at_levels =
            |steps: &Vec<f64>| levels.iter().map(|&level| interpolate(steps, level)).collect();
        let (factors, loss): (Vec<Vec<f64>>, _) =
            (own.residuals.iter().map(at_levels).collect(), self.loss());
        self.for_extended_blocks(x, levels.len(), control, &|mut block, cells| {
            let mut sums = vec![0.0; block.rows.len()];
            block.add_trees(0, 0, 0..self.n_rounds(), &mut sums)?;
            let starts = block.start(&[own.baseline])?.remove(0);
            for (index, cells) in cells.chunks_exact_mut(levels.len().max(1)).enumerate() {
                let (mut centre, spread) = ([0.0], spreads[[block.rows.start + index, 0]]);
                loss.predict(&[starts[index] + own.factor * sums[index]], &mut centre);
                let factors = &factors[own.edges.partition_point(|&edge| edge <= spread)];
                for (cell, factor) in cells.iter_mut().zip(factors) {
                    *cell = (centre[0] + spread * factor).max(own.floor);
                }
            }
            Ok(())
        })
    }
}
