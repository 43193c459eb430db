//! A seed gives the same forest on every instruction set.
//!
//! Each forest's checksum is printed, so that `make test-arm` can compare two processors too.

#[allow(dead_code)]
mod support;

use sapwood::forest::ForestParams;
use sapwood::ndarray::Array2;
use sapwood::tree::Criterion;
use sapwood::{Column, Dataset, Fit, Model};
use support::{Dice, controls};

const N_ROWS: usize = 3000;
const N_NUMBERS: usize = 8;
const LEVEL_COUNTS: [usize; 2] = [5, 200];

/// Numbers of every troublesome shape, two of them with missing values, and then the factors.
fn table(dice: &mut Dice) -> (Array2<f64>, Vec<Column>) {
    let mut x = Array2::zeros((N_ROWS, N_NUMBERS + LEVEL_COUNTS.len()));
    let mut columns = Vec::new();
    for position in 0..N_NUMBERS {
        for (row, value) in dice.column(N_ROWS).into_iter().enumerate() {
            let is_missing = position < 2 && dice.below(5) == 0;
            x[[row, position]] = if is_missing { f64::NAN } else { value };
        }
        columns.push(Column::number(format!("number {position}")));
    }
    for (index, n_levels) in LEVEL_COUNTS.into_iter().enumerate() {
        x.column_mut(N_NUMBERS + index).map_inplace(|code| *code = dice.below(n_levels) as f64);
        let levels = (0..n_levels).map(|level| format!("level {level}"));
        columns.push(Column::category(format!("factor {index}"), levels));
    }
    (x, columns)
}

fn check(name: &str, params: ForestParams, data: &Dataset<'_>) {
    let params = params.n_estimators(3).random_state(1);
    let files: Vec<_> = controls()
        .map(|control| Model::from(params.fit_with(data, &control).unwrap()).to_bytes("").unwrap())
        .collect();
    assert!(files.iter().all(|file| *file == files[0]), "{name} depends on the instruction set");
    // Not a CRC, since a file that ends in its own CRC always has the same one.
    let checksum = files[0]
        .iter()
        .fold(0u64, |sum, &byte| sum.wrapping_mul(1_000_003).wrapping_add(u64::from(byte)));
    println!("forest: {name}: {} bytes, {checksum:016x}", files[0].len());
}

#[test]
fn a_seed_gives_the_same_forests() {
    for seed in 0..4 {
        let mut dice = Dice::new(seed);
        let (x, columns) = table(&mut dice);
        let signal = |row: usize| x[[row, N_NUMBERS]] + (3 * row / N_ROWS) as f64;
        let y: Vec<f64> = (0..N_ROWS).map(|row| signal(row) + 3.0 * dice.unit()).collect();
        let is_weighted = seed % 2 == 1;
        let weights: Vec<f64> =
            (0..N_ROWS).map(|_| if is_weighted { dice.unit() } else { 1.0 }).collect();

        let data = Dataset::regression(&x, &y).unwrap();
        let data = data.with_columns(columns.clone()).unwrap().with_weights(&weights).unwrap();
        check(&format!("seed {seed}, regression"), ForestParams::regressor(), &data);
        for n_classes in [2, 7] {
            let labels: Vec<i64> =
                y.iter().map(|value| (value / 10.0 * f64::from(n_classes)) as i64).collect();
            let data = Dataset::classification(&x, &labels).unwrap();
            let data = data.with_columns(columns.clone()).unwrap().with_weights(&weights).unwrap();
            for criterion in [Criterion::Gini, Criterion::Entropy] {
                let name = format!("seed {seed}, {n_classes} classes, {criterion:?}");
                check(&name, ForestParams::classifier().criterion(criterion), &data);
            }
        }
    }
}
