//! The fitted part that linear, logistic and generalised linear models share.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::options::Covariance;
use super::path::Path;
use crate::algebra::{Block, Design, DesignMatrix, cells};
use crate::data::Fingerprint;
use crate::error::{ensure, sound};
use crate::linear::inference::reliability::Tail;
use crate::linear::inference::sketch::Sketch;
use crate::linear::inference::uncertainty::Uncertainty;
use crate::numeric::add_scaled;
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
    pub(crate) sketch: Option<Sketch>,
    /// Of the table that the design reads.
    pub(crate) schema: Schema,
    pub(crate) design: Design,
    /// By the design's scaled column, and output. Zero where aliased.
    pub(crate) coefficients: Array2<f64>,
    /// Those that predict a [cell with no training rows](super::empty_cells), if there is one.
    pub(crate) in_empty_cells: Option<Array2<f64>>,
    /// -1 if the offset is to the log odds of the first class, where the output is of the second.
    pub(crate) offset_sign: f64,
    pub(crate) aliased: Vec<usize>,
    /// Of positive weight.
    pub(crate) n_rows: usize,
    pub(crate) total_weight: Option<f64>,
    pub(crate) has_groups: bool,
    /// Whether a training value was filled in.
    pub(crate) is_imputed: bool,
    pub(crate) solution: Solution,
    pub(crate) covariance: Covariance,
    /// One for each likelihood that was maximised; none unless all have standard errors.
    pub(crate) uncertainties: Vec<Uncertainty>,
    pub(crate) l1: f64,
    pub(crate) l2: f64,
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

    /// The ridge penalty that was given or chosen.
    pub fn l2(&self) -> f64 {
        self.l2
    }

    /// The sum of the rows' weights, if they had any.
    pub fn total_weight(&self) -> Option<f64> {
        self.total_weight
    }

    /// Whether the training rows were in groups.
    pub fn has_groups(&self) -> bool {
        self.has_groups
    }

    /// Whether a training value was filled in. The coefficients then have no standard errors: a
    /// column that is partly filled adjusts the others only in part.
    pub fn is_imputed(&self) -> bool {
        self.is_imputed
    }

    /// How the standard errors were estimated. It is never [`Covariance::Auto`].
    pub fn covariance(&self) -> Covariance {
        self.covariance
    }

    /// The path along which a penalty was chosen.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_ref()
    }

    /// The coefficients at one step of the path, as [`Self::coefficients`] gives them.
    pub fn path_coefficients(&self, step: usize) -> Option<Array2<f64>> {
        let scaled = self.path.as_ref()?.coefficients.get(step)?.expand(self.coefficients.dim());
        Some(self.design.unscale_columns(scaled.view()))
    }

    /// The degrees of freedom of Student's t in R's tests: infinite for the normal, and `None` if
    /// there are no standard errors.
    pub fn test_df(&self) -> Option<f64> {
        self.uncertainties.first().map(|uncertainty| uncertainty.df)
    }

    /// The distribution of each estimate's error, by equation and then by term. It differs from R's
    /// where few rows or clusters decide a robust error. Empty if there are no standard errors.
    pub fn tails(&self) -> Vec<Tail> {
        let tested = self.uncertainties.iter().filter(|_| !self.is_imputed);
        tested.flat_map(|one| one.tails(self.design.width())).collect()
    }

    /// The covariance of the estimates, by equation and then by term, with NaN where it is unknown.
    /// There is one matrix, or for one versus the rest, one for each class.
    pub fn covariances(&self) -> Result<Vec<Array2<f64>>> {
        self.for_tests()?;
        self.uncertainties.iter().map(|one| one.covariance(&self.design, &self.aliased)).collect()
    }

    /// The terms that were estimated.
    pub(crate) fn rank(&self) -> usize {
        self.design.width() - self.aliased.len()
    }

    /// Equation after equation; NaN where there is none.
    pub(crate) fn standard_errors(&self, n_equations: usize) -> Vec<f64> {
        let tested = self.uncertainties.iter().filter(|_| !self.is_imputed);
        let mut errors: Vec<f64> =
            tested.flat_map(|one| one.standard_errors(&self.design)).collect();
        errors.resize(n_equations * self.design.width(), f64::NAN);
        errors
    }

    pub(crate) fn check_complete(&self) -> Result<()> {
        ensure!(
            !self.is_imputed,
            Data,
            "tests and limits of coefficients do not hold once missing values have been filled: \
             fit the complete rows, with missing=\"drop\""
        );
        Ok(())
    }

    /// An error that says why, if the coefficients have no tests or limits.
    pub fn check_tests(&self) -> Result<()> {
        self.for_tests().map(drop)
    }

    /// As [`Self::uncertainty`], for statements about the coefficients.
    pub(crate) fn for_tests(&self) -> Result<&Uncertainty> {
        self.uncertainty().and_then(|found| self.check_complete().map(|()| found))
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

    /// Calls `read` with the design matrix of `x`. All prediction reads `x` through this.
    pub(crate) fn with_matrix<T>(
        &self,
        x: &Features<'_>,
        control: &Control,
        read: impl FnOnce(DesignMatrix<'_>) -> Result<T>,
    ) -> Result<T> {
        let offsets = self.inputs.added(x, self.schema(), control)?;
        self.inputs.with_features(x, control, |x| {
            read(
                DesignMatrix::new(&self.design, x, &self.schema, control)?
                    .with_offsets(offsets.as_deref()),
            )
        })
    }

    /// A matrix of `width` outputs for each row of `x`.
    pub(crate) fn map_rows(
        &self,
        x: &Features<'_>,
        width: usize,
        control: &Control,
        fill: impl Fn(&Block<'_>, &mut Vec<f64>, &mut [f64]) + Sync,
    ) -> Result<Array2<f64>> {
        self.with_matrix(x, control, |matrix| matrix.map_rows(width, fill))
    }

    /// Writes the block's linear predictors, row-major.
    pub(crate) fn fill(&self, block: &Block<'_>, predictors: &mut Vec<f64>) {
        let n_outputs = self.coefficients.ncols();
        block.multiply(cells(&self.coefficients), n_outputs, predictors);
        if let Some(coefficients) = self.in_empty_cells.as_ref().map(cells) {
            for &row in &block.in_empty_cells {
                let own = &mut predictors[row * n_outputs..][..n_outputs];
                own.fill(0.0);
                block.for_each_entry(row, |column, value| {
                    add_scaled(own, value, &coefficients[column * n_outputs..])
                });
            }
        }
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

    /// `n_equations` is the number that each uncertainty covers.
    pub(crate) fn validate(&self, n_outputs: usize, n_equations: usize) -> Result<()> {
        let width = self.design.width();
        let is_shaped = width > 0 && self.coefficients.dim() == (width, n_outputs);
        let is_shaped = is_shaped
            && self.in_empty_cells.as_ref().is_none_or(|one| one.dim() == (width, n_outputs))
            && self.sketch.as_ref().is_none_or(|sketch| sketch.fits(width));
        let is_listed = self.aliased.is_sorted_by(|a, b| a < b)
            && self.aliased.iter().all(|&term| term < width);
        let has_sound_path = self.path.as_ref().is_none_or(|path| path.fits((width, n_outputs)));
        let has_sound_offset = self.design.offset().is_none() || n_outputs == 1;
        let are_rooted = self.uncertainties.iter().all(|one| one.fits(n_equations, width));
        sound(
            is_shaped && are_rooted && is_listed && has_sound_path && has_sound_offset,
            "linear model",
        )
    }
}
