//! A formula as a step on the way into a model that has no terms, such as a forest.

use ndarray::Array2;

use super::frame::{OFFSET, Purpose};
use super::{FittedFormula, Formula};
use crate::{Control, Dataset, Error, Features, Result, Schema};

/// Picks the columns that a formula lists, and computes their transformations. Missing values and
/// unseen levels pass through it. [`WithFormula`](crate::WithFormula) joins one to a model.
#[derive(Clone, Debug)]
pub struct Transformation(pub(crate) FittedFormula);

/// A table after a [`Transformation`]: the *model frame*.
pub struct Frame<'a> {
    source: &'a Features<'a>,
    /// `None` if the table is its own frame.
    numbers: Option<Array2<f64>>,
    origins: Vec<Option<usize>>,
}

impl Transformation {
    /// Learns from the rows of positive weight. A formula with an interaction is refused.
    pub fn learn(formula: Formula, data: &Dataset<'_>, control: &Control) -> Result<Self> {
        let fitted = FittedFormula::learn_for(Purpose::Columns, formula, data, &[], control)?;
        let mut names: Vec<&str> =
            fitted.schema().columns.iter().map(|column| &*column.name).collect();
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => {
                Err(Error::Parameter(format!("the formula makes two columns named '{}'", pair[0])))
            }
            None => Ok(Self(fitted)),
        }
    }

    pub(crate) fn restore(formula: Formula, learnt: &[Vec<f64>], source: &Schema) -> Result<Self> {
        FittedFormula::restore_for(Purpose::Columns, formula, learnt, source, &[]).map(Self)
    }

    /// The formula's text.
    pub fn formula(&self) -> &str {
        self.0.text()
    }

    /// The columns of the tables that it is given.
    pub fn source_schema(&self) -> &Schema {
        self.0.source_schema()
    }

    /// The columns of the frames that it makes.
    pub fn schema(&self) -> &Schema {
        self.0.schema()
    }

    /// The frame's column that holds the sum of the formula's offsets, if it has any. A model must
    /// take that column as its `offset`.
    pub fn offset(&self) -> Option<&'static str> {
        (!self.0.offsets.is_empty()).then_some(OFFSET)
    }

    /// The frame of `x`. A row whose weight is zero may hold anything.
    pub fn apply<'a>(
        &self,
        x: &'a Features<'a>,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Frame<'a>> {
        x.check_width(self.source_schema())?;
        let origins = self.origins();
        let is_own_frame = origins.iter().copied().eq((0..x.n_columns()).map(Some));
        let numbers = (!is_own_frame).then(|| self.0.frame(x, weights, control)).transpose()?;
        Ok(Frame { source: x, numbers, origins })
    }

    /// For each of the frame's columns, the table's column that it is, unless it is computed.
    pub fn origins(&self) -> Vec<Option<usize>> {
        let mut origins = vec![None; self.schema().columns.len()];
        for (variable, span) in self.0.variables.iter().zip(&self.0.spans) {
            origins[span.start] = variable.column;
        }
        origins
    }

    /// Calls `read` with `data` as the model behind this step is to see them.
    pub fn with_dataset<T>(
        &self,
        data: &Dataset<'_>,
        control: &Control,
        read: impl FnOnce(&Dataset<'_>) -> Result<T>,
    ) -> Result<T> {
        let frame = self.apply(&data.features, data.weights.as_deref(), control)?;
        let schema = Schema { classes: data.schema.classes.clone(), ..self.schema().clone() };
        read(&Dataset { features: frame.features(), schema, ..data.clone() })
    }
}

impl Frame<'_> {
    /// Its numbers, as a model reads them.
    pub fn features(&self) -> Features<'_> {
        let Some(numbers) = &self.numbers else { return self.source.clone() };
        let features = Features::from(numbers).with_texts_of(self.source, &self.origins);
        features.expect("a frame has the rows of its table")
    }

    /// Its numbers, unless the formula only lists the table's columns in their order.
    pub fn into_computed(self) -> Option<Array2<f64>> {
        self.numbers
    }
}
