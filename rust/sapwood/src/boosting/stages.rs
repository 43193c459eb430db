//! A model's outputs after each of its rounds.

use std::ops::Range;

use ndarray::{Array2, Array3, ArrayView2, s};

use super::model::Boosting;
use super::scores::convert_rows;
use crate::error::ensure;
use crate::{Control, Features, Result};

impl Boosting {
    /// The outputs after each of some rounds, which count from zero: by row, round and output.
    pub fn predict_stages<'a>(
        &self,
        x: impl Into<Features<'a>>,
        rounds: Range<usize>,
    ) -> Result<Array3<f64>> {
        Ok(self.predict_stages_with(&x.into(), rounds, None, &Control::new())?.0)
    }

    /// As [`Self::predict_stages`], with progress and cancellation. It also returns the scores after
    /// the last round. Given as `earlier` with the next rounds, they spare the trees before those.
    pub fn predict_stages_with(
        &self,
        x: &Features<'_>,
        rounds: Range<usize>,
        earlier: Option<ArrayView2<'_, f64>>,
        control: &Control,
    ) -> Result<(Array3<f64>, Array2<f64>)> {
        let (n_all, n_outputs, loss) = (self.n_rounds(), self.schema.n_outputs(), self.loss());
        let (n_stages, n_scores) = (rounds.len(), self.baselines.len());
        ensure!(
            !rounds.is_empty() && rounds.end <= n_all,
            Parameter,
            "the model has {n_all} rounds, not {rounds:?}"
        );
        ensure!(
            earlier.is_none_or(|scores| scores.dim() == (x.n_rows(), n_scores)),
            Parameter,
            "the earlier scores are not those of these rows"
        );
        // The scores take the place of one more stage.
        let width = (n_stages + 1) * n_outputs;
        let found = self.for_blocks(x, width, control, &|mut block, cells| {
            let (mut scores, mut n_added) = match earlier {
                None => (block.start(&self.baselines)?, 0),
                Some(all) => {
                    let own = |score| all.slice(s![block.rows.clone(), score]).to_vec();
                    ((0..n_scores).map(own).collect(), rounds.start)
                }
            };
            for (stage, round) in rounds.clone().enumerate() {
                block.add_rounds(
                    std::mem::replace(&mut n_added, round + 1)..round + 1,
                    &mut scores,
                )?;
                let rows = cells
                    .chunks_exact_mut(width)
                    .map(|row| &mut row[stage * n_outputs..][..n_outputs]);
                convert_rows(&scores, rows, &|scores, outputs| loss.predict(scores, outputs));
            }
            let rows = cells
                .chunks_exact_mut(width)
                .map(|row| &mut row[n_stages * n_outputs..][..n_scores]);
            convert_rows(&scores, rows, &|scores, cells| cells.copy_from_slice(scores));
            Ok(())
        })?;
        let found = found
            .into_shape_with_order((x.n_rows(), n_stages + 1, n_outputs))
            .expect("the sizes agree");
        let scores = found.slice(s![.., n_stages, ..n_scores]).to_owned();
        Ok((found.slice_move(s![.., ..n_stages, ..]), scores))
    }
}
