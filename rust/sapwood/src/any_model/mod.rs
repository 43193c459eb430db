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
use crate::generative::{Discriminant, NaiveBayes};
use crate::linear::{Glm, Linear, Logistic};
use crate::neighbors::Neighbors;
use crate::tree::DecisionTree;
use crate::{Control, Features, Predict, Result, Schema};

macro_rules! any_model {
    ($($kind:ident),*) => {
        /// A fitted model of any kind: what is saved and loaded. Make one with `.into()`.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Model {
            $(
                #[doc = concat!("A [`", stringify!($kind), "`].")]
                $kind($kind),
            )*
        }

        $(impl From<$kind> for Model {
            fn from(model: $kind) -> Self {
                Self::$kind(model)
            }
        })*

        impl Predict for Model {
            fn schema(&self) -> &Schema {
                match self {
                    $(Self::$kind(model) => model.schema(),)*
                }
            }

            fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
                match self {
                    $(Self::$kind(model) => model.predict_with(x, control),)*
                }
            }

            fn decide(&self, probabilities: &[f64]) -> usize {
                match self {
                    $(Self::$kind(model) => model.decide(probabilities),)*
                }
            }
        }

        impl Model {
            /// Checks all that the prediction kernels take on trust.
            pub(crate) fn validate(&mut self) -> Result<()> {
                match self {
                    $(Self::$kind(model) => model.validate(),)*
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
    Neighbors,
    Linear,
    Logistic,
    Glm,
    NaiveBayes,
    Discriminant
);
