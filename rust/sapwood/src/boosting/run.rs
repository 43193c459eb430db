//! One run of boosting on one set of rows: the whole table, or the training rows of a fold.

use super::binning::BLOCK_ROWS;
use super::gradients::PartScores;
use super::level_orders;
use super::observations::{Observations, Observed};
use super::problem::Problem;
use super::recipe::Recipe;
use super::step::{Output, Round, Step};
use crate::Result;
use crate::data::Fold;
use crate::error::ensure;
use crate::runtime::exponential::{exp, ln};
use crate::runtime::parallel;
use crate::runtime::random::derive;
use crate::runtime::simd::dispatch;

/// The independent random streams of one run.
enum Purpose {
    Levels,
    Rounds,
}

/// What a run does with each row.
#[derive(Clone)]
pub(super) struct RunRows {
    /// By part.
    parts: Vec<RunPart>,
    /// For training, by part, unless they are the table's own.
    weights: Option<Vec<Vec<f64>>>,
    /// This and the two weights are over all shares.
    pub(super) n_training: usize,
    pub(super) training_weight: f64,
    pub(super) held_out_weight: f64,
}

#[derive(Clone, Default)]
struct RunPart {
    /// Rising. A given fold may list a row several times.
    held_out: Vec<u16>,
    /// See [`PartScores::normalisers`].
    normalisers: Vec<f64>,
}

/// Weighted sums over the held-out rows.
#[derive(Clone, Copy, Default)]
pub(super) struct HeldOutLoss {
    pub(super) whole: f64,
    /// With no row's loss above the run's cap.
    pub(super) capped: f64,
}

pub(super) struct Run {
    seed: u64,
    pub(super) recipe: Recipe,
    pub(super) rows: RunRows,
    pub(super) outputs: Vec<Output>,
    pub(super) loss_cap: f64,
    /// After each round.
    pub(super) losses: Vec<HeldOutLoss>,
}

impl RunRows {
    /// With no fold, it trains on all the training rows, and holds out any validation rows.
    pub(super) fn new(problem: &Problem<'_>, fold: Option<&Fold>) -> Result<Self> {
        let mut parts = vec![RunPart::default(); problem.parts.len()];
        let weight = |part: usize, row: usize| {
            problem.observed[part].weights.as_ref().map_or(1.0, |w| w[row])
        };
        let locate = |&row: &usize| Some(problem.locate(problem.training().position(row)?));
        for (own, part) in parts.iter_mut().zip(&problem.parts).skip(problem.n_training_parts) {
            own.held_out = (0..part.len()).map(|row| row as u16).collect();
        }
        let weights = fold.map(|fold| {
            let mut weights: Vec<Vec<f64>> =
                problem.parts.iter().map(|part| vec![0.0; part.len()]).collect();
            fold.train
                .iter()
                .filter_map(locate)
                .for_each(|(part, row)| weights[part][row] += weight(part, row));
            weights
        });
        for (part, row) in fold.iter().flat_map(|fold| &fold.test).filter_map(locate) {
            parts[part].held_out.push(row as u16);
        }
        parts.iter_mut().for_each(|part| part.held_out.sort_unstable());
        let held_out = parts
            .iter()
            .enumerate()
            .flat_map(|(part, own)| own.held_out.iter().map(move |&row| weight(part, row.into())));
        let held_out_weight = problem.control.total(|| held_out.sum())?;
        let training = Observations { weights: weights.as_deref(), ..problem.rows() };
        let [n_training, training_weight] = training.sums(|row| [1.0, row.weight])?;
        ensure!(
            n_training > 0.0,
            Parameter,
            "a fold of cv has no training rows of positive weight"
        );
        Ok(Self {
            parts,
            weights,
            n_training: n_training as usize,
            training_weight,
            held_out_weight,
        })
    }

    /// The rows that the run trains on, as the loss of one output sees them.
    pub(super) fn training<'a>(
        &'a self,
        problem: &'a Problem<'_>,
        output: usize,
    ) -> Observations<'a> {
        let class = (problem.n_scores() > 1).then_some(output);
        Observations { weights: self.weights.as_deref(), class, ..problem.rows() }
    }

    pub(super) fn scores<'a>(
        &'a self,
        problem: &'a Problem<'_>,
        part: usize,
        scores: &'a [f64],
    ) -> PartScores<'a> {
        let weights = self.training(problem, 0).weights_of(part);
        PartScores { scores, normalisers: &self.parts[part].normalisers, weights }
    }

    /// The part and the row in it of each held-out row.
    pub(super) fn held_out(&self) -> impl Iterator<Item = (usize, usize)> {
        let parts = self.parts.iter().enumerate();
        parts.flat_map(|(part, own)| own.held_out.iter().map(move |&row| (part, row.into())))
    }
}

impl Run {
    pub(super) fn new(
        problem: &Problem<'_>,
        rows: RunRows,
        recipe: Recipe,
        seed: u64,
    ) -> Result<Self> {
        let start = |index: usize| {
            problem.control.check()?;
            let baseline = problem.loss.baseline(rows.training(problem, index))?;
            let start_part = |observed: &Observed| match &observed.offsets {
                Some(offsets) => offsets.iter().map(|offset| baseline + offset).collect(),
                None => vec![baseline; observed.targets.len()],
            };
            let levels_seed = derive(derive(seed, Purpose::Levels as u64), index as u64);
            Ok(Output {
                index,
                baseline,
                orders: level_orders::fit(
                    problem,
                    rows.training(problem, index),
                    baseline,
                    levels_seed,
                )?,
                steps: Vec::new(),
                scores: parallel::map_if(
                    problem.observed.len() > 1,
                    problem.observed.iter().collect(),
                    start_part,
                ),
                needs_fine_units: false,
                mean_size: 0.0,
            })
        };
        let outputs =
            parallel::map_if(problem.control.is_alone(), (0..problem.n_scores()).collect(), start);
        let outputs = outputs.into_iter().collect::<Result<_>>()?;
        let mut run =
            Self { seed, recipe, rows, outputs, loss_cap: f64::INFINITY, losses: Vec::new() };
        run.review(problem, false)?;
        Ok(run)
    }

