//! Finds each tree's out-of-bag rows again. A forest keeps no rows, so the caller brings them.

use serde::{Deserialize, Serialize};

use super::Forest;
use super::sampling::{Bootstrap, HeavyRows};
use crate::data::{Fingerprint, MissingValues, Target};
use crate::error::ensure;
use crate::predictor::Tree;
use crate::{Control, Dataset, Error, Result};

/// So many rows of X, evenly spread, go into a checksum.
const N_CHECKED_ROWS: usize = 4096;

/// How a forest knows its training data again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Replay {
    Fingerprint(Fingerprint),
    /// For files of format 2: see [`checksum`].
    Checksum(u32),
    /// For files of format 1: the first tree's draws must fill its leaves as they are.
    FirstTree,
    /// Its trees were fitted on different tables.
    Pooled,
}

/// Covers the target, the weights, and the leaves that some rows reach in `tree`.
fn checksum(data: &Dataset<'_>, tree: &Tree) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    let mut add = |number: f64| hasher.update(&(number + 0.0).to_le_bytes());
    for row in 0..data.n_rows() {
        add(data.weight(row));
        add(match &data.target {
            Target::Values(values) => values[row],
            Target::Classes(codes) => codes[row].into(),
        });
    }
    for row in (0..data.n_rows()).step_by(data.n_rows().div_ceil(N_CHECKED_ROWS)) {
        add(leaf_of(data, tree, row) as f64);
    }
    hasher.finalize()
}

fn leaf_of(data: &Dataset<'_>, tree: &Tree, row: usize) -> usize {
    tree.leaf_below(tree.root(), |column| data.features.get(row, column))
}

impl Forest {
    /// The bootstrap that the forest was grown with, after a check that `data` are the same.
    pub(super) fn bootstrap(&self, data: &Dataset<'_>, control: &Control) -> Result<Bootstrap> {
        ensure!(
            self.params.bootstrap,
            Parameter,
            "there are no out-of-bag rows: fit with bootstrap"
        );
        data.features.check(&self.schema, MissingValues::Used, control)?;
        let other_data = || {
            Error::Data(
                "this needs the X, y and weights that the forest was fitted on, in the same order; \
                 for other rows, use permutation_importance on held-out data"
                    .to_owned(),
            )
        };
        if data.schema.classes != self.schema.classes {
            return Err(other_data());
        }
        match self.replay {
            Replay::Fingerprint(known) if known == Fingerprint::new(data) => {
                Bootstrap::new(&self.params, data, HeavyRows::CountMore)
            }
            Replay::Checksum(known) if known == checksum(data, &self.trees[0]) => {
                Bootstrap::new(&self.params, data, HeavyRows::CountMore)
            }
            Replay::FirstTree => {
                let bootstrap = Bootstrap::new(&self.params, data, HeavyRows::DrawnMore)?;
                self.fills_first_tree(&bootstrap, data).then_some(bootstrap).ok_or_else(other_data)
            }
            Replay::Fingerprint(_) | Replay::Checksum(_) => Err(other_data()),
            Replay::Pooled => Err(Error::Parameter(
                "a forest pooled from parts of a table has no out-of-bag rows".to_owned(),
            )),
        }
    }

    fn fills_first_tree(&self, bootstrap: &Bootstrap, data: &Dataset<'_>) -> bool {
        let tree = &self.trees[0];
        let mut counts = Vec::new();
        bootstrap.draw(self.seed, 0, &mut counts);
        let mut weights = vec![0.0; tree.n_leaves()];
        // By leaf: the summed residuals and their sizes, or the weight of the class that it predicts.
        let mut sums = vec![[0.0; 2]; tree.n_leaves()];
        for (row, &count) in counts.iter().enumerate() {
            let leaf = leaf_of(data, tree, row);
            let terms = match &data.target {
                Target::Values(values) => {
                    [values[row] - tree.leaves.values[leaf], values[row].abs()]
                }
                Target::Classes(codes) => [
                    0.0,
                    f64::from(tree.leaves.majority(leaf, data.schema.classes.len()) == codes[row]),
                ],
            };
            weights[leaf] += f64::from(count);
            (0..2).for_each(|at| sums[leaf][at] += f64::from(count) * terms[at]);
        }
        // The margin is far above the rounding of any leaf's mean.
        let agrees = |&[residual, size]: &[f64; 2]| {
            if data.schema.is_classifier() { size > 0.0 } else { residual.abs() <= 1e-6 * size }
        };
        tree.leaves.weights().eq(weights) && sums.iter().all(agrees)
    }
}
