//! Carries one response's coefficients from penalty to penalty.

use super::descent::{Coordinate, Descent};
use super::quadratic::Quadratic;
use super::training::{Rows, Training};
use crate::error::ensure;
use crate::linear::families::{Curvatures, Derivatives, LossShape, Response};
use crate::linear::models::path::Nonzeros;
use crate::linear::solvers::problem::ridge_penalty;
use crate::numeric::add_scaled;
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, Result};

const MAX_NEWTON_STEPS: usize = 200;

pub(super) struct Solver<'a> {
    training: &'a Training<'a>,
    rows: Rows<'a>,
    control: &'a Control,
    n_outputs: usize,
    /// By coordinate, for the centred columns.
    coefficients: Vec<f64>,
    /// Of the loss alone, as it was at the last check; rough where it was within the penalty.
    gradient: Vec<f64>,
    here: Point,
    /// The penalty that was last solved for, and the change in each coefficient per unit of it.
    l1: f64,
    trend: Vec<(usize, f64)>,
    /// The ridge penalty that is being solved for.
    l2: f64,
    shape: LossShape,
    saturated_loss: f64,
    pub(super) null_deviance: f64,
    pub(super) n_iterations: usize,
    pub(super) converged: bool,
}

#[derive(Default)]
struct Point {
    /// Output after output.
    predictors: Vec<f64>,
    loss: f64,
    /// Row-major, with weighted slopes.
    found: Derivatives,
}

impl<'a> Solver<'a> {
    /// At the null fit, or at a solution for some strength.
    pub(super) fn new(
        training: &'a Training<'a>,
        response: &'a Response,
        start: Option<(f64, &Nonzeros)>,
    ) -> Result<Self> {
        let problem = training.source.problem;
        let rows = training.rows(response);
        let n_outputs = response.n_outputs();
        let null = problem.null_fit(response, training.weights)?;
        let saturated_loss = response.saturated_loss(training.weights);
        let mut solver = Self {
            training,
            rows,
            control: problem.control,
            n_outputs,
            coefficients: vec![0.0; rows.columns.width() * n_outputs],
            gradient: vec![0.0; rows.columns.width() * n_outputs],
            here: Point::default(),
            l1: 0.0,
            trend: Vec::new(),
            l2: 0.0,
            shape: response.shape(training.weights, problem.control)?,
            saturated_loss,
            null_deviance: 2.0 * (null.loss - saturated_loss).max(0.0),
            n_iterations: 0,
            converged: true,
        };
        if let Some((_, start)) = start {
            for (index, value) in start.iter() {
                solver.coefficients[index] += value;
                solver.coefficients[index % n_outputs] +=
                    value * rows.columns.centres[index / n_outputs];
            }
        } else if problem.design.has_intercept() {
            solver.coefficients[..n_outputs].copy_from_slice(&null.intercepts);
        }
        let mut predictors = solver.combine(solver.coefficients.iter().copied().enumerate());
        add_scaled(&mut predictors, 1.0, rows.offsets.unwrap_or(&[]));
        solver.here = solver.evaluate(predictors);
        let l1 = start.map(|start| training.penalties(start.0).0);
        solver.check_gradient(l1.unwrap_or(0.0))?;
        let is_finite =
            solver.here.loss.is_finite() && solver.gradient.iter().all(|slope| slope.is_finite());
        ensure!(
            is_finite,
            Data,
            "the loss is not finite at the start: check the values for outliers, and give a link \
             other than the default an intercept"
        );
        if start.is_none() && problem.has_free_terms() {
            let free = solver.candidates(f64::MAX);
            solver.newton(&free, 0.0, solver.tolerance(1e-15))?;
            solver.check_gradient(0.0)?;
        }
        solver.l1 = l1.unwrap_or_else(|| solver.max_l1());
        Ok(solver)
    }

    /// What one unit of the penalty is for a coordinate.
    fn unit(&self, index: usize) -> f64 {
        self.training.units.l1[index / self.n_outputs] * self.training.share
    }

    /// At the null fit, the least penalty that keeps it.
    pub(super) fn max_l1(&self) -> f64 {
        let penalised = (0..self.gradient.len()).filter(|&index| self.unit(index) > 0.0);
        let l1 = penalised
            .map(|index| self.gradient[index].abs() / self.unit(index))
            .fold(0.0, f64::max);
        // So that rounding lets no coefficient in at this very penalty.
        l1 * (1.0 + 1e-12)
    }

    pub(super) fn deviance(&self) -> f64 {
        2.0 * (self.here.loss + self.rows.other_loss - self.saturated_loss).max(0.0)
    }

