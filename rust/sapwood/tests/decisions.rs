//! From probabilities to labels: ties, blocks, calibration and thresholds.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sapwood::ndarray::{Array2, array};
use sapwood::tree::TreeParams;
use sapwood::{
    Calibrated, Column, Control, Curve, Dataset, Error, Features, Fit, Model, Predict, Prediction,
    Schema, Value,
};

/// A tree whose one leaf gives each class its share of `codes`.
fn constant(codes: &[i32]) -> Model {
    let x = Array2::<f64>::zeros((codes.len(), 1));
    TreeParams::classifier().fit(&Dataset::classification(&x, codes).unwrap()).unwrap().into()
}

fn probabilities(model: &dyn Predict) -> Vec<f64> {
    match model.predict_row(&[0.0]).unwrap() {
        Prediction::Class { probabilities, .. } => probabilities,
        Prediction::Value(_) => panic!("not a classifier"),
    }
}

fn assert_near(found: &[f64], expected: &[f64]) {
    // A few roundings, of a logarithm and an exponential.
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-14), "{found:?}");
}

/// Gives every row the same probabilities, and notes the most rows that it was asked for at once.
struct Fixed {
    schema: Schema,
    row: Vec<f64>,
    max_rows: AtomicUsize,
}

impl Fixed {
    fn new(row: Vec<f64>) -> Self {
        let classes = (0..row.len() as i64).map(Value::from).collect();
        let schema = Schema { columns: vec![Column::number("x")], named: false, classes };
        Self { schema, row, max_rows: AtomicUsize::new(0) }
    }
}

impl Predict for Fixed {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, _: &Control) -> sapwood::Result<Array2<f64>> {
        self.max_rows.fetch_max(x.n_rows(), Relaxed);
        Ok(Array2::from_shape_fn((x.n_rows(), self.row.len()), |(_, class)| self.row[class]))
    }
}

#[test]
fn rounding_does_not_pick_the_class() {
    let model = Fixed::new(vec![0.5 - 1e-16, 0.5 + 1e-16]);
    assert_eq!(model.predict_codes(&array![[0.0]]).unwrap(), [0]);
    assert_eq!(probabilities(&model), [0.5 + 1e-16; 2]);
    assert_eq!(
        Fixed::new(vec![0.5 - 1e-9, 0.5 + 1e-9]).predict_codes(&array![[0.0]]).unwrap(),
        [1]
    );
}

#[test]
fn labels_of_many_classes_are_found_a_block_at_a_time() {
    let model = Fixed::new((0..1000).map(|class| f64::from(class == 7)).collect());
    assert_eq!(model.predict_codes(&Array2::<f64>::zeros((9000, 1))).unwrap(), [7; 9000]);
    assert!(model.max_rows.load(Relaxed) < 3000);
}

#[test]
fn blocks_keep_the_order_and_the_numbers_of_rows() {
    let x = Array2::from_shape_fn((1000, 1), |(row, _)| row as f64);
    let data = Dataset::classification(&x, 0..1000).unwrap();
    let tree = TreeParams::classifier().cp(0.0).min_samples_split(2).fit(&data).unwrap();
    let mut many = Array2::from_shape_fn((9000, 1), |(row, _)| (row % 1000) as f64);
    assert!(tree.predict_codes(&many).unwrap().into_iter().eq((0..9000).map(|row| row % 1000)));
    many[[8765, 0]] = f64::INFINITY;
    assert!(matches!(tree.predict_codes(&many), Err(Error::Cell(cell)) if cell.row == 8765));
}

#[test]
fn curves_map_the_probabilities() {
    let calibrated = |codes: &[i32], curves: &[Curve]| {
        probabilities(&Calibrated::new(constant(codes)).with_curves(curves.to_vec()).unwrap())
    };
    // Odds of 1 to 3 are squared, and then doubled.
    let sigmoid = Curve::Sigmoid { slope: 2.0, intercept: 2f64.ln(), floor: 1e-300 };
    assert_near(&calibrated(&[0, 0, 0, 1], &[sigmoid]), &[9.0 / 11.0, 2.0 / 11.0]);
    let knots = |x: &[f64], y: &[f64]| Curve::Isotonic { x: x.to_vec(), y: y.to_vec() };
    assert_near(&calibrated(&[0, 0, 0, 1], &[knots(&[0.2, 0.4], &[0.1, 0.5])]), &[0.8, 0.2]);
    let curves = [knots(&[0.9], &[0.1]), knots(&[0.1], &[0.1]), knots(&[0.0, 1.0], &[0.0, 0.6])];
    assert_near(&calibrated(&[0, 1, 2, 2], &curves), &[0.2, 0.2, 0.6]);
    assert_near(&calibrated(&[0, 1, 2], &vec![knots(&[0.5], &[0.0]); 3]), &[1.0 / 3.0; 3]);
    for bad in [vec![], vec![knots(&[0.5, 0.5], &[0.0, 1.0])], vec![knots(&[0.5], &[2.0])]] {
        assert!(Calibrated::new(constant(&[0, 1])).with_curves(bad).is_err());
    }
}

#[test]
fn a_threshold_follows_the_calibration_and_survives_in_the_file() {
    let curve = Curve::Isotonic { x: vec![0.5], y: vec![0.125] };
    let calibrated = Calibrated::new(constant(&[0, 0, 0, 1])).with_curves(vec![curve]).unwrap();
    for (value, positive, code) in [(0.125, 1, 1), (0.126, 1, 0), (0.875, 0, 0), (0.9, 0, 1)] {
        let model = Model::from(calibrated.clone().with_threshold(value, positive).unwrap());
        let loaded: Box<dyn Predict> =
            Box::new(Model::from_bytes(&model.to_bytes("").unwrap()).unwrap().0);
        assert_eq!(loaded.predict_codes(&array![[0.0]]).unwrap(), [code]);
        assert_eq!(probabilities(&loaded), [0.875, 0.125]);
    }
    assert!(calibrated.clone().with_threshold(f64::NAN, 1).is_err());
    assert!(calibrated.with_threshold(0.5, "neither").is_err());
    assert!(Calibrated::new(constant(&[0, 1, 2])).with_threshold(0.5, 1).is_err());
}

#[test]
fn scores_weigh_rows_and_match_classes_by_label() {
    let x = array![[0.0], [0.0]];
    let data = Dataset::classification(&x, [2, 3]).unwrap().with_weights(&[3.0, 1.0]).unwrap();
    assert_eq!(constant(&[1, 2, 2]).score(&data).unwrap(), 0.75);
    let tree = TreeParams::regressor().fit(&Dataset::regression(&x, &[1.0, 1.0]).unwrap()).unwrap();
    // The mean squared error is 5, and the variance 4.
    assert_eq!(tree.score(&Dataset::regression(&x, &[0.0, 4.0]).unwrap()).unwrap(), -0.25);
    assert!(tree.score(&data).is_err());
}
