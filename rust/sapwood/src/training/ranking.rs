//! Replaces the values of one column by their ranks among its distinct values.

use crate::{Column, ColumnKind};

/// The widths in which ranks are stored.
pub(crate) enum Packed {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
}

/// Evaluates the expression with `$ranks` bound to the vector inside a [`Packed`].
macro_rules! unpack {
    ($packed:expr, $ranks:pat => $body:expr) => {
        match $packed {
            Packed::U8($ranks) => $body,
            Packed::U16($ranks) => $body,
            Packed::U32($ranks) => $body,
        }
    };
}
pub(crate) use unpack;

pub(crate) struct RankedColumn {
    /// By row. Empty for the numbers of a sparse table.
    pub(crate) ranks: Packed,
    /// The bits that a rank needs; at least one.
    pub(crate) bits: u32,
    /// The rank of missing values, which is above all others, if there are any.
    pub(crate) missing: Option<i32>,
    /// The value of each rank. Empty if they are many, when a row is the cheaper way to find one.
    pub(crate) values: Vec<f64>,
    pub(crate) kind: ColumnKind,
    pub(crate) n_levels: usize,
    /// The ranks of values are below this.
    pub(crate) n_values: usize,
}

impl RankedColumn {
    #[inline]
    pub(crate) fn rank(&self, row: usize) -> u32 {
        unpack!(&self.ranks, ranks => widen(&ranks[row]))
    }
}

#[inline(always)]
pub(crate) fn widen(rank: &(impl Copy + Into<u32>)) -> u32 {
    (*rank).into()
}

/// Scratch space, reused from column to column.
#[derive(Default)]
pub(crate) struct Ranker {
    ranks: Vec<u32>,
    table: Vec<(u64, u32)>,
    sorted: Vec<u64>,
}

/// The key of NaN. No finite value has it, and none has zero, which marks an empty hash slot.
const MISSING: u64 = u64::MAX;

/// An integer that sorts as the value does.
#[inline]
fn sort_key(value: f64) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = (value + 0.0).to_bits();
    let key = bits ^ ((bits as i64 >> 63) as u64 | 1 << 63);
    if value.is_nan() { MISSING } else { key }
}

impl Ranker {
    /// A category's rank is its code.
    pub(crate) fn rank(&mut self, values: &[f64], column: &Column) -> RankedColumn {
        let has_missing = values.iter().fold(false, |any, value| any | value.is_nan());
        self.ranks.resize(values.len(), 0);
        let mut distinct = Vec::new();
        let n_values = if column.is_categorical() {
            let n_levels = column.levels.len() as u32;
            for (rank, &code) in self.ranks.iter_mut().zip(values) {
                *rank = if code >= 0.0 { code as u32 } else { n_levels };
            }
            n_levels
        } else {
            let n_distinct = self.by_hashing(values).unwrap_or_else(|| self.by_sorting(values));
            if (n_distinct as usize) < (values.len() / 8).max(1024) {
                distinct.resize(n_distinct as usize, 0.0);
                self.ranks
                    .iter()
                    .zip(values)
                    .for_each(|(&rank, &value)| distinct[rank as usize] = value);
            }
            n_distinct - u32::from(has_missing)
        };
        let has_missing =
            has_missing || (column.is_categorical() && self.ranks.contains(&n_values));
        let bits = (n_values + u32::from(has_missing)).max(2).next_power_of_two().ilog2();
        let ranks = match bits {
            ..=8 => Packed::U8(self.ranks.iter().map(|&rank| rank as u8).collect()),
            9..=16 => Packed::U16(self.ranks.iter().map(|&rank| rank as u16).collect()),
            _ => Packed::U32(self.ranks.clone()),
        };
        let missing = has_missing.then_some(n_values as i32);
        RankedColumn {
            ranks,
            bits,
            missing,
            values: distinct,
            kind: column.kind,
            n_levels: column.levels.len(),
            n_values: n_values as usize,
        }
    }

    /// Sorts only the distinct values. Gives up if they are many, or if they collide.
    fn by_hashing(&mut self, values: &[f64]) -> Option<u32> {
        let bits = (values.len() / 2).clamp(16, 1 << 14).ilog2();
        self.table.clear();
        self.table.resize(1 << bits, (0, 0));
        let mut distinct = Vec::new();
        let mut probes_left = 2 * values.len();
        for (id, &value) in self.ranks.iter_mut().zip(values) {
            let key = sort_key(value);
            let hash = (key ^ (key >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let mut slot = (hash >> (64 - bits)) as usize;
            while self.table[slot].0 != key {
                if self.table[slot].0 != 0 {
                    probes_left = probes_left.checked_sub(1)?;
                    slot = (slot + 1) & (self.table.len() - 1);
                } else if distinct.len() < self.table.len() / 4 {
                    self.table[slot] = (key, distinct.len() as u32);
                    distinct.push(self.table[slot]);
                } else {
                    return None;
                }
            }
            *id = self.table[slot].1;
        }
        distinct.sort_unstable();
        let mut rank_of_id = vec![0; distinct.len()];
        (0..).zip(&distinct).for_each(|(rank, &(_, id))| rank_of_id[id as usize] = rank);
        self.ranks.iter_mut().for_each(|id| *id = rank_of_id[*id as usize]);
        Some(distinct.len() as u32)
    }

    /// Sorts words that hold a key's high bits and its row, then settles the rare equal prefixes.
    fn by_sorting(&mut self, values: &[f64]) -> u32 {
        let row_mask = values.len().next_power_of_two() as u64 - 1;
        let row = |word: u64| (word & row_mask) as usize;
        self.sorted.clear();
        self.sorted
            .extend((0..).zip(values).map(|(row, &value)| sort_key(value) & !row_mask | row));
        self.sorted.sort_unstable();
        let mut n_distinct = 0;
        for run in self.sorted.chunk_by_mut(|a, b| a ^ b <= row_mask) {
            if let [word] = run {
                self.ranks[row(*word)] = n_distinct;
                n_distinct += 1;
                continue;
            }
            // The prefix is common, so the key's low bits can take its place.
            let shift = row_mask.count_ones();
            run.iter_mut()
                .for_each(|w| *w = (sort_key(values[row(*w)]) & row_mask) << shift | *w & row_mask);
            run.sort_unstable();
            for equal in run.chunk_by(|a, b| a ^ b <= row_mask) {
                equal.iter().for_each(|&word| self.ranks[row(word)] = n_distinct);
                n_distinct += 1;
            }
        }
        n_distinct
    }
}
