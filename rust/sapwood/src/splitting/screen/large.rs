//! Chooses the histogram for a large node. Such nodes are few, so this is compiled once for each
//! instruction set and called, where the code for small nodes is inlined.

use fearless_simd::Simd;

use super::binary::Binary;
use super::buckets::Buckets;
use super::class_bins::MAX_CLASSES;
use super::counts::Counts;
use super::entropy::Entropy;
use super::moments::Moments;
use super::shortlist::{Scores, Shortlist};
use crate::runtime::simd::dispatch;
use crate::splitting::keys::KeyBatch;
use crate::splitting::node::{NodeTarget, NodeView};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum HistogramKind {
    Moments,
    Binary,
    Counts,
    Entropy,
}

#[derive(Default)]
pub(crate) struct Histograms {
    buckets: Buckets,
    moments: Moments,
    binary: Binary,
    counts: Counts,
    entropy: Entropy,
}

impl Histograms {
    /// Readies the histogram that suits the node, if any does.
    #[inline(never)]
    pub(crate) fn prepare(
        &mut self,
        node: NodeView<'_>,
        min_leaf: usize,
    ) -> Option<(HistogramKind, Scores)> {
        dispatch!(node.training.control.instruction_set(), simd => self.prepare_on(simd, &node, min_leaf))
    }

    #[inline(always)]
    fn prepare_on<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        min_leaf: usize,
    ) -> Option<(HistogramKind, Scores)> {
        Some(match node.target {
            NodeTarget::Regression(centre) => {
                (HistogramKind::Moments, self.moments.prepare(simd, node, centre))
            }
            NodeTarget::ManyClasses(runs) if runs.len() > MAX_CLASSES => return None,
            _ if node.uses_entropy() => {
                (HistogramKind::Entropy, self.entropy.prepare(node, min_leaf))
            }
            NodeTarget::TwoClasses([_, second]) if Binary::suits(node, min_leaf) => {
                (HistogramKind::Binary, self.binary.prepare(simd, node, second))
            }
            _ => (HistogramKind::Counts, self.counts.prepare(node, min_leaf)),
        })
    }

    #[inline(never)]
    pub(crate) fn screen(
        &mut self,
        kind: HistogramKind,
        node: NodeView<'_>,
        batch: &KeyBatch,
        min_leaf: usize,
        shortlist: &mut Shortlist,
    ) {
        let set = node.training.control.instruction_set();
        macro_rules! screen {
            ($histogram:expr) => {
                dispatch!(set, simd => self.buckets.screen(simd, $histogram, &node, batch, min_leaf, shortlist))
            };
        }
        match kind {
            HistogramKind::Moments => screen!(&mut self.moments),
            HistogramKind::Binary => screen!(&mut self.binary),
            HistogramKind::Counts => screen!(&mut self.counts),
            HistogramKind::Entropy => screen!(&mut self.entropy),
        }
    }
}
