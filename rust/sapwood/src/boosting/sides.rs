//! Which way each bin goes at a split, in forms that vectors can test.

use fearless_simd::{Simd, i8x32, mask8x32, prelude::*, u8x16, u8x32};

use super::binning::{BinnedColumn, Binning, UNSEEN_BIN};
use super::splitting::{BinSplit, Division};

/// The rows that are tested at once.
pub(super) const STEP: usize = 32;

pub(super) struct Sides {
    /// Bit `k` of byte `j` of half `h` is set if bin `128 h + 16 k + j` goes right.
    bits: [[u8; 16]; 2],
    /// The quicker test, if it can tell the bins apart.
    pub(super) threshold: Option<Threshold>,
}

/// A bin goes right if, with `shift` added to it as a signed byte, it is above `last`. The addition
/// wraps, which can bring missing values and unseen levels to the left.
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    shift: u8,
    last: u8,
}

impl Sides {
    pub(super) fn new(split: &BinSplit, column: &BinnedColumn) -> Self {
        let (missing, has_levels) =
            (column.n_bins(), !matches!(column.binning, Binning::Numbers(_)));
        debug_assert!(!has_levels || missing < UNSEEN_BIN.into());
        let others_left = if has_levels { split.others_left } else { split.missing_left };
        let mut is_right = [u8::from(!others_left); 256];
        let threshold = match split.division {
            Division::UpTo(last) => {
                is_right[..=last].fill(0);
                is_right[last + 1..missing].fill(1);
                let first_left = match (split.missing_left, others_left) {
                    (true, true) => Some(missing as u8),
                    (true, false) => None,
                    (false, true) => Some(UNSEEN_BIN),
                    (false, false) => Some(0),
                };
                let shift = first_left.map(|first| 128u8.wrapping_sub(first));
                shift.map(|shift| Threshold { shift, last: shift.wrapping_add(last as u8) })
            }
            Division::Listed(ref bins) => {
                bins.iter().for_each(|&bin| is_right[usize::from(bin)] = others_left.into());
                None
            }
        };
        is_right[missing] = u8::from(!split.missing_left);
        let mut bits = [[0; 16]; 2];
        for (index, group) in is_right.as_chunks::<16>().0.iter().enumerate() {
            bits[index / 8]
                .iter_mut()
                .zip(group)
                .for_each(|(bits, own)| *bits |= own << (index % 8));
        }
        Self { bits, threshold }
    }

    #[inline(always)]
    pub(super) fn goes_right(&self, bin: u8) -> bool {
        self.bits[usize::from(bin / 128)][usize::from(bin % 16)] >> (bin / 16 % 8) & 1 == 1
    }

    #[inline(always)]
    pub(super) fn go_right<S: Simd>(&self, simd: S, bins: u8x32<S>) -> mask8x32<S> {
        const POWERS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
        let [lower, upper] =
            [look_up(simd, self.bits[0], bins & 15), look_up(simd, self.bits[1], bins & 15)];
        let bit = look_up(simd, POWERS, bins >> 4);
        (bins.bitcast::<i8x32<S>>().simd_lt(0).select(upper, lower) & bit).simd_eq(bit)
    }
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: [u8; 16], places: u8x32<S>) -> u8x32<S> {
    u8x32::block_splat(u8x16::load_array(simd, table)).swizzle_dyn_within_blocks(places)
}

impl Threshold {
    #[inline(always)]
    pub(super) fn go_right<S: Simd>(self, bins: u8x32<S>) -> mask8x32<S> {
        (bins + self.shift).bitcast::<i8x32<S>>().simd_gt(self.last as i8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InstructionSet;
    use crate::boosting::tree_bins::Address;
    use crate::predictor::LevelOrder;
    use crate::runtime::simd::dispatch;

    #[test]
    fn every_form_sends_each_bin_the_same_way() {
        let order = LevelOrder { column: 0, positions: [].into() };
        let column = BinnedColumn {
            column: 0,
            binning: Binning::Order { order, n_bins: 200 },
            zero_bin: None,
        };
        let divisions = [0, 127, 128, 199]
            .map(Division::UpTo)
            .into_iter()
            .chain([Division::Listed(vec![3, 150])]);
        for (division, case) in
            divisions.flat_map(|own| (0..4).map(move |case| (own.clone(), case)))
        {
            let (missing_left, others_left) = (case % 2 == 0, case < 2);
            let (address, left) = (Address { table: 0, index: 0 }, Default::default());
            let split =
                BinSplit { gain: 1.0, column: address, division, missing_left, others_left, left };
            let sides = Sides::new(&split, &column);
            for (bin, set) in
                (0..=200).chain([UNSEEN_BIN]).zip(InstructionSet::available().into_iter().cycle())
            {
                let expected = match (bin, &split.division) {
                    (200, _) => !missing_left,
                    (UNSEEN_BIN, _) => !others_left,
                    (_, Division::UpTo(last)) => usize::from(bin) > *last,
                    (_, Division::Listed(bins)) => bins.contains(&bin) == others_left,
                };
                let (by_table, by_threshold) = dispatch!(set, simd => {
                    let bins = u8x32::splat(simd, bin);
                    (sides.go_right(simd, bins).all_true(), sides.threshold.map(|own| own.go_right(bins).all_true()))
                });
                assert_eq!(
                    [sides.goes_right(bin), by_table, by_threshold.unwrap_or(expected)],
                    [expected; 3]
                );
            }
        }
    }
}
