//! One view of the three linear models.

use super::uncertainty::Weights;
use crate::algebra::Terms;
use crate::data::Fingerprint;
use crate::error::ensure;
use crate::linear::families::{Family, Law, Link, Sample};
use crate::linear::models::fitting::FitTerms;
use crate::linear::models::glm::Glm;
use crate::linear::models::inputs::Frame;
use crate::linear::models::logistic::Logistic;
use crate::linear::models::options::Covariance;
use crate::linear::models::predictor::{LinearPredictor, Solution};
use crate::linear::models::regression::Linear;
use crate::linear::solvers::maximum::Outcome;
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
            Kind::Logistic(model) => model.predictor(),
            Kind::Glm(model) => &model.predictor,
        }
    }

    /// A generalised linear model's, with its link and its power.
    pub(super) fn family(self) -> Option<(Family, Link, Option<f64>)> {
        let Kind::Glm(model) = self.0 else { return None };
        let (family, power) = (model.params.family, model.params.power);
        Some((family, model.law.link, (family == Family::Tweedie).then_some(power)))
    }

    /// For several classes, that of one against another.
    pub(super) fn law(self) -> Law {
        match self.0 {
            Kind::Linear(_) => Law::least_squares(),
            Kind::Logistic(_) => Law::logistic(),
            Kind::Glm(model) => model.law.clone(),
        }
    }

    /// `None` for least squares.
    fn outcome(self) -> Option<&'a Outcome> {
        match self.0 {
            Kind::Linear(_) => None,
            Kind::Logistic(model) => model.report.outcomes.first(),
            Kind::Glm(model) => Some(&model.outcome),
        }
    }

    pub(super) fn is_separated(self) -> bool {
        self.outcome().is_some_and(|outcome| outcome.separated_by.is_some())
    }

    pub(super) fn n_equations(self) -> usize {
        if let Kind::Logistic(model) = self.0 { model.report.equations.len() } else { 1 }
    }

    /// One of the design's scaled coefficients, by its row in the uncertainty.
    pub(super) fn scaled(self, index: usize) -> f64 {
        let LinearPredictor { design, coefficients, offset_sign, .. } = self.predictor();
        let (equation, column) = (index / design.width(), index % design.width());
        match self.0 {
            Kind::Logistic(model) if coefficients.ncols() > 1 => {
                let reference =
                    model.report.reference.map_or(0.0, |class| coefficients[[column, class]]);
                coefficients[[column, model.report.equations[equation].class]] - reference
            }
            _ => offset_sign * coefficients[[column, 0]],
        }
    }

    pub(super) fn value_of(self, sum: &Weights) -> f64 {
        sum.iter().map(|&(index, weight)| weight * self.scaled(index)).sum()
    }

    pub(super) fn null_deviance(self) -> f64 {
        match (self.0, self.outcome()) {
            (Kind::Linear(model), _) => {
                self.fitness().deviance / model.unexplained.max(f64::MIN_POSITIVE)
            }
            (_, outcome) => outcome.map_or(f64::NAN, |outcome| outcome.null_deviance),
        }
    }

    /// The log likelihood of a fit to the same rows as a function of its deviance, give or take a constant.
    pub(super) fn log_likelihood(self, frame: Frame<'_>) -> Result<impl Fn(f64) -> f64> {
        let targets = match self.0 {
            Kind::Glm(model) if model.params.family.has_free_dispersion() => {
                frame.data.values("AIC")?
            }
            _ => &[],
        };
        let sample = Sample { targets, weights: frame.data.weights.as_deref() };
        Ok(move |deviance: f64| match self.0 {
            Kind::Linear(model) => -0.5 * model.predictor.n_rows as f64 * deviance.ln(),
            Kind::Glm(model) if model.log_likelihood.is_nan() => f64::NAN,
            Kind::Glm(model) if !targets.is_empty() => model.law.log_likelihood(sample, deviance),
            _ => -0.5 * deviance,
        })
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
        match self.0 {
            Kind::Glm(model) => model.residual_df() as f64,
            _ => self.predictor().n_rows as f64 - self.predictor().rank() as f64,
        }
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
    pub(super) fn check_estimates(self, purpose: &str) -> Result<()> {
        let predictor = self.predictor();
        ensure!(
            predictor.solution != Solution::Penalised,
            Parameter,
            "{purpose} needs a fit with no penalty: set l1 and l2 to 0"
        );
        let is_saturated = self.residual_df() <= 0.0 && self.dispersion().is_some();
        ensure!(
            predictor.solution == Solution::Unique && !is_saturated,
            Data,
            "{purpose} needs fewer terms{}: the fit has {} for {} rows",
            if is_saturated && self.family().is_some() {
                ", or a family with a fixed dispersion"
            } else {
                ""
            },
            predictor.design.width(),
            predictor.n_rows
        );
        ensure!(
            !matches!(self.0, Kind::Logistic(model) if model.report.reference.is_none()),
            Parameter,
            "{purpose} needs the multinomial model, not one versus the rest"
        );
        ensure!(
            self.outcome()
                .is_none_or(|outcome| outcome.converged || outcome.separated_by.is_some()),
            Data,
            "{purpose} needs a fit that converged: raise max_iter"
        );
        Ok(())
    }

    /// Also refuses a fit to values that were filled in.
    pub(super) fn check_tests(self, purpose: &str) -> Result<Fingerprint> {
        let fingerprint = self.fingerprint(purpose)?;
        self.predictor().check_complete().map(|()| fingerprint)
    }

    fn fingerprint(self, purpose: &str) -> Result<Fingerprint> {
        self.check_estimates(purpose)?;
        self.predictor().fingerprint.ok_or_else(|| {
            Error::Data(format!("{purpose} needs to know the model's rows, which neither a fit on a cluster nor a file of format 1 records: fit it again here"))
        })
    }

    /// Calls `examine` with the training rows as the design reads them, and its terms.
    pub(super) fn with_training<T>(
        self,
        purpose: &str,
        data: &Dataset<'_>,
        control: &Control,
        examine: impl FnOnce(Frame<'_>) -> Result<T>,
    ) -> Result<T> {
        let predictor = self.predictor();
        let fitted = self.fingerprint(purpose)?;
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
        predictor.inputs.with_frame(data, predictor.has_intercept(), control, examine)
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

    /// Fits other terms to the same rows. As in R, a negative binomial model keeps its theta.
    pub(super) fn refit(
        self,
        frame: Frame<'_>,
        terms: &Terms,
        control: &Control,
    ) -> Result<Fitness> {
        if terms.terms.is_empty() && !terms.has_intercept {
            return Ok(Fitness { deviance: self.null_deviance(), n_estimates: 0 });
        }
        let (frame, classical) = (Frame { terms, ..frame }, Covariance::Classical);
        Ok(match self.0 {
            Kind::Linear(model) => {
                let params = model.params.clone().covariance(classical);
                Analysis::from(&params.fit_terms(frame, control)?).fitness()
            }
            Kind::Logistic(model) => {
                let params = model.params.clone().covariance(classical).standard_errors(false);
                Analysis::from(&params.fit_terms(frame, control)?).fitness()
            }
            Kind::Glm(model) => {
                let outcome = model.params.refit(&model.law, frame, control)?;
                Fitness { deviance: outcome.deviance, n_estimates: outcome.n_parameters }
            }
        })
    }
}
