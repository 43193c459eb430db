//! The parameters of one run, with everything that was left to the fit decided.

use super::params::{BoostingParams, Setting};
use super::problem::Problem;
use super::tuning::Style;
use crate::Result;
use crate::amount::Amount;
use crate::error::ensure;

const USUAL_SHARE: f64 = 0.7;
const SHARE_BY_GRADIENT: f64 = 0.3;
/// The default penalty, in the Hessians of so many rows under squared error.
const L2_IN_ROWS: f64 = 3.0;

/// Which rows a tree is grown on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RowSampling {
    All,
    /// Each with this chance.
    Uniform(f64),
    /// About this share, and those with larger gradients more often.
    ByGradient(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Recipe {
    pub(super) learning_rate: f64,
    pub(super) max_depth: usize,
    pub(super) max_leaves: Option<usize>,
    pub(super) min_leaf: usize,
    /// The columns that each node draws.
    pub(super) n_drawn: usize,
    pub(super) sampling: RowSampling,
    /// Added to a leaf's Hessian for its value, in the units of the fit.
    pub(super) l2: f64,
}

/// The values that an automatic fit gave to the parameters of these names.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Chosen {
    pub learning_rate: f64,
    pub max_depth: Option<usize>,
    pub max_leaf_nodes: Option<usize>,
    pub min_samples_leaf: usize,
    /// Among the user's columns and the derived ones.
    pub max_features: usize,
}

impl From<&Recipe> for Chosen {
    fn from(recipe: &Recipe) -> Self {
        Self {
            learning_rate: recipe.learning_rate,
            max_depth: Some(recipe.max_depth).filter(|&depth| depth < usize::MAX),
            max_leaf_nodes: recipe.max_leaves,
            min_samples_leaf: recipe.min_leaf,
            max_features: recipe.n_drawn,
        }
    }
}

impl BoostingParams {
    /// The fewest rows in a leaf, for so many training rows of positive weight.
    pub(super) fn min_leaf(&self, usual: usize, n_rows: usize, n_scores: usize) -> usize {
        // A leaf's quantile needs a few rows in its thinner tail.
        let for_tail = self
            .loss_function(1)
            .quantile()
            .map_or(0, |level| (3.0 / level.min(1.0 - level)) as usize);
        // With many classes, a smaller leaf would seldom hold a row of the tree's own.
        let for_classes = n_scores.min(n_rows / (2 * n_scores));
        self.min_samples_leaf
            .unwrap_or(usual.max(for_tail).max(for_classes).min(n_rows / 20).max(1))
    }
}

impl Recipe {
    pub(super) fn new(
        params: &BoostingParams,
        style: Style,
        problem: &Problem<'_>,
    ) -> Result<Self> {
        let n_columns = problem.training().features().n_columns();
        let amount = params.max_features.or(Some(Amount::Fraction(style.columns)));
        let n_drawn = amount.map_or(Ok(n_columns), |amount| {
            amount.of(problem.predictors.len().max(1), "max_features")
        })?;
        ensure!(
            n_drawn <= n_columns,
            Parameter,
            "max_features is {n_drawn}, but X has only {n_columns} columns"
        );
        Ok(Self {
            learning_rate: params.learning_rate.or(style.learning_rate),
            max_depth: params.max_depth.or(Some(style.max_depth)).unwrap_or(usize::MAX),
            max_leaves: params.max_leaf_nodes.or(style.max_leaves),
            min_leaf: params.min_leaf(
                style.min_leaf,
                problem.training().n_all_rows,
                problem.n_scores(),
            ),
            n_drawn,
            sampling: match params.subsample {
                Setting::Given(1.0) => RowSampling::All,
                Setting::Given(chance) => RowSampling::Uniform(chance),
                Setting::Auto if style.draws_by_gradient => {
                    RowSampling::ByGradient(SHARE_BY_GRADIENT)
                }
                Setting::Auto => RowSampling::Uniform(USUAL_SHARE),
            },
            l2: l2(params, problem)?,
        })
    }
}

/// In the units of the fit.
fn l2(params: &BoostingParams, problem: &Problem<'_>) -> Result<f64> {
    let (rows, is_weighted) = (problem.rows(), problem.observed[0].weights.is_some());
    let Some(given) = params.l2 else {
        // Hessians fall in proportion as the classes grow in number.
        let in_rows = L2_IN_ROWS * 2.0 / problem.n_scores().max(2) as f64;
        // The penalty is in units of a light row's weight. Whole weights then act as repeated rows,
        // and a few huge ones cannot shrink every other leaf to zero.
        let unit = if is_weighted { rows.quantile(0.1, |row| (row.weight, 1.0))? } else { 1.0 };
        return Ok(in_rows
            * unit
            * if problem.loss.has_dispersion() { dispersion(problem)? } else { 1.0 });
    };
    // If the mean weight is below 1, as when weights sum to 1, `l2` must fall with it, or it would
    // swamp the Hessians.
    let [weight, n_rows] = rows.sums(|row| [row.weight, 1.0])?;
    // Poisson Hessians are the predicted means, so it also falls when every target is below 1.
    let max_target = if params.loss == super::Loss::Poisson { rows.range()?[1] } else { 1.0 };
    Ok(given * (weight / n_rows).min(problem.targets.weight_scale) * max_target.min(1.0))
}

/// The variance of the gradients at the baseline over their Hessian. It is 1 for Poisson counts.
fn dispersion(problem: &Problem<'_>) -> Result<f64> {
    let baseline = problem.loss.baseline(problem.rows())?;
    let [squares, hessians] = problem.rows().weighted_sums(|row| {
        let [gradient, hessian] = problem.loss.derivatives(row.target, baseline + row.offset, 0.0);
        [gradient * gradient, hessian]
    })?;
    Ok(squares / hessians)
}
