//! The steps from the user's table to the one that a design reads: imputation, and then a formula.

use std::borrow::Cow;

use crate::algebra::{Part, Terms};
use crate::data::Offset;
use crate::formula::{FittedFormula, Formula};
use crate::input::{Imputer, Imputing};
use crate::runtime::parallel;
use crate::{Control, Dataset, Features, Missing, Result, Schema};

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub(crate) imputer: Option<Imputer>,
    pub(crate) formula: Option<FittedFormula>,
    /// The user's columns that parameters name as offsets.
    pub(crate) offset: Offset,
}

/// Training rows as a design reads them, with the terms to fit.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub(crate) data: &'a Dataset<'a>,
    pub(crate) terms: &'a Terms,
    /// For each row, the sum of all offsets.
    pub(crate) offsets: Option<&'a [f64]>,
}

impl Inputs {
    pub(crate) fn learn(
        missing: Missing,
        formula: Option<&str>,
        offset: Offset,
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Self> {
        let formula = formula.map(Formula::parse).transpose()?;
        let imputer = Imputer::learn(missing, data, control)?;
        let Some(formula) = formula else { return Ok(Self { imputer, formula: None, offset }) };
        let filled = imputer.fill(&data.features, control)?;
        let complete = imputer.dataset(data, &filled);
        let indicated = imputer.as_ref().map_or(&[][..], Imputer::indicated);
        let formula = FittedFormula::learn(formula, &complete, indicated, control)?;
        Ok(Self { imputer, formula: Some(formula), offset })
    }

    /// The user's columns, where the design reads those of `last`.
    pub(crate) fn schema<'a>(&'a self, last: &'a Schema) -> &'a Schema {
        self.imputer.schema_or(self.formula.as_ref().map_or(last, FittedFormula::source_schema))
    }

    /// The terms over the columns of `last`. There is an intercept if a formula allows one too.
    fn terms(&self, last: &Schema, allows_intercept: bool) -> Result<Terms> {
        let mut terms = match &self.formula {
            Some(formula) => formula.terms(allows_intercept)?,
            None => Terms::main_effects(last, allows_intercept),
        };
        // An offset is no predictor, even where a formula's dot takes it in.
        let user = self.schema(last);
        for column in [self.offset.offset, self.offset.exposure].into_iter().flatten() {
            let is_offset = |part: &Part| {
                matches!(part, Part::Numbers(columns)
                    if last.columns[columns.start].name.trim_matches('`') == user.columns[column].name)
            };
            terms.terms.retain(|term| !term.parts.iter().any(is_offset));
        }
        Ok(terms)
    }

    /// Those of the `user`'s columns that the model reads, rising.
    pub(crate) fn used_columns(&self, user: &Schema) -> Vec<usize> {
        let sources = self.formula.as_ref().map(FittedFormula::sources);
        let is_used = |column: &usize| {
            self.offset.uses(*column)
                || sources.as_ref().is_none_or(|all| all.binary_search(column).is_ok())
        };
        (0..user.columns.len()).filter(is_used).collect()
    }

    /// The user's columns that each term, or offset, reads together. Empty if each reads just one.
    pub(crate) fn joined_columns(&self) -> Vec<Vec<usize>> {
        self.formula.as_ref().map_or_else(Vec::new, FittedFormula::sources_by_term)
    }

    pub(crate) fn used_names<'a>(&self, user: &'a Schema) -> Vec<&'a str> {
        self.used_columns(user).into_iter().map(|at| user.columns[at].name.as_str()).collect()
    }

    /// Whether a training value that the model reads was missing.
    pub(crate) fn has_filled(&self) -> bool {
        self.imputer.as_ref().is_some_and(|imputer| {
            let used = self.used_columns(imputer.schema());
            imputer
                .incomplete()
                .iter()
                .any(|&column| used.binary_search(&(column as usize)).is_ok())
        })
    }

    /// Enough to tell them from another model's.
    pub(crate) fn offsets<'a>(&self, user: &'a Schema) -> (Vec<String>, [Option<&'a str>; 2]) {
        let name = |column: Option<usize>| column.map(|column| user.columns[column].name.as_str());
        let written = self.formula.as_ref().map_or_else(Vec::new, FittedFormula::offset_labels);
        (written, [name(self.offset.offset), name(self.offset.exposure)])
    }

    /// The formula, or else the first few columns.
    pub(crate) fn describe(&self, user: &Schema) -> String {
        const SHOWN: usize = 8;
        if let Some(formula) = &self.formula {
            return formula.text().to_owned();
        }
        let mut names = self.used_names(user);
        if names.len() > SHOWN {
            names.splice(SHOWN - 1..names.len() - 1, ["..."]);
        }
        names.join(" + ")
    }

    /// What the parameters' offsets add to each row of the `user`'s table, if there are any.
    pub(crate) fn added(
        &self,
        x: &Features<'_>,
        user: &Schema,
        control: &Control,
    ) -> Result<Option<Vec<f64>>> {
        if self.offset.is_none() {
            return Ok(None);
        }
        x.check_width(user)?;
        let fill = |(): &mut (), rows, sums: &mut [f64]| {
            sums.copy_from_slice(&self.offset.of_rows(x, user, rows)?);
            Ok(())
        };
        Ok(Some(
            parallel::fill_rows((x.n_rows(), 1), 8192, control, fill)?.into_raw_vec_and_offset().0,
        ))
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
    pub(crate) fn with_frame<T>(
        &self,
        data: &Dataset<'_>,
        allows_intercept: bool,
        control: &Control,
        read: impl FnOnce(Frame<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut offsets =
            (!self.offset.is_none()).then(|| self.offset.of_training(data)).transpose()?;
        let read = |data: &Dataset<'_>| {
            let terms = self.terms(&data.schema, allows_intercept)?;
            if let Some(column) = terms.offset {
                let sums = offsets.get_or_insert_with(|| vec![0.0; data.n_rows()]);
                sums.iter_mut()
                    .enumerate()
                    .for_each(|(row, sum)| *sum += data.features.get(row, column));
            }
            read(Frame { data, terms: &terms, offsets: offsets.as_deref() })
        };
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
