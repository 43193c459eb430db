//! Exact path-dependent TreeSHAP, in time linear in the depth.
//!
//! On the path to a leaf, let `z` be the share of the training weight that a column's splits let
//! through, and `s` be 1 if the row passes them all. With `f(t) = z (1 - t) + s t`, the leaf gives
//! column `i` its value times `(s_i - z_i)` times the integral over `[0, 1]` of the product of the
//! other columns' `f`. That product is a polynomial, so Gauss-Legendre points integrate it exactly.
//! One walk of a tree carries the products down and the leaves' sums up, for a block of rows at once.

use ndarray::{Array3, Axis};

use super::leaves::{average_into, channels};
use super::link::Link;
use super::split::{Rule, Split};
use super::tree::Tree;
use crate::data::Gaps;
use crate::runtime::simd::dispatch;
use crate::runtime::{memory, parallel};
use crate::{Control, Features, Result, Schema};

const ROWS: usize = 32;
/// One number for each row of a block.
type PerRow = [f64; ROWS];

/// Each prediction as a sum of one part for each column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// Indexed by row, column and output. Over the columns they sum to the prediction less `expected`.
    pub values: Array3<f64>,
    /// Each output's mean over the training rows.
    pub expected: Vec<f64>,
}

pub(crate) fn explain(
    trees: &[Tree],
    schema: &Schema,
    x: &Features<'_>,
    control: &Control,
) -> Result<Explanation> {
    x.check_width(schema)?;
    let (n_columns, n_outputs) = (schema.columns.len(), schema.n_outputs());
    let channels = channels(n_outputs);
    let mut sums = vec![0.0; channels];
    for leaves in trees.iter().map(|tree| &tree.leaves) {
        let total: f64 = leaves.weights.iter().sum();
        for (leaf, weight) in leaves.weights.iter().enumerate() {
            leaves.for_each(leaf, |channel, value| sums[channel] += weight / total * value);
        }
    }
    let mut expected = vec![0.0; n_outputs];
    average_into(&mut expected, &sums, trees.len() as f64);

    let depth = trees
        .iter()
        .flat_map(|tree| tree.preorder(|_| true))
        .map(|(_, depth)| depth)
        .max()
        .unwrap_or(0);
    let points = gauss_legendre(depth.min(n_columns).div_ceil(2).max(1));
    let n_arrays = ((depth + 1) * points.len() + n_columns) as f64 * (channels + 1) as f64;
    memory::reserve(
        n_arrays * (size_of::<PerRow>() * rayon::current_num_threads()) as f64,
        || "SHAP values".to_owned(),
    )?;
    let values = parallel::fill_rows(
        (x.n_rows(), n_columns * n_outputs),
        ROWS,
        control,
        |buffer: &mut Vec<f64>, rows, cells: &mut [f64]| {
            let block = x.rows(rows.clone(), buffer);
            schema.check_rows(block, rows.start, Gaps::Used)?;
            let mut walk = Walk::new(block, n_columns, channels, depth, &points);
            for tree in trees {
                control.check()?;
                dispatch!(control.instruction_set(), _ => walk.add(tree));
            }
            for (index, cell) in cells.iter_mut().enumerate() {
                let (row, column, output) = (
                    index / (n_columns * n_outputs),
                    index / n_outputs % n_columns,
                    index % n_outputs,
                );
                // With two classes, what the second gains the first loses.
                let (channel, sign) =
                    if n_outputs == 2 { (0, [-1.0, 1.0][output]) } else { (output, 1.0) };
                *cell = sign * walk.values[column * channels + channel][row] / trees.len() as f64;
            }
            Ok(())
        },
    )?;
    let values =
        values.insert_axis(Axis(2)).into_shape_with_order((x.n_rows(), n_columns, n_outputs));
    Ok(Explanation { values: values.expect("the sizes agree"), expected })
}

/// The edge into one node on the current path.
#[derive(Clone, Copy)]
struct Edge {
    column: usize,
    /// `z` and `s` for the column, from the root to here.
    share: f64,
    passes: PerRow,
    /// The depth of the column's last edge above this one, or 0 for none.
    previous: usize,
}

struct Walk<'a> {
    columns: Vec<PerRow>,
    points: &'a [(f64, f64)],
    channels: usize,
    /// By depth. The root's has `z = s = 1`, like a column that no split has used.
    edges: Vec<Edge>,
    /// By depth and point: the product of every column's `f`.
    products: Vec<PerRow>,
    /// By depth, channel and point: the sum of value times product over the leaves below.
    sums: Vec<PerRow>,
    last_edge: Vec<usize>,
    /// By column and channel.
    values: Vec<PerRow>,
}

impl<'a> Walk<'a> {
    fn new(
        block: &[f64],
        n_columns: usize,
        channels: usize,
        depth: usize,
        points: &'a [(f64, f64)],
    ) -> Self {
        let cell = |row: usize, column: usize| {
            block.get(row * n_columns + column).copied().unwrap_or(f64::NAN)
        };
        Self {
            columns: (0..n_columns)
                .map(|column| std::array::from_fn(|row| cell(row, column)))
                .collect(),
            points,
            channels,
            edges: vec![
                Edge { column: 0, share: 1.0, passes: [1.0; ROWS], previous: 0 };
                depth + 1
            ],
            products: vec![[1.0; ROWS]; (depth + 1) * points.len()],
            sums: vec![[0.0; ROWS]; (depth + 1) * channels * points.len()],
            last_edge: vec![0; n_columns],
            values: vec![[0.0; ROWS]; n_columns * channels],
        }
    }

