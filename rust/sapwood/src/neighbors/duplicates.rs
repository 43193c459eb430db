//! Equal points are searched once and vote together, so that masses of duplicates cost nothing.

use crate::data::Target;
use crate::runtime::parallel;

/// The training rows at each distinct point. Points are numbered in the order of their first rows.
#[derive(Clone, Debug, Default)]
pub(super) struct Duplicates {
    /// Each point's rows, rising. If this is empty, every row is a point of its own.
    rows: Vec<u32>,
    row_bounds: Vec<u32>,
    /// Each point's classes with their counts, or the sum of its values.
    votes: Vec<(u32, f64)>,
    vote_bounds: Vec<u32>,
}

pub(super) fn hash(words: impl Iterator<Item = u64>) -> u64 {
    words.fold(0, |hash, word| (hash.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

impl Duplicates {
    /// Both functions take row numbers.
    pub(super) fn new(
        n_rows: usize,
        hash: impl Fn(usize) -> u64 + Sync,
        is_equal: impl Fn(usize, usize) -> bool,
        target: &Target,
    ) -> Self {
        // Duplicates too rare to show in a sample are too rare to slow a search.
        let mut stream = crate::runtime::random::Stream::new(0);
        let mut sampled: Vec<(u64, usize)> =
            (0..2048).map(|_| stream.below(n_rows)).map(|row| (hash(row), row)).collect();
        sampled.sort_unstable();
        sampled.dedup();
        if sampled.windows(2).filter(|pair| pair[0].0 == pair[1].0).count() <= sampled.len() / 256 {
            return Self::default();
        }
        let of_block =
            |rows: std::ops::Range<usize>| Vec::from_iter(rows.map(|row| (hash(row), row as u32)));
        let mut hashed =
            parallel::map_if(true, parallel::blocks(0..n_rows, 4096).collect(), of_block).concat();
        parallel::sort(&mut hashed);
        let mut runs: Vec<&[(u64, u32)]> =
            hashed.chunk_by(|a, b| a.0 == b.0 && is_equal(a.1 as usize, b.1 as usize)).collect();
        runs.sort_unstable_by_key(|run| run[0].1);
        let mut duplicates = Self { row_bounds: vec![0], vote_bounds: vec![0], ..Self::default() };
        for run in runs {
            let rows = || run.iter().map(|&(_, row)| row as usize);
            duplicates.rows.extend(run.iter().map(|&(_, row)| row));
            match target {
                Target::Values(values) => {
                    duplicates.votes.push((0, rows().map(|row| values[row]).sum()))
                }
                Target::Classes(codes) => {
                    let mut classes: Vec<u32> = rows().map(|row| codes[row]).collect();
                    classes.sort_unstable();
                    duplicates.votes.extend(
                        classes.chunk_by(u32::eq).map(|equal| (equal[0], equal.len() as f64)),
                    );
                }
            }
            duplicates.row_bounds.push(duplicates.rows.len() as u32);
            duplicates.vote_bounds.push(duplicates.votes.len() as u32);
        }
        duplicates
    }

    /// The number of distinct points, if any rows were merged.
    pub(super) fn n_points(&self) -> Option<usize> {
        self.row_bounds.len().checked_sub(1)
    }

    #[inline]
    pub(super) fn rows<'a>(&'a self, point: &'a u32) -> &'a [u32] {
        if self.rows.is_empty() {
            return std::slice::from_ref(point);
        }
        &self.rows[self.row_bounds[*point as usize] as usize
            ..self.row_bounds[*point as usize + 1] as usize]
    }

    /// Adds the point's votes, each times `weight`, to the sums of the outputs.
    #[inline]
    pub(super) fn vote(&self, point: u32, target: &Target, weight: f64, sums: &mut [f64]) {
        let point = point as usize;
        match target {
            Target::Values(values) if self.rows.is_empty() => sums[0] += weight * values[point],
            Target::Classes(codes) if self.rows.is_empty() => sums[codes[point] as usize] += weight,
            _ => {
                let votes = &self.votes
                    [self.vote_bounds[point] as usize..self.vote_bounds[point + 1] as usize];
                votes.iter().for_each(|&(output, amount)| sums[output as usize] += weight * amount);
            }
        }
    }
}
