//! Many fits of one likelihood, each with some linear function of the coefficients held fixed.
//!
//! All start from the free fit, in coordinates in which its Hessian is the identity, and so need few
//! steps and no Hessian of their own. They share each pass over the rows, as one matrix product.

use ndarray::{Array2, ArrayView1};

use super::likelihood::Likelihood;
use crate::Result;
use crate::algebra::{cells, large_product, view};
use crate::linear::families::{Curvatures, Derivatives, LossShape};
use crate::numeric::{add_scaled, dot};
use crate::runtime::parallel::add_to;

const MAX_PASSES: usize = 50;
/// The most fits in one pass.
const BATCH: usize = 256;

/// A likelihood with one linear predictor, about its maximum.
pub(crate) struct Neighbourhood<'a> {
    pub(crate) likelihood: Likelihood<'a>,
    pub(crate) shape: LossShape,
    pub(crate) centre: &'a [f64],
    /// A root of the inverse Hessian there. A *point* stands for `centre + whitener * point`.
    pub(crate) whitener: &'a Array2<f64>,
    /// The dispersion: the least change in the deviance that means anything.
    pub(crate) unit: f64,
}

/// The points that differ from `start` along none of the `normals`, which are orthonormal.
pub(crate) struct Restriction {
    pub(crate) normals: Vec<Vec<f64>>,
    pub(crate) start: Vec<f64>,
}

/// A point, with the loss and its gradient there.
pub(crate) struct Visit {
    pub(crate) point: Vec<f64>,
    pub(crate) loss: f64,
    pub(crate) gradient: Vec<f64>,
}

/// L-BFGS for one restriction, a pass at a time.
struct Search<'a> {
    restriction: &'a Restriction,
    best: Option<Visit>,
    /// From the best point to the one that is tried next.
    step: Vec<f64>,
    /// Steps, each with the change in the free part of the gradient.
    secants: Vec<(Vec<f64>, Vec<f64>)>,
    is_done: bool,
}

impl Neighbourhood<'_> {
    /// The loss at the centre.
    pub(crate) fn least_loss(&self) -> Result<f64> {
        Ok(self.visit(vec![vec![0.0; self.whitener.ncols()]])?[0].loss)
    }

    /// The minimum under each restriction; `None` where it is too far to be found this way.
    pub(crate) fn minimise(&self, restrictions: &[Restriction]) -> Result<Vec<Option<Visit>>> {
        let mut minima = Vec::new();
        for batch in restrictions.chunks(BATCH) {
            let mut searches: Vec<Search<'_>> = batch.iter().map(Search::new).collect();
            for _ in 0..MAX_PASSES {
                let active: Vec<_> = searches.iter_mut().filter(|one| !one.is_done).collect();
                if active.is_empty() {
                    break;
                }
                let visits = self.visit(active.iter().map(|one| one.next_point()).collect())?;
                active.into_iter().zip(visits).for_each(|(one, visit)| one.advance(visit, self));
            }
            minima.extend(searches.into_iter().map(|one| one.best.filter(|_| one.is_done)));
        }
        Ok(minima)
    }

    fn visit(&self, points: Vec<Vec<f64>>) -> Result<Vec<Visit>> {
        let Likelihood { matrix, response, offsets, .. } = self.likelihood;
        let (n_fits, control) = (points.len(), matrix.control);
        let moves =
            Array2::from_shape_fn((self.whitener.ncols(), n_fits), |(at, fit)| points[fit][at]);
        let mut coefficients = large_product(view(self.whitener), view(&moves), control)?;
        coefficients += &ArrayView1::from(self.centre).insert_axis(ndarray::Axis(1));
        let part = |part| {
            // The gradients, and then the losses.
            let mut sums = vec![0.0; (matrix.width() + 1) * n_fits];
            let (mut predictors, mut repeated, mut found) =
                (Vec::new(), Vec::new(), Derivatives::default());
            matrix.for_blocks(part, |rows, block| {
                block.multiply(cells(&coefficients), n_fits, &mut predictors);
                repeated.clear();
                for (row, predictors) in rows.clone().zip(predictors.chunks_exact_mut(n_fits)) {
                    let offset = offsets.map_or(0.0, |offsets| offsets[row]);
                    predictors.iter_mut().for_each(|predictor| *predictor += offset);
                    repeated.resize(repeated.len() + n_fits, row);
                }
                let (all, set) = (0..repeated.len(), control.instruction_set());
                response.of_rows(&repeated).derive(
                    all,
                    &predictors,
                    Curvatures::Observed,
                    &mut found,
                    set,
                );
                let (gradients, losses) = sums.split_at_mut(matrix.width() * n_fits);
                let by_row = found.slopes.chunks_exact_mut(n_fits).zip(found.losses.chunks(n_fits));
                for (row, (slopes, own)) in rows.zip(by_row) {
                    let weight = self.likelihood.weight(row);
                    if weight > 0.0 {
                        slopes.iter_mut().for_each(|slope| *slope *= weight);
                        add_scaled(losses, weight, own);
                    } else {
                        slopes.fill(0.0);
                    }
                }
                block.add_transposed(&found.slopes, n_fits, gradients);
            })?;
            Ok(sums)
        };
        let sums =
            matrix.sum(matrix.width() / matrix.row_size(), part, |all, part| add_to(all, &part))?;
        let (gradients, losses) = sums.split_at(matrix.width() * n_fits);
        let gradients = faer::MatRef::from_row_major_slice(gradients, matrix.width(), n_fits);
        let gradients = large_product(gradients.transpose(), view(self.whitener), control)?;
        let visit = |(fit, point)| Visit {
            point,
            loss: losses[fit],
            gradient: gradients.row(fit).to_vec(),
        };
        Ok(points.into_iter().enumerate().map(visit).collect())
    }
}

