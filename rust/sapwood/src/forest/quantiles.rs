//! Quantile regression forests (Meinshausen, 2006), with intervals calibrated out of bag.
//!
//! A row's distribution is the mean, over the trees, of the weighted training targets in its leaf.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::Forest;
use super::sampling::LeftOut;
use crate::error::{ensure, sound};
use crate::predictor::Tree;
use crate::predictor::walk::Block;
use crate::runtime::parallel;
use crate::training::Samples;
use crate::{Control, Dataset, Error, Features, Result};

/// The training rows in each leaf of one tree. A row that was drawn twice is listed twice.
#[derive(Clone, Debug, Default)]
pub(crate) struct LeafRows {
    pub(crate) rows: Vec<u32>,
    /// Where each leaf's rows begin, and where the last one's end.
    pub(crate) bounds: Vec<u32>,
}

impl LeafRows {
    /// From samples that growth has left in the order of the leaves.
    pub(super) fn new(samples: &Samples, leaf_sizes: &[u32], are_drawn: bool) -> Self {
        let span = samples.span(0, samples.len());
        let mut drawn = span.rows().iter().zip(span.counts());
        let mut listed = Self { rows: Vec::new(), bounds: vec![0] };
        for &size in leaf_sizes {
            for (&row, &count) in drawn.by_ref().take(size as usize) {
                listed.rows.extend(std::iter::repeat_n(
                    row as u32,
                    if are_drawn { count as usize } else { 1 },
                ));
            }
            listed.bounds.push(listed.rows.len() as u32);
        }
        listed.rows.shrink_to_fit();
        listed
    }

    fn of(&self, leaf: usize) -> &[u32] {
        &self.rows[self.bounds[leaf] as usize..self.bounds[leaf + 1] as usize]
    }

    pub(super) fn is_within(&self, n_rows: usize, tree: &Tree) -> bool {
        self.bounds.len() == tree.n_leaves() + 1
            && self.bounds.is_sorted_by(|a, b| a < b)
            && self.bounds.last() == Some(&(self.rows.len() as u32))
            && self.rows.iter().all(|&row| (row as usize) < n_rows)
    }

