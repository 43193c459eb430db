//! Minimises a quadratic model with its penalties, over some coordinates.
//!
//! Sweeps of coordinate descent find which coefficients are not zero, and their signs. While those
//! hold the problem is smooth, and conjugate gradients cross it far sooner than sweeps would on
//! correlated columns. Where even they crawl, as on dummies that nearly add up, it is solved outright.

use ndarray::Array2;

use super::quadratic::{Quadratic, Slopes};
use crate::algebra::Triangle;
use crate::numeric::{add_scaled, dot};
use crate::runtime::simd::dispatch;
use crate::{Control, Result};

const MAX_SWEEPS: usize = 2_000;
const MAX_CONJUGATE_STEPS: usize = 100;
/// The most coordinates whose Hessian is factorised.
const MAX_FACTORISED: usize = 1_000;

/// One coefficient that may move.
pub(super) struct Coordinate {
    pub(super) index: usize,
    pub(super) value: f64,
    pub(super) l1: f64,
    pub(super) l2: f64,
    /// Of the loss alone.
    pub(super) curvature: f64,
}

pub(super) struct Descent<'a> {
    pub(super) model: &'a Quadratic<'a>,
    pub(super) slopes: Slopes,
    pub(super) coordinates: Vec<Coordinate>,
    pub(super) control: &'a Control,
}

impl Coordinate {
    pub(super) fn penalty(&self, value: f64) -> f64 {
        // Zero is free even where the penalty is infinite.
        if value == 0.0 { 0.0 } else { self.l1 * value.abs() + 0.5 * self.l2 * value * value }
    }

    /// Where a change leaves it, if it must not pass zero.
    fn after(&self, change: f64) -> f64 {
        let moved = self.value + change;
        if self.l1 > 0.0 && moved * self.value <= 0.0 { 0.0 } else { moved }
    }
}

