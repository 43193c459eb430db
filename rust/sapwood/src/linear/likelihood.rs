//! The logistic loss, with its gradient and curvature, in one pass over the rows.
//!
//! Class 0 is the reference, and the coefficients are a row for each other class.

use std::ops::Range;

use ndarray::{Array2, Axis};

use crate::algebra::{
    CrossProducts, Design, DesignMatrix, add_product, by_rows, cells, multiply, task_rows, view,
};
use crate::numeric::{add_scaled, dot, softmax};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, Dataset, Result};

#[derive(Clone, Copy)]
pub(super) struct Likelihood<'a> {
    pub(super) data: &'a Dataset<'a>,
    pub(super) design: &'a Design,
    /// Turns ill-conditioned or aliased terms into orthonormal ones.
    pub(super) basis: Option<&'a Array2<f64>>,
    pub(super) classes: &'a [u32],
    pub(super) n_classes: usize,
    pub(super) weights: Option<&'a [f64]>,
    pub(super) total_weight: f64,
    /// For each term; all zero if there is a basis.
    pub(super) penalties: &'a [f64],
    /// Only one block of rows in so many is read, and counts for them all.
    pub(super) thinning: usize,
    pub(super) control: &'a Control,
}

/// Which weighted cross products a pass collects.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Curvature {
    None,
    /// By `p_k p_l`, for each pair of classes. They make up the whole Hessian without cancellation.
    Pairs,
    /// By `p_k (1 - p_k)`, for `count` classes from `first` on, from the rows that matter most.
    Classes {
        first: usize,
        count: usize,
    },
    /// By the weights alone.
    Plain,
}

pub(super) struct Evaluation {
    /// Half the deviance, plus the penalty.
    pub(super) loss: f64,
    pub(super) gradient: Array2<f64>,
    pub(super) products: Vec<Array2<f64>>,
}

