use serde::{Deserialize, Serialize};

use crate::amount::Amount;
use crate::builder::setters;
use crate::error::ensure;
use crate::growing::Limits;
use crate::training::Criterion;
use crate::{ClassWeight, Result};

/// The most trees in a forest.
pub const MAX_TREES: usize = 1_000_000;

/// How the trees of a classifier are combined.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Voting {
    /// The mean of the leaves' class shares.
    Soft,
    /// One vote for each tree; the probabilities are vote shares.
    Hard,
}

/// How many columns are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ColumnCounts {
    /// For a whole tree.
    pub per_tree: usize,
    /// For each split, out of the tree's.
    pub per_split: usize,
}

/// The parameters of a random forest. Start from [`Self::classifier`] or [`Self::regressor`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForestParams {
    /// The number of trees.
    pub n_estimators: usize,
    /// The impurity that splits decrease.
    pub criterion: Criterion,
    /// Columns drawn at each split, out of the tree's. `None` is all, which gives bagging.
    pub max_features: Option<Amount>,
    /// Columns drawn once for a whole tree. `None` is all.
    pub max_features_per_tree: Option<Amount>,
    /// The fewest distinct rows in a node that is split.
    pub min_samples_split: usize,
    /// The fewest distinct rows in a leaf.
    pub min_samples_leaf: usize,
    /// The most splits on a path.
    pub max_depth: Option<usize>,
    /// The most leaves in a tree, which is then grown best split first.
    pub max_leaf_nodes: Option<usize>,
    /// Whether each tree gets rows drawn with replacement. A light row is drawn less often, and a
    /// heavy one counts for more, so that every row is left out of a good share of the trees.
    pub bootstrap: bool,
    /// Draws for each tree. `None` is as many as there are rows of positive weight.
    pub max_samples: Option<Amount>,
    /// Whether each class gets the same number of draws: by default, the size of the smallest.
    pub balanced_bootstrap: bool,
    /// Multiplies the rows' weights.
    pub class_weight: Option<ClassWeight>,
    /// How a classifier combines its trees.
    pub voting: Voting,
    /// Whether to compute the out-of-bag results.
    pub oob_score: bool,
    /// Whether a regression keeps its training targets by leaf, for quantiles and intervals.
    pub quantiles: bool,
    /// The seed. `None` takes a fresh one.
    pub random_state: Option<u64>,
}

impl ForestParams {
    /// R's defaults for classes: 500 full trees, and the square root of the columns at each split.
    pub fn classifier() -> Self {
        Self {
            n_estimators: 500,
            criterion: Criterion::Gini,
            max_features: Some(Amount::Sqrt),
            max_features_per_tree: None,
            min_samples_split: 2,
            min_samples_leaf: 1,
            max_depth: None,
            max_leaf_nodes: None,
            bootstrap: true,
            max_samples: None,
            balanced_bootstrap: false,
            class_weight: None,
            voting: Voting::Soft,
            oob_score: true,
            quantiles: false,
            random_state: None,
        }
    }

    /// R's defaults for a numeric target: 500 trees, and a third of the columns at each split.
    pub fn regressor() -> Self {
        Self::classifier()
            .criterion(Criterion::SquaredError)
            .max_features(Amount::Fraction(1.0 / 3.0))
            .min_samples_split(4)
    }

    setters! {
        n_estimators: usize, criterion: Criterion, min_samples_split: usize, min_samples_leaf: usize,
        bootstrap: bool, balanced_bootstrap: bool, voting: Voting, oob_score: bool, quantiles: bool;
        optional max_features: Amount, max_features_per_tree: Amount, max_depth: usize,
        max_leaf_nodes: usize, max_samples: Amount, class_weight: ClassWeight, random_state: u64,
    }

    /// The number of columns for each tree, and for each split.
    pub fn column_counts(&self, n_columns: usize) -> Result<ColumnCounts> {
        let resolve = |amount: Option<Amount>, name: &str, total: usize| {
            let count = amount.map_or(Ok(total), |amount| amount.of(total, name))?;
            ensure!(
                count <= n_columns,
                Parameter,
                "{name} is {count}, but X has only {n_columns} columns"
            );
            Ok(count.min(total))
        };
        let per_tree = resolve(self.max_features_per_tree, "max_features_per_tree", n_columns)?;
        let per_split = resolve(self.max_features, "max_features", per_tree)?;
        Ok(ColumnCounts { per_tree, per_split })
    }

    pub(super) fn limits(&self, n_columns: usize) -> Result<Limits> {
        let n_trees = self.n_estimators;
        ensure!(
            (1..=MAX_TREES).contains(&n_trees),
            Parameter,
            "n_estimators must be from 1 to {MAX_TREES}, not {n_trees}"
        );
        ensure!(
            self.bootstrap || self.max_samples.is_none(),
            Parameter,
            "max_samples needs bootstrap"
        );
        ensure!(
            self.bootstrap || !self.balanced_bootstrap,
            Parameter,
            "balanced_bootstrap needs bootstrap"
        );
        let is_regression = self.criterion == Criterion::SquaredError;
        ensure!(is_regression || !self.quantiles, Parameter, "quantiles needs a numeric target");
        ensure!(
            !is_regression || self.voting == Voting::Soft,
            Parameter,
            "hard voting needs class labels"
        );
        let mut limits = Limits::new(
            self.min_samples_split,
            self.min_samples_leaf,
            self.max_depth,
            self.max_leaf_nodes,
        )?;
        limits.max_features = Some(self.column_counts(n_columns)?.per_split);
        Ok(limits)
    }
}
