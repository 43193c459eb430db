//! Computes one tree's gradients and Hessians, and draws its rows.

use std::cell::RefCell;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::binning::BLOCK_ROWS;
use super::block_sums::BlockSums;
use super::problem::Problem;
use super::recipe::RowSampling;
use super::sums::Magnitude;
use crate::Result;
use crate::error::ensure;
use crate::numeric::{LANES, sum_lanes};
use crate::runtime::random::RowDraw;
use crate::runtime::simd::dispatch;
use crate::runtime::{memory, parallel};

/// When rows are drawn by their gradients, each has this much of the mean size added to its own.
const EVEN_SHARE: f64 = 0.5;

/// What a run knows of one part's rows, for one output.
pub(super) struct PartScores<'a> {
    pub(super) scores: &'a [f64],
    /// With over two classes, the logarithm of the sum of the exponentials of a row's scores.
    pub(super) normalisers: &'a [f64],
    /// Zero for rows that the run holds out.
    pub(super) weights: Option<&'a [f64]>,
}

/// One pass over the training rows.
#[derive(Clone, Copy)]
pub(super) struct GradientPass<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) parts: &'a [PartScores<'a>],
    pub(super) output: usize,
    pub(super) sampling: RowSampling,
    pub(super) draw: RowDraw,
    /// Of the last round's gradients, for each unit of weight. Zero in the first.
    pub(super) mean_size: f64,
    pub(super) mean_weight: f64,
    pub(super) in_parallel: bool,
}

/// By row of a part, times the rows' weights. Both are zero for a row that is not drawn.
#[derive(Default)]
pub(super) struct PartGradients {
    pub(super) gradients: Vec<f64>,
    pub(super) hessians: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Gradients {
    /// Those of the training rows. A lean fit keeps none, and finds them again.
    pub(super) parts: Vec<PartGradients>,
    pub(super) magnitudes: Magnitudes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Magnitudes {
    /// The sizes of the gradients.
    pub(super) gradients: Magnitude,
    pub(super) hessians: Magnitude,
    /// The sum of the gradients' sizes, over the rows that were not drawn too.
    pub(super) all_sizes: f64,
    /// The sum of their squares.
    pub(super) squares: f64,
}

/// The [`Magnitudes`] of some blocks, in a form whose bits do not depend on their division.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PartMagnitudes {
    sums: BlockSums<4>,
    maxima: [f64; 2],
}

impl PartMagnitudes {
    fn push(&mut self, position: usize, own: Magnitudes) {
        self.sums.push(position, [own.gradients.sum, own.hessians.sum, own.all_sizes, own.squares]);
        self.raise([own.gradients.max, own.hessians.max]);
    }

    fn append(&mut self, later: Self) {
        self.sums.append(later.sums);
        self.raise(later.maxima);
    }

    fn raise(&mut self, maxima: [f64; 2]) {
        self.maxima = [0, 1].map(|which| self.maxima[which].max(maxima[which]));
    }

    fn total(self) -> Magnitudes {
        let [gradients, hessians, all_sizes, squares] = self.sums.total();
        Magnitudes {
            gradients: Magnitude { sum: gradients, max: self.maxima[0] },
            hessians: Magnitude { sum: hessians, max: self.maxima[1] },
            all_sizes,
            squares,
        }
    }
}

impl GradientPass<'_> {
    /// Returns the pass that drew the rows, which is another if this one drew none.
    pub(super) fn run(self, found: &mut Gradients) -> Result<Self> {
        let by_part = if self.problem.table.is_lean() {
            let parts = (0..self.parts.len()).collect();
            parallel::map_if(self.in_parallel, parts, |part| self.with_part(part, |_, own| own))
        } else {
            if found.parts.is_empty() {
                memory::reserve(16.0 * self.problem.training().len() as f64, || {
                    "the gradients".to_owned()
                })?;
                found.parts.resize_with(self.parts.len(), PartGradients::default);
            }
            let parts = found.parts.iter_mut().enumerate().collect();
            parallel::map_if(self.in_parallel, parts, |(part, own)| self.write_part(part, own))
        };
        let mut own = PartMagnitudes::default();
        by_part.into_iter().for_each(|part| own.append(part));
        found.magnitudes = self.problem.control.across(|| Ok(own), PartMagnitudes::append)?.total();
        let Magnitudes { gradients, hessians, squares, .. } = found.magnitudes;
        ensure!(
            (gradients.sum + hessians.sum + squares).is_finite(),
            Data,
            "the gradients overflow: scale down the target, the weights or the offset"
        );
        if hessians.sum == 0.0 && self.sampling != RowSampling::All {
            return Self { sampling: RowSampling::All, ..self }.run(found);
        }
        Ok(self)
    }

    /// Finds one part's gradients, which last only while `read` runs.
    pub(super) fn with_part<T>(
        &self,
        part: usize,
        read: impl FnOnce(&PartGradients, PartMagnitudes) -> T,
    ) -> T {
        thread_local! {
            static ROOM: RefCell<PartGradients> = RefCell::default();
        }
        ROOM.with_borrow_mut(|own| {
            let magnitudes = self.write_part(part, own);
            read(own, magnitudes)
        })
    }

