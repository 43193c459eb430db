//! Predicts each training row from the trees that did not see it.

use std::collections::BTreeMap;

use ndarray::Array2;

use super::Forest;
use super::outputs::Outputs;
use super::sampling::LeftOut;
use super::tally::{Changes, Tally};
use crate::data::Target;
use crate::error::sound;
use crate::predictor::walk::Block;
use crate::predictor::{Tree, channels};
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Result, Schema};

/// A forest's estimate of its own error, if the rows are independent. They count by their sample weights.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutOfBag {
    pub(crate) outputs: Outputs,
    /// Accuracy, or R².
    pub score: f64,
    /// The error rate or mean squared error of the first 1, 2, ... trees.
    pub error_curve: Vec<f64>,
    /// Each pair of a true and a predicted class that occurs.
    pub confusion: Vec<ConfusionCell>,
}

/// The rows of one class that were predicted as one class. Classes are positions in [`Schema::classes`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConfusionCell {
    /// The true class.
    pub truth: u32,
    /// The predicted class.
    pub predicted: u32,
    /// The rows' total weight.
    pub weight: f64,
}

impl OutOfBag {
    /// The prediction or class probabilities of each training row; NaN if every tree saw it.
    pub fn outputs(&self) -> Result<Array2<f64>> {
        self.outputs.to_matrix()
    }

    /// `None` if no row of positive weight was ever left out.
    pub(super) fn new(
        trees: &[Tree],
        left_out: &[LeftOut],
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Option<Self>> {
        let x = &data.features;
        let n_outputs = data.schema.n_outputs();
        // The curve is summed over parts that the table's shape alone decides, so threads do not change its rounding.
        let max_part = (65_536 / x.n_columns()).min((1 << 20) / n_outputs).max(16);
        let part_rows = x.n_rows().div_ceil(8).clamp(200, 4096).min(max_part);
        let block_rows =
            Block::rows_for(x, &trees[0], channels(n_outputs)).next_multiple_of(part_rows);
        let bytes_per_row =
            12 * n_outputs.min(trees.len() + 16) + 32 + 16 * trees.len() / part_rows;
        memory::reserve((x.n_rows() * bytes_per_row) as f64, || {
            "the out-of-bag results".to_owned()
        })?;
        control.begin(x.n_rows());
        let blocks: Vec<_> = parallel::blocks(0..x.n_rows(), block_rows).collect();
        let results: Vec<(Vec<Changes>, Outputs)> =
            parallel::map_with(blocks, <(Block, Tally)>::default, |(block, tally), rows| {
                block.load(x, &data.schema, rows.clone(), control)?;
                let changes = tally.run(trees, left_out, data, block, part_rows, control)?;
                control.advance(rows.len())?;
                Ok((changes, tally.outputs(n_outputs)))
            })?;

        let mut total = vec![0.0; 2 * trees.len()];
        results
            .iter()
            .flat_map(|(changes, _)| changes)
            .for_each(|part| parallel::add_to(&mut total, part));
        let (mut loss, mut weight) = (0.0, 0.0);
        let error = |change: &[f64]| {
            (loss, weight) = (loss + change[0], weight + change[1]);
            loss.max(0.0) / weight
        };
        let error_curve = total.chunks_exact(2).map(error).collect();
        let outputs =
            Outputs::concatenate(&Vec::from_iter(results.iter().map(|(_, outputs)| outputs)))?;
        Ok((weight > 0.0).then(|| Self::scored(outputs, error_curve, data)))
    }

    fn scored(outputs: Outputs, error_curve: Vec<f64>, data: &Dataset<'_>) -> Self {
        let rows = outputs.maxima().filter(|&(row, ..)| data.weight(row) > 0.0);
        let mut confusion = Vec::new();
        let score = match &data.target {
            Target::Values(values) => r_squared(
                rows.map(|(row, _, predicted)| (values[row], predicted, data.weight(row))),
                data.value_scale(values).unwrap_or(1.0),
            ),
            Target::Classes(codes) => {
                let mut cells = BTreeMap::new();
                let mut total = 0.0;
                for (row, predicted, _) in rows {
                    *cells.entry((codes[row], predicted as u32)).or_insert(0.0) += data.weight(row);
                    total += data.weight(row);
                }
                confusion.extend(cells.into_iter().map(|((truth, predicted), weight)| {
                    ConfusionCell { truth, predicted, weight }
                }));
                let right = confusion.iter().filter(|cell| cell.truth == cell.predicted);
                right.map(|cell| cell.weight).sum::<f64>() / total
            }
        };
        Self { outputs, score, error_curve, confusion }
    }

    pub(super) fn validate(&self, schema: &Schema, n_trees: usize) -> Result<()> {
        let is_known =
            |cell: &ConfusionCell| (cell.truth.max(cell.predicted) as usize) < schema.classes.len();
        let outputs = self.outputs.n_outputs == schema.n_outputs() && self.outputs.is_sound();
        sound(
            outputs && self.confusion.iter().all(is_known) && self.error_curve.len() == n_trees,
            "out-of-bag results",
        )
    }
}

/// From each row's value, prediction and weight. `scale` keeps the squares in range.
fn r_squared(rows: impl Iterator<Item = (f64, f64, f64)> + Clone, scale: f64) -> f64 {
    let total: f64 = rows.clone().map(|(.., weight)| weight).sum();
    let mean: f64 = rows.clone().map(|(value, _, weight)| weight / total * value).sum();
    let square = |weight: f64, error: f64| weight / total * (error * scale).powi(2);
    let residual: f64 =
        rows.clone().map(|(value, predicted, weight)| square(weight, predicted - value)).sum();
    let spread: f64 = rows.map(|(value, _, weight)| square(weight, value - mean)).sum();
    if spread > 0.0 { 1.0 - residual / spread } else { f64::NAN }
}

impl Forest {
    /// The out-of-bag results of the first `n_trees` trees. `data` must be the training data.
    pub fn out_of_bag_first(&self, data: &Dataset<'_>, n_trees: usize) -> Result<Option<OutOfBag>> {
        self.out_of_bag_first_with(data, n_trees, &Control::new())
    }

    /// As [`Self::out_of_bag_first`], with progress and cancellation.
    pub fn out_of_bag_first_with(
        &self,
        data: &Dataset<'_>,
        n_trees: usize,
        control: &Control,
    ) -> Result<Option<OutOfBag>> {
        let trees = self.first(n_trees)?;
        self.with_training_rows(data, control, |data| {
            let left_out = self.bootstrap(data, control)?.left_out(self.seed, n_trees);
            OutOfBag::new(trees, &left_out, data, control)
        })
    }
}
