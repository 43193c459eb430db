//! Gives the scores of words their targets and their folds.

use super::crosses::level_counts;
use super::words::{WordTargets, fit_words, min_new_rows};
use super::{Derivation, Derived};
use crate::data::{Fold, Folds, Offset, Target};
use crate::error::ensure;
use crate::runtime::parallel;
use crate::{ColumnKind, Control, Dataset, Result};

/// With the fit to all rows, they make the regressions that `ridge` solves together.
const N_FOLDS: usize = 7;
/// With more classes, only the commonest get a score.
const MAX_SCORES: usize = 12;
/// A category with fewer levels has no spellings to learn from.
const MIN_LEVELS: usize = 30;
/// So many of the targets are clipped at each end, so that no outlier decides a word's score.
const CLIPPED_SHARE: f64 = 0.005;

type LabelledTarget = (String, Vec<f64>);

/// The training rows, as a model that reads words sees them.
#[derive(Clone, Copy)]
pub(crate) struct WordFitting<'a> {
    pub(crate) data: &'a Dataset<'a>,
    /// By row, with any class weights.
    pub(crate) weights: Option<&'a [f64]>,
    /// The model's own, if it has any.
    pub(crate) folds: Option<&'a Folds>,
    pub(crate) offset: Option<Offset>,
    /// Whether the offset is the logarithm of an exposure.
    pub(crate) is_rate: bool,
    pub(crate) seed: u64,
    pub(crate) control: &'a Control,
}

impl Derivation {
    /// Adds the scores of each column whose words predict the target. Returns their columns for the
    /// training rows, each of which has its score from a fit that left it out.
    pub(crate) fn add_words(&mut self, fitting: WordFitting<'_>) -> Result<Vec<Vec<f64>>> {
        self.schema.columns.iter_mut().for_each(|column| column.keeps_text = false);
        let mut columns = Vec::new();
        for (derived, values) in fit(fitting)? {
            let source = &mut self.schema.columns[derived.sources()[0]];
            source.keeps_text = source.is_categorical();
            self.derived.push(derived);
            columns.extend(values);
        }
        Ok(columns)
    }
}

/// The columns whose words may be worth reading.
pub(crate) fn wordy_columns(data: &Dataset<'_>) -> Vec<usize> {
    let has_words = |&position: &usize| {
        let own = &data.schema.columns[position];
        own.kind == ColumnKind::Text || (own.keeps_text && own.levels.len() >= MIN_LEVELS)
    };
    (0..data.schema.columns.len()).filter(has_words).collect()
}

fn fit(fitting: WordFitting<'_>) -> Result<Vec<(Derived, Vec<Vec<f64>>)>> {
    let (data, columns) = (fitting.data, wordy_columns(fitting.data));
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    if !fitting.control.is_alone() {
        columns.into_iter().try_for_each(|position| refuse_words(fitting, position))?;
        return Ok(Vec::new());
    }
    let (targets, weights) = targets(fitting)?;
    let given =
        WordTargets { targets: &targets, weights: &weights, folds: &folds(fitting, &weights)? };
    let fits = parallel::map(columns, |position| {
        fit_words(
            (&data.features, position, &data.schema.columns[position]),
            &given,
            fitting.control,
        )
    })?;
    Ok(fits.into_iter().flatten().collect())
}

/// Shares of the rows cannot fit words. So they refuse a column unless its levels are so common that
/// a fit in one place would not read their words either.
fn refuse_words(fitting: WordFitting<'_>, position: usize) -> Result<()> {
    let column = &fitting.data.schema.columns[position];
    let counts = level_counts(fitting.data, position, fitting.control)?;
    let n_rows = fitting.control.count(fitting.data.n_live_rows())?;
    // A level is new to a fold if that holds out all its rows.
    let expected_new =
        |&count: &u32| f64::from(count) * libm::pow(N_FOLDS as f64, 1.0 - f64::from(count));
    let n_new: f64 = counts.iter().map(expected_new).sum();
    ensure!(
        column.kind != ColumnKind::Text && 2.0 * n_new < min_new_rows(n_rows) as f64,
        Data,
        "boosting would read the words of column '{}', which needs the rows in one place: drop it, \
         or list it in categorical_features to use its levels alone",
        column.name
    );
    Ok(())
}

