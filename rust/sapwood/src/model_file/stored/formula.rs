//! A formula, as its text and what it has learnt. The text is parsed again on loading.

use serde::{Deserialize, Serialize};

use super::{Array, StoredModel, restore_all};
use crate::error::damaged;
use crate::formula::{FittedFormula, Formula, Transformation};
use crate::{Result, Schema, WithFormula};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredFormula<'a> {
    text: String,
    /// What each function learnt, in the order of the calls.
    #[serde(borrow)]
    bases: Vec<StoredBasis<'a>>,
}

/// Files of format 2 have one for each variable, of any variant but the first. Later ones have only
/// the first.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredBasis<'a> {
    Numbers(#[serde(borrow)] Array<'a, f64>),
    Identity,
    Powers { degree: usize },
    Polynomial { centre: f64, scale: f64, means: Vec<f64>, norms: Vec<f64> },
    Spline { knots: Vec<f64> },
    Levels(#[serde(borrow)] Array<'a, f64>),
}

/// A model that has no terms, behind a formula.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredWithFormula<'a> {
    #[serde(borrow)]
    formula: StoredFormula<'a>,
    /// The columns that pass beside those of the text.
    kept: Vec<String>,
    base: StoredModel<'a>,
}

impl<'a> StoredWithFormula<'a> {
    pub(crate) fn new(model: &'a WithFormula) -> Self {
        let formula = &model.transformation.0;
        let base = StoredModel::new(&model.base);
        Self { formula: StoredFormula::new(formula), kept: formula.kept().to_vec(), base }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<WithFormula> {
        let (text, learnt) = self.formula.into_parts()?;
        let formula = Formula::parse(&text).map_err(|_| damaged("formula"))?.keeping(self.kept);
        let transformation = Transformation::restore(formula, &learnt, &schema)?;
        transformation.schema().validate()?;
        let base = self.base.restore(transformation.schema().clone())?.into();
        Ok(WithFormula { transformation: transformation.into(), base })
    }
}

impl<'a> StoredFormula<'a> {
    pub(crate) fn new(formula: &'a FittedFormula) -> Self {
        let stored = |numbers: &'a Vec<f64>| StoredBasis::Numbers(numbers.into());
        Self {
            text: formula.text().to_owned(),
            bases: formula.learnt().iter().map(stored).collect(),
        }
    }

    /// A linear model's. `source` ends with an indicator for each of the `indicated` columns.
    pub(crate) fn restore(self, source: &Schema, indicated: &[u32]) -> Result<FittedFormula> {
        let (text, learnt) = self.into_parts()?;
        FittedFormula::restore(&text, &learnt, source, indicated)
    }

    fn into_parts(self) -> Result<(String, Vec<Vec<f64>>)> {
        let learnt = restore_all(self.bases, StoredBasis::restore)?;
        Ok((self.text, learnt.into_iter().flatten().collect()))
    }
}

impl StoredBasis<'_> {
    /// `None` if nothing was learnt.
    fn restore(self) -> Result<Option<Vec<f64>>> {
        Ok(match self {
            Self::Numbers(numbers) | Self::Levels(numbers) => Some(numbers.restore()?),
            Self::Identity | Self::Powers { .. } => None,
            Self::Polynomial { centre, scale, means, norms } => {
                Some([vec![centre, scale], means, norms].concat())
            }
            Self::Spline { knots } => Some(knots),
        })
    }
}
