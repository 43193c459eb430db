//! Newton's method, which is R's iteratively reweighted least squares, and the test for separation.
//!
//! The Hessian is ordered by equation and then by column. The reference class does not move.

use ndarray::{Array2, ArrayView1, s};

use super::objective::{Curvature, Evaluation, Objective, Optimum, Sums};
use crate::Result;
use crate::algebra::{CrossProducts, Triangle, cells};
use crate::numeric::dot;

/// The size of a step that is all rounding.
const NOISE: f64 = 1e-28;
/// With an expected Hessian, steps towards an optimum can be slow too. Below this size, to follow one
/// would show only rounding.
const INEXACT_NOISE: f64 = 1e-15;
/// Below this size, a step that still looks wrong is followed to see where it leads.
const NEARLY_FLAT: f64 = 1e-9;
/// Towards infinity, each step moves some linear predictor by about 1, however little the loss falls.
const LONG_STEP: f64 = 0.1;

/// What lies far along the way that slow steps are going.
enum Beyond {
    /// The likelihood rises for ever in this direction.
    Separated(Array2<f64>),
    /// A lower loss, from which Newton's method can go on.
    Better(Array2<f64>, Evaluation),
    Unclear,
}

/// What a sample of the rows gave to start from.
pub(crate) enum Warm {
    No,
    Rough(Array2<f64>),
    /// Within the tolerance. The sample was like the whole, so no term hangs on a few rows.
    Near(Array2<f64>),
}

