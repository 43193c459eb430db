//! The extension module `sapwood._core`. It converts arrays, releases the GIL and maps errors.

mod array;
mod boosting;
mod boosting_shares;
mod data;
mod error;
mod export;
mod folds;
mod forest;
mod formula;
mod generative;
mod input;
mod job;
mod linear;
mod model;
mod neighbors;
mod spill;
mod tree;

use std::sync::LazyLock;

use pyo3::prelude::*;
use sapwood::InstructionSet;

/// Adds the listed functions to a module.
macro_rules! functions {
    ($module:ident: $($function:path),* $(,)?) => {{
        $($module.add_function(pyo3::wrap_pyfunction!($function, $module)?)?;)*
        pyo3::PyResult::Ok(())
    }};
}
pub(crate) use functions;

/// The instruction set in use, and all that this processor has.
#[pyfunction]
fn instruction_sets() -> (&'static str, Vec<&'static str>) {
    let available = InstructionSet::available().into_iter().map(InstructionSet::name);
    (InstructionSet::default().name(), available.collect())
}

// `job` counts on the GIL to keep `fork` from copying a held lock.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    InstructionSet::from_environment().map_err(error::Failure::from)?;
    LazyLock::force(&job::OPENMP_LIMIT);
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("FORMAT_VERSION", sapwood::FORMAT_VERSION)?;
    module.add("MAX_CLASSES", sapwood::MAX_CLASSES)?;
    module.add("MAX_ROWS", sapwood::MAX_ROWS)?;
    module.add("MAX_COLUMNS", sapwood::MAX_COLUMNS)?;
    functions!(module: instruction_sets, job::thread_count, job::meter, folds::copies, array::crc32)?;
    module.add_class::<folds::Dealer>()?;
    module.add_class::<spill::Spill>()?;
    module.add_class::<spill::SpilledColumn>()?;
    input::register(module)?;
    module.add_class::<job::Pool>()?;
    model::register(module)?;
    formula::register(module)?;
    export::register(module)?;
    forest::register(module)?;
    boosting::register(module)?;
    boosting_shares::register(module)?;
    tree::register(module)?;
    neighbors::register(module)?;
    linear::register(module)?;
    generative::register(module)?;
    Ok(())
}
