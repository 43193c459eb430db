//! Finds covariances that are stored in full.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};

use super::classes::{Classes, Dependence, Variances};
use super::covariance::{CovarianceMatrix, FittedCovariance};
use crate::algebra::{
    BlockProducts, CrossProducts, Design, MOST_INFLATION, Terms, Triangle, WeightedRows, cells,
    product, view,
};
use crate::numeric::add_scaled;
use crate::runtime::{memory, parallel};
use crate::{Error, Result};

// A covariance is singular if the other terms leave less than such a share of one's variance.
/// Summed in an orthonormal basis, where rounding leaves about 1e-14.
const SINGULAR: f64 = 1e-11;
/// Summed from sparse entries. It costs at most nine of the sixteen digits.
const SINGULAR_FROM_ENTRIES: f64 = 1e-9;
/// With shrinkage, where only rounding can make it so.
const SINGULAR_IF_SHRUNK: f64 = 1e-14;
/// The share of an uncentred sum of squares that is left when the means are taken from a constant.
const CANCELLED: f64 = 1e-12;

/// The covariance of each pool.
pub(super) fn fit(classes: &Classes<'_>) -> Result<Vec<FittedCovariance>> {
    let (n_pools, width) = (classes.pools.len(), classes.matrix.width());
    // Each pool's sums, covariance and whitener, and the root and its inverse for one.
    let bytes = 8.0 * (3.0 * n_pools as f64 + 2.0) * (width as f64).powi(2);
    memory::reserve(bytes, || format!("the covariance of {width} columns")).map_err(|error| {
        Error::Memory(format!("{error}: use fewer columns, naive Bayes or logistic regression"))
    })?;
    let within = if classes.matrix.is_mostly_zero() {
        sum_entries(classes)?
    } else {
        sum_rows(classes, None)?
    };
    let squares = within.iter().fold(Array1::zeros(width), |squares, pool| squares + pool.diag());
    Scatter { classes, variances: classes.variances(squares)?, within }.covariances()
}

/// Each pool's cross products about the class means, of the terms or of their coordinates in `basis`.
fn sum_rows(classes: &Classes<'_>, basis: Option<&Array2<f64>>) -> Result<Vec<Array2<f64>>> {
    let width = basis.map_or(classes.means.ncols(), Array2::ncols);
    let at_once = CrossProducts::reserve(classes.pools.len(), width, usize::MAX)?;
    let part = |part: Range<usize>| {
        let mut products = CrossProducts::new(classes.pools.len(), width);
        let mut centred = vec![0.0; width];
        classes.rows.for_each(part, |weight, terms, class| {
            let means = &cells(&classes.means)[class as usize * terms.len()..];
            let offsets = terms.iter().zip(means).map(|(term, mean)| term - mean);
            if let Some(basis) = basis {
                centred.fill(0.0);
                for (term, offset) in offsets.enumerate() {
                    add_scaled(&mut centred, offset, &cells(basis)[term * width..]);
                }
            } else {
                centred.iter_mut().zip(offsets).for_each(|(centred, offset)| *centred = offset);
            }
            products.add(classes.pool_of(class as usize), weight, &centred, None);
        })?;
        Ok(products.finish())
    };
    classes.rows.sum(at_once, part, |sums, others| CrossProducts::merge(sums, &others))
}

/// As [`sum_rows`], without expanding the rows. Dense terms are centred as they are read, and the
/// means of sparse ones are taken out at the end.
fn sum_entries(classes: &Classes<'_>) -> Result<Vec<Array2<f64>>> {
    let (matrix, n_pools) = (&classes.matrix, classes.pools.len());
    let dense = matrix.block().dense_columns();
    let dense_means = classes.means.select(Axis(1), dense);
    let part = |part: Range<usize>, products: &mut BlockProducts<'_>| {
        let mut block = matrix.block();
        let mut weights = Vec::new();
        for rows in parallel::blocks(part, matrix.block_rows()) {
            matrix.read(rows.clone(), &mut block)?;
            weights.clear();
            weights.resize(rows.len() * n_pools, 0.0);
            for (index, row) in rows.clone().enumerate() {
                let class = classes.class_of(row);
                weights[index * n_pools + classes.pool_of(class)] = classes.rows.weight(row);
                let terms = block.dense_row_mut(index).iter_mut();
                terms.zip(dense_means.row(class)).for_each(|(term, mean)| *term -= mean);
            }
            products.add(&block, &weights);
            matrix.control.advance(rows.len())?;
        }
        Ok(())
    };
    matrix.control.begin(matrix.n_rows());
    let (mut within, ()) = matrix.cross_products(n_pools, part, |(), ()| ())?;
    for (pool, products) in within.iter_mut().enumerate() {
        let mut means = classes.weighted_means(pool);
        dense.iter().for_each(|&term| means.column_mut(term).fill(0.0));
        let uncentred = products.diag().to_owned();
        *products -= &product(view(&means).transpose(), view(&means));
        for (term, uncentred) in uncentred.indexed_iter() {
            if products[[term, term]] <= CANCELLED * uncentred && uncentred.is_finite() {
                products.row_mut(term).fill(0.0);
                products.column_mut(term).fill(0.0);
            }
        }
    }
    Ok(within)
}

struct Scatter<'a> {
    classes: &'a Classes<'a>,
    /// By pool: the cross products about the class means.
    within: Vec<Array2<f64>>,
    variances: Variances,
}

enum Root {
    Found {
        whitener: Array2<f64>,
        log_determinant: f64,
    },
    /// The others leave too little of this term.
    Singular(usize),
}

