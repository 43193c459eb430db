//! Takes any text as far as it will go as a formula. The fuzzer and a property test share this.

use sapwood::formula::Formula;
use sapwood::linear::LinearParams;
use sapwood::ndarray::Array2;
use sapwood::{Column, ColumnKind, Dataset, Fit, Model, Predict, Result};

/// Panics if a model that was fitted does not predict the same from its file.
pub fn exercise(text: &str) -> Result<()> {
    let mut flag = Column::number("flag");
    flag.kind = ColumnKind::Boolean;
    let columns = vec![
        Column::number("a"),
        Column::number("b"),
        Column::number("é c"),
        Column::category("g", ["x", "y", "z", "no rows"]),
        Column::category("h", [1, 2]),
        flag,
    ];
    let x = Array2::from_shape_fn((42, columns.len()), |(row, column)| match column {
        0 => 1.0 + row as f64 / 8.0,
        1 => (row % 7) as f64,
        2 => (row as f64).sin(),
        3 => (row % 3) as f64,
        4 => (row % 2) as f64,
        _ => f64::from(row % 5 < 2),
    });
    let y = Array2::from_shape_fn((x.nrows(), 1), |(row, _)| 2.0 + (row as f64).cos());

    let formula = Formula::parse(text)?;
    formula.used_columns(&Vec::from_iter(columns.iter().map(|column| &column.name)))?;
    let target = match formula.response() {
        Some(_) => formula.response_values(&y, &[Column::number("y")])?,
        None => y.iter().copied().collect(),
    };
    let data = Dataset::regression(&x, &target)?.with_columns(columns)?;
    let model = Model::from(LinearParams::new().formula(text).fit(&data)?);
    let loaded = Model::from_bytes(&model.to_bytes("")?).expect("a saved model opens").0;
    let bits =
        |model: &Model| model.predict(&x).expect("the training rows are usable").mapv(f64::to_bits);
    assert_eq!(bits(&model), bits(&loaded));
    Ok(())
}