    #[inline(always)]
    fn add(&mut self, tree: &Tree) {
        let weights = tree.node_weights();
        let n_points = self.points.len();
        // Each entry is a split, the side to go down, and the depth of that child.
        let mut stack: Vec<(usize, usize, usize)> = Vec::new();
        if !tree.root().is_leaf() {
            stack.extend([(0, 1, 1), (0, 0, 1)]);
        }
        while let Some((split, side, depth)) = stack.pop() {
            let child = tree.nodes()[split].children[side];
            self.descend(
                tree,
                split,
                side == 0,
                depth,
                weights[child] / weights[Link::to_split(split)],
            );
            if !child.is_leaf() {
                stack.extend([(child.index(), 1, depth + 1), (child.index(), 0, depth + 1)]);
                continue;
            }
            tree.leaves.for_each(child.index(), |channel, value| {
                let sums =
                    &mut self.sums[(depth * self.channels + channel) * n_points..][..n_points];
                for (sums, products) in sums.iter_mut().zip(&self.products[depth * n_points..]) {
                    (0..ROWS).for_each(|row| sums[row] = value * products[row]);
                }
            });
            for finished in (stack.last().map_or(1, |next| next.2)..=depth).rev() {
                self.ascend(finished);
            }
        }
    }

    #[inline(always)]
    fn descend(&mut self, tree: &Tree, split: usize, is_left: bool, depth: usize, share: f64) {
        let column = tree.nodes()[split].column as usize;
        let previous = std::mem::replace(&mut self.last_edge[column], depth);
        let (before, values) = (self.edges[previous], &self.columns[column]);
        let mut passes = before.passes;
        if let Split { rule: Rule::Below(cut), missing_left, .. } = tree.split(split) {
            for (passes, &value) in passes.iter_mut().zip(values) {
                *passes = if ((value < cut) | (value.is_nan() & missing_left)) == is_left {
                    *passes
                } else {
                    0.0
                };
            }
        } else {
            (0..ROWS).for_each(|row| {
                passes[row] *= f64::from(tree.goes_left(split, values[row]) == is_left)
            });
        }
        self.edges[depth] = Edge { column, share: before.share * share, passes, previous };
        let (above, here) =
            self.products[(depth - 1) * self.points.len()..].split_at_mut(self.points.len());
        for ((above, here), &(t, _)) in above.iter().zip(here).zip(self.points) {
            // The column's new factor over its old one, for each way that `s` can go.
            let (old, blocked) =
                (1.0 / (before.share * (1.0 - t) + t), before.share * share * (1.0 - t));
            let (stays, falls) = ((blocked + t) * old, blocked * old);
            for row in 0..ROWS {
                let fallen = if before.passes[row] > 0.0 { falls } else { share };
                here[row] = above[row] * if passes[row] > 0.0 { stays } else { fallen };
            }
        }
    }

    /// Credits the leaves below an edge to its column, less what the column's edge above will claim.
    #[inline(always)]
    fn ascend(&mut self, depth: usize) {
        let (edge, size) = (&self.edges[depth], self.channels * self.points.len());
        let before = &self.edges[edge.previous];
        self.last_edge[edge.column] = edge.previous;
        let (above, here) = self.sums[(depth - 1) * size..].split_at_mut(size);
        for (point, &(t, weight)) in self.points.iter().enumerate() {
            let credit = |share: f64| (1.0 - share) / (share * (1.0 - t) + t);
            let (stays, falls) = (
                weight * (credit(edge.share) - credit(before.share)),
                weight * (-1.0 / (1.0 - t) - credit(before.share)),
            );
            for channel in 0..self.channels {
                let index = channel * self.points.len() + point;
                let (above, here, values) = (
                    &mut above[index],
                    &mut here[index],
                    &mut self.values[edge.column * self.channels + channel],
                );
                for row in 0..ROWS {
                    values[row] += here[row]
                        * if edge.passes[row] > 0.0 { stays } else { falls * before.passes[row] };
                    above[row] += std::mem::take(&mut here[row]);
                }
            }
        }
    }
}

/// Points and weights on `[0, 1]` that integrate polynomials of degree below `2 n` exactly.
fn gauss_legendre(n: usize) -> Vec<(f64, f64)> {
    let point = |index: usize| {
        let mut x = libm::cos(std::f64::consts::PI * (index as f64 + 0.75) / (n as f64 + 0.5));
        let mut slope = 1.0;
        // Newton's method on the Legendre polynomial, from a start that is already close.
        for _ in 0..8 {
            let (mut value, mut lower) = (x, 1.0);
            for degree in (2..=n).map(|degree| degree as f64) {
                (value, lower) =
                    (((2.0 * degree - 1.0) * x * value - (degree - 1.0) * lower) / degree, value);
            }
            slope = n as f64 * (x * value - lower) / (x * x - 1.0);
            x -= value / slope;
        }
        ((1.0 + x) / 2.0, 1.0 / ((1.0 - x * x) * slope * slope))
    };
    (0..n).map(point).collect()
}
