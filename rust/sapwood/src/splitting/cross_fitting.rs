//! Gives a tree an order for a column of many levels, by [`LevelMeans`]. If the levels show no sign
//! of differing, their order is random. Either way a column of noise is as harmless as numeric noise.

use super::node::{NodeTarget, NodeView};
use super::orders::{ColumnOrder, ROWS_PER_LEVEL};
use crate::ColumnKind;
use crate::level_means::{LevelMeans, LevelRow, MIN_EVIDENCE, N_FOLDS};
use crate::predictor::LevelOrder;
use crate::runtime::random::Stream;
use crate::training::Training;

/// An order of this many levels has no more freedom than a numeric threshold.
const FEW_LEVELS: usize = 10;
/// Positions run from 1 to this. Their steps are far finer than the error of any level's mean.
const MAX_POSITION: u16 = 1 << 12;
/// The most orders of one column in a tree.
const MAX_CONTRASTS: usize = 16;

/// The columns that have too few rows in each level for an order to be fitted in sample.
pub(crate) struct ManyLevels<'a> {
    /// Sorted by column, each with the levels that have a training row.
    columns: Vec<(u32, Vec<bool>)>,
    weights: Option<&'a [f64]>,
}

impl<'a> ManyLevels<'a> {
    /// `rows` are the training rows of positive weight, and `weights` are indexed by row.
    pub(crate) fn find(
        training: &Training<'_>,
        rows: impl Iterator<Item = usize> + Clone,
        weights: Option<&'a [f64]>,
    ) -> Self {
        let mut columns = Vec::new();
        let n_rows = rows.clone().count();
        for (index, column) in (0..).zip(&training.schema.columns) {
            let n_levels = column.levels.len();
            if column.kind != ColumnKind::Category || n_levels <= FEW_LEVELS {
                continue;
            }
            let ranked = training.ranks.column(index as usize);
            let mut has_rows = vec![false; n_levels + 1];
            rows.clone().for_each(|row| has_rows[ranked.rank(row) as usize] = true);
            has_rows.truncate(n_levels);
            let n_present = has_rows.iter().filter(|&&has_rows| has_rows).count();
            if n_present > FEW_LEVELS && n_rows < 2 * ROWS_PER_LEVEL * n_present {
                columns.push((index, has_rows));
            }
        }
        Self { columns, weights }
    }

    /// `None` unless the column is one of many levels. No one order suits many classes, so
    /// there is an order for each of several contrasts.
    pub(super) fn cross_fit(
        &self,
        root: &NodeView<'_>,
        column: u32,
        seed: u64,
    ) -> Option<Vec<ColumnOrder>> {
        let found = self.columns.binary_search_by_key(&column, |(column, _)| *column).ok()?;
        let has_rows = &self.columns[found].1;
        let mut stream = Stream::new(seed);
        let analyse = |contrast: Vec<f64>| {
            LevelMeans::new(self.observe(root, column, &contrast), has_rows.len())
        };
        let analyses: Vec<LevelMeans> =
            contrasts(root, &mut stream).into_iter().map(analyse).collect();
        let evidence = analyses.iter().map(|analysis| analysis.evidence).sum::<f64>()
            / (analyses.len() as f64).sqrt();
        if evidence < MIN_EVIDENCE {
            return Some(vec![random_order(column, has_rows, &mut stream)]);
        }
        let folds: Vec<usize> = analyses[0].rows.iter().map(|_| stream.below(N_FOLDS)).collect();
        let n_rows = root.training.features.n_rows();
        // One order that keeps a level's rows together lets splits isolate it. Scattering them in
        // the others smooths the probabilities of many classes.
        let order = |(index, analysis): (usize, &LevelMeans)| {
            let whole_from = if index == 0 { analysis.reliable_weight() } else { f64::INFINITY };
            let means = analysis.row_means(&folds, whole_from);
            order_by(analysis, column, means, has_rows, n_rows)
        };
        Some(analyses.iter().enumerate().map(order).collect())
    }

