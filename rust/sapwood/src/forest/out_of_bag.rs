//! Predicts each training row from the trees that did not see it.

use ndarray::Array2;
use rayon::prelude::*;

use super::Forest;
use super::sampling::{Bootstrap, LeftOut};
use crate::data::{Gaps, Target};
use crate::error::{ensure, sound};
use crate::model::first_maximum;
use crate::predictor::walk::Block;
use crate::predictor::{Link, Tree, average_into, channels};
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Result, Schema};

/// A forest's estimate of its own error. Rows count by their sample weights.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutOfBag {
    /// The prediction or class probabilities of each training row; NaN if every tree saw it.
    pub outputs: Array2<f64>,
    /// Accuracy, or R².
    pub score: f64,
    /// The error rate or mean squared error of the first 1, 2, ... trees.
    pub error_curve: Vec<f64>,
    /// The true class, the predicted class and the weight of each pair that occurs.
    pub confusion: Vec<(u32, u32, f64)>,
}

/// For each tree, how it changes the total loss and the total weight of the rows predicted so far.
type Changes = Vec<f64>;

/// Running sums for one block of rows.
#[derive(Default)]
struct Tally {
    /// `channels` for each row.
    sums: Vec<f64>,
    channels: usize,
    /// For each row: the trees so far, and the loss of their prediction.
    rows: Vec<(u32, f64)>,
    /// With three or more classes, the one that leads in each row.
    leaders: Vec<u32>,
}

impl OutOfBag {
    /// `None` if no row of positive weight was ever left out.
    pub(super) fn new(
        trees: &[Tree],
        left_out: &[LeftOut],
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Option<Self>> {
        let (n_rows, n_outputs) = (data.n_rows(), data.schema.n_outputs());
        let mut outputs = memory::matrix(n_rows, n_outputs)?;
        // The curve is summed over parts that the table alone decides, so threads do not change its rounding.
        let part_rows =
            n_rows.div_ceil(8).clamp(200, 4096).min((65_536 / data.features.n_columns()).max(16));
        let block_rows = Block::rows_for(&data.features, trees).next_multiple_of(part_rows);
        control.begin(n_rows);
        let cells = outputs.as_slice_mut().expect("a new matrix is contiguous");
        let changes: Vec<Vec<Changes>> = cells
            .par_chunks_mut(block_rows * n_outputs)
            .enumerate()
            .map_init(<(Block, Tally)>::default, |(block, tally), (index, cells)| {
                let rows = index * block_rows..index * block_rows + cells.len() / n_outputs;
                block.load(&data.features, &data.schema, rows.clone(), control)?;
                let changes = tally.run(trees, left_out, data, block, part_rows, control)?;
                let sums = tally.sums.chunks_exact(tally.channels);
                for ((outputs, sums), row) in
                    cells.chunks_exact_mut(n_outputs).zip(sums).zip(&tally.rows)
                {
                    average_into(outputs, sums, f64::from(row.0));
                }
                control.advance(rows.len())?;
                Ok(changes)
            })
            .collect::<Result<_>>()?;
        let mut total = vec![0.0; 2 * trees.len()];
        changes.iter().flatten().for_each(|part| parallel::add_to(&mut total, part));
        let (mut loss, mut weight) = (0.0, 0.0);
        let error = |change: &[f64]| {
            (loss, weight) = (loss + change[0], weight + change[1]);
            loss.max(0.0) / weight
        };
        let error_curve = total.chunks_exact(2).map(error).collect();
        Ok((weight > 0.0).then(|| Self::scored(outputs, error_curve, data)))
    }

    fn scored(outputs: Array2<f64>, error_curve: Vec<f64>, data: &Dataset<'_>) -> Self {
        let rows = || {
            let predicted =
                outputs.rows().into_iter().enumerate().filter(|(_, outputs)| !outputs[0].is_nan());
            predicted
                .map(|(row, outputs)| (row, outputs, data.weight(row)))
                .filter(|(.., weight)| *weight > 0.0)
        };
        let total: f64 = rows().map(|(.., weight)| weight).sum();
        let mut confusion = std::collections::BTreeMap::new();
        let score = match &data.target {
            Target::Values(values) => {
                let scale = crate::numeric::normaliser(values);
                let mean: f64 = rows().map(|(row, _, weight)| weight / total * values[row]).sum();
                let square = |weight: f64, error: f64| weight / total * (error * scale).powi(2);
                let residual: f64 = rows()
                    .map(|(row, outputs, weight)| square(weight, outputs[0] - values[row]))
                    .sum();
                let spread: f64 =
                    rows().map(|(row, _, weight)| square(weight, values[row] - mean)).sum();
                if spread > 0.0 { 1.0 - residual / spread } else { f64::NAN }
            }
            Target::Classes(codes) => {
                for (row, outputs, weight) in rows() {
                    *confusion.entry((codes[row], first_maximum(outputs) as u32)).or_insert(0.0) +=
                        weight;
                }
                confusion
                    .iter()
                    .filter(|((truth, guess), _)| truth == guess)
                    .map(|(_, weight)| weight)
                    .sum::<f64>()
                    / total
            }
        };
        let confusion =
            confusion.into_iter().map(|((truth, guess), weight)| (truth, guess, weight)).collect();
        Self { outputs, score, error_curve, confusion }
    }

    pub(super) fn validate(&self, schema: &Schema, n_trees: usize) -> Result<()> {
        let known = self
            .confusion
            .iter()
            .all(|&(truth, guess, _)| (truth.max(guess) as usize) < schema.classes.len());
        sound(
            known
                && self.outputs.ncols() == schema.n_outputs()
                && self.error_curve.len() == n_trees,
            "out-of-bag results",
        )
    }
}

impl Forest {
    /// The out-of-bag results of the first `n_trees` trees. `data` must be the training data.
    pub fn out_of_bag_first(
        &self,
        data: &Dataset<'_>,
        n_trees: usize,
        control: &Control,
    ) -> Result<Option<OutOfBag>> {
        let (trees, bootstrap) = (self.first(n_trees)?, self.replay(data, control)?);
        OutOfBag::new(trees, &bootstrap.left_out(self.seed, n_trees), data, control)
    }

