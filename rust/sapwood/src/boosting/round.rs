//! Grows one tree of one round, and adds it to the scores.

use std::sync::Mutex;

use super::loss::{Leaf, LossFunction, WeightedRows};
use super::routing::route;
use crate::Result;
use crate::growing::{Grower, Limits, Plan};
use crate::predictor::{LeafStream, Tree};
use crate::runtime::simd::dispatch;
use crate::splitting::{ColumnOrder, Reorder};
use crate::training::{Response, Training};

/// What all the trees of one fit share.
pub(super) struct Context<'a, L> {
    pub(super) training: Training<'a>,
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
}

/// What the trees of one round share.
pub(super) struct Round<'a> {
    /// The rows that the trees are grown on.
    pub(super) drawn: WeightedRows<'a>,
    /// The other rows whose scores are kept up.
    pub(super) others: &'a [u32],
    /// See [`LossFunction::share`].
    pub(super) shared: &'a [f64],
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
        orders: &[ColumnOrder],
        scores: &mut [f64],
        seed: u64,
    ) -> Result<Step> {
        let take = || self.scratch.lock().expect("no holder of the lock panics");
        let mut scratch = take().pop().unwrap_or_default();
        let Scratch { grower, responses, rows } = &mut scratch;
        responses.resize(scores.len(), Response::default());
        dispatch!(self.training.control.instruction_set(), _ => self.loss.respond(output, scores, round.shared, responses));
        if let Some(weights) = round.drawn.weights {
            responses
                .iter_mut()
                .zip(weights)
                .for_each(|(response, weight)| response.weight *= weight);
        }

        round.drawn.rows.clone_into(rows);
        let mut plan = Plan::new(&self.training, self.limits, &self.columns, rows.len());
        plan.forks = self.forks;
        plan.orders = orders;
        plan.reorder = Reorder::Never;
        let mut tree = grower.grow_on_responses(plan, rows, responses, seed)?;

        let by_leaf = WeightedRows { rows, weights: round.drawn.weights };
        let gains =
            self.fit_leaves(&mut tree, by_leaf, &grower.record.leaf_rows, responses, scores);
        round.others.clone_into(rows);
        route(&tree, &self.training, orders, rows, |leaf, rows| {
            add(tree.leaves.values[leaf], rows, scores)
        });
        take().push(scratch);
        Ok(Step { tree, gains })
    }

    /// Gives each leaf its step, and adds that to its rows' scores. Returns the gains.
    fn fit_leaves(
        &self,
        tree: &mut Tree,
        by_leaf: WeightedRows<'_>,
        leaf_sizes: &[u32],
        responses: &[Response],
        scores: &mut [f64],
    ) -> Vec<f64> {
        let mut leaves = LeafStream::default();
        let mut means = Vec::with_capacity(leaf_sizes.len());
        let mut rest = by_leaf.rows;
        for &size in leaf_sizes {
            let rows = WeightedRows {
                rows: rest.split_off(..size as usize).expect("the leaves share out the rows"),
                ..by_leaf
            };
            let mean = Response::mean(rows.rows.iter().map(|&row| responses[row as usize]));
            let leaf = Leaf { rows, scores, hessian: mean.weight, newton_step: mean.value };
            let shrinkage =
                if self.l2 > 0.0 { leaf.hessian / (leaf.hessian + self.l2) } else { 1.0 };
            let value = self.learning_rate * self.loss.step(&leaf) * shrinkage;
            add(value, rows.rows, scores);
            leaves.push_scalar(rows.total(), value);
            means.push(mean);
        }
        tree.leaves = leaves.finish();
        let mut gains = vec![0.0; tree.nodes().len()];
        tree.bottom_up(means, |split, left, right| {
            let mean = Response::mean([*left, *right]);
            gains[split] = left.weight * (left.value - mean.value).powi(2)
                + right.weight * (right.value - mean.value).powi(2);
            mean
        });
        gains
    }
}

fn add(value: f64, rows: &[u32], scores: &mut [f64]) {
    rows.iter().for_each(|&row| scores[row as usize] += value);
}
