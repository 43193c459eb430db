//! A fitted boosted model.

use ndarray::{Array2, Axis, concatenate};
use rayon::prelude::*;

use super::loss::{exp, logistic};
use super::params::{BoostingParams, Loss};
use crate::error::{ensure, sound};
use crate::numeric::shares;
use crate::predictor::shap::{self, Explanation};
use crate::predictor::{LevelOrder, Tree, walk};
use crate::{Control, Features, Predict, Result, Schema};

/// The trees that one run of boosting gave one output, in the order of their rounds.
#[derive(Clone, Debug)]
pub(crate) struct Chain {
    /// Sorted by column. Each tree shares those that it uses.
    pub(crate) orders: Vec<LevelOrder>,
    pub(crate) trees: Vec<Tree>,
}

/// Boosted trees, for classes or for a numeric target.
///
/// A row's *scores* are a baseline plus the leaves that it reaches: one score, or with over two
/// classes one for each. The loss says how they become a prediction.
#[derive(Clone, Debug)]
pub struct Boosting {
    pub(crate) params: BoostingParams,
    pub(crate) schema: Schema,
    pub(crate) baselines: Vec<f64>,
    /// By run, and within that by output. The leaves are already divided by the number of runs.
    pub(crate) chains: Vec<Chain>,
    pub(crate) gains: Vec<f64>,
    pub(crate) cv_error_curve: Vec<f64>,
}

impl Predict for Boosting {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.predict_first_with(x, self.n_rounds(), control)
    }
}

impl Boosting {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &BoostingParams {
        &self.params
    }

    /// The rounds that were asked for, or that cross-validation chose.
    pub fn n_rounds(&self) -> usize {
        self.chains[0].trees.len()
    }

    /// The runs of boosting whose scores are averaged: one for each fold, or one on all the rows.
    pub fn n_runs(&self) -> usize {
        self.chains.len() / self.baselines.len()
    }

    /// The mean held-out loss after 1, 2, ... rounds, past the chosen number. Empty for a plain fit.
    pub fn cv_error_curve(&self) -> &[f64] {
        &self.cv_error_curve
    }

    fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.chains.iter().flat_map(|chain| &chain.trees)
    }

    /// The number of leaves in each tree: by run, then by output, then by round.
    pub fn leaf_counts(&self) -> Vec<usize> {
        self.trees().map(Tree::n_leaves).collect()
    }

    /// Each column's share of the total gain.
    pub fn feature_importances(&self) -> Vec<f64> {
        shares(&self.gains)
    }

    /// How many splits use each column.
    pub fn split_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.schema.columns.len()];
        self.trees().flat_map(Tree::nodes).for_each(|node| counts[node.column()] += 1);
        counts
    }

    /// The leaf that each row reaches in each tree, in the order of [`Self::leaf_counts`].
    pub fn apply<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<u32>> {
        self.apply_with(&x.into(), &Control::new())
    }

    /// As [`Self::apply`], with progress and cancellation.
    pub fn apply_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<u32>> {
        walk::by_tree(&Vec::from_iter(self.trees()), &self.schema, x, control, |_, leaf| {
            leaf as u32
        })
    }

    /// Each row's scores: log odds, the logarithm of a Poisson mean, or the prediction itself.
    pub fn scores<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.scores_with(&x.into(), &Control::new())
    }

    /// As [`Self::scores`], with progress and cancellation.
    pub fn scores_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.map_scores(x, self.n_rounds(), self.baselines.len(), control, |scores, cells| {
            cells.copy_from_slice(scores)
        })
    }

    /// The outputs of the first `n_rounds` rounds alone. For a plain fit, they are those of a fit
    /// with so many.
    pub fn predict_first<'a>(
        &self,
        x: impl Into<Features<'a>>,
        n_rounds: usize,
    ) -> Result<Array2<f64>> {
        self.predict_first_with(&x.into(), n_rounds, &Control::new())
    }

    /// As [`Self::predict_first`], with progress and cancellation.
    pub fn predict_first_with(
        &self,
        x: &Features<'_>,
        n_rounds: usize,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let n_all = self.n_rounds();
        ensure!(
            (1..=n_all).contains(&n_rounds),
            Parameter,
            "the model has {n_all} rounds, not {n_rounds}"
        );
        self.map_scores(x, n_rounds, self.schema.n_outputs(), control, |scores, outputs| {
            match (self.params.loss, scores) {
                (Loss::SquaredError | Loss::Quantile, _) => outputs[0] = scores[0],
                (Loss::Poisson, _) => outputs[0] = exp(scores[0]),
                (Loss::LogLoss, &[log_odds]) => outputs.copy_from_slice(&logistic(log_odds)),
                (Loss::LogLoss, _) => softmax(scores, outputs),
            }
        })
    }

    /// Exact path-dependent SHAP values of the scores. Each of two classes has its own log odds.
    pub fn shap_values<'a>(&self, x: impl Into<Features<'a>>) -> Result<Explanation> {
        self.shap_values_with(&x.into(), &Control::new())
    }

    /// As [`Self::shap_values`], with progress and cancellation.
    pub fn shap_values_with(&self, x: &Features<'_>, control: &Control) -> Result<Explanation> {
        let n_scores = self.baselines.len();
        let sum = |(output, &baseline): (usize, &f64)| {
            (
                baseline,
                self.chains[output..]
                    .iter()
                    .step_by(n_scores)
                    .flat_map(|chain| &chain.trees)
                    .collect(),
            )
        };
        let sums = self.baselines.iter().enumerate().map(sum).collect();
        let Explanation { values, expected } = shap::explain_sums(sums, &self.schema, x, control)?;
        if n_scores == self.schema.n_outputs() {
            return Ok(Explanation { values, expected });
        }
        crate::runtime::memory::reserve(32.0 * values.len() as f64, || "SHAP values".to_owned())?;
        let values = concatenate![Axis(2), -&values, values].as_standard_layout().into_owned();
        Ok(Explanation { values, expected: vec![-expected[0], expected[0]] })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let n_classes = self.schema.classes.len();
        let n_scores = if n_classes > 2 { n_classes } else { 1 };
        let suits_target =
            if self.params.loss == Loss::LogLoss { n_classes >= 2 } else { n_classes == 0 };
        let is_sized = self.baselines.len() == n_scores
            && self.gains.len() == self.schema.columns.len()
            && !self.chains.is_empty()
            && self.chains.len().is_multiple_of(n_scores)
            && self.chains.iter().all(|chain| chain.trees.len() == self.n_rounds().max(1));
        let is_finite = self.baselines.iter().all(|baseline| baseline.is_finite());
        sound(suits_target && is_sized && is_finite && self.params.check().is_ok(), "boosting")?;
        let trees = self.chains.par_iter().flat_map(|chain| &chain.trees);
        trees.try_for_each(|tree| tree.validate(&self.schema, 0))
    }
}

fn softmax(scores: &[f64], probabilities: &mut [f64]) {
    let max = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    probabilities
        .iter_mut()
        .zip(scores)
        .for_each(|(probability, score)| *probability = exp(score - max));
    let total: f64 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|probability| *probability /= total);
}
