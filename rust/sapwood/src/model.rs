//! What all parameters and all fitted models have in common.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};

use crate::error::ensure;
use crate::runtime::parallel;
use crate::{Control, Dataset, Features, Result, Schema, TextUse, Value};

/// Probabilities within this share of a row's max are tied, so that rounding picks no class.
const TIE: f64 = 1e-12;
/// The most probabilities that a thread holds on the way to labels: 16 MB.
const MAX_BLOCK_CELLS: usize = 1 << 21;

/// Parameters that can be fitted to data. Fitting checks them, and returns a separate model.
pub trait Fit {
    /// The fitted model, which is immutable, `Send` and `Sync`.
    type Model: Predict;

    /// Fits on the current rayon pool, with progress and cancellation.
    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Self::Model>;

    /// What the model can make of text with many levels: see [`Table::learn`](crate::input::Table::learn).
    fn text_use(&self) -> TextUse {
        TextUse::ManyLevels
    }

    /// Fits on the current rayon pool.
    fn fit(&self, data: &Dataset<'_>) -> Result<Self::Model> {
        self.fit_with(data, &Control::new())
    }
}

/// What a model gives for one row.
#[derive(Clone, Debug, PartialEq)]
pub enum Prediction<'a> {
    /// From a regression.
    Value(f64),
    /// From a classifier.
    Class {
        /// The class that is predicted.
        label: &'a Value,
        /// In the order of [`Schema::classes`].
        probabilities: Vec<f64>,
    },
}

/// A fitted model. `Box<dyn Predict>` and `Arc<dyn Predict>` are models too.
pub trait Predict: Send + Sync {
    /// The columns that the model reads and the classes that it gives.
    fn schema(&self) -> &Schema;

    /// A row for each row of `x`: the class probabilities, or the one predicted value.
    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>>;

    /// The position of the class that one row of probabilities predicts: the first of the most
    /// probable, unless the model has a threshold.
    fn decide(&self, probabilities: &[f64]) -> usize {
        let least = max(probabilities) * (1.0 - TIE);
        probabilities.iter().position(|&probability| probability >= least).unwrap_or(0)
    }

    /// The predicted values of a regression.
    fn predict<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array1<f64>>
    where
        Self: Sized,
    {
        let is_regression = !self.schema().is_classifier();
        ensure!(
            is_regression,
            Parameter,
            "this is a classifier: call predict_labels or predict_proba"
        );
        Ok(self.predict_with(&x.into(), &Control::new())?.remove_axis(Axis(1)))
    }

    /// The class probabilities, with columns in the order of [`Schema::classes`].
    fn predict_proba<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>>
    where
        Self: Sized,
    {
        self.predict_proba_with(&x.into(), &Control::new())
    }

