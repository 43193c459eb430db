//! Bulk numbers, as byte strings in the narrowest exact encoding.

use std::borrow::Cow;

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::{ByteBuf, Bytes};

use super::chunk::{self, CHUNK};
use crate::Result;
use crate::error::{damaged, sound};
use crate::runtime::memory;

/// A type that an [`Array`] can hold.
pub(crate) trait Number: Copy + Into<f64> {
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
    /// Decoding waits for [`Self::restore`], which can run on any thread.
    Chunks(Vec<Cow<'a, Bytes>>),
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
    /// Encodes now, on this thread, what would otherwise be encoded as it is written.
    pub(crate) fn encoded(numbers: &[T]) -> Self {
        Self::Chunks(chunks_of(numbers, chunk::encode).map(Cow::Owned).collect())
    }

    /// As [`Self::encoded`], with a search for the shortest encoding.
    pub(crate) fn compressed(numbers: &[T]) -> Self {
        Self::Chunks(chunks_of(numbers, chunk::compress).map(Cow::Owned).collect())
    }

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
            // A number takes at least a bit, which bounds what a file can ask for.
            sound(full.iter().all(|chunk| chunk.len() > CHUNK / 8), "array")?;
            let capacity = chunks.len() * CHUNK;
            memory::reserve((capacity * size_of::<T>()) as f64, || "this model".to_owned())?;
            numbers.reserve_exact(capacity);
        }
        let mut values = Vec::new();
        for chunk in chunks {
            values.clear();
            chunk::decode(&chunk, &mut values)?;
            numbers.extend(values.iter().copied().map(T::narrow));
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

/// Each chunk of `numbers`, as `encode` writes it.
fn chunks_of<T: Number>(
    numbers: &[T],
    encode: fn(&[f64]) -> Vec<u8>,
) -> impl ExactSizeIterator<Item = ByteBuf> {
    // The sign of 0/0 depends on the processor, and a file must not.
    let portable = |value: f64| if value.is_nan() { f64::NAN } else { value };
    numbers.chunks(CHUNK).map(move |numbers| {
        let values: Vec<f64> = numbers.iter().map(|&number| portable(number.into())).collect();
        ByteBuf::from(encode(&values))
    })
}

impl<T: Number> Serialize for Array<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Numbers(numbers) => serializer.collect_seq(chunks_of(numbers, chunk::encode)),
            Self::Chunks(chunks) => chunks.serialize(serializer),
        }
    }
}

impl<'de: 'a, 'a, T: Number> Deserialize<'de> for Array<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let chunks = Vec::<&Bytes>::deserialize(deserializer)?;
        Ok(Self::Chunks(chunks.into_iter().map(Cow::Borrowed).collect()))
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
    fn an_array_of_any_number_of_chunks_comes_back() {
        for len in [0, 1, CHUNK, 2 * CHUNK + 1] {
            let numbers: Vec<u32> = (0..len as u32).map(|index| index / 70_000 * index).collect();
            for array in [Array::from(&numbers), Array::compressed(&numbers)] {
                let file = rmp_serde::to_vec(&array).unwrap();
                let read = rmp_serde::from_slice::<Array<'_, u32>>(&file).unwrap();
                assert_eq!(read.restore().unwrap(), numbers);
            }
        }
    }
}
