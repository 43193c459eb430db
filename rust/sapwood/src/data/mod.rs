//! Tables as models see them: numbers, a schema that says what they mean, and a target.

mod check;
mod compressed;
mod copies;
mod dataset;
mod features;
mod fingerprint;
mod folds;
mod notation;
mod picked;
mod roles;
mod schema;
mod sparse;
mod spill;
mod texts;
mod value;

pub(crate) use check::MissingValues;
pub(crate) use compressed::Compressed;
pub(crate) use dataset::Target;
pub use dataset::{ClassWeight, Dataset};
pub use features::Features;
pub(crate) use fingerprint::Fingerprint;
pub use folds::{Dealer, Folds};
pub(crate) use folds::{Division, Fold};
pub use notation::Notation;
pub use roles::ColumnRef;
pub(crate) use roles::Offset;
pub use schema::{Column, ColumnKind, Schema, UNSEEN};
pub(crate) use sparse::Sparse;
pub use sparse::SparseIndex;
pub use spill::{ColumnValues, Spill, SpilledColumn};
pub use texts::{TextColumn, TextUse, Texts};
pub use value::Value;

/// The most rows that a model can be fitted on.
pub const MAX_ROWS: usize = 1_000_000_000;
/// The most columns.
pub const MAX_COLUMNS: usize = 8_000_000;
/// The most classes.
pub const MAX_CLASSES: usize = 10_000;
/// The most levels of one categorical column.
pub const MAX_LEVELS: usize = 1_000_000;
