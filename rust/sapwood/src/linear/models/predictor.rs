//! The fitted part that linear, logistic and generalised linear models share.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::path::Path;
use crate::algebra::{Block, Design, DesignMatrix, cells};
use crate::data::Fingerprint;
use crate::error::sound;
use crate::linear::inference::uncertainty::Uncertainty;
use crate::numeric::{add_scaled, dot};
use crate::{Control, Error, Features, Result, Schema};

/// What kind of solution the coefficients are. Only the first has standard errors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Solution {
    /// The best fit, once aliased terms are set to zero.
    Unique,
    /// The best fit under a penalty.
    Penalised,
    /// With more terms than rows: of the best fits, that of least norm in standard units.
    LeastNorm,
    /// The same, since the terms are too many to test for aliasing.
    Iterative,
}

/// The terms and coefficients of a linear model, with what is known of their uncertainty.
#[derive(Clone, Debug)]
pub struct LinearPredictor {
    pub(crate) inputs: Inputs,
    /// Of the training rows, where the solution can be tested.
    pub(crate) fingerprint: Option<Fingerprint>,
    /// Of the table that the design reads.
    pub(crate) schema: Schema,
    pub(crate) design: Design,
    /// By the design's scaled column, and output. Zero where aliased.
    pub(crate) coefficients: Array2<f64>,
    /// -1 if the offset is to the log odds of the first class, where the output is of the second.
    pub(crate) offset_sign: f64,
    pub(crate) aliased: Vec<usize>,
    /// Of positive weight.
    pub(crate) n_rows: usize,
    pub(crate) solution: Solution,
    /// One for each likelihood that was maximised; none unless all have standard errors.
    pub(crate) uncertainties: Vec<Uncertainty>,
    pub(crate) l1: f64,
    pub(crate) path: Option<Path>,
}

impl LinearPredictor {
    /// Of the user's tables.
    pub(crate) fn schema(&self) -> &Schema {
        self.inputs.schema(&self.schema)
    }

    /// R's name for each term, such as `(Intercept)` and `regionsouth`.
    pub fn terms(&self) -> Vec<String> {
        self.design.names(&self.schema)
    }

    /// Each term's name for people to read, such as `region: south`.
    pub fn labels(&self) -> Vec<String> {
        self.design.labels(&self.schema)
    }

    /// Each factor's reference level, written as a label is.
    pub fn reference_levels(&self) -> Vec<String> {
        self.design.references(&self.schema)
    }

    /// Whether the first term is an intercept.
    pub fn has_intercept(&self) -> bool {
        self.design.has_intercept()
    }

    /// By term and output, in the user's units.
    pub fn coefficients(&self) -> Array2<f64> {
        self.design.unscale_columns(self.coefficients.view())
    }

    /// What kind of solution they are.
    pub fn solution(&self) -> Solution {
        self.solution
    }

    /// The lasso penalty that was given or chosen.
    pub fn l1(&self) -> f64 {
        self.l1
    }