impl Likelihood<'_> {
    pub(super) fn width(&self) -> usize {
        self.basis.map_or(self.design.width(), Array2::ncols)
    }

    pub(super) fn is_penalised(&self) -> bool {
        self.penalties.iter().any(|&penalty| penalty > 0.0)
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.n_classes).flat_map(|second| (0..second).map(move |first| (first, second)))
    }

    /// Several classes are penalised about their mean, so that the reference makes no difference.
    pub(super) fn coupling(&self) -> f64 {
        if self.n_classes > 2 { 1.0 / self.n_classes as f64 } else { 0.0 }
    }

    /// The penalty, and its gradient.
    pub(super) fn penalty(&self, coefficients: &Array2<f64>) -> (f64, Array2<f64>) {
        let mut gradient = coefficients - coefficients.sum_axis(Axis(0)) * self.coupling();
        for mut row in gradient.rows_mut() {
            row.iter_mut().zip(self.penalties).for_each(|(slope, penalty)| *slope *= penalty);
        }
        (dot(cells(&gradient), cells(coefficients)) / 2.0, gradient)
    }

    /// Calls `visit(rows, their terms)` for each block that thinning leaves.
    fn for_blocks(
        &self,
        part: Range<usize>,
        mut visit: impl FnMut(Range<usize>, &[f64]),
    ) -> Result<()> {
        let (mut expanded, mut turned) = (Vec::new(), Vec::new());
        let matrix =
            DesignMatrix::new(self.design, &self.data.features, &self.data.schema, self.control)?;
        matrix.thinned(self.thinning).for_blocks(part, |rows, block| {
            let terms = block.expand(&mut expanded);
            if let Some(basis) = self.basis {
                multiply(&mut turned, by_rows(terms, rows.len()), view(basis));
            }
            visit(rows, if self.basis.is_some() { &turned } else { terms });
        })
    }

    fn sum<T: Send>(
        &self,
        part: impl Fn(Range<usize>) -> Result<T> + Sync,
        add: impl Fn(&mut T, T) + Sync,
    ) -> Result<T> {
        let n_rows = self.data.n_rows();
        parallel::sum_rows(0..n_rows, task_rows(n_rows, self.width()), &part, &add)
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row]) * self.thinning as f64
    }

    /// Each row's log odds against the reference, for each other class.
    fn log_odds(
        &self,
        odds: &mut Vec<f64>,
        terms: &[f64],
        n_rows: usize,
        coefficients: &Array2<f64>,
    ) {
        if self.n_classes > 2 || terms.is_empty() {
            return multiply(odds, by_rows(terms, n_rows), view(coefficients).transpose());
        }
        odds.resize(n_rows, 0.0);
        dispatch!(self.control.instruction_set(), _ => for (odds, terms) in odds.iter_mut().zip(terms.chunks_exact(self.width())) {
            *odds = dot(terms, cells(coefficients));
        });
    }

    pub(super) fn evaluate(
        &self,
        coefficients: &Array2<f64>,
        curvature: Curvature,
    ) -> Result<Evaluation> {
        let (width, n_others) = (self.width(), self.n_classes - 1);
        let n_groups = match curvature {
            Curvature::None => 0,
            Curvature::Pairs => self.n_classes * n_others / 2,
            Curvature::Classes { count, .. } => count,
            Curvature::Plain => 1,
        };
        CrossProducts::reserve(n_groups, width)?;
        let part = |part| {
            let (mut loss, mut gradient, mut products) =
                (0.0, Array2::zeros(coefficients.dim()), CrossProducts::new(n_groups, width));
            let (mut slopes, mut chances) = (Vec::new(), vec![0.0; self.n_classes]);
            self.for_blocks(part, |rows, terms| {
                self.log_odds(&mut slopes, terms, rows.len(), coefficients);
                let mut factors = 1.0f64;
                for (index, (row, slopes)) in rows.clone().zip(slopes.chunks_exact_mut(n_others)).enumerate() {
                    let (class, weight) = (self.classes[row] as usize, self.weight(row));
                    if weight == 0.0 {
                        slopes.fill(0.0);
                        continue;
                    }
                    let terms = &terms[index * width..][..width];
                    if let ([odds], Curvature::None | Curvature::Pairs) = (&mut *slopes, curvature) {
                        // The same as below, with one exponential.
                        let sign = 2.0 * class as f64 - 1.0;
                        let (margin, small) = (sign * *odds, (-odds.abs()).exp());
                        let likelier = 1.0 / (1.0 + small);
                        loss -= weight * margin.min(0.0);
                        // One logarithm serves a block of equal weights, unless the term is too small for a product.
                        if self.weights.is_none() && small > 1e-3 {
                            factors *= 1.0 + small;
                        } else {
                            loss += weight * small.ln_1p();
                        }
                        *odds = -sign * weight * likelier * if margin > 0.0 { small } else { 1.0 };
                        if curvature == Curvature::Pairs {
                            products.add(0, weight * small * likelier * likelier, terms, None);
                        }
                        continue;
                    }
                    // Against the row's own class, so that a tiny loss keeps its digits.
                    let own = if class == 0 { 0.0 } else { slopes[class - 1] };
                    chances.iter_mut().zip([0.0].iter().chain(&*slopes)).for_each(|(chance, odds)| *chance = odds - own);
                    loss += weight * softmax(&mut chances);
                    self.add_curvature(&mut products, curvature, row, &chances, terms);
                    chances[class] = 0.0;
                    chances[class] = -chances.iter().sum::<f64>();
                    slopes.iter_mut().zip(&chances[1..]).for_each(|(slope, excess)| *slope = weight * excess);
                }
                loss += self.thinning as f64 * factors.ln();
                match gradient.as_slice_mut().filter(|_| n_others == 1 && width > 0) {
                    Some(gradient) => dispatch!(self.control.instruction_set(), _ => for (&slope, terms) in slopes.iter().zip(terms.chunks_exact(width)) {
                        add_scaled(gradient, slope, terms);
                    }),
                    None => add_product(&mut gradient, by_rows(&slopes, rows.len()).transpose(), by_rows(terms, rows.len())),
                }
            })?;
            Ok(Evaluation { loss, gradient, products: products.finish() })
        };
        let mut all = self.sum(part, |all, part| {
            all.loss += part.loss;
            all.gradient += &part.gradient;
            CrossProducts::merge(&mut all.products, &part.products);
        })?;
        let (penalty, gradient) = self.penalty(coefficients);
        all.loss += penalty;
        all.gradient += &gradient;
        Ok(all)
    }

    #[inline]
    fn add_curvature(
        &self,
        products: &mut CrossProducts,
        curvature: Curvature,
        row: usize,
        chances: &[f64],
        terms: &[f64],
    ) {
        let weight = self.weight(row);
        match curvature {
            Curvature::None => {}
            Curvature::Plain => products.add(0, weight, terms, None),
            Curvature::Pairs => {
                for (pair, (first, second)) in self.pairs().enumerate() {
                    products.add(pair, weight * chances[first] * chances[second], terms, None);
                }
            }
            Curvature::Classes { first, count } => {
                // A row of little curvature is kept by lot, and then counts for those that were not.
                const SURE: f64 = 0.04;
                let lot = (row as f64 * 0.618_033_988_749_895).fract() * SURE;
                for (group, variance) in chances[first..first + count]
                    .iter()
                    .map(|chance| chance * (1.0 - chance))
                    .enumerate()
                {
                    if variance > lot {
                        products.add(group, weight * variance.max(SURE), terms, None);
                    }
                }
            }
        }
    }

    /// The least and the most that `direction` adds to a row's log odds against a rival class. Rivals
    /// that `coefficients` already put `decided` behind do not count towards the least.
    pub(super) fn margins(
        &self,
        direction: &Array2<f64>,
        coefficients: &Array2<f64>,
        decided: f64,
    ) -> Result<(f64, f64)> {
        let part = |part| {
            let (mut least, mut most, mut changes, mut odds) =
                (f64::INFINITY, f64::NEG_INFINITY, Vec::new(), Vec::new());
            self.for_blocks(part, |rows, terms| {
                self.log_odds(&mut changes, terms, rows.len(), direction);
                self.log_odds(&mut odds, terms, rows.len(), coefficients);
                for (index, row) in rows.enumerate().filter(|&(_, row)| self.weight(row) > 0.0) {
                    let own = self.classes[row] as usize;
                    let of = |values: &[f64], class: usize| {
                        if class == 0 {
                            0.0
                        } else {
                            values[index * (self.n_classes - 1) + class - 1]
                        }
                    };
                    for rival in (0..self.n_classes).filter(|&rival| rival != own) {
                        let change = of(&changes, own) - of(&changes, rival);
                        most = most.max(change);
                        if of(&odds, own) - of(&odds, rival) < decided {
                            least = least.min(change);
                        }
                    }
                }
            })?;
            Ok((least, most))
        };
        self.sum(part, |all, part| *all = (all.0.min(part.0), all.1.max(part.1)))
    }

    /// Moves against `step`, halving it until the loss falls. `None` if it never does.
    pub(super) fn descend(
        &self,
        from: &Array2<f64>,
        at: &Evaluation,
        step: &Array2<f64>,
        curvature: Curvature,
    ) -> Result<Option<(Array2<f64>, Evaluation)>> {
        let slope = dot(cells(step), cells(&at.gradient));
        for length in (0..40).map(|halvings| 0.5f64.powi(halvings)) {
            let moved = from - step * length;
            let there = self.evaluate(&moved, curvature)?;
            // Near the optimum, the fall is smaller than the rounding of the loss.
            if there.loss <= at.loss * (1.0 + 1e-13) - 1e-4 * length * slope {
                return Ok(Some((moved, there)));
            }
        }
        Ok(None)
    }
}

/// Where an optimiser stopped.
pub(super) struct Optimum {
    pub(super) coefficients: Array2<f64>,
    pub(super) loss: f64,
    pub(super) n_iterations: usize,
    pub(super) converged: bool,
    /// A direction in which the likelihood rises for ever, if the classes are separated.
    pub(super) escape: Option<Array2<f64>>,
    /// The factorised Hessian, if the optimiser had it.
    pub(super) hessian: Option<crate::algebra::Triangle>,
}
