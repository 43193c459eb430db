//! The impurity of one side of a split as samples join it, in float64, for each kind of target.

use std::f64::consts::SQRT_2;

use super::node::{NodeTarget, NodeView};

/// A set of a node's samples, at first empty.
pub(super) trait Side {
    fn clear(&mut self);

    /// Adds a sample. Returns minus the side's impurity, up to a term that is a sum over samples
    /// and so cancels in every gain.
    fn add(&mut self, sample: usize) -> f64;
}

/// Work that is compiled once for each kind of [`Side`].
pub(super) trait WithSide {
    type Output;

    fn run(self, side: impl Side) -> Self::Output;
}

#[derive(Clone, Copy, Default)]
struct ClassTotal {
    weight: f64,
    entropy_term: f64,
}

/// The scratch space for the sides of one node.
#[derive(Default)]
pub(super) struct Sides {
    /// Each sample's weight, and its weighted residual if the target is a single number.
    terms: Vec<[f64; 2]>,
    classes: Vec<ClassTotal>,
}

impl Sides {
    pub(super) fn prepare(&mut self, node: &NodeView<'_>) {
        // Two-class Gini is twice the squared error of 0 and 1.
        let residual = |sample: usize| match node.target {
            NodeTarget::Regression(centre) => centre.residual(node.samples, sample),
            NodeTarget::TwoClasses([first, second]) if sample < first.end as usize => {
                -SQRT_2 * second.weight / node.weight
            }
            NodeTarget::TwoClasses([first, _]) => SQRT_2 * first.weight / node.weight,
            NodeTarget::ManyClasses(_) => 0.0,
        };
        let terms = |sample| {
            let weight = node.samples.weight(sample);
            [weight, weight * residual(sample)]
        };
        self.terms.clear();
        self.terms.extend((0..node.samples.len).map(terms));
        self.classes.resize(node.training.target.n_classes, ClassTotal::default());
    }

    /// Gives `work` an empty side of the node that was prepared last.
    #[inline(always)]
    pub(super) fn run<W: WithSide>(&mut self, node: &NodeView<'_>, work: W) -> W::Output {
        let terms = &self.terms[..];
        if !node.uses_entropy() && !matches!(node.target, NodeTarget::ManyClasses(_)) {
            return work.run(Squares { terms, weight: 0.0, sum: 0.0 });
        }
        let mut classes = Classes { node, terms, totals: &mut self.classes, weight: 0.0 };
        classes.clear();
        if node.uses_entropy() {
            work.run(Entropy { classes, class_terms: 0.0 })
        } else {
            work.run(Gini { classes, unlike_pairs: 0.0 })
        }
    }
}

struct Squares<'a> {
    terms: &'a [[f64; 2]],
    weight: f64,
    sum: f64,
}

impl Side for Squares<'_> {
    fn clear(&mut self) {
        (self.weight, self.sum) = (0.0, 0.0);
    }

    #[inline(always)]
    fn add(&mut self, sample: usize) -> f64 {
        let [weight, weighted_residual] = self.terms[sample];
        self.weight += weight;
        self.sum += weighted_residual;
        self.sum * (self.sum / self.weight)
    }
}

/// The weight of a side, by class and in all.
struct Classes<'a> {
    node: &'a NodeView<'a>,
    terms: &'a [[f64; 2]],
    totals: &'a mut [ClassTotal],
    weight: f64,
}

impl Classes<'_> {
    fn clear(&mut self) {
        for run in self.node.target.runs() {
            self.totals[run.class as usize] = ClassTotal::default();
        }
        self.weight = 0.0;
    }

    #[inline(always)]
    fn class_and_weight(&self, sample: usize) -> (usize, f64) {
        (self.node.samples.classes()[sample] as usize, self.terms[sample][0])
    }
}

struct Gini<'a> {
    classes: Classes<'a>,
    unlike_pairs: f64,
}

impl Side for Gini<'_> {
    fn clear(&mut self) {
        self.classes.clear();
        self.unlike_pairs = 0.0;
    }

    #[inline(always)]
    fn add(&mut self, sample: usize) -> f64 {
        let side = &mut self.classes;
        let (class, weight) = side.class_and_weight(sample);
        self.unlike_pairs += weight * (side.weight - side.totals[class].weight);
        side.weight += weight;
        side.totals[class].weight += weight;
        -2.0 * self.unlike_pairs / side.weight
    }
}

struct Entropy<'a> {
    classes: Classes<'a>,
    class_terms: f64,
}

impl Side for Entropy<'_> {
    fn clear(&mut self) {
        self.classes.clear();
        self.class_terms = 0.0;
    }

    #[inline(always)]
    fn add(&mut self, sample: usize) -> f64 {
        let side = &mut self.classes;
        let (class, weight) = side.class_and_weight(sample);
        let own = &mut side.totals[class];
        side.weight += weight;
        own.weight += weight;
        let term = side.node.entropy_term(own.weight);
        self.class_terms += term - std::mem::replace(&mut own.entropy_term, term);
        self.class_terms - side.node.entropy_term(side.weight)
    }
}
