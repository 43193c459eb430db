//! Quantile regression forests (Meinshausen, 2006), with intervals calibrated out of bag.
//!
//! A row's distribution is the mean, over the trees, of the weighted training targets in its leaf.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::Forest;
use super::leaf_rows::{LeafRows, SortedLeaf};
use super::sampling::LeftOut;
use super::selection::{Mixture, Selection};
use crate::error::{ensure, sound};
use crate::input::derived::Deriving;
use crate::predictor::Tree;
use crate::predictor::walk::Block;
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Error, Features, Result};

/// Evenly spread rows; this many fix a coverage to a few tenths of a percent.
const CALIBRATION_ROWS: usize = 20_000;
/// The most leaves that a block of rows holds at once, over all the trees.
const MAX_REACHED: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Distributions {
    /// The training targets in rising order. Leaves list positions in this.
    pub(crate) targets: Vec<f64>,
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
        let n_weights: usize = leaves.iter().map(|listed| listed.weights.len()).sum();
        memory::reserve((64 * values.len() + 8 * n_weights) as f64, || "quantiles".to_owned())?;
        let mut order: Vec<usize> =
            (0..values.len()).filter(|&row| data.weight(row) > 0.0).collect();
        order.par_sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut positions = vec![0; values.len()];
        (0..).zip(&order).for_each(|(position, &row)| positions[row] = position);
        leaves
            .par_iter_mut()
            .for_each(|listed| listed.sort_by_target(|row| positions[row as usize]));
        let targets = order.iter().map(|&row| values[row]).collect();
        let mut distributions = Self { targets, leaves, tails: Vec::new() };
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
        let masses = self.out_of_bag_masses(trees, left_out, data, control)?;
        let rows = masses.rows().into_iter().enumerate();
        let seen = rows.filter(|(row, mass)| mass[2] > 0.0 && data.weight(*row) > 0.0);
        self.tails =
            seen.map(|(row, mass)| (mass[0].min(mass[1]) / mass[2], data.weight(row))).collect();
        self.tails.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f64 = self.tails.iter().map(|tail| tail.1).sum();
        self.tails
            .iter_mut()
            .fold(0.0, |below, (_, weight)| below + std::mem::replace(weight, below / total));
        Ok(())
    }

    /// For each row: the mass at or below its target, that at or above it, and the trees.
    fn out_of_bag_masses(
        &self,
        trees: &[Tree],
        left_out: &[LeftOut],
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let x = &data.features;
        let values = data.values("quantiles")?;
        let step = (data.n_rows() / CALIBRATION_ROWS).max(1) as u32;
        let positions_of = |y: &f64| {
            self.targets.partition_point(|target| target < y) as u32
                ..self.targets.partition_point(|target| target <= y) as u32
        };
        let fill = |(block, listed): &mut (Block, Vec<u32>),
                    rows: Range<usize>,
                    cells: &mut [f64]| {
            block.load(x, &data.schema, rows.clone(), control)?;
            let equal: Vec<Range<u32>> = values[rows.clone()].iter().map(positions_of).collect();
            for ((tree, members), left_out) in trees.iter().zip(&self.leaves).zip(left_out) {
                control.check()?;
                left_out.list(rows.clone(), rows.start, listed);
                listed.retain(|row| (rows.start as u32 + row).is_multiple_of(step));
                block.walk(x, tree, listed, |rows, leaves| {
                    for (&row, leaf) in rows.iter().zip(leaves) {
                        let leaf = members.leaf(leaf.index());
                        let Range { start, end } = equal[row as usize];
                        let shares = [leaf.share_before(end), 1.0 - leaf.share_before(start), 1.0];
                        parallel::add_to(&mut cells[3 * row as usize..], &shares);
                    }
                });
            }
            Ok(())
        };
        parallel::fill_rows((data.n_rows(), 3), Block::rows_for(x, &trees[0], 3), control, fill)
    }

    /// Also sorts the leaves, as files of format 1 do not have them.
    pub(super) fn validate(&mut self, trees: &[Tree]) -> Result<()> {
        let suits = |(listed, tree): (&LeafRows, &Tree)| listed.is_within(self.targets.len(), tree);
        sound(
            self.leaves.len() == trees.len() && self.leaves.iter().zip(trees).all(suits),
            "quantiles",
        )?;
        self.leaves.par_iter_mut().for_each(|listed| listed.sort_by_target(|position| position));
        Ok(())
    }
}

