//! Random forests with exact splits.
//!
//! ```
//! use sapwood::forest::ForestParams;
//! use sapwood::ndarray::array;
//! use sapwood::{Dataset, Fit, Predict};
//!
//! let x = array![[1.0], [2.0], [3.0], [7.0], [8.0], [9.0]];
//! let data = Dataset::classification(&x, ["low", "low", "low", "high", "high", "high"])?;
//! let forest = ForestParams::classifier().n_estimators(100).random_state(1).fit(&data)?;
//! assert_eq!(forest.predict_labels(&array![[2.5]])?, ["low".into()]);
//! # Ok::<(), sapwood::Error>(())
//! ```

mod deriving;
mod fit;
mod leaf_rows;
mod out_of_bag;
mod outputs;
mod params;
mod permutation;
mod quantiles;
mod replay;
mod sampling;
mod selection;
mod shards;
mod tally;

use ndarray::{Array2, s};

pub(crate) use self::fit::Member;
pub(crate) use self::leaf_rows::LeafRows;
pub use self::out_of_bag::{ConfusionCell, OutOfBag};
pub(crate) use self::outputs::Outputs;
pub use self::params::{ColumnCounts, ForestParams, MAX_TREES, Voting};
pub use self::permutation::Importance;
pub(crate) use self::quantiles::Distributions;
pub(crate) use self::replay::Replay;
pub use crate::amount::Amount;
use crate::error::{ensure, sound};
use crate::input::derived::{Derivation, Derived, Deriving};
use crate::numeric::shares;
use crate::predictor::shap::{self, Explanation};
use crate::predictor::{Tree, walk};
use crate::runtime::parallel;
use crate::training::Criterion;
use crate::{Control, Features, Predict, Result, Schema};

/// A fitted random forest, for classes or for a numeric target.
#[derive(Clone, Debug)]
pub struct Forest {
    pub(crate) params: ForestParams,
    pub(crate) seed: u64,
    pub(crate) replay: Replay,
    /// See [`Self::tree_schema`].
    pub(crate) schema: Schema,
    pub(crate) derivation: Option<Box<Derivation>>,
    pub(crate) trees: Vec<Tree>,
    /// The impurity decrease of each column, over all trees.
    pub(crate) gains: Vec<f64>,
    pub(crate) out_of_bag: Option<OutOfBag>,
    pub(crate) distributions: Option<Distributions>,
}

impl Deriving for Forest {
    fn derivation(&self) -> Option<&Derivation> {
        self.derivation.as_deref()
    }

    fn all_columns(&self) -> &Schema {
        &self.schema
    }
}

impl Predict for Forest {
    fn schema(&self) -> &Schema {
        self.own_columns()
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.predict_first_with(x, self.trees.len(), control)
    }
}

impl Forest {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &ForestParams {
        &self.params
    }

    /// The out-of-bag results, if they were asked for and any row was left out.
    pub fn out_of_bag(&self) -> Option<&OutOfBag> {
        self.out_of_bag.as_ref()
    }

    /// Every node of every tree. With two classes, a value is the share of the second.
    pub fn nodes(&self) -> Result<crate::NodeTable> {
        let channels = crate::predictor::channels(self.schema.n_outputs());
        crate::NodeTable::new(&Vec::from_iter(&self.trees), channels)
    }

    /// The number of leaves in each tree.
    pub fn leaf_counts(&self) -> Vec<usize> {
        self.trees.iter().map(Tree::n_leaves).collect()
    }

    /// Each column's share of the total decrease in impurity.
    pub fn feature_importances(&self) -> Vec<f64> {
        shares(&self.gains_by_source(&self.gains))
    }

    /// The recipes of the parts of dates, which follow the user's columns in [`Self::tree_schema`].
    pub fn derived(&self) -> &[Derived] {
        self.recipes()
    }

    /// Each derived column's share of the total decrease in impurity.
    pub fn derived_importances(&self) -> Vec<f64> {
        self.derived_shares(&self.gains)
    }

