//! What all the runs of one fit share: the rows, their targets and bins, and the loss.

use std::sync::Mutex;

use super::binning::{BinnedTable, BinningPlan, Part, Source};
use super::constraints::Constraints;
use super::level_orders::ManyLevels;
use super::loss::{LinkKind, LossFunction};
use super::observations::{Observations, Observed};
use super::params::BoostingParams;
use super::step::Workspace;
use super::summing::HistogramPool;
use super::targets::Targets;
use crate::data::{MissingValues, Offset};
use crate::runtime::{memory, parallel};
use crate::{Control, Result};

pub(super) struct Problem<'a> {
    /// Those of the training rows, and then those of any validation rows.
    pub(super) parts: Vec<Part<'a>>,
    pub(super) n_training_parts: usize,
    /// By part.
    pub(super) observed: Vec<Observed>,
    pub(super) targets: &'a Targets,
    pub(super) loss: Box<dyn LossFunction>,
    pub(super) table: BinnedTable,
    pub(super) many_levels: Vec<ManyLevels>,
    /// The columns that trees may split, sorted.
    pub(super) predictors: Vec<u32>,
    pub(super) constraints: Constraints,
    pub(super) control: &'a Control,
    pub(super) histograms: HistogramPool,
    /// Each serves one tree at a time.
    pub(super) workspaces: Mutex<Vec<Workspace>>,
}

impl<'a> Problem<'a> {
    /// `sources` are the training rows and then any validation rows.
    pub(super) fn new(
        params: &BoostingParams,
        sources: &'a [Source<'a>],
        targets: &'a Targets,
        plan: &BinningPlan<'_>,
        control: &'a Control,
    ) -> Result<Self> {
        let schema = &sources[0].data.schema;
        let mut loss = params.loss_function(targets.n_scores());
        let offset = params.offset_in(schema)?;
        let constraints = Constraints::new(params, schema)?;
        let n_rows: usize = sources.iter().map(Source::len).sum();
        memory::reserve(64.0 * n_rows as f64, || "boosting".to_owned())?;
        let mut parts = Vec::new();
        let mut observed = Vec::new();
        for source in sources {
            source.features().check(schema, MissingValues::Used, control)?;
            let own: Vec<Part<'a>> = source.parts().collect();
            observed.extend(observe(&own, targets, offset, loss.link())?);
            parts.extend(own);
        }
        let n_training_parts = parts.iter().filter(|part| part.is_training()).count();
        loss.check(Observations::new(&observed, control))?;
        loss.adapt(Observations::new(&observed[..n_training_parts], control))?;

        let table = BinnedTable::new(&parts, plan, control)?;
        Ok(Self {
            many_levels: ManyLevels::find(&parts, &table, control)?,
            parts,
            n_training_parts,
            observed,
            targets,
            loss,
            table,
            predictors: plan.predictors.to_vec(),
            constraints,
            control,
            histograms: HistogramPool::new(),
            workspaces: Mutex::default(),
        })
    }

    pub(super) fn training(&self) -> &'a Source<'a> {
        self.parts[0].source
    }

    /// The training rows, with the table's own weights.
    pub(super) fn rows(&self) -> Observations<'_> {
        Observations::new(&self.observed[..self.n_training_parts], self.control)
    }

    /// Whether several trees may grow at once. Shares must keep in step, and each tree takes room.
    pub(super) fn grows_side_by_side(&self) -> bool {
        self.control.is_alone() && !self.table.is_lean()
    }

    pub(super) fn n_scores(&self) -> usize {
        self.targets.n_scores()
    }

    /// The part and the row in it of a training position.
    pub(super) fn locate(&self, position: usize) -> (usize, usize) {
        let size = self.parts[0].len();
        (position / size, position % size)
    }
}

fn observe(
    parts: &[Part<'_>],
    targets: &Targets,
    offset: Offset,
    link: LinkKind,
) -> Result<Vec<Observed>> {
    let Some(source) = parts.first().map(|part| part.source) else { return Ok(Vec::new()) };
    let offsets = (!offset.is_none()).then(|| offset.of_training(source.data)).transpose()?;
    let is_added = link != LinkKind::Identity;
    let observe = |part: &Part<'_>| {
        let taken = |row: usize| offsets.as_ref().filter(|_| !is_added).map_or(0.0, |own| own[row]);
        let target = |row| Ok((targets.of_row(source, row)? - taken(row)) * targets.scale);
        let own = |all: &[f64], scale: f64| part.rows().map(|row| all[row] * scale).collect();
        Ok(Observed {
            first: part.first_of_all(),
            targets: part.rows().map(target).collect::<Result<_>>()?,
            weights: source.weights.map(|all| own(all, targets.weight_scale)),
            offsets: offsets.as_ref().filter(|_| is_added).map(|all| own(all, 1.0)),
        })
    };
    parallel::map(parts, observe)
}
