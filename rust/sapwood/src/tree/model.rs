//! A fitted, pruned tree.

use ndarray::Array2;
use serde::Serialize;

use super::cross_validation::CvError;
use super::params::{PruneRule, TreeParams};
use super::prune::{Prunable, falling};
use crate::error::{ensure, sound};
use crate::numeric::shares;
use crate::predictor::shap::{self, Explanation};
use crate::predictor::{Tree, walk};
use crate::training::Criterion;
use crate::{Control, Error, Features, Predict, Result, Schema};

/// A classification or regression tree, with its pruning path.
#[derive(Clone, Debug)]
pub struct DecisionTree {
    pub(crate) params: TreeParams,
    pub(crate) schema: Schema,
    pub(crate) fitted: Prunable,
    /// What the target was multiplied by in the impurities.
    pub(crate) value_scale: f64,
    /// For each subtree, if cross-validated.
    pub(crate) cv_errors: Vec<CvError>,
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
    /// The same on held-out rows, if `cv` was set.
    pub cv: Option<CvError>,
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

    /// The subtree that `rule` chooses by the cross-validated errors. It needs a fit with `cv`.
    pub fn prune_by_rule(&self, rule: PruneRule) -> Result<Self> {
        /// Relative errors are sums over rows, and those this close are equal but for rounding.
        const TIE: f64 = 1e-12;
        let best =
            self.cv_errors.iter().min_by(|a, b| a.error.total_cmp(&b.error)).ok_or_else(|| {
                Error::Parameter(
                    "pruning by a rule needs cross-validated errors: fit with cv set, such as to 10".to_owned(),
                )
            })?;
        let max_error = match rule {
            PruneRule::Min => best.error,
            PruneRule::OneSe => best.error + best.std_error,
        };
        self.prune_to_first(self.cp_table()?, |subtree| {
            subtree.cv.is_some_and(|cv| cv.error <= max_error + TIE)
        })
    }

    /// The largest subtree on the pruning path that has at most `n_leaves` leaves.
    pub fn prune_to_leaves(&self, n_leaves: usize) -> Result<Self> {
        ensure!(n_leaves >= 1, Parameter, "n_leaves must be at least 1");
        self.prune_to_first(self.cp_table()?.into_iter().rev(), |subtree| {
            subtree.n_splits < n_leaves
        })
    }

    fn prune_to_first(
        &self,
        subtrees: impl IntoIterator<Item = Subtree>,
        suits: impl Fn(&Subtree) -> bool,
    ) -> Result<Self> {
        self.prune(subtrees.into_iter().find(suits).map_or(self.params.cp, |subtree| subtree.cp))
    }

    /// Each column's share of the total decrease in impurity.
    pub fn feature_importances(&self) -> Vec<f64> {
        let mut gains = vec![0.0; self.schema.columns.len()];
        self.fitted
            .tree
            .for_each_gain(&self.fitted.impurities, |column, gain| gains[column] += gain);
        shares(&gains)
    }

    /// The leaf that each row reaches, as a position in [`Self::nodes`].
    pub fn apply<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<u32>> {
        self.apply_with(&x.into(), &Control::new())
    }

    /// As [`Self::apply`], with progress and cancellation.
    pub fn apply_with(&self, x: &Features<'_>, control: &Control) -> Result<Vec<u32>> {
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
    pub fn shap_values<'a>(&self, x: impl Into<Features<'a>>) -> Result<Explanation> {
        self.shap_values_with(&x.into(), &Control::new())
    }

    /// As [`Self::shap_values`], with progress and cancellation.
    pub fn shap_values_with(&self, x: &Features<'_>, control: &Control) -> Result<Explanation> {
        let players = Vec::from_iter(0..self.schema.columns.len());
        shap::explain(self.trees(), (&self.schema, &players), x, control)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let is_regression = self.params.criterion == Criterion::SquaredError;
        let agrees = self.fitted.n_classes == self.schema.classes.len()
            && is_regression != self.schema.is_classifier();
        sound(agrees && self.params.limits().is_ok(), "tree")?;
        self.fitted.tree.validate(&self.schema, self.schema.classes.len())?;
        self.fitted.validate()
    }
}
