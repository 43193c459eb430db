//! Migrates naive Bayes, LDA and QDA.

use super::linear::design;
use super::{by_name, types};
use crate::Result;
use crate::model_file::stored::generative::{
    StoredDiscriminant, StoredNaiveBayes, StoredPrevalence, StoredSpread,
};

fn prevalence(old: types::Prevalence) -> StoredPrevalence<'static> {
    StoredPrevalence { totals: old.totals.into(), priors: old.priors.into() }
}

pub(super) fn naive_bayes(old: types::NaiveBayes) -> Result<StoredNaiveBayes<'static>> {
    Ok(StoredNaiveBayes {
        params: by_name(&old.params)?,
        prevalence: prevalence(old.prevalence),
        means: old.means.into(),
        deviations: old.deviations.into(),
        tables: old.tables.into_iter().map(|(column, table)| (column, table.into())).collect(),
    })
}

pub(super) fn discriminant(old: types::Discriminant) -> Result<StoredDiscriminant<'static>> {
    let spread = |old: types::Spread| StoredSpread {
        covariance: old.covariance.into(),
        whitener: old.whitener.into(),
        log_determinant: old.log_determinant,
    };
    Ok(StoredDiscriminant {
        params: by_name(&old.params)?,
        design: design(old.design),
        prevalence: prevalence(old.prevalence),
        means: old.means.into(),
        spreads: old.spreads.into_iter().map(spread).collect(),
        white_means: old.white_means.into(),
        slopes: old.slopes.into(),
    })
}
