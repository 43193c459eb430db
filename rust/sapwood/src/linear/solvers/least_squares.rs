//! Solves least squares with no lasso penalty, in the way that the design's shape allows.

use faer::{Col, Mat};
use ndarray::{Array2, ArrayView1};

use super::absorption::Absorbed;
use super::preconditioner::StandardUnits;
use super::problem::Problem;
use crate::algebra::{Method, WeightedRows, cells, cells_mut};
use crate::linear::models::predictor::Solution;
use crate::numeric::{add_scaled, dot};
use crate::runtime::parallel;
use crate::{Error, Result};

/// Rows times columns, of a design that is mostly zeros, past which it is not expanded.
const MAX_EXPANDED_CELLS: usize = 1_000_000;
const MAX_CONJUGATE_STEPS: usize = 10_000;
/// About what the steps of a ridge cost for each entry, in the multiplications of a factorisation.
const CONJUGATE_COST: f64 = 3_000.0;
/// Up to this width, aliasing is settled in R's order even if a factor could be absorbed.
const MAX_ORDERED_WIDTH: usize = 2_000;

pub(crate) struct LeastSquares {
    pub(crate) coefficients: Vec<f64>,
    pub(crate) aliased: Vec<usize>,
    /// A root of the inverse of the cross products, if they were factorised.
    pub(crate) whitener: Option<Array2<f64>>,
    /// With this, the inverse also has one over each level's weight on its diagonal.
    pub(crate) absorbed: Option<Absorbed>,
    /// The sum of squares that is left, without the penalty.
    pub(crate) residual: f64,
    /// That of the model with no terms but the intercept.
    pub(crate) total: f64,
    pub(crate) converged: bool,
}

pub(crate) fn solve(problem: &Problem<'_>, rows: &WeightedRows<'_>) -> Result<LeastSquares> {
    let (matrix, width) = (rows.matrix()?, problem.design.width());
    let mut penalties = problem.ridge_penalties()?;
    penalties.resize(width, 0.0);
    if let Some(absorbed) = Absorbed::choose(problem)? {
        let found = absorbed.solve(rows, &penalties)?;
        if found.aliased.is_empty() || width > MAX_ORDERED_WIDTH {
            return Ok(found);
        }
    }
    let is_wide = width > problem.n_rows;
    let is_too_big_to_expand =
        matrix.is_mostly_zero() && width * problem.n_rows > MAX_EXPANDED_CELLS;
    let lacks_norm = is_too_big_to_expand || problem.has_free_terms();
    if (is_wide && lacks_norm) || problem.is_too_wide_to_factorise()? {
        return by_conjugate_gradients(problem, rows);
    } else if is_wide {
        return by_singular_values(problem, rows);
    }
    let n_entries = (matrix.n_all_rows() * matrix.row_size()) as f64;
    if problem.solution == Solution::Penalised
        && is_too_big_to_expand
        && (width as f64).powi(3) > CONJUGATE_COST * n_entries
    {
        let found = by_conjugate_gradients(problem, rows)?;
        if found.converged {
            return Ok(found);
        }
    }
    by_factorising(rows, &penalties)
}

/// The target's mean if there is an intercept, or else zero, and the sum of squares about that.
pub(super) fn about_the_mean(rows: &WeightedRows<'_>) -> Result<(f64, f64)> {
    let sum = |term: &dyn Fn(f64) -> f64| -> f64 {
        let live = (0..rows.data.n_rows()).filter(|&row| rows.weight(row) > 0.0);
        live.map(|row| rows.weight(row) * term((rows.target)(row))).sum()
    };
    let [total, weight] = rows.control.totals(|| [sum(&|target| target), sum(&|_| 1.0)])?;
    let mean = if rows.design.has_intercept() { total / weight } else { 0.0 };
    Ok((mean, rows.control.total(|| sum(&|target| (target - mean).powi(2)))?))
}

/// The residuals' products with each column, and then their sum of squares.
fn residual_sums(rows: &WeightedRows<'_>, coefficients: &[f64]) -> Result<Vec<f64>> {
    let matrix = rows.matrix()?;
    let part = |part| {
        let mut sums = vec![0.0; matrix.width() + 1];
        let mut residuals = Vec::new();
        matrix.for_blocks(part, |range, block| {
            block.multiply(coefficients, 1, &mut residuals);
            for (weighted, row) in residuals.iter_mut().zip(range) {
                let residual =
                    if rows.weight(row) > 0.0 { (rows.target)(row) - *weighted } else { 0.0 };
                *weighted = rows.weight(row) * residual;
                sums[matrix.width()] += *weighted * residual;
            }
            block.add_transposed(&residuals, 1, &mut sums);
        })?;
        Ok(sums)
    };
    matrix
        .sum(matrix.width() / matrix.row_size(), part, |sums, other| parallel::add_to(sums, &other))
}

pub(super) fn by_factorising(rows: &WeightedRows<'_>, penalties: &[f64]) -> Result<LeastSquares> {
    let width = rows.width();
    let factor = rows.factorise(penalties)?;
    let mut coefficients = factor.triangle.backward(factor.projection.clone());
    let penalty: f64 =
        coefficients.iter().zip(penalties).map(|(value, penalty)| penalty * value * value).sum();
    let mut residual = (factor.residual - penalty).max(0.0);
    let is_rough = factor.method == Method::RoughCholesky;
    if is_rough || (factor.method == Method::Qr && penalty == 0.0) {
        // One step of refinement recovers what a nearly perfect fit loses to the target's size.
        let mut slopes = residual_sums(rows, &coefficients)?;
        (0..width).for_each(|column| slopes[column] -= penalties[column] * coefficients[column]);
        let correction = factor.triangle.solve(&slopes);
        if is_rough || dot(&correction, &correction) <= 1e-12 * dot(&coefficients, &coefficients) {
            parallel::add_to(&mut coefficients, &correction);
        }
        if is_rough {
            residual = residual_sums(rows, &coefficients)?[width];
        }
    }
    let explained = factor.projection.get(rows.design.has_intercept().into()..).unwrap_or(&[]);
    Ok(LeastSquares {
        coefficients,
        aliased: factor.triangle.skipped(),
        residual,
        total: factor.residual + dot(explained, explained),
        whitener: Some(factor.whitener),
        absorbed: None,
        converged: true,
    })
}

