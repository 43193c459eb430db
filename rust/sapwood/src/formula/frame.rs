//! A formula bound to the columns of a table, with the bases that it learnt. It turns raw rows into
//! the *model frame*: a column for each derived number and each factor, and one for the offset.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::arithmetic::Scope;
use super::basis::{Basis, Form};
use super::coding::needs_all_levels;
use super::expansion::Product;
use super::syntax::Fault;
use super::variable::Variable;
use super::{Formula, MAX_COEFFICIENTS};
use crate::algebra::{Coding, Part, Term, Terms};
use crate::error::{ensure, sound};
use crate::runtime::{memory, parallel};
use crate::{Column, Control, Dataset, Features, Result, Schema};

#[derive(Clone, Debug)]
pub(crate) struct FittedFormula {
    formula: Formula,
    plan: Plan,
    /// One for each variable.
    bases: Vec<Basis>,
    /// Each variable's columns in the frame. The sum of any offsets comes after them.
    spans: Vec<Range<usize>>,
    /// Of the tables that it is given.
    source: Schema,
    schema: Schema,
}

/// What the text and the raw columns alone decide.
#[derive(Clone, Debug)]
struct Plan {
    /// Those that are in some term.
    variables: Vec<Variable>,
    terms: Vec<Product>,
    offsets: Vec<Variable>,
    has_intercept: bool,
}

impl Plan {
    /// The last `columns` mark the missing values of the `indicated` ones. The formula cannot name
    /// them, and each is a term if its column is used.
    fn new(
        formula: &Formula,
        columns: &[Column],
        indicated: &[u32],
    ) -> std::result::Result<Self, Fault> {
        let n_given = columns.len() - indicated.len();
        let mut plan = Self::as_written(formula, &columns[..n_given])?;
        let sources = plan.sources();
        for (indicator, &column) in (n_given..).zip(indicated) {
            if sources.binary_search(&(column as usize)).is_ok() {
                plan.terms.push(vec![plan.variables.len()]);
                plan.variables.push(Variable::indicator(indicator, &columns[indicator].name));
            }
        }
        Ok(plan)
    }

    /// The columns that it reads, rising.
    fn sources(&self) -> Vec<usize> {
        let variables = self.variables.iter().chain(&self.offsets);
        let mut sources: Vec<usize> = variables.flat_map(Variable::sources).copied().collect();
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    fn as_written(formula: &Formula, columns: &[Column]) -> std::result::Result<Self, Fault> {
        let expansion = formula.expand(columns)?;
        let scope = Scope::new(columns);
        let used = expansion.used_variables();
        let renumber = |term: &Product| -> Product {
            term.iter().map(|variable| used.partition_point(|other| other < variable)).collect()
        };
        let bind = |expression| Variable::new(expression, &scope);
        let variables = used.iter().map(|&variable| bind(&expansion.variables[variable]));
        Ok(Self {
            variables: variables.collect::<std::result::Result<_, _>>()?,
            terms: expansion.terms.iter().map(renumber).collect(),
            offsets: expansion.offsets.iter().map(bind).collect::<std::result::Result<_, _>>()?,
            has_intercept: expansion.has_intercept,
        })
    }
}

impl FittedFormula {
    /// Learns from the rows of positive weight, each counted once, as R does.
    pub(crate) fn learn(
        formula: Formula,
        data: &Dataset<'_>,
        indicated: &[u32],
        control: &Control,
    ) -> Result<Self> {
        let raw = &data.schema;
        let plan =
            Plan::new(&formula, &raw.columns, indicated).map_err(|fault| formula.error(fault))?;
        let learn = |variable: &Variable| {
            control.check()?;
            let basis = variable.form.learn(sorted_values(variable, data)?);
            basis.map_err(|cause| formula.error(variable.fault(cause)))
        };
        let bases = plan.variables.iter().map(learn).collect::<Result<_>>()?;
        Ok(Self::new(formula, plan, bases, raw))
    }

    /// From what a model file holds.
    pub(crate) fn restore(
        text: &str,
        bases: Vec<Basis>,
        raw: &Schema,
        indicated: &[u32],
    ) -> Result<Self> {
        let damaged = || crate::error::damaged("formula");
        let formula = Formula::parse(text).map_err(|_| damaged())?;
        let plan = Plan::new(&formula, &raw.columns, indicated).map_err(|_| damaged())?;
        let suits = |(variable, basis): (&Variable, &Basis)| variable.form.admits(basis);
        let is_paired = plan.variables.len() == bases.len();
        sound(is_paired && plan.variables.iter().zip(&bases).all(suits), "formula")?;
        Ok(Self::new(formula, plan, bases, raw))
    }

    fn new(formula: Formula, plan: Plan, bases: Vec<Basis>, raw: &Schema) -> Self {
        let mut columns = Vec::new();
        let mut spans = Vec::new();
        for (variable, basis) in plan.variables.iter().zip(&bases) {
            spans.push(columns.len()..columns.len() + basis.width());
            columns.extend(variable.frame_columns(basis, &raw.columns));
        }
        // A table has at least one column, so an empty frame gets an offset of zero.
        if !plan.offsets.is_empty() || columns.is_empty() {
            columns.push(Column::number("(offset)"));
        }
        let schema = Schema { columns, named: true, classes: raw.classes.clone() };
        Self { formula, plan, bases, spans, source: raw.clone(), schema }
    }

