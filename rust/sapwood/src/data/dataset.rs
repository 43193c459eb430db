use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Column, Features, MAX_COLUMNS, MAX_ROWS, Schema, Value};
use crate::error::ensure;
use crate::runtime::{memory, parallel};
use crate::{Error, Fault, Place, Result};

/// What a model learns to predict, one entry for each row. Clones share it.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Values(Arc<Vec<f64>>),
    /// Positions in [`Schema::classes`].
    Classes(Arc<Vec<u32>>),
}

/// Training data: features, target, schema and optional weights, checked against each other.
///
/// ```
/// use sapwood::{Column, Dataset, ndarray::array};
///
/// let x = array![[1.5, 0.0], [2.5, 1.0], [f64::NAN, 1.0]];
/// let data = Dataset::classification(&x, ["no", "yes", "yes"])?
///     .with_columns(vec![Column::number("size"), Column::category("colour", ["red", "blue"])])?
///     .with_weights(&[1.0, 2.0, 1.0])?;
/// assert_eq!(data.schema().classes, ["no".into(), "yes".into()]);
/// # Ok::<(), sapwood::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    pub(crate) features: Features<'a>,
    pub(crate) schema: Schema,
    pub(crate) target: Target,
    pub(crate) weights: Option<Vec<f64>>,
    /// A code for each row; rows with equal codes are not independent.
    pub(crate) groups: Option<Vec<u32>>,
}

/// Weights for classes, which multiply those of their rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClassWeight {
    /// Gives every class the same total weight.
    Balanced,
    /// Labels that are not listed have weight 1.
    ByLabel(Vec<(Value, f64)>),
}

impl ClassWeight {
    /// What makes the classes' `totals` of weight equal, unless they are zero.
    pub(crate) fn balanced_factors(totals: &[f64]) -> Vec<f64> {
        let present = totals.iter().filter(|&&total| total > 0.0).count();
        let share = totals.iter().sum::<f64>() / present as f64;
        totals.iter().map(|&total| if total > 0.0 { share / total } else { 0.0 }).collect()
    }
}

