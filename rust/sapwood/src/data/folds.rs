//! Divides the training rows for cross-validation.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use serde::{Deserialize, Serialize};

use super::Target;
use crate::error::ensure;
use crate::runtime::random::Stream;
use crate::{Dataset, Result};

/// How rows are divided for cross-validation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Folds {
    /// So many random folds. They keep the data's groups whole, or else are stratified by class.
    Count(usize),
    /// The training rows and the test rows of each fold.
    Given(Vec<(Vec<usize>, Vec<usize>)>),
}

/// One fold's rows of positive weight. A given fold may list a row several times.
pub(crate) struct Fold {
    pub(crate) train: Vec<usize>,
    pub(crate) test: Vec<usize>,
}

/// Folds that are listed one at a time, since all together could take rows times folds.
pub(crate) struct Division<'a> {
    /// Fewer than were asked for, if there are fewer rows or groups.
    pub(crate) n_folds: usize,
    weights: &'a [f64],
    source: Source<'a>,
}

enum Source<'a> {
    /// The fold that tests each row.
    Dealt(Vec<u32>),
    Given(&'a [(Vec<usize>, Vec<usize>)]),
}

impl Folds {
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!matches!(self, Self::Count(0 | 1)), Parameter, "cv must be at least 2");
        Ok(())
    }

    /// `weights` are indexed by row.
    pub(crate) fn divide<'a>(
        &'a self,
        data: &Dataset<'_>,
        weights: &'a [f64],
        seed: u64,
    ) -> Result<Division<'a>> {
        let n_rows = weights.len();
        let max_folds = match self {
            Self::Count(max_folds) => *max_folds,
            Self::Given(pairs) => {
                let mut rows = pairs.iter().flat_map(|(train, test)| train.iter().chain(test));
                let is_sound = !pairs.is_empty() && rows.all(|&row| row < n_rows);
                ensure!(is_sound, Parameter, "cv must list folds whose rows are below {n_rows}");
                return Ok(Division {
                    n_folds: pairs.len(),
                    weights,
                    source: Source::Given(pairs),
                });
            }
        };
        let mut rows: Vec<usize> = (0..n_rows).filter(|&row| weights[row] > 0.0).collect();
        Stream::new(seed).shuffle(&mut rows);
        let mut fold_of = vec![0; n_rows];
        let n_folds = match data.groups() {
            Some(groups) => deal_groups(&rows, groups, max_folds, &mut fold_of),
            None => {
                if let Target::Classes(codes) = &data.target {
                    // Dealing the rows out in class order stratifies the folds.
                    rows.sort_by_key(|&row| codes[row]);
                }
                rows.iter()
                    .enumerate()
                    .for_each(|(at, &row)| fold_of[row] = (at % max_folds) as u32);
                max_folds.min(rows.len())
            }
        };
        Ok(Division { n_folds, weights, source: Source::Dealt(fold_of) })
    }
}

/// Gives each group, the largest first, to the fold that has fewest rows. Returns the number of folds.
fn deal_groups(rows: &[usize], groups: &[u32], max_folds: usize, fold_of: &mut [u32]) -> usize {
    let mut members: Vec<Vec<usize>> = Vec::new();
    let mut place_of = HashMap::new();
    for &row in rows {
        let place = *place_of.entry(groups[row]).or_insert(members.len());
        members.resize_with(members.len().max(place + 1), Vec::new);
        members[place].push(row);
    }
    members.sort_by_key(|rows| Reverse(rows.len()));
    let n_folds = max_folds.min(members.len());
    let mut sizes: BinaryHeap<_> = (0..n_folds as u32).map(|fold| Reverse((0, fold))).collect();
    for rows in members {
        let Reverse((size, fold)) = sizes.pop().expect("there is a fold for the first group");
        rows.iter().for_each(|&row| fold_of[row] = fold);
        sizes.push(Reverse((size + rows.len(), fold)));
    }
    n_folds
}

impl Division<'_> {
    pub(crate) fn fold(&self, index: usize) -> Fold {
        let is_live = |row: &usize| self.weights[*row] > 0.0;
        let (test, train) = match &self.source {
            Source::Dealt(fold_of) => {
                (0..fold_of.len()).filter(is_live).partition(|&row| fold_of[row] as usize == index)
            }
            Source::Given(pairs) => {
                let live = |rows: &[usize]| rows.iter().copied().filter(is_live).collect();
                (live(&pairs[index].1), live(&pairs[index].0))
            }
        };
        Fold { train, test }
    }
}
