//! Prior probabilities of classes, and Bayes' rule.

use serde::{Deserialize, Serialize};

use crate::error::{ensure, sound};
use crate::numeric::softmax;
use crate::{Error, Result, Schema, Value};

/// The prevalence of each class. The numbers must sum to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Priors {
    /// By label.
    ByLabel(Vec<(Value, f64)>),
    /// In the order of [`Schema::classes`].
    InOrder(Vec<f64>),
}

#[derive(Clone, Debug)]
pub(crate) struct Prevalence {
    /// The training weight of each class.
    pub(crate) totals: Vec<f64>,
    pub(crate) priors: Vec<f64>,
}

impl Prevalence {
    /// With no `priors`, each class has its share of the training weight.
    pub(super) fn new(totals: Vec<f64>, priors: Option<&Priors>, schema: &Schema) -> Result<Self> {
        let (mut shares, given): (Vec<f64>, Vec<f64>) = match priors {
            None => (totals.clone(), vec![1.0]),
            Some(Priors::InOrder(shares)) => (shares.clone(), shares.clone()),
            Some(Priors::ByLabel(pairs)) => {
                let share = |(share, class): (Option<f64>, &Value)| {
                    share.ok_or_else(|| {
                        Error::Parameter(format!(
                            "priors has no entry for class {}",
                            class.quoted()
                        ))
                    })
                };
                let shares =
                    schema.by_class(pairs, "priors")?.into_iter().zip(&schema.classes).map(share);
                (shares.collect::<Result<_>>()?, pairs.iter().map(|pair| pair.1).collect())
            }
        };
        ensure!(
            shares.len() == totals.len(),
            Parameter,
            "priors has {} entries, but there are {} classes",
            shares.len(),
            totals.len()
        );
        // The margin lets thirds be written as 0.33.
        let sum: f64 = given.iter().sum();
        ensure!(
            given.iter().all(|&share| share >= 0.0) && (sum - 1.0).abs() < 0.011,
            Parameter,
            "priors must be at least 0 and sum to 1, not {sum}"
        );
        // Nothing is known of a class with no weight, so no row can be given to it.
        shares
            .iter_mut()
            .zip(&totals)
            .filter(|(_, total)| **total == 0.0)
            .for_each(|(share, _)| *share = 0.0);
        let total: f64 = shares.iter().sum();
        ensure!(total > 0.0, Parameter, "priors gives no chance to any class in the data");
        shares.iter_mut().for_each(|share| *share /= total);
        Ok(Self { totals, priors: shares })
    }

    pub(super) fn with_priors(&self, priors: Option<&Priors>, schema: &Schema) -> Result<Self> {
        Self::new(self.totals.clone(), priors, schema)
    }

    /// Turns rows of log densities into posterior probabilities. A row that no class can explain keeps the priors.
    pub(super) fn update(&self, densities: &mut [f64]) {
        let logs: Vec<f64> = self.priors.iter().map(|prior| prior.ln()).collect();
        for row in densities.chunks_exact_mut(logs.len()) {
            row.iter_mut()
                .zip(&logs)
                .for_each(|(density, log)| *density = (*density + log).max(f64::NEG_INFINITY));
            if softmax(row) == f64::NEG_INFINITY {
                row.copy_from_slice(&self.priors);
            }
        }
    }

    pub(super) fn validate(&self, schema: &Schema) -> Result<()> {
        sound(
            schema.is_classifier()
                && [self.totals.len(), self.priors.len()] == [schema.classes.len(); 2],
            "priors",
        )
    }
}
