//! Sums a boosted model's trees for each row of a table.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::model::Boosting;
use crate::data::MissingValues;
use crate::predictor::Tree;
use crate::predictor::walk::{self, Cells, ShallowWalk};
use crate::runtime::parallel;
use crate::{Control, Features, Result};

/// Fewer rows in a block would not pay for padding the trees.
const MIN_FOR_SHALLOW_WALK: usize = 128;
/// The values and scores of a block, which should stay in the cache.
const BLOCK_CELLS: usize = 1 << 17;
const MAX_BLOCK_ROWS: usize = 4096;

impl Boosting {
    /// A matrix of `width` columns, in which `convert` writes each row from its scores.
    pub(super) fn map_scores(
        &self,
        x: &Features<'_>,
        n_rounds: usize,
        width: usize,
        control: &Control,
        convert: impl Fn(&[f64], &mut [f64]) + Sync,
    ) -> Result<Array2<f64>> {
        let max_rows = (BLOCK_CELLS / (x.n_columns() + self.baselines.len())).min(MAX_BLOCK_ROWS);
        let is_batch = x.sparse().is_none() && x.n_rows().min(max_rows) >= MIN_FOR_SHALLOW_WALK;
        if !(is_batch
            && self.chains.par_iter().all(|chain| chain.trees.iter().all(Tree::is_shallow)))
        {
            return walk::for_blocks(
                &self.chains[0].trees[0],
                x,
                &self.schema,
                width,
                control,
                |block, outputs| {
                    self.fill(n_rounds, width, outputs, &convert, |trees, sums| {
                        block.add_leaves(x, trees, sums, control)
                    })
                },
            );
        }
        x.check_width(&self.schema)?;
        let n_blocks = x.n_rows().div_ceil(max_rows).next_multiple_of(rayon::current_num_threads());
        let block_rows = x.n_rows().div_ceil(n_blocks).max(MIN_FOR_SHALLOW_WALK);
        let fill = |(walk, buffer): &mut (ShallowWalk, Vec<f64>),
                    rows: Range<usize>,
                    outputs: &mut [f64]| {
            let cells = Cells { values: x.rows(rows.clone(), buffer), width: x.n_columns() };
            self.schema.check_rows(cells.values, rows.start, MissingValues::Used)?;
            self.fill(n_rounds, width, outputs, &convert, |trees, sums| {
                walk.add_leaves(cells, trees, sums, control)
            })
        };
        parallel::fill_rows((x.n_rows(), width), block_rows, control, fill)
    }

    /// Writes the `outputs` of one block, to whose sums `add_leaves` adds some trees.
    fn fill(
        &self,
        n_rounds: usize,
        width: usize,
        outputs: &mut [f64],
        convert: impl Fn(&[f64], &mut [f64]),
        mut add_leaves: impl FnMut(&[Tree], &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        let n_rows = outputs.len() / width;
        let mut by_output: Vec<Vec<f64>> =
            self.baselines.iter().map(|&baseline| vec![baseline; n_rows]).collect();
        for (index, chain) in self.chains.iter().enumerate() {
            add_leaves(&chain.trees[..n_rounds], &mut by_output[index % self.baselines.len()])?;
        }
        let mut scores = self.baselines.clone();
        for (row, outputs) in outputs.chunks_exact_mut(width).enumerate() {
            scores.iter_mut().zip(&by_output).for_each(|(score, sums)| *score = sums[row]);
            convert(&scores, outputs);
        }
        Ok(())
    }
}
