//! Trains a forest in pure Rust, and saves it to the path given, if any.
//!
//! `cargo run --release --example train -- rings.sapwood`

use sapwood::forest::ForestParams;
use sapwood::ndarray::{Array2, array};
use sapwood::{Column, Dataset, Fit, Model, Predict};

fn main() -> sapwood::Result<()> {
    // A grid of points, labelled by whether they fall inside the unit circle.
    let x = Array2::from_shape_fn((1600, 2), |(row, column)| {
        [row / 40, row % 40][column] as f64 / 13.0 - 1.5
    });
    let labels = x
        .rows()
        .into_iter()
        .map(|point| if point.dot(&point) < 1.0 { "inside" } else { "outside" });
    let data = Dataset::classification(&x, labels)?
        .with_columns(vec![Column::number("east"), Column::number("north")])?;

    let forest = ForestParams::classifier().n_estimators(200).random_state(1).fit(&data)?;
    if let Some(results) = forest.out_of_bag() {
        println!("out-of-bag accuracy: {:.3}", results.score);
    }
    println!("the origin is {}", forest.predict_labels(&array![[0.0, 0.0]])?[0]);
    std::env::args().nth(1).map_or(Ok(()), |path| Model::from(forest).save(path))
}
