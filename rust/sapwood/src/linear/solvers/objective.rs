//! What an optimiser minimises: a loss that is summed over the rows, plus a ridge penalty.
//!
//! Newton's method sees the rows only through [`Sums`], so they need not be on this machine.
//! Coefficients have a row for each column of the design, and a column for each linear predictor.

use ndarray::{Array2, Axis};

use crate::algebra::{Triangle, cells, cells_mut};
use crate::linear::families::LossShape;
use crate::numeric::dot;
use crate::runtime::parallel::add_to;
use crate::{Control, Result};

/// Passes over the rows. The results of any division of the rows combine into that of them all.
pub(crate) trait Sums: Sync {
    /// The loss and its derivatives, with no penalty. Parts combine by [`Evaluation::add`].
    fn evaluate(&self, coefficients: &Array2<f64>, curvature: Curvature) -> Result<Evaluation>;

    /// The min and max of the rows' margins along `direction`: how far it moves each away from being
    /// mispredicted. Those that `coefficients` already put past `decided` do not count towards the min.
    fn margins(
        &self,
        direction: &Array2<f64>,
        coefficients: &Array2<f64>,
        decided: f64,
    ) -> Result<(f64, f64)>;
}

/// Which weighted cross products a pass collects.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Curvature {
    None,
    /// The Hessian. For several classes, the products by `p_k p_l` for each pair, which make it up
    /// without cancellation.
    Full,
    /// The same, in expectation.
    Expected,
    /// Each of `count` outputs' own block from `first` on, from the rows that matter most.
    Outputs {
        first: usize,
        count: usize,
    },
    /// By the weights alone.
    Plain,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Evaluation {
    pub(crate) loss: f64,
    pub(crate) gradient: Array2<f64>,
    pub(crate) products: Vec<Array2<f64>>,
    /// The weighted sum of the rows' second derivatives, for the average output.
    pub(crate) total_curvature: f64,
    /// With an expected Hessian of one output: the sum of the squared Pearson residuals.
    pub(crate) pearson: f64,
}

impl Evaluation {
    pub(crate) fn add(&mut self, other: Self) {
        self.loss += other.loss;
        self.total_curvature += other.total_curvature;
        self.pearson += other.pearson;
        add_to(cells_mut(&mut self.gradient), cells(&other.gradient));
        self.products.iter_mut().zip(&other.products).for_each(|(all, part)| *all += part);
    }
}

/// Where an optimiser stopped.
pub(crate) struct Optimum {
    pub(crate) coefficients: Array2<f64>,
    pub(crate) loss: f64,
    pub(crate) n_iterations: usize,
    pub(crate) converged: bool,
    /// A direction in which the likelihood rises for ever, if there is one.
    pub(crate) escape: Option<Array2<f64>>,
    /// The factorised Hessian, if the optimiser had it.
    pub(crate) hessian: Option<Triangle>,
    /// Whether that is the expected one.
    pub(crate) is_expected: bool,
    /// [`Evaluation::pearson`], if it was found within rounding of the optimum.
    pub(crate) pearson: Option<f64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Objective<'a> {
    pub(crate) sums: &'a dyn Sums,
    pub(crate) shape: LossShape,
    pub(crate) width: usize,
    /// For each column; empty if there is no penalty.
    pub(crate) penalties: &'a [f64],
    /// The columns whose coefficients stay zero, rising.
    pub(crate) aliased: &'a [usize],
    pub(crate) control: &'a Control,
}

impl Objective<'_> {
    pub(crate) fn is_penalised(&self) -> bool {
        !self.penalties.is_empty()
    }

    /// Whether the likelihood might have no maximum.
    pub(crate) fn may_escape(&self) -> bool {
        !self.is_penalised() && self.shape.is_unbounded
    }

    pub(crate) fn is_aliased(&self, column: usize) -> bool {
        self.aliased.binary_search(&column).is_ok()
    }

    pub(crate) fn n_equations(&self) -> usize {
        self.shape.equations().len()
    }

    /// Several classes are penalised about their mean, so that the reference makes no difference.
    pub(crate) fn coupling(&self) -> f64 {
        let n_outputs = self.shape.n_outputs;
        if n_outputs > 1 { 1.0 / n_outputs as f64 } else { 0.0 }
    }

    /// Returns the penalty, and adds its gradient.
    pub(crate) fn penalise(&self, coefficients: &Array2<f64>, gradient: &mut Array2<f64>) -> f64 {
        let (n_outputs, coupling) = (coefficients.ncols(), self.coupling());
        let rows = cells(coefficients)
            .chunks_exact(n_outputs)
            .zip(cells_mut(gradient).chunks_exact_mut(n_outputs));
        let mut total = 0.0;
        for ((values, slopes), penalty) in rows.zip(self.penalties) {
            let centre = coupling * values.iter().sum::<f64>();
            for (slope, value) in slopes.iter_mut().zip(values) {
                *slope += penalty * (value - centre);
                total += penalty * (value - centre).powi(2);
            }
        }
        total / 2.0
    }

    /// With the penalty in the loss and the gradient.
    pub(crate) fn evaluate(
        &self,
        coefficients: &Array2<f64>,
        curvature: Curvature,
    ) -> Result<Evaluation> {
        let mut all = self.sums.evaluate(coefficients, curvature)?;
        all.loss += self.penalise(coefficients, &mut all.gradient);
        for &column in self.aliased {
            all.gradient.index_axis_mut(Axis(0), column).fill(0.0);
        }
        Ok(all)
    }

    /// Whether the coefficients lean the right way in every row: complete separation.
    pub(crate) fn separates(&self, coefficients: &Array2<f64>) -> Result<bool> {
        Ok(self.sums.margins(coefficients, coefficients, f64::INFINITY)?.0 > 0.0)
    }

    /// Moves against `step`, halving it until the loss falls. `None` if it never does.
    pub(crate) fn descend(
        &self,
        from: &Array2<f64>,
        at: &Evaluation,
        step: &Array2<f64>,
        curvature: Curvature,
    ) -> Result<Option<(Array2<f64>, Evaluation)>> {
        let slope = dot(cells(step), cells(&at.gradient));
        // Near the optimum, the fall is smaller than the rounding of the loss.
        let ceiling = at.loss + self.shape.rounding(at.loss);
        // Steps that the edge of a link's range cuts shorter than this make no headway.
        let max_halvings = if self.shape.is_exact { 60 } else { 30 };
        for length in (0..max_halvings).map(|halvings| 0.5f64.powi(halvings)) {
            let mut moved = from.clone();
            moved.scaled_add(-length, step);
            let there = self.evaluate(&moved, curvature)?;
            // An expected Hessian can be half the true one. Its steps would then swing about the
            // optimum for ever, which only the slope shows once the loss is all rounding.
            let swings =
                !self.shape.is_exact && dot(cells(step), cells(&there.gradient)) < -0.6 * slope;
            if there.loss <= ceiling - 1e-4 * length * slope && !swings {
                return Ok(Some((moved, there)));
            }
        }
        Ok(None)
    }
}
