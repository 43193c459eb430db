//! A factorised least-squares problem.

use ndarray::Array2;

use super::cholesky::Triangle;

pub(crate) struct Factor {
    pub(crate) triangle: Triangle,
    /// See [`Triangle::whitener`].
    pub(crate) whitener: Array2<f64>,
    /// The target's coordinates along the orthogonalised columns that were kept.
    pub(crate) projection: Vec<f64>,
    /// The sum of squares that they leave.
    pub(crate) residual: f64,
    pub(crate) method: Method,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    /// The columns are well conditioned, and the results accurate as they are.
    Cholesky,
    /// Cholesky, where QR would have to expand a large design. A solution needs a step of
    /// refinement, and its residual must be summed from the rows.
    RoughCholesky,
    Qr,
}
