//! Trains a forest on a CSV file, says how well it does, and saves it.
//!
//! `cargo run --release --features example-csv --example train_csv -- olive.csv region olive.sapwood`
//!
//! Batches from Parquet, or from any other source of Arrow, go the same way without `untyped`.

use std::fs::File;
use std::sync::Arc;

use arrow_csv::ReaderBuilder;
use arrow_csv::reader::Format;
use arrow_schema::{DataType, Field, Schema};
use sapwood::arrow_array::RecordBatch;
use sapwood::forest::ForestParams;
use sapwood::input::Table;
use sapwood::{Fit, Model, Notation, Predict};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Every column as text, so that sapwood reads the cells by the rules that it will predict by.
fn read_text(path: &str) -> Result<Vec<RecordBatch>> {
    let format = Format::default().with_header(true);
    let (header, _) = format.infer_schema(File::open(path)?, Some(0))?;
    let as_text = |field: &Arc<Field>| Field::new(field.name(), DataType::Utf8, true);
    let schema = Schema::new(header.fields().iter().map(as_text).collect::<Vec<_>>());
    let reader = ReaderBuilder::new(Arc::new(schema)).with_format(format);
    Ok(reader.build(File::open(path)?)?.collect::<std::result::Result<_, _>>()?)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, target, output] = &arguments[..] else {
        return Err("usage: train_csv FILE.csv TARGET MODEL".into());
    };
    let batches = read_text(path)?;
    let mut table = Table::from_arrow(&batches)?.untyped(Notation::default());
    let labels = table.remove(target)?;

    let params = ForestParams::classifier().random_state(1);
    let forest = params.fit(&table.learn(params.text_use())?.classification(&labels)?)?;
    if let Some(results) = forest.out_of_bag() {
        println!("out-of-bag accuracy: {:.3}", results.score);
    }
    let predicted = forest.predict_labels(&table.encode(forest.schema())?)?;
    println!("the first row is {}", predicted[0]);
    Ok(Model::from(forest).save(output)?)
}
