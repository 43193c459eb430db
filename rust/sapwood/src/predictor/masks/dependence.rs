//! Sums of trees as some columns take each of many values, for partial dependence.
//!
//! A tree is evaluated again only at the points where one of its own conditions changes.

use std::ops::Range;

use fearless_simd::Simd;

use super::{BLOCK_ROWS, Mask, MaskedBlock, MaskedTrees};
use crate::Control;
use crate::runtime::simd::dispatch;

/// How the conditions on some columns change from point to point.
pub(crate) struct Variation {
    /// By tree: a point, a condition, and whether all rows go right from that point on. The points
    /// rise, and the first sets every such condition of the tree.
    changes: Vec<Vec<(u32, u32, bool)>>,
}

impl MaskedTrees {
    /// `points` has a row-major value for each of the `columns`.
    pub(crate) fn variation(&self, columns: &[usize], points: &[f64]) -> Variation {
        let mut by_condition: Vec<Vec<(u32, bool)>> = vec![Vec::new(); self.conditions.len()];
        for (point, values) in (0..).zip(points.chunks_exact(columns.len())) {
            for (&column, &value) in columns.iter().zip(values) {
                for (condition, goes_right) in self.conditions.for_value(column, value) {
                    let changes = &mut by_condition[condition as usize];
                    if changes.last().is_none_or(|last| last.1 != goes_right) {
                        changes.push((point, goes_right));
                    }
                }
            }
        }
        let of_tree = |tree: usize| {
            let mut changes = Vec::new();
            for split in self.boundaries(tree) {
                let own = by_condition[split.condition as usize].iter();
                changes
                    .extend(own.map(|&(point, goes_right)| (point, split.condition, goes_right)));
            }
            changes.sort_unstable();
            changes
        };
        Variation { changes: (0..self.starts.len() - 1).map(of_tree).collect() }
    }

    /// Adds to each point's row of `rises` how much the trees' sum rises from the point before. The
    /// first rises from zero. The block must be loaded again before any other use.
    pub(crate) fn add_rises(
        &self,
        block: &mut MaskedBlock,
        variation: &Variation,
        trees: Range<usize>,
        rises: &mut [[f64; BLOCK_ROWS]],
        control: &Control,
    ) {
        for tree in trees {
            let changes = &variation.changes[tree];
            dispatch!(control.instruction_set(), simd => self.add_rises_of(simd, block, changes, tree, rises));
        }
    }

    #[inline(always)]
    fn add_rises_of<S: Simd>(
        &self,
        simd: S,
        block: &mut MaskedBlock,
        changes: &[(u32, u32, bool)],
        tree: usize,
        rises: &mut [[f64; BLOCK_ROWS]],
    ) {
        let (mut before, mut now) = ([0.0; BLOCK_ROWS], [0.0; BLOCK_ROWS]);
        let by_point =
            changes.chunk_by(|a, b| a.0 == b.0).chain(changes.is_empty().then_some(changes));
        for changes in by_point {
            for &(_, condition, goes_right) in changes {
                block.answers.masks[condition as usize] =
                    if goes_right { Mask::ALL } else { Mask::NONE };
            }
            self.visit_leaves(simd, block, tree, &mut now, |now, value| *now = value);
            let rises = &mut rises[changes.first().map_or(0, |change| change.0 as usize)];
            for ((rise, before), now) in rises.iter_mut().zip(&mut before).zip(now) {
                *rise += now - *before;
                *before = now;
            }
        }
    }
}
