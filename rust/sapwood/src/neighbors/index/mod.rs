//! Chooses a search algorithm, and runs a block of queries on it.

mod brute;
mod kd_tree;
mod quantiser;
mod sketch;

use self::brute::Brute;
use self::kd_tree::KdTree;
use crate::neighbors::nearest::Nearest;
use crate::neighbors::params::{Algorithm, NeighborsParams};
use crate::neighbors::points::Points;
use crate::{Control, Result};

#[derive(Clone, Debug)]
pub(super) enum Index {
    Brute(Brute),
    KdTree(KdTree),
}

/// With more dimensions a tree is not worth trying.
const MAX_TREE_DIMENSIONS: usize = 24;

impl Index {
    pub(super) fn new(
        points: Points<'_>,
        params: &NeighborsParams,
        control: &Control,
    ) -> Result<Self> {
        let tries_tree = params.algorithm == Algorithm::Auto
            && points.distance.n_coordinates <= MAX_TREE_DIMENSIONS;
        if params.algorithm == Algorithm::KdTree || tries_tree {
            let tree = KdTree::new(points, control)?;
            if !tries_tree || beats_brute(&tree, points, params) {
                return Ok(Self::KdTree(tree));
            }
        }
        Ok(Self::Brute(Brute::new(points, params, control)?))
    }

    /// The most queries to search together.
    pub(super) fn block_rows(&self) -> usize {
        match self {
            Self::Brute(brute) => brute.block_rows(),
            Self::KdTree(_) => 32_768,
        }
    }

    /// Calls `visit(query number, its nearest points in order)` for each query.
    pub(super) fn search(
        &self,
        points: Points<'_>,
        queries: &[f64],
        k: usize,
        control: &Control,
        mut visit: impl FnMut(usize, &[(f64, u32)]),
    ) -> Result<()> {
        let mut nearest = Nearest::new(k, points.distance.metric);
        match self {
            Self::Brute(brute) => {
                let mut all = vec![nearest; queries.len() / points.width];
                brute.search(points, queries, &mut all, control)?;
                all.iter_mut()
                    .enumerate()
                    .for_each(|(index, nearest)| visit(index, nearest.finish(points.duplicates)));
            }
            Self::KdTree(tree) => {
                let mut order: Vec<(usize, usize)> = queries
                    .chunks_exact(points.width)
                    .map(|query| tree.locality(query))
                    .zip(0..)
                    .collect();
                order.sort_unstable();
                let mut floors = Vec::new();
                for (_, index) in order {
                    control.check()?;
                    nearest.reset();
                    let query = &queries[index * points.width..][..points.width];
                    tree.search(points, query, &mut nearest, &mut floors);
                    visit(index, nearest.finish(points.duplicates));
                }
            }
        }
        Ok(())
    }
}

/// Counts the work of a few searches, since what matters is the data's own dimension, not its columns.
fn beats_brute(tree: &KdTree, points: Points<'_>, params: &NeighborsParams) -> bool {
    const PROBES: usize = 16;
    let k = params.n_neighbors + 1;
    let mut nearest = Nearest::new(k, params.metric);
    let mut floors = Vec::new();
    let probe = |probe: usize| {
        nearest.reset();
        tree.search(points, points.get(probe * points.len / PROBES), &mut nearest, &mut floors)
    };
    let measured = (0..PROBES).map(probe).sum::<usize>() as f64 / PROBES as f64;
    // Rough cycles for one query: a float64 measure against an integer screen and its confirmations.
    let (width, n, k) = (points.distance.n_coordinates as f64, points.len as f64, k as f64);
    let screen = if params.metric.is_squared() { 0.15 + 0.04 * width } else { 0.15 + 0.08 * width };
    measured * (10.0 + 1.2 * width) < n * screen + 150.0 * k * (n / k).max(1.0).ln()
}
