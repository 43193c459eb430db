use serde::{Deserialize, Serialize};

use super::loss::LinkKind;
use crate::amount::Amount;
use crate::builder::setters;
use crate::data::{Folds, Offset};
use crate::error::ensure;
use crate::{ClassWeight, ColumnRef, Result, Schema};

/// The most rounds of boosting that can be asked for.
pub const MAX_ROUNDS: usize = 1_000_000;
/// A byte has one more bin, for missing values.
const MAX_BINS: usize = 255;
const DEFAULT_POWER: f64 = 1.5;

/// What boosting minimises.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Loss {
    /// For the mean of a numeric target.
    SquaredError,
    /// For its median.
    AbsoluteError,
    /// For a mean that outliers do not move.
    Huber,
    /// For the mean of counts or rates, on the scale of its logarithm.
    Poisson,
    /// For the mean of positive amounts, on the scale of its logarithm.
    Gamma,
    /// The same for amounts that are often zero; see [`BoostingParams::power`].
    Tweedie,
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
    /// As many as give the least held-out loss.
    Auto,
    /// One plain fit of so many; with validation rows, at most so many.
    Count(usize),
}

impl From<usize> for Rounds {
    fn from(n_rounds: usize) -> Self {
        Self::Count(n_rounds)
    }
}

/// A parameter that is given, or left to the fit. Make one with `.into()` from its value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting<T> {
    /// Under [`Rounds::Auto`] it suits the data. A plain fit takes the value that the parameter states.
    Auto,
    /// This value.
    #[serde(untagged)]
    Given(T),
}

impl<T> Setting<T> {
    pub(super) fn or(self, automatic: T) -> T {
        match self {
            Self::Auto => automatic,
            Self::Given(value) => value,
        }
    }
}

impl<T> From<T> for Setting<T> {
    fn from(value: T) -> Self {
        Self::Given(value)
    }
}

impl From<usize> for Setting<Option<usize>> {
    fn from(value: usize) -> Self {
        Self::Given(Some(value))
    }
}

impl From<Amount> for Setting<Option<Amount>> {
    fn from(value: Amount) -> Self {
        Self::Given(Some(value))
    }
}

/// For some columns, 1 if every prediction must rise with it, -1 if it must fall, or else 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Directions {
    /// Columns that are not listed are free.
    ByColumn(Vec<(ColumnRef, i8)>),
    /// One for each column.
    InOrder(Vec<i8>),
}

/// Which columns may be split on one path of a tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Interactions {
    /// Only one, so that the scores are a sum of curves.
    NoInteractions,
    /// Any two.
    Pairwise,
    /// Those of one group. The columns that no group lists form one more.
    Groups(Vec<Vec<ColumnRef>>),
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
    /// For [`Loss::Tweedie`], the variance is this power of the mean. It is between 1 and 2.
    #[serde(default = "default_power")]
    pub power: f64,
    /// The share of each Newton step that is taken. In a plain fit, `Auto` is 0.05.
    pub learning_rate: Setting<f64>,
    /// The most splits on a path. In a plain fit, `Auto` is 6.
    pub max_depth: Setting<Option<usize>>,
    /// The most leaves in a tree, which is then grown best split first.
    pub max_leaf_nodes: Option<usize>,
    /// The fewest rows in a leaf. `None` suits the size of the data and the loss.
    pub min_samples_leaf: Option<usize>,
    /// Columns drawn at each split. `None` is all. In a plain fit, `Auto` is a third.
    pub max_features: Setting<Option<Amount>>,
    /// The chance that a row takes part in a round. In a plain fit, `Auto` is 0.7.
    pub subsample: Setting<f64>,
    /// Added to the summed Hessian of each leaf. It shrinks leaf values, and plays no part in splits.
    /// `None` follows the scale of the weights and the target.
    pub l2: Option<f64>,
    /// A column with no more distinct values than this is split exactly. From 2 to 255.
    #[serde(default = "default_bins")]
    pub max_bins: usize,
    /// For a classifier, the prediction is the probability of the second of two classes.
    #[serde(default)]
    pub monotonic_cst: Option<Directions>,
    /// `None` lets any columns interact.
    #[serde(default)]
    pub interaction_cst: Option<Interactions>,
    /// The column that is added to the scores. It is no predictor.
    #[serde(default)]
    pub offset: Option<ColumnRef>,
    /// The column whose logarithm is added to the scores, under a log link. It is no predictor.
    #[serde(default)]
    pub exposure: Option<ColumnRef>,
    /// Whether [`Rounds::Auto`] may add pairs of categories, counts of levels and crosses of numbers,
    /// where held-out rows show a gain. `Auto` is true.
    #[serde(default = "not_derived")]
    pub derive: Setting<bool>,
    /// Whether the model also learns its errors, for [`Boosting::predict_quantiles`](super::Boosting::predict_quantiles).
    #[serde(default)]
    pub quantiles: bool,
    /// The folds for [`Rounds::Auto`], and for `quantiles`.
    pub cv: Folds,
    /// Multiplies the rows' weights.
    pub class_weight: Option<ClassWeight>,
    /// The seed. `None` takes a fresh one.
    pub random_state: Option<u64>,
}

fn default_power() -> f64 {
    DEFAULT_POWER
}

fn not_derived() -> Setting<bool> {
    Setting::Given(false)
}

fn default_bins() -> usize {
    MAX_BINS
}

