//! How a table becomes a design matrix: R's coding of factors, and a shift and scale that keep sums
//! of squares accurate.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2};

use super::column_placer;
use super::crossing::Occupied;
use super::layout::Layout;
use super::product::{Dummies, Multiplier, Product};
use super::terms::{Part, Term, Terms};
use crate::error::sound;
use crate::numeric::dot;
use crate::{Result, Schema};

/// The most columns, so that each has a 32-bit number and a damaged file asks for little memory.
pub(super) const MAX_WIDTH: usize = 1 << 26;

/// Each column is read as `(value - shift) * scale`. The matrix is never stored.
#[derive(Clone, Debug)]
pub(crate) struct Design {
    has_intercept: bool,
    products: Vec<Product>,
    offset: Option<usize>,
    /// Each column's median in a sample: within a standard deviation of its mean, unmoved by an
    /// outlier, and exactly its value if it is constant. Zero in a term that holds a factor.
    pub(crate) shifts: Vec<f64>,
    /// Powers of two.
    pub(crate) scales: Vec<f64>,
    /// For each interaction that has a cell with no training rows.
    pub(crate) occupied: Vec<Occupied>,
    pub(super) layout: Layout,
    /// See [`column_placer::suits`].
    is_simple: bool,
    sparse_layout: OnceLock<Layout>,
}

impl Design {
    /// Checks all that reading rows takes on trust.
    pub(crate) fn from_parts(
        schema: &Schema,
        (has_intercept, products, offset): (bool, Vec<Product>, Option<usize>),
        shifts: Vec<f64>,
        scales: Vec<f64>,
    ) -> Result<Self> {
        let n_columns = schema.columns.len();
        let is_known = |multiplier: &Multiplier| match multiplier {
            Multiplier::Numbers(columns) => !columns.is_empty() && columns.end <= n_columns,
            Multiplier::Dummies(_) => true,
        };
        // A factor with no dummies must not hide the size of what it multiplies.
        let is_small = |product: &Product| {
            product
                .0
                .iter()
                .fold(1, |size, multiplier| multiplier.width().max(1).saturating_mul(size))
                <= MAX_WIDTH
        };
        let are_known =
            products.iter().all(|product| is_small(product) && product.0.iter().all(is_known));
        let width =
            products.iter().map(Product::width).fold(has_intercept.into(), usize::saturating_add);
        let is_shaped = width <= MAX_WIDTH && [shifts.len(), scales.len()] == [width; 2];
        sound(are_known && is_shaped && offset.is_none_or(|column| column < n_columns), "terms")?;
        let layout = Layout::of_products(has_intercept, &products);
        Ok(Self {
            has_intercept,
            products,
            offset,
            shifts,
            scales,
            occupied: Vec::new(),
            layout,
            is_simple: false,
            sparse_layout: OnceLock::new(),
        }
        .checked())
    }

    pub(super) fn normalised(self, shifts: Vec<f64>, scales: Vec<f64>) -> Self {
        Self { shifts, scales, sparse_layout: OnceLock::new(), ..self }.checked()
    }

    fn checked(self) -> Self {
        Self { is_simple: column_placer::suits(&self), ..self }
    }

    /// Whether blocks can be placed [a column at a time](column_placer).
    pub(super) fn is_simple(&self) -> bool {
        self.is_simple && self.occupied.is_empty()
    }

    /// For a sparse table, if the design [is plain](Self::is_plain).
    pub(super) fn sparse_layout(&self) -> &Layout {
        self.sparse_layout.get_or_init(|| Layout::of_sparse_table(self.has_intercept, &self.shifts))
    }

    pub(crate) fn width(&self) -> usize {
        self.layout.width
    }

    pub(crate) fn has_intercept(&self) -> bool {
        self.has_intercept
    }

    /// The terms after the intercept. Neighbouring terms of plain columns are one product.
    pub(crate) fn products(&self) -> &[Product] {
        &self.products
    }

    /// The table's column that is added to the linear predictor.
    pub(crate) fn offset(&self) -> Option<usize> {
        self.offset
    }

    /// Whether the columns after the intercept are just those of the table.
    pub(super) fn is_plain(&self, n_columns: usize) -> bool {
        let columns = |product: &Product| product.plain_columns() == Some(0..n_columns);
        self.offset.is_none() && matches!(&self.products[..], [only] if columns(only))
    }

