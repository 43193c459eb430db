//! Out-of-bag permutation importance, as in R's randomForest.

use super::Forest;
use super::sampling::{Purpose, tree_seed};
use crate::data::Target;
use crate::error::ensure;
use crate::input::derived::Deriving;
use crate::predictor::{Leaves, Link, Tree};
use crate::runtime::parallel;
use crate::runtime::random::Stream;
use crate::{Control, Dataset, Result};

/// For each column, a mean over the trees.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Importance {
    /// How much a tree's out-of-bag error rises when the column is shuffled.
    pub means: Vec<f64>,
    /// How far more trees could move each mean. It says nothing of other samples of rows.
    pub std_errors: Vec<f64>,
}

impl Forest {
    /// The importance of each column. The error is the mean squared error or half the Brier score,
    /// which on pure leaves is the error rate.
    ///
    /// `data` must be what the forest was fitted on, since the forest keeps no rows.
    pub fn permutation_importance(&self, data: &Dataset<'_>) -> Result<Importance> {
        self.permutation_importance_with(data, &Control::new())
    }

    /// As [`Self::permutation_importance`], with progress and cancellation.
    pub fn permutation_importance_with(
        &self,
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Importance> {
        self.with_training_rows(data, control, |data| self.shuffle_each(data, control))
    }

    /// The columns derived from one are shuffled with it.
    fn shuffle_each(&self, data: &Dataset<'_>, control: &Control) -> Result<Importance> {
        let (bootstrap, players) = (self.bootstrap(data, control)?, self.players());
        control.begin(self.trees.len());
        let n_columns = self.own_columns().columns.len();
        let mut n_trees = 0.0;
        let mut means = vec![0.0; n_columns];
        let mut squares = vec![0.0; n_columns];
        for (batch, trees) in self.trees.chunks(64).enumerate() {
            let rises_of = |counts: &mut Vec<u32>, (offset, tree)| {
                let index = batch * 64 + offset;
                bootstrap.draw(self.seed, index, counts);
                let rows = (0..data.n_rows())
                    .filter(|&row| counts[row] == 0 && data.weight(row) > 0.0)
                    .collect();
                error_rises(
                    tree,
                    (data, &players),
                    rows,
                    tree_seed(self.seed, index, Purpose::Permutation),
                    control,
                )
            };
            let rises: Vec<Option<Vec<f64>>> =
                parallel::map_with(trees.iter().enumerate(), Vec::new, rises_of)?;
            for rises in rises.into_iter().flatten() {
                n_trees += 1.0;
                for ((mean, square), rise) in means.iter_mut().zip(&mut squares).zip(rises) {
                    let step = rise - *mean;
                    *mean += step / n_trees;
                    *square += step * (rise - *mean);
                }
            }
        }
        ensure!(n_trees > 0.0, Data, "no tree has two out-of-bag rows to shuffle");
        let std_error = |square: &f64| (square / (n_trees - 1.0) / n_trees).sqrt();
        Ok(Importance { means, std_errors: squares.iter().map(std_error).collect() })
    }
}

/// Unlike the error rate, it responds to a rare class that is the majority in no leaf.
fn half_brier(leaves: &Leaves, leaf: usize, class: u32, n_classes: usize) -> f64 {
    if n_classes <= 2 {
        let is_last = class as usize == n_classes - 1;
        return (leaves.values[leaf] - f64::from(is_last)).powi(2);
    }
    let mut score = 1.0;
    leaves.for_each(leaf, |own, share| {
        score += share * (share - 2.0 * f64::from(own == class as usize))
    });
    score / 2.0
}

/// Only the columns on a row's path can change its leaf, and only from their first split on.
fn error_rises(
    tree: &Tree,
    (data, players): (&Dataset<'_>, &[usize]),
    mut rows: Vec<usize>,
    seed: u64,
    control: &Control,
) -> Result<Option<Vec<f64>>> {
    if rows.len() < 2 {
        return control.advance(1).map(|()| None);
    }
    let features = &data.features;
    let n_columns = data.schema.columns.len();
    let loss = |row: usize, leaf: usize| match &data.target {
        Target::Values(values) => (tree.leaves.values[leaf] - values[row]).powi(2),
        Target::Classes(codes) => {
            half_brier(&tree.leaves, leaf, codes[row], data.schema.classes.len())
        }
    };
    // Each column's shuffle is a different rotation of one random order.
    let mut stream = Stream::new(seed);
    stream.shuffle(&mut rows);
    let rotations: Vec<usize> = (0..n_columns).map(|_| 1 + stream.below(rows.len() - 1)).collect();
    let total: f64 = rows.iter().map(|&row| data.weight(row)).sum();
    let mut rises = vec![0.0; n_columns];
    let mut last_seen = vec![usize::MAX; n_columns];
    let mut first_splits: Vec<(usize, Link)> = Vec::new();
    for (position, &row) in rows.iter().enumerate() {
        control.check()?;
        let mut link = tree.root();
        while !link.is_leaf() {
            let column = players[tree.nodes()[link.index()].column()];
            if std::mem::replace(&mut last_seen[column], position) != position {
                first_splits.push((column, link));
            }
            link = tree.child(link, |column| features.get(row, column));
        }
        let own_loss = loss(row, link.index());
        for (shuffled, start) in first_splits.drain(..) {
            let donor = rows[(position + rotations[shuffled]) % rows.len()];
            let leaf = tree.leaf_below(start, |column| {
                features.get(if players[column] == shuffled { donor } else { row }, column)
            });
            rises[shuffled] += data.weight(row) / total * (loss(row, leaf) - own_loss);
        }
    }
    control.advance(1).map(|()| Some(rises))
}
