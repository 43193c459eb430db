//! Orders the levels of a categorical column so that a good split is a threshold on the order.
//!
//! For a numeric target or two classes, the order by mean holds the best subset (Fisher; Breiman).
//! For more classes every subset of a few levels is tried, and many levels are ordered along the
//! first principal component of their class shares (Coppersmith, Hong and Hosking).

use super::node::{NodeTarget, NodeView, class_ranges};
use crate::runtime::random::Stream;

/// With more levels in a node, there are too many subsets to try.
const MAX_FOR_EXHAUSTIVE: usize = 10;
/// The axis only has to order the levels, so it need not converge far.
const POWER_ITERATIONS: usize = 24;

#[derive(Clone, Copy)]
struct Level {
    code: u32,
    rows: usize,
    weight: f64,
    score: f64,
    last_cell: Option<usize>,
}

/// The weight that one level has in one of the node's classes.
#[derive(Clone, Copy)]
struct Cell {
    level: usize,
    run: usize,
    weight: f64,
}

#[derive(Default)]
pub(super) struct LevelSorter {
    /// By code: one more than the index in `present`, and later the position. Zero between calls.
    slots: Vec<u32>,
    present: Vec<Level>,
    cells: Vec<Cell>,
    /// By code, in four copies: the rows, their weight and their weighted target.
    totals: Vec<[(usize, [f64; 2]); 4]>,
}

/// Otherwise the target is one number for each sample.
fn has_many_classes(node: &NodeView<'_>) -> bool {
    matches!(node.target, NodeTarget::ManyClasses(_))
}

impl LevelSorter {
    /// Replaces codes (`n_levels` for missing) by keys on which the best subset is a threshold.
    pub(super) fn rekey(
        &mut self,
        node: NodeView<'_>,
        codes: &mut [i32],
        n_levels: usize,
        min_leaf: usize,
    ) {
        let node = &node;
        self.tally(node, codes, n_levels);
        if has_many_classes(node) && self.present.len() <= MAX_FOR_EXHAUSTIVE {
            let subset = self.best_subset(node, min_leaf);
            for (index, level) in self.present.iter().enumerate() {
                self.slots[level.code as usize] = (subset >> index) & 1;
            }
        } else {
            self.sort(node);
        }
        codes.iter_mut().for_each(|code| *code = self.slots[*code as usize] as i32);
        self.present.iter().for_each(|level| self.slots[level.code as usize] = 0);
    }

    /// The position of each level in the node's order, from 1, or 0 if the node lacks it.
    pub(super) fn positions(
        mut self,
        node: &NodeView<'_>,
        codes: &[i32],
        n_levels: usize,
    ) -> Vec<u32> {
        self.tally(node, codes, n_levels);
        self.sort(node);
        self.slots.truncate(n_levels);
        self.slots
    }

    fn tally(&mut self, node: &NodeView<'_>, codes: &[i32], n_levels: usize) {
        self.slots.resize(self.slots.len().max(n_levels + 1), 0);
        self.present.clear();
        self.cells.clear();
        if !has_many_classes(node) && node.samples.len >= 16 * n_levels {
            return self.tally_dense(node, codes, n_levels);
        }
        let mut run = 0;
        for (index, &code) in codes[..node.samples.len].iter().enumerate() {
            let slot = &mut self.slots[code as usize];
            if *slot == 0 {
                let code = code as u32;
                self.present.push(Level {
                    code,
                    rows: 0,
                    weight: 0.0,
                    score: 0.0,
                    last_cell: None,
                });
                *slot = self.present.len() as u32;
            }
            let slot = *slot as usize - 1;
            let weight = node.samples.weight(index);
            let level = &mut self.present[slot];
            level.rows += 1;
            level.weight += weight;
            match node.target {
                NodeTarget::Regression(centre) => {
                    level.score += weight * centre.residual(node.samples, index);
                }
                NodeTarget::TwoClasses([first, _]) => {
                    level.score += weight * f64::from(index >= first.end as usize);
                }
                NodeTarget::ManyClasses(runs) => {
                    run += usize::from(index == runs[run].end as usize);
                    match level.last_cell.map(|cell| &mut self.cells[cell]) {
                        Some(cell) if cell.run == run => cell.weight += weight,
                        _ => {
                            level.last_cell = Some(self.cells.len());
                            self.cells.push(Cell { level: slot, run, weight });
                        }
                    }
                }
            }
        }
    }