    fn write_part(&self, part: usize, found: &mut PartGradients) -> PartMagnitudes {
        let PartGradients { gradients, hessians } = found;
        gradients.resize(self.problem.parts[part].len(), 0.0);
        hessians.resize(gradients.len(), 0.0);
        let mut blocks = PartMagnitudes::default();
        for rows in parallel::blocks(0..gradients.len(), BLOCK_ROWS) {
            let (gradients, hessians) = (&mut gradients[rows.clone()], &mut hessians[rows.clone()]);
            let set = self.problem.control.instruction_set();
            let position = self.problem.parts[part].first_of_all() + rows.start;
            blocks.push(
                position,
                dispatch!(set, _ => self.write_block(part, rows, gradients, hessians)),
            );
        }
        blocks
    }

    #[inline(always)]
    fn write_block(
        &self,
        part: usize,
        rows: Range<usize>,
        gradients: &mut [f64],
        hessians: &mut [f64],
    ) -> Magnitudes {
        self.derive(part, rows.clone(), gradients, hessians);
        if let Some(weights) = self.parts[part].weights {
            multiply(gradients, hessians, &weights[rows.clone()]);
        }
        let mut sizes = magnitude(gradients, f64::abs);
        let all_sizes = sizes.sum;
        if self.sampling != RowSampling::All {
            let mut factors = [1.0; BLOCK_ROWS];
            let first = self.problem.parts[part].first_of_all() + rows.start;
            self.draw_rows(first as u32, gradients, &mut factors);
            multiply(gradients, hessians, &factors);
            sizes = magnitude(gradients, f64::abs);
        }
        Magnitudes {
            gradients: sizes,
            hessians: magnitude(hessians, |hessian| hessian),
            all_sizes,
            squares: crate::numeric::dot(gradients, gradients),
        }
    }

    #[inline(always)]
    fn derive(&self, part: usize, rows: Range<usize>, gradients: &mut [f64], hessians: &mut [f64]) {
        let (own, set) = (&self.parts[part], self.problem.control.instruction_set());
        let targets = &self.problem.observed[part].targets[rows.clone()];
        let scores = &own.scores[rows.clone()];
        if own.normalisers.is_empty() {
            return self.problem.loss.derive(
                (targets, scores),
                self.mean_size,
                (gradients, hessians),
                set,
            );
        }
        let (mut is_class, mut logarithms) = ([0.0; BLOCK_ROWS], [0.0; BLOCK_ROWS]);
        for (is_class, &code) in is_class.iter_mut().zip(targets) {
            *is_class = if code == self.output as f64 { 1.0 } else { 0.0 };
        }
        for ((logarithm, score), normaliser) in
            logarithms.iter_mut().zip(scores).zip(&own.normalisers[rows])
        {
            *logarithm = score - normaliser;
        }
        self.problem.loss.derive(
            (&is_class, &logarithms),
            self.mean_size,
            (gradients, hessians),
            set,
        );
    }

    /// Writes what each row from `first` on is multiplied by, which is zero if it is left out.
    #[inline(always)]
    fn draw_rows(&self, first: u32, gradients: &[f64], factors: &mut [f64; BLOCK_ROWS]) {
        let (draw, mean_size) = (self.draw, self.mean_size * self.mean_weight);
        match self.sampling {
            RowSampling::Uniform(chance) => {
                for (row, factor) in factors.iter_mut().enumerate() {
                    *factor =
                        if draw.unit(first.wrapping_add(row as u32)) < chance { 1.0 } else { 0.0 };
                }
            }
            // A row counts for more by as much as it is unlikely, so that sums stay unbiased.
            RowSampling::ByGradient(share) if mean_size > 0.0 => {
                let scale = share / ((1.0 + EVEN_SHARE) * mean_size);
                for (row, (factor, gradient)) in factors.iter_mut().zip(gradients).enumerate() {
                    let chance = scale * (gradient.abs() + EVEN_SHARE * mean_size);
                    let raised = if chance < 1.0 { 1.0 / chance } else { 1.0 };
                    *factor = if draw.unit(first.wrapping_add(row as u32)) < chance {
                        raised
                    } else {
                        0.0
                    };
                }
            }
            _ => {}
        }
    }
}

#[inline(always)]
fn multiply(gradients: &mut [f64], hessians: &mut [f64], factors: &[f64]) {
    for ((gradient, hessian), factor) in gradients.iter_mut().zip(hessians).zip(factors) {
        *gradient *= factor;
        *hessian *= factor;
    }
}

/// Of `size` of each number, in an order that vector code can follow.
#[inline(always)]
fn magnitude(numbers: &[f64], size: impl Fn(f64) -> f64) -> Magnitude {
    let (groups, rest) = numbers.as_chunks::<LANES>();
    let mut last = [0.0; LANES];
    last.iter_mut().zip(rest).for_each(|(last, &number)| *last = size(number));
    let (mut sums, mut maxima) = (last, last);
    for group in groups {
        for lane in 0..LANES {
            let own = size(group[lane]);
            sums[lane] += own;
            maxima[lane] = if own > maxima[lane] { own } else { maxima[lane] };
        }
    }
    Magnitude {
        sum: sum_lanes(sums),
        max: maxima.into_iter().fold(0.0, |max, own| if own > max { own } else { max }),
    }
}
