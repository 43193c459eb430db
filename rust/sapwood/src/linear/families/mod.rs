//! The distributions of a target, and the links from its mean to the linear predictor.

mod exponential;
pub(super) mod response;
