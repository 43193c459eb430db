//! The targets, weights and offsets of the rows, and statistics of them over all shares.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::block_sums::BlockSums;
use crate::numeric::{key_of, value_of};
use crate::runtime::parallel;
use crate::{Control, Result};

/// The numbers of one part's rows, in the units of the fit.
pub(super) struct Observed {
    /// The position of its first row among those of all shares.
    pub(super) first: usize,
    /// For a classifier, positions among the classes that have weight.
    pub(super) targets: Vec<f64>,
    pub(super) weights: Option<Vec<f64>>,
    /// Under the identity link, offsets are taken from the targets instead.
    pub(super) offsets: Option<Vec<f64>>,
}

/// One row, as a loss sees it before any tree.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    pub(super) target: f64,
    /// Above zero.
    pub(super) weight: f64,
    pub(super) offset: f64,
}

/// The rows of some parts that have weight.
#[derive(Clone, Copy)]
pub(super) struct Observations<'a> {
    pub(super) parts: &'a [Observed],
    /// By part, in place of the table's own.
    pub(super) weights: Option<&'a [Vec<f64>]>,
    /// If it is set, a target says whether the row is of this class.
    pub(super) class: Option<usize>,
    pub(super) control: &'a Control,
}

impl<'a> Observations<'a> {
    pub(super) fn new(parts: &'a [Observed], control: &'a Control) -> Self {
        Self { parts, weights: None, class: None, control }
    }

