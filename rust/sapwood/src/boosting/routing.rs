//! Finds the leaves of the training rows that a tree was not grown on.

use crate::predictor::{Rule, Split, Tree};
use crate::splitting::ColumnOrder;
use crate::training::Training;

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
    let mut spare = vec![0; rows.len()];
    let mut stack = vec![(tree.root(), rows)];
    while let Some((link, rows)) = stack.pop() {
        if link.is_leaf() {
            visit(link.index(), rows);
            continue;
        }
        let Split { column, rule, missing_left, heavier_left } = tree.split(link.index());
        let value = |row| training.features.get(row, column);
        let n_left = match (rule, ColumnOrder::find(orders, column as u32)) {
            (Rule::Below(threshold), _) => partition(rows, &mut spare, |row| {
                let value = value(row);
                (value < threshold) | (value.is_nan() & missing_left)
            }),
            (Rule::Before { cut, .. }, [order]) => {
                let ranked = training.ranks.column(column);
                partition(rows, &mut spare, |row| match order.key(row, ranked.rank(row) as usize) {
                    0 => heavier_left,
                    key if key == order.missing_key => missing_left,
                    key => f64::from(key) < cut,
                })
            }
            _ => partition(rows, &mut spare, |row| tree.goes_left(link.index(), value(row))),
        };
        let (left, right) = rows.split_at_mut(n_left);
        let sides = tree.children(link.index()).into_iter().zip([left, right]);
        stack.extend(sides.filter(|(_, rows)| !rows.is_empty()));
    }
}

/// Keeps the order on both sides, and takes no branch on the answers. Returns how many go left.
#[inline(always)]
fn partition(rows: &mut [u32], spare: &mut [u32], goes_left: impl Fn(usize) -> bool) -> usize {
    let mut n_left = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        spare[at - n_left] = row;
        rows[n_left] = row;
        n_left += usize::from(goes_left(row as usize));
    }
    let right = &mut rows[n_left..];
    right.copy_from_slice(&spare[..right.len()]);
    n_left
}
