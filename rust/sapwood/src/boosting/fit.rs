//! Chooses the loss and the folds, and assembles the runs of boosting into a model.

use rayon::prelude::*;

use super::booster::Booster;
use super::live_classes::LiveClasses;
use super::loss::{
    BinaryLogLoss, LossFunction, MultinomialLogLoss, Poisson, Quantile, SquaredError,
};
use super::model::{Boosting, Chain};
use super::params::{BoostingParams, Loss, Rounds};
use super::round::Context;
use super::schedule;
use crate::data::{Fold, Folds};
use crate::error::ensure;
use crate::growing::max_table_bytes;
use crate::runtime::memory;
use crate::runtime::random::{derive, seed_or_entropy};
use crate::splitting::CodedColumns;
use crate::training::Training;
use crate::{Control, Dataset, Fit, Result};

/// With more rows, one fold measures the loss well enough, and the run on all of them is the model.
const MAX_ROWS_FOR_ALL_FOLDS: usize = 100_000;
/// The run on all the rows has less bias than those of the folds, whose mean has less variance.
const WHOLE_RUN_SHARE: f64 = 0.4;
/// More rows bear a closer fit, so that run takes longer steps.
const WHOLE_RUN_PACE: f64 = 1.25;
/// The most folds that are boosted in step, since each holds its own trees and scores.
const MAX_FOLDS: usize = 100;

impl Fit for BoostingParams {
    type Model = Boosting;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Boosting> {
        self.check()?;
        memory::reserve(48.0 * data.n_rows() as f64, || "boosting".to_owned())?;
        let weights = data.weights_with(self.class_weight.as_ref())?;
        let fit = Fitting {
            params: self,
            data,
            weights: weights.as_deref(),
            seed: seed_or_entropy(self.random_state),
            control,
        };
        match self.loss {
            Loss::SquaredError => fit.run(SquaredError::new(data)?),
            Loss::Poisson => fit.run(Poisson::new(data)?),
            Loss::Quantile => fit.run(Quantile::new(data, self.quantile)?),
            Loss::LogLoss => {
                let classes = LiveClasses::new(data, fit.weights)?;
                let codes = &classes.codes[..];
                let model = match classes.len() {
                    2 => fit.run(BinaryLogLoss { codes }),
                    n_classes => fit.run(MultinomialLogLoss { codes, n_classes }),
                };
                classes.restore(model?)
            }
        }
    }
}

struct Fitting<'a> {
    params: &'a BoostingParams,
    data: &'a Dataset<'a>,
    weights: Option<&'a [f64]>,
    seed: u64,
    control: &'a Control,
}

