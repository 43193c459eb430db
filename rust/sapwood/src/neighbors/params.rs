//! The parameters of a nearest-neighbour model.

use serde::{Deserialize, Serialize};

use crate::Missing;
use crate::builder::setters;

/// How much each neighbour counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Weights {
    /// All alike.
    Uniform,
    /// By the inverse of its distance. Neighbours at distance zero, if any, count alone.
    Distance,
}

/// How distance is measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// The root of the summed squared differences.
    Euclidean,
    /// The summed absolute differences.
    Manhattan,
    /// One less the cosine of the angle between two rows. A row of zeros is at 1 from every row.
    Cosine,
}

/// How neighbours are found. It changes the speed alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Algorithm {
    /// Tries a k-d tree on a few rows, and keeps it if it is the faster.
    Auto,
    /// Screens every row in 16-bit integers, and confirms the survivors in float64.
    Brute,
    /// A k-d tree, which suits few dimensions.
    KdTree,
}

/// The parameters of a nearest-neighbour model, for classes or for a numeric target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NeighborsParams {
    /// The neighbours that vote, along with any that are tied with the last of them.
    pub n_neighbors: usize,
    /// How much each counts.
    pub weights: Weights,
    /// How distance is measured.
    pub metric: Metric,
    /// Whether numeric columns are divided by their standard deviations in the training rows.
    pub standardize: bool,
    /// How neighbours are found.
    pub algorithm: Algorithm,
    /// What to do about missing values and unseen levels.
    #[serde(default)]
    pub missing: Missing,
}

impl Default for NeighborsParams {
    fn default() -> Self {
        Self {
            n_neighbors: 5,
            weights: Weights::Uniform,
            metric: Metric::Euclidean,
            standardize: false,
            algorithm: Algorithm::Auto,
            missing: Missing::Error,
        }
    }
}

impl NeighborsParams {
    /// Five neighbours, counted alike, by Euclidean distance.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        n_neighbors: usize, weights: Weights, metric: Metric, standardize: bool,
        algorithm: Algorithm, missing: Missing,
    }
}
