//! Deals whole groups into parts of given sizes, so that each has about its share of every stratum.

use super::draws::Draws;
use super::strata::{counts_of, order_of};
use crate::numeric::key_of;

/// So many of the largest groups are placed one by one. The rest are too small to upset the balance.
const MAX_PLACED: usize = 1000;
/// A group with over this share of the smallest part's rows is placed before the others.
const LARGE_SHARE: f64 = 0.25;
/// A part takes a group that fills it past this multiple of its share only if all parts would.
const MAX_FILL: f64 = 1.1;

pub(super) struct Groups<'a> {
    /// Each row's group, numbered from 0 with no gaps.
    pub(super) units: &'a [u32],
    pub(super) strata: &'a [u32],
    /// Of each part. They sum to 1.
    pub(super) shares: &'a [f64],
}

impl Groups<'_> {
    /// Each row's part.
    pub(super) fn deal(&self, mut draws: Option<&mut Draws>) -> Vec<u32> {
        let (sizes, n_rows) = (counts_of(self.units), self.units.len() as f64);
        // Sizes are blurred by up to a factor of two before they are ordered, so that the seed matters.
        let mut blur = || draws.as_mut().map_or(1.0, |draws| 1.0 + draws.unit());
        let mut by_size = order_of(sizes.iter().map(|&size| key_of(-(size as f64 * blur()))));
        let rest = by_size.split_off(MAX_PLACED.max(self.shares.len()).min(sizes.len()));
        let min_share = self.shares.iter().copied().fold(1.0, f64::min);
        let is_large = |&unit: &usize| sizes[unit] as f64 > LARGE_SHARE * min_share * n_rows;
        let (mut placed, mut small): (Vec<_>, Vec<_>) = by_size.into_iter().partition(is_large);
        match &mut draws {
            Some(draws) => draws.shuffle(&mut small),
            None => small.sort_unstable(),
        }
        placed.extend(small);
        // How much of a group counts against each part. It decides between parts that are about level.
        let phase = |_| draws.as_mut().map_or(0.5, |draws| draws.unit());
        let phases: Vec<f64> = self.shares.iter().map(phase).collect();

        let mut parts = vec![0; sizes.len()];
        let taken = self.place_in_turn(&placed, &sizes, &phases, &mut parts);
        if !rest.is_empty() {
            let room = self
                .shares
                .iter()
                .zip(taken)
                .map(|(share, n)| (share * n_rows - n as f64).max(0.0));
            let sequence = even_sequence(rest.len(), &room.collect::<Vec<_>>(), &phases);
            let rarest = self.rarest_strata(sizes.len());
            for (at, part) in
                order_of(rest.iter().map(|&unit| rarest[unit])).into_iter().zip(sequence)
            {
                parts[rest[at]] = part;
            }
        }
        self.units.iter().map(|&unit| parts[unit as usize]).collect()
    }

    /// Gives each group of `order` to the part that is furthest short of the group's strata.
    /// Returns the rows of each part.
    fn place_in_turn(
        &self,
        order: &[usize],
        sizes: &[usize],
        phases: &[f64],
        parts: &mut [u32],
    ) -> Vec<usize> {
        let (totals, n_parts) = (counts_of(self.strata), self.shares.len());
        let mut turns = vec![None; sizes.len()];
        order.iter().enumerate().for_each(|(turn, &unit)| turns[unit] = Some(turn));
        let mut members = vec![Vec::new(); order.len()];
        for (&unit, &stratum) in self.units.iter().zip(self.strata) {
            if let Some(turn) = turns[unit as usize] {
                members[turn].push(stratum as usize);
            }
        }
        // The share of each stratum that each part has, made once the part has a group.
        let mut filled: Vec<Vec<f64>> = vec![Vec::new(); n_parts];
        let mut n_rows = vec![0; n_parts];
        for (turn, (&unit, strata)) in order.iter().zip(&mut members).enumerate() {
            strata.sort_unstable();
            let runs = strata.chunk_by(|a, b| a == b);
            let added: Vec<_> =
                runs.map(|run| (run[0], run.len() as f64 / totals[run[0]] as f64)).collect();
            let own_weight: f64 = added.iter().map(|(_, share)| share * share).sum();
            let overflows = |part: usize| {
                (n_rows[part] + sizes[unit]) as f64
                    > MAX_FILL * self.shares[part] * self.units.len() as f64
            };
            let all_overflow = (0..n_parts).all(overflows);
            // The last groups go to any parts that are still empty.
            let is_late = order.len() - turn <= n_rows.iter().filter(|&&n| n == 0).count();
            let unfitness = |&part: &usize| {
                let has = |stratum: usize| filled[part].get(stratum).copied().unwrap_or(0.0);
                let overlap: f64 = added.iter().map(|&(stratum, share)| has(stratum) * share).sum();
                let counted = if all_overflow { 0.5 } else { phases[part] };
                let fullness = (overlap + counted * own_weight) / self.shares[part];
                (is_late && n_rows[part] > 0, overflows(part), key_of(fullness), n_rows[part])
            };
            let part = (0..n_parts).min_by_key(unfitness).expect("there is a part");
            parts[unit] = part as u32;
            n_rows[part] += sizes[unit];
            filled[part].resize(totals.len(), 0.0);
            added.iter().for_each(|&(stratum, share)| filled[part][stratum] += share);
        }
        n_rows
    }

    /// For each group, the rank by rarity of the rarest stratum among its rows.
    fn rarest_strata(&self, n_groups: usize) -> Vec<u64> {
        let by_rarity = order_of(counts_of(self.strata).into_iter().map(|count| count as u64));
        let rarity = order_of(by_rarity.into_iter().map(|stratum| stratum as u64));
        let mut rarest = vec![u64::MAX; n_groups];
        for (&unit, &stratum) in self.units.iter().zip(self.strata) {
            rarest[unit as usize] = rarest[unit as usize].min(rarity[stratum as usize] as u64);
        }
        rarest
    }
}

/// A sequence of parts in which every stretch has each part in proportion to its room.
fn even_sequence(length: usize, room: &[f64], phases: &[f64]) -> Vec<u32> {
    let (total, mut so_far) = (room.iter().sum::<f64>(), 0.0);
    let (mut parts, mut places) = (Vec::new(), Vec::new());
    for (part, (room, phase)) in room.iter().zip(phases).enumerate() {
        so_far += room;
        let count = (so_far / total * length as f64).round_ties_even() as usize - parts.len();
        parts.resize(parts.len() + count, part as u32);
        places.extend((0..count).map(|turn| key_of((turn as f64 + phase) / count as f64)));
    }
    order_of(places).into_iter().map(|at| parts[at]).collect()
}
