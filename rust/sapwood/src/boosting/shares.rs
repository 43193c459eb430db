//! Boosting on rows that lie in several shares.

use std::sync::Arc;

use super::binning::BLOCK_ROWS;
use super::{Boosting, BoostingParams, Folds, Link, Rounds};
use crate::error::ensure;
use crate::{ClassWeight, Control, Dataset, Result};

/// Shares of a plain fit hold a multiple of so many rows of positive weight, except for the last.
pub const SHARE_STEP: usize = BLOCK_ROWS;

impl BoostingParams {
    /// Refuses what cannot be found from sums over shares.
    pub fn check_for_shares(&self) -> Result<()> {
        self.check()?;
        let has_no_weight = |pair: &(_, f64)| pair.1 == 0.0;
        for (is_asked, what) in [
            (self.loss_function(1).quantile().is_some(), "a loss whose leaves are quantiles"),
            (self.quantiles, "quantiles=True"),
            (matches!(self.cv, Folds::Given(_)), "a cv that is not a number"),
            (
                matches!(&self.class_weight, Some(ClassWeight::ByLabel(pairs)) if pairs.iter().any(has_no_weight)),
                "a class weight of zero",
            ),
        ] {
            ensure!(!is_asked, Parameter, "{what} needs the rows in one place");
        }
        Ok(())
    }

    /// Fits one share of the rows, in step with the others. Each gets the whole model.
    ///
    /// All shares need the same parameters, with a seed, and the same schema. A plain fit is that of
    /// their rows one after the other, bit for bit; see [`SHARE_STEP`]. In an automatic fit, each
    /// share deals its own rows into folds, so a group must lie in one share.
    pub fn fit_share(
        &self,
        data: &Dataset<'_>,
        link: Arc<dyn Link>,
        control: &Control,
    ) -> Result<Boosting> {
        self.check_for_shares()?;
        ensure!(self.random_state.is_some(), Parameter, "all shares need the same random_state");
        ensure!(
            data.features.sparse().is_none(),
            Data,
            "a sparse table must be fitted in one place"
        );
        let control = control.linked(link);
        let sizes = control.across(|| Ok(vec![data.n_live_rows()]), Vec::extend)?;
        ensure!(
            self.n_estimators == Rounds::Auto
                || sizes.iter().rev().skip(1).all(|size| size % SHARE_STEP == 0),
            Data,
            "each share but the last must have a multiple of {SHARE_STEP} rows of positive weight"
        );
        self.fit_all(data, None, &control)
    }
}
