//! What the leaves of a tree predict.

use std::ops::Range;

use super::link::Link;
use crate::Result;
use crate::error::sound;
use crate::model::first_maximum;

/// With at most two outputs a leaf is *scalar*: one value, the mean or the second class's share.
/// With more it lists the classes that it holds, which in a deep tree is usually one.
#[derive(Clone, Debug)]
pub(crate) struct Leaves {
    weights: Weights,
    pub(crate) values: Box<[f64]>,
    /// Beside `values`; empty for scalar leaves.
    pub(crate) classes: Box<[u16]>,
    /// Where each leaf's entries end; empty for scalar leaves.
    pub(crate) ends: Box<[u32]>,
}

const _: () = assert!(crate::MAX_CLASSES < u16::MAX as usize);

#[derive(Clone, Debug)]
enum Weights {
    /// As in nearly every tree of a forest.
    Counts(Box<[u16]>),
    Real(Box<[f64]>),
}

/// [`Leaves`] while they are being listed, from left to right.
#[derive(Clone, Debug, Default)]
pub(crate) struct LeafStream {
    pub(crate) weights: Vec<f64>,
    pub(crate) values: Vec<f64>,
    pub(crate) classes: Vec<u32>,
    pub(crate) ends: Vec<u32>,
}

/// The numbers that are summed over trees for a model with `n_outputs` outputs.
pub(crate) fn channels(n_outputs: usize) -> usize {
    if n_outputs > 2 { n_outputs } else { 1 }
}

/// Writes the outputs that correspond to `sums` over `n_trees` trees.
#[inline]
pub(crate) fn average_into(outputs: &mut [f64], sums: &[f64], n_trees: f64) {
    if let [first, second] = outputs {
        (*first, *second) = ((n_trees - sums[0]) / n_trees, sums[0] / n_trees);
    } else {
        outputs.iter_mut().zip(sums).for_each(|(output, sum)| *output = sum / n_trees);
    }
}

impl LeafStream {
    #[inline]
    pub(crate) fn push_scalar(&mut self, weight: f64, value: f64) {
        self.weights.push(weight);
        self.values.push(value);
    }

    /// Adds a leaf from the weights of its classes, in class order.
    #[inline]
    pub(crate) fn push_classes(
        &mut self,
        n_classes: usize,
        weight: f64,
        class_weights: impl Iterator<Item = (u32, f64)>,
    ) {
        if n_classes <= 2 {
            let wanted = n_classes as u32 - 1;
            let second = class_weights.last().filter(|&(class, _)| class == wanted);
            return self.push_scalar(weight, second.map_or(0.0, |(_, part)| part / weight));
        }
        for (class, part) in class_weights {
            self.classes.push(class);
            self.values.push(part / weight);
        }
        self.weights.push(weight);
        self.ends.push(self.values.len() as u32);
    }

    pub(crate) fn clear(&mut self) {
        self.weights.clear();
        self.values.clear();
        self.classes.clear();
        self.ends.clear();
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let offset = self.values.len() as u32;
        self.ends.extend(other.ends.iter().map(|end| end + offset));
        self.weights.extend(&other.weights);
        self.values.extend(&other.values);
        self.classes.extend(&other.classes);
    }

    pub(crate) fn finish(&self) -> Leaves {
        let is_count = |weight: f64| f64::from(weight as u16) == weight;
        let weights = if self.weights.iter().fold(true, |all, &weight| all & is_count(weight)) {
            Weights::Counts(self.weights.iter().map(|&weight| weight as u16).collect())
        } else {
            Weights::Real(self.weights[..].into())
        };
        // A class past the limit stays past it, for validation to find.
        let narrow = |&class: &u32| u16::try_from(class).unwrap_or(u16::MAX);
        Leaves {
            weights,
            values: self.values[..].into(),
            classes: self.classes.iter().map(narrow).collect(),
            ends: self.ends[..].into(),
        }
    }
}

