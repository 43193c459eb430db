//! LDA's discriminant axes.

use ndarray::{Array1, Array2, Axis, aview1, concatenate, s};

use super::model::Discriminant;
use super::params::Covariance;
use crate::algebra::{cells, product, view};
use crate::error::ensure;
use crate::numeric::shares;
use crate::runtime::parallel;
use crate::{Control, Error, Features, Result};

struct Axes {
    /// By scaled term and axis.
    directions: Array2<f64>,
    /// The share of the variance between classes along each.
    shares: Vec<f64>,
}

impl Discriminant {
    /// The share of the variance between classes that lies along each of LDA's axes.
    pub fn explained_variance_ratio(&self) -> Result<Vec<f64>> {
        Ok(self.axes()?.shares)
    }

    /// By term and axis, what a unit of each term adds along LDA's axes: `scaling` in R's MASS.
    pub fn scalings(&self) -> Result<Array2<f64>> {
        Ok(self.axes()?.directions * aview1(&self.design.scales).insert_axis(Axis(1)))
    }

    /// LDA's linear score for each class, whose softmax is the probabilities: by class, the intercept
    /// and then a slope for each term. The scores are centred on the classes' mean under the priors.
    pub fn coefficients(&self) -> Result<Array2<f64>> {
        let directions = self.axes()?.directions;
        let centre = aview1(self.priors()).dot(&self.means);
        let along = (&self.means - &centre).dot(&directions);
        let slopes = along.dot(&directions.t());
        let at_centre = aview1(self.priors()).ln() - 0.5 * along.pow2().sum_axis(Axis(1));
        let origin = &aview1(&self.design.shifts) * &aview1(&self.design.scales) + centre;
        let intercepts = (at_centre - slopes.dot(&origin)).insert_axis(Axis(1));
        Ok(concatenate![Axis(1), intercepts, slopes * aview1(&self.design.scales)])
    }

    /// The rows' coordinates on LDA's axes: centred, with unit variance within classes, as in R's MASS.
    pub fn transform<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.transform_with(&x.into(), &Control::new())
    }

    /// As [`Self::transform`], with progress and cancellation.
    pub fn transform_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let directions = self.axes()?.directions;
        let centre = Array1::from(self.priors().to_vec()).dot(&self.means);
        let offsets = (-centre.dot(&directions)).to_vec();
        self.map_rows(x, control, offsets.len(), |block, spare, outputs| {
            if !outputs.is_empty() {
                block.multiply(cells(&directions), offsets.len(), spare);
                outputs.copy_from_slice(spare);
                outputs
                    .chunks_exact_mut(offsets.len())
                    .for_each(|row| parallel::add_to(row, &offsets));
            }
        })
    }

    fn axes(&self) -> Result<Axes> {
        ensure!(
            self.params.covariance == Covariance::Pooled,
            Parameter,
            "only LDA has discriminant axes"
        );
        let covariance = &self.covariances[0];
        let has_weight = |class: &usize| self.prevalence.totals[*class] > 0.0;
        let live: Vec<usize> = (0..self.means.nrows()).filter(has_weight).collect();
        let n_axes = covariance.rank().min(live.len().saturating_sub(1));
        if n_axes == 0 {
            return Ok(Axes {
                directions: Array2::zeros((self.design.width(), 0)),
                shares: Vec::new(),
            });
        }
        let mut white = self.white_means.clone();
        if let Some(matrix) = covariance.bordered() {
            let of_dummies = &self.means.slice(s![.., matrix.dummies()]) / matrix.diagonal.sqrt();
            white = concatenate![Axis(1), white, of_dummies];
        }
        let priors = Array1::from(self.priors().to_vec());
        let centred = (&white - priors.dot(&white)).as_standard_layout().into_owned();
        let weighted = &centred * &priors.sqrt().insert_axis(Axis(1));
        let svd = view(&weighted)
            .thin_svd()
            .map_err(|_| Error::Data("the class means are too extreme to factorise".to_owned()))?;
        let in_white = svd.V().subcols(0, n_axes);
        let n_whitened = covariance.whitener.ncols();
        let mut directions = product(view(&covariance.whitener), in_white.subrows(0, n_whitened));
        if let Some(matrix) = covariance.bordered() {
            for ((dummy, axis), cell) in
                directions.slice_mut(s![matrix.dummies(), ..]).indexed_iter_mut()
            {
                *cell += in_white[(n_whitened + dummy, axis)] / matrix.diagonal[dummy].sqrt();
            }
        }
        // An axis has no sign of its own, so the first class is put on its negative side.
        directions *= &-product(view(&centred), in_white).row(live[0]).signum();
        let squares: Vec<f64> =
            svd.S().column_vector().iter().take(n_axes).map(|value| value * value).collect();
        Ok(Axes { directions, shares: shares(&squares) })
    }
}
