#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
// Some of what the families share serves only those behind the feature.
#![cfg_attr(not(feature = "algebra"), allow(dead_code, unused_imports, unused_macros))]

#[cfg(feature = "algebra")]
mod algebra;
mod amount;
mod any_model;
pub mod boosting;
mod builder;
mod data;
mod error;
#[cfg(feature = "algebra")]
pub mod export;
pub mod forest;
pub mod formula;
#[cfg(feature = "algebra")]
pub mod generative;
mod growing;
pub mod input;
mod level_means;
#[cfg(feature = "algebra")]
pub mod linear;
mod model;
mod model_file;
#[cfg(feature = "algebra")]
pub mod neighbors;
mod numeric;
mod predictor;
mod runtime;
mod splitting;
mod training;
pub mod tree;

#[cfg(feature = "arrow")]
pub use arrow_array;
pub use ndarray;

pub use any_model::{Calibrated, Curve, FormulaParams, Model, Threshold, WithFormula};
pub use data::{
    ClassWeight, Column, ColumnKind, Dataset, Features, Schema, SparseIndex, UNSEEN, Value,
};
pub use data::{ColumnRef, Dealer, Folds, Notation, TextColumn, TextUse, Texts};
pub use data::{ColumnValues, Spill, SpilledColumn};
pub use data::{MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS, MAX_ROWS};
pub use error::{CellError, Error, FalseCategory, Fault, FormulaError, Holds, Place, Result};
pub use input::{Cell, Missing, RecordReader};
pub use model::{Fit, Predict, Prediction};
pub use model_file::FORMAT_VERSION;
pub use predictor::NodeTable;
pub use runtime::meter::{Cost, metered};
pub use runtime::{Control, InstructionSet, Shortcut, replace_file};
