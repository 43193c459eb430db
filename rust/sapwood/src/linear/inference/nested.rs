//! Tests of a model against one that is nested in it.

use std::collections::HashSet;

use serde::Serialize;

use super::model::{Analysis, Fitness, Kind};
use super::uncertainty::wald_f;
use crate::algebra::{Part, Term, Terms};
use crate::error::ensure;
use crate::linear::models::options::Covariance;
use crate::{Control, Dataset, Result};

/// A test that some coefficients are all zero.
///
/// Under the classical covariance it compares deviances: by F if the dispersion is estimated, and
/// else by chi-square. Under any other, deviances would mislead, so it is Wald's test.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Test {
    /// The number of coefficients.
    pub df: usize,
    /// Of the F distribution's denominator; infinite if the statistic is a chi-square.
    pub residual_df: f64,
    /// NaN if there is nothing to test, or too few clusters to test it with.
    pub statistic: f64,
}

/// The test of one term's coefficients.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TermTest {
    /// As the formula names it.
    pub term: String,
    /// That they are all zero.
    pub test: Test,
}

/// An iterative fit finds its deviance to about this share, and least squares more closely.
const DEVIANCE_ERROR: f64 = 1e-7;

impl<'a> Analysis<'a> {
    /// Tests this model against a `larger` one that holds it, as R's `anova` does.
    pub fn anova(self, larger: impl Into<Analysis<'a>>) -> Result<Test> {
        let large = larger.into();
        self.check_comparable(large)?;
        let (small_fit, large_fit) = (self.fitness(), large.fitness());
        ensure!(
            small_fit.n_estimates < large_fit.n_estimates,
            Parameter,
            "anova needs a smaller model and then a larger one, but they have {} and {} coefficients",
            small_fit.n_estimates,
            large_fit.n_estimates
        );
        ensure!(
            large_fit.deviance <= small_fit.deviance * (1.0 + DEVIANCE_ERROR),
            Parameter,
            "the models are not nested, since the larger one fits worse: compare their AIC"
        );
        if large.covariance() == Covariance::Classical {
            ensure!(
                self.covariance() == Covariance::Classical,
                Parameter,
                "anova takes its covariance from the larger model: give both the same one"
            );
            return Ok(large.by_deviance(small_fit));
        }
        large.by_wald(&large.columns_beyond(self)?, &Control::new())
    }

    /// Tests the removal of each term that no interaction holds, as R's `drop1` does. `data` must be
    /// the training data. With no formula, each column is a term.
    pub fn drop1(self, data: &Dataset<'_>) -> Result<Vec<TermTest>> {
        self.drop1_with(data, &Control::new())
    }

    /// As [`Self::drop1`], with progress and cancellation.
    pub fn drop1_with(self, data: &Dataset<'_>, control: &Control) -> Result<Vec<TermTest>> {
        self.with_training("drop1", data, control, |data, terms| {
            let spans = self.predictor().design.spans(terms);
            let test = |index: usize| {
                control.check()?;
                let columns = self.estimated(spans[index].clone());
                Ok(TermTest {
                    term: terms.terms[index].label.clone(),
                    test: self.drop_term(data, terms, index, &columns, control)?,
                })
            };
            droppable(&terms.terms).into_iter().map(test).collect()
        })
    }

    fn drop_term(
        self,
        data: &Dataset<'_>,
        terms: &Terms,
        index: usize,
        columns: &[usize],
        control: &Control,
    ) -> Result<Test> {
        let is_classical = self.covariance() == Covariance::Classical;
        // For least squares, Wald's test is the F test, and needs no refit.
        let is_wald = !is_classical || matches!(self.0, Kind::Linear(_));
        if is_wald && self.predictor().aliased.is_empty() {
            let test = self.by_wald(columns, control)?;
            if !is_classical || test.statistic.is_finite() {
                return Ok(test);
            }
        }
        let mut others = terms.clone();
        others.terms.remove(index);
        let test = self.by_deviance(self.refit(data, &others, control)?);
        if is_classical {
            return Ok(test);
        }
        // If an aliased column takes the term's place, its own coefficients do not test it.
        if test.df == columns.len() * self.n_equations() {
            self.by_wald(columns, control)
        } else {
            Ok(Test { statistic: f64::NAN, ..test })
        }
    }

    fn by_deviance(self, smaller: Fitness) -> Test {
        let own = self.fitness();
        let df = own.n_estimates.saturating_sub(smaller.n_estimates);
        let gain = if df > 0 { (smaller.deviance - own.deviance).max(0.0) } else { f64::NAN };
        match self.dispersion() {
            Some(dispersion) => Test {
                df,
                residual_df: self.residual_df(),
                statistic: gain / df as f64 / dispersion,
            },
            None => Test { df, residual_df: f64::INFINITY, statistic: gain },
        }
    }

