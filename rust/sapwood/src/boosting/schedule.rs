//! Advances several runs of boosting in step, and stops when their held-out loss no longer falls.

use std::collections::VecDeque;
use std::sync::Mutex;

use rayon::prelude::*;

use super::booster::Booster;
use super::loss::LossFunction;
use super::round::Context;
use crate::Result;
use crate::runtime::memory;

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

/// Brings every run to `n_rounds`. Threads take turns at them, so that all finish together.
pub(super) fn advance<L: LossFunction>(
    context: &Context<'_, L>,
    boosters: &mut [Booster<'_>],
    n_rounds: usize,
) -> Result<()> {
    let control = context.training.control;
    let n_boosters = boosters.len();
    control.begin(n_rounds * n_boosters);
    control.advance(boosters.iter().map(Booster::n_rounds).sum())?;
    let boosters = boosters.iter_mut().filter(|booster| booster.n_rounds() < n_rounds);
    let queue = Mutex::new(VecDeque::from_iter(boosters));
    let waiting = || queue.lock().expect("no holder of the lock panics");
    let take_turns = |_| loop {
        let Some(booster) = waiting().pop_front() else { return Ok(()) };
        for _ in booster.n_rounds()..n_rounds.min(booster.n_rounds() + ROUNDS_PER_TURN) {
            booster.add_round(context)?;
        }
        let rounds_to_come = (n_rounds - booster.n_rounds()) * n_boosters;
        let bytes = booster.bytes_per_round() as f64 * rounds_to_come as f64;
        memory::reserve(bytes, || format!("{n_rounds} rounds of boosting"))?;
        if booster.n_rounds() < n_rounds {
            waiting().push_back(booster);
        }
    };
    (0..n_boosters.min(rayon::current_num_threads()))
        .into_par_iter()
        .with_max_len(1)
        .try_for_each(take_turns)
}

/// The held-out loss after each round, and the number of rounds at which it is least.
pub(super) fn search<L: LossFunction>(
    context: &Context<'_, L>,
    boosters: &mut [Booster<'_>],
) -> Result<(Vec<f64>, usize)> {
    let rounds_for =
        |length: f64| ((length / context.learning_rate).ceil() as usize).min(MAX_AUTO_ROUNDS);
    let patience = rounds_for(PATIENCE).max(10);
    let test_weight: f64 = boosters.iter().map(Booster::test_weight).sum();
    let mut curve: Vec<f64> = Vec::new();
    let mut last_progress = 0;
    loop {
        let horizon = (last_progress + 1 + patience).min(rounds_for(MAX_LENGTH));
        if horizon <= curve.len() {
            break;
        }
        advance(context, boosters, horizon)?;
        for round in curve.len()..horizon {
            curve.push(
                boosters.iter().map(|booster| booster.losses[round]).sum::<f64>() / test_weight,
            );
            if curve[round] < curve[last_progress] * (1.0 - MIN_PROGRESS) {
                last_progress = round;
            }
        }
    }
    let best = (0..curve.len()).min_by(|&a, &b| curve[a].total_cmp(&curve[b])).unwrap_or(0);
    Ok((curve.into_iter().map(|mean| context.loss.unscaled(mean)).collect(), best + 1))
}
