//! Scores a text by a ridge regression on its terms, weighted by TF-IDF.
//!
//! A training row takes its score from a fit that left it out, so that trees see scores as good as
//! those of new rows, and no better.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Derived;
use super::ridge::{self, N_FITS, PerFit};
use super::terms::for_each_term;
use crate::data::Fold;
use crate::runtime::parallel;
use crate::{Column, ColumnKind, Control, Features, Result};

/// A term must be in so many different texts. Only the commonest are kept.
const MIN_TEXTS: u32 = 2;
const MAX_TERMS: usize = 200_000;
/// In shorter texts, spellings vary more than wording does, so pieces of words count too.
const MAX_BYTES_FOR_PIECES: usize = 100;
/// For texts of unit length, and rows whose mean weight is 1.
const PENALTY: f64 = 2.0;
/// The scores must predict texts that the fit has not seen, by so many standard errors. Otherwise
/// they add nothing to a category's own levels, and only noise to an id.
const MIN_EVIDENCE: f64 = 3.0;
/// And so many of the rows must have such a text.
const MIN_NEW_SHARE: f64 = 0.005;
const MIN_NEW_ROWS: usize = 20;

/// What each term of a text adds to each of its scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WordScores {
    /// What follows the name of each score's column.
    pub(super) labels: Vec<String>,
    with_pieces: bool,
    terms: Vec<String>,
    /// By term.
    rarities: Vec<f32>,
    /// By term, and then by score.
    coefficients: Vec<f32>,
    #[serde(skip)]
    numbers: OnceLock<FxHashMap<String, u32>>,
}

/// What the scores are fitted to.
pub(super) struct WordTargets<'a> {
    /// A label for each score, and its target in each row, with a weighted mean of zero.
    pub(crate) targets: &'a [(String, Vec<f64>)],
    /// By row, with a mean of 1 among those that are not zero.
    pub(crate) weights: &'a [f64],
    /// Their test rows cover the rows of positive weight.
    pub(crate) folds: &'a [Fold],
}

pub(super) fn has_text(column: &Column) -> bool {
    column.kind == ColumnKind::Text || column.keeps_text
}

/// The distinct texts of some rows, and the place of each row's among them.
fn distinct_texts(
    x: &Features<'_>,
    position: usize,
    column: &Column,
) -> (Vec<String>, Vec<Option<usize>>) {
    let (mut texts, mut places) = (Vec::new(), FxHashMap::default());
    let unseen = x.texts(position);
    let place = |row: usize| {
        let code = x.get(row, position);
        let level = (column.is_categorical() && code >= 0.0).then_some(code as usize);
        let key = level.or_else(|| Some(column.levels.len() + unseen?.code(row)?))?;
        Some(*places.entry(key).or_insert_with(|| {
            texts.push(match level {
                Some(level) => column.levels[level].to_string(),
                None => x.text(row, position).unwrap_or_default().to_owned(),
            });
            texts.len() - 1
        }))
    };
    let by_row = (0..x.n_rows()).map(place).collect();
    (texts, by_row)
}

impl WordScores {
    /// With no coefficients yet.
    fn vocabulary(texts: &[&str]) -> Self {
        let with_pieces = texts.iter().map(|text| text.len()).sum::<usize>()
            <= MAX_BYTES_FOR_PIECES * texts.len();
        // For each term, the texts that have it, and the last of those.
        let mut seen: FxHashMap<String, (u32, usize)> = FxHashMap::default();
        for (index, text) in texts.iter().enumerate() {
            for_each_term(text, with_pieces, |term| match seen.get_mut(term) {
                Some((n_texts, last)) => {
                    *n_texts += u32::from(std::mem::replace(last, index) != index)
                }
                None => drop(seen.insert(term.to_owned(), (1, index))),
            });
        }
        let mut counted: Vec<(String, u32)> = seen
            .into_iter()
            .map(|(term, own)| (term, own.0))
            .filter(|own| own.1 >= MIN_TEXTS)
            .collect();
        counted.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        counted.truncate(MAX_TERMS);
        let rarity = |n_texts: u32| {
            (1.0 + libm::log((1 + texts.len()) as f64 / f64::from(1 + n_texts))) as f32
        };
        let (terms, rarities) =
            counted.into_iter().map(|(term, n_texts)| (term, rarity(n_texts))).unzip();
        Self {
            labels: Vec::new(),
            with_pieces,
            terms,
            rarities,
            coefficients: Vec::new(),
            numbers: OnceLock::new(),
        }
    }

