//! Decides which columns a fit derives: always those of dates and words, and crosses where a trial
//! shows a gain.

use super::constraints;
use super::loss::LinkKind;
use super::params::{BoostingParams, Directions, Interactions};
use super::runs::Fitting;
use super::tuning::Trial;
use crate::input::derived::{
    DatePart, Derivation, Derived, Operation, WordFitting, compute_all, counts_of, pair_of,
};
use crate::runtime::parallel;
use crate::runtime::random::derive;
use crate::{ColumnKind, ColumnRef, ColumnValues, Result, Spill};

/// The columns of each kind, by their gain in a first trial, that are crossed with each other.
const N_LEADING: usize = 5;
/// A column with a smaller share of the gain does not lead.
const MIN_GAIN_SHARE: f64 = 0.005;
/// With fewer rows, a trial cannot tell a gain from chance.
const MIN_ROWS: usize = 3000;
/// Of each kind, the crosses with the most gain are kept, unless all do clearly better.
const MAX_KEPT: usize = 8;
/// The share of the held-out loss that they must save.
const MIN_SAVING: f64 = 0.015;
/// The count of a level says little in a column with fewer.
const MIN_COUNTED_LEVELS: usize = 20;

/// Derived columns, with their values in the training rows and in any validation rows.
#[derive(Clone)]
pub(super) struct Extension {
    pub(super) derivation: Derivation,
    training: Vec<ColumnValues<'static>>,
    validation: Vec<ColumnValues<'static>>,
}

impl Extension {
    /// With the parts of dates and the scores of words.
    pub(super) fn new(fitting: Fitting<'_>) -> Result<Self> {
        let Fitting { params, data, .. } = fitting;
        let derivation = Derivation { schema: data.schema.clone(), derived: Vec::new() };
        let mut own = Self { derivation, training: Vec::new(), validation: Vec::new() };
        let directions = constraints::directions(params, &data.schema)?;
        for (column, described) in data.schema.columns.iter().enumerate() {
            // Calendar parts are cyclic, so they would break a monotone constraint on the date.
            if described.kind == ColumnKind::Date
                && directions.get(column).is_none_or(|&own| own == 0.0)
            {
                own.add_varying(
                    fitting,
                    DatePart::ALL.map(|part| Derived::Calendar { column, part }).into(),
                )?;
            }
        }
        let n_parts = own.derivation.derived.len();
        let scores = own.derivation.add_words(WordFitting {
            data,
            weights: fitting.weights,
            folds: Some(&params.cv),
            offset: Some(params.offset_in(&data.schema)?),
            is_rate: params.loss_function(1).link() == LinkKind::Log,
            seed: derive(fitting.seed, u64::MAX - 2),
            control: fitting.control,
        })?;
        own.add_values(fitting, n_parts, scores, &mut spill_for(fitting)?)?;
        Ok(own)
    }

    /// Keeps the training `columns` of the recipes from `first` on, and finds their validation rows'.
    fn add_values(
        &mut self,
        fitting: Fitting<'_>,
        first: usize,
        columns: Vec<Vec<f64>>,
        spill: &mut Option<Spill>,
    ) -> Result<()> {
        if let Some(rows) = fitting.validation {
            for derived in &self.derivation.derived[first..] {
                let own = derived.compute(&rows.features, &fitting.data.schema)?;
                self.validation.extend(own.into_iter().map(Vec::into));
            }
        }
        for values in columns {
            self.training.push(match spill {
                Some(spill) => spill.write(&values)?.into(),
                None => values.into(),
            });
        }
        Ok(())
    }

    /// Adds those of some recipes, of one column each, that are not constant.
    fn add_varying(&mut self, fitting: Fitting<'_>, recipes: Vec<Derived>) -> Result<()> {
        let Fitting { data, control, .. } = fitting;
        let mut spill = spill_for(fitting)?;
        let n_at_once = if spill.is_some() { 1 } else { recipes.len().max(1) };
        for recipes in recipes.chunks(n_at_once) {
            let columns = compute_all(recipes, &data.features, &data.schema, control)?;
            let varies = parallel::map_if(control.is_alone(), columns.iter().collect(), |values| {
                let live = values.iter().enumerate().filter(|&(row, _)| fitting.weight(row) > 0.0);
                control.range(live.map(|(_, &value)| value)).map(|[low, high]| low < high)
            });
            for ((derived, values), varies) in recipes.iter().zip(columns).zip(varies) {
                if varies? {
                    self.derivation.derived.push(derived.clone());
                    let last = self.derivation.derived.len() - 1;
                    self.add_values(fitting, last, vec![values], &mut spill)?;
                }
            }
        }
        Ok(())
    }

