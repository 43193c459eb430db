//! Sums a boosted model's trees for each row of a table.

use std::ops::Range;

use ndarray::Array2;

use super::model::Boosting;
use crate::data::{MissingValues, Offset};
use crate::input::derived::Deriving;
use crate::predictor::masks::{BLOCK_ROWS, MaskedBlock, MaskedTrees};
use crate::predictor::walk::{self, Block};
use crate::runtime::parallel;
use crate::{Control, Features, Result};

/// Fewer rows are walked down the trees sooner than every condition is answered.
const MIN_ROWS_FOR_MASKS: usize = 8;

/// Some rows, ready for any of the model's trees.
pub(super) struct ScoredBlock<'a> {
    model: &'a Boosting,
    x: &'a Features<'a>,
    pub(super) rows: Range<usize>,
    method: Method<'a>,
    control: &'a Control,
}

type Fill<'a> = dyn Fn(ScoredBlock<'_>, &mut [f64]) -> Result<()> + Sync + 'a;

type Convert<'a> = dyn Fn(&[Vec<f64>], &mut [f64]) + Sync + 'a;

enum Method<'a> {
    Masks(&'a MaskedTrees, &'a mut MaskedBlock),
    Walks(&'a mut Block),
}

impl Boosting {
    /// `None` if the trees are too large for masks.
    pub(super) fn masked(&self) -> Option<&MaskedTrees> {
        self.prepared.masked.get_or_init(|| MaskedTrees::new(self.trees(), &self.schema)).as_ref()
    }

    /// Checks the table, as far as loading its blocks as masks does not.
    pub(super) fn check_for_masks(&self, x: &Features<'_>, control: &Control) -> Result<()> {
        match x.sparse() {
            Some(sparse) => {
                x.check(&self.schema, MissingValues::Used, control).and(sparse.by_row().map(drop))
            }
            None => x.check_width(&self.schema),
        }
    }

    /// A matrix of `width` columns, which `fill` writes for each block of rows.
    pub(super) fn for_blocks(
        &self,
        x: &Features<'_>,
        width: usize,
        control: &Control,
        fill: &Fill<'_>,
    ) -> Result<Array2<f64>> {
        self.with_derived(x, control, |x| self.for_extended_blocks(x, width, control, fill))
    }

    /// The same for a table that has its derived columns.
    pub(super) fn for_extended_blocks(
        &self,
        x: &Features<'_>,
        width: usize,
        control: &Control,
        fill: &Fill<'_>,
    ) -> Result<Array2<f64>> {
        let masked = (x.n_rows() >= MIN_ROWS_FOR_MASKS).then(|| self.masked()).flatten();
        let Some(masked) = masked.filter(|masked| x.sparse().is_some() || masked.suit_dense_rows())
        else {
            return walk::for_blocks(
                &self.chains[0].trees[0],
                x,
                &self.schema,
                width,
                control,
                |block, cells| {
                    let rows = block.rows();
                    fill(
                        ScoredBlock { model: self, x, rows, method: Method::Walks(block), control },
                        cells,
                    )
                },
            );
        };
        self.check_for_masks(x, control)?;
        parallel::fill_rows(
            (x.n_rows(), width),
            BLOCK_ROWS,
            control,
            |block: &mut MaskedBlock, rows, cells| {
                masked.load(block, (x, &self.schema), rows.clone(), control)?;
                fill(
                    ScoredBlock {
                        model: self,
                        x,
                        rows,
                        method: Method::Masks(masked, block),
                        control,
                    },
                    cells,
                )
            },
        )
    }

    /// A matrix of `width` columns, which `convert` writes from the scores after some rounds. Those
    /// are by output, and then by row.
    pub(super) fn map_scores(
        &self,
        x: &Features<'_>,
        n_rounds: usize,
        width: usize,
        control: &Control,
        convert: &Convert<'_>,
    ) -> Result<Array2<f64>> {
        self.for_blocks(x, width, control, &|mut block, cells| {
            let mut scores = block.start(&self.baselines)?;
            block.add_rounds(0..n_rounds, &mut scores)?;
            convert(&scores, cells);
            Ok(())
        })
    }

    pub(super) fn offset(&self) -> Result<Offset> {
        self.params.offset_in(&self.schema)
    }

    /// The numbers of a chain's trees among all.
    pub(super) fn trees_of(&self, chain: usize) -> Range<usize> {
        let first = self.chains[..chain].iter().map(|chain| chain.trees.len()).sum();
        first..first + self.chains[chain].trees.len()
    }
}

/// Calls `convert(scores, cells)` for each row. `scores` are by output, and then by row.
pub(super) fn convert_rows<'a>(
    scores: &[Vec<f64>],
    rows: impl Iterator<Item = &'a mut [f64]>,
    convert: &dyn Fn(&[f64], &mut [f64]),
) {
    let mut own = vec![0.0; scores.len()];
    for (row, cells) in rows.enumerate() {
        own.iter_mut().zip(scores).for_each(|(own, scores)| *own = scores[row]);
        convert(&own, cells);
    }
}

impl ScoredBlock<'_> {
    /// By output and row, the baselines plus any offsets.
    pub(super) fn start(&self, baselines: &[f64]) -> Result<Vec<Vec<f64>>> {
        let offset = self.model.offset()?;
        if offset.is_none() {
            return Ok(baselines.iter().map(|&baseline| vec![baseline; self.rows.len()]).collect());
        }
        let offsets = offset.of_rows(self.x, &self.model.schema, self.rows.clone())?;
        Ok(baselines
            .iter()
            .map(|baseline| offsets.iter().map(|own| baseline + own).collect())
            .collect())
    }

    /// Adds some rounds of every run. The first round brings the corrections with it.
    pub(super) fn add_rounds(
        &mut self,
        rounds: Range<usize>,
        scores: &mut [Vec<f64>],
    ) -> Result<()> {
        let (model, mut first_tree) = (self.model, 0);
        for (index, chain) in model.chains.iter().enumerate() {
            let trees = match rounds.start {
                _ if index < model.chains.len() - model.n_corrections => rounds.clone(),
                0 => 0..chain.trees.len(),
                _ => 0..0,
            };
            self.add_trees(index, first_tree, trees, &mut scores[index % model.baselines.len()])?;
            first_tree += chain.trees.len();
        }
        Ok(())
    }

    /// Adds some trees of the chain whose own begin at `first_tree`.
    pub(super) fn add_trees(
        &mut self,
        chain: usize,
        first_tree: usize,
        trees: Range<usize>,
        sums: &mut [f64],
    ) -> Result<()> {
        match &mut self.method {
            Method::Masks(masked, block) => {
                masked.add_leaves(
                    block,
                    first_tree + trees.start..first_tree + trees.end,
                    sums,
                    self.control,
                );
                self.control.check()
            }
            Method::Walks(block) => {
                block.add_leaves(self.x, &self.model.chains[chain].trees[trees], sums, self.control)
            }
        }
    }
}
