use serde::{Deserialize, Serialize};

use crate::builder::setters;
use crate::data::Folds;
use crate::error::ensure;
use crate::growing::{Amount, Limits};
use crate::{ClassWeight, Result};

/// The most rounds of boosting that can be asked for.
pub const MAX_ROUNDS: usize = 1_000_000;

/// What boosting minimises.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Loss {
    /// For the mean of a numeric target.
    SquaredError,
    /// For the mean of counts or rates, on the scale of its logarithm.
    Poisson,
    /// For [`BoostingParams::quantile`] of a numeric target.
    Quantile,
    /// For the probabilities of classes, on the scale of log odds.
    LogLoss,
}

/// How many rounds to boost for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rounds {
    /// As many as give the least cross-validated loss.
    Auto,
    /// One plain fit of so many.
    Count(usize),
}

impl From<usize> for Rounds {
    fn from(n_rounds: usize) -> Self {
        Self::Count(n_rounds)
    }
}

/// The parameters of gradient boosting. Start from [`Self::classifier`] or [`Self::regressor`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BoostingParams {
    /// The rounds. Each adds a tree, or with over two classes a tree for each.
    pub n_estimators: Rounds,
    /// What is minimised.
    pub loss: Loss,
    /// The level for [`Loss::Quantile`].
    pub quantile: f64,
    /// The share of each Newton step that is taken.
    pub learning_rate: f64,
    /// The most splits on a path.
    pub max_depth: Option<usize>,
    /// The most leaves in a tree, which is then grown best split first.
    pub max_leaf_nodes: Option<usize>,
    /// The fewest rows in a leaf. `None` suits the size of the data and the loss.
    pub min_samples_leaf: Option<usize>,
    /// Columns drawn at each split. `None` is all.
    pub max_features: Option<Amount>,
    /// The chance that a row takes part in a round.
    pub subsample: f64,
    /// Added to the summed Hessian of each leaf. It shrinks leaf values, and plays no part in splits.
    /// `None` is 3, or with over two classes 6 over their number.
    pub l2: Option<f64>,
    /// The folds for [`Rounds::Auto`].
    pub cv: Folds,
    /// Multiplies the rows' weights.
    pub class_weight: Option<ClassWeight>,
    /// The seed. `None` takes a fresh one.
    pub random_state: Option<u64>,
}

impl BoostingParams {
    /// The defaults for a numeric target.
    pub fn regressor() -> Self {
        Self {
            n_estimators: Rounds::Auto,
            loss: Loss::SquaredError,
            quantile: 0.5,
            learning_rate: 0.05,
            max_depth: Some(6),
            max_leaf_nodes: None,
            min_samples_leaf: None,
            max_features: Some(Amount::Fraction(1.0 / 3.0)),
            subsample: 0.7,
            l2: None,
            cv: Folds::Count(5),
            class_weight: None,
            random_state: None,
        }
    }

    /// The defaults for classes.
    pub fn classifier() -> Self {
        Self::regressor().loss(Loss::LogLoss)
    }

    /// Sets [`n_estimators`](field@Self::n_estimators) to a number, or to [`Rounds::Auto`].
    #[must_use]
    pub fn n_estimators(self, n_estimators: impl Into<Rounds>) -> Self {
        Self { n_estimators: n_estimators.into(), ..self }
    }

    setters! {
        loss: Loss, quantile: f64, learning_rate: f64, subsample: f64, cv: Folds;
        optional l2: f64, max_depth: usize, max_leaf_nodes: usize, min_samples_leaf: usize,
        max_features: Amount, class_weight: ClassWeight, random_state: u64,
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { quantile, learning_rate, subsample, .. } = *self;
        let l2 = self.l2_for(1);
        if let Rounds::Count(n_rounds) = self.n_estimators {
            let is_in_range = (1..=MAX_ROUNDS).contains(&n_rounds);
            ensure!(
                is_in_range,
                Parameter,
                "n_estimators must be from 1 to {MAX_ROUNDS}, not {n_rounds}"
            );
        }
        let is_share = |value: f64| value > 0.0 && value <= 1.0;
        ensure!(
            is_share(learning_rate),
            Parameter,
            "learning_rate must be in (0, 1], not {learning_rate}"
        );
        ensure!(is_share(subsample), Parameter, "subsample must be in (0, 1], not {subsample}");
        ensure!(
            is_share(quantile) && quantile < 1.0,
            Parameter,
            "quantile must be between 0 and 1, not {quantile}"
        );
        ensure!(
            quantile == 0.5 || self.loss == Loss::Quantile,
            Parameter,
            "quantile is {quantile}, but only the loss \"quantile\" predicts one: choose that loss"
        );
        ensure!((0.0..f64::INFINITY).contains(&l2), Parameter, "l2 must be at least 0, not {l2}");
        self.cv.check()
    }

    pub(super) fn l2_for(&self, n_outputs: usize) -> f64 {
        // Hessians fall in proportion as the classes grow in number.
        self.l2.unwrap_or(6.0 / n_outputs.max(2) as f64)
    }

    /// The fewest rows in a leaf, for so many training rows of positive weight.
    fn min_leaf(&self, n_rows: usize, n_outputs: usize) -> usize {
        const USUAL: usize = 10;
        // A leaf's quantile needs a few rows in its thinner tail.
        let for_tail = (3.0 / self.quantile.min(1.0 - self.quantile)) as usize;
        // With many classes, a smaller leaf would seldom hold a row of the tree's own.
        let for_classes = n_outputs.min(n_rows / (2 * n_outputs));
        self.min_samples_leaf
            .unwrap_or(USUAL.max(for_tail).max(for_classes).min(n_rows / 20).max(1))
    }

    pub(super) fn limits(
        &self,
        n_rows: usize,
        n_columns: usize,
        n_outputs: usize,
    ) -> Result<Limits> {
        let mut limits =
            Limits::new(2, self.min_leaf(n_rows, n_outputs), self.max_depth, self.max_leaf_nodes)?;
        let n_drawn = self
            .max_features
            .map_or(Ok(n_columns), |amount| amount.of(n_columns, "max_features"))?;
        ensure!(
            n_drawn <= n_columns,
            Parameter,
            "max_features is {n_drawn}, but X has only {n_columns} columns"
        );
        limits.max_features = (n_drawn < n_columns).then_some(n_drawn);
        Ok(limits)
    }
}
