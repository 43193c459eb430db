//! Fits a logistic regression: numbers the classes, maximises, and reports in the user's units.

use ndarray::{Array2, Axis, s};

use super::fitting::{FitTerms, fit_table};
use super::inputs::Frame;
use super::logistic::{Equation, Logistic, LogisticParams, LogisticReport, MultiClass};
use super::predictor::LinearPredictor;
use crate::error::ensure;
use crate::linear::families::Response;

use crate::linear::solvers::lasso;
use crate::linear::solvers::maximum::{Effort, Maximiser, Outcome};
use crate::linear::solvers::problem::Problem;
use crate::runtime::{memory, parallel};
use crate::{ClassWeight, Control, Dataset, Error, Fit, Result};

/// How the classes are divided among likelihoods and their outputs.
struct Classes {
    n_classes: usize,
    /// `None` for one versus the rest.
    reference: Option<usize>,
    /// The other classes that have weight: one for each equation.
    modelled: Vec<usize>,
}

impl Fit for LogisticParams {
    type Model = Logistic;

    fn text_use(&self) -> crate::TextUse {
        super::penalty::text_use(self.l1, self.l2)
    }

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Logistic> {
        let mut model = fit_table(self, self.specification(), data, control)?;
        model.report_errors();
        Ok(model)
    }
}

impl FitTerms for LogisticParams {
    type Fitted = Logistic;

    fn fit_terms(&self, frame: Frame<'_>, control: &Control) -> Result<Logistic> {
        let Frame { data, terms, .. } = frame;
        let effort = Effort {
            max_iter: self.max_iter,
            tol: self.tol,
            standard_errors: self.standard_errors,
        };
        effort.check()?;
        let codes = data.codes("a logistic regression")?;
        ensure!(
            control.share().is_none() || self.class_weight != Some(ClassWeight::Balanced),
            Parameter,
            "balanced class weights need the rows in one place: give each class's weight"
        );
        let weights = data.weights_with(self.class_weight.as_ref())?;
        let own = || Ok(data.class_totals(weights.as_deref()));
        let totals = control.across(own, |all, part| parallel::add_to(all, &part))?;
        let totals = Dataset::check_class_totals(totals, "a logistic regression")?;
        let classes = self.classes(data, &totals)?;
        let n_classes = classes.n_classes;
        ensure!(
            terms.offset.is_none() || n_classes == 2,
            Parameter,
            "an offset needs 2 classes, but y has {n_classes}"
        );
        let mut problem = Problem::new(frame, weights.as_deref(), self.options(), control)?;
        problem.distrust_fractional_weights();
        if self.class_weight.is_some() {
            // They do not count observations, so the likelihood overstates what the rows tell.
            problem.distrust_likelihood();
        }
        let width = problem.design.width();
        memory::reserve(200.0 * width as f64 * n_classes as f64, || {
            format!("{n_classes} classes by {width} terms")
        })?;

        if let Some(model) = self.fit_deferring(&problem, terms)? {
            return Ok(model);
        }
        let (mut predictor, outcomes) = if problem.options.descends() {
            memory::reserve(8.0 * codes.len() as f64 * n_classes as f64, || {
                format!("the lasso with {n_classes} classes")
            })?;
            let responses: Vec<Response> = classes.responses(codes).collect();
            // Each class keeps its own zeros, so that only the intercepts can be centred.
            lasso::fit(&problem, &responses, |fits| {
                classes.scores(fits, terms.has_intercept.into())
            })?
        } else {
            self.maximise(&problem, effort, &classes, codes)?
        };
        if n_classes == 2 && classes.reference == Some(1) {
            predictor.offset_sign = -1.0;
        }
        let report = LogisticReport {
            terms: predictor.terms(),
            aliased: predictor.aliased.clone(),
            reference: classes.reference,
            equations: classes.equations(&predictor),
            outcomes,
            n_rows: problem.n_rows,
        };
        let absent = (0..n_classes).filter(|&class| totals[class] == 0.0).collect();
        Ok(Logistic { params: self.kept(), predictor, absent, report, deferred: None })
    }
}

