//! Importances and SHAP values, in terms of the user's own columns.
//!
//! A column and the parts that are derived from it alone are one player, so their SHAP value is
//! exact. A cross of two columns is a player of its own, and each of the two gets half its value.

use ndarray::{Array3, Axis, concatenate, s};

use super::model::Boosting;
use crate::data::Offset;
use crate::input::derived::Deriving;
use crate::numeric::shares;
use crate::predictor::Tree;
use crate::predictor::shap::{self, Explanation};
use crate::runtime::memory;
use crate::{Control, Features, Predict, Result};

impl Boosting {
    /// Each column's share of the total gain.
    pub fn feature_importances(&self) -> Vec<f64> {
        shares(&self.gains_by_source(&self.gains))
    }

    /// Each derived column's share of the total gain.
    pub fn derived_importances(&self) -> Vec<f64> {
        self.derived_shares(&self.gains)
    }

    /// How many splits use each column, or one that is derived from it.
    pub fn split_counts(&self) -> Vec<usize> {
        self.counts_by_source(self.trees().flat_map(Tree::nodes).map(|node| node.column()))
    }

    /// By score, the trees that add to it.
    fn trees_by_score(&self) -> Vec<Vec<&Tree>> {
        let n_scores = self.baselines.len();
        let trees = |score: usize| {
            self.chains[score..].iter().step_by(n_scores).flat_map(|chain| &chain.trees).collect()
        };
        (0..n_scores).map(trees).collect()
    }

    /// What SHAP values are measured from: each score's mean over the leaves, with their training
    /// weights. Each of two classes has its own log odds.
    pub fn expected_scores(&self) -> Vec<f64> {
        let mean = |trees: Vec<&Tree>| shap::expected_sums(&trees, 1)[0];
        let means = self
            .prepared
            .tree_means
            .get_or_init(|| self.trees_by_score().into_iter().map(mean).collect());
        match Vec::from_iter(
            self.baselines.iter().zip(means).map(|(baseline, mean)| baseline + mean),
        )[..]
        {
            [log_odds] if self.schema.is_classifier() => vec![-log_odds, log_odds],
            ref scores => scores.to_vec(),
        }
    }

    /// Exact path-dependent SHAP values of the scores. An offset is its own column's value.
    pub fn shap_values<'a>(&self, x: impl Into<Features<'a>>) -> Result<Explanation> {
        self.shap_values_with(&x.into(), &Control::new())
    }

    /// As [`Self::shap_values`], with progress and cancellation.
    pub fn shap_values_with(&self, x: &Features<'_>, control: &Control) -> Result<Explanation> {
        let mut values = self.with_derived(x, control, |x| self.tree_values(x, control))?;
        let Offset { offset, exposure } = self.offset()?;
        for own in [Offset { offset, exposure: None }, Offset { offset: None, exposure }] {
            let Some(column) = own.offset.or(own.exposure) else { continue };
            for row in 0..x.n_rows() {
                values[[row, column, 0]] += own.of_row(x, &self.schema, row)?;
            }
        }
        if self.baselines.len() < self.schema.n_outputs() {
            memory::reserve(32.0 * values.len() as f64, || "SHAP values".to_owned())?;
            values = concatenate![Axis(2), -&values, values].as_standard_layout().into_owned();
        }
        Ok(Explanation { values, expected: self.expected_scores() })
    }

    /// By row, user's column and score, for a table that has its derived columns.
    fn tree_values(&self, x: &Features<'_>, control: &Control) -> Result<Array3<f64>> {
        let players = self.players();
        let mut values =
            shap::explain_sums(self.trees_by_score(), (&self.schema, &players), x, control)?;
        if self.derivation.is_none() {
            return Ok(values);
        }
        for (column, sources) in self.derived_sources().filter(|(_, sources)| sources.len() > 1) {
            let half = &values.index_axis(Axis(1), column) / 2.0;
            sources
                .iter()
                .for_each(|&source| values.index_axis_mut(Axis(1), source).scaled_add(1.0, &half));
        }
        Ok(values.slice(s![.., ..self.schema().columns.len(), ..]).to_owned())
    }
}
