//! The mean and the degrees of freedom of each variance in a sandwich, if the model's variances hold.
//!
//! Scale a coefficient to a variance of 1. Cluster `g` then brings a *share* `s_g` of it, and the fit
//! absorbs a vector `b_g` of that: its residuals show only `s_g - |b_g|²`. The clusters' scores have
//! the covariance `diag(s) - B B'`. The estimate's mean is the trace of that, and its degrees of
//! freedom are the squared trace over the sum of the squared cells.
//!
//! Each `b_g` costs the square of the terms. So it is found only for a coefficient's leading
//! clusters. For the others it is bounded by its parts along the coefficient itself and along the
//! cluster's mean, which are all of it for a single row, or for terms that are constant in clusters.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::clusters::{Clusters, Influential};
use super::reliability::Reliability;
use super::sandwich::FULL_LEVERAGE;
use crate::Result;
use crate::algebra::{Block, DesignMatrix, cells, cells_mut, large_product, view};
use crate::linear::solvers::absorption::Absorbed;
use crate::numeric::{add_scaled, dot};
use crate::runtime::{memory, parallel};

/// No share exceeds its cluster's leverage. Clusters below this leave a coefficient at least 50
/// degrees of freedom, and so count as if they were infinitely small.
pub(super) const NEGLIGIBLE_LEVERAGE: f64 = 0.02;
/// The least share of a leading cluster.
const LEADING_SHARE: f64 = 0.03;
/// The multiplications to spend on leading clusters, beyond two for each coefficient.
const BUDGET: f64 = 1e9;

pub(super) struct Assessment<'a> {
    pub(super) matrix: DesignMatrix<'a>,
    /// A root of the inverse Hessian, by the matrix's columns.
    pub(super) bread: &'a Array2<f64>,
    /// Whether that is the identity.
    pub(super) is_orthonormal: bool,
    pub(super) clusters: &'a Clusters,
    pub(super) influential: &'a [Influential],
    /// The sandwich's own factor for small samples.
    pub(super) correction: f64,
    /// Whether each residual is that of a fit without its row, as in HC3.
    pub(super) leaves_out: bool,
    /// With the [totals](super::outer_products::LevelTotals) of each level.
    pub(super) absorbed: Option<(&'a Absorbed, ArrayView2<'a, f64>)>,
}

/// One cluster's part in one coefficient.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Part {
    /// Its share of the rows, if they are in several, and its place in that one's `influential`.
    cluster: (Option<u32>, usize),
    share: f64,
    /// The squared length of `b_g`.
    absorbed: f64,
    /// What the sandwich multiplies its squared score by.
    inflation: f64,
}

/// One coefficient's sums over some clusters.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    share: f64,
    trace: f64,
    diagonal_squares: f64,
    /// Of the parts of the `b_g` along the coefficient itself, whose products stand for those of the
    /// `b_g`: their squares, and their fourth powers.
    own: [f64; 2],
    leaders: Vec<Part>,
}

impl Tally {
    /// With a `sign` of -1, takes a part out again.
    fn count(&mut self, part: &Part, sign: f64) {
        let shown = part.inflation * (part.share - part.absorbed).max(0.0);
        let own = part.inflation * part.share * part.share;
        self.share += sign * part.share;
        self.trace += sign * shown;
        self.diagonal_squares += sign * shown * shown;
        add_scaled(&mut self.own, sign, &[own, own * own]);
    }

    fn add(&mut self, other: Self) {
        self.share += other.share;
        self.trace += other.trace;
        self.diagonal_squares += other.diagonal_squares;
        parallel::add_to(&mut self.own, &other.own);
        self.leaders.extend(other.leaders);
    }

    fn off_diagonal_squares(&self) -> f64 {
        self.own[0] * self.own[0] - self.own[1]
    }
}

