//! Fits LDA and QDA.

use ndarray::{Array2, Axis, s};

use super::classes::Classes;
use super::covariance::FittedCovariance;
use super::model::Discriminant;
use super::params::{Covariance, DiscriminantParams};
use super::{bordered, full};
use crate::algebra::{Design, WeightedRows, product, view};
use crate::error::ensure;
use crate::generative::prevalence::Prevalence;
use crate::input::{Imputer, Imputing};
use crate::{Control, Dataset, Error, Fit, Result};

impl Fit for DiscriminantParams {
    type Model = Discriminant;

    fn text_use(&self) -> crate::TextUse {
        crate::TextUse::Levels
    }

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Discriminant> {
        ensure!(
            (0.0..=1.0).contains(&self.shrinkage),
            Parameter,
            "shrinkage must be from 0 to 1, not {}",
            self.shrinkage
        );
        let imputer = Imputer::learn(self.missing, data, control)?;
        match (self.fit_filled(imputer.clone(), data, control), imputer) {
            // An indicator is constant in a class with no missing value, which is no fault of the data.
            (Err(Error::Data(_)), Some(imputer)) if !imputer.indicated().is_empty() => {
                self.fit_filled(Some(imputer.without_indicators()), data, control)
            }
            (result, _) => result,
        }
    }
}

impl DiscriminantParams {
    fn fit_filled(
        &self,
        imputer: Option<Imputer>,
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Discriminant> {
        let filled = imputer.fill(&data.features, control)?;
        let data = &*imputer.dataset(data, &filled);
        let codes = data.codes("discriminant analysis")?;
        let weights = data.weights.as_deref();
        let totals = data.class_totals(weights);
        let live: Vec<usize> = (0..totals.len()).filter(|&class| totals[class] > 0.0).collect();
        ensure!(
            live.len() >= 2,
            Data,
            "discriminant analysis needs at least 2 classes, but y has only 1 class"
        );
        let live_totals = live.iter().map(|&class| totals[class]).collect();
        // A class with no weight has no chance, so any other's distribution can stand in for it.
        let renumbered: Vec<usize> =
            (0..totals.len()).map(|class| live.binary_search(&class).unwrap_or(0)).collect();
        let prevalence = Prevalence::new(totals, self.priors.as_ref(), &data.schema)?;

        let design = Design::for_density(data, control)?;
        let target = &|row: usize| renumbered[codes[row] as usize] as f64;
        let rows = WeightedRows {
            data,
            design: &design,
            basis: None,
            weights,
            target,
            thinning: 1,
            control,
        };
        let classes = Classes::new(self, rows, &live, live_totals)?;
        let mut covariances = bordered::fit(&classes)?.map_or_else(|| full::fit(&classes), Ok)?;
        if self.covariance == Covariance::PerClass && live.len() < renumbered.len() {
            covariances = renumbered.iter().map(|&class| covariances[class].clone()).collect();
        }
        let means = classes.means.select(Axis(0), &renumbered).as_standard_layout().into_owned();

        let mut white_means = Array2::zeros((means.nrows(), covariances[0].whitener.ncols()));
        for (class, mut white) in white_means.rows_mut().into_iter().enumerate() {
            let covariance = &covariances[class.min(covariances.len() - 1)];
            white.assign(&means.row(class).dot(&covariance.whitener));
        }
        let slopes = match self.covariance {
            Covariance::Pooled => slopes(&covariances[0], &means, &white_means),
            Covariance::PerClass => Array2::zeros((design.width(), 0)),
        };
        let schema = data.schema.clone();
        Ok(Discriminant {
            params: self.clone(),
            imputer,
            schema,
            design,
            prevalence,
            means,
            covariances,
            white_means,
            slopes,
        })
    }
}

/// By term and class: the inverse of the covariance, times the means.
fn slopes(
    covariance: &FittedCovariance,
    means: &Array2<f64>,
    white_means: &Array2<f64>,
) -> Array2<f64> {
    let mut slopes = product(view(&covariance.whitener), view(white_means).transpose());
    if let Some(matrix) = covariance.bordered() {
        let of_dummies = &means.slice(s![.., matrix.dummies()]) / &matrix.diagonal;
        slopes.slice_mut(s![matrix.dummies(), ..]).scaled_add(1.0, &of_dummies.t());
    }
    slopes
}
