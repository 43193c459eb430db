//! The columns that a forest derives: the parts of dates, and the scores of words.

use super::{Forest, ForestParams};
use crate::input::derived::{Derivation, WordFitting, wordy_columns};
use crate::runtime::random::derive;
use crate::{Control, Dataset, Result};

impl ForestParams {
    /// Calls `work` with the training rows as the trees see them. Also gives their derivation, if it
    /// makes any column.
    pub(super) fn with_training_rows<T>(
        &self,
        data: &Dataset<'_>,
        seed: u64,
        control: &Control,
        work: impl FnOnce(&Dataset<'_>) -> Result<T>,
    ) -> Result<(T, Option<Box<Derivation>>)> {
        let mut derivation = Derivation::of_dates(&data.schema);
        let mut values = derivation.compute(&data.features, control)?;
        // A copy in another fold would give a row's target away.
        let grouped = (!wordy_columns(data).is_empty()).then(|| data.grouped_by_copies());
        let weights =
            grouped.as_ref().map(|_| data.weights_with(self.class_weight.as_ref())).transpose()?;
        let scores = derivation.add_words(WordFitting {
            data: grouped.as_deref().unwrap_or(data),
            weights: weights.flatten().as_deref(),
            folds: None,
            offset: None,
            is_rate: false,
            seed: derive(seed, u64::MAX),
            control,
        })?;
        values.extend(scores.into_iter().map(Vec::into));
        let done = derivation.with_rows(data, &values, work)?;
        Ok((done, (!values.is_empty()).then(|| Box::new(derivation))))
    }
}

impl Forest {
    /// Calls `work` with the training rows as the trees saw them.
    pub(super) fn with_training_rows<T>(
        &self,
        data: &Dataset<'_>,
        control: &Control,
        work: impl FnOnce(&Dataset<'_>) -> Result<T>,
    ) -> Result<T> {
        match self.derivation.as_deref() {
            None => work(data),
            // The saved scores have seen these rows' targets, so the folds' are fitted again.
            Some(own) if own.reads_words() => {
                Ok(self.params.with_training_rows(data, self.seed, control, work)?.0)
            }
            Some(own) => own.with_rows(data, &own.compute(&data.features, control)?, work),
        }
    }
}
