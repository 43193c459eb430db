//! The factors of one term, and the cells into which they divide the rows.

use std::ops::Range;

use super::design::Design;
use crate::Schema;

#[derive(Clone, Debug)]
pub(crate) struct Crossing {
    /// The term's columns in the design.
    pub(crate) span: Range<usize>,
    /// Each factor's column in the table, and its number of levels.
    pub(crate) factors: Vec<(usize, u64)>,
    /// Whether the term has no numeric part.
    pub(crate) is_only_factors: bool,
}

/// The cells of an interaction that had training rows.
#[derive(Clone, Debug)]
pub(crate) struct Occupied {
    pub(crate) crossing: Crossing,
    /// Rising.
    pub(crate) cells: Vec<u64>,
}

impl Occupied {
    /// Whether a row with this `code` in each column lies in none of them.
    pub(crate) fn lacks(&self, code: impl Fn(usize) -> f64) -> bool {
        self.cells.binary_search(&self.crossing.cell(code)).is_err()
    }
}

impl Design {
    /// One for each term that holds a factor, in order.
    pub(crate) fn crossings(&self) -> impl Iterator<Item = Crossing> {
        self.placed().filter(|pair| pair.0.has_factor()).map(|(product, span)| {
            let factors: Vec<_> =
                product.factors().map(|one| (one.column, one.n_levels() as u64)).collect();
            Crossing { span, is_only_factors: factors.len() == product.0.len(), factors }
        })
    }
}

impl Crossing {
    /// The number of a row's cell, from the `code` in each column. The first factor varies slowest.
    pub(crate) fn cell(&self, code: impl Fn(usize) -> f64) -> u64 {
        let place = |cell: u64, &(column, n_levels): &(usize, u64)| {
            cell.wrapping_mul(n_levels).wrapping_add(code(column) as u64)
        };
        self.factors.iter().fold(0, place)
    }

    /// Such as `region: south × sector: other`.
    pub(crate) fn label(&self, mut cell: u64, schema: &Schema) -> String {
        let mut parts = Vec::new();
        for &(column, n_levels) in self.factors.iter().rev() {
            let column = &schema.columns[column];
            parts.insert(
                0,
                format!("{}: {}", column.name, column.levels[(cell % n_levels) as usize]),
            );
            cell /= n_levels;
        }
        parts.join(" × ")
    }

    /// Whether `other` has all of its factors.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.factors.iter().all(|factor| other.factors.contains(factor))
    }
}
