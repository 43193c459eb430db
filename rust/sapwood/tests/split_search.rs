//! Every split of a grown tree is the one that a naive search takes, on every instruction set.
//!
//! Trees of a few thousand rows pass through each kernel on the way down: buckets, then pairs, and
//! with very uneven weights the sweep.

mod support;

use proptest::prelude::*;
use sapwood::boosting::BoostingParams;
use sapwood::forest::ForestParams;
use sapwood::ndarray::Array2;
use sapwood::tree::{Criterion, DecisionTree, PruneBy, TreeParams};
use sapwood::{Control, Dataset, Fit, Model, Shortcut};
use support::{Dice, controls, seeded};

struct Case {
    x: Array2<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
    n_classes: usize,
    criterion: Criterion,
    min_leaf: usize,
}

impl Case {
    fn new(seed: u64, n_rows: usize, n_classes: usize) -> Self {
        let mut dice = Dice::new(seed);
        let n_columns = [1, 3, 5, 40][dice.below(if n_rows < 300 { 4 } else { 3 })];
        let mut columns: Vec<Vec<f64>> = (0..n_columns).map(|_| dice.column(n_rows)).collect();
        let (signal, scale, offset) =
            (dice.below(3) as f64, [1.0, 1e-30, 1e30][dice.below(3)], [0.0, 1e6][dice.below(2)]);
        let (noise, middle) = (dice.column(n_rows), columns[0][0]);
        let target = |row: usize| {
            let shift = signal * f64::from(columns[0][row] < middle);
            match n_classes {
                0 => (offset + shift + noise[row] - noise[0]) * scale,
                _ => ((shift + dice.unit().powi(2) * n_classes as f64) as usize % n_classes) as f64,
            }
        };
        let y = (0..n_rows).map(target).collect();
        if dice.below(3) == 0 {
            columns[0]
                .iter_mut()
                .filter(|_| dice.below(4) == 0)
                .for_each(|value| *value = f64::NAN);
        }
        let kind = dice.below(7);
        let weight = |row: usize| match kind {
            0 => dice.below(4) as f64 + f64::from(row == 0),
            1 => 1.0 + dice.below(3000) as f64,
            2 => 0.01 + dice.unit(),
            3 => (dice.unit() * 12.0 - 6.0).exp(),
            4 => [0.3, 0.7][dice.below(2)],
            _ => 1.0,
        };
        let weights = (0..n_rows).map(weight).collect();
        let criterion = match (n_classes, dice.below(4)) {
            (0, _) => Criterion::SquaredError,
            (_, 0) => Criterion::Entropy,
            _ => Criterion::Gini,
        };
        let x = Array2::from_shape_fn((n_rows, n_columns), |(row, column)| columns[column][row]);
        Self { x, y, weights, n_classes, criterion, min_leaf: [1, 1, 2, 7][dice.below(4)] }
    }

