//! Rounds one tree's gradients to integers: compact ones if those lose nothing that matters.

use super::gradients::{GradientPass, Gradients, PartGradients};
use super::loss::LinkKind;
use super::partition::PartRows;
use super::problem::Problem;
use super::sums::{CompactSums, Sums, Units};
use crate::Result;
use crate::runtime::simd::dispatch;
use crate::runtime::{memory, parallel};

/// In a smaller table, nodes have too few rows for compact sums to save time.
const MIN_COMPACT_ROWS: usize = 12_000;
/// Compact units must give the mean row at least so many.
const MIN_GRADIENT_UNITS: f64 = 32.0;
const MIN_HESSIAN_UNITS: f64 = 8.0;
/// If more of the gradients round to zero, then outliers or heavy rows have set the unit.
const MAX_LOST_SHARE: f64 = 0.02;
/// The squared mean size of the gradients over their mean square. With less, a few outliers have
/// given all other rows one large gradient, which hides their differences.
const MIN_EVENNESS: f64 = 0.01;

/// By training position.
#[derive(Clone, Copy)]
pub(super) enum RoundedRows<'a> {
    Fine(&'a [Sums]),
    Compact(&'a [CompactSums], Units),
}

impl RoundedRows<'_> {
    #[inline(always)]
    pub(super) fn get(self, position: usize) -> Sums {
        match self {
            Self::Fine(rows) => rows[position],
            Self::Compact(rows, units) => units.widen(rows[position]),
        }
    }
}

/// The numbers that one tree's splits are chosen by.
pub(super) struct Rounded<'a> {
    pub(super) rows: RoundedRows<'a>,
    pub(super) units: Units,
    pub(super) total: Sums,
}

/// Room for either kind of rows.
#[derive(Default)]
pub(super) struct RoundingSpace {
    fine: Vec<Sums>,
    compact: Vec<CompactSums>,
}

pub(super) struct Rounder<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) exact: &'a Gradients,
    /// What finds the gradients, if `exact` has not kept them.
    pub(super) again: Option<GradientPass<'a>>,
    pub(super) in_parallel: bool,
}

impl Rounder<'_> {
    pub(super) fn with_part<T>(&self, part: usize, read: impl FnOnce(&PartGradients) -> T) -> T {
        match &self.again {
            Some(pass) => pass.with_part(part, |own, _| read(own)),
            None => read(&self.exact.parts[part]),
        }
    }

    pub(super) fn fine_units(&self) -> Units {
        let own = self.exact.magnitudes;
        Units::fine(self.problem.training().n_all_rows, own.gradients, own.hessians)
    }

    /// Also starts the tree in each training part. `needs_fine_units` is set once compact ones have
    /// lost too much.
    pub(super) fn round<'b>(
        &self,
        space: &'b mut RoundingSpace,
        parts: &mut [PartRows],
        needs_fine_units: &mut bool,
    ) -> Result<Rounded<'b>> {
        let (own, fine, n_rows) =
            (self.exact.magnitudes, self.fine_units(), self.problem.training().n_all_rows);
        let rounded = |rows, units, total| Rounded { rows, units, total };
        let units = fine.compact(own.gradients, own.hessians);
        let is_enough = |sum: f64, per_one: f64, least: f64| {
            per_one.is_finite() && sum * per_one >= least * n_rows as f64
        };
        // Under unweighted log loss, gradients that round to zero are those of rows that are already
        // well classified, so to lose them does no harm.
        let may_lose = self.problem.loss.link() == LinkKind::LogOdds
            && self.problem.observed[0].weights.is_none();
        let evenness = own.gradients.sum / own.squares * own.gradients.sum / n_rows as f64;
        if !*needs_fine_units
            && (may_lose || evenness >= MIN_EVENNESS)
            && n_rows >= MIN_COMPACT_ROWS
            && is_enough(own.gradients.sum, units.per_gradient, MIN_GRADIENT_UNITS)
            && is_enough(own.hessians.sum, units.per_hessian, MIN_HESSIAN_UNITS)
        {
            let (total, n_lost) = self.fill(&mut space.compact, parts, units, &|rows, gradients, hessians| {
                dispatch!(self.problem.control.instruction_set(), _ => round_compact(units, rows, gradients, hessians))
            })?;
            *needs_fine_units =
                !may_lose && n_lost as f64 > MAX_LOST_SHARE * units.count(total) as f64;
            if !*needs_fine_units {
                return Ok(rounded(RoundedRows::Compact(&space.compact, units), units, total));
            }
        }
        let (total, _) = self.fill(&mut space.fine, parts, fine, &|rows, gradients, hessians| {
            (dispatch!(self.problem.control.instruction_set(), _ => round_fine(fine, rows, gradients, hessians)), 0)
        })?;
        Ok(rounded(RoundedRows::Fine(&space.fine), fine, total))
    }

    /// Adds up what `round_part` gives: its total, and how many gradients it has lost.
    fn fill<T: Clone + Default + Send>(
        &self,
        rows: &mut Vec<T>,
        parts: &mut [PartRows],
        units: Units,
        round_part: &RoundPart<'_, T>,
    ) -> Result<(Sums, u64)> {
        if rows.is_empty() {
            *rows = memory::matrix(self.problem.training().len(), 1)?.into_raw_vec_and_offset().0;
        }
        let described = self.problem.parts.iter().enumerate().zip(parts);
        let tasks = described.zip(rows.chunks_mut(self.problem.parts[0].len())).collect();
        let results =
            parallel::map_if(self.in_parallel, tasks, |(((index, part), state), rows)| {
                self.with_part(index, |PartGradients { gradients, hessians }| {
                    let (total, n_lost) = round_part(rows, gradients, hessians);
                    let set = self.problem.control.instruction_set();
                    state.start(part, hessians, units.count(total) as usize, set);
                    (total, n_lost)
                })
            });
        let add = |sum: &mut (Sums, u64), own: (Sums, u64)| *sum = (sum.0 + own.0, sum.1 + own.1);
        let mut sum = (Sums::default(), 0);
        results.into_iter().for_each(|own| add(&mut sum, own));
        self.problem.control.across(|| Ok(sum), add)
    }
}

