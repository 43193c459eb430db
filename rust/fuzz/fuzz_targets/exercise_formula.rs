//! Takes any text as far as it will go as a formula. The fuzzer and a property test share this.

use sapwood::formula::Formula;
use sapwood::linear::LinearParams;
use sapwood::ndarray::Array2;
use sapwood::tree::TreeParams;
use sapwood::{Column, ColumnKind, Dataset, Fit, FormulaParams, Model, Predict, Result, UNSEEN};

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
    let (target, weights) = match formula.response() {
        Some(_) => {
            let response = formula.response_in(&y, &[Column::number("y")], None)?;
            (response.values, response.trials)
        }
        None => (y.iter().copied().collect(), None),
    };
    let mut data = Dataset::regression(&x, &target)?.with_columns(columns)?;
    if let Some(weights) = weights {
        data = data.with_weights(&weights)?;
    }
    // A tree takes only some formulas, and takes missing values and unseen levels.
    if let Ok(tree) = FormulaParams::new(text, TreeParams::regressor())?.fit(&data) {
        check_file(&tree.into(), &x)?;
    }
    check_file(&LinearParams::new().formula(text).fit(&data)?.into(), &x)
}

fn check_file(model: &Model, x: &Array2<f64>) -> Result<()> {
    let loaded = Model::from_bytes(&model.to_bytes("")?).expect("a saved model opens").0;
    let bits = |model: &Model, x| model.predict(x).ok().map(|values| values.mapv(f64::to_bits));
    assert!(bits(model, x).is_some(), "the training rows are usable");
    let odd_rows = [f64::NAN, UNSEEN, 0.5, 1e300, f64::INFINITY]
        .map(|cell| Array2::from_elem((2, x.ncols()), cell));
    for rows in odd_rows.iter().chain([x]) {
        assert_eq!(bits(model, rows), bits(&loaded, rows));
    }
    Ok(())
}
