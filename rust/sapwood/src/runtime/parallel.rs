//! Parallel loops over rows whose results do not depend on the number of threads.
//!
//! Rayon's loops compile some 20 kB of code for each closure that they are given. These hand it
//! `dyn` closures, so that it is compiled once: prefer them wherever a task takes a microsecond.

use std::ops::Range;
use std::sync::Mutex;

use ndarray::Array2;
use rayon::prelude::*;

use super::{Control, memory, meter};
use crate::Result;

/// Rows that take a few steps each are worth a task if they are so many.
pub(crate) const LIGHT_TASK_ROWS: usize = 1 << 15;

/// Consecutive ranges of at most `size` that cover `whole`.
pub(crate) fn blocks(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    whole.step_by(size).map(move |start| start..end.min(start + size))
}

/// Builds a matrix block by block: `fill(scratch, rows, output)` writes those rows, row-major.
///
/// A single block runs on the calling thread and starts no pool.
pub(crate) fn fill_rows<T: Clone + Default + Send, Scratch: Default>(
    (n_rows, width): (usize, usize),
    block_rows: usize,
    control: &Control,
    fill: impl Fn(&mut Scratch, Range<usize>, &mut [T]) -> Result<()> + Sync,
) -> Result<Array2<T>> {
    let mut output = memory::matrix(n_rows, width)?;
    let cells = output.as_slice_mut().expect("a new matrix is contiguous");
    control.begin(n_rows);
    if n_rows <= block_rows || width == 0 {
        fill(&mut Scratch::default(), 0..n_rows, cells)?;
        return Ok(output);
    }
    let parts: Vec<_> = cells.chunks_mut(block_rows * width).map(Mutex::new).collect();
    for_each_run(parts.len(), &|run| {
        let mut scratch = Scratch::default();
        run.into_iter().try_for_each(|block| {
            let mut cells = parts[block].lock().expect("one task takes each block");
            let rows = block * block_rows..block * block_rows + cells.len() / width;
            control.check()?;
            fill(&mut scratch, rows.clone(), &mut cells)?;
            control.advance(rows.len())
        })
    })?;
    drop(parts);
    Ok(output)
}

/// `task(item)` for each item, in their order, or else the first error in that order.
pub(crate) fn map<Item: Send, T: Send>(
    items: impl IntoIterator<Item = Item>,
    task: impl Fn(Item) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    map_with(items, || (), |(), item| task(item))
}

/// As [`map`], for items that are too small for a task each: one takes at least `per_task` of them.
pub(crate) fn map_groups<Item: Send, T: Send>(
    items: impl IntoIterator<Item = Item>,
    per_task: usize,
    task: impl Fn(Item) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut items, mut groups) = (items.into_iter().peekable(), Vec::new());
    while items.peek().is_some() {
        groups.push(Vec::from_iter(items.by_ref().take(per_task.max(1))));
    }
    let done = map(groups, |group| group.into_iter().map(&task).collect::<Result<Vec<T>>>())?;
    Ok(done.into_iter().flatten().collect())
}

/// As [`map`], where the items that one thread takes in a row share some scratch space.
pub(crate) fn map_with<Item: Send, Scratch, T: Send>(
    items: impl IntoIterator<Item = Item>,
    new_scratch: impl Fn() -> Scratch + Sync,
    task: impl Fn(&mut Scratch, Item) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    for_each_run(slots.len(), &|run| {
        let mut scratch = new_scratch();
        slots[run].iter().try_for_each(|slot| {
            let (item, result) = &mut *slot.lock().expect("one task takes each slot");
            *result = item.take().map(|item| task(&mut scratch, item)).transpose()?;
            Ok(())
        })
    })?;
    Ok(slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect())
}

