//! A fitted linear or quadratic discriminant analysis.

use ndarray::{Array1, Array2, Axis, s};

use super::covariance::FittedCovariance;
use super::params::{Covariance, DiscriminantParams};
use crate::algebra::{Block, Design, DesignMatrix, cells};
use crate::error::sound;
use crate::generative::normal::{LN_TAU, Quantity};
use crate::generative::prevalence::{Prevalence, Priors};
use crate::input::{Imputer, Imputing};
use crate::numeric::sum_pairs;
use crate::runtime::parallel;
use crate::{Control, Features, Predict, Result, Schema};

/// A multivariate normal distribution for each class. A class with no training weight has
/// probability 0, and NaN for all else.
#[derive(Clone, Debug)]
pub struct Discriminant {
    pub(crate) params: DiscriminantParams,
    pub(crate) imputer: Option<Imputer>,
    /// After any imputation.
    pub(crate) schema: Schema,
    pub(crate) design: Design,
    pub(crate) prevalence: Prevalence,
    /// By class and scaled term.
    pub(crate) means: Array2<f64>,
    /// One in all, or one for each class.
    pub(crate) covariances: Vec<FittedCovariance>,
    /// Each class's mean times its whitener.
    pub(crate) white_means: Array2<f64>,
    /// For LDA, by term and class: the part of the log density that is linear in the terms.
    pub(crate) slopes: Array2<f64>,
}

/// The linear form of LDA subtracts half of this squared length of a mean, and so loses as many
/// digits. A class farther from the centre would take those that tell its neighbours apart.
const MAX_LINEAR_SQUARE: f64 = 2e6;

impl Predict for Discriminant {
    fn schema(&self) -> &Schema {
        self.imputer.schema_or(&self.schema)
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let n_classes = self.means.nrows();
        let of_dummies = self.squares_of_dummies();
        let squares = self.white_means.pow2().sum_axis(Axis(1)) + &of_dummies;
        let is_linear = self.params.covariance == Covariance::Pooled
            && squares.iter().all(|&square| square < MAX_LINEAR_SQUARE);
        let offsets = (squares * -0.5).to_vec();
        self.map_rows(x, control, n_classes, |block, spare, outputs| {
            if is_linear {
                // The quadratic part is the same in every class.
                block.multiply(cells(&self.slopes), n_classes, spare);
                outputs.copy_from_slice(spare);
                outputs.chunks_exact_mut(n_classes).for_each(|row| parallel::add_to(row, &offsets));
            } else {
                self.fill(block, &of_dummies, Quantity::LogDensity, spare, outputs);
            }
            self.prevalence.update(outputs);
        })
    }
}

impl Discriminant {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &DiscriminantParams {
        &self.params
    }

    /// The prevalence of each class.
    pub fn priors(&self) -> &[f64] {
        &self.prevalence.priors
    }

    /// The same model under another prevalence; `None` is that of the training rows.
    pub fn with_priors(&self, priors: Option<Priors>) -> Result<Self> {
        let prevalence = self.prevalence.with_priors(priors.as_ref(), &self.schema)?;
        Ok(Self { params: self.params.clone().priors(priors), prevalence, ..self.clone() })
    }

    /// Each column; a categorical one has a term for each level but the first, as `regionsouth`.
    pub fn terms(&self) -> Vec<String> {
        self.design.names(&self.schema)
    }

    /// The terms as people read them, such as `region: south`.
    pub fn labels(&self) -> Vec<String> {
        self.design.labels(&self.schema)
    }

    /// The label of each categorical column's level that has no term.
    pub fn references(&self) -> Vec<String> {
        self.design.references(&self.schema)
    }

    /// The mean of each term in each class.
    pub fn means(&self) -> Array2<f64> {
        let mut means = &self.means / &Array1::from(self.design.scales.clone())
            + &Array1::from(self.design.shifts.clone());
        self.weightless().for_each(|class| means.row_mut(class).fill(f64::NAN));
        means
    }

    /// The pooled covariance of the terms, or that of each class, after shrinkage.
    ///
    /// # Panics
    /// If they do not fit in memory, which [`Self::try_covariances`] reports as an error.
    pub fn covariances(&self) -> Vec<Array2<f64>> {
        self.try_covariances().expect("the covariances fit in memory")
    }