    /// For the design's own columns.
    pub(super) fn nonzeros(&self) -> Nonzeros {
        let mut intercepts = vec![0.0; self.n_outputs];
        let mut found = Nonzeros { places: Vec::new(), values: Vec::new() };
        for (index, &value) in self.coefficients.iter().enumerate() {
            if value != 0.0 || index < self.n_outputs {
                intercepts[index % self.n_outputs] -=
                    value * self.rows.columns.centres[index / self.n_outputs];
                found.places.push(index as u32);
                found.values.push(value);
            }
        }
        add_scaled(&mut found.values, 1.0, &intercepts);
        found
    }

    /// A `share` of the null deviance, or of a hundred times what is left of it if that is less.
    fn tolerance(&self, share: f64) -> f64 {
        // A likelihood's gradient is rounded at its scale, even where there is nothing to explain.
        let noise =
            if self.rows.response.is_least_squares() { 0.0 } else { 1e-26 * self.shape.scale };
        let closer = (100.0 * share * self.deviance()).max(1e-22 * self.null_deviance);
        closer.min(share * self.null_deviance) + noise
    }

    /// Stops when no coefficient can lower the deviance by that [tolerance](Self::tolerance).
    pub(super) fn solve(&mut self, strength: f64, share: f64) -> Result<()> {
        let (l1, l2) = self.training.penalties(strength);
        self.l2 = l2;
        let tolerance = self.tolerance(share);
        let start = self.coefficients.clone();
        // The strong rule: gradients seldom move faster than the penalty does.
        let mut working = self.candidates((2.0 * l1 - self.l1).clamp(0.5 * l1, l1));
        loop {
            self.converged = self.newton(&working, l1, tolerance)?;
            self.check_gradient(l1)?;
            let known = working.len();
            working.extend(self.candidates(l1));
            working.sort_unstable();
            working.dedup();
            if working.len() == known {
                break;
            }
        }
        let rate =
            |index: usize| (index, (self.coefficients[index] - start[index]) / (l1 - self.l1));
        let has_moved = l1 < self.l1;
        self.trend = working
            .into_iter()
            .filter(|&index| has_moved && start[index] != 0.0)
            .map(rate)
            .collect();
        self.l1 = l1;
        Ok(())
    }

    /// The coordinates that are not zero, or would leave it under the penalty `l1`.
    fn candidates(&self, l1: f64) -> Vec<usize> {
        let units = self
            .training
            .units
            .l1
            .iter()
            .flat_map(|unit| std::iter::repeat_n(unit * self.training.share, self.n_outputs));
        let all = self.coefficients.iter().zip(&self.gradient).zip(units).enumerate();
        all.filter(|(_, ((value, slope), unit))| {
            **value != 0.0 || *unit == 0.0 || slope.abs() > l1 * unit
        })
        .map(|pair| pair.0)
        .collect()
    }

    fn newton(&mut self, working: &[usize], l1: f64, tolerance: f64) -> Result<bool> {
        let is_quadratic = self.rows.response.is_least_squares();
        for _ in 0..MAX_NEWTON_STEPS {
            self.n_iterations += 1;
            let model = self.quadratic();
            let coordinates = dispatch!(self.control.instruction_set(), _ => self.coordinates(&model, working, l1));
            let slopes = model.slopes(self.by_output(&self.here.found.slopes));
            let mut descent = Descent { model: &model, slopes, coordinates, control: self.control };
            // The path is nearly straight between the penalties at which a coefficient enters or leaves.
            let ahead = |(index, rate): (usize, f64)| {
                let at = working
                    .binary_search(&index)
                    .ok()
                    .filter(|_| self.coefficients[index] != 0.0)?;
                Some((at, rate * (l1 - self.l1)))
            };
            let (free, changes): (Vec<_>, Vec<_>) =
                std::mem::take(&mut self.trend).into_iter().filter_map(ahead).unzip();
            descent.follow(&free, &changes);
            let is_solved = descent.run(tolerance)?;
            let gain = |one: &Coordinate| {
                (one.curvature + one.l2) * (one.value - self.coefficients[one.index]).powi(2)
            };
            let max_gain = descent.coordinates.iter().map(gain).fold(0.0, f64::max);
            let has_fallen = self.step_to(&descent.coordinates);
            // What a step of Newton's method leaves is about its own square.
            let left = self.here.loss.min(self.shape.scale);
            let is_near = max_gain <= tolerance
                || (self.shape.is_exact && max_gain * max_gain <= 1e-2 * tolerance * left);
            if is_quadratic || is_near || !has_fallen || !is_solved {
                return Ok(is_solved && (has_fallen || is_near));
            }
        }
        Ok(false)
    }

    #[inline(always)]
    fn coordinates(&self, model: &Quadratic<'_>, working: &[usize], l1: f64) -> Vec<Coordinate> {
        let l2 = self.l2 * self.training.share;
        let mut coordinates = Vec::with_capacity(working.len());
        for &index in working {
            coordinates.push(Coordinate {
                index,
                value: self.coefficients[index],
                l1: l1 * self.unit(index),
                l2: ridge_penalty(l2, self.training.units.l2[index / self.n_outputs]),
                curvature: model.curvature(index),
            });
        }
        coordinates
    }

