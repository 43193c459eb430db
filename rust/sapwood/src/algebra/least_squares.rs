//! Factorises a weighted design: by Cholesky where that loses few digits, and otherwise by QR.

use std::ops::Range;

use faer::Mat;
use ndarray::Array2;

use super::{CrossProducts, Design, Scratch, Triangle, by_rows, qr, task_rows};
use crate::error::ensure;
use crate::numeric::dot;
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Result};

/// Cholesky loses about this factor in accuracy, at most, where it is used.
pub(crate) const MOST_INFLATION: f64 = 1e5;

/// The rows of a design, each with a weight and a target.
#[derive(Clone, Copy)]
pub(crate) struct WeightedRows<'a> {
    pub(crate) data: &'a Dataset<'a>,
    pub(crate) design: &'a Design,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) target: &'a (dyn Fn(usize) -> f64 + Sync),
    /// Only one block of rows in so many is read.
    pub(crate) thinning: usize,
    pub(crate) control: &'a Control,
}

pub(crate) struct Factor {
    pub(crate) triangle: Triangle,
    /// The target's coordinates along the orthogonalised columns that were kept.
    pub(crate) projection: Vec<f64>,
    /// The sum of squares that they leave.
    pub(crate) residual: f64,
    pub(crate) is_well_conditioned: bool,
}

impl WeightedRows<'_> {
    /// Calls `visit(weight, terms, target)` for each row.
    pub(crate) fn for_each(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(f64, &[f64], f64),
    ) -> Result<()> {
        let (mut scratch, width) = (Scratch::default(), self.design.width());
        for block in parallel::blocks(rows, self.design.block_rows()).step_by(self.thinning) {
            let terms = self.design.rows(
                &self.data.features,
                &self.data.schema,
                block.clone(),
                &mut scratch,
                self.control,
            )?;
            for (index, row) in block.clone().enumerate() {
                visit(
                    self.weights.map_or(1.0, |weights| weights[row]),
                    &terms[index * width..][..width],
                    (self.target)(row),
                );
            }
            self.control.advance(block.len())?;
        }
        Ok(())
    }

    pub(crate) fn sum<T: Send>(
        &self,
        part: impl Fn(Range<usize>) -> Result<T> + Sync,
        add: impl Fn(&mut T, T) + Sync,
    ) -> Result<T> {
        let n_rows = self.data.n_rows();
        self.control.begin(n_rows);
        parallel::sum_rows(0..n_rows, task_rows(n_rows, self.design.width()), &part, &add)
    }

    /// `penalties` is added to the diagonal of the cross products.
    pub(crate) fn factorise(&self, penalties: &[f64]) -> Result<Factor> {
        let (design, width) = (self.design, self.design.width());
        let total_weight =
            self.weights.map_or(self.data.n_rows() as f64, |weights| weights.iter().sum());
        // Values are rounded at their own size, which the shift hides.
        let noise = |column: usize, length: f64| {
            2.0 * f64::EPSILON
                * ((design.shifts[column] * design.scales[column]).abs() * total_weight.sqrt()
                    + length)
        };
        if width < self.data.n_rows()
            && let Some(factor) = self.by_cholesky(penalties, noise)?
        {
            return Ok(factor);
        }
        let mut matrix = self.compressed()?;
        if penalties.iter().any(|&penalty| penalty > 0.0) {
            let ridge = Mat::from_fn(width, width + 1, |row, column| {
                if row == column { penalties[row].sqrt() } else { 0.0 }
            });
            matrix = qr::stack(matrix.as_ref(), ridge.as_ref());
        }
        qr::factorise(&matrix, noise, self.control)
    }

    fn by_cholesky(
        &self,
        penalties: &[f64],
        noise: impl Fn(usize, f64) -> f64,
    ) -> Result<Option<Factor>> {
        let width = self.design.width();
        CrossProducts::reserve(1, width + 1)?;
        let part = |rows| {
            let mut products = CrossProducts::new(1, width + 1);
            self.for_each(rows, |weight, terms, target| {
                products.add(0, weight, terms, Some(target))
            })?;
            Ok(products.finish().swap_remove(0))
        };
        let mut products: Array2<f64> = self.sum(part, |sum, other| *sum += &other)?;
        products
            .diag_mut()
            .iter_mut()
            .zip(penalties)
            .for_each(|(square, penalty)| *square += penalty);
        let squares = products.diag();
        let floor = |column: usize| {
            (squares[column] / MOST_INFLATION).max((8.0 * noise(column, 0.0)).powi(2))
        };
        let triangle = Triangle::cholesky(&products, width, floor, self.control)?;
        let mut projection: Vec<f64> =
            triangle.kept.iter().map(|&column| products[[width, column]]).collect();
        triangle.forward(&mut projection);
        let residual = squares[width] - dot(&projection, &projection);
        let is_accurate = triangle.skipped().iter().all(|&column| squares[column] == 0.0)
            && residual * MOST_INFLATION >= squares[width]
            && Triangle::inflated(&triangle.whitener(), squares, MOST_INFLATION).is_none();
        Ok(is_accurate.then_some(Factor {
            triangle,
            projection,
            residual,
            is_well_conditioned: true,
        }))
    }

    /// A matrix of no more rows than columns, with the cross products of the terms and the target.
    pub(crate) fn compressed(&self) -> Result<Mat<f64>> {
        let width = self.design.width() + 1;
        let batch = (2 * width).max(1024);
        let bytes = 32.0 * (batch + width).min(self.data.n_rows()) as f64 * width as f64;
        memory::reserve(bytes * rayon::current_num_threads() as f64, || {
            format!("factorising {width} columns")
        })?;
        let part = |part| {
            let (mut matrix, mut cells) = (Mat::zeros(0, width), Vec::new());
            for rows in parallel::blocks(part, batch) {
                cells.clear();
                self.for_each(rows, |weight, terms, target| {
                    if weight > 0.0 {
                        cells.extend(
                            terms.iter().chain([&target]).map(|value| value * weight.sqrt()),
                        );
                    }
                })?;
                if !cells.is_empty() {
                    matrix = qr::stack(matrix.as_ref(), by_rows(&cells, cells.len() / width));
                }
            }
            Ok(matrix)
        };
        let matrix =
            self.sum(part, |matrix, other| *matrix = qr::stack(matrix.as_ref(), other.as_ref()))?;
        let fits = (0..width).all(|column| {
            dot(matrix.col_as_slice(column), matrix.col_as_slice(column)).is_finite()
        });
        ensure!(
            fits,
            Data,
            "X has values so far from the rest that their squares overflow: check it for outliers"
        );
        Ok(matrix)
    }
}
