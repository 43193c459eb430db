//! One run of boosting on one set of rows: the whole table, or the training rows of a fold.

use std::borrow::Cow;

use rayon::prelude::*;

use super::loss::{LossFunction, WeightedRows};
use super::round::{Context, Levels, Round, Step};
use super::routing::route;
use crate::Result;
use crate::data::Fold;
use crate::error::ensure;
use crate::runtime::random::{Stream, derive};
use crate::runtime::simd::dispatch;
use crate::splitting::{CodedColumns, ColumnOrder, ManyLevels};
use crate::training::{Response, Samples};

/// The independent random streams of one run.
enum Purpose {
    Levels,
    Rows,
    Nodes,
}

/// The trees of one output.
pub(super) struct Output {
    pub(super) baseline: f64,
    pub(super) levels: Levels,
    pub(super) steps: Vec<Step>,
}

pub(super) struct Booster<'a> {
    seed: u64,
    pub(super) learning_rate: f64,
    /// Rising.
    rows: Vec<u32>,
    weights: Option<Cow<'a, [f64]>>,
    held_out: HeldOut<'a>,
    pub(super) outputs: Vec<Output>,
    /// By output and row.
    scores: Vec<Vec<f64>>,
    shared: Vec<f64>,
    /// After each round, the weighted sum of the held-out rows' losses.
    pub(super) losses: Vec<f64>,
}

/// The rows on which a run is scored.
struct HeldOut<'a> {
    rows: Vec<u32>,
    weights: Option<&'a [f64]>,
    /// The distinct ones that are not training rows too.
    untrained: Vec<u32>,
}

impl<'a> Booster<'a> {
    /// `weights` are the table's, indexed by row.
    pub(super) fn new<L: LossFunction>(
        context: &Context<'_, L>,
        fold: &Fold,
        weights: Option<&'a [f64]>,
        seed: u64,
    ) -> Result<Self> {
        ensure!(
            !fold.train.is_empty(),
            Parameter,
            "a fold of cv has no training rows of positive weight"
        );
        let n_rows = context.training.features.n_rows();
        let mut counts = vec![0u32; n_rows];
        fold.train.iter().for_each(|&row| counts[row] += 1);
        let rows: Vec<u32> = (0..n_rows as u32).filter(|&row| counts[row as usize] > 0).collect();
        let repeated = |(row, &count): (usize, &u32)| {
            f64::from(count) * weights.map_or(1.0, |weights| weights[row])
        };
        let own_weights = if rows.len() < fold.train.len() {
            Some(counts.iter().enumerate().map(repeated).collect())
        } else {
            weights.map(Cow::Borrowed)
        };
        let test: Vec<u32> = fold.test.iter().map(|&row| row as u32).collect();
        let is_new = |&row: &u32| std::mem::replace(&mut counts[row as usize], 1) == 0;
        let untrained = test.iter().copied().filter(is_new).collect();

        let mut booster = Self {
            seed,
            learning_rate: context.learning_rate,
            rows,
            weights: own_weights,
            held_out: HeldOut { rows: test, weights, untrained },
            outputs: Vec::new(),
            scores: Vec::new(),
            shared: Vec::new(),
            losses: Vec::new(),
        };
        booster.outputs = booster.start_outputs(context)?;
        booster.scores =
            booster.outputs.iter().map(|output| vec![output.baseline; n_rows]).collect();
        booster.share(context);
        Ok(booster)
    }

    fn start_outputs<L: LossFunction>(&self, context: &Context<'_, L>) -> Result<Vec<Output>> {
        let Context { training, loss, columns, .. } = context;
        let rows = WeightedRows { rows: &self.rows, weights: self.weights.as_deref() };
        let many_levels = ManyLevels::find(training, rows.iter().map(|(row, _)| row), rows.weights);
        let orders = |output| {
            let mut targets = vec![Response::default(); training.features.n_rows()];
            rows.iter().for_each(|(row, weight)| {
                targets[row] = Response { value: loss.target(output, row), weight }
            });
            let mut samples = Samples::default();
            samples.respond(rows.rows, &targets);
            ColumnOrder::for_columns(
                training,
                columns,
                &samples,
                &many_levels,
                self.seed_for(Purpose::Levels, 0),
            )
        };
        let has_levels = training.schema.columns.iter().any(crate::Column::is_categorical);
        let start = |output| {
            training.control.check()?;
            let orders = if has_levels { orders(output) } else { Vec::new() };
            let levels = Levels { codes: CodedColumns::of_orders(training, &orders)?, orders };
            Ok(Output { baseline: loss.baseline(output, rows), levels, steps: Vec::new() })
        };
        (0..loss.n_outputs()).map(start).collect()
    }

