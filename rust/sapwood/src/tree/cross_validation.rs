//! Estimates the error of every subtree on a pruning path, from one tree for each fold.

use rayon::prelude::*;

use super::model::Subtree;
use super::params::{Folds, TreeParams};
use super::prune::{Contents, survives};
use crate::data::Target;
use crate::error::ensure;
use crate::model::first_maximum;
use crate::runtime::parallel;
use crate::runtime::random::{Stream, seed_or_entropy};
use crate::training::Training;
use crate::{Dataset, Result};

pub(super) struct CrossValidation<'a> {
    pub(super) params: &'a TreeParams,
    pub(super) data: &'a Dataset<'a>,
    pub(super) training: &'a Training<'a>,
    pub(super) weights: &'a [f64],
    /// The root and its risk, on all the data.
    pub(super) root: &'a Contents,
    pub(super) risk: f64,
}

impl CrossValidation<'_> {
    /// The relative error of each subtree and its standard error, as rpart defines them.
    pub(super) fn errors(&self, folds: &Folds, subtrees: &[Subtree]) -> Result<Vec<(f64, f64)>> {
        let n_rows = self.weights.len();
        let mut rows: Vec<usize> = (0..n_rows).filter(|&row| self.weights[row] > 0.0).collect();
        let n_folds = match folds {
            Folds::Count(n_folds) => {
                ensure!(
                    *n_folds <= rows.len(),
                    Parameter,
                    "cv is {n_folds}, but there are only {} sample(s)",
                    rows.len()
                );
                Stream::new(seed_or_entropy(self.params.random_state)).shuffle(&mut rows);
                if let Target::Classes(codes) = &self.data.target {
                    // Dealing the rows out in class order stratifies the folds.
                    rows.sort_by_key(|&row| codes[row]);
                }
                *n_folds
            }
            Folds::Given(pairs) => {
                let known = pairs
                    .iter()
                    .flat_map(|(train, test)| train.iter().chain(test))
                    .all(|&row| row < n_rows);
                ensure!(
                    known && !pairs.is_empty(),
                    Parameter,
                    "cv must list folds whose rows are below {n_rows}"
                );
                pairs.len()
            }
        };
        // Each subtree is best over a range of cp, and is tried at that range's geometric middle.
        let middles = subtrees.windows(2).map(|pair| (pair[0].cp * pair[1].cp).sqrt());
        let cps: Vec<f64> = std::iter::once(f64::MAX / 2.0).chain(middles).collect();
        let fold = |fold: usize| {
            let mut weights = self.weights.to_vec();
            let Folds::Given(pairs) = folds else {
                let test: Vec<usize> = rows.iter().copied().skip(fold).step_by(n_folds).collect();
                test.iter().for_each(|&row| weights[row] = 0.0);
                return self.loss_changes(&weights, &test, &cps);
            };
            weights.fill(0.0);
            pairs[fold].0.iter().for_each(|&row| weights[row] += self.weights[row]);
            self.loss_changes(&weights, &pairs[fold].1, &cps)
        };
        // Given folds may test a row several times, or never.
        let tested = match folds {
            Folds::Count(_) => 1.0,
            Folds::Given(pairs) => {
                pairs.iter().flat_map(|pair| &pair.1).map(|&row| self.weights[row]).sum::<f64>()
                    / self.root.weight
            }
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
            (loss, squares) = (loss + change[0] / tested, squares + change[1] / tested);
            let spread = ((squares - loss * (loss / self.root.weight)).max(0.0) / size).sqrt()
                * self.root.weight.sqrt();
            if root_loss > 0.0 { (loss / root_loss, spread / root_loss) } else { (1.0, 0.0) }
        };
        Ok(total.chunks_exact(2).take(cps.len()).map(relative).collect())
    }

    /// How the summed loss and squared loss of the held-out rows change from each cp to the next.
    fn loss_changes(&self, weights: &[f64], held_out: &[usize], cps: &[f64]) -> Result<Vec<f64>> {
        let share = weights.iter().sum::<f64>() / self.root.weight;
        ensure!(share > 0.0, Parameter, "a fold of cv has no training rows of positive weight");
        // The price of a leaf is that on all the data, times the share of the weight in the fold.
        let to_fold = |fold_risk: f64| self.risk * share / fold_risk.max(f64::MIN_POSITIVE);
        let (full, contents) = self
            .params
            .grow(self.training, Some(weights), |risk| self.params.cp * to_fold(risk))?;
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
