//! Tells whether one model's terms lie within another's, without their rows.
//!
//! A sketch adds up the rows of a design in a few buckets, with weights that only their places
//! decide. A linear relation between two designs' columns then holds between their sketches too, and
//! any other is most unlikely to.

use faer::{Mat, MatRef};
use ndarray::Array2;

use crate::Result;
use crate::algebra::DesignMatrix;
use crate::linear::models::inputs::Frame;
use crate::numeric::dot;
use crate::runtime::random::{Stream, derive};

/// Files hold sketches, so these and the weights are fixed.
const MAX_ROWS: usize = 1024;
const MAX_BUCKETS: usize = 128;
/// Buckets beyond the columns, in which a column that is not within the others shows.
const SPARE_BUCKETS: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct Sketch {
    /// Of the design, rising: all, or if they are too many, those that hold no factor.
    pub(crate) columns: Vec<u32>,
    /// By bucket: the sums of each of them, and last those of the offset.
    pub(crate) sums: Array2<f64>,
}

/// Where a smaller model lies in a larger one.
pub(super) struct Embedding {
    /// Each has a weight for each of the larger model's columns that were compared.
    pub(super) normals: Vec<Vec<f64>>,
    /// What each weighted sum of coefficients is, throughout the smaller model.
    pub(super) values: Vec<f64>,
}

impl Sketch {
    /// `None` if the rows are too few for it to tell anything.
    pub(crate) fn new(matrix: &DesignMatrix<'_>, frame: Frame<'_>) -> Result<Option<Self>> {
        let (data, mut block) = (frame.data, matrix.block());
        let n_rows = data.n_live_rows();
        // Several rows to a bucket, so that a saved model does not show any one of them.
        let n_buckets = (n_rows / 4).max(n_rows.min(16)).min(MAX_BUCKETS);
        let fits = |columns: &Vec<usize>| columns.len() + SPARE_BUCKETS <= n_buckets;
        let choices =
            [(0..matrix.width().min(MAX_BUCKETS)).collect(), block.dense_columns().to_vec()];
        let Some(columns) = choices.into_iter().find(fits) else { return Ok(None) };
        let live = (0..data.n_rows()).filter(|&row| data.weight(row) > 0.0);
        let rows: Vec<usize> = live.step_by(n_rows.div_ceil(MAX_ROWS)).collect();
        let mut sums = Array2::zeros((n_buckets, columns.len() + 1));
        let mut stream = Stream::new(derive(0, 0));
        let mut buckets = (0..n_buckets).cycle();
        for rows in rows.chunks(matrix.block_rows()) {
            matrix.read_listed(rows, &mut block)?;
            for (index, (&row, bucket)) in rows.iter().zip(&mut buckets).enumerate() {
                let draw = 2.0 * stream.unit() - 1.0;
                let weight = draw + 0.5f64.copysign(draw);
                let mut sums = sums.row_mut(bucket);
                block.for_each_entry(index, |column, value| {
                    let is_in_place = columns.get(column) == Some(&column);
                    if let Some(at) = is_in_place
                        .then_some(column)
                        .or_else(|| columns.binary_search(&column).ok())
                    {
                        sums[at] += weight * value;
                    }
                });
                sums[columns.len()] += weight * frame.offsets.map_or(0.0, |offsets| offsets[row]);
            }
        }
        Ok(Some(Self { columns: columns.into_iter().map(|column| column as u32).collect(), sums }))
    }

    pub(crate) fn fits(&self, width: usize) -> bool {
        self.sums.ncols() == self.columns.len() + 1
            && self.columns.len() + SPARE_BUCKETS <= self.sums.nrows()
            && self.columns.iter().all(|&column| (column as usize) < width)
    }

    fn select(&self, keeps: impl Fn(usize) -> bool) -> Mat<f64> {
        let kept: Vec<usize> =
            (0..self.columns.len()).filter(|&at| keeps(self.columns[at] as usize)).collect();
        Mat::from_fn(self.sums.nrows(), kept.len(), |bucket, at| self.sums[[bucket, kept[at]]])
    }

    /// The columns of `small` that `keeps` picks, and then how its offset differs from this one's.
    fn beside(&self, small: &Self, keeps: impl Fn(usize) -> bool) -> Option<Mat<f64>> {
        let n_buckets = Some(self.sums.nrows()).filter(|&n| n == small.sums.nrows())?;
        let offset = |one: &Self, bucket: usize| one.sums[[bucket, one.columns.len()]];
        let mut columns = small.select(keeps);
        columns.resize_with(n_buckets, columns.ncols() + 1, |bucket, _| {
            let gap = offset(small, bucket) - offset(self, bucket);
            if gap.abs() > 1e-7 * offset(self, bucket).abs() { gap } else { 0.0 }
        });
        Some(columns)
    }

    /// Whether these columns span those of `small` that `keeps` picks, and the offsets' difference.
    pub(super) fn holds(&self, small: &Self, keeps: impl Fn(usize) -> bool) -> bool {
        let Some(columns) = self.beside(small, keeps) else { return false };
        let outside = complement(self.select(|_| true).as_ref()).transpose() * &columns;
        (0..columns.ncols()).all(|at| outside.col(at).norm_l2() <= 1e-6 * columns.col(at).norm_l2())
    }

    /// For a `small` model that it holds, between the columns that each has `estimated`. `None` if
    /// the sketch does not tell those apart.
    pub(super) fn embed(
        &self,
        small: &Self,
        estimated: [&dyn Fn(usize) -> bool; 2],
    ) -> Option<Embedding> {
        use faer::linalg::solvers::SolveLstsq;
        let own = self.select(estimated[0]);
        let factors = own.qr();
        let is_distinct =
            |at: usize| factors.thin_R()[(at, at)].abs() > 1e-9 * own.col(at).norm_l2();
        let columns =
            self.beside(small, estimated[1]).filter(|_| (0..own.ncols()).all(is_distinct))?;
        let within = factors.solve_lstsq(&columns);
        let (directions, shift) = within.split_at_col(columns.ncols() - 1);
        let normals = complement(directions);
        let normals: Vec<Vec<f64>> =
            normals.col_iter().map(|one| one.iter().copied().collect()).collect();
        let shift: Vec<f64> = shift.col(0).iter().copied().collect();
        Some(Embedding { values: normals.iter().map(|one| dot(one, &shift)).collect(), normals })
    }
}

/// Orthonormal columns that are orthogonal to those of `matrix`.
fn complement(matrix: MatRef<'_, f64>) -> Mat<f64> {
    let (n_rows, width) = matrix.shape();
    if width == 0 {
        return Mat::identity(n_rows, n_rows);
    }
    matrix.qr().compute_Q().get(.., width.min(n_rows)..).to_owned()
}
