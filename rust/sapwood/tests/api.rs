//! The crate as a Rust program meets it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use sapwood::forest::ForestParams;
use sapwood::generative::{DiscriminantParams, NaiveBayesParams};
use sapwood::linear::{LinearParams, LogisticParams};
use sapwood::ndarray::{Array2, array};
use sapwood::neighbors::NeighborsParams;
use sapwood::tree::TreeParams;
use sapwood::{
    Column, Control, Dataset, Error, Fault, Fit, Model, Place, Predict, Prediction, Value,
};

fn table() -> (Array2<f64>, Vec<bool>) {
    let x = Array2::from_shape_fn((300, 2), |(row, column)| ((row * (7 + 6 * column)) % 31) as f64);
    let labels = (0..300).map(|row| x[[row, 0]] + (row % 17) as f64 > 23.0).collect();
    (x, labels)
}

fn classifiers(data: &Dataset<'_>, control: &Control) -> Vec<sapwood::Result<Model>> {
    vec![
        ForestParams::classifier().n_estimators(8).fit_with(data, control).map(Model::from),
        TreeParams::classifier().fit_with(data, control).map(Model::from),
        NeighborsParams::new().fit_with(data, control).map(Model::from),
        LogisticParams::new().fit_with(data, control).map(Model::from),
        NaiveBayesParams::new().fit_with(data, control).map(Model::from),
        DiscriminantParams::linear().fit_with(data, control).map(Model::from),
        DiscriminantParams::quadratic().fit_with(data, control).map(Model::from),
    ]
}

#[test]
fn every_classifier_gives_labels_and_refuses_the_wrong_table() {
    let (x, labels) = table();
    for model in classifiers(&Dataset::classification(&x, &labels).unwrap(), &Control::new()) {
        let model = model.unwrap();
        assert_eq!(
            model.predict_labels(&array![[0.0, 0.0], [30.0, 25.0]]).unwrap(),
            [false.into(), true.into()]
        );
        assert!(matches!(model.predict_proba(&array![[0.0]]), Err(Error::Data(_))));
        let infinite = model.predict_proba(&array![[0.0, 0.0], [0.0, f64::INFINITY]]);
        let Err(Error::Cell(cell)) = infinite else { panic!("{infinite:?}") };
        assert_eq!((cell.place, cell.row), (Place::Column("x1".to_owned()), 1));
        assert_eq!(cell.fault, Fault::Infinite);
        assert!(matches!(model.predict(&x), Err(Error::Parameter(_))));
    }
}

#[test]
fn any_model_serves_one_row_behind_a_pointer() {
    let (x, labels) = table();
    let data = Dataset::classification(&x, &labels).unwrap();
    for model in classifiers(&data, &Control::new()) {
        let model: Box<dyn Predict> = Box::new(model.unwrap());
        let row = [30.0, 25.0];
        let probabilities = Vec::from_iter(model.predict_proba(&row[..]).unwrap());
        let expected = Prediction::Class { label: &true.into(), probabilities };
        assert_eq!(model.predict_row(&row).unwrap(), expected);
        assert!(model.score(&data).unwrap() > 0.75);
    }
}

#[test]
fn every_fit_can_be_cancelled() {
    let ((x, labels), control) = (table(), Control::new());
    control.cancel();
    let results = classifiers(&Dataset::classification(&x, &labels).unwrap(), &control);
    assert!(results.iter().all(|result| matches!(result, Err(Error::Cancelled))));
    let data = Dataset::regression(&x, x.column(0)).unwrap();
    assert!(matches!(LinearParams::new().fit_with(&data, &control), Err(Error::Cancelled)));
}

#[test]
fn work_runs_on_the_callers_pool_and_reports_progress() {
    let (x, labels) = table();
    let seen = Arc::new(Mutex::new((HashSet::new(), 0)));
    let record = Arc::clone(&seen);
    let control = Control::new().on_progress(move |done, _| {
        let mut seen = record.lock().unwrap();
        seen.0.insert(std::thread::current().name().map(str::to_owned));
        seen.1 = done.max(seen.1);
    });
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .thread_name(|_| "mine".to_owned())
        .build()
        .unwrap();
    let params = ForestParams::classifier().n_estimators(40).oob_score(false);
    pool.install(|| params.fit_with(&Dataset::classification(&x, &labels).unwrap(), &control))
        .unwrap();
    assert_eq!(*seen.lock().unwrap(), (HashSet::from([Some("mine".to_owned())]), 40));
}

#[test]
fn a_target_of_the_wrong_kind_is_an_error() {
    let (x, labels) = table();
    assert!(ForestParams::regressor().fit(&Dataset::classification(&x, &labels).unwrap()).is_err());
    assert!(LogisticParams::new().fit(&Dataset::regression(&x, x.column(0)).unwrap()).is_err());
}

#[test]
fn rows_by_name() {
    let x = array![[0.0, 1.0], [1.0, 1.0], [1.0, 1.0]];
    let columns = vec![Column::category("colour", ["red", "blue"]), Column::number("size")];
    let data = Dataset::regression(&x, &[10.0, 20.0, 20.0]).unwrap().with_columns(columns).unwrap();
    let tree = TreeParams::regressor().min_samples_split(2).fit(&data).unwrap();
    let row = |colour: Value| [("size", 1.into()), ("extra", 0.into()), ("colour", colour)];
    let rows = [row("red".into()), row("green".into()), row(Value::Missing)];
    assert_eq!(
        tree.predict(&tree.schema().encode(&rows).unwrap()).unwrap(),
        array![10.0, 20.0, 20.0]
    );
    assert!(
        tree.schema()
            .encode(&[row(1.into())])
            .unwrap_err()
            .to_string()
            .contains("'colour' held text")
    );
    assert!(
        tree.schema()
            .encode(&[[("size", 1.into())]])
            .unwrap_err()
            .to_string()
            .contains("'colour' is absent")
    );
    assert!(tree.predict(&array![[2.0, 1.0]]).is_err());
}