impl<'a> Dataset<'a> {
    /// Data with a numeric target.
    pub fn regression<'y>(
        features: impl Into<Features<'a>>,
        target: impl IntoIterator<Item = &'y f64>,
    ) -> Result<Self> {
        let features = checked_size(features.into())?;
        let values: Vec<f64> = target.into_iter().copied().collect();
        if let Some(row) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::cell(Place::Target, row, fault_of(values[row])));
        }
        Self::new(features, Target::Values(values.into()), Vec::new())
    }

    /// Data whose target is a label: text, an integer or a boolean.
    pub fn classification(
        features: impl Into<Features<'a>>,
        labels: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Result<Self> {
        let labels: Vec<Value> = labels.into_iter().map(Into::into).collect();
        if let Some(row) = labels.iter().position(Value::is_missing) {
            return Err(Error::cell(Place::Target, row, Fault::Missing));
        }
        let mut classes = labels.clone();
        classes.sort_unstable_by(Value::compare);
        classes.dedup_by(|a, b| a.compare(b).is_eq());
        let code = |label| classes.partition_point(|class| class.compare(label).is_lt()) as u32;
        let codes = labels.iter().map(code).collect();
        Self::from_class_codes(features, codes, classes)
    }

    /// Data whose labels are given as positions in the sorted list `classes`.
    pub fn from_class_codes(
        features: impl Into<Features<'a>>,
        codes: Vec<u32>,
        classes: Vec<Value>,
    ) -> Result<Self> {
        let features = checked_size(features.into())?;
        let sorted = classes.is_sorted_by(|a, b| a.compare(b).is_lt());
        let complete = !classes.iter().any(Value::is_missing);
        ensure!(sorted && complete, Data, "the classes must be distinct, sorted and not missing");
        let known = codes.iter().all(|&code| (code as usize) < classes.len());
        ensure!(known, Data, "a class code is past the end of the classes");
        Self::new(features, Target::Classes(codes.into()), classes)
    }

    fn new(features: Features<'a>, target: Target, classes: Vec<Value>) -> Result<Self> {
        let n_targets = match &target {
            Target::Values(values) => values.len(),
            Target::Classes(codes) => codes.len(),
        };
        let n_rows = features.n_rows();
        ensure!(n_targets == n_rows, Data, "X has {n_rows} rows, but y has {n_targets}");
        // A sparse table can be far smaller than its schema, of which the model will keep a copy.
        let n_columns = features.n_columns();
        let bytes = 2 * n_columns * (size_of::<Column>() + 32);
        memory::reserve(bytes as f64, || format!("describing {n_columns} columns"))?;
        let schema = Schema { classes, ..Schema::unnamed(n_columns) };
        schema.check_limits()?;
        Ok(Self { features, schema, target, weights: None, groups: None })
    }

    /// Names the columns and says which hold categories.
    pub fn with_columns(self, columns: Vec<Column>) -> Result<Self> {
        let mut names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Error::Data(format!("two columns are named '{}'", pair[0])));
        }
        let schema = Schema { columns, named: true, ..self.schema };
        self.features.check_width(&schema)?;
        schema.check_limits()?;
        Ok(Self { schema, ..self })
    }

    /// Marks the column names as made up, so that a data frame is later read by position.
    #[must_use]
    pub fn unnamed(mut self) -> Self {
        self.schema.named = false;
        self
    }

    /// Weighs the rows. A zero weight equals dropping the row, though its label stays among the classes.
    pub fn with_weights<'w>(mut self, weights: impl IntoIterator<Item = &'w f64>) -> Result<Self> {
        let weights: Vec<f64> = weights.into_iter().copied().collect();
        let (n_rows, given) = (self.n_rows(), weights.len());
        ensure!(given == n_rows, Data, "X has {n_rows} rows, but there are {given} weights");
        if let Some(row) = weights.iter().position(|weight| !is_weight(*weight)) {
            return Err(Error::cell(Place::Weights, row, fault_of(weights[row])));
        }
        check_total(&weights, "the weight")?;
        self.weights = Some(weights);
        Ok(self)
    }

    /// Says which rows belong together, such as the visits of one patient, by a code for each row.
    pub fn with_groups(self, groups: impl IntoIterator<Item = u32>) -> Result<Self> {
        let groups: Vec<u32> = groups.into_iter().collect();
        let (n_rows, given) = (self.n_rows(), groups.len());
        ensure!(given == n_rows, Data, "X has {n_rows} rows, but groups has {given}");
        Ok(Self { groups: Some(groups), ..self })
    }

    /// The code of each row's group, if they were given.
    pub fn groups(&self) -> Option<&[u32]> {
        self.groups.as_deref()
    }

    /// The columns and class labels that a model fitted on these data will have.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of rows, those of zero weight included.
    pub fn n_rows(&self) -> usize {
        self.features.n_rows()
    }

    #[inline]
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The weighted mean of a number for each row.
    pub(crate) fn mean_of(&self, number: impl Fn(usize) -> f64) -> f64 {
        let live = || (0..self.n_rows()).filter(|&row| self.weight(row) > 0.0);
        let total: f64 = live().map(|row| self.weight(row)).sum();
        // Taken about the first number, so that the mean of a constant is exact.
        let first = live().next().map_or(0.0, &number);
        first + live().map(|row| self.weight(row) * (number(row) - first)).sum::<f64>() / total
    }

    /// Checks that columns which these data describe mean what they do to a model with `schema`.
    pub(crate) fn check_read_as(&self, schema: &Schema) -> Result<()> {
        self.features.check_width(schema)?;
        if !(self.schema.named && schema.named) {
            return Ok(());
        }
        for (given, trained) in self.schema.columns.iter().zip(&schema.columns) {
            ensure!(
                given.name == trained.name && given.levels == trained.levels,
                Data,
                "column '{}' differs from the model's '{}' in its name or levels: see Schema::encode",
                given.name,
                trained.name
            );
        }
        Ok(())
    }

    /// The rows of positive weight.
    pub(crate) fn n_live_rows(&self) -> usize {
        self.weights
            .as_ref()
            .map_or(self.n_rows(), |weights| weights.iter().filter(|&&weight| weight > 0.0).count())
    }

    /// The weight of each class, for a model that needs two or more with weight.
    pub(crate) fn check_class_totals(totals: Vec<f64>, model: &str) -> Result<Vec<f64>> {
        let with_weight = if totals.len() < 2 { "" } else { " with weight" };
        ensure!(
            totals.iter().filter(|&&total| total > 0.0).count() >= 2,
            Data,
            "{model} needs at least 2 classes, but y has only 1 class{with_weight}"
        );
        Ok(totals)
    }

    pub(crate) fn values(&self, model: &str) -> Result<&[f64]> {
        match &self.target {
            Target::Values(values) => Ok(values),
            Target::Classes(_) => Err(Error::Data(format!("{model} needs a numeric target"))),
        }
    }

    /// The power of two that brings a numeric target near 1, in the rows of positive weight.
    pub(crate) fn value_scale(&self, values: &[f64]) -> Result<f64> {
        let live = (0..values.len()).filter(|&row| self.weight(row) > 0.0).map(|row| &values[row]);
        Self::scale_of_values(live)
    }

    pub(crate) fn scale_of_values<'v>(live: impl Iterator<Item = &'v f64> + Clone) -> Result<f64> {
        // The sum of a million trees' predictions must be finite.
        let sums_fit = live.clone().all(|value| value.abs() < 1e300);
        ensure!(sums_fit, Data, "y has values beyond 1e300: scale it down");
        Ok(crate::numeric::normaliser(live))
    }

    pub(crate) fn codes(&self, model: &str) -> Result<&[u32]> {
        match &self.target {
            Target::Classes(codes) => Ok(codes),
            Target::Values(_) => {
                Err(Error::Data(format!("{model} needs class labels as its target")))
            }
        }
    }

    /// The total of `weights` in each class; empty for a regression.
    pub(crate) fn class_totals(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let mut totals = vec![0.0; self.schema.classes.len()];
        match (&self.target, weights) {
            (Target::Classes(codes), Some(weights)) => {
                codes.iter().zip(weights).for_each(|(&code, own)| totals[code as usize] += own);
            }
            (Target::Classes(codes), None) => {
                let class_of = |row: usize| Some(codes[row] as usize);
                let counts = parallel::count(codes.len(), totals.len(), class_of);
                totals = counts.into_iter().map(|count| count as f64).collect();
            }
            (Target::Values(_), _) => {}
        }
        totals
    }

    /// Each row's own weight times that of its class, or `None` if there are neither.
    pub(crate) fn weights_with(
        &self,
        class_weight: Option<&ClassWeight>,
    ) -> Result<Option<Vec<f64>>> {
        let Some(class_weight) = class_weight else { return Ok(self.weights.clone()) };
        let codes = self.codes("class_weight")?;
        let factors: Vec<f64> = match class_weight {
            ClassWeight::Balanced => {
                ClassWeight::balanced_factors(&self.class_totals(self.weights.as_deref()))
            }
            ClassWeight::ByLabel(pairs) => {
                let listed = self.schema.by_class(pairs, "class_weight")?;
                if let Some((label, factor)) = pairs.iter().find(|pair| !is_weight(pair.1)) {
                    return Err(Error::Parameter(format!(
                        "class_weight is {factor} for class {}: it must be finite and not negative",
                        label.quoted()
                    )));
                }
                listed.into_iter().map(|factor| factor.unwrap_or(1.0)).collect()
            }
        };
        let weights: Vec<f64> = codes
            .iter()
            .enumerate()
            .map(|(row, &code)| self.weight(row) * factors[code as usize])
            .collect();
        check_total(&weights, "the weight with class_weight")?;
        Ok(Some(weights))
    }
}

