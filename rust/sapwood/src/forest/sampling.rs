//! The bootstrap: how often each row is drawn for a tree.

use super::ForestParams;
use crate::error::ensure;
use crate::runtime::parallel;
use crate::runtime::random::{Stream, derive};
use crate::training::MAX_COUNT;
use crate::{Dataset, Result};

/// The independent random streams of one tree.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Rows,
    Columns,
    Nodes,
    Permutation,
    Levels,
}

pub(super) fn tree_seed(forest_seed: u64, tree: usize, purpose: Purpose) -> u64 {
    derive(derive(forest_seed, tree as u64), purpose as u64)
}

/// How a row of more than the mean weight gets its due.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HeavyRows {
    /// It is drawn no more often than an unweighted row would be, and each draw counts for more.
    CountMore,
    /// As in forests from files of format 1. Such a row is hardly ever out of bag.
    DrawnMore,
}

/// Rows that are drawn from together. Those of zero weight are not among them, so they change no draw.
struct Stratum {
    rows: Vec<u32>,
    n_draws: usize,
    /// Walker's alias table: the chance to keep each pick, and the row to take otherwise. Empty if
    /// the chances are equal.
    aliases: Vec<(f64, u32)>,
    /// The heavy rows, with what one draw of each counts for.
    multipliers: Vec<(u32, f64)>,
}

pub(super) struct Bootstrap {
    strata: Vec<Stratum>,
    n_rows: usize,
}

impl Bootstrap {
    pub(super) fn new(
        params: &ForestParams,
        data: &Dataset<'_>,
        heavy_rows: HeavyRows,
    ) -> Result<Self> {
        let weights = data.weights_with(params.class_weight.as_ref())?;
        let weight = |row: u32| weights.as_ref().map_or(1.0, |weights| weights[row as usize]);
        let n_rows = data.n_rows();
        let live = (0..n_rows as u32).filter(|&row| weight(row) > 0.0);
        let mut groups: Vec<Vec<u32>> = Vec::new();
        if params.balanced_bootstrap {
            let codes = data.codes("balanced_bootstrap")?;
            groups.resize(data.schema.classes.len(), Vec::new());
            live.for_each(|row| groups[codes[row as usize] as usize].push(row));
            groups.retain(|rows| !rows.is_empty());
        } else {
            groups.push(live.collect());
        }
        let n_live: usize = groups.iter().map(Vec::len).sum();
        let draws_each = match params.max_samples {
            Some(amount) => (amount.of(n_live, "max_samples")? / groups.len()).max(1),
            None => groups.iter().map(Vec::len).min().unwrap_or(0),
        };
        let n_draws = draws_each * groups.len();
        ensure!(n_draws < MAX_COUNT / 2, Parameter, "max_samples must be below {}", MAX_COUNT / 2);

        let rates_of = |rows: &Vec<u32>| {
            let total: f64 = rows.iter().map(|&row| weight(row)).sum();
            rows.iter().map(|&row| weight(row) / total * draws_each as f64).collect()
        };
        let rates: Vec<Vec<f64>> = groups.iter().map(rates_of).collect();
        let max_rate = match heavy_rows {
            HeavyRows::CountMore => (n_draws as f64 / n_live as f64).max(1.0),
            HeavyRows::DrawnMore => f64::INFINITY,
        };
        let boost = boost(&rates, max_rate, n_draws);
        let stratum = |(rows, rates): (Vec<u32>, Vec<f64>)| {
            // The margin is for the rounding of equal weights.
            if rates.iter().all(|rate| rate * boost <= max_rate * (1.0 + 1e-9)) {
                let own: Vec<f64> = rows.iter().map(|&row| weight(row)).collect();
                return Stratum::new(rows, &own, draws_each * boost as usize);
            }
            Stratum::capped(rows, rates.iter().map(|rate| rate * boost), max_rate)
        };
        Ok(Self { strata: groups.into_iter().zip(rates).map(stratum).collect(), n_rows })
    }

    pub(super) fn left_out(&self, forest_seed: u64, n_trees: usize) -> Vec<LeftOut> {
        let left_out = |counts: &mut Vec<u32>, tree| {
            self.draw(forest_seed, tree, counts);
            LeftOut::new(counts)
        };
        parallel::map_with(0..n_trees, Vec::new, |counts, tree| Ok(left_out(counts, tree)))
            .expect("no draw fails")
    }

