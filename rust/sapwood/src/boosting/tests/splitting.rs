use super::{table, with_tree};
use crate::Control;
use crate::boosting::candidates::Candidates;
use crate::boosting::splitting::{Bounds, Scorer, Search, better};
use crate::boosting::summing::Summer;

#[test]
fn the_best_split_is_that_of_an_exhaustive_search() {
    let control = Control::new();
    for seed in 0..24 {
        let (n_rows, min_leaf) = ([30, 200][seed % 2], [1, 2, 12][seed % 3]);
        // The last tables have nothing but their category, whose subsets then always win.
        let (n_numbers, n_sparse) = [(5, 0), (1, 40), (0, 0)][seed / 8];
        with_tree(&table(seed as u64, n_rows, n_numbers, n_sparse), &control, |tree| {
            let (tables, rounded, pool) = (tree.tables, tree.rounded, &tree.problem.histograms);
            let summer = Summer {
                tables,
                parts: tree.parts,
                rounded: rounded.rows,
                pool,
                control: &control,
            };
            let with_levels = n_numbers == 0;
            let min_leaf = if with_levels { 1 } else { min_leaf };
            let search = Search {
                tables,
                scorer: Scorer::new(rounded.units, rounded.total, min_leaf),
                candidates: &Candidates::Listed((u32::from(!with_levels)..50).collect()),
                bounds: Bounds::NONE,
                directions: &[],
                spread: 0.0,
            };
            let in_panel =
                |panel| search.in_panel(panel, &summer.histogram(panel, 0, rounded.total, 1));
            let found = tables
                .panels()
                .map(in_panel)
                .fold(None, |best, other| better(tables, best, other))
                .unwrap();
            let (gain, _) =
                tree.naive_split(&Vec::from_iter(0..n_rows), min_leaf as i64, with_levels);
            // Levels are sorted by shrunken means, which may swap two that are nearly equal.
            let tolerance = if with_levels { 0.05 } else { 1e-9 };
            assert!((found.gain / gain - 1.0).abs() < tolerance, "seed {seed}");
        });
    }
}
