//! A fitted naive Bayes model.

use std::ops::Range;
use std::sync::LazyLock;

use ndarray::Array2;

use super::gaussians::{Gaussians, Scorer};
use super::levels::{self, LevelTable, fit_tables, look_up};
use super::multinomial::Multinomial;
use super::params::{Distribution, NaiveBayesParams};
use super::sparse::SparseSum;
use crate::data::{Compressed, MissingValues};
use crate::error::{ensure, sound};
use crate::generative::normal::Quantity;
use crate::generative::prevalence::{Prevalence, Priors};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Column, Control, Dataset, Features, Fit, Predict, Result, Schema};

/// Numeric columns and smoothed categorical ones, independent within each class. Missing values,
/// and levels that training did not see, are skipped.
#[derive(Clone, Debug)]
pub struct NaiveBayes {
    pub(crate) params: NaiveBayesParams,
    pub(crate) schema: Schema,
    pub(crate) prevalence: Prevalence,
    pub(crate) numbers: Numbers,
    /// In the order of their columns.
    pub(crate) tables: Vec<LevelTable>,
}

/// The model of the numeric columns.
#[derive(Clone, Debug)]
pub(crate) enum Numbers {
    Gaussian(Gaussians),
    Multinomial(Multinomial),
}

impl Numbers {
    /// Checks the cells too.
    fn fit(
        params: &NaiveBayesParams,
        data: &Dataset<'_>,
        codes: &[u32],
        control: &Control,
    ) -> Result<Self> {
        if params.distribution == Distribution::Gaussian {
            return Gaussians::fit(data, codes, control).map(Self::Gaussian);
        }
        if data.schema.columns.iter().any(Column::is_categorical) {
            data.features.check(&data.schema, MissingValues::Used, control)?;
        }
        Multinomial::fit(data, codes, params.smoothing(data), control).map(Self::Multinomial)
    }
}

impl Fit for NaiveBayesParams {
    type Model = NaiveBayes;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<NaiveBayes> {
        ensure!(
            (0.0..f64::INFINITY).contains(&self.laplace),
            Parameter,
            "laplace must be at least 0, not {}",
            self.laplace
        );
        let codes = data.codes("naive Bayes")?;
        let totals = data.class_totals(data.weights.as_deref());
        let prevalence = Prevalence::new(totals, self.priors.as_ref(), &data.schema)?;
        // To copy a wide schema takes about as long as to count the words of a text.
        let (numbers, schema) = crate::runtime::parallel::join(
            true,
            || Numbers::fit(self, data, codes, control),
            || data.schema.clone(),
        );
        let numbers = numbers?;
        let tables = fit_tables(data, codes, self, control)?;
        Ok(NaiveBayes { params: self.clone(), schema, prevalence, numbers, tables })
    }
}

/// How the levels of one column are distributed in each class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LevelProbabilities {
    /// A position in [`Schema::columns`].
    pub column: usize,
    /// By level and class. A level with no training rows has NaN. A boolean's are false and true.
    pub probabilities: Array2<f64>,
}

impl Predict for NaiveBayes {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let finish = |densities: &mut [f64]| self.prevalence.update(densities);
        Scoring { model: self, x, quantity: Quantity::LogDensity, control, finish: &finish }.run()
    }
}

impl NaiveBayes {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &NaiveBayesParams {
        &self.params
    }

    /// The prevalence of each class.
    pub fn priors(&self) -> &[f64] {
        &self.prevalence.priors
    }

    /// The same model under another prevalence; `None` is that of the training rows.
    pub fn with_priors(&self, priors: Option<Priors>) -> Result<Self> {
        let prevalence = self.prevalence.with_priors(priors.as_ref(), &self.schema)?;
        Ok(Self { params: self.params.clone().priors(priors), prevalence, ..self.clone() })
    }

    /// The mean of each column in each class; NaN for one that has levels. Empty if the
    /// distribution is multinomial.
    pub fn means(&self) -> &Array2<f64> {
        static EMPTY: LazyLock<Array2<f64>> = LazyLock::new(|| Array2::zeros((0, 0)));
        match &self.numbers {
            Numbers::Gaussian(gaussians) => &gaussians.means,
            Numbers::Multinomial(_) => &EMPTY,
        }
    }

    /// The variance of each column in each class, laid out as [`Self::means`] is.
    pub fn variances(&self) -> Array2<f64> {
        match &self.numbers {
            Numbers::Gaussian(gaussians) => gaussians.deviations.pow2(),
            Numbers::Multinomial(_) => Array2::zeros((0, 0)),
        }
    }

    /// If the distribution is multinomial: by class and column, the probability that a draw falls
    /// there. NaN for a column that is categorical, or that no class can produce.
    pub fn column_probabilities(&self) -> Option<Array2<f64>> {
        let Numbers::Multinomial(Multinomial { logs }) = &self.numbers else { return None };
        Some(levels::probabilities(&logs.t().to_owned()).reversed_axes())
    }

    /// A table for each column that has levels.
    pub fn level_probabilities(&self) -> Vec<LevelProbabilities> {
        let describe = |(column, table): &(usize, _)| LevelProbabilities {
            column: *column,
            probabilities: levels::probabilities(table),
        };
        self.tables.iter().map(describe).collect()
    }

