//! R's model formulas, such as `log(wage) ~ education * gender + poly(experience, 2)`.
//!
//! A model that is fitted with a formula keeps what its functions learnt, such as knots and means,
//! and predicts from raw columns. `docs/formulas.md` in the repository describes the language.
//!
//! A [`Dataset`](crate::Dataset) holds the predictors, and the values of the left side as its target.
//!
//! ```
//! use sapwood::formula::Formula;
//! use sapwood::linear::LinearParams;
//! use sapwood::ndarray::array;
//! use sapwood::{Column, Dataset, Fit, Predict};
//!
//! let text = "log(volume) ~ log(side)";
//! let (sides, volumes) = (array![[1.0], [2.0], [5.0]], array![[1.0], [8.0], [125.0]]);
//! let target = Formula::parse(text)?.response_values(&volumes, &[Column::number("volume")])?;
//! let data = Dataset::regression(&sides, &target)?.with_columns(vec![Column::number("side")])?;
//! let model = LinearParams::new().formula(text).fit(&data)?;
//! assert!((model.predict(&array![[4.0]])?[0].exp() - 64.0).abs() < 1e-9);
//! # Ok::<(), sapwood::Error>(())
//! ```

mod basis;
mod binder;
mod coding;
mod columns;
mod expansion;
mod frame;
mod functions;
mod levels;
mod limits;
mod operand;
mod operators;
mod parsed;
mod parser;
mod polynomial;
mod response;
mod scope;
mod spline;
mod syntax;
#[cfg(feature = "algebra")]
mod terms;
mod transformation;
mod variable;

pub use self::columns::UsedColumns;
pub(crate) use self::frame::FittedFormula;
pub use self::limits::{
    MAX_COEFFICIENTS, MAX_DEGREE, MAX_LENGTH, MAX_NESTING, MAX_ORDER, MAX_SPLINE_DF, MAX_TERMS,
    MAX_VALUES,
};
pub use self::parsed::{Formula, NO_COLUMN};
pub use self::response::Response;
pub use self::transformation::{Frame, Transformation};
