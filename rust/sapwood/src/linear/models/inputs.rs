//! The steps from the user's table to the one that a design reads: imputation, and then a formula.

use std::borrow::Cow;

use crate::algebra::Terms;
use crate::data::{Imputer, Imputing};
use crate::formula::{FittedFormula, Formula};
use crate::{Control, Dataset, Features, Missing, Result, Schema};

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub(crate) imputer: Option<Imputer>,
    pub(crate) formula: Option<FittedFormula>,
}

impl Inputs {
    pub(crate) fn learn(
        missing: Missing,
        formula: Option<&str>,
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Self> {
        let formula = formula.map(Formula::parse).transpose()?;
        let imputer = Imputer::learn(missing, data, control)?;
        let Some(formula) = formula else { return Ok(Self { imputer, formula: None }) };
        let filled = imputer.fill(&data.features, control)?;
        let complete = imputer.dataset(data, &filled);
        let indicated = imputer.as_ref().map_or(&[][..], Imputer::indicated);
        let formula = FittedFormula::learn(formula, &complete, indicated, control)?;
        Ok(Self { imputer, formula: Some(formula) })
    }

    /// The user's columns, where the design reads those of `last`.
    pub(crate) fn schema<'a>(&'a self, last: &'a Schema) -> &'a Schema {
        self.imputer.schema_or(self.formula.as_ref().map_or(last, FittedFormula::source_schema))
    }

    /// The terms over the columns of `last`. There is an intercept if a formula allows one too.
    pub(crate) fn terms(&self, last: &Schema, allows_intercept: bool) -> Result<Terms> {
        match &self.formula {
            Some(formula) => formula.terms(allows_intercept),
            None => Ok(Terms::main_effects(last, allows_intercept)),
        }
    }

    /// The names of those of the `user`'s columns that the model reads.
    pub(crate) fn used_names<'a>(&self, user: &'a Schema) -> Vec<&'a str> {
        let all = || (0..user.columns.len()).collect();
        let used = self.formula.as_ref().map_or_else(all, FittedFormula::sources);
        used.into_iter()
            .filter_map(|column| Some(user.columns.get(column)?.name.as_str()))
            .collect()
    }

    /// As the formula writes them, sorted.
    pub(crate) fn offsets(&self) -> Vec<String> {
        self.formula.as_ref().map_or_else(Vec::new, FittedFormula::offset_labels)
    }

    /// Calls `read` with the table that the design reads.
    pub(crate) fn with_features<T>(
        &self,
        x: &Features<'_>,
        control: &Control,
        read: impl FnOnce(&Features<'_>) -> Result<T>,
    ) -> Result<T> {
        let filled = self.imputer.fill(x, control)?;
        match &self.formula {
            Some(formula) => read(&formula.frame(&filled.features(), None, control)?.view().into()),
            None => read(&filled.features()),
        }
    }

    /// As [`Self::with_features`], for training data.
    pub(crate) fn with_dataset<T>(
        &self,
        data: &Dataset<'_>,
        control: &Control,
        read: impl FnOnce(&Dataset<'_>) -> Result<T>,
    ) -> Result<T> {
        let filled = self.imputer.fill(&data.features, control)?;
        let complete: Cow<'_, Dataset<'_>> = self.imputer.dataset(data, &filled);
        let Some(formula) = &self.formula else { return read(&complete) };
        let frame = formula.frame(&complete.features, data.weights.as_deref(), control)?;
        read(&Dataset {
            features: frame.view().into(),
            schema: formula.schema().clone(),
            ..complete.into_owned()
        })
    }
}
