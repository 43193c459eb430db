//! Gradients, Hessians and counts as integers, whose sums are the same in any order.

use std::ops::{Add, AddAssign, Sub};

use crate::runtime::exponential::ROUNDER;

const TWO_TO_32: f64 = (1u64 << 32) as f64;
const TWO_TO_52: f64 = (1u64 << 52) as f64;
/// The sizes of all gradients add up to less than this many bits.
const GRADIENT_BITS: u32 = 62;
/// Of the room in a field, the rest is for rounding.
const FILL: f64 = 0.7;
/// The fields of [`CompactSums`] below its gradient.
const COMPACT_COUNT_BITS: u32 = 14;
const COMPACT_HESSIAN_BITS: u32 = 23;
const COMPACT_LOW_BITS: u32 = COMPACT_COUNT_BITS + COMPACT_HESSIAN_BITS;
/// The most rows in one [`CompactSums`].
pub(super) const MAX_COMPACT_ROWS: usize = (1 << COMPACT_COUNT_BITS) - 1;

/// The sums over some rows, or the numbers of one. One vector addition adds all three.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    bytemuck::Pod,
    bytemuck::Zeroable,
    serde::Serialize,
    serde::Deserialize,
)]
#[repr(C, align(16))]
pub(super) struct Sums {
    pub(super) gradient: i64,
    /// The Hessian, above the [`Units::count_bits`] that count the rows.
    pub(super) packed: u64,
}

impl Add for Sums {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            gradient: self.gradient.wrapping_add(other.gradient),
            packed: self.packed.wrapping_add(other.packed),
        }
    }
}

impl Sub for Sums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            gradient: self.gradient.wrapping_sub(other.gradient),
            packed: self.packed.wrapping_sub(other.packed),
        }
    }
}

impl AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sums {
    /// The nearest float. Unlike a cast, this becomes vector code on AVX2.
    #[inline(always)]
    pub(super) fn gradient(self) -> f64 {
        let high_base = TWO_TO_52 * TWO_TO_32;
        let biased = self.gradient as u64 ^ (1 << 63);
        let high = f64::from_bits(high_base.to_bits() | biased >> 32);
        let low = f64::from_bits(TWO_TO_52.to_bits() | biased & 0xffff_ffff);
        (high - (high_base + TWO_TO_32 * TWO_TO_32 / 2.0 + TWO_TO_52)) + low
    }

    /// The same in fewer steps, for one below 2^51 in size. All sums in compact units are.
    #[inline(always)]
    pub(super) fn small_gradient(self) -> f64 {
        f64::from_bits(ROUNDER.to_bits().wrapping_add_signed(self.gradient)) - ROUNDER
    }
}

/// The same three numbers in one word, which is added in two thirds of the time. Rows have a few
/// hundred units each: enough to choose splits, but not for the values of leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct CompactSums(pub(super) i64);

/// The sum and the greatest of some numbers that are not negative.
#[derive(Clone, Copy, Default)]
pub(super) struct Magnitude {
    pub(super) sum: f64,
    pub(super) max: f64,
}

/// What floats are multiplied by before they are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Units {
    pub(super) per_gradient: f64,
    pub(super) per_hessian: f64,
    /// At least 12, so that a Hessian's sum is exact as a float.
    count_bits: u32,
    pub(super) are_compact: bool,
}

impl Units {
    /// The finest powers of two in which all of `n_rows` can be summed.
    pub(super) fn fine(n_rows: usize, gradients: Magnitude, hessians: Magnitude) -> Self {
        let count_bits = (n_rows.ilog2() + 1).max(12);
        let fit = |sum: f64, bits: u32| {
            libm::scalbn(1.0, (bits as i32 - libm::frexp(sum / FILL).1).min(1000))
        };
        Self {
            per_gradient: fit(gradients.sum, GRADIENT_BITS),
            per_hessian: fit(hessians.sum, 64 - count_bits),
            count_bits,
            are_compact: false,
        }
    }

    /// The finest units in which any [`MAX_COMPACT_ROWS`] fit one [`CompactSums`].
    pub(super) fn compact(self, gradients: Magnitude, hessians: Magnitude) -> Self {
        let fit = |own: Magnitude, bits: u32| {
            let room = ((1 << bits) - 2 * MAX_COMPACT_ROWS) as f64;
            // A whole number of units in the greatest, so that equal Hessians lose nothing.
            (room / (own.sum / own.max).min(MAX_COMPACT_ROWS as f64)).floor() / own.max
        };
        Self {
            per_gradient: fit(gradients, 63 - COMPACT_LOW_BITS),
            per_hessian: fit(hessians, COMPACT_HESSIAN_BITS),
            are_compact: true,
            ..self
        }
    }

