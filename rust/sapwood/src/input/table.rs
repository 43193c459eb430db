//! A user's table, and the ways from it to training data and to a fitted model's columns.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::encoding::{Encoded, EncodedColumn};
use super::reader::ColumnReader;
use super::record::RecordReader;
use super::review::Review;
use super::series::{Declared, Series};
use super::typing::read_columns;
use crate::error::ensure;
use crate::{
    Column, ColumnKind, Control, Dataset, Error, Notation, Result, Schema, TextUse, Value,
};

/// Named columns of any kinds, as a user has them. The module's page has an example.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    columns: Vec<Series<'a>>,
}

impl<'a> Table<'a> {
    /// A table of columns that have one length.
    pub fn new(columns: Vec<Series<'a>>) -> Result<Self> {
        let mut lengths = columns.iter().filter(|one| one.defect.is_none()).map(Series::n_rows);
        let first = lengths.next();
        ensure!(lengths.all(|length| Some(length) == first), Data, "the columns differ in length");
        Ok(Self { columns })
    }

    /// The columns, in their order.
    pub fn columns(&self) -> &[Series<'a>] {
        &self.columns
    }

    /// Says that the table comes from a format with no types, such as CSV, and is written in
    /// `notation`. Text is then read as numbers or dates in each column whose cells all are.
    #[must_use]
    pub fn untyped(mut self, notation: Notation) -> Self {
        let notation = Arc::new(notation);
        for series in &mut self.columns {
            (series.is_untyped, series.notation) = (true, Some(Arc::clone(&notation)));
        }
        self
    }

    /// Says what a column holds, such as categories that are coded as numbers.
    pub fn declare(mut self, name: &str, declared: Declared) -> Result<Self> {
        let position = self.position(name)?;
        self.columns[position].declared = Some(declared);
        Ok(self)
    }

    /// Takes a column out, to serve as the target or because no model should learn from it.
    pub fn remove(&mut self, name: &str) -> Result<Series<'a>> {
        Ok(self.columns.remove(self.position(name)?))
    }

    fn position(&self, name: &str) -> Result<usize> {
        only(self.positions().get(name), name)
    }

    /// `None` for a name that two columns have.
    fn positions(&self) -> FxHashMap<&str, Option<usize>> {
        let mut positions = FxHashMap::default();
        for (position, series) in self.columns.iter().enumerate() {
            positions.entry(&*series.name).and_modify(|at| *at = None).or_insert(Some(position));
        }
        positions
    }

    /// Learns what each column is, for a model with this [`Fit::text_use`](crate::Fit::text_use).
    pub fn learn(&self, text_use: TextUse) -> Result<Predictors<'a>> {
        self.learn_with(text_use, &Control::new())
    }

    /// As [`Self::learn`], with cancellation.
    pub fn learn_with(&self, text_use: TextUse, control: &Control) -> Result<Predictors<'a>> {
        let table: Vec<_> = self.columns.iter().filter(|series| !series.is_index).collect();
        let (mut columns, mut encoded) = (Vec::new(), Vec::new());
        let (mut faults, mut lookalikes) = (Vec::new(), Vec::new());
        for (typed, series) in read_columns(&table, control)?.into_iter().zip(table) {
            let review = Review::new(&typed.column, &typed.counts, typed.values.len(), text_use);
            faults.extend(review.fault);
            lookalikes.extend(review.lookalikes.map(|pair| (series.name.clone(), pair)));
            let mut column =
                Column { kind: review.kind, keeps_text: review.keeps_text, ..typed.column };
            column.notation.take_if(|notation| **notation == Notation::default());
            encoded.push(if column.kind == ColumnKind::Text {
                column.levels = Vec::new();
                ColumnReader::new(Cow::Borrowed(&column)).read_series(series, control)?
            } else {
                EncodedColumn::from(typed.values)
            });
            columns.push(column);
        }
        if !faults.is_empty() {
            return Err(Error::FalseCategories(faults));
        }
        Ok(Predictors { columns, encoded: Encoded { columns: encoded }, lookalikes })
    }

    /// The table in a fitted model's columns and codes. Columns are found by name, unless the model
    /// was fitted on a bare matrix, and extra ones are ignored.
    pub fn encode(&self, schema: &Schema) -> Result<Encoded<'a>> {
        self.encode_with(schema, &Control::new())
    }

    /// As [`Self::encode`], with cancellation.
    pub fn encode_with(&self, schema: &Schema, control: &Control) -> Result<Encoded<'a>> {
        let table: Vec<_> = if schema.named {
            let positions = self.positions();
            let find = |name: &str| Ok(&self.columns[only(positions.get(name), name)?]);
            schema.columns.iter().map(|column| find(&column.name)).collect::<Result<_>>()?
        } else {
            self.columns.iter().filter(|series| !series.is_index).collect()
        };
        let (given, expected) = (table.len(), schema.columns.len());
        ensure!(given == expected, Data, "X has {given} columns, but the model has {expected}");
        RecordReader::new(schema)
            .read_columns(&Vec::from_iter(table.into_iter().enumerate()), control)
    }
}

fn only(position: Option<&Option<usize>>, name: &str) -> Result<usize> {
    let position =
        position.ok_or_else(|| Error::Data(format!("the table has no column '{name}'")))?;
    position.ok_or_else(|| Error::Data(format!("two columns are named '{name}'")))
}

/// A table whose columns have been learnt. With a target, it makes a [`Dataset`].
#[derive(Clone, Debug)]
pub struct Predictors<'a> {
    columns: Vec<Column>,
    encoded: Encoded<'a>,
    lookalikes: Vec<(String, (String, String))>,
}

impl Predictors<'_> {
    /// What each column is.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Each column that has levels which differ only in case, spacing or Unicode form, with two of
    /// them. They are kept apart, which a program may want to warn of.
    pub fn lookalikes(&self) -> &[(String, (String, String))] {
        &self.lookalikes
    }

    /// Training data with a numeric target.
    pub fn regression(&self, target: &Series<'_>) -> Result<Dataset<'_>> {
        let values = target.numbers()?;
        Dataset::regression(&self.encoded, &values)?.with_columns(self.columns.clone())
    }

    /// Training data whose target is a label.
    pub fn classification(&self, target: &Series<'_>) -> Result<Dataset<'_>> {
        Dataset::classification(&self.encoded, target.labels()?)?.with_columns(self.columns.clone())
    }
}

impl Series<'_> {
    /// Its values as numbers, with NaN for a missing one: a target, or weights.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        let series = Series { declared: Some(Declared::Numeric), ..self.clone() };
        Ok(series.read(None, &Control::new())?.values.to_vec())
    }

    /// Its values as labels. Text stays as it was spelt, unless a file's is all plain integers.
    pub fn labels(&self) -> Result<Vec<Value>> {
        if !self.is_untyped {
            self.check()?;
            return Ok(self.cells().map(|cell| cell.level()).collect());
        }
        let series = Series { declared: Some(Declared::Categorical), ..self.clone() };
        let typed = series.read(None, &Control::new())?;
        let label =
            |&code: &f64| (!code.is_nan()).then(|| typed.column.levels[code as usize].clone());
        Ok(typed.values.iter().map(label).map(Value::from).collect())
    }
}
