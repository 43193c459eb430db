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
use super::tree::Tree;
use crate::data::MissingValues;
use crate::runtime::simd::dispatch;
use crate::runtime::{memory, parallel};
use crate::{Control, Features, Result, Schema};

/// The rows that walk a tree together. Up to [`FEW_ROWS`] rows take a narrower walk.
const BLOCK_ROWS: usize = 64;
const FEW_ROWS: usize = 4;

/// Each prediction as a sum of one part for each column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// Indexed by row, column and output. Over the columns they sum to the prediction less `expected`.
    pub values: Array3<f64>,
    /// Each output's mean over the leaves, weighted as in training: by the sample and class weights.
    pub expected: Vec<f64>,
}

/// Explains the mean of the trees' outputs. See [`explain_sums`] for the `players`.
pub(crate) fn explain(
    trees: &[Tree],
    (schema, players): (&Schema, &[usize]),
    x: &Features<'_>,
    control: &Control,
) -> Result<Explanation> {
    let n_outputs = schema.n_outputs();
    let n_trees = trees.len() as f64;
    // With two classes, what the second gains the first loses.
    let divisors = if n_outputs == 2 { vec![-n_trees, n_trees] } else { vec![n_trees; n_outputs] };
    let group = Group { trees: trees.iter().collect(), channels: channels(n_outputs), divisors };
    let mut expected = vec![0.0; n_outputs];
    average_into(&mut expected, &expected_sums(&group.trees, group.channels), n_trees);
    Ok(Explanation { values: values(&[group], (schema, players), x, control)?, expected })
}

/// The values of outputs that are each a sum of scalar trees. `players` gives each column the one
/// that it is credited to. Columns with one player are present or absent together.
pub(crate) fn explain_sums(
    outputs: Vec<Vec<&Tree>>,
    columns: (&Schema, &[usize]),
    x: &Features<'_>,
    control: &Control,
) -> Result<Array3<f64>> {
    let group = |trees| Group { trees, channels: 1, divisors: vec![1.0] };
    values(&Vec::from_iter(outputs.into_iter().map(group)), columns, x, control)
}

/// Trees whose leaves are summed, to give one or more consecutive outputs.
struct Group<'a> {
    trees: Vec<&'a Tree>,
    channels: usize,
    /// What turns a channel's sum into each output. Outputs past the last channel read that one.
    divisors: Vec<f64>,
}

/// The sum of the trees' means over their leaves, by the training weights.
pub(crate) fn expected_sums(trees: &[&Tree], channels: usize) -> Vec<f64> {
    let mut sums = vec![0.0; channels];
    for leaves in trees.iter().map(|tree| &tree.leaves) {
        let total: f64 = leaves.weights().sum();
        for (leaf, weight) in leaves.weights().enumerate() {
            leaves.for_each(leaf, |channel, value| sums[channel] += weight / total * value);
        }
    }
    sums
}

