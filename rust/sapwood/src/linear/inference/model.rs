//! One view of the three linear models.

use crate::algebra::Terms;
use crate::data::Fingerprint;
use crate::error::ensure;
use crate::linear::models::fitting::FitTerms;
use crate::linear::models::glm::{Family, Glm};
use crate::linear::models::logistic::Logistic;
use crate::linear::models::options::Covariance;
use crate::linear::models::predictor::{LinearPredictor, Solution};
use crate::linear::models::regression::Linear;
use crate::{Control, Dataset, Error, Result};

/// A fitted linear model of any kind, to be examined. Make one with `.into()` from a reference.
///
/// ```
/// use sapwood::linear::{Analysis, LinearParams};
/// use sapwood::ndarray::array;
/// use sapwood::{Dataset, Fit};
///
/// let (x, y) = (array![[0.0], [1.0], [2.0], [3.0], [4.0]], array![0.1, 0.9, 4.1, 9.0, 15.9]);
/// let data = Dataset::regression(&x, &y)?;
/// let line = LinearParams::new().formula("x0").fit(&data)?;
/// let curve = LinearParams::new().formula("poly(x0, 2)").fit(&data)?;
/// let test = Analysis::from(&line).anova(&curve)?;
/// assert!(test.df == 1 && test.statistic > 100.0);
/// # Ok::<(), sapwood::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Analysis<'a>(pub(super) Kind<'a>);

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind<'a> {
    Linear(&'a Linear),
    Logistic(&'a Logistic),
    Glm(&'a Glm),
}

macro_rules! analyses {
    ($($kind:ident),*) => {$(
        impl<'a> From<&'a $kind> for Analysis<'a> {
            fn from(model: &'a $kind) -> Self {
                Self(Kind::$kind(model))
            }
        }
    )*};
}
analyses!(Linear, Logistic, Glm);

/// How well a model fits, and with how much.
#[derive(Clone, Copy)]
pub(super) struct Fitness {
    pub(super) deviance: f64,
    pub(super) n_estimates: usize,
}

impl<'a> Analysis<'a> {
    pub(super) fn predictor(self) -> &'a LinearPredictor {
        match self.0 {
            Kind::Linear(model) => &model.predictor,
            Kind::Logistic(model) => &model.predictor,
            Kind::Glm(model) => &model.predictor,
        }
    }

    /// `None` for least squares.
    pub(super) fn family(self) -> Option<Family> {
        match self.0 {
            Kind::Linear(_) => None,
            Kind::Logistic(_) => Some(Family::Binomial),
            Kind::Glm(model) => Some(model.params.family),
        }
    }

    pub(super) fn covariance(self) -> Covariance {
        match self.0 {
            Kind::Linear(model) => model.params.covariance,
            // Class weights bring a sandwich with them.
            Kind::Logistic(model) if model.params.covariance == Covariance::Classical => model
                .params
                .class_weight
                .as_ref()
                .map_or(Covariance::Classical, |_| Covariance::Hc1),
            Kind::Logistic(model) => model.params.covariance,
            Kind::Glm(model) => model.params.covariance,
        }
    }

    pub(super) fn n_equations(self) -> usize {
        if let Kind::Logistic(model) = self.0 { model.report.equations.len() } else { 1 }
    }

    /// The estimate for one of the design's scaled columns, other than the intercept.
    pub(super) fn estimate(self, equation: usize, column: usize) -> f64 {
        let LinearPredictor { design, coefficients, .. } = self.predictor();
        match self.0 {
            Kind::Logistic(model) => {
                model.report.equations[equation].estimates[column] / design.scales[column]
            }
            _ => coefficients[[column, 0]],
        }
    }

    pub(super) fn fitness(self) -> Fitness {
        let deviance = match self.0 {
            Kind::Linear(model) => model.residual_norm.powi(2),
            Kind::Logistic(model) => model.report.outcomes[0].deviance,
            Kind::Glm(model) => model.outcome.deviance,
        };
        Fitness { deviance, n_estimates: self.predictor().rank() * self.n_equations() }
    }

    pub(super) fn residual_df(self) -> f64 {
        self.predictor().n_rows as f64 - self.predictor().rank() as f64
    }

    /// Its estimate, unless the family fixes it at 1.
    pub(super) fn dispersion(self) -> Option<f64> {
        let squares = match self.0 {
            Kind::Linear(_) => self.fitness().deviance,
            Kind::Glm(model) if model.params.family.has_free_dispersion() => model.pearson,
            _ => return None,
        };
        Some(squares / self.residual_df())
    }

    /// Refuses a fit whose estimates are not those of one unpenalised likelihood.
    pub(super) fn check(self, purpose: &str) -> Result<Fingerprint> {
        let predictor = self.predictor();
        ensure!(
            predictor.solution != Solution::Penalised,
            Parameter,
            "{purpose} needs a fit with no penalty: set l1 and l2 to 0"
        );
        ensure!(
            predictor.solution == Solution::Unique && self.residual_df() > 0.0,
            Data,
            "{purpose} needs fewer terms: the fit has {} for {} rows",
            predictor.design.width(),
            predictor.n_rows
        );
        let outcome = match self.0 {
            Kind::Linear(_) => None,
            Kind::Logistic(model) => {
                ensure!(
                    model.report.reference.is_some(),
                    Parameter,
                    "{purpose} needs the multinomial model, not one versus the rest"
                );
                model.report.outcomes.first()
            }
            Kind::Glm(model) => Some(&model.outcome),
        };
        ensure!(
            outcome.is_none_or(|outcome| outcome.converged || outcome.separated_by.is_some()),
            Data,
            "{purpose} needs a fit that converged: raise max_iter"
        );
        predictor.fingerprint.ok_or_else(|| {
            Error::Data(format!("{purpose} needs to know the model's rows, which a file of format 1 does not record: fit it again"))
        })
    }

    /// Calls `examine` with the training rows as the design reads them, and its terms.
    pub(super) fn with_training<T>(
        self,
        purpose: &str,
        data: &Dataset<'_>,
        control: &Control,
        examine: impl FnOnce(&Dataset<'_>, &Terms) -> Result<T>,
    ) -> Result<T> {
        let predictor = self.predictor();
        let fitted = self.check(purpose)?;
        let given = Fingerprint::new(data);
        let schema = predictor.schema();
        let has_same_target =
            fitted.target == given.target && schema.classes == data.schema.classes;
        ensure!(
            has_same_target && fitted == given && schema.columns == data.schema.columns,
            Data,
            "{purpose} needs the rows that the model was fitted to, in the same order, but {}",
            if has_same_target {
                "the predictors differ"
            } else {
                "the target or the weights differ"
            }
        );
        let terms = predictor.inputs.terms(&predictor.schema, predictor.has_intercept())?;
        predictor.inputs.with_dataset(data, control, |data| examine(data, &terms))
    }

    /// The weights that the rows were fitted with.
    pub(super) fn weights(self, data: &Dataset<'_>) -> Result<Option<Vec<f64>>> {
        let class_weight = if let Kind::Logistic(model) = self.0 {
            model.params.class_weight.as_ref()
        } else {
            None
        };
        data.weights_with(class_weight)
    }

    /// Fits other terms to the same rows.
    pub(super) fn refit(
        self,
        data: &Dataset<'_>,
        terms: &Terms,
        control: &Control,
    ) -> Result<Fitness> {
        if terms.terms.is_empty() && !terms.has_intercept {
            let deviance = match self.0 {
                Kind::Linear(model) => self.fitness().deviance / model.unexplained,
                Kind::Logistic(model) => model.report.outcomes[0].null_deviance,
                Kind::Glm(model) => model.outcome.null_deviance,
            };
            return Ok(Fitness { deviance, n_estimates: 0 });
        }
        let classical = Covariance::Classical;
        Ok(match self.0 {
            Kind::Linear(model) => {
                let params = model.params.clone().covariance(classical);
                Analysis::from(&params.fit_terms(data, terms, control)?).fitness()
            }
            Kind::Logistic(model) => {
                let params = model.params.clone().covariance(classical).standard_errors(false);
                Analysis::from(&params.fit_terms(data, terms, control)?).fitness()
            }
            Kind::Glm(model) => {
                let params = model.params.clone().covariance(classical);
                Analysis::from(&params.fit_terms(data, terms, control)?).fitness()
            }
        })
    }
}
