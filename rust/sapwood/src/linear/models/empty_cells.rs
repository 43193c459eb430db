//! What is predicted for a level, or a cell of an interaction, that had no training rows.
//!
//! The data say nothing of such a cell, so the coefficients give it whatever the reference levels
//! make of it. It is predicted instead by the model's nearest neighbour without that interaction: the
//! least-squares fit of the other terms to its linear predictors. No coding changes that.

use std::collections::BTreeSet;

use ndarray::{Array2, s};
use rustc_hash::FxHashSet;

use super::inputs::Frame;
use super::options::Options;
use super::predictor::{LinearPredictor, Solution};
use crate::algebra::{Crossing, DesignMatrix, Dummies, Occupied, Terms, cells};
use crate::data::MissingValues;
use crate::linear::solvers::least_squares;
use crate::linear::solvers::problem::Problem;
use crate::{Control, Features, Result};

impl LinearPredictor {
    pub(super) fn provide_for_empty_cells(
        &mut self,
        frame: Frame<'_>,
        control: &Control,
    ) -> Result<()> {
        // With nothing aliased, the training rows determine every cell.
        if self.solution == Solution::Unique && self.aliased.is_empty() {
            return Ok(());
        }
        let data = frame.data;
        let mut occupied = Vec::new();
        for crossing in
            self.design.crossings().filter(|one| one.factors.len() > 1 && !one.span.is_empty())
        {
            let live = (0..data.n_rows()).filter(|&row| data.weight(row) > 0.0);
            let cells = live.map(|row| crossing.cell(|column| data.features.get(row, column)));
            let cells = control.union(|| Vec::from_iter(FxHashSet::from_iter(cells)))?;
            if cells.len() < self.n_cells(&crossing) {
                occupied.push(Occupied { crossing, cells });
            }
        }
        if !occupied.is_empty() {
            self.in_empty_cells = Some(self.without(&occupied, frame, control)?);
            self.design.occupied = occupied;
        }
        Ok(())
    }

    fn factors(&self) -> impl Iterator<Item = &Dummies> {
        self.design.products().iter().flat_map(|product| product.factors())
    }

    /// The combinations of levels that each had rows.
    fn n_cells(&self, crossing: &Crossing) -> usize {
        let n_levels = |&(column, _): &(usize, u64)| {
            let factor = self.factors().find(|one| one.column == column);
            factor.map_or(0, |one| one.n_levels() - one.n_empty)
        };
        crossing.factors.iter().map(n_levels).fold(1, usize::saturating_mul)
    }

