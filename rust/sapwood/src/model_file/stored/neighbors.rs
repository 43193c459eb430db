//! Nearest neighbours. The index is rebuilt on loading, so files do not depend on the algorithms.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::imputer::StoredImputer;
use super::{Array, Matrix};
use crate::data::{Compressed, Target};
use crate::error::damaged;
use crate::neighbors::{Embedding, Neighbors, NeighborsParams, TrainingPoints};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredTarget<'a> {
    Values(#[serde(borrow)] Array<'a, f64>),
    Classes(Array<'a, u32>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredPoints<'a> {
    Dense(#[serde(borrow)] Matrix<'a>),
    Sparse {
        /// The number of entries in each row.
        lengths: Array<'a, u32>,
        columns: Array<'a, u32>,
        coordinates: Array<'a, f64>,
    },
}

impl<'a> StoredPoints<'a> {
    fn new(points: TrainingPoints<&'a Array2<f64>, &'a Compressed<'static>>) -> Self {
        match points {
            TrainingPoints::Dense(points) => Self::Dense(points.into()),
            TrainingPoints::Sparse(points) => {
                let lengths: Vec<u32> = points.lines().map(|line| line.0.len() as u32).collect();
                let (columns, coordinates) = points.entries(0..points.n_lines());
                Self::Sparse {
                    lengths: lengths.into(),
                    columns: columns.into(),
                    coordinates: coordinates.into(),
                }
            }
        }
    }

    fn restore(self, schema: &Schema) -> Result<TrainingPoints> {
        match self {
            Self::Dense(points) => points.restore().map(TrainingPoints::Dense),
            Self::Sparse { lengths, columns, coordinates } => {
                let mut starts = vec![0];
                for length in lengths.restore()? {
                    starts.push(starts[starts.len() - 1] + length as usize);
                }
                let (columns, coordinates) = (columns.restore()?, coordinates.restore()?);
                let points = Compressed::new(
                    starts,
                    columns.into(),
                    coordinates.into(),
                    schema.columns.len(),
                );
                points.map(TrainingPoints::Sparse).map_err(|_| damaged("points"))
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredNeighbors<'a> {
    pub(crate) params: NeighborsParams,
    pub(crate) imputer: Option<StoredImputer<'a>>,
    /// The centre and the factor of each column in turn.
    #[serde(borrow)]
    pub(crate) scaling: Array<'a, f64>,
    pub(crate) stretches: Array<'a, f64>,
    pub(crate) unit: f64,
    pub(crate) max_slots: usize,
    pub(crate) points: StoredPoints<'a>,
    pub(crate) target: StoredTarget<'a>,
}

impl<'a> StoredNeighbors<'a> {
    pub(crate) fn new(model: &'a Neighbors) -> Self {
        Self {
            params: model.params.clone(),
            imputer: model.imputer.as_ref().map(StoredImputer::new),
            scaling: Array::from_pairs(&model.embedding.scaling),
            stretches: Array::from(&model.embedding.stretches),
            unit: model.embedding.unit,
            max_slots: model.embedding.max_slots,
            points: StoredPoints::new(model.training_points()),
            target: match &model.target {
                Target::Values(values) => StoredTarget::Values(values[..].into()),
                Target::Classes(codes) => StoredTarget::Classes(codes[..].into()),
            },
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Neighbors> {
        let (imputer, schema) = StoredImputer::restore(self.imputer, schema)?;
        let embedding = Embedding {
            scaling: self.scaling.restore_pairs()?,
            stretches: self.stretches.restore()?,
            unit: self.unit,
            max_slots: self.max_slots,
        };
        let target = match self.target {
            StoredTarget::Values(values) => Target::Values(values.restore()?.into()),
            StoredTarget::Classes(codes) => Target::Classes(codes.restore()?.into()),
        };
        let points = self.points.restore(&schema)?;
        Neighbors::restore(self.params, imputer, schema, embedding, points, target)
    }
}
