//! Learns a design from the training rows: the levels that occur, and each column's shift and scale.

use std::collections::HashMap;

use super::design::{Design, MAX_WIDTH};
use super::design_matrix::DesignMatrix;
use super::product::{Dummies, Multiplier, Product};
use super::terms::{Coding, Part, Terms};
use crate::data::MissingValues;
use crate::error::ensure;
use crate::numeric::normaliser;
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Result};

#[derive(Clone, Copy, PartialEq)]
enum Shifting {
    ToMedians,
    None,
}

impl Design {
    /// For a regression. Only an intercept can make up for shifts.
    pub(crate) fn new(
        data: &Dataset<'_>,
        weights: Option<&[f64]>,
        terms: &Terms,
        control: &Control,
    ) -> Result<Self> {
        let shifting = if terms.has_intercept { Shifting::ToMedians } else { Shifting::None };
        Learner { data, weights, control }.learn(terms, shifting)
    }

    /// For a model of the columns' own distribution: the main effects, less the intercept.
    pub(crate) fn for_density(data: &Dataset<'_>, control: &Control) -> Result<Self> {
        let terms = Terms { has_intercept: false, ..Terms::main_effects(&data.schema, true) };
        Learner { data, weights: data.weights.as_deref(), control }
            .learn(&terms, Shifting::ToMedians)
    }
}

struct Learner<'a> {
    data: &'a Dataset<'a>,
    weights: Option<&'a [f64]>,
    control: &'a Control,
}

