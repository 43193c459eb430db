use super::{Started, table, with_tree};
use crate::Control;
use crate::boosting::grower::Grower;
use crate::boosting::leaves::Leaves;
use crate::boosting::recipe::{Recipe, RowSampling};

const MIN_LEAF: usize = 8;

/// The drawn rows of each leaf, sorted. It always splits the leaf with the greatest gain.
fn naive_leaves(tree: &Started<'_>, max_depth: usize, max_leaves: usize) -> Vec<Vec<usize>> {
    let drawn =
        (0..tree.problem.training().len()).filter(|&row| tree.rounded.rows.get(row).packed != 0);
    let open = |rows: Vec<usize>, depth: usize| {
        let split = if depth < max_depth {
            tree.naive_split(&rows, MIN_LEAF as i64, false)
        } else {
            (0.0, Vec::new())
        };
        (split, rows, depth)
    };
    let mut leaves = vec![open(drawn.collect(), 0)];
    while leaves.len() < max_leaves && leaves.last().is_some_and(|leaf| leaf.0.0 > 0.0) {
        let ((_, left), mut right, depth) = leaves.pop().unwrap();
        right.retain(|row| left.binary_search(row).is_err());
        leaves.extend([open(left, depth + 1), open(right, depth + 1)]);
        leaves.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
    }
    let mut leaves: Vec<Vec<usize>> = leaves.into_iter().map(|leaf| leaf.1).collect();
    leaves.sort();
    leaves
}

#[test]
fn depth_wise_and_best_first_trees_are_those_of_a_naive_grower() {
    let control = Control::new();
    for (n_rows, max_depth, max_leaves) in
        [(400, 4, None), (300, usize::MAX, None), (400, 5, Some(11)), (13_000, 3, Some(6))]
    {
        let mut x = table(5, n_rows, 4, if max_depth == 4 { 0 } else { 24 });
        // The gain of a category's subsets is discounted, so this one has a single level.
        x.column_mut(0).fill(0.0);
        with_tree(&x, &control, |tree| {
            let expected = naive_leaves(&tree, max_depth, max_leaves.unwrap_or(usize::MAX));
            let predictors = &tree.problem.predictors;
            let recipe = Recipe {
                learning_rate: 1.0,
                max_depth,
                max_leaves,
                min_leaf: MIN_LEAF,
                n_drawn: predictors.len(),
                sampling: RowSampling::All,
                l2: 0.0,
            };
            let grower = Grower {
                tables: tree.tables,
                recipe: &recipe,
                constraints: &tree.problem.constraints,
                predictors,
                gradients: tree.rounded,
                pool: &tree.problem.histograms,
                n_threads: 3,
                control: &control,
            };
            let shape = grower.grow(tree.parts, 0).unwrap();
            let mut found = vec![Vec::new(); shape.nodes.len()];
            for (index, part) in tree.parts.iter_mut().enumerate() {
                let (mut leaves, mut followed) = (Leaves::default(), vec![0; part.len()]);
                part.clone()
                    .mark_leaves(index, tree.tables, &shape, &mut followed, |node| node as u32);
                leaves.find((index, part), tree.tables, &shape);
                assert!((0..part.len()).all(|row| leaves.of_row(row) == followed[row] as usize));
                for row in part.rows(0).iter().map(|&row| usize::from(row)) {
                    found[leaves.of_row(row)].push(part.first + row);
                }
            }
            found.retain(|rows| !rows.is_empty());
            found.sort();
            assert!(found == expected, "{n_rows} rows, depth {max_depth}");
        });
    }
}
