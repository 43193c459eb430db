//! Gives each row of a column a small code that rises with its key. A bucket is a run of codes.

use rayon::prelude::*;

use crate::runtime::memory::{self, AlignedRows};
use crate::splitting::orders::ColumnOrder;
use crate::training::{RankedColumn, Training};
use crate::{ColumnKind, Result};

/// The key and the code of a missing value. No shift changes it.
pub(crate) const MISSING_KEY: i32 = -1;
const MIN_BUCKET_BITS: u32 = 4;
const MAX_BUCKET_BITS: u32 = 12;
/// Columns that are coded side by side, and then written into the rows.
const COLUMNS_AT_ONCE: usize = 8;

/// How finely a node's keys are divided. The bound inside a bucket is equally tight at every size
/// if the buckets grow as the root of the rows.
pub(super) fn bucket_bits(n_rows: usize) -> u32 {
    (2 * n_rows.isqrt()).next_power_of_two().ilog2().clamp(MIN_BUCKET_BITS, MAX_BUCKET_BITS)
}

pub(super) struct CodedColumn {
    n_codes: usize,
    /// The least key of each code, and then one past the last. Empty if the codes are the keys.
    first_keys: Vec<i32>,
}

impl CodedColumn {
    /// `keys` are by row. Any from `n_keys` on is a missing value. Returns the codes too.
    fn new(keys: impl ExactSizeIterator<Item = u32> + Clone, n_keys: usize) -> (Self, Vec<i16>) {
        let n_codes = 1 << bucket_bits(keys.len());
        if n_keys <= (2 * n_codes).max(256) {
            let code =
                |key: u32| if (key as usize) < n_keys { key as i16 } else { MISSING_KEY as i16 };
            let column = Self { n_codes: n_keys.max(1), first_keys: Vec::new() };
            return (column, keys.map(code).collect());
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
        (Self { n_codes, first_keys }, codes)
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

/// The codes of some columns: of those that have ranks, or of those that have orders. They are held
/// by row, since a node's rows are scattered, and one cache line then serves many columns.
#[derive(Default)]
pub(crate) struct CodedColumns {
    /// Rising. A column's position here is its place in each row.
    indices: Vec<u32>,
    columns: Vec<CodedColumn>,
    /// Invariant: each is [`MISSING_KEY`], or from 0 to below its column's `n_codes`.
    codes: Vec<i16>,
    /// Where the first row begins.
    start: usize,
    stride: usize,
}

impl CodedColumns {
    pub(crate) fn of_ranks(training: &Training<'_>) -> Result<Self> {
        let has_ranks = |&column: &u32| training.ranks.kind(column) != ColumnKind::Category;
        let indices = (0..training.features.n_columns() as u32).filter(has_ranks).collect();
        Self::new(training, indices, |_, column| {
            let ranked = training.ranks.column(column as usize);
            let keys = (0..training.features.n_rows()).map(|row| ranked.rank(row));
            CodedColumn::new(keys, ranked.n_values)
        })
    }

    /// A column's place is that of its order.
    pub(crate) fn of_orders(training: &Training<'_>, orders: &[ColumnOrder]) -> Result<Self> {
        let indices = orders.iter().map(|order| order.levels.column).collect();
        Self::new(training, indices, |place, column| {
            let (order, ranked) = (&orders[place], training.ranks.column(column as usize));
            let key = |row| order.key(row, ranked.rank(row) as usize) as u32;
            CodedColumn::new((0..training.features.n_rows()).map(key), order.missing_key as usize)
        })
    }

    /// `code` takes a column's place and its index.
    fn new(
        training: &Training<'_>,
        indices: Vec<u32>,
        code: impl Fn(usize, u32) -> (CodedColumn, Vec<i16>) + Sync,
    ) -> Result<Self> {
        const BLOCK: usize = 4096;
        if indices.is_empty() {
            return Ok(Self::default());
        }
        let n_rows = training.features.n_rows();
        let AlignedRows { cells: mut codes, start, stride } =
            AlignedRows::new(n_rows, indices.len())?;
        let scratch_per_row = 2 * COLUMNS_AT_ONCE + 6 * rayon::current_num_threads();
        memory::reserve(n_rows as f64 * scratch_per_row as f64, || "boosting".to_owned())?;

        let mut columns = Vec::with_capacity(indices.len());
        for group in indices.chunks(COLUMNS_AT_ONCE) {
            training.control.check()?;
            let first = columns.len();
            let (coded, by_column): (Vec<_>, Vec<_>) =
                group.par_iter().enumerate().map(|(at, &column)| code(first + at, column)).unzip();
            let blocks = codes[start..][..n_rows * stride].par_chunks_mut(BLOCK * stride);
            blocks.enumerate().for_each(|(block, rows)| {
                for (place, own) in (first..).zip(&by_column) {
                    let rows = rows.chunks_exact_mut(stride);
                    rows.zip(&own[block * BLOCK..]).for_each(|(row, &code)| row[place] = code);
                }
            });
            columns.extend(coded);
        }
        Ok(Self { indices, columns, codes, start, stride })
    }

    #[inline]
    pub(super) fn column(&self, place: usize) -> &CodedColumn {
        &self.columns[place]
    }

    /// The rows one after another, and the distance between them.
    #[inline]
    pub(super) fn rows(&self) -> (&[i16], usize) {
        (&self.codes[self.start..], self.stride)
    }
}

/// Where a column's codes are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Home {
    pub(super) has_order: bool,
    pub(super) place: usize,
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
    #[inline]
    pub(super) fn home(self, column: u32) -> Home {
        match self.of_orders.indices.binary_search(&column) {
            Ok(place) => Home { has_order: true, place },
            Err(n_before) => Home { has_order: false, place: column as usize - n_before },
        }
    }

    #[inline]
    pub(super) fn codes(self, home: Home) -> &'a CodedColumns {
        if home.has_order { self.of_orders } else { self.of_ranks }
    }

    #[inline]
    pub(super) fn coded(self, home: Home) -> &'a CodedColumn {
        self.codes(home).column(home.place)
    }

    /// Writes the key of each of `rows`, or [`MISSING_KEY`].
    pub(crate) fn gather(self, column: u32, rows: &[u32], keys: &mut [i32]) {
        let home = self.home(column);
        let order = home.has_order.then(|| &self.orders[home.place]);
        gather_keys(self.training.ranks.column(column as usize), order, rows, keys);
    }
}

/// Writes each row's position in `order`, or with none its rank, or else [`MISSING_KEY`].
#[inline]
pub(crate) fn gather_keys(
    ranked: &RankedColumn,
    order: Option<&ColumnOrder>,
    rows: &[u32],
    keys: &mut [i32],
) {
    ranked.gather(rows, keys);
    if let Some(order) = order {
        let pairs = keys.iter_mut().zip(rows);
        pairs.for_each(|(key, &row)| *key = order.key(row as usize, *key as usize));
    }
    if let Some(missing) = order.map(|order| order.missing_key).or(ranked.missing) {
        keys.iter_mut().for_each(|key| *key = if *key == missing { MISSING_KEY } else { *key });
    }
}
