//! The leaves of a growing tree that wait to be split.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::histogram::Histogram;
use super::splitting::{BinSplit, Bounds};

/// A leaf that may yet be split.
pub(super) struct Open {
    pub(super) node: usize,
    pub(super) depth: usize,
    pub(super) seed: u64,
    pub(super) bounds: Bounds,
    /// The distinct columns on its path, if interactions are constrained.
    pub(super) path: Vec<u32>,
    /// The sum of its rows' squared gradients, if there are levels to split.
    pub(super) squares: u128,
    /// By panel, if they are kept for subtraction.
    pub(super) histograms: Vec<Histogram>,
    pub(super) best: Option<BinSplit>,
}

/// The nodes that have a split and wait for it.
pub(super) struct Frontier {
    /// With gaps where nodes have been taken best first.
    nodes: Vec<Option<Open>>,
    /// The bits of each node's gain, and its place. Among equal gains the older node comes first.
    by_gain: Option<BinaryHeap<(u64, Reverse<usize>)>>,
    /// How many of them hold histograms.
    pub(super) n_kept: usize,
}

impl Frontier {
    pub(super) fn new(best_first: bool) -> Self {
        Self { nodes: Vec::new(), by_gain: best_first.then(BinaryHeap::new), n_kept: 0 }
    }

    pub(super) fn push(&mut self, open: Open) {
        if let (Some(heap), Some(split)) = (&mut self.by_gain, &open.best) {
            heap.push((split.gain.to_bits(), Reverse(self.nodes.len())));
        }
        self.n_kept += usize::from(!open.histograms.is_empty());
        self.nodes.push(Some(open));
    }

    /// The best node, or else up to `limit` of the newest, so that few histograms wait.
    pub(super) fn take(&mut self, limit: usize) -> Vec<Open> {
        let batch: Vec<Open> = match &mut self.by_gain {
            _ if limit == 0 => Vec::new(),
            Some(heap) => {
                Vec::from_iter(heap.pop().and_then(|(_, Reverse(at))| self.nodes[at].take()))
            }
            None => self.nodes.drain(self.nodes.len().saturating_sub(limit)..).flatten().collect(),
        };
        self.n_kept -= batch.iter().filter(|open| !open.histograms.is_empty()).count();
        batch
    }

    pub(super) fn into_iter(self) -> impl Iterator<Item = Open> {
        self.nodes.into_iter().flatten()
    }
}
