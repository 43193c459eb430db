//! Migrates a payload of format 1 to the current stored types.
//!
//! A field that format 1 lacks gets the value under which the model predicts as it did.

#[cfg(feature = "algebra")]
mod design;
#[cfg(feature = "algebra")]
mod generative;
#[cfg(feature = "algebra")]
mod linear;
#[cfg(feature = "algebra")]
mod neighbors;
mod trees;
mod types;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::stored::schema::StoredSchema;
use super::stored::{Contents, Matrix, StoredModel};
use crate::Result;
use crate::error::damaged;

pub(super) fn migrate(payload: &[u8]) -> Result<Contents<'_>> {
    use types::Model;
    let Ok(((note, model), [])) = postcard::take_from_bytes::<(&str, Model<'_>)>(payload) else {
        return Err(damaged("contents"));
    };
    let (schema, model) = match model {
        Model::Forest(old) => {
            (by_name(&old.schema)?, StoredModel::Forest(trees::forest(old)?.into()))
        }
        Model::DecisionTree(old) => {
            (by_name(&old.schema)?, StoredModel::DecisionTree(trees::decision_tree(*old)?.into()))
        }
        #[cfg(feature = "algebra")]
        Model::Neighbors(old) => {
            (by_name(&old.schema)?, StoredModel::Neighbors(neighbors::neighbors(old)?.into()))
        }
        #[cfg(feature = "algebra")]
        Model::Linear(old) => {
            (by_name(&old.schema)?, StoredModel::Linear(linear::linear(old)?.into()))
        }
        #[cfg(feature = "algebra")]
        Model::Logistic(old) => {
            (by_name(&old.schema)?, StoredModel::Logistic(linear::logistic(old)?.into()))
        }
        #[cfg(feature = "algebra")]
        Model::NaiveBayes(old) => {
            (by_name(&old.schema)?, StoredModel::NaiveBayes(generative::naive_bayes(old)?.into()))
        }
        #[cfg(feature = "algebra")]
        Model::Discriminant(old) => (
            by_name(&old.schema)?,
            StoredModel::Discriminant(generative::discriminant(old)?.into()),
        ),
        #[cfg(not(feature = "algebra"))]
        _ => {
            return Err(crate::Error::ModelFile(format!(
                "this is no model of trees{}",
                super::REMEDY
            )));
        }
    };
    Ok(Contents { note, schema: StoredSchema::new(&schema), model })
}

/// The current type with the same field names. A newer field takes its `#[serde(default)]`, just as
/// it does in an older file of the current format.
fn by_name<T: DeserializeOwned>(old: &impl Serialize) -> Result<T> {
    super::decoder::read(&rmp_serde::to_vec_named(old).map_err(|_| damaged("parameters"))?)
}

impl From<types::Matrix> for Matrix<'_> {
    fn from(old: types::Matrix) -> Self {
        Self(old.shape.0, old.shape.1, old.cells.into())
    }
}
