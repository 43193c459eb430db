//! The three fitted models, their parameters, and the steps from a table to a fit.

mod deferred;
mod empty_cells;
mod estimates;
pub(super) mod fitting;
pub(super) mod glm;
mod glm_fit;
pub(super) mod inputs;
pub(super) mod logistic;
mod logistic_fit;
pub(super) mod options;
pub(super) mod path;
pub(super) mod penalty;
pub(super) mod predictor;
pub(super) mod regression;
mod regression_fit;
