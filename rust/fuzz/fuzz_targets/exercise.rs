//! What the fuzzer and its quick version in the tests do with each input.

use sapwood::generative::Quantity;
use sapwood::ndarray::Array2;
use sapwood::{Control, Features, Model, Predict, RecordReader};

/// Loads `file` with its header mended, but for the version, and uses the model if it is accepted.
/// Returns whether it was.
pub fn exercise(file: &[u8]) -> bool {
    let Some((header, payload)) = file.split_at_checked(24) else { return false };
    let (checksum, length) =
        (crc32fast::hash(payload).to_le_bytes(), (payload.len() as u64).to_le_bytes());
    let file = [b"SAPWOOD\0", &header[8..12], &checksum, &length, payload].concat();
    let Ok((model, note)) = Model::from_bytes(&file) else { return false };
    assert!(Model::from_bytes(&model.to_bytes(&note).unwrap()).is_ok());
    let width = model.schema().columns.len();
    for (n_rows, value) in [(1, 0.0), (20, 1.0), (20, f64::NAN), (2, -1.0)] {
        let x = Array2::from_elem((n_rows, width), value);
        drop((model.predict(&x), model.predict_labels(&x)));
        let x = Features::from(&x);
        match model.transformation().map(|step| step.apply(&x, None, &Control::new())) {
            Some(frame) => {
                frame.iter().for_each(|frame| use_family(model.base(), &frame.features()))
            }
            None => use_family(model.base(), &x),
        }
    }
    if let Ok(empty) = Features::from_csr((2, width), &[0, 0, 0], &[0; 0], &[]) {
        drop((model.predict(&empty), model.predict_labels(&empty)));
    }
    let record = model.schema().columns.iter().map(|column| (&column.name, "1"));
    drop(RecordReader::new(model.schema()).read(record));
    true
}

/// Calls what only one family has. Errors are fine; a panic is the fault.
fn use_family(model: &Model, x: &Features<'_>) {
    match model {
        Model::Forest(forest) => {
            drop((forest.split_counts(), forest.feature_importances(), forest.predict_trees(x)));
            drop((forest.shap_values(x), forest.predict_interval(x, 0.9)));
        }
        Model::Boosting(boosting) => {
            drop((boosting.feature_importances(), boosting.apply(x), boosting.scores(x)));
            drop((boosting.predict_first(x, 1), boosting.shap_values(x)));
            drop((boosting.nodes(), boosting.split_counts(), boosting.predict_stages(x, 0..1)));
            drop(boosting.predict_quantiles(x, &[0.1, 0.9]));
        }
        Model::DecisionTree(tree) => {
            drop((tree.nodes(), tree.cp_table(), tree.prune(0.2), tree.feature_importances()));
            drop((tree.apply(x), tree.shap_values(x)));
        }
        Model::Neighbors(neighbors) => drop(neighbors.training_neighbors(1)),
        Model::Linear(linear) => drop((linear.report(), linear.predict_with_errors(x))),
        Model::Glm(glm) => {
            drop((glm.report(), glm.link_with_errors(x), glm.predictor().gaps_in(x)));
        }
        Model::Logistic(logistic) => {
            drop((logistic.report(), logistic.coefficients()));
            drop((logistic.decision_function(x), logistic.log_odds_with_errors(x)));
        }
        Model::NaiveBayes(bayes) => {
            drop((bayes.level_probabilities(), bayes.with_priors(None)));
            drop(bayes.evaluate(x, Quantity::Mahalanobis));
        }
        Model::Discriminant(analysis) => {
            drop((analysis.terms(), analysis.means(), analysis.try_covariances()));
            drop((analysis.transform(x), analysis.evaluate(x, Quantity::LogDensity)));
        }
        _ => {}
    }
}