    /// As [`Self::round`], in compact units.
    #[inline(always)]
    pub(super) fn round_compact(self, gradient: f64, hessian: f64) -> CompactSums {
        let gradient = (gradient * self.per_gradient + ROUNDER).to_bits();
        let low = self.rounded_hessian(hessian) << COMPACT_COUNT_BITS | 1;
        CompactSums((gradient << COMPACT_LOW_BITS | if hessian > 0.0 { low } else { 0 }) as i64)
    }

    #[inline(always)]
    pub(super) fn widen(self, CompactSums(bits): CompactSums) -> Sums {
        let field = |shift: u32, width: u32| (bits as u64 >> shift) & ((1 << width) - 1);
        let hessian = field(COMPACT_COUNT_BITS, COMPACT_HESSIAN_BITS);
        Sums {
            gradient: bits >> COMPACT_LOW_BITS,
            packed: hessian << self.count_bits | field(0, COMPACT_COUNT_BITS),
        }
    }

    /// At least one unit, so that no sum is zero. The top 12 bits are for the caller to shift out.
    #[inline(always)]
    fn rounded_hessian(self, hessian: f64) -> u64 {
        let scaled = hessian * self.per_hessian;
        (if scaled > 1.0 { scaled } else { 1.0 } + TWO_TO_52).to_bits()
    }

    /// One row's numbers. A row with no Hessian does not count.
    #[inline(always)]
    pub(super) fn round(self, gradient: f64, hessian: f64) -> Sums {
        // In two halves, since the rounder holds only 51 bits.
        let scaled = gradient * self.per_gradient;
        let high = scaled * (1.0 / TWO_TO_32) + ROUNDER;
        let low = scaled - (high - ROUNDER) * TWO_TO_32 + ROUNDER;
        let gradient =
            (high.to_bits() << 32).wrapping_add(low.to_bits().wrapping_sub(ROUNDER.to_bits()));
        let packed = self.rounded_hessian(hessian) << self.count_bits | 1;
        Sums { gradient: gradient as i64, packed: if hessian > 0.0 { packed } else { 0 } }
    }

    /// In these units.
    #[inline(always)]
    pub(super) fn hessian(self, sums: Sums) -> f64 {
        f64::from_bits(TWO_TO_52.to_bits() | sums.packed >> self.count_bits) - TWO_TO_52
    }

    #[inline(always)]
    pub(super) fn count(self, sums: Sums) -> i64 {
        (sums.packed & ((1 << self.count_bits) - 1)) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MAX_ROWS;

    #[test]
    fn gradients_keep_all_their_bits() {
        let units =
            Units { per_gradient: 1.0, per_hessian: 1.0, count_bits: 12, are_compact: false };
        for gradient in [0, 1, -1, 1 << 31, -(1 << 31) - 1, 3 << 60, -(1 << 61) + 512, 12_345 << 40]
        {
            let sums = units.round(gradient as f64, 2.4);
            assert_eq!((sums.gradient, sums.gradient()), (gradient, gradient as f64));
            assert_eq!((units.hessian(sums), units.count(sums)), (2.0, 1));
        }
    }

    #[test]
    fn the_most_compact_rows_of_the_greatest_size_fit() {
        let (n_rows, all) = (MAX_COMPACT_ROWS as i64, |max: f64| Magnitude { sum: 1e6 * max, max });
        let units = Units::fine(1_000_000, all(3.0), all(0.25)).compact(all(3.0), all(0.25));
        for gradient in [-3.0, 3.0] {
            let sums = units.widen(CompactSums(units.round_compact(gradient, 0.25).0 * n_rows));
            assert_eq!(units.count(sums), n_rows);
            assert!((sums.gradient() / units.per_gradient / n_rows as f64 - gradient).abs() < 1e-9);
            assert_eq!(units.hessian(sums) / units.per_hessian, 0.25 * n_rows as f64);
        }
    }

    #[test]
    fn the_most_rows_do_not_overflow_or_vanish_beside_an_outlier() {
        let n_rows = MAX_ROWS as f64;
        let units = Units::fine(
            MAX_ROWS,
            Magnitude { sum: 0.3 * n_rows + 1e9, max: 1e9 },
            Magnitude { sum: 0.21 * n_rows, max: 0.21 },
        );
        let row = units.round(-0.3, 0.21);
        let all = Sums {
            gradient: row.gradient.checked_mul(MAX_ROWS as i64).unwrap(),
            packed: row.packed.checked_mul(MAX_ROWS as u64).unwrap(),
        };
        assert_eq!(units.count(all), MAX_ROWS as i64);
        assert!((all.gradient() / units.per_gradient / n_rows + 0.3).abs() < 1e-8);
        assert!((units.hessian(all) / units.per_hessian / n_rows / 0.21 - 1.0).abs() < 0.1);
    }
}
