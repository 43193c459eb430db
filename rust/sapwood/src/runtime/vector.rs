//! Small helpers for the vector kernels of trees.

use fearless_simd::{Simd, f64x8, i32x8, i32x16, mask32x8, prelude::*};

/// Lanes in a vector. It is fixed, so every instruction set does the same arithmetic.
pub(crate) const WIDTH: usize = 8;
pub(crate) const LANES: [i32; WIDTH] = [0, 1, 2, 3, 4, 5, 6, 7];

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, values: &[i32], at: usize) -> i32x8<S> {
    i32x8::from_slice(simd, &values[at..at + WIDTH])
}

#[inline(always)]
pub(crate) fn store<S: Simd>(vector: i32x8<S>, values: &mut [i32], at: usize) {
    vector.store_slice(&mut values[at..at + WIDTH]);
}

/// The lanes of a vector that a mask picks. It is worked out once, and serves many vectors.
#[derive(Clone, Copy)]
pub(crate) struct Picks<S: Simd>(i32x8<S>);

/// For each mask, its lanes in order and then the others in order.
pub(crate) static PICKED_LANES: [[i32; WIDTH]; 256] = {
    let (mut table, mut index) = ([[0; WIDTH]; 256], 0);
    while index < 256 * WIDTH {
        let (mask, lane) = (index / WIDTH, index % WIDTH);
        let picked_before = (mask % (1 << lane)).count_ones() as usize;
        let is_picked = (mask >> lane) & 1 == 1;
        let place = if is_picked {
            picked_before
        } else {
            mask.count_ones() as usize + lane - picked_before
        };
        table[mask][place] = lane as i32;
        index += 1;
    }
    table
};

impl<S: Simd> Picks<S> {
    #[inline(always)]
    pub(crate) fn new(simd: S, mask: u64) -> Self {
        Self(i32x8::load_array_ref(simd, &PICKED_LANES[usize::from(mask as u8)]))
    }

    /// The picked lanes at the front, and the others after them, both in order.
    #[inline(always)]
    pub(crate) fn of(self, simd: S, values: i32x8<S>) -> i32x8<S> {
        // One instruction, where the portable `compress` takes a dozen.
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = simd.level().as_avx2() {
            return i32x8::load_array(simd, permute(avx2, values.to_array(), self.0.to_array()));
        }
        let values = values.to_array();
        i32x8::from_fn(simd, |lane| values[self.0[lane] as usize % WIDTH])
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn permute(_avx2: Avx2, values: [i32; WIDTH], lanes: [i32; WIDTH]) -> [i32; WIDTH] {
        bytemuck::cast(std::arch::x86_64::_mm256_permutevar8x32_epi32(
            bytemuck::cast(values),
            bytemuck::cast(lanes),
        ))
    }
);

/// The lanes of the vector at `at` that lie before `end`.
#[inline(always)]
pub(crate) fn before<S: Simd>(simd: S, at: usize, end: usize) -> mask32x8<S> {
    i32x8::load_array(simd, LANES).simd_lt((end - at) as i32)
}

/// Where each vector of `n` values starts.
#[inline(always)]
pub(crate) fn starts(n: usize) -> impl Iterator<Item = usize> {
    (0..n.div_ceil(WIDTH)).map(|index| index * WIDTH)
}

#[inline(always)]
pub(crate) fn keep<S: Simd>(mask: mask32x8<S>, values: i32x8<S>) -> i32x8<S> {
    mask.to_vector() & values
}

#[inline(always)]
pub(crate) fn to_f64<S: Simd>(simd: S, values: i32x8<S>) -> f64x8<S> {
    let v = values.to_array();
    f64x8::load_array(
        simd,
        [
            v[0].into(),
            v[1].into(),
            v[2].into(),
            v[3].into(),
            v[4].into(),
            v[5].into(),
            v[6].into(),
            v[7].into(),
        ],
    )
}

/// The nearest whole numbers, for values within the range of `i32`.
#[inline(always)]
pub(crate) fn round<S: Simd>(values: f64x8<S>) -> i32x8<S> {
    // Adding 1.5 * 2^52 leaves the rounded value in the low bits.
    let (first, second) = (values + 6_755_399_441_055_744.0).bitcast::<i32x16<S>>().split();
    first.unzip_low(second)
}

/// Adds the lanes in a stated order.
#[inline(always)]
pub(crate) fn total<S: Simd>(values: f64x8<S>) -> f64 {
    let (low, high) = values.split();
    let (low, high) = (low + high).split();
    let pair = low + high;
    pair[0] + pair[1]
}