    /// The coefficients that come nearest to this model's with none for these `interactions`.
    fn without(
        &self,
        interactions: &[Occupied],
        frame: Frame<'_>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        let (data, n_outputs) = (frame.data, self.coefficients.ncols());
        let matrix = DesignMatrix::new(&self.design, &data.features, &data.schema, control)?;
        let evaluate = |coefficients: &Array2<f64>| {
            matrix.map_rows(n_outputs, |block, spare, outputs| {
                block.multiply(cells(coefficients), n_outputs, spare);
                outputs.copy_from_slice(spare);
            })
        };
        let predictors = evaluate(&self.coefficients)?;
        let pairs = frame.terms.terms.iter().cloned().zip(self.design.spans(frame.terms));
        let (terms, spans): (Vec<_>, Vec<_>) =
            pairs.filter(|pair| interactions.iter().all(|one| one.crossing.span != pair.1)).unzip();
        let terms = Terms { terms, ..*frame.terms };
        let columns: Vec<usize> =
            (0..terms.has_intercept.into()).chain(spans.into_iter().flatten()).collect();
        let mut found = Array2::zeros(self.coefficients.dim());
        if !columns.is_empty() {
            let (frame, weights) = (Frame { terms: &terms, ..frame }, data.weights.as_deref());
            let problem = Problem::new(frame, weights, Options::PLAIN, control)?;
            for output in 0..n_outputs {
                let target = |row: usize| predictors[[row, output]];
                let solved = least_squares::solve(&problem, &problem.rows(&target))?;
                let own = columns.iter().zip(solved.coefficients).zip(&problem.design.scales);
                for ((&column, value), scale) in own {
                    found[[column, output]] = value * scale / self.design.scales[column];
                }
                // Class weights can have given the model's own columns other shifts.
                let shifts = columns.iter().zip(&problem.design.shifts);
                let gap = |(&at, shift): (&usize, &f64)| {
                    found[[at, output]] * self.design.scales[at] * (self.design.shifts[at] - shift)
                };
                let gap: f64 = shifts.map(gap).sum();
                found[[0, output]] += gap;
            }
        }
        // With no intercept, an interaction that has a column for every cell holds the constant.
        let is_whole = |one: &&Crossing| one.is_only_factors && one.span.len() == self.n_cells(one);
        let whole = interactions.iter().map(|one| &one.crossing).find(is_whole);
        if let Some(whole) = whole.filter(|_| !terms.has_intercept) {
            let left = predictors - evaluate(&found)?;
            let total_weight = matrix.total_weight(data.weights.as_deref())?;
            for (output, left) in left.columns().into_iter().enumerate() {
                let live = (0..data.n_rows()).filter(|&row| data.weight(row) > 0.0);
                let total = control.total(|| live.map(|row| data.weight(row) * left[row]).sum())?;
                found.slice_mut(s![whole.span.clone(), output]).fill(total / total_weight);
            }
        }
        Ok(found)
    }

    /// Whether some level or cell had no training rows.
    pub fn has_gaps(&self) -> bool {
        let has_gaps =
            |one: &Dummies| one.n_empty > usize::from(self.is_unseen(one, one.n_levels() - 1));
        !self.design.occupied.is_empty() || self.factors().any(has_gaps)
    }

    /// An imputer's level for all that training did not see is not one of the user's.
    fn is_unseen(&self, factor: &Dummies, level: usize) -> bool {
        self.inputs.imputer.is_some()
            && self.schema.columns[factor.column].levels[level] == "(unseen)".into()
    }

    /// The labels of the levels and cells that `x` has and the training rows did not, sorted. They
    /// get the average effect, and no standard error.
    pub fn gaps_in<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<String>> {
        self.gaps_in_with(&x.into(), &Control::new())
    }

    /// As [`Self::gaps_in`], with cancellation.
    pub fn gaps_in_with(&self, x: &Features<'_>, control: &Control) -> Result<Vec<String>> {
        self.inputs.with_features(x, control, |x| {
            x.check(&self.schema, MissingValues::Refused, control)?;
            let mut labels = BTreeSet::new();
            let mut has_empty_level = vec![false; x.n_rows()];
            for factor in self.factors().filter(|one| one.n_empty > 0) {
                control.check()?;
                let mut is_met = vec![false; factor.n_levels()];
                for (row, has_empty_level) in has_empty_level.iter_mut().enumerate() {
                    let level = x.get(row, factor.column) as usize;
                    is_met[level] = true;
                    *has_empty_level |= factor.is_empty(level);
                }
                let column = &self.schema.columns[factor.column];
                let label = |level: usize| format!("{}: {}", column.name, column.levels[level]);
                let is_gap = |&level: &usize| {
                    is_met[level] && factor.is_empty(level) && !self.is_unseen(factor, level)
                };
                labels.extend((0..factor.n_levels()).filter(is_gap).map(label));
            }
            for one in &self.design.occupied {
                control.check()?;
                let rows = (0..x.n_rows())
                    .filter(|&row| !has_empty_level[row] && one.lacks(|at| x.get(row, at)));
                let cells: FxHashSet<u64> =
                    rows.map(|row| one.crossing.cell(|at| x.get(row, at))).collect();
                labels.extend(cells.into_iter().map(|cell| one.crossing.label(cell, &self.schema)));
            }
            Ok(labels.into_iter().collect())
        })
    }
}
