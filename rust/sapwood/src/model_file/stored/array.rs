//! Bulk numbers, as byte strings in the narrowest exact encoding.

use std::borrow::Cow;

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::Bytes;

use crate::Result;
use crate::error::{damaged, sound};
use crate::runtime::memory;

/// The numbers in each chunk but the last. Chunks let saving stream, and lift MessagePack's limit
/// of 4 GB on a byte string.
const CHUNK: usize = 1 << 16;

/// The first byte of a chunk.
mod encoding {
    pub(super) const BYTES: u8 = 0;
    /// A count and then the integers, in postcard's variable-length form.
    pub(super) const VARINTS: u8 = 1;
    pub(super) const FLOAT32: u8 = 2;
    pub(super) const FLOAT64: u8 = 3;
}

/// A type that an [`Array`] can hold.
pub(crate) trait Number: Copy + Into<f64> + From<u8> {
    /// Saturates, so that a damaged file gives a wrong number for validation to find.
    fn narrow(value: f64) -> Self;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn narrow(value: f64) -> Self {
                value as Self
            }
        }
    )*};
}
numbers!(u8, u32, f32, f64);

/// Make one with `.into()` from a slice, which is not copied, or from a `Vec`.
#[derive(Clone)]
pub(crate) enum Array<'a, T: Number> {
    Numbers(Cow<'a, [T]>),
    /// As read from a file. Decoding waits for [`Self::restore`], which can run on any thread.
    Chunks(Vec<&'a Bytes>),
}

impl<T: Number> Default for Array<'_, T> {
    fn default() -> Self {
        Self::Chunks(Vec::new())
    }
}

impl<'a, T: Number> From<&'a [T]> for Array<'a, T> {
    fn from(numbers: &'a [T]) -> Self {
        Self::Numbers(numbers.into())
    }
}

impl<'a, T: Number> From<&'a Vec<T>> for Array<'a, T> {
    fn from(numbers: &'a Vec<T>) -> Self {
        Self::Numbers(numbers.into())
    }
}

impl<T: Number> From<Vec<T>> for Array<'_, T> {
    fn from(numbers: Vec<T>) -> Self {
        Self::Numbers(numbers.into())
    }
}

impl<T: Number> Array<'_, T> {
    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.is_empty(),
            Self::Chunks(chunks) => chunks.is_empty(),
        }
    }

    pub(crate) fn restore(self) -> Result<Vec<T>> {
        let chunks = match self {
            Self::Numbers(numbers) => return Ok(numbers.into_owned()),
            Self::Chunks(chunks) => chunks,
        };
        let mut numbers = Vec::new();
        if let [full @ .., _] = &chunks[..]
            && !full.is_empty()
        {
            // A number takes at least a byte, so a file cannot ask for much more than its own size.
            sound(full.iter().all(|chunk| chunk.len() > CHUNK), "array")?;
            let capacity = chunks.len() * CHUNK;
            memory::reserve((capacity * size_of::<T>()) as f64, || "this model".to_owned())?;
            numbers.reserve_exact(capacity);
        }
        for chunk in chunks {
            decode(chunk, &mut numbers)?;
        }
        Ok(numbers)
    }
}

impl Array<'_, f64> {
    pub(crate) fn from_pairs(pairs: &[(f64, f64)]) -> Self {
        Vec::from_iter(pairs.iter().flat_map(|&(first, second)| [first, second])).into()
    }

    pub(crate) fn restore_pairs(self) -> Result<Vec<(f64, f64)>> {
        Ok(self.restore()?.as_chunks().0.iter().map(|&[first, second]| (first, second)).collect())
    }
}

