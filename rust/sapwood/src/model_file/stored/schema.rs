//! The columns and classes.

use serde::{Deserialize, Serialize};

use crate::error::damaged;
use crate::{Column, Result, Schema, Value};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredSchema {
    names: Vec<String>,
    /// The columns that are not plain numbers, by position, with their names left empty.
    others: Vec<(usize, Column)>,
    named: bool,
    classes: Vec<Value>,
}

impl StoredSchema {
    pub(crate) fn new(schema: &Schema) -> Self {
        let plain = Column::number("");
        let nameless = |column: &Column| Column { name: String::new(), ..column.clone() };
        let columns = schema.columns.iter().map(nameless).enumerate();
        Self {
            names: schema.columns.iter().map(|column| column.name.clone()).collect(),
            others: columns.filter(|(_, column)| *column != plain).collect(),
            named: schema.named,
            classes: schema.classes.clone(),
        }
    }

    pub(crate) fn restore(self) -> Result<Schema> {
        let mut columns: Vec<Column> = self.names.into_iter().map(Column::number).collect();
        for (position, other) in self.others {
            let column = columns.get_mut(position).ok_or_else(|| damaged("schema"))?;
            *column = Column { name: std::mem::take(&mut column.name), ..other };
        }
        let schema = Schema { columns, named: self.named, classes: self.classes };
        schema.validate()?;
        Ok(schema)
    }
}
