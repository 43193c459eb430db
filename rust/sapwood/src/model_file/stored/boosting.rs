//! Gradient boosting.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::predictor::{StoredOrders, StoredTrees, restore_orders, store_orders};
use super::{Array, restore_all};
use crate::boosting::{Boosting, BoostingParams, Chain, Chosen, Derived, Folds, Intervals};
use crate::input::derived::Derivation;
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredBoosting<'a> {
    params: BoostingParams,
    #[serde(borrow)]
    baselines: Array<'a, f64>,
    chains: Vec<StoredChain<'a>>,
    gains: Array<'a, f64>,
    cv_error_curve: Array<'a, f64>,
    #[serde(default)]
    n_corrections: usize,
    #[serde(default)]
    derived: Cow<'a, [Derived]>,
    #[serde(default)]
    chosen: Option<Chosen>,
    #[serde(default)]
    intervals: Option<Box<StoredIntervals<'a>>>,
}

impl<'a> StoredBoosting<'a> {
    pub(crate) fn new(model: &'a Boosting) -> Self {
        let mut params = model.params.clone();
        // The rows of given folds mean nothing without the training table, so only their number stays.
        if let Folds::Given(pairs) = &params.cv {
            params.cv = Folds::Count(pairs.len().max(2));
        }
        Self {
            params,
            baselines: Array::from(&model.baselines),
            chains: model.chains.iter().map(StoredChain::new).collect(),
            gains: Array::from(&model.gains),
            cv_error_curve: Array::from(&model.cv_error_curve),
            n_corrections: model.n_corrections,
            derived: model.derived().into(),
            chosen: model.chosen.clone(),
            intervals: model.intervals.as_ref().map(|own| Box::new(StoredIntervals::new(own))),
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Boosting> {
        let (schema, derivation) = Derivation::restore(schema, self.derived.into_owned())?;
        Ok(Boosting {
            derivation,
            chosen: self.chosen,
            intervals: self.intervals.map(|own| own.restore(&schema).map(Box::new)).transpose()?,
            params: self.params,
            schema,
            n_corrections: self.n_corrections,
            prepared: Default::default(),
            baselines: self.baselines.restore()?,
            chains: restore_all(self.chains, StoredChain::restore)?,
            gains: self.gains.restore()?,
            cv_error_curve: self.cv_error_curve.restore()?,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct StoredChain<'a> {
    #[serde(borrow)]
    orders: StoredOrders<'a>,
    trees: StoredTrees<'a>,
}

impl<'a> StoredChain<'a> {
    fn new(chain: &'a Chain) -> Self {
        Self { orders: store_orders(&chain.orders), trees: StoredTrees::Sharing(&chain.trees) }
    }

    fn restore(self) -> Result<Chain> {
        let orders = restore_orders(self.orders)?;
        let mut trees = self.trees.restore()?;
        trees.iter_mut().for_each(|tree| tree.share_orders(&orders));
        Ok(Chain { orders, trees })
    }
}

#[derive(Serialize, Deserialize)]
struct StoredIntervals<'a> {
    baseline: f64,
    factor: f64,
    #[serde(borrow)]
    spread: StoredBoosting<'a>,
    edges: Array<'a, f64>,
    residuals: Vec<Array<'a, f64>>,
    floor: f64,
}

impl<'a> StoredIntervals<'a> {
    fn new(intervals: &'a Intervals) -> Self {
        let &Intervals { baseline, factor, floor, .. } = intervals;
        Self {
            baseline,
            factor,
            spread: StoredBoosting::new(&intervals.spread),
            edges: Array::from(&intervals.edges),
            residuals: intervals.residuals.iter().map(Array::from).collect(),
            floor,
        }
    }

    fn restore(self, schema: &Schema) -> Result<Intervals> {
        Ok(Intervals {
            baseline: self.baseline,
            factor: self.factor,
            spread: self.spread.restore(schema.clone())?,
            edges: self.edges.restore()?,
            residuals: restore_all(self.residuals, Array::restore)?,
            floor: self.floor,
        })
    }
}
