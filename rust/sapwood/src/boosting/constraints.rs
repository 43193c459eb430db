//! Monotone and interaction constraints, by the positions of columns.

use super::params::{BoostingParams, Directions, Interactions};
use super::shape::{Branch, Shape};
use super::splitting::Bounds;
use crate::error::ensure;
use crate::{ColumnKind, ColumnRef, Result, Schema};

/// Which columns may share a path.
#[derive(Clone)]
enum Sharing {
    Any,
    UpTo(usize),
    /// Each group is sorted.
    WithinGroups(Vec<Vec<u32>>),
}

#[derive(Clone)]
pub(super) struct Constraints {
    /// By column: 1 if predictions must rise with it, -1 if they must fall, and otherwise 0. Empty
    /// if all are 0.
    pub(super) directions: Vec<f64>,
    sharing: Sharing,
}

impl Constraints {
    pub(super) fn new(params: &BoostingParams, schema: &Schema) -> Result<Self> {
        Ok(Self { directions: directions(params, schema)?, sharing: sharing(params, schema)? })
    }

    /// The columns that a node may split, unless that is all of them.
    pub(super) fn allowed(&self, path: &[u32], predictors: &[u32]) -> Option<Vec<u32>> {
        match &self.sharing {
            Sharing::UpTo(n_columns) if path.len() >= *n_columns => Some(path.to_vec()),
            Sharing::WithinGroups(groups) => {
                let holds_path =
                    |group: &&Vec<u32>| path.iter().all(|c| group.binary_search(c).is_ok());
                let mut allowed: Vec<u32> =
                    groups.iter().filter(holds_path).flatten().copied().collect();
                allowed.retain(|column| predictors.binary_search(column).is_ok());
                allowed.sort_unstable();
                allowed.dedup();
                Some(allowed)
            }
            _ => None,
        }
    }

    /// A path's sorted columns after a split on `column`.
    pub(super) fn path_below(&self, path: &[u32], column: usize) -> Vec<u32> {
        let mut below = path.to_vec();
        if let Err(place) = path.binary_search(&(column as u32))
            && !matches!(self.sharing, Sharing::Any)
        {
            below.insert(place, column as u32);
        }
        below
    }

    fn direction(&self, column: usize) -> f64 {
        self.directions.get(column).copied().unwrap_or(0.0)
    }

    /// The bounds of two children with these steps. Under a monotone split they meet midway.
    pub(super) fn bounds_below(
        &self,
        bounds: Bounds,
        column: usize,
        steps: [f64; 2],
    ) -> [Bounds; 2] {
        let middle = steps[0].midpoint(steps[1]);
        let (lower, upper) = (Bounds { high: middle, ..bounds }, Bounds { low: middle, ..bounds });
        match self.direction(column) {
            1.0 => [lower, upper],
            -1.0 => [upper, lower],
            _ => [bounds; 2],
        }
    }

    /// Moves leaves, as little as their `weights` allow, until every leaf on the lower side of each
    /// monotone split is at most every leaf on its upper side. This is the guarantee: shrinkage and
    /// quantiles can undo what the bounds of growth have kept.
    pub(super) fn enforce(
        &self,
        shape: &Shape,
        column_of: impl Fn(&Branch) -> usize,
        weights: &[f64],
        values: &mut [f64],
    ) {
        // From the bottom up, since to clamp leaves keeps their order among themselves.
        for branch in shape.branches().into_iter().rev() {
            let (lower, upper) = match self.direction(column_of(branch)) {
                1.0 => (branch.left, branch.left + 1),
                -1.0 => (branch.left + 1, branch.left),
                _ => continue,
            };
            let (lower, upper) = (shape.leaves_below(lower), shape.leaves_below(upper));
            let weighted = |leaves: &[usize]| {
                leaves.iter().map(|&leaf| (values[leaf], weights[leaf])).collect()
            };
            if let Some(level) = meeting_level(weighted(&lower), weighted(&upper)) {
                lower.iter().for_each(|&leaf| values[leaf] = values[leaf].min(level));
                upper.iter().for_each(|&leaf| values[leaf] = values[leaf].max(level));
            }
        }
    }
}

/// The weighted mean of the values that are on the wrong side of it, if any are out of order.
fn meeting_level(mut lower: Vec<(f64, f64)>, mut upper: Vec<(f64, f64)>) -> Option<f64> {
    lower.sort_by(|a, b| a.0.total_cmp(&b.0));
    upper.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (highest, lowest) = (lower.pop()?, upper.pop()?);
    if highest.0 <= lowest.0 {
        return None;
    }
    let (mut sum, mut weight) = (highest.0 * highest.1 + lowest.0 * lowest.1, highest.1 + lowest.1);
    while let Some((value, own)) = lower
        .pop_if(|last| last.0 > sum / weight)
        .or_else(|| upper.pop_if(|last| last.0 < sum / weight))
    {
        (sum, weight) = (sum + value * own, weight + own);
    }
    Some(sum / weight)
}

/// As [`Constraints::directions`].
pub(super) fn directions(params: &BoostingParams, schema: &Schema) -> Result<Vec<f64>> {
    let listed: Vec<(usize, i8)> = match &params.monotonic_cst {
        None => Vec::new(),
        Some(Directions::ByColumn(pairs)) => {
            let find = |(named, direction): &(ColumnRef, i8)| {
                Ok((named.find(schema, "monotonic_cst")?, *direction))
            };
            pairs.iter().map(find).collect::<Result<_>>()?
        }
        Some(Directions::InOrder(all)) => {
            let (n_given, n_columns) = (all.len(), schema.columns.len());
            ensure!(
                n_given == n_columns,
                Parameter,
                "monotonic_cst has {n_given} entries, but X has {n_columns} columns"
            );
            all.iter().copied().enumerate().collect()
        }
    };
    let mut directions = Vec::new();
    for (position, direction) in listed {
        let column = &schema.columns[position];
        ensure!(
            direction.abs() <= 1,
            Parameter,
            "monotonic_cst is {direction} for '{}': it must be 1, -1 or 0",
            column.name
        );
        if direction == 0 {
            continue;
        }
        ensure!(
            column.kind != ColumnKind::Category,
            Parameter,
            "monotonic_cst names '{}', whose levels have no order: make it an ordered category",
            column.name
        );
        ensure!(
            schema.classes.len() <= 2,
            Parameter,
            "monotonic_cst needs a numeric target or two classes, but y has {}",
            schema.classes.len()
        );
        directions.resize(schema.columns.len(), 0.0);
        directions[position] = f64::from(direction);
    }
    Ok(directions)
}

fn sharing(params: &BoostingParams, schema: &Schema) -> Result<Sharing> {
    let named = match &params.interaction_cst {
        None => return Ok(Sharing::Any),
        Some(Interactions::NoInteractions) => return Ok(Sharing::UpTo(1)),
        Some(Interactions::Pairwise) => return Ok(Sharing::UpTo(2)),
        Some(Interactions::Groups(named)) => named,
    };
    let mut groups = Vec::new();
    let mut is_listed = vec![false; schema.columns.len()];
    for group in named {
        let find = |named: &ColumnRef| Ok(named.find(schema, "interaction_cst")? as u32);
        let mut group: Vec<u32> = group.iter().map(find).collect::<Result<_>>()?;
        group.iter().for_each(|&column| is_listed[column as usize] = true);
        group.sort_unstable();
        groups.push(group);
    }
    // As in scikit-learn, the columns that no group lists form one more.
    groups.push((0..).zip(is_listed).filter(|column| !column.1).map(|column| column.0).collect());
    Ok(Sharing::WithinGroups(groups))
}