    /// The path along which it was chosen.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_ref()
    }

    /// The coefficients at one step of the path, as [`Self::coefficients`] gives them.
    pub fn path_coefficients(&self, step: usize) -> Option<Array2<f64>> {
        let scaled = self.path.as_ref()?.coefficients.get(step)?.expand(self.coefficients.dim());
        Some(self.design.unscale_columns(scaled.view()))
    }

    /// The degrees of freedom of Student's t for tests and intervals: infinite for the normal, and
    /// `None` if there are no standard errors.
    pub fn test_df(&self) -> Option<f64> {
        self.uncertainties.first().map(|uncertainty| uncertainty.df)
    }

    /// The covariance of the estimates, by equation and then by term, with NaN for aliased terms.
    /// There is one matrix, or for one versus the rest, one for each class.
    pub fn covariances(&self) -> Result<Vec<Array2<f64>>> {
        self.uncertainty()?;
        self.uncertainties.iter().map(|one| one.covariance(&self.design, &self.aliased)).collect()
    }

    /// The terms that were estimated.
    pub(crate) fn rank(&self) -> usize {
        self.design.width() - self.aliased.len()
    }

    /// Of a model with one output; NaN where there is none.
    pub(crate) fn standard_errors(&self) -> Vec<f64> {
        let unknown = || vec![f64::NAN; self.design.width()];
        self.uncertainties.first().map_or_else(unknown, |one| one.standard_errors(&self.design, 0))
    }

    /// Or else why there is none.
    pub(crate) fn uncertainty(&self) -> Result<&Uncertainty> {
        const LACK: &str = "has no standard errors or intervals";
        self.uncertainties.first().ok_or_else(|| match self.solution {
            Solution::Penalised => {
                Error::Parameter(format!("a penalised fit {LACK}: set l1 and l2 to 0"))
            }
            Solution::Iterative => Error::Data(format!("a fit of so many terms {LACK}")),
            _ if self.n_rows <= self.rank() => {
                Error::Data(format!("a fit with no residual degrees of freedom {LACK}"))
            }
            _ => {
                Error::Data(format!("this fit {LACK}: its summary says why, or else fit it again"))
            }
        })
    }

    /// A matrix of `width` outputs for each row of `x`. All prediction reads `x` through this.
    pub(crate) fn map_rows(
        &self,
        x: &Features<'_>,
        width: usize,
        control: &Control,
        fill: impl Fn(&Block<'_>, &mut Vec<f64>, &mut [f64]) + Sync,
    ) -> Result<Array2<f64>> {
        self.inputs.with_features(x, control, |x| {
            DesignMatrix::new(&self.design, x, &self.schema, control)?.map_rows(width, fill)
        })
    }

    /// Writes the block's linear predictors, row-major.
    pub(crate) fn fill(&self, block: &Block<'_>, predictors: &mut Vec<f64>) {
        block.multiply(cells(&self.coefficients), self.coefficients.ncols(), predictors);
        add_scaled(predictors, self.offset_sign, &block.offsets);
    }

    /// The linear predictors of each row, with any offset.
    pub fn evaluate<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.evaluate_with(&x.into(), &Control::new())
    }

    /// As [`Self::evaluate`], with progress and cancellation.
    pub fn evaluate_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.map_rows(x, self.coefficients.ncols(), control, |block, predictors, outputs| {
            self.fill(block, predictors);
            outputs.copy_from_slice(predictors);
        })
    }

    /// For a model with one output, two columns: each row's linear predictor, and its standard error.
    pub(crate) fn evaluate_with_errors(
        &self,
        x: &Features<'_>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let Uncertainty { root, unit, .. } = self.uncertainty()?;
        self.map_rows(x, 2, control, |block, spare, outputs| {
            let outputs = outputs.as_chunks_mut::<2>().0;
            self.fill(block, spare);
            outputs
                .iter_mut()
                .zip(spare.iter())
                .for_each(|(output, predictor)| output[0] = *predictor);
            block.multiply(cells(root), root.ncols(), spare);
            for (output, root) in outputs.iter_mut().zip(spare.chunks_exact(root.ncols())) {
                output[1] = unit * dot(root, root).sqrt();
            }
            // Nothing is known of a level that had no rows.
            block.averaged.iter().for_each(|&row| outputs[row][1] = f64::NAN);
        })
    }

    /// `n_equations` is the number that each uncertainty covers.
    pub(crate) fn validate(&self, n_outputs: usize, n_equations: usize) -> Result<()> {
        let width = self.design.width();
        let is_shaped = width > 0 && self.coefficients.dim() == (width, n_outputs);
        let is_rooted = |one: &Uncertainty| {
            one.root.len_of(Axis(0)) == n_equations * width && one.root.ncols() > 0
        };
        let is_listed = self.aliased.is_sorted_by(|a, b| a < b)
            && self.aliased.iter().all(|&term| term < width);
        let has_sound_path = self.path.as_ref().is_none_or(|path| path.fits(width * n_outputs));
        let has_sound_offset = self.design.offset().is_none() || n_outputs == 1;
        let are_rooted = self.uncertainties.iter().all(is_rooted);
        sound(
            is_shaped && are_rooted && is_listed && has_sound_path && has_sound_offset,
            "linear model",
        )
    }
}