    /// Each row's count is in proportion to its weight, on average.
    pub(super) fn draw(&self, forest_seed: u64, tree: usize, counts: &mut Vec<u32>) {
        let mut stream = Stream::new(tree_seed(forest_seed, tree, Purpose::Rows));
        counts.clear();
        counts.resize(self.n_rows, 0);
        let max_total = (MAX_COUNT - 1) / self.strata.len();
        for Stratum { rows, n_draws, aliases, multipliers } in &self.strata {
            for _ in 0..*n_draws {
                let pick = stream.below(rows.len());
                let row = match aliases.get(pick) {
                    Some(&(keep, other)) if stream.unit() >= keep => other as usize,
                    _ if rows.len() == self.n_rows => pick,
                    _ => rows[pick] as usize,
                };
                counts[row] += 1;
            }
            let mut room = max_total.saturating_sub(*n_draws) as u32;
            for &(row, multiplier) in multipliers {
                let count = &mut counts[row as usize];
                // Rounding at random keeps the mean.
                let extra =
                    ((f64::from(*count) * (multiplier - 1.0) + stream.unit()) as u32).min(room);
                *count += extra;
                room -= extra;
            }
        }
    }
}

/// The power of two that multiplies every row's expected draws. It is 1 unless a few rows hold
/// nearly all of the weight, when capping their draws would leave a tree with hardly any rows.
fn boost(rates: &[Vec<f64>], max_rate: f64, n_draws: usize) -> f64 {
    /// Leaves room for a heavy row to be drawn many times.
    const MAX_EXPECTED_TOTAL: f64 = (MAX_COUNT / 16) as f64;
    let n_draws = n_draws as f64;
    let min_draws = (n_draws / 10.0).max(10.0).min(n_draws / 2.0);
    let capped_draws =
        |boost: f64| rates.iter().flatten().map(|rate| (rate * boost).min(max_rate)).sum::<f64>();
    let mut boost = 1.0;
    while capped_draws(boost) < min_draws && 2.0 * boost * n_draws <= MAX_EXPECTED_TOTAL {
        boost *= 2.0;
    }
    boost
}

impl Stratum {
    /// `rates` are the rows' expected counts, of which at most `max_rate` come from draws.
    fn capped(rows: Vec<u32>, rates: impl Iterator<Item = f64> + Clone, max_rate: f64) -> Self {
        let capped: Vec<f64> = rates.clone().map(|rate| rate.min(max_rate)).collect();
        let heavy = rows.iter().zip(rates).filter(|&(_, rate)| rate > max_rate);
        let multipliers = heavy.map(|(&row, rate)| (row, rate / max_rate)).collect();
        let n_draws = (capped.iter().sum::<f64>().round() as usize).max(1);
        Self { multipliers, ..Self::new(rows, &capped, n_draws) }
    }

    /// `chances` are beside `rows`, in any unit.
    fn new(rows: Vec<u32>, chances: &[f64], n_draws: usize) -> Self {
        let are_equal = chances.iter().all(|&chance| chance == chances[0]);
        let aliases = if are_equal { Vec::new() } else { alias_table(&rows, chances) };
        Self { rows, n_draws, aliases, multipliers: Vec::new() }
    }
}

fn alias_table(rows: &[u32], chances: &[f64]) -> Vec<(f64, u32)> {
    let total: f64 = chances.iter().sum();
    let scaled = chances.iter().map(|chance| chance / total * rows.len() as f64);
    let mut aliases: Vec<(f64, u32)> = scaled.zip(rows.iter().copied()).collect();
    let (mut short, mut tall): (Vec<usize>, Vec<usize>) =
        (0..rows.len()).partition(|&i| aliases[i].0 < 1.0);
    while let (Some(filled), Some(&donor)) = (short.pop(), tall.last()) {
        aliases[filled].1 = rows[donor];
        aliases[donor].0 -= 1.0 - aliases[filled].0;
        if aliases[donor].0 < 1.0 {
            short.extend(tall.pop());
        }
    }
    aliases
}

/// One bit for each row, set if a tree's bootstrap left it out.
pub(crate) struct LeftOut(Vec<u64>);

impl LeftOut {
    pub(super) fn new(counts: &[u32]) -> Self {
        let word = |counts: &[u32]| {
            counts
                .iter()
                .enumerate()
                .fold(0, |word, (bit, &count)| word | u64::from(count == 0) << bit)
        };
        Self(counts.chunks(64).map(word).collect())
    }

    /// Lists those of `rows` that were left out, counting from the row `origin`.
    pub(super) fn list(&self, rows: std::ops::Range<usize>, origin: usize, listed: &mut Vec<u32>) {
        listed.clear();
        for word in rows.start / 64..rows.end.div_ceil(64) {
            let mut bits = self.0[word];
            bits &= u64::MAX << rows.start.saturating_sub(word * 64);
            bits &= u64::MAX >> (word * 64 + 64).saturating_sub(rows.end);
            let first = (word * 64).wrapping_sub(origin) as u32;
            listed.extend((0..bits.count_ones()).map(|_| {
                let bit = bits.trailing_zeros();
                bits &= bits - 1;
                first.wrapping_add(bit)
            }));
        }
    }
}
