//! The stream of NumPy's `default_rng(seed)`. Users publish the seeds of their splits, so the rows
//! that a seed picks must stay the same.

/// PCG64, with NumPy's ways of seeding it and of drawing from it.
#[derive(Clone, Debug)]
pub(super) struct Draws {
    state: u128,
    increment: u128,
    /// The unused half of the last 64 bits.
    spare: Option<u32>,
}

/// A hash whose key changes with each use, as `SeedSequence` has it.
fn hasher(mut key: u32, multiplier: u32) -> impl FnMut(u32) -> u32 {
    move |word| {
        let word = word ^ key;
        key = key.wrapping_mul(multiplier);
        fold(word.wrapping_mul(key))
    }
}

fn fold(word: u32) -> u32 {
    word ^ (word >> 16)
}

impl Draws {
    pub(super) fn new(seed: u64) -> Self {
        let mut hash = hasher(0x43b0_d7e5, 0x931e_8875);
        let mut pool = [seed as u32, (seed >> 32) as u32, 0, 0].map(&mut hash);
        for source in 0..4 {
            for target in (0..4).filter(|&target| target != source) {
                let other = hash(pool[source]).wrapping_mul(0x4973_f715);
                pool[target] = fold(pool[target].wrapping_mul(0xca01_f9dd).wrapping_sub(other));
            }
        }
        let mut hash = hasher(0x8b51_f9dd, 0x58f3_8ded);
        let mut next_wide = || {
            let [a, b, c, d] = pool.map(&mut hash).map(u128::from);
            b << 96 | a << 64 | d << 32 | c
        };
        let (start, increment) = (next_wide(), next_wide() << 1 | 1);
        let mut draws = Self { state: start.wrapping_add(increment), increment, spare: None };
        draws.bits();
        draws
    }

    fn bits(&mut self) -> u64 {
        const MULTIPLIER: u128 = 0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645;
        self.state = self.state.wrapping_mul(MULTIPLIER).wrapping_add(self.increment);
        ((self.state >> 64) as u64 ^ self.state as u64).rotate_right((self.state >> 122) as u32)
    }

    fn half(&mut self) -> u32 {
        self.spare.take().unwrap_or_else(|| {
            let bits = self.bits();
            self.spare = Some((bits >> 32) as u32);
            bits as u32
        })
    }

    /// Uniform on `[0, 1)`.
    pub(super) fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform on `0..bound`, by Lemire's method.
    pub(super) fn below(&mut self, bound: u32) -> u32 {
        loop {
            let product = u64::from(self.half()) * u64::from(bound);
            if product as u32 >= bound.wrapping_neg() % bound {
                return (product >> 32) as u32;
            }
        }
    }

    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len() as u32).rev() {
            let mask = u32::MAX >> last.leading_zeros();
            let other = std::iter::repeat_with(|| self.half() & mask).find(|&other| other <= last);
            items.swap(last as usize, other.unwrap_or(last) as usize);
        }
    }
}