impl Forest {
    fn distributions(&self) -> Result<&Distributions> {
        let advice = "quantiles and intervals need a forest fitted with quantiles turned on";
        self.distributions.as_ref().ok_or_else(|| Error::Parameter(advice.to_owned()))
    }

    /// For each row and level, the least training target at which the row's distribution reaches it.
    pub fn predict_quantiles<'a>(
        &self,
        x: impl Into<Features<'a>>,
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        self.predict_quantiles_with(&x.into(), levels, &Control::new())
    }

    /// As [`Self::predict_quantiles`], with progress and cancellation.
    pub fn predict_quantiles_with(
        &self,
        x: &Features<'_>,
        levels: &[f64],
        control: &Control,
    ) -> Result<Array2<f64>> {
        self.with_derived(x, control, |x| self.quantiles_of(x, levels, control))
    }

    /// For a table that has its derived columns.
    fn quantiles_of(
        &self,
        x: &Features<'_>,
        levels: &[f64],
        control: &Control,
    ) -> Result<Array2<f64>> {
        let Distributions { targets, leaves, .. } = self.distributions()?;
        let are_levels = levels.iter().all(|level| (0.0..=1.0).contains(level));
        ensure!(are_levels, Parameter, "quantiles must be from 0 to 1");
        x.check_width(&self.schema)?;
        let mut rising: Vec<(f64, usize)> = levels.iter().copied().zip(0..).collect();
        rising.sort_by(|a, b| a.0.total_cmp(&b.0));
        let n_trees = self.trees.len();
        let block_rows = Block::rows_for(x, &self.trees[0], 1).min(MAX_REACHED / n_trees).max(1);
        let bytes = (4 * block_rows + 600) * n_trees * rayon::current_num_threads();
        memory::reserve(bytes as f64, || "quantiles".to_owned())?;
        let fill = |(block, selection): &mut (Block, Selection),
                    rows: Range<usize>,
                    cells: &mut [f64]| {
            block.load(x, &self.schema, rows.clone(), control)?;
            let mut reached = vec![0; rows.len() * n_trees];
            for (index, tree) in self.trees.iter().enumerate() {
                control.check()?;
                block.walk_all(x, tree, |rows, links| {
                    for (&row, link) in rows.iter().zip(links) {
                        reached[row as usize * n_trees + index] = link.index() as u32;
                    }
                });
            }
            let mut mixed: Vec<SortedLeaf<'_>> = Vec::new();
            for (reached, quantiles) in
                reached.chunks_exact(n_trees).zip(cells.chunks_exact_mut(levels.len().max(1)))
            {
                control.check()?;
                mixed.clear();
                mixed.extend(
                    leaves.iter().zip(reached).map(|(listed, &leaf)| listed.leaf(leaf as usize)),
                );
                selection.run(Mixture { leaves: &mixed, targets }, &rising, quantiles);
            }
            Ok(())
        };
        parallel::fill_rows((x.n_rows(), levels.len()), block_rows, control, fill)
    }

    /// Lower and upper limits that hold a new target with chance `level`.
    ///
    /// They are the quantiles with equal tails that covered this share of the out-of-bag rows. With
    /// no such rows, they are the nominal quantiles.
    pub fn predict_interval<'a>(
        &self,
        x: impl Into<Features<'a>>,
        level: f64,
    ) -> Result<Array2<f64>> {
        self.predict_interval_with(&x.into(), level, &Control::new())
    }

    /// As [`Self::predict_interval`], with progress and cancellation.
    pub fn predict_interval_with(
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
        self.predict_quantiles_with(x, &[tail, (1.0 - tail + 1e-9).min(1.0)], control)
    }
}
