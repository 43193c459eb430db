//! Grows the trees of a forest, all at once or in ranges that are joined later.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::leaf_rows::LeafRows;
use super::quantiles::Distributions;
use super::replay::Replay;
use super::sampling::{Bootstrap, HeavyRows, LeftOut, Purpose, tree_seed};
use super::{Forest, ForestParams, OutOfBag, Voting};
use crate::error::{ensure, sound};
use crate::growing::{Grower, Limits, Plan};
use crate::predictor::Tree;
use crate::runtime::parallel;
use crate::runtime::random::{Stream, seed_or_entropy};
use crate::runtime::{memory, meter};
use crate::splitting::{ColumnOrder, ManyLevels};
use crate::training::{MostlyZero, Samples, Training};
use crate::{Control, Dataset, Fit, Result, TextUse};

/// The most scratch space that growing a tree takes for each row, besides its ranks.
const SCRATCH_PER_ROW: f64 = 256.0;

/// One tree, with what the forest needs to know of its growth.
pub(crate) struct Member {
    pub(crate) tree: Tree,
    /// The impurity decrease of each column that the tree uses.
    pub(crate) gains: Vec<(u32, f64)>,
    pub(crate) leaf_rows: Option<LeafRows>,
    pub(crate) left_out: Option<LeftOut>,
}

impl Member {
    pub(super) fn validate(&self, data: &Dataset<'_>, has_rows: bool) -> Result<()> {
        let gains =
            self.gains.iter().all(|&(column, _)| (column as usize) < data.schema.columns.len());
        let rows =
            self.leaf_rows.as_ref().is_some_and(|rows| rows.is_within(data.n_rows(), &self.tree));
        sound(gains && rows == has_rows, "shard")?;
        self.tree.validate(&data.schema, data.schema.classes.len())
    }

    fn bytes(&self, n_rows: usize) -> usize {
        self.tree.bytes() + n_rows / 8 + self.leaf_rows.as_ref().map_or(0, LeafRows::bytes)
    }
}

/// What the trees of one fit share.
struct Trainer<'a> {
    params: &'a ForestParams,
    seed: u64,
    training: Training<'a>,
    weights: Option<&'a [f64]>,
    bootstrap: Option<Bootstrap>,
    many_levels: ManyLevels<'a>,
    mostly_zero: Option<MostlyZero>,
    limits: Limits,
    columns_per_tree: usize,
    forks: bool,
}

#[derive(Default)]
struct Scratch {
    grower: Grower,
    counts: Vec<u32>,
    samples: Samples,
    gains: Vec<f64>,
}

impl Fit for ForestParams {
    type Model = Forest;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Forest> {
        let seed = seed_or_entropy(self.random_state);
        let (forest, derivation) = self.with_training_rows(data, seed, control, |data| {
            let members = self.grow(data, seed, 0..self.n_estimators, control)?;
            self.assemble(members, seed, data, control)
        })?;
        Ok(Forest { derivation, ..forest })
    }

    fn text_use(&self) -> TextUse {
        TextUse::Prose
    }
}

impl ForestParams {
    pub(super) fn grow(
        &self,
        data: &Dataset<'_>,
        seed: u64,
        trees: Range<usize>,
        control: &Control,
    ) -> Result<Vec<Member>> {
        let n_columns = data.schema.columns.len();
        let limits = self.limits(n_columns)?;
        ensure!(
            trees.end <= self.n_estimators,
            Parameter,
            "the range of trees goes past n_estimators"
        );
        memory::reserve(48.0 * data.n_rows() as f64, || "a forest".to_owned())?;
        let weights = data.weights_with(self.class_weight.as_ref())?;
        let column_counts = self.column_counts(n_columns)?;
        let training = Training::new(data, self.criterion, column_counts.per_split, control)?;
        let is_live = |&row: &usize| weights.as_ref().is_none_or(|weights| weights[row] > 0.0);
        let live_rows = (0..data.n_rows()).filter(is_live);
        let trainer = Trainer {
            params: self,
            seed,
            bootstrap: self
                .bootstrap
                .then(|| Bootstrap::new(self, data, HeavyRows::CountMore))
                .transpose()?,
            many_levels: ManyLevels::find(&training, live_rows, data.weights.as_deref()),
            mostly_zero: training.mostly_zero(column_counts.per_split)?,
            training,
            weights: weights.as_deref(),
            limits,
            columns_per_tree: column_counts.per_tree,
            forks: trees.len() < 4 * rayon::current_num_threads(),
        };
        let scratch_bytes = data.n_rows() as f64 * SCRATCH_PER_ROW;
        let n_threads = memory::affordable_tasks(trees.len(), 0.0, scratch_bytes);
        memory::reserve(scratch_bytes, || "growing a tree".to_owned())?;
        control.begin(trees.len());
        // One scratch space for each thread, and one tree at a time to whichever is free.
        let next = AtomicUsize::new(trees.start);
        let work = |_| {
            trainer.take_trees(&next, trees.end).inspect_err(|_| next.store(trees.end, Relaxed))
        };
        let batches: Result<Vec<Vec<(usize, Member)>>> =
            parallel::map_if(true, (0..n_threads).collect(), work).into_iter().collect();
        let mut members: Vec<(usize, Member)> = batches?.into_iter().flatten().collect();
        members.sort_unstable_by_key(|(index, _)| *index);
        Ok(members.into_iter().map(|(_, member)| member).collect())
    }

