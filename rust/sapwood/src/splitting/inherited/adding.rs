//! Adds rows to the buckets of tables. Boosting spends most of its time here.

use fearless_simd::{Simd, f64x4, prelude::*};

use super::codes::Keys;
use super::tables::{Table, Totals};
use crate::runtime::parallel;
use crate::runtime::simd::prefetch;
use crate::training::Response;

/// So many rows' codes and totals stay in the first-level cache, while they go to each table.
const BLOCK: usize = 256;
/// How many rows ahead the codes and the response are fetched.
const FETCH_DISTANCE: usize = 24;
/// So many tables' places, shifts and addresses fit in registers.
const GROUP: usize = 4;

/// `tables` have their codes in one set.
#[inline(always)]
pub(super) fn add_rows<S: Simd>(
    simd: S,
    keys: Keys<'_>,
    responses: &[Response],
    tables: &mut [&mut Table],
    rows: &[u32],
) {
    let home = tables[0].home;
    let (codes, stride) = keys.codes(home).rows();
    let is_sound = |table: &&mut Table| {
        table.home.has_order == home.has_order && table.cells.len() == table.n_cells(keys)
    };
    assert!(tables.iter().all(is_sound) && responses.len() * stride <= codes.len());
    let codes_of = |row: u32| codes.as_ptr().wrapping_add(row as usize * stride);
    let read = |(&row, &later): (&u32, &u32)| {
        prefetch(responses.as_ptr().wrapping_add(later as usize));
        prefetch(codes_of(later).wrapping_add(home.place));
        (codes_of(row), Totals::of(responses[row as usize]))
    };
    // The first group has the most else to do, so it is the short one.
    let (first, others) = tables.split_at_mut((tables.len() - 1) % GROUP + 1);
    let others = others.as_chunks_mut::<GROUP>().0;
    let n_kept = if others.is_empty() { 0 } else { rows.len().min(BLOCK) };
    let mut kept_codes = vec![codes.as_ptr(); n_kept];
    let mut kept_totals = vec![Totals::default(); n_kept];

    // The grower reports a cancellation; one large node must not delay it.
    let blocks = parallel::blocks(0..rows.len(), BLOCK);
    for block in blocks.take_while(|_| keys.training.control.check().is_ok()) {
        let later = &rows[(block.start + FETCH_DISTANCE).min(rows.len() - block.len())..];
        let n_rows = block.len();
        let block = rows[block].iter().zip(later).map(read);
        // SAFETY: each row has a response, and so by the assertion has codes for these tables.
        unsafe {
            if others.is_empty() {
                add_to_few(simd, first, block);
                continue;
            }
            let places = kept_codes.iter_mut().zip(&mut kept_totals);
            let block = block.zip(places).map(|(row, (codes, totals))| {
                (*codes, *totals) = row;
                row
            });
            add_to_few(simd, first, block);
            for group in others.iter_mut() {
                let kept = kept_codes[..n_rows].iter().copied().zip(kept_totals.iter().copied());
                add_to::<S, GROUP>(simd, group, kept);
            }
        }
    }
}

/// As [`add_to`], with the same condition, for up to [`GROUP`] tables.
#[inline(always)]
unsafe fn add_to_few<S: Simd>(
    simd: S,
    tables: &mut [&mut Table],
    rows: impl Iterator<Item = (*const i16, Totals)>,
) {
    // SAFETY: the caller's.
    unsafe {
        match tables.len() {
            1 => add_to::<S, 1>(simd, tables, rows),
            2 => add_to::<S, 2>(simd, tables, rows),
            3 => add_to::<S, 3>(simd, tables, rows),
            _ => add_to::<S, GROUP>(simd, tables, rows),
        }
    }
}

/// Adds each row's totals to `N` tables.
///
/// # Safety
///
/// Each pointer is to a row of the tables' codes, and the tables have all their cells.
#[inline(always)]
unsafe fn add_to<S: Simd, const N: usize>(
    simd: S,
    tables: &mut [&mut Table],
    rows: impl Iterator<Item = (*const i16, Totals)>,
) {
    let targets: [_; N] = std::array::from_fn(|index| {
        let table = &mut tables[index];
        (table.home.place, table.shift, table.cells.as_mut_ptr().wrapping_add(1))
    });
    for (codes, totals) in rows {
        let totals = f64x4::load_array(simd, bytemuck::cast(totals));
        for (place, shift, first_bucket) in targets {
            // SAFETY: by the invariant of `CodedColumns`, a code's bucket is within its table.
            let cell = unsafe {
                let bucket = isize::from(*codes.add(place)) >> shift;
                &mut *first_bucket.offset(bucket).cast::<[f64; 4]>()
            };
            (f64x4::load_array_ref(simd, cell) + totals).store_array(cell);
        }
    }
}
