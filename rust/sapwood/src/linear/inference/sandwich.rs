//! Robust and clustered covariances, as R's sandwich package gives them.
//!
//! A row's *score* is its part of the gradient. The *meat* is the sum of the outer products of the
//! clusters' scores, where a row is its own cluster unless groups are given.

use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use ndarray::Array2;

use crate::Result;
use crate::algebra::{Block, CrossProducts, Triangle, cells, large_product, product, view};
use crate::error::ensure;
use crate::linear::families::response::{Derivatives, Response};
use crate::linear::solvers::likelihood::Likelihood;
use crate::numeric::{add_scaled, dot};
use crate::runtime::parallel;

/// A row whose leverage is this near 1 decides a coefficient alone, and has no residual to learn from.
const FULL_LEVERAGE: f64 = 1e-8;

#[derive(Clone, Copy)]
pub(crate) enum Meat<'a> {
    /// Each row counts as so many independent ones, or as one.
    Hc1 {
        repeats: Option<&'a [f64]>,
    },
    /// `dispersion` stands in for the squared residual of a row of full leverage.
    Hc3 {
        dispersion: f64,
    },
    Clusters(&'a [u32]),
}

pub(crate) struct Sandwich<'a> {
    pub(crate) likelihood: &'a Likelihood<'a>,
    pub(crate) coefficients: &'a Array2<f64>,
    /// A root of the inverse of the expected Hessian.
    pub(crate) bread: &'a Array2<f64>,
    pub(crate) meat: Meat<'a>,
}

/// The rows of positive weight, cluster after cluster.
struct Clusters {
    rows: Vec<usize>,
    /// Where each begins, and where the last ends.
    starts: Vec<usize>,
}

impl Sandwich<'_> {
    /// A root of the covariance, and the number of clusters.
    pub(crate) fn root(&self) -> Result<(Array2<f64>, usize)> {
        let clusters = self.clusters();
        let n_clusters = clusters.starts.len() - 1;
        ensure!(
            n_clusters > 1,
            Data,
            "clustered standard errors need at least 2 groups, but there is only 1"
        );
        let side = self.bread.nrows();
        CrossProducts::reserve(1, side)?;
        // A task's own matrix is dear to make, so a wide one is shared among few.
        let per_task = n_clusters.div_ceil((4_000_000 / (side * side)).clamp(2, 32));
        let part = |part| self.sum_part(&clusters, part);
        let meat =
            parallel::sum_rows(0..n_clusters, per_task, &part, &|sum, other| *sum += &other)?;

        let (bread, control) = (view(self.bread), self.likelihood.matrix.control);
        let mut middle = large_product(
            bread.transpose(),
            view(&large_product(view(&meat), bread, control)?),
            control,
        )?;
        middle *= self.correction(clusters.rows.len() as f64, n_clusters as f64);
        // With fewer clusters than terms it is singular, and rounding could make a pivot negative.
        middle.diag_mut().mapv_inplace(|square| square.max(0.0) * (1.0 + 1e-12));
        let jitter =
            1e-14 * middle.diag().fold(f64::MIN_POSITIVE, |max: f64, square| max.max(*square));
        middle.diag_mut().mapv_inplace(|square| square + jitter);
        let triangle = Triangle::cholesky(&middle, middle.nrows(), |_| 0.0, control)?;
        let root = if triangle.kept.len() == middle.nrows() {
            large_product(bread, triangle.root(), control)?
        } else {
            let root = large_product(view(&middle), view(&triangle.whitener(control)?), control)?;
            large_product(bread, view(&root), control)?
        };
        Ok((root, n_clusters))
    }

    fn correction(&self, n_rows: f64, n_clusters: f64) -> f64 {
        // Each equation has residuals of its own.
        let rank = (self.bread.ncols() / self.likelihood.response.equations().len()) as f64;
        let for_clusters = n_clusters / (n_clusters - 1.0);
        match (self.meat, self.likelihood.response) {
            (Meat::Hc1 { .. }, _) => n_rows / (n_rows - rank),
            (Meat::Hc3 { .. }, _) => 1.0,
            (Meat::Clusters(_), Response::Gaussian(_)) => {
                for_clusters * (n_rows - 1.0) / (n_rows - rank)
            }
            (Meat::Clusters(_), _) => for_clusters,
        }
    }

    fn clusters(&self) -> Clusters {
        let is_live = |row: &usize| self.likelihood.weight(*row) > 0.0;
        let mut rows: Vec<usize> = (0..self.likelihood.matrix.n_rows()).filter(is_live).collect();
        let Meat::Clusters(groups) = self.meat else {
            return Clusters { starts: (0..=rows.len()).collect(), rows };
        };
        rows.sort_by_key(|&row| groups[row]);
        let mut starts = vec![0];
        for cluster in rows.chunk_by(|&a, &b| groups[a] == groups[b]) {
            starts.push(starts[starts.len() - 1] + cluster.len());
        }
        Clusters { rows, starts }
    }

    fn sum_part(&self, clusters: &Clusters, part: Range<usize>) -> Result<Array2<f64>> {
        let Likelihood { matrix, response, offsets, .. } = *self.likelihood;
        let n_outputs = response.n_outputs();
        let mut sums = OuterProducts::new(self.bread.nrows());
        let mut block = matrix.block();
        let mut found = Derivatives::default();
        let mut predictors = Vec::new();
        let mut ends = clusters.starts[part.start + 1..].iter().peekable();
        for places in parallel::blocks(
            clusters.starts[part.start]..clusters.starts[part.end],
            matrix.block_rows(),
        ) {
            let rows = &clusters.rows[places.clone()];
            matrix.read_listed(rows, &mut block)?;
            block.multiply(cells(self.coefficients), n_outputs, &mut predictors);
            if let Some(offsets) = offsets {
                predictors
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(predictor, &row)| *predictor += offsets[row]);
            }
            response.of_rows(rows).derive(
                0..rows.len(),
                &predictors,
                &mut found,
                matrix.control.instruction_set(),
            );
            response.expect(&mut found);
            self.adjust(rows, &block, &mut found);
            for (index, (place, slopes)) in
                places.zip(found.slopes.chunks_exact(n_outputs)).enumerate()
            {
                for (equation, slope) in slopes[response.equations()].iter().enumerate() {
                    let first = equation * matrix.width();
                    block.for_each_entry(index, |column, value| {
                        sums.add(first + column, slope * value)
                    });
                }
                if ends.next_if(|&&end| end == place + 1).is_some() {
                    sums.end_cluster();
                }
            }
        }
        Ok(sums.finish())
    }

    /// Turns the slopes into what multiplies each row in its score.
    fn adjust(&self, rows: &[usize], block: &Block<'_>, found: &mut Derivatives) {
        let n_outputs = self.likelihood.response.n_outputs();
        let rank = self.bread.ncols();
        let mut white = Vec::new();
        if matches!(self.meat, Meat::Hc3 { .. }) && n_outputs == 1 {
            block.multiply(cells(self.bread), rank, &mut white);
        }
        let derivatives =
            found.slopes.chunks_exact_mut(n_outputs).zip(found.curvatures.chunks_exact(n_outputs));
        for (index, (&row, (slopes, curvatures))) in rows.iter().zip(derivatives).enumerate() {
            let weight = self.likelihood.weight(row);
            slopes.iter_mut().for_each(|slope| *slope *= weight);
            match self.meat {
                Meat::Hc1 { repeats: Some(repeats) } => {
                    slopes.iter_mut().for_each(|slope| *slope /= repeats[row].sqrt())
                }
                Meat::Hc3 { dispersion } if n_outputs == 1 => {
                    let white = &white[index * rank..][..rank];
                    let left = 1.0 - weight * curvatures[0] * dot(white, white);
                    slopes[0] = if left > FULL_LEVERAGE {
                        slopes[0] / left
                    } else {
                        (dispersion * weight * curvatures[0]).sqrt()
                    };
                }
                Meat::Hc3 { .. } => {
                    self.leave_out(block, index, weight, &curvatures[1..], &mut slopes[1..])
                }
                _ => {}
            }
        }
    }

    /// HC3 for several classes, where a row's leverage is a matrix. A row of full leverage would be
    /// separated, so that there is none here.
    fn leave_out(
        &self,
        block: &Block<'_>,
        index: usize,
        weight: f64,
        chances: &[f64],
        slopes: &mut [f64],
    ) {
        let (side, width, rank) =
            (chances.len(), self.likelihood.matrix.width(), self.bread.ncols());
        let mut white = Array2::zeros((side, rank));
        for (equation, mut white) in white.rows_mut().into_iter().enumerate() {
            let white = white.as_slice_mut().expect("a new matrix is row-major");
            let bread = &cells(self.bread)[equation * width * rank..];
            block.for_each_entry(index, |column, value| {
                add_scaled(white, value, &bread[column * rank..])
            });
        }
        let variance =
            Mat::from_fn(side, side, |a, b| weight * chances[a] * (f64::from(a == b) - chances[b]));
        let spread = product(view(&white), view(&white).transpose());
        let leverage = product(variance.as_ref(), view(&spread));
        let left = Mat::from_fn(side, side, |a, b| f64::from(a == b) - leverage[[a, b]]);
        let solved = left.partial_piv_lu().solve(Col::from_fn(side, |equation| slopes[equation]));
        slopes.iter_mut().zip(solved.iter()).for_each(|(slope, solved)| *slope = *solved);
    }
}