    fn seed_for(&self, purpose: Purpose, round: usize) -> u64 {
        derive(derive(self.seed, purpose as u64), round as u64)
    }

    fn share<L: LossFunction>(&mut self, context: &Context<'_, L>) {
        let set = context.training.control.instruction_set();
        dispatch!(set, _ => context.loss.share(&self.scores, &mut self.shared));
    }

    pub(super) fn n_rounds(&self) -> usize {
        self.losses.len()
    }

    fn test_rows(&self) -> WeightedRows<'_> {
        WeightedRows { rows: &self.held_out.rows, weights: self.held_out.weights }
    }

    pub(super) fn test_weight(&self) -> f64 {
        self.test_rows().total()
    }

    /// The loss's correction to the first output, by the held-out rows after `n_rounds`.
    pub(super) fn correction<L: LossFunction>(
        &self,
        context: &Context<'_, L>,
        n_rounds: usize,
    ) -> f64 {
        let earlier_scores = || {
            let Output { levels, steps, .. } = &self.outputs[0];
            let mut scores = self.scores[0].clone();
            let mut rows = self.held_out.rows.clone();
            rows.sort_unstable();
            rows.dedup();
            for Step { tree, .. } in &steps[n_rounds..] {
                route(tree, &context.training, &levels.orders, &mut rows, |leaf, rows| {
                    rows.iter().for_each(|&row| scores[row as usize] -= tree.leaves.values[leaf]);
                });
            }
            scores
        };
        if self.held_out.rows.is_empty() {
            0.0
        } else {
            context.loss.correction(self.test_rows(), earlier_scores)
        }
    }

    /// The room that the last round's trees take.
    pub(super) fn bytes_per_round(&self) -> usize {
        let last_steps = self.outputs.iter().filter_map(|output| output.steps.last());
        last_steps.map(|step| size_of::<Step>() + step.tree.bytes() + 8 * step.gains.len()).sum()
    }

    /// Adds a tree to each output.
    pub(super) fn add_round<L: LossFunction>(&mut self, context: &Context<'_, L>) -> Result<()> {
        let (drawn, others) = self.draw(context.subsample);
        let seed = self.seed_for(Purpose::Nodes, self.n_rounds());
        let drawn = WeightedRows { rows: &drawn, weights: self.weights.as_deref() };
        let round = Round {
            drawn,
            others: &others,
            shared: &self.shared,
            learning_rate: self.learning_rate,
        };
        let outputs = self.outputs.par_iter_mut().zip(&mut self.scores).enumerate();
        outputs.try_for_each(|(index, (output, scores))| -> Result<()> {
            let step =
                context.step(&round, index, &output.levels, scores, derive(seed, index as u64))?;
            output.steps.push(step);
            Ok(())
        })?;
        self.share(context);
        let loss = |(row, weight)| weight * context.loss.value(row, &self.scores, &self.shared);
        self.losses.push(self.test_rows().iter().map(loss).sum());
        context.training.control.advance(1)
    }

    /// The rows for this round's trees, and all the others.
    fn draw(&self, subsample: f64) -> (Vec<u32>, Vec<u32>) {
        let everyone = || (self.rows.clone(), self.held_out.untrained.clone());
        if subsample == 1.0 {
            return everyone();
        }
        let mut stream = Stream::new(self.seed_for(Purpose::Rows, self.n_rounds()));
        let limit = (subsample * 2f64.powi(64)) as u64;
        let mut drawn = vec![0; self.rows.len()];
        let mut others = drawn.clone();
        let mut n_drawn = 0;
        for (at, &row) in self.rows.iter().enumerate() {
            drawn[n_drawn] = row;
            others[at - n_drawn] = row;
            n_drawn += usize::from(stream.bits() < limit);
        }
        drawn.truncate(n_drawn);
        others.truncate(self.rows.len() - n_drawn);
        others.extend(&self.held_out.untrained);
        if drawn.is_empty() { everyone() } else { (drawn, others) }
    }
}
