//! The bootstrap: how often each row is drawn for a tree.

use rayon::prelude::*;

use super::ForestParams;
use crate::error::ensure;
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
}

pub(super) fn tree_seed(forest_seed: u64, tree: usize, purpose: Purpose) -> u64 {
    derive(derive(forest_seed, tree as u64), purpose as u64)
}

/// Rows that are drawn from together. Those of zero weight are not among them, so they change no draw.
struct Stratum {
    rows: Vec<u32>,
    /// Walker's alias table: the chance to keep each pick, and the row to take otherwise. Empty if
    /// the weights are equal.
    aliases: Vec<(f64, u32)>,
}

pub(super) struct Bootstrap {
    strata: Vec<Stratum>,
    draws_each: usize,
    n_rows: usize,
}

impl Bootstrap {
    pub(super) fn new(
        params: &ForestParams,
        data: &Dataset<'_>,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let n_rows = data.n_rows();
        let live = (0..n_rows as u32)
            .filter(|&row| weights.is_none_or(|weights| weights[row as usize] > 0.0));
        let mut groups: Vec<Vec<u32>> = Vec::new();
        if params.balanced_bootstrap {
            let codes = data.codes("balanced_bootstrap")?;
            groups.resize(data.schema.classes.len(), Vec::new());
            live.for_each(|row| groups[codes[row as usize] as usize].push(row));
            groups.retain(|rows| !rows.is_empty());
        } else {
            groups.push(live.collect());
        }
        let draws_each = match params.max_samples {
            Some(amount) => {
                (amount.of(groups.iter().map(Vec::len).sum(), "max_samples")? / groups.len()).max(1)
            }
            None => groups.iter().map(Vec::len).min().unwrap_or(0),
        };
        ensure!(
            draws_each * groups.len() < MAX_COUNT,
            Parameter,
            "max_samples must be below {MAX_COUNT}"
        );
        let strata = groups.into_iter().map(|rows| Stratum::new(rows, weights)).collect();
        Ok(Self { strata, draws_each, n_rows })
    }

    pub(super) fn left_out(&self, forest_seed: u64, n_trees: usize) -> Vec<LeftOut> {
        let left_out = |counts: &mut Vec<u32>, tree| {
            self.draw(forest_seed, tree, counts);
            LeftOut::new(counts)
        };
        (0..n_trees).into_par_iter().map_init(Vec::new, left_out).collect()
    }

    pub(super) fn draw(&self, forest_seed: u64, tree: usize, counts: &mut Vec<u32>) {
        let mut stream = Stream::new(tree_seed(forest_seed, tree, Purpose::Rows));
        counts.clear();
        counts.resize(self.n_rows, 0);
        for Stratum { rows, aliases } in &self.strata {
            for _ in 0..self.draws_each {
                let pick = stream.below(rows.len());
                let row = match aliases.get(pick) {
                    Some(&(keep, other)) if stream.unit() >= keep => other as usize,
                    _ if rows.len() == self.n_rows => pick,
                    _ => rows[pick] as usize,
                };
                counts[row] += 1;
            }
        }
    }
}

impl Stratum {
    fn new(rows: Vec<u32>, weights: Option<&[f64]>) -> Self {
        let own: Vec<f64> =
            weights.map_or(Vec::new(), |all| rows.iter().map(|&row| all[row as usize]).collect());
        if own.iter().all(|&weight| weight == own[0]) {
            return Self { rows, aliases: Vec::new() };
        }
        let total: f64 = own.iter().sum();
        let scaled = own.iter().map(|weight| weight / total * rows.len() as f64);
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
        Self { rows, aliases }
    }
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
