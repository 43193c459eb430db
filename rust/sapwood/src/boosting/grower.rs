//! Grows one tree: depth by depth, or best split first under a limit on leaves.
//!
//! Each step splits a batch of nodes. It partitions their rows, part by part, and then builds and
//! searches their children's histograms, panel by panel. A node's draws are a hash of its path, so
//! the order of the steps changes nothing.

use super::candidates::Candidates;
use super::constraints::Constraints;
use super::costs::{Costs, MIN_SHARED_WORK, histogram_work};
use super::frontier::{Frontier, Open};
use super::histogram::Histogram;
use super::partition::PartRows;
use super::recipe::Recipe;
use super::rounding::Rounded;
use super::shape::Shape;
use super::splitting::{BinSplit, Bounds, Scorer, Search, better};
use super::summing::{HistogramPool, Summer};
use super::tree_bins::{Address, TreeBins};
use crate::runtime::random::derive;
use crate::runtime::{add_each, parallel};
use crate::{Control, Result};

/// What is fixed while one tree grows.
pub(super) struct Grower<'a> {
    pub(super) tables: TreeBins<'a>,
    pub(super) recipe: &'a Recipe,
    pub(super) constraints: &'a Constraints,
    /// The columns that nodes draw from.
    pub(super) predictors: &'a [u32],
    pub(super) gradients: &'a Rounded<'a>,
    pub(super) pool: &'a HistogramPool,
    /// The threads that this tree can count on.
    pub(super) n_threads: usize,
    pub(super) control: &'a Control,
}

/// A node whose histograms are built from its rows, and perhaps a sibling that gets the rest of
/// their parent's.
struct Family {
    built: Open,
    sibling: Option<(Open, Vec<Histogram>)>,
}

/// The sums of one family's `built` node: in one panel, or with no histogram.
struct Task {
    /// That of the node. Its sibling has the next.
    job: usize,
    node: usize,
    panel: Option<Address>,
    of_parent: Option<Histogram>,
    /// The histogram, if it has been summed over the shares beforehand.
    summed: Option<Histogram>,
}

/// What is to be done with one node's histograms.
struct Job<'a> {
    search: Option<Search<'a>>,
    keeps: bool,
}