    /// As [`Self::predict_proba`], with progress and cancellation.
    fn predict_proba_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let n_classes = count_classes(self.schema())?;
        let mut probabilities = row_major(self.predict_with(x, control)?);
        let cells = probabilities.as_slice_mut().expect("the matrix is row-major");
        let parts = cells.chunks_mut(n_classes * parallel::LIGHT_TASK_ROWS);
        parallel::map_if(parts.len() > 1, parts.collect(), |cells| match n_classes {
            // With the width known, this becomes vector code.
            2 => cells.chunks_exact_mut(2).for_each(settle_ties),
            _ => cells.chunks_exact_mut(n_classes).for_each(settle_ties),
        });
        Ok(probabilities)
    }

    /// The predicted class of each row; see [`Self::decide`].
    fn predict_labels<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<Value>>
    where
        Self: Sized,
    {
        let label = |code: u32| self.schema().classes[code as usize].clone();
        Ok(self.predict_codes(x)?.into_iter().map(label).collect())
    }

    /// The position of each row's predicted class in [`Schema::classes`]. The probabilities are
    /// taken a block at a time, so memory does not grow as rows times classes.
    fn predict_codes<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<u32>>
    where
        Self: Sized,
    {
        self.predict_codes_with(&x.into(), &Control::new())
    }

    /// As [`Self::predict_codes`], with progress and cancellation.
    fn predict_codes_with(&self, x: &Features<'_>, control: &Control) -> Result<Vec<u32>> {
        let n_classes = count_classes(self.schema())?;
        let codes_of = |x: &Features<'_>, control: &Control| -> Result<Vec<u32>> {
            let probabilities = self.predict_proba_with(x, control)?;
            let cells = probabilities.as_slice().expect("the matrix is row-major");
            Ok(parallel::tabulate(x.n_rows(), |row| {
                self.decide(&cells[row * n_classes..][..n_classes]) as u32
            }))
        };
        if x.n_rows().saturating_mul(n_classes) <= 2 * MAX_BLOCK_CELLS {
            return codes_of(x, control);
        }
        // Progress is counted in blocks, so they stay short even where the classes are few.
        let block_rows = (MAX_BLOCK_CELLS / n_classes).min(1 << 16);
        let shape = (x.n_rows(), 1);
        let codes = parallel::fill_rows(shape, block_rows, control, |(): &mut (), rows, codes| {
            let found = codes_of(&x.slice_rows(rows.clone())?, &control.silent());
            codes.copy_from_slice(&found.map_err(|error| error.counted_from(rows.start))?);
            Ok(())
        })?;
        Ok(codes.into_raw_vec_and_offset().0)
    }

    /// The prediction for one row. [`RecordReader`](crate::RecordReader) makes one from named values.
    fn predict_row(&self, row: &[f64]) -> Result<Prediction<'_>> {
        self.predict_record(&row.into())
    }

    /// The prediction for a table of one row, such as
    /// [`RecordReader::encode`](crate::RecordReader::encode) makes.
    fn predict_record(&self, x: &Features<'_>) -> Result<Prediction<'_>> {
        ensure!(x.n_rows() == 1, Data, "this predicts one row, but X has {}", x.n_rows());
        if !self.schema().is_classifier() {
            return Ok(Prediction::Value(self.predict_with(x, &Control::new())?[[0, 0]]));
        }
        let probabilities = Vec::from_iter(self.predict_proba_with(x, &Control::new())?);
        let label = &self.schema().classes[self.decide(&probabilities)];
        Ok(Prediction::Class { label, probabilities })
    }

    /// The accuracy of a classifier, or the R² of a regression. Rows count by their weights.
    ///
    /// R² is NaN for a constant target.
    fn score(&self, data: &Dataset<'_>) -> Result<f64> {
        self.score_with(data, &Control::new())
    }

    /// As [`Self::score`], with progress and cancellation.
    fn score_with(&self, data: &Dataset<'_>, control: &Control) -> Result<f64> {
        data.check_read_as(self.schema())?;
        if !self.schema().is_classifier() {
            let values = data.values("the score of a regression")?;
            let predicted = self.predict_with(&data.features, control)?;
            let mean = data.mean_of(|row| values[row]);
            let error = data.mean_of(|row| (values[row] - predicted[[row, 0]]).powi(2));
            let variance = data.mean_of(|row| (values[row] - mean).powi(2));
            return Ok(if variance > 0.0 { 1.0 - error / variance } else { f64::NAN });
        }
        let codes = data.codes("the score of a classifier")?;
        let predicted = self.predict_codes_with(&data.features, control)?;
        Ok(data.mean_of(|row| {
            let label = &self.schema().classes[predicted[row] as usize];
            f64::from(label.compare(&data.schema.classes[codes[row] as usize]).is_eq())
        }))
    }
}

macro_rules! predict_through {
    ($($pointer:ty),*) => {$(
        impl<P: Predict + ?Sized> Predict for $pointer {
            fn schema(&self) -> &Schema {
                P::schema(self)
            }

            fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
                P::predict_with(self, x, control)
            }

            fn decide(&self, probabilities: &[f64]) -> usize {
                P::decide(self, probabilities)
            }
        }
    )*};
}
predict_through!(&P, Box<P>, Arc<P>);

fn count_classes(schema: &Schema) -> Result<usize> {
    ensure!(schema.is_classifier(), Parameter, "this is a regression: call predict");
    Ok(schema.classes.len())
}

fn row_major(matrix: Array2<f64>) -> Array2<f64> {
    if matrix.is_standard_layout() { matrix } else { matrix.as_standard_layout().into_owned() }
}

fn max(probabilities: &[f64]) -> f64 {
    probabilities.iter().fold(0.0, |max, &value| if value > max { value } else { max })
}

/// Makes tied probabilities equal, so that the predicted class is their first maximum.
#[inline(always)]
fn settle_ties(probabilities: &mut [f64]) {
    let max = max(probabilities);
    let least = max * (1.0 - TIE);
    for probability in probabilities {
        *probability = if *probability >= least { max } else { *probability };
    }
}

pub(crate) fn first_maximum<'a>(values: impl IntoIterator<Item = &'a f64>) -> usize {
    let keep_greater = |best: (usize, f64), (index, &value): (usize, &f64)| {
        if value > best.1 { (index, value) } else { best }
    };
    values.into_iter().enumerate().fold((0, f64::NEG_INFINITY), keep_greater).0
}
