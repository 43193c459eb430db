//! What follows a fit: tests of whole terms, variance inflation and diagnostics.

mod diagnostics;
mod inflation;
mod model;
mod nested;

pub use self::diagnostics::Diagnostics;
pub use self::inflation::Inflation;
pub use self::model::Analysis;
pub use self::nested::{TermTest, Test};
