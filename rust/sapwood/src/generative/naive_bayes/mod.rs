//! Naive Bayes: columns are independent within each class.

mod gaussians;
mod levels;
mod model;
mod moments;
mod multinomial;
mod params;
mod sparse;

pub(crate) use self::gaussians::Gaussians;
pub(crate) use self::model::Numbers;
pub use self::model::{LevelProbabilities, NaiveBayes};
pub(crate) use self::multinomial::Multinomial;
pub use self::params::{Distribution, NaiveBayesParams};
