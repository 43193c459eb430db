//! Weighted cross products of a design matrix, in time and memory that follow its entries.

use std::ops::Range;

use ndarray::Array2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::block::Block;
use super::cross_products::CrossProducts;
use super::design_matrix::DesignMatrix;
use super::layout::Layout;
use super::matrix::{add_product, by_rows};
use crate::Result;
use crate::numeric::LANES;
use crate::runtime::parallel::{add_to, sum_rows_within};
use crate::runtime::simd::dispatch;

/// With so many groups and so few dense columns, one product of the weights with each row's pairs of
/// columns is quicker than a small product for each group.
const MIN_PAIRED_GROUPS: usize = 10;
const MAX_PAIRED_COLUMNS: usize = 64;

/// For each of some groups, the sum of `weight * row' * row` over the rows that one task reads.
/// A row that holds a level with no training rows must have no weight.
pub(crate) struct BlockProducts<'a> {
    plan: &'a Plan<'a>,
    dense: DenseSums,
    /// By group. Each sparse column has a line: its products with the dense columns (padded), with all columns
    /// before its term, with itself, and with its siblings from the last to the first.
    sparse: Vec<Vec<f64>>,
    /// The dense part of a row times its weight, [padded](padded).
    weighted: Vec<f64>,
}

enum DenseSums {
    ByGroup(CrossProducts),
    /// By group, and pair of columns.
    Paired {
        sums: Array2<f64>,
        pairs: Vec<f64>,
    },
}

struct Plan<'a> {
    layout: &'a Layout,
    n_groups: usize,
    /// By column of the design, if it is sparse: where its line begins, and where its term does.
    lines: Vec<(usize, u32)>,
    n_sparse_sums: usize,
}

/// What a task hands on.
#[derive(Serialize, Deserialize)]
struct Sums {
    dense: Vec<Array2<f64>>,
    sparse: Vec<Vec<f64>>,
}

impl DesignMatrix<'_> {
    /// The cross products of each group. `part(rows, products)` adds those rows, and may return
    /// other sums, which `add` combines.
    pub(crate) fn cross_products<T: Send + Serialize + DeserializeOwned>(
        &self,
        n_groups: usize,
        part: impl Fn(Range<usize>, &mut BlockProducts<'_>) -> Result<T> + Sync,
        add: impl Fn(&mut T, T) + Sync,
    ) -> Result<(Vec<Array2<f64>>, T)> {
        let plan = Plan::new(self.layout(), n_groups);
        let part = |rows| {
            let mut products = BlockProducts::new(&plan);
            let other = part(rows, &mut products)?;
            Ok((products.finish(), other))
        };
        let add = |all: &mut (Sums, T), (sums, other): (Sums, T)| {
            CrossProducts::merge(&mut all.0.dense, &sums.dense);
            all.0.sparse.iter_mut().zip(&sums.sparse).for_each(|(all, part)| add_to(all, part));
            add(&mut all.1, other);
        };
        let size = self.row_size();
        // Fresh memory costs about as much for each sum as this many steps of a dense product.
        let dense_overhead = if n_groups > 0 { 64 } else { 0 };
        let overhead = dense_overhead + self.width() / size + plan.n_sparse_sums / (size * size);
        let (n_rows, task_rows) = (self.n_rows(), self.task_rows(overhead));
        let n_tasks = n_rows.div_ceil(task_rows).next_power_of_two();
        let at_once = CrossProducts::reserve(n_groups, self.width(), n_tasks)?;
        let own = || sum_rows_within(at_once, 0..n_rows, task_rows, &part, &add);
        let (sums, other) = self.control.across(own, add)?;
        let assemble = |(dense, sparse): (Array2<f64>, Vec<f64>)| plan.assemble(dense, &sparse);
        Ok((sums.dense.into_iter().zip(sums.sparse).map(assemble).collect(), other))
    }
}

impl<'a> Plan<'a> {
    fn new(layout: &'a Layout, n_groups: usize) -> Self {
        let mut plan = Self { layout, n_groups, lines: Vec::new(), n_sparse_sums: 0 };
        if n_groups > 0 {
            plan.lines.resize(layout.width, (0, 0));
            for sparse in &layout.sparse {
                plan.lines[sparse.column as usize] = (plan.n_sparse_sums, sparse.term_start);
                plan.n_sparse_sums += padded(layout.dense.len())
                    + (sparse.term_start + 1 + sparse.n_siblings) as usize;
            }
        }
        plan
    }