impl Restriction {
    /// The scaled coefficients in `columns` are zero. `None` if the others determine one of them.
    pub(crate) fn to_zero(around: &Neighbourhood<'_>, columns: &[usize]) -> Option<Self> {
        let mut restriction =
            Self { normals: Vec::new(), start: vec![0.0; around.whitener.ncols()] };
        for &column in columns {
            let row = around.whitener.row(column).to_vec();
            // Twice, so that it is orthogonal to the last digits.
            let mut normal = restriction.free_part(&restriction.free_part(&row));
            let length = dot(&normal, &normal).sqrt();
            if length <= 1e-8 * dot(&row, &row).sqrt() {
                return None;
            }
            normal.iter_mut().for_each(|value| *value /= length);
            let value = around.centre[column] + dot(&row, &restriction.start);
            add_scaled(&mut restriction.start, -value / length, &normal);
            restriction.normals.push(normal);
        }
        Some(restriction)
    }

    fn free_part(&self, vector: &[f64]) -> Vec<f64> {
        let mut free = vector.to_vec();
        for normal in &self.normals {
            let along = dot(normal, &free);
            add_scaled(&mut free, -along, normal);
        }
        free
    }
}

impl<'a> Search<'a> {
    fn new(restriction: &'a Restriction) -> Self {
        Self { restriction, best: None, step: Vec::new(), secants: Vec::new(), is_done: false }
    }

    fn next_point(&self) -> Vec<f64> {
        let mut point =
            self.best.as_ref().map_or(&self.restriction.start, |best| &best.point).clone();
        add_to(&mut point, &self.step);
        point
    }

    fn advance(&mut self, mut visit: Visit, around: &Neighbourhood<'_>) {
        let ceiling = self
            .best
            .as_ref()
            .map_or(f64::MAX, |best| best.loss + around.shape.rounding(best.loss));
        if visit.loss.is_nan() || visit.loss > ceiling {
            self.step.iter_mut().for_each(|value| *value *= 0.25);
            self.is_done = self.best.is_none();
            return;
        }
        let slope = self.restriction.free_part(&visit.gradient);
        if let Some(best) = &self.best {
            let mut change = slope.clone();
            add_scaled(&mut change, -1.0, &self.restriction.free_part(&best.gradient));
            if dot(&self.step, &change) > 0.0 {
                self.secants.push((std::mem::take(&mut self.step), change));
            }
        }
        self.step = self.newton_step(&slope);
        // The step that is not taken gives the last digits.
        let gain = -0.5 * dot(&self.step, &slope);
        let noise = around.shape.rounding(visit.loss);
        self.is_done =
            gain <= noise.max(1e-9 * (around.unit + 1e-2 * dot(&visit.point, &visit.point)));
        visit.loss -= if self.is_done { gain } else { 0.0 };
        self.best = Some(visit);
    }

    fn newton_step(&self, slope: &[f64]) -> Vec<f64> {
        let mut step: Vec<f64> = slope.iter().map(|value| -value).collect();
        let mut amounts = Vec::new();
        for (earlier, change) in self.secants.iter().rev() {
            amounts.push(dot(earlier, &step) / dot(earlier, change));
            add_scaled(&mut step, -amounts[amounts.len() - 1], change);
        }
        if let Some((earlier, change)) = self.secants.last() {
            let scale = dot(earlier, change) / dot(change, change);
            step.iter_mut().for_each(|value| *value *= scale);
        }
        for ((earlier, change), amount) in self.secants.iter().zip(amounts.iter().rev()) {
            let overshoot = dot(change, &step) / dot(earlier, change);
            add_scaled(&mut step, amount - overshoot, earlier);
        }
        step
    }
}
