//! The target of each family, and its loss as a function of the linear predictor.

use std::ops::Range;

use super::exponential::{exp, ln_1p};
use crate::InstructionSet;
use crate::numeric::sum_pairs;
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;

pub(crate) enum Response {
    Gaussian(Vec<f64>),
    /// Proportions, or 0 and 1 for two classes.
    Binomial(Vec<f64>),
    /// The logarithm of a count of zero is given as zero.
    Poisson {
        counts: Vec<f64>,
        logs: Vec<f64>,
    },
    Gamma {
        logs: Vec<f64>,
    },
    /// Three or more classes, each with a linear predictor. Class 0 is the reference.
    Multinomial {
        classes: Vec<u32>,
        n_classes: usize,
    },
}

/// Of some rows, row-major.
#[derive(Default)]
pub(crate) struct Derivatives {
    /// Half the deviance; for proportions, plus a constant.
    pub(crate) losses: Vec<f64>,
    /// By each linear predictor.
    pub(crate) slopes: Vec<f64>,
    /// The second derivative; for several classes, the probabilities from which it follows.
    pub(crate) curvatures: Vec<f64>,
}

/// The best fit with no terms but the intercept, if there is one.
pub(crate) struct NullFit {
    pub(crate) intercepts: Vec<f64>,
    pub(crate) loss: f64,
}

impl Derivatives {
    /// Multiplies the slopes by the rows' weights, and returns the weighted loss. A row of no weight
    /// is left with zeros, whatever it held.
    pub(crate) fn weigh(&mut self, weights: Option<&[f64]>) -> f64 {
        let Some(weights) = weights else {
            return sum_pairs(&self.losses, &self.losses, |loss, _| loss);
        };
        let n_outputs = self.slopes.len() / weights.len();
        let rows = self
            .slopes
            .chunks_exact_mut(n_outputs)
            .zip(self.curvatures.chunks_exact_mut(n_outputs));
        for ((slopes, curvatures), &weight) in rows.zip(weights) {
            if weight == 0.0 {
                slopes.fill(0.0);
                curvatures.fill(0.0);
            }
            slopes.iter_mut().for_each(|slope| *slope *= weight);
        }
        sum_pairs(
            &self.losses,
            weights,
            |loss, weight| if weight == 0.0 { 0.0 } else { weight * loss },
        )
    }
}

impl Response {
    pub(crate) fn poisson(counts: Vec<f64>) -> Self {
        let logs = counts.iter().map(|&count| if count > 0.0 { count.ln() } else { 0.0 }).collect();
        Self::Poisson { counts, logs }
    }

    pub(crate) fn of_classes(classes: impl Iterator<Item = u32>, n_classes: usize) -> Self {
        match n_classes {
            2 => Self::Binomial(classes.map(f64::from).collect()),
            _ => Self::Multinomial { classes: classes.collect(), n_classes },
        }
    }

    pub(crate) fn n_rows(&self) -> usize {
        match self {
            Self::Gaussian(values) | Self::Binomial(values) => values.len(),
            Self::Poisson { logs, .. } | Self::Gamma { logs } => logs.len(),
            Self::Multinomial { classes, .. } => classes.len(),
        }
    }

    /// The linear predictors of each row.
    pub(crate) fn n_outputs(&self) -> usize {
        if let Self::Multinomial { n_classes, .. } = self { *n_classes } else { 1 }
    }

    /// The outputs that are free once the reference class is fixed.
    pub(crate) fn equations(&self) -> Range<usize> {
        usize::from(self.n_outputs() > 1)..self.n_outputs()
    }

    pub(crate) fn of_rows(&self, rows: &[usize]) -> Self {
        let take = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        match self {
            Self::Gaussian(values) => Self::Gaussian(take(values)),
            Self::Binomial(values) => Self::Binomial(take(values)),
            Self::Poisson { counts, logs } => {
                Self::Poisson { counts: take(counts), logs: take(logs) }
            }
            Self::Gamma { logs } => Self::Gamma { logs: take(logs) },
            Self::Multinomial { classes, n_classes } => {
                Self::of_classes(rows.iter().map(|&row| classes[row]), *n_classes)
            }
        }
    }

