//! Fits a logistic regression: sets up the terms, picks an optimiser, and reports in the user's units.

use ndarray::{Array2, Axis, s};

use super::likelihood::{Curvature, Likelihood, Optimum};
use super::{Equation, Logistic, LogisticParams, LogisticReport, MultiClass, Outcome, check_l2};
use crate::algebra::{Design, Factor, Method, Terms, WeightedRows, product, view};
use crate::error::ensure;
use crate::runtime::memory;
use crate::{Control, Dataset, Error, Fit, Result};

/// One maximised likelihood. Its rows are the classes after the reference.
struct Fitted {
    /// Of the design's scaled terms.
    coefficients: Array2<f64>,
    std_errors: Vec<Vec<f64>>,
    outcome: Outcome,
}

impl Fit for LogisticParams {
    type Model = Logistic;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Logistic> {
        check_l2(self.l2)?;
        ensure!(self.max_iter >= 1, Parameter, "max_iter must be at least 1");
        ensure!(self.tol.is_none_or(|tol| tol > 0.0), Parameter, "tol must be above 0");
        let (codes, n_classes) = (data.codes("a logistic regression")?, data.schema.classes.len());
        let weights = data.weights_with(self.class_weight.as_ref())?;
        let weights = weights.as_deref();
        data.check_classes(weights, "a logistic regression")?;
        let reference = self.reference.as_ref().map_or(Ok(0), |label| {
            let position =
                data.schema.classes.iter().position(|class| class.compare(label).is_eq());
            position.ok_or_else(|| {
                Error::Parameter(format!(
                    "reference is {}, which is not one of the classes",
                    label.quoted()
                ))
            })
        })?;
        let design = Design::new(
            data,
            weights,
            &Terms::main_effects(&data.schema, self.fit_intercept),
            control,
        )?;
        let width = design.width();
        memory::reserve(800.0 * width as f64 * n_classes as f64, || {
            format!("{n_classes} classes by {width} terms")
        })?;
        let (basis, aliased) = self.basis(WeightedRows {
            data,
            design: &design,
            weights,
            target: &|_| 0.0,
            thinning: 1,
            control,
        })?;
        let penalties = design.penalties(self.l2);
        let total_weight = weights.map_or(data.n_rows() as f64, |weights| weights.iter().sum());
        let maximise = |recode: &dyn Fn(usize) -> usize, n_classes: usize| {
            let classes: Vec<u32> =
                codes.iter().map(|&code| recode(code as usize) as u32).collect();
            let (design, basis, penalties) = (&design, basis.as_ref(), &penalties);
            self.maximise(&Likelihood {
                data,
                design,
                basis,
                classes: &classes,
                n_classes,
                weights,
                total_weight,
                penalties,
                thinning: 1,
                control,
            })
        };

        let is_ovr = self.multi_class == MultiClass::Ovr && n_classes > 2;
        let fits: Vec<Fitted> = if is_ovr {
            (0..n_classes)
                .map(|class| maximise(&|code| usize::from(code == class), 2))
                .collect::<Result<_>>()?
        } else {
            vec![maximise(
                &|code| if code == reference { 0 } else { code + usize::from(code < reference) },
                n_classes,
            )?]
        };
        let (mut coefficients, mut equations) = (Array2::zeros((n_classes, width)), Vec::new());
        let rows =
            fits.iter().flat_map(|fit| fit.coefficients.rows().into_iter().zip(&fit.std_errors));
        for (class, (row, std_errors)) in
            (0..n_classes).filter(|&class| is_ovr || class != reference).zip(rows)
        {
            coefficients.row_mut(class).assign(&row);
            equations.push(Equation {
                class,
                estimates: design.unscale(row.iter().copied()),
                std_errors: std_errors.clone(),
            });
        }
        if n_classes == 2 {
            coefficients = &coefficients.slice(s![1.., ..]) - &coefficients.row(0);
        } else if !is_ovr {
            coefficients = &coefficients - coefficients.sum_axis(Axis(0)) / n_classes as f64;
        }
        let report = LogisticReport {
            terms: design.names(&data.schema),
            aliased,
            reference: (!is_ovr).then_some(reference),
            equations,
            outcomes: fits.into_iter().map(|fit| fit.outcome).collect(),
            n_rows: weights.map_or(data.n_rows(), |weights| {
                weights.iter().filter(|&&weight| weight > 0.0).count()
            }),
        };
        Ok(Logistic {
            params: self.clone(),
            schema: data.schema.clone(),
            design,
            coefficients,
            report,
        })
    }
}