/// As [`map`] for work that cannot fail, and on this thread alone unless `in_parallel`. Any item
/// may go to another thread, which suits a few tasks of uneven sizes.
pub(crate) fn map_if<Item: Send, T: Send>(
    in_parallel: bool,
    items: Vec<Item>,
    task: impl Fn(Item) -> T + Sync,
) -> Vec<T> {
    fn halve(tasks: Range<usize>, work: &(dyn Fn(usize) + Sync)) {
        match tasks.start + tasks.len() / 2 {
            middle if middle == tasks.start => tasks.for_each(work),
            middle => run_both(&mut || halve(tasks.start..middle, work), &mut || {
                halve(middle..tasks.end, work)
            }),
        }
    }
    if !in_parallel {
        return items.into_iter().map(task).collect();
    }
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    halve(0..slots.len(), &|index| {
        let (item, result) = &mut *slots[index].lock().expect("one task takes each slot");
        *result = item.take().map(&task);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// Cuts `0..n_tasks` into runs as threads fall idle. Gives the error of the earliest run that has
/// one, so that a message names the first bad row. A single task runs on the calling thread.
fn for_each_run(n_tasks: usize, work: &(dyn Fn(Range<usize>) -> Result<()> + Sync)) -> Result<()> {
    if n_tasks <= 1 {
        return work(0..n_tasks);
    }
    if meter::is_on() {
        let per_run = n_tasks.div_ceil(2 * rayon::current_num_threads());
        return map_if(true, blocks(0..n_tasks, per_run).collect(), work).into_iter().collect();
    }
    let halve = |run: Range<usize>| match run.start + run.len() / 2 {
        middle if middle == run.start => (run, None),
        middle => (run.start..middle, Some(middle..run.end)),
    };
    rayon::iter::split(0..n_tasks, halve).find_map_first(|run| work(run).err()).map_or(Ok(()), Err)
}

/// Sums `part(rows)` over a binary tree of ranges that depends on `rows` and `leaf_rows` alone, so
/// that rounding is the same on any number of threads.
pub(crate) fn sum_rows<T: Send>(
    rows: Range<usize>,
    leaf_rows: usize,
    part: &(impl Fn(Range<usize>) -> Result<T> + Sync),
    add: &(impl Fn(&mut T, T) + Sync),
) -> Result<T> {
    sum_rows_within(usize::MAX, rows, leaf_rows, part, add)
}

/// The same sum, with at most `at_once` parts under way, unless that is one for every thread.
pub(crate) fn sum_rows_within<T: Send>(
    at_once: usize,
    rows: Range<usize>,
    leaf_rows: usize,
    part: &(impl Fn(Range<usize>) -> Result<T> + Sync),
    add: &(impl Fn(&mut T, T) + Sync),
) -> Result<T> {
    if rows.len() <= leaf_rows {
        return part(rows);
    }
    let is_free = at_once >= rayon::current_num_threads();
    let half = if is_free { at_once } else { at_once / 2 };
    let middle = rows.start + rows.len() / 2;
    let (first, second) = join(
        is_free || half > 0,
        || sum_rows_within(half, rows.start..middle, leaf_rows, part, add),
        || sum_rows_within(half, middle..rows.end, leaf_rows, part, add),
    );
    let mut sum = first?;
    add(&mut sum, second?);
    Ok(sum)
}

/// The sum of a number for each row. Its rounding is the same on any number of threads.
pub(crate) fn total(n_rows: usize, of_row: impl Fn(usize) -> f64 + Sync) -> f64 {
    let part: &(dyn Fn(Range<usize>) -> Result<f64> + Sync) = &|rows| Ok(rows.map(&of_row).sum());
    let add: fn(&mut f64, f64) = |sum, other| *sum += other;
    sum_rows(0..n_rows, LIGHT_TASK_ROWS, &part, &add).expect("no part fails")
}

/// How many rows fall in each of `n_kinds`. A row may be of none.
pub(crate) fn count(
    n_rows: usize,
    n_kinds: usize,
    kind_of: impl Fn(usize) -> Option<usize> + Sync,
) -> Vec<usize> {
    let count_part = |rows: Range<usize>| {
        let mut counts = vec![0; n_kinds];
        rows.filter_map(&kind_of).for_each(|kind| counts[kind] += 1);
        Ok(counts)
    };
    let add = |counts: &mut Vec<usize>, other| super::add_each(counts, other);
    sum_rows(0..n_rows, LIGHT_TASK_ROWS.max(16 * n_kinds), &count_part, &add)
        .expect("no part fails")
}

/// A value for each row, where each takes only a few steps.
pub(crate) fn tabulate<T: Clone + Default + Send>(
    n_rows: usize,
    of_row: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); n_rows];
    let parts = (0..).step_by(LIGHT_TASK_ROWS).zip(values.chunks_mut(LIGHT_TASK_ROWS)).collect();
    map_if(n_rows > LIGHT_TASK_ROWS, parts, |(first, values): (usize, &mut [T])| {
        (first..).zip(values).for_each(|(row, value)| *value = of_row(row));
    });
    values
}

/// In place, and with forks that the meter sees. Off a pool's threads it starts none, since
/// Python's splitters call it there.
pub(crate) fn sort<T: Ord + Send>(items: &mut [T]) {
    if items.len() <= LIGHT_TASK_ROWS
        || rayon::current_thread_index().is_none()
        || rayon::current_num_threads() == 1
    {
        return items.sort_unstable();
    }
    let (low, _, high) = items.select_nth_unstable(items.len() / 2);
    join(true, || sort(low), || sort(high));
}

/// Does both, side by side if `in_parallel`.
pub(crate) fn join<A: Send, B: Send>(
    in_parallel: bool,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if !in_parallel {
        return (first(), second());
    }
    let (mut first, mut second) = (Some(first), Some(second));
    let (mut a, mut b) = (None, None);
    run_both(&mut || a = first.take().map(|run| run()), &mut || b = second.take().map(|run| run()));
    a.zip(b).expect("both have run")
}

#[inline(never)]
fn run_both(first: &mut (dyn FnMut() + Send), second: &mut (dyn FnMut() + Send)) {
    if meter::is_on() {
        return meter::fork(first, second);
    }
    rayon::join(first, second);
}

/// Adds `other` to `sums`, element by element.
#[inline(always)]
pub(crate) fn add_to(sums: &mut [f64], other: &[f64]) {
    sums.iter_mut().zip(other).for_each(|(sum, value)| *sum += value);
}
