//! What follows a fit: covariances, tests, limits, variance inflation and diagnostics.

mod anova;
mod clusters;
mod combinations;
mod covariance;
mod diagnostics;
mod grid;
mod inflation;
mod model;
mod outer_products;
mod profile;
pub(super) mod reliability;
pub(super) mod sandwich;
mod satterthwaite;
pub(super) mod sketch;
mod terms;
pub(super) mod uncertainty;
mod working;

pub use self::anova::{AnovaRow, Comparison};
pub use self::combinations::{Estimate, MarginalMean};
pub use self::diagnostics::Diagnostics;
pub use self::inflation::Inflation;
pub use self::model::Analysis;
pub use self::reliability::Tail;
pub use self::terms::TermTest;
pub use self::uncertainty::Test;