impl LogisticParams {
    fn classes(&self, data: &Dataset<'_>, totals: &[f64]) -> Result<Classes> {
        let mut modelled: Vec<usize> =
            (0..totals.len()).filter(|&class| totals[class] > 0.0).collect();
        let mut reference = modelled[0];
        if let Some(label) = &self.reference {
            let position =
                data.schema.classes.iter().position(|class| class.compare(label).is_eq());
            let unknown = || {
                Error::Parameter(format!(
                    "reference is {}, which is not one of the classes",
                    label.quoted()
                ))
            };
            // Nothing can be reported against a class with no weight, and predictions do not depend on it.
            reference = Some(position.ok_or_else(unknown)?)
                .filter(|&class| totals[class] > 0.0)
                .unwrap_or(reference);
        }
        let is_ovr = self.multi_class == MultiClass::Ovr && modelled.len() > 2;
        let reference = (!is_ovr).then_some(reference);
        modelled.retain(|&class| Some(class) != reference);
        Ok(Classes { n_classes: totals.len(), reference, modelled })
    }

    fn maximise(
        &self,
        problem: &Problem<'_>,
        effort: Effort,
        classes: &Classes,
        codes: &[u32],
    ) -> Result<(LinearPredictor, Vec<Outcome>)> {
        let maximiser = Maximiser::new(problem, effort)?;
        let (mut fits, mut outcomes, mut uncertainties) = (Vec::new(), Vec::new(), Vec::new());
        for response in classes.responses(codes) {
            let maximum = maximiser.maximise(&response, None)?;
            fits.push(maximum.coefficients);
            outcomes.push(maximum.outcome);
            if let Some(information) = maximum.information {
                let likelihood = maximiser.likelihood(&response)?;
                uncertainties.extend(problem.uncertainty(
                    likelihood,
                    information,
                    (1.0, f64::INFINITY),
                )?);
            }
        }
        if uncertainties.len() < outcomes.len() {
            uncertainties.clear();
        }
        let predictor = problem.predictor(classes.scores(fits, problem.design.width()));
        Ok((LinearPredictor { aliased: maximiser.aliased, uncertainties, ..predictor }, outcomes))
    }
}

impl Classes {
    fn responses(&self, codes: &[u32]) -> impl Iterator<Item = Response> {
        let n_responses = if self.reference.is_some() { 1 } else { self.modelled.len() };
        (0..n_responses).map(move |index| {
            let own = if self.reference.is_some() {
                &self.modelled[..]
            } else {
                &self.modelled[index..=index]
            };
            let mut outputs = vec![0; self.n_classes];
            own.iter().zip(1..).for_each(|(&class, output)| outputs[class] = output);
            Response::of_classes(codes.iter().map(|&code| outputs[code as usize]), own.len() + 1)
        })
    }

    /// The responses' coefficients as those of the model's outputs. In a multinomial model, those of
    /// the first `n_centred` terms are made to sum to zero.
    fn scores(&self, mut fits: Vec<Array2<f64>>, n_centred: usize) -> Array2<f64> {
        if self.n_classes == 2 {
            // Adding zero turns a negative zero into a plain one.
            return fits.swap_remove(0) * if self.reference == Some(1) { -1.0 } else { 1.0 } + 0.0;
        }
        let mut scores = Array2::zeros((fits[0].nrows(), self.n_classes));
        if self.reference.is_some() {
            let fit = &mut fits[0];
            if fit.ncols() == 1 {
                *fit = &*fit * &ndarray::array![-0.5, 0.5];
            }
            for mut term in fit.slice_mut(s![..n_centred, ..]).rows_mut() {
                term -= term.sum() / term.len() as f64;
            }
        }
        let columns = fits.iter().flat_map(|fit| fit.axis_iter(Axis(1)));
        for (&class, column) in self.reference.iter().chain(&self.modelled).zip(columns) {
            scores.column_mut(class).assign(&column);
        }
        scores
    }

    /// As yet with no standard errors.
    fn equations(&self, predictor: &LinearPredictor) -> Vec<Equation> {
        let LinearPredictor { design, coefficients, .. } = predictor;
        let score = |term: usize, class: usize| match (self.n_classes, class) {
            (2, 0) => 0.0,
            (2, _) => coefficients[[term, 0]],
            _ => coefficients[[term, class]],
        };
        let equation = |&class: &usize| {
            let estimate = |term| {
                score(term, class) - self.reference.map_or(0.0, |reference| score(term, reference))
            };
            Equation {
                class,
                estimates: design.unscale((0..design.width()).map(estimate)),
                std_errors: Vec::new(),
            }
        };
        self.modelled.iter().map(equation).collect()
    }
}
