//! Cancelled work stops early. Its steps are counted, so a model that only looks at the end fails.

#[expect(dead_code, reason = "only the dice are needed here")]
mod support;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use sapwood::boosting::BoostingParams;
use sapwood::forest::ForestParams;
use sapwood::generative::{DiscriminantParams, NaiveBayesParams};
use sapwood::linear::{GlmParams, LinearParams, LogisticParams};
use sapwood::ndarray::{Array2, s};
use sapwood::neighbors::NeighborsParams;
use sapwood::tree::TreeParams;
use sapwood::{Control, Dataset, Error, Features, Fit, Model, Predict, Result};

/// Runs `work` on one thread, cancelling it at step `last`, and counts the steps that it reports.
fn run<T: Send>(
    last: usize,
    work: impl Fn(&Control) -> Result<T> + Send + Sync,
) -> (usize, Result<T>) {
    let n_steps = Arc::new(AtomicUsize::new(0));
    let control = Arc::new_cyclic(|control: &Weak<Control>| {
        let (control, n_steps) = (control.clone(), Arc::clone(&n_steps));
        Control::new().on_progress(move |_, _| {
            if n_steps.fetch_add(1, Relaxed) + 1 == last {
                control.upgrade().unwrap().cancel();
            }
        })
    });
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let result = pool.install(|| work(&control));
    (n_steps.load(Relaxed), result)
}

fn assert_stops<T: Send>(what: &str, work: impl Fn(&Control) -> Result<T> + Send + Sync) {
    let (n_steps, result) = run(usize::MAX, &work);
    assert!(result.is_ok() && n_steps >= 4, "{what} reports only {n_steps} steps");
    for last in [1, n_steps / 2] {
        let (n_taken, result) = run(last, &work);
        assert!(matches!(result, Err(Error::Cancelled)), "{what} ran on");
        // A step that is under way may finish.
        assert!(
            n_taken <= last + 1,
            "{what} took {n_taken} of {n_steps} steps, cancelled at {last}"
        );
    }
}

fn check(name: &str, params: &(impl Fit<Model: Into<Model>> + Sync), is_classifier: bool) {
    let mut dice = support::Dice::new(0);
    let x = Array2::from_shape_fn((100_000, 16), |_| dice.below(8) as f64);
    let y: Vec<f64> = x.column(0).iter().map(|value| value + 4.0 * dice.unit()).collect();
    let first = |n_rows: usize| {
        let (x, y) = (x.slice(s![..n_rows, ..]), &y[..n_rows]);
        if is_classifier {
            Dataset::classification(x, y.iter().map(|&value| value > 5.5)).unwrap()
        } else {
            Dataset::regression(x, y).unwrap()
        }
    };
    let all = first(x.nrows());
    assert_stops(&format!("fitting {name}"), |control| params.fit_with(&all, control));
    let model: Model = params.fit(&first(100)).unwrap().into();
    let x = Features::from(&x);
    assert_stops(&format!("predicting by {name}"), |control| model.predict_with(&x, control));
}

macro_rules! cases {
    ($($name:ident: $params:expr, $is_classifier:expr;)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), &$params, $is_classifier);
        }
    )*};
}

cases! {
    forest: ForestParams::regressor().n_estimators(8).max_depth(3).random_state(0), false;
    boosting: BoostingParams::regressor().n_estimators(8).max_depth(2).random_state(0), false;
    glm: GlmParams::default(), false;
    tree: TreeParams::regressor().cp(0.0).max_depth(6), false;
    neighbors: NeighborsParams::new(), true;
    linear: LinearParams::new(), false;
    logistic: LogisticParams::new(), true;
    naive_bayes: NaiveBayesParams::new(), true;
    lda: DiscriminantParams::linear(), true;
    qda: DiscriminantParams::quadratic(), true;
}
