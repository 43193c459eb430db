//! The training rows by class: their means, and what every way of finding covariances needs.

use ndarray::{Array1, Array2, Axis};

use super::params::{Covariance, DiscriminantParams};
use crate::algebra::{Design, DesignMatrix, WeightedRows};
use crate::error::ensure;
use crate::generative::normal::{ROUNDING, divisor};
use crate::numeric::add_scaled;
use crate::runtime::{memory, parallel};
use crate::{Dataset, Error, Result};

/// Over the design's scaled terms. Only the classes that have weight are here, renumbered. A *pool*
/// is the classes that share a covariance: all of them in LDA, and each alone in QDA.
pub(super) struct Classes<'a> {
    pub(super) params: &'a DiscriminantParams,
    /// Their target is the class.
    pub(super) rows: WeightedRows<'a>,
    pub(super) matrix: DesignMatrix<'a>,
    /// Each class's position in the schema.
    positions: &'a [usize],
    /// The weight of each class.
    pub(super) totals: Array1<f64>,
    /// By class and term.
    pub(super) means: Array2<f64>,
    pub(super) pools: Vec<Pool>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pool {
    /// What its sums of squares are divided by.
    pub(super) divisor: f64,
    /// The most rank that its rows can give a covariance.
    pub(super) max_rank: usize,
}

/// By term.
pub(super) struct Variances {
    /// About the mean of all classes.
    pub(super) overall: Array1<f64>,
    /// What rounding alone gives.
    pub(super) noise: Array1<f64>,
}

/// Why a term makes a covariance singular.
#[derive(Clone, Copy)]
pub(super) enum Dependence {
    Constant,
    OnOthers,
}

impl<'a> Classes<'a> {
    pub(super) fn new(
        params: &'a DiscriminantParams,
        rows: WeightedRows<'a>,
        positions: &'a [usize],
        totals: Array1<f64>,
    ) -> Result<Self> {
        let matrix = rows.matrix()?;
        let (n_classes, width) = (totals.len(), matrix.width());
        memory::reserve(100.0 * n_classes as f64 * width as f64, || {
            format!("{n_classes} classes by {width} terms")
        })?;
        let sums = matrix.column_sums(n_classes, |part, block, _, sums| {
            for (index, row) in part.enumerate().filter(|&(_, row)| rows.weight(row) > 0.0) {
                let sums = &mut sums[(rows.target)(row) as usize * width..][..width];
                let weight = rows.weight(row);
                if block.dense_columns().len() == width {
                    add_scaled(sums, weight, block.dense_row(index));
                } else {
                    block.for_each_entry(index, |term, value| sums[term] += weight * value);
                }
            }
        })?;
        let sums = Array2::from_shape_vec((n_classes, width), sums).expect("the sizes agree");
        let means = sums / totals.view().insert_axis(Axis(1));

        let sizes = parallel::count(matrix.n_rows(), n_classes, |row| {
            (rows.weight(row) > 0.0).then(|| (rows.target)(row) as usize)
        });
        let n_pools = if params.covariance == Covariance::Pooled { 1 } else { n_classes };
        let mut pools = vec![Pool::default(); n_pools];
        for (class, (&total, &size)) in totals.iter().zip(&sizes).enumerate() {
            let pool = &mut pools[class.min(n_pools - 1)];
            pool.divisor += divisor(total, size as f64);
            pool.max_rank += size - 1;
        }
        Ok(Self { params, rows, matrix, positions, totals, means, pools })
    }

    pub(super) fn data(&self) -> &'a Dataset<'a> {
        self.rows.data
    }

    pub(super) fn design(&self) -> &'a Design {
        self.rows.design
    }

    #[inline]
    pub(super) fn class_of(&self, row: usize) -> usize {
        (self.rows.target)(row) as usize
    }

    #[inline]
    pub(super) fn pool_of(&self, class: usize) -> usize {
        class.min(self.pools.len() - 1)
    }

    /// By class of the pool and term: the means, times the root of the class's weight. Their cross
    /// products are what centring takes from the pool's.
    pub(super) fn weighted_means(&self, pool: usize) -> Array2<f64> {
        let members: Vec<usize> =
            (0..self.totals.len()).filter(|&class| self.pool_of(class) == pool).collect();
        let roots = self.totals.select(Axis(0), &members).sqrt().insert_axis(Axis(1));
        (self.means.select(Axis(0), &members) * roots).as_standard_layout().into_owned()
    }

    /// What a pool's sums of squares are multiplied by in its covariance.
    pub(super) fn share(&self, pool: usize) -> f64 {
        let divisor = self.pools[pool].divisor;
        if divisor > 0.0 { (1.0 - self.params.shrinkage) / divisor } else { 0.0 }
    }

    /// From each term's sum of squares about the class means.
    pub(super) fn variances(&self, within: Array1<f64>) -> Result<Variances> {
        /// The square of the share of a term's spread that long sums can lose.
        const SUMMING: f64 = 1e-24;
        let total = self.totals.sum();
        let mean = self.totals.dot(&self.means) / total;
        let between = self.totals.dot(&(&self.means - mean).pow2());
        let overall = (within + between) / divisor(total, self.data().n_live_rows() as f64);
        ensure!(
            overall.sum().is_finite(),
            Data,
            "X has values so far from the rest that their squares overflow: check it for outliers"
        );
        let Design { shifts, scales, .. } = self.design();
        // Values are rounded at their own size, which the shift hides.
        let noise = |term: usize| {
            (ROUNDING * shifts[term] * scales[term]).powi(2) + SUMMING * overall[term]
        };
        Ok(Variances { noise: Array1::from_shape_fn(overall.len(), noise), overall })
    }

    /// The log determinant in the user's units, from that of its root over the `used` terms.
    pub(super) fn log_determinant(
        &self,
        of_root: f64,
        used: impl IntoIterator<Item = usize>,
    ) -> f64 {
        let of_scales: f64 = used.into_iter().map(|term| self.design().scales[term].ln()).sum();
        2.0 * (of_root - of_scales)
    }

    pub(super) fn singular(&self, pool: usize, term: usize, dependence: Dependence) -> Error {
        let schema = &self.data().schema;
        let (whose, place) = match self.params.covariance {
            Covariance::Pooled => ("the pooled covariance".to_owned(), "within every class"),
            Covariance::PerClass => {
                let class = schema.classes[self.positions[pool]].quoted();
                (format!("the covariance of class {class}"), "in that class")
            }
        };
        let fault = match dependence {
            Dependence::Constant => "constant",
            Dependence::OnOthers => "determined by other columns (as when there are too few rows)",
        };
        let name = &self.design().labels(schema)[term];
        Error::Data(format!(
            "{whose} is singular: column '{name}' is {fault} {place}. Set shrinkage, say to 0.1, \
             or drop columns"
        ))
    }
}
