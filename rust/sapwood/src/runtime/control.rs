use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::InstructionSet;
use super::exchange::Exchange;
use crate::{Error, Result};

type ProgressHook = Box<dyn Fn(u64, u64) + Send + Sync>;

/// A way for trees to find the best split sooner than by scoring all. Each finds the same split.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Shortcut {
    /// The screen of small nodes. Without it, buckets serve them.
    Pairs,
    /// The screen of large nodes. Without it, they are swept.
    Buckets,
    /// For forests on a table that is mostly zeros.
    Peeling,
}

/// Watches and stops one piece of work. Share it by reference with any thread.
///
/// ```
/// use sapwood::{Control, Dataset, Error, Fit, forest::ForestParams, ndarray::array};
///
/// let (x, y) = (array![[0.0], [1.0], [2.0]], array![0.0, 1.0, 4.0]);
/// let control = Control::new().on_progress(|done, total| println!("{done} of {total}"));
/// control.cancel();
/// let result = ForestParams::regressor().fit_with(&Dataset::regression(&x, &y)?, &control);
/// assert!(matches!(result, Err(Error::Cancelled)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Default)]
pub struct Control {
    cancelled: Arc<AtomicBool>,
    done: AtomicU64,
    total: AtomicU64,
    hook: Option<ProgressHook>,
    instruction_set: InstructionSet,
    /// A bit for each [`Shortcut`] that is not to be taken.
    barred: u8,
    exchange: Option<Exchange>,
}

impl Control {
    /// A control with no hook, on the default [`InstructionSet`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `hook(done, total)` from the worker threads as the work advances.
    #[must_use]
    pub fn on_progress(self, hook: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { hook: Some(Box::new(hook)), ..self }
    }

    /// Runs the kernels on one of [`InstructionSet::available`].
    #[must_use]
    pub fn with_instruction_set(self, instruction_set: InstructionSet) -> Self {
        Self { instruction_set, ..self }
    }

    /// For tests, and to time what a shortcut saves.
    #[doc(hidden)]
    #[must_use]
    pub fn without(self, shortcut: Shortcut) -> Self {
        Self { barred: self.barred | 1 << shortcut as u8, ..self }
    }

    #[inline(always)]
    pub(crate) fn takes(&self, shortcut: Shortcut) -> bool {
        self.barred & 1 << shortcut as u8 == 0
    }

    /// Makes the work return [`Error::Cancelled`] soon.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Steps done and steps in all, in the current stage of the work.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }

    pub(crate) fn instruction_set(&self) -> InstructionSet {
        self.instruction_set
    }

    /// For a part of the work: it stops when the whole does, but its progress is not reported.
    pub(crate) fn silent(&self) -> Self {
        let cancelled = Arc::clone(&self.cancelled);
        Self {
            cancelled,
            instruction_set: self.instruction_set,
            barred: self.barred,
            ..Self::default()
        }
    }

    pub(super) fn in_exchange(&self, exchange: Exchange) -> Self {
        Self { exchange: Some(exchange), ..self.silent() }
    }

    pub(super) fn exchange(&self) -> Option<&Exchange> {
        self.exchange.as_ref()
    }

    pub(crate) fn begin(&self, steps: usize) {
        self.done.store(0, Relaxed);
        self.total.store(steps as u64, Relaxed);
    }

    /// Counts finished steps, and is a point at which the work can stop.
    pub(crate) fn advance(&self, steps: usize) -> Result<()> {
        let done = self.done.fetch_add(steps as u64, Relaxed) + steps as u64;
        if let Some(hook) = &self.hook {
            hook(done, self.total.load(Relaxed).max(done));
        }
        self.check()
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
