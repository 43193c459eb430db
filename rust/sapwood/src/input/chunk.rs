//! A run of one column's cells, in the memory in which NumPy or Arrow holds them.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{ArrayBase, ArrayView1, Ix1, ViewRepr, s};

use super::cell::{Cell, EXACT_INTEGERS, days};
use super::strings::{Memo, Strings};

/// An array of numbers in their own type. Make one with `.into()` from a slice or a `Vec`, or from
/// a view of `f64` with any stride.
#[derive(Clone, Debug)]
pub struct Numbers<'a>(Array<'a>);

macro_rules! arrays {
    ($($variant:ident($type:ty) as $wide:ty),*) => {
        #[derive(Clone, Debug)]
        enum Array<'a> {
            /// `ArrayView1` with its element type spelt out, which lets the lifetime shrink.
            Strided(ArrayBase<ViewRepr<&'a f64>, Ix1, f64>),
            $($variant(Cow<'a, [$type]>),)*
        }

        $(
            impl<'a> From<&'a [$type]> for Numbers<'a> {
                fn from(values: &'a [$type]) -> Self {
                    Self(Array::$variant(values.into()))
                }
            }

            impl From<Vec<$type>> for Numbers<'_> {
                fn from(values: Vec<$type>) -> Self {
                    Self(Array::$variant(values.into()))
                }
            }
        )*

        impl Numbers<'_> {
            fn len(&self) -> usize {
                match &self.0 {
                    Array::Strided(values) => values.len(),
                    $(Array::$variant(values) => values.len(),)*
                }
            }

            fn cell(&self, row: usize) -> Cell<'static> {
                match &self.0 {
                    Array::Strided(values) => values[row].into(),
                    $(Array::$variant(values) => <$wide>::from(values[row]).into(),)*
                }
            }

            fn widen(&self, rows: Range<usize>, out: &mut [f64]) {
                match &self.0 {
                    Array::Strided(values) => {
                        out.iter_mut().zip(values.slice(s![rows])).for_each(|(o, &v)| *o = v);
                    }
                    $(Array::$variant(values) => {
                        out.iter_mut().zip(&values[rows]).for_each(|(o, &v)| *o = v as f64);
                    })*
                }
            }
        }
    };
}
arrays!(
    F64(f64) as f64,
    F32(f32) as f64,
    I8(i8) as i64,
    I16(i16) as i64,
    I32(i32) as i64,
    I64(i64) as i64,
    U8(u8) as u64,
    U16(u16) as u64,
    U32(u32) as u64,
    U64(u64) as u64
);

impl<'a> From<ArrayView1<'a, f64>> for Numbers<'a> {
    fn from(values: ArrayView1<'a, f64>) -> Self {
        values.to_slice().map_or(Self(Array::Strided(values)), Self::from)
    }
}

/// What the numbers of a chunk stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// Themselves.
    Number,
    /// 0 is false and 1 is true.
    Boolean,
    /// Days since 1970-01-01, with no time zone.
    Date,
    /// The same in UTC, for times that have a zone.
    ZonedTime,
    /// Days.
    Duration,
}

/// Part of a column. A column of Arrow's has one for each batch, and any other just one.
#[derive(Clone, Debug)]
pub struct Chunk<'a> {
    storage: Storage<'a>,
    /// A bit for each row from this one on, as Arrow has them. A clear one marks a missing value.
    validity: Option<(&'a [u8], usize)>,
}

