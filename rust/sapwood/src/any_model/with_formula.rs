//! Any model behind a formula that picks and transforms its columns.

use std::sync::Arc;

use ndarray::Array2;

use super::Model;
use crate::error::{ensure, sound};
use crate::formula::{Formula, Transformation};
use crate::{Column, Control, Dataset, Features, Fit, Predict, Result, Schema, TextUse};

/// Fits any model to the columns that a formula lists or computes. Linear models have a `formula`
/// of their own, which may hold interactions too.
///
/// ```
/// use sapwood::tree::TreeParams;
/// use sapwood::{Column, Dataset, Fit, FormulaParams, Predict, ndarray::array};
///
/// let x = array![[60.0, 1.8], [90.0, 1.6], [100.0, 2.1], [70.0, 1.4]];
/// let columns = vec![Column::number("weight"), Column::number("height")];
/// let data = Dataset::classification(&x, ["low", "high", "low", "high"])?.with_columns(columns)?;
/// let tree = TreeParams::classifier().min_samples_split(2);
/// let model = FormulaParams::new("~ I(weight / height^2)", tree)?.fit(&data)?;
/// assert_eq!(model.predict_labels(&array![[120.0, 1.8]])?, ["high".into()]);
/// # Ok::<(), sapwood::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FormulaParams<P> {
    formula: Formula,
    params: P,
}

/// A model that predicts from raw columns, by way of a formula's frame.
#[derive(Clone, Debug)]
pub struct WithFormula {
    pub(crate) transformation: Arc<Transformation>,
    /// Never itself a wrapper.
    pub(crate) base: Arc<Model>,
}

impl<P> FormulaParams<P> {
    /// The dataset's target stands for any left side; see [`Formula::response_in`].
    pub fn new(formula: &str, params: P) -> Result<Self> {
        Ok(Self { formula: Formula::parse(formula)?, params })
    }

    /// See [`Formula::keeping`].
    #[must_use]
    pub fn keeping(self, columns: Vec<String>) -> Self {
        Self { formula: self.formula.keeping(columns), ..self }
    }
}

impl<P: Fit<Model: Into<Model>>> Fit for FormulaParams<P> {
    type Model = WithFormula;

    fn text_use(&self) -> TextUse {
        self.params.text_use()
    }

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<WithFormula> {
        let transformation = Transformation::learn(self.formula.clone(), data, control)?;
        ensure!(
            transformation.offset().is_none(),
            Parameter,
            "offset() would be a predictor here: give the model its own offset, and keep that column"
        );
        let fit = |frame: &Dataset<'_>| self.params.fit_with(frame, control);
        let base: Model = transformation.with_dataset(data, control, fit)?.into();
        WithFormula::new(transformation, base)
    }
}

impl WithFormula {
    /// Joins a transformation to a model that was fitted to its frame. An `Arc` is not copied.
    pub fn new(
        transformation: impl Into<Arc<Transformation>>,
        base: impl Into<Arc<Model>>,
    ) -> Result<Self> {
        let model = Self { transformation: transformation.into(), base: base.into() };
        ensure!(
            model.validate().is_ok(),
            Parameter,
            "the model was not fitted to this formula's frame"
        );
        Ok(model)
    }

    /// The step from raw columns to those of [`Self::base`].
    pub fn transformation(&self) -> &Arc<Transformation> {
        &self.transformation
    }

    /// The model of the frame's columns, which has the importances and the explanations.
    pub fn base(&self) -> &Arc<Model> {
        &self.base
    }

    /// The base has been validated on its own.
    pub(crate) fn validate(&self) -> Result<()> {
        let is_wrapper = matches!(*self.base, Model::Calibrated(_) | Model::WithFormula(_));
        let (made, read) = (self.transformation.schema(), self.base.schema());
        // A model may have no use for the words that the frame keeps.
        let is_alike = |(made, read): (&Column, &Column)| {
            made == read || *read == Column { keeps_text: false, ..made.clone() }
        };
        let has_columns = made.columns.len() == read.columns.len()
            && made.columns.iter().zip(&read.columns).all(is_alike);
        sound(!is_wrapper && has_columns && made.classes == read.classes, "formula")
    }
}

impl Predict for WithFormula {
    fn schema(&self) -> &Schema {
        self.transformation.source_schema()
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let frame = self.transformation.apply(x, None, &control.silent())?;
        self.base.predict_with(&frame.features(), control)
    }

    fn decide(&self, probabilities: &[f64]) -> usize {
        self.base.decide(probabilities)
    }
}

impl Model {
    /// The step that makes the columns of [`Self::base`], if they are not those of this model's schema.
    pub fn transformation(&self) -> Option<&Arc<Transformation>> {
        match self {
            Self::Calibrated(calibrated) => calibrated.base().transformation(),
            Self::WithFormula(model) => Some(&model.transformation),
            _ => None,
        }
    }
}
