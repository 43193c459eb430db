//! What all parameters and all fitted models have in common.

use ndarray::{Array1, Array2, ArrayView1};

use crate::error::ensure;
use crate::{Control, Dataset, Features, Result, Schema, Value};

/// Parameters that can be fitted to data. Fitting checks them, and returns a separate model.
pub trait Fit {
    /// The fitted model, which is immutable, `Send` and `Sync`.
    type Model: Predict;

    /// Fits on the current rayon pool, with progress and cancellation.
    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Self::Model>;

    /// Fits on the current rayon pool.
    fn fit(&self, data: &Dataset<'_>) -> Result<Self::Model> {
        self.fit_with(data, &Control::new())
    }
}

/// A fitted model.
pub trait Predict: Send + Sync {
    /// The columns that the model reads and the classes that it gives.
    fn schema(&self) -> &Schema;

    /// A row for each row of `x`: the class probabilities, or the one predicted value.
    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>>;

    /// The predicted values of a regression.
    fn predict<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array1<f64>> {
        let is_regression = !self.schema().is_classifier();
        ensure!(
            is_regression,
            Parameter,
            "this is a classifier: call predict_labels or predict_proba"
        );
        Ok(self.predict_with(&x.into(), &Control::new())?.remove_axis(ndarray::Axis(1)))
    }

    /// The class probabilities, with columns in the order of [`Schema::classes`].
    fn predict_proba<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        ensure!(self.schema().is_classifier(), Parameter, "this is a regression: call predict");
        self.predict_with(&x.into(), &Control::new())
    }

    /// The most probable class of each row; the first, if several are.
    fn predict_labels<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<Value>> {
        let label = |row: ArrayView1<'_, f64>| self.schema().classes[first_maximum(row)].clone();
        Ok(self.predict_proba(x)?.rows().into_iter().map(label).collect())
    }
}

pub(crate) fn first_maximum<'a>(values: impl IntoIterator<Item = &'a f64>) -> usize {
    let keep_greater = |best: (usize, f64), (index, &value): (usize, &f64)| {
        if value > best.1 { (index, value) } else { best }
    };
    values.into_iter().enumerate().fold((0, f64::NEG_INFINITY), keep_greater).0
}
