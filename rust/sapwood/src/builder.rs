//! Chainable setters for parameter structs.

/// Writes one consuming setter for each listed field. An `Option` field is listed under
/// `optional`, and its setter takes the value or `None`.
macro_rules! setters {
    ($($field:ident: $type:ty),* $(,)? $(; optional $($option:ident: $inner:ty),* $(,)?)?) => {
        $(
            #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
            #[must_use]
            pub fn $field(self, $field: $type) -> Self {
                Self { $field, ..self }
            }
        )*
        $($(
            #[doc = concat!("Sets [`", stringify!($option), "`](field@Self::", stringify!($option), ").")]
            #[must_use]
            pub fn $option(self, $option: impl Into<Option<$inner>>) -> Self {
                Self { $option: $option.into(), ..self }
            }
        )*)?
    };
}
pub(crate) use setters;