    /// The known terms of a text, each once, with weights whose squares sum to 1.
    fn weigh(&self, text: &str) -> Vec<(u32, f32)> {
        let numbers = self.numbers.get_or_init(|| self.terms.iter().cloned().zip(0..).collect());
        let mut found: Vec<u32> = Vec::new();
        for_each_term(text, self.with_pieces, |term| found.extend(numbers.get(term)));
        found.sort_unstable();
        let weight = |equal: &[u32]| {
            (equal[0], (equal.len() as f32).sqrt() * self.rarities[equal[0] as usize])
        };
        let mut weights: Vec<(u32, f32)> = found.chunk_by(|a, b| a == b).map(weight).collect();
        let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        weights.iter_mut().for_each(|(_, weight)| *weight /= length);
        weights
    }

    pub(super) fn compute(
        &self,
        x: &Features<'_>,
        position: usize,
        column: &Column,
    ) -> Vec<Vec<f64>> {
        let (texts, by_row) = distinct_texts(x, position, column);
        let weighed: Vec<_> = texts.iter().map(|text| self.weigh(text)).collect();
        let of_score = |score: usize| {
            let part = |&(term, weight): &(u32, f32)| {
                f64::from(weight)
                    * f64::from(self.coefficients[term as usize * self.labels.len() + score])
            };
            let by_text: Vec<f64> =
                weighed.iter().map(|terms| terms.iter().map(part).sum()).collect();
            by_row.iter().map(|text| text.map_or(f64::NAN, |text| by_text[text])).collect()
        };
        (0..self.labels.len()).map(of_score).collect()
    }

    pub(super) fn is_sound(&self) -> bool {
        !self.labels.is_empty()
            && self.rarities.len() == self.terms.len()
            && self.coefficients.len() == self.terms.len() * self.labels.len()
            && self.rarities.iter().all(|rarity| (0.5..100.0).contains(rarity))
            && self.coefficients.iter().all(|own| own.is_finite())
    }
}