    pub(super) fn n_rounds(&self) -> usize {
        self.losses.len()
    }

    /// The room that the last round's trees take.
    pub(super) fn bytes_per_round(&self) -> usize {
        let last_steps = self.outputs.iter().filter_map(|output| output.steps.last());
        last_steps.map(|step| size_of::<Step>() + step.tree.bytes() + 16 * step.gains.len()).sum()
    }

    /// Adds a tree to each output. The run can count on `n_threads`.
    pub(super) fn add_round(&mut self, problem: &Problem<'_>, n_threads: usize) -> Result<()> {
        let n_trees = if problem.grows_side_by_side() { self.outputs.len() } else { 1 };
        // Trees side by side are the most efficient, if they keep all the threads busy.
        let is_even = n_trees.is_multiple_of(n_threads) || n_trees >= 4 * n_threads;
        let round = Round {
            problem,
            recipe: &self.recipe,
            rows: &self.rows,
            seed: derive(derive(self.seed, Purpose::Rounds as u64), self.losses.len() as u64),
            n_threads: if is_even { 1 } else { n_threads.div_ceil(n_trees).max(2) },
        };
        let added = parallel::map_if(
            n_threads > 1 && n_trees > 1,
            self.outputs.iter_mut().collect(),
            |output| round.add_tree(output),
        );
        added.into_iter().collect::<Result<()>>()?;
        let loss = self.review(problem, n_threads > 1)?;
        self.losses.push(loss);
        problem.control.advance(1)
    }

    /// Brings the normalisers up to date with the scores, and sums the held-out loss.
    fn review(&mut self, problem: &Problem<'_>, in_parallel: bool) -> Result<HeldOutLoss> {
        let (outputs, cap) = (&self.outputs, self.loss_cap);
        if outputs.len() == 1 && self.rows.held_out_weight == 0.0 {
            return Ok(HeldOutLoss::default());
        }
        let review_part = |(index, part): (usize, &mut RunPart)| {
            if outputs.len() > 1 {
                let scores: Vec<&[f64]> =
                    outputs.iter().map(|output| &output.scores[index][..]).collect();
                dispatch!(problem.control.instruction_set(), _ => normalise(&scores, &mut part.normalisers));
            }
            part.losses(problem, index, outputs, cap)
        };
        let by_part = parallel::map_if(
            in_parallel,
            self.rows.parts.iter_mut().enumerate().collect(),
            review_part,
        );
        let add =
            |[whole, capped]: [f64; 2], own: HeldOutLoss| [whole + own.whole, capped + own.capped];
        let [whole, capped] =
            problem.control.totals(|| by_part.into_iter().flatten().fold([0.0; 2], add))?;
        Ok(HeldOutLoss { whole, capped })
    }
}

impl RunPart {
    /// For each block of rows that has some held out.
    fn losses(
        &self,
        problem: &Problem<'_>,
        part: usize,
        outputs: &[Output],
        cap: f64,
    ) -> Vec<HeldOutLoss> {
        let observed = &problem.observed[part];
        let rows = || self.held_out.iter().map(|&row| usize::from(row));
        let targets: Vec<f64> = rows().map(|row| observed.targets[row]).collect();
        let mut losses: Vec<f64> = match outputs {
            [only] => rows().map(|row| only.scores[part][row]).collect(),
            _ => {
                let own_class = |row: usize| &outputs[observed.targets[row] as usize].scores[part];
                rows().map(|row| own_class(row)[row] - self.normalisers[row]).collect()
            }
        };
        problem.loss.evaluate(&targets, &mut losses, problem.control.instruction_set());
        let mut losses = losses.into_iter();
        let sum_block = |block: &[u16]| {
            let mut sum = HeldOutLoss::default();
            for (&row, loss) in block.iter().zip(&mut losses) {
                let weight =
                    observed.weights.as_ref().map_or(1.0, |weights| weights[usize::from(row)]);
                sum.whole += weight * loss;
                sum.capped += weight * if loss > cap { cap } else { loss };
            }
            sum
        };
        let block_of = |&row: &u16| usize::from(row) / BLOCK_ROWS;
        self.held_out.chunk_by(|a, b| block_of(a) == block_of(b)).map(sum_block).collect()
    }
}

/// Writes the logarithm of the sum of the exponentials of each row's scores.
#[inline(always)]
fn normalise(scores: &[&[f64]], normalisers: &mut Vec<f64>) {
    scores[0].clone_into(normalisers);
    for scores in &scores[1..] {
        for (max, &score) in normalisers.iter_mut().zip(*scores) {
            *max = if score > *max { score } else { *max };
        }
    }
    let mut sums = vec![0.0; normalisers.len()];
    for scores in scores {
        for ((sum, score), max) in sums.iter_mut().zip(*scores).zip(&*normalisers) {
            *sum += exp(score - max);
        }
    }
    for (max, sum) in normalisers.iter_mut().zip(sums) {
        *max += ln(sum);
    }
}
