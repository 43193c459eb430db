//! Reads MessagePack into the stored types.
//!
//! A general decoder offers every kind of value to every type, and compiling those offers for
//! some hundred stored types made a quarter of the crate's code. This one offers a type only the
//! kind that it asks for.

use std::fmt::Display;

use rmp::Marker;
use rmp::decode::{self, RmpRead};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Visitor};

/// Far deeper than any stored type, and shallow enough for a thread's stack.
const MAX_DEPTH: usize = 64;

/// Reads a stored type. A name that this release does not know is an error, since to skip it could
/// change the predictions.
pub(super) fn read<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> crate::Result<T> {
    T::deserialize(&mut Decoder { rest: bytes, depth: 0, last_name: "" }).map_err(
        |Failure(what)| {
            crate::Error::ModelFile(format!(
                "the model file is damaged, or from a newer release ({what}){}",
                super::REMEDY
            ))
        },
    )
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Failure(Box<str>);

impl de::Error for Failure {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string().into())
    }
}

type Result<T> = std::result::Result<T, Failure>;

#[cold]
fn expected(what: &str) -> Failure {
    Failure(format!("expected {what}").into())
}

struct Decoder<'a> {
    rest: &'a [u8],
    depth: usize,
    /// The latest name of a field, for the error if it is unknown.
    last_name: &'a str,
}

impl<'a> Decoder<'a> {
    fn peek(&self) -> Marker {
        self.rest.first().map_or(Marker::Reserved, |&byte| Marker::from_u8(byte))
    }

    fn take(&mut self, length: Option<u32>, what: &str) -> Result<&'a [u8]> {
        length.and_then(|n| self.rest.split_off(..n as usize)).ok_or_else(|| expected(what))
    }

    fn text(&mut self) -> Result<&'a str> {
        let length = decode::read_str_len(&mut self.rest).ok();
        str::from_utf8(self.take(length, "text")?).map_err(|_| expected("UTF-8"))
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = decode::read_bin_len(&mut self.rest).ok();
        self.take(length, "bytes")
    }

    fn signed(&mut self) -> Result<i64> {
        decode::read_int(&mut self.rest).map_err(|_| expected("an integer"))
    }

    fn unsigned(&mut self) -> Result<u64> {
        decode::read_int(&mut self.rest).map_err(|_| expected("a count"))
    }

    fn float(&mut self) -> Result<f64> {
        let number = match decode::read_marker(&mut self.rest) {
            Ok(Marker::F64) => self.rest.read_data_f64().ok(),
            Ok(Marker::F32) => self.rest.read_data_f32().ok().map(f64::from),
            _ => None,
        };
        number.ok_or_else(|| expected("a float"))
    }

    fn boolean(&mut self) -> Result<bool> {
        decode::read_bool(&mut self.rest).map_err(|_| expected("a boolean"))
    }

    fn nil(&mut self) -> Result<()> {
        decode::read_nil(&mut self.rest).map_err(|_| expected("nothing"))
    }

    fn list(&mut self) -> Result<Entries<'_, 'a>> {
        let length = decode::read_array_len(&mut self.rest).map_err(|_| expected("a list"))?;
        self.enter(length)
    }

    fn map(&mut self) -> Result<Entries<'_, 'a>> {
        let length = decode::read_map_len(&mut self.rest).map_err(|_| expected("named fields"))?;
        self.enter(length)
    }

    fn enter(&mut self, length: u32) -> Result<Entries<'_, 'a>> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(expected("less nesting"));
        }
        Ok(Entries { decoder: self, n_left: length as usize })
    }
}

/// The rest of a list or a map.
struct Entries<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    n_left: usize,
}

impl Entries<'_, '_> {
    fn leave(self) -> Result<()> {
        self.decoder.depth -= 1;
        if self.n_left == 0 { Ok(()) } else { Err(expected("fewer entries")) }
    }
}

macro_rules! scalars {
    ($($($method:ident)* => $visit:ident($read:ident);)*) => {$($(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.$read()?)
        }
    )*)*};
}

