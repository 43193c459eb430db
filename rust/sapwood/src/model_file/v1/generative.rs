//! Migrates naive Bayes, LDA and QDA.

use ndarray::Axis;

use super::design::{design, matrix};
use super::{by_name, types};
use crate::error::sound;
use crate::model_file::stored::generative::{
    StoredCovariance, StoredCovarianceMatrix, StoredDiscriminant, StoredNaiveBayes, StoredNumbers,
    StoredPrevalence,
};
use crate::{MAX_CLASSES, Result};

fn prevalence(old: types::Prevalence) -> StoredPrevalence<'static> {
    StoredPrevalence { totals: old.totals.into(), priors: old.priors.into() }
}

pub(super) fn naive_bayes(old: types::NaiveBayes) -> Result<StoredNaiveBayes<'static>> {
    Ok(StoredNaiveBayes {
        params: by_name(&old.params)?,
        prevalence: prevalence(old.prevalence),
        numbers: StoredNumbers::Gaussian {
            means: old.means.into(),
            deviations: old.deviations.into(),
        },
        tables: old.tables.into_iter().map(|(column, table)| (column, table.into())).collect(),
    })
}

pub(super) fn discriminant(old: types::Discriminant) -> Result<StoredDiscriminant<'static>> {
    let (design, rises) = design(old.design)?;
    let mut means = matrix(old.means)?;
    let mut white_means = matrix(old.white_means)?;
    let mut slopes = matrix(old.slopes)?;
    let (n_classes, rank) = white_means.dim();
    sound(means.dim() == (n_classes, rises.len()) && n_classes <= MAX_CLASSES, "means")?;
    means += &rises;
    let is_pooled = old.spreads.len() == 1;
    let mut covariances = Vec::new();
    for (class, old) in old.spreads.into_iter().enumerate() {
        let whitener = matrix(old.whitener)?;
        sound(
            whitener.dim() == (rises.len(), rank) && rank <= rises.len() && class < n_classes,
            "covariance",
        )?;
        let white_rises = rises.dot(&whitener);
        if is_pooled {
            white_means += &white_rises;
            sound(slopes.dim() == (rises.len(), n_classes), "slopes")?;
            slopes += &whitener.dot(&white_rises).insert_axis(Axis(1));
        } else {
            white_means.row_mut(class).scaled_add(1.0, &white_rises);
        }
        covariances.push(StoredCovariance {
            matrix: StoredCovarianceMatrix::Full(old.covariance.into()),
            whitener: whitener.into(),
            log_determinant: old.log_determinant,
        });
    }
    Ok(StoredDiscriminant {
        params: by_name(&old.params)?,
        imputer: None,
        design,
        prevalence: prevalence(old.prevalence),
        means: means.into(),
        covariances,
        white_means: white_means.into(),
        slopes: slopes.into(),
    })
}
