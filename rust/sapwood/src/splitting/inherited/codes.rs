//! Gives each row of a column a small code that rises with its key. A bucket is a run of codes.

use rayon::prelude::*;

use super::search::Cut;
use crate::runtime::memory;
use crate::splitting::orders::ColumnOrder;
use crate::training::{RankedColumn, Training};
use crate::{ColumnKind, Result};

/// The key and the code of a missing value. No shift changes it.
pub(crate) const MISSING_KEY: i32 = -1;
const MIN_BUCKET_BITS: u32 = 4;
const MAX_BUCKET_BITS: u32 = 12;

/// How finely a node's keys are divided. The bound inside a bucket is equally tight at every size
/// if the buckets grow as the root of the rows.
pub(super) fn bucket_bits(n_rows: usize) -> u32 {
    (2 * n_rows.isqrt()).next_power_of_two().ilog2().clamp(MIN_BUCKET_BITS, MAX_BUCKET_BITS)
}

pub(super) struct CodedColumn {
    /// By row. Invariant: each is [`MISSING_KEY`], or from 0 to below `n_codes`.
    pub(super) codes: Vec<i16>,
    n_codes: usize,
    /// The least key of each code, and then one past the last. Empty if the codes are the keys.
    first_keys: Vec<i32>,
}

impl CodedColumn {
    /// `keys` are by row. Any from `n_keys` on is a missing value.
    fn new(keys: impl ExactSizeIterator<Item = u32> + Clone, n_keys: usize) -> Self {
        let n_codes = 1 << bucket_bits(keys.len());
        if n_keys <= (2 * n_codes).max(256) {
            let code =
                |key: u32| if (key as usize) < n_keys { key as i16 } else { MISSING_KEY as i16 };
            return Self {
                codes: keys.map(code).collect(),
                n_codes: n_keys.max(1),
                first_keys: Vec::new(),
            };
        }
        let mut counts = vec![0u32; n_keys + 1];
        keys.clone().for_each(|key| counts[(key as usize).min(n_keys)] += 1);
        let n_values = (keys.len() - counts[n_keys] as usize).max(1) as f32;
        let mut code_of_key = Vec::with_capacity(n_keys + 1);
        let mut first_keys = Vec::with_capacity(n_codes + 1);
        let mut n_below = 0;
        for (key, &count) in (0..).zip(&counts[..n_keys]) {
            // A few rows at either end can make a good split, so buckets are narrow there.
            let share = ((n_below + count / 2) as f32 / n_values).min(1.0);
            let stretched = (1.0 + share.sqrt() - (1.0 - share).sqrt()) / 2.0;
            let code = ((stretched * n_codes as f32) as usize).min(n_codes - 1);
            first_keys.resize(first_keys.len().max(code + 1), key);
            code_of_key.push(first_keys.len() as i16 - 1);
            n_below += count;
        }
        first_keys.resize(n_codes + 1, n_keys as i32);
        code_of_key.push(MISSING_KEY as i16);
        let codes = keys.map(|key| code_of_key[(key as usize).min(n_keys)]).collect();
        Self { codes, n_codes, first_keys }
    }

    /// What turns a code into its bucket in a node of so many rows. It never falls as they do.
    #[inline]
    pub(super) fn shift(&self, n_rows: usize) -> u32 {
        // A bucket for every key leaves nothing to sort, which is worth some more of them.
        if self.first_keys.is_empty() && self.n_codes <= (n_rows / 2).min(1 << MAX_BUCKET_BITS) {
            return 0;
        }
        self.n_codes.next_power_of_two().ilog2().saturating_sub(bucket_bits(n_rows))
    }

    #[inline]
    pub(super) fn n_buckets(&self, shift: u32) -> usize {
        ((self.n_codes - 1) >> shift) + 1
    }

    /// The least key that a bucket can hold.
    #[inline]
    pub(super) fn first_key(&self, bucket: usize, shift: u32) -> i32 {
        let code = (bucket << shift).min(self.n_codes);
        self.first_keys.get(code).copied().unwrap_or(code as i32)
    }

    #[inline]
    pub(super) fn has_one_key_in_each_bucket(&self, shift: u32) -> bool {
        shift == 0 && self.first_keys.is_empty()
    }
}

