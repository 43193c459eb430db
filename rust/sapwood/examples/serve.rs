//! Loads a model that Python trained on a data frame, and predicts rows given by column name.
//!
//! `cargo run --example serve -- model.sapwood "size=1.5,colour=red" "colour=blue,size="`

use std::process::ExitCode;

use sapwood::{Model, Predict, Prediction, RecordReader};

fn serve() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (path, records) =
        arguments.split_first().ok_or("usage: serve MODEL name=value,name=value ...")?;
    let model = Model::load(path).map_err(|error| format!("{path}: {error}"))?;
    let reader = RecordReader::new(model.schema());
    for record in records {
        let pairs = record.split(',').filter_map(|pair| pair.split_once('='));
        match model.predict_record(&reader.encode(pairs)?.features())? {
            Prediction::Value(value) => println!("{value:?}"),
            Prediction::Class { label, probabilities } => println!("{label} {probabilities:?}"),
        }
    }
    Ok(())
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
