//! Tests of a model against one that is nested in it.

use std::collections::HashSet;

use serde::Serialize;

use super::model::{Analysis, Fitness, Kind};
use super::uncertainty::{Test, Weights};
use crate::error::ensure;
use crate::linear::models::options::Covariance;
use crate::{Control, Error, Result};

/// One model in a sequence, each of which holds the one before.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AnovaRow {
    /// The term that it adds, or its formula.
    pub label: String,
    /// The rows less its coefficients.
    pub residual_df: f64,
    /// For least squares, the residual sum of squares.
    pub residual_deviance: f64,
    /// With the model before it, if there is one.
    pub comparison: Option<Comparison>,
}

/// What a larger model gains over a smaller one.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The fall in deviance.
    pub deviance: f64,
    /// That the smaller one is enough.
    pub test: Test,
}

/// An iterative fit finds its deviance to about this share, and least squares more closely.
const DEVIANCE_ERROR: f64 = 1e-7;

impl<'a> Analysis<'a> {
    /// Tests this model against a `larger` one that holds it, as R's `anova` does.
    pub fn anova(self, larger: impl Into<Analysis<'a>>) -> Result<Test> {
        let large = larger.into();
        Ok(large.compare(self, large)?.1)
    }

    /// A row for each of some `models`, from the smallest up. As in R, any dispersion is estimated
    /// from the last.
    pub fn anova_table(models: &[Self]) -> Result<Vec<AnovaRow>> {
        let [first, .., last] = *models else {
            return Err(Error::Parameter("anova needs at least two models".to_owned()));
        };
        let label = |model: Self| model.predictor().inputs.describe(model.predictor().schema());
        let mut rows = vec![first.row(label(first), None, first.fitness())];
        for pair in models.windows(2) {
            rows.push(last.row(
                label(pair[1]),
                Some(last.compare(pair[0], pair[1])?),
                pair[1].fitness(),
            ));
        }
        Ok(rows)
    }

    pub(super) fn row(
        self,
        label: String,
        smaller: Option<(Fitness, Test)>,
        own: Fitness,
    ) -> AnovaRow {
        let comparison = |(smaller, test): (Fitness, Test)| Comparison {
            deviance: (smaller.deviance - own.deviance).max(0.0),
            test,
        };
        AnovaRow {
            label,
            residual_df: (self.predictor().n_rows * self.n_equations()) as f64
                - own.n_estimates as f64,
            residual_deviance: own.deviance,
            comparison: smaller.map(comparison),
        }
    }

    /// Also returns the smaller fit, with a deviance that can be set against the larger's.
    fn compare(self, small: Self, large: Self) -> Result<(Fitness, Test)> {
        small.check_comparable(large)?;
        let (mut small_fit, large_fit) = (small.fitness(), large.fitness());
        ensure!(
            small_fit.n_estimates < large_fit.n_estimates,
            Parameter,
            "anova needs a smaller model and then a larger one, but they have {} and {} coefficients",
            small_fit.n_estimates,
            large_fit.n_estimates
        );
        if let (Kind::Glm(small), Kind::Glm(large)) = (small.0, large.0)
            && large.theta.is_some()
        {
            // Each has its own theta, and so its own perfect fit.
            small_fit.deviance =
                large_fit.deviance + 2.0 * (large.log_likelihood - small.log_likelihood);
        }
        large.check_holds(small)?;
        ensure!(
            large_fit.deviance
                <= small_fit.deviance * (1.0 + DEVIANCE_ERROR) + 1e-12 * large.null_deviance(),
            Parameter,
            "the models are not nested, since the larger one fits worse: compare their AIC"
        );
        if large.predictor().covariance != Covariance::Classical {
            let (sums, values) = large.beyond(small)?;
            return Ok((small_fit, large.by_wald(&sums, &values, &Control::new())?));
        }
        ensure!(
            small.predictor().covariance == Covariance::Classical,
            Parameter,
            "anova takes its covariance from the larger model: give both the same one, and any groups"
        );
        Ok((small_fit, self.by_deviance(small_fit, large_fit)))
    }

    /// With this model's dispersion.
    pub(super) fn by_deviance(self, smaller: Fitness, larger: Fitness) -> Test {
        let df = larger.n_estimates.saturating_sub(smaller.n_estimates);
        let gain = if df > 0 { (smaller.deviance - larger.deviance).max(0.0) } else { f64::NAN };
        match self.dispersion() {
            Some(dispersion) => Test {
                df,
                residual_df: self.residual_df(),
                statistic: gain / df as f64 / dispersion,
            },
            None => Test { df, residual_df: f64::INFINITY, statistic: gain },
        }
    }

    /// That some weighted `sums` of the scaled coefficients have these `values`.
    pub(super) fn by_wald(
        self,
        sums: &[Weights],
        values: &[f64],
        control: &Control,
    ) -> Result<Test> {
        let uncertainty = self.predictor().for_tests()?;
        let gaps: Vec<f64> =
            sums.iter().zip(values).map(|(sum, value)| self.value_of(sum) - value).collect();
        let tails: Vec<_> = sums.iter().map(|sum| uncertainty.tail(sum)).collect();
        Ok(uncertainty.test(
            uncertainty.wald(sums, &gaps, control)?,
            &tails,
            self.predictor().covariance,
        ))
    }