    /// The samples that have a level.
    ///
    /// Bootstrap counts are left out, since they would only add noise to the means.
    fn observe(&self, root: &NodeView<'_>, column: u32, contrast: &[f64]) -> Vec<LevelRow> {
        let ranked = root.training.ranks.column(column as usize);
        let observation = |(sample, &row): (usize, &i32)| {
            let row = row as usize;
            let residual = match root.target {
                NodeTarget::Regression(centre) => centre.residual(root.samples, sample),
                _ => contrast[root.samples.classes()[sample] as usize],
            };
            let weight = self.weights.map_or(1.0, |weights| weights[row]);
            LevelRow { row, level: ranked.rank(row) as usize, weight, residual }
        };
        let samples = root.samples.rows()[..root.samples.len].iter().enumerate();
        samples.map(observation).filter(|one| one.level < ranked.n_levels).collect()
    }
}

/// Each is a number for each class, in random order: one class against the rest or, if they are too
/// many, a random half against the other. A regression has one, which is empty.
fn contrasts(root: &NodeView<'_>, stream: &mut Stream) -> Vec<Vec<f64>> {
    let contrast = |classes: &[u32]| {
        let mut scores = vec![0.0; root.training.target.n_classes];
        classes.iter().for_each(|&class| scores[class as usize] = 1.0);
        scores
    };
    let mut present: Vec<u32> = root.target.runs().iter().map(|run| run.class).collect();
    stream.shuffle(&mut present);
    let random_half = |_| {
        stream.shuffle(&mut present);
        contrast(&present[..present.len() / 2])
    };
    match root.target {
        NodeTarget::Regression(_) => vec![Vec::new()],
        NodeTarget::TwoClasses([_, second]) => vec![contrast(&[second.class])],
        NodeTarget::ManyClasses(runs) if runs.len() > MAX_CONTRASTS => {
            (0..MAX_CONTRASTS).map(random_half).collect()
        }
        NodeTarget::ManyClasses(_) => present.chunks(1).map(contrast).collect(),
    }
}

/// `means` are beside the analysis's rows.
fn order_by(
    analysis: &LevelMeans,
    column: u32,
    means: Vec<f64>,
    has_rows: &[bool],
    n_rows: usize,
) -> ColumnOrder {
    let position = positions_over(&means);
    let level_position = |(level, &has_rows): (usize, &bool)| {
        if has_rows { position(analysis.mean(level)).into() } else { 0 }
    };
    let positions = has_rows.iter().enumerate().map(level_position).collect();
    let mut by_row = vec![0; n_rows];
    analysis.rows.iter().zip(means).for_each(|(one, mean)| by_row[one.row] = position(mean));
    ColumnOrder {
        levels: LevelOrder { column, positions },
        cross_fitted: Some(by_row),
        missing_key: i32::from(MAX_POSITION) + 1,
    }
}

/// Levels whose means do not differ may still act in interactions, and any order lets trees find that.
fn random_order(column: u32, has_rows: &[bool], stream: &mut Stream) -> ColumnOrder {
    let mut present: Vec<usize> = (0..has_rows.len()).filter(|&level| has_rows[level]).collect();
    stream.shuffle(&mut present);
    let mut positions = vec![0; has_rows.len()];
    (1..).zip(&present).for_each(|(position, &level)| positions[level] = position);
    ColumnOrder {
        levels: LevelOrder { column, positions: positions.into() },
        cross_fitted: Some(Vec::new()),
        missing_key: present.len() as i32 + 1,
    }
}

/// Maps the range of `means` evenly onto the positions.
fn positions_over(means: &[f64]) -> impl Fn(f64) -> u16 + use<> {
    let min = means.iter().copied().fold(0.0, f64::min);
    let max = means.iter().copied().fold(0.0, f64::max);
    let scale = if max > min { f64::from(MAX_POSITION - 1) / (max - min) } else { 0.0 };
    move |mean| (((mean - min) * scale + 1.5) as u16).clamp(1, MAX_POSITION)
}
