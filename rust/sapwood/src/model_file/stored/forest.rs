//! A random forest.

use serde::{Deserialize, Serialize};

use super::predictor::StoredTrees;
use super::{Array, Matrix, restore_all};
use crate::forest::{Distributions, Forest, ForestParams, LeafRows, OutOfBag};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredForest<'a> {
    pub(crate) params: ForestParams,
    pub(crate) seed: u64,
    #[serde(borrow)]
    pub(crate) trees: StoredTrees<'a>,
    pub(crate) gains: Array<'a, f64>,
    pub(crate) out_of_bag: Option<StoredOutOfBag<'a>>,
    pub(crate) distributions: Option<StoredDistributions<'a>>,
}

impl<'a> StoredForest<'a> {
    pub(crate) fn new(forest: &'a Forest) -> Self {
        Self {
            params: forest.params.clone(),
            seed: forest.seed,
            trees: StoredTrees::new(&forest.trees),
            gains: Array::from(&forest.gains),
            out_of_bag: forest.out_of_bag.as_ref().map(StoredOutOfBag::new),
            distributions: forest.distributions.as_ref().map(StoredDistributions::new),
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Forest> {
        Ok(Forest {
            params: self.params,
            seed: self.seed,
            schema,
            trees: self.trees.restore()?,
            gains: self.gains.restore()?,
            out_of_bag: self.out_of_bag.map(StoredOutOfBag::restore).transpose()?,
            distributions: self.distributions.map(StoredDistributions::restore).transpose()?,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredOutOfBag<'a> {
    #[serde(borrow)]
    pub(crate) outputs: Matrix<'a>,
    pub(crate) score: f64,
    pub(crate) error_curve: Array<'a, f64>,
    pub(crate) confusion: Vec<(u32, u32, f64)>,
}

impl<'a> StoredOutOfBag<'a> {
    fn new(results: &'a OutOfBag) -> Self {
        Self {
            outputs: Matrix::from(&results.outputs),
            score: results.score,
            error_curve: Array::from(&results.error_curve),
            confusion: results.confusion.clone(),
        }
    }

    fn restore(self) -> Result<OutOfBag> {
        Ok(OutOfBag {
            outputs: self.outputs.restore()?,
            score: self.score,
            error_curve: self.error_curve.restore()?,
            confusion: self.confusion,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDistributions<'a> {
    #[serde(borrow)]
    pub(crate) targets: Array<'a, f64>,
    pub(crate) weights: Array<'a, f64>,
    pub(crate) leaves: Vec<StoredLeafRows<'a>>,
    /// Pairs, one after another.
    pub(crate) tails: Array<'a, f64>,
}

impl<'a> StoredDistributions<'a> {
    fn new(kept: &'a Distributions) -> Self {
        Self {
            targets: Array::from(&kept.targets),
            weights: Array::from(&kept.weights),
            leaves: kept.leaves.iter().map(StoredLeafRows::new).collect(),
            tails: Array::from_pairs(&kept.tails),
        }
    }

    fn restore(self) -> Result<Distributions> {
        Ok(Distributions {
            targets: self.targets.restore()?,
            weights: self.weights.restore()?,
            leaves: restore_all(self.leaves, StoredLeafRows::restore)?,
            tails: self.tails.restore_pairs()?,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredLeafRows<'a> {
    #[serde(borrow)]
    pub(crate) rows: Array<'a, u32>,
    pub(crate) bounds: Array<'a, u32>,
}

impl<'a> StoredLeafRows<'a> {
    pub(crate) fn new(listed: &'a LeafRows) -> Self {
        Self { rows: Array::from(&listed.rows), bounds: Array::from(&listed.bounds) }
    }

    pub(crate) fn restore(self) -> Result<LeafRows> {
        Ok(LeafRows { rows: self.rows.restore()?, bounds: self.bounds.restore()? })
    }
}