    /// The columns that the trees split: the user's, and then the derived ones.
    pub fn tree_schema(&self) -> &Schema {
        &self.schema
    }

    /// How many splits use each column.
    pub fn split_counts(&self) -> Vec<usize> {
        self.counts_by_source(self.trees.iter().flat_map(Tree::nodes).map(|node| node.column()))
    }

    /// The leaf that each row reaches in each tree. Leaves are numbered from left to right.
    pub fn apply<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<u32>> {
        self.apply_with(&x.into(), &Control::new())
    }

    /// As [`Self::apply`], with progress and cancellation.
    pub fn apply_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<u32>> {
        self.with_derived(x, control, |x| {
            walk::by_tree(&self.trees, &self.schema, x, control, |_, leaf| leaf as u32)
        })
    }

    /// Each tree's prediction for each row: a value, or a position in [`Schema::classes`].
    pub fn predict_trees<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.predict_trees_with(&x.into(), &Control::new())
    }

    /// As [`Self::predict_trees`], with progress and cancellation.
    pub fn predict_trees_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let predict = |tree: &Tree, leaf: usize| match self.schema.classes.len() {
            0 => tree.leaves.values[leaf],
            n_classes => f64::from(tree.leaves.majority(leaf, n_classes)),
        };
        self.with_derived(x, control, |x| {
            walk::by_tree(&self.trees, &self.schema, x, control, predict)
        })
    }

    /// The outputs that a forest fitted with only the first `n_trees` trees would give.
    pub fn predict_first<'a>(
        &self,
        x: impl Into<Features<'a>>,
        n_trees: usize,
    ) -> Result<Array2<f64>> {
        self.predict_first_with(&x.into(), n_trees, &Control::new())
    }

    /// As [`Self::predict_first`], with progress and cancellation.
    pub fn predict_first_with(
        &self,
        x: &Features<'_>,
        n_trees: usize,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let trees = self.first(n_trees)?;
        self.with_derived(x, control, |x| walk::predict(trees, &self.schema, x, control))
    }

    fn first(&self, n_trees: usize) -> Result<&[Tree]> {
        let n_all = self.trees.len();
        ensure!(
            (1..=n_all).contains(&n_trees),
            Parameter,
            "the forest has {n_all} trees, not {n_trees}"
        );
        Ok(&self.trees[..n_trees])
    }

    /// Exact path-dependent SHAP values.
    pub fn shap_values<'a>(&self, x: impl Into<Features<'a>>) -> Result<Explanation> {
        self.shap_values_with(&x.into(), &Control::new())
    }

    /// As [`Self::shap_values`], with progress and cancellation.
    pub fn shap_values_with(&self, x: &Features<'_>, control: &Control) -> Result<Explanation> {
        let columns = (&self.schema, &self.players()[..]);
        let mut found =
            self.with_derived(x, control, |x| shap::explain(&self.trees, columns, x, control))?;
        if self.derivation.is_some() {
            found.values = found.values.slice(s![.., ..x.n_columns(), ..]).to_owned();
        }
        Ok(found)
    }

    pub(crate) fn validate(&mut self) -> Result<()> {
        let n_columns = self.schema.columns.len();
        let sizes = self.trees.len() == self.params.n_estimators && self.gains.len() == n_columns;
        let is_regression = self.params.criterion == Criterion::SquaredError;
        sound(
            sizes
                && self.params.limits(n_columns).is_ok()
                && is_regression != self.schema.is_classifier(),
            "forest",
        )?;
        parallel::map(&self.trees, |tree| tree.validate(&self.schema, self.schema.classes.len()))?;
        self.distributions.iter_mut().try_for_each(|kept| kept.validate(&self.trees))?;
        self.out_of_bag
            .iter()
            .try_for_each(|results| results.validate(&self.schema, self.trees.len()))
    }
}
