//! What every linear fit starts from: the design, the weights, and the kind of solution that they allow.

use ndarray::Array2;

use super::likelihood::Likelihood;
use crate::algebra::{Design, DesignMatrix, Terms, WeightedRows};
use crate::error::ensure;
use crate::linear::families::response::{NullFit, Response};
use crate::linear::models::inputs::Inputs;
use crate::linear::models::options::{Covariance, Options};
use crate::linear::models::predictor::{LinearPredictor, Solution};
use crate::{Control, Dataset, Result};

/// The widest designs, mostly of zeros, whose cross products are factorised. Users expect standard
/// errors for a factor's levels, but of a sparse table that the cost follows its entries.
const MAX_CODED_WIDTH: usize = 10_000;
const MAX_SPARSE_WIDTH: usize = 4_000;

pub(crate) struct Problem<'a> {
    pub(crate) data: &'a Dataset<'a>,
    pub(crate) design: Design,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) offsets: Option<Vec<f64>>,
    /// Of positive weight.
    pub(crate) n_rows: usize,
    pub(crate) options: Options<'a>,
    pub(crate) solution: Solution,
    pub(crate) control: &'a Control,
}

impl<'a> Problem<'a> {
    pub(crate) fn new(
        data: &'a Dataset<'a>,
        weights: Option<&'a [f64]>,
        terms: &Terms,
        options: Options<'a>,
        control: &'a Control,
    ) -> Result<Self> {
        options.check()?;
        let design = Design::new(data, weights, terms, control)?;
        ensure!(design.width() > 0, Data, "the model has no terms to fit: give it an intercept");
        let column =
            |column| (0..data.n_rows()).map(|row| data.features.get(row, column)).collect();
        let is_live = |weight: &&f64| **weight > 0.0;
        let mut problem = Self {
            data,
            design,
            weights,
            offsets: terms.offset.map(column),
            n_rows: weights.map_or(data.n_rows(), |weights| weights.iter().filter(is_live).count()),
            options,
            solution: Solution::Unique,
            control,
        };
        if options.is_lasso() || options.l2 > 0.0 {
            problem.solution = Solution::Penalised;
        } else if problem.design.width() > problem.n_rows {
            problem.solution = Solution::LeastNorm;
        } else if problem.is_too_wide_to_factorise()? {
            problem.solution = Solution::Iterative;
        }
        ensure!(
            options.covariance != Covariance::Cluster || data.groups().is_some(),
            Parameter,
            "clustered standard errors need each row's cluster: give groups"
        );
        Ok(problem)
    }

    pub(crate) fn matrix(&self) -> Result<DesignMatrix<'_>> {
        DesignMatrix::new(&self.design, &self.data.features, &self.data.schema, self.control)
    }

    pub(crate) fn is_too_wide_to_factorise(&self) -> Result<bool> {
        let matrix = self.matrix()?;
        let max_width = if matrix.has_sparse_table() { MAX_SPARSE_WIDTH } else { MAX_CODED_WIDTH };
        Ok(matrix.is_mostly_zero() && matrix.width() > max_width)
    }

    pub(crate) fn rows<'b>(
        &'b self,
        target: &'b (dyn Fn(usize) -> f64 + Sync),
    ) -> WeightedRows<'b> {
        let Self { data, weights, control, .. } = *self;
        WeightedRows { data, design: &self.design, weights, target, thinning: 1, control }
    }

    /// With no penalty and no aliased columns.
    pub(crate) fn likelihood<'b>(&'b self, response: &'b Response) -> Result<Likelihood<'b>> {
        Ok(Likelihood {
            matrix: self.matrix()?,
            response,
            weights: self.weights,
            offsets: self.offsets.as_deref(),
            scale: response.scale(self.weights),
            penalties: &[],
            aliased: &[],
        })
    }

    pub(crate) fn null_fit(&self, response: &Response, weights: Option<&[f64]>) -> NullFit {
        let (offsets, set) = (self.offsets.as_deref(), self.control.instruction_set());
        response.null_fit(weights, offsets, self.design.has_intercept(), set)
    }

    /// What each coefficient is multiplied by before it is penalised; zero for the intercept.
    pub(crate) fn penalty_units(&self, weights: Option<&[f64]>) -> Result<Vec<f64>> {
        let mut units = self.design.scales.clone();
        if self.options.standardize {
            let variances = self.matrix()?.moments(weights)?.variances;
            // A constant column keeps its own units, or it would go unpenalised.
            for (unit, variance) in units.iter_mut().zip(variances).filter(|pair| pair.1 > 0.0) {
                *unit = variance.sqrt();
            }
        }
        if self.design.has_intercept() {
            units[0] = 0.0;
        }
        Ok(units)
    }

    /// What `l2` comes to for each squared coefficient; empty if it is zero.
    pub(crate) fn ridge_penalties(&self) -> Result<Vec<f64>> {
        if self.options.l2 == 0.0 {
            return Ok(Vec::new());
        }
        Ok(self
            .penalty_units(self.weights)?
            .iter()
            .map(|&unit| ridge_penalty(self.options.l2, unit))
            .collect())
    }

    /// As yet with nothing aliased, no standard errors and no lasso.
    pub(crate) fn predictor(&self, coefficients: Array2<f64>) -> LinearPredictor {
        LinearPredictor {
            inputs: Inputs::default(),
            fingerprint: None,
            schema: self.data.schema.clone(),
            design: self.design.clone(),
            coefficients,
            offset_sign: 1.0,
            aliased: Vec::new(),
            n_rows: self.n_rows,
            solution: self.solution,
            uncertainties: Vec::new(),
            l1: 0.0,
            path: None,
        }
    }
}

/// Capped where it has long since forced the coefficient to zero, so that sums stay finite.
pub(crate) fn ridge_penalty(l2: f64, unit: f64) -> f64 {
    (l2 * unit * unit).min(1e280)
}
