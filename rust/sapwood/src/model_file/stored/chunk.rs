//! The encodings of one chunk of an array. Every one is exact.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::error::{damaged, sound};

/// The numbers in each chunk but the last. Chunks let saving stream, and lift MessagePack's limit
/// of 4 GB on a byte string.
pub(super) const CHUNK: usize = 1 << 16;

/// The first byte of a chunk.
mod encoding {
    pub(super) const BYTES: u8 = 0;
    /// As [`pack`](super::pack) writes them.
    pub(super) const PACKED: u8 = 1;
    pub(super) const FLOAT32: u8 = 2;
    pub(super) const FLOAT64: u8 = 3;
    /// A position in a palette for each number, packed; then the palette, as another chunk.
    pub(super) const PALETTE: u8 = 4;
    /// As `PALETTE` for the top bytes of each number, with its low bytes between the two.
    pub(super) const TOP_PALETTE: u8 = 5;
}

/// Above these, a float64 has its sign, its exponent and four more bits, which take few values.
const LOW_BYTES: usize = 6;

/// The narrowest of the encodings that need no search.
pub(super) fn encode(values: &[f64]) -> Vec<u8> {
    // Bits are compared, so that -0.0 and NaN come back as they were.
    let all_survive = |convert: fn(f64) -> f64| {
        values.iter().all(|&value| convert(value).to_bits() == value.to_bits())
    };
    let mut chunk = Vec::new();
    if all_survive(|value| f64::from(value as u32)) {
        let integers: Vec<u32> = values.iter().map(|&value| value as u32).collect();
        let width = bit_width(&integers);
        if width <= 8 && integers.len() <= packed_len(integers.len(), width) {
            chunk.push(encoding::BYTES);
            chunk.extend(integers.iter().map(|&integer| integer as u8));
        } else {
            chunk.push(encoding::PACKED);
            pack(&integers, &mut chunk);
        }
    } else if all_survive(|value| f64::from(value as f32)) {
        chunk.push(encoding::FLOAT32);
        chunk.extend(values.iter().flat_map(|&value| (value as f32).to_le_bytes()));
    } else {
        chunk.push(encoding::FLOAT64);
        chunk.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    chunk
}

/// The shortest encoding of all, for arrays in which values or their sizes repeat.
pub(super) fn compress(values: &[f64]) -> Vec<u8> {
    let plain = encode(values);
    let whole = with_palette(values, encoding::PALETTE, 0);
    let is_wide = whole.as_ref().unwrap_or(&plain).len() > LOW_BYTES * values.len();
    let top = is_wide.then(|| with_palette(values, encoding::TOP_PALETTE, LOW_BYTES)).flatten();
    let shorter =
        |best: Vec<u8>, other: Vec<u8>| if other.len() < best.len() { other } else { best };
    whole.into_iter().chain(top).fold(plain, shorter)
}

/// `None` if over half of the numbers need an entry of their own.
fn with_palette(values: &[f64], encoding: u8, low_bytes: usize) -> Option<Vec<u8>> {
    let top = u64::MAX << (8 * low_bytes);
    let mut known = FxHashMap::default();
    let mut palette = Vec::new();
    let mut positions = Vec::with_capacity(values.len());
    for value in values {
        let bits = value.to_bits() & top;
        positions.push(*known.entry(hash_key(bits)).or_insert_with(|| {
            palette.push(f64::from_bits(bits));
            palette.len() as u32 - 1
        }));
        if palette.len() > values.len() / 2 {
            return None;
        }
    }
    let mut chunk = vec![encoding];
    pack(&positions, &mut chunk);
    if low_bytes > 0 {
        values.iter().for_each(|value| chunk.extend(&value.to_le_bytes()[..LOW_BYTES]));
    }
    chunk.extend(encode(&palette));
    Some(chunk)
}

/// A one-to-one key for the bits of a float. The hash multiplies, so it would lose the differences
/// of round numbers, which are all in their top bits.
pub(super) fn hash_key(bits: u64) -> u64 {
    bits ^ (bits >> 32)
}

/// Appends a chunk's numbers to `values`.
pub(super) fn decode(chunk: &[u8], values: &mut Vec<f64>) -> Result<()> {
    let [encoding @ (encoding::PALETTE | encoding::TOP_PALETTE), rest @ ..] = chunk else {
        return decode_plain(chunk, values);
    };
    let (positions, rest) = unpack(rest)?;
    let n_low = if *encoding == encoding::TOP_PALETTE { LOW_BYTES * positions.len() } else { 0 };
    let (low, rest) = rest.split_at_checked(n_low).ok_or_else(|| damaged("array"))?;
    let mut palette = Vec::new();
    decode_plain(rest, &mut palette)?;
    sound(positions.iter().all(|&position| (position as usize) < palette.len()), "array")?;
    let first = values.len();
    values.extend(positions.iter().map(|&position| palette[position as usize]));
    for (value, low) in values[first..].iter_mut().zip(low.as_chunks::<LOW_BYTES>().0) {
        let mut bytes = value.to_le_bytes();
        bytes[..LOW_BYTES].copy_from_slice(low);
        *value = f64::from_le_bytes(bytes);
    }
    Ok(())
}

fn decode_plain(chunk: &[u8], values: &mut Vec<f64>) -> Result<()> {
    sound(chunk.len() <= 1 + 8 * CHUNK, "array")?;
    match chunk {
        [encoding::BYTES, bytes @ ..] => values.extend(bytes.iter().copied().map(f64::from)),
        [encoding::PACKED, bytes @ ..] => {
            values.extend(unpack(bytes)?.0.into_iter().map(f64::from))
        }
        [encoding::FLOAT32, bytes @ ..] => {
            let floats = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            values.extend(floats.map(f64::from));
        }
        [encoding::FLOAT64, bytes @ ..] => {
            values.extend(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)));
        }
        _ => return Err(damaged("array")),
    }
    Ok(())
}

