//! The steps from the user's table to the terms of a fit, which all three models share.

use super::inputs::Inputs;
use super::predictor::{LinearPredictor, Solution};
use crate::algebra::Terms;
use crate::data::Fingerprint;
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

/// The parameters that decide the terms.
pub(crate) struct Specification<'a> {
    pub(crate) missing: Missing,
    pub(crate) formula: Option<&'a str>,
    pub(crate) fit_intercept: bool,
}

pub(crate) fn fit_table<P: FitTerms>(
    params: &P,
    specification: Specification<'_>,
    data: &Dataset<'_>,
    control: &Control,
) -> Result<P::Fitted> {
    let Specification { missing, formula, fit_intercept } = specification;
    let inputs = Inputs::learn(missing, formula, data, control)?;
    let mut model = inputs.with_dataset(data, control, |data| {
        params.fit_terms(data, &inputs.terms(&data.schema, fit_intercept)?, control)
    })?;
    let predictor = model.as_mut();
    predictor.inputs = inputs;
    predictor.fingerprint =
        (predictor.solution == Solution::Unique).then(|| Fingerprint::new(data));
    Ok(model)
}