/// The methods whose extra arguments make no difference here.
macro_rules! forward {
    ($($method:ident($($type:ty),*) => $target:ident;)*) => {$(
        fn $method<V: Visitor<'a>>(self, $(_: $type,)* visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

type Name = &'static str;

impl<'a> de::Deserializer<'a> for &mut Decoder<'a> {
    type Error = Failure;

    scalars! {
        deserialize_bool => visit_bool(boolean);
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 => visit_i64(signed);
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 => visit_u64(unsigned);
        deserialize_f32 deserialize_f64 => visit_f64(float);
        deserialize_char deserialize_str deserialize_string => visit_borrowed_str(text);
        deserialize_bytes deserialize_byte_buf => visit_borrowed_bytes(bytes);
    }

    forward! {
        deserialize_struct(Name, &'static [Name]) => deserialize_map;
        deserialize_tuple(usize) => deserialize_seq;
        deserialize_tuple_struct(Name, usize) => deserialize_seq;
        deserialize_unit_struct(Name) => deserialize_unit;
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        use Marker::*;
        match self.peek() {
            Null => self.deserialize_unit(visitor),
            True | False => self.deserialize_bool(visitor),
            FixNeg(_) | I8 | I16 | I32 | I64 => self.deserialize_i64(visitor),
            F32 | F64 => self.deserialize_f64(visitor),
            FixStr(_) | Str8 | Str16 | Str32 => self.deserialize_str(visitor),
            Bin8 | Bin16 | Bin32 => self.deserialize_bytes(visitor),
            FixArray(_) | Array16 | Array32 => self.deserialize_seq(visitor),
            FixMap(_) | Map16 | Map32 => self.deserialize_map(visitor),
            _ => self.deserialize_u64(visitor),
        }
    }

    fn deserialize_unit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.nil()?;
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() != Marker::Null {
            return visitor.visit_some(self);
        }
        self.nil()?;
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: Name, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let mut entries = self.list()?;
        let value = visitor.visit_seq(&mut entries)?;
        entries.leave().map(|()| value)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let mut entries = self.map()?;
        let value = visitor.visit_map(&mut entries)?;
        entries.leave().map(|()| value)
    }

    /// A variant is its name, or a map from its name to its contents.
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: Name,
        _: &'static [Name],
        visitor: V,
    ) -> Result<V::Value> {
        let has_contents = self.peek() == Marker::FixMap(1);
        let mut entries = if has_contents { self.map()? } else { self.enter(0)? };
        let value = visitor.visit_enum(&mut entries)?;
        entries.leave().map(|()| value)
    }

    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.last_name = self.text()?;
        visitor.visit_borrowed_str(self.last_name)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, _: V) -> Result<V::Value> {
        Err(de::Error::custom(format_args!("unknown field `{}`", self.last_name)))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl<'a> de::SeqAccess<'a> for Entries<'_, 'a> {
    type Error = Failure;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(n_left) = self.n_left.checked_sub(1) else { return Ok(None) };
        self.n_left = n_left;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.n_left.min(self.decoder.rest.len()))
    }
}

impl<'a> de::MapAccess<'a> for Entries<'_, 'a> {
    type Error = Failure;

    fn next_key_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<T::Value> {
        seed.deserialize(&mut *self.decoder)
    }
}

impl<'a> de::EnumAccess<'a> for &mut Entries<'_, 'a> {
    type Error = Failure;
    type Variant = Self;

    fn variant_seed<T: DeserializeSeed<'a>>(self, seed: T) -> Result<(T::Value, Self)> {
        Ok((seed.deserialize(&mut *self.decoder)?, self))
    }
}

impl<'a> Entries<'_, 'a> {
    /// The decoder, at the contents of a variant.
    fn contents(&mut self) -> Result<&mut Decoder<'a>> {
        self.n_left = self.n_left.checked_sub(1).ok_or_else(|| expected("a variant's contents"))?;
        Ok(self.decoder)
    }
}

impl<'a> de::VariantAccess<'a> for &mut Entries<'_, 'a> {
    type Error = Failure;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'a>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self.contents()?)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_seq(self.contents()?, visitor)
    }

    fn struct_variant<V: Visitor<'a>>(self, _: &'static [Name], visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_map(self.contents()?, visitor)
    }
}
