//! Newton's method, which is R's iteratively reweighted least squares, and the test for separation.

use ndarray::{Array2, s};

use super::likelihood::{Curvature, Evaluation, Likelihood, Optimum};
use crate::Result;
use crate::algebra::{CrossProducts, Triangle, cells};
use crate::numeric::dot;

/// The size of a step that is all rounding.
const NOISE: f64 = 1e-28;

/// What lies far along the way that slow steps are going.
enum Outlook {
    /// The likelihood rises for ever in this direction.
    Separated(Array2<f64>),
    /// A lower loss, from which Newton's method can go on.
    Better(Array2<f64>, Evaluation),
    Unclear,
}

impl Likelihood<'_> {
    /// Stops when a step would change the log odds by less than `tolerance`, in root mean square
    /// weighted by curvature, and then takes that step.
    pub(super) fn newton(
        &self,
        start: Array2<f64>,
        tolerance: f64,
        max_iterations: usize,
    ) -> Result<Optimum> {
        let mut coefficients = self.warm_start(start, tolerance)?;
        let mut here = self.evaluate(&coefficients, Curvature::Pairs)?;
        let (mut last_size, mut n_iterations, mut heading) =
            (f64::INFINITY, 0, coefficients.clone());
        loop {
            n_iterations += 1;
            self.control.advance(1)?;
            let hessian = self.hessian(&here)?;
            let step = step_for(&hessian, &here);
            let decrement = dot(cells(&step), cells(&here.gradient));
            let (size, is_singular) =
                (decrement / self.total_weight, !hessian.skipped().is_empty());
            if !is_singular {
                heading = -&step;
            }
            // Steps shrink quadratically towards an optimum, but only by a factor of e towards infinity.
            let is_slow = size > 0.05 * std::mem::replace(&mut last_size, size) && size > NOISE;
            let is_suspect = (is_slow || is_singular) && !self.is_penalised();
            let converged = size <= if is_suspect { 1e-18 } else { tolerance * tolerance };
            let (mut escape, mut next) = (None, None);
            if is_suspect && size <= 1e-9 {
                match self.look_ahead(&coefficients, &here, &heading)? {
                    Outlook::Separated(direction) => escape = Some(direction),
                    Outlook::Better(far, there) => {
                        (next, last_size) = (Some((far, there)), f64::INFINITY)
                    }
                    // The terms are independent, so only separated rows can leave the loss so flat.
                    Outlook::Unclear => escape = converged.then(|| heading.clone()),
                }
            }
            let is_done = next.is_none() && (converged || escape.is_some());
            if !is_done && next.is_none() {
                next = self.descend(&coefficients, &here, &step, Curvature::Pairs)?;
            }
            let Some(next) = next.filter(|_| n_iterations <= max_iterations) else {
                if is_done && escape.is_none() {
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

    /// Goes so far along `heading` that the rows which it improves have no loss or curvature left.
    fn look_ahead(
        &self,
        coefficients: &Array2<f64>,
        here: &Evaluation,
        heading: &Array2<f64>,
    ) -> Result<Outlook> {
        if self.separates(coefficients)? {
            return Ok(Outlook::Separated(coefficients.clone()));
        }
        let far = coefficients + heading * 2000.0;
        let there = self.evaluate(&far, Curvature::Pairs)?;
        if there.loss.is_nan() || there.loss > here.loss * (1.0 + 1e-12) {
            return Ok(Outlook::Unclear);
        }
        // If the other rows still pin down every coefficient, it was only an outlier.
        let hessian = self.hessian_matrix(&there)?;
        let along = ndarray::ArrayView1::from(cells(heading));
        let is_flat = along.dot(&hessian.dot(&along)) <= 1e-10 * along.pow2().dot(&hessian.diag());
        let is_separated = is_flat || !self.hessian(&there)?.skipped().is_empty();
        Ok(if is_separated {
            Outlook::Separated(heading.clone())
        } else {
            Outlook::Better(far, there)
        })
    }

    /// Whether the coefficients put every row's own class first: complete separation.
    pub(super) fn separates(&self, coefficients: &Array2<f64>) -> Result<bool> {
        Ok(self.margins(coefficients, coefficients, f64::INFINITY)?.0 > 0.0)
    }

    /// On many rows, the early steps are as good from a sixteenth of them.
    fn warm_start(&self, start: Array2<f64>, tolerance: f64) -> Result<Array2<f64>> {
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
        let Some(hessian) =
            rough.hessian.filter(|hessian| is_sound && hessian.skipped().is_empty())
        else {
            return Ok(start);
        };
        // The sample's Hessian then serves for steps on all the rows, which need only gradients.
        let mut here = self.evaluate(&rough.coefficients, Curvature::None)?;
        let (mut coefficients, mut last_size) = (rough.coefficients, f64::NAN);
        loop {
            let step = step_for(&hessian, &here);
            let size = dot(cells(&step), cells(&here.gradient)) / self.total_weight;
            let rate = size / std::mem::replace(&mut last_size, size);
            if rate > 0.05 || !size.is_normal() {
                return Ok(coefficients);
            } else if 2.0 * rate * size <= tolerance * tolerance {
                return Ok(coefficients - step);
            }
            let Some(next) = self.descend(&coefficients, &here, &step, Curvature::None)? else {
                return Ok(start);
            };
            (coefficients, here) = next;
        }
    }

    pub(super) fn hessian(&self, at: &Evaluation) -> Result<Triangle> {
        let hessian = self.hessian_matrix(at)?;
        Triangle::cholesky(
            &hessian,
            hessian.nrows(),
            |index| 1e-14 * hessian[[index, index]],
            self.control,
        )
    }

    fn hessian_matrix(&self, at: &Evaluation) -> Result<Array2<f64>> {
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
        Ok(hessian)
    }
}

fn step_for(hessian: &Triangle, at: &Evaluation) -> Array2<f64> {
    Array2::from_shape_vec(at.gradient.dim(), hessian.solve(cells(&at.gradient)))
        .expect("the sizes agree")
}
