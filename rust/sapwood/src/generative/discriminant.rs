//! A fitted linear or quadratic discriminant analysis.

use ndarray::{Array1, Array2, Axis, s};
use serde::{Deserialize, Serialize};

use super::prevalence::Prevalence;
use super::{LN_TAU, Priors, Quantity};
use crate::algebra::{Design, by_rows, cells, multiply, product, view};
use crate::builder::setters;
use crate::error::{ensure, sound};
use crate::numeric::{dot, sum_pairs};
use crate::runtime::parallel;
use crate::{Control, Error, Features, Predict, Result, Schema};

/// Whether the classes share a covariance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    /// One for all: linear discriminant analysis.
    Pooled,
    /// One for each: quadratic discriminant analysis.
    PerClass,
}

/// The parameters of LDA and QDA. Start from [`Self::linear`] or [`Self::quadratic`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DiscriminantParams {
    /// Whether the classes share a covariance.
    pub covariance: Covariance,
    /// The prevalence of each class. `None` takes it from the training rows.
    pub priors: Option<Priors>,
    /// The share, from 0 to 1, of each covariance that is replaced by the columns' overall variances.
    pub shrinkage: f64,
}

impl DiscriminantParams {
    /// LDA, with no shrinkage.
    pub fn linear() -> Self {
        Self { covariance: Covariance::Pooled, priors: None, shrinkage: 0.0 }
    }

    /// QDA, with no shrinkage.
    pub fn quadratic() -> Self {
        Self { covariance: Covariance::PerClass, ..Self::linear() }
    }

    setters!(shrinkage: f64; optional priors: Priors);
}

/// One covariance of the design's scaled terms.
#[derive(Clone, Debug)]
pub(crate) struct Spread {
    pub(crate) covariance: Array2<f64>,
    /// Turns terms into independent unit normals. Constant and redundant terms have zero rows.
    pub(crate) whitener: Array2<f64>,
    /// In the user's units, over the terms that are used.
    pub(crate) log_determinant: f64,
}

/// A multivariate normal distribution for each class.
#[derive(Clone, Debug)]
pub struct Discriminant {
    pub(crate) params: DiscriminantParams,
    pub(crate) schema: Schema,
    pub(crate) design: Design,
    pub(crate) prevalence: Prevalence,
    /// By class and scaled term.
    pub(crate) means: Array2<f64>,
    /// One in all, or one for each class.
    pub(crate) spreads: Vec<Spread>,
    /// Each class's mean times its whitener.
    pub(crate) white_means: Array2<f64>,
    /// For LDA, by term and class: the part of the log density that is linear in the terms.
    pub(crate) slopes: Array2<f64>,
}

