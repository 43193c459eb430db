//! The columns that a formula reads, which their names alone decide.

use super::Formula;
use super::scope::{Mention, Scope};
use super::syntax::Fault;
use crate::{Column, Result};

/// The columns that the right side of a formula reads, as positions in a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UsedColumns {
    /// All of them, rising.
    pub positions: Vec<usize>,
    /// The same, in the order of their first mention. If the formula only lists columns, a table in
    /// this order is its own model frame, and is not copied.
    pub in_order: Vec<usize>,
    /// Those that it only makes factors of, and that may as well be declared categorical; rising.
    pub factors: Vec<usize>,
}

impl Formula {
    /// The predictors among the columns `names`. A model needs no other column, even to fit.
    pub fn used_columns(&self, names: &[impl AsRef<str>]) -> Result<UsedColumns> {
        self.find_columns(&as_numbers(names)).map_err(|fault| self.error(fault))
    }

    /// The positions among the columns `names` of those that the left side reads, rising.
    pub fn response_columns(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let left = self.left()?;
        let origin =
            Scope::new(&as_numbers(names)).origin(left).map_err(|fault| self.error(fault))?;
        if origin.sources.is_empty() {
            return Err(self.error(left.fault("the left side names no column")));
        }
        Ok(origin.sources)
    }

    fn find_columns(&self, columns: &[Column]) -> std::result::Result<UsedColumns, Fault> {
        let expansion = self.expand(columns)?;
        let scope = Scope::new(columns);
        // Removed terms are checked too, or a misspelt `. - id` would leave the id in the model.
        let mentions: Vec<Vec<Mention>> = (expansion.variables.iter().chain(&expansion.offsets))
            .map(|variable| scope.mentions(variable))
            .collect::<std::result::Result<_, _>>()?;
        let used =
            expansion.used_variables().into_iter().chain(expansion.variables.len()..mentions.len());

        let mut in_order = Vec::new();
        // `None` for a column that is not used.
        let mut is_factor_only = vec![None; columns.len()];
        for &Mention { column, is_as_factor } in used.flat_map(|variable| &mentions[variable]) {
            in_order.extend(is_factor_only[column].is_none().then_some(column));
            *is_factor_only[column].get_or_insert(true) &= is_as_factor;
        }
        let all = || 0..columns.len();
        Ok(UsedColumns {
            positions: all().filter(|&column| is_factor_only[column].is_some()).collect(),
            in_order,
            factors: all().filter(|&column| is_factor_only[column] == Some(true)).collect(),
        })
    }
}

fn as_numbers(names: &[impl AsRef<str>]) -> Vec<Column> {
    names.iter().map(|name| Column::number(name.as_ref())).collect()
}
