//! What every linear fit starts from: the design, the weights, and the kind of solution that they allow.

use ndarray::Array2;

use super::likelihood::Likelihood;
use crate::algebra::{Design, DesignMatrix, WeightedRows};
use crate::error::ensure;
use crate::linear::families::{NullFit, Response};
use crate::linear::models::inputs::{Frame, Inputs};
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
    pub(crate) offsets: Option<&'a [f64]>,
    /// Of positive weight.
    pub(crate) n_rows: usize,
    /// Of the rows' own weights, without any class weights.
    total_weight: Option<f64>,
    pub(crate) has_whole_weights: bool,
    pub(crate) options: Options<'a>,
    pub(crate) solution: Solution,
    /// Never [`Covariance::Auto`].
    pub(crate) covariance: Covariance,
    /// What each column's penalties are multiplied by; empty if all are alike.
    penalty_factors: Vec<f64>,
    pub(crate) control: &'a Control,
}

/// What each coefficient is multiplied by before it is penalised; zero for the intercept.
pub(crate) struct PenaltyUnits {
    pub(crate) l1: Vec<f64>,
    pub(crate) l2: Vec<f64>,
}

impl<'a> Problem<'a> {
    pub(crate) fn new(
        frame: Frame<'a>,
        weights: Option<&'a [f64]>,
        options: Options<'a>,
        control: &'a Control,
    ) -> Result<Self> {
        options.check()?;
        let design = Design::new(frame.data, weights, frame.terms, control)?;
        Self::with_design(frame, design, weights, options, control)
    }

    pub(crate) fn with_design(
        Frame { data, terms, offsets }: Frame<'a>,
        design: Design,
        weights: Option<&'a [f64]>,
        options: Options<'a>,
        control: &'a Control,
    ) -> Result<Self> {
        ensure!(design.width() > 0, Data, "the model has no terms to fit: give it an intercept");
        let covariance = match options.covariance {
            Covariance::Auto if data.groups().is_some() => Covariance::Cluster,
            Covariance::Auto => Covariance::Classical,
            given => given,
        };
        ensure!(
            covariance != Covariance::Cluster || data.groups().is_some(),
            Parameter,
            "clustered standard errors need each row's cluster: give groups"
        );
        let factors =
            options.penalty_factor.map(|given| given.by_column(&design, terms, &data.schema));
        let is_live = |weight: &&f64| **weight > 0.0;
        let own = || data.weights.iter().flatten();
        let is_fraction = |weight: &&f64| (*weight - weight.round()).abs() > 1e-9 * *weight;
        let [n_rows, total_weight, n_fractions] = control.totals(|| {
            let n_rows = weights.map_or(data.n_rows(), |all| all.iter().filter(is_live).count());
            [n_rows as f64, own().sum(), own().find(is_fraction).is_some().into()]
        })?;
        let mut problem = Self {
            data,
            design,
            weights,
            offsets,
            n_rows: n_rows as usize,
            total_weight: data.weights.is_some().then_some(total_weight),
            has_whole_weights: n_fractions == 0.0,
            options,
            solution: Solution::Unique,
            covariance,
            penalty_factors: factors.transpose()?.unwrap_or_default(),
            control,
        };
        if options.is_penalised() {
            problem.solution = Solution::Penalised;
        } else if problem.design.width() > problem.n_rows {
            problem.solution = Solution::LeastNorm;
        } else if problem.is_too_wide_to_factorise()? {
            problem.solution = Solution::Iterative;
        }
        Ok(problem)
    }

    pub(crate) fn matrix(&self) -> Result<DesignMatrix<'_>> {
        DesignMatrix::new(&self.design, &self.data.features, &self.data.schema, self.control)
    }

    /// The rows of positive weight.
    pub(crate) fn live_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.data.n_rows()).filter(|&row| self.weights.is_none_or(|weights| weights[row] > 0.0))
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
        let design = &self.design;
        WeightedRows { data, design, basis: None, weights, target, thinning: 1, control }
    }

    pub(crate) fn likelihood<'b>(&'b self, response: &'b Response) -> Result<Likelihood<'b>> {
        let Self { weights, offsets, .. } = *self;
        Ok(Likelihood { matrix: self.matrix()?, response, weights, offsets })
    }

    pub(crate) fn null_fit(&self, response: &Response, weights: Option<&[f64]>) -> Result<NullFit> {
        response.null_fit(weights, self.offsets, self.design.has_intercept(), self.control)
    }

    /// Whether some column other than the intercept has no penalty.
    pub(crate) fn has_free_terms(&self) -> bool {
        self.penalty_factors.iter().skip(self.design.has_intercept().into()).any(|&one| one == 0.0)
    }

    /// The standard deviation of each scaled column.
    pub(crate) fn spreads(&self, weights: Option<&[f64]>) -> Result<Vec<f64>> {
        Ok(self.matrix()?.moments(weights)?.variances.into_iter().map(f64::sqrt).collect())
    }

    pub(crate) fn penalty_units(&self, weights: Option<&[f64]>) -> Result<PenaltyUnits> {
        let mut units = self.design.scales.clone();
        if self.options.standardizes() {
            // A constant column keeps its own units, or it would go unpenalised.
            for (unit, spread) in units.iter_mut().zip(self.spreads(weights)?) {
                *unit = if spread > 0.0 { spread } else { *unit };
            }
        }
        if self.design.has_intercept() {
            units[0] = 0.0;
        }
        let mut units = PenaltyUnits { l1: units.clone(), l2: units };
        for (column, factor) in self.penalty_factors.iter().enumerate() {
            units.l1[column] *= factor;
            units.l2[column] *= factor.sqrt();
        }
        Ok(units)
    }

    /// What a fixed `l2` comes to for each squared coefficient; empty if it is zero.
    pub(crate) fn ridge_penalties(&self) -> Result<Vec<f64>> {
        let l2 = self.options.l2.fixed();
        if l2 == 0.0 {
            return Ok(Vec::new());
        }
        let units = self.penalty_units(self.weights)?.l2;
        Ok(units.iter().map(|&unit| ridge_penalty(l2, unit)).collect())
    }

    /// As yet with nothing aliased, no standard errors and no lasso.
    pub(crate) fn predictor(&self, coefficients: Array2<f64>) -> LinearPredictor {
        LinearPredictor {
            inputs: Inputs::default(),
            fingerprint: None,
            sketch: None,
            schema: self.data.schema.clone(),
            design: self.design.clone(),
            coefficients,
            in_empty_cells: None,
            offset_sign: 1.0,
            aliased: Vec::new(),
            n_rows: self.n_rows,
            total_weight: self.total_weight,
            has_groups: self.data.groups().is_some(),
            is_imputed: false,
            solution: self.solution,
            covariance: self.covariance,
            uncertainties: Vec::new(),
            l1: 0.0,
            l2: self.options.l2.fixed(),
            path: None,
        }
    }
}

/// Capped where it has long since forced the coefficient to zero, so that sums stay finite.
pub(crate) fn ridge_penalty(l2: f64, unit: f64) -> f64 {
    (l2 * unit * unit).min(1e280)
}
