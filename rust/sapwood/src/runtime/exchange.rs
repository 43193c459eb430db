//! Runs one fit on rows that lie in several *shares*, such as the workers of a cluster.
//!
//! Every share runs the whole fit, and each sum over the rows goes through [`Control::across`]. A run
//! stops at the first sum that is not known yet, and hands over its own part. Once the parts have been
//! added up, it starts again from the top, and skips the passes whose sums it has. So a run keeps no
//! state, and one that is lost is simply repeated.
//!
//! All shares must then take the same branches: a decision may rest only on such sums, and none may
//! be taken inside a parallel loop.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Control;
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

pub(super) struct Exchange {
    round: Round,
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
        let exchange = Arc::new(Exchange { round: self, state: Mutex::default() });
        let fitted = fit(&control.in_exchange(Arc::clone(&exchange)));
        let ending = exchange.state().ending.take();
        ending.map_or_else(|| fitted.map(Step::Fitted), |sum| sum.map(Step::Sum))
    }
}

impl Exchange {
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
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let different =
        || Error::Data("the shares of the rows are not running the same fit".to_owned());
    postcard::take_from_bytes(bytes)
        .ok()
        .filter(|pair| pair.1.is_empty())
        .map(|pair| pair.0)
        .ok_or_else(different)
}

impl Control {
    /// The sum, by `add`, of every share's `own` part. With the rows in one place, that is just `own`.
    pub(crate) fn across<T: Serialize + DeserializeOwned>(
        &self,
        own: impl FnOnce() -> Result<T>,
        add: impl Fn(&mut T, T),
    ) -> Result<T> {
        let Some(exchange) = self.exchange() else { return own() };
        if let Some(sum) = exchange.known()? {
            return decode(sum);
        }
        let sum = match exchange.round.parts.split_first() {
            None => own(),
            Some((first, others)) => decode(first).and_then(|mut sum| {
                others.iter().try_for_each(|part| decode(part).map(|part| add(&mut sum, part)))?;
                Ok(sum)
            }),
        };
        let encode =
            |sum: T| postcard::to_stdvec(&sum).map_err(|_| super::memory::shortage("a sum", None));
        exchange.state().ending = Some(sum.and_then(encode));
        Err(Error::Cancelled)
    }

    /// The sum of some numbers over the shares.
    pub(crate) fn totals<const N: usize>(
        &self,
        own: impl FnOnce() -> [f64; N],
    ) -> Result<[f64; N]> {
        let sums =
            self.across(|| Ok(own().to_vec()), |sums, part| super::parallel::add_to(sums, &part))?;
        Ok(std::array::from_fn(|at| sums[at]))
    }

    pub(crate) fn total(&self, own: impl FnOnce() -> f64) -> Result<f64> {
        Ok(self.totals(|| [own()])?[0])
    }

    pub(crate) fn max(&self, own: impl FnOnce() -> f64) -> Result<f64> {
        self.across(|| Ok(own()), |max, part| *max = max.max(part))
    }

    /// The distinct items of all shares, rising.
    pub(crate) fn union<T: Ord + Serialize + DeserializeOwned>(
        &self,
        own: impl FnOnce() -> Vec<T>,
    ) -> Result<Vec<T>> {
        let mut items = self.across(|| Ok(own()), Vec::extend)?;
        items.sort_unstable();
        items.dedup();
        Ok(items)
    }

    /// This share's position, if the rows are in shares.
    pub(crate) fn share(&self) -> Option<u32> {
        self.exchange().map(|exchange| exchange.round.share)
    }

    /// The rows of all shares, if this one has so many.
    pub(crate) fn n_all_rows(&self, own: usize) -> usize {
        self.exchange().map_or(own, |exchange| exchange.round.n_rows)
    }
}