    /// The order of the total curvature, by which changes in the loss are judged.
    pub(crate) fn scale(&self, weights: Option<&[f64]>) -> f64 {
        match self {
            Self::Poisson { counts, .. } => self.total(weights, |row| counts[row]),
            _ => self.total(weights, |_| 1.0),
        }
    }

    /// How far rounding can move a `loss`, given the [scale](Self::scale).
    pub(crate) fn rounding(&self, loss: f64, scale: f64) -> f64 {
        // These losses are small differences of terms as large as the scale.
        let cancels = matches!(self, Self::Poisson { .. } | Self::Gamma { .. });
        1e-13 * loss.abs() + if cancels { 1e-15 * scale } else { 0.0 }
    }

    /// The loss of a perfect fit.
    pub(crate) fn saturated_loss(&self, weights: Option<&[f64]>) -> f64 {
        let Self::Binomial(shares) = self else { return 0.0 };
        let entropy =
            |p: f64| if p > 0.0 && p < 1.0 { -p * p.ln() - (1.0 - p) * (-p).ln_1p() } else { 0.0 };
        self.total(weights, |row| entropy(shares[row]))
    }

    /// The weighted sum of `value(row)`.
    pub(crate) fn total(&self, weights: Option<&[f64]>, value: impl Fn(usize) -> f64) -> f64 {
        let Some(weights) = weights else { return (0..self.n_rows()).map(value).sum() };
        let live = weights.iter().enumerate().filter(|pair| *pair.1 > 0.0);
        live.map(|(row, weight)| weight * value(row)).sum()
    }

    /// Fills `found` for `rows`, whose linear predictors are `predictors`, row-major.
    pub(crate) fn derive(
        &self,
        rows: Range<usize>,
        predictors: &[f64],
        found: &mut Derivatives,
        set: InstructionSet,
    ) {
        found.losses.resize(rows.len(), 0.0);
        found.slopes.resize(predictors.len(), 0.0);
        found.curvatures.resize(predictors.len(), 0.0);
        dispatch!(set, _ => self.derive_inlined(rows, predictors, found));
    }

    /// Replaces curvatures by their expectations, from which R takes standard errors.
    pub(crate) fn expect(&self, found: &mut Derivatives) {
        if let Self::Gamma { .. } = self {
            found.curvatures.fill(1.0);
        }
    }

    #[inline(always)]
    fn derive_inlined(&self, rows: Range<usize>, predictors: &[f64], found: &mut Derivatives) {
        if let Self::Multinomial { classes, n_classes } = self {
            return multinomial(&classes[rows], *n_classes, predictors, found);
        }
        let n = rows.len();
        let predictors = &predictors[..n];
        let (losses, slopes, curvatures) =
            (&mut found.losses[..n], &mut found.slopes[..n], &mut found.curvatures[..n]);
        match self {
            Self::Gaussian(values) => {
                let values = &values[rows.start..][..n];
                for i in 0..n {
                    slopes[i] = predictors[i] - values[i];
                    losses[i] = 0.5 * slopes[i] * slopes[i];
                    curvatures[i] = 1.0;
                }
            }
            Self::Binomial(shares) => {
                let shares = &shares[rows.start..][..n];
                for i in 0..n {
                    // In terms of the less likely outcome, so that a tiny loss keeps its digits.
                    let is_positive = predictors[i] > 0.0;
                    let observed = if is_positive { 1.0 - shares[i] } else { shares[i] };
                    let odds = exp(-predictors[i].abs());
                    let likelier = 1.0 / (1.0 + odds);
                    let excess = odds * likelier - observed;
                    losses[i] = ln_1p(odds) + observed * predictors[i].abs();
                    slopes[i] = if is_positive { -excess } else { excess };
                    curvatures[i] = odds * likelier * likelier;
                }
            }
            Self::Poisson { counts, logs } => {
                let (counts, logs) = (&counts[rows.start..][..n], &logs[rows.start..][..n]);
                for i in 0..n {
                    let excess = predictors[i] - logs[i];
                    curvatures[i] = exp(excess) * if counts[i] > 0.0 { counts[i] } else { 1.0 };
                    slopes[i] = curvatures[i] - counts[i];
                    losses[i] = slopes[i] - counts[i] * excess;
                }
            }
            Self::Gamma { logs } => {
                let logs = &logs[rows.start..][..n];
                for i in 0..n {
                    let shortfall = logs[i] - predictors[i];
                    curvatures[i] = exp(shortfall);
                    slopes[i] = 1.0 - curvatures[i];
                    losses[i] = -slopes[i] - shortfall;
                }
            }
            Self::Multinomial { .. } => {}
        }
    }

