//! Loads a model that Python trained on a data frame, and predicts rows given by column name.
//!
//! `cargo run --example serve -- model.sapwood "size=1.5,colour=red" "colour=blue,size="`

use std::process::ExitCode;

use sapwood::{Model, Predict, Schema, Value};

/// Reads `name=value` pairs. An empty value is missing; a column of text takes digits as text.
fn parse<'a>(row: &'a str, schema: &Schema) -> Vec<(&'a str, Value)> {
    let holds_text = |name: &str| {
        schema.columns.iter().any(|column| {
            column.name == name && matches!(column.levels.first(), Some(Value::Text(_)))
        })
    };
    let cell = |(name, text): (&'a str, &str)| match text.parse::<f64>() {
        _ if text.is_empty() => (name, Value::Missing),
        _ if holds_text(name) => (name, text.into()),
        Ok(number) => (name, number.into()),
        Err(_) => (name, text.to_lowercase().parse::<bool>().map_or(text.into(), Value::from)),
    };
    row.split(',').filter_map(|pair| pair.split_once('=')).map(cell).collect()
}

fn main() -> ExitCode {
    serve().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn serve() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (path, rows) =
        arguments.split_first().ok_or("usage: serve MODEL name=value,name=value ...")?;
    let model = Model::load(path).map_err(|error| format!("{path}: {error}"))?;
    let rows: Vec<_> = rows.iter().map(|row| parse(row, model.schema())).collect();
    let x = model.schema().encode(&rows)?;
    if model.schema().is_classifier() {
        for (label, chances) in
            model.predict_labels(&x)?.iter().zip(model.predict_proba(&x)?.rows())
        {
            println!("{label} {:?}", chances.to_vec());
        }
    } else {
        model.predict(&x)?.iter().for_each(|value| println!("{value:?}"));
    }
    Ok(())
}