/// The recipe and its columns for the training rows, unless the column's words say nothing new.
pub(super) fn fit_words(
    (x, position, column): (&Features<'_>, usize, &Column),
    given: &WordTargets<'_>,
    control: &Control,
) -> Result<Option<(Derived, Vec<Vec<f64>>)>> {
    let (texts, mut by_row) = distinct_texts(x, position, column);
    by_row.iter_mut().zip(given.weights).filter(|row| *row.1 == 0.0).for_each(|row| *row.0 = None);
    let new_rows = rows_with_new_text(&by_row, texts.len(), given.folds);
    let n_live = given.weights.iter().filter(|&&weight| weight > 0.0).count();
    if new_rows.len() < min_new_rows(n_live) {
        return Ok(None);
    }
    let mut is_live = vec![false; texts.len()];
    by_row.iter().flatten().for_each(|&text| is_live[text] = true);
    let live: Vec<&str> =
        texts.iter().zip(is_live).filter(|text| text.1).map(|text| text.0.as_str()).collect();
    let mut scores = WordScores::vocabulary(&live);
    let weighed = parallel::map(&texts, |text| Ok(scores.weigh(text)))?;
    let fitter = CrossFit {
        weighed: &weighed,
        n_terms: scores.terms.len(),
        by_row: &by_row,
        given,
        control,
    };
    let fits = parallel::map(given.targets, |(_, targets)| fitter.run(targets))?;
    let is_evident = |((_, targets), fit): (&(String, Vec<f64>), &Fit)| {
        // Several scores get several chances, so each needs a little more.
        evidence(&new_rows, targets, &fit.held_out, given.weights)
            >= MIN_EVIDENCE + libm::log10(fits.len() as f64)
    };
    if !given.targets.iter().zip(&fits).any(is_evident) {
        return Ok(None);
    }
    scores.labels = given.targets.iter().map(|(label, _)| label.clone()).collect();
    scores.coefficients = (0..scores.terms.len())
        .flat_map(|term| fits.iter().map(move |fit| fit.coefficients[term]))
        .collect();
    Ok(Some((
        Derived::Words { column: position, scores },
        fits.into_iter().map(|fit| fit.held_out).collect(),
    )))
}

/// Of `n_rows`, the fewest with a text that is new to their fold, for words to be read.
pub(super) fn min_new_rows(n_rows: usize) -> usize {
    MIN_NEW_ROWS.max((MIN_NEW_SHARE * n_rows as f64) as usize)
}

/// The test rows whose text is in none of their fold's training rows.
fn rows_with_new_text(by_row: &[Option<usize>], n_texts: usize, folds: &[Fold]) -> Vec<usize> {
    let mut rows = Vec::new();
    for fold in folds {
        let mut is_known = vec![false; n_texts];
        fold.train.iter().filter_map(|&row| by_row[row]).for_each(|text| is_known[text] = true);
        rows.extend(
            fold.test.iter().filter(|&&row| by_row[row].is_some_and(|text| !is_known[text])),
        );
    }
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// That scores and targets rise together in some rows, in standard errors.
fn evidence(rows: &[usize], targets: &[f64], scores: &[f64], weights: &[f64]) -> f64 {
    let total: f64 = rows.iter().map(|&row| weights[row]).sum();
    let mean =
        |values: &[f64]| rows.iter().map(|&row| weights[row] * values[row]).sum::<f64>() / total;
    let (target, score) = (mean(targets), mean(scores));
    let products =
        rows.iter().map(|&row| weights[row] * (targets[row] - target) * (scores[row] - score));
    products.clone().sum::<f64>() / products.map(|product| product * product).sum::<f64>().sqrt()
}

/// The regressions for one score. Rows with one text share a row of the matrix.
struct CrossFit<'a> {
    weighed: &'a ridge::Rows,
    n_terms: usize,
    by_row: &'a [Option<usize>],
    given: &'a WordTargets<'a>,
    control: &'a Control,
}

struct Fit {
    /// By term, from all the rows.
    coefficients: Vec<f32>,
    /// By row, from a fold that left it out.
    held_out: Vec<f64>,
}

impl CrossFit<'_> {
    fn run(&self, targets: &[f64]) -> Result<Fit> {
        let all = Fold { train: (0..targets.len()).collect(), test: Vec::new() };
        let folds: Vec<&Fold> = self.given.folds.iter().chain([&all]).collect();
        let mut fit = Fit { coefficients: Vec::new(), held_out: vec![f64::NAN; targets.len()] };
        for folds in folds.chunks(N_FITS) {
            let mut weights: Vec<PerFit> = vec![[0.0; N_FITS]; self.weighed.len()];
            let mut sums = weights.clone();
            for (lane, fold) in folds.iter().enumerate() {
                for (row, text) in self.with_text(&fold.train) {
                    weights[text][lane] += self.given.weights[row];
                    sums[text][lane] += self.given.weights[row] * targets[row];
                }
            }
            let found = ridge::solve(
                (self.weighed, self.n_terms),
                (&weights, &sums),
                PENALTY,
                self.control,
            )?;
            let scores: Vec<PerFit> =
                self.weighed.iter().map(|terms| ridge::predict(terms, &found)).collect();
            for (lane, fold) in folds.iter().enumerate() {
                self.with_text(&fold.test)
                    .for_each(|(row, text)| fit.held_out[row] = scores[text][lane]);
            }
            fit.coefficients = found.iter().map(|own| own[folds.len() - 1] as f32).collect();
        }
        Ok(fit)
    }

    fn with_text(&self, rows: &[usize]) -> impl Iterator<Item = (usize, usize)> {
        rows.iter().filter_map(|&row| Some((row, self.by_row[row]?)))
    }
}
