//! Fits a linear regression.

use faer::{Col, Mat};
use ndarray::Array2;

use super::{Linear, LinearParams, check_l2};
use crate::algebra::{Design, Method, Terms, WeightedRows};
use crate::numeric::{add_scaled, dot, normaliser};
use crate::runtime::parallel;
use crate::{Control, Dataset, Error, Fit, Result};

/// In the units of the shifted and scaled target.
struct Solution {
    coefficients: Vec<f64>,
    aliased: Vec<usize>,
    covariance_root: Option<Array2<f64>>,
    residual: f64,
    /// The sum of squares of the model with no terms but the intercept.
    total: f64,
}

impl Fit for LinearParams {
    type Model = Linear;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Linear> {
        check_l2(self.l2)?;
        let (values, weights) = (data.values("a linear regression")?, data.weights.as_deref());
        let design = Design::new(
            data,
            weights,
            &Terms::main_effects(&data.schema, self.fit_intercept),
            control,
        )?;
        let n_rows = data.n_live_rows();
        let heaviest = weights.map_or(0, crate::model::first_maximum);
        let shift = if self.fit_intercept { values[heaviest] } else { 0.0 };
        let scale = normaliser(
            values
                .iter()
                .enumerate()
                .filter(|(row, _)| data.weight(*row) > 0.0)
                .map(|(_, value)| value),
        );
        let target = |row: usize| values[row] * scale - shift * scale;
        let rows =
            WeightedRows { data, design: &design, weights, target: &target, thinning: 1, control };
        let solution = if self.l2 > 0.0 && design.width() > n_rows {
            wide_ridge(&rows, self.l2)?
        } else {
            least_squares(&rows, self.l2, n_rows)?
        };

        let mut coefficients: Vec<f64> =
            solution.coefficients.iter().map(|value| value / scale).collect();
        coefficients[0] += shift;
        let residual_df = (n_rows + solution.aliased.len()).saturating_sub(design.width());
        Ok(Linear {
            params: self.clone(),
            schema: data.schema.clone(),
            coefficients,
            aliased: solution.aliased,
            covariance_root: solution
                .covariance_root
                .unwrap_or_else(|| Array2::zeros((design.width(), 0))),
            design,
            n_rows,
            sigma: (solution.residual / residual_df as f64).sqrt() / scale,
            unexplained: solution.residual / solution.total,
        })
    }
}

fn least_squares(rows: &WeightedRows<'_>, l2: f64, n_rows: usize) -> Result<Solution> {
    let penalties = rows.design.penalties(l2);
    let factor = rows.factorise(&penalties)?;
    let triangle = &factor.triangle;
    let mut coefficients = triangle.backward(factor.projection.clone());
    if factor.method != Method::Cholesky && l2 == 0.0 {
        // One step of refinement recovers what a nearly perfect fit loses to the target's size.
        let part = |part| {
            let mut slopes = vec![0.0; coefficients.len()];
            rows.for_each(part, |weight, terms, target| {
                add_scaled(&mut slopes, weight * (target - dot(terms, &coefficients)), terms)
            })?;
            Ok(slopes)
        };
        let correction =
            triangle.solve(&rows.sum(part, |sum, other| parallel::add_to(sum, &other))?);
        let is_small = dot(&correction, &correction) <= 1e-12 * dot(&coefficients, &coefficients);
        if is_small {
            parallel::add_to(&mut coefficients, &correction);
        }
    }
    let explained = &factor.projection[usize::from(rows.design.has_intercept())..];
    let penalty: f64 =
        coefficients.iter().zip(&penalties).map(|(value, penalty)| penalty * value * value).sum();
    Ok(Solution {
        aliased: triangle.skipped(),
        covariance_root: (l2 == 0.0 && n_rows > triangle.kept.len()).then(|| triangle.whitener()),
        residual: (factor.residual - penalty).max(0.0),
        total: factor.residual + dot(explained, explained),
        coefficients,
    })
}

/// Ridge with more terms than rows, from the singular values, with nothing as large as terms squared.
fn wide_ridge(rows: &WeightedRows<'_>, l2: f64) -> Result<Solution> {
    let (design, mut matrix) = (rows.design, rows.compressed()?);
    let (width, first) = (design.width(), usize::from(design.has_intercept()));
    let mut means = vec![0.0; width + 1];
    if design.has_intercept() {
        let ones = matrix.col_as_slice(0).to_vec();
        for (column, mean) in means.iter_mut().enumerate().skip(1) {
            *mean = dot(&ones, matrix.col_as_slice(column)) / dot(&ones, &ones);
            add_scaled(matrix.col_as_slice_mut(column), -*mean, &ones);
        }
    }
    // The penalty is on the user's own units.
    let terms = Mat::from_fn(matrix.nrows(), width - first, |row, term| {
        matrix[(row, first + term)] / design.scales[first + term]
    });
    let svd = terms.thin_svd().map_err(|_| {
        Error::Data("X has values too extreme to factorise: scale its columns".to_owned())
    })?;
    let (target, singular) = (matrix.col(width), svd.S().column_vector());
    let along = svd.U().transpose() * target;
    let slopes = svd.V()
        * Col::from_fn(along.nrows(), |index| {
            along[index] * singular[index] / (singular[index].powi(2) + l2)
        });
    let mut coefficients = vec![0.0; first];
    coefficients
        .extend(slopes.iter().zip(&design.scales[first..]).map(|(slope, scale)| slope / scale));
    coefficients[0] += means[width] - dot(&coefficients, &means);
    let residual = (target - &terms * &slopes).squared_norm_l2();
    Ok(Solution {
        coefficients,
        aliased: Vec::new(),
        covariance_root: None,
        residual,
        total: target.squared_norm_l2(),
    })
}
