//! The terms of a linear or Gaussian model.

use serde::{Deserialize, Serialize};

use super::{Array, restore_all};
use crate::algebra::{Design, Dummies, Multiplier, Product};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredMultiplier<'a> {
    /// The first column, and the one after the last.
    Numbers(usize, usize),
    Dummies {
        column: usize,
        #[serde(borrow)]
        levels: Array<'a, u32>,
        shares: Array<'a, f64>,
        /// The levels with no training rows.
        empty: Array<'a, u32>,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDesign<'a> {
    pub(crate) has_intercept: bool,
    #[serde(borrow)]
    pub(crate) products: Vec<Vec<StoredMultiplier<'a>>>,
    pub(crate) offset: Option<usize>,
    pub(crate) shifts: Array<'a, f64>,
    pub(crate) scales: Array<'a, f64>,
}

impl<'a> StoredDesign<'a> {
    pub(crate) fn new(design: &'a Design) -> Self {
        let store = |product: &'a Product| product.0.iter().map(StoredMultiplier::new).collect();
        Self {
            has_intercept: design.has_intercept(),
            products: design.products().iter().map(store).collect(),
            offset: design.offset(),
            shifts: Array::from(&design.shifts),
            scales: Array::from(&design.scales),
        }
    }

    /// `schema` is that of the table which the design reads.
    pub(crate) fn restore(self, schema: &Schema) -> Result<Design> {
        let restore = |stored: Vec<StoredMultiplier<'_>>| {
            restore_all(stored, |multiplier| multiplier.restore(schema)).map(Product)
        };
        let terms = (self.has_intercept, restore_all(self.products, restore)?, self.offset);
        Design::from_parts(schema, terms, self.shifts.restore()?, self.scales.restore()?)
    }
}

impl<'a> StoredMultiplier<'a> {
    fn new(multiplier: &'a Multiplier) -> Self {
        match multiplier {
            Multiplier::Numbers(columns) => Self::Numbers(columns.start, columns.end),
            Multiplier::Dummies(dummies) => Self::Dummies {
                column: dummies.column,
                levels: Array::from(&dummies.levels),
                shares: Array::from(&dummies.shares),
                empty: dummies.empty().into(),
            },
        }
    }

    fn restore(self, schema: &Schema) -> Result<Multiplier> {
        Ok(match self {
            Self::Numbers(start, end) => Multiplier::Numbers(start..end),
            Self::Dummies { column, levels, shares, empty } => {
                let (levels, shares) = (levels.restore()?, shares.restore()?);
                Multiplier::Dummies(Dummies::new(
                    schema,
                    column,
                    levels,
                    shares,
                    &empty.restore()?,
                )?)
            }
        })
    }
}
