//! What follows a fit: covariances, tests of whole terms, variance inflation and diagnostics.

mod diagnostics;
mod inflation;
mod model;
mod nested;
pub(super) mod sandwich;
pub(super) mod uncertainty;

pub use self::diagnostics::Diagnostics;
pub use self::inflation::Inflation;
pub use self::model::Analysis;
pub use self::nested::{TermTest, Test};