    /// For each way in which a row can be mispredicted, calls `visit` with how far `predictors` lean
    /// against it. The likelihood rises for ever along a direction in which none is negative.
    pub(crate) fn margins(&self, row: usize, predictors: &[f64], mut visit: impl FnMut(f64)) {
        let (is_above_floor, is_below_ceiling) = match self {
            Self::Multinomial { classes, .. } => {
                let own = classes[row] as usize;
                let rivals = (0..predictors.len()).filter(|&rival| rival != own);
                return rivals.for_each(|rival| visit(predictors[own] - predictors[rival]));
            }
            Self::Binomial(shares) => (shares[row] > 0.0, shares[row] < 1.0),
            Self::Poisson { counts, .. } => (counts[row] > 0.0, true),
            Self::Gaussian(_) | Self::Gamma { .. } => (true, true),
        };
        if is_above_floor {
            visit(predictors[0]);
        }
        if is_below_ceiling {
            visit(-predictors[0]);
        }
    }

    pub(crate) fn null_fit(
        &self,
        weights: Option<&[f64]>,
        offsets: Option<&[f64]>,
        has_intercept: bool,
        set: InstructionSet,
    ) -> NullFit {
        let total_weight = self.total(weights, |_| 1.0);
        let mean = |value: &dyn Fn(usize) -> f64| self.total(weights, value) / total_weight;
        let offset = |row: usize| offsets.map_or(0.0, |offsets| offsets[row]);
        let intercept = match self {
            Self::Multinomial { classes, n_classes } => {
                let mut totals = vec![0.0; *n_classes];
                for (row, &class) in classes.iter().enumerate() {
                    totals[class as usize] += weights.map_or(1.0, |weights| weights[row]);
                }
                return null_classes(&totals, has_intercept);
            }
            Self::Binomial(shares) if offsets.is_none() => {
                let totals = [
                    self.total(weights, |row| 1.0 - shares[row]),
                    self.total(weights, |row| shares[row]),
                ];
                let NullFit { intercepts, loss } = null_classes(&totals, has_intercept);
                return NullFit { intercepts: vec![intercepts[1] - intercepts[0]], loss };
            }
            _ if !has_intercept => 0.0,
            Self::Gaussian(values) => mean(&|row| values[row] - offset(row)),
            Self::Poisson { counts, .. } => {
                floored_ln(mean(&|row| counts[row])) - mean(&|row| exp(offset(row))).ln()
            }
            Self::Gamma { logs } => mean(&|row| exp(logs[row] - offset(row))).ln(),
            Self::Binomial(_) => {
                let mut intercept = -mean(&offset);
                for _ in 0..100 {
                    let [_, slope, curvature] = self.at_intercept(intercept, weights, offsets, set);
                    // Newton's method, with steps too short to overshoot into a flat tail.
                    let step = (slope / curvature.max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0);
                    intercept -= step;
                    if step.abs() < 1e-10 {
                        break;
                    }
                }
                intercept
            }
        };
        NullFit {
            intercepts: vec![intercept],
            loss: self.at_intercept(intercept, weights, offsets, set)[0],
        }
    }