impl LogisticParams {
    /// An orthonormal basis for the terms if they need one, and those that are aliased.
    fn basis(&self, rows: WeightedRows<'_>) -> Result<(Option<Array2<f64>>, Vec<usize>)> {
        let (width, n_rows) = (rows.design.width(), rows.data.n_rows());
        if self.l2 > 0.0 {
            return Ok((None, Vec::new()));
        }
        let no_penalty = vec![0.0; width];
        let is_plain = |factor: &Factor| {
            factor.method == Method::Cholesky && factor.triangle.kept.len() == width
        };
        // Terms that are independent in some of the rows are so in all.
        if n_rows > 1000 * width
            && (WeightedRows { thinning: 16, ..rows })
                .factorise(&no_penalty)
                .is_ok_and(|factor| is_plain(&factor))
        {
            return Ok((None, Vec::new()));
        }
        let factor = rows.factorise(&no_penalty)?;
        Ok(((!is_plain(&factor)).then(|| factor.triangle.whitener()), factor.triangle.skipped()))
    }

    fn maximise(&self, likelihood: &Likelihood<'_>) -> Result<Fitted> {
        let Likelihood { design, n_classes, total_weight, .. } = *likelihood;
        let (width, mut totals) = (likelihood.width(), vec![0.0; n_classes]);
        for (row, &class) in likelihood.classes.iter().enumerate() {
            totals[class as usize] += likelihood.weights.map_or(1.0, |weights| weights[row]);
        }
        let mut start = Array2::zeros((n_classes - 1, width));
        if self.fit_intercept {
            let unit = likelihood.basis.map_or(1.0, |basis| basis[[0, 0]]);
            start
                .column_mut(0)
                .iter_mut()
                .zip(&totals[1..])
                .for_each(|(intercept, total)| *intercept = (total.ln() - totals[0].ln()) / unit);
        }
        // Only Newton's method is sure to see partial separation, so an unpenalised fit may spend more on it.
        let (n_rows, n_pairs) =
            (likelihood.data.n_rows() as f64, (n_classes * (n_classes - 1) / 2) as f64);
        let step_cost =
            n_rows * n_pairs * (width * width + 100) as f64 + (start.len() as f64).powi(3);
        let is_narrow =
            (n_classes <= 4 && width <= 128) || step_cost <= if self.l2 > 0.0 { 2e9 } else { 1e11 };
        likelihood.control.begin(if is_narrow { 12 } else { 200 });
        // Either is tighter than R's glm. The last digits of standard errors are not worth a long step.
        let tolerance = self.tol.unwrap_or(if is_narrow && step_cost < 1e9 { 1e-9 } else { 1e-6 });
        let optimum = if is_narrow {
            likelihood.newton(start, tolerance, self.max_iter)?
        } else {
            likelihood.quasi_newton(start, tolerance, self.max_iter)?
        };
        let Optimum { coefficients, loss, n_iterations, converged, escape, hessian } = optimum;
        ensure!(
            loss.is_finite(),
            Data,
            "X has values so far from the rest that the likelihood overflows: check it for outliers"
        );

        let mut std_errors = vec![vec![f64::NAN; design.width()]; n_classes - 1];
        if self.l2 == 0.0
            && converged
            && escape.is_none()
            && self.standard_errors.unwrap_or(is_narrow)
        {
            let hessian = hessian.map_or_else(
                || likelihood.hessian(&likelihood.evaluate(&coefficients, Curvature::Pairs)?),
                Ok,
            )?;
            let root = hessian.whitener();
            for (other, errors) in std_errors.iter_mut().enumerate() {
                let own = root.slice(s![other * width..(other + 1) * width, ..]).to_owned();
                *errors = design.standard_errors(
                    likelihood
                        .basis
                        .map_or(own.clone(), |basis| product(view(basis), view(&own)))
                        .view(),
                );
            }
        }
        let by_term = |values: &Array2<f64>| {
            likelihood
                .basis
                .map_or(values.clone(), |basis| product(view(values), view(basis).transpose()))
        };
        let null_share = |total: f64| {
            if self.fit_intercept { total / total_weight } else { 1.0 / n_classes as f64 }
        };
        let outcome = Outcome {
            deviance: 2.0 * (loss - likelihood.penalty(&coefficients).0).max(0.0),
            null_deviance: -2.0
                * totals.iter().map(|&total| total * null_share(total).ln()).sum::<f64>(),
            n_parameters: coefficients.len(),
            n_iterations,
            converged,
            separated_by: escape
                .map(|direction| leading_terms(&by_term(&direction), self.fit_intercept.into())),
        };
        Ok(Fitted { coefficients: by_term(&coefficients), std_errors, outcome })
    }
}

/// The terms from `first` on that have a real part in `direction`, largest first.
fn leading_terms(direction: &Array2<f64>, first: usize) -> Vec<usize> {
    let sizes = direction.fold_axis(Axis(0), 0.0, |size: &f64, value| size.max(value.abs()));
    let mut terms: Vec<usize> = (first..sizes.len()).collect();
    terms.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let largest = terms.first().map_or(0.0, |&term| sizes[term]);
    terms.retain(|&term| sizes[term] > 1e-2 * largest);
    terms
}