/// For more terms than rows, with nothing as large as terms squared.
fn by_singular_values(problem: &Problem<'_>, rows: &WeightedRows<'_>) -> Result<LeastSquares> {
    let (design, l2) = (&problem.design, problem.options.l2.fixed());
    let (width, first) = (design.width(), usize::from(design.has_intercept()));
    let mut matrix = rows.compressed()?;
    let mut means = vec![0.0; width + 1];
    if design.has_intercept() {
        let ones = matrix.col_as_slice(0).to_vec();
        for (column, mean) in means.iter_mut().enumerate().skip(1) {
            *mean = dot(&ones, matrix.col_as_slice(column)) / dot(&ones, &ones);
            add_scaled(matrix.col_as_slice_mut(column), -*mean, &ones);
        }
    }
    // In these units, all coefficients count alike towards the norm.
    let units = if l2 > 0.0 {
        problem.penalty_units(problem.weights)?.l2
    } else {
        StandardUnits::new(&rows.matrix()?, rows.weights)?
            .mean_squares
            .iter()
            .map(|square| square.sqrt())
            .collect()
    };
    let per_unit = |column: usize| if units[column] > 0.0 { 1.0 / units[column] } else { 0.0 };
    let terms = Mat::from_fn(matrix.nrows(), width - first, |row, term| {
        matrix[(row, first + term)] * per_unit(first + term)
    });
    let svd = terms.thin_svd().map_err(|_| {
        Error::Data("X has values too extreme to factorise: scale its columns".to_owned())
    })?;
    let (target, singular) = (matrix.col(width), svd.S().column_vector());
    // As with an aliased column, a direction this short is taken to be the data's rounding.
    let floor = if l2 > 0.0 { 0.0 } else { 1e-8 * singular[0] };
    let along = svd.U().transpose() * target;
    let shrunk = |index: usize| {
        if singular[index] > floor {
            along[index] * singular[index] / (singular[index].powi(2) + l2)
        } else {
            0.0
        }
    };
    let slopes = svd.V() * Col::from_fn(along.nrows(), shrunk);
    let mut coefficients = vec![0.0; first];
    coefficients.extend(slopes.iter().zip(first..).map(|(slope, column)| slope * per_unit(column)));
    coefficients[0] += means[width] - dot(&coefficients, &means);
    Ok(LeastSquares {
        coefficients,
        aliased: Vec::new(),
        whitener: None,
        absorbed: None,
        residual: (target - &terms * &slopes).squared_norm_l2(),
        total: target.squared_norm_l2(),
        converged: true,
    })
}

/// For a wide design that is mostly zeros, in time and memory that follow its entries.
fn by_conjugate_gradients(problem: &Problem<'_>, rows: &WeightedRows<'_>) -> Result<LeastSquares> {
    let (matrix, width) = (rows.matrix()?, problem.design.width());
    let penalties = problem.ridge_penalties()?;
    let units = StandardUnits::new(&matrix, rows.weights)?;
    let total_weight = matrix.total_weight(rows.weights)?;
    let mut coefficients = vec![0.0; width];
    coefficients[0] = about_the_mean(rows)?.0;
    let sums = residual_sums(rows, &coefficients)?;
    let total = sums[width];
    let mut pulls = ArrayView1::from(&sums[..width]).insert_axis(ndarray::Axis(1)).to_owned();
    let mut direction = vec![0.0; width];
    let mut last_gain = f64::INFINITY;
    let mut converged = false;
    problem.control.begin(300);
    for _ in 0..MAX_CONJUGATE_STEPS {
        problem.control.advance(1)?;
        let steps = units.solve(&pulls, total_weight, &penalties);
        let gain = dot(cells(&steps), cells(&pulls));
        // Ten digits of the fitted values. Much further, and aliased columns would amplify rounding.
        converged = gain <= 1e-20 * total;
        if converged || !gain.is_finite() {
            break;
        }
        direction
            .iter_mut()
            .zip(&steps)
            .for_each(|(old, step)| *old = step + *old * gain / last_gain);
        last_gain = gain;
        let mut bends = matrix.column_sums(1, |range, block, changes, sums| {
            block.multiply(&direction, 1, changes);
            changes.iter_mut().zip(range).for_each(|(change, row)| *change *= rows.weight(row));
            block.add_transposed(changes, 1, sums);
        })?;
        bends
            .iter_mut()
            .zip(penalties.iter().zip(&direction))
            .for_each(|(bend, (penalty, step))| *bend += penalty * step);
        let length = gain / dot(&direction, &bends);
        add_scaled(&mut coefficients, length, &direction);
        add_scaled(cells_mut(&mut pulls), -length, &bends);
    }
    let residual = residual_sums(rows, &coefficients)?[width];
    if !residual.is_finite() {
        return Err(Error::Data(
            "X has values so far from the rest that their squares overflow: check it for outliers"
                .to_owned(),
        ));
    }
    Ok(LeastSquares {
        coefficients,
        aliased: Vec::new(),
        whitener: None,
        absorbed: None,
        residual,
        total,
        converged,
    })
}