type RoundPart<'a, T> = dyn Fn(&mut [T], &[f64], &[f64]) -> (Sums, u64) + Sync + 'a;

#[inline(always)]
fn round_fine(units: Units, rows: &mut [Sums], gradients: &[f64], hessians: &[f64]) -> Sums {
    let mut total = Sums::default();
    for ((row, &gradient), &hessian) in rows.iter_mut().zip(gradients).zip(hessians) {
        *row = units.round(gradient, hessian);
        total += *row;
    }
    total
}

#[inline(always)]
fn round_compact(
    units: Units,
    rows: &mut [CompactSums],
    gradients: &[f64],
    hessians: &[f64],
) -> (Sums, u64) {
    const ROWS: usize = 4096;
    let (mut total, mut n_lost, half_unit) = (Sums::default(), 0, 0.5 / units.per_gradient);
    for ((rows, gradients), hessians) in
        rows.chunks_mut(ROWS).zip(gradients.chunks(ROWS)).zip(hessians.chunks(ROWS))
    {
        let mut sum = 0i64;
        for ((row, &gradient), &hessian) in rows.iter_mut().zip(gradients).zip(hessians) {
            *row = units.round_compact(gradient, hessian);
            sum = sum.wrapping_add(row.0);
            n_lost += u64::from((gradient != 0.0) & (gradient.abs() < half_unit));
        }
        total += units.widen(CompactSums(sum));
    }
    (total, n_lost)
}

impl Rounded<'_> {
    /// The sum of the squared gradients of some rows of the part that begins at `first`.
    pub(super) fn squares(&self, first: usize, rows: &[u16]) -> u128 {
        let positions = rows.iter().map(|&row| first + usize::from(row));
        // It is at most the square of the sum of their sizes, which fits 64 bits.
        let square = |sums: Sums| i128::from(sums.gradient).pow(2) as u128;
        match self.rows {
            RoundedRows::Fine(all) => positions.map(|position| square(all[position])).sum(),
            RoundedRows::Compact(all, units) => {
                positions.map(|position| square(units.widen(all[position]))).sum()
            }
        }
    }

    /// The squared deviations of a node's gradients from their mean, given its [`Self::squares`].
    pub(super) fn spread(&self, squares: u128, total: Sums) -> f64 {
        (squares as f64 - total.gradient().powi(2) / self.units.count(total) as f64).max(0.0)
    }
}
