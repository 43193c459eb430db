use serde::{Deserialize, Serialize};

use crate::builder::setters;
use crate::data::Folds;
use crate::error::ensure;
use crate::growing::Limits;
use crate::training::Criterion;
use crate::{ClassWeight, Result};

/// The risk that pruning weighs against the number of leaves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PruneBy {
    /// The weight misclassified, as in rpart. For a regression, the residual sum of squares.
    Errors,
    /// The criterion's own impurity, which keeps splits that change probabilities but not labels.
    Impurity,
}

/// How cross-validated errors choose a subtree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PruneRule {
    /// The least error.
    Min,
    /// The smallest subtree within one standard error of the least.
    OneSe,
}

/// The parameters of a single tree. Start from [`Self::classifier`] or [`Self::regressor`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TreeParams {
    /// The impurity that splits decrease.
    pub criterion: Criterion,
    /// The tree is the smallest subtree that minimises `risk + cp * root risk * leaves`.
    pub cp: f64,
    /// The fewest rows in a node that is split.
    pub min_samples_split: usize,
    /// The fewest rows in a leaf. `None` is a third of `min_samples_split`, rounded.
    pub min_samples_leaf: Option<usize>,
    /// The most splits on a path.
    pub max_depth: Option<usize>,
    /// The most leaves before pruning. The tree is then grown best split first.
    pub max_leaf_nodes: Option<usize>,
    /// Multiplies the rows' weights.
    pub class_weight: Option<ClassWeight>,
    /// The risk that pruning uses.
    pub prune_by: PruneBy,
    /// The folds on which every subtree's error is estimated.
    pub cv: Option<Folds>,
    /// The seed for the folds. `None` takes a fresh one.
    pub random_state: Option<u64>,
}

impl TreeParams {
    /// rpart's defaults for classes.
    pub fn classifier() -> Self {
        Self {
            criterion: Criterion::Gini,
            cp: 0.01,
            min_samples_split: 20,
            min_samples_leaf: None,
            max_depth: None,
            max_leaf_nodes: None,
            class_weight: None,
            prune_by: PruneBy::Errors,
            cv: None,
            random_state: None,
        }
    }

    /// rpart's defaults for a numeric target.
    pub fn regressor() -> Self {
        Self::classifier().criterion(Criterion::SquaredError)
    }

    setters! {
        criterion: Criterion, cp: f64, min_samples_split: usize, prune_by: PruneBy;
        optional min_samples_leaf: usize, max_depth: usize, max_leaf_nodes: usize,
        class_weight: ClassWeight, cv: Folds, random_state: u64,
    }

    pub(super) fn counts_errors(&self) -> bool {
        self.prune_by == PruneBy::Errors && self.criterion != Criterion::SquaredError
    }

    pub(super) fn limits(&self) -> Result<Limits> {
        ensure!(
            (0.0..f64::INFINITY).contains(&self.cp),
            Parameter,
            "cp must be at least 0, not {}",
            self.cp
        );
        self.cv.iter().try_for_each(Folds::check)?;
        let min_leaf =
            self.min_samples_leaf.unwrap_or(self.min_samples_split.saturating_add(1) / 3);
        Limits::new(self.min_samples_split, min_leaf, self.max_depth, self.max_leaf_nodes)
    }
}
