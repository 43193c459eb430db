use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A class label, a category level, or one cell of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An absent cell.
    Missing,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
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
            Self::Float(value) => Some(value),
            Self::Missing | Self::Text(_) => None,
        }
    }

    pub(crate) fn is_missing(&self) -> bool {
        *self == Self::Missing || self.as_number().is_some_and(f64::is_nan)
    }

    /// Numbers by size whatever their type, then text by code point.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            _ => match (self.as_number(), other.as_number()) {
                // Adding zero turns -0.0 into 0.0.
                (Some(a), Some(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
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

// A model file needs a tag before each value; self-describing formats read better without one.
macro_rules! serde_form {
    ($name:ident $(, $option:ident)?) => {
        #[derive(Serialize, Deserialize)]
        #[serde(remote = "Value" $(, $option)?)]
        enum $name {
            Missing,
            Bool(bool),
            Int(i64),
            Float(f64),
            Text(String),
        }
    };
}
serde_form!(Tagged);
serde_form!(Plain, untagged);

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            Plain::serialize(self, serializer)
        } else {
            Tagged::serialize(self, serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Plain::deserialize(deserializer)
        } else {
            Tagged::deserialize(deserializer)
        }
    }
}
