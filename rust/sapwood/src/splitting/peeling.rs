//! Splits a node of a mostly-zero table again and again, in time that follows its entries.
//!
//! Each split there peels a few rows off the many that are zero, so the usual search would read nearly
//! the same rows hundreds of times. Here the node's entries are listed once, by column, and peeled rows
//! drop out of the lists. What stays is the *core*, whose totals follow by subtraction.

use std::ops::Range;

use super::finalists::Finalists;
use super::node::{NodeTarget, NodeView};
use super::radix;
use crate::training::MostlyZero;

/// The label of a sample that no split has peeled off.
pub(crate) const IN_CORE: u32 = u32::MAX;
/// Below this share of the first node's impurity, subtraction has lost too many digits to settle ties.
const MIN_IMPURITY: f64 = 1e-4;
/// A regression's mean must not dwarf its residuals, or their sum is not zero to within a tie.
const MIN_RELATIVE_VARIANCE: f64 = 1e-10;
const MAX_FOR_COMPARISON_SORT: usize = 96;

/// A split of the core: some of a column's entries, from one end, against all else.
#[derive(Clone, Copy)]
pub(crate) struct Peel {
    pub(crate) column: u32,
    /// Where the peeled entries are in the lists.
    entries: (usize, usize),
    pub(crate) goes_left: bool,
    /// The ranks on either side of the cut, and a row that has each.
    pub(crate) keys: [i32; 2],
    pub(crate) rows: [i32; 2],
    pub(crate) weight: f64,
}

impl Peel {
    pub(crate) fn n_rows(&self) -> usize {
        self.entries.1 - self.entries.0
    }
}

/// The totals of the core.
#[derive(Default)]
pub(crate) struct Core {
    pub(crate) n_rows: usize,
    pub(crate) weight: f64,
    pub(crate) impurity: f64,
    /// Of the residuals about the first node's mean.
    sum: f64,
    squares: f64,
    /// By class.
    class_weights: Vec<f64>,
    /// The sum of the classes' terms: their squares, or their entropy terms.
    class_terms: f64,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(crate) struct Peeler {
    pub(crate) core: Core,
    /// By sample: the number of the split that peeled it, or [`IN_CORE`].
    pub(crate) labels: Vec<u32>,
    /// Each is a rank above a sample. A column's are sorted when it is first searched.
    entries: Vec<u64>,
    /// By column: where its entries are, and whether they are sorted.
    lists: Vec<(Range<usize>, bool)>,
    /// The entries with their columns, by row.
    cells: Vec<(u32, u64)>,
    sorting: [Vec<u64>; 2],
    /// For each entry of one column, the gain of peeling up to it, and the weight peeled.
    gains: Vec<(f64, f64)>,
    peeled_classes: Vec<f64>,
    finalists: Finalists<Peel>,
}

#[inline(always)]
fn sample_of(entry: u64) -> usize {
    entry as u32 as usize
}

#[inline(always)]
fn class_term(node: &NodeView<'_>, weight: f64) -> f64 {
    if node.uses_entropy() { node.entropy_term(weight) } else { weight * weight }
}

impl Peeler {
    /// Makes the whole of a node, whose weights are whole, the core.
    pub(crate) fn start(&mut self, table: &MostlyZero, node: &NodeView<'_>) {
        let rows = &node.samples.rows()[..node.samples.len];
        // Rows have a few entries each, at random, so they are listed in one pass that the others can stream.
        self.cells.clear();
        for (sample, &row) in (0u64..).zip(rows) {
            self.cells.extend(
                table
                    .of_row(row)
                    .iter()
                    .map(|entry| (entry.index, u64::from(entry.rank) << 32 | sample)),
            );
        }
        self.lists.clear();
        self.lists.resize(table.zeros.len(), (0..0, false));
        self.cells.iter().for_each(|&(column, _)| self.lists[column as usize].0.end += 1);
        let mut start = 0;
        for (list, _) in &mut self.lists {
            start += std::mem::replace(list, start..start).end;
        }
        self.entries.resize(start, 0);
        for &(column, entry) in &self.cells {
            let list = &mut self.lists[column as usize].0;
            self.entries[list.end] = entry;
            list.end += 1;
        }
        self.labels.clear();
        self.labels.resize(rows.len(), IN_CORE);
        let mut class_weights = vec![0.0; node.training.target.n_classes];
        self.peeled_classes.clone_from(&class_weights);
        node.target.runs().iter().for_each(|run| class_weights[run.class as usize] = run.weight);
        self.core = Core {
            n_rows: rows.len(),
            weight: node.weight,
            squares: node.impurity,
            class_weights,
            ..Core::default()
        };
        self.update_impurity(node);
    }

