//! Sums the leaves that out-of-bag rows reach, and follows the error as trees are added.

use super::outputs::Outputs;
use super::sampling::LeftOut;
use crate::data::Target;
use crate::predictor::walk::Block;
use crate::predictor::{Link, Tree, average_into, channels};
use crate::{Control, Dataset, Result};

/// For each tree, how it changes the total loss and the total weight of the rows predicted so far.
pub(super) type Changes = Vec<f64>;

/// Running sums for one block of rows.
#[derive(Default)]
pub(super) struct Tally {
    /// `channels` for each row.
    sums: Vec<f64>,
    channels: usize,
    /// For each row: the trees so far, and the loss of their prediction.
    rows: Vec<(u32, f64)>,
    /// With three or more classes, the one that leads in each row.
    leaders: Vec<u32>,
}

impl Tally {
    /// The changes for each part of the block.
    pub(super) fn run(
        &mut self,
        trees: &[Tree],
        left_out: &[LeftOut],
        data: &Dataset<'_>,
        block: &mut Block,
        part_rows: usize,
        control: &Control,
    ) -> Result<Vec<Changes>> {
        let range = block.rows();
        self.sums.clear();
        self.channels = channels(data.schema.n_outputs());
        self.sums.resize(range.len() * self.channels, 0.0);
        self.rows.clear();
        self.rows.resize(range.len(), (0, 0.0));
        self.leaders.clear();
        self.leaders.resize(range.len(), 0);
        let mut changes = vec![Changes::new(); range.len().div_ceil(part_rows)];
        let mut listed = Vec::new();
        for (tree, left_out) in trees.iter().zip(left_out) {
            control.check()?;
            left_out.list(range.clone(), range.start, &mut listed);
            block.walk(&data.features, tree, &listed, |rows, leaves| self.add(tree, rows, leaves));
            let mut rest = &listed[..];
            for (part, changes) in changes.iter_mut().enumerate() {
                let rows;
                (rows, rest) = rest
                    .split_at(rest.partition_point(|&row| (row as usize) < (part + 1) * part_rows));
                changes.extend(self.rescore(data, range.start, rows));
            }
        }
        Ok(changes)
    }

    /// The outputs of the block's rows.
    pub(super) fn outputs(&self, n_outputs: usize) -> Outputs {
        let mut outputs = Outputs::new(n_outputs);
        let mut row = vec![0.0; n_outputs];
        for (sums, &(n_trees, _)) in self.sums.chunks_exact(self.channels).zip(&self.rows) {
            average_into(&mut row, sums, n_trees.into());
            outputs.push(&row);
        }
        outputs
    }

    /// Adds one tree's leaves for some rows.
    fn add(&mut self, tree: &Tree, rows: &[u32], leaves: &[Link]) {
        let channels = self.channels;
        if channels == 1 {
            return tree.leaves.add_to_rows(rows, leaves, &mut self.sums, 1);
        }
        for (&row, leaf) in rows.iter().zip(leaves) {
            let sums = &mut self.sums[row as usize * channels..][..channels];
            let leader = &mut self.leaders[row as usize];
            // Sums only grow, so only a class of this leaf can take the lead.
            tree.leaves.for_each(leaf.index(), |class, share| {
                sums[class] += share;
                let (own, best) = (sums[class], sums[*leader as usize]);
                let leads = (own > best) | ((own == best) & ((class as u32) < *leader));
                *leader = std::hint::select_unpredictable(leads, class as u32, *leader);
            });
        }
    }

    /// Scores rows that have gained a tree. Returns the changes in loss and in weight.
    fn rescore(&mut self, data: &Dataset<'_>, first_row: usize, rows: &[u32]) -> [f64; 2] {
        let n_outputs = data.schema.n_outputs();
        let (mut loss_change, mut new_weight) = (0.0, 0.0);
        for row in rows.iter().map(|&row| row as usize) {
            let (n_trees, last_loss) = &mut self.rows[row];
            let weight = data.weight(first_row + row);
            new_weight += weight * f64::from(*n_trees == 0);
            *n_trees += 1;
            let loss = match &data.target {
                Target::Values(values) => {
                    (self.sums[row] / f64::from(*n_trees) - values[first_row + row]).powi(2)
                }
                Target::Classes(codes) if n_outputs == 2 => f64::from(
                    u32::from(2.0 * self.sums[row] > f64::from(*n_trees)) ^ codes[first_row + row],
                ),
                Target::Classes(codes) => f64::from(self.leaders[row] != codes[first_row + row]),
            };
            // The loss of a row with no weight may be infinite.
            let loss = if weight > 0.0 { loss } else { 0.0 };
            loss_change += weight * (loss - std::mem::replace(last_loss, loss));
        }
        [loss_change, new_weight]
    }
}