    fn dataset(&self) -> Dataset<'_> {
        let data = match self.n_classes {
            0 => Dataset::regression(&self.x, &self.y),
            _ => Dataset::classification(&self.x, &self.y),
        };
        data.unwrap().with_weights(&self.weights).unwrap()
    }

    fn impurity(&self, rows: &[usize]) -> f64 {
        let total: f64 = rows.iter().map(|&row| self.weights[row]).sum();
        if self.n_classes == 0 {
            let offset = |row: usize| self.y[row] - self.y[rows[0]];
            let mean = rows.iter().map(|&row| self.weights[row] * offset(row)).sum::<f64>() / total;
            return rows.iter().map(|&row| self.weights[row] * (offset(row) - mean).powi(2)).sum();
        }
        let mut classes = vec![0.0; self.n_classes];
        rows.iter().for_each(|&row| classes[self.y[row] as usize] += self.weights[row]);
        let loss =
            |share: f64| if self.criterion == Criterion::Gini { 1.0 - share } else { -share.ln() };
        classes.iter().filter(|&&part| part > 0.0).map(|part| part * loss(part / total)).sum()
    }

    fn sides(
        &self,
        rows: &[usize],
        column: usize,
        threshold: f64,
        missing_left: bool,
    ) -> (Vec<usize>, Vec<usize>) {
        rows.iter().partition(|&&row| {
            self.x[[row, column]] < threshold || (missing_left && self.x[[row, column]].is_nan())
        })
    }

    /// The left rows and the gain of every legal split, in the order that breaks ties.
    fn every_split(&self, rows: &[usize]) -> Vec<(Vec<usize>, f64)> {
        let (mut splits, whole) = (Vec::new(), self.impurity(rows));
        for column in 0..self.x.ncols() {
            let mut values: Vec<f64> = rows
                .iter()
                .map(|&row| self.x[[row, column]])
                .filter(|value| !value.is_nan())
                .collect();
            let sides = if values.len() < rows.len() { &[false, true][..] } else { &[false] };
            values.push(f64::INFINITY);
            values.sort_by(f64::total_cmp);
            values.dedup();
            for (&missing_left, &threshold) in
                sides.iter().flat_map(|side| values.iter().map(move |value| (side, value)))
            {
                let (left, right) = self.sides(rows, column, threshold, missing_left);
                if left.len().min(right.len()) >= self.min_leaf {
                    let gain = whole - self.impurity(&left) - self.impurity(&right);
                    splits.push((left, gain));
                }
            }
        }
        splits
    }

    fn check(&self, tree: &DecisionTree) {
        let mut pending =
            vec![(0..self.y.len()).filter(|&row| self.weights[row] > 0.0).collect::<Vec<_>>()];
        for node in tree.nodes().unwrap() {
            let rows = pending.pop().unwrap();
            assert_eq!(node.rows, rows.len());
            let splits = if node.depth < MAX_DEPTH { self.every_split(&rows) } else { Vec::new() };
            let best = splits.iter().fold(0.0, |best: f64, split| best.max(split.1));
            // The naive gains are differences, so they are good only to a share of the impurity.
            let noise = 1e-12 * self.impurity(&rows);
            let Some(split) = node.split else {
                assert!(
                    best <= 100.0 * noise + 1e-12 * node.weight * f64::from(self.n_classes > 0),
                    "a leaf could gain {best}"
                );
                continue;
            };
            let (left, right) =
                self.sides(&rows, split.column, split.threshold.unwrap(), split.missing_left);
            let taken =
                splits.iter().position(|split| split.0 == left).expect("the split is legal");
            assert!(
                splits[taken].1 >= best * (1.0 - 1e-9) - noise,
                "took {} of {best}",
                splits[taken].1
            );
            assert!(
                splits[..taken]
                    .iter()
                    .all(|earlier| earlier.1 < best * (1.0 - 9e-10) + noise || best < 1e9 * noise),
                "an earlier split is tied"
            );
            pending.extend([right, left]);
        }
    }

    fn check_on_every_instruction_set(&self) {
        let params =
            TreeParams::classifier().criterion(self.criterion).prune_by(PruneBy::Impurity).cp(0.0);
        let params =
            params.min_samples_split(2).min_samples_leaf(self.min_leaf).max_depth(MAX_DEPTH);
        let trees: Vec<DecisionTree> = controls()
            .chain(each_search())
            .map(|control| params.fit_with(&self.dataset(), &control).unwrap())
            .collect();
        self.check(&trees[0]);
        assert_identical(trees);
    }
}

const MAX_DEPTH: usize = 9;

/// These force buckets on small nodes, the sweep on large ones, and the sweep on all.
fn each_search() -> [Control; 3] {
    let without = |shortcut| Control::new().without(shortcut);
    [
        without(Shortcut::Pairs),
        without(Shortcut::Buckets),
        without(Shortcut::Pairs).without(Shortcut::Buckets),
    ]
}

fn assert_identical<T: Into<Model>>(models: Vec<T>) {
    let files: Vec<Vec<u8>> =
        models.into_iter().map(|model| model.into().to_bytes("").unwrap()).collect();
    assert!(files.iter().all(|file| *file == files[0]), "the models differ");
}

fn class_counts() -> impl Strategy<Value = usize> {
    prop::sample::select(vec![0, 0, 2, 2, 3, 12, 300])
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn small_trees_match_a_naive_search(seed: u64, n_rows in 2..140usize, n_classes in class_counts()) {
        Case::new(seed, n_rows, n_classes).check_on_every_instruction_set();
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn large_trees_match_a_naive_search(seed: u64, n_rows in 300..1500usize, n_classes in class_counts()) {
        Case::new(seed, n_rows, n_classes).check_on_every_instruction_set();
    }

    #[test]
    fn boosting_is_identical_on_every_instruction_set(seed: u64, n_rows in 20..3000usize, is_regression: bool) {
        let case = Case::new(seed, n_rows, if is_regression { 0 } else { 3 });
        let params = if is_regression { BoostingParams::regressor() } else { BoostingParams::classifier() };
        let params = params.min_samples_leaf(case.min_leaf).n_estimators(3).random_state(seed);
        assert_identical(controls().map(|control| params.fit_with(&case.dataset(), &control).unwrap()).collect());
    }

    #[test]
    fn forests_are_identical_on_every_instruction_set(seed: u64, n_rows in 20..3000usize, n_classes in class_counts()) {
        let case = Case::new(seed, n_rows, n_classes);
        let params = ForestParams::classifier().criterion(case.criterion).min_samples_leaf(case.min_leaf).n_estimators(3).random_state(seed);
        assert_identical(controls().map(|control| params.fit_with(&case.dataset(), &control).unwrap()).collect());
    }
}

/// Ranks that take over twelve words are kept by row, and large nodes read them by column.
#[test]
fn wide_tables_match_a_naive_search() {
    for (seed, n_rows, n_columns, n_classes) in
        [(1, 100, 120, 0), (2, 100, 300, 2), (3, 560, 48, 3)]
    {
        let mut case = Case::new(seed, n_rows, n_classes);
        let mut dice = Dice::new(seed);
        case.x = Array2::from_shape_simple_fn((n_rows, n_columns), || dice.below(n_rows) as f64);
        case.weights.fill(1.0);
        case.check_on_every_instruction_set();
    }
}

/// The best gain in squared error or Gini, by a sort and running sums.
fn best_by_sorting(case: &Case, rows: &[usize]) -> f64 {
    let total: f64 = rows.iter().map(|&row| case.weights[row]).sum();
    let target = |row: usize, class: usize| match case.n_classes {
        0 => case.y[row] - case.y[rows[0]],
        _ => f64::from(case.y[row] as usize == class),
    };
    let mean =
        |class| rows.iter().map(|&row| case.weights[row] * target(row, class)).sum::<f64>() / total;
    let (means, mut best): (Vec<f64>, f64) = ((0..case.n_classes.max(1)).map(mean).collect(), 0.0);
    for (column, gap) in (0..case.x.ncols()).flat_map(|at| [(at, f64::MIN), (at, f64::MAX)]) {
        let value =
            |row| Some(case.x[[row, column]]).filter(|value| !value.is_nan()).unwrap_or(gap);
        let mut sorted: Vec<(f64, usize)> = rows.iter().map(|&row| (value(row), row)).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut left, mut sums) = (0.0, vec![0.0; means.len()]);
        for pair in sorted.windows(2) {
            let (row, weight) = (pair[0].1, case.weights[pair[0].1]);
            left += weight;
            for (class, sum) in sums.iter_mut().enumerate() {
                *sum += weight * (target(row, class) - means[class]);
            }
            if pair[0].0 < pair[1].0 {
                let deviation: f64 = sums.iter().map(|sum| sum * sum).sum();
                best = best.max(deviation * total / (left * (total - left)));
            }
        }
    }
    best
}

