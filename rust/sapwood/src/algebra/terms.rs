//! What a design matrix is to hold, before any data are seen.

use std::ops::Range;

use crate::Schema;

/// The terms of a model, over the columns of a table.
#[derive(Clone, Debug)]
pub(crate) struct Terms {
    pub(crate) has_intercept: bool,
    pub(crate) terms: Vec<Term>,
    /// A column that is added to the linear predictor, with no coefficient.
    pub(crate) offset: Option<usize>,
}

/// Every product of one column from each part. The first part varies fastest, as in R.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub(crate) label: String,
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    /// One numeric column, or the columns of a basis.
    Numbers(Range<usize>),
    Factor {
        column: usize,
        coding: Coding,
    },
}

/// Which of a factor's levels get a dummy. A level with no rows never does.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Coding {
    /// All but the reference. If that is not given or has no rows, it is the first that has some.
    Treatment {
        reference: Option<usize>,
    },
    AllLevels,
}

impl Terms {
    /// A term for each column. As in R, with no intercept the first factor keeps all its levels.
    pub(crate) fn main_effects(schema: &Schema, has_intercept: bool) -> Self {
        let first_factor = schema.columns.iter().position(|column| column.is_categorical());
        let term = |(column, described): (usize, &crate::Column)| {
            let part = if !described.is_categorical() {
                Part::Numbers(column..column + 1)
            } else if !has_intercept && first_factor == Some(column) {
                Part::Factor { column, coding: Coding::AllLevels }
            } else {
                Part::Factor { column, coding: Coding::Treatment { reference: None } }
            };
            Term { label: described.name.clone(), parts: vec![part] }
        };
        let terms = schema.columns.iter().enumerate().map(term).collect();
        Self { has_intercept, terms, offset: None }
    }
}
