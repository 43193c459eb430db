//! How text spells numbers, dates and missing values.

use serde::{Deserialize, Serialize};

/// How the text of a file is written. A model keeps that of its training table, and reads later
/// text alike. What is `None` has its plain meaning.
///
/// ```
/// let mut german = sapwood::Notation::default();
/// (german.decimal, german.thousands) = (Some(','), Some('.'));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Notation {
    /// The decimal mark, if it is not a point.
    pub decimal: Option<char>,
    /// The mark between groups of digits. A space stands for any kind of space.
    pub thousands: Option<char>,
    /// What stands for a missing value besides an empty cell, in place of "NA" and its like. One
    /// that is a number matches in any spelling.
    pub missing: Option<Vec<String>>,
    /// As `strptime` has it, such as `%d/%m/%Y`. Cells may add or leave out the time of day.
    pub date_format: Option<String>,
    /// The first of the hundred years that two digits can mean.
    pub first_year: Option<i32>,
}

impl Notation {
    /// What this says, and for the rest what `earlier` said.
    pub(crate) fn over(&self, earlier: Option<&Self>) -> Self {
        let earlier = earlier.cloned().unwrap_or_default();
        Self {
            decimal: self.decimal.or(earlier.decimal.filter(|&mark| Some(mark) != self.thousands)),
            thousands: self
                .thousands
                .or(earlier.thousands.filter(|&mark| Some(mark) != self.decimal)),
            missing: self.missing.clone().or(earlier.missing),
            date_format: self.date_format.clone().or(earlier.date_format),
            first_year: self.first_year.or(earlier.first_year),
        }
    }
}
