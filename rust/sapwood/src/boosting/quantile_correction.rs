//! Shifts a fitted quantile until it covers its level on held-out rows.
//!
//! A quantile that covers its level on the training rows lies too near the middle for new ones. One
//! shift would not suit rows of different scales. So a few small trees group the rows by the size
//! of their residuals, and each leaf takes the quantile of its own.

use super::loss::weighted_quantile;
use super::params::BoostingParams;
use super::residuals::Residuals;
use super::runs::{Boosted, Fitting, HeldOutRow};
use crate::predictor::Tree;
use crate::{Predict, Result};

/// Their mean is smoother than any one.
const N_TREES: usize = 8;
/// A leaf has about so many held-out rows in its thinner tail.
const TAIL_ROWS: f64 = 15.0;
const MAX_LEAVES: usize = 16;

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
        .min_samples_leaf((TAIL_ROWS / level.min(1.0 - level)) as usize)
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

    // Under folds that follow time, a shift that the latest fold does not confirm is an old trend.
    let latest = boosted.held_out.last().filter(|_| !boosted.folds_are_even);
    // The whole run has more rows than a fold's, and overfits them less in proportion. So its shift
    // lies between those of the held-out residuals and of its own.
    let (own_rows, own_share) = match (fitting.validation, latest) {
        (None, None) => {
            let per_fold = residuals.rows.len() as f64 / boosted.held_out.len() as f64;
            (in_sample(fitting, boosted, &residuals)?, per_fold / fitting.n_live_rows() as f64)
        }
        _ => (Vec::new(), 0.0),
    };
    for tree in &mut chain.trees {
        let mut shifts = leaf_quantiles(tree, &residuals, &residuals.rows, level);
        for (shift, own) in
            shifts.iter_mut().zip(leaf_quantiles(tree, &residuals, &own_rows, level))
        {
            *shift += own_share * (own - *shift);
        }
        for (shift, recent) in shifts
            .iter_mut()
            .zip(latest.iter().flat_map(|rows| leaf_quantiles(tree, &residuals, rows, level)))
        {
            *shift = shift.clamp(recent.min(0.0), recent.max(0.0));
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

/// Zero for a leaf that has none of the rows.
fn leaf_quantiles(
    tree: &Tree,
    residuals: &Residuals<'_>,
    rows: &[HeldOutRow],
    level: f64,
) -> Vec<f64> {
    let mut by_leaf = vec![Vec::new(); tree.n_leaves()];
    for &HeldOutRow { row, residual, .. } in rows {
        let leaf = tree.leaf_below(tree.root(), |column| residuals.data.features.get(row, column));
        by_leaf[leaf].push((residual, residuals.weights[row]));
    }
    let quantile = |own: &mut Vec<(f64, f64)>| {
        if own.is_empty() { 0.0 } else { weighted_quantile(own, level) }
    };
    by_leaf.iter_mut().map(quantile).collect()
}
