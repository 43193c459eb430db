//! A formula bound to the columns of a table, with all that its functions learnt. It turns raw rows
//! into the *model frame*: a column for each derived number and each factor, and one for the offset.

use std::ops::Range;

use ndarray::Array2;

use super::Formula;
use super::binder::{Binder, Teacher};
use super::expansion::{Expansion, Product};
use super::syntax::{Failure, Fault};
use super::variable::Variable;
use crate::data::MissingValues;
use crate::error::{damaged, sound};
use crate::runtime::parallel;
use crate::{Column, Control, Dataset, Error, Features, Result, Schema};

/// The name of the frame's last column, which holds the sum of any offsets.
pub(super) const OFFSET: &str = "(offset)";

/// What a model takes from its formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// The terms of a design matrix, which needs every value.
    Terms,
    /// Only the frame's columns. Missing values and unseen levels pass, for the model to judge.
    Columns,
}

#[derive(Clone, Debug)]
pub(crate) struct FittedFormula {
    formula: Formula,
    purpose: Purpose,
    /// Those that are in some term.
    pub(super) variables: Vec<Variable>,
    pub(super) terms: Vec<Product>,
    pub(super) offsets: Vec<Variable>,
    pub(super) has_intercept: bool,
    /// Each variable's columns in the frame. The sum of any offsets comes after them.
    pub(super) spans: Vec<Range<usize>>,
    learnt: Vec<Vec<f64>>,
    /// Of the tables that it is given.
    source: Schema,
    /// The columns of those that it reads, rising.
    sources: Vec<usize>,
    schema: Schema,
}

impl FittedFormula {
    /// For a linear model. The last columns of `data` mark the missing values of the `indicated`
    /// ones. The formula cannot name them, and each is a term if its column is used.
    pub(crate) fn learn(
        formula: Formula,
        data: &Dataset<'_>,
        indicated: &[u32],
        control: &Control,
    ) -> Result<Self> {
        Self::learn_for(Purpose::Terms, formula, data, indicated, control)
    }

    pub(super) fn learn_for(
        purpose: Purpose,
        formula: Formula,
        data: &Dataset<'_>,
        indicated: &[u32],
        control: &Control,
    ) -> Result<Self> {
        let teacher =
            Teacher::Rows { x: &data.features, weights: data.weights.as_deref(), control };
        Self::new(&formula, purpose, &data.schema, indicated, teacher)
            .map_err(|failure| formula.error(failure))
    }

    /// A linear model's, from what its file holds.
    pub(crate) fn restore(
        text: &str,
        learnt: &[Vec<f64>],
        raw: &Schema,
        indicated: &[u32],
    ) -> Result<Self> {
        let formula = Formula::parse(text).map_err(|_| damaged("formula"))?;
        Self::restore_for(Purpose::Terms, formula, learnt, raw, indicated)
    }

    pub(super) fn restore_for(
        purpose: Purpose,
        formula: Formula,
        learnt: &[Vec<f64>],
        raw: &Schema,
        indicated: &[u32],
    ) -> Result<Self> {
        let restored = Self::new(&formula, purpose, raw, indicated, Teacher::Saved(learnt));
        let restored = restored.map_err(|failure| match failure {
            Failure::InText(_) => damaged("formula"),
            Failure::Other(error) => error,
        })?;
        sound(restored.learnt.len() == learnt.len(), "formula")?;
        Ok(restored)
    }

    fn new(
        formula: &Formula,
        purpose: Purpose,
        raw: &Schema,
        indicated: &[u32],
        teacher: Teacher<'_>,
    ) -> std::result::Result<Self, Failure> {
        let n_given = raw.columns.len() - indicated.len();
        let expansion = formula.expand(&raw.columns[..n_given])?;
        if purpose == Purpose::Columns {
            check_main_effects(formula, &expansion)?;
        }
        let mut binder = Binder::new(&raw.columns[..n_given], teacher);
        let used = expansion.used_variables();
        let expressions = used.iter().map(|&at| &expansion.variables[at]).chain(&expansion.offsets);
        let mut variables = expressions
            .map(|expression| Variable::new(expression, purpose, &mut binder))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        let mut sources: Vec<usize> =
            variables.iter().flat_map(|variable| variable.origin.sources.clone()).collect();
        sources.sort_unstable();
        sources.dedup();
        let offsets = variables.split_off(used.len());

        let renumber = |term: &Product| -> Product {
            term.iter().map(|variable| used.partition_point(|other| other < variable)).collect()
        };
        let mut terms: Vec<Product> = expansion.terms.iter().map(renumber).collect();
        for (indicator, &column) in (n_given..).zip(indicated) {
            if sources.binary_search(&(column as usize)).is_ok() {
                terms.push(vec![variables.len()]);
                variables.push(Variable::indicator(indicator, &raw.columns[indicator]));
                sources.push(indicator);
            }
        }

        let mut columns = Vec::new();
        let mut spans = Vec::new();
        for variable in &variables {
            spans.push(columns.len()..columns.len() + variable.width());
            columns.extend(variable.frame_columns(purpose, &raw.columns));
        }
        // A table has at least one column, so an empty frame gets an offset of zero.
        if !offsets.is_empty() || columns.is_empty() {
            columns.push(Column::number(OFFSET));
        }
        Ok(Self {
            formula: formula.clone(),
            purpose,
            variables,
            terms,
            offsets,
            has_intercept: expansion.has_intercept,
            spans,
            learnt: binder.learnt,
            source: raw.clone(),
            sources,
            schema: Schema { columns, named: true, classes: raw.classes.clone() },
        })
    }