#[test]
fn screens_lose_no_split_at_a_size_that_the_naive_search_cannot_reach() {
    for (seed, n_classes) in
        [(1, 0), (2, 0), (3, 2), (4, 2), (5, 4), (6, 0), (7, 2), (8, 0), (9, 3)]
    {
        let mut case = Case::new(seed, 70_000, n_classes);
        let mut dice = Dice::new(seed);
        case.weights.fill_with(|| if seed % 2 == 0 { 1.0 } else { 0.05 + dice.unit() });
        case.criterion = if n_classes == 0 { Criterion::SquaredError } else { Criterion::Gini };
        let params = TreeParams::classifier().criterion(case.criterion).prune_by(PruneBy::Impurity);
        let params = params.cp(0.0).min_samples_leaf(1).max_depth(MAX_DEPTH);
        let mut pending = vec![(0..case.y.len()).collect::<Vec<_>>()];
        for node in params.fit(&case.dataset()).unwrap().nodes().unwrap() {
            let rows = pending.pop().unwrap();
            let Some(split) = node.split else { continue };
            let (left, right) =
                case.sides(&rows, split.column, split.threshold.unwrap(), split.missing_left);
            let (whole, best) = (case.impurity(&rows), best_by_sorting(&case, &rows));
            let gain = whole - case.impurity(&left) - case.impurity(&right);
            assert!(gain >= best * (1.0 - 1e-8) - 1e-11 * whole, "seed {seed}: {gain} of {best}");
            pending.extend([right, left]);
        }
    }
}

/// Halved weights are fractional, so they are rounded and confirmed by the sweep. Ties must fall alike.
#[test]
fn halved_weights_give_the_same_tree_on_many_rows() {
    for (seed, n_classes) in [(1, 0), (2, 0), (3, 2), (4, 2), (5, 4), (6, 0)] {
        let mut case = Case::new(seed, 70_000, n_classes);
        let criterion = if n_classes == 0 { Criterion::SquaredError } else { Criterion::Gini };
        let params = TreeParams::classifier()
            .criterion(criterion)
            .prune_by(PruneBy::Impurity)
            .cp(0.0)
            .max_depth(12);
        let [whole, halved] = [1.0, 0.5].map(|weight| {
            case.weights.fill(weight);
            let nodes = params.fit(&case.dataset()).unwrap().nodes().unwrap();
            nodes
                .into_iter()
                .map(|node| node.split.map(|split| (split.column, split.threshold)))
                .collect::<Vec<_>>()
        });
        assert!(whole == halved, "seed {seed}");
    }
}

#[test]
fn peeling_changes_no_forest() {
    let mix =
        |cell: usize| ((cell as u64 + 1).pow(2).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize;
    let x = Array2::from_shape_fn((3000, 16), |(row, column)| match mix(16 * row + column) {
        draw if draw % 16 == 0 => (draw / 16 % 50 + 1) as f64,
        _ => 0.0,
    });
    for n_classes in [2, 3] {
        let class = |row: usize| (usize::from(x[[row, 0]] > 20.0) + mix(row) % 5 / 4) % n_classes;
        let data = Dataset::classification(&x, (0..3000).map(|row| class(row) as i64)).unwrap();
        let params = ForestParams::classifier().n_estimators(4).random_state(1);
        let controls = [Control::new(), Control::new().without(Shortcut::Peeling)];
        assert_identical(controls.map(|control| params.fit_with(&data, &control).unwrap()).into());
    }
}
