//! The terms of a linear or Gaussian model.

use serde::{Deserialize, Serialize};

use super::Array;
use crate::Result;
use crate::algebra::{Design, Term};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredTerm {
    Intercept,
    /// A column.
    Number(usize),
    /// A column and a level.
    Dummy(usize, usize),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDesign<'a> {
    pub(crate) terms: Vec<StoredTerm>,
    #[serde(borrow)]
    pub(crate) shifts: Array<'a, f64>,
    pub(crate) scales: Array<'a, f64>,
}

impl<'a> StoredDesign<'a> {
    pub(crate) fn new(design: &'a Design) -> Self {
        let store = |term: &Term| match *term {
            Term::Intercept => StoredTerm::Intercept,
            Term::Number { column } => StoredTerm::Number(column),
            Term::Dummy { column, level } => StoredTerm::Dummy(column, level),
        };
        Self {
            terms: design.terms.iter().map(store).collect(),
            shifts: Array::from(&design.shifts),
            scales: Array::from(&design.scales),
        }
    }

    pub(crate) fn restore(self) -> Result<Design> {
        let restore = |term: StoredTerm| match term {
            StoredTerm::Intercept => Term::Intercept,
            StoredTerm::Number(column) => Term::Number { column },
            StoredTerm::Dummy(column, level) => Term::Dummy { column, level },
        };
        Ok(Design {
            terms: self.terms.into_iter().map(restore).collect(),
            shifts: self.shifts.restore()?,
            scales: self.scales.restore()?,
        })
    }
}