    /// Each product with its columns.
    pub(crate) fn placed(&self) -> impl Iterator<Item = (&Product, Range<usize>)> {
        self.products.iter().scan(usize::from(self.has_intercept), |end, product| {
            let start = std::mem::replace(end, *end + product.width());
            Some((product, start..*end))
        })
    }

    /// The columns of each of the terms that it was made from.
    pub(crate) fn spans(&self, terms: &Terms) -> Vec<Range<usize>> {
        let mut others = self.products.iter().filter(|product| product.plain_columns().is_none());
        let mut end = usize::from(self.has_intercept);
        let span = |term: &Term| {
            let start = end;
            end += match &term.parts[..] {
                [Part::Numbers(columns)] => columns.len(),
                _ => others.next().map_or(0, Product::width),
            };
            start..end
        };
        terms.terms.iter().map(span).collect()
    }

    /// R's names, such as `(Intercept)`, `regionsouth` and `age:regionsouth`.
    pub(crate) fn names(&self, schema: &Schema) -> Vec<String> {
        self.describe(schema, "", ":")
    }

    /// Names for people to read, such as `region: south` and `age × region: south`.
    pub(crate) fn labels(&self, schema: &Schema) -> Vec<String> {
        self.describe(schema, ": ", " × ")
    }

    fn describe(&self, schema: &Schema, before_level: &str, between_parts: &str) -> Vec<String> {
        let part = |(multiplier, position): (&Multiplier, usize)| match multiplier {
            Multiplier::Numbers(columns) => schema.columns[columns.start + position].name.clone(),
            Multiplier::Dummies(dummies) => {
                level_name(schema, dummies, dummies.levels[position] as usize, before_level)
            }
        };
        let mut names = Vec::from_iter(self.has_intercept.then(|| "(Intercept)".to_owned()));
        for product in &self.products {
            let name =
                |index| Vec::from_iter(product.positions(index).map(part)).join(between_parts);
            names.extend((0..product.width()).map(name));
        }
        names
    }

    /// The label of each factor's reference level, once.
    pub(crate) fn references(&self, schema: &Schema) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        let label = |dummies: &Dummies| {
            let level =
                dummies.reference().filter(|&level| seen.insert((dummies.column, level)))?;
            Some(level_name(schema, dummies, level, ": "))
        };
        self.products.iter().flat_map(Product::factors).filter_map(label).collect()
    }

    /// Coefficients of the shifted and scaled columns, as those of the user's.
    pub(crate) fn unscale(&self, coefficients: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let scaled = coefficients.into_iter().zip(&self.scales);
        let mut unscaled: Vec<f64> = scaled.map(|(value, scale)| value * scale).collect();
        if self.has_intercept {
            unscaled[0] -= dot(&unscaled, &self.shifts);
        }
        unscaled
    }

    /// [`Self::unscale`] for each column of a matrix.
    pub(crate) fn unscale_columns(&self, matrix: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut unscaled = matrix.as_standard_layout().into_owned();
        let mut shifted = ndarray::Array1::zeros(matrix.ncols());
        for (column, mut row) in unscaled.rows_mut().into_iter().enumerate() {
            row *= self.scales[column];
            shifted.scaled_add(self.shifts[column], &row);
        }
        if self.has_intercept {
            unscaled.row_mut(0).scaled_add(-1.0, &shifted);
        }
        unscaled
    }

    /// The weight of each scaled coefficient in the user's first one, over that one's scale.
    pub(crate) fn first_term(&self) -> impl Iterator<Item = (usize, f64)> {
        let n_shifted = if self.has_intercept { self.width() } else { 0 };
        let shifted = (1..n_shifted).filter(|&column| self.shifts[column] != 0.0);
        let weights = shifted.map(|column| (column, -self.shifts[column] * self.scales[column]));
        std::iter::once((0, 1.0)).chain(weights)
    }
}

fn level_name(schema: &Schema, dummies: &Dummies, level: usize, separator: &str) -> String {
    let column = &schema.columns[dummies.column];
    format!("{}{separator}{}", column.name, column.levels[level])
}