impl Scatter<'_> {
    fn covariances(&self) -> Result<Vec<FittedCovariance>> {
        let Variances { overall, noise } = &self.variances;
        let varying: Vec<usize> =
            (0..noise.len()).filter(|&term| overall[term] > noise[term]).collect();
        let is_shrunk = self.classes.params.shrinkage > 0.0;
        let min_share = if is_shrunk { SINGULAR_IF_SHRUNK } else { 1.0 / MOST_INFLATION };
        let mut covariances = Vec::new();
        for pool in 0..self.within.len() {
            match self.over_terms(pool, &varying, min_share)? {
                Ok(covariance) => covariances.push(covariance),
                Err(term) if is_shrunk => return Err(self.singular(pool, term)),
                Err(_) => return self.without_redundant_terms(),
            }
        }
        Ok(covariances)
    }

    /// One pool's covariance over the `used` terms, or the term that makes it singular.
    fn over_terms(
        &self,
        pool: usize,
        used: &[usize],
        min_share: f64,
    ) -> Result<std::result::Result<FittedCovariance, usize>> {
        let covariance = self.covariance(pool, &self.within[pool]);
        let is_shrunk = self.classes.params.shrinkage > 0.0;
        let floor = |term: usize| match used.binary_search(&term) {
            Err(_) => f64::INFINITY,
            Ok(_) if is_shrunk => 0.0,
            Ok(_) => self.variances.noise[term],
        };
        Ok(match self.root(&covariance, floor, min_share)? {
            Root::Singular(term) => Err(term),
            Root::Found { whitener, log_determinant } => Ok(FittedCovariance {
                matrix: CovarianceMatrix::Full(covariance),
                whitener,
                log_determinant: self
                    .classes
                    .log_determinant(log_determinant, used.iter().copied()),
            }),
        })
    }

    /// For terms that are nearly or wholly redundant. Least squares finds those that others determine
    /// in every row, and the covariances are summed again in an orthonormal basis of the rest.
    fn without_redundant_terms(&self) -> Result<Vec<FittedCovariance>> {
        let classes = self.classes;
        let WeightedRows { data, weights, control, .. } = classes.rows;
        let design = Design::new(data, weights, &Terms::main_effects(&data.schema, true), control)?;
        let rows = WeightedRows { design: &design, target: &|_| 0.0, ..classes.rows };
        let factor = rows.factorise(&vec![0.0; design.width()])?;
        let used: Vec<usize> = factor.triangle.kept[1..].iter().map(|term| term - 1).collect();
        if let Some(pool) = classes.pools.iter().position(|pool| pool.max_rank < used.len()) {
            return Err(self.singular(pool, used[classes.pools[pool].max_rank]));
        }
        if classes.matrix.is_mostly_zero() {
            // In a basis the rows would be dense.
            let covariance = |pool| {
                self.over_terms(pool, &used, SINGULAR_FROM_ENTRIES)?
                    .map_err(|term| self.singular(pool, term))
            };
            return (0..self.within.len()).map(covariance).collect();
        }
        let basis = factor.whitener.slice(s![1.., 1..]).as_standard_layout().into_owned();
        let of_basis: f64 =
            factor.triangle.diagonal().skip(1).map(|length| length.abs().ln()).sum();
        let noise = self.variances.noise.dot(&basis.pow2());
        let covariance = |(pool, turned): (usize, &Array2<f64>)| match self.root(
            &self.covariance(pool, turned),
            |axis| noise[axis],
            SINGULAR,
        )? {
            Root::Singular(axis) => Err(self.singular(pool, used[axis])),
            Root::Found { whitener, log_determinant } => Ok(FittedCovariance {
                matrix: CovarianceMatrix::Full(self.covariance(pool, &self.within[pool])),
                whitener: product(view(&basis), view(&whitener)),
                log_determinant: classes
                    .log_determinant(log_determinant + of_basis, used.iter().copied()),
            }),
        };
        sum_rows(classes, Some(&basis))?.iter().enumerate().map(covariance).collect()
    }

    fn covariance(&self, pool: usize, products: &Array2<f64>) -> Array2<f64> {
        let shrinkage = self.classes.params.shrinkage;
        let mut covariance = products * self.classes.share(pool);
        if shrinkage > 0.0 {
            covariance.diag_mut().scaled_add(shrinkage, &self.variances.overall);
        }
        covariance
    }

    /// Over the terms whose floor is finite. The others must leave each more than its floor, and
    /// `min_share` of its variance.
    fn root(
        &self,
        covariance: &Array2<f64>,
        floor: impl Fn(usize) -> f64,
        min_share: f64,
    ) -> Result<Root> {
        let min_pivot = |term: usize| floor(term) + min_share * covariance[[term, term]];
        let triangle = Triangle::cholesky(
            covariance,
            covariance.nrows(),
            min_pivot,
            self.classes.rows.control,
        )?;
        if let Some(term) = triangle.skipped().into_iter().find(|&term| floor(term).is_finite()) {
            return Ok(Root::Singular(term));
        }
        let whitener = triangle.whitener(self.classes.rows.control)?;
        Ok(match Triangle::inflated(&whitener, covariance.diag(), 1.0 / min_share) {
            Some(term) => Root::Singular(term),
            None => {
                Root::Found { whitener, log_determinant: triangle.diagonal().map(f64::ln).sum() }
            }
        })
    }

    fn singular(&self, pool: usize, term: usize) -> Error {
        let noise = self.variances.noise[term] * self.classes.pools[pool].divisor;
        let is_constant = self.within[pool][[term, term]] <= noise;
        self.classes.singular(
            pool,
            term,
            if is_constant { Dependence::Constant } else { Dependence::OnOthers },
        )
    }
}
