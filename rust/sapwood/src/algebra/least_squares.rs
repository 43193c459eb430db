//! Factorises a weighted design: by Cholesky where that loses few digits, and otherwise by QR.

use std::ops::Range;

use faer::Mat;
use ndarray::{Array2, ArrayView1, s};

use super::cholesky::Triangle;
use super::design::Design;
use super::design_matrix::{Basis, DesignMatrix, task_rows};
use super::factor::{Factor, Method};
use super::matrix::{by_rows, cells, view};
use super::qr;
use crate::error::ensure;
use crate::numeric::dot;
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Result};

/// Cholesky loses about this factor in accuracy, at most, where it is used.
pub(crate) const MOST_INFLATION: f64 = 1e5;
/// The same where QR would have to expand many rows of dummies, whose sums lose little to rounding.
const MOST_ROUGH_INFLATION: f64 = 1e9;
/// There, the rows decide on each column of which the earlier ones leave less than this share of the
/// sum of squares. It is well above the rounding of a pivot.
const DOUBTFUL: f64 = 1e-7;
/// Rows times columns squared: about a tenth of a second of QR.
const DEAR_QR: f64 = 1e9;

/// The rows of a design, each with a weight and a target.
#[derive(Clone, Copy)]
pub(crate) struct WeightedRows<'a> {
    pub(crate) data: &'a Dataset<'a>,
    pub(crate) design: &'a Design,
    pub(crate) basis: Option<&'a Basis>,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) target: &'a (dyn Fn(usize) -> f64 + Sync),
    /// Only one block of rows in so many is read.
    pub(crate) thinning: usize,
    pub(crate) control: &'a Control,
}