fn encode<T: Number>(numbers: &[T]) -> Vec<u8> {
    // The sign of 0/0 depends on the processor, and a file must not.
    let portable = |value: f64| if value.is_nan() { f64::NAN } else { value };
    let values = || numbers.iter().map(|&number| portable(number.into()));
    // Bits are compared, so that -0.0 and NaN come back as they were.
    let all_survive =
        |convert: fn(f64) -> f64| values().all(|value| convert(value).to_bits() == value.to_bits());
    let mut chunk = Vec::with_capacity(1 + size_of_val(numbers));
    if all_survive(|value| f64::from(value as u8)) {
        chunk.push(encoding::BYTES);
        chunk.extend(values().map(|value| value as u8));
    } else if all_survive(|value| f64::from(value as u32)) {
        chunk.push(encoding::VARINTS);
        let integers: Vec<u32> = values().map(|value| value as u32).collect();
        chunk = postcard::to_extend(&integers, chunk).expect("a vector takes any bytes");
    } else if all_survive(|value| f64::from(value as f32)) {
        chunk.push(encoding::FLOAT32);
        chunk.extend(values().flat_map(|value| (value as f32).to_le_bytes()));
    } else {
        chunk.push(encoding::FLOAT64);
        chunk.extend(values().flat_map(f64::to_le_bytes));
    }
    chunk
}

fn decode<T: Number>(chunk: &[u8], numbers: &mut Vec<T>) -> Result<()> {
    match chunk {
        [encoding::BYTES, bytes @ ..] => numbers.extend(bytes.iter().map(|&byte| T::from(byte))),
        [encoding::VARINTS, bytes @ ..] => {
            let integers: Vec<u32> = postcard::from_bytes(bytes).map_err(|_| damaged("array"))?;
            numbers.extend(integers.into_iter().map(|integer| T::narrow(integer.into())));
        }
        [encoding::FLOAT32, bytes @ ..] => {
            let floats = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            numbers.extend(floats.map(|float| T::narrow(float.into())));
        }
        [encoding::FLOAT64, bytes @ ..] => {
            let floats = bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes));
            numbers.extend(floats.map(T::narrow));
        }
        _ => return Err(damaged("array")),
    }
    Ok(())
}

impl<T: Number> Serialize for Array<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Numbers(numbers) => serializer
                .collect_seq(numbers.chunks(CHUNK).map(encode).map(serde_bytes::ByteBuf::from)),
            Self::Chunks(chunks) => chunks.serialize(serializer),
        }
    }
}

impl<'de: 'a, 'a, T: Number> Deserialize<'de> for Array<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::Chunks)
    }
}

/// Rows, columns and row-major cells. Make one with `.into()` from an `Array2` or a reference to one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Matrix<'a>(pub usize, pub usize, #[serde(borrow)] pub Array<'a, f64>);

impl<'a> From<&'a Array2<f64>> for Matrix<'a> {
    fn from(matrix: &'a Array2<f64>) -> Self {
        let copy = || Vec::from_iter(matrix.iter().copied()).into();
        Self(matrix.nrows(), matrix.ncols(), matrix.as_slice().map_or_else(copy, Array::from))
    }
}

impl From<Array2<f64>> for Matrix<'_> {
    fn from(matrix: Array2<f64>) -> Self {
        Self(matrix.nrows(), matrix.ncols(), Vec::from_iter(matrix).into())
    }
}

impl Matrix<'_> {
    pub(crate) fn restore(self) -> Result<Array2<f64>> {
        let Self(n_rows, n_columns, cells) = self;
        Array2::from_shape_vec((n_rows, n_columns), cells.restore()?).map_err(|_| damaged("matrix"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_back_bit_for_bit_in_the_narrowest_encoding() {
        let cases = [(255.0, 1), (256.0, 2), (4e9, 5), (-0.0, 4), (0.5, 4), (0.1, 8), (1e300, 8)];
        for (value, width) in cases {
            for len in [0, 1, CHUNK, 2 * CHUNK + 1] {
                let file = rmp_serde::to_vec(&Array::from(vec![value; len])).unwrap();
                // The margin is for the lengths of the chunks.
                assert!((width * len..width * len + 32).contains(&file.len()));
                let read = rmp_serde::from_slice::<Array<'_, f64>>(&file).unwrap();
                let bits: Vec<u64> = read.restore().unwrap().iter().map(|v| v.to_bits()).collect();
                assert_eq!(bits, vec![f64::to_bits(value); len]);
            }
        }
    }
}
