//! A fitted model of any family, and the models that wrap one.

mod calibrated;
mod calibration;
mod with_formula;

use ndarray::Array2;

pub use self::calibrated::Calibrated;
pub use self::calibration::{Curve, Threshold};
pub use self::with_formula::{FormulaParams, WithFormula};
use crate::boosting::Boosting;
use crate::forest::Forest;
#[cfg(feature = "algebra")]
use crate::generative::{Discriminant, NaiveBayes};
#[cfg(feature = "algebra")]
use crate::linear::{Glm, Linear, Logistic};
#[cfg(feature = "algebra")]
use crate::neighbors::Neighbors;
use crate::tree::DecisionTree;
use crate::{Control, Features, Predict, Result, Schema};

macro_rules! any_model {
    ($($(#[$gate:meta])? $kind:ident),*) => {
        /// A fitted model of any kind: what is saved and loaded. Make one with `.into()`.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "models are few, and users match on them")]
        pub enum Model {
            $(
                $(#[$gate])?
                #[doc = concat!("A [`", stringify!($kind), "`].")]
                $kind($kind),
            )*
        }

        $($(#[$gate])? impl From<$kind> for Model {
            fn from(model: $kind) -> Self {
                Self::$kind(model)
            }
        })*

        impl Predict for Model {
            fn schema(&self) -> &Schema {
                match self {
                    $($(#[$gate])? Self::$kind(model) => model.schema(),)*
                }
            }

            fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
                match self {
                    $($(#[$gate])? Self::$kind(model) => model.predict_with(x, control),)*
                }
            }

            fn decide(&self, probabilities: &[f64]) -> usize {
                match self {
                    $($(#[$gate])? Self::$kind(model) => model.decide(probabilities),)*
                }
            }
        }

        impl Model {
            /// Checks all that the prediction kernels take on trust.
            pub(crate) fn validate(&mut self) -> Result<()> {
                match self {
                    $($(#[$gate])? Self::$kind(model) => model.validate(),)*
                }
            }
        }
    };
}

any_model!(
    Calibrated,
    WithFormula,
    Forest,
    Boosting,
    DecisionTree,
    #[cfg(feature = "algebra")]
    Neighbors,
    #[cfg(feature = "algebra")]
    Linear,
    #[cfg(feature = "algebra")]
    Logistic,
    #[cfg(feature = "algebra")]
    Glm,
    #[cfg(feature = "algebra")]
    NaiveBayes,
    #[cfg(feature = "algebra")]
    Discriminant
);
