//! How the user's target and weights become the numbers that are fitted, and back.

use super::binning::{RowUse, Source};
use super::loss::LinkKind;
use super::model::{Boosting, Chain};
use super::params::{BoostingParams, Loss};
use crate::data::Target;
use crate::numeric::normaliser;
use crate::predictor::NodeStream;
use crate::{Control, Dataset, Error, Result, Value};

/// The score of a class that has no weight. Its probability is then exactly zero.
const IMPOSSIBLE: f64 = -1e4;

pub(super) struct Targets {
    /// The power of two that a numeric target is multiplied by, so that its squares are in range.
    /// Scores have the same scale.
    pub(super) scale: f64,
    /// The power of two that weights are multiplied by.
    pub(super) weight_scale: f64,
    /// The classes that have weight, with their positions among all. The others are not boosted, so
    /// that they change nothing for these.
    classes: Vec<(usize, Value)>,
}

impl Targets {
    pub(super) fn new(
        params: &BoostingParams,
        data: &Dataset<'_>,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Self> {
        let weight_scale = match weights {
            Some(weights) => normaliser(&control.range(weights.iter().copied())?),
            None => 1.0,
        };
        let mut targets = Self { scale: 1.0, weight_scale, classes: Vec::new() };
        if params.loss == Loss::LogLoss {
            data.codes("log loss")?;
            let totals = Dataset::check_class_totals(
                control.added(data.class_totals(weights))?,
                "boosting",
            )?;
            let classes = data.schema.classes.iter().cloned().enumerate();
            targets.classes = classes.filter(|&(class, _)| totals[class] > 0.0).collect();
            return Ok(targets);
        }
        let values = data.values("this loss")?;
        if params.loss_function(1).link() == LinkKind::Identity {
            let live = (0..values.len()).filter(|&row| data.weight(row) > 0.0);
            targets.scale =
                Dataset::scale_of_values(control.range(live.map(|row| values[row]))?.iter())?;
        }
        Ok(targets)
    }

    /// The trees in one round.
    pub(super) fn n_scores(&self) -> usize {
        if self.classes.len() > 2 { self.classes.len() } else { 1 }
    }

    /// A row's value before it is scaled, or its position among the boosted classes.
    pub(super) fn of_row(&self, source: &Source<'_>, row: usize) -> Result<f64> {
        let Source { data, row_use, .. } = *source;
        let label = match &data.target {
            Target::Values(values) => return Ok(values[row]),
            Target::Classes(codes)
                if row_use == RowUse::Training
                    && self.classes.len() == data.schema.classes.len() =>
            {
                return Ok(codes[row].into());
            }
            Target::Classes(codes) => &data.schema.classes[codes[row] as usize],
        };
        match self.classes.binary_search_by(|(_, class)| class.compare(label)) {
            Ok(position) => Ok(position as f64),
            Err(_) => Err(Error::Data(format!(
                "the validation rows have the class {}, which the training rows lack",
                label.quoted()
            ))),
        }
    }

    /// Gives a model of the boosted classes an output for every class of its schema.
    pub(super) fn with_all_classes(&self, model: Boosting) -> Result<Boosting> {
        let n_classes = model.schema.classes.len();
        if self.classes.len() == n_classes {
            return Ok(model);
        }
        let mut stream = NodeStream::default();
        stream.push_leaf().push_scalar(1.0, 0.0);
        let idle = Chain { orders: Vec::new(), trees: vec![stream.finish()?; model.n_rounds()] };
        let mut chains = vec![idle; model.n_runs() * n_classes];
        let mut baselines = vec![IMPOSSIBLE; n_classes];
        // Of two classes only the second has a score, which is measured from the first's zero.
        baselines[self.classes[0].0] = 0.0;
        let scored = &self.classes[self.classes.len() - model.baselines.len()..];
        for (&(class, _), &baseline) in scored.iter().zip(&model.baselines) {
            baselines[class] = baseline;
        }
        for (index, chain) in model.chains.into_iter().enumerate() {
            chains[index / scored.len() * n_classes + scored[index % scored.len()].0] = chain;
        }
        Ok(Boosting { baselines, chains, ..model })
    }
}
