//! Holds the columns of a table to those of a fitted model.

use std::sync::Arc;

use super::cell::Cell;
use super::chunk::Meaning;
use super::levels::Distinct;
use super::reader::ColumnReader;
use super::series::{Series, Values, map_items};
use crate::data::Texts;
use crate::error::all_faults;
use crate::{ColumnKind, Control, Error, Features, Notation, Result, UNSEEN, Value};

/// A table in a model's columns and codes. Pass a reference to it wherever a model takes a table.
#[derive(Clone, Debug)]
pub struct Encoded<'a> {
    /// In the model's order.
    pub columns: Vec<EncodedColumn<'a>>,
}

/// One column of an [`Encoded`] table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EncodedColumn<'a> {
    /// A number for each row.
    pub values: Values<'a>,
    /// The text that the model reads beside the numbers, if any.
    pub texts: Option<Arc<Texts>>,
    /// The levels that training did not see, sorted.
    pub unseen: Vec<UnseenLevel>,
}

/// A level that training did not see.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnseenLevel {
    /// As the table has it.
    pub level: Value,
    /// The first row that holds it.
    pub first_row: usize,
    /// The rows that hold it.
    pub n_rows: usize,
}

impl<'a> From<Values<'a>> for EncodedColumn<'a> {
    fn from(values: Values<'a>) -> Self {
        Self { values, texts: None, unseen: Vec::new() }
    }
}

impl<'a> From<&'a Encoded<'_>> for Features<'a> {
    fn from(table: &'a Encoded<'_>) -> Self {
        table.features()
    }
}

impl<'a> Encoded<'a> {
    /// The table as a model takes it.
    pub fn features(&self) -> Features<'_> {
        let columns = self.columns.iter().map(|column| column.values.view()).collect();
        let texts = self.columns.iter().map(|column| column.texts.clone());
        let features = Features::from_columns(columns).and_then(|x| x.with_texts(texts));
        features.expect("the columns of a table have one length")
    }

    /// Reads each series by its reader, in parallel. One error names every column that fails.
    pub(super) fn new(
        pairs: &[(&ColumnReader<'_>, &Series<'a>)],
        control: &Control,
    ) -> Result<Self> {
        let n_cells = pairs.iter().map(|(_, series)| series.n_rows()).sum();
        let results = map_items(n_cells, pairs.iter(), |(reader, series)| {
            match reader.read_series(series, control) {
                Err(Error::Cell(fault)) => Ok(Err(fault)),
                other => other.map(Ok),
            }
        })?;
        let (mut columns, mut faults) = (Vec::new(), Vec::new());
        for result in results {
            result.map_or_else(|fault| faults.push(fault), |column| columns.push(column));
        }
        match faults.len() {
            0 => Ok(Self { columns }),
            1 => Err(faults.remove(0).into()),
            _ => {
                let line =
                    |f: &crate::CellError| format!("{} {}: {}", f.place, f.fault, f.remedy());
                Err(Error::Data(all_faults(faults.iter().map(line).collect())))
            }
        }
    }
}

impl ColumnReader<'_> {
    pub(super) fn read_series<'s>(
        &self,
        series: &Series<'s>,
        control: &Control,
    ) -> Result<EncodedColumn<'s>> {
        series.check()?;
        let overridden;
        let reader = match series.notation.as_deref().filter(|&own| *own != Notation::default()) {
            Some(notation) => {
                overridden = self.overridden(notation);
                &overridden
            }
            None => self,
        };
        if series.meaning().is_some_and(|meaning| reader.takes_as_stored(meaning)) {
            return series.widened(control).map(EncodedColumn::from);
        }
        let values = series.map(control, &|cell| reader.read(cell).ok())?.map_err(|row| {
            let fault = reader.read(&series.cell(row)).expect_err("it has just been refused");
            let place = crate::Place::Column(self.column.name.clone());
            Error::cell(place, row, fault)
        })?;
        let mut column = EncodedColumn::from(Values::from(values));
        if self.column.kind == ColumnKind::Text {
            let (codes, texts) = gather(series, &column.values, |value| !value.is_nan(), control)?;
            column.texts = Some(texts_of(codes, texts));
        } else if self.column.is_categorical()
            && column.values.fold(false, |any, &code| any | (code == UNSEEN))
        {
            let (codes, levels) = gather(series, &column.values, |code| code == UNSEEN, control)?;
            column.unseen = tally(&codes, &levels);
            column.texts = self.column.keeps_text.then(|| texts_of(codes, levels));
        }
        Ok(column)
    }

    /// Whether [`Self::read`] would leave every such number as it is.
    fn takes_as_stored(&self, meaning: Meaning) -> bool {
        match (self.column.kind, meaning) {
            (ColumnKind::Number | ColumnKind::Boolean, Meaning::Number | Meaning::Boolean) => {
                !self.text.marks_numbers()
            }
            (ColumnKind::Date, Meaning::Date) => self.column.zoned != Some(true),
            (ColumnKind::Date, Meaning::ZonedTime) => self.column.zoned != Some(false),
            (kind, meaning) => (kind, meaning) == (ColumnKind::Duration, Meaning::Duration),
        }
    }
}

/// The distinct cells of the rows whose number is wanted, and each such row's position among them.
fn gather(
    series: &Series<'_>,
    values: &Values<'_>,
    is_wanted: fn(f64) -> bool,
    control: &Control,
) -> Result<(Vec<u32>, Vec<Value>)> {
    let mut distinct = Distinct::default();
    let mut values = values.iter();
    let mut codes = Vec::with_capacity(values.len());
    for chunk in &series.chunks {
        for (row, &value) in (0..chunk.len()).zip(&mut values) {
            control.check()?;
            let code = |cell: Cell<'_>| distinct.code(&cell) as u32;
            codes.push(is_wanted(value).then(|| chunk.cell(row)).map_or(Texts::NONE, code));
        }
    }
    Ok((codes, distinct.values))
}

fn texts_of(codes: Vec<u32>, distinct: Vec<Value>) -> Arc<Texts> {
    let spell = |value| if let Value::Text(text) = value { text } else { value.to_string() };
    Arc::new(Texts { codes, distinct: distinct.into_iter().map(spell).collect() })
}

fn tally(codes: &[u32], levels: &[Value]) -> Vec<UnseenLevel> {
    let mut unseen: Vec<UnseenLevel> = Vec::new();
    for (row, &code) in codes.iter().enumerate().filter(|(_, code)| **code != Texts::NONE) {
        // Codes are given in the order of their first rows.
        match unseen.get_mut(code as usize) {
            Some(known) => known.n_rows += 1,
            None => {
                unseen.push(UnseenLevel {
                    level: levels[code as usize].clone(),
                    first_row: row,
                    n_rows: 1,
                });
            }
        }
    }
    unseen.sort_by(|a, b| a.level.compare(&b.level));
    unseen
}
