//! Divides the training rows for cross-validation.

mod dealer;
mod draws;
mod groups;
mod strata;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use self::dealer::Dealer;
use self::strata::ranks_of;
use super::Target;
use crate::error::ensure;
use crate::numeric::key_of;
use crate::{Dataset, Result, Value};

/// How rows are divided for cross-validation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Folds {
    /// So many random folds, stratified by the target, that keep the data's groups whole: see [`Dealer`].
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
    /// By row, whether it has weight.
    is_live: Vec<bool>,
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
        weights: &[f64],
        seed: u64,
    ) -> Result<Division<'a>> {
        let (n_rows, is_live) =
            (weights.len(), Vec::from_iter(weights.iter().map(|&own| own > 0.0)));
        let max_folds = match self {
            Self::Count(max_folds) => *max_folds,
            Self::Given(pairs) => {
                let mut rows = pairs.iter().flat_map(|(train, test)| train.iter().chain(test));
                let is_sound = !pairs.is_empty() && rows.all(|&row| row < n_rows);
                ensure!(is_sound, Parameter, "cv must list folds whose rows are below {n_rows}");
                return Ok(Division {
                    n_folds: pairs.len(),
                    is_live,
                    source: Source::Given(pairs),
                });
            }
        };
        let rows: Vec<usize> = (0..n_rows).filter(|&row| is_live[row]).collect();
        let ranks = |key: &dyn Fn(usize) -> u64| {
            ranks_of(&Vec::from_iter(rows.iter().map(|&row| key(row))))
        };
        let strata = match &data.target {
            Target::Classes(codes) => ranks(&|row| codes[row].into()),
            Target::Values(values) => ranks(&|row| key_of(values[row])),
        };
        let is_text = matches!(data.schema.classes.first(), Some(Value::Text(_)));
        let mut dealer = Dealer::new(strata, is_text, Some(seed))?;
        let units = data.groups().map(|groups| ranks(&|row| groups[row].into()));
        let n_units = units.iter().flatten().max().map_or(rows.len(), |&max| max as usize + 1);
        let n_folds = max_folds.min(n_units);
        let dealt = match units {
            Some(units) => dealer.groups(&units, &vec![1.0 / n_folds as f64; n_folds])?,
            None => dealer.folds(n_folds)?,
        };
        let mut fold_of = vec![0; n_rows];
        rows.into_iter().zip(dealt).for_each(|(row, fold)| fold_of[row] = fold);
        Ok(Division { n_folds, is_live, source: Source::Dealt(fold_of) })
    }
}

impl Dataset<'_> {
    /// For random folds: with the copies of each row as a group, unless there are groups already.
    pub(crate) fn grouped_by_copies(&self) -> Cow<'_, Self> {
        match self.groups.is_none().then(|| self.copies()).flatten() {
            Some(originals) => Cow::Owned(Self { groups: Some(originals), ..self.clone() }),
            None => Cow::Borrowed(self),
        }
    }
}

impl Division<'_> {
    pub(crate) fn fold(&self, index: usize) -> Fold {
        let is_live = |row: &usize| self.is_live[*row];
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