/// Sums the outer products of scores, in time that follows their entries.
struct OuterProducts {
    /// The current cluster's score, and where that may not be zero.
    score: Vec<f64>,
    touched: Vec<usize>,
    is_touched: Vec<bool>,
    of_dense: CrossProducts,
    /// Only the lower triangle.
    of_sparse: Array2<f64>,
}

impl OuterProducts {
    fn new(side: usize) -> Self {
        Self {
            score: vec![0.0; side],
            touched: Vec::new(),
            is_touched: vec![false; side],
            of_dense: CrossProducts::new(1, side),
            of_sparse: Array2::zeros((side, side)),
        }
    }

    #[inline]
    fn add(&mut self, place: usize, value: f64) {
        self.score[place] += value;
        if !std::mem::replace(&mut self.is_touched[place], true) {
            self.touched.push(place);
        }
    }

    fn end_cluster(&mut self) {
        // A matrix product is some thirty times as quick for each pair.
        if 6 * self.touched.len() > self.score.len() {
            self.of_dense.add(0, 1.0, &self.score, None);
        } else {
            self.touched.sort_unstable();
            for (index, &first) in self.touched.iter().enumerate() {
                for &second in &self.touched[..=index] {
                    self.of_sparse[[first, second]] += self.score[first] * self.score[second];
                }
            }
        }
        for place in self.touched.drain(..) {
            self.score[place] = 0.0;
            self.is_touched[place] = false;
        }
    }

    fn finish(self) -> Array2<f64> {
        let mut sums = self.of_dense.finish().swap_remove(0);
        for ((first, second), &sum) in self.of_sparse.indexed_iter().filter(|pair| *pair.1 != 0.0) {
            sums[[first, second]] += sum;
            sums[[second, first]] = sums[[first, second]];
        }
        sums
    }
}
