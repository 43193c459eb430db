//! Fits a single tree, and estimates the error of each of its subtrees by cross-validation.

use rayon::prelude::*;

use super::prune::{Contents, Prunable, survives};
use super::search::NodeView;
use super::structure::ByNode;
use super::{DecisionTree, Grower, Plan, Subtree, Training, TreeParams};
use crate::data::Target;
use crate::error::ensure;
use crate::model::first_maximum;
use crate::runtime::random::{Stream, seed_or_entropy};
use crate::runtime::simd::baseline;
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Fit, Result};

impl Fit for TreeParams {
    type Model = DecisionTree;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<DecisionTree> {
        self.limits()?;
        let weights = data.weights_with(self.class_weight.as_ref())?;
        let training = Training::new(data, self.criterion, control)?;
        memory::reserve(data.n_rows() as f64 * 200.0, || "growing the tree".to_owned())?;
        control.begin(data.n_rows().saturating_mul(self.cv.unwrap_or(1)));
        let (full, contents) = self.grow(&training, weights.as_deref(), |_| self.cp)?;
        let mut model = DecisionTree {
            params: self.clone(),
            schema: data.schema.clone(),
            fitted: full.pruned(&contents, self.cp)?,
            value_scale: training.value_scale,
            cv_errors: Vec::new(),
        };
        if let Some(n_folds) = self.cv {
            let weights = weights.unwrap_or_else(|| vec![1.0; data.n_rows()]);
            let root = &contents[full.tree.root()];
            let risk = full.risks(&contents, self.counts_errors())[full.tree.root()];
            let folds =
                Folds { params: self, data, training: &training, weights: &weights, root, risk };
            model.cv_errors = folds.errors(n_folds, &model.cp_table()?)?;
        }
        Ok(model)
    }
}

impl TreeParams {
    /// Grows all that could outlast pruning at `least_cp(root risk)`.
    fn grow(
        &self,
        training: &Training<'_>,
        weights: Option<&[f64]>,
        least_cp: impl Fn(f64) -> f64,
    ) -> Result<(Prunable, ByNode<Contents>)> {
        let (mut samples, mut limits, mut runs) =
            (training.weighted(weights), self.limits()?, Vec::new());
        let root =
            NodeView::new(baseline(), training, samples.span(0..samples.len()), None, &mut runs);
        let majority = root.runs.iter().fold(0.0, |most: f64, run| most.max(run.weight));
        let risk = if self.counts_errors() { root.weight - majority } else { root.tree_impurity() };
        // No branch saves more than its node's risk, and neither impurity is below the errors.
        limits.least_impurity = least_cp(root.samples.unscaled(risk)) * risk;
        let mut plan = Plan::new(
            training,
            limits,
            (0..training.schema.columns.len() as u32).collect(),
            &samples,
        );
        (plan.forks, plan.reports) = (true, true);
        let mut grower = Grower::default();
        let tree = grower.grow(plan, &mut samples, 0)?;
        let mut full = Prunable {
            tree,
            n_classes: training.schema.classes.len(),
            impurities: grower
                .growth
                .impurities
                .map(|&impurity| samples.span(0..0).unscaled(impurity)),
            leaf_rows: grower.growth.leaf_rows,
            complexities: Vec::new(),
        };
        let contents = full.contents()?;
        full.find_complexities(&full.savings(&contents, self.counts_errors()));
        Ok((full, contents))
    }
}

struct Folds<'a> {
    params: &'a TreeParams,
    data: &'a Dataset<'a>,
    training: &'a Training<'a>,
    weights: &'a [f64],
    /// The root and its risk, on all the data.
    root: &'a Contents,
    risk: f64,
}