    pub(super) fn assemble(
        &self,
        members: Vec<Member>,
        seed: u64,
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Forest> {
        let mut gains = vec![0.0; data.schema.columns.len()];
        let mut trees = Vec::new();
        let mut left_out = Vec::new();
        let mut leaf_rows = Vec::new();
        for member in members {
            member.gains.iter().for_each(|&(column, gain)| gains[column as usize] += gain);
            trees.push(member.tree);
            left_out.extend(member.left_out);
            leaf_rows.extend(member.leaf_rows);
        }
        let out_of_bag = if self.oob_score && self.bootstrap {
            OutOfBag::new(&trees, &left_out, data, control)?
        } else {
            None
        };
        let distributions = self
            .quantiles
            .then(|| Distributions::new(&trees, leaf_rows, &left_out, data, control))
            .transpose()?;
        Ok(Forest {
            params: self.clone(),
            seed,
            replay: Replay::Fingerprint(crate::data::Fingerprint::new(data)),
            schema: data.schema.clone(),
            derivation: None,
            trees,
            gains,
            out_of_bag,
            distributions,
        })
    }

    pub(super) fn needs_left_out(&self) -> bool {
        self.bootstrap && (self.oob_score || self.quantiles)
    }
}

impl Trainer<'_> {
    /// Grows the next tree that no thread has taken, until `end`. Returns them with their numbers.
    fn take_trees(&self, next: &AtomicUsize, end: usize) -> Result<Vec<(usize, Member)>> {
        let mut scratch = Scratch::default();
        let mut members = Vec::new();
        loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= end {
                return Ok(members);
            }
            let member = meter::independent(|| self.member(index, &mut scratch))?;
            // Early, so that a forest that cannot fit is refused at once; and again as it grows.
            if (members.len() + 1).is_power_of_two() {
                let n_to_come =
                    end.saturating_sub(next.load(Relaxed)) + rayon::current_num_threads();
                let bytes = member.bytes(self.training.features.n_rows()) as f64 * n_to_come as f64;
                let n_trees = self.params.n_estimators;
                memory::reserve(bytes, || format!("a forest with n_estimators={n_trees}"))?;
            }
            members.push((index, member));
            self.training.control.advance(1)?;
        }
    }

    fn member(&self, index: usize, scratch: &mut Scratch) -> Result<Member> {
        let Scratch { grower, counts, samples, gains } = scratch;
        let training = &self.training;
        let schema = training.schema;
        let seed = |purpose| tree_seed(self.seed, index, purpose);
        if let Some(bootstrap) = &self.bootstrap {
            bootstrap.draw(self.seed, index, counts);
            training.select(counts, samples);
        } else {
            *samples = training.weighted(self.weights);
        }
        let mut columns: Vec<u32> = (0..schema.columns.len() as u32).collect();
        if self.columns_per_tree < columns.len() {
            Stream::new(seed(Purpose::Columns)).shuffle(&mut columns);
            columns.truncate(self.columns_per_tree);
            columns.sort_unstable();
        }
        let orders = ColumnOrder::for_columns(
            training,
            &columns,
            samples,
            &self.many_levels,
            seed(Purpose::Levels),
        );
        let mut plan = Plan::new(training, self.limits, &columns, samples.len());
        plan.forks = self.forks;
        plan.orders = &orders;
        plan.mostly_zero = self.mostly_zero.as_ref();
        let mut tree = grower.grow(plan, samples, seed(Purpose::Nodes))?;
        gains.clear();
        gains.resize(schema.columns.len(), 0.0);
        tree.for_each_gain(&grower.record.impurities, |column, gain| gains[column] += gain);
        if self.params.voting == Voting::Hard {
            tree.leaves = tree.leaves.hardened(schema.classes.len());
        }
        Ok(Member {
            tree,
            gains: (0..).zip(gains.iter().copied()).filter(|&(_, gain)| gain > 0.0).collect(),
            leaf_rows: self
                .params
                .quantiles
                .then(|| LeafRows::new(samples, &grower.record.leaf_rows)),
            left_out: self.params.needs_left_out().then(|| LeftOut::new(counts)),
        })
    }
}
