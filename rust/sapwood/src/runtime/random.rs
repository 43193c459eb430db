//! Random streams that are the same on every platform and in every thread order.

use std::hash::{BuildHasher, RandomState};

use rand_xoshiro::rand_core::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The seed that the user gave, or a fresh one.
pub(crate) fn seed_or_entropy(random_state: Option<u64>) -> u64 {
    random_state.unwrap_or_else(|| RandomState::new().hash_one(0))
}

/// The seed of sub-stream `index`: a hash of both numbers.
#[inline]
pub(crate) fn derive(seed: u64, index: u64) -> u64 {
    let mixed = SplitMix64::seed_from_u64(seed).next_u64();
    SplitMix64::seed_from_u64(mixed ^ index).next_u64()
}

/// Draws by stated arithmetic, so that no library update can change a seeded model.
pub(crate) struct Stream<R = Xoshiro256PlusPlus>(R);

impl Stream {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }
}

impl Stream<SplitMix64> {
    /// A stream that costs nothing to start, for the few draws of one tree node.
    #[inline]
    pub(crate) fn short(seed: u64) -> Self {
        Self(SplitMix64::seed_from_u64(seed))
    }
}

impl<R: Rng> Stream<R> {
    #[inline]
    pub(crate) fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform on `0..bound`, with a bias below `bound / 2^64`.
    #[inline]
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.bits()) * bound as u128) >> 64) as usize
    }

    /// Uniform on `[0, 1)`.
    #[inline]
    pub(crate) fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

/// A draw for each row that is a hash of the row, so that any thread can make it. Loops over rows
/// become vector code.
#[derive(Clone, Copy)]
pub(crate) struct RowDraw([u32; 2]);

impl RowDraw {
    pub(crate) fn new(seed: u64) -> Self {
        Self([0, 1].map(|index| derive(seed, index) as u32))
    }

    /// Uniform on `[0, 1)`, in steps of 2^-31.
    #[inline(always)]
    pub(crate) fn unit(self, row: u32) -> f64 {
        let mut bits = (row ^ self.0[0]).wrapping_mul(0x9e37_79b1);
        bits = (bits ^ bits >> 16).wrapping_add(self.0[1]).wrapping_mul(0x85eb_ca6b);
        bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
        f64::from(((bits ^ bits >> 16) >> 1) as i32) * (1.0 / 2_147_483_648.0)
    }
}
