//! L-BFGS, for problems whose Hessian is too dear to compute at every step.

use std::collections::VecDeque;

use ndarray::Array2;

use super::likelihood::Likelihood;
use super::objective::{Curvature, Evaluation, Objective, Optimum};
use super::preconditioner::{Blocks, StandardUnits};
use crate::Result;
use crate::algebra::{Triangle, cells};
use crate::numeric::dot;
use crate::runtime::parallel;

/// The iterations at which blocks are computed anew, as the probabilities settle.
const REFRESHES: [usize; 3] = [10, 30, 150];

pub(crate) enum Preconditioner {
    Blocks(Blocks),
    Diagonal(StandardUnits),
}

/// A step that was taken.
struct Secant {
    step: Array2<f64>,
    /// In the gradient.
    change: Array2<f64>,
    /// The product of the two.
    curvature: f64,
}

impl Objective<'_> {
    /// Each output's own block of the Hessian, unless blocks would cost more than they save.
    pub(crate) fn preconditioner(
        &self,
        rows: &Likelihood<'_>,
        start: &Array2<f64>,
    ) -> Result<Preconditioner> {
        let (n_rows, width) = (rows.matrix.n_all_rows() as f64, self.width as f64);
        let fit_in_memory = width * width * self.shape.n_outputs as f64 <= 4e7;
        let solve_quickly = width * width <= 2.0 * n_rows * rows.matrix.row_size() as f64;
        let are_worthwhile = fit_in_memory && solve_quickly;
        if !are_worthwhile && !rows.matrix.has_basis() {
            return StandardUnits::new(&rows.matrix, rows.weights).map(Preconditioner::Diagonal);
        }
        let here = self.evaluate(start, Curvature::Plain)?;
        let total_weight = rows.matrix.total_weight(rows.weights)?;
        let blocks = self.factorise_blocks(here.products, here.total_curvature / total_weight)?;
        Ok(Preconditioner::Blocks(Blocks(blocks)))
    }

    pub(crate) fn quasi_newton(
        &self,
        mut coefficients: Array2<f64>,
        mut preconditioner: Preconditioner,
        tolerance: f64,
        max_iterations: usize,
    ) -> Result<Optimum> {
        // More steps speed convergence, until their own arithmetic rivals a pass over the rows.
        let memory = ((1 << 20) / coefficients.len().max(1)).clamp(5, 30);
        let mut here = self.evaluate(&coefficients, Curvature::None)?;
        let mut history = VecDeque::<Secant>::new();
        // The coefficients at the last two powers of two of iterations.
        let mut checkpoints = VecDeque::new();
        let mut converged = false;
        let mut n_iterations = 0;
        while n_iterations < max_iterations && !converged {
            n_iterations += 1;
            self.control.advance(1)?;
            if let Preconditioner::Blocks(blocks) = &mut preconditioner
                && REFRESHES.contains(&n_iterations)
            {
                self.refresh(blocks, &coefficients)?;
            }
            if n_iterations.is_power_of_two() && self.may_escape() {
                checkpoints.truncate(1);
                checkpoints.push_front(coefficients.clone());
            }
            let mut step = self.two_loop(&here, &history, &preconditioner);
            converged = dot(cells(&step), cells(&here.gradient))
                <= tolerance * tolerance * self.shape.scale;
            history.truncate(memory - 1);
            let Some((moved, there)) =
                self.descend(&coefficients, &here, &step, Curvature::None)?
            else {
                break;
            };
            step.assign(&moved);
            step -= &coefficients;
            let mut change = std::mem::replace(&mut here, there).gradient;
            change.zip_mut_with(&here.gradient, |old, new| *old = new - *old);
            let curvature = dot(cells(&step), cells(&change));
            if curvature > 0.0 {
                history.push_front(Secant { step, change, curvature });
            }
            coefficients = moved;
        }
        let escape = match checkpoints.back() {
            Some(earlier) => self.escape(&coefficients, &coefficients - earlier)?,
            None => None,
        };
        Ok(Optimum {
            coefficients,
            loss: here.loss,
            n_iterations,
            converged,
            escape,
            hessian: None,
            is_expected: false,
            pearson: None,
        })
    }

    /// A direction that shows separation: the coefficients themselves, or their `drift` over the later
    /// iterations if that raises some rows' margins and lowers next to none.
    fn escape(
        &self,
        coefficients: &Array2<f64>,
        drift: Array2<f64>,
    ) -> Result<Option<Array2<f64>>> {
        /// Beyond these log odds a rival's probability is lost in rounding.
        const DECIDED: f64 = 36.0;
        if self.separates(coefficients)? {
            return Ok(Some(coefficients.clone()));
        }
        let (min, max) = self.sums.margins(&drift, coefficients, DECIDED)?;
        Ok((max > 0.1 && min >= -1e-2 * max).then_some(drift))
    }

    fn refresh(&self, blocks: &mut Blocks, coefficients: &Array2<f64>) -> Result<()> {
        blocks.0.clear();
        // A few classes at a time, since every thread holds sums for all that it is given.
        let at_once = coefficients.ncols().div_ceil(4).max((1 << 20) / self.width.pow(2).max(1));
        for outputs in parallel::blocks(0..coefficients.ncols(), at_once) {
            let curvature = Curvature::Outputs { first: outputs.start, count: outputs.len() };
            blocks.0.extend(
                self.factorise_blocks(self.evaluate(coefficients, curvature)?.products, 1.0)?,
            );
        }
        Ok(())
    }

    fn factorise_blocks(&self, blocks: Vec<Array2<f64>>, factor: f64) -> Result<Vec<Triangle>> {
        let factorise = |mut block: Array2<f64>| {
            block *= factor;
            // The floor stands in for the rows that the sample left out.
            let floor = 1e-9 * block.diag().fold(0.0, |max: f64, square| max.max(*square))
                + 1e-12 * self.shape.scale;
            for (column, square) in block.diag_mut().iter_mut().enumerate() {
                *square += floor + self.penalties.get(column).unwrap_or(&0.0);
            }
            let min_pivot = |column| if self.is_aliased(column) { f64::INFINITY } else { 0.0 };
            Triangle::cholesky(&block, block.nrows(), min_pivot, self.control)
        };
        parallel::map(blocks, factorise)
    }

    /// The gradient times the inverse Hessian that `history`, newest first, implies.
    fn two_loop(
        &self,
        at: &Evaluation,
        history: &VecDeque<Secant>,
        preconditioner: &Preconditioner,
    ) -> Array2<f64> {
        let solve = |gradient: &Array2<f64>| match preconditioner {
            Preconditioner::Blocks(blocks) => blocks.solve(gradient),
            Preconditioner::Diagonal(units) => {
                // Once every row is decided, what is left of the curvature is rounding.
                let mut step = units.solve(
                    gradient,
                    at.total_curvature.max(1e-14 * self.shape.scale),
                    self.penalties,
                );
                self.aliased.iter().for_each(|&column| step.row_mut(column).fill(0.0));
                step
            }
        };
        let mut rest = at.gradient.clone();
        let mut amounts = Vec::new();
        for secant in history {
            let amount = dot(cells(&secant.step), cells(&rest)) / secant.curvature;
            rest.scaled_add(-amount, &secant.change);
            amounts.push(amount);
        }
        let mut step = solve(&rest);
        drop(rest);
        if let Some(Secant { change, curvature, .. }) = history.front() {
            step *= curvature / dot(cells(change), cells(&solve(change)));
        }
        for (secant, amount) in history.iter().zip(amounts).rev() {
            let overshoot = dot(cells(&secant.change), cells(&step)) / secant.curvature;
            step.scaled_add(amount - overshoot, &secant.step);
        }
        step
    }
}
