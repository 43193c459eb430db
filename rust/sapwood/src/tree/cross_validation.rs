//! Estimates the error of every subtree on a pruning path, from one tree for each fold.

use serde::Serialize;

use super::model::Subtree;
use super::params::TreeParams;
use super::prune::{Contents, survives};
use crate::data::{Fold, Folds, Target};
use crate::error::ensure;
use crate::model::first_maximum;
use crate::runtime::parallel;
use crate::runtime::random::seed_or_entropy;
use crate::training::Training;
use crate::{Dataset, Result};

/// A subtree's error on held-out rows, relative to the root's risk, as rpart defines it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CvError {
    /// The relative error.
    pub error: f64,
    /// Its standard error.
    pub std_error: f64,
}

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
    pub(super) fn errors(&self, folds: &Folds, subtrees: &[Subtree]) -> Result<Vec<CvError>> {
        let division = folds.divide(
            &self.data.grouped_by_copies(),
            self.weights,
            seed_or_entropy(self.params.random_state),
        )?;
        if let Folds::Count(n_folds) = *folds {
            let units = if self.data.groups().is_some() { "group(s)" } else { "sample(s)" };
            let n_units = division.n_folds;
            ensure!(
                n_folds == n_units,
                Parameter,
                "cv is {n_folds}, but there are only {n_units} {units}"
            );
        }
        // Each subtree is best over a range of cp, and is tried at that range's geometric middle.
        let middles = subtrees.windows(2).map(|pair| (pair[0].cp * pair[1].cp).sqrt());
        let cps: Vec<f64> = std::iter::once(f64::MAX / 2.0).chain(middles).collect();
        let fold_changes = |index: usize| {
            let Fold { train, test } = division.fold(index);
            let mut weights = vec![0.0; self.weights.len()];
            train.iter().for_each(|&row| weights[row] += self.weights[row]);
            self.loss_changes(&weights, &test, &cps)
        };
        let changes: Vec<Vec<f64>> = parallel::map(0..division.n_folds, fold_changes)?;
        let mut total = vec![0.0; 2 * cps.len() + 2];
        changes.iter().for_each(|fold| parallel::add_to(&mut total, fold));

        let times_tested = self.times_tested(folds);
        let root_loss = self.root_loss();
        let root_weight = self.root.weight;
        // Weights that are not counts say nothing of the sample's size.
        let size = root_weight.max(self.root.rows as f64);
        let (mut loss, mut squares) = (0.0, 0.0);
        let relative = |change: &[f64]| {
            loss += change[0] / times_tested;
            squares += change[1] / times_tested;
            let spread = ((squares - loss * (loss / root_weight)).max(0.0) / size).sqrt()
                * root_weight.sqrt();
            if root_loss > 0.0 {
                CvError { error: loss / root_loss, std_error: spread / root_loss }
            } else {
                CvError { error: 1.0, std_error: 0.0 }
            }
        };
        Ok(total.chunks_exact(2).take(cps.len()).map(relative).collect())
    }

    /// For the average row. Given folds may test one several times, or never.
    fn times_tested(&self, folds: &Folds) -> f64 {
        let Folds::Given(pairs) = folds else { return 1.0 };
        let tested = pairs.iter().flat_map(|(_, test)| test);
        tested.map(|&row| self.weights[row]).sum::<f64>() / self.root.weight
    }

    /// The [`Self::loss`] of the root over its own rows.
    fn root_loss(&self) -> f64 {
        if self.params.counts_errors() || self.root.classes.is_empty() {
            return self.risk;
        }
        self.root.classes.iter().map(|part| part * (1.0 - part / self.root.weight)).sum()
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
            let mut link = full.tree.root();
            let mut from = 0;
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
                link = full.tree.child(link, |column| self.data.features.get(row, column));
                from = to;
            }
        }
        Ok(changes)
    }

    /// Squared error, a wrong class, or when pruning by impurity the Brier score.
    fn loss(&self, row: usize, node: &Contents) -> f64 {
        match &self.data.target {
            Target::Values(values) => {
                ((values[row] - node.mean) * self.training.target.value_scale).powi(2)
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