    /// The arithmetic for classes is that of a [`NodeView`], to the bit.
    fn update_impurity(&mut self, node: &NodeView<'_>) {
        let core = &mut self.core;
        let weights = node.target.runs().iter().map(|run| core.class_weights[run.class as usize]);
        core.class_terms = weights.map(|weight| class_term(node, weight)).sum();
        core.impurity = match node.target {
            NodeTarget::Regression(_) => core.squares - core.sum * (core.sum / core.weight),
            _ if node.uses_entropy() => {
                (node.entropy_term(core.weight) - core.class_terms).max(0.0)
            }
            _ => (core.weight * core.weight - core.class_terms) / core.weight,
        };
    }

    /// Whether the core's gains are exact enough to settle ties. A pure core's are not.
    pub(crate) fn is_precise(&self, node: &NodeView<'_>) -> bool {
        let is_centred = match node.target {
            NodeTarget::Regression(centre) => {
                node.tree_impurity() == node.impurity
                    && node.impurity > MIN_RELATIVE_VARIANCE * node.weight * centre.mean.powi(2)
            }
            // Squared weights must be whole numbers that a float holds exactly.
            _ => node.weight < f64::from(1 << 26),
        };
        is_centred && self.core.impurity > MIN_IMPURITY * node.impurity
    }

    /// The best legal split of the core by `columns`, and whether any of them varies in it.
    pub(crate) fn search(
        &mut self,
        table: &MostlyZero,
        node: &NodeView<'_>,
        columns: &[u32],
        min_leaf: usize,
    ) -> (Option<Peel>, bool) {
        self.finalists.clear();
        let mut varies = false;
        for &column in columns {
            let list = self.refresh(node, column);
            let entries = &self.entries[list.clone()];
            varies |= entries.first().is_some_and(|first| {
                entries.len() < self.core.n_rows || first >> 32 != entries[entries.len() - 1] >> 32
            });
            let zero = table.zeros[column as usize].rank;
            let middle =
                list.start + entries.partition_point(|&entry| ((entry >> 32) as u32) < zero);
            self.gains.resize(self.gains.len().max(list.len()), (0.0, 0.0));
            self.score(node, list.start, list.start..middle);
            self.score(node, list.start, (middle..list.end).rev());
            self.offer(table, node, column, (list, middle), min_leaf);
        }
        (self.finalists.winner(self.core.impurity), varies)
    }

    /// Drops a column's peeled entries, and returns where the rest are, sorted.
    fn refresh(&mut self, node: &NodeView<'_>, column: u32) -> Range<usize> {
        let (list, is_sorted) = &mut self.lists[column as usize];
        let entries = &mut self.entries[list.clone()];
        let mut n_kept = 0;
        for at in 0..entries.len() {
            let entry = entries[at];
            entries[n_kept] = entry;
            n_kept += usize::from(self.labels[sample_of(entry)] == IN_CORE);
        }
        list.end = list.start + n_kept;
        let entries = &mut entries[..n_kept];
        if !std::mem::replace(is_sorted, true) {
            if n_kept <= MAX_FOR_COMPARISON_SORT {
                entries.sort_unstable();
            } else {
                let [words, spare] = &mut self.sorting;
                entries.as_ref().clone_into(words);
                radix::sort(
                    words,
                    spare,
                    node.training.ranks.column(column as usize).n_values as i32,
                );
                entries.copy_from_slice(words);
            }
        }
        list.clone()
    }

