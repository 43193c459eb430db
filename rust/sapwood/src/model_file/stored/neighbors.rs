//! Nearest neighbours. The index is rebuilt on loading, so files do not depend on the algorithms.

use serde::{Deserialize, Serialize};

use super::{Array, Matrix};
use crate::data::Target;
use crate::neighbors::{Embedding, Neighbors, NeighborsParams};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredTarget<'a> {
    Values(#[serde(borrow)] Array<'a, f64>),
    Classes(Array<'a, u32>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredNeighbors<'a> {
    pub(crate) params: NeighborsParams,
    /// The centre and the factor of each column in turn.
    #[serde(borrow)]
    pub(crate) scaling: Array<'a, f64>,
    pub(crate) stretches: Array<'a, f64>,
    pub(crate) unit: f64,
    pub(crate) max_slots: usize,
    pub(crate) points: Matrix<'a>,
    pub(crate) target: StoredTarget<'a>,
}

impl<'a> StoredNeighbors<'a> {
    pub(crate) fn new(model: &'a Neighbors) -> Self {
        Self {
            params: model.params.clone(),
            scaling: Array::from_pairs(&model.embedding.scaling),
            stretches: Array::from(&model.embedding.stretches),
            unit: model.embedding.unit,
            max_slots: model.embedding.max_slots,
            points: Matrix::from(&model.points),
            target: match &model.target {
                Target::Values(values) => StoredTarget::Values(values.into()),
                Target::Classes(codes) => StoredTarget::Classes(codes.into()),
            },
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Neighbors> {
        let embedding = Embedding {
            scaling: self.scaling.restore_pairs()?,
            stretches: self.stretches.restore()?,
            unit: self.unit,
            max_slots: self.max_slots,
        };
        let target = match self.target {
            StoredTarget::Values(values) => Target::Values(values.restore()?),
            StoredTarget::Classes(codes) => Target::Classes(codes.restore()?),
        };
        Ok(Neighbors::without_index(self.params, schema, embedding, self.points.restore()?, target))
    }
}
