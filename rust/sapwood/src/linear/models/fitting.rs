//! The steps from the user's table to the terms of a fit, which all three models share.

use super::inputs::{Frame, Inputs};
use super::options::Options;
use super::predictor::{LinearPredictor, Solution};
use crate::algebra::DesignMatrix;
use crate::data::{Fingerprint, Offset};
use crate::error::ensure;
use crate::linear::inference::sketch::Sketch;
use crate::runtime::parallel;
use crate::{Control, Dataset, Missing, Result};

/// Parameters that can be fitted to given terms of a complete table.
pub(crate) trait FitTerms: Sync {
    type Fitted: AsMut<LinearPredictor> + Send;

    fn fit_terms(&self, frame: Frame<'_>, control: &Control) -> Result<Self::Fitted>;
}

/// The parameters that decide the terms.
pub(crate) struct Specification<'a> {
    pub(crate) missing: Missing,
    pub(crate) formula: Option<&'a str>,
    pub(crate) fit_intercept: bool,
    pub(crate) offset: Offset,
}

pub(crate) fn fit_table<P: FitTerms>(
    params: &P,
    specification: Specification<'_>,
    data: &Dataset<'_>,
    control: &Control,
) -> Result<P::Fitted> {
    let Specification { missing, formula, fit_intercept, offset } = specification;
    let inputs = Inputs::learn(missing, formula, offset, data, control)?;
    let mut model = inputs.with_frame(data, fit_intercept, control, |frame| {
        let is_large = control.is_alone() && data.n_rows() > parallel::LIGHT_TASK_ROWS;
        let (model, fingerprint) = parallel::join(
            is_large,
            || params.fit_terms(frame, control),
            || is_large.then(|| Fingerprint::new(data)),
        );
        let mut model = model?;
        let predictor = model.as_mut();
        if predictor.solution == Solution::Unique && control.share().is_none() {
            let Dataset { features, schema, .. } = frame.data;
            let matrix = DesignMatrix::new(&predictor.design, features, schema, control)?;
            predictor.sketch = Sketch::new(&matrix, frame)?;
            predictor.fingerprint = fingerprint.or_else(|| Some(Fingerprint::new(data)));
        }
        predictor.provide_for_empty_cells(frame, control)?;
        Ok(model)
    })?;
    let predictor = model.as_mut();
    predictor.is_imputed = inputs.has_filled();
    predictor.inputs = inputs;
    Ok(model)
}

/// Refuses what needs more of the rows than their sums.
pub(crate) fn check_shareable(
    options: Options<'_>,
    missing: Missing,
    data: &Dataset<'_>,
) -> Result<()> {
    ensure!(
        !options.descends(),
        Parameter,
        "the lasso and paths of penalties need the rows in one place: set l1 to 0, and l2 to a number"
    );
    ensure!(
        missing != Missing::Impute,
        Parameter,
        "imputation needs the rows in one place: fill the missing values first, or drop their rows"
    );
    ensure!(data.features.sparse().is_none(), Data, "a sparse table must be fitted in one place");
    Ok(())
}