    /// Writes the gains as the entries at `places` are peeled in turn. The first gain is for `first`.
    #[inline(always)]
    fn score(
        &mut self,
        node: &NodeView<'_>,
        first: usize,
        places: impl Iterator<Item = usize> + Clone,
    ) {
        let Self { core, entries, gains, peeled_classes, .. } = self;
        let (entries, gains) = (&entries[..], &mut gains[..]);
        let samples = node.samples;
        let counts = samples.counts();
        let total = core.weight;
        let peeled = places.clone().map(|place| (place - first, sample_of(entries[place])));
        match node.target {
            NodeTarget::Regression(centre) => {
                return score_scalar(peeled, counts, total, 1.0, gains, |sample| {
                    centre.residual(samples, sample) * total - core.sum
                });
            }
            NodeTarget::TwoClasses([first_run, second]) if !node.uses_entropy() => {
                let second_weight = core.class_weights[second.class as usize];
                let residuals = [-second_weight, total - second_weight];
                return score_scalar(peeled, counts, total, 2.0, gains, |sample| {
                    residuals[usize::from(sample >= first_run.end as usize)]
                });
            }
            _ => {}
        }
        let classes = samples.classes();
        let mut weight = 0.0;
        // Sums over the classes: of the peeled weights' terms, and of the rest's terms or their products.
        let (mut inside, mut outside) = (0.0, 0.0);
        for place in places.clone() {
            let sample = sample_of(entries[place]);
            let own = f64::from(counts[sample]);
            let all = core.class_weights[classes[sample] as usize];
            let peeled = &mut peeled_classes[classes[sample] as usize];
            let before = std::mem::replace(peeled, *peeled + own);
            weight += own;
            inside += class_term(node, before + own) - class_term(node, before);
            let gain = if node.uses_entropy() {
                outside += node.entropy_term(all - before - own) - node.entropy_term(all - before);
                node.entropy_term(total)
                    - node.entropy_term(total - weight)
                    - node.entropy_term(weight)
                    + inside
                    + outside
            } else {
                outside += own * all;
                let deviation = inside * total * total - 2.0 * outside * weight * total
                    + core.class_terms * weight * weight;
                deviation / (total * weight * (total - weight))
            };
            gains[place - first] = (gain, weight);
        }
        places.for_each(|place| peeled_classes[classes[sample_of(entries[place])] as usize] = 0.0);
    }

    /// Offers a column's legal splits in rising order. Its positive entries begin at `middle`.
    fn offer(
        &mut self,
        table: &MostlyZero,
        node: &NodeView<'_>,
        column: u32,
        (list, middle): (Range<usize>, usize),
        min_leaf: usize,
    ) {
        let zero = table.zeros[column as usize];
        let has_zeros = list.len() < self.core.n_rows;
        let cell = |place: usize| {
            (
                (self.entries[place] >> 32) as i32,
                node.samples.rows()[sample_of(self.entries[place])],
            )
        };
        let zero = (zero.rank as i32, zero.row as i32);
        let mut best = self.finalists.best_gain().unwrap_or(-1.0);
        for (place, &(gain, weight)) in list.clone().zip(&self.gains) {
            let gain = gain.max(0.0);
            if gain <= best {
                continue;
            }
            let goes_left = place < middle;
            let entries = if goes_left { (list.start, place + 1) } else { (place, list.end) };
            let n_peeled = entries.1 - entries.0;
            if n_peeled.min(self.core.n_rows - n_peeled) < min_leaf {
                continue;
            }
            let [low, high] = match goes_left {
                true => [
                    cell(place),
                    if place + 1 == middle && has_zeros { zero } else { cell(place + 1) },
                ],
                false => {
                    [if place == middle && has_zeros { zero } else { cell(place - 1) }, cell(place)]
                }
            };
            if low.0 != high.0 {
                let peel = Peel {
                    column,
                    entries,
                    goes_left,
                    keys: [low.0, high.0],
                    rows: [low.1, high.1],
                    weight,
                };
                self.finalists.offer(peel, gain, self.core.impurity);
                best = gain;
            }
        }
    }

    /// Takes the rows of the last search's `peel` out of the core, under `label`.
    pub(crate) fn apply(&mut self, node: &NodeView<'_>, peel: &Peel, label: u32) {
        let core = &mut self.core;
        for sample in
            self.entries[peel.entries.0..peel.entries.1].iter().map(|&entry| sample_of(entry))
        {
            self.labels[sample] = label;
            let weight = node.samples.weight(sample);
            if let NodeTarget::Regression(centre) = node.target {
                let residual = centre.residual(node.samples, sample);
                core.sum -= weight * residual;
                core.squares -= weight * residual * residual;
            } else {
                core.class_weights[node.samples.classes()[sample] as usize] -= weight;
            }
        }
        core.n_rows -= peel.n_rows();
        core.weight -= peel.weight;
        self.update_impurity(node);
    }
}

/// As [`Peeler::score`], where the impurity is `factor` times a squared error. `peeled` gives the place
/// of each gain with its sample, and `residual` a sample's residual times the core's `total` weight.
#[inline(always)]
fn score_scalar(
    peeled: impl Iterator<Item = (usize, usize)>,
    counts: &[i32],
    total: f64,
    factor: f64,
    gains: &mut [(f64, f64)],
    residual: impl Fn(usize) -> f64,
) {
    let scale = factor / total;
    let (mut weight, mut deviation) = (0.0, 0.0);
    for (place, sample) in peeled {
        let own = f64::from(counts[sample]);
        weight += own;
        deviation += own * residual(sample);
        gains[place] = (scale * deviation * deviation / (weight * (total - weight)), weight);
    }
}
