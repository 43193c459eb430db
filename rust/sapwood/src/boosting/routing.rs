//! Finds the leaves of the training rows that a tree was not grown on.

use crate::growing::{KeyCut, partition_rows};
use crate::predictor::{Rule, Split, Tree};
use crate::splitting::{ColumnOrder, MISSING_KEY, gather_keys};
use crate::training::{RankedColumn, Training};

/// Calls `visit(leaf, its rows)` for each leaf that any of `rows` reach.
///
/// Unlike prediction, it gives a row its cross-fitted position in a column of many levels, so that
/// the row's own target never has a part in its score.
pub(super) fn route(
    tree: &Tree,
    training: &Training<'_>,
    orders: &[ColumnOrder],
    rows: &mut [u32],
    mut visit: impl FnMut(usize, &[u32]),
) {
    let mut spare = vec![0; 2 * rows.len()];
    let (keys, right) = spare.split_at_mut(rows.len());
    let mut stack = vec![(tree.root(), rows)];
    while let Some((link, rows)) = stack.pop() {
        if link.is_leaf() {
            visit(link.index(), rows);
            continue;
        }
        let keys = &mut keys[..rows.len()];
        let cut = load_keys(tree, link.index(), training, orders, rows, keys);
        let set = training.control.instruction_set();
        let n_left = partition_rows(set, rows, keys, cut, right).n_left;
        let (left, right) = rows.split_at_mut(n_left);
        let sides = tree.children(link.index()).into_iter().zip([left, right]);
        stack.extend(sides.filter(|(_, rows)| !rows.is_empty()));
    }
}

/// Writes a key for each row, and returns the cut that divides them as `split` does. Ranks serve
/// where they can, since a column of them stays in the cache and one of values does not.
fn load_keys(
    tree: &Tree,
    split: usize,
    training: &Training<'_>,
    orders: &[ColumnOrder],
    rows: &[u32],
    keys: &mut [i32],
) -> KeyCut {
    let Split { column, rule, missing_left, heavier_left } = tree.split(split);
    let ranked = training.ranks.column(column);
    let value = |row: u32| training.features.get(row as usize, column);
    let key = match (rule, ColumnOrder::find(orders, column as u32)) {
        (Rule::Below(threshold), _) if training.ranks.sparse().is_none() => {
            gather_keys(ranked, None, rows, keys);
            rank_cut(ranked, threshold, rows, keys, value)
        }
        (Rule::BelowLevel(threshold), _) => {
            gather_keys(ranked, None, rows, keys);
            key_cut(threshold)
        }
        (Rule::Before { cut, .. }, [order]) => {
            // Positions count from 1. A level that the run did not train on has 0.
            let cut = key_cut(cut).max(1);
            let untrained = if heavier_left { 0 } else { cut };
            gather_keys(ranked, Some(order), rows, keys);
            keys.iter_mut().for_each(|key| *key = if *key == 0 { untrained } else { *key });
            cut
        }
        _ => {
            let goes_right = |&row: &u32| i32::from(!tree.goes_left(split, value(row)));
            keys.iter_mut().zip(rows.iter().map(goes_right)).for_each(|(key, side)| *key = side);
            1
        }
    };
    KeyCut { key, missing_left }
}

/// The least key that is not below `threshold`, which may be infinite.
fn key_cut(threshold: f64) -> i32 {
    threshold.ceil().max(0.0) as i32
}

/// A rank that divides `rows`, whose ranks are `keys`, as `threshold` divides their values.
fn rank_cut(
    ranked: &RankedColumn,
    threshold: f64,
    rows: &[u32],
    keys: &[i32],
    value: impl Fn(u32) -> f64,
) -> i32 {
    if !ranked.values.is_empty() {
        return ranked.values.partition_point(|&value| value < threshold) as i32;
    }
    // Each value that is read narrows the ranks in doubt, so that few are read.
    let (mut last_left, mut first_right) = (MISSING_KEY, i32::MAX);
    for (rows, keys) in rows.chunks(16).zip(keys.chunks(16)) {
        if keys.iter().fold(false, |any, &key| any | ((key > last_left) & (key < first_right))) {
            for (&row, &key) in rows.iter().zip(keys) {
                if (key > last_left) & (key < first_right) {
                    *(if value(row) < threshold { &mut last_left } else { &mut first_right }) = key;
                }
            }
        }
    }
    first_right
}
