//! Functions that make several columns of one: polynomials and splines.

use super::Call;
use super::call::flag;
use crate::formula::basis::Basis;
use crate::formula::binder::{Binder, Rows, unsound};
use crate::formula::operand::{Bound, Operand};
use crate::formula::polynomial::Polynomial;
use crate::formula::spline::{BSplines, NaturalSplines, quantile_knots};
use crate::formula::syntax::{Expression, Failure};
use crate::formula::{MAX_DEGREE, MAX_SPLINE_DF};

pub(super) fn polynomials(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let [x, degree, raw] = call.matched(["x", "degree", "raw"])?;
    let x = call.required(x, "a column")?;
    let operand = binder.number(x)?;
    let degree = degree.map_or(Ok(1), |degree| binder.count(degree, MAX_DEGREE))?;
    if flag(raw, false)? {
        return Ok(operand.with_basis(Basis::Powers { degree }));
    }
    let study = |sorted: Vec<f64>| match sorted.chunk_by(f64::eq).count() {
        n_distinct if n_distinct > degree => Ok(Polynomial::new(&sorted, degree).to_numbers()),
        n_distinct => Err(format!(
            "degree {degree} needs more distinct values than the {n_distinct} in the data"
        )),
    };
    let numbers = binder.learn(call.expression, (&operand, x), Rows::OfPositiveWeight, study)?;
    let polynomial =
        Polynomial::from_numbers(&numbers, degree).ok_or_else(|| unsound(call.expression))?;
    Ok(operand.with_basis(Basis::Polynomial(polynomial)))
}

pub(super) fn natural_splines(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let [x, df, knots, boundary] = call.matched(["x", "df", "knots", "Boundary.knots"])?;
    if df.is_some() == knots.is_some() {
        return Err(call.fault("ns() needs either df or knots, as in ns(x, df = 4)").into());
    }
    let request = Request { df, knots, boundary, degree: 3, least_df: 1 };
    let (operand, cubics) = request.bind(call, call.required(x, "a column")?, binder)?;
    Ok(operand.with_basis(Basis::NaturalSplines(NaturalSplines::new(cubics))))
}

pub(super) fn b_splines(call: &Call<'_>, binder: &mut Binder<'_>) -> Bound {
    let [x, df, knots, degree, intercept, boundary] =
        call.matched(["x", "df", "knots", "degree", "intercept", "Boundary.knots"])?;
    if df.is_some() && knots.is_some() {
        return Err(call.fault("bs() takes df or knots, not both").into());
    }
    let degree = degree.map_or(Ok(3), |degree| binder.count(degree, MAX_DEGREE))?;
    let has_first = flag(intercept, false)?;
    let request =
        Request { df, knots, boundary, degree, least_df: degree + usize::from(has_first) };
    let (operand, splines) = request.bind(call, call.required(x, "a column")?, binder)?;
    Ok(operand.with_basis(Basis::BSplines { splines, has_first }))
}

/// What a call says of its splines.
struct Request<'a> {
    df: Option<&'a Expression>,
    knots: Option<&'a Expression>,
    boundary: Option<&'a Expression>,
    degree: usize,
    /// The number of columns with no knot inside the boundary.
    least_df: usize,
}

impl Request<'_> {
    fn bind(
        &self,
        call: &Call<'_>,
        x: &Expression,
        binder: &mut Binder<'_>,
    ) -> Result<(Operand, BSplines), Failure> {
        let operand = binder.number(x)?;
        let mut sorted = |given: Option<&Expression>| -> Result<_, Failure> {
            let mut numbers = given.map(|given| binder.constants(given)).transpose()?;
            numbers.iter_mut().for_each(|numbers| numbers.sort_by(f64::total_cmp));
            Ok(numbers)
        };
        let (given, boundary) = (sorted(self.knots)?, sorted(self.boundary)?);
        let boundary = boundary.map(<[f64; 2]>::try_from).transpose();
        let boundary = boundary
            .map_err(|_| call.fault("Boundary.knots must be two numbers, as in c(0, 100)"))?;
        let n_knots = self.count_knots(call, given.as_deref(), binder)?;
        let study = |sorted| place_knots(sorted, given, n_knots, boundary);
        let knots = binder.learn(call.expression, (&operand, x), Rows::OfPositiveWeight, study)?;
        let splines = BSplines::new(&knots, self.degree).filter(|_| knots.len() == n_knots + 2);
        Ok((operand, splines.ok_or_else(|| unsound(call.expression))?))
    }

    /// Those inside the boundary.
    fn count_knots(
        &self,
        call: &Call<'_>,
        given: Option<&[f64]>,
        binder: &mut Binder<'_>,
    ) -> Result<usize, Failure> {
        let least = self.least_df;
        let count = match self.df {
            Some(df) => (binder.count(df, MAX_SPLINE_DF)?.checked_sub(least))
                .ok_or_else(|| df.fault(format!("df must be at least {least} at this degree")))?,
            None => given.map_or(0, <[f64]>::len),
        };
        if count + least > MAX_SPLINE_DF {
            return Err(call
                .fault(format!("this has more columns than the limit of {MAX_SPLINE_DF}"))
                .into());
        }
        Ok(count)
    }
}

/// The lower boundary, the `given` knots or else `count` at quantiles, and the upper boundary.
fn place_knots(
    mut sorted: Vec<f64>,
    given: Option<Vec<f64>>,
    count: usize,
    boundary: Option<[f64; 2]>,
) -> Result<Vec<f64>, String> {
    let [low, high] = boundary.unwrap_or([sorted[0], sorted[sorted.len() - 1]]);
    sorted.retain(|value| (low..=high).contains(value));
    let (interior, cause) = match given {
        Some(knots) => (knots, "the knots must lie"),
        None if sorted.is_empty() => {
            return Err(format!("no value lies between the boundary knots, {low} and {high}"));
        }
        None => (
            quantile_knots(&sorted, count, [low, high]),
            "the values are too much alike to place knots",
        ),
    };
    let knots = [&[low], &interior[..], &[high]].concat();
    match BSplines::new(&knots, 1) {
        Some(_) => Ok(knots),
        None => Err(format!("{cause} strictly between the boundary knots, {low} and {high}")),
    }
}
