//! What the fuzzer and its quick version in the tests do with each input.

use sapwood::generative::Quantity;
use sapwood::ndarray::Array2;
use sapwood::{Control, Features, Model, Predict};

/// Loads `file` with its header mended, but for the version, and uses the model if it is accepted.
/// Returns whether it was.
pub fn exercise(file: &[u8]) -> bool {
    let Some((header, payload)) = file.split_at_checked(24) else { return false };
    let (checksum, length) =
        (crc32fast::hash(payload).to_le_bytes(), (payload.len() as u64).to_le_bytes());
    let file = [b"SAPWOOD\0", &header[8..12], &checksum, &length, payload].concat();
    let Ok((model, note)) = Model::from_bytes(&file) else { return false };
    assert!(Model::from_bytes(&model.to_bytes(&note).unwrap()).is_ok());
    let (width, control) = (model.schema().columns.len(), Control::new());
    for (n_rows, value) in [(1, 0.0), (20, 1.0), (20, f64::NAN), (2, -1.0)] {
        let matrix = Array2::from_elem((n_rows, width), value);
        let x = Features::from(&matrix);
        drop(model.predict_with(&x, &control));
        match &model {
            Model::Forest(forest) => {
                drop((forest.split_counts(), forest.predict_trees(&x, &control)));
                drop((
                    forest.shap_values(&x, &control),
                    forest.predict_interval(&x, 0.9, &control),
                ));
            }
            Model::DecisionTree(tree) => drop((
                tree.nodes(),
                tree.cp_table(),
                tree.prune(0.2),
                tree.feature_importances(),
                tree.apply(&x, &control),
            )),
            Model::Neighbors(neighbors) => drop(neighbors.training_neighbors(1)),
            Model::Linear(linear) => {
                drop((linear.report(), linear.predict_with_errors(&x, &control)))
            }
            Model::Logistic(logistic) => {
                drop((logistic.coefficients(), logistic.decision_function(&x, &control)))
            }
            Model::NaiveBayes(bayes) => {
                drop((bayes.level_probabilities(), bayes.with_priors(None)))
            }
            Model::Discriminant(analysis) => {
                drop((analysis.terms(), analysis.means(), analysis.covariances()));
                drop((
                    analysis.transform_with(&x, &control),
                    analysis.evaluate_with(&x, Quantity::LogDensity, &control),
                ));
            }
            _ => {}
        }
    }
    true
}
