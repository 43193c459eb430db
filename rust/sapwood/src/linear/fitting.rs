//! The steps from the user's table to the terms of a fit, which all three models share.

use super::predictor::LinearPredictor;
use crate::algebra::Terms;
use crate::data::{Imputer, Imputing};
use crate::{Control, Dataset, Missing, Result};

/// Parameters that can be fitted to given terms of a complete table.
pub(crate) trait FitTerms {
    type Fitted: AsMut<LinearPredictor>;

    fn fit_terms(
        &self,
        data: &Dataset<'_>,
        terms: &Terms,
        control: &Control,
    ) -> Result<Self::Fitted>;
}

pub(super) fn fit_table<P: FitTerms>(
    params: &P,
    (missing, fit_intercept): (Missing, bool),
    data: &Dataset<'_>,
    control: &Control,
) -> Result<P::Fitted> {
    let imputer = Imputer::learn(missing, data, control)?;
    let filled = imputer.fill(&data.features, control)?;
    let complete = imputer.dataset(data, &filled);
    let terms = Terms::main_effects(&complete.schema, fit_intercept);
    let mut model = params.fit_terms(&complete, &terms, control)?;
    model.as_mut().imputer = imputer;
    Ok(model)
}
