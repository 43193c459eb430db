//! The ways to find coefficients: least squares, Newton's method, L-BFGS and coordinate descent.

pub(super) mod absorption;
pub(super) mod lasso;
pub(super) mod least_squares;
pub(super) mod likelihood;
pub(super) mod maximum;
mod newton;
pub(super) mod objective;
mod preconditioner;
pub(super) mod problem;
mod quasi_newton;
pub(super) mod restricted;
mod separation;