impl Grower<'_> {
    pub(super) fn grow(&self, parts: &mut [PartRows], seed: u64) -> Result<Shape> {
        let mut shape = Shape::new(self.gradients.total);
        let root = Open {
            node: 0,
            depth: 0,
            seed,
            bounds: Bounds::NONE,
            path: Vec::new(),
            squares: self.squares(parts, &[0])?[0],
            histograms: Vec::new(),
            best: None,
        };
        let drawn_share = self.recipe.n_drawn as f64 / self.predictors.len().max(1) as f64;
        let costs = Costs::new(self.tables, drawn_share.min(1.0), self.control.is_alone());
        // Depth first, one thread finds a parent's histogram still in its cache.
        let max_batch =
            if self.n_threads == 1 && self.control.is_alone() { 1 } else { costs.max_kept / 4 };
        let mut frontier = Frontier::new(self.recipe.max_leaves.is_some());
        let mut families = vec![Family { built: root, sibling: None }];
        let mut splits_left = self.recipe.max_leaves.unwrap_or(usize::MAX) - 1;
        loop {
            let room = costs.max_kept.saturating_sub(frontier.n_kept);
            for open in self.search((parts, &shape), families, &costs, room)? {
                if open.best.is_some() {
                    frontier.push(open)
                } else {
                    self.pool.give(open.histograms)
                }
            }
            // Work that was cancelled leaves histograms that are not whole.
            self.control.check()?;
            let batch = frontier.take(max_batch.min(splits_left));
            if batch.is_empty() {
                break;
            }
            splits_left -= batch.len();
            families = self.split(parts, &mut shape, batch, splits_left > 0)?;
        }
        frontier.into_iter().for_each(|open| self.pool.give(open.histograms));
        Ok(shape)
    }

    fn count(&self, shape: &Shape, node: usize) -> usize {
        self.gradients.units.count(shape.nodes[node].total) as usize
    }

    fn may_split(&self, shape: &Shape, open: &Open) -> bool {
        open.depth < self.recipe.max_depth
            && self.count(shape, open.node) / 2 >= self.recipe.min_leaf
    }

    /// For each node, the sum of its rows' squared gradients. Only subsets of levels need them.
    fn squares(&self, parts: &[PartRows], nodes: &[usize]) -> Result<Vec<u128>> {
        let mut sums = vec![0; nodes.len()];
        if self.tables.tables[0].has_levels && !nodes.is_empty() {
            let of_part = |part: &PartRows| -> Vec<u128> {
                nodes
                    .iter()
                    .map(|&node| self.gradients.squares(part.first, part.rows(node)))
                    .collect()
            };
            for own in parallel::map_if(self.n_threads > 1, parts.iter().collect(), of_part) {
                add_each(&mut sums, own);
            }
            return self.control.added(sums);
        }
        Ok(sums)
    }

    /// Gives each node of the batch its children. Returns those that are to be searched.
    fn split(
        &self,
        parts: &mut [PartRows],
        shape: &mut Shape,
        batch: Vec<Open>,
        goes_on: bool,
    ) -> Result<Vec<Family>> {
        let mut pairs = Vec::new();
        for mut parent in batch {
            let mut children = self.children(shape, &mut parent);
            children.sort_by_key(|child| self.count(shape, child.node));
            if goes_on && self.may_split(shape, &children[1]) {
                pairs.push((parent, children));
            } else {
                self.pool.give(parent.histograms);
            }
        }
        let n_rows: usize = pairs.iter().map(|(parent, _)| self.count(shape, parent.node)).sum();
        let in_parallel = self.n_threads > 1 && 4.0 * n_rows as f64 > MIN_SHARED_WORK;
        let parents: Vec<usize> = pairs.iter().map(|(parent, _)| parent.node).collect();
        parallel::map_if(in_parallel, parts.iter_mut().enumerate().collect(), |(index, part)| {
            parents.iter().for_each(|&node| part.split(index, self.tables, shape, node));
        });

        let smaller: Vec<usize> = pairs.iter().map(|(_, [small, _])| small.node).collect();
        let mut families = Vec::new();
        for ((parent, [mut small, mut large]), squares) in
            pairs.into_iter().zip(self.squares(parts, &smaller)?)
        {
            (small.squares, large.squares) = (squares, parent.squares - squares);
            if !parent.histograms.is_empty() {
                families.push(Family { built: small, sibling: Some((large, parent.histograms)) });
                continue;
            }
            let alone = [small, large].into_iter().filter(|child| self.may_split(shape, child));
            families.extend(alone.map(|built| Family { built, sibling: None }));
        }
        Ok(families)
    }

    fn children(&self, shape: &mut Shape, parent: &mut Open) -> [Open; 2] {
        let split = parent.best.take().expect("only nodes with a split are kept open");
        let column = self.tables.column(split.column);
        let left = shape.split(parent.node, split, column);
        let steps = [left, left + 1].map(|node| {
            let total = shape.nodes[node].total;
            parent.bounds.step(total.gradient(), self.gradients.units.hessian(total))
        });
        let bounds = self.constraints.bounds_below(parent.bounds, column.column, steps);
        [0, 1].map(|side| Open {
            node: left + side,
            depth: parent.depth + 1,
            seed: derive(parent.seed, side as u64),
            bounds: bounds[side],
            path: self.constraints.path_below(&parent.path, column.column),
            squares: 0,
            histograms: Vec::new(),
            best: None,
        })
    }

    /// Finds the best split of every node in the families. At most `room` keep their histograms.
    fn search(
        &self,
        (parts, shape): (&[PartRows], &Shape),
        mut families: Vec<Family>,
        costs: &Costs,
        mut room: usize,
    ) -> Result<Vec<Open>> {
        let mut tasks = Vec::with_capacity(families.len() * costs.panels.len());
        let mut job = 0;
        for Family { built, sibling } in &mut families {
            let node = built.node;
            if sibling.is_none() && self.count(shape, node) <= costs.max_few_rows {
                tasks.push(Task { job, node, panel: None, of_parent: None, summed: None });
            } else {
                let mut of_parent =
                    sibling.iter_mut().flat_map(|(_, histograms)| histograms.drain(..));
                let task = |&panel| Task {
                    job,
                    node,
                    panel: Some(panel),
                    of_parent: of_parent.next(),
                    summed: None,
                };
                tasks.extend(costs.panels.iter().map(task));
            }
            job += 1 + usize::from(sibling.is_some());
        }
        let members =
            |family: Family| [family.built].into_iter().chain(family.sibling.map(|s| s.0));
        let mut nodes: Vec<Open> = families.into_iter().flat_map(members).collect();
        let candidates: Vec<Candidates> = nodes.iter().map(|open| self.candidates(open)).collect();
        let job = |(open, candidates)| {
            let search =
                self.may_split(shape, open).then(|| self.search_of(shape, open, candidates));
            let keeps = search.is_some()
                && room > 0
                && open.depth + 1 < self.recipe.max_depth
                && self.count(shape, open.node) >= costs.min_rows_to_keep;
            room -= usize::from(keeps);
            Job { search, keeps }
        };
        let jobs: Vec<Job<'_>> = nodes.iter().zip(&candidates).map(job).collect();

        let additions = |node: usize, panel| {
            self.count(shape, node) as f64 * self.tables.panel(panel).additions_per_row
        };
        let work = |&Task { node, panel, .. }: &Task| match panel {
            Some(panel) => {
                histogram_work(additions(node, panel), self.tables.panel(panel).n_cells())
            }
            None => self.count(shape, node) as f64 * costs.per_few_row,
        };
        let all_work: f64 = tasks.iter().map(work).sum();
        let summer = Summer {
            tables: self.tables,
            parts,
            rounded: self.gradients.rows,
            pool: self.pool,
            control: self.control,
        };
        let build = |node: usize, panel: Address| {
            // A task that is a large part of the step is divided by rows.
            let fraction = additions(node, panel) / all_work.max(2.0 * MIN_SHARED_WORK);
            let n_tasks = ((1.6 * fraction * self.n_threads as f64).ceil() as usize)
                .min((additions(node, panel) / MIN_SHARED_WORK) as usize)
                .clamp(1, self.n_threads);
            summer.histogram(panel, node, shape.nodes[node].total, n_tasks)
        };
        if !self.control.is_alone() && !tasks.is_empty() {
            let wanted: Vec<_> =
                tasks.iter().filter_map(|task| Some((task.node, task.panel?))).collect();
            let summed = summer.across(&wanted, &build)?;
            tasks.iter_mut().zip(summed).for_each(|(task, own)| task.summed = Some(own));
        }
        let run = |Task { job, node, panel, of_parent, summed }| {
            let Some(panel) = panel else {
                let among_rows =
                    |search: &Search<'_>| search.among_rows(node, parts, self.gradients.rows);
                return [Some((job, jobs[job].search.as_ref().and_then(among_rows), None)), None];
            };
            let built = summed.unwrap_or_else(|| build(node, panel));
            let rest = of_parent.map(|mut rest| {
                rest.subtract(&built, self.tables.panel(panel), self.tables.set);
                self.finish(job + 1, &jobs[job + 1], panel, rest)
            });
            [Some(self.finish(job, &jobs[job], panel, built)), rest]
        };
        let results =
            parallel::map_if(self.n_threads > 1 && all_work > MIN_SHARED_WORK, tasks, run);
        for (job, split, histogram) in results.into_iter().flatten().flatten() {
            let open = &mut nodes[job];
            open.best = better(self.tables, open.best.take(), split);
            open.histograms.extend(histogram);
        }
        Ok(nodes)
    }

    fn finish(
        &self,
        index: usize,
        job: &Job<'_>,
        panel: Address,
        histogram: Histogram,
    ) -> (usize, Option<BinSplit>, Option<Histogram>) {
        let split = job.search.as_ref().and_then(|search| search.in_panel(panel, &histogram));
        if job.keeps {
            return (index, split, Some(histogram));
        }
        self.pool.give([histogram]);
        (index, split, None)
    }

    fn candidates(&self, open: &Open) -> Candidates {
        let allowed = self.constraints.allowed(&open.path, self.predictors);
        Candidates::draw(self.predictors, allowed, self.recipe.n_drawn, open.seed)
    }

    fn search_of<'a>(
        &'a self,
        shape: &Shape,
        open: &Open,
        candidates: &'a Candidates,
    ) -> Search<'a> {
        let (units, total) = (self.gradients.units, shape.nodes[open.node].total);
        Search {
            tables: self.tables,
            scorer: Scorer::new(units, total, self.recipe.min_leaf),
            candidates,
            bounds: open.bounds,
            directions: &self.constraints.directions,
            spread: self.gradients.spread(open.squares, total),
        }
    }
}
