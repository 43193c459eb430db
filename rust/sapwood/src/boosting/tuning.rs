//! Chooses the size of the trees and of the steps, from short trial runs on a few folds.

use super::params::Setting;
use super::runs::Fitting;
use crate::Result;
use crate::data::Target;
use crate::runtime::random::{RowDraw, derive};

/// Trials take steps this long, and so need a fraction of the rounds.
const TRIAL_RATE: f64 = 0.2;
/// They end here, which favours the shapes that learn sooner.
pub(super) const MAX_TRIAL_ROUNDS: usize = 250;
/// With fewer rows, held-out loss cannot tell shapes apart.
const MIN_ROWS: usize = 200;
/// Trials take a sample of a large table: so many rows or this share, whichever is more.
const SAMPLE_ROWS: f64 = 25_000.0;
const SAMPLE_SHARE: f64 = 0.125;
/// It has about so many rows of each class, or all that there are.
const SAMPLE_ROWS_OF_CLASS: f64 = 500.0;
/// The share of the loss that a shape must save, to replace the one in hand.
const MIN_SAVING: f64 = 0.003;
/// For each doubling of the table over the sample, deep trees need save this much less of the loss
/// to be chosen, and shallow ones this much more.
const SAVING_PER_DOUBLING: f64 = 0.006;
/// If all columns save this share of the loss, every node tries them all. A smaller saving raises
/// the share of the columns in proportion.
const CLEAR_SAVING: f64 = 0.05;
/// The learning rate aims at so many rounds, within [`RATES`].
const USUAL_ROUNDS: f64 = 350.0;
const RATES: [f64; 2] = [0.05, 0.15];
/// The least rate grows with the root of the rows beyond these, up to [`MAX_PACE`] times.
const SMALL_TABLE_ROWS: f64 = 14_000.0;
const MAX_PACE: f64 = 1.8;
/// A large table reaches the same loss sooner from a small share of rows with large gradients.
const MIN_ROWS_BY_GRADIENT: usize = 50_000;

/// What the parameters that are left to the fit stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Style {
    pub(super) learning_rate: f64,
    pub(super) max_depth: usize,
    pub(super) max_leaves: Option<usize>,
    pub(super) min_leaf: usize,
    /// The share of the columns that a node draws.
    pub(super) columns: f64,
    pub(super) draws_by_gradient: bool,
}

impl Style {
    /// That of a fit of a given length.
    pub(super) const PLAIN: Self = Self {
        learning_rate: 0.05,
        max_depth: 6,
        max_leaves: None,
        min_leaf: 10,
        columns: 1.0 / 3.0,
        draws_by_gradient: false,
    };

    /// Where the trials of an automatic fit begin.
    pub(super) fn first(n_rows: usize, is_quantile: bool) -> Self {
        if is_quantile {
            // A leaf's quantile needs rows that were drawn alike. And the pinball loss of a small
            // segment is too little for a trial to see a poor draw of columns.
            return Self::PLAIN.with_all_columns();
        }
        Self { draws_by_gradient: n_rows >= MIN_ROWS_BY_GRADIENT, ..Self::PLAIN }
    }

    /// For a target with little noise, or with interactions of many columns.
    fn deep(self) -> Self {
        Self { max_depth: 10, min_leaf: 3, max_leaves: Some(128), ..self }
    }

    /// For a target that is mostly a sum of smooth effects.
    fn shallow(self) -> Self {
        Self { max_depth: 3, ..self }
    }

    /// For a target that a few columns decide.
    fn with_all_columns(self) -> Self {
        Self { columns: 1.0, ..self }
    }
}

/// The rows that trials use, if not all.
pub(super) struct Sample {
    /// Zero for the others.
    weights: Vec<f64>,
    share: f64,
}