impl Learner<'_> {
    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn learn(&self, terms: &Terms, shifting: Shifting) -> Result<Design> {
        let products = self.products(terms)?;
        let widths = products.iter().map(Product::width);
        let width = widths.fold(terms.has_intercept.into(), usize::saturating_add);
        ensure!(
            width <= MAX_WIDTH,
            Data,
            "the model has {width} terms and the limit is {MAX_WIDTH}"
        );
        memory::reserve(64.0 * width as f64, || format!("a model of {width} terms"))?;
        let parts = (terms.has_intercept, products, terms.offset);
        let raw = Design::from_parts(&self.data.schema, parts, vec![0.0; width], vec![1.0; width])?;
        self.normalised(raw, shifting).or_else(|error| self.first_fault().and(Err(error)))
    }

    /// A fault that is met out of order may not be the table's first.
    fn first_fault(&self) -> Result<()> {
        self.data.features.check(&self.data.schema, MissingValues::Refused, self.control)
    }

    fn products(&self, terms: &Terms) -> Result<Vec<Product>> {
        let factor = |part: &Part| match *part {
            Part::Factor { column, .. } => Some(column),
            Part::Numbers(_) => None,
        };
        let mut factors: Vec<usize> =
            terms.terms.iter().flat_map(|term| &term.parts).filter_map(factor).collect();
        factors.sort_unstable();
        factors.dedup();
        let own = || parallel::map(&factors, |&column| self.level_totals(column));
        let add = |all: &mut Vec<Vec<f64>>, part: Vec<Vec<f64>>| {
            all.iter_mut().zip(&part).for_each(|(all, part)| parallel::add_to(all, part));
        };
        let totals: HashMap<usize, Vec<f64>> =
            factors.iter().copied().zip(self.control.across(own, add)?).collect();

        let multiplier = |part: &Part| match *part {
            Part::Numbers(ref columns) => Ok(Multiplier::Numbers(columns.clone())),
            Part::Factor { column, coding } => {
                self.dummies(column, coding, &totals[&column]).map(Multiplier::Dummies)
            }
        };
        let mut products = Vec::<Product>::new();
        for term in &terms.terms {
            match (products.last_mut().map(|last| &mut last.0[..]), &term.parts[..]) {
                (Some([Multiplier::Numbers(last)]), [Part::Numbers(next)])
                    if last.end == next.start =>
                {
                    last.end = next.end;
                }
                _ => products
                    .push(Product(term.parts.iter().map(multiplier).collect::<Result<_>>()?)),
            }
        }
        Ok(products)
    }

    /// The weight of each level. Cells that hold none are reported when the rows are read.
    fn level_totals(&self, column: usize) -> Result<Vec<f64>> {
        self.control.check()?;
        let mut totals = vec![0.0; self.data.schema.columns[column].levels.len()];
        let cells = self.data.features.column_slice(column);
        for row in 0..self.data.n_rows() {
            let cell =
                cells.map_or_else(|| self.data.features.get(row, column), |cells| cells[row]);
            if let Some(total) = totals.get_mut(cell as u32 as usize) {
                *total += self.weight(row);
            }
        }
        Ok(totals)
    }

    fn dummies(&self, column: usize, coding: Coding, totals: &[f64]) -> Result<Dummies> {
        let has_rows = |level: &u32| totals.get(*level as usize).is_some_and(|&total| total > 0.0);
        let (mut levels, empty): (Vec<u32>, Vec<u32>) =
            (0..totals.len() as u32).partition(has_rows);
        if levels.is_empty() {
            self.first_fault()?;
        }
        if let Coding::Treatment { reference } = coding {
            let reference =
                reference.map(|level| level as u32).filter(has_rows).or(levels.first().copied());
            levels.retain(|&level| Some(level) != reference);
        }
        let total: f64 = totals.iter().sum();
        let shares = levels.iter().map(|&level| totals[level as usize] / total).collect();
        Dummies::new(&self.data.schema, column, levels, shares, &empty)
    }

    /// Evenly spread rows of positive weight; fewer of wide ones, to bound the cost.
    fn sample(&self, row_size: usize) -> Vec<usize> {
        let size = ((1 << 18) / self.data.schema.columns.len().max(row_size)).clamp(16, 256);
        let live = || (0..self.data.n_rows()).filter(|&row| self.weight(row) > 0.0);
        let n_live = self.weights.map_or(self.data.n_rows(), |_| live().count());
        live().step_by(n_live.div_ceil(size)).collect()
    }

    fn normalised(&self, design: Design, shifting: Shifting) -> Result<Design> {
        // Any shifts and scales give the same fit, so those of the largest share serve all.
        let own = || Ok((self.data.n_live_rows(), self.shifts_and_scales(&design, shifting)?));
        let larger = |best: &mut (usize, _), other: (usize, _)| {
            if other.0 > best.0 {
                *best = other;
            }
        };
        let (shifts, scales) = self.control.across(own, larger)?.1;
        Ok(design.normalised(shifts, scales))
    }

    fn shifts_and_scales(
        &self,
        design: &Design,
        shifting: Shifting,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let matrix =
            DesignMatrix::new(design, &self.data.features, &self.data.schema, self.control)?;
        let sample = self.sample(matrix.row_size());
        let mut block = matrix.block();
        matrix.read_listed(&sample, &mut block)?;
        let bytes = 32.0 * (sample.len() * matrix.row_size() + design.width()) as f64;
        memory::reserve(bytes, || format!("a model of {} terms", design.width()))?;
        // By column: the values in the sample that are not zero, each with its weight.
        let mut found = vec![Vec::new(); design.width()];
        for (index, &row) in sample.iter().enumerate() {
            block.for_each_entry(index, |column, value| {
                if value != 0.0 {
                    found[column].push((value, self.weight(row)));
                }
            });
        }
        let total: f64 = sample.iter().map(|&row| self.weight(row)).sum();
        let (mut shifts, mut scales) = (design.shifts.clone(), design.scales.clone());
        for (product, columns) in design.placed() {
            if !product.has_factor() {
                for column in columns {
                    let mut values = std::mem::take(&mut found[column]);
                    if values.len() < sample.len() {
                        values.push((0.0, total - values.iter().map(|pair| pair.1).sum::<f64>()));
                    }
                    if shifting == Shifting::ToMedians {
                        shifts[column] = weighted_median(&mut values, total);
                    }
                    let offsets: Vec<f64> =
                        values.iter().map(|pair| pair.0 - shifts[column]).collect();
                    scales[column] = normaliser(&offsets);
                }
            } else if product.factors().count() < product.0.len() {
                // One scale serves all levels, since the sample misses most of them.
                let values = found[columns.clone()].iter().flatten().map(|pair| &pair.0);
                scales[columns].fill(normaliser(values));
            }
        }
        Ok((shifts, scales))
    }
}

fn weighted_median(values: &mut [(f64, f64)], total: f64) -> f64 {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut below = 0.0;
    let is_middle = |&&(_, weight): &&(f64, f64)| {
        below += weight;
        below >= total / 2.0
    };
    values
        .iter()
        .find(is_middle)
        .map(|pair| pair.0)
        .filter(|median| median.is_finite())
        .unwrap_or(0.0)
}
