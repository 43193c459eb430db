//! Advances several runs of boosting in step, and stops when their held-out loss no longer falls.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::loss::LinkKind;
use super::observations::{Observation, Observations};
use super::problem::Problem;
use super::run::Run;
use crate::Result;
use crate::runtime::{memory, meter, parallel};

/// The search gives up after this sum of learning rates has brought no progress.
const PATIENCE: f64 = 2.5;
/// A smaller share of the loss is no progress.
const MIN_PROGRESS: f64 = 1e-4;
/// The search ends at this sum of learning rates, if it has not before.
const MAX_LENGTH: f64 = 150.0;
/// And at so many rounds, whatever the learning rate.
const MAX_AUTO_ROUNDS: usize = 20_000;
/// A thread keeps one run for so many rounds, while its rows are in the cache.
const ROUNDS_PER_TURN: usize = 4;
/// Up to one row in so many are outliers, if they have [`OUTLYING_SHARE`] of the baseline's loss.
const ROWS_PER_OUTLIER: f64 = 500.0;
const OUTLYING_SHARE: f64 = 0.9;

/// Brings every run to `n_rounds`. Threads take turns at them, so that all finish together.
pub(super) fn advance(problem: &Problem<'_>, runs: &mut [Run], n_rounds: usize) -> Result<()> {
    let (n_runs, n_threads) = (runs.len(), rayon::current_num_threads());
    problem.control.begin(n_rounds * n_runs);
    problem.control.advance(runs.iter().map(|run| run.n_rounds().min(n_rounds)).sum())?;
    let queue = VecDeque::from_iter(runs.iter_mut().filter(|run| run.n_rounds() < n_rounds));
    let n_waiting = queue.len();
    let n_takers = n_waiting.min(if problem.grows_side_by_side() { n_threads } else { 1 });
    let queue = Mutex::new(queue);
    let waiting = || queue.lock().expect("no holder of the lock panics");
    // With a thread for each run, none need give way.
    let per_turn = if n_takers == n_waiting { n_rounds } else { ROUNDS_PER_TURN };
    let take_turns = |_| loop {
        let Some(run) = waiting().pop_front() else { return Ok(()) };
        let end = n_rounds.min(run.n_rounds() + per_turn);
        let turn = || {
            (run.n_rounds()..end).try_for_each(|round| {
                run.add_round(problem, n_threads.div_ceil(n_takers))?;
                if (round + 1) % ROUNDS_PER_TURN != 0 {
                    return Ok(());
                }
                let bytes =
                    run.bytes_per_round() as f64 * ((n_rounds - run.n_rounds()) * n_runs) as f64;
                memory::reserve(bytes, || format!("{n_rounds} rounds of boosting"))
            })
        };
        meter::independent(turn)?;
        if run.n_rounds() < n_rounds {
            waiting().push_back(run);
        }
    };
    parallel::map_if(true, (0..n_takers).collect(), take_turns).into_iter().collect()
}

/// The mean held-out loss after each round, in the units of the fit.
pub(super) struct Curve {
    pub(super) losses: Vec<f64>,
    /// The same, with no row's loss above the runs' cap.
    pub(super) capped: Vec<f64>,
}

impl Curve {
    /// The number of rounds with the least capped loss.
    pub(super) fn best(&self) -> usize {
        (0..self.capped.len())
            .min_by(|&a, &b| self.capped[a].total_cmp(&self.capped[b]))
            .unwrap_or(0)
            + 1
    }
}

/// Boosts until the loss has stopped falling, or for `max_rounds`.
pub(super) fn search(
    problem: &Problem<'_>,
    runs: &mut [Run],
    learning_rate: f64,
    max_rounds: Option<usize>,
) -> Result<Curve> {
    let rounds_for = |length: f64| ((length / learning_rate).ceil() as usize).min(MAX_AUTO_ROUNDS);
    let (patience, max_rounds) =
        (rounds_for(PATIENCE).max(10), max_rounds.unwrap_or(rounds_for(MAX_LENGTH)));
    let weight: f64 = runs.iter().map(|run| run.rows.held_out_weight).sum();
    let mut curve = Curve { losses: Vec::new(), capped: Vec::new() };
    let mut last_progress = 0;
    loop {
        let horizon = (last_progress + 1 + patience).min(max_rounds);
        if horizon <= curve.losses.len() {
            return Ok(curve);
        }
        advance(problem, runs, horizon)?;
        for round in curve.losses.len()..horizon {
            curve.losses.push(runs.iter().map(|run| run.losses[round].whole).sum::<f64>() / weight);
            curve
                .capped
                .push(runs.iter().map(|run| run.losses[round].capped).sum::<f64>() / weight);
            if curve.capped[round] < curve.capped[last_progress] * (1.0 - MIN_PROGRESS) {
                last_progress = round;
            }
        }
    }
}

/// The most that one row's loss counts for in a search. It is infinite unless a few outliers have
/// nearly all of the loss, and so would hide what happens to the other rows.
pub(super) fn loss_cap(problem: &Problem<'_>) -> Result<f64> {
    if problem.loss.link() != LinkKind::Identity {
        return Ok(f64::INFINITY);
    }
    let rows = Observations::new(&problem.observed, problem.control);
    let median = rows.quantile(0.5, |row| (row.target, 1.0))?;
    let loss = |row: Observation| problem.loss.value(row.target, median);
    let [n_rows] = rows.sums(|_| [1.0])?;
    let n_outliers = (n_rows / ROWS_PER_OUTLIER).ceil().min(n_rows - 1.0);
    let next = rows.quantile(1.0 - (n_outliers + 0.5) / n_rows, |row| (loss(row), 1.0))?;
    let [outlying, others] =
        rows.sums(|row| if loss(row) > next { [loss(row), 0.0] } else { [0.0, loss(row)] })?;
    let is_hidden = others > 0.0 && outlying > OUTLYING_SHARE * (outlying + others);
    Ok(if is_hidden { next } else { f64::INFINITY })
}