impl Assessment<'_> {
    /// See [`Uncertainty::reliabilities`](super::uncertainty::Uncertainty::reliabilities).
    pub(super) fn reliabilities(&self) -> Result<Vec<Reliability>> {
        if self.matrix.control.total(|| self.influential.len() as f64)? == 0.0
            && self.absorbed.is_none()
        {
            return Ok(Vec::new());
        }
        let (design, control) = (self.matrix.design, self.matrix.control);
        let by_design = self.matrix.by_column(self.bread.view());
        let span = self.absorbed.as_ref().map_or(0..0, |absorbed| absorbed.0.span.clone());
        let others: Vec<usize> = (0..design.width()).filter(|at| !span.contains(at)).collect();
        let mut first = ndarray::Array1::zeros(self.bread.ncols());
        design.first_term().for_each(|(at, weight)| first.scaled_add(weight, &by_design.row(at)));
        let mut roots = by_design.select(Axis(0), &others).as_standard_layout().into_owned();
        roots.push_row(first.view()).expect("it is as long as the others");
        let mut variances = Vec::new();
        for mut root in roots.rows_mut() {
            variances.push(root.dot(&root));
            root /= variances[variances.len() - 1].sqrt().max(f64::MIN_POSITIVE);
        }
        // A row of the matrix times one of these is its part in that coefficient.
        let directions = large_product(view(self.bread), view(&roots).transpose(), control)?;

        let part = |clusters| self.tally(&directions, &variances, clusters);
        let add = |all: &mut Vec<Tally>, part: Vec<Tally>| {
            all.iter_mut().zip(part).for_each(|(all, part)| all.add(part));
        };
        let n_clusters = self.influential.len();
        let own = || parallel::sum_rows(0..n_clusters, n_clusters.div_ceil(16).max(2), &part, &add);
        let mut tallies = control.across(own, add)?;
        let corrections = self.refine(&directions, &mut tallies)?;
        let reliability = |((tally, correction), variance): ((&Tally, f64), f64)| {
            let trace = tally.trace + (1.0 - tally.share).max(0.0);
            let squares = tally.diagonal_squares + tally.off_diagonal_squares() + correction;
            let df = if squares > 0.0 { (trace * trace / squares).max(1.0) } else { f64::INFINITY };
            Reliability { variance, share: self.correction * trace, df }
        };
        let mut found: Vec<_> =
            tallies.iter().zip(corrections).zip(variances).map(reliability).collect();
        if let Some((absorbed, totals)) = &self.absorbed {
            // A level's coefficient is its own mean less the reference's, which the intercept holds.
            let shared = if design.has_intercept() { found[0] } else { Reliability::FULL };
            let of_level = |(level, total): (usize, &f64)| {
                let (root, totals) = (by_design.row(span.start + level), totals.row(level));
                let own =
                    self.of_mean(*total, totals[1] / total.powi(2), totals[2] / total.powi(3));
                Reliability::mix([
                    (1.0, own),
                    (1.0, Reliability { variance: root.dot(&root), ..shared }),
                ])
            };
            found.splice(span.start..span.start, absorbed.totals.iter().enumerate().map(of_level));
        }
        Ok(found)
    }

    /// Of a weighted mean, whose clusters' shares have these sums of squares and of cubes.
    fn of_mean(&self, total: f64, squares: f64, cubes: f64) -> Reliability {
        let trace = (1.0 - squares).max(0.0);
        let df = (trace * trace / (squares - 2.0 * cubes + squares * squares)).max(1.0);
        let (share, df) = match self.leaves_out {
            true if trace <= FULL_LEVERAGE => (1.0, f64::INFINITY),
            true => (1.0 / trace, df),
            false => (self.correction * trace, df),
        };
        Reliability { variance: 1.0 / total, share, df }
    }

    /// Calls `visit(block, its rows' weights)` for the rows of some clusters, in order.
    fn read(
        &self,
        clusters: &[Influential],
        mut visit: impl FnMut(&Block<'_>, &[f64]),
    ) -> Result<()> {
        let rows = clusters.iter().flat_map(|one| &self.clusters.rows[one.places.clone()]);
        let rows: Vec<usize> = rows.copied().collect();
        let weights: Vec<f64> = clusters.iter().flat_map(|one| &one.weights).copied().collect();
        let (mut block, size) = (self.matrix.block(), self.matrix.block_rows().min(128));
        for (rows, weights) in rows.chunks(size).zip(weights.chunks(size)) {
            self.matrix.read_listed(rows, &mut block)?;
            visit(&block, weights);
        }
        Ok(())
    }

    /// The `variances` are those that the `directions` were scaled by.
    fn tally(
        &self,
        directions: &Array2<f64>,
        variances: &[f64],
        clusters: Range<usize>,
    ) -> Result<Vec<Tally>> {
        let n_estimates = directions.ncols();
        let mut tallies = vec![Tally::default(); n_estimates];
        // The current cluster's weighted sums: of each estimate's parts, of their squares, and of its rows.
        let (mut sums, mut shares) = (vec![0.0; n_estimates], vec![0.0; n_estimates]);
        let mut row_sum = vec![0.0; self.matrix.width()];
        let (mut index, mut n_read, mut parts) = (clusters.start, 0, Vec::new());
        self.read(&self.influential[clusters], |block, weights| {
            block.multiply(cells(directions), n_estimates, &mut parts);
            for (row, (parts, &weight)) in parts.chunks_exact(n_estimates).zip(weights).enumerate()
            {
                add_scaled(&mut sums, weight, parts);
                shares.iter_mut().zip(parts).for_each(|(sum, part)| *sum += weight * part * part);
                block.for_each_entry(row, |column, value| row_sum[column] += weight * value);
                n_read += 1;
                if n_read == self.influential[index].weights.len() {
                    let square = self.squared_length(&row_sum, &sums, variances);
                    self.count(index, square, (&sums, &shares), &mut tallies);
                    [&mut sums, &mut shares, &mut row_sum]
                        .into_iter()
                        .for_each(|all| all.fill(0.0));
                    (index, n_read) = (index + 1, 0);
                }
            }
        })?;
        Ok(tallies)
    }

    /// Of a `row` under the inverse Hessian, given its `parts` in the estimates.
    fn squared_length(&self, row: &[f64], parts: &[f64], variances: &[f64]) -> f64 {
        if self.is_orthonormal {
            dot(row, row)
        } else if self.matrix.has_basis() {
            aview1(row).dot(self.bread).pow2().sum()
        } else {
            // The parts are then the row times the inverse, but for their scale.
            row.iter()
                .zip(parts)
                .zip(variances)
                .map(|((a, b), variance)| a * b * variance.sqrt())
                .sum()
        }
    }

    /// Counts a cluster, whose rows' weighted sum has this `squared_length`.
    fn count(
        &self,
        index: usize,
        squared_length: f64,
        (sums, shares): (&[f64], &[f64]),
        tallies: &mut [Tally],
    ) {
        let cluster = &self.influential[index];
        let left = 1.0 - cluster.leverage;
        if self.leaves_out && left <= FULL_LEVERAGE {
            // It is given the model's own variance.
            return;
        }
        let total: f64 = cluster.weights.iter().sum();
        let inflation = if self.leaves_out { left.powi(-2) } else { 1.0 };
        let cluster = (self.matrix.control.share(), index);
        for (tally, (&share, sum)) in tallies.iter_mut().zip(shares.iter().zip(sums)) {
            let of_mean = sum * sum / total;
            let bound = of_mean * squared_length / total + (share - of_mean).powi(2);
            let part = Part { cluster, share, absorbed: bound.max(share * share), inflation };
            tally.count(&part, 1.0);
            if share > LEADING_SHARE {
                tally.leaders.push(part);
            }
        }
    }

    /// Counts the leading clusters exactly. Returns what that adds to each coefficient's squared
    /// cells off the diagonal.
    fn refine(&self, directions: &Array2<f64>, tallies: &mut [Tally]) -> Result<Vec<f64>> {
        let (width, rank) = self.bread.dim();
        let n_leaders = (BUDGET / (tallies.len() * width * rank) as f64).max(2.0) as usize;
        let mut pairs = Vec::new();
        for (estimate, tally) in tallies.iter_mut().enumerate() {
            tally.leaders.sort_by(|a, b| b.share.total_cmp(&a.share));
            tally.leaders.truncate(n_leaders);
            pairs.extend(tally.leaders.iter().map(|part| (part.cluster, estimate)));
        }
        pairs.sort_unstable();
        let mut pulls = memory::matrix::<f64>(pairs.len(), width)?;
        let mut rest = cells_mut(&mut pulls);
        let with_room = |pairs: &'_ [((Option<u32>, usize), usize)]| {
            (
                pairs.to_vec(),
                rest.split_off_mut(..pairs.len() * width).expect("each pair has a row"),
            )
        };
        let control = self.matrix.control;
        let by_cluster = pairs.chunk_by(|a, b| a.0 == b.0).map(with_room);
        parallel::map(
            by_cluster.filter(|(pairs, _)| pairs[0].0.0 == control.share()),
            |(pairs, pulls)| {
                let n_pairs = pairs.len();
                let own = |at: usize| directions[[at / n_pairs, pairs[at % n_pairs].1]];
                let own: Vec<f64> = (0..width * n_pairs).map(own).collect();
                let (mut parts, mut sums) = (Vec::new(), vec![0.0; own.len()]);
                self.read(&self.influential[pairs[0].0.1..][..1], |block, weights| {
                    block.multiply(&own, n_pairs, &mut parts);
                    for (parts, weight) in parts.chunks_exact_mut(n_pairs).zip(weights) {
                        parts.iter_mut().for_each(|part| *part *= weight);
                    }
                    block.add_transposed(&parts, n_pairs, &mut sums);
                })?;
                sums.iter()
                    .enumerate()
                    .for_each(|(at, sum)| pulls[at % n_pairs * width + at / n_pairs] = *sum);
                Ok(())
            },
        )?;
        let pulls = control.across(|| Ok(pulls), |all, part| *all += &part)?;
        let absorbed = large_product(view(&pulls), view(self.bread), control)?;

        let refined = |(estimate, tally): (usize, &mut Tally)| {
            let vector = |part: &Part| {
                let at = pairs.partition_point(|&pair| pair < (part.cluster, estimate));
                &cells(&absorbed)[at * rank..][..rank]
            };
            let leaders = std::mem::take(&mut tally.leaders);
            let (mut bound, mut exact) = (Tally::default(), 0.0);
            for (index, part) in leaders.iter().enumerate() {
                bound.count(part, 1.0);
                tally.count(part, -1.0);
                tally.count(&Part { absorbed: dot(vector(part), vector(part)), ..*part }, 1.0);
                for other in &leaders[..index] {
                    exact += 2.0
                        * part.inflation
                        * other.inflation
                        * dot(vector(part), vector(other)).powi(2);
                }
            }
            exact - bound.off_diagonal_squares()
        };
        Ok(tallies.iter_mut().enumerate().map(refined).collect())
    }
}
