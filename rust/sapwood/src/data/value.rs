use std::cmp::Ordering;
use std::fmt;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// A class label, a category level, or one cell of a row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// An absent cell.
    Missing,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A whole number from 2^63, such as a hashed id. `.into()` makes a smaller one an `Int`.
    UInt(u64),
    /// A real number.
    Float(f64),
    /// Text.
    Text(String),
}

impl Value {
    /// The value as a number, if it is one. Booleans are 0 and 1.
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(f64::from(value)),
            Self::Int(value) => Some(value as f64),
            Self::UInt(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Missing | Self::Text(_) => None,
        }
    }

    pub(crate) fn is_missing(&self) -> bool {
        *self == Self::Missing || self.as_number().is_some_and(f64::is_nan)
    }

    /// The whole part of a number, exactly: integers above 2^53 can round to the same float.
    pub(crate) fn whole(&self) -> Option<i128> {
        match *self {
            Self::Int(value) => Some(value.into()),
            Self::UInt(value) => Some(value.into()),
            _ => self.as_number().map(|number| number as i128),
        }
    }

    /// Numbers by size whatever their type, then text by code point.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            _ => match (self.as_number(), other.as_number()) {
                // Adding zero turns -0.0 into 0.0.
                (Some(a), Some(b)) => {
                    (a + 0.0).total_cmp(&(b + 0.0)).then(self.whole().cmp(&other.whole()))
                }
                (a, b) => b.is_some().cmp(&a.is_some()),
            },
        }
    }

    /// The value as a message shows it: text in quotes.
    pub(crate) fn quoted(&self) -> String {
        if let Self::Text(text) = self { format!("'{text}'") } else { self.to_string() }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => formatter.pad("missing"),
            Self::Bool(value) => formatter.pad(if *value { "True" } else { "False" }),
            Self::Int(value) => value.fmt(formatter),
            Self::UInt(value) => value.fmt(formatter),
            Self::Float(value) => value.fmt(formatter),
            Self::Text(value) => value.fmt(formatter),
        }
    }
}

macro_rules! value_from {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
        impl From<&$type> for Value {
            fn from(value: &$type) -> Self {
                Self::from(value.to_owned())
            }
        }
    )*};
}
value_from!(bool => Bool, u8 => Int, i32 => Int, u32 => Int, i64 => Int);
value_from!(f32 => Float, f64 => Float, &str => Text, String => Text);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or(Self::UInt(value), Self::Int)
    }
}

impl From<&u64> for Value {
    fn from(value: &u64) -> Self {
        Self::from(*value)
    }
}

// A derived, untagged form would try each variant in turn, which is slow on many levels.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

macro_rules! visits {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl Visitor<'_> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("text, a boolean, a float or an integer of at most 64 bits")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Missing)
    }

    visits!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);
}
