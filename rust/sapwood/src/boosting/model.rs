//! A fitted boosted model.

use std::sync::OnceLock;

use ndarray::Array2;

use super::intervals::Intervals;
use super::loss::LossFunction;
use super::params::{BoostingParams, Loss};
use super::recipe::Chosen;
use super::scores::convert_rows;
use crate::error::{ensure, sound};
use crate::input::derived::{Derivation, Derived, Deriving};
use crate::predictor::masks::MaskedTrees;
use crate::predictor::{LevelOrder, NodeTable, Tree, walk};
use crate::runtime::parallel;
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
    /// See [`Self::tree_schema`].
    pub(crate) schema: Schema,
    pub(crate) derivation: Option<Box<Derivation>>,
    pub(crate) baselines: Vec<f64>,
    /// By run, and within that by output. The leaves are already multiplied by their run's share.
    pub(crate) chains: Vec<Chain>,
    /// So many of the last chains belong to no round, but correct a quantile.
    pub(crate) n_corrections: usize,
    pub(crate) gains: Vec<f64>,
    pub(crate) cv_error_curve: Vec<f64>,
    pub(crate) chosen: Option<Chosen>,
    pub(crate) intervals: Option<Box<Intervals>>,
    pub(crate) prepared: Prepared,
}

/// What is worked out from the trees once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Prepared {
    pub(super) masked: OnceLock<Option<MaskedTrees>>,
    /// By score, the mean of the trees' sum.
    pub(super) tree_means: OnceLock<Vec<f64>>,
}

impl Deriving for Boosting {
    fn derivation(&self) -> Option<&Derivation> {
        self.derivation.as_deref()
    }

    fn all_columns(&self) -> &Schema {
        &self.schema
    }
}

impl Predict for Boosting {
    fn schema(&self) -> &Schema {
        self.own_columns()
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
        (self.chains.len() - self.n_corrections) / self.baselines.len()
    }

    /// The mean held-out loss after 1, 2, ... rounds, past the chosen number. Empty for a plain fit.
    pub fn cv_error_curve(&self) -> &[f64] {
        &self.cv_error_curve
    }

    /// What an automatic fit chose. `None` for a plain fit, and in files of format 2.
    pub fn chosen(&self) -> Option<&Chosen> {
        self.chosen.as_ref()
    }

    /// Each score before any tree.
    pub fn baselines(&self) -> &[f64] {
        &self.baselines
    }

    pub(super) fn loss(&self) -> Box<dyn LossFunction> {
        self.params.loss_function(self.baselines.len())
    }

    pub(super) fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.chains.iter().flat_map(|chain| &chain.trees)
    }

    /// The number of leaves in each tree: by run, then by output, then by round. The trees that
    /// correct a quantile come last.
    pub fn leaf_counts(&self) -> Vec<usize> {
        self.trees().map(Tree::n_leaves).collect()
    }

    /// Every node, with the trees in the order of [`Self::leaf_counts`]. A row's scores are the
    /// [`Self::baselines`] plus the values of its leaves.
    pub fn nodes(&self) -> Result<NodeTable> {
        NodeTable::new(&Vec::from_iter(self.trees()), 1)
    }

    /// The recipes of the columns that follow the user's in [`Self::tree_schema`].
    pub fn derived(&self) -> &[Derived] {
        self.recipes()
    }

    /// The columns that the trees split: the user's, and then the derived ones.
    pub fn tree_schema(&self) -> &Schema {
        &self.schema
    }

    /// The leaf that each row reaches in each tree, in the order of [`Self::leaf_counts`].
    pub fn apply<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<u32>> {
        self.apply_with(&x.into(), &Control::new())
    }

    /// As [`Self::apply`], with progress and cancellation.
    pub fn apply_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<u32>> {
        let trees = Vec::from_iter(self.trees());
        self.with_derived(x, control, |x| {
            walk::by_tree(&trees, &self.schema, x, control, |_, leaf| leaf as u32)
        })
    }

    /// Each row's scores: log odds, the logarithm of a Poisson mean, or the prediction itself.
    pub fn scores<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.scores_with(&x.into(), &Control::new())
    }

    /// As [`Self::scores`], with progress and cancellation.
    pub fn scores_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.map_scores(x, self.n_rounds(), self.baselines.len(), control, &|scores, cells| {
            let rows = cells.chunks_exact_mut(scores.len());
            convert_rows(scores, rows, &|scores, cells| cells.copy_from_slice(scores));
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
        let loss = self.loss();
        let predict = |scores: &[Vec<f64>], cells: &mut [f64]| {
            loss.predict_all(scores, cells, control.instruction_set())
        };
        self.map_scores(x, n_rounds, self.schema.n_outputs(), control, &predict)
    }

    /// The predictions of a regression, as if every offset were zero.
    pub(super) fn predict_ignoring_offset(
        &self,
        x: &Features<'_>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let loss = self.loss();
        self.for_blocks(x, 1, control, &|mut block, cells| {
            let mut scores = [vec![self.baselines[0]; cells.len()]];
            block.add_rounds(0..self.n_rounds(), &mut scores)?;
            loss.predict_all(&scores, cells, control.instruction_set());
            Ok(())
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let n_classes = self.schema.classes.len();
        let n_scores = if n_classes > 2 { n_classes } else { 1 };
        let suits_target =
            if self.params.loss == Loss::LogLoss { n_classes >= 2 } else { n_classes == 0 };
        let is_sized = self.baselines.len() == n_scores
            && self.gains.len() == self.schema.columns.len()
            && self.chains.len() > self.n_corrections
            && self.chains.len().is_multiple_of(n_scores)
            && self
                .chains
                .iter()
                .rev()
                .skip(self.n_corrections)
                .all(|chain| chain.trees.len() == self.n_rounds().max(1));
        let is_for_regression = self.n_corrections > 0 || self.intervals.is_some();
        let are_params_sound = self.params.check().is_ok() && self.offset().is_ok();
        let is_finite = self.baselines.iter().all(|baseline| baseline.is_finite());
        let suits_target = suits_target && !(is_for_regression && n_classes > 0);
        sound(suits_target && is_sized && is_finite && are_params_sound, "boosting")?;
        self.intervals.as_deref().map_or(Ok(()), Intervals::validate)?;
        parallel::map_groups(self.trees(), 64, |tree| tree.validate(&self.schema, 0)).map(drop)
    }
}
