//! The stored types of the current format: MessagePack, with every field under its name.
//!
//! Each has `new`, which borrows from a live model, and `restore`, which builds one. Parameter
//! structs and [`Column`](crate::Column) are plain data, and are stored as they are.
//!
//! Released files must keep their meaning, so the name of a field or variant never changes, and a
//! new field or parameter has `#[serde(default)]` with the value that older files meant.

mod array;
mod boosting;
mod calibrated;
mod chunk;
mod common_values;
#[cfg(feature = "algebra")]
pub(super) mod design;
pub(super) mod forest;
mod formula;
#[cfg(feature = "algebra")]
pub(super) mod generative;
#[cfg(feature = "algebra")]
pub(super) mod imputer;
#[cfg(feature = "algebra")]
pub(super) mod linear;
#[cfg(feature = "algebra")]
pub(super) mod neighbors;
pub(super) mod predictor;
pub(super) mod schema;
pub(super) mod tree;

use serde::{Deserialize, Serialize};

pub(super) use self::array::{Array, Matrix};
use self::schema::StoredSchema;
use crate::{Model, Predict, Result};

/// The whole payload of a file.
#[derive(Serialize, Deserialize)]
pub(super) struct Contents<'a> {
    pub(super) note: &'a str,
    pub(super) schema: StoredSchema,
    pub(super) model: StoredModel<'a>,
}

impl<'a> Contents<'a> {
    pub(super) fn new(model: &'a Model, note: &'a str) -> Self {
        Self { note, schema: StoredSchema::new(model.schema()), model: StoredModel::new(model) }
    }

    /// The only way from a file to a model, so that none escapes validation.
    pub(super) fn restore(self) -> Result<Model> {
        self.model.restore(self.schema.restore()?)
    }
}

macro_rules! stored_models {
    ($($(#[$gate:meta])? $kind:ident => $stored:ty),* $(,)?) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum StoredModel<'a> {
            $($(#[$gate])? $kind(#[serde(borrow)] Box<$stored>),)*
        }

        impl<'a> StoredModel<'a> {
            fn new(model: &'a Model) -> Self {
                match model {
                    $($(#[$gate])? Model::$kind(model) => Self::$kind(Box::new(<$stored>::new(model))),)*
                }
            }

            fn restore(self, schema: crate::Schema) -> Result<Model> {
                let mut model = match self {
                    $($(#[$gate])? Self::$kind(stored) => Model::$kind(stored.restore(schema)?),)*
                };
                model.validate()?;
                Ok(model)
            }
        }
    };
}

stored_models! {
    Calibrated => calibrated::StoredCalibrated<'a>,
    WithFormula => formula::StoredWithFormula<'a>,
    Forest => forest::StoredForest<'a>,
    Boosting => boosting::StoredBoosting<'a>,
    DecisionTree => tree::StoredDecisionTree<'a>,
    #[cfg(feature = "algebra")]
    Neighbors => neighbors::StoredNeighbors<'a>,
    #[cfg(feature = "algebra")]
    Linear => linear::StoredLinear<'a>,
    #[cfg(feature = "algebra")]
    Logistic => linear::StoredLogistic<'a>,
    #[cfg(feature = "algebra")]
    Glm => linear::StoredGlm<'a>,
    #[cfg(feature = "algebra")]
    NaiveBayes => generative::StoredNaiveBayes<'a>,
    #[cfg(feature = "algebra")]
    Discriminant => generative::StoredDiscriminant<'a>,
}

/// Restores each of a list.
fn restore_all<S, T>(stored: Vec<S>, restore: impl Fn(S) -> Result<T>) -> Result<Vec<T>> {
    stored.into_iter().map(restore).collect()
}
