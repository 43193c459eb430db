//! The distributions of a target, and the links from its mean to the linear predictor.
//!
//! Each is one type. A [`Law`] pairs a distribution with a link, and a [`Response`] adds the rows'
//! targets: solvers know only its methods.

mod binomial;
mod distribution;
mod family;
mod gamma;
mod gaussian;
mod law;
mod link;
mod multinomial;
mod negative_binomial;
mod null_fit;
mod poisson;
mod response;
mod tweedie;

pub(crate) use self::distribution::{Curvatures, Derivatives, Sample};
pub use self::family::Family;
pub(crate) use self::law::Law;
pub use self::link::Link;
pub(crate) use self::negative_binomial::{Theta, estimate_theta};
pub(crate) use self::null_fit::NullFit;
pub(crate) use self::response::{LossShape, Response};
