//! Grows one tree of one round, fits its leaves, and adds it to the scores.

use super::binning::BinnedTable;
use super::gradients::{GradientPass, Gradients, PartScores};
use super::grower::Grower;
use super::leaf_totals::LeafTotals;
use super::leaves::{FEW_NODES, Leaves, sum_leaves};
use super::loss::weighted_quantile;
use super::partition::PartRows;
use super::problem::Problem;
use super::recipe::Recipe;
use super::rounding::{Rounder, RoundingSpace};
use super::run::RunRows;
use super::shape::{Branch, Shape};
use super::sums::Units;
use super::tree_bins::TreeBins;
use crate::Result;
use crate::predictor::Tree;
use crate::runtime::parallel;
use crate::runtime::random::{RowDraw, derive};

/// A tree whose leaves hold changes in score.
pub(super) struct Step {
    pub(super) tree: Tree,
    /// The column and the gain of each split.
    pub(super) gains: Vec<(u32, f64)>,
}

/// The trees of one run for one score.
pub(super) struct Output {
    pub(super) index: usize,
    pub(super) baseline: f64,
    /// Columns of many levels, in the order of this output's target.
    pub(super) orders: BinnedTable,
    pub(super) steps: Vec<Step>,
    /// By part and row.
    pub(super) scores: Vec<Vec<f64>>,
    /// See [`Rounder::round`].
    pub(super) needs_fine_units: bool,
    /// Of the last round's gradients, for each unit of weight.
    pub(super) mean_size: f64,
}

/// The room that one tree needs while it grows.
#[derive(Default)]
pub(super) struct Workspace {
    exact: Gradients,
    rounding: RoundingSpace,
    parts: Vec<PartRows>,
    leaves: Vec<Leaves>,
}

/// What the trees of one round of one run share.
pub(super) struct Round<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) recipe: &'a Recipe,
    pub(super) rows: &'a RunRows,
    pub(super) seed: u64,
    /// The threads that each tree can count on.
    pub(super) n_threads: usize,
}

