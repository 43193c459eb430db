//! What can still be said when the likelihood has no maximum: which terms are at fault, and how well
//! the other rows determine the rest.

use ndarray::{Array2, ArrayView2, Axis};
use rustc_hash::FxHashSet;

use super::maximum::Information;
use super::objective::{Curvature, Objective};
use super::problem::Problem;
use crate::Result;
use crate::algebra::{Crossing, DesignMatrix, Triangle};
use crate::linear::families::Response;

/// A Newton step moves each separated row's linear predictor by 1 or more, so these many leave it no
/// curvature, and still move the finite estimates by next to nothing.
const STEPS_OUT: f64 = 60.0;

/// The end of a separated fit.
pub(super) struct Limit<'a> {
    pub(super) objective: &'a Objective<'a>,
    pub(super) matrix: DesignMatrix<'a>,
    pub(super) loss: f64,
}

impl Limit<'_> {
    /// That of the rows which are not separated. `None` unless it determines some term other than
    /// the intercept.
    pub(super) fn information(
        &self,
        coefficients: &Array2<f64>,
        escape: &Array2<f64>,
    ) -> Result<Option<Information>> {
        let Self { objective, matrix, loss } = *self;
        let far = coefficients + escape * STEPS_OUT;
        let there = objective.evaluate(&far, Curvature::Expected)?;
        if there.loss.is_nan() || there.loss > loss + 10.0 * objective.shape.rounding(loss) {
            return Ok(None);
        }
        let hessian = objective.hessian(there.products)?;
        let (side, width) = (hessian.nrows(), matrix.design.width());
        let nothing = 1e-17 * objective.shape.scale;
        let is_aliased = |index: usize| objective.is_aliased(index % objective.width);
        let floor = |index: usize| {
            if is_aliased(index) {
                f64::INFINITY
            } else {
                nothing + 1e-10 * hessian[[index, index]]
            }
        };
        let triangle = Triangle::cholesky(&hessian, side, floor, objective.control)?;
        if triangle.kept.is_empty() {
            return Ok(None);
        }

        // An estimate is infinite if it changes along a direction of no curvature.
        let n_equations = objective.n_equations();
        let mut are_infinite = vec![false; n_equations * (width + 1)];
        for index in triangle.skipped().into_iter().filter(|&index| !is_aliased(index)) {
            objective.control.check()?;
            let mut flat = if hessian[[index, index]] > nothing {
                triangle.solve(&hessian.row(index).to_vec())
            } else {
                vec![0.0; side]
            };
            flat[index] = -1.0;
            let by_equation = ArrayView2::from_shape((n_equations, objective.width), &flat)
                .expect("the Hessian has a row for each");
            let flat = matrix.by_column(by_equation.t());
            let noise = 1e-6 * flat.fold(0.0, |max: f64, change| max.max(change.abs()));
            for (equation, changes) in flat.axis_iter(Axis(1)).enumerate() {
                let real = changes.mapv(|change| if change.abs() > noise { change } else { 0.0 });
                for (column, &change) in real.iter().enumerate() {
                    are_infinite[equation * width + column] |= change != 0.0;
                }
                let first = matrix.design.unscale(real)[0] / matrix.design.scales[0];
                are_infinite[n_equations * width + equation] |= first.abs() > noise;
            }
        }
        let is_finite_slope = |index: usize| {
            let column = index % width;
            let is_intercept = column == 0 && matrix.design.has_intercept();
            !(is_intercept || are_infinite[index] || objective.is_aliased(column))
        };
        if !(are_infinite.contains(&true) && (0..n_equations * width).any(is_finite_slope)) {
            return Ok(None);
        }
        let root = triangle.whitener(objective.control)?;
        Ok(Some(Information { coefficients: far, root, are_infinite, pearson: None }))
    }
}

/// See [`Outcome::causes`](super::maximum::Outcome::causes). `terms` are those that grow.
pub(super) fn causes(
    problem: &Problem<'_>,
    response: &Response,
    terms: &[usize],
) -> Result<Vec<String>> {
    let Problem { design, data, .. } = problem;
    let growing: FxHashSet<usize> = terms.iter().copied().collect();
    let n_outcomes = response.n_outputs().max(2);
    let mut rows: Vec<usize> = problem.live_rows().collect();
    let (mut causes, mut explained) = (Vec::new(), Vec::<Crossing>::new());
    let crossings: Vec<Crossing> = design.crossings().filter(|one| one.is_only_factors).collect();
    for crossing in &crossings {
        problem.control.check()?;
        if !crossing.span.clone().any(|term| growing.contains(&term)) {
            continue;
        }
        let cell = |row: usize| crossing.cell(|column| data.features.get(row, column));
        let seen = problem.control.union(|| {
            let mut seen = FxHashSet::default();
            for row in problem.live_rows() {
                response.outcomes(row, |outcome| _ = seen.insert((cell(row), outcome)));
            }
            Vec::from_iter(seen)
        })?;
        let lacks = |cell: u64| {
            (0..n_outcomes).any(|outcome| seen.binary_search(&(cell, outcome)).is_err())
        };
        // The rows of a level that has been named do not name its cells too.
        let cells: FxHashSet<u64> =
            rows.extract_if(.., |row| lacks(cell(*row))).map(cell).collect();
        let cells = problem.control.union(|| Vec::from_iter(cells))?;
        causes.extend(cells.iter().map(|&cell| crossing.label(cell, &data.schema)));
        if seen.iter().any(|pair| lacks(pair.0)) {
            explained.extend(crossings.iter().filter(|one| one.is_within(crossing)).cloned());
        }
    }
    let labels = design.labels(&data.schema);
    let is_other = |term: &&usize| !explained.iter().any(|one| one.span.contains(term));
    causes.extend(terms.iter().filter(is_other).map(|&term| labels[term].clone()));
    Ok(causes)
}

/// The terms, but for the intercept, that have a real part in `direction`, largest first.
pub(super) fn leading_terms(direction: &Array2<f64>, has_intercept: bool) -> Vec<usize> {
    // Only the differences between several classes have a meaning.
    let base = |term: usize| if direction.ncols() > 1 { direction[[term, 0]] } else { 0.0 };
    let size = |term: usize| {
        direction.row(term).fold(0.0, |size: f64, value| size.max((value - base(term)).abs()))
    };
    let sizes: Vec<f64> = (0..direction.nrows()).map(size).collect();
    let mut terms: Vec<usize> = (usize::from(has_intercept)..sizes.len()).collect();
    terms.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let largest = terms.first().map_or(0.0, |&term| sizes[term]);
    terms.retain(|&term| sizes[term] > 1e-2 * largest);
    terms
}
