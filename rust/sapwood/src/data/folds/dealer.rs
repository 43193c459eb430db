//! Deals rows into folds, or into a training and a test part.

use super::draws::Draws;
use super::groups::Groups;
use super::strata::{Strata, counts_of, order_of, ranks_of};
use crate::Result;
use crate::error::ensure;
use crate::numeric::key_of;

/// Deals rows into parts that each have their share of every class, or of every tenth of a numeric
/// target. A model's own folds, and Python's `KFold` and `train_test_split`, all come from here.
///
/// ```
/// let mut dealer = sapwood::Dealer::new(vec![0, 0, 1, 1], false, None)?;
/// assert_eq!(dealer.folds(2)?, [0, 1, 0, 1]);
/// # Ok::<(), sapwood::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dealer {
    strata: Strata,
    draws: Option<Draws>,
}

impl Dealer {
    /// `ranks` are each row's place among the distinct values of the target, or all 0 for no
    /// strata. Text is always classes. With no `seed`, rows keep their order and parts are blocks.
    pub fn new(ranks: Vec<u32>, is_text: bool, seed: Option<u64>) -> Result<Self> {
        let are_ranks = ranks.iter().all(|&rank| (rank as usize) < ranks.len());
        ensure!(are_ranks, Parameter, "a rank is past the number of rows");
        Ok(Self { strata: Strata::new(ranks, is_text), draws: seed.map(Draws::new) })
    }

    /// Each row's fold. Each call draws afresh.
    pub fn folds(&mut self, n_folds: usize) -> Result<Vec<u32>> {
        let n_rows = self.strata.ranks.len();
        ensure!(
            (1..=n_rows).contains(&n_folds),
            Parameter,
            "{n_rows} rows cannot make {n_folds} folds"
        );
        let mut names: Vec<u32> = (0..n_folds as u32).collect();
        let mut folds = vec![0; n_rows];
        // Dealing the rows out in the order of their strata evens out the folds.
        if let Some(draws) = &mut self.draws {
            draws.shuffle(&mut names);
            let rows = self.strata.shuffled_rows(draws);
            rows.into_iter().zip(names.iter().cycle()).for_each(|(row, &fold)| folds[row] = fold);
        } else {
            let coarse = self.strata.coarse();
            let mut turns = names.into_iter().cycle();
            let rows = order_of(coarse.iter().map(|&stratum| stratum.into()));
            for stratum in rows.chunk_by(|&a, &b| coarse[a] == coarse[b]) {
                // Sorting a stratum's folds keeps its rows in blocks.
                let mut own: Vec<u32> = turns.by_ref().take(stratum.len()).collect();
                own.sort_unstable();
                stratum.iter().zip(own).for_each(|(&row, fold)| folds[row] = fold);
            }
        }
        Ok(folds)
    }

    /// 1 for each of `n_test` rows, and 0 for the others. With no seed, they are those that come
    /// latest within their own stratum.
    pub fn test_rows(&mut self, n_test: usize) -> Result<Vec<u32>> {
        let n_rows = self.strata.ranks.len();
        ensure!(
            (1..n_rows).contains(&n_test),
            Parameter,
            "{n_test} of {n_rows} rows leave one side empty"
        );
        let picked: Vec<usize> = if let Some(draws) = &mut self.draws {
            let start = draws.below(n_rows as u32) as usize;
            let rows = self.strata.shuffled_rows(draws);
            (0..n_test).map(|pick| rows[(pick * n_rows + start) / n_test]).collect()
        } else {
            let coarse = self.strata.coarse();
            let counts = counts_of(&coarse);
            let rows = order_of(coarse.iter().map(|&stratum| stratum.into()));
            let lateness =
                |&count: &usize| (0..count).map(move |at| key_of((at as f64 + 0.5) / count as f64));
            order_of(counts.iter().flat_map(lateness))[n_rows - n_test..]
                .iter()
                .map(|&at| rows[at])
                .collect()
        };
        let mut parts = vec![0; n_rows];
        picked.into_iter().for_each(|row| parts[row] = 1);
        Ok(parts)
    }

    /// Each row's part, where rows with one code in `groups` stay together and each part has about
    /// its entry of `shares`, which sum to 1.
    pub fn groups(&mut self, groups: &[u32], shares: &[f64]) -> Result<Vec<u32>> {
        ensure!(groups.len() == self.strata.ranks.len(), Data, "each row needs a group");
        let are_shares =
            !shares.is_empty() && shares.iter().all(|&share| share > 0.0 && share <= 1.0);
        ensure!(are_shares, Parameter, "each share must be above 0 and at most 1");
        let units = ranks_of(&groups.iter().map(|&group| group.into()).collect::<Vec<_>>());
        let (n_groups, n_parts) = (counts_of(&units).len(), shares.len());
        ensure!(
            n_groups >= n_parts,
            Data,
            "{n_groups} group(s) cannot be divided into {n_parts} parts"
        );
        Ok(Groups { units: &units, strata: &self.strata.coarse(), shares }
            .deal(self.draws.as_mut()))
    }
}
