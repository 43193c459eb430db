//! Python's objects as cells.

use numpy::ndarray::ArrayView1;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use rustc_hash::FxHashMap;
use sapwood::Cell;
use sapwood::input::{Chunk, days_from_parts};

/// The cell that an object is. A time also gives `zone` the name of its own, if it has one.
pub fn cell_of<'a>(object: &'a Bound<'_, PyAny>, zone: &mut Option<String>) -> PyResult<Cell<'a>> {
    match object.cast_exact::<PyString>() {
        Ok(text) => Ok(text.to_str()?.into()),
        Err(_) => owned_cell(object, zone),
    }
}

fn owned_cell(object: &Bound<'_, PyAny>, zone: &mut Option<String>) -> PyResult<Cell<'static>> {
    static PLAIN_CELL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if let Some(cell) = built_in(object) {
        return Ok(cell);
    }
    let plain =
        PLAIN_CELL.import(object.py(), "sapwood._input.cells", "plain_cell")?.call1((object,))?;
    if let Some(cell) = built_in(&plain) {
        return Ok(cell);
    }
    if let Ok(text) = plain.cast::<PyString>() {
        return Ok(text.to_str()?.to_owned().into());
    }
    let (is_duration, whole_days, nanoseconds, own): (bool, i64, i64, Option<String>) =
        plain.extract()?;
    let days = days_from_parts(whole_days, nanoseconds);
    let Some(own) = own else {
        return Ok(if is_duration { Cell::duration(days) } else { Cell::date(days) });
    };
    // Times from several zones have only UTC in common.
    *zone =
        Some(if zone.as_ref().is_none_or(|known| *known == own) { own } else { "UTC".to_owned() });
    Ok(Cell::zoned_time(days))
}

/// None, a float, a boolean, or an integer of up to 64 bits.
fn built_in(object: &Bound<'_, PyAny>) -> Option<Cell<'static>> {
    if let Ok(number) = object.cast::<PyFloat>() {
        Some(number.value().into())
    } else if let Ok(integer) = object.cast_exact::<PyInt>() {
        let unsigned = |_| integer.extract::<u64>().map(Cell::from);
        integer.extract::<i64>().map(Cell::from).or_else(unsigned).ok()
    } else if let Ok(flag) = object.cast_exact::<PyBool>() {
        Some(flag.is_true().into())
    } else {
        object.is_none().then_some(Cell::MISSING)
    }
}

/// A column of objects, with each distinct text once, and the zone of its times.
pub fn chunk_of(
    py: Python<'_>,
    objects: ArrayView1<'_, Py<PyAny>>,
) -> PyResult<(Chunk<'static>, Option<String>)> {
    const MAX_RECENT: usize = 4096;
    const ROWS_BETWEEN_CHECKS: usize = 1 << 16;
    // Readers of files make one object for each distinct text, so most cells are known by their
    // address. A slot holds its object, so that no other can take that address.
    let n_slots = (objects.len() / 8).next_power_of_two().min(MAX_RECENT);
    let mut recent: Vec<Option<(Bound<'_, PyAny>, u32)>> = vec![None; n_slots];
    let mut texts: FxHashMap<Box<str>, u32> = FxHashMap::default();
    let (mut cells, mut zone) = (Vec::<Cell<'static>>::new(), None);
    let mut codes = Vec::with_capacity(objects.len());
    for (row, object) in objects.iter().enumerate() {
        if row % ROWS_BETWEEN_CHECKS == 0 {
            py.check_signals()?;
        }
        let hash = (object.as_ptr() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40;
        let slot = &mut recent[hash as usize & (n_slots - 1)];
        if let Some((known, code)) = slot
            && known.as_ptr() == object.as_ptr()
        {
            codes.push(*code);
            continue;
        }
        let (object, next) = (object.bind(py).clone(), cells.len() as u32);
        let code = if let Ok(text) = object.cast_exact::<PyString>() {
            let text = text.to_str()?;
            texts.get(text).copied().unwrap_or_else(|| {
                texts.insert(text.into(), next);
                cells.push(text.to_owned().into());
                next
            })
        } else {
            cells.push(owned_cell(&object, &mut zone)?);
            next
        };
        *slot = Some((object, code));
        codes.push(code);
    }
    Ok((Chunk::coded(codes, Chunk::cells(cells)), zone))
}
