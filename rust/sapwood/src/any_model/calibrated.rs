//! Any classifier with a calibration, a threshold or both.

use std::sync::Arc;

use ndarray::Array2;

use super::Model;
use super::calibration::{self, Curve, Threshold};
use crate::error::sound;
use crate::runtime::parallel;
use crate::{Control, Features, Predict, Result, Schema, Value};

/// Below this many probabilities, calibration stays on the calling thread.
const MIN_PARALLEL_CELLS: usize = 1 << 16;

/// A classifier whose probabilities pass through calibration curves, and whose labels follow a
/// threshold on the result. It may have either alone.
///
/// ```
/// use sapwood::{Calibrated, Dataset, Fit, Model, Predict, linear::LogisticParams, ndarray::array};
///
/// let x = array![[0.0], [1.0], [2.0], [3.0]];
/// let data = Dataset::classification(&x, ["sound", "fraud", "sound", "fraud"])?;
/// let model = Model::from(LogisticParams::new().fit(&data)?);
/// assert_eq!(model.predict_labels(&array![[1.0]])?, ["sound".into()]);
/// let wary = Calibrated::new(model).with_threshold(0.3, "fraud")?;
/// assert_eq!(wary.predict_labels(&array![[1.0]])?, ["fraud".into()]);
/// # Ok::<(), sapwood::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Calibrated {
    /// Never itself a `Calibrated`.
    pub(crate) base: Arc<Model>,
    /// Empty if the probabilities are the base's own.
    pub(crate) curves: Vec<Curve>,
    pub(crate) threshold: Option<Threshold>,
}

impl Calibrated {
    /// Wraps a model, which keeps any calibration and threshold that it has. An `Arc` is not copied.
    pub fn new(model: impl Into<Arc<Model>>) -> Self {
        let base = model.into();
        match &*base {
            Model::Calibrated(calibrated) => calibrated.clone(),
            _ => Self { base, curves: Vec::new(), threshold: None },
        }
    }

    /// Calibrates the base's probabilities: with one curve for the second of two classes, or else
    /// with one for each class, after which each row is scaled to sum to 1.
    ///
    /// An earlier threshold is dropped, since it was chosen for other probabilities.
    pub fn with_curves(self, curves: Vec<Curve>) -> Result<Self> {
        calibration::check_curves(&curves, self.schema().classes.len())?;
        Ok(Self { curves, threshold: None, ..self })
    }

    /// Predicts the class `positive`, of two, wherever its probability is at least `value`.
    pub fn with_threshold(self, value: f64, positive: impl Into<Value>) -> Result<Self> {
        let (classes, label) = (&self.schema().classes, positive.into());
        let positive = classes.iter().take_while(|class| class.compare(&label).is_ne()).count();
        let threshold = Threshold { value, positive };
        threshold.check(classes.len())?;
        Ok(Self { threshold: Some(threshold), ..self })
    }

    /// The classifier, with no calibration or threshold.
    pub fn base(&self) -> &Arc<Model> {
        &self.base
    }

    /// The calibration curves; none if there is only a threshold.
    pub fn curves(&self) -> &[Curve] {
        &self.curves
    }

    /// The threshold, if there is one.
    pub fn threshold(&self) -> Option<Threshold> {
        self.threshold
    }

    /// The base has been validated on its own.
    pub(crate) fn validate(&self) -> Result<()> {
        let n_classes = self.schema().classes.len();
        let curves =
            self.curves.is_empty() || calibration::check_curves(&self.curves, n_classes).is_ok();
        let threshold = self.threshold.is_none_or(|threshold| threshold.check(n_classes).is_ok());
        sound(curves && threshold && !matches!(*self.base, Model::Calibrated(_)), "calibration")
    }
}

impl Predict for Calibrated {
    fn schema(&self) -> &Schema {
        self.base.schema()
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        if self.curves.is_empty() {
            return self.base.predict_with(x, control);
        }
        let mut probabilities = self.base.predict_proba_with(x, control)?;
        let n_classes = probabilities.ncols();
        let cells = probabilities.as_slice_mut().expect("probabilities are row-major");
        let calibrate = |block: &mut [f64]| {
            for row in block.chunks_exact_mut(n_classes) {
                calibration::calibrate(&self.curves, row);
            }
            control.check()
        };
        let block_cells = MIN_PARALLEL_CELLS.next_multiple_of(n_classes);
        parallel::map(cells.chunks_mut(block_cells), calibrate)?;
        Ok(probabilities)
    }

    fn decide(&self, probabilities: &[f64]) -> usize {
        match &self.threshold {
            Some(threshold) => threshold.decide(probabilities),
            None => self.base.decide(probabilities),
        }
    }
}

impl Model {
    /// The model inside any calibration, threshold or [`WithFormula`](super::WithFormula): the one to
    /// match on for a family's own results. It reads the frame of any [`Self::transformation`].
    pub fn base(&self) -> &Self {
        match self {
            Self::Calibrated(calibrated) => calibrated.base.base(),
            Self::WithFormula(model) => model.base(),
            _ => self,
        }
    }
}
