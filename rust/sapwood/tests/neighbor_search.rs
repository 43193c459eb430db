//! One suite against a naive search, run on every algorithm and instruction set.

mod support;

use proptest::prelude::*;
use sapwood::ndarray::{Array2, ArrayView1, s};
use sapwood::neighbors::{Algorithm, Metric, NeighborsParams};
use sapwood::{Dataset, Fit, Predict};
use support::{Dice, controls, seeded};

const N_QUERIES: usize = 13;

/// Training rows followed by queries, with one of the faults that strain a low-precision screen.
fn points(dice: &mut Dice, n_rows: usize, width: usize) -> Array2<f64> {
    let (fault, columns) =
        (dice.below(7), (0..width).map(|_| dice.column(n_rows)).collect::<Vec<_>>());
    Array2::from_shape_fn((n_rows, width), |(row, column)| match fault {
        0 => columns[column][row],
        1 => dice.below(2) as f64,
        2 => dice.unit() + 1e9 * (row % 3) as f64,
        3 => dice.unit() * if row % 37 == 0 { 1e40 } else { 1.0 },
        4 => columns[0][row % 5] + column as f64,
        5 => dice.unit() * 10f64.powi(column as i32 % 9 - 4),
        _ => dice.unit(),
    })
}

fn distance(metric: Metric, a: ArrayView1<'_, f64>, b: ArrayView1<'_, f64>) -> f64 {
    match metric {
        Metric::Euclidean => (&a - &b).pow2().sum().sqrt(),
        _ => (&a - &b).abs().sum(),
    }
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn every_search_matches_a_naive_one(
        seed: u64,
        n_rows in 2..900usize,
        width in prop::sample::select(vec![1, 2, 3, 7, 8, 21, 70]),
        k in prop::sample::select(vec![1, 2, 5, 90]),
        metric in prop::sample::select(vec![Metric::Euclidean, Metric::Manhattan]),
    ) {
        let mut dice = Dice::new(seed);
        let all = points(&mut dice, n_rows + N_QUERIES, width);
        let (x, queries, k) = (all.slice(s![..n_rows, ..]), all.slice(s![n_rows.., ..]), k.min(n_rows));
        let y: Vec<f64> = (0..n_rows).map(|_| dice.unit()).collect();
        let data = Dataset::regression(x, &y).unwrap();
        let mut answers = Vec::new();
        for algorithm in [Algorithm::Brute, Algorithm::KdTree, Algorithm::Auto] {
            for control in controls() {
                let model = NeighborsParams::new().n_neighbors(k).metric(metric).algorithm(algorithm).fit_with(&data, &control).unwrap();
                let found = model.kneighbors_with(&queries.into(), k, &control).unwrap();
                answers.push(((found.distances, found.rows), model.predict_with(&queries.into(), &control).unwrap()));
            }
        }
        prop_assert!(answers.iter().all(|answer| *answer == answers[0]));

        let ((distances, rows), predictions) = &answers[0];
        for (index, query) in queries.rows().into_iter().enumerate() {
            let mut naive: Vec<(f64, usize)> = x.rows().into_iter().map(|row| distance(metric, row, query)).zip(0..).collect();
            naive.sort_by(|a, b| a.0.total_cmp(&b.0));
            let is_exact = all.iter().all(|value| value.fract() == 0.0 && value.abs() < 1e6);
            for (place, &(expected, row)) in naive[..k].iter().enumerate() {
                let found = rows[[index, place]] as usize;
                // Sums in another order differ in their last digits, which can reorder near ties.
                prop_assert!((distances[[index, place]] - expected).abs() <= 1e-14 * expected);
                prop_assert!(found == row || (!is_exact && (distance(metric, x.row(found), query) - expected).abs() <= 1e-14 * expected));
            }
            let voters: Vec<f64> = naive.iter().filter(|one| one.0 <= naive[k - 1].0 * (1.0 + 1e-9)).map(|one| y[one.1]).collect();
            prop_assert!((predictions[[index, 0]] - voters.iter().sum::<f64>() / voters.len() as f64).abs() < 1e-12);
        }
    }
}

/// Many wide points near a plane are first screened on a few axes.
#[test]
fn a_screen_on_few_axes_loses_no_neighbour() {
    let (n_rows, width, k) = (8_300, 130, 7);
    for (seed, noise, offset) in [(0, 0.0, 0.0), (1, 1e-2, 0.0), (2, 1e-4, 1e6)] {
        let mut dice = Dice::new(seed);
        let mut draw = |shape| Array2::from_shape_simple_fn(shape, || dice.unit());
        let plane = draw((n_rows + N_QUERIES, 3)).dot(&draw((3, width)));
        let mut all = plane + draw((n_rows + N_QUERIES, width)) * noise + offset;
        // Outliers, among both the points and the queries, and some that leave the plane.
        all.slice_mut(s![..;1_039, ..]).mapv_inplace(|value| value * 1e5);
        all.slice_mut(s![..;5, 7]).mapv_inplace(|value| value + noise * 30.0);
        let (x, queries) = (all.slice(s![..n_rows, ..]), all.slice(s![n_rows.., ..]));
        let data = Dataset::regression(x, &vec![0.0; n_rows]).unwrap();
        let nearest = |query| {
            let mut naive: Vec<(f64, usize)> = x
                .rows()
                .into_iter()
                .map(|row| distance(Metric::Euclidean, row, query))
                .zip(0..)
                .collect();
            naive.sort_by(|a, b| a.0.total_cmp(&b.0));
            naive.into_iter().take(k).map(|(_, row)| row)
        };
        let expected: Vec<usize> = queries.rows().into_iter().flat_map(nearest).collect();
        for control in controls() {
            let params = NeighborsParams::new().n_neighbors(k).algorithm(Algorithm::Brute);
            let model = params.fit_with(&data, &control).unwrap();
            let rows = model.kneighbors_with(&queries.into(), k, &control).unwrap().rows;
            assert_eq!(rows.iter().map(|&row| row as usize).collect::<Vec<_>>(), expected);
        }
    }
}
