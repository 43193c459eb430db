//! Held-out residuals as a table that a second model can be fitted to.

use super::params::BoostingParams;
use super::runs::{Boosted, Fitting, HeldOutRow};
use crate::data::Target;
use crate::runtime::random::derive;
use crate::{Dataset, Result};

pub(super) struct Residuals<'a> {
    fitting: Fitting<'a>,
    /// The validation rows, or else the training rows.
    pub(super) data: &'a Dataset<'a>,
    /// Each once, from the last fold that held it out.
    pub(super) rows: Vec<HeldOutRow>,
    /// By row of `data`. Zero for those that were never held out.
    pub(super) weights: Vec<f64>,
}

impl<'a> Residuals<'a> {
    pub(super) fn new(fitting: Fitting<'a>, boosted: &Boosted) -> Self {
        let data = fitting.validation.unwrap_or(fitting.data);
        let own_weights = fitting.weights.filter(|_| fitting.validation.is_none());
        let mut rows: Vec<HeldOutRow> = boosted.held_out.iter().rev().flatten().copied().collect();
        rows.sort_by_key(|own| own.row);
        rows.dedup_by_key(|own| own.row);
        let mut weights = vec![0.0; data.n_rows()];
        for &HeldOutRow { row, .. } in &rows {
            weights[row] = own_weights.map_or(data.weight(row), |weights| weights[row]);
        }
        Self { fitting, data, rows, weights }
    }

    /// Boosts a number that each held-out row has.
    pub(super) fn boost(
        &self,
        params: &BoostingParams,
        numbers: impl Iterator<Item = f64>,
        excluded: &[usize],
        holds_out: bool,
    ) -> Result<Boosted> {
        let mut values = vec![0.0; self.data.n_rows()];
        self.rows.iter().zip(numbers).for_each(|(own, number)| values[own.row] = number);
        let mut data = self.data.clone();
        (data.target, data.weights) = (Target::Values(values.into()), Some(self.weights.clone()));
        let seed = derive(self.fitting.seed, u64::MAX - 1);
        let weights = Some(&self.weights[..]);
        Fitting {
            params,
            data: &data,
            weights,
            validation: None,
            excluded,
            holds_out,
            seed,
            style: super::tuning::Style::PLAIN,
            ..self.fitting
        }
        .boost()
    }
}
