//! A whole fit: the runs, and then what is done to their model.

use super::binning::{RowUse, Source};
use super::block_sums::BlockSums;
use super::deriving::Extension;
use super::intervals::Intervals;
use super::loss::LinkKind;
use super::model::Boosting;
use super::params::{BoostingParams, Loss, Rounds};
use super::quantile_correction;
use super::runs::Fitting;
use super::tuning::{Sample, Style};
use crate::data::Folds;
use crate::error::ensure;
use crate::numeric::normaliser;
use crate::runtime::exponential::exp;
use crate::runtime::parallel;
use crate::runtime::random::seed_or_entropy;
use crate::{ClassWeight, Control, Dataset, Fit, Result, TextUse};

impl Fit for BoostingParams {
    type Model = Boosting;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Boosting> {
        self.fit_all(data, None, control)
    }

    fn text_use(&self) -> TextUse {
        TextUse::Words
    }
}

impl BoostingParams {
    /// One run on `data`, which stops when the loss on the `validation` rows no longer falls.
    pub fn fit_validated(&self, data: &Dataset<'_>, validation: &Dataset<'_>) -> Result<Boosting> {
        self.fit_validated_with(data, validation, &Control::new())
    }

    /// As [`Self::fit_validated`], with progress and cancellation.
    pub fn fit_validated_with(
        &self,
        data: &Dataset<'_>,
        validation: &Dataset<'_>,
        control: &Control,
    ) -> Result<Boosting> {
        validation.check_read_as(&data.schema)?;
        ensure!(
            validation.schema.is_classifier() == data.schema.is_classifier(),
            Data,
            "the validation rows must have the same kind of target as the training rows"
        );
        ensure!(
            self.cv == Self::regressor().cv && data.groups().is_none(),
            Parameter,
            "validation rows take the place of folds: give them, or cv and groups, but not both"
        );
        let mut validation = validation.clone();
        validation.schema.columns.clone_from(&data.schema.columns);
        self.fit_all(data, Some(&validation), control)
    }

    pub(super) fn fit_all(
        &self,
        data: &Dataset<'_>,
        validation: Option<&Dataset<'_>>,
        control: &Control,
    ) -> Result<Boosting> {
        self.check()?;
        let is_searched = self.n_estimators == Rounds::Auto || validation.is_some();
        let mut weights = data.weights_with(self.class_factors(data, control)?.as_ref())?;
        let deals_rows =
            validation.is_none() && matches!(self.cv, Folds::Count(_)) && data.groups().is_none();
        if deals_rows && (is_searched || self.quantiles) {
            weights = merge_copies(data, weights);
            // Shares take the same steps only if all have weights, or none.
            if control.count(weights.is_some().into())? > 0 {
                weights.get_or_insert_with(|| vec![1.0; data.n_rows()]);
            }
        }
        let is_automatic = self.n_estimators == Rounds::Auto;
        let mut fitting = Fitting {
            params: self,
            data,
            weights: weights.as_deref(),
            validation,
            excluded: &[],
            style: Style::PLAIN,
            sample: None,
            is_trial: false,
            holds_out: false,
            seed: seed_or_entropy(self.random_state),
            control,
        };
        let mut extension = Extension::new(fitting)?;
        if is_automatic {
            let is_quantile = self.loss_function(1).quantile().is_some();
            fitting.style = Style::first(fitting.n_all_rows()?, is_quantile);
            fitting.style = run_trials(fitting, &mut extension)?;
        }
        let mut model = extension.with(fitting, |fitting| finish(fitting, is_searched))?;
        model.params = self.clone();
        if model.schema != extension.derivation.schema {
            model.schema = extension.derivation.extended_schema();
            model.derivation = Some(Box::new(extension.derivation));
        }
        // The first prediction should be as quick as the others.
        model.masked();
        if model.loss().link() == LinkKind::Log {
            balance(&mut model, data, control)?;
        }
        Ok(model)
    }