/// As [`WordTargets`] has them.
fn targets(fitting: WordFitting<'_>) -> Result<(Vec<LabelledTarget>, Vec<f64>)> {
    let WordFitting { data, is_rate, .. } = fitting;
    let mut weights = fitting.weights.map_or_else(|| vec![1.0; data.n_rows()], <[f64]>::to_vec);
    let n_live = weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let mut targets = match &data.target {
        Target::Classes(codes) => {
            let totals = data.class_totals(Some(&weights));
            let mut classes: Vec<usize> =
                (0..totals.len()).filter(|&class| totals[class] > 0.0).collect();
            classes.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
            classes.truncate(MAX_SCORES);
            classes.sort_unstable();
            let is_binary = classes.len() == 2;
            let score = |&class: &usize| {
                let label = if is_binary {
                    String::new()
                } else {
                    format!(" for {}", data.schema.classes[class])
                };
                (label, codes.iter().map(|&code| f64::from(code as usize == class)).collect())
            };
            classes[usize::from(is_binary)..].iter().map(score).collect()
        }
        Target::Values(values) => {
            let offsets =
                fitting.offset.map(|own| own.of_training(data)).transpose()?.unwrap_or_default();
            let mut values = values.to_vec();
            for ((value, weight), offset) in values.iter_mut().zip(&mut weights).zip(offsets) {
                let exposure = libm::exp(offset);
                (*value, *weight) = if is_rate {
                    (*value / exposure, *weight * exposure)
                } else {
                    (*value - offset, *weight)
                };
            }
            clip(&mut values, &weights);
            vec![(String::new(), values)]
        }
    };
    let mean_weight = weights.iter().sum::<f64>() / n_live;
    weights.iter_mut().for_each(|weight| *weight /= mean_weight);
    for (_, values) in &mut targets {
        let mean = crate::numeric::dot(values, &weights) / n_live;
        values.iter_mut().for_each(|value| *value -= mean);
    }
    Ok((targets, weights))
}

/// Also scales the values to about 1.
fn clip(values: &mut [f64], weights: &[f64]) {
    let mut live: Vec<f64> =
        values.iter().zip(weights).filter(|row| *row.1 > 0.0).map(|row| *row.0).collect();
    live.sort_unstable_by(f64::total_cmp);
    let n_clipped = (CLIPPED_SHARE * live.len() as f64) as usize;
    let [low, high] = [live[n_clipped], live[live.len() - 1 - n_clipped]];
    // A target that is nearly always one value has nothing but its outliers.
    let [low, high] = if low < high { [low, high] } else { [live[0], live[live.len() - 1]] };
    let scale = crate::numeric::normaliser(&[low, high]);
    values.iter_mut().for_each(|value| *value = value.clamp(low, high) * scale);
}

/// Given folds keep their groups and their order in time. The rows that none of them holds out,
/// such as the earliest, are cross-fitted among themselves.
fn folds(fitting: WordFitting<'_>, weights: &[f64]) -> Result<Vec<Fold>> {
    let (mut folds, mut left_over) = (Vec::new(), weights.to_vec());
    let seed = fitting.seed;
    if let Some(given @ Folds::Given(_)) = fitting.folds {
        let division = given.divide(fitting.data, weights, seed)?;
        folds.extend((0..division.n_folds).map(|index| division.fold(index)));
        folds.iter().flat_map(|fold| &fold.test).for_each(|&row| left_over[row] = 0.0);
    }
    if left_over.iter().any(|&weight| weight > 0.0) {
        let division = Folds::Count(N_FOLDS).divide(fitting.data, &left_over, seed)?;
        folds.extend((0..division.n_folds).map(|index| division.fold(index)));
    }
    Ok(folds)
}
