//! Runs one fit on rows that lie in several *shares*, such as the workers of a cluster.
//!
//! Every share runs the whole fit, and each sum over the rows goes through [`Control::across`]. All
//! shares must then take the same branches: a decision may rest only on such sums, and none may be
//! taken inside a parallel loop.

use std::ops::AddAssign;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Control;
use super::replay::Replay;
use crate::{Error, Result};

/// How one share's fit reaches those of the others, which run at the same time.
///
/// The shares form a tree, and are numbered in its preorder. For each sum, every share calls
/// [`Self::collect`] and then [`Self::report`]. An error from either ends its fit.
pub trait Link: Send + Sync {
    /// This share's number.
    fn share(&self) -> u32;

    /// Waits for what this share's children report, and lends each part to `read`, in their order.
    fn collect(&self, read: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;

    /// Hands `part` to this share's parent, waits for what the root reports, and leaves that in its
    /// place.
    fn report(&self, part: &mut Vec<u8>) -> Result<()>;

    /// Is told the steps done and the steps in all.
    fn progress(&self, _done: u64, _total: u64) {}
}

pub(super) enum Exchange {
    Linked(Arc<dyn Link>),
    Replayed(Arc<Replay>),
}

pub(super) fn encode<T: Serialize>(sum: &T) -> Result<Vec<u8>> {
    postcard::to_stdvec(sum).map_err(|_| super::memory::shortage("a sum", None))
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let different =
        || Error::Data("the shares of the rows are not running the same fit".to_owned());
    postcard::take_from_bytes(bytes)
        .ok()
        .filter(|pair| pair.1.is_empty())
        .map(|pair| pair.0)
        .ok_or_else(different)
}

#[expect(clippy::ptr_arg, reason = "it is passed where sums of vectors are added")]
pub(crate) fn add_each<T: AddAssign>(sums: &mut Vec<T>, others: Vec<T>) {
    sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += other);
}

impl Control {
    /// The sum, by `add`, of every share's `own` part. With the rows in one place, that is just `own`.
    pub(crate) fn across<T: Serialize + DeserializeOwned>(
        &self,
        own: impl FnOnce() -> Result<T>,
        add: impl Fn(&mut T, T),
    ) -> Result<T> {
        match self.exchange() {
            None => own(),
            Some(Exchange::Replayed(replay)) => replay.sum(own, add),
            Some(Exchange::Linked(link)) => {
                let mut sum = own()?;
                self.check()?;
                link.collect(&mut |part| decode(part).map(|part| add(&mut sum, part)))?;
                let mut bytes = encode(&sum)?;
                link.report(&mut bytes)?;
                decode(&bytes)
            }
        }
    }

    /// As [`Self::across`] for a linked share, in place. It spares a large sum several copies.
    pub(crate) fn across_in_place(
        &self,
        bytes: &mut Vec<u8>,
        add: impl Fn(&mut [u8], &[u8]),
    ) -> Result<()> {
        let Some(Exchange::Linked(link)) = self.exchange() else { return Ok(()) };
        self.check()?;
        link.collect(&mut |part| {
            add(bytes, part);
            Ok(())
        })?;
        link.report(bytes)
    }

    /// The same control, for a share that has a `link` to the others.
    pub(crate) fn linked(&self, link: Arc<dyn Link>) -> Self {
        let linked = self.in_exchange(Exchange::Linked(Arc::clone(&link)));
        linked.on_progress(move |done, total| link.progress(done, total))
    }

    /// Whether all rows are in one place, so that work which takes sums may run side by side.
    pub(crate) fn is_alone(&self) -> bool {
        self.exchange().is_none()
    }

    /// The sums over the shares of each of some numbers.
    pub(crate) fn added<T: AddAssign + Serialize + DeserializeOwned>(
        &self,
        own: Vec<T>,
    ) -> Result<Vec<T>> {
        self.across(|| Ok(own), add_each)
    }

    pub(crate) fn count(&self, own: usize) -> Result<usize> {
        self.across(|| Ok(own), |count, part| *count += part)
    }

    /// The least and the greatest of the numbers of all shares, without any that are NaN.
    pub(crate) fn range(&self, own: impl Iterator<Item = f64>) -> Result<[f64; 2]> {
        let widen = |range: &mut [f64; 2], [low, high]: [f64; 2]| {
            *range = [range[0].min(low), range[1].max(high)]
        };
        let mut range = [f64::INFINITY, f64::NEG_INFINITY];
        own.for_each(|number| widen(&mut range, [number; 2]));
        self.across(|| Ok(range), widen)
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
        self.exchange().map(|exchange| match exchange {
            Exchange::Linked(link) => link.share(),
            Exchange::Replayed(replay) => replay.round.share,
        })
    }

    /// The rows of all shares of a replayed fit, if this one has so many.
    pub(crate) fn n_all_rows(&self, own: usize) -> usize {
        match self.exchange() {
            Some(Exchange::Replayed(replay)) => replay.round.n_rows,
            _ => own,
        }
    }
}
