//! Splines in the bases of R's `bs` and `ns`.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::MAX_DEGREE;
use crate::numeric::add_scaled;

/// B-splines. Past the boundary they continue their outermost polynomials.
#[derive(Clone, Debug)]
pub(super) struct BSplines {
    /// Rising, with each boundary knot `degree + 1` times.
    knots: Vec<f64>,
    degree: usize,
}

impl BSplines {
    /// `None` unless the knots rise, and the first and last, which are the boundary, are single.
    pub(super) fn new(knots: &[f64], degree: usize) -> Option<Self> {
        let [low, interior @ .., high] = knots else { return None };
        let is_usable = low < high
            && (high - low).is_finite()
            && interior.is_sorted()
            && interior.iter().all(|knot| low < knot && knot < high);
        let repeated = |knot: &f64| vec![*knot; degree + 1];
        is_usable
            .then(|| Self { knots: [&repeated(low), interior, &repeated(high)].concat(), degree })
    }

    pub(super) fn count(&self) -> usize {
        self.knots.len() - self.degree - 1
    }

    /// Writes the last `outputs.len()` of them. The first is left out where an intercept covers it.
    pub(super) fn evaluate(&self, value: f64, outputs: &mut [f64]) {
        let heights = &mut [0.0; MAX_DEGREE + 1][..=self.degree];
        let first = self.heights(value, heights);
        let n_left_out = self.count() - outputs.len();
        outputs.fill(0.0);
        for (spline, &height) in (first..).zip(&*heights).filter(|pair| pair.0 >= n_left_out) {
            outputs[spline - n_left_out] = height;
        }
    }

    /// Writes the `degree + 1` that are not zero at `value`, by the recurrence of Cox and de Boor.
    /// Returns which is the first.
    #[inline]
    fn heights(&self, value: f64, heights: &mut [f64]) -> usize {
        let (knots, order) = (&self.knots, heights.len());
        // Within the boundary, `knots[above - 1] <= value < knots[above]`.
        let above = order + knots[order..self.count()].partition_point(|&knot| knot <= value);
        heights[0] = 1.0;
        for degree in 1..order {
            let mut carried = 0.0;
            for (index, height) in heights[..degree].iter_mut().enumerate() {
                let low = knots[above + index - degree];
                let high = knots[above + index];
                let rising = *height * ((value - low) / (high - low));
                *height += carried - rising;
                carried = rising;
            }
            heights[degree] = carried;
        }
        above - order
    }
}

/// Cubic splines that are straight past the boundary.
#[derive(Clone, Debug)]
pub(super) struct NaturalSplines {
    cubics: BSplines,
    /// Turns the cubic B-splines (rows) into the natural splines (columns).
    mixture: Array2<f64>,
}

impl NaturalSplines {
    pub(super) fn new(cubics: BSplines) -> Self {
        Self { mixture: natural_mixture(&cubics.knots), cubics }
    }

    pub(super) fn count(&self) -> usize {
        self.mixture.ncols()
    }

    pub(super) fn evaluate(&self, value: f64, outputs: &mut [f64]) {
        let (first, heights) = self.b_splines(value);
        outputs.fill(0.0);
        for (row, height) in self.mixture.rows().into_iter().skip(first).zip(heights) {
            add_scaled(outputs, height, row.as_slice().expect("the mixture is row-major"));
        }
    }

    /// The first of the four B-splines that are not zero at `value`, and their heights. Past the
    /// boundary they follow their tangents.
    fn b_splines(&self, value: f64) -> (usize, [f64; 4]) {
        let (knots, n_splines) = (&self.cubics.knots, self.cubics.count());
        if value <= knots[0] {
            let step = 3.0 * (value - knots[0]) / (knots[4] - knots[0]);
            return (0, [1.0 - step, step, 0.0, 0.0]);
        }
        if value >= knots[n_splines] {
            let step = 3.0 * (value - knots[n_splines]) / (knots[n_splines] - knots[n_splines - 1]);
            return (n_splines - 4, [0.0, 0.0, -step, 1.0 + step]);
        }
        let mut heights = [0.0; 4];
        (self.cubics.heights(value, &mut heights), heights)
    }
}

/// The mixtures that leave out the first B-spline, as the intercept covers it, and that have no
/// curvature at the boundary. Two Householder reflections pick the same ones as R.
fn natural_mixture(knots: &[f64]) -> Array2<f64> {
    let n_splines = knots.len() - 4;
    let (low, high) = (knots[0], knots[n_splines]);
    // The B-splines' second derivatives at each end, up to a factor.
    let mut curvatures = Array2::zeros((2, n_splines));
    let ratio = (knots[4] - low) / (knots[5] - low);
    curvatures.slice_mut(s![0, ..3]).assign(&ArrayView1::from(&[1.0, -1.0 - ratio, ratio]));
    let ratio = (high - knots[n_splines - 1]) / (high - knots[n_splines - 2]);
    curvatures.slice_mut(s![1, -3..]).assign(&ArrayView1::from(&[ratio, -1.0 - ratio, 1.0]));

    let mut mixture = Array2::<f64>::eye(n_splines).slice(s![.., 1..]).to_owned();
    for curvature in curvatures.rows() {
        let mut normal: Array1<f64> = curvature.dot(&mixture);
        let length = normal.dot(&normal).sqrt();
        normal /= if normal[0] < 0.0 { -length } else { length };
        normal[0] += 1.0;
        let along = mixture.dot(&normal).insert_axis(Axis(1)) / normal[0];
        mixture = (&mixture - along * &normal).slice(s![.., 1..]).as_standard_layout().into_owned();
    }
    mixture
}

/// `count` knots at evenly spaced quantiles of `sorted`, which lies within the boundary. As in R,
/// one that falls on the boundary moves an eighth of the way to the nearest that does not.
pub(super) fn quantile_knots(sorted: &[f64], count: usize, [low, high]: [f64; 2]) -> Vec<f64> {
    let at = |index: usize| {
        at_position(sorted, (sorted.len() - 1) as f64 * index as f64 / (count + 1) as f64)
    };
    let mut knots: Vec<f64> = (1..=count).map(at).collect();
    if let Some(&next) = knots.iter().find(|&&knot| knot > low) {
        knots.iter_mut().filter(|knot| **knot == low).for_each(|knot| *knot += (next - low) / 8.0);
    }
    if let Some(&next) = knots.iter().rfind(|&&knot| knot < high) {
        let on_boundary = knots.iter_mut().filter(|knot| **knot == high);
        on_boundary.for_each(|knot| *knot -= (high - next) / 8.0);
    }
    knots
}

/// The value at a fractional `position` in `sorted`, as R's default quantiles take it.
pub(super) fn at_position(sorted: &[f64], position: f64) -> f64 {
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + position.fract() * (above - below)
}
