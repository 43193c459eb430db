//! A classifier with a calibration or a threshold.

use serde::{Deserialize, Serialize};

use super::StoredModel;
use crate::{Calibrated, Curve, Result, Schema, Threshold};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredCalibrated<'a> {
    #[serde(borrow)]
    base: StoredModel<'a>,
    curves: Vec<Curve>,
    threshold: Option<Threshold>,
}

impl<'a> StoredCalibrated<'a> {
    pub(crate) fn new(model: &'a Calibrated) -> Self {
        Self {
            base: StoredModel::new(&model.base),
            curves: model.curves.clone(),
            threshold: model.threshold,
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Calibrated> {
        let base = self.base.restore(schema)?.into();
        Ok(Calibrated { base, curves: self.curves, threshold: self.threshold })
    }
}
