//! The lasso, the elastic net and a ridge's path, by coordinate descent along a path of penalties.
//!
//! At each penalty, the strong rule picks the coefficients that may move. Newton's method minimises
//! over those, each step by coordinate descent on a quadratic model. The gradient of every other
//! coefficient is then checked, and any that should move joins them.

mod columns;
mod cross_validation;
mod descent;
mod fit;
mod grid;
mod quadratic;
mod screen;
mod solver;
mod training;

pub(crate) use fit::fit;