impl Schema {
    /// The number that `pairs` gives each class. An unknown label is an error unless every class
    /// is listed, as happens when a fold lacks a rare class.
    pub(crate) fn by_class(&self, pairs: &[(Value, f64)], name: &str) -> Result<Vec<Option<f64>>> {
        let mut numbers = vec![None; self.classes.len()];
        let mut unknown = None;
        for (label, number) in pairs {
            match self.classes.binary_search_by(|class| class.compare(label)) {
                Ok(class) => numbers[class] = Some(*number),
                Err(_) => unknown = Some(label),
            }
        }
        if let Some(label) = unknown.filter(|_| numbers.contains(&None)) {
            let classes: Vec<String> = self.classes.iter().take(10).map(Value::quoted).collect();
            let (label, classes) = (label.quoted(), classes.join(", "));
            return Err(Error::Parameter(format!(
                "{name} names {label}, but the classes are {classes}"
            )));
        }
        Ok(numbers)
    }
}

fn checked_size(features: Features<'_>) -> Result<Features<'_>> {
    let (n_rows, n_columns) = (features.n_rows(), features.n_columns());
    ensure!(n_rows > 0 && n_columns > 0, Data, "X is empty: {n_rows} rows, {n_columns} columns");
    ensure!(n_rows <= MAX_ROWS, Data, "X has {n_rows} rows and the limit is {MAX_ROWS}");
    ensure!(
        n_columns <= MAX_COLUMNS,
        Data,
        "X has {n_columns} columns and the limit is {MAX_COLUMNS}"
    );
    Ok(features)
}

fn is_weight(number: f64) -> bool {
    (0.0..f64::INFINITY).contains(&number)
}

/// Why a number cannot be a target or a weight.
fn fault_of(number: f64) -> Fault {
    match number {
        _ if number.is_nan() => Fault::Missing,
        _ if number.is_infinite() => Fault::Infinite,
        _ => Fault::Negative,
    }
}

fn check_total(weights: &[f64], name: &str) -> Result<()> {
    let total: f64 = weights.iter().sum();
    ensure!(total > 0.0, Data, "{name} is zero in every row");
    ensure!(total.is_finite(), Data, "{name} overflows when summed: scale it down");
    Ok(())
}
