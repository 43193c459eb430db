use super::{bins_of, table, with_problem};
use crate::boosting::binning::Binning;
use crate::{Control, Features};

#[test]
fn a_bin_counts_the_thresholds_at_or_below_the_value() {
    let x = table(1, 40_000, 6, 30);
    with_problem((&x).into(), &Control::new(), |problem| {
        assert_eq!(
            problem.table.columns.iter().filter(|column| column.zero_bin.is_some()).count(),
            30
        );
        for (index, column) in problem.table.columns.iter().enumerate().skip(1) {
            let Binning::Numbers(cuts) = &column.binning else { panic!("it holds numbers") };
            for (&value, bin) in x.column(column.column).iter().zip(bins_of(problem, index)) {
                let bin = usize::from(bin);
                assert_eq!(value.is_nan(), bin == cuts.n_bins());
                assert!(
                    value.is_nan()
                        || value < cuts.threshold_above(bin)
                            && (bin == 0 || value >= cuts.threshold_above(bin - 1))
                );
            }
        }
    });
}

#[test]
fn a_value_that_the_sample_misses_has_its_own_bin() {
    let mut x = table(2, 200_000, 2, 0);
    (0..50).for_each(|rare| x[[rare * 4000, 2]] = 3.0 + rare as f64);
    with_problem((&x).into(), &Control::new(), |problem| {
        assert_eq!(problem.table.columns[2].n_bins(), 53);
        assert!(problem.table.columns[1].n_bins() > 250);
    });
}

#[test]
fn a_sparse_matrix_has_the_bins_of_the_dense_one() {
    let x = table(3, 30_000, 4, 25);
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in x.rows() {
        for (column, &value) in row.iter().enumerate().filter(|cell| *cell.1 != 0.0) {
            columns.push(column);
            values.push(value);
        }
        starts.push(values.len());
    }
    let by_column = |x: Features<'_>| {
        let mut found = Vec::new();
        with_problem(x, &Control::new(), |problem| {
            found.extend(
                problem
                    .table
                    .columns
                    .iter()
                    .enumerate()
                    .map(|(index, own)| (own.column, bins_of(problem, index))),
            );
        });
        found.sort();
        found
    };
    assert!(
        by_column(Features::from_csr(x.dim(), &starts, &columns, &values).unwrap())
            == by_column((&x).into())
    );
}
