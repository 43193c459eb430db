//! Sends rows down trees.
//!
//! Where many rows meet a split, [`descent`] partitions them in vectors. Small groups go on
//! [`interleaved`], a level at a time. Both compare rounded values, and settle ties in float64.
//! [`sparse`] tables have a walk of their own.

mod block;
mod descent;
mod interleaved;
mod sparse;

use std::borrow::Borrow;

use ndarray::Array2;

pub(crate) use self::block::Block;
pub use self::block::FEW_ROWS;
use super::leaves::{average_into, channels};
use super::tree::Tree;
use crate::runtime::parallel;
use crate::{Control, Features, Result, Schema};

/// The outputs of a tree, or the mean of those of several, for each row of `x`.
pub(crate) fn predict(
    trees: &[Tree],
    schema: &Schema,
    x: &Features<'_>,
    control: &Control,
) -> Result<Array2<f64>> {
    let n_outputs = schema.n_outputs();
    let channels = channels(n_outputs);
    for_blocks(&trees[0], x, schema, n_outputs, control, |block, outputs: &mut [f64]| {
        let mut sums = vec![0.0; block.n_rows * channels];
        block.add_leaves(x, trees, &mut sums, control)?;
        for (outputs, sums) in outputs.chunks_exact_mut(n_outputs).zip(sums.chunks_exact(channels))
        {
            average_into(outputs, sums, trees.len() as f64);
        }
        Ok(())
    })
}

impl Block {
    /// Adds the leaves that each row reaches to its `sums`, tree by tree.
    pub(crate) fn add_leaves(
        &mut self,
        x: &Features<'_>,
        trees: &[Tree],
        sums: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let channels = (sums.len() / self.n_rows.max(1)).max(1);
        if self.n_rows <= FEW_ROWS && self.stored.is_none() {
            for (row, sums) in sums.chunks_exact_mut(channels).enumerate() {
                self.walk_row(x, trees, row, |tree, leaf| {
                    trees[tree].leaves.for_each(leaf, |channel, value| sums[channel] += value);
                });
            }
            return Ok(());
        }
        for tree in trees {
            control.check()?;
            self.walk_all(x, tree, |rows, leaves| {
                tree.leaves.add_to_rows(rows, leaves, sums, channels)
            });
        }
        Ok(())
    }
}

/// A column for each tree, holding `describe(tree, leaf)` of the leaf that each row reaches.
pub(crate) fn by_tree<T: Clone + Default + Send>(
    trees: &[impl Borrow<Tree> + Sync],
    schema: &Schema,
    x: &Features<'_>,
    control: &Control,
    describe: impl Fn(&Tree, usize) -> T + Sync,
) -> Result<Array2<T>> {
    for_blocks(trees[0].borrow(), x, schema, trees.len(), control, |block, cells| {
        for (index, tree) in trees.iter().map(Borrow::borrow).enumerate() {
            control.check()?;
            block.walk_all(x, tree, |rows, leaves| {
                for (&row, leaf) in rows.iter().zip(leaves) {
                    cells[row as usize * trees.len() + index] = describe(tree, leaf.index());
                }
            });
        }
        Ok(())
    })
}

/// A matrix of `width` columns, which `fill` writes for each block of `x`, in a size that suits `tree`.
pub(crate) fn for_blocks<T: Clone + Default + Send>(
    tree: &Tree,
    x: &Features<'_>,
    schema: &Schema,
    width: usize,
    control: &Control,
    fill: impl Fn(&mut Block, &mut [T]) -> Result<()> + Sync,
) -> Result<Array2<T>> {
    x.check_width(schema)?;
    let block_rows = if x.n_rows() <= FEW_ROWS {
        FEW_ROWS
    } else {
        Block::rows_for(x, tree, channels(schema.n_outputs()))
    };
    parallel::fill_rows(
        (x.n_rows(), width),
        block_rows,
        control,
        |block: &mut Block, rows, cells| {
            block.load(x, schema, rows, control)?;
            fill(block, cells)
        },
    )
}