    /// As [`Self::covariances`]. Those of a many-level column are far larger than the model.
    pub fn try_covariances(&self) -> Result<Vec<Array2<f64>>> {
        let unscaled = self.covariances.iter().map(|one| one.unscaled(&self.design.scales));
        let mut matrices = unscaled.collect::<Result<Vec<_>>>()?;
        if self.params.covariance == Covariance::PerClass {
            self.weightless().for_each(|class| matrices[class].fill(f64::NAN));
        }
        Ok(matrices)
    }

    /// A quantity for each row and class.
    pub fn evaluate<'a>(
        &self,
        x: impl Into<Features<'a>>,
        quantity: Quantity,
    ) -> Result<Array2<f64>> {
        self.evaluate_with(&x.into(), quantity, &Control::new())
    }

    /// As [`Self::evaluate`], with progress and cancellation.
    pub fn evaluate_with(
        &self,
        x: &Features<'_>,
        quantity: Quantity,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let of_dummies = self.squares_of_dummies();
        let mut outputs =
            self.map_rows(x, control, self.means.nrows(), |block, spare, outputs| {
                self.fill(block, &of_dummies, quantity, spare, outputs);
            })?;
        self.weightless().for_each(|class| outputs.column_mut(class).fill(f64::NAN));
        Ok(outputs)
    }

    /// The one way in for a table: `fill(block, scratch, outputs)` writes `width` numbers for each row.
    pub(super) fn map_rows(
        &self,
        x: &Features<'_>,
        control: &Control,
        width: usize,
        fill: impl Fn(&Block<'_>, &mut Vec<f64>, &mut [f64]) + Sync,
    ) -> Result<Array2<f64>> {
        let filled = self.imputer.fill(x, control)?;
        DesignMatrix::new(&self.design, &filled.features(), &self.schema, control)?
            .map_rows(width, fill)
    }

    fn weightless(&self) -> impl Iterator<Item = usize> {
        (0..self.means.nrows()).filter(|&class| self.prevalence.totals[class] == 0.0)
    }

    fn covariance_of(&self, class: usize) -> &FittedCovariance {
        &self.covariances[class.min(self.covariances.len() - 1)]
    }

    /// What the diagonal of a bordered covariance adds to the squared length of each class's mean.
    fn squares_of_dummies(&self) -> Array1<f64> {
        Array1::from_shape_fn(self.means.nrows(), |class| {
            self.covariance_of(class).bordered().map_or(0.0, |matrix| {
                let means = self.means.slice(s![class, matrix.dummies()]);
                means
                    .iter()
                    .zip(&matrix.diagonal)
                    .map(|(mean, diagonal)| mean * mean / diagonal)
                    .sum()
            })
        })
    }

    fn fill(
        &self,
        block: &Block<'_>,
        of_dummies: &Array1<f64>,
        quantity: Quantity,
        white: &mut Vec<f64>,
        outputs: &mut [f64],
    ) {
        let (n_classes, n_axes) = self.white_means.dim();
        for class in 0..n_classes {
            let covariance = self.covariance_of(class);
            if class < self.covariances.len() {
                block.multiply(cells(&covariance.whitener), n_axes, white);
            }
            let mean = &cells(&self.white_means)[class * n_axes..][..n_axes];
            let constant = covariance.log_determinant + covariance.rank() as f64 * LN_TAU;
            for (row, outputs) in outputs.chunks_exact_mut(n_classes).enumerate() {
                let mut square = sum_pairs(mean, &white[row * n_axes..], |a, b| (a - b) * (a - b));
                if let Some(matrix) = covariance.bordered() {
                    square += of_dummies[class];
                    block.for_each_entry(row, |term, value| {
                        if matrix.dummies().contains(&term) {
                            let diagonal = matrix.diagonal[term - matrix.start];
                            square += value * (value - 2.0 * self.means[[class, term]]) / diagonal;
                        }
                    });
                }
                outputs[class] = match quantity {
                    Quantity::Mahalanobis => square,
                    Quantity::LogDensity => -0.5 * (square + constant),
                };
            }
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (n_classes, width) = (self.schema.classes.len(), self.design.width());
        let (n_covariances, n_slopes) = match self.params.covariance {
            Covariance::Pooled => (1, n_classes),
            Covariance::PerClass => (n_classes, 0),
        };
        let is_shaped = self.covariances.len() == n_covariances
            && self.covariances.iter().all(|one| one.is_shaped(width, self.white_means.ncols()))
            && self.means.dim() == (n_classes, width)
            && self.white_means.nrows() == n_classes
            && self.slopes.dim() == (width, n_slopes);
        sound(is_shaped && !self.design.has_intercept(), "discriminant model")?;
        self.prevalence.validate(&self.schema)
    }
}