    /// As [`Self::tally`], for a single score and many rows to a level. It has no branch on the data.
    fn tally_dense(&mut self, node: &NodeView<'_>, codes: &[i32], n_levels: usize) {
        self.totals.clear();
        self.totals.resize(n_levels + 1, Default::default());
        let totals = &mut self.totals[..];
        let mut add = |sample: usize, target: f64| {
            // Neighbours go to different copies, so that they do not wait for each other.
            let (rows, sums) = &mut totals[codes[sample] as usize][sample % 4];
            let weight = node.samples.weight(sample);
            *rows += 1;
            *sums = [sums[0] + weight, sums[1] + weight * target];
        };
        if let NodeTarget::Regression(centre) = node.target {
            (0..node.samples.len)
                .for_each(|sample| add(sample, centre.residual(node.samples, sample)));
        }
        for (target, (_, samples)) in [0.0, 1.0].into_iter().zip(class_ranges(node.target.runs())) {
            samples.for_each(|sample| add(sample, target));
        }
        let levels = (0..).zip(&self.totals).map(|(code, copies)| {
            let [weight, score] = [0, 1].map(|at| copies.iter().map(|copy| copy.1[at]).sum());
            let rows = copies.iter().map(|copy| copy.0).sum();
            Level { code, rows, weight, score, last_cell: None }
        });
        self.present.extend(levels.filter(|level| level.rows > 0));
    }

    /// Writes positions into `slots`. Equal scores go by code.
    fn sort(&mut self, node: &NodeView<'_>) {
        if has_many_classes(node) {
            self.project(node);
        }
        self.present.iter_mut().for_each(|level| level.score /= level.weight);
        self.present.sort_unstable_by(|a, b| a.score.total_cmp(&b.score).then(a.code.cmp(&b.code)));
        (1..)
            .zip(&self.present)
            .for_each(|(position, level)| self.slots[level.code as usize] = position);
    }

    /// Sets each score to the level's class weights times the first principal axis.
    fn project(&mut self, node: &NodeView<'_>) {
        // A fixed, irregular start, which is not at right angles to the axis of symmetric data.
        let mut stream = Stream::short(0);
        let mut axis: Vec<f64> = node.target.runs().iter().map(|_| stream.unit()).collect();
        for _ in 0..POWER_ITERATIONS {
            self.present.iter_mut().for_each(|level| level.score = 0.0);
            for cell in &self.cells {
                self.present[cell.level].score += cell.weight * axis[cell.run];
            }
            let centre = self.present.iter().map(|level| level.score).sum::<f64>() / node.weight;
            axis.fill(0.0);
            for cell in &self.cells {
                let level = &self.present[cell.level];
                axis[cell.run] += cell.weight * (level.score / level.weight - centre);
            }
            let size = axis.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
            if size == 0.0 {
                return;
            }
            axis.iter_mut().for_each(|value| *value /= size);
        }
    }

    /// The best legal subset, as one bit for each present level.
    fn best_subset(&self, node: &NodeView<'_>, min_leaf: usize) -> u32 {
        let n_classes = node.target.runs().len();
        let mut table = vec![0.0; self.present.len() * n_classes];
        self.cells.iter().for_each(|cell| table[cell.level * n_classes + cell.run] = cell.weight);
        let purity = |classes: &mut dyn Iterator<Item = f64>| {
            let is_entropy = node.uses_entropy();
            let term =
                |weight: f64| if is_entropy { node.entropy_term(weight) } else { weight * weight };
            let (total, terms) =
                classes.fold((0.0, 0.0), |(total, terms), w| (total + w, terms + term(w)));
            if is_entropy { terms - term(total) } else { terms / total.max(f64::MIN_POSITIVE) }
        };
        let mut inside = vec![0.0; n_classes];
        let mut rows = 0;
        let mut subset = 0;
        let (mut best_subset, mut best_score) = (0, f64::NEG_INFINITY);
        // In Gray code order each step moves one level. The last level always stays outside.
        for step in 1..1u32 << (self.present.len() - 1) {
            let moved = step.trailing_zeros() as usize;
            subset ^= 1 << moved;
            let sign: isize = if (subset >> moved) & 1 == 1 { 1 } else { -1 };
            rows += sign * self.present[moved].rows as isize;
            inside
                .iter_mut()
                .zip(&table[moved * n_classes..])
                .for_each(|(sum, w)| *sum += sign as f64 * w);
            let mut outside =
                node.target.runs().iter().zip(&inside).map(|(run, inside)| run.weight - inside);
            let score = purity(&mut inside.iter().copied()) + purity(&mut outside);
            let is_legal = (rows as usize).min(node.samples.len - rows as usize) >= min_leaf;
            if is_legal && score > best_score {
                (best_subset, best_score) = (subset, score);
            }
        }
        best_subset
    }
}
