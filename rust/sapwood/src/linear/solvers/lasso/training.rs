//! The rows that one path is fitted to: all of them, or one fold's.

use ndarray::Array2;

use super::columns::Columns;
use crate::Result;
use crate::algebra::{Triangle, WeightedRows, product, view};
use crate::linear::families::Response;
use crate::linear::solvers::least_squares::about_the_mean;
use crate::linear::solvers::problem::{PenaltyUnits, Problem};
use crate::numeric::dot;

/// The widest design that is worth compressing; a sweep then costs its square.
const MAX_COMPRESSED_WIDTH: usize = 2_000;

/// What all folds share.
pub(super) struct Source<'a> {
    pub(super) problem: &'a Problem<'a>,
    /// Those that share a penalty: one, or for one versus the rest, one for each class.
    pub(super) responses: &'a [Response],
    /// `None` if each fold compresses its rows.
    columns: Option<Columns>,
}

pub(super) struct Training<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) weights: Option<&'a [f64]>,
    pub(super) units: PenaltyUnits,
    /// What a path's ridge penalty is divided by. For least squares it is the target's standard
    /// deviation, as in glmnet, so that the path does not depend on the target's units.
    target_spread: f64,
    /// Of the whole weight. Penalties shrink with it, so that each is the same for a row in every fold.
    pub(super) share: f64,
    compressed: Option<Compressed>,
}

/// Least squares depends on the rows only through their cross products, which as many rows as there
/// are columns can have too.
struct Compressed {
    columns: Columns,
    response: Response,
    /// What no coefficients could remove.
    loss: f64,
}

/// What a solver reads.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub(super) columns: &'a Columns,
    pub(super) response: &'a Response,
    pub(super) weights: Option<&'a [f64]>,
    pub(super) offsets: Option<&'a [f64]>,
    /// To be added to theirs.
    pub(super) other_loss: f64,
}

impl<'a> Source<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, responses: &'a [Response]) -> Result<Self> {
        let matrix = problem.matrix()?;
        let width = matrix.width();
        // A sparse entry costs several dense ones.
        let is_tall = width <= MAX_COMPRESSED_WIDTH.min(problem.n_rows / 2)
            && width * width <= 2 * problem.n_rows * matrix.row_size();
        if is_tall && responses[0].is_least_squares() {
            return Ok(Self { problem, responses, columns: None });
        }
        let mut columns = Columns::new(&matrix, problem.weights)?;
        if problem.design.has_intercept() {
            columns.centre(problem.weights);
        }
        columns.add_screen();
        Ok(Self { problem, responses, columns: Some(columns) })
    }

    pub(super) fn total_weight(&self, weights: Option<&[f64]>) -> f64 {
        self.responses[0].total(weights, |_| 1.0)
    }

    pub(super) fn training(&'a self, weights: Option<&'a [f64]>) -> Result<Training<'a>> {
        let values = self.responses[0].as_least_squares();
        let to_compress = values.filter(|_| self.columns.is_none());
        let compressed = to_compress.map(|values| self.compress(values, weights)).transpose()?;
        let spread = |values: &[f64]| {
            let target = |row: usize| values[row];
            let squares =
                about_the_mean(&WeightedRows { weights, ..self.problem.rows(&target) })?.1;
            Ok::<_, crate::Error>((squares / self.total_weight(weights)).sqrt())
        };
        Ok(Training {
            source: self,
            weights,
            units: self.problem.penalty_units(weights)?,
            target_spread: values
                .map(spread)
                .transpose()?
                .filter(|&spread| spread > 0.0)
                .unwrap_or(1.0),
            share: self.total_weight(weights) / self.total_weight(self.problem.weights),
            compressed,
        })
    }

    fn compress(&self, values: &[f64], weights: Option<&[f64]>) -> Result<Compressed> {
        let Problem { design, control, .. } = self.problem;
        let target = |row: usize| values[row];
        let rows = WeightedRows { weights, ..self.problem.rows(&target) };
        let (products, with_target) = rows.normal_equations(|_| Ok(()))?;
        // What a column adds below this share is near the rounding of the sums, and no penalty lets it count.
        let triangle = Triangle::cholesky(
            &products,
            design.width(),
            |at| 1e-11 * products[[at, at]],
            control,
        )?;
        let whitener = triangle.whitener(control)?;
        let mut dense = product(view(&products), view(&whitener));
        let mut target =
            ndarray::ArrayView1::from(&with_target[..design.width()]).dot(&whitener).to_vec();
        if target.is_empty() {
            dense = Array2::zeros((design.width(), 1));
            target.push(0.0);
        }
        let mut columns = Columns::from_dense(dense);
        if design.has_intercept() {
            columns.centre(None);
        }
        let loss = 0.5 * (with_target[design.width()] - dot(&target, &target)).max(0.0);
        Ok(Compressed { columns, response: Response::least_squares(target), loss })
    }
}

impl Training<'_> {
    /// `l1` and `l2` at a [strength](super::grid), for the whole weight.
    pub(super) fn penalties(&self, strength: f64) -> (f64, f64) {
        let options = self.source.problem.options;
        let l1_ratio = options.path_l1_ratio();
        let l1 = if l1_ratio > 0.0 { strength * l1_ratio } else { options.l1.fixed() };
        (l1, options.l2.fixed() + strength * (1.0 - l1_ratio) / self.target_spread)
    }

    pub(super) fn rows<'b>(&'b self, response: &'b Response) -> Rows<'b> {
        match (&self.compressed, &self.source.columns) {
            (Some(Compressed { columns, response, loss }), _) => {
                Rows { columns, response, weights: None, offsets: None, other_loss: *loss }
            }
            (None, columns) => Rows {
                columns: columns.as_ref().expect("rows that are not compressed are stored"),
                response,
                weights: self.weights,
                offsets: self.source.problem.offsets,
                other_loss: 0.0,
            },
        }
    }
}