    /// A quantity for each row and class. The Mahalanobis distance is over the Gaussian columns.
    pub fn evaluate<'a>(
        &self,
        x: impl Into<Features<'a>>,
        quantity: Quantity,
    ) -> Result<Array2<f64>> {
        self.evaluate_with(&x.into(), quantity, &Control::new())
    }

    /// As [`Self::evaluate`], with progress and cancellation.
    pub fn evaluate_with(
        &self,
        x: &Features<'_>,
        quantity: Quantity,
        control: &Control,
    ) -> Result<Array2<f64>> {
        ensure!(
            quantity == Quantity::LogDensity || self.params.distribution == Distribution::Gaussian,
            Parameter,
            "the multinomial distribution has no Mahalanobis distance"
        );
        Scoring { model: self, x, quantity, control, finish: &|_| () }.run()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let columns = &self.schema.columns;
        let shape = (self.schema.classes.len(), columns.len());
        let suits = |(column, table): &LevelTable| {
            let n_levels =
                columns.get(*column).and_then(|column| self.params.distribution.n_levels(column));
            n_levels == Some(table.nrows()) && table.ncols() == shape.0
        };
        let is_shaped = match (&self.numbers, self.params.distribution) {
            (Numbers::Gaussian(Gaussians { means, deviations }), Distribution::Gaussian) => {
                means.dim() == shape && deviations.dim() == shape
            }
            (Numbers::Multinomial(Multinomial { logs }), Distribution::Multinomial) => {
                logs.dim() == shape
            }
            _ => false,
        };
        let is_in_order = self.tables.is_sorted_by(|a, b| a.0 < b.0);
        sound(is_shaped && is_in_order && self.tables.iter().all(suits), "naive Bayes model")?;
        self.prevalence.validate(&self.schema)
    }
}

/// One call that gives a quantity for each row and class.
struct Scoring<'a> {
    model: &'a NaiveBayes,
    x: &'a Features<'a>,
    quantity: Quantity,
    control: &'a Control,
    /// Applied to each block of outputs.
    finish: &'a (dyn Fn(&mut [f64]) + Sync),
}

impl Scoring<'_> {
    fn run(&self) -> Result<Array2<f64>> {
        self.x.check_width(&self.model.schema)?;
        match self.x.sparse() {
            Some(sparse) => self.over_entries(sparse.by_row()?),
            None => self.over_cells(),
        }
    }

    fn tables(&self) -> &[LevelTable] {
        if self.quantity == Quantity::LogDensity { &self.model.tables } else { &[] }
    }

    fn over_cells(&self) -> Result<Array2<f64>> {
        let schema = &self.model.schema;
        let set = self.control.instruction_set();
        match &self.model.numbers {
            Numbers::Gaussian(gaussians) => {
                let scorer = Scorer::new(gaussians, self.quantity);
                self.map_blocks(|_, block, scratch, outputs| {
                    dispatch!(set, _ => scorer.score_block(block, scratch, outputs));
                    Ok(())
                })
            }
            Numbers::Multinomial(multinomial) => self.map_blocks(|rows, block, _, outputs| {
                let cells = block.chunks_exact(schema.columns.len());
                for ((row, values), outputs) in
                    rows.zip(cells).zip(outputs.chunks_exact_mut(schema.classes.len()))
                {
                    dispatch!(set, _ => multinomial.score_row(schema, row, values, outputs))?;
                }
                Ok(())
            }),
        }
    }

    /// `score_numbers(rows, their cells, scratch, outputs)` writes the numeric columns' part.
    fn map_blocks(
        &self,
        score_numbers: impl Fn(Range<usize>, &[f64], &mut Vec<f64>, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<Array2<f64>> {
        let schema = &self.model.schema;
        let n_classes = schema.classes.len();
        let fill = |(buffer, scratch): &mut (Vec<f64>, Vec<f64>),
                    rows: Range<usize>,
                    outputs: &mut [f64]| {
            let block = self.x.rows(rows.clone(), buffer);
            schema.check_rows(block, rows.start, MissingValues::Used)?;
            score_numbers(rows, block, scratch, outputs)?;
            let cells = block.chunks_exact(schema.columns.len());
            for (values, outputs) in cells.zip(outputs.chunks_exact_mut(n_classes)) {
                for (column, table) in self.tables() {
                    parallel::add_to(outputs, look_up(table, values[*column]));
                }
            }
            (self.finish)(outputs);
            Ok(())
        };
        parallel::fill_rows((self.x.n_rows(), n_classes), self.x.cached_rows(), self.control, fill)
    }

    fn over_entries(&self, by_row: &Compressed<'_>) -> Result<Array2<f64>> {
        let NaiveBayes { schema, numbers, .. } = self.model;
        let n_classes = schema.classes.len();
        let (scorer, multinomial) = match numbers {
            Numbers::Gaussian(gaussians) => (Some(Scorer::new(gaussians, self.quantity)), None),
            Numbers::Multinomial(multinomial) => (None, Some(multinomial)),
        };
        let tables = self.tables();
        let term = |class: usize, column: usize, value: f64| match tables
            .binary_search_by_key(&column, |table| table.0)
        {
            Ok(index) => look_up(&tables[index].1, value).get(class).copied().unwrap_or(0.0),
            Err(_) => scorer.as_ref().map_or(0.0, |scorer| scorer.score_cell(class, column, value)),
        };
        // Counts check themselves, and their zeros add nothing.
        let mut sum = None;
        if scorer.is_some() || !tables.is_empty() {
            self.x.check(schema, MissingValues::Used, self.control)?;
            sum = Some(SparseSum::new(n_classes, schema.columns.len(), term));
        }
        let fill = |(): &mut (), rows: Range<usize>, outputs: &mut [f64]| {
            for (row, outputs) in rows.zip(outputs.chunks_exact_mut(n_classes)) {
                if let Some(multinomial) = multinomial {
                    multinomial.score_entries(schema, row, by_row.line(row), outputs)?;
                }
                if let Some(sum) = &sum {
                    sum.add(by_row.line(row), outputs);
                }
            }
            (self.finish)(outputs);
            Ok(())
        };
        parallel::fill_rows((self.x.n_rows(), n_classes), 256, self.control, fill)
    }
}