    /// Calls `work` with a fit of the user's columns and these.
    pub(super) fn with<T>(
        &self,
        fitting: Fitting<'_>,
        work: impl FnOnce(Fitting<'_>) -> Result<T>,
    ) -> Result<T> {
        if self.training.is_empty() {
            return work(fitting);
        }
        let params = &self.params(fitting.params)?;
        self.derivation.with_rows(fitting.data, &self.training, |data| match fitting.validation {
            None => work(Fitting { params, data, ..fitting }),
            Some(given) => self.derivation.with_rows(given, &self.validation, |own| {
                work(Fitting { params, data, validation: Some(own), ..fitting })
            }),
        })
    }

    /// The constraints, for the extended table. A column's parts go wherever it may.
    fn params(&self, given: &BoostingParams) -> Result<BoostingParams> {
        let (mut params, schema) = (given.clone(), &self.derivation.schema);
        if let Some(Directions::InOrder(directions)) = &mut params.monotonic_cst {
            directions.extend(self.training.iter().map(|_| 0));
        }
        if let Some(Interactions::Groups(groups)) = &mut params.interaction_cst {
            for group in groups {
                let listed: Vec<usize> = group
                    .iter()
                    .map(|own| own.find(schema, "interaction_cst"))
                    .collect::<Result<_>>()?;
                let parts = (schema.columns.len()..).zip(self.derivation.sources());
                group.extend(
                    parts
                        .filter(|(_, sources)| listed.contains(&sources[0]))
                        .map(|part| ColumnRef::from(part.0)),
                );
            }
        }
        Ok(params)
    }

    /// Adds the crosses that lower the loss of a `trial`, and returns the trial with them.
    pub(super) fn add_crosses(&mut self, fitting: Fitting<'_>, mut trial: Trial) -> Result<Trial> {
        // A cross is an interaction, and a sparse table would become dense.
        let is_barred =
            fitting.params.interaction_cst.is_some() || fitting.data.features.sparse().is_some();
        if is_barred || fitting.n_all_rows()? < MIN_ROWS {
            return Ok(trial);
        }
        let candidates =
            [pairs_and_counts(fitting, &trial.gains)?, arithmetic(fitting, &trial.gains)?];
        for candidates in candidates.into_iter().filter(|own| !own.is_empty()) {
            let mut extended = self.clone();
            extended.add_varying(fitting, candidates)?;
            let mut found = extended.with(fitting, |fitting| fitting.trial(trial.style))?;
            let n_new = extended.training.len() - self.training.len();
            if found.loss < trial.loss && n_new > MAX_KEPT {
                let mut fewer = extended.clone();
                fewer.keep_best(&found.gains[found.gains.len() - n_new..]);
                let with_fewer = fewer.with(fitting, |fitting| fitting.trial(trial.style))?;
                if found.loss > (1.0 - MIN_SAVING) * with_fewer.loss {
                    (extended, found) = (fewer, with_fewer);
                }
            }
            if found.loss < (1.0 - MIN_SAVING) * trial.loss {
                (*self, trial) = (extended, found);
            }
        }
        Ok(trial)
    }

    /// Of the last columns, which have these `gains` and a recipe each.
    fn keep_best(&mut self, gains: &[f64]) {
        let kept = leading(gains, 0..gains.len(), MAX_KEPT);
        fn keep<T>(items: &mut Vec<T>, n_last: usize, kept: &[usize]) {
            let last = items.split_off(items.len().saturating_sub(n_last));
            items.extend(
                last.into_iter()
                    .enumerate()
                    .filter(|item| kept.contains(&item.0))
                    .map(|item| item.1),
            );
        }
        keep(&mut self.derivation.derived, gains.len(), &kept);
        keep(&mut self.training, gains.len(), &kept);
        keep(&mut self.validation, gains.len(), &kept);
    }
}

/// Room for columns that are made from a spilled table.
fn spill_for(fitting: Fitting<'_>) -> Result<Option<Spill>> {
    fitting.data.features.is_spilled().then(Spill::new).transpose()
}

/// Up to `n_kept` of some columns, by falling gain.
fn leading(gains: &[f64], columns: impl Iterator<Item = usize>, n_kept: usize) -> Vec<usize> {
    let mut columns: Vec<usize> = columns.collect();
    columns.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    columns.truncate(n_kept);
    columns
}

/// The user's leading columns of some kinds, among those that are free of constraints.
fn leaders(fitting: Fitting<'_>, gains: &[f64], kinds: &[ColumnKind]) -> Result<Vec<usize>> {
    let (schema, total) = (&fitting.data.schema, gains.iter().sum::<f64>());
    let directions = constraints::directions(fitting.params, schema)?;
    let may_lead = |&column: &usize| {
        kinds.contains(&schema.columns[column].kind)
            && gains[column] > MIN_GAIN_SHARE * total
            && directions.get(column).is_none_or(|&direction| direction == 0.0)
    };
    Ok(leading(gains, (0..schema.columns.len()).filter(may_lead), N_LEADING))
}

fn each_pair(columns: &[usize]) -> impl Iterator<Item = [usize; 2]> {
    (1..columns.len()).flat_map(move |second| {
        columns[..second].iter().map(move |&first| [first, columns[second]])
    })
}

fn pairs_and_counts(fitting: Fitting<'_>, gains: &[f64]) -> Result<Vec<Derived>> {
    let (data, columns) = (fitting.data, leaders(fitting, gains, &[ColumnKind::Category])?);
    let n_levels = |column: usize| data.schema.columns[column].levels.len();
    // Two splits already tell apart the pairs of a few levels.
    let pairs =
        each_pair(&columns).filter(|&[a, b]| n_levels(a).max(n_levels(b)) >= MIN_COUNTED_LEVELS);
    let counted = columns.iter().filter(|&&column| n_levels(column) >= MIN_COUNTED_LEVELS);
    let pairs = pairs.map(|pair| pair_of(data, pair, fitting.control));
    pairs.chain(counted.map(|&column| counts_of(data, column, fitting.control))).collect()
}

fn arithmetic(fitting: Fitting<'_>, gains: &[f64]) -> Result<Vec<Derived>> {
    let numbers = leaders(fitting, gains, &[ColumnKind::Number, ColumnKind::Duration])?;
    let crosses = each_pair(&numbers)
        .flat_map(|columns| Operation::ALL.map(|operation| Derived::Cross { columns, operation }));
    let dates = leaders(fitting, gains, &[ColumnKind::Date])?;
    let durations = each_pair(&dates)
        .map(|columns| Derived::Cross { columns, operation: Operation::Difference });
    Ok(crosses.chain(durations).collect())
}