    fn by_wald(self, columns: &[usize], control: &Control) -> Result<Test> {
        let uncertainty = self.predictor().uncertainty()?;
        let width = self.predictor().design.width();
        let pairs = || {
            (0..self.n_equations())
                .flat_map(|equation| columns.iter().map(move |&column| (equation, column)))
        };
        let rows: Vec<usize> =
            pairs().map(|(equation, column)| equation * width + column).collect();
        let estimates: Vec<f64> =
            pairs().map(|(equation, column)| self.estimate(equation, column)).collect();
        let df = rows.len();
        let chi_square =
            if df > 0 { uncertainty.wald(&rows, &estimates, control)? } else { f64::NAN };
        if uncertainty.df.is_infinite() {
            return Ok(Test { df, residual_df: f64::INFINITY, statistic: chi_square });
        }
        let (statistic, residual_df) = wald_f(chi_square, df, uncertainty.df, self.covariance());
        Ok(Test { df, residual_df, statistic })
    }

    /// Those of the design's `columns` that are not aliased.
    pub(super) fn estimated(self, columns: impl Iterator<Item = usize>) -> Vec<usize> {
        columns.filter(|column| self.predictor().aliased.binary_search(column).is_err()).collect()
    }

    /// The estimated columns that a `small` model lacks, which must have no others.
    fn columns_beyond(self, small: Self) -> Result<Vec<usize>> {
        let (names, small_names) = (self.predictor().terms(), small.predictor().terms());
        let kept: HashSet<&String> =
            small.estimated(0..small_names.len()).into_iter().map(|at| &small_names[at]).collect();
        let mut columns = self.estimated(0..names.len());
        let n_estimated = columns.len();
        columns.retain(|&column| !kept.contains(&names[column]));
        let (own, other) = (self.predictor(), small.predictor());
        ensure!(
            n_estimated == columns.len() + kept.len()
                && own.has_intercept() == other.has_intercept()
                && own.inputs.offsets() == other.inputs.offsets()
                && own.schema().named,
            Parameter,
            "with robust errors or class weights, anova tests the coefficients that the smaller \
             model lacks, so the larger must have all of its named terms, and the same intercept \
             and offsets: write it as the smaller one plus further terms, or use drop1"
        );
        Ok(columns)
    }

    fn check_comparable(self, large: Self) -> Result<()> {
        let (small_rows, large_rows) = (self.check("anova")?, large.check("anova")?);
        let (own, other) = (self.predictor(), large.predictor());
        ensure!(
            self.family() == large.family()
                && own.schema().is_classifier() == other.schema().is_classifier(),
            Parameter,
            "anova needs two models of the same kind and family"
        );
        ensure!(
            own.n_rows == other.n_rows,
            Data,
            "the models were fitted to different rows ({} and {}): fit both to the same ones",
            own.n_rows,
            other.n_rows
        );
        let class_weight = |model: Self| match model.0 {
            Kind::Logistic(model) => model.params.class_weight.as_ref(),
            _ => None,
        };
        ensure!(
            small_rows.target == large_rows.target
                && own.schema().classes == other.schema().classes
                && class_weight(self) == class_weight(large),
            Data,
            "the models were fitted to different rows, targets or weights: fit both to the same \
             ones, in the same order"
        );
        if own.schema().named
            && other.schema().named
            && self.fitness().n_estimates < large.fitness().n_estimates
        {
            let held: HashSet<&str> = other.inputs.used_names(other.schema()).into_iter().collect();
            let lacking =
                own.inputs.used_names(own.schema()).into_iter().find(|name| !held.contains(name));
            ensure!(
                lacking.is_none(),
                Parameter,
                "the models are not nested, since only the smaller one has column '{}'; if that is \
                 made from others, write it in the formula, as in I(a + b)",
                lacking.unwrap_or_default()
            );
        }
        Ok(())
    }
}

/// The positions of the terms whose variables are not all in a larger one.
fn droppable(terms: &[Term]) -> Vec<usize> {
    let variable = |part: &Part| match part {
        Part::Numbers(columns) => columns.start,
        Part::Factor { column, .. } => *column,
    };
    let variables: Vec<Vec<usize>> =
        terms.iter().map(|term| term.parts.iter().map(variable).collect()).collect();
    let interactions: Vec<&Vec<usize>> = variables.iter().filter(|term| term.len() > 1).collect();
    let is_held = |term: &Vec<usize>| {
        interactions
            .iter()
            .any(|other| other.len() > term.len() && term.iter().all(|one| other.contains(one)))
    };
    (0..terms.len()).filter(|&index| !is_held(&variables[index])).collect()
}
