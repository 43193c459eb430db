//! The stable partition of a list of rows, in vectors.

use fearless_simd::{Simd, i32x8, prelude::*};

use crate::InstructionSet;
use crate::runtime::simd::dispatch;
use crate::runtime::vector::{self, Picks, WIDTH};
use crate::splitting::MISSING_KEY;

#[derive(Clone, Copy)]
pub(crate) struct KeyCut {
    /// The keys below it go left. It is not negative.
    pub(crate) key: i32,
    /// Where [`MISSING_KEY`] goes.
    pub(crate) missing_left: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Neighbour {
    pub(super) key: i32,
    pub(super) row: i32,
}

/// The rows nearest to a cut on either side.
pub(crate) struct Sides {
    pub(super) low: Neighbour,
    pub(super) high: Neighbour,
    pub(crate) n_left: usize,
}

/// Moves the rows that go left to the front, keeping the order on both sides. `keys` are beside
/// them, and `right` is scratch space of the same length.
pub(crate) fn partition_rows(
    set: InstructionSet,
    rows: &mut [u32],
    keys: &[i32],
    cut: KeyCut,
    right: &mut [i32],
) -> Sides {
    dispatch!(set, simd => partition(simd, bytemuck::cast_slice_mut(rows), keys, cut, right))
}

#[inline(always)]
fn partition<S: Simd>(
    simd: S,
    rows: &mut [i32],
    keys: &[i32],
    cut: KeyCut,
    right: &mut [i32],
) -> Sides {
    // Without its sign bit, the key of a missing value is above all others.
    const _: () = assert!(MISSING_KEY & i32::MAX == i32::MAX);
    let mask = if cut.missing_left { -1 } else { i32::MAX };
    let (mut low_keys, mut high_keys) =
        (i32x8::splat(simd, i32::MIN), i32x8::splat(simd, i32::MAX));
    let (mut low_rows, mut high_rows) = (low_keys, low_keys);
    let mut n_left = 0;
    let whole = rows.len() - rows.len() % WIDTH;
    for at in vector::starts(whole) {
        let own_keys = vector::load(simd, keys, at) & mask;
        let own_rows = vector::load(simd, rows, at);
        let is_left = own_keys.simd_lt(cut.key);
        let is_low = is_left & own_keys.simd_gt(low_keys);
        let is_high = !is_left & own_keys.simd_lt(high_keys);
        (low_keys, low_rows) =
            (is_low.select(own_keys, low_keys), is_low.select(own_rows, low_rows));
        (high_keys, high_rows) =
            (is_high.select(own_keys, high_keys), is_high.select(own_rows, high_rows));
        let is_left = is_left.to_bitmask();
        vector::store(Picks::new(simd, is_left).of(simd, own_rows), rows, n_left);
        vector::store(Picks::new(simd, !is_left).of(simd, own_rows), right, at - n_left);
        n_left += is_left.count_ones() as usize;
    }
    let mut low = nearest(low_keys, low_rows, low_keys.reduce_max());
    let mut high = nearest(high_keys, high_rows, high_keys.reduce_min());
    for at in whole..rows.len() {
        let own = Neighbour { key: keys[at] & mask, row: rows[at] };
        let is_left = own.key < cut.key;
        low = std::hint::select_unpredictable(is_left & (own.key > low.key), own, low);
        high = std::hint::select_unpredictable(!is_left & (own.key < high.key), own, high);
        (rows[n_left], right[at - n_left]) = (own.row, own.row);
        n_left += usize::from(is_left);
    }
    let n_right = rows.len() - n_left;
    rows[n_left..].copy_from_slice(&right[..n_right]);
    Sides { low, high, n_left }
}

#[inline(always)]
fn nearest<S: Simd>(keys: i32x8<S>, rows: i32x8<S>, key: i32) -> Neighbour {
    Neighbour { key, row: rows[keys.simd_eq(key).to_bitmask().trailing_zeros() as usize] }
}
