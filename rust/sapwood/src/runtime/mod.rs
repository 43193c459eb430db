//! What long work shares: cancellation, progress, instruction sets, memory and random streams.
//!
//! All parallel work runs on the rayon pool of the caller.

mod container;
mod control;
mod exchange;
pub(crate) mod exponential;
pub(crate) mod memory;
pub(crate) mod meter;
pub(crate) mod parallel;
pub(crate) mod random;
mod replace;
mod replay;
pub(crate) mod simd;
pub(crate) mod vector;

pub use control::{Control, Shortcut};
pub use exchange::Link;
pub(crate) use exchange::add_each;
pub use replace::replace_file;
#[cfg(feature = "algebra")]
pub use replay::{Round, Step};
pub use simd::InstructionSet;