/// Setters that also take [`Setting::Auto`] or [`Rounds::Auto`].
macro_rules! settings {
    ($($field:ident: $type:ty),*) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ") to a value, or to `Auto`.")]
        #[must_use]
        pub fn $field(self, $field: impl Into<$type>) -> Self {
            Self { $field: $field.into(), ..self }
        }
    )*};
}

impl BoostingParams {
    /// The defaults for a numeric target.
    pub fn regressor() -> Self {
        Self {
            n_estimators: Rounds::Auto,
            loss: Loss::SquaredError,
            quantile: 0.5,
            power: DEFAULT_POWER,
            learning_rate: Setting::Auto,
            max_depth: Setting::Auto,
            max_leaf_nodes: None,
            min_samples_leaf: None,
            max_features: Setting::Auto,
            subsample: Setting::Auto,
            l2: None,
            max_bins: MAX_BINS,
            monotonic_cst: None,
            interaction_cst: None,
            offset: None,
            exposure: None,
            derive: Setting::Auto,
            quantiles: false,
            cv: Folds::Count(5),
            class_weight: None,
            random_state: None,
        }
    }

    /// The defaults for classes.
    pub fn classifier() -> Self {
        Self::regressor().loss(Loss::LogLoss)
    }

    settings! {
        n_estimators: Rounds, learning_rate: Setting<f64>, max_depth: Setting<Option<usize>>,
        max_features: Setting<Option<Amount>>, subsample: Setting<f64>, derive: Setting<bool>
    }

    setters! {
        loss: Loss, quantile: f64, power: f64, max_bins: usize, quantiles: bool, cv: Folds;
        optional l2: f64, max_leaf_nodes: usize, min_samples_leaf: usize,
        monotonic_cst: Directions, interaction_cst: Interactions, class_weight: ClassWeight, random_state: u64,
    }

    /// Sets [`offset`](field@Self::offset).
    #[must_use]
    pub fn offset(self, column: impl Into<ColumnRef>) -> Self {
        Self { offset: Some(column.into()), ..self }
    }

    /// Sets [`exposure`](field@Self::exposure).
    #[must_use]
    pub fn exposure(self, column: impl Into<ColumnRef>) -> Self {
        Self { exposure: Some(column.into()), ..self }
    }

    pub(super) fn offset_in(&self, schema: &Schema) -> Result<Offset> {
        let offset = Offset::new(schema, self.offset.as_ref(), self.exposure.as_ref())?;
        ensure!(
            offset.is_none() || schema.classes.len() <= 2,
            Parameter,
            "an offset needs a numeric target or two classes, but y has {}",
            schema.classes.len()
        );
        Ok(offset)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.check_sizes()?;
        self.check_loss()?;
        for (name, share) in [("learning_rate", self.learning_rate), ("subsample", self.subsample)]
        {
            let share = share.or(1.0);
            ensure!(
                share > 0.0 && share <= 1.0,
                Parameter,
                "{name} must be in (0, 1], not {share}"
            );
        }
        let l2 = self.l2.unwrap_or(0.0);
        ensure!((0.0..f64::INFINITY).contains(&l2), Parameter, "l2 must be at least 0, not {l2}");
        self.cv.check()
    }

    fn check_sizes(&self) -> Result<()> {
        let n_rounds = match self.n_estimators {
            Rounds::Auto => None,
            Rounds::Count(n_rounds) => Some(n_rounds),
        };
        for (name, size, least, most) in [
            ("n_estimators", n_rounds, 1, MAX_ROUNDS),
            ("max_bins", Some(self.max_bins), 2, MAX_BINS),
            ("max_depth", self.max_depth.or(None), 1, usize::MAX),
            ("max_leaf_nodes", self.max_leaf_nodes, 2, usize::MAX),
            ("min_samples_leaf", self.min_samples_leaf, 1, usize::MAX),
        ] {
            let size = size.unwrap_or(least);
            ensure!(
                size >= least || most < usize::MAX,
                Parameter,
                "{name} must be at least {least}"
            );
            ensure!(
                (least..=most).contains(&size),
                Parameter,
                "{name} must be from {least} to {most}, not {size}"
            );
        }
        Ok(())
    }

    fn check_loss(&self) -> Result<()> {
        let Self { quantile, power, loss, .. } = *self;
        ensure!(
            quantile > 0.0 && quantile < 1.0,
            Parameter,
            "quantile must be between 0 and 1, not {quantile}"
        );
        ensure!(
            quantile == 0.5 || loss == Loss::Quantile,
            Parameter,
            "quantile is {quantile}, but only the loss \"quantile\" predicts one: choose that loss"
        );
        ensure!(
            power > 1.0 && power < 2.0,
            Parameter,
            "power must be between 1 and 2, not {power}; those two are the losses \"poisson\" and \"gamma\""
        );
        ensure!(
            power == DEFAULT_POWER || loss == Loss::Tweedie,
            Parameter,
            "power is {power}, but only the loss \"tweedie\" has one: choose that loss"
        );
        ensure!(
            self.exposure.is_none() || self.loss_function(1).link() == LinkKind::Log,
            Parameter,
            "exposure multiplies the prediction, so it needs the loss \"poisson\", \"gamma\" or \"tweedie\""
        );
        ensure!(
            !self.quantiles || loss != Loss::LogLoss,
            Parameter,
            "quantiles needs a numeric target"
        );
        Ok(())
    }
}
