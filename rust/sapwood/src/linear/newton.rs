//! Newton's method, which is R's iteratively reweighted least squares, and the test for separation.

use ndarray::{Array2, s};

use super::likelihood::{Curvature, Evaluation, Likelihood, Optimum};
use crate::Result;
use crate::algebra::{CrossProducts, Triangle, cells};
use crate::numeric::dot;

impl Likelihood<'_> {
    /// Stops when a step would change the log odds by less than `tolerance`, in root mean square
    /// weighted by curvature, and then takes that step.
    pub(super) fn newton(
        &self,
        start: Array2<f64>,
        tolerance: f64,
        max_iterations: usize,
    ) -> Result<Optimum> {
        let mut coefficients = self.warm_start(start)?;
        let mut here = self.evaluate(&coefficients, Curvature::Pairs)?;
        let (mut last_size, mut n_iterations) = (f64::INFINITY, 0);
        loop {
            n_iterations += 1;
            self.control.advance(1)?;
            let hessian = self.hessian(&here)?;
            let step =
                Array2::from_shape_vec(coefficients.dim(), hessian.solve(cells(&here.gradient)))
                    .expect("the sizes agree");
            let decrement = dot(cells(&step), cells(&here.gradient));
            let size = decrement / self.total_weight;
            let converged = size <= tolerance * tolerance;
            // Steps shrink quadratically towards an optimum, but only by a factor of e towards infinity.
            let is_slow = size > 0.05 * std::mem::replace(&mut last_size, size)
                || !hessian.skipped().is_empty();
            let is_suspect = is_slow && (converged || size <= 1e-9) && !self.is_penalised();
            let escape = if is_suspect {
                self.escape(&coefficients, -&step, (10.0 * size).clamp(1e-8, 1e-3))?
            } else {
                None
            };
            let is_done = converged || escape.is_some();
            let next = if is_done || n_iterations > max_iterations {
                None
            } else {
                self.descend(&coefficients, &here, &step, Curvature::Pairs)?
            };
            let Some(next) = next else {
                if converged && escape.is_none() {
                    (coefficients, here.loss) = (coefficients - step, here.loss - decrement / 2.0);
                }
                let n_iterations = n_iterations.min(max_iterations);
                return Ok(Optimum {
                    coefficients,
                    loss: here.loss,
                    n_iterations,
                    converged: is_done,
                    escape,
                    hessian: Some(hessian),
                });
            };
            (coefficients, here) = next;
        }
    }

    /// On many rows, the early steps are as good from a sixteenth of them.
    fn warm_start(&self, start: Array2<f64>) -> Result<Array2<f64>> {
        if self.thinning > 1 || self.data.n_rows() < (1000 * start.len()).max(50_000) {
            return Ok(start);
        }
        // A fault in the data is left to the full pass, which finds the first.
        let Ok(rough) = (Self { thinning: 16, ..*self }).newton(start.clone(), 1e-3, 12) else {
            return Ok(start);
        };
        // A rare class or level can be separated in the sample alone.
        let is_sound = rough.converged
            && rough.escape.is_none()
            && rough.coefficients.iter().all(|value| value.abs() < 50.0);
        Ok(if is_sound && rough.hessian.is_some_and(|hessian| hessian.skipped().is_empty()) {
            rough.coefficients
        } else {
            start
        })
    }

    pub(super) fn hessian(&self, at: &Evaluation) -> Result<Triangle> {
        let (width, n_others) = (self.width(), self.n_classes - 1);
        CrossProducts::reserve(1, width * n_others)?;
        let mut hessian = Array2::zeros((width * n_others, width * n_others));
        let mut add = |first: usize, second: usize, sign: f64, products: &Array2<f64>| {
            if first > 0 && second > 0 {
                hessian
                    .slice_mut(s![
                        (first - 1) * width..first * width,
                        (second - 1) * width..second * width
                    ])
                    .scaled_add(sign, products);
            }
        };
        for ((first, second), products) in self.pairs().zip(&at.products) {
            for (row, column, sign) in [
                (first, first, 1.0),
                (second, second, 1.0),
                (first, second, -1.0),
                (second, first, -1.0),
            ] {
                add(row, column, sign, products);
            }
        }
        for (first, second) in
            (0..n_others).flat_map(|first| (0..n_others).map(move |second| (first, second)))
        {
            for (term, penalty) in self.penalties.iter().enumerate().take(width) {
                hessian[[first * width + term, second * width + term]] +=
                    penalty * (f64::from(first == second) - self.coupling());
            }
        }
        Triangle::cholesky(
            &hessian,
            hessian.nrows(),
            |index| 1e-14 * hessian[[index, index]],
            self.control,
        )
    }

    /// A direction that proves separation: it raises some rows' odds and, within `slack`, lowers none.
    /// The candidates are the coefficients themselves (complete separation) and `step` (partial).
    pub(super) fn escape(
        &self,
        coefficients: &Array2<f64>,
        step: Array2<f64>,
        slack: f64,
    ) -> Result<Option<Array2<f64>>> {
        /// Beyond these log odds a rival's probability is lost in rounding.
        const DECIDED: f64 = 36.0;
        if self.margins(coefficients, coefficients, f64::INFINITY)?.0 > 0.0 {
            return Ok(Some(coefficients.clone()));
        }
        let (least, most) = self.margins(&step, coefficients, DECIDED)?;
        Ok((most > 0.1 && least >= -slack * most).then_some(step))
    }
}
