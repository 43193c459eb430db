//! Standard errors that wait for their first use. With many classes they take several times as long
//! as the fit, and resampling never asks for them.

use std::sync::{Arc, OnceLock};

use ndarray::Array2;

use super::fitting::FitTerms;
use super::inputs::Frame;
use super::logistic::{Deferred, Logistic, LogisticParams, MultiClass};
use super::options::Covariance;
use super::predictor::Solution;
use crate::algebra::Terms;
use crate::linear::solvers::maximum::are_errors_dear;
use crate::linear::solvers::problem::Problem;
use crate::{Control, Dataset, Result};

/// The largest table that a model keeps a copy of: 32 MB.
const MAX_CELLS: usize = 1 << 22;
/// Of a scaled column. Only the Hessian is sure to tell a larger coefficient from one on its way to infinity.
const MAX_COEFFICIENT: f64 = 15.0;

impl LogisticParams {
    /// The fit without its errors, if they are worth deferring and nothing in it is in doubt.
    pub(crate) fn fit_deferring(
        &self,
        problem: &Problem<'_>,
        terms: &Terms,
    ) -> Result<Option<Logistic>> {
        let Problem { data, control, .. } = *problem;
        let shape = (data.n_rows(), data.features.n_columns());
        let is_worthwhile = self.defer_errors
            && control.share().is_none()
            && self.standard_errors.is_none()
            && self.multi_class == MultiClass::Multinomial
            && problem.covariance == Covariance::Classical
            && problem.solution == Solution::Unique
            && shape.0 * shape.1 <= MAX_CELLS
            && are_errors_dear(&problem.matrix()?, data.schema.classes.len());
        if !is_worthwhile {
            return Ok(None);
        }
        let frame = Frame { data, terms, offsets: None };
        let quick = self.kept().standard_errors(false).fit_terms(frame, control)?;
        let slopes =
            quick.predictor.coefficients.rows().into_iter().skip(terms.has_intercept.into());
        if !quick.is_settled() || slopes.flatten().any(|slope| slope.abs() > MAX_COEFFICIENT) {
            return Ok(None);
        }
        let deferred = Deferred {
            table: Array2::from_shape_fn(shape, |(row, column)| data.features.get(row, column)),
            schema: data.schema.clone(),
            target: data.target.clone(),
            weights: data.weights.clone(),
            terms: terms.clone(),
            completed: OnceLock::new(),
        };
        Ok(Some(Logistic { params: self.kept(), deferred: Some(Arc::new(deferred)), ..quick }))
    }
}

impl Logistic {
    /// The model with any [deferred](field@LogisticParams::defer_errors) standard errors. They are
    /// computed once, and from then on this model reports them too. No estimate changes.
    pub fn complete(&self, control: &Control) -> Result<&Self> {
        let Some(deferred) = self.deferred.as_ref().filter(|one| one.completed.get().is_none())
        else {
            return Ok(self.current());
        };
        let data = Dataset {
            features: (&deferred.table).into(),
            schema: deferred.schema.clone(),
            target: deferred.target.clone(),
            weights: deferred.weights.clone(),
            groups: None,
        };
        let frame = Frame { data: &data, terms: &deferred.terms, offsets: None };
        let full = self.params.clone().standard_errors(true).fit_terms(frame, control)?;
        let mut completed = Self { deferred: None, ..self.clone() };
        completed.predictor.uncertainties = full.predictor.uncertainties;
        completed.report_errors();
        for (own, full) in completed.report.outcomes.iter_mut().zip(full.report.outcomes) {
            (own.separated_by, own.causes) = (full.separated_by, full.causes);
        }
        Ok(deferred.completed.get_or_init(|| completed))
    }

    /// With its errors, if they have been computed.
    pub(crate) fn current(&self) -> &Self {
        self.deferred.as_ref().and_then(|deferred| deferred.completed.get()).unwrap_or(self)
    }
}
