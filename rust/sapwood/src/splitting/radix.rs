//! A stable sort of words by the small key in their high halves.

const DIGIT: u32 = 9;

/// No key is above `max_key`. `spare` is scratch space.
pub(super) fn sort(words: &mut Vec<u64>, spare: &mut Vec<u64>, max_key: i32) {
    let key_bits = 32 - max_key.leading_zeros();
    let passes = key_bits.div_ceil(DIGIT).max(1);
    let digit = key_bits.div_ceil(passes);
    spare.resize(words.len(), 0);
    for pass in 0..passes {
        let bin = |word: u64| {
            (word >> (32 + pass * digit)) as usize & ((1 << digit) - 1) & ((1 << DIGIT) - 1)
        };
        let mut starts = [0u32; 1 << DIGIT];
        words.iter().for_each(|&word| starts[bin(word)] += 1);
        starts[..1 << digit]
            .iter_mut()
            .fold(0, |start, count| start + std::mem::replace(count, start));
        for &word in words.iter() {
            spare[starts[bin(word)] as usize] = word;
            starts[bin(word)] += 1;
        }
        std::mem::swap(words, spare);
    }
}
