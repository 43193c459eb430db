//! The sums of a family's loss over the rows of a table that is here, each in one pass.

use std::ops::Range;

use ndarray::Array2;

use super::objective::{Curvature, Evaluation, Sums};
use crate::Result;
use crate::algebra::{Block, BlockProducts, DesignMatrix, cells, cells_mut};
use crate::linear::families::{Curvatures, Derivatives, Response};
use crate::numeric::{dot, sum_pairs};
use crate::runtime::parallel::add_to;
use crate::runtime::simd::dispatch;

#[derive(Clone, Copy)]
pub(crate) struct Likelihood<'a> {
    /// If it is thinned, the rows that are read count for them all.
    pub(crate) matrix: DesignMatrix<'a>,
    pub(crate) response: &'a Response,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) offsets: Option<&'a [f64]>,
}

impl Sums for Likelihood<'_> {
    fn evaluate(&self, coefficients: &Array2<f64>, curvature: Curvature) -> Result<Evaluation> {
        let n_outputs = self.response.n_outputs();
        let n_groups = match curvature {
            Curvature::None => 0,
            Curvature::Full | Curvature::Expected => (n_outputs * (n_outputs - 1) / 2).max(1),
            Curvature::Outputs { count, .. } => count,
            Curvature::Plain => 1,
        };
        let part = |part, products: &mut BlockProducts<'_>| {
            self.evaluate_part(part, coefficients, curvature, products)
        };
        let (products, mut all) = self.matrix.cross_products(n_groups, part, Evaluation::add)?;
        all.products = products;
        if self.matrix.thinning > 1 {
            let thinning = self.matrix.thinning as f64;
            all.loss *= thinning;
            all.gradient *= thinning;
            all.products.iter_mut().for_each(|products| *products *= thinning);
        }
        Ok(all)
    }

    fn margins(
        &self,
        direction: &Array2<f64>,
        coefficients: &Array2<f64>,
        decided: f64,
    ) -> Result<(f64, f64)> {
        let n_outputs = self.response.n_outputs();
        let part = |part| {
            let (mut min, mut max) = (f64::INFINITY, f64::NEG_INFINITY);
            let (mut changes, mut predictors, mut margins) = (Vec::new(), Vec::new(), Vec::new());
            self.matrix.for_blocks(part, |rows, block| {
                block.multiply(cells(direction), n_outputs, &mut changes);
                block.multiply(cells(coefficients), n_outputs, &mut predictors);
                let pairs = changes.chunks_exact(n_outputs).zip(predictors.chunks_exact(n_outputs));
                for (row, (changes, predictors)) in
                    rows.zip(pairs).filter(|pair| self.weight(pair.0) > 0.0)
                {
                    margins.clear();
                    self.response.margins(row, predictors, |margin| margins.push(margin));
                    let mut margins = margins.iter();
                    self.response.margins(row, changes, |change| {
                        max = max.max(change);
                        if margins.next().is_some_and(|&margin| margin < decided) {
                            min = min.min(change);
                        }
                    });
                }
            })?;
            Ok((min, max))
        };
        self.matrix.sum(0, part, |all, part| *all = (all.0.min(part.0), all.1.max(part.1)))
    }
}