    /// The loss and its first two derivatives.
    fn at_intercept(
        &self,
        intercept: f64,
        weights: Option<&[f64]>,
        offsets: Option<&[f64]>,
        set: InstructionSet,
    ) -> [f64; 3] {
        let mut totals = [0.0; 3];
        let mut found = Derivatives::default();
        for rows in parallel::blocks(0..self.n_rows(), 1024) {
            let predictor = |row: usize| intercept + offsets.map_or(0.0, |offsets| offsets[row]);
            self.derive(
                rows.clone(),
                &Vec::from_iter(rows.clone().map(predictor)),
                &mut found,
                set,
            );
            let weights = weights.map(|weights| &weights[rows]);
            totals[0] += found.weigh(weights);
            for (index, (slope, curvature)) in
                found.slopes.iter().zip(&found.curvatures).enumerate()
            {
                totals[1] += slope;
                totals[2] += curvature * weights.map_or(1.0, |weights| weights[index]);
            }
        }
        totals
    }
}

/// A fold may lack a class, or hold only zeros. Its fit then starts from next to none.
fn floored_ln(share: f64) -> f64 {
    if share > 0.0 { share.ln() } else { -30.0 }
}

fn null_classes(totals: &[f64], has_intercept: bool) -> NullFit {
    let total_weight: f64 = totals.iter().sum();
    let share =
        |total: f64| if has_intercept { total / total_weight } else { 1.0 / totals.len() as f64 };
    let logs: Vec<f64> = totals.iter().map(|&total| floored_ln(share(total))).collect();
    NullFit {
        loss: -sum_pairs(totals, &logs, |total, log| total * log),
        intercepts: logs.iter().map(|log| log - logs[0]).collect(),
    }
}

#[inline(always)]
fn multinomial(classes: &[u32], n_classes: usize, predictors: &[f64], found: &mut Derivatives) {
    let Derivatives { losses, slopes, curvatures: chances } = found;
    for (lags, predictors) in
        slopes.chunks_exact_mut(n_classes).zip(predictors.chunks_exact(n_classes))
    {
        let highest = max(predictors);
        lags.iter_mut().zip(predictors).for_each(|(lag, predictor)| *lag = predictor - highest);
    }
    for (chance, &lag) in chances.iter_mut().zip(slopes.iter()) {
        *chance = exp(lag);
    }
    let rows = slopes.chunks_exact_mut(n_classes).zip(chances.chunks_exact_mut(n_classes));
    for ((slopes, chances), (loss, &class)) in rows.zip(losses.iter_mut().zip(classes)) {
        // The rivals are summed apart, so that a tiny loss keeps its digits.
        let class = class as usize;
        let own = std::mem::take(&mut chances[class]);
        let rivals = sum_pairs(chances, chances, |chance, _| chance);
        chances[class] = own;
        *loss = (rivals + (own - 1.0)).ln_1p() - slopes[class];
        let unit = 1.0 / (own + rivals);
        for (slope, chance) in slopes.iter_mut().zip(chances.iter_mut()) {
            *chance *= unit;
            *slope = *chance;
        }
        slopes[class] = -rivals * unit;
    }
}

#[inline(always)]
fn max(values: &[f64]) -> f64 {
    let greater = |a: f64, b: f64| if a > b { a } else { b };
    let (eights, rest) = values.as_chunks::<8>();
    let mut maxima = [f64::NEG_INFINITY; 8];
    for values in eights {
        (0..8).for_each(|index| maxima[index] = greater(maxima[index], values[index]));
    }
    maxima.iter().chain(rest).copied().fold(f64::NEG_INFINITY, greater)
}
