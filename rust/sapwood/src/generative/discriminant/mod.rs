//! Linear and quadratic discriminant analysis: a multivariate normal distribution for each class.

mod axes;
mod bordered;
mod classes;
mod covariance;
mod fit;
mod full;
mod model;
mod params;

pub(crate) use self::covariance::{Bordered, CovarianceMatrix, FittedCovariance};
pub use self::model::Discriminant;
pub use self::params::{Covariance, DiscriminantParams};
