//! Boosts only the classes that have weight, so that a class with none changes nothing for the others.

use super::model::{Boosting, Chain};
use crate::predictor::NodeStream;
use crate::{Dataset, Result};

/// The score of a class that has no weight. Its probability is then exactly zero.
const IMPOSSIBLE: f64 = -1e4;

pub(super) struct LiveClasses {
    /// Their positions among all the classes.
    classes: Vec<usize>,
    /// By row, a position among these. A row of no weight has any.
    pub(super) codes: Vec<u32>,
}

impl LiveClasses {
    pub(super) fn new(data: &Dataset<'_>, weights: Option<&[f64]>) -> Result<Self> {
        let codes = data.codes("log loss")?;
        let totals = data.check_classes(weights, "boosting")?;
        let classes: Vec<usize> = (0..totals.len()).filter(|&class| totals[class] > 0.0).collect();
        let recode = |&code: &u32| classes.binary_search(&(code as usize)).unwrap_or(0) as u32;
        Ok(Self { codes: codes.iter().map(recode).collect(), classes })
    }

    pub(super) fn len(&self) -> usize {
        self.classes.len()
    }

    /// Gives a model of these classes an output for every class of its schema.
    pub(super) fn restore(&self, model: Boosting) -> Result<Boosting> {
        let n_classes = model.schema.classes.len();
        if self.len() == n_classes {
            return Ok(model);
        }
        let mut stream = NodeStream::default();
        stream.push_leaf().push_scalar(1.0, 0.0);
        let idle = Chain { orders: Vec::new(), trees: vec![stream.finish()?; model.n_rounds()] };
        let mut chains = vec![idle; model.n_runs() * n_classes];
        let mut baselines = vec![IMPOSSIBLE; n_classes];
        // Of two classes only the second has a score, which is measured from the first's zero.
        baselines[self.classes[0]] = 0.0;
        let scored = &self.classes[self.len() - model.baselines.len()..];
        scored
            .iter()
            .zip(&model.baselines)
            .for_each(|(&class, &baseline)| baselines[class] = baseline);
        for (index, chain) in model.chains.into_iter().enumerate() {
            chains[index / scored.len() * n_classes + scored[index % scored.len()]] = chain;
        }
        Ok(Boosting { baselines, chains, ..model })
    }
}
