use super::{bins_of, table, with_tree};
use crate::boosting::rounding::RoundedRows;
use crate::boosting::summing::Summer;
use crate::{Control, InstructionSet};

/// The larger tables have compact sums, shared bytes, two passes, and sums that would overflow.
#[test]
fn each_cell_sums_the_rows_of_its_bin_and_the_lower_ones() {
    let shapes = [(300, 3, 0), (300, 40, 30), (13_000, 11, 0), (40_000, 45, 25)];
    for (set, (n_rows, n_numbers, n_sparse)) in
        InstructionSet::available().into_iter().flat_map(|set| shapes.map(|shape| (set, shape)))
    {
        let control = Control::new().with_instruction_set(set);
        with_tree(&table(4, n_rows, n_numbers, n_sparse), &control, |tree| {
            assert_eq!(matches!(tree.rounded.rows, RoundedRows::Compact(..)), n_rows > 300);
            let pool = &tree.problem.histograms;
            let summer = Summer {
                tables: tree.tables,
                parts: tree.parts,
                rounded: tree.rounded.rows,
                pool,
                control: &control,
            };
            for (panel, n_tasks) in tree.tables.panels().flat_map(|panel| [(panel, 1), (panel, 3)])
            {
                let histogram = summer.histogram(panel, 0, tree.rounded.total, n_tasks);
                for span in &tree.tables.panel(panel).spans {
                    let mut naive = [Default::default(); 256];
                    for (row, bin) in
                        bins_of(tree.problem, span.index as usize).into_iter().enumerate()
                    {
                        naive[usize::from(bin)] =
                            tree.rounded.rows.get(row) + naive[usize::from(bin)];
                    }
                    for bin in 1..256 {
                        let below = naive[bin - 1];
                        naive[bin] += below;
                    }
                    assert!(
                        histogram
                            .cells(span.cells())
                            .iter()
                            .eq(naive[..span.cells().len()].iter().copied())
                    );
                    assert_eq!(naive[span.cells().len()], tree.rounded.total);
                }
            }
        });
    }
}
