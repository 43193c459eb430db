//! What a formula needs of a table before any model is fitted: its predictors and its left side.

use super::Formula;
use super::arithmetic::Scope;
use super::basis::Form;
use super::syntax::{Expression, Fault};
use super::variable::Variable;
use crate::{Column, Error, Features, Result};

/// The columns that the right side of a formula reads, as positions in a table, rising.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UsedColumns {
    /// All of them.
    pub positions: Vec<usize>,
    /// Those that it reads only as `factor(column)`, and that may as well be declared categorical.
    pub factors: Vec<usize>,
}

impl Formula {
    /// The predictors among the columns `names`. A model needs no other column, even to fit.
    pub fn used_columns(&self, names: &[impl AsRef<str>]) -> Result<UsedColumns> {
        self.find_columns(&as_numbers(names)).map_err(|fault| self.error(fault))
    }

    /// The positions among the columns `names` of those that the left side reads, rising.
    pub fn response_columns(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let columns = as_numbers(names);
        let left = self.left()?;
        let response =
            Variable::new(left, &Scope::of_names(&columns)).map_err(|fault| self.error(fault))?;
        if response.sources().is_empty() {
            return Err(self.error(left.fault("the left side names no column")));
        }
        Ok(response.sources().to_vec())
    }

    fn left(&self) -> Result<&Expression> {
        self.left
            .as_ref()
            .ok_or_else(|| Error::Parameter("the formula has no left side".to_owned()))
    }

    fn find_columns(&self, columns: &[Column]) -> std::result::Result<UsedColumns, Fault> {
        let expansion = self.expand(columns)?;
        let scope = Scope::of_names(columns);
        // Removed terms are bound too, or a misspelt `. - id` would leave the id in the model.
        let bind = |expression| Variable::new(expression, &scope);
        let variables: Vec<Variable> =
            expansion.variables.iter().map(bind).collect::<std::result::Result<_, _>>()?;
        let offsets: Vec<Variable> =
            expansion.offsets.iter().map(bind).collect::<std::result::Result<_, _>>()?;

        let mut is_used = vec![false; columns.len()];
        let mut is_factor_only = vec![true; columns.len()];
        let terms = expansion
            .used_variables()
            .into_iter()
            .map(|at| (&variables[at], &expansion.variables[at]));
        for (variable, expression) in terms.chain(offsets.iter().zip(&expansion.offsets)) {
            for &source in variable.sources() {
                is_used[source] = true;
                is_factor_only[source] &= expression.factor_column().is_some();
            }
        }
        let positions: Vec<usize> = (0..columns.len()).filter(|&column| is_used[column]).collect();
        let factors = positions.iter().copied().filter(|&column| is_factor_only[column]).collect();
        Ok(UsedColumns { positions, factors })
    }

    /// The left side in each row of a table with these `columns`: the target to fit to.
    pub fn response_values<'a>(
        &self,
        table: impl Into<Features<'a>>,
        columns: &[Column],
    ) -> Result<Vec<f64>> {
        let table = table.into();
        let left = self.left()?;
        if table.n_columns() != columns.len() {
            let (given, named) = (table.n_columns(), columns.len());
            return Err(Error::Data(format!("the table has {given} columns, and {named} names")));
        }
        let response = Variable::numeric(left, left, Form::Identity, &Scope::new(columns))
            .map_err(|fault| self.error(fault))?;
        (0..table.n_rows()).map(|row| response.compute(&table, row, columns)).collect()
    }
}

fn as_numbers(names: &[impl AsRef<str>]) -> Vec<Column> {
    names.iter().map(|name| Column::number(name.as_ref())).collect()
}
