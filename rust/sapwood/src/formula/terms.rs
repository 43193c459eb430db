//! The terms that a linear model makes of a formula's model frame.

use super::coding::needs_all_levels;
use super::expansion::Product;
use super::{FittedFormula, MAX_COEFFICIENTS};
use crate::Result;
use crate::algebra::{Coding, Part, Term, Terms};
use crate::error::ensure;

impl FittedFormula {
    /// There is an intercept if both the formula and the caller allow one.
    pub(crate) fn terms(&self, allows_intercept: bool) -> Result<Terms> {
        let has_intercept = self.has_intercept && allows_intercept;
        let leaves_something = has_intercept || !self.terms.is_empty();
        ensure!(leaves_something, Parameter, "the formula leaves nothing to fit");
        self.check_size()?;
        let is_factor: Vec<bool> =
            self.variables.iter().map(|variable| variable.operand.factor().is_some()).collect();
        let term = |(product, needs_all): (&Product, Vec<bool>)| Term {
            label: self.label(product),
            parts: product.iter().zip(needs_all).map(|(&at, all)| self.part(at, all)).collect(),
        };
        let codings = needs_all_levels(&self.terms, &is_factor, has_intercept);
        Ok(Terms {
            has_intercept,
            terms: self.terms.iter().zip(codings).map(term).collect(),
            offset: (!self.offsets.is_empty()).then_some(self.schema().columns.len() - 1),
        })
    }

    /// The columns that each term reads, and then those of each offset.
    pub(crate) fn sources_by_term(&self) -> Vec<Vec<usize>> {
        let of_term = |product: &Product| {
            product.iter().flat_map(|&at| self.variables[at].origin.sources.clone()).collect()
        };
        let of_offsets = self.offsets.iter().map(|offset| offset.origin.sources.clone());
        self.terms.iter().map(of_term).chain(of_offsets).collect()
    }

    fn part(&self, variable: usize, needs_all_levels: bool) -> Part {
        let span = self.spans[variable].clone();
        let coding = match self.variables[variable].operand.factor() {
            None => return Part::Numbers(span),
            Some(_) if needs_all_levels => Coding::AllLevels,
            // An ordered factor's contrasts follow its codes.
            Some(_) if span.len() > 1 => return Part::Numbers(span.start + 1..span.end),
            Some(factor) => Coding::Treatment { reference: factor.reference },
        };
        Part::Factor { column: span.start, coding }
    }

    fn label(&self, product: &Product) -> String {
        let name = |&variable: &usize| self.variables[variable].origin.label.as_str();
        product.iter().map(name).collect::<Vec<_>>().join(":")
    }

    fn check_size(&self) -> Result<()> {
        let width = |&variable: &usize| {
            let span = &self.spans[variable];
            span.len().max(self.schema().columns[span.start].levels.len()) as f64
        };
        let mut total = 0.0;
        for product in &self.terms {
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
}