impl Likelihood<'_> {
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn evaluate_part(
        &self,
        part: Range<usize>,
        coefficients: &Array2<f64>,
        curvature: Curvature,
        products: &mut BlockProducts<'_>,
    ) -> Result<Evaluation> {
        let n_outputs = self.response.n_outputs();
        let gradient = Array2::zeros(coefficients.dim());
        let mut sums = Evaluation {
            loss: 0.0,
            gradient,
            products: Vec::new(),
            total_curvature: 0.0,
            pearson: 0.0,
        };
        let mut found = Derivatives::default();
        let mut spare = Vec::new();
        let kind = if curvature == Curvature::Expected {
            Curvatures::Expected
        } else {
            Curvatures::Observed
        };
        self.matrix.for_blocks(part, |rows, block| {
            self.derive(rows.clone(), block, coefficients, kind, &mut spare, &mut found);
            let weights = self.weights.map(|weights| &weights[rows.clone()]);
            sums.loss +=
                dispatch!(self.matrix.control.instruction_set(), _ => found.weigh(weights));
            block.add_transposed(&found.slopes, n_outputs, cells_mut(&mut sums.gradient));
            sums.total_curvature += self.total_curvature(rows.clone(), &found.curvatures);
            if n_outputs == 1 && matches!(curvature, Curvature::Full | Curvature::Expected) {
                found
                    .curvatures
                    .iter_mut()
                    .zip(weights.unwrap_or(&[]))
                    .for_each(|(one, weight)| *one *= weight);
                let squared = |slope: f64, curvature: f64| {
                    if slope == 0.0 { 0.0 } else { slope * (slope / curvature) }
                };
                sums.pearson += sum_pairs(&found.slopes, &found.curvatures, squared);
                products.add(block, &found.curvatures);
            } else if curvature != Curvature::None {
                spare.clear();
                for (row, curvatures) in rows.zip(found.curvatures.chunks_exact(n_outputs)) {
                    self.group_weights(curvature, row, curvatures, &mut spare);
                }
                products.add(block, &spare);
            }
        })?;
        Ok(sums)
    }

    /// Fills `predictors` and `found` for a block.
    pub(crate) fn derive(
        &self,
        rows: Range<usize>,
        block: &Block<'_>,
        coefficients: &Array2<f64>,
        kind: Curvatures,
        predictors: &mut Vec<f64>,
        found: &mut Derivatives,
    ) {
        block.multiply(cells(coefficients), coefficients.ncols(), predictors);
        if let Some(offsets) = self.offsets {
            add_to(predictors, &offsets[rows.clone()]);
        }
        self.response.derive(rows, predictors, kind, found, self.matrix.control.instruction_set());
    }

    fn total_curvature(&self, rows: Range<usize>, curvatures: &[f64]) -> f64 {
        let n_outputs = self.response.n_outputs();
        if n_outputs == 1 {
            return match self.weights {
                Some(weights) => dot(curvatures, &weights[rows]),
                None => sum_pairs(curvatures, curvatures, |curvature, _| curvature),
            };
        }
        let of_row = |(row, chances): (usize, &[f64])| {
            self.weight(row) * (1.0 - dot(chances, chances)).max(0.0)
        };
        rows.zip(curvatures.chunks_exact(n_outputs)).map(of_row).sum::<f64>() / n_outputs as f64
    }

    /// Appends the row's weight in each group of cross products.
    #[inline(always)]
    fn group_weights(
        &self,
        curvature: Curvature,
        row: usize,
        values: &[f64],
        weights: &mut Vec<f64>,
    ) {
        /// A row of less curvature than this is kept by lot, and then counts for those that were not.
        const SURE: f64 = 0.04;
        let weight = self.weight(row);
        match (curvature, values) {
            (Curvature::None, _) => {}
            (Curvature::Plain, _) => weights.push(weight),
            (_, [curvature]) => weights.push(weight * curvature),
            (Curvature::Full | Curvature::Expected, chances) => {
                for (second, chance) in chances.iter().enumerate() {
                    weights.extend(chances[..second].iter().map(|first| weight * chance * first));
                }
            }
            (Curvature::Outputs { first, count }, chances) => {
                let lot = (row as f64 * 0.618_033_988_749_895).fract() * SURE;
                let variances =
                    chances[first..first + count].iter().map(|chance| chance * (1.0 - chance));
                weights.extend(variances.map(|variance| {
                    if variance > lot { weight * variance.max(SURE) } else { 0.0 }
                }));
            }
        }
    }

    /// The columns of which one coefficient alone can raise the likelihood for ever, as that of a
    /// level can if some class never has it.
    pub(crate) fn lone_separators(&self) -> Result<Vec<usize>> {
        let n_outputs = self.response.n_outputs();
        // For each coefficient, how many margins fall and how many rise as it grows.
        let counts = self.matrix.column_sums(2 * n_outputs, |rows, block, unit, counts| {
            unit.clear();
            unit.resize(n_outputs, 0.0);
            for (index, row) in rows.enumerate().filter(|pair| self.weight(pair.1) > 0.0) {
                for output in 0..n_outputs {
                    let (mut min, mut max) = (0.0f64, 0.0f64);
                    unit[output] = 1.0;
                    self.response.margins(row, unit, |change| {
                        (min, max) = (min.min(change), max.max(change))
                    });
                    unit[output] = 0.0;
                    block.for_each_entry(index, |column, value| {
                        let counts = &mut counts[2 * (column * n_outputs + output)..];
                        counts[0] += f64::from(value * min < 0.0 || value * max < 0.0);
                        counts[1] += f64::from(value * min > 0.0 || value * max > 0.0);
                    });
                }
            }
        })?;
        let is_one_sided = |&[falls, rises]: &[f64; 2]| (falls == 0.0) != (rises == 0.0);
        let by_column = counts.as_chunks::<2>().0.chunks_exact(n_outputs).enumerate();
        Ok(by_column.filter(|pair| pair.1.iter().any(is_one_sided)).map(|pair| pair.0).collect())
    }
}
