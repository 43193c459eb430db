//! Three or more classes, each with a linear predictor.

use super::distribution::Derivatives;
use crate::numeric::sum_pairs;
use crate::runtime::exponential::exp;

/// The curvatures are the classes' probabilities.
#[inline(always)]
pub(super) fn derive(
    classes: &[u32],
    n_classes: usize,
    predictors: &[f64],
    found: &mut Derivatives,
) {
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