    pub(super) fn are_zero(self, sums: &[Weights], control: &Control) -> Result<Test> {
        self.by_wald(sums, &vec![0.0; sums.len()], control)
    }

    /// Each of the design's `columns` on its own, in each equation.
    pub(super) fn each_of(self, columns: &[usize]) -> Vec<Weights> {
        let width = self.predictor().design.width();
        let of_equation =
            |equation| columns.iter().map(move |column| vec![(equation * width + column, 1.0)]);
        (0..self.n_equations()).flat_map(of_equation).collect()
    }

    fn is_estimated(self, column: usize) -> bool {
        self.predictor().aliased.binary_search(&column).is_err()
    }

    /// Those of the design's `columns` that are not aliased.
    pub(super) fn estimated(self, columns: impl Iterator<Item = usize>) -> Vec<usize> {
        columns.filter(|&column| self.is_estimated(column)).collect()
    }

    /// The sums of this model's coefficients that a `small` one fixes, and the values that it gives them.
    fn beyond(self, small: Self) -> Result<(Vec<Weights>, Vec<f64>)> {
        let (own, other) = (self.predictor(), small.predictor());
        let (names, small_names) = (own.terms(), other.terms());
        let kept: HashSet<&String> =
            small.estimated(0..small_names.len()).into_iter().map(|at| &small_names[at]).collect();
        let estimated = self.estimated(0..names.len());
        let added: Vec<usize> =
            estimated.iter().copied().filter(|&at| !kept.contains(&names[at])).collect();
        if estimated.len() == added.len() + kept.len()
            && own.has_intercept() == other.has_intercept()
            && own.inputs.offsets(own.schema()) == other.inputs.offsets(other.schema())
            && own.schema().named
        {
            let sums = self.each_of(&added);
            return Ok((sums.clone(), vec![0.0; sums.len()]));
        }
        let whole = |model: Self| {
            let predictor = model.predictor();
            predictor.sketch.as_ref().filter(|one| one.columns.len() == predictor.design.width())
        };
        let embed = |(own, other): (&super::sketch::Sketch, _)| {
            own.embed(other, [&|at| self.is_estimated(at), &|at| small.is_estimated(at)])
        };
        let embedding = whole(self).zip(whole(small)).and_then(embed).ok_or_else(|| {
            Error::Parameter(
                "with robust errors, anova must tell which coefficients the smaller model lacks: \
                 write the larger as the smaller one plus further terms, or use drop1"
                    .to_owned(),
            )
        })?;
        let (mut sums, mut values) = (Vec::new(), Vec::new());
        for first in (0..self.n_equations()).map(|equation| equation * names.len()) {
            for (normal, &value) in embedding.normals.iter().zip(&embedding.values) {
                let weights = estimated.iter().zip(normal).filter(|pair| pair.1.abs() > 1e-10);
                sums.push(weights.map(|(column, weight)| (first + column, *weight)).collect());
                values.push(value);
            }
        }
        Ok((sums, values))
    }

    /// Refuses a `small` model that can fit what this one cannot, as far as the two can tell.
    fn check_holds(self, small: Self) -> Result<()> {
        let (own, other) = (self.predictor(), small.predictor());
        let are_named = own.schema().named && other.schema().named;
        let held: HashSet<&str> = own.inputs.used_names(own.schema()).into_iter().collect();
        let lacking =
            other.inputs.used_names(other.schema()).into_iter().find(|name| !held.contains(name));
        let has_columns = other.design.width() > usize::from(other.has_intercept());
        let lacking = lacking.filter(|_| are_named && has_columns);
        ensure!(
            lacking.is_none(),
            Parameter,
            "the models are not nested, since only the smaller one has column '{}'; if that is \
             made from others, write it in the formula, as in I(a + b)",
            lacking.unwrap_or_default()
        );
        let (Some(sketch), Some(small_sketch)) = (&own.sketch, &other.sketch) else {
            return Ok(());
        };
        // A sketch that leaves out the factors cannot vouch for them, but their names can.
        let is_whole = sketch.columns.len() == own.design.width();
        let (names, small_names) = (HashSet::<String>::from_iter(own.terms()), other.terms());
        let is_in_doubt = |column: usize| is_whole || !names.contains(&small_names[column]);
        ensure!(
            sketch.holds(small_sketch, is_in_doubt),
            Parameter,
            "the models are not nested, since the larger one's terms do not make up the smaller \
             one's: write it as the smaller one plus further terms, or compare their AIC"
        );
        Ok(())
    }

    fn check_comparable(self, large: Self) -> Result<()> {
        let (small_rows, large_rows) = (self.check_tests("anova")?, large.check_tests("anova")?);
        let (own, other) = (self.predictor(), large.predictor());
        ensure!(
            self.family() == large.family()
                && own.schema().is_classifier() == other.schema().is_classifier(),
            Parameter,
            "anova needs two models of the same kind, family and link"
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
        Ok(())
    }
}
