//! The way in for tables and records: cells of any kinds become a schema and numbers.
//!
//! Python and the command line hand their tables to this module, so a cell is read by the same
//! rules wherever it comes from. With the feature `arrow`, `Table::from_arrow` borrows record
//! batches.
//!
//! ```
//! use sapwood::input::{Series, Table};
//! use sapwood::{Fit, Predict, tree::TreeParams};
//!
//! let mut table = Table::new(vec![
//!     Series::from_cells("colour", [Some("red"), Some("blue"), None, Some("red")]),
//!     Series::from_cells("size", [1.5, 2.0, 2.5, 3.0]),
//!     Series::from_cells("price", [10, 20, 20, 10]),
//! ])?;
//! let price = table.remove("price")?;
//! let params = TreeParams::regressor().min_samples_split(2);
//! let tree = params.fit(&table.learn(params.text_use())?.regression(&price)?)?;
//! assert_eq!(tree.predict(&table.encode(tree.schema())?)?.to_vec(), [10.0, 20.0, 20.0, 10.0]);
//! # Ok::<(), sapwood::Error>(())
//! ```

// A column as it is given.
#[cfg(feature = "arrow")]
mod arrow;
mod cell;
mod chunk;
#[cfg(feature = "arrow")]
mod pandas;
mod series;
mod strings;
mod table;

// What text stands for.
mod dates;
mod text;

// Training: what each column is.
mod inference;
mod levels;
mod review;
mod typing;

// Prediction: each cell as its column's kind.
mod encoding;
mod reader;
mod record;

// What stands in for a missing value.
mod fills;

// Columns that models make from those.
pub(crate) mod derived;

pub use cell::{Cell, days_from_parts};
pub use chunk::{Chunk, Meaning, Numbers};
pub use encoding::{Encoded, EncodedColumn, UnseenLevel};
pub use fills::Missing;
pub(crate) use fills::{Filled, Imputer, Imputing};
#[cfg(feature = "arrow")]
pub use pandas::index_columns;
pub use record::RecordReader;
pub use review::Review;
pub use series::{Declared, Series, Values, is_read_in_parallel};
pub use table::{Predictors, Table};
pub use text::{MISSING_SPELLINGS, folded, parse_number};
pub use typing::{Typed, read_columns};
