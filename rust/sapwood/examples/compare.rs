//! Scores every kind of model at its defaults, and saves each in the folder given, if any.
//!
//! `cargo run --release --example compare -- models`

use std::path::Path;

use sapwood::boosting::BoostingParams;
use sapwood::forest::ForestParams;
use sapwood::generative::{DiscriminantParams, NaiveBayesParams};
use sapwood::linear::{GlmParams, LinearParams, LogisticParams};
use sapwood::ndarray::{Array2, ArrayView2, Axis};
use sapwood::neighbors::NeighborsParams;
use sapwood::tree::TreeParams;
use sapwood::{Dataset, Fit, Model, Predict, Result};

/// The first rows train the models, and the rest test them.
const N_TRAINING_ROWS: usize = 60;

fn compare(models: Vec<(&str, Model)>, test: &Dataset<'_>, folder: Option<&Path>) -> Result<()> {
    for (name, model) in models {
        println!("{name} {:.3}", model.score(test)?);
        folder.map_or(Ok(()), |folder| model.save(folder.join(format!("{name}.sapwood"))))?;
    }
    Ok(())
}

/// A count that rises with the first column and falls with the second, with some wobble.
fn counts(x: ArrayView2<'_, f64>) -> Vec<f64> {
    let count = |a: f64, b: f64| (12.0 + a - b / 2.0 + 4.0 * (a * b).sin()).round().max(0.0);
    x.rows().into_iter().map(|row| count(row[0], row[1])).collect()
}

fn main() -> Result<()> {
    let folder = std::env::args().nth(1);
    let folder = folder.as_deref().map(Path::new);
    let x = Array2::from_shape_fn((100, 2), |(row, column)| {
        (row * [7, 5][column] % [19, 17][column]) as f64
    });
    let (train, test) = x.view().split_at(Axis(0), N_TRAINING_ROWS);

    let data = Dataset::regression(train, &counts(train))?;
    let regressors = vec![
        ("forest_regressor", ForestParams::regressor().fit(&data)?.into()),
        ("boosting_regressor", BoostingParams::regressor().fit(&data)?.into()),
        ("tree_regressor", TreeParams::regressor().fit(&data)?.into()),
        ("neighbors_regressor", NeighborsParams::new().fit(&data)?.into()),
        ("linear", LinearParams::new().fit(&data)?.into()),
        ("poisson", GlmParams::default().fit(&data)?.into()),
    ];
    compare(regressors, &Dataset::regression(test, &counts(test))?, folder)?;

    let labels = |x| counts(x).into_iter().map(|count| count > 16.0);
    let data = Dataset::classification(train, labels(train))?;
    let classifiers = vec![
        ("forest", ForestParams::classifier().fit(&data)?.into()),
        ("boosting", BoostingParams::classifier().fit(&data)?.into()),
        ("tree", TreeParams::classifier().fit(&data)?.into()),
        ("neighbors", NeighborsParams::new().fit(&data)?.into()),
        ("logistic", LogisticParams::new().fit(&data)?.into()),
        ("naive_bayes", NaiveBayesParams::new().fit(&data)?.into()),
        ("lda", DiscriminantParams::linear().fit(&data)?.into()),
        ("qda", DiscriminantParams::quadratic().fit(&data)?.into()),
    ];
    compare(classifiers, &Dataset::classification(test, labels(test))?, folder)
}
