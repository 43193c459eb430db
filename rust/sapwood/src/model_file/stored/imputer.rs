//! What a model fills missing values with.

use serde::{Deserialize, Serialize};

use super::Array;
use crate::input::Imputer;
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredImputer<'a> {
    /// For each column. That of a categorical one follows from its levels.
    #[serde(borrow)]
    fills: Array<'a, f64>,
    incomplete: Array<'a, u32>,
}

impl<'a> StoredImputer<'a> {
    pub(crate) fn new(imputer: &'a Imputer) -> Self {
        Self { fills: imputer.fills().into(), incomplete: imputer.incomplete().into() }
    }

    /// The imputer, if there is one, and the schema of the tables that the rest of the model reads.
    pub(crate) fn restore(
        stored: Option<Self>,
        schema: Schema,
    ) -> Result<(Option<Imputer>, Schema)> {
        let Some(stored) = stored else { return Ok((None, schema)) };
        let imputer = Imputer::new(schema, stored.fills.restore()?, stored.incomplete.restore()?)?;
        let filled = imputer.filled_schema();
        Ok((Some(imputer), filled))
    }
}