/// At least 1, so that a file cannot ask for far more memory than its own size.
fn bit_width(integers: &[u32]) -> usize {
    integers.iter().fold(1, |all, integer| all | integer).ilog2() as usize + 1
}

fn packed_len(count: usize, width: usize) -> usize {
    3 + (count * width).div_ceil(8)
}

/// Appends the width in bits, the count less one in two bytes, and the integers, low bits first.
fn pack(integers: &[u32], chunk: &mut Vec<u8>) {
    let width = bit_width(integers);
    let end = chunk.len() + packed_len(integers.len(), width);
    chunk.reserve(end + 4 - chunk.len());
    chunk.push(width as u8);
    chunk.extend(((integers.len() - 1) as u16).to_le_bytes());
    let mut pending = 0u64;
    let mut n_pending = 0;
    for &integer in integers {
        pending |= u64::from(integer) << n_pending;
        n_pending += width;
        if n_pending >= 32 {
            chunk.extend((pending as u32).to_le_bytes());
            pending >>= 32;
            n_pending -= 32;
        }
    }
    chunk.extend((pending as u32).to_le_bytes());
    chunk.truncate(end);
}

/// The integers that [`pack`] wrote, and the bytes after them.
fn unpack(bytes: &[u8]) -> Result<(Vec<u32>, &[u8])> {
    let &[width @ 1..=32, low, high, ..] = bytes else { return Err(damaged("array")) };
    let width = usize::from(width);
    let count = usize::from(u16::from_le_bytes([low, high])) + 1;
    let (packed, rest) =
        bytes.split_at_checked(packed_len(count, width)).ok_or_else(|| damaged("array"))?;
    // With this, eight bytes can be read wherever an integer begins.
    let padded = [&packed[3..], &[0; 8]].concat();
    let mask = u32::MAX >> (32 - width);
    let integer = |bit: usize| {
        let word = padded[bit / 8..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
        (word >> (bit % 8)) as u32 & mask
    };
    Ok(((0..count).map(|index| integer(index * width)).collect(), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bits for each number, after checking that they come back as they were.
    fn size(encode: fn(&[f64]) -> Vec<u8>, len: usize, value: impl Fn(usize) -> f64) -> usize {
        let values: Vec<f64> = (0..len).map(value).collect();
        let chunk = encode(&values);
        let mut decoded = Vec::new();
        decode(&chunk, &mut decoded).unwrap();
        assert!(decoded.iter().map(|v| v.to_bits()).eq(values.iter().map(|v| v.to_bits())));
        8 * chunk.len() / len
    }

    #[test]
    fn integers_take_the_bits_of_the_largest() {
        for width in 1..=32 {
            let value = |index: usize| (!(index as u64) % (1 << width)) as f64;
            assert_eq!(size(encode, CHUNK, value), width);
            (1..70).for_each(|len| assert!(size(encode, len, value) >= width));
        }
    }

    #[test]
    fn floats_take_the_narrowest_exact_width() {
        for (value, width) in [(-0.0, 32), (0.5, 32), (f64::NAN, 32), (0.1, 64), (1e300, 64)] {
            assert_eq!(size(encode, 1000, |_| value), width);
        }
    }

    #[test]
    fn a_palette_serves_few_values_and_few_sizes() {
        let few = |index: usize| [0.1, -0.0, 0.0, f64::NAN][index % 4];
        let distinct = |index: usize| -1.0 - (index as f64).sin().abs();
        assert_eq!(size(compress, CHUNK, few), 2);
        assert_eq!(size(compress, CHUNK, distinct), 48 + 4);
        for len in 1..70 {
            assert!(size(compress, len, few) <= size(encode, len, few));
            assert!(size(compress, len, distinct) <= size(encode, len, distinct));
        }
    }
}
