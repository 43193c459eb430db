//! The rows of a fit by cluster, and how much each sways it.

use std::ops::Range;

use ndarray::Array2;

use crate::Result;
use crate::algebra::{Block, DesignMatrix, cells, large_product, view};
use crate::numeric::dot;

/// The rows of positive weight, cluster after cluster.
pub(super) struct Clusters {
    pub(super) rows: Vec<usize>,
    /// Where each begins, and where the last ends.
    pub(super) starts: Vec<usize>,
}

/// A cluster whose leverage is more than negligible.
pub(super) struct Influential {
    /// In [`Clusters::rows`].
    pub(super) places: Range<usize>,
    /// Each row's weight times its expected curvature.
    pub(super) weights: Vec<f64>,
    /// The sum of its rows'.
    pub(super) leverage: f64,
}

impl Clusters {
    /// With no `groups`, each row is a cluster.
    pub(super) fn new(mut rows: Vec<usize>, groups: Option<&[u32]>) -> Self {
        let Some(groups) = groups else { return Self { starts: (0..=rows.len()).collect(), rows } };
        let n_codes = groups.iter().max().map_or(0, |&code| code as usize + 1);
        if n_codes <= 2 * groups.len() {
            // A counting sort.
            let mut ends = vec![0; n_codes + 1];
            rows.iter().for_each(|&row| ends[groups[row] as usize + 1] += 1);
            (0..n_codes).for_each(|code| ends[code + 1] += ends[code]);
            let mut starts = ends.clone();
            starts.dedup();
            let mut sorted = vec![0; rows.len()];
            for &row in &rows {
                let end = &mut ends[groups[row] as usize];
                sorted[*end] = row;
                *end += 1;
            }
            return Self { rows: sorted, starts };
        }
        rows.sort_by_key(|&row| groups[row]);
        let mut starts = vec![0];
        for cluster in rows.chunk_by(|&a, &b| groups[a] == groups[b]) {
            starts.push(starts[starts.len() - 1] + cluster.len());
        }
        Self { rows, starts }
    }

    /// In this share of the rows.
    pub(super) fn len(&self) -> usize {
        self.starts.len() - 1
    }
}

/// The quickest way to each row's squared length under the inverse Hessian.
pub(super) enum Lengths<'a> {
    /// The Hessian is the identity.
    Plain,
    ByRoot(&'a Array2<f64>),
    /// For rows that are mostly zeros.
    ByInverse(Array2<f64>),
}

impl<'a> Lengths<'a> {
    /// `root` is a root of the inverse, unless that is the identity.
    pub(super) fn new(matrix: &DesignMatrix<'_>, root: Option<&'a Array2<f64>>) -> Result<Self> {
        Ok(match root {
            None => Self::Plain,
            Some(root) if matrix.is_mostly_zero() => {
                Self::ByInverse(large_product(view(root), view(root).transpose(), matrix.control)?)
            }
            Some(root) => Self::ByRoot(root),
        })
    }

    pub(super) fn fill(&self, block: &Block<'_>, spare: &mut Vec<f64>, squares: &mut Vec<f64>) {
        squares.clear();
        match self {
            Self::Plain => {
                let rows = (0..block.n_rows).map(|row| block.dense_row(row));
                squares.extend(rows.map(|row| dot(row, row)));
            }
            Self::ByRoot(root) => {
                block.multiply(cells(root), root.ncols(), spare);
                squares.extend(spare.chunks_exact(root.ncols()).map(|row| dot(row, row)));
            }
            Self::ByInverse(inverse) => {
                let mut entries = Vec::new();
                for row in 0..block.n_rows {
                    entries.clear();
                    let mut square = 0.0;
                    block.for_each_entry(row, |column, value| {
                        let line = &cells(inverse)[column * inverse.ncols()..][..inverse.ncols()];
                        let earlier: f64 = entries
                            .iter()
                            .map(|&(at, other): &(usize, f64)| line[at] * other)
                            .sum();
                        square += value * (2.0 * earlier + line[column] * value);
                        entries.push((column, value));
                    });
                    squares.push(square);
                }
            }
        }
    }
}