    pub(super) fn bytes(&self) -> usize {
        4 * (self.rows.len() + self.bounds.len())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Distributions {
    /// The training targets in rising order. Leaves list positions in this.
    pub(crate) targets: Vec<f64>,
    /// Beside `targets`; empty if leaves count draws, or the weights are all 1.
    pub(crate) weights: Vec<f64>,
    pub(crate) leaves: Vec<LeafRows>,
    /// For the out-of-bag rows, rising: the tail that an interval can cut off on each side and still
    /// hold the row's target, and the share of the weight with a smaller one.
    pub(crate) tails: Vec<(f64, f64)>,
}

impl Distributions {
    pub(super) fn new(
        trees: &[Tree],
        mut leaves: Vec<LeafRows>,
        left_out: &[LeftOut],
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Self> {
        let values = data.values("quantiles")?;
        let mut order: Vec<usize> =
            (0..values.len()).filter(|&row| data.weight(row) > 0.0).collect();
        order.par_sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut positions = vec![0; values.len()];
        (0..).zip(&order).for_each(|(position, &row)| positions[row] = position);
        leaves
            .par_iter_mut()
            .for_each(|tree| tree.rows.iter_mut().for_each(|row| *row = positions[*row as usize]));
        let own_weights = data.weights.as_ref().filter(|_| left_out.is_empty());
        let mut distributions = Self {
            targets: order.iter().map(|&row| values[row]).collect(),
            weights: own_weights
                .map_or(Vec::new(), |weights| order.iter().map(|&row| weights[row]).collect()),
            leaves,
            tails: Vec::new(),
        };
        if !left_out.is_empty() {
            distributions.calibrate(trees, left_out, data, control)?;
        }
        Ok(distributions)
    }

    fn calibrate(
        &mut self,
        trees: &[Tree],
        left_out: &[LeftOut],
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<()> {
        /// Evenly spread rows; this many fix a coverage to a few tenths of a percent.
        const ENOUGH_ROWS: usize = 20_000;
        let (x, values) = (&data.features, data.values("quantiles")?);
        let step = (data.n_rows() / ENOUGH_ROWS).max(1) as u32;
        // For each row: the mass at or below its target, that at or above it, and the trees.
        let masses = parallel::fill_rows(
            (data.n_rows(), 3),
            Block::rows_for(x, trees),
            control,
            |(block, listed): &mut (Block, Vec<u32>), rows: Range<usize>, cells: &mut [f64]| {
                block.load(x, &data.schema, rows.clone(), control)?;
                let first = rows.start as u32;
                let position =
                    |reaches: &dyn Fn(&f64) -> bool| self.targets.partition_point(reaches) as u32;
                let equal: Vec<Range<u32>> = values[rows.clone()]
                    .iter()
                    .map(|y| position(&|t| t < y)..position(&|t| t <= y))
                    .collect();
                for ((tree, members), left_out) in trees.iter().zip(&self.leaves).zip(left_out) {
                    control.check()?;
                    left_out.list(rows.clone(), rows.start, listed);
                    listed.retain(|row| (first + row).is_multiple_of(step));
                    block.walk(x, tree, listed, |rows, leaves| {
                        for (&row, leaf) in rows.iter().zip(leaves) {
                            let (members, equal) = (members.of(leaf.index()), &equal[row as usize]);
                            let below =
                                members.iter().filter(|&&member| member < equal.end).count();
                            let above =
                                members.iter().filter(|&&member| member >= equal.start).count();
                            let shares = [below, above, members.len()]
                                .map(|count| count as f64 / members.len() as f64);
                            parallel::add_to(&mut cells[3 * row as usize..], &shares);
                        }
                    });
                }
                Ok(())
            },
        )?;
        let seen = masses
            .rows()
            .into_iter()
            .enumerate()
            .filter(|(row, mass)| mass[2] > 0.0 && data.weight(*row) > 0.0);
        self.tails =
            seen.map(|(row, mass)| (mass[0].min(mass[1]) / mass[2], data.weight(row))).collect();
        self.tails.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f64 = self.tails.iter().map(|tail| tail.1).sum();
        self.tails
            .iter_mut()
            .fold(0.0, |below, (_, weight)| below + std::mem::replace(weight, below / total));
        Ok(())
    }

    pub(super) fn validate(&self, trees: &[Tree]) -> Result<()> {
        let suits = |(listed, tree): (&LeafRows, &Tree)| listed.is_within(self.targets.len(), tree);
        let sizes = self.leaves.len() == trees.len()
            && [0, self.targets.len()].contains(&self.weights.len());
        sound(sizes && self.leaves.iter().zip(trees).all(suits), "quantiles")
    }
}

impl Forest {
    fn distributions(&self) -> Result<&Distributions> {
        let advice = || {
            Error::Parameter(
                "quantiles and intervals need a forest fitted with quantiles=True".to_owned(),
            )
        };
        self.distributions.as_ref().ok_or_else(advice)
    }

    /// For each row and level, the least training target at which the row's distribution reaches it.
    pub fn predict_quantiles(
        &self,
        x: &Features<'_>,
        levels: &[f64],
        control: &Control,
    ) -> Result<Array2<f64>> {
        let Distributions { targets, weights, leaves, .. } = self.distributions()?;
        ensure!(
            levels.iter().all(|level| (0.0..=1.0).contains(level)),
            Parameter,
            "quantiles must be from 0 to 1"
        );
        x.check_width(&self.schema)?;
        let n_trees = self.trees.len();
        let block_rows = Block::rows_for(x, &self.trees).min((1 << 19) / n_trees).max(1);
        parallel::fill_rows(
            (x.n_rows(), levels.len()),
            block_rows,
            control,
            |(block, reached): &mut (Block, Vec<(u32, u32, f64)>),
             rows: Range<usize>,
             cells: &mut [f64]| {
                block.load(x, &self.schema, rows.clone(), control)?;
                // For each row and tree: its leaf's range of members, and the mass of each.
                reached.resize(rows.len() * n_trees, (0, 0, 0.0));
                for (index, (tree, listed)) in self.trees.iter().zip(leaves).enumerate() {
                    control.check()?;
                    block.walk_all(x, tree, |rows, links| {
                        for (&row, leaf) in rows.iter().zip(links.iter().map(|link| link.index())) {
                            reached[row as usize * n_trees + index] = (
                                listed.bounds[leaf],
                                listed.bounds[leaf + 1],
                                1.0 / tree.leaves.weights[leaf],
                            );
                        }
                    });
                }
                let (mut members, mut cumulative) = (Vec::<u64>::new(), Vec::new());
                for (reached, quantiles) in
                    reached.chunks_exact(n_trees).zip(cells.chunks_exact_mut(levels.len().max(1)))
                {
                    control.check()?;
                    members.clear();
                    for (tree, (&(start, end, _), listed)) in (0..).zip(reached.iter().zip(leaves))
                    {
                        members.extend(
                            listed.rows[start as usize..end as usize]
                                .iter()
                                .map(|&position| u64::from(position) << 32 | tree),
                        );
                    }
                    members.sort_unstable();
                    let mut total = 0.0;
                    cumulative.clear();
                    cumulative.extend(members.iter().map(|&member| {
                        total += reached[member as u32 as usize].2
                            * weights.get((member >> 32) as usize).unwrap_or(&1.0);
                        total
                    }));
                    for (quantile, level) in quantiles.iter_mut().zip(levels) {
                        let index = cumulative
                            .partition_point(|&mass| mass < level * total * (1.0 - 1e-12));
                        *quantile = targets[(members[index.min(members.len() - 1)] >> 32) as usize];
                    }
                }
                Ok(())
            },
        )
    }

    /// Lower and upper limits that hold a new target with chance `level`.
    ///
    /// They are the quantiles with equal tails that covered this share of the out-of-bag rows. With
    /// no such rows, they are the nominal quantiles.
    pub fn predict_interval(
        &self,
        x: &Features<'_>,
        level: f64,
        control: &Control,
    ) -> Result<Array2<f64>> {
        ensure!(
            level > 0.0 && level < 1.0,
            Parameter,
            "level must be between 0 and 1, not {level}"
        );
        let tails = &self.distributions()?.tails;
        let allowed = tails.partition_point(|&(_, missed)| missed <= 1.0 - level);
        let tail = tails[..allowed].last().map_or((1.0 - level) / 2.0, |&(tail, _)| tail.min(0.5));
        // The margin puts a target whose own tail is exactly this inside the upper limit too.
        self.predict_quantiles(x, &[tail, (1.0 - tail + 1e-9).min(1.0)], control)
    }
}
