//! Gradient boosting.

use serde::{Deserialize, Serialize};

use super::predictor::{StoredOrders, StoredTrees, restore_orders, store_orders};
use super::{Array, restore_all};
use crate::boosting::{Boosting, BoostingParams, Chain, Folds};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredBoosting<'a> {
    params: BoostingParams,
    #[serde(borrow)]
    baselines: Array<'a, f64>,
    chains: Vec<StoredChain<'a>>,
    gains: Array<'a, f64>,
    cv_error_curve: Array<'a, f64>,
}

impl<'a> StoredBoosting<'a> {
    pub(crate) fn new(model: &'a Boosting) -> Self {
        let params = &model.params;
        // The rows of given folds mean nothing without the training table, so only their number stays.
        let cv = Folds::Count(match &params.cv {
            Folds::Count(n_folds) => *n_folds,
            Folds::Given(pairs) => pairs.len().max(2),
        });
        Self {
            params: BoostingParams { cv, class_weight: params.class_weight.clone(), ..*params },
            baselines: Array::from(&model.baselines),
            chains: model.chains.iter().map(StoredChain::new).collect(),
            gains: Array::from(&model.gains),
            cv_error_curve: Array::from(&model.cv_error_curve),
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Boosting> {
        Ok(Boosting {
            params: self.params,
            schema,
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