    /// The whole symmetric matrix.
    fn assemble(&self, of_dense: Array2<f64>, of_sparse: &[f64]) -> Array2<f64> {
        let Layout { width, dense, sparse, .. } = self.layout;
        if sparse.is_empty() {
            return of_dense;
        }
        let mut all = Array2::zeros((*width, *width));
        let mut set = |first: usize, second: usize, sum: f64| {
            if sum != 0.0 {
                all[[first, second]] = sum;
                all[[second, first]] = sum;
            }
        };
        for ((first, second), &sum) in of_dense.indexed_iter() {
            set(dense[first], dense[second], sum);
        }
        for own in sparse {
            let column = own.column as usize;
            let siblings = std::iter::successors(Some(own), |younger| {
                (younger.n_siblings > 0).then(|| &sparse[younger.last_sibling as usize])
            });
            let (with_dense, line) =
                of_sparse[self.lines[column].0..].split_at(padded(dense.len()));
            let earlier = dense.iter().copied().chain(0..own.term_start as usize);
            let others = earlier.chain(siblings.map(|sibling| sibling.column as usize));
            for (other, &sum) in others.zip(with_dense[..dense.len()].iter().chain(line)) {
                set(column, other, sum);
            }
        }
        all
    }
}

impl<'a> BlockProducts<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        let (n_groups, n_dense) = (plan.n_groups, plan.layout.dense.len());
        let dense = if n_groups >= MIN_PAIRED_GROUPS && (1..=MAX_PAIRED_COLUMNS).contains(&n_dense)
        {
            let sums = Array2::zeros((n_groups, n_dense * (n_dense + 1) / 2));
            DenseSums::Paired { sums, pairs: Vec::new() }
        } else {
            DenseSums::ByGroup(CrossProducts::new(n_groups, n_dense))
        };
        Self {
            plan,
            dense,
            sparse: vec![vec![0.0; plan.n_sparse_sums]; n_groups],
            weighted: vec![0.0; padded(n_dense)],
        }
    }

    /// Adds a block. `weights` has, for each of its rows, one for each group; a zero costs next to nothing.
    pub(crate) fn add(&mut self, block: &Block<'_>, weights: &[f64]) {
        if self.plan.n_groups > 0 {
            dispatch!(block.instruction_set, _ => self.add_inlined(block, weights));
        }
    }

    #[inline(always)]
    fn add_inlined(&mut self, block: &Block<'_>, weights: &[f64]) {
        let is_narrow = self.weighted.len() == LANES && self.plan.n_sparse_sums > 0;
        if let DenseSums::ByGroup(products) = &mut self.dense
            && self.plan.n_groups == 1
            && block.is_regular
            && is_narrow
        {
            for (row, &weight) in weights.iter().enumerate() {
                products.add(0, weight, block.dense_row(row), None);
            }
            return self.add_regular(block, weights);
        }
        for (row, weights) in weights.chunks_exact(self.plan.n_groups).enumerate() {
            for (group, &weight) in weights.iter().enumerate() {
                if let DenseSums::ByGroup(products) = &mut self.dense {
                    products.add(group, weight, block.dense_row(row), None);
                } else if self.plan.n_sparse_sums == 0 {
                    break;
                }
                if weight != 0.0 && self.plan.n_sparse_sums > 0 {
                    self.add_sparse(block, row, group, weight);
                }
            }
        }
        if let DenseSums::Paired { sums, pairs } = &mut self.dense {
            pairs.clear();
            for (row, weights) in weights.chunks_exact(self.plan.n_groups).enumerate() {
                // A row of no weight may hold values whose products overflow.
                let presence = f64::from(weights.iter().any(|&weight| weight != 0.0));
                let row = block.dense_row(row);
                for (index, value) in row.iter().enumerate() {
                    pairs.extend(row[..=index].iter().map(|other| presence * value * other));
                }
            }
            add_product(
                sums,
                by_rows(weights, block.n_rows).transpose(),
                by_rows(pairs, block.n_rows),
            );
        }
    }

    /// The usual case of one group, a few numbers and some factors. The rows are innermost, so that
    /// no loop is short.
    #[inline(always)]
    fn add_regular(&mut self, block: &Block<'_>, weights: &[f64]) {
        const TILE: usize = 64;
        let (n_dense, n_entries) = (self.plan.layout.dense.len(), self.plan.layout.n_coded_entries);
        let sums = &mut self.sparse[0][..];
        let mut dense = [[0.0; LANES]; TILE];
        let (mut lines, mut weighted) = ([0; TILE], [0.0; TILE]);
        for (tile, weights) in weights.chunks(TILE).enumerate() {
            let (first, n_rows) = (tile * TILE, weights.len());
            for ((padded, &weight), row) in dense.iter_mut().zip(weights).zip(first..) {
                // What follows the row lands in the padding. One of no weight may hold anything.
                match block.dense[row * n_dense..].first_chunk() {
                    _ if weight == 0.0 => *padded = [0.0; LANES],
                    Some(cells) => *padded = *cells,
                    None => padded[..n_dense].copy_from_slice(block.dense_row(row)),
                }
            }
            let span = first * n_entries..(first + n_rows) * n_entries;
            let (columns, values) =
                (&block.entries.columns[span.clone()], &block.entries.values[span]);
            let rows =
                || columns.chunks_exact(n_entries).zip(values.chunks_exact(n_entries)).take(TILE);
            for entry in 0..n_entries {
                for (row, ((columns, values), weight)) in rows().zip(weights).enumerate() {
                    let (start, term_start) = self.plan.lines[columns[entry] as usize];
                    (lines[row], weighted[row]) = (start + LANES, weight * values[entry]);
                    let line: &mut [f64; LANES] =
                        sums[start..].first_chunk_mut().expect("it is padded");
                    *line =
                        std::array::from_fn(|lane| line[lane] + weighted[row] * dense[row][lane]);
                    sums[lines[row] + term_start as usize] += weighted[row] * values[entry];
                }
                for earlier in 0..entry {
                    for ((columns, values), (line, weighted)) in
                        rows().zip(lines.iter().zip(&weighted))
                    {
                        sums[line + columns[earlier] as usize] += weighted * values[earlier];
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn add_sparse(&mut self, block: &Block<'_>, row: usize, group: usize, weight: f64) {
        let (columns, values) = block.sparse_row(row);
        // Whole vectors are read, so that what follows the row lands in the padding.
        let n_dense = self.plan.layout.dense.len();
        match block.dense.get(row * n_dense..row * n_dense + self.weighted.len()) {
            Some(cells) => {
                let vectors = self.weighted.as_chunks_mut::<LANES>().0.iter_mut();
                for (weighted, cells) in vectors.zip(cells.as_chunks::<LANES>().0) {
                    *weighted = std::array::from_fn(|lane| weight * cells[lane]);
                }
            }
            None => self
                .weighted
                .iter_mut()
                .zip(block.dense_row(row))
                .for_each(|(to, from)| *to = weight * from),
        }
        let dense = self.weighted.as_chunks::<LANES>().0;
        let sums = &mut self.sparse[group][..];
        for (entry, (&column, &value)) in columns.iter().zip(values).enumerate() {
            let (start, term_start) = self.plan.lines[column as usize];
            let (with_dense, line) = sums[start..].split_at_mut(LANES * dense.len());
            for (sums, dense) in with_dense.as_chunks_mut::<LANES>().0.iter_mut().zip(dense) {
                *sums = std::array::from_fn(|lane| sums[lane] + value * dense[lane]);
            }
            let weighted = weight * value;
            for (earlier, (&other, value)) in columns[..=entry].iter().zip(values).enumerate() {
                let place = if other < term_start {
                    other as usize
                } else {
                    term_start as usize + entry - earlier
                };
                line[place] += weighted * value;
            }
        }
    }

    fn finish(self) -> Sums {
        let n_dense = self.plan.layout.dense.len();
        let unpack = |sums: ndarray::ArrayView1<'_, f64>| {
            Array2::from_shape_fn((n_dense, n_dense), |(first, second)| {
                let (low, high) = (first.min(second), first.max(second));
                sums[high * (high + 1) / 2 + low]
            })
        };
        let dense = match self.dense {
            DenseSums::ByGroup(products) => products.finish(),
            DenseSums::Paired { sums, .. } => sums.rows().into_iter().map(unpack).collect(),
        };
        Sums { dense, sparse: self.sparse }
    }
}

/// A number of dense columns, in whole vectors.
fn padded(n_dense: usize) -> usize {
    n_dense.next_multiple_of(LANES)
}
