//! A sparse table gives what its dense form gives, however its entries are stored.

#[expect(dead_code, reason = "only the dice are needed here")]
mod support;

use sapwood::forest::ForestParams;
use sapwood::linear::LinearParams;
use sapwood::ndarray::Array2;
use sapwood::tree::TreeParams;
use sapwood::{Column, Dataset, Error, Fault, Features, Fit, Place, Predict};
use support::Dice;

/// Starts, indices and values for the rows of `dense`: shuffled, with some halved and some zeros.
fn untidy_rows(dense: &Array2<f64>, dice: &mut Dice) -> (Vec<i64>, Vec<i32>, Vec<f64>) {
    let (mut starts, mut entries) = (vec![0], Vec::new());
    for row in dense.rows() {
        let first = entries.len();
        for (index, &value) in (0..).zip(&row) {
            let new = match dice.below(4) {
                0 => vec![value / 2.0; 2],
                _ if value == 0.0 => Vec::new(),
                _ => vec![value],
            };
            for value in new {
                entries.insert(first + dice.below(entries.len() - first + 1), (index, value));
            }
        }
        starts.push(entries.len() as i64);
    }
    let (indices, values) = entries.into_iter().unzip();
    (starts, indices, values)
}

#[test]
fn csr_and_csc_give_the_dense_answers() {
    for seed in 0..20 {
        let mut dice = Dice::new(seed);
        let shape = (30 + dice.below(300), 1 + dice.below(9));
        let cell = |_| if dice.below(3) == 0 { dice.below(9) as f64 - 3.0 } else { 0.0 };
        let dense = Array2::from_shape_fn(shape, cell);
        let y: Vec<f64> = dense.rows().into_iter().map(|row| row.sum() + dice.unit()).collect();
        let answers = |x: &Features<'_>| {
            let data = Dataset::regression(x, &y).unwrap();
            let forest = ForestParams::regressor().n_estimators(3).random_state(seed);
            let forest = forest.fit(&data).unwrap().predict(x).unwrap();
            (forest, LinearParams::new().l2(1.0).fit(&data).unwrap().predict(x).unwrap())
        };
        let (forest, linear) = answers(&Features::from(&dense));
        let rows = untidy_rows(&dense, &mut dice);
        let columns = untidy_rows(&dense.t().to_owned(), &mut dice);
        for x in [
            Features::from_csr(shape, &rows.0, &rows.1, &rows.2).unwrap(),
            Features::from_csc(shape, &columns.0, &columns.1, &columns.2).unwrap(),
        ] {
            let found = answers(&x);
            assert_eq!(found.0, forest);
            // A sparse fit may be iterative, and stops near 1e-9.
            assert!((found.1 - &linear).iter().all(|difference| difference.abs() < 1e-6));
        }
    }
}

#[test]
fn a_broken_index_is_an_error() {
    let cases: [(&[i64], &[i64]); 9] = [
        (&[], &[0, 1]),
        (&[0, 2], &[0, 1]),
        (&[1, 1, 2], &[0, 1]),
        (&[0, 2, 1], &[0, 1]),
        (&[0, -1, 2], &[0, 1]),
        (&[0, 1, 3], &[0, 1]),
        (&[0, 1, 2], &[0, 3]),
        (&[0, 1, 2], &[1 << 32, 1]),
        (&[0, 1, 1], &[0]),
    ];
    for (starts, indices) in cases {
        let error = Features::from_csr((2, 3), starts, indices, &[1.0, 1.0]).unwrap_err();
        assert!(error.to_string().contains("sparse matrix is broken"), "{error}");
    }
    assert!(Features::from_csc((3, 1), &[0, 1], &[-1], &[1.0]).is_err());
}

#[test]
fn the_first_bad_cell_is_found_in_either_layout() {
    let fault_in = |x: Features<'_>, columns: Vec<Column>| {
        let data = Dataset::regression(x, &[0.0, 1.0, 2.0]).unwrap().with_columns(columns).unwrap();
        match TreeParams::regressor().fit(&data) {
            Err(Error::Cell(cell)) => (cell.place, cell.row, cell.fault),
            other => panic!("{other:?}"),
        }
    };
    let column = |name: &str| Place::Column(name.to_owned());
    let numbers = vec![Column::number("a"), Column::number("b")];
    let x = Features::from_csc((3, 2), &[0, 1, 2], &[2, 1], &[f64::INFINITY; 2]).unwrap();
    assert_eq!(fault_in(x, numbers), (column("b"), 1, Fault::Infinite));
    let levels = vec![Column::category("a", ["only"]), Column::number("b")];
    let x = Features::from_csr((3, 2), &[0, 1, 1, 2], &[1, 0], &[5.0, 1.0]).unwrap();
    assert_eq!(fault_in(x, levels), (column("a"), 2, Fault::InvalidCode));
}
