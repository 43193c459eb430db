//! A fitted, pruned tree.

use ndarray::Array2;
use serde::Serialize;

use super::params::TreeParams;
use super::prune::{Prunable, falling};
use crate::error::{ensure, sound};
use crate::numeric::shares;
use crate::predictor::shap::{self, Explanation};
use crate::predictor::{Link, Rule, Tree, walk};
use crate::training::Criterion;
use crate::{Control, Features, Predict, Result, Schema};

/// A classification or regression tree, with its pruning path.
#[derive(Clone, Debug)]
pub struct DecisionTree {
    pub(crate) params: TreeParams,
    pub(crate) schema: Schema,
    pub(crate) fitted: Prunable,
    /// What the target was multiplied by in the impurities.
    pub(crate) value_scale: f64,
    /// For each subtree, if cross-validated: the relative error and its standard error.
    pub(crate) cv_errors: Vec<(f64, f64)>,
}

/// One row of the pruning path.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Subtree {
    /// The least `cp` at which this subtree is the fitted tree.
    pub cp: f64,
    /// One less than its leaves.
    pub n_splits: usize,
    /// Its risk on the training rows, relative to the root's.
    pub rel_error: f64,
    /// The cross-validated relative error and its standard error, if `cv` was set.
    pub cv: Option<(f64, f64)>,
}

/// One node, for reports. Nodes are listed in preorder, so a left child follows its parent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeReport {
    /// Zero at the root.
    pub depth: usize,
    /// Training rows.
    pub rows: usize,
    /// Their total weight.
    pub weight: f64,
    /// Their residual sum of squares, or the weight misclassified.
    pub risk: f64,
    /// The mean, or the class probabilities.
    pub outputs: Vec<f64>,
    /// `None` for a leaf.
    pub split: Option<SplitReport>,
}

/// How a node divides its rows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SplitReport {
    /// A position in [`Schema::columns`].
    pub column: usize,
    /// Values, or codes of ordered levels, below this go left. `None` for unordered categories.
    pub threshold: Option<f64>,
    /// The codes of the unordered levels that go to the lighter child; all others go to the heavier.
    pub levels: Vec<u32>,
    /// Whether missing values go left.
    pub missing_left: bool,
    /// Whether the left child is the heavier, which unseen levels follow.
    pub heavier_left: bool,
}

impl Predict for DecisionTree {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        walk::predict(self.trees(), &self.schema, x, control)
    }
}

impl DecisionTree {
    fn trees(&self) -> &[Tree] {
        std::slice::from_ref(&self.fitted.tree)
    }

    /// The parameters that it was fitted with; `cp` is that of the last pruning.
    pub fn params(&self) -> &TreeParams {
        &self.params
    }

    /// The number of leaves.
    pub fn n_leaves(&self) -> usize {
        self.fitted.tree.n_leaves()
    }

    /// Every subtree that some `cp` gives, from the root alone to this tree.
    pub fn cp_table(&self) -> Result<Vec<Subtree>> {
        let savings = self.fitted.savings(&self.fitted.contents()?, self.params.counts_errors());
        let complexities = &self.fitted.complexities;
        let mut table = Vec::new();
        let mut next = Subtree { cp: self.params.cp, n_splits: 0, rel_error: 1.0, cv: None };
        for group in falling(complexities).chunk_by(|&a, &b| complexities[a] == complexities[b]) {
            table.push(Subtree { cp: complexities[group[0]], ..next });
            next.n_splits += group.len();
            next.rel_error -= group.iter().map(|&split| savings[split]).sum::<f64>();
            // Subtraction leaves dust where the tree fits perfectly.
            next.rel_error *= f64::from(next.rel_error > 1e-14);
        }
        table.push(next);
        table
            .iter_mut()
            .zip(&self.cv_errors)
            .for_each(|(subtree, &errors)| subtree.cv = Some(errors));
        Ok(table)
    }

    /// The tree that fitting with a larger `cp` would give, without refitting.
    pub fn prune(&self, cp: f64) -> Result<Self> {
        let fitted_cp = self.params.cp;
        let params = self.params.clone().cp(cp);
        params.limits()?;
        ensure!(
            cp >= fitted_cp,
            Parameter,
            "cp={cp} is below the fitted cp={fitted_cp}: fit again to get a larger tree"
        );
        let fitted = self.fitted.pruned(&self.fitted.contents()?, cp)?;
        let mut pruned = Self {
            params,
            schema: self.schema.clone(),
            fitted,
            value_scale: self.value_scale,
            cv_errors: Vec::new(),
        };
        if !self.cv_errors.is_empty() {
            pruned.cv_errors =
                self.cv_errors.iter().copied().take(pruned.cp_table()?.len()).collect();
        }
        Ok(pruned)
    }

    /// Each column's share of the total decrease in impurity.
    pub fn feature_importances(&self) -> Vec<f64> {
        let mut gains = vec![0.0; self.schema.columns.len()];
        self.fitted
            .tree
            .for_each_gain(&self.fitted.impurities, |column, gain| gains[column] += gain);
        shares(&gains)
    }

    /// The structure, in preorder.
    pub fn nodes(&self) -> Result<Vec<NodeReport>> {
        let (tree, contents) = (&self.fitted.tree, self.fitted.contents()?);
        let report = |(link, depth): (Link, usize)| {
            let node = &contents[link];
            let squares = self.fitted.impurities[link] / self.value_scale / self.value_scale;
            let split = (!link.is_leaf()).then(|| tree.split(link.index())).map(|split| {
                let (threshold, levels) = match split.rule {
                    Rule::Among(levels) => (None, levels.to_vec()),
                    Rule::Below(cut) | Rule::BelowLevel(cut) | Rule::Before(cut) => {
                        (Some(cut), Vec::new())
                    }
                };
                SplitReport {
                    column: split.column,
                    threshold,
                    levels,
                    missing_left: split.missing_left,
                    heavier_left: split.heavier_left,
                }
            });
            let risk = if node.classes.is_empty() { squares } else { node.errors() };
            NodeReport {
                depth,
                rows: node.rows,
                weight: node.weight,
                risk,
                outputs: node.outputs(),
                split,
            }
        };
        Ok(tree.preorder(|_| true).map(report).collect())
    }

    /// The leaf that each row reaches, as a position in [`Self::nodes`].
    pub fn apply(&self, x: &Features<'_>, control: &Control) -> Result<Vec<u32>> {
        let numbered = (0..).zip(self.fitted.tree.preorder(|_| true));
        let positions: Vec<u32> = numbered
            .filter(|(_, (link, _))| link.is_leaf())
            .map(|(position, _)| position)
            .collect();
        Ok(walk::by_tree(self.trees(), &self.schema, x, control, |_, leaf| positions[leaf])?
            .into_raw_vec_and_offset()
            .0)
    }

    /// Exact path-dependent SHAP values.
    pub fn shap_values(&self, x: &Features<'_>, control: &Control) -> Result<Explanation> {
        shap::explain(self.trees(), &self.schema, x, control)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let is_regression = self.params.criterion == Criterion::SquaredError;
        let agrees = self.fitted.n_classes == self.schema.classes.len()
            && is_regression != self.schema.is_classifier();
        sound(agrees && self.params.limits().is_ok(), "tree")?;
        self.fitted.tree.validate(&self.schema)?;
        self.fitted.validate()
    }
}
