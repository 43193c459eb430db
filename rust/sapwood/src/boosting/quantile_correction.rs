//! Shifts a fitted quantile until it covers its level on held-out rows.
//!
//! A quantile that covers its level on the training rows lies too near the middle for new ones. One
//! shift would not suit rows of different scales. So a few trees group the rows by the size of their
//! residuals. A leaf's shift is its scale, times a quantile of the scaled residuals in leaves like it.

use super::loss::weighted_quantile;
use super::params::BoostingParams;
use super::residuals::Residuals;
use super::runs::{Boosted, Fitting, HeldOutRow};
use crate::predictor::Tree;
use crate::{Predict, Result};

/// The mean of several trees gives a smoother correction than one does.
const N_TREES: usize = 8;
const MAX_LEAVES: usize = 64;
/// Enough for a scale, but not for a quantile.
const LEAF_ROWS: usize = 25;
/// A stratum of leaves has at least so many held-out rows in its thinner tail.
const TAIL_ROWS: f64 = 15.0;

pub(super) fn add(fitting: Fitting<'_>, boosted: &mut Boosted) -> Result<()> {
    let residuals = Residuals::new(fitting, boosted);
    if residuals.rows.is_empty() {
        return Ok(());
    }
    let level = fitting.params.quantile;
    let mut params = BoostingParams::regressor()
        .n_estimators(N_TREES)
        // Steps so short that each tree sees the same target.
        .learning_rate(1e-6)
        .max_features(None)
        .max_leaf_nodes(MAX_LEAVES)
        .max_depth(None)
        .min_samples_leaf(LEAF_ROWS)
        .max_bins(fitting.params.max_bins);
    params.interaction_cst.clone_from(&fitting.params.interaction_cst);
    // A shift that depended on a monotone column could undo its constraint.
    let (schema, offset) = (&fitting.data.schema, fitting.params.offset_in(&fitting.data.schema)?);
    let directions = super::constraints::directions(fitting.params, schema)?;
    let mut excluded: Vec<usize> =
        (0..directions.len()).filter(|&column| directions[column] != 0.0).collect();
    excluded.extend(offset.offset);
    let mut sizes: Vec<f64> = residuals.rows.iter().map(|own| own.residual.abs()).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    let ranks = residuals
        .rows
        .iter()
        .map(|own| sizes.partition_point(|&size| size < own.residual.abs()) as f64);
    let mut chain = residuals.boost(&params, ranks, &excluded, false)?.model.chains.remove(0);

    // Under folds that follow time, each shift stays between zero and the latest fold's, so that a
    // trend that has ended is not corrected for.
    let latest = boosted.held_out.last().filter(|_| !boosted.folds_are_even);
    // The whole run has more rows than a fold's, and overfits them less in proportion. So its shift
    // lies between those of the held-out residuals and of its own.
    let own_share = match (fitting.validation, latest) {
        (None, None) => {
            residuals.rows.len() as f64 / (boosted.held_out.len() * fitting.n_live_rows()) as f64
        }
        _ => 0.0,
    };
    let own_rows = fitting
        .validation
        .is_none()
        .then(|| in_sample(fitting, boosted, &residuals))
        .transpose()?;
    for tree in &mut chain.trees {
        let strata = Strata::new(tree, &residuals, level);
        let mut shifts = strata.quantiles(&residuals.rows);
        for (shift, recent) in
            shifts.iter_mut().zip(latest.iter().flat_map(|rows| strata.quantiles(rows)))
        {
            *shift = shift.clamp(recent.min(0.0), recent.max(0.0));
        }
        for (shift, own) in
            shifts.iter_mut().zip(own_rows.iter().flat_map(|rows| strata.quantiles(rows)))
        {
            // If the run's own residuals call for a shift further into the tail than the held-out
            // ones do, it is taken whole.
            let is_further_out = (own - *shift) * (level - 0.5) > 0.0;
            *shift += if is_further_out { 1.0 } else { own_share } * (own - *shift);
        }
        tree.leaves.values = shifts.into_iter().map(|shift| shift / N_TREES as f64).collect();
    }
    boosted.model.chains.push(chain);
    boosted.model.n_corrections = 1;
    boosted.model.prepared = Default::default();
    Ok(())
}

/// The same rows, with the residuals of the run that trained on them.
fn in_sample(
    fitting: Fitting<'_>,
    boosted: &Boosted,
    residuals: &Residuals<'_>,
) -> Result<Vec<HeldOutRow>> {
    let fitted = boosted.model.predict_with(&fitting.data.features, &fitting.control.silent())?;
    let refitted = |own: &HeldOutRow| {
        let prediction = fitted[[own.row, 0]];
        HeldOutRow {
            row: own.row,
            prediction,
            residual: own.prediction + own.residual - prediction,
        }
    };
    Ok(residuals.rows.iter().map(refitted).collect())
}

/// The leaves of one tree, in groups of like scale.
struct Strata<'a> {
    tree: &'a Tree,
    residuals: &'a Residuals<'a>,
    level: f64,
    /// By leaf, the mean size of its held-out residuals.
    scales: Vec<f64>,
    of_leaf: Vec<usize>,
}

impl<'a> Strata<'a> {
    fn new(tree: &'a Tree, residuals: &'a Residuals<'a>, level: f64) -> Self {
        let n_leaves = tree.n_leaves();
        let mut own = Self {
            tree,
            residuals,
            level,
            scales: vec![0.0; n_leaves],
            of_leaf: vec![0; n_leaves],
        };
        let mut counts = vec![0; n_leaves];
        for &HeldOutRow { row, residual, .. } in &residuals.rows {
            let leaf = own.leaf(row);
            counts[leaf] += 1;
            own.scales[leaf] += (residual.abs() - own.scales[leaf]) / counts[leaf] as f64;
        }
        let mut leaves = Vec::from_iter(0..n_leaves);
        leaves.sort_by(|&a, &b| own.scales[a].total_cmp(&own.scales[b]));
        let enough = (TAIL_ROWS / level.min(1.0 - level)) as usize;
        let (mut stratum, mut n_in_it, mut n_left) = (0, 0, residuals.rows.len());
        for leaf in leaves {
            if n_in_it >= enough && n_left >= enough {
                (stratum, n_in_it) = (stratum + 1, 0);
            }
            own.of_leaf[leaf] = stratum;
            (n_in_it, n_left) = (n_in_it + counts[leaf], n_left - counts[leaf]);
        }
        own
    }

    fn leaf(&self, row: usize) -> usize {
        let features = &self.residuals.data.features;
        self.tree.leaf_below(self.tree.root(), |column| features.get(row, column))
    }

    /// By leaf. Zero where the stratum has none of the rows.
    fn quantiles(&self, rows: &[HeldOutRow]) -> Vec<f64> {
        let mut by_stratum = vec![Vec::new(); self.scales.len()];
        for &HeldOutRow { row, residual, .. } in rows {
            let leaf = self.leaf(row);
            let scaled = if self.scales[leaf] > 0.0 { residual / self.scales[leaf] } else { 0.0 };
            by_stratum[self.of_leaf[leaf]].push((scaled, self.residuals.weights[row]));
        }
        let quantile = |own: &mut Vec<(f64, f64)>| {
            if own.is_empty() { 0.0 } else { weighted_quantile(own, self.level) }
        };
        let factors: Vec<f64> = by_stratum.iter_mut().map(quantile).collect();
        self.scales
            .iter()
            .zip(&self.of_leaf)
            .map(|(scale, &stratum)| scale * factors[stratum])
            .collect()
    }
}