    /// The bootstrap that the forest was grown with, after a check that `data` are the same.
    pub(super) fn replay(&self, data: &Dataset<'_>, control: &Control) -> Result<Bootstrap> {
        ensure!(
            self.params.bootstrap,
            Parameter,
            "there are no out-of-bag rows: fit with bootstrap=True"
        );
        data.features.check(&self.schema, Gaps::Used, control)?;
        let bootstrap = Bootstrap::new(
            &self.params,
            data,
            data.weights_with(self.params.class_weight.as_ref())?.as_deref(),
        )?;
        // The first tree's draws must fill its leaves with the weights that they have.
        let (tree, mut counts) = (&self.trees[0], Vec::new());
        bootstrap.draw(self.seed, 0, &mut counts);
        let mut weights = vec![0.0; tree.n_leaves()];
        for (row, &count) in counts.iter().enumerate() {
            weights[tree.leaf_below(tree.root(), |column| data.features.get(row, column))] +=
                f64::from(count);
        }
        ensure!(
            data.schema.classes == self.schema.classes && weights == tree.leaves.weights,
            Data,
            "this needs the rows and weights that the forest was fitted on, in the same order; for other rows, use sapwood.permutation_importance"
        );
        Ok(bootstrap)
    }
}

impl Tally {
    /// The changes for each part of the block.
    fn run(
        &mut self,
        trees: &[Tree],
        left_out: &[LeftOut],
        data: &Dataset<'_>,
        block: &mut Block,
        part_rows: usize,
        control: &Control,
    ) -> Result<Vec<Changes>> {
        let range = block.rows();
        self.sums.clear();
        self.channels = channels(data.schema.n_outputs());
        self.sums.resize(range.len() * self.channels, 0.0);
        self.rows.clear();
        self.rows.resize(range.len(), (0, 0.0));
        self.leaders.clear();
        self.leaders.resize(range.len(), 0);
        let (mut changes, mut listed) =
            (vec![Changes::new(); range.len().div_ceil(part_rows)], Vec::new());
        for (tree, left_out) in trees.iter().zip(left_out) {
            control.check()?;
            left_out.list(range.clone(), range.start, &mut listed);
            block.walk(&data.features, tree, &listed, |rows, leaves| self.add(tree, rows, leaves));
            let mut rest = &listed[..];
            for (part, changes) in changes.iter_mut().enumerate() {
                let rows;
                (rows, rest) = rest
                    .split_at(rest.partition_point(|&row| (row as usize) < (part + 1) * part_rows));
                changes.extend(self.rescore(data, range.start, rows));
            }
        }
        Ok(changes)
    }

    /// Adds one tree's leaves for some rows.
    fn add(&mut self, tree: &Tree, rows: &[u32], leaves: &[Link]) {
        let channels = self.channels;
        if channels == 1 {
            return tree.leaves.add_to_rows(rows, leaves, &mut self.sums, 1);
        }
        for (&row, leaf) in rows.iter().zip(leaves) {
            let (sums, leader) = (
                &mut self.sums[row as usize * channels..][..channels],
                &mut self.leaders[row as usize],
            );
            // Sums only grow, so only a class of this leaf can take the lead.
            tree.leaves.for_each(leaf.index(), |class, share| {
                sums[class] += share;
                let (own, best) = (sums[class], sums[*leader as usize]);
                let leads = (own > best) | ((own == best) & ((class as u32) < *leader));
                *leader = std::hint::select_unpredictable(leads, class as u32, *leader);
            });
        }
    }

    /// Scores rows that have gained a tree. Returns the changes in loss and in weight.
    fn rescore(&mut self, data: &Dataset<'_>, first_row: usize, rows: &[u32]) -> [f64; 2] {
        let n_outputs = data.schema.n_outputs();
        let (mut loss_change, mut new_weight) = (0.0, 0.0);
        for &row in rows {
            let (row, (n_trees, last_loss)) = (row as usize, &mut self.rows[row as usize]);
            let weight = data.weight(first_row + row);
            new_weight += weight * f64::from(*n_trees == 0);
            *n_trees += 1;
            let loss = match &data.target {
                Target::Values(values) => {
                    (self.sums[row] / f64::from(*n_trees) - values[first_row + row]).powi(2)
                }
                Target::Classes(codes) if n_outputs == 2 => f64::from(
                    u32::from(2.0 * self.sums[row] > f64::from(*n_trees)) ^ codes[first_row + row],
                ),
                Target::Classes(codes) => f64::from(self.leaders[row] != codes[first_row + row]),
            };
            loss_change += weight * (loss - std::mem::replace(last_loss, loss));
        }
        [loss_change, new_weight]
    }
}
