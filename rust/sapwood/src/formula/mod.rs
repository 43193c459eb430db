//! R's model formulas, such as `log(wage) ~ education * gender + poly(experience, 2)`.
//!
//! A model that is fitted with a formula keeps its knots and polynomial bases, and predicts from
//! raw columns. `docs/formulas.md` in the repository describes the language.
//!
//! A [`Dataset`](crate::Dataset) holds the predictors, and the values of the left side as its target.
//!
//! ```
//! use sapwood::formula::Formula;
//! use sapwood::ndarray::array;
//! use sapwood::Column;
//!
//! let formula = Formula::parse("log(volume) ~ . - id")?;
//! assert_eq!(formula.used_columns(&["id", "side", "volume"])?.positions, [1]);
//! assert_eq!(formula.response_values(&array![[1.0]], &[Column::number("volume")])?, [0.0]);
//! # Ok::<(), sapwood::Error>(())
//! ```

#![expect(dead_code, reason = "no model reads the bases yet")]

mod arguments;
mod arithmetic;
mod basis;
mod coding;
mod columns;
mod expansion;
mod limits;
mod parsed;
mod parser;
mod polynomial;
mod spline;
mod syntax;
mod variable;

pub use self::columns::UsedColumns;
pub use self::limits::{
    MAX_COEFFICIENTS, MAX_DEGREE, MAX_LENGTH, MAX_NESTING, MAX_ORDER, MAX_SPLINE_DF, MAX_TERMS,
};
pub use self::parsed::Formula;
