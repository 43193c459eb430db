//! A single tree with its pruning path.

use serde::{Deserialize, Serialize};

use super::Array;
use super::predictor::StoredTree;
use crate::predictor::ByNode;
use crate::tree::{CvError, DecisionTree, Folds, Prunable, TreeParams};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDecisionTree<'a> {
    pub(crate) params: TreeParams,
    #[serde(borrow)]
    pub(crate) tree: StoredTree<'a>,
    pub(crate) split_impurities: Array<'a, f64>,
    pub(crate) leaf_impurities: Array<'a, f64>,
    pub(crate) leaf_rows: Array<'a, u32>,
    pub(crate) lows: Array<'a, f64>,
    pub(crate) complexities: Array<'a, f64>,
    pub(crate) value_scale: f64,
    pub(crate) cv_errors: Vec<(f64, f64)>,
}

impl<'a> StoredDecisionTree<'a> {
    pub(crate) fn new(model: &'a DecisionTree) -> Self {
        let fitted = &model.fitted;
        Self {
            params: without_fold_rows(&model.params),
            tree: StoredTree::new(&fitted.tree),
            split_impurities: Array::from(&fitted.impurities.splits),
            leaf_impurities: Array::from(&fitted.impurities.leaves),
            leaf_rows: Array::from(&fitted.leaf_rows),
            lows: Array::from(&fitted.lows),
            complexities: Array::from(&fitted.complexities),
            value_scale: model.value_scale,
            cv_errors: model.cv_errors.iter().map(|cv| (cv.error, cv.std_error)).collect(),
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<DecisionTree> {
        let fitted = Prunable {
            tree: self.tree.restore()?,
            n_classes: schema.classes.len(),
            impurities: ByNode {
                splits: self.split_impurities.restore()?,
                leaves: self.leaf_impurities.restore()?,
            },
            leaf_rows: self.leaf_rows.restore()?,
            lows: self.lows.restore()?,
            complexities: self.complexities.restore()?,
        };
        Ok(DecisionTree {
            params: self.params,
            schema,
            fitted,
            value_scale: self.value_scale,
            cv_errors: self
                .cv_errors
                .into_iter()
                .map(|(error, std_error)| CvError { error, std_error })
                .collect(),
        })
    }
}

/// The rows of given folds can outweigh the tree, and mean nothing without the training table.
/// Random folds would be no stand-in for them, so they become `None`; their errors are kept.
fn without_fold_rows(params: &TreeParams) -> TreeParams {
    let cv = match params.cv {
        Some(Folds::Count(n_folds)) => Some(Folds::Count(n_folds)),
        _ => None,
    };
    TreeParams { cv, class_weight: params.class_weight.clone(), ..*params }
}
