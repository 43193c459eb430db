//! Grows one tree of one round, and adds it to the scores.

use std::sync::Mutex;

use rayon::prelude::*;

use super::loss::{Leaf, LossFunction, Rows, WeightedRows};
use super::routing::route;
use crate::Result;
use crate::growing::{Grower, Limits, Plan};
use crate::predictor::{LeafStream, Leaves, Tree};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::splitting::{CodedColumns, ColumnOrder, Keys, Reorder};
use crate::training::{Response, Training};

/// Enough rows for a pass over them to be worth handing to another thread.
const PART: usize = 1 << 14;

/// What all the trees of one fit share.
pub(super) struct Context<'a, L> {
    pub(super) training: Training<'a>,
    /// `None` for a sparse table.
    pub(super) codes: Option<CodedColumns>,
    pub(super) loss: L,
    pub(super) limits: Limits,
    pub(super) columns: Vec<u32>,
    pub(super) learning_rate: f64,
    pub(super) subsample: f64,
    /// In the units of the weights.
    pub(super) l2: f64,
    /// Whether there are too few trees at a time to keep the threads busy.
    pub(super) forks: bool,
    pub(super) scratch: Mutex<Vec<Scratch>>,
}

/// The scratch space for one tree at a time.
#[derive(Default)]
pub(super) struct Scratch {
    grower: Grower,
    responses: Vec<Response>,
    rows: Vec<u32>,
    leaf_of_row: Vec<u32>,
}

/// What the trees of one round share.
pub(super) struct Round<'a> {
    /// The rows that the trees are grown on.
    pub(super) drawn: WeightedRows<'a>,
    /// The other rows whose scores are kept up.
    pub(super) others: &'a [u32],
    /// See [`LossFunction::share`].
    pub(super) shared: &'a [f64],
    pub(super) learning_rate: f64,
}

/// How the trees of one output see the categorical columns. The target itself fixes this, since an
/// order that chased the residuals would fit their noise.
#[derive(Default)]
pub(super) struct Levels {
    pub(super) orders: Vec<ColumnOrder>,
    pub(super) codes: CodedColumns,
}

/// A tree whose leaves hold changes in score.
pub(super) struct Step {
    pub(super) tree: Tree,
    /// For each split, the fall in the weighted squared error of the responses.
    pub(super) gains: Vec<f64>,
}

