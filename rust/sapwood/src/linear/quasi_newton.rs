//! L-BFGS for wide problems, preconditioned by each class's own block of the Hessian.

use std::collections::VecDeque;

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::likelihood::{Curvature, Likelihood, Optimum};
use crate::Result;
use crate::algebra::{Triangle, cells};
use crate::numeric::dot;
use crate::runtime::parallel;

const MEMORY: usize = 30;
/// The iterations at which the blocks are computed anew, as the probabilities settle.
const REFRESHES: [usize; 3] = [10, 30, 150];
/// Past this many numbers in all, blocks cost more than they save.
const MOST_BLOCK_CELLS: usize = 40_000_000;

/// One factorised block for each class, or one for all; none at all if they would be too large.
struct Preconditioner(Vec<Triangle>);

impl Likelihood<'_> {
    pub(super) fn quasi_newton(
        &self,
        mut coefficients: Array2<f64>,
        tolerance: f64,
        max_iterations: usize,
    ) -> Result<Optimum> {
        let has_blocks = self.width().pow(2) * self.n_classes <= MOST_BLOCK_CELLS
            && self.width() <= 2 * self.data.n_rows();
        let mut here = self
            .evaluate(&coefficients, if has_blocks { Curvature::Plain } else { Curvature::None })?;
        let mut preconditioner =
            self.preconditioner(std::mem::take(&mut here.products), 1.0 / self.n_classes as f64)?;
        // Each step taken, the change that it made to the gradient, and their product.
        let mut history: VecDeque<(Array2<f64>, Array2<f64>, f64)> = VecDeque::new();
        let (mut converged, mut n_iterations, mut checkpoints) =
            (false, 0, [coefficients.clone(), coefficients.clone()]);
        while n_iterations < max_iterations && !converged {
            n_iterations += 1;
            self.control.advance(1)?;
            if has_blocks && REFRESHES.contains(&n_iterations) {
                preconditioner.0.clear();
                // A few classes at a time, since every thread holds sums for all that it is given.
                for classes in parallel::blocks(0..self.n_classes, self.n_classes.div_ceil(4)) {
                    let curvature =
                        Curvature::Classes { first: classes.start, count: classes.len() };
                    let blocks = self.evaluate(&coefficients, curvature)?.products;
                    preconditioner.0.extend(self.preconditioner(blocks, 1.0)?.0);
                }
            }
            if n_iterations.is_power_of_two() {
                checkpoints = [checkpoints[1].clone(), coefficients.clone()];
            }
            let step = two_loop(&here.gradient, &history, &preconditioner, self.total_weight);
            converged = dot(cells(&step), cells(&here.gradient))
                <= tolerance * tolerance * self.total_weight;
            let Some((moved, there)) =
                self.descend(&coefficients, &here, &step, Curvature::None)?
            else {
                break;
            };
            let (taken, change) = (&moved - &coefficients, &there.gradient - &here.gradient);
            let curvature = dot(cells(&taken), cells(&change));
            if curvature > 0.0 {
                history.truncate(MEMORY - 1);
                history.push_front((taken, change, curvature));
            }
            (coefficients, here) = (moved, there);
        }
        let escape = if self.is_penalised() {
            None
        } else {
            self.escape(&coefficients, &coefficients - &checkpoints[0])?
        };
        Ok(Optimum {
            coefficients,
            loss: here.loss,
            n_iterations,
            converged,
            escape,
            hessian: None,
        })
    }

    /// A direction that shows separation: the coefficients themselves, or their `drift` over the later
    /// iterations if that raises some rows' odds and lowers next to none.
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
        let (least, most) = self.margins(&drift, coefficients, DECIDED)?;
        Ok((most > 0.1 && least >= -1e-2 * most).then_some(drift))
    }

    fn preconditioner(&self, blocks: Vec<Array2<f64>>, factor: f64) -> Result<Preconditioner> {
        let factorise = |mut block: Array2<f64>| {
            block *= factor;
            // The floor stands in for the rows that the sample left out.
            let floor = 1e-9 * block.diag().iter().fold(0.0, |most: f64, square| most.max(*square))
                + 1e-12 * self.total_weight;
            block
                .diag_mut()
                .iter_mut()
                .zip(self.penalties)
                .for_each(|(square, penalty)| *square += penalty + floor);
            Triangle::cholesky(&block, block.nrows(), |_| 0.0, self.control)
        };
        Ok(Preconditioner(blocks.into_par_iter().map(factorise).collect::<Result<_>>()?))
    }
}

impl Preconditioner {
    /// Treats the reference as one more class, so that no class is favoured.
    fn apply(&self, gradient: &Array2<f64>, total_weight: f64) -> Array2<f64> {
        let reference = -gradient.sum_axis(Axis(0));
        let solve = |class: usize| {
            let slopes =
                if class == 0 { reference.to_vec() } else { gradient.row(class - 1).to_vec() };
            match self.0.get(class).or(self.0.first()) {
                Some(block) => block.solve(&slopes),
                None => slopes.iter().map(|slope| slope / total_weight).collect(),
            }
        };
        let steps: Vec<Vec<f64>> = (0..=gradient.nrows()).into_par_iter().map(solve).collect();
        Array2::from_shape_fn(gradient.dim(), |(other, term)| {
            steps[other + 1][term] - steps[0][term]
        })
    }
}

/// The gradient times the inverse Hessian that `history`, newest first, implies.
fn two_loop(
    gradient: &Array2<f64>,
    history: &VecDeque<(Array2<f64>, Array2<f64>, f64)>,
    preconditioner: &Preconditioner,
    total_weight: f64,
) -> Array2<f64> {
    let (mut rest, mut amounts) = (gradient.clone(), Vec::new());
    for (taken, change, curvature) in history {
        amounts.push(dot(cells(taken), cells(&rest)) / curvature);
        rest.scaled_add(-amounts[amounts.len() - 1], change);
    }
    let mut step = preconditioner.apply(&rest, total_weight);
    if let Some((_, change, curvature)) = history.front() {
        step *= curvature / dot(cells(change), cells(&preconditioner.apply(change, total_weight)));
    }
    for ((taken, change, curvature), amount) in history.iter().zip(amounts).rev() {
        let overshoot = dot(cells(change), cells(&step)) / curvature;
        step.scaled_add(amount - overshoot, taken);
    }
    step
}
