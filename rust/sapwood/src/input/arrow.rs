//! Borrows Arrow's arrays as columns.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch};
use arrow_schema::{DataType, Field, TimeUnit};

use super::cell::{Cell, EXACT_INTEGERS};
use super::chunk::{Chunk, Meaning, Numbers};
use super::pandas;
use super::series::{Declared, Series};
use super::strings::Strings;
use super::table::Table;
use crate::Result;
use crate::error::ensure;

/// Completes "column 'x' ...".
type Defect = String;

impl<'a> Table<'a> {
    /// The rows of all the batches, in their order. Numbers and text are not copied.
    ///
    /// A dictionary is a column of categories. The index of a pandas frame is never learnt from.
    pub fn from_arrow(batches: impl IntoIterator<Item = &'a RecordBatch>) -> Result<Self> {
        let batches: Vec<_> = batches.into_iter().collect();
        let Some(schema) = batches.first().map(|batch| batch.schema_ref()) else {
            return Self::new(Vec::new());
        };
        let are_alike = batches.iter().all(|batch| batch.schema_ref().fields() == schema.fields());
        ensure!(are_alike, Data, "the batches differ in their columns");
        let index = pandas::index_columns(schema);
        let column = |(position, field): (usize, &std::sync::Arc<Field>)| {
            let arrays = batches.iter().map(|batch| &**batch.column(position));
            Series { is_index: index.contains(field.name()), ..Series::from_arrow(field, arrays) }
        };
        Self::new(schema.fields().iter().enumerate().map(column).collect())
    }
}

impl<'a> Series<'a> {
    /// One column, from its arrays in their order.
    pub fn from_arrow(field: &Field, arrays: impl IntoIterator<Item = &'a dyn Array>) -> Self {
        let period = pandas::Period::of(field);
        let chunk = |array: &'a dyn Array| match (&period, array.as_primitive_opt::<Int64Type>()) {
            (Some(period), Some(ordinals)) => {
                Ok(with_nulls(period.clone()?.first_days(ordinals.values()), array))
            }
            _ => chunk_of(array),
        };
        let mut series = Self::new(field.name(), Vec::new());
        match arrays.into_iter().map(chunk).collect() {
            Ok(chunks) => series.chunks = chunks,
            Err(defect) => series.defect = Some(defect),
        }
        let is_from_polars = |kind| field.metadata().keys().any(|key| key.starts_with(kind));
        series.declared = match field.data_type() {
            // It has no order of its own, and may list other columns' levels.
            DataType::Dictionary(..) if is_from_polars("_PL_CATEGORICAL") => {
                Some(Declared::Categorical)
            }
            // Older releases of polars do not mark an Enum as ordered.
            DataType::Dictionary(..)
                if field.dict_is_ordered() == Some(true) || is_from_polars("_PL_ENUM") =>
            {
                Some(Declared::Ordered)
            }
            DataType::Dictionary(..) => Some(Declared::Dictionary),
            _ => None,
        };
        if let DataType::Timestamp(_, Some(zone)) = field.data_type() {
            series.zone = Some(zone.to_string());
        }
        series
    }
}

fn with_nulls<'a>(chunk: Chunk<'a>, array: &'a dyn Array) -> Chunk<'a> {
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => chunk.with_validity(nulls.validity(), nulls.offset()),
        None => chunk,
    }
}

fn values<T: ArrowPrimitiveType>(array: &dyn Array) -> &[T::Native] {
    array.as_primitive::<T>().values()
}

fn numbers_of(array: &dyn Array) -> Option<Numbers<'_>> {
    Some(match array.data_type() {
        DataType::Float64 => values::<Float64Type>(array).into(),
        DataType::Float32 => values::<Float32Type>(array).into(),
        DataType::Float16 => {
            Vec::from_iter(values::<Float16Type>(array).iter().map(|v| v.to_f32())).into()
        }
        DataType::Int8 => values::<Int8Type>(array).into(),
        DataType::Int16 => values::<Int16Type>(array).into(),
        DataType::Int32 => values::<Int32Type>(array).into(),
        DataType::Int64 => values::<Int64Type>(array).into(),
        DataType::UInt8 => values::<UInt8Type>(array).into(),
        DataType::UInt16 => values::<UInt16Type>(array).into(),
        DataType::UInt32 => values::<UInt32Type>(array).into(),
        DataType::UInt64 => values::<UInt64Type>(array).into(),
        _ => return None,
    })
}

fn ticks_of(array: &dyn Array) -> Option<Chunk<'_>> {
    use DataType::{Duration, Timestamp};
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    let (ticks, per_second) = match array.data_type() {
        DataType::Date64 => (values::<Date64Type>(array), 1_000),
        Timestamp(Second, _) => (values::<TimestampSecondType>(array), 1),
        Timestamp(Millisecond, _) => (values::<TimestampMillisecondType>(array), 1_000),
        Timestamp(Microsecond, _) => (values::<TimestampMicrosecondType>(array), 1_000_000),
        Timestamp(Nanosecond, _) => (values::<TimestampNanosecondType>(array), 1_000_000_000),
        Duration(Second) => (values::<DurationSecondType>(array), 1),
        Duration(Millisecond) => (values::<DurationMillisecondType>(array), 1_000),
        Duration(Microsecond) => (values::<DurationMicrosecondType>(array), 1_000_000),
        Duration(Nanosecond) => (values::<DurationNanosecondType>(array), 1_000_000_000),
        _ => return None,
    };
    let meaning = match array.data_type() {
        Duration(_) => Meaning::Duration,
        Timestamp(_, Some(_)) => Meaning::ZonedTime,
        _ => Meaning::Date,
    };
    Some(Chunk::ticks(ticks, 86_400 * per_second, meaning))
}

