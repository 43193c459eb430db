//! Measures how much of some work must run in order, which limits its gain from many cores.
//!
//! Under [`metered`], every fork of [`parallel`](super::parallel) runs its two sides in turn on the
//! calling thread, and notes the longer. Tasks are still cut for the threads of the current pool, and
//! nothing waits or spins.

use std::cell::Cell;
use std::time::Duration;

/// Processor time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// That of all the work.
    pub work: Duration,
    /// That of the longest chain in it that must run in order.
    pub span: Duration,
}

/// The task that this thread is metering.
#[derive(Clone, Copy, Default)]
struct Task {
    /// The part of its time that other threads could have taken.
    spared: Duration,
    /// The longest of its [`independent`] items.
    longest_item: Duration,
}

thread_local! {
    static TASK: Cell<Option<Task>> = const { Cell::new(None) };
}

/// Does `work` on this thread alone, and says what it cost.
pub fn metered<T>(work: impl FnOnce() -> T) -> (T, Cost) {
    let (outer, started) = (TASK.replace(Some(Task::default())), thread_time());
    let result = work();
    let (work, own) = (thread_time() - started, TASK.replace(outer).unwrap_or_default());
    (result, Cost { work, span: work.saturating_sub(own.spared) + own.longest_item })
}

#[inline]
pub(super) fn is_on() -> bool {
    TASK.get().is_some()
}

pub(super) fn fork(first: &mut dyn FnMut(), second: &mut dyn FnMut()) {
    let (first, second) = (metered(first).1, metered(second).1);
    let spared = first.work + second.work - first.span.max(second.span);
    TASK.set(TASK.get().map(|task| Task { spared: task.spared + spared, ..task }));
}

/// Does an item from a queue, which any idle thread could have taken instead.
pub(crate) fn independent<T>(item: impl FnOnce() -> T) -> T {
    let Some(task) = TASK.get() else { return item() };
    let (result, cost) = metered(item);
    TASK.set(Some(Task {
        spared: task.spared + cost.work,
        longest_item: task.longest_item.max(cost.span),
    }));
    result
}

#[cfg(target_os = "linux")]
fn thread_time() -> Duration {
    // SAFETY: zeros are a valid `timespec`, and the call writes only to that.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Here it includes any time in which the thread is put aside.
#[cfg(not(target_os = "linux"))]
fn thread_time() -> Duration {
    static START: std::sync::LazyLock<std::time::Instant> =
        std::sync::LazyLock::new(std::time::Instant::now);
    START.elapsed()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::parallel;

    #[test]
    fn parallel_tasks_spare_all_but_the_longest_and_serial_ones_nothing() {
        let step = Duration::from_millis(1);
        let task = |()| {
            let end = thread_time() + step;
            while thread_time() < end {}
        };
        let cost = |in_parallel| metered(|| parallel::map_if(in_parallel, vec![(); 8], task)).1;
        let (serial, forked) = (cost(false), cost(true));
        assert_eq!(serial.span, serial.work);
        assert!(forked.span >= step && forked.work - forked.span >= 7 * step);
    }
}