impl Descent<'_> {
    /// Until no coordinate can lower twice the objective by more than `tolerance`. Returns whether that was reached.
    pub(super) fn run(&mut self, tolerance: f64) -> Result<bool> {
        let mut n_steps = 0;
        for _ in 0..MAX_SWEEPS {
            self.control.check()?;
            if dispatch!(self.control.instruction_set(), _ => self.sweep()) <= tolerance {
                return Ok(true);
            }
            let is_free = |&at: &usize| {
                let one = &self.coordinates[at];
                (one.value != 0.0 || one.l1 == 0.0) && one.curvature + one.l2 > 0.0
            };
            let free: Vec<usize> = (0..self.coordinates.len()).filter(is_free).collect();
            // A Hessian costs about a quarter of a step for each coordinate, so this at most doubles the work.
            let changes = if free.len() <= MAX_FACTORISED && 3 * n_steps > free.len() + 30 {
                self.solve_outright(&free)?
            } else {
                self.conjugate_gradients(&free, tolerance, &mut n_steps)?
            };
            self.follow(&free, &changes);
        }
        Ok(false)
    }

    /// Returns the largest gain.
    #[inline(always)]
    fn sweep(&mut self) -> f64 {
        let mut max_gain = 0.0;
        for one in &mut self.coordinates {
            let curvature = one.curvature + one.l2;
            let pull = one.curvature * one.value - self.model.slope(&self.slopes, one.index);
            let size =
                if curvature > 0.0 { (pull.abs() - one.l1).max(0.0) / curvature } else { 0.0 };
            let best = if size > 0.0 { size.copysign(pull) } else { 0.0 };
            let change = best - std::mem::replace(&mut one.value, best);
            if change != 0.0 {
                self.model.advance(&mut self.slopes, one.index, change);
                max_gain = f64::max(max_gain, curvature * change * change);
            }
        }
        max_gain
    }

    /// The changes in the `free` coordinates that would be best if none changed its sign.
    fn conjugate_gradients(
        &self,
        free: &[usize],
        tolerance: f64,
        n_steps: &mut usize,
    ) -> Result<Vec<f64>> {
        let set = self.control.instruction_set();
        let each = || free.iter().map(|&at| &self.coordinates[at]);
        let mut pulls = self.pulls(free);
        let mut changes = vec![0.0; free.len()];
        let mut direction = vec![0.0; free.len()];
        let mut bends = vec![0.0; free.len()];
        let mut room = self.slopes.clone();
        let mut last_gain = f64::INFINITY;
        // More accuracy is wasted while the signs may still be wrong.
        let mut enough = None;
        for _ in 0..MAX_CONJUGATE_STEPS {
            self.control.check()?;
            let steps: Vec<f64> = pulls
                .iter()
                .zip(each())
                .map(|(pull, one)| pull / (one.curvature + one.l2))
                .collect();
            let gain = dot(&steps, &pulls);
            if gain <= *enough.get_or_insert(tolerance.max(1e-3 * gain)) {
                break;
            }
            direction
                .iter_mut()
                .zip(&steps)
                .for_each(|(old, step)| *old = step + *old * gain / last_gain);
            last_gain = gain;
            *n_steps += 1;
            dispatch!(set, _ => self.bend(free, &direction, &mut room, &mut bends));
            let curvature = dot(&direction, &bends);
            // A flat direction, as with more free coordinates than rows, ends only at a zero.
            let length = gain / curvature.max(1e-12 * gain);
            add_scaled(&mut changes, length, &direction);
            add_scaled(&mut pulls, -length, &bends);
            if curvature <= 1e-12 * gain {
                break;
            }
        }
        Ok(changes)
    }

    /// The changes that are best for the `free` coordinates, if each stops where it reaches zero.
    fn solve_outright(&self, free: &[usize]) -> Result<Vec<f64>> {
        let hessian = self.hessian(free)?;
        let mut pulls = self.pulls(free);
        let mut changes = vec![0.0; free.len()];
        let mut moving: Vec<usize> = (0..free.len()).collect();
        // To the end: the next sweep would bring back those that stopped, and undo a shorter run.
        while !moving.is_empty() {
            let part = Array2::from_shape_fn((moving.len(), moving.len()), |(a, b)| {
                hessian[[moving[a], moving[b]]]
            });
            let triangle = Triangle::cholesky(&part, moving.len(), |_| 0.0, self.control)?;
            let steps = triangle.solve(&Vec::from_iter(moving.iter().map(|&at| pulls[at])));
            let reach = |(&at, step): (&usize, &f64)| {
                let one = &self.coordinates[free[at]];
                let value = one.value + changes[at];
                (one.l1 > 0.0 && step * one.value < 0.0).then(|| ((-value / step).max(0.0), at))
            };
            let stops = moving.iter().zip(&steps).filter_map(reach);
            let first = stops.filter(|stop| stop.0 < 1.0).min_by(|a, b| a.0.total_cmp(&b.0));
            let length = first.map_or(1.0, |stop| stop.0);
            for (&at, step) in moving.iter().zip(&steps) {
                changes[at] += length * step;
                pulls
                    .iter_mut()
                    .zip(hessian.row(at))
                    .for_each(|(pull, bend)| *pull -= length * step * bend);
            }
            let Some((_, stopped)) = first else { break };
            changes[stopped] = -self.coordinates[free[stopped]].value;
            moving.retain(|&at| at != stopped);
        }
        Ok(changes)
    }

    /// With its diagonal raised just past rounding, so that a flat direction gives a long step.
    fn hessian(&self, free: &[usize]) -> Result<Array2<f64>> {
        let mut hessian = Array2::zeros((free.len(), free.len()));
        let mut room = self.slopes.clone();
        let mut bends = vec![0.0; free.len()];
        for (row, &at) in free.iter().enumerate() {
            self.control.check()?;
            let one = &self.coordinates[at];
            room.clear();
            dispatch!(self.control.instruction_set(), _ => {
                self.model.advance(&mut room, one.index, 1.0);
                self.slopes_of(&room, &free[..row], &mut bends);
            });
            for (column, &bend) in bends[..row].iter().enumerate() {
                hessian[[row, column]] = bend;
                hessian[[column, row]] = bend;
            }
            hessian[[row, row]] = (one.curvature + one.l2) * (1.0 + 1e-11);
        }
        Ok(hessian)
    }

    /// Minus the objective's gradient, while signs hold.
    fn pulls(&self, free: &[usize]) -> Vec<f64> {
        let mut pulls = vec![0.0; free.len()];
        dispatch!(self.control.instruction_set(), _ => self.slopes_of(&self.slopes, free, &mut pulls));
        for (pull, &at) in pulls.iter_mut().zip(free) {
            let one = &self.coordinates[at];
            *pull = -(*pull + one.l2 * one.value + one.l1.copysign(one.value));
        }
        pulls
    }

    #[inline(always)]
    fn slopes_of(&self, slopes: &Slopes, free: &[usize], found: &mut [f64]) {
        for (slope, &at) in found.iter_mut().zip(free) {
            *slope = self.model.slope(slopes, self.coordinates[at].index);
        }
    }

    /// The Hessian times `direction`.
    #[inline(always)]
    fn bend(&self, free: &[usize], direction: &[f64], room: &mut Slopes, bends: &mut [f64]) {
        room.clear();
        for (&at, &change) in free.iter().zip(direction) {
            self.model.advance(room, self.coordinates[at].index, change);
        }
        self.slopes_of(room, free, bends);
        for ((bend, &at), change) in bends.iter_mut().zip(free).zip(direction) {
            *bend += self.coordinates[at].l2 * change;
        }
    }

    /// Makes as much of `changes` as lowers the objective. Up to the first zero, all of it does.
    pub(super) fn follow(&mut self, free: &[usize], changes: &[f64]) {
        let reach = |(&at, change): (&usize, &f64)| {
            let one = &self.coordinates[at];
            if one.after(*change) == 0.0 && one.value != 0.0 { -one.value / change } else { 1.0 }
        };
        let safe = free.iter().zip(changes).map(reach).fold(1.0, f64::min);
        for length in [1.0, 0.25, 0.05].into_iter().filter(|&length| length > safe).chain([safe]) {
            // A little further, so that rounding does not stop a coordinate just short of zero.
            let length = length * (1.0 + 4.0 * f64::EPSILON);
            if dispatch!(self.control.instruction_set(), _ => self.try_changes(free, changes, length))
            {
                return;
            }
        }
    }

    #[inline(always)]
    fn try_changes(&mut self, free: &[usize], changes: &[f64], length: f64) -> bool {
        let mut slopes = self.slopes.clone();
        let mut rise = 0.0;
        for (&at, change) in free.iter().zip(changes) {
            let one = &self.coordinates[at];
            let moved = one.after(length * change);
            let change = moved - one.value;
            if change != 0.0 {
                // The penalty's part is written as a multiple of the change, or a small one would be lost.
                let of_penalty = one.l1.copysign(one.value) + one.l2 * (one.value + 0.5 * change);
                rise += change
                    * (self.model.slope(&slopes, one.index)
                        + 0.5 * one.curvature * change
                        + of_penalty);
                self.model.advance(&mut slopes, one.index, change);
            }
        }
        let is_better = rise <= 0.0;
        if is_better {
            self.slopes = slopes;
            for (&at, change) in free.iter().zip(changes) {
                self.coordinates[at].value = self.coordinates[at].after(length * change);
            }
        }
        is_better
    }
}