impl Sample {
    pub(super) fn draw(fitting: Fitting<'_>) -> Result<Option<Self>> {
        let share = (SAMPLE_ROWS / fitting.n_all_rows()? as f64).max(SAMPLE_SHARE);
        if share > 0.75 {
            return Ok(None);
        }
        let rows = 0..fitting.data.n_rows();
        let class = |row: usize| match &fitting.data.target {
            Target::Classes(codes) => codes[row] as usize,
            // Such as claims, which few rows have.
            Target::Values(values) => usize::from(values[row] != 0.0),
        };
        let mut sizes = vec![0.0; fitting.data.schema.classes.len().max(2)];
        rows.clone().for_each(|row| sizes[class(row)] += f64::from(fitting.weight(row) > 0.0));
        let sizes = fitting.control.added(sizes)?;
        let draw = RowDraw::new(derive(fitting.seed, u64::MAX - 3));
        let weight = |row: usize| {
            let chance = share.max(SAMPLE_ROWS_OF_CLASS / sizes[class(row)]);
            if draw.unit(row as u32) < chance { fitting.weight(row) } else { 0.0 }
        };
        Ok(Some(Self { weights: rows.map(weight).collect(), share }))
    }
}

/// What a trial found.
#[derive(Clone)]
pub(super) struct Trial {
    pub(super) style: Style,
    /// The least held-out loss.
    pub(super) loss: f64,
    /// The rounds to it, times their learning rate.
    length: f64,
    /// By column.
    pub(super) gains: Vec<f64>,
}

impl Fitting<'_> {
    /// The first trial, unless there are too few rows for any.
    pub(super) fn first_trial(self) -> Result<Option<Trial>> {
        (self.n_all_rows()? >= MIN_ROWS).then(|| self.trial(self.style)).transpose()
    }

    pub(super) fn trial(self, style: Style) -> Result<Trial> {
        let mut params = self.params.clone();
        params.learning_rate = Setting::Given(TRIAL_RATE);
        let weights = self.sample.map(|sample| &sample.weights[..]).or(self.weights);
        let trial =
            Fitting { params: &params, weights, style, is_trial: true, holds_out: false, ..self };
        let boosted = trial.boost()?;
        let length = TRIAL_RATE * boosted.model.n_rounds() as f64;
        Ok(Trial { style, loss: boosted.least_loss, length, gains: boosted.model.gains })
    }

    /// Whether the user has left the shape of the trees wholly to the fit.
    fn shape_is_free(self) -> bool {
        let params = self.params;
        params.max_depth == Setting::Auto
            && params.max_features == Setting::Auto
            && params.max_leaf_nodes.is_none()
            && params.min_samples_leaf.is_none()
    }

    pub(super) fn needs_trials(self) -> bool {
        self.shape_is_free() || self.params.learning_rate == Setting::Auto
    }

    /// The best style that can be reached from that of the first trial.
    pub(super) fn tune(self, first: Trial) -> Result<Style> {
        let growth = self.sample.map_or(1.0, |sample| 1.0 / sample.share);
        let mut best = first;
        // The share of the loss that a change saves, if that is enough to adopt it.
        let mut adopt = |change: fn(Style) -> Style, handicap: f64| -> Result<Option<f64>> {
            let style = change(best.style);
            if style == best.style {
                return Ok(None);
            }
            let trial = self.trial(style)?;
            let saving = 1.0 - trial.loss / best.loss;
            let is_adopted = saving > MIN_SAVING + handicap;
            if is_adopted {
                best = trial;
            }
            Ok(is_adopted.then_some(saving))
        };
        if self.shape_is_free() {
            let for_size = SAVING_PER_DOUBLING * libm::log2(growth);
            if adopt(Style::deep, -for_size)?.is_none() {
                adopt(Style::shallow, for_size)?;
            }
            // Trials score single runs, and so miss what the drawing of columns adds to a blend.
            if let Some(saving) = adopt(Style::with_all_columns, 0.0)? {
                let left_out = (1.0 - self.style.columns) * (1.0 - saving / CLEAR_SAVING).max(0.0);
                best.style.columns = 1.0 - left_out;
            }
        }
        let pace = (self.n_all_rows()? as f64 / SMALL_TABLE_ROWS).sqrt().clamp(1.0, MAX_PACE);
        let learning_rate =
            (best.length * growth.sqrt() / USUAL_ROUNDS).clamp(pace * RATES[0], RATES[1]);
        Ok(Style { learning_rate, ..best.style })
    }
}
