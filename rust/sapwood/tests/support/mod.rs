//! Seeded data for the property tests.

use proptest::test_runner::{Config, RngSeed};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use sapwood::{Control, InstructionSet};

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 16,
        ..Config::default()
    }
}

/// A control for each instruction set that this processor has.
pub fn controls() -> impl Iterator<Item = Control> {
    InstructionSet::available().into_iter().map(|set| Control::new().with_instruction_set(set))
}

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.unit() * bound as f64) as usize
    }

    /// A column of one of the shapes that trouble fast searches.
    pub fn column(&mut self, n_rows: usize) -> Vec<f64> {
        let shape = self.below(9);
        let value = |row: usize| match shape {
            0 => self.unit(),
            1 => self.below(3) as f64,
            2 => self.below(40) as f64 / 10.0,
            3 => 0.1,
            4 => 1.7e9 + self.below(500) as f64,
            5 => (self.unit() - 0.5) * 1e-12,
            6 => self.unit() * f64::from(self.below(8) == 0),
            7 => (self.unit() - 0.5).recip().powi(3),
            _ => row as f64,
        };
        (0..n_rows).map(value).collect()
    }
}