impl Leaves {
    fn len(&self) -> usize {
        match &self.weights {
            Weights::Counts(counts) => counts.len(),
            Weights::Real(weights) => weights.len(),
        }
    }

    /// The training weight in a leaf.
    #[inline]
    pub(crate) fn weight(&self, leaf: usize) -> f64 {
        match &self.weights {
            Weights::Counts(counts) => counts[leaf].into(),
            Weights::Real(weights) => weights[leaf],
        }
    }

    pub(crate) fn weights(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|leaf| self.weight(leaf))
    }

    #[inline(always)]
    fn entries(&self, leaf: usize) -> Range<usize> {
        let start = if leaf == 0 { 0 } else { self.ends[leaf - 1] };
        start as usize..self.ends[leaf] as usize
    }

    /// Calls `visit(channel, value)` for each entry of a leaf; those left out are zero.
    #[inline(always)]
    pub(crate) fn for_each(&self, leaf: usize, mut visit: impl FnMut(usize, f64)) {
        if self.ends.is_empty() {
            return visit(0, self.values[leaf]);
        }
        self.entries(leaf)
            .for_each(|entry| visit(self.classes[entry] as usize, self.values[entry]));
    }

    /// Adds the leaf that each of `rows` reached to that row's `channels` sums.
    #[inline]
    pub(crate) fn add_to_rows(
        &self,
        rows: &[u32],
        reached: &[Link],
        sums: &mut [f64],
        channels: usize,
    ) {
        let pairs = rows.iter().map(|&row| row as usize).zip(reached);
        if self.ends.is_empty() {
            pairs.for_each(|(row, leaf)| sums[row] += self.values[leaf.index()]);
        } else {
            for (row, leaf) in pairs {
                self.for_each(leaf.index(), |class, share| sums[row * channels + class] += share);
            }
        }
    }

    /// The first of the heaviest classes in a leaf of a classification tree.
    #[inline]
    pub(crate) fn majority(&self, leaf: usize, n_classes: usize) -> u32 {
        if self.ends.is_empty() {
            return u32::from(n_classes == 2 && self.values[leaf] > 0.5);
        }
        let entries = self.entries(leaf);
        self.classes[entries.start + first_maximum(&self.values[entries])].into()
    }

    /// The same leaves, each giving its whole vote to its majority.
    pub(crate) fn hardened(&self, n_classes: usize) -> Self {
        let mut hard = LeafStream::default();
        for (leaf, weight) in self.weights().enumerate() {
            hard.push_classes(
                n_classes,
                weight,
                [(self.majority(leaf, n_classes), weight)].into_iter(),
            );
        }
        hard.finish()
    }

    pub(crate) fn bytes(&self) -> usize {
        let weights = match &self.weights {
            Weights::Counts(counts) => size_of_val(&**counts),
            Weights::Real(weights) => size_of_val(&**weights),
        };
        weights
            + size_of_val(&*self.values)
            + size_of_val(&*self.classes)
            + size_of_val(&*self.ends)
    }

    pub(crate) fn validate(&self, n_classes: usize) -> Result<()> {
        let shaped = if n_classes <= 2 {
            self.ends.is_empty() && self.values.len() == self.len()
        } else {
            self.ends.len() == self.len()
                && self.ends.first() > Some(&0)
                && self.ends.is_sorted_by(|a, b| a < b)
                && self.ends.last() == Some(&(self.values.len() as u32))
                && self.classes.len() == self.values.len()
                && self.classes.iter().all(|&class| (class as usize) < n_classes)
        };
        let range = if n_classes == 0 { f64::MIN..=f64::MAX } else { 0.0..=1.0 };
        let values = self.values.iter().all(|value| range.contains(value));
        sound(
            shaped && values && self.weights().all(|weight| weight > 0.0 && weight.is_finite()),
            "leaves",
        )
    }
}
