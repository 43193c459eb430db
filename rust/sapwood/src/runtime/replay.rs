//! Sums over shares for a fit that needs few of them, with no state between two sums.
//!
//! A run stops at the first sum that is not known yet, and hands over its own part. Once the parts
//! have been added up, it starts again from the top, and skips the passes whose sums it has. So a run
//! that is lost is simply repeated.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Control;
use super::exchange::{Exchange, decode, encode};
use crate::{Error, Result};

/// What one run of a fit on one share starts from.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// This share's position among them all.
    pub share: u32,
    /// The rows of all shares.
    pub n_rows: usize,
    /// The sums over all shares that are known, in the order in which they were found.
    pub sums: Vec<Vec<u8>>,
    /// Every share's part of the next sum, to be added up. If there are none, this share finds its own.
    pub parts: Vec<Vec<u8>>,
}

/// How a run ends.
#[derive(Debug)]
pub enum Step<T> {
    /// With this share's part of the next sum, or with that sum if it was given the parts.
    Sum(Vec<u8>),
    /// With the model, which is the same on every share.
    Fitted(T),
}

pub(super) struct Replay {
    pub(super) round: Round,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    n_sums_used: usize,
    /// Once it is set, every later sum fails: a caller may have ignored the first failure.
    ending: Option<Result<Vec<u8>>>,
}

impl Round {
    pub(crate) fn run<T>(
        self,
        control: &Control,
        fit: impl FnOnce(&Control) -> Result<T>,
    ) -> Result<Step<T>> {
        let replay = Arc::new(Replay { round: self, state: Mutex::default() });
        let fitted = fit(&control.in_exchange(Exchange::Replayed(Arc::clone(&replay))));
        let ending = replay.state().ending.take();
        ending.map_or_else(|| fitted.map(Step::Fitted), |sum| sum.map(Step::Sum))
    }
}

impl Replay {
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while it is locked")
    }

    /// The next sum, if it is known.
    fn known(&self) -> Result<Option<&[u8]>> {
        let mut state = self.state();
        state.n_sums_used += 1;
        match state.ending {
            Some(_) => Err(Error::Cancelled),
            None => Ok(self.round.sums.get(state.n_sums_used - 1).map(Vec::as_slice)),
        }
    }

    /// As [`Control::across`].
    pub(super) fn sum<T: Serialize + DeserializeOwned>(
        &self,
        own: impl FnOnce() -> Result<T>,
        add: impl Fn(&mut T, T),
    ) -> Result<T> {
        if let Some(sum) = self.known()? {
            return decode(sum);
        }
        let sum = match self.round.parts.split_first() {
            None => own(),
            Some((first, others)) => decode(first).and_then(|mut sum| {
                others.iter().try_for_each(|part| decode(part).map(|part| add(&mut sum, part)))?;
                Ok(sum)
            }),
        };
        self.state().ending = Some(sum.and_then(|sum| encode(&sum)));
        Err(Error::Cancelled)
    }
}