/// The codes of some columns: of those that have ranks, or of those that have orders.
#[derive(Default)]
pub(crate) struct CodedColumns(Vec<Option<CodedColumn>>);

impl CodedColumns {
    /// Indexed by column.
    pub(crate) fn of_ranks(training: &Training<'_>) -> Result<Self> {
        let (n_rows, n_columns) = (training.features.n_rows(), training.features.n_columns());
        memory::reserve(2.0 * n_rows as f64 * (n_columns + 8) as f64, || "boosting".to_owned())?;
        let code = |column: usize| {
            training.control.check()?;
            let ranked = training.ranks.column(column);
            let keys = (0..n_rows).map(|row| ranked.rank(row));
            Ok((ranked.kind != ColumnKind::Category)
                .then(|| CodedColumn::new(keys, ranked.n_values)))
        };
        Ok(Self((0..n_columns).into_par_iter().map(code).collect::<Result<_>>()?))
    }

    /// Beside `orders`.
    pub(crate) fn of_orders(training: &Training<'_>, orders: &[ColumnOrder]) -> Self {
        let code = |order: &ColumnOrder| {
            let ranked = training.ranks.column(order.levels.column as usize);
            let key = |row| order.key(row, ranked.rank(row) as usize) as u32;
            Some(CodedColumn::new(
                (0..training.features.n_rows()).map(key),
                order.missing_key as usize,
            ))
        };
        Self(orders.iter().map(code).collect())
    }
}

/// The keys and codes of every column, for one tree.
#[derive(Clone, Copy)]
pub(crate) struct Keys<'a> {
    pub(crate) training: &'a Training<'a>,
    pub(crate) of_ranks: &'a CodedColumns,
    /// One for each categorical column.
    pub(crate) orders: &'a [ColumnOrder],
    pub(crate) of_orders: &'a CodedColumns,
}

impl<'a> Keys<'a> {
    fn place_of_order(self, column: u32) -> usize {
        self.orders.partition_point(|order| order.levels.column < column)
    }

    #[inline]
    pub(super) fn coded(self, column: u32) -> &'a CodedColumn {
        let by_order = || self.of_orders.0[self.place_of_order(column)].as_ref();
        self.of_ranks.0[column as usize].as_ref().or_else(by_order).expect("every column has codes")
    }

    /// A row's key.
    #[inline]
    pub(super) fn key(self, column: u32, coded: &CodedColumn, row: u32) -> i32 {
        let (row, code) = (row as usize, i32::from(coded.codes[row as usize]));
        if coded.first_keys.is_empty() || code == MISSING_KEY {
            return code;
        }
        let ranked: &RankedColumn = self.training.ranks.column(column as usize);
        match ranked.kind {
            ColumnKind::Category => {
                self.orders[self.place_of_order(column)].key(row, ranked.rank(row) as usize)
            }
            _ => ranked.rank(row) as i32,
        }
    }

    /// Writes a number for each of `rows` that is on the same side of `cut` as its key. It is the key
    /// itself for the rows nearest the cut, and for missing values.
    pub(crate) fn gather(self, cut: &Cut, rows: &[u32], keys: &mut [i32]) {
        let coded = self.coded(cut.column);
        let codes = &coded.codes[..];
        keys.iter_mut().zip(rows).for_each(|(key, &row)| *key = codes[row as usize].into());
        if coded.first_keys.is_empty() {
            return;
        }
        let (first, end) = cut.near_codes;
        // Few rows are near, so most runs of them are settled in vectors.
        for (keys, rows) in keys.chunks_mut(16).zip(rows.chunks(16)) {
            let is_near = |code: i32| (code >= first) & (code < end);
            let far_key = |code: i32| if code < first { code.min(0) } else { i32::MAX - 1 };
            if keys.iter().fold(false, |any, &code| any | is_near(code)) {
                for (key, &row) in keys.iter_mut().zip(rows) {
                    *key = if is_near(*key) {
                        self.key(cut.column, coded, row)
                    } else {
                        far_key(*key)
                    };
                }
            } else {
                keys.iter_mut().for_each(|key| *key = far_key(*key));
            }
        }
    }
}
