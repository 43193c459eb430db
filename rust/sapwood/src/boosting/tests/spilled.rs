//! A spilled table is lean here, and must still give the held table's model.

use super::*;
use crate::boosting::{Loss, Rounds};
use crate::{Fit, Predict, Spill};

#[test]
fn a_lean_fit_has_the_bits_of_any_other() {
    // Two panels, with two passes and shared bytes, and sparse columns.
    let x = table(5, 13_000, 60, 25);
    let mut spill = Spill::new().unwrap();
    let columns = x.columns().into_iter().map(|own| spill.write(&own.to_vec()).unwrap().into());
    let spilled = Features::from_column_values(columns.collect()).unwrap();
    let y =
        Vec::from_iter(x.rows().into_iter().map(|row| row[1] / (row[5] + 0.1) + row[2] + row[0]));
    let classes = Vec::from_iter(y.iter().map(|&value| value as i64 % 3));
    let weights = Vec::from_iter((0..y.len()).map(|row| (row % 20) as f64));
    let plain = BoostingParams::regressor().random_state(1).n_estimators(8);
    for (params, weights) in [
        (plain.clone(), None),
        (plain.clone().max_depth(10).subsample(0.5), Some(&weights)),
        (plain.clone().loss(Loss::Poisson), None),
        (plain.clone().loss(Loss::LogLoss), None),
        (plain.n_estimators(Rounds::Auto).learning_rate(0.5).max_depth(3), None),
    ] {
        let [held, lean] = [&Features::from(&x), &spilled].map(|table| {
            let mut data = match params.loss {
                Loss::LogLoss => Dataset::classification(table, classes.iter().copied()).unwrap(),
                _ => Dataset::regression(table, &y).unwrap(),
            };
            if let Some(weights) = weights {
                data = data.with_weights(weights).unwrap();
            }
            params.fit(&data).unwrap().predict_with(table, &Control::new()).unwrap()
        });
        assert_eq!(held, lean, "{params:?}");
    }
}