impl<L: LossFunction> Context<'_, L> {
    pub(super) fn step(
        &self,
        round: &Round<'_>,
        output: usize,
        levels: &Levels,
        scores: &mut [f64],
        seed: u64,
    ) -> Result<Step> {
        let spare = || self.scratch.lock().expect("no holder of the lock panics");
        let mut scratch = spare().pop().unwrap_or_default();
        let Scratch { grower, responses, rows, leaf_of_row } = &mut scratch;
        self.respond(round, output, scores, responses);

        round.drawn.rows.clone_into(rows);
        let orders = &levels.orders;
        let mut plan = Plan::new(&self.training, self.limits, &self.columns, rows.len());
        plan.forks = self.forks;
        plan.orders = orders;
        plan.reorder = Reorder::Never;
        let keys = self.codes.as_ref().map(|of_ranks| Keys {
            training: &self.training,
            of_ranks,
            orders,
            of_orders: &levels.codes,
        });
        let mut tree = grower.grow_on_responses(plan, keys, rows, responses, seed)?;

        // Passes over all rows are much faster in the order of the table than leaf by leaf.
        let mut rest = &rows[..];
        let by_leaf: Vec<&[u32]> = grower
            .record
            .leaf_rows
            .iter()
            .filter_map(|&size| rest.split_off(..size as usize))
            .collect();
        leaf_of_row.resize(scores.len(), 0);
        let mut mark = |leaf: usize, rows: &[u32]| {
            rows.iter().for_each(|&row| leaf_of_row[row as usize] = leaf as u32)
        };
        by_leaf.iter().enumerate().for_each(|(leaf, rows)| mark(leaf, rows));
        route(&tree, &self.training, orders, &mut round.others.to_vec(), mark);
        let means = self.leaf_means(round.drawn.rows, responses, leaf_of_row, by_leaf.len());
        tree.leaves = self.fit_leaves(round, &by_leaf, &means, scores);
        self.for_parts(scores, |first, scores| {
            for (score, &leaf) in scores.iter_mut().zip(&leaf_of_row[first..]) {
                // A row that this run does not use may have a stale leaf.
                *score += tree.leaves.values.get(leaf as usize).unwrap_or(&0.0);
            }
        });
        let gains = gains(&tree, means);
        spare().push(scratch);
        Ok(Step { tree, gains })
    }

    /// Calls `work(first row, part)` for consecutive parts of something that is indexed by row.
    fn for_parts<T: Send>(&self, by_row: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
        if self.forks {
            by_row
                .par_chunks_mut(PART)
                .enumerate()
                .for_each(|(index, part)| work(index * PART, part));
        } else {
            work(0, by_row);
        }
    }

    fn respond(
        &self,
        round: &Round<'_>,
        output: usize,
        scores: &[f64],
        responses: &mut Vec<Response>,
    ) {
        responses.resize(scores.len(), Response::default());
        self.for_parts(responses, |first, responses| {
            let rows = Rows { first, scores: &scores[first..], shared: round.shared.get(first..).unwrap_or(&[]) };
            dispatch!(self.training.control.instruction_set(), _ => self.loss.respond(output, rows, responses));
            if let Some(weights) = round.drawn.weights {
                responses.iter_mut().zip(&weights[first..]).for_each(|(response, weight)| response.weight *= weight);
            }
        });
    }

    /// Each leaf's Newton step, with its summed Hessian. The parts depend on the number of rows alone.
    fn leaf_means(
        &self,
        rows: &[u32],
        responses: &[Response],
        leaf_of_row: &[u32],
        n_leaves: usize,
    ) -> Vec<Response> {
        let sum_part = |rows: &[u32]| {
            let mut sums = vec![[0.0; 2]; n_leaves];
            for &row in rows {
                let Response { value, weight } = responses[row as usize];
                let sum = &mut sums[leaf_of_row[row as usize] as usize];
                *sum = [sum[0] + weight * value, sum[1] + weight];
            }
            sums
        };
        let part = PART.max(16 * n_leaves);
        let parts: Vec<_> = if self.forks {
            rows.par_chunks(part).map(sum_part).collect()
        } else {
            rows.chunks(part).map(sum_part).collect()
        };
        let mut sums = vec![[0.0; 2]; n_leaves];
        parts
            .iter()
            .for_each(|part| parallel::add_to(sums.as_flattened_mut(), part.as_flattened()));
        sums.into_iter().map(|[sum, weight]| Response::of_sums(sum, weight)).collect()
    }

    fn fit_leaves(
        &self,
        round: &Round<'_>,
        by_leaf: &[&[u32]],
        means: &[Response],
        scores: &[f64],
    ) -> Leaves {
        let mut leaves = LeafStream::default();
        for (&rows, mean) in by_leaf.iter().zip(means) {
            let rows = WeightedRows { rows, ..round.drawn };
            let step = self.loss.step(&Leaf { rows, scores, newton_step: mean.value });
            let shrinkage = if self.l2 > 0.0 { mean.weight / (mean.weight + self.l2) } else { 1.0 };
            leaves.push_scalar(rows.total(), round.learning_rate * step * shrinkage);
        }
        leaves.finish()
    }
}

/// For each split, from the mean response of each leaf.
fn gains(tree: &Tree, means: Vec<Response>) -> Vec<f64> {
    let mut gains = vec![0.0; tree.nodes().len()];
    tree.bottom_up(means, |split, left, right| {
        let mean = Response::of_sums(
            left.weight * left.value + right.weight * right.value,
            left.weight + right.weight,
        );
        gains[split] =
            [left, right].map(|side| side.weight * (side.value - mean.value).powi(2)).iter().sum();
        mean
    });
    gains
}
