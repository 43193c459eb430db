//! The leaf values that several trees of a forest have. A leaf of one row has its target, so in a
//! regression about half of all leaves repeat a value, and can name it in a few bits.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Array;
use super::chunk::hash_key;
use crate::Result;
use crate::error::damaged;
use crate::predictor::Tree;
use crate::runtime::memory;

/// A row is alone in a leaf in about one tree in eight, so these find nearly all such values twice.
const MAX_SAMPLED_TREES: usize = 64;

#[derive(Default)]
pub(crate) struct CommonValues {
    pub(super) values: Vec<f64>,
    positions: FxHashMap<u64, u32>,
}

/// Which of one tree's values are common ones.
#[derive(Serialize, Deserialize)]
pub(crate) struct CommonUses<'a> {
    /// For each of its values, 1 if it is common and 0 if it is the next of its own.
    #[serde(borrow)]
    flags: Array<'a, u8>,
    positions: Array<'a, u32>,
}

impl CommonValues {
    /// There are none if memory is short, since a larger file is better than no file.
    pub(crate) fn find(trees: &[Tree]) -> Self {
        let sampled = &trees[..trees.len().min(MAX_SAMPLED_TREES)];
        let n_values: usize = sampled.iter().map(|tree| tree.leaves.values.len()).sum();
        if memory::reserve(32.0 * n_values as f64, String::new).is_err() {
            return Self::default();
        }
        let mut all = Vec::with_capacity(n_values);
        for tree in sampled {
            all.extend(tree.leaves.values.iter().map(|value| value.to_bits()));
        }
        all.par_sort_unstable();
        let repeated = all.chunk_by(|a, b| a == b).filter(|run| run.len() > 1).map(|run| run[0]);
        let values: Vec<f64> = repeated.map(f64::from_bits).collect();
        Self {
            positions: values.iter().map(|value| hash_key(value.to_bits())).zip(0..).collect(),
            values,
        }
    }

    /// The values that are a tree's own, and where the common ones go among them.
    pub(super) fn split(
        &self,
        values: &[f64],
    ) -> (Array<'static, f64>, Option<CommonUses<'static>>) {
        if self.values.is_empty() {
            return (Array::compressed(values), None);
        }
        let (mut own, mut flags, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        for &value in values {
            let position = self.positions.get(&hash_key(value.to_bits()));
            flags.push(u8::from(position.is_some()));
            match position {
                Some(&position) => positions.push(position),
                None => own.push(value),
            }
        }
        let uses =
            CommonUses { flags: Array::encoded(&flags), positions: Array::encoded(&positions) };
        (Array::compressed(&own), Some(uses))
    }
}

impl CommonUses<'_> {
    /// The inverse of [`CommonValues::split`].
    pub(super) fn merge(self, own: Vec<f64>, common: &[f64]) -> Result<Vec<f64>> {
        let mut own = own.into_iter();
        let mut positions = self.positions.restore()?.into_iter();
        let value = |flag: u8| match flag {
            0 => own.next(),
            _ => common.get(positions.next()? as usize).copied(),
        };
        let values: Option<Vec<f64>> = self.flags.restore()?.into_iter().map(value).collect();
        values.ok_or_else(|| damaged("leaf values"))
    }
}