impl<'a> Fitting<'a> {
    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn live_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.data.n_rows()).filter(|&row| self.weight(row) > 0.0)
    }

    fn run<L: LossFunction>(&self, loss: L) -> Result<Boosting> {
        let n_live = self.live_rows().count();
        let mut folds = match self.params.n_estimators {
            Rounds::Auto => self.folds(n_live)?,
            Rounds::Count(_) => Vec::new(),
        };
        let n_folds = folds.len();
        let are_blended = L::MAY_BLEND && n_folds > 1 && self.train_alike(&folds);
        // The run on all the rows comes first, and keeps in step with the folds.
        folds.insert(0, Fold { train: self.live_rows().collect(), test: Vec::new() });
        let context = self.context(loss, n_live, folds.len())?;
        let start = |(index, fold)| {
            Booster::new(&context, &fold, self.weights, derive(self.seed, index as u64))
        };
        let mut boosters: Vec<_> =
            folds.into_par_iter().enumerate().map(start).collect::<Result<_>>()?;
        let mut shares = vec![1.0];
        if are_blended {
            boosters[0].learning_rate = (WHOLE_RUN_PACE * context.learning_rate).min(1.0);
            shares = vec![(1.0 - WHOLE_RUN_SHARE) / n_folds as f64; n_folds + 1];
            shares[0] = WHOLE_RUN_SHARE;
        }
        let (curve, n_rounds) = match self.params.n_estimators {
            Rounds::Auto if n_folds > 0 => schedule::search(&context, &mut boosters)?,
            Rounds::Auto => (Vec::new(), 1),
            Rounds::Count(n_rounds) => (Vec::new(), n_rounds),
        };
        schedule::advance(&context, &mut boosters, n_rounds)?;
        if n_folds > 0 {
            let total: f64 = boosters.iter().map(Booster::test_weight).sum();
            let part = |booster: &Booster<'_>| {
                booster.test_weight() / total * booster.correction(&context, n_rounds)
            };
            let correction: f64 = boosters.iter().map(part).sum();
            boosters.iter_mut().for_each(|booster| booster.outputs[0].baseline += correction);
        }
        Ok(self.assemble(&context, boosters.into_iter().zip(shares), n_rounds, curve))
    }

    /// None, if there is only one row.
    fn folds(&self, n_live: usize) -> Result<Vec<Fold>> {
        let weights: Vec<f64> = (0..self.data.n_rows()).map(|row| self.weight(row)).collect();
        let division = self.params.cv.divide(self.data, &weights, self.seed)?;
        let n_folds = match self.params.cv {
            Folds::Count(_) if n_live == 1 => return Ok(Vec::new()),
            Folds::Count(_) if n_live > MAX_ROWS_FOR_ALL_FOLDS => 1,
            _ => division.n_folds,
        };
        ensure!(
            n_folds <= MAX_FOLDS,
            Parameter,
            "cv has {n_folds} folds, and boosting takes at most {MAX_FOLDS}"
        );
        ensure!(
            division.n_folds > 1 || matches!(self.params.cv, Folds::Given(_)),
            Data,
            "all rows are in one group, so none can be held out: give n_estimators a number"
        );
        memory::reserve(16.0 * weights.len() as f64 * (n_folds + 2) as f64, || {
            format!("{n_folds} folds")
        })?;
        let folds: Vec<Fold> = (0..n_folds).map(|index| division.fold(index)).collect();
        ensure!(
            folds.iter().any(|fold| !fold.test.is_empty()),
            Parameter,
            "cv has no test rows of positive weight"
        );
        Ok(folds)
    }

    /// Whether every row trains equally many of the folds' models, so that those can be part of the
    /// model. Folds that follow time would leave it half blind to the latest rows.
    fn train_alike(&self, folds: &[Fold]) -> bool {
        let mut counts = vec![0; self.data.n_rows()];
        folds.iter().flat_map(|fold| &fold.train).for_each(|&row| counts[row] += 1);
        let mut counts = self.live_rows().map(|row| counts[row]);
        counts.next().is_some_and(|first| counts.all(|count| count == first))
    }

    fn context<L: LossFunction>(
        &self,
        loss: L,
        n_live: usize,
        n_runs: usize,
    ) -> Result<Context<'a, L>> {
        let Self { params, data, .. } = *self;
        let n_columns = data.schema.columns.len();
        let limits = params.limits(n_live, n_columns, loss.n_outputs())?;
        let n_categorical =
            data.schema.columns.iter().filter(|column| column.is_categorical()).count();
        let bytes_per_run = loss.n_outputs() * (8 + 6 * n_categorical) + 48;
        let bytes_per_row = n_runs * bytes_per_run + 128 * rayon::current_num_threads();
        memory::reserve(data.n_rows() as f64 * bytes_per_row as f64, || "boosting".to_owned())?;
        // Weights that are shares of a whole say nothing of the sample's size.
        let mean_weight = self.live_rows().map(|row| self.weight(row)).sum::<f64>() / n_live as f64;
        let training = Training::for_responses(data, self.control)?;
        let is_dense = data.features.sparse().is_none();
        if is_dense {
            memory::reserve(max_table_bytes(&training, limits), || "boosting".to_owned())?;
        }
        Ok(Context {
            codes: is_dense.then(|| CodedColumns::of_ranks(&training)).transpose()?,
            training,
            forks: keeps_threads_idle(n_runs * loss.n_outputs()),
            limits,
            columns: (0..n_columns as u32).collect(),
            learning_rate: params.learning_rate,
            subsample: params.subsample,
            l2: params.l2_for(loss.n_outputs()) * mean_weight.min(1.0),
            loss,
            scratch: Default::default(),
        })
    }

    /// The sum of the runs times their shares, each cut to `n_rounds`.
    fn assemble<L: LossFunction>(
        &self,
        context: &Context<'_, L>,
        boosters: impl Iterator<Item = (Booster<'a>, f64)>,
        n_rounds: usize,
        cv_error_curve: Vec<f64>,
    ) -> Boosting {
        let mut baselines = vec![0.0; context.loss.n_outputs()];
        let mut gains = vec![0.0; context.columns.len()];
        let mut chains = Vec::new();
        let outputs = |(booster, share): (Booster<'a>, f64)| {
            booster.outputs.into_iter().enumerate().zip(std::iter::repeat(share))
        };
        for ((output, run), share) in boosters.flat_map(outputs) {
            let factor = share / context.loss.scale();
            baselines[output] += factor * run.baseline;
            let mut trees = Vec::with_capacity(n_rounds);
            for mut step in run.steps.into_iter().take(n_rounds) {
                step.tree
                    .nodes()
                    .iter()
                    .zip(step.gains)
                    .for_each(|(node, gain)| gains[node.column()] += share * gain);
                step.tree.leaves.values.iter_mut().for_each(|value| *value *= factor);
                trees.push(step.tree);
            }
            let orders = run.levels.orders.into_iter().map(|order| order.levels).collect();
            chains.push(Chain { orders, trees });
        }
        Boosting {
            params: self.params.clone(),
            schema: self.data.schema.clone(),
            baselines,
            chains,
            gains,
            cv_error_curve,
        }
    }
}

/// Whether so many trees at a time are too few, so that each should be shared among threads.
fn keeps_threads_idle(n_trees: usize) -> bool {
    n_trees < rayon::current_num_threads()
}
