//! A random forest.

use serde::{Deserialize, Serialize};

use super::common_values::CommonValues;
use super::predictor::StoredTrees;
use super::{Array, restore_all};
use crate::forest::{
    ConfusionCell, Distributions, Forest, ForestParams, LeafRows, OutOfBag, Outputs, Replay,
};
use crate::input::derived::{Derivation, Derived};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredForest<'a> {
    pub(crate) params: ForestParams,
    pub(crate) seed: u64,
    pub(crate) replay: Replay,
    #[serde(borrow)]
    pub(crate) trees: StoredTrees<'a>,
    /// The leaf values that its trees name by position.
    pub(crate) common_values: Array<'a, f64>,
    pub(crate) gains: Array<'a, f64>,
    pub(crate) out_of_bag: Option<StoredOutOfBag<'a>>,
    pub(crate) distributions: Option<StoredDistributions<'a>>,
    #[serde(default)]
    pub(crate) derived: Vec<Derived>,
}

impl<'a> StoredForest<'a> {
    pub(crate) fn new(forest: &'a Forest) -> Self {
        // Shares of classes are so few that each tree's own palette is shorter.
        let common = if forest.schema.is_classifier() {
            CommonValues::default()
        } else {
            CommonValues::find(&forest.trees)
        };
        Self {
            params: forest.params.clone(),
            seed: forest.seed,
            replay: forest.replay,
            common_values: Array::compressed(&common.values),
            trees: StoredTrees::Live(&forest.trees, common),
            gains: Array::from(&forest.gains),
            out_of_bag: forest.out_of_bag.as_ref().map(StoredOutOfBag::new),
            distributions: forest.distributions.as_ref().map(StoredDistributions::new),
            derived: forest.derived().to_vec(),
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Forest> {
        let (schema, derivation) = Derivation::restore(schema, self.derived)?;
        Ok(Forest {
            derivation,
            params: self.params,
            seed: self.seed,
            replay: self.replay,
            schema,
            trees: self.trees.restore_with(&self.common_values.restore()?)?,
            gains: self.gains.restore()?,
            out_of_bag: self.out_of_bag.map(StoredOutOfBag::restore).transpose()?,
            distributions: self.distributions.map(StoredDistributions::restore).transpose()?,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredOutOfBag<'a> {
    pub(crate) n_outputs: usize,
    /// Row by row: every output, or if `sizes` says how many, those of `classes`.
    #[serde(borrow)]
    pub(crate) values: Array<'a, f64>,
    pub(crate) classes: Array<'a, u32>,
    pub(crate) sizes: Array<'a, u32>,
    pub(crate) score: f64,
    pub(crate) error_curve: Array<'a, f64>,
    pub(crate) confusion: Vec<(u32, u32, f64)>,
}

impl<'a> StoredOutOfBag<'a> {
    fn new(results: &'a OutOfBag) -> Self {
        Self {
            n_outputs: results.outputs.n_outputs,
            values: Array::from(&results.outputs.values),
            classes: Array::from(&results.outputs.classes),
            sizes: Array::from(&results.outputs.sizes),
            score: results.score,
            error_curve: Array::from(&results.error_curve),
            confusion: results
                .confusion
                .iter()
                .map(|cell| (cell.truth, cell.predicted, cell.weight))
                .collect(),
        }
    }

    fn restore(self) -> Result<OutOfBag> {
        Ok(OutOfBag {
            outputs: Outputs {
                n_outputs: self.n_outputs,
                values: self.values.restore()?,
                classes: self.classes.restore()?,
                sizes: self.sizes.restore()?,
            },
            score: self.score,
            error_curve: self.error_curve.restore()?,
            confusion: self
                .confusion
                .into_iter()
                .map(|(truth, predicted, weight)| ConfusionCell { truth, predicted, weight })
                .collect(),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDistributions<'a> {
    #[serde(borrow)]
    pub(crate) targets: Array<'a, f64>,
    pub(crate) leaves: Vec<StoredLeafRows<'a>>,
    /// Pairs, one after another.
    pub(crate) tails: Array<'a, f64>,
}

impl<'a> StoredDistributions<'a> {
    fn new(kept: &'a Distributions) -> Self {
        Self {
            targets: Array::from(&kept.targets),
            leaves: kept.leaves.iter().map(StoredLeafRows::new).collect(),
            tails: Array::from_pairs(&kept.tails),
        }
    }

    fn restore(self) -> Result<Distributions> {
        Ok(Distributions {
            targets: self.targets.restore()?,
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
    /// Beside `rows`, or empty if each counts once.
    pub(crate) weights: Array<'a, f64>,
}

impl<'a> StoredLeafRows<'a> {
    pub(crate) fn new(listed: &'a LeafRows) -> Self {
        Self {
            rows: Array::from(&listed.rows),
            bounds: Array::from(&listed.bounds),
            weights: Array::from(&listed.weights),
        }
    }

    pub(crate) fn restore(self) -> Result<LeafRows> {
        Ok(LeafRows {
            rows: self.rows.restore()?,
            bounds: self.bounds.restore()?,
            weights: self.weights.restore()?,
            running_weights: Vec::new(),
        })
    }
}