impl Folds<'_> {
    /// The relative error of each subtree and its standard error, as rpart defines them.
    fn errors(&self, n_folds: usize, subtrees: &[Subtree]) -> Result<Vec<(f64, f64)>> {
        let mut rows: Vec<usize> =
            (0..self.weights.len()).filter(|&row| self.weights[row] > 0.0).collect();
        ensure!(
            n_folds <= rows.len(),
            Parameter,
            "cv is {n_folds}, but there are only {} rows (n_samples={0})",
            rows.len()
        );
        Stream::new(seed_or_entropy(self.params.random_state)).shuffle(&mut rows);
        if let Target::Classes(codes) = &self.data.target {
            // Dealing the rows out in class order stratifies the folds.
            rows.sort_by_key(|&row| codes[row]);
        }
        // Each subtree is best over a range of cp, and is tried at that range's geometric middle.
        let middles = subtrees.windows(2).map(|pair| (pair[0].cp * pair[1].cp).sqrt());
        let cps: Vec<f64> = std::iter::once(f64::MAX / 2.0).chain(middles).collect();
        let fold = |fold| {
            self.loss_changes(
                &rows.iter().copied().skip(fold).step_by(n_folds).collect::<Vec<_>>(),
                &cps,
            )
        };
        let changes: Vec<Vec<f64>> =
            (0..n_folds).into_par_iter().map(fold).collect::<Result<_>>()?;
        let mut total = vec![0.0; 2 * cps.len() + 2];
        changes.iter().for_each(|fold| parallel::add_to(&mut total, fold));
        let root_loss = if self.params.counts_errors() || self.root.classes.is_empty() {
            self.risk
        } else {
            self.root.classes.iter().map(|part| part * (1.0 - part / self.root.weight)).sum()
        };
        // Weights that are not counts say nothing of the sample's size.
        let size = self.root.weight.max(rows.len() as f64);
        let (mut loss, mut squares) = (0.0, 0.0);
        let relative = |change: &[f64]| {
            (loss, squares) = (loss + change[0], squares + change[1]);
            let spread = ((squares - loss * (loss / self.root.weight)).max(0.0) / size).sqrt()
                * self.root.weight.sqrt();
            if root_loss > 0.0 { (loss / root_loss, spread / root_loss) } else { (1.0, 0.0) }
        };
        Ok(total.chunks_exact(2).take(cps.len()).map(relative).collect())
    }

    /// How the summed loss and squared loss of the held-out rows change from each cp to the next.
    fn loss_changes(&self, held_out: &[usize], cps: &[f64]) -> Result<Vec<f64>> {
        let mut weights = self.weights.to_vec();
        let held_weight: f64 = held_out.iter().map(|&row| std::mem::take(&mut weights[row])).sum();
        // The price of a leaf is that on all the data, times the share of the weight in the fold.
        let to_fold = |fold_risk: f64| {
            self.risk * (1.0 - held_weight / self.root.weight) / fold_risk.max(f64::MIN_POSITIVE)
        };
        let (full, contents) = self
            .params
            .grow(self.training, Some(&weights), |risk| self.params.cp * to_fold(risk))?;
        let factor = to_fold(full.risks(&contents, self.params.counts_errors())[full.tree.root()]);
        let mut changes = vec![0.0; 2 * cps.len() + 2];
        for &row in held_out {
            self.training.control.check()?;
            let (mut link, mut from) = (full.tree.root(), 0);
            // Each node on the row's path is its leaf for a run of the falling cps.
            loop {
                let is_pruned =
                    |cp: &f64| *cp > 1.0 || !survives(full.complexity(link), cp * factor);
                let to = from + cps[from..].partition_point(is_pruned);
                if to > from {
                    let loss = self.loss(row, &contents[link]);
                    for (offset, change) in [loss, loss * loss].into_iter().enumerate() {
                        changes[2 * from + offset] += self.weights[row] * change;
                        changes[2 * to + offset] -= self.weights[row] * change;
                    }
                }
                if to == cps.len() {
                    break;
                }
                (link, from) =
                    (full.tree.child(link, |column| self.data.features.get(row, column)), to);
            }
        }
        Ok(changes)
    }

    /// Squared error, a wrong class, or when pruning by impurity the Brier score.
    fn loss(&self, row: usize, node: &Contents) -> f64 {
        match &self.data.target {
            Target::Values(values) => {
                ((values[row] - node.mean) * self.training.value_scale).powi(2)
            }
            Target::Classes(codes) if self.params.counts_errors() => {
                f64::from(first_maximum(&node.classes) != codes[row] as usize)
            }
            Target::Classes(codes) => {
                let miss = |(class, part): (u32, &f64)| {
                    (part / node.weight - f64::from(class == codes[row])).powi(2)
                };
                (0..).zip(&node.classes).map(miss).sum()
            }
        }
    }
}