fn strings_of(array: &dyn Array) -> Option<Strings<'_>> {
    macro_rules! offsets {
        ($variant:ident, $array:expr) => {
            Strings::$variant($array.value_offsets(), $array.value_data())
        };
    }
    macro_rules! views {
        ($array:expr) => {{
            let buffers = $array.data_buffers().iter().map(|buffer| buffer.as_slice());
            Strings::Views($array.views().inner().as_slice(), buffers.collect())
        }};
    }
    Some(match array.data_type() {
        DataType::Utf8 => offsets!(Narrow, array.as_string::<i32>()),
        DataType::LargeUtf8 => offsets!(Wide, array.as_string::<i64>()),
        DataType::Utf8View => views!(array.as_string_view()),
        DataType::Binary => offsets!(Narrow, array.as_binary::<i32>()),
        DataType::LargeBinary => offsets!(Wide, array.as_binary::<i64>()),
        DataType::BinaryView => views!(array.as_binary_view()),
        _ => return None,
    })
}

fn chunk_of(array: &dyn Array) -> std::result::Result<Chunk<'_>, Defect> {
    fn decimals<T: DecimalType<Native: ToString>>(array: &dyn Array, scale: i8) -> Chunk<'_> {
        Chunk::cells(values::<T>(array).iter().map(|digits| decimal(&digits.to_string(), scale)))
    }
    let chunk = if let Some(numbers) = numbers_of(array) {
        Chunk::numbers(numbers, Meaning::Number)
    } else if let Some(ticks) = ticks_of(array) {
        ticks
    } else if let Some(strings) = strings_of(array) {
        if !array.data_type().is_string() {
            let mut present = (0..array.len()).filter(|&row| array.is_valid(row));
            present.try_for_each(|row| as_text(strings.bytes(row)).map(drop))?;
        }
        Chunk::strings(strings)
    } else {
        match *array.data_type() {
            DataType::Null => Chunk::coded(vec![-1i8; array.len()], Chunk::cells([Cell::MISSING])),
            DataType::Boolean => {
                let flags = Vec::from_iter(array.as_boolean().values().iter().map(u8::from));
                Chunk::numbers(flags, Meaning::Boolean)
            }
            DataType::Date32 => Chunk::numbers(values::<Date32Type>(array), Meaning::Date),
            DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
            DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
            DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
            DataType::Decimal256(_, scale) => decimals::<Decimal256Type>(array, scale),
            DataType::Dictionary(..) => dictionary_of(array)?,
            DataType::RunEndEncoded(ref ends, _) => match ends.data_type() {
                DataType::Int16 => runs_of::<Int16Type>(array)?,
                DataType::Int32 => runs_of::<Int32Type>(array)?,
                _ => runs_of::<Int64Type>(array)?,
            },
            DataType::FixedSizeBinary(_) => {
                let texts =
                    array.as_fixed_size_binary().iter().map(|bytes| bytes.map(as_text).transpose());
                Chunk::cells(texts.collect::<std::result::Result<Vec<_>, _>>()?)
            }
            ref other => {
                return Err(format!("holds {other}, but a cell must be text, a number or a date"));
            }
        }
    };
    Ok(with_nulls(chunk, array))
}

fn dictionary_of(array: &dyn Array) -> std::result::Result<Chunk<'_>, Defect> {
    let array = array.as_any_dictionary();
    let codes = numbers_of(array.keys()).expect("the keys of a dictionary are integers");
    let mut entries = chunk_of(array.values())?;
    // As categories, times are their text.
    if array.values().data_type().is_temporal() {
        let is_date = matches!(array.values().data_type(), DataType::Date32 | DataType::Date64);
        let spell = |row| {
            let text = entries.cell(row).to_string();
            let text = text.strip_suffix(" 00:00:00").filter(|_| is_date).unwrap_or(&text);
            array.values().is_valid(row).then(|| text.to_owned())
        };
        entries = Chunk::cells(Vec::from_iter((0..entries.len()).map(spell)));
    }
    Ok(Chunk::coded(codes, entries))
}

fn runs_of<Ends: RunEndIndexType>(array: &dyn Array) -> std::result::Result<Chunk<'_>, Defect> {
    let runs = array.as_run::<Ends>();
    let codes = Vec::from_iter((0..runs.len()).map(|row| runs.get_physical_index(row) as u64));
    Ok(Chunk::coded(codes, chunk_of(runs.values())?))
}

fn as_text(bytes: &[u8]) -> std::result::Result<&str, Defect> {
    let start = bytes[..bytes.len().min(20)].escape_ascii();
    let defect = |_| format!("holds bytes that are not UTF-8 (b'{start}'): decode them");
    str::from_utf8(bytes).map_err(defect)
}

/// The nearest float, which dividing by a power of ten would not always give, or a long integer.
fn decimal(digits: &str, scale: i8) -> Cell<'static> {
    let number: f64 = format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN);
    let exact = || {
        let (whole, fraction) = digits.split_at(digits.len().checked_sub(scale.try_into().ok()?)?);
        let whole = Some(whole).filter(|_| fraction.bytes().all(|digit| digit == b'0'))?;
        whole.parse::<i64>().map(Cell::from).or_else(|_| whole.parse::<u64>().map(Cell::from)).ok()
    };
    (number.abs() >= EXACT_INTEGERS).then(exact).flatten().unwrap_or_else(|| number.into())
}