impl<'a> WeightedRows<'a> {
    pub(crate) fn matrix(&self) -> Result<DesignMatrix<'a>> {
        let matrix =
            DesignMatrix::new(self.design, &self.data.features, &self.data.schema, self.control)?;
        Ok(matrix.in_basis(self.basis).thinned(self.thinning))
    }

    pub(crate) fn width(&self) -> usize {
        self.basis.map_or(self.design.width(), |basis| basis.combinations.ncols())
    }

    #[inline]
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Calls `visit(weight, terms, target)` for each row, expanded.
    pub(crate) fn for_each(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(f64, &[f64], f64),
    ) -> Result<()> {
        let mut buffer = Vec::new();
        self.matrix()?.for_blocks(rows.clone(), |rows, block| {
            for (index, row) in rows.enumerate() {
                visit(self.weight(row), block.expand_row(index, &mut buffer), (self.target)(row));
            }
        })?;
        self.control.advance(rows.len())
    }

    /// At most `at_once` parts are under way.
    pub(crate) fn sum<T: Send>(
        &self,
        at_once: usize,
        part: impl Fn(Range<usize>) -> Result<T> + Sync,
        add: impl Fn(&mut T, T) + Sync,
    ) -> Result<T> {
        let n_rows = self.data.n_rows();
        self.control.begin(n_rows);
        parallel::sum_rows_within(at_once, 0..n_rows, task_rows(n_rows, self.width()), &part, &add)
    }

    /// `penalties` is added to the diagonal of the cross products.
    pub(crate) fn factorise(&self, penalties: &[f64]) -> Result<Factor> {
        let (design, width) = (self.design, self.width());
        let matrix = self.matrix()?;
        let total_weight = matrix.total_weight(self.weights)?;
        // Values are rounded at their own size, which the shift hides.
        let noise = |column: usize, length: f64| {
            let hidden =
                || (design.shifts[column] * design.scales[column]).abs() * total_weight.sqrt();
            match self.basis {
                Some(basis) => {
                    basis.floors.get(column).copied().unwrap_or(0.0) + 2.0 * f64::EPSILON * length
                }
                None => 2.0 * f64::EPSILON * (hidden() + length),
            }
        };
        if width < matrix.n_all_rows()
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
        let (matrix, width) = (self.matrix()?, self.width());
        self.control.begin(matrix.n_rows());
        let (mut products, with_target) =
            self.normal_equations(|n_rows| self.control.advance(n_rows))?;
        products.diag_mut().scaled_add(1.0, &ArrayView1::from(penalties));
        let squares = products.diag();
        let is_qr_dear = matrix.is_mostly_zero()
            && matrix.n_all_rows() as f64 * (width as f64).powi(2) > DEAR_QR;
        let min_share = if is_qr_dear { DOUBTFUL } else { 1.0 / MOST_INFLATION };
        let floor =
            |column: usize| (squares[column] * min_share).max((8.0 * noise(column, 0.0)).powi(2));
        let triangle = Triangle::cholesky(&products, width, floor, self.control)?;
        let mut projection: Vec<f64> =
            triangle.kept.iter().map(|&column| with_target[column]).collect();
        triangle.forward(&mut projection);
        let residual = with_target[width] - dot(&projection, &projection);
        let whitener = triangle.whitener(self.control)?;
        let mut doubtful = triangle.skipped();
        doubtful.retain(|&column| squares[column] != 0.0);

        let is_within = |inflation| Triangle::inflated(&whitener, squares, inflation).is_none();
        let method = if doubtful.is_empty()
            && residual * MOST_INFLATION >= with_target[width]
            && is_within(MOST_INFLATION)
        {
            Method::Cholesky
        } else if is_qr_dear
            && is_within(MOST_ROUGH_INFLATION)
            && doubtful.iter().all(|&column| penalties[column] == 0.0)
            && self.are_aliased(&doubtful, &triangle, &products, noise)?
        {
            Method::RoughCholesky
        } else {
            return Ok(None);
        };
        Ok(Some(Factor { triangle, whitener, projection, residual, method }))
    }

    /// The columns' cross products; and the target's, with each column and then with itself.
    /// `advance` is told of the rows that have been read.
    pub(crate) fn normal_equations(
        &self,
        advance: impl Fn(usize) -> Result<()> + Sync,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        let matrix = self.matrix()?;
        let width = matrix.width();
        let (mut products, with_target) = matrix.cross_products(
            1,
            |part, products| {
                let mut sums = vec![0.0; width + 1];
                let mut weights = Vec::new();
                matrix.for_blocks(part.clone(), |rows, block| {
                    weights.clear();
                    weights.extend(rows.clone().map(|row| self.weight(row)));
                    products.add(block, &weights);
                    for (weight, row) in weights.iter_mut().zip(rows).filter(|pair| *pair.0 > 0.0) {
                        let target = (self.target)(row);
                        *weight *= target;
                        sums[width] += *weight * target;
                    }
                    block.add_transposed(&weights, 1, &mut sums);
                })?;
                advance(part.len())?;
                Ok(sums)
            },
            |sums, other| parallel::add_to(sums, &other),
        )?;
        Ok((products.swap_remove(0), with_target))
    }

    /// Whether earlier columns determine each of `columns`, by the test of QR: their residuals are
    /// summed from the rows, where the cross products would have lost them to rounding.
    fn are_aliased(
        &self,
        columns: &[usize],
        triangle: &Triangle,
        products: &Array2<f64>,
        noise: impl Fn(usize, f64) -> f64,
    ) -> Result<bool> {
        let matrix = self.matrix()?;
        for columns in columns.chunks(64) {
            let mut contrasts = Array2::zeros((matrix.width(), columns.len()));
            for (index, &column) in columns.iter().enumerate() {
                let mut coordinates: Vec<f64> =
                    triangle.kept.iter().map(|&other| products[[column, other]]).collect();
                triangle.forward(&mut coordinates);
                coordinates[triangle.kept.partition_point(|&other| other < column)..].fill(0.0);
                let mut slopes = triangle.backward(coordinates);
                slopes[column] = -1.0;
                contrasts.slice_mut(s![.., index]).assign(&ArrayView1::from(&slopes));
            }
            let part = |part| {
                let mut squares = vec![0.0; columns.len()];
                let mut residuals = Vec::new();
                matrix.for_blocks(part, |rows, block| {
                    block.multiply(cells(&contrasts), columns.len(), &mut residuals);
                    for (row, residuals) in rows.zip(residuals.chunks_exact(columns.len())) {
                        let weight = self.weight(row);
                        squares
                            .iter_mut()
                            .zip(residuals)
                            .for_each(|(sum, left)| *sum += weight * left * left);
                    }
                })?;
                Ok(squares)
            };
            let squares = matrix.sum(0, part, |sums, other| parallel::add_to(sums, &other))?;
            let is_aliased = |(&column, left): (&usize, &f64)| {
                let length = products[[column, column]].sqrt();
                left.sqrt() <= (qr::ALIASED * length).max(noise(column, length))
            };
            if !columns.iter().zip(&squares).all(is_aliased) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A matrix of no more rows than columns, with the cross products of the terms and the target.
    pub(crate) fn compressed(&self) -> Result<Mat<f64>> {
        let width = self.width() + 1;
        let batch = (2 * width).max(1024);
        let bytes = 32.0 * (batch + width).min(self.data.n_rows()) as f64 * width as f64;
        memory::reserve(bytes, || format!("factorising {width} columns"))?;
        let at_once = memory::affordable_tasks(usize::MAX, 0.0, bytes);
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
        let stack = |matrix: &mut Mat<f64>, other: Mat<f64>| {
            *matrix = qr::stack(matrix.as_ref(), other.as_ref())
        };
        let by_row = |matrix: Mat<f64>| Array2::from_shape_fn(matrix.shape(), |at| matrix[at]);
        let add = |all: &mut Array2<f64>, part: Array2<f64>| {
            *all = by_row(qr::stack(view(all), view(&part)))
        };
        let matrix =
            view(&self.control.across(|| self.sum(at_once, part, stack).map(by_row), add)?)
                .to_owned();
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
