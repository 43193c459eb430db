//! Partial dependence, in a few predictions' time whatever the number of points.

use ndarray::{Array2, ArrayView2};

use super::model::Boosting;
use crate::error::ensure;
use crate::input::derived::Deriving;
use crate::predictor::masks::{BLOCK_ROWS, MaskedBlock, MaskedTrees};
use crate::runtime::parallel;
use crate::{Control, Features, Predict, Result};

/// The most scores that a thread holds for each row of its block.
const MAX_SCORES: usize = 1024;

impl Boosting {
    /// For each row of `points`, the mean outputs over the rows of `x` with the `columns` set to it.
    /// The rows count by their `shares`, which sum to 1.
    ///
    /// `None` if there is no quicker way than to predict for each point: where trees have thousands
    /// of leaves, or a column is the offset or in a cross with another.
    pub fn mean_outputs_with(
        &self,
        x: &Features<'_>,
        columns: &[usize],
        points: ArrayView2<'_, f64>,
        shares: &[f64],
        control: &Control,
    ) -> Result<Option<Array2<f64>>> {
        let is_usable = |(&column, values): (&usize, ndarray::ArrayView1<'_, f64>)| {
            let described = self.schema().columns.get(column);
            described.is_some_and(|own| {
                own.accepts(&values.to_vec(), 1, crate::data::MissingValues::Used)
            })
        };
        ensure!(
            !columns.is_empty()
                && columns.len() == points.ncols()
                && columns.iter().zip(points.columns()).all(is_usable)
                && shares.len() == x.n_rows(),
            Parameter,
            "the points must be values of the columns, and each row must have a share"
        );
        let offset = self.offset()?;
        let Some((masked, (columns, points))) = self
            .masked()
            .filter(|_| !columns.iter().any(|&column| offset.uses(column)))
            .zip(self.with_their_parts(columns, points)?)
        else {
            return Ok(None);
        };
        let mut means = Vec::new();
        self.with_derived(x, control, |x| {
            self.check_for_masks(x, control)?;
            for points in points.chunks((MAX_SCORES / self.baselines.len()).max(1) * columns.len())
            {
                means.extend(self.means_at(masked, x, (&columns, points), shares, control)?);
            }
            Ok(())
        })?;
        let shape = (means.len() / self.schema.n_outputs(), self.schema.n_outputs());
        Ok(Some(Array2::from_shape_vec(shape, means).expect("the sizes agree")))
    }

    /// The columns and those derived from them, with their row-major values at the points. `None`
    /// if a derived one depends on the row as well.
    fn with_their_parts(
        &self,
        columns: &[usize],
        points: ArrayView2<'_, f64>,
    ) -> Result<Option<(Vec<usize>, Vec<f64>)>> {
        let schema = self.schema();
        let mut all = columns.to_vec();
        let mut values: Vec<Vec<f64>> =
            points.columns().into_iter().map(|own| own.to_vec()).collect();
        let unknown = ndarray::Array1::from_elem(points.nrows(), f64::NAN);
        let of_column = |column| {
            columns
                .iter()
                .position(|&own| own == column)
                .map_or(unknown.view(), |own| points.column(own))
        };
        let table = Features::from_columns((0..schema.columns.len()).map(of_column).collect())?;
        let mut next = schema.columns.len();
        for derived in self.derived() {
            let n_varied =
                derived.sources().iter().filter(|source| columns.contains(source)).count();
            let own = next..next + derived.n_columns();
            next = own.end;
            if n_varied == derived.sources().len() {
                all.extend(own);
                values.extend(derived.compute(&table, schema)?);
            } else if n_varied > 0 {
                return Ok(None);
            }
        }
        let by_point =
            (0..points.nrows()).flat_map(|point| values.iter().map(move |own| own[point]));
        Ok(Some((all, by_point.collect())))
    }

    fn means_at(
        &self,
        masked: &MaskedTrees,
        x: &Features<'_>,
        (columns, points): (&[usize], &[f64]),
        shares: &[f64],
        control: &Control,
    ) -> Result<Vec<f64>> {
        let (n_points, n_outputs) = (points.len() / columns.len(), self.schema.n_outputs());
        let (variation, loss) = (masked.variation(columns, points), self.loss());
        let sum_block = |rows: std::ops::Range<usize>| {
            let mut block = MaskedBlock::default();
            masked.load(&mut block, (x, &self.schema), rows.clone(), control)?;
            let mut rises = vec![vec![[0.0; BLOCK_ROWS]; n_points]; self.baselines.len()];
            for chain in 0..self.chains.len() {
                control.check()?;
                let rises = &mut rises[chain % self.baselines.len()];
                masked.add_rises(&mut block, &variation, self.trees_of(chain), rises, control);
            }
            let offsets = self.offset()?.of_rows(x, &self.schema, rows.clone())?;
            let (mut sums, mut outputs) = (vec![0.0; n_points * n_outputs], vec![0.0; n_outputs]);
            for (row, (share, offset)) in shares[rows].iter().zip(offsets).enumerate() {
                let mut scores: Vec<f64> = self.baselines.iter().map(|own| own + offset).collect();
                for (point, sums) in sums.chunks_exact_mut(n_outputs).enumerate() {
                    scores
                        .iter_mut()
                        .zip(&rises)
                        .for_each(|(score, rises)| *score += rises[point][row]);
                    loss.predict(&scores, &mut outputs);
                    crate::numeric::add_scaled(sums, *share, &outputs);
                }
            }
            Ok(sums)
        };
        let sum_blocks = |blocks: std::ops::Range<usize>| {
            sum_block(blocks.start * BLOCK_ROWS..(blocks.end * BLOCK_ROWS).min(x.n_rows()))
        };
        let add = |sums: &mut Vec<f64>, other: Vec<f64>| parallel::add_to(sums, &other);
        parallel::sum_rows(0..x.n_rows().div_ceil(BLOCK_ROWS), 1, &sum_blocks, &add)
    }
}