    pub(super) fn weights_of(self, part: usize) -> Option<&'a [f64]> {
        self.weights.map(|own| &own[part][..]).or(self.parts[part].weights.as_deref())
    }

    /// Gives each row of a part, or `None` if it has no weight.
    #[inline]
    pub(super) fn of_part(self, part: usize) -> impl Fn(usize) -> Option<Observation> {
        let (Observed { targets, offsets, .. }, weights) =
            (&self.parts[part], self.weights_of(part));
        move |row| {
            let (target, weight) = (targets[row], weights.map_or(1.0, |weights| weights[row]));
            (weight > 0.0).then(|| Observation {
                target: self.class.map_or(target, |class| f64::from(target == class as f64)),
                weight,
                offset: offsets.as_ref().map_or(0.0, |offsets| offsets[row]),
            })
        }
    }

    fn rows_of(self, part: usize) -> impl Iterator<Item = Observation> {
        (0..self.parts[part].targets.len()).filter_map(self.of_part(part))
    }

    fn by_part<T: Send>(self, find: impl Fn(usize) -> T + Sync) -> Vec<T> {
        parallel::map_if(true, (0..self.parts.len()).collect(), find)
    }

    pub(super) fn sums<const N: usize>(
        self,
        numbers: impl Fn(Observation) -> [f64; N] + Sync,
    ) -> Result<[f64; N]>
    where
        [f64; N]: Serialize + DeserializeOwned,
    {
        let of_part = |part: usize| {
            let (own, row_at) = (&self.parts[part], self.of_part(part));
            BlockSums::of_rows(own.first, own.targets.len(), |row| {
                row_at(row).map_or([0.0; N], &numbers)
            })
        };
        let mut sums = BlockSums::default();
        self.by_part(of_part).into_iter().for_each(|own| sums.append(own));
        Ok(self.control.across(|| Ok(sums), BlockSums::append)?.total())
    }

    /// As [`Self::sums`], with each row's numbers times its weight.
    pub(super) fn weighted_sums<const N: usize>(
        self,
        numbers: impl Fn(Observation) -> [f64; N] + Sync,
    ) -> Result<[f64; N]>
    where
        [f64; N]: Serialize + DeserializeOwned,
    {
        self.sums(|row| numbers(row).map(|number| row.weight * number))
    }

    /// The least and the greatest target.
    pub(super) fn range(self) -> Result<[f64; 2]> {
        let of_part = |part: usize| {
            let widen = |[low, high]: [f64; 2], row: Observation| {
                [row.target.min(low), row.target.max(high)]
            };
            self.rows_of(part).fold([f64::NAN; 2], widen)
        };
        self.control.range(self.by_part(of_part).into_iter().flatten())
    }

    /// A quantile of the values that the rows give, each with a weight of about 1 at most. Where a
    /// whole interval qualifies, it is the middle.
    pub(super) fn quantile(
        self,
        level: f64,
        weighted: impl Fn(Observation) -> (f64, f64) + Sync,
    ) -> Result<f64> {
        let key = |row| {
            let (value, weight) = weighted(row);
            (key_of(value), ((weight * PER_WEIGHT) as i64).max(1) as u64)
        };
        let keys = self.by_part(|part| Vec::from_iter(self.rows_of(part).map(key)));
        let own = keys.iter().flatten().map(|key| u128::from(key.1)).sum();
        let needed = level * self.control.added::<u128>(vec![own])?[0] as f64;
        // The margin is for the rounding of weights.
        let (low, reached) = self.select(&keys, needed * (1.0 - 1e-12))?;
        let beyond = needed * (1.0 + 1e-12);
        Ok(if reached >= beyond { low } else { low.midpoint(self.select(&keys, beyond)?.0) })
    }

    /// The least value at which the running weight reaches `needed`, and that weight. It is found a
    /// byte at a time, so that only sums pass between shares.
    fn select(self, keys: &[Vec<(u64, u64)>], needed: f64) -> Result<(f64, f64)> {
        let (mut found, mut below, mut reached) = (0, 0, 0);
        let mut kept: Vec<Vec<(u64, u64)>> = Vec::new();
        for shift in (0..u64::BITS).step_by(8).rev() {
            let left = if kept.is_empty() { keys } else { &kept };
            let digit_of = |key: u64| usize::from((key >> shift) as u8);
            let sum_part = |part: usize| {
                let mut weights = vec![0; 256];
                left[part]
                    .iter()
                    .filter(|key| begins_as(found, shift + 8, key.0))
                    .for_each(|&(key, weight)| weights[digit_of(key)] += u128::from(weight));
                weights
            };
            let mut weights = vec![0; 256];
            self.by_part(sum_part)
                .into_iter()
                .for_each(|own| crate::runtime::add_each(&mut weights, own));
            let mut digit = 0;
            reached = below;
            for (own, weight) in
                self.control.added(weights)?.into_iter().enumerate().filter(|own| own.1 > 0)
            {
                (digit, below, reached) = (own, reached, reached + weight);
                if reached as f64 >= needed {
                    break;
                }
            }
            found |= (digit as u64) << shift;
            // Most floats share their first byte, so a copy of those would be one of them all.
            if shift < u64::BITS - 8 {
                let is_left = |key: &(u64, u64)| begins_as(found, shift, key.0);
                kept = self.by_part(|part| left[part].iter().copied().filter(is_left).collect());
            }
        }
        Ok((value_of(found), reached as f64))
    }
}

/// Whether two keys agree in all but their lowest `n_bits`.
fn begins_as(first: u64, n_bits: u32, second: u64) -> bool {
    (first ^ second).unbounded_shr(n_bits) == 0
}

/// Makes integers of weights, whose sums have no order.
const PER_WEIGHT: f64 = (1u64 << 52) as f64;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::boosting::loss::weighted_quantile;
    use crate::runtime::random::Stream;

    #[test]
    fn a_quantile_by_bytes_is_that_by_selection() {
        let (mut stream, control) = (Stream::new(0), Control::new());
        for n_rows in [1, 2, 10, 999] {
            let targets: Vec<f64> =
                (0..n_rows).map(|_| (stream.below(300) as f64 - 99.0) / 7.0).collect();
            let weights: Vec<f64> =
                (0..n_rows).map(|_| (1 + stream.below(2)) as f64 / 4.0).collect();
            let mut pairs: Vec<(f64, f64)> = targets.iter().copied().zip(weights.clone()).collect();
            let parts = [Observed { first: 0, targets, weights: Some(weights), offsets: None }];
            for level in [0.01, 0.25, 0.5, 0.9] {
                let found = Observations::new(&parts, &control)
                    .quantile(level, |row| (row.target, row.weight));
                assert_eq!(found.unwrap(), weighted_quantile(&mut pairs, level));
            }
        }
    }
}