impl Round<'_> {
    pub(super) fn add_tree(&self, output: &mut Output) -> Result<()> {
        let problem = self.problem;
        let spare = || problem.workspaces.lock().expect("no holder of the lock panics");
        let mut workspace = spare().pop().unwrap_or_default();
        let Workspace { exact, rounding, parts, leaves } = &mut workspace;
        leaves.resize_with(problem.parts.len(), Leaves::default);
        parts.resize_with(problem.parts.len(), PartRows::default);
        let tables = TreeBins {
            tables: [&problem.table, &output.orders],
            set: problem.control.instruction_set(),
        };
        let scores: Vec<PartScores<'_>> = (0..problem.n_training_parts)
            .map(|part| self.rows.scores(problem, part, &output.scores[part]))
            .collect();
        let pass = GradientPass {
            problem,
            parts: &scores,
            output: output.index,
            sampling: self.recipe.sampling,
            draw: RowDraw::new(self.seed),
            mean_size: output.mean_size,
            mean_weight: self.rows.training_weight / self.rows.n_training as f64,
            in_parallel: self.n_threads > 1,
        };
        let pass = pass.run(exact)?;
        let again = problem.table.is_lean().then_some(pass);
        let (training, validation) = parts.split_at_mut(problem.n_training_parts);
        let rounder = Rounder { problem, exact, again, in_parallel: self.n_threads > 1 };
        let gradients = rounder.round(rounding, training, &mut output.needs_fine_units)?;
        for (rows, part) in validation.iter_mut().zip(&problem.parts[problem.n_training_parts..]) {
            rows.start(part, &[], 0, tables.set);
        }
        let grower = Grower {
            tables,
            recipe: self.recipe,
            constraints: &problem.constraints,
            predictors: &problem.predictors,
            gradients: &gradients,
            pool: &problem.histograms,
            n_threads: self.n_threads,
            control: problem.control,
        };
        let shape = grower.grow(training, derive(self.seed, 2 + output.index as u64))?;
        let tasks = leaves.iter_mut().zip(parts.iter_mut().enumerate()).collect();
        parallel::map_if(self.n_threads > 1, tasks, |(leaves, part): (&mut Leaves, _)| {
            leaves.find(part, tables, &shape);
        });
        let trained = &leaves[..problem.n_training_parts];
        let totals = LeafTotals::new(&rounder, &gradients, trained, &shape)?;
        let mut values = self.leaf_values(&pass, totals, tables, &shape, (parts, trained));
        let weights = self.leaf_weights(&shape, gradients.units, trained)?;
        let step = Step {
            tree: shape.to_tree(tables, &values, &weights)?,
            gains: gains(tables, &shape, gradients.units),
        };

        values.resize(values.len().max(FEW_NODES), 0.0);
        let tasks = output.scores.iter_mut().zip(&*leaves).collect();
        parallel::map_if(
            self.n_threads > 1,
            tasks,
            |(scores, leaves): (&mut Vec<f64>, &Leaves)| {
                leaves.add_values(&values, scores);
            },
        );
        output.steps.push(step);
        output.mean_size = exact.magnitudes.all_sizes / self.rows.training_weight;
        spare().push(workspace);
        Ok(())
    }

    /// By node, the weight of the training table in each leaf.
    fn leaf_weights(&self, shape: &Shape, units: Units, leaves: &[Leaves]) -> Result<Vec<f64>> {
        let (problem, n_nodes) = (self.problem, shape.nodes.len());
        let (n_rows, is_weighted) =
            (problem.training().n_all_rows, problem.observed[0].weights.is_some());
        if !is_weighted && units.count(shape.nodes[0].total) as usize == n_rows {
            return Ok(shape.nodes.iter().map(|node| units.count(node.total) as f64).collect());
        }
        // Weights are at most 1, so these integers cannot overflow, and their sum has no order.
        let per_weight = libm::scalbn(1.0, 62 - n_rows.ilog2() as i32);
        let sums =
            sum_leaves(problem, leaves, n_nodes, self.n_threads > 1, |part, sums: &mut [u64]| {
                match &problem.observed[part].weights {
                    None => leaves[part]
                        .for_each(0..problem.parts[part].len(), sums, |_, sum| *sum += 1),
                    Some(weights) => leaves[part].for_each(weights.iter(), sums, |weight, sum| {
                        *sum += ((weight * per_weight) as i64).max(1) as u64;
                    }),
                }
            })?;
        let unit = if is_weighted { 1.0 / per_weight / problem.targets.weight_scale } else { 1.0 };
        Ok(sums.into_iter().map(|sum| (sum as f64 * unit).max(f64::MIN_POSITIVE)).collect())
    }

    /// The change in score for each node that is a leaf.
    fn leaf_values(
        &self,
        pass: &GradientPass<'_>,
        LeafTotals { gradients, hessians }: LeafTotals,
        tables: TreeBins<'_>,
        shape: &Shape,
        parts: (&[PartRows], &[Leaves]),
    ) -> Vec<f64> {
        let Problem { loss, constraints, .. } = self.problem;
        let newton_step = |node: usize| -gradients[node] / hessians[node];
        let mut values = match loss.quantile() {
            Some(level) => self.residual_quantiles(pass, parts, shape.nodes.len(), level),
            None => (0..shape.nodes.len()).map(newton_step).collect(),
        };
        for (value, hessian) in values.iter_mut().zip(&hessians) {
            let shrunk = *value * (hessian / (hessian + self.recipe.l2));
            *value = self.recipe.learning_rate * loss.limit(shrunk);
        }
        if !constraints.directions.is_empty() {
            let column_of = |branch: &Branch| tables.column(branch.split.column).column;
            constraints.enforce(shape, column_of, &hessians, &mut values);
        }
        values
    }

    fn residual_quantiles(
        &self,
        pass: &GradientPass<'_>,
        (parts, leaves): (&[PartRows], &[Leaves]),
        n_nodes: usize,
        level: f64,
    ) -> Vec<f64> {
        let by_leaf = |(index, leaves): (usize, &Leaves)| {
            let (own, targets) = (&pass.parts[index], &self.problem.observed[index].targets);
            let mut residuals = vec![Vec::new(); n_nodes];
            for row in parts[index].rows(0).iter().map(|&row| usize::from(row)) {
                let weight = own.weights.map_or(1.0, |weights| weights[row]);
                residuals[leaves.of_row(row)].push((targets[row] - own.scores[row], weight));
            }
            residuals
        };
        let by_part =
            parallel::map_if(self.n_threads > 1, leaves.iter().enumerate().collect(), by_leaf);
        parallel::map_if(self.n_threads > 1, (0..n_nodes).collect(), |node| {
            let mut residuals: Vec<_> =
                by_part.iter().flat_map(|part| &part[node]).copied().collect();
            if residuals.is_empty() { 0.0 } else { weighted_quantile(&mut residuals, level) }
        })
    }
}

fn gains(tables: TreeBins<'_>, shape: &Shape, units: Units) -> Vec<(u32, f64)> {
    let Units { per_gradient, per_hessian, .. } = units;
    let gain = |branch: &Branch| {
        let gain = branch.split.gain / per_gradient * per_hessian / per_gradient;
        (tables.column(branch.split.column).column as u32, gain)
    };
    shape.branches().into_iter().map(gain).collect()
}