#[derive(Clone, Debug)]
enum Storage<'a> {
    Numbers(Numbers<'a>, Meaning),
    /// With the ticks in a day. The least integer is a missing value, as in NumPy.
    Ticks(&'a [i64], i64, Meaning),
    #[cfg_attr(not(feature = "arrow"), expect(dead_code))]
    Strings(Strings<'a>),
    Cells(Vec<Cell<'a>>),
    /// Positions in a dictionary. Any other number is a missing value.
    Coded(Numbers<'a>, Box<Chunk<'a>>),
}

/// Gives the number that a cell stands for, or `None` to stop at it. It is not asked again for a
/// cell that it has lately been asked for, and it must accept a missing value.
pub(super) type Read<'r> = dyn FnMut(&Cell<'_>) -> Option<f64> + 'r;

impl<'a> Chunk<'a> {
    fn new(storage: Storage<'a>) -> Self {
        Self { storage, validity: None }
    }

    /// Numbers, among which NaN is a missing value.
    pub fn numbers(values: impl Into<Numbers<'a>>, meaning: Meaning) -> Self {
        Self::new(Storage::Numbers(values.into(), meaning))
    }

    /// Times or durations in a unit of which a day has `per_day`. `i64::MIN` is a missing value.
    pub fn ticks(values: &'a [i64], per_day: i64, meaning: Meaning) -> Self {
        Self::new(Storage::Ticks(values, per_day.max(1), meaning))
    }

    /// Values of any kinds.
    pub fn cells(cells: impl IntoIterator<Item = impl Into<Cell<'a>>>) -> Self {
        Self::new(Storage::Cells(cells.into_iter().map(Into::into).collect()))
    }

    /// Positions in `dictionary`. Any other number, such as -1, is a missing value.
    pub fn coded(codes: impl Into<Numbers<'a>>, dictionary: Self) -> Self {
        Self::new(Storage::Coded(codes.into(), Box::new(dictionary)))
    }

    #[cfg(feature = "arrow")]
    pub(super) fn strings(strings: Strings<'a>) -> Self {
        Self::new(Storage::Strings(strings))
    }

    /// Marks as missing each row whose bit is clear. Bits count from the least of each byte, and
    /// the first row has bit `offset`.
    #[must_use]
    pub fn with_validity(self, bits: &'a [u8], offset: usize) -> Self {
        Self { validity: Some((bits, offset)), ..self }
    }

    pub(super) fn len(&self) -> usize {
        match &self.storage {
            Storage::Numbers(numbers, _) | Storage::Coded(numbers, _) => numbers.len(),
            Storage::Ticks(ticks, ..) => ticks.len(),
            Storage::Strings(strings) => strings.len(),
            Storage::Cells(cells) => cells.len(),
        }
    }

    /// `None` unless it is stored as numbers.
    pub(super) fn meaning(&self) -> Option<Meaning> {
        match self.storage {
            Storage::Numbers(_, meaning) | Storage::Ticks(_, _, meaning) => Some(meaning),
            _ => None,
        }
    }

    pub(super) fn dictionary(&self) -> Option<&Self> {
        if let Storage::Coded(_, dictionary) = &self.storage { Some(dictionary) } else { None }
    }

    /// Its numbers, if they are float64 and need no change.
    pub(super) fn as_floats(&self) -> Option<ArrayView1<'a, f64>> {
        match (&self.storage, self.validity) {
            (Storage::Numbers(Numbers(Array::Strided(values)), _), None) => Some(*values),
            (Storage::Numbers(Numbers(Array::F64(Cow::Borrowed(values))), _), None) => {
                Some(ArrayView1::from(*values))
            }
            _ => None,
        }
    }

    #[inline]
    fn is_valid(&self, row: usize) -> bool {
        self.validity.is_none_or(|(bits, offset)| {
            bits.get((offset + row) / 8).is_some_and(|byte| byte >> ((offset + row) % 8) & 1 == 1)
        })
    }

    pub(super) fn cell(&self, row: usize) -> Cell<'_> {
        let of = |meaning, number: f64| match meaning {
            Meaning::Boolean if !number.is_nan() => Cell::from(number != 0.0),
            Meaning::Number | Meaning::Boolean => Cell::from(number),
            Meaning::Date => Cell::date(number),
            Meaning::ZonedTime => Cell::zoned_time(number),
            Meaning::Duration => Cell::duration(number),
        };
        match &self.storage {
            _ if !self.is_valid(row) => Cell::MISSING,
            Storage::Numbers(numbers, Meaning::Number) => numbers.cell(row),
            Storage::Numbers(numbers, meaning) => of(*meaning, numbers.cell(row).number()),
            Storage::Ticks(ticks, per_day, meaning) => of(*meaning, in_days(ticks[row], *per_day)),
            Storage::Strings(strings) => strings.cell(row),
            Storage::Cells(cells) => cells[row].borrowed(),
            Storage::Coded(codes, dictionary) => match codes.cell(row).number() {
                code if (0.0..dictionary.len() as f64).contains(&code) => {
                    dictionary.cell(code as usize)
                }
                _ => Cell::MISSING,
            },
        }
    }

    /// Writes the stored numbers, days or codes of `rows` as float64, with NaN for a missing value.
    pub(super) fn widen(&self, rows: Range<usize>, out: &mut [f64]) {
        match &self.storage {
            Storage::Numbers(numbers, _) | Storage::Coded(numbers, _) => {
                numbers.widen(rows.clone(), out);
            }
            Storage::Ticks(ticks, per_day, _) => {
                let pairs = out.iter_mut().zip(&ticks[rows.clone()]);
                pairs.for_each(|(slot, &ticks)| *slot = in_days(ticks, *per_day));
            }
            Storage::Strings(_) | Storage::Cells(_) => out.fill(f64::NAN),
        }
        if self.validity.is_some() {
            for (slot, row) in out.iter_mut().zip(rows) {
                *slot = if self.is_valid(row) { *slot } else { f64::NAN };
            }
        }
    }

    /// Writes what `read` makes of each of `rows`. The error is the row at which it stopped.
    pub(super) fn map(
        &self,
        rows: Range<usize>,
        out: &mut [f64],
        read: &mut Read<'_>,
    ) -> Result<(), usize> {
        let missing = read(&Cell::MISSING).unwrap_or(f64::NAN);
        let mut read_row = |row| read(&self.cell(row)).ok_or(row);
        match &self.storage {
            Storage::Strings(strings) => {
                let is_valid = |row| self.is_valid(row);
                strings.map(rows, out, is_valid, missing, &mut read_row)
            }
            Storage::Coded(_, dictionary) if dictionary.len() <= rows.len() => {
                self.widen(rows.clone(), out);
                map_codes(dictionary.len(), rows, out, missing, &mut read_row)
            }
            Storage::Numbers(..) | Storage::Ticks(..) | Storage::Coded(..) => {
                self.widen(rows.clone(), out);
                let mut memo = Memo::new(rows.len());
                for (slot, row) in out.iter_mut().zip(rows) {
                    // Long integers that differ can have the same float.
                    *slot = match slot.abs() >= EXACT_INTEGERS {
                        true => read_row(row)?,
                        false => memo.get([slot.to_bits(), 0, 0, 0], 0, || read_row(row))?,
                    };
                }
                Ok(())
            }
            Storage::Cells(_) => out
                .iter_mut()
                .zip(rows)
                .try_for_each(|(slot, row)| read_row(row).map(|n| *slot = n)),
        }
    }
}

#[inline]
fn in_days(ticks: i64, per_day: i64) -> f64 {
    if ticks == i64::MIN { f64::NAN } else { days(ticks, per_day) }
}

/// Replaces each code by its reading. Only the entries that some row has are read.
fn map_codes(
    n_entries: usize,
    rows: Range<usize>,
    codes: &mut [f64],
    missing: f64,
    read_row: &mut dyn FnMut(usize) -> Result<f64, usize>,
) -> Result<(), usize> {
    let mut readings = vec![None; n_entries];
    readings.push(Some(missing));
    for (slot, row) in codes.iter_mut().zip(rows) {
        let code = if *slot >= 0.0 { (*slot as u32 as usize).min(n_entries) } else { n_entries };
        *slot = match readings[code] {
            Some(number) => number,
            None => *readings[code].insert(read_row(row)?),
        };
    }
    Ok(())
}