    pub(crate) fn text(&self) -> &str {
        self.formula.text()
    }

    pub(crate) fn bases(&self) -> &[Basis] {
        &self.bases
    }

    pub(crate) fn source_schema(&self) -> &Schema {
        &self.source
    }

    /// The columns that it reads, rising.
    pub(crate) fn sources(&self) -> Vec<usize> {
        self.plan.sources()
    }

    /// Sorted.
    pub(crate) fn offset_labels(&self) -> Vec<String> {
        let mut labels: Vec<String> =
            self.plan.offsets.iter().map(|offset| offset.label.clone()).collect();
        labels.sort_unstable();
        labels
    }

    /// The columns of the model frame.
    pub(crate) fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The terms over the model frame. There is an intercept if both the formula and the caller allow one.
    pub(crate) fn terms(&self, allows_intercept: bool) -> Result<Terms> {
        let Plan { variables, terms, offsets, .. } = &self.plan;
        let has_intercept = self.plan.has_intercept && allows_intercept;
        ensure!(has_intercept || !terms.is_empty(), Parameter, "the formula leaves nothing to fit");
        let first_column = |variable: usize| &self.schema.columns[self.spans[variable].start];
        let is_factor: Vec<bool> =
            (0..variables.len()).map(|variable| first_column(variable).is_categorical()).collect();
        let references = (0..variables.len())
            .map(|variable| variables[variable].reference(&first_column(variable).levels))
            .collect::<std::result::Result<Vec<_>, _>>()
            .map_err(|fault| self.formula.error(fault))?;
        self.check_size()?;

        let part = |(&variable, needs_all): (&usize, bool)| {
            let span = self.spans[variable].clone();
            let treatment = Coding::Treatment { reference: references[variable] };
            let coding = if needs_all { Coding::AllLevels } else { treatment };
            if is_factor[variable] {
                Part::Factor { column: span.start, coding }
            } else {
                Part::Numbers(span)
            }
        };
        let term = |(product, needs_all): (&Product, Vec<bool>)| Term {
            label: self.label(product),
            parts: product.iter().zip(needs_all).map(part).collect(),
        };
        Ok(Terms {
            has_intercept,
            terms: terms
                .iter()
                .zip(needs_all_levels(terms, &is_factor, has_intercept))
                .map(term)
                .collect(),
            offset: (!offsets.is_empty()).then_some(self.schema.columns.len() - 1),
        })
    }

    fn label(&self, product: &Product) -> String {
        let name = |&variable: &usize| self.plan.variables[variable].label.as_str();
        product.iter().map(name).collect::<Vec<_>>().join(":")
    }

    fn check_size(&self) -> Result<()> {
        let width = |&variable: &usize| {
            let span = &self.spans[variable];
            span.len().max(self.schema.columns[span.start].levels.len()) as f64
        };
        let mut total = 0.0;
        for product in &self.plan.terms {
            total += product.iter().map(width).product::<f64>();
            ensure!(
                total <= MAX_COEFFICIENTS as f64,
                Parameter,
                "with the term {}, the formula has more coefficients than the limit of {MAX_COEFFICIENTS}",
                self.label(product)
            );
        }
        Ok(())
    }

    /// The model frame of `x`. A row whose weight is zero may hold anything, and becomes zeros if it must.
    pub(crate) fn frame(
        &self,
        x: &Features<'_>,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let raw = &self.source;
        x.check_width(raw)?;
        let width = self.schema.columns.len();
        let fill = |(): &mut (), rows: Range<usize>, cells: &mut [f64]| {
            for (row, cells) in rows.zip(cells.chunks_exact_mut(width)) {
                match self.fill_row(x, row, &raw.columns, cells) {
                    Err(_) if weights.is_some_and(|weights| weights[row] == 0.0) => cells.fill(0.0),
                    outcome => outcome?,
                }
            }
            Ok(())
        };
        parallel::fill_rows((x.n_rows(), width), (32_768 / width).max(1), control, fill)
    }

    fn fill_row(
        &self,
        x: &Features<'_>,
        row: usize,
        raw: &[Column],
        cells: &mut [f64],
    ) -> Result<()> {
        for ((variable, basis), span) in
            self.plan.variables.iter().zip(&self.bases).zip(&self.spans)
        {
            basis
                .evaluate(variable.at(x, row, raw)?, &mut cells[span.clone()])
                .map_err(|fault| variable.refusal(fault, x, row, raw))?;
        }
        for offset in &self.plan.offsets {
            cells[cells.len() - 1] += offset.at(x, row, raw)?;
        }
        Ok(())
    }
}

/// The values that a variable learns from.
fn sorted_values(variable: &Variable, data: &Dataset<'_>) -> Result<Vec<f64>> {
    if !variable.form.learns() {
        return Ok(Vec::new());
    }
    memory::reserve(32.0 * data.n_rows() as f64, || format!("learning {}", variable.label))?;
    let mut values = Vec::with_capacity(data.n_rows());
    for row in 0..data.n_rows() {
        let value = variable.at(&data.features, row, &data.schema.columns);
        if data.weight(row) > 0.0 {
            values.push(value?);
        } else if matches!(variable.form, Form::Levels) {
            // The level stays declared, as that of a categorical column does.
            values.extend(value.ok());
        }
    }
    values.par_sort_unstable_by(f64::total_cmp);
    Ok(values)
}