impl Predict for Discriminant {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let n_classes = self.means.nrows();
        let offsets: Vec<f64> =
            self.white_means.rows().into_iter().map(|mean| -0.5 * mean.dot(&mean)).collect();
        // A class very far from the centre would cancel the digits that tell its neighbours apart.
        let is_linear = self.params.covariance == Covariance::Pooled
            && offsets.iter().all(|offset| *offset > -1e6);
        self.design.map_rows(x, &self.schema, n_classes, control, |terms, scratch, outputs| {
            if is_linear {
                // The quadratic part is the same in every class.
                multiply(scratch, by_rows(terms, outputs.len() / n_classes), view(&self.slopes));
                outputs.copy_from_slice(scratch);
                outputs.chunks_exact_mut(n_classes).for_each(|row| parallel::add_to(row, &offsets));
            } else {
                self.fill(terms, scratch, outputs, Quantity::LogDensity);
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

    /// Each column; a categorical one has a term for each level but the first.
    pub fn terms(&self) -> Vec<String> {
        self.design.names(&self.schema)
    }

    /// The mean of each term in each class.
    pub fn means(&self) -> Array2<f64> {
        &self.means / &Array1::from(self.design.scales.clone())
            + &Array1::from(self.design.shifts.clone())
    }

    /// The pooled covariance of the terms, or that of each class, after shrinkage.
    pub fn covariances(&self) -> Vec<Array2<f64>> {
        let scales = Array1::from(self.design.scales.clone());
        self.spreads
            .iter()
            .map(|spread| &spread.covariance / &scales / scales.view().insert_axis(Axis(1)))
            .collect()
    }

    /// A quantity for each row and class.
    pub fn evaluate(
        &self,
        x: &Features<'_>,
        quantity: Quantity,
        control: &Control,
    ) -> Result<Array2<f64>> {
        self.design.map_rows(
            x,
            &self.schema,
            self.means.nrows(),
            control,
            |terms, scratch, outputs| self.fill(terms, scratch, outputs, quantity),
        )
    }

    fn fill(&self, terms: &[f64], white: &mut Vec<f64>, outputs: &mut [f64], quantity: Quantity) {
        let (n_classes, rank) = self.white_means.dim();
        for class in 0..n_classes {
            let spread = &self.spreads[class.min(self.spreads.len() - 1)];
            if class < self.spreads.len() {
                multiply(white, by_rows(terms, outputs.len() / n_classes), view(&spread.whitener));
            }
            let mean = &cells(&self.white_means)[class * rank..][..rank];
            for (row, outputs) in outputs.chunks_exact_mut(n_classes).enumerate() {
                let square = sum_pairs(mean, &white[row * rank..], |a, b| (a - b) * (a - b));
                outputs[class] = match quantity {
                    Quantity::Mahalanobis => square,
                    Quantity::LogDensity => {
                        -0.5 * (square + spread.log_determinant + rank as f64 * LN_TAU)
                    }
                };
            }
        }
    }

    /// LDA's axes, by scaled term, with the share of the variance between classes along each.
    fn axes(&self) -> Result<(Array2<f64>, Vec<f64>)> {
        ensure!(
            self.params.covariance == Covariance::Pooled,
            Parameter,
            "only LDA has discriminant axes"
        );
        let (priors, (n_classes, rank)) =
            (Array1::from(self.priors().to_vec()), self.white_means.dim());
        let centred = &self.white_means - priors.dot(&self.white_means);
        let weighted = &centred * &priors.sqrt().insert_axis(Axis(1));
        let n_axes = rank.min(n_classes - 1);
        if n_axes == 0 {
            return Ok((Array2::zeros((self.design.width(), 0)), Vec::new()));
        }
        let svd = view(&weighted)
            .thin_svd()
            .map_err(|_| Error::Data("the class means are too extreme to factorise".to_owned()))?;
        let directions = svd.V().subcols(0, n_axes);
        let mut axes = product(view(&self.spreads[0].whitener), directions);
        // An axis has no sign of its own, so the first class is put on its negative side.
        for (mut axis, first) in
            axes.columns_mut().into_iter().zip(product(view(&centred), directions).slice(s![0, ..]))
        {
            axis *= -first.signum();
        }
        let squares: Vec<f64> =
            svd.S().column_vector().iter().take(n_axes).map(|value| value * value).collect();
        Ok((axes, crate::numeric::shares(&squares)))
    }

    /// The share of the variance between classes that lies along each of LDA's axes.
    pub fn explained_variance_ratio(&self) -> Result<Vec<f64>> {
        Ok(self.axes()?.1)
    }

    /// The rows' coordinates on LDA's axes: centred, with unit variance within classes, as in R's MASS.
    pub fn transform(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let axes = self.axes()?.0;
        let centre = Array1::from(self.priors().to_vec()).dot(&self.means).to_vec();
        let offsets: Vec<f64> =
            axes.columns().into_iter().map(|axis| -dot(&axis.to_vec(), &centre)).collect();
        self.design.map_rows(x, &self.schema, offsets.len(), control, |terms, scratch, outputs| {
            if !outputs.is_empty() {
                multiply(scratch, by_rows(terms, outputs.len() / offsets.len()), view(&axes));
                outputs.copy_from_slice(scratch);
                outputs
                    .chunks_exact_mut(offsets.len())
                    .for_each(|row| parallel::add_to(row, &offsets));
            }
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (n_classes, width, rank) =
            (self.schema.classes.len(), self.design.width(), self.white_means.ncols());
        let (n_spreads, n_slopes) = if self.params.covariance == Covariance::Pooled {
            (1, n_classes)
        } else {
            (n_classes, 0)
        };
        let spreads = self.spreads.len() == n_spreads
            && self.spreads.iter().all(|one| {
                one.covariance.dim() == (width, width) && one.whitener.dim() == (width, rank)
            });
        let shaped = self.means.dim() == (n_classes, width)
            && self.white_means.nrows() == n_classes
            && self.slopes.dim() == (width, n_slopes);
        sound(
            spreads && shaped && rank <= width && !self.design.has_intercept(),
            "discriminant model",
        )?;
        self.prevalence.validate(&self.schema)
    }
}
