//! The linear algebra that linear and Gaussian models share.
//!
//! Threads divide the rows, in ranges that the data's shape alone decides. faer works inside one
//! thread, so results are the same on any number of them.

mod block;
mod block_products;
mod cholesky;
mod column_placer;
mod cross_products;
mod crossing;
mod design;
mod design_matrix;
mod factor;
mod layout;
mod learning;
mod least_squares;
mod matrix;
mod placer;
mod product;
mod qr;
mod terms;

pub(crate) use self::block::Block;
pub(crate) use self::block_products::BlockProducts;
pub(crate) use self::cholesky::Triangle;
pub(crate) use self::cross_products::CrossProducts;
pub(crate) use self::crossing::{Crossing, Occupied};
pub(crate) use self::design::Design;
pub(crate) use self::design_matrix::{Basis, DesignMatrix, Moments, task_rows};
pub(crate) use self::factor::{Factor, Method};
pub(crate) use self::least_squares::{MOST_INFLATION, WeightedRows};
pub(crate) use self::matrix::{cells, cells_mut, large_product, product, view};
pub(crate) use self::product::{Dummies, Multiplier, Product};
pub(crate) use self::qr::ALIASED;
pub(crate) use self::terms::{Coding, Part, Term, Terms};