/// The groups have the same number of channels.
fn values(
    groups: &[Group<'_>],
    columns: (&Schema, &[usize]),
    x: &Features<'_>,
    control: &Control,
) -> Result<Array3<f64>> {
    let in_blocks = if x.n_rows() <= FEW_ROWS {
        values_in_blocks::<FEW_ROWS>
    } else {
        values_in_blocks::<BLOCK_ROWS>
    };
    in_blocks(groups, columns, x, control)
}

fn values_in_blocks<const ROWS: usize>(
    groups: &[Group<'_>],
    (schema, players): (&Schema, &[usize]),
    x: &Features<'_>,
    control: &Control,
) -> Result<Array3<f64>> {
    x.check_width(schema)?;
    let n_columns = schema.columns.len();
    let n_outputs: usize = groups.iter().map(|group| group.divisors.len()).sum();
    let channels = groups[0].channels;
    let depth =
        groups.iter().flat_map(|group| &group.trees).map(|tree| tree.depth()).max().unwrap_or(0);
    let points = gauss_legendre(depth.min(n_columns).div_ceil(2).max(1));
    let n_arrays = ((depth + 1) * points.len() + n_columns) as f64 * (channels + 1) as f64;
    let bytes = n_arrays * (size_of::<[f64; ROWS]>() * rayon::current_num_threads()) as f64;
    memory::reserve(bytes, || "SHAP values".to_owned())?;
    let fill = |buffer: &mut Vec<f64>, rows: std::ops::Range<usize>, cells: &mut [f64]| {
        let block = x.rows(rows.clone(), buffer);
        schema.check_rows(block, rows.start, MissingValues::Used)?;
        let mut walk = Walk::<ROWS>::new(block, players, channels, depth, &points);
        let mut output = 0;
        for group in groups {
            walk.values.fill([0.0; ROWS]);
            for tree in &group.trees {
                control.check()?;
                dispatch!(control.instruction_set(), _ => walk.add(tree));
            }
            for (channel, divisor) in group.divisors.iter().enumerate() {
                for (index, cell) in cells.iter_mut().skip(output).step_by(n_outputs).enumerate() {
                    let (row, column) = (index / n_columns, index % n_columns);
                    *cell =
                        walk.values[column * channels + channel.min(channels - 1)][row] / divisor;
                }
                output += 1;
            }
        }
        Ok(())
    };
    let values = parallel::fill_rows((x.n_rows(), n_columns * n_outputs), ROWS, control, fill)?;
    let values =
        values.insert_axis(Axis(2)).into_shape_with_order((x.n_rows(), n_columns, n_outputs));
    Ok(values.expect("the sizes agree"))
}

/// The edge into one node on the current path.
#[derive(Clone, Copy)]
struct Edge<const ROWS: usize> {
    column: usize,
    /// `z` and `s` for the column, from the root to here.
    share: f64,
    passes: [f64; ROWS],
    /// The depth of the column's last edge above this one, or 0 for none.
    previous: usize,
}

struct Walk<'a, const ROWS: usize> {
    columns: Vec<[f64; ROWS]>,
    players: &'a [usize],
    points: &'a [(f64, f64)],
    channels: usize,
    /// By depth. The root's has `z = s = 1`, like a column that no split has used.
    edges: Vec<Edge<ROWS>>,
    /// By depth and point: the product of every column's `f`.
    products: Vec<[f64; ROWS]>,
    /// By depth, channel and point: the sum of value times product over the leaves below.
    sums: Vec<[f64; ROWS]>,
    last_edge: Vec<usize>,
    /// By column and channel.
    values: Vec<[f64; ROWS]>,
}

impl<'a, const ROWS: usize> Walk<'a, ROWS> {
    fn new(
        block: &[f64],
        players: &'a [usize],
        channels: usize,
        depth: usize,
        points: &'a [(f64, f64)],
    ) -> Self {
        let n_columns = players.len();
        let cell = |row: usize, column: usize| {
            block.get(row * n_columns + column).copied().unwrap_or(f64::NAN)
        };
        Self {
            columns: (0..n_columns)
                .map(|column| std::array::from_fn(|row| cell(row, column)))
                .collect(),
            players,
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
            let child = tree.children(split)[side];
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
        let read = tree.nodes()[split].column();
        let column = self.players[read];
        let previous = std::mem::replace(&mut self.last_edge[column], depth);
        let (above, below) = self.edges.split_at_mut(depth);
        let (before, edge) = (&above[previous], &mut below[0]);
        (edge.column, edge.share, edge.previous) = (column, before.share * share, previous);
        if is_left {
            let sides = tree.go_left(split, &self.columns[read]);
            for ((passes, before), is_left) in edge.passes.iter_mut().zip(before.passes).zip(sides)
            {
                *passes = if is_left { before } else { 0.0 };
            }
        } else {
            // The edge still describes the left sibling.
            (0..ROWS).for_each(|row| edge.passes[row] = before.passes[row] - edge.passes[row]);
        }
        let (above, here) =
            self.products[(depth - 1) * self.points.len()..].split_at_mut(self.points.len());
        for ((above, here), &(t, _)) in above.iter().zip(here).zip(self.points) {
            // The column's new factor over its old one, for each way that `s` can go.
            let old = 1.0 / (before.share * (1.0 - t) + t);
            let blocked = edge.share * (1.0 - t);
            let factors = [share, blocked * old, (blocked + t) * old];
            multiply(here, above, [&before.passes, &edge.passes], factors);
        }
    }

    /// Credits the leaves below an edge to its column, less what the column's edge above will claim.
    #[inline(always)]
    fn ascend(&mut self, depth: usize) {
        let edge = &self.edges[depth];
        let size = self.channels * self.points.len();
        let before = &self.edges[edge.previous];
        self.last_edge[edge.column] = edge.previous;
        let (above, here) = self.sums[(depth - 1) * size..].split_at_mut(size);
        for (point, &(t, weight)) in self.points.iter().enumerate() {
            let credit = |share: f64| (1.0 - share) / (share * (1.0 - t) + t);
            let stays = weight * (credit(edge.share) - credit(before.share));
            let falls = weight * (-1.0 / (1.0 - t) - credit(before.share));
            for channel in 0..self.channels {
                let index = channel * self.points.len() + point;
                let (above, here) = (&mut above[index], &mut here[index]);
                let values = &mut self.values[edge.column * self.channels + channel];
                credit_rows(values, here, above, [&before.passes, &edge.passes], [falls, stays]);
            }
        }
    }
}

// The loops over rows are functions, so that the compiler knows their arrays not to overlap.

/// The `factors` are for rows that the column had blocked already, that it blocks now, and that pass.
#[inline(always)]
fn multiply<const ROWS: usize>(
    here: &mut [f64; ROWS],
    above: &[f64; ROWS],
    [passed, passes]: [&[f64; ROWS]; 2],
    [blocked, falls, stays]: [f64; 3],
) {
    for row in 0..ROWS {
        let fallen = if passed[row] > 0.0 { falls } else { blocked };
        here[row] = above[row] * if passes[row] > 0.0 { stays } else { fallen };
    }
}

/// Adds a share of the sums `here` to the column's `values`, and moves them to the node above.
#[inline(always)]
fn credit_rows<const ROWS: usize>(
    values: &mut [f64; ROWS],
    here: &mut [f64; ROWS],
    above: &mut [f64; ROWS],
    [passed, passes]: [&[f64; ROWS]; 2],
    [falls, stays]: [f64; 2],
) {
    for row in 0..ROWS {
        let fallen = falls * passed[row];
        values[row] += here[row] * if passes[row] > 0.0 { stays } else { fallen };
        above[row] += std::mem::take(&mut here[row]);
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