    /// The class weights, with balanced ones worked out over all shares.
    fn class_factors(&self, data: &Dataset<'_>, control: &Control) -> Result<Option<ClassWeight>> {
        if self.class_weight != Some(ClassWeight::Balanced) {
            return Ok(self.class_weight.clone());
        }
        let (codes, n_classes) = (data.codes("class_weight")?, data.schema.classes.len());
        let mut maxima = vec![0.0; n_classes];
        let rows =
            || codes.iter().enumerate().map(|(row, &code)| (code as usize, data.weight(row)));
        rows().for_each(|(class, weight)| maxima[class] = weight.max(maxima[class]));
        let raise = |all: &mut Vec<f64>, other: Vec<f64>| {
            all.iter_mut().zip(other).for_each(|(max, own)| *max = own.max(*max))
        };
        let maxima = control.across(|| Ok(maxima), raise)?;
        // As integers, whose sums have no order.
        let per_weight = Vec::from_iter(maxima.iter().map(|max| normaliser([max])));
        const WHOLE: f64 = (1u64 << 62) as f64;
        let mut sums = vec![0u128; n_classes];
        rows().for_each(|(class, weight)| {
            sums[class] += (weight * per_weight[class] * WHOLE) as i64 as u128
        });
        let totals = control
            .added(sums)?
            .into_iter()
            .zip(per_weight)
            .map(|(sum, per)| sum as f64 / WHOLE / per);
        let factors = ClassWeight::balanced_factors(&Vec::from_iter(totals));
        Ok(Some(ClassWeight::ByLabel(data.schema.classes.iter().cloned().zip(factors).collect())))
    }
}

/// Chooses a style, and adds the crosses that help to `extension`.
fn run_trials(fitting: Fitting<'_>, extension: &mut Extension) -> Result<Style> {
    let derives = fitting.params.derive.or(true);
    if !derives && !fitting.needs_trials() {
        return Ok(fitting.style);
    }
    let sample = Sample::draw(fitting)?;
    let fitting = Fitting { sample: sample.as_ref(), ..fitting };
    let Some(mut trial) = extension.with(fitting, |fitting| fitting.first_trial())? else {
        return Ok(fitting.style);
    };
    if derives {
        trial = extension.add_crosses(fitting, trial)?;
    }
    extension.with(fitting, |fitting| fitting.tune(trial))
}

/// The runs of the chosen style, and what is learnt from their held-out rows.
fn finish(fitting: Fitting<'_>, is_searched: bool) -> Result<Boosting> {
    let params = fitting.params;
    let is_corrected = params.loss == Loss::Quantile && is_searched;
    let mut boosted = Fitting { holds_out: is_corrected || params.quantiles, ..fitting }.boost()?;
    if params.quantiles {
        boosted.model.intervals = Some(Box::new(Intervals::fit(fitting, &boosted)?));
    }
    if is_corrected {
        quantile_correction::add(fitting, &mut boosted)?;
    }
    Ok(boosted.model)
}

/// Gives the weight of each copy of a row to the row, so that no fold holds out what it trains on.
fn merge_copies(data: &Dataset<'_>, weights: Option<Vec<f64>>) -> Option<Vec<f64>> {
    let Some(originals) = data.copies() else { return weights };
    let mut merged = vec![0.0; data.n_rows()];
    for (row, &original) in originals.iter().enumerate() {
        merged[original as usize] += weights.as_ref().map_or(1.0, |weights| weights[row]);
    }
    Some(merged)
}

/// Makes the training rows' predictions add up to their targets. Shrunken steps on a logarithm, and
/// a mean of logarithms, both fall short.
fn balance(model: &mut Boosting, data: &Dataset<'_>, control: &Control) -> Result<()> {
    let targets = data.values("this loss")?;
    let mut predicted = Vec::with_capacity(data.n_rows());
    // In slices, since derived columns are held while they are predicted from.
    for rows in parallel::blocks(0..data.n_rows(), 1 << 20) {
        predicted.extend(
            model.predict_ignoring_offset(&data.features.slice_rows(rows)?, &control.silent())?,
        );
    }
    let offsets = model.offset()?.of_training(data)?;
    let source = Source::new(data, data.weights.as_deref(), RowUse::Training, control)?;
    let own = BlockSums::of_rows(source.first, source.len(), |position| {
        let row = source.row(position);
        [targets[row], predicted[row] * exp(offsets[row])].map(|own| data.weight(row) * own)
    });
    let [observed, expected] = control.across(|| Ok(own), BlockSums::append)?.total();
    let shift = libm::log(observed / expected);
    if shift.is_finite() {
        model.baselines[0] += shift;
    }
    Ok(())
}