    pub(crate) fn text(&self) -> &str {
        self.formula.text()
    }

    /// See [`Formula::keeping`].
    pub(crate) fn kept(&self) -> &[String] {
        &self.formula.kept
    }

    /// What its functions learnt, in the order of their calls.
    pub(crate) fn learnt(&self) -> &[Vec<f64>] {
        &self.learnt
    }

    pub(crate) fn source_schema(&self) -> &Schema {
        &self.source
    }

    /// The columns that it reads, rising.
    pub(crate) fn sources(&self) -> Vec<usize> {
        self.sources.clone()
    }

    /// Sorted.
    pub(crate) fn offset_labels(&self) -> Vec<String> {
        let mut labels: Vec<String> =
            self.offsets.iter().map(|offset| offset.origin.label.clone()).collect();
        labels.sort_unstable();
        labels
    }

    /// The columns of the model frame.
    pub(crate) fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The model frame of `x`. A row whose weight is zero may hold anything, and gets zeros where it must.
    pub(crate) fn frame(
        &self,
        x: &Features<'_>,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        x.check_width(&self.source)?;
        let width = self.schema.columns.len();
        let is_excused = |row: usize| weights.is_some_and(|weights| weights[row] == 0.0);
        let fill = |(): &mut (), rows, cells: &mut [f64]| self.fill(x, rows, is_excused, cells);
        parallel::fill_rows((x.n_rows(), width), (32_768 / width).clamp(64, 4096), control, fill)
    }

    /// The error is that of the first row with one; and there, a raw cell's before a variable's.
    fn fill(
        &self,
        x: &Features<'_>,
        rows: Range<usize>,
        is_excused: impl Fn(usize) -> bool + Copy,
        cells: &mut [f64],
    ) -> Result<()> {
        let (raw, width) = (&self.source.columns[..], self.schema.columns.len());
        let check = |&source: &usize| self.check_cells(x, source, rows.clone(), is_excused).err();
        let mut faults: Vec<(usize, Error)> = self.sources.iter().filter_map(check).collect();
        for (variable, span) in self.variables.iter().zip(&self.spans) {
            let outputs = cells.chunks_exact_mut(width).map(|row| &mut row[span.clone()]);
            faults.extend(
                variable.fill((x, raw), rows.clone(), self.purpose, is_excused, outputs).err(),
            );
        }
        for offset in &self.offsets {
            let mut values = vec![0.0; rows.len()];
            let outputs = values.chunks_exact_mut(1);
            faults.extend(
                offset.fill((x, raw), rows.clone(), self.purpose, is_excused, outputs).err(),
            );
            cells
                .chunks_exact_mut(width)
                .zip(values)
                .for_each(|(row, value)| row[width - 1] += value);
        }
        faults.into_iter().min_by_key(|fault| fault.0).map_or(Ok(()), |fault| Err(fault.1))
    }

    fn check_cells(
        &self,
        x: &Features<'_>,
        source: usize,
        rows: Range<usize>,
        is_excused: impl Fn(usize) -> bool,
    ) -> std::result::Result<(), (usize, Error)> {
        let column = &self.source.columns[source];
        let missing = match self.purpose {
            Purpose::Terms => MissingValues::Refused,
            Purpose::Columns => MissingValues::Used,
        };
        let cells: Vec<f64> = rows.clone().map(|row| x.get(row, source)).collect();
        if column.accepts(&cells, 1, missing) {
            return Ok(());
        }
        let mut weighed = rows.zip(cells).filter(|&(row, _)| !is_excused(row));
        weighed.try_for_each(|(row, cell)| {
            column.check(cell, row, missing).map_err(|error| (row, error))
        })
    }
}

/// For a model that takes only columns.
fn check_main_effects(formula: &Formula, expansion: &Expansion) -> std::result::Result<(), Fault> {
    let Some(product) = expansion.terms.last() else {
        return Err(formula.right.fault("this model needs at least one column"));
    };
    let names: Vec<String> =
        product.iter().map(|&at| expansion.variables[at].to_string()).collect();
    if names.len() == 1 {
        return Ok(());
    }
    Err(expansion.variables[product[product.len() - 1]].fault(format!(
        "this model takes columns, and no interaction such as {}. Join them with '+', as trees find \
         interactions themselves; or make one column, with I({}) for numbers or interaction({}) for \
         factors",
        names.join(":"),
        names.join(" * "),
        names.join(", ")
    )))
}
