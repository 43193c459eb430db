//! Migrates single trees and forests.

use rayon::prelude::*;

use super::{by_name, types};
use crate::Result;
use crate::error::damaged;
use crate::forest::Replay;
use crate::model_file::stored::Array;
use crate::model_file::stored::forest::{
    StoredDistributions, StoredForest, StoredLeafRows, StoredOutOfBag,
};
use crate::model_file::stored::predictor::{StoredTree, StoredTrees, sizes};
use crate::model_file::stored::tree::StoredDecisionTree;

fn tree(old: types::Tree) -> StoredTree<'static> {
    let weights = match old.weights {
        types::LeafWeights::Whole(counts) => counts.into_iter().map(f64::from).collect(),
        types::LeafWeights::Real(weights) => weights,
    };
    StoredTree {
        tags: old.tags.into(),
        columns: old.columns.into(),
        cuts: old.cuts.into(),
        subsets: old.subsets.into(),
        orders: old.orders.into_iter().map(|(column, order)| (column, order.into())).collect(),
        weights: weights.into(),
        values: old.values.into(),
        common: None,
        classes: old.classes.into(),
        sizes: sizes(&old.ends).into(),
    }
}

pub(super) fn decision_tree(old: types::DecisionTree) -> Result<StoredDecisionTree<'static>> {
    Ok(StoredDecisionTree {
        params: by_name(&old.params)?,
        tree: tree(old.tree),
        split_impurities: old.split_impurities.into(),
        leaf_impurities: old.leaf_impurities.into(),
        leaf_rows: old.leaf_rows.into(),
        lows: Array::default(),
        complexities: old.complexities.into(),
        value_scale: old.value_scale,
        cv_errors: old.cv_errors,
    })
}

pub(super) fn forest(old: types::Forest<'_>) -> Result<StoredForest<'static>> {
    let read = |bytes: &[u8]| postcard::from_bytes(bytes).map(tree).map_err(|_| damaged("tree"));
    Ok(StoredForest {
        derived: Vec::new(),
        params: by_name(&old.params)?,
        seed: old.seed,
        replay: Replay::FirstTree,
        trees: StoredTrees::Read(old.trees.into_par_iter().map(read).collect::<Result<_>>()?),
        common_values: Array::default(),
        gains: old.gains.into(),
        out_of_bag: old.out_of_bag.map(out_of_bag),
        distributions: old.distributions.map(distributions),
    })
}

fn out_of_bag(old: types::OutOfBag) -> StoredOutOfBag<'static> {
    StoredOutOfBag {
        n_outputs: old.outputs.shape.1,
        values: old.outputs.cells.into(),
        classes: Array::default(),
        sizes: Array::default(),
        score: old.score,
        error_curve: old.error_curve.into(),
        confusion: old.confusion,
    }
}

fn distributions(old: types::Distributions) -> StoredDistributions<'static> {
    // Weights were kept beside the targets, and only for forests without a bootstrap.
    let leaf_rows = |listed: types::LeafRows| {
        let weights = listed.rows.iter().filter_map(|&position| old.weights.get(position as usize));
        StoredLeafRows {
            weights: Vec::from_iter(weights.copied()).into(),
            rows: listed.rows.into(),
            bounds: listed.bounds.into(),
        }
    };
    StoredDistributions {
        targets: old.targets.into(),
        leaves: old.leaves.into_iter().map(leaf_rows).collect(),
        tails: Array::from_pairs(&old.tails),
    }
}
