//! Boosts the runs of one fit, and blends them into a model.

use super::binning::{BinningPlan, RowUse, Source};
use super::folds::FoldRuns;
use super::model::{Boosting, Chain};
use super::params::{BoostingParams, Rounds};
use super::problem::Problem;
use super::recipe::Recipe;
use super::run::{Run, RunRows};
use super::schedule::{self, Curve};
use super::targets::Targets;
use super::tuning::{MAX_TRIAL_ROUNDS, Sample, Style};
use crate::data::Division;
use crate::runtime::parallel;
use crate::runtime::random::derive;
use crate::{Control, Dataset, Result};

/// The run on all the rows has less bias than those of the folds, whose mean has less variance.
const WHOLE_RUN_SHARE: f64 = 0.4;
/// That run has more rows than a fold's, and overfits later. Its learning rate is this multiple.
const WHOLE_RUN_PACE: f64 = 1.25;

/// One fit, before anything is done to its model.
#[derive(Clone, Copy)]
pub(super) struct Fitting<'a> {
    pub(super) params: &'a BoostingParams,
    pub(super) data: &'a Dataset<'a>,
    /// By row, with any class weights.
    pub(super) weights: Option<&'a [f64]>,
    pub(super) validation: Option<&'a Dataset<'a>>,
    /// Columns that no tree may split.
    pub(super) excluded: &'a [usize],
    pub(super) style: Style,
    pub(super) sample: Option<&'a Sample>,
    /// A trial boosts a few folds and no run on all rows, for a limited number of rounds.
    pub(super) is_trial: bool,
    /// Whether held-out predictions are wanted.
    pub(super) holds_out: bool,
    pub(super) seed: u64,
    pub(super) control: &'a Control,
}

pub(super) struct Boosted {
    pub(super) model: Boosting,
    /// Fold by fold, or those of the validation rows. Empty unless they were asked for.
    pub(super) held_out: Vec<Vec<HeldOutRow>>,
    /// The held-out loss that the search went by.
    pub(super) least_loss: f64,
    /// Whether the folds are like random ones, and do not follow time.
    pub(super) folds_are_even: bool,
    /// The baseline and the share in the model of the run on all rows.
    pub(super) whole_run: (f64, f64),
}

/// A regression's prediction for a row by a run that did not train on it.
#[derive(Clone, Copy)]
pub(super) struct HeldOutRow {
    pub(super) row: usize,
    pub(super) prediction: f64,
    pub(super) residual: f64,
}

