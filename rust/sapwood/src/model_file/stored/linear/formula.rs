//! A formula, as its text and what it has learnt. The text is parsed again on loading.

use serde::{Deserialize, Serialize};

use crate::error::damaged;
use crate::formula::{Basis, FittedFormula, Polynomial, Spline};
use crate::model_file::stored::{Array, restore_all};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredFormula<'a> {
    text: String,
    /// One for each variable, in the order of their first mention.
    #[serde(borrow)]
    bases: Vec<StoredBasis<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredBasis<'a> {
    Identity,
    Powers { degree: usize },
    Polynomial { centre: f64, scale: f64, means: Vec<f64>, norms: Vec<f64> },
    Spline { knots: Vec<f64> },
    Levels(#[serde(borrow)] Array<'a, f64>),
}

impl<'a> StoredFormula<'a> {
    pub(crate) fn new(formula: &'a FittedFormula) -> Self {
        Self {
            text: formula.text().to_owned(),
            bases: formula.bases().iter().map(StoredBasis::new).collect(),
        }
    }

    /// `source` ends with an indicator for each of the `indicated` columns.
    pub(crate) fn restore(self, source: &Schema, indicated: &[u32]) -> Result<FittedFormula> {
        let bases = restore_all(self.bases, StoredBasis::restore)?;
        FittedFormula::restore(&self.text, bases, source, indicated)
    }
}

impl<'a> StoredBasis<'a> {
    fn new(basis: &'a Basis) -> Self {
        match basis {
            Basis::Identity => Self::Identity,
            Basis::Powers { degree } => Self::Powers { degree: *degree },
            Basis::Polynomial(polynomial) => {
                let Polynomial { centre, scale, means, norms } = polynomial.clone();
                Self::Polynomial { centre, scale, means, norms }
            }
            Basis::Spline(spline) => Self::Spline { knots: spline.knots().to_vec() },
            Basis::Levels(levels) => Self::Levels(levels.into()),
        }
    }

    fn restore(self) -> Result<Basis> {
        Ok(match self {
            Self::Identity => Basis::Identity,
            Self::Powers { degree } => Basis::Powers { degree },
            Self::Polynomial { centre, scale, means, norms } => {
                Basis::Polynomial(Polynomial { centre, scale, means, norms })
            }
            Self::Spline { knots } => {
                Basis::Spline(Spline::new(&knots).ok_or_else(|| damaged("knots"))?)
            }
            Self::Levels(levels) => Basis::Levels(levels.restore()?),
        })
    }
}
