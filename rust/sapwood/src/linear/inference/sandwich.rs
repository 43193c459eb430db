//! Robust and clustered covariances, as R's sandwich package gives them.
//!
//! A row's *score* is its part of the gradient. The *meat* is the sum of the outer products of the
//! clusters' scores, where a row is its own cluster unless groups are given.

use std::borrow::Cow;
use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use ndarray::{Array2, Axis, s};

use super::clusters::{Clusters, Influential, Lengths};
use super::outer_products::{LevelProducts, OuterProducts};
use super::satterthwaite::{Assessment, NEGLIGIBLE_LEVERAGE};
use super::uncertainty::{LevelVariances, Uncertainty};
use crate::Result;
use crate::algebra::{
    Block, CrossProducts, DesignMatrix, Triangle, cells, large_product, product, view,
};
use crate::linear::families::{Curvatures, Derivatives};
use crate::linear::solvers::absorption::Absorbed;
use crate::linear::solvers::likelihood::Likelihood;
use crate::numeric::add_scaled;
use crate::runtime::parallel;

/// A row whose leverage is this near 1 decides a coefficient alone, and has no residual to learn from.
pub(super) const FULL_LEVERAGE: f64 = 1e-8;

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
    pub(crate) likelihood: Likelihood<'a>,
    pub(crate) coefficients: &'a Array2<f64>,
    /// A root of the inverse of the expected Hessian; `None` if that is the identity.
    pub(crate) bread: Option<&'a Array2<f64>>,
    pub(crate) meat: Meat<'a>,
    /// The factor that the matrix's basis has taken out.
    pub(crate) absorbed: Option<&'a Absorbed>,
}

/// Of some clusters.
struct Sums {
    meat: Array2<f64>,
    /// See [`LevelProducts::sums`].
    by_level: Array2<f64>,
    influential: Vec<Influential>,
}