    fn quadratic(&self) -> Quadratic<'a> {
        let Rows { columns, response, weights, .. } = self.rows;
        let mut model =
            Quadratic { columns, n_outputs: self.n_outputs, curvatures: None, chances: Vec::new() };
        if weights.is_none() && response.is_least_squares() {
            return model;
        }
        let mut curvatures = self.by_output(&self.here.found.curvatures);
        if self.n_outputs > 1 {
            model.chances = curvatures.clone();
        }
        for curvatures in curvatures.chunks_exact_mut(columns.n_rows()) {
            curvatures
                .iter_mut()
                .zip(weights.unwrap_or(&[]))
                .for_each(|(curvature, weight)| *curvature *= weight);
        }
        model.curvatures = Some(curvatures);
        model
    }

    /// Moves towards the coordinates' values, as far as lowers the objective. Returns whether it did.
    fn step_to(&mut self, targets: &[Coordinate]) -> bool {
        let changes = self.combine(
            targets.iter().map(|one| (one.index, one.value - self.coefficients[one.index])),
        );
        // Written so that a whole step lands exactly on its zeros.
        let value = |one: &Coordinate, length: f64| {
            one.value * length + self.coefficients[one.index] * (1.0 - length)
        };
        let penalty =
            |length: f64| targets.iter().map(|one| one.penalty(value(one, length))).sum::<f64>();
        let objective = self.here.loss + penalty(0.0);
        let ceiling = objective + self.shape.rounding(objective);
        let is_quadratic = self.rows.response.is_least_squares();
        for length in (0..60).map(|halvings| 0.5f64.powi(halvings)) {
            let mut predictors = self.here.predictors.clone();
            add_scaled(&mut predictors, length, &changes);
            let there = self.evaluate(predictors);
            if is_quadratic || there.loss + penalty(length) <= ceiling {
                let values: Vec<f64> = targets.iter().map(|one| value(one, length)).collect();
                targets
                    .iter()
                    .zip(values)
                    .for_each(|(one, value)| self.coefficients[one.index] = value);
                self.here = there;
                return true;
            }
        }
        false
    }

    /// The linear predictors that some coordinates' values give, output after output.
    fn combine(&self, values: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let n_rows = self.rows.columns.n_rows();
        let mut predictors = vec![0.0; n_rows * self.n_outputs];
        for (index, value) in values.filter(|pair| pair.1 != 0.0) {
            let own = &mut predictors[index % self.n_outputs * n_rows..][..n_rows];
            let column = self.rows.columns.get(index / self.n_outputs);
            dispatch!(self.control.instruction_set(), _ => column.add_to(own, value, None));
        }
        predictors
    }

    fn evaluate(&self, predictors: Vec<f64>) -> Point {
        let n_rows = self.rows.columns.n_rows();
        let mut found = Derivatives::default();
        let (by_row, set) = (transpose(&predictors, n_rows), self.control.instruction_set());
        self.rows.response.derive(0..n_rows, &by_row, Curvatures::Observed, &mut found, set);
        Point { predictors, loss: found.weigh(self.rows.weights), found }
    }

    fn by_output(&self, by_row: &[f64]) -> Vec<f64> {
        transpose(by_row, self.n_outputs)
    }

    /// Computes the gradient of every coordinate, exactly wherever it might exceed the penalty `l1`.
    fn check_gradient(&mut self, l1: f64) -> Result<()> {
        let (columns, n_outputs, control) = (self.rows.columns, self.n_outputs, self.control);
        let Training { units, share, .. } = self.training;
        let slopes = self.by_output(&self.here.found.slopes);
        let outputs: Vec<_> = slopes
            .chunks_exact(columns.n_rows())
            .map(|slopes| (slopes, columns.probe(slopes)))
            .collect();
        // Enough entries to be worth a task.
        let per_task = (columns.width() << 17).div_ceil(columns.n_entries().max(1));
        let check = |(task, gradient): (usize, &mut [f64])| {
            for (gradient, column) in gradient.chunks_exact_mut(n_outputs).zip(task * per_task..) {
                let limit = l1 * (units.l1[column] * share);
                for (slope, (slopes, probe)) in gradient.iter_mut().zip(&outputs) {
                    *slope = dispatch!(control.instruction_set(), _ => {
                        columns.dot_unless_below(column, slopes, probe.as_ref(), limit)
                    });
                }
            }
            control.check()
        };
        parallel::map(self.gradient.chunks_mut(per_task * n_outputs).enumerate(), check).map(drop)
    }
}

/// Of a row-major matrix with `width` columns.
fn transpose(cells: &[f64], width: usize) -> Vec<f64> {
    if width == 1 || width == cells.len() {
        return cells.to_vec();
    }
    (0..width).flat_map(|column| cells[column..].iter().step_by(width).copied()).collect()
}