impl Objective<'_> {
    /// Stops when a step would change the linear predictors by less than `tolerance`, in root mean
    /// square weighted by curvature, and then takes that step.
    pub(crate) fn newton(
        &self,
        start: Array2<f64>,
        tolerance: f64,
        max_iterations: usize,
    ) -> Result<Optimum> {
        let mut coefficients = start;
        let mut here = self.evaluate(&coefficients, Curvature::Full)?;
        let mut heading = coefficients.clone();
        let mut last_size = f64::INFINITY;
        let (mut n_iterations, mut curvature) = (0, Curvature::Full);
        let floor = if self.shape.is_exact { NOISE } else { INEXACT_NOISE };
        loop {
            n_iterations += 1;
            self.control.advance(1)?;
            let hessian = self.factorise(&self.hessian(std::mem::take(&mut here.products))?)?;
            let step = self.step(&hessian, &here);
            let decrement = dot(cells(&step), cells(&here.gradient));
            let size = decrement / self.shape.scale;
            let is_singular = self.is_singular(&hessian);
            if !is_singular {
                heading = -&step;
            }
            // Steps shrink quadratically towards an optimum, but only by a factor of e towards infinity.
            let is_slow = size > 0.05 * last_size && size > floor;
            let is_expected = self.shape.is_expected || curvature == Curvature::Expected;
            last_size = if curvature == Curvature::Full { size } else { f64::INFINITY };
            // Standard errors need the expected Hessian, which serves as well to confirm the optimum.
            let is_last = !is_expected && !self.is_penalised() && size <= 0.1 * tolerance;
            curvature = Curvature::Full;
            let is_long = step.iter().any(|change| change.abs() > LONG_STEP);
            let is_suspect = (is_slow || is_long || is_singular) && self.may_escape();
            let converged =
                size <= if is_suspect { NEARLY_FLAT.powi(2) } else { tolerance * tolerance };
            let (mut escape, mut next) = (None, None);
            if is_suspect && size <= NEARLY_FLAT {
                match self.look_ahead(&coefficients, &here, &heading)? {
                    Beyond::Separated(direction) => escape = Some(direction),
                    Beyond::Better(far, there) => {
                        next = Some((far, there));
                        last_size = f64::INFINITY;
                    }
                    // The terms are independent, so only separated rows can leave the loss so flat.
                    Beyond::Unclear => escape = converged.then(|| heading.clone()),
                }
            }
            let is_done = next.is_none() && (converged || escape.is_some());
            if !is_done && next.is_none() {
                curvature =
                    if is_last && !is_suspect { Curvature::Expected } else { Curvature::Full };
                next = self.descend(&coefficients, &here, &step, curvature)?;
            }
            let Some(next) = next.filter(|_| n_iterations <= max_iterations) else {
                if is_done && escape.is_none() {
                    coefficients -= &step;
                    here.loss -= decrement / 2.0;
                }
                return Ok(Optimum {
                    coefficients,
                    loss: here.loss,
                    n_iterations: n_iterations.min(max_iterations),
                    converged: is_done,
                    escape,
                    hessian: Some(hessian),
                    is_expected,
                    pearson: (is_expected && size <= NEARLY_FLAT.powi(2)).then_some(here.pearson),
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
    ) -> Result<Beyond> {
        if self.separates(coefficients)? {
            return Ok(Beyond::Separated(coefficients.clone()));
        }
        let far = coefficients + heading * 2000.0;
        let there = self.evaluate(&far, Curvature::Full)?;
        if there.loss.is_nan() || there.loss > here.loss + 10.0 * self.shape.rounding(here.loss) {
            return Ok(Beyond::Unclear);
        }
        // If the other rows still pin down every coefficient, it was only an outlier.
        let hessian = self.hessian(there.products.clone())?;
        let along = self.by_equation(heading);
        let along = ArrayView1::from(&along);
        let is_flat = along.dot(&hessian.dot(&along)) <= 1e-10 * along.pow2().dot(&hessian.diag());
        let is_separated = is_flat || self.is_singular(&self.factorise(&hessian)?);
        Ok(if is_separated {
            Beyond::Separated(heading.clone())
        } else {
            Beyond::Better(far, there)
        })
    }

    /// On many rows, the early steps are as good from the sums of a `sample` that stands for them.
    pub(crate) fn warm_start(
        &self,
        sample: &dyn Sums,
        start: &Array2<f64>,
        tolerance: f64,
    ) -> Result<Warm> {
        // A fault in the data is left to the full pass, which finds the first.
        let sample = Objective { sums: sample, ..*self };
        let Ok(rough) = sample.newton(start.clone(), 1e-2, 12) else { return Ok(Warm::No) };
        // A rare class or level can be separated in the sample alone.
        let is_sound = rough.converged
            && rough.escape.is_none()
            && rough.coefficients.iter().all(|value| value.abs() < 50.0);
        let Some(hessian) = rough.hessian.filter(|hessian| is_sound && !self.is_singular(hessian))
        else {
            return Ok(Warm::No);
        };
        // The sample's Hessian then serves for steps on all the rows, which need only gradients.
        let mut here = self.evaluate(&rough.coefficients, Curvature::None)?;
        let mut coefficients = rough.coefficients;
        let mut last_size = None;
        loop {
            let step = self.step(&hessian, &here);
            let size = dot(cells(&step), cells(&here.gradient)) / self.shape.scale;
            let rate = last_size.replace(size).map(|last_size| size / last_size);
            if !size.is_finite() {
                return Ok(Warm::No);
            } else if rate.is_some_and(|rate| rate > 0.05) {
                return Ok(Warm::Rough(coefficients));
            } else if size == 0.0
                || rate.is_some_and(|rate| 2.0 * rate * size <= tolerance * tolerance)
            {
                return Ok(Warm::Near(coefficients - step));
            }
            let Some(next) = self.descend(&coefficients, &here, &step, Curvature::None)? else {
                return Ok(Warm::No);
            };
            (coefficients, here) = next;
        }
    }

    pub(crate) fn factorise(&self, hessian: &Array2<f64>) -> Result<Triangle> {
        let floor = |index: usize| {
            let is_aliased = self.is_aliased(index % self.width);
            if is_aliased { f64::INFINITY } else { 1e-14 * hessian[[index, index]] }
        };
        Triangle::cholesky(hessian, hessian.nrows(), floor, self.control)
    }

    fn is_singular(&self, hessian: &Triangle) -> bool {
        hessian.kept.len() < (self.width - self.aliased.len()) * self.n_equations()
    }

    /// From the products of [`Curvature::Full`].
    pub(crate) fn hessian(&self, mut products: Vec<Array2<f64>>) -> Result<Array2<f64>> {
        let width = self.width;
        let n_equations = self.n_equations();
        let mut hessian =
            if n_equations == 1 { products.swap_remove(0) } else { self.join_pairs(&products)? };
        for (column, penalty) in self.penalties.iter().enumerate() {
            let mut own = hessian.slice_mut(s![column..;width, column..;width]);
            own -= penalty * self.coupling();
            own.diag_mut().mapv_inplace(|square| square + penalty);
        }
        Ok(hessian)
    }

    fn join_pairs(&self, products: &[Array2<f64>]) -> Result<Array2<f64>> {
        let (width, n_classes) = (self.width, self.shape.n_outputs);
        let side = width * (n_classes - 1);
        CrossProducts::reserve(1, side, 1)?;
        let mut hessian = Array2::zeros((side, side));
        let span = |class: usize| (class - 1) * width..class * width;
        let pairs = (0..n_classes).flat_map(|second| (0..second).map(move |first| (first, second)));
        for ((a, b), products) in pairs.zip(products) {
            for (row, column, sign) in [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)] {
                if row > 0 && column > 0 {
                    hessian.slice_mut(s![span(row), span(column)]).scaled_add(sign, products);
                }
            }
        }
        Ok(hessian)
    }

    pub(crate) fn by_equation(&self, values: &Array2<f64>) -> Vec<f64> {
        values.slice(s![.., self.shape.equations()]).t().iter().copied().collect()
    }

    fn step(&self, hessian: &Triangle, at: &Evaluation) -> Array2<f64> {
        let solution = hessian.solve(&self.by_equation(&at.gradient));
        let (width, first) = (self.width, self.shape.equations().start);
        Array2::from_shape_fn(at.gradient.dim(), |(column, output)| {
            output.checked_sub(first).map_or(0.0, |equation| solution[equation * width + column])
        })
    }
}