impl Sandwich<'_> {
    /// `df` is that of the classical tests. `None` if there is only one cluster.
    pub(crate) fn uncertainty(&self, df: f64) -> Result<Option<Uncertainty>> {
        let Likelihood { matrix, response, .. } = self.likelihood;
        let control = matrix.control;
        let live = (0..matrix.n_rows()).filter(|&row| self.likelihood.weight(row) > 0.0);
        let groups = if let Meat::Clusters(groups) = self.meat { Some(groups) } else { None };
        let clusters = Clusters::new(live.collect(), groups);
        let sizes @ [_, n_clusters] =
            control.totals(|| [clusters.rows.len() as f64, clusters.len() as f64])?;
        if n_clusters < 2.0 {
            return Ok(None);
        }
        let Sums { meat, by_level, influential } = self.sum(&clusters)?;
        let add = |all: &mut [Array2<f64>; 2], part: [Array2<f64>; 2]| {
            all.iter_mut().zip(&part).for_each(|(all, part)| *all += part)
        };
        let [meat, by_level] = control.across(|| Ok([meat, by_level]), add)?;
        let bread = self.bread.map_or_else(|| Cow::Owned(Array2::eye(meat.nrows())), Cow::Borrowed);
        let half = large_product(view(&meat), view(&bread), control)?;
        let mut middle = large_product(view(&bread).transpose(), view(&half), control)?;
        // Each equation has residuals of its own.
        let rank = bread.ncols() / response.equations().len();
        let correction = self.correction(sizes, rank + by_level.nrows());
        middle *= correction;
        // With fewer clusters than terms it is singular, and rounding could make a pivot negative.
        middle.diag_mut().mapv_inplace(|square| square.max(0.0) * (1.0 + 1e-12));
        let jitter =
            1e-14 * middle.diag().fold(f64::MIN_POSITIVE, |max: f64, square| max.max(*square));
        middle.diag_mut().mapv_inplace(|square| square + jitter);
        let triangle = Triangle::cholesky(&middle, middle.nrows(), |_| 0.0, control)?;
        let root = if triangle.kept.len() == middle.nrows() {
            large_product(view(&bread), triangle.root(), control)?
        } else {
            let root = large_product(view(&middle), view(&triangle.whitener(control)?), control)?;
            large_product(view(&bread), view(&root), control)?
        };
        // Tests on a few clusters would reject too often on the rows' degrees of freedom.
        let df = groups.map_or(df, |_| df.min(n_clusters - 1.0));
        let mut found = Uncertainty::new(by_design(&matrix, root), 1.0, df);

        if let Some(absorbed) = self.absorbed {
            // The part of each level's mean error that goes with the other terms' errors, and the rest.
            let crossed = view(&by_level).subcols(0, rank);
            let shared = large_product(crossed, view(&triangle.whitener(control)?), control)?;
            let mut variances = Vec::new();
            for (level, (shared, total)) in
                shared.rows().into_iter().zip(&absorbed.totals).enumerate()
            {
                found
                    .root
                    .row_mut(absorbed.span.start + level)
                    .scaled_add(correction / total, &shared);
                let rest = by_level[[level, rank]] - correction * shared.dot(&shared);
                variances.push(correction * rest.max(0.0) / (total * total));
            }
            let start = absorbed.span.start;
            found.levels = Some(LevelVariances { start, variances, are_independent: false });
        }
        if response.n_outputs() > 1 {
            return Ok(Some(found));
        }
        let assessment = Assessment {
            matrix,
            bread: &bread,
            is_orthonormal: self.bread.is_none(),
            clusters: &clusters,
            influential: &influential,
            correction: self.correction(sizes, rank),
            leaves_out: matches!(self.meat, Meat::Hc3 { .. }),
            absorbed: self.absorbed.map(|absorbed| (absorbed, by_level.slice(s![.., rank..]))),
        };
        Ok(Some(found.with_reliabilities(assessment.reliabilities()?)))
    }

    fn correction(&self, [n_rows, n_clusters]: [f64; 2], rank: usize) -> f64 {
        let for_clusters = n_clusters / (n_clusters - 1.0);
        match self.meat {
            Meat::Hc1 { .. } => n_rows / (n_rows - rank as f64),
            Meat::Hc3 { .. } => 1.0,
            Meat::Clusters(_) if self.likelihood.response.is_least_squares() => {
                for_clusters * (n_rows - 1.0) / (n_rows - rank as f64)
            }
            Meat::Clusters(_) => for_clusters,
        }
    }

    fn side(&self) -> usize {
        self.likelihood.matrix.width() * self.likelihood.response.equations().len()
    }

    fn n_levels(&self) -> usize {
        self.absorbed.map_or(0, |absorbed| absorbed.span.len())
    }

    fn sum(&self, clusters: &Clusters) -> Result<Sums> {
        let Likelihood { matrix, response, .. } = self.likelihood;
        let side = self.side();
        // A task's own matrices are dear to make, so wide ones are shared among few.
        let n_tasks = (2_000_000 / (side * (side + self.n_levels()))).clamp(2, 32);
        let at_once = CrossProducts::reserve(2, side, n_tasks)?;
        let bread = self.bread.filter(|_| response.n_outputs() == 1);
        let lengths = Lengths::new(&matrix, bread)?;
        let part = |part| self.sum_part(clusters, &lengths, part);
        let add = |all: &mut Sums, part: Sums| {
            all.meat += &part.meat;
            all.by_level += &part.by_level;
            all.influential.extend(part.influential);
        };
        let per_task =
            clusters.len().div_ceil(n_tasks).max(1024 * clusters.len() / clusters.rows.len());
        parallel::sum_rows_within(at_once, 0..clusters.len(), per_task, &part, &add)
    }

    fn sum_part(
        &self,
        clusters: &Clusters,
        lengths: &Lengths<'_>,
        part: Range<usize>,
    ) -> Result<Sums> {
        let Likelihood { matrix, response, offsets, .. } = self.likelihood;
        let n_outputs = response.n_outputs();
        let mut products = OuterProducts::new(self.side());
        let mut by_level = LevelProducts::new(self.n_levels(), self.side());
        let mut influential = Vec::new();
        let (mut block, mut found) = (matrix.block(), Derivatives::default());
        let (mut predictors, mut squares, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        let (mut levels, mut row_weights, mut leverage) = (Vec::new(), Vec::new(), 0.0);
        let mut ends = clusters.starts[part.start + 1..].iter().peekable();
        for places in parallel::blocks(
            clusters.starts[part.start]..clusters.starts[part.end],
            matrix.block_rows(),
        ) {
            let rows = &clusters.rows[places.clone()];
            matrix.read_listed(rows, &mut block)?;
            // In loops of their own, many of these are on their way from memory at once.
            row_weights.clear();
            row_weights.extend(rows.iter().map(|&row| self.likelihood.weight(row)));
            if let Some(absorbed) = self.absorbed {
                levels.clear();
                levels.extend(
                    rows.iter().map(|&row| absorbed.level(row).map(|at| (at, absorbed.totals[at]))),
                );
                levels.iter().flatten().for_each(|level| by_level.prefetch(level.0));
            }
            block.multiply(cells(self.coefficients), n_outputs, &mut predictors);
            if let Some(offsets) = offsets {
                predictors.iter_mut().zip(rows).for_each(|(sum, &row)| *sum += offsets[row]);
            }
            let (all, set) = (0..rows.len(), matrix.control.instruction_set());
            response.of_rows(rows).derive(all, &predictors, Curvatures::Expected, &mut found, set);
            if n_outputs == 1 {
                lengths.fill(&block, &mut predictors, &mut squares);
            }
            let derivatives = found
                .slopes
                .chunks_exact_mut(n_outputs)
                .zip(found.curvatures.chunks_exact(n_outputs));
            for (index, (place, (slopes, curvatures))) in places.zip(derivatives).enumerate() {
                let (row, weight) = (rows[index], row_weights[index]);
                let factor = match self.meat {
                    Meat::Hc1 { repeats: Some(repeats) } => weight / repeats[row].sqrt(),
                    _ => weight,
                };
                slopes.iter_mut().for_each(|slope| *slope *= factor);
                if n_outputs == 1 {
                    let weight = weight * curvatures[0];
                    let level = levels.get(index).copied().flatten();
                    let square = squares[index] + level.map_or(0.0, |level| 1.0 / level.1);
                    slopes[0] = self.adjusted(slopes[0], weight, weight * square);
                    if let Some((level, _)) = level {
                        by_level.add(level, slopes[0], weight);
                    }
                    leverage += weight * squares[index];
                    weights.push(weight);
                } else if matches!(self.meat, Meat::Hc3 { .. }) {
                    self.leave_out(&block, index, weight, &curvatures[1..], &mut slopes[1..]);
                }
                for (equation, slope) in slopes[response.equations()].iter().enumerate() {
                    let first = equation * matrix.width();
                    block.for_each_entry(index, |column, value| {
                        products.add(first + column, slope * value)
                    });
                }
                if ends.next_if(|&&end| end == place + 1).is_some() {
                    by_level.end_cluster(products.score());
                    products.end_cluster();
                    if leverage > NEGLIGIBLE_LEVERAGE {
                        let places = place + 1 - weights.len()..place + 1;
                        influential.push(Influential {
                            places,
                            weights: weights.clone(),
                            leverage,
                        });
                    }
                    leverage = 0.0;
                    weights.clear();
                }
            }
        }
        Ok(Sums { meat: products.finish(), by_level: by_level.sums, influential })
    }

    /// What multiplies a row in its score, from its weighted slope and curvature.
    fn adjusted(&self, slope: f64, curvature: f64, leverage: f64) -> f64 {
        match self.meat {
            Meat::Hc3 { .. } if 1.0 - leverage > FULL_LEVERAGE => slope / (1.0 - leverage),
            Meat::Hc3 { dispersion } => (dispersion * curvature).sqrt(),
            _ => slope,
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
        let bread = self.bread.expect("only least squares has orthonormal columns");
        let (side, width, rank) = (chances.len(), self.likelihood.matrix.width(), bread.ncols());
        let mut white = Array2::zeros((side, rank));
        for (equation, mut white) in white.rows_mut().into_iter().enumerate() {
            let white = white.as_slice_mut().expect("a new matrix is row-major");
            let bread = &cells(bread)[equation * width * rank..];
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

/// A `root` that has a row for each of the matrix's columns in each equation, with one for each of
/// the design's instead.
pub(crate) fn by_design(matrix: &DesignMatrix<'_>, root: Array2<f64>) -> Array2<f64> {
    if !matrix.has_basis() {
        return root;
    }
    let equations = root.axis_chunks_iter(Axis(0), matrix.width());
    let turned = equations.flat_map(|equation| matrix.by_column(equation)).collect();
    let n_rows = root.nrows() / matrix.width() * matrix.design.width();
    Array2::from_shape_vec((n_rows, root.ncols()), turned)
        .expect("each equation has the same shape")
}