impl Fitting<'_> {
    pub(super) fn weight(self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    pub(super) fn n_live_rows(self) -> usize {
        let n_live = |weights: &[f64]| weights.iter().filter(|&&weight| weight > 0.0).count();
        self.weights.map_or(self.data.n_rows(), n_live)
    }

    /// Those of all shares.
    pub(super) fn n_all_rows(self) -> Result<usize> {
        self.control.count(self.n_live_rows())
    }

    pub(super) fn boost(self) -> Result<Boosted> {
        let Self { params, data, control, .. } = self;
        let targets = Targets::new(params, data, self.weights, control)?;
        let validation_weights = self
            .validation
            .map(|own| own.weights_with(params.class_weight.as_ref()))
            .transpose()?
            .flatten();
        let mut sources = vec![Source::new(data, self.weights, RowUse::Training, control)?];
        if let Some(own) = self.validation {
            sources.push(Source::new(
                own,
                validation_weights.as_deref(),
                RowUse::Validation,
                control,
            )?);
        }
        let offset = params.offset_in(&data.schema)?;
        let is_predictor = |&column: &u32| {
            !offset.uses(column as usize) && !self.excluded.contains(&(column as usize))
        };
        let predictors: Vec<u32> =
            (0..data.schema.columns.len() as u32).filter(is_predictor).collect();
        let plan = BinningPlan {
            max_bins: params.max_bins,
            min_leaf: params.min_leaf(
                self.style.min_leaf,
                sources[0].n_all_rows,
                targets.n_scores(),
            ),
            predictors: &predictors,
            seed: derive(self.seed, u64::MAX),
        };
        // Dealing takes much room for a moment, so it comes before the bins do.
        let division = self.divide()?;
        let problem = Problem::new(params, &sources, &targets, &plan, self.control)?;
        let mut boosted = self.boost_runs(&problem, division)?;
        boosted.model = targets.with_all_classes(boosted.model)?;
        Ok(boosted)
    }

    fn boost_runs(self, problem: &Problem<'_>, division: Option<Division<'_>>) -> Result<Boosted> {
        let params = self.params;
        let is_automatic = params.n_estimators == Rounds::Auto;
        let has_folds = division.is_some();
        // Before the runs take their room.
        let may_search = is_automatic || self.validation.is_some();
        let loss_cap = if may_search { schedule::loss_cap(problem)? } else { f64::INFINITY };
        let folds = division.map_or(Ok(FoldRuns::NONE), |own| FoldRuns::new(self, problem, own))?;
        let recipe = Recipe::new(params, self.style, problem)?;
        // A quantile's correction comes from single runs' residuals, and would be too large for a blend.
        let are_blended = is_automatic && folds.are_even && problem.loss.quantile().is_none();
        let mut shares = shares(if are_blended { folds.rows.len() } else { 0 });
        let mut whole = recipe.clone();
        if are_blended {
            whole.learning_rate = (WHOLE_RUN_PACE * recipe.learning_rate).min(1.0);
        }
        // The run on all the rows comes first, and keeps in step with the folds.
        let mut plans = vec![(RunRows::new(problem, None)?, whole)];
        if self.is_trial && !folds.rows.is_empty() {
            plans.clear();
            shares = vec![1.0; folds.rows.len()];
        }
        plans.extend(folds.rows.into_iter().map(|rows| (rows, recipe.clone())));
        let start =
            |(index, (rows, recipe))| Run::new(problem, rows, recipe, derive(self.seed, index));
        let runs = parallel::map_if(self.control.is_alone(), (0..).zip(plans).collect(), start);
        let mut runs: Vec<Run> = runs.into_iter().collect::<Result<_>>()?;

        let curve = match params.n_estimators {
            _ if self.is_trial => Some(Some(MAX_TRIAL_ROUNDS)),
            Rounds::Auto if runs.len() > 1 || self.validation.is_some() => Some(None),
            Rounds::Count(n_rounds) if self.validation.is_some() => Some(Some(n_rounds)),
            _ => None,
        };
        let curve = curve.map(|max_rounds| {
            runs.iter_mut().for_each(|run| run.loss_cap = loss_cap);
            schedule::search(problem, &mut runs, recipe.learning_rate, max_rounds)
        });
        let curve = curve.transpose()?;
        let n_rounds = match (&curve, params.n_estimators) {
            (Some(curve), _) => curve.best(),
            (None, Rounds::Count(n_rounds)) => n_rounds,
            (None, Rounds::Auto) => 1,
        };
        schedule::advance(problem, &mut runs, n_rounds)?;
        let scored = runs.iter().filter(|run| self.holds_out && run.rows.held_out_weight > 0.0);
        let held_out =
            parallel::map_if(true, scored.collect(), |run| held_out_rows(problem, run, n_rounds));
        let whole_run = (runs[0].outputs[0].baseline / problem.targets.scale, shares[0]);
        let least_loss = curve.as_ref().map_or(f64::NAN, |curve| curve.capped[n_rounds - 1]);
        let mut model = self.assemble(problem, runs.into_iter().zip(shares), n_rounds, curve);
        model.chosen = is_automatic.then(|| (&recipe).into());
        Ok(Boosted {
            model,
            held_out,
            least_loss,
            folds_are_even: folds.are_even || !has_folds,
            whole_run,
        })
    }

    /// The sum of the runs times their shares, each cut to `n_rounds`.
    fn assemble(
        self,
        problem: &Problem<'_>,
        runs: impl Iterator<Item = (Run, f64)>,
        n_rounds: usize,
        curve: Option<Curve>,
    ) -> Boosting {
        let scale = problem.targets.scale;
        let mut baselines = vec![0.0; problem.n_scores()];
        let mut gains = vec![0.0; self.data.schema.columns.len()];
        let mut chains = Vec::new();
        let outputs =
            |(run, share): (Run, f64)| run.outputs.into_iter().zip(std::iter::repeat(share));
        for (output, share) in runs.flat_map(outputs) {
            baselines[output.index] += share / scale * output.baseline;
            let mut trees = Vec::with_capacity(n_rounds);
            for mut step in output.steps.into_iter().take(n_rounds) {
                step.gains
                    .into_iter()
                    .for_each(|(column, gain)| gains[column as usize] += share * gain);
                step.tree.leaves.values.iter_mut().for_each(|value| *value *= share / scale);
                trees.push(step.tree);
            }
            chains.push(Chain { orders: output.orders.orders().cloned().collect(), trees });
        }
        let unscaled = |loss: f64| (0..problem.loss.degree()).fold(loss, |loss, _| loss / scale);
        Boosting {
            params: self.params.clone(),
            schema: self.data.schema.clone(),
            derivation: None,
            baselines,
            chains,
            n_corrections: 0,
            gains,
            cv_error_curve: curve
                .into_iter()
                .flat_map(|curve| curve.losses)
                .map(unscaled)
                .collect(),
            chosen: None,
            intervals: None,
            prepared: Default::default(),
        }
    }
}

/// Each run's weight in the blend: first that on all rows, and then those of the folds.
fn shares(n_folds: usize) -> Vec<f64> {
    let whole =
        if n_folds == 0 { 1.0 } else { WHOLE_RUN_SHARE.max(1.25 / (n_folds as f64 + 1.25)) };
    std::iter::once(whole)
        .chain(std::iter::repeat_n((1.0 - whole) / n_folds as f64, n_folds))
        .collect()
}

/// After `n_rounds`, though the run may have gone further.
fn held_out_rows(problem: &Problem<'_>, run: &Run, n_rounds: usize) -> Vec<HeldOutRow> {
    let (output, scale) = (&run.outputs[0], problem.targets.scale);
    let predict = |(part, own): (usize, usize)| {
        let (source, positions) = (problem.parts[part].source, &problem.parts[part].positions);
        let row = source.row(positions.start + own);
        let later = output.steps[n_rounds..].iter().map(|step| {
            let leaf =
                step.tree.leaf_below(step.tree.root(), |column| source.features().get(row, column));
            step.tree.leaves.values[leaf]
        });
        let mut fitted = [0.0];
        problem.loss.predict(&[output.scores[part][own] - later.sum::<f64>()], &mut fitted);
        let residual = (problem.observed[part].targets[own] - fitted[0]) / scale;
        // The fit's own targets may have had an offset taken from them.
        let target = problem.targets.of_row(source, row).unwrap_or(f64::NAN);
        HeldOutRow { row, prediction: target - residual, residual }
    };
    run.rows.held_out().map(predict).collect()
}
