//! Fits a single tree.

use super::cross_validation::CrossValidation;
use super::model::DecisionTree;
use super::params::TreeParams;
use super::prune::{Contents, Prunable};
use crate::data::Folds;
use crate::growing::{Grower, Plan};
use crate::predictor::ByNode;
use crate::runtime::memory;
use crate::runtime::simd::baseline;
use crate::splitting::NodeView;
use crate::training::Training;
use crate::{Control, Dataset, Fit, Result};

impl Fit for TreeParams {
    type Model = DecisionTree;

    fn text_use(&self) -> crate::TextUse {
        crate::TextUse::Levels
    }

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<DecisionTree> {
        self.limits()?;
        memory::reserve(48.0 * data.n_rows() as f64, || "a tree".to_owned())?;
        let weights = data.weights_with(self.class_weight.as_ref())?;
        let training = Training::new(data, self.criterion, data.schema.columns.len(), control)?;
        // A tree may have a leaf for every row, and its record grows by doubling.
        memory::reserve(data.n_rows() as f64 * 400.0, || "growing the tree".to_owned())?;
        let n_trees = if let Some(Folds::Count(n_folds)) = self.cv { n_folds } else { 1 };
        control.begin(data.n_rows().saturating_mul(n_trees));
        let (full, contents) = self.grow(&training, weights.as_deref(), |_| self.cp)?;
        let mut model = DecisionTree {
            params: self.clone(),
            schema: data.schema.clone(),
            fitted: full.pruned(&contents, self.cp)?,
            value_scale: training.target.value_scale,
            cv_errors: Vec::new(),
        };
        if let Some(folds) = &self.cv {
            let weights = weights.unwrap_or_else(|| vec![1.0; data.n_rows()]);
            let root = &contents[full.tree.root()];
            let risk = full.risks(&contents, self.counts_errors())[full.tree.root()];
            let validation = CrossValidation {
                params: self,
                data,
                training: &training,
                weights: &weights,
                root,
                risk,
            };
            model.cv_errors = validation.errors(folds, &model.cp_table()?)?;
        }
        Ok(model)
    }
}

impl TreeParams {
    /// Grows all that could outlast pruning at `min_cp(root risk)`.
    pub(super) fn grow(
        &self,
        training: &Training<'_>,
        weights: Option<&[f64]>,
        min_cp: impl Fn(f64) -> f64,
    ) -> Result<(Prunable, ByNode<Contents>)> {
        let mut samples = training.weighted(weights);
        let mut runs = Vec::new();
        let root = NodeView::new(baseline(), training, samples.all(), &mut runs);
        let majority = root.target.runs().iter().map(|run| run.weight).fold(0.0, f64::max);
        let risk = if self.counts_errors() { root.weight - majority } else { root.tree_impurity() };
        let mut limits = self.limits()?;
        // No branch saves more than its node's risk, and neither impurity is below the errors.
        limits.skip_below(min_cp(root.samples.unscaled(risk)) * risk);
        let columns: Vec<u32> = (0..training.schema.columns.len() as u32).collect();
        let mut plan = Plan::new(training, limits, &columns, samples.len());
        plan.forks = true;
        plan.reports = true;
        let mut grower = Grower::default();
        let tree = grower.grow(plan, &mut samples, 0)?;
        let mut full = Prunable {
            tree,
            n_classes: training.schema.classes.len(),
            impurities: grower.record.impurities.map(|&impurity| samples.all().unscaled(impurity)),
            leaf_rows: grower.record.leaf_rows,
            lows: grower.record.lows,
            complexities: Vec::new(),
        };
        let contents = full.contents()?;
        full.find_complexities(&full.savings(&contents, self.counts_errors()));
        Ok((full, contents))
    }
}
