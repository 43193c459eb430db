//! Migrates nearest neighbours.

use super::{by_name, types};
use crate::Result;
use crate::model_file::stored::Array;
use crate::model_file::stored::neighbors::{StoredNeighbors, StoredPoints, StoredTarget};

pub(super) fn neighbors(old: types::Neighbors) -> Result<StoredNeighbors<'static>> {
    Ok(StoredNeighbors {
        params: by_name(&old.params)?,
        imputer: None,
        scaling: Array::from_pairs(&old.scaling),
        stretches: Array::default(),
        unit: old.unit,
        // Every level had a coordinate of its own.
        max_slots: crate::MAX_LEVELS,
        points: StoredPoints::Dense(old.points.into()),
        target: match old.target {
            types::Target::Values(values) => StoredTarget::Values(values.into()),
            types::Target::Classes(codes) => StoredTarget::Classes(codes.into()),
        },
    })
}
