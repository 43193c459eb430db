//! The distinct questions that many trees ask, answered for a block of rows at once.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*, u64x8};
use rustc_hash::FxHashMap;

use super::{BLOCK_ROWS, Mask};
use crate::data::{Compressed, MissingValues};
use crate::predictor::{EdgeTree, LevelOrder, Rule, Split, Tree};
use crate::{Features, Result, Schema};

/// The first bucket of every reading. Those of its values follow, and the last is for missing ones.
const UNSEEN: usize = 0;
const FIRST_VALUE: usize = 1;

/// A column, and the address of the order in which its levels are compared, or zero.
type ReadingKey = (usize, usize);

/// What makes a split the same question as another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Question<'a> {
    reading: ReadingKey,
    /// The bits of the threshold.
    cut: u64,
    listed: Option<&'a [u32]>,
    missing_left: bool,
    others_left: bool,
}

/// With the positions of the levels, if it asks about an order.
type Asked<'a> = (Question<'a>, Option<&'a [u32]>);

/// Gathers the splits of trees, and numbers the distinct ones.
#[derive(Default)]
pub(super) struct ConditionList<'a> {
    numbers: FxHashMap<Question<'a>, u32>,
    /// By number.
    questions: Vec<Asked<'a>>,
}

/// Which rows go right, in terms of the buckets of a reading.
#[derive(Clone, Debug)]
struct Condition {
    /// Its place among the masks.
    number: u32,
    test: Test,
    missing_right: bool,
    others_right: bool,
}

#[derive(Clone, Debug)]
enum Test {
    /// This bucket and the later ones.
    From(u32),
    /// These buckets go where the others do not.
    Listed(Box<[u32]>),
}

/// How one column's values fall into buckets that no condition divides.
#[derive(Clone, Debug)]
struct Reading {
    column: usize,
    buckets: Buckets,
    /// The last bucket.
    missing: usize,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
enum Buckets {
    Between(EdgeTree),
    ByLevel(Vec<u32>),
}

#[derive(Clone, Debug)]
pub(super) struct Conditions {
    /// Sorted by column.
    readings: Vec<Reading>,
    /// By column, the place of one of its readings, or else `u32::MAX`.
    slots: Vec<u32>,
    n_conditions: usize,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(super) struct Answers {
    /// By condition, the rows that go right.
    pub(super) masks: Vec<Mask>,
    buckets: Vec<Mask>,
    cells: Vec<f64>,
    values: Vec<f64>,
    entries: Vec<Vec<(usize, f64)>>,
}

impl<'a> ConditionList<'a> {
    /// The number of one split's condition.
    pub(super) fn add(&mut self, tree: &'a Tree, split: usize) -> u32 {
        let Split { column, rule, missing_left, heavier_left } = tree.split(split);
        let (cut, listed, positions) = match rule {
            Rule::Below(cut) | Rule::BelowLevel(cut) => (cut, None, None),
            Rule::Before { order, cut } => {
                (cut, None, LevelOrder::find(&tree.orders, column, order))
            }
            Rule::Among(levels) => (0.0, Some(levels), None),
        };
        let question = Question {
            reading: (column, positions.map_or(0, |positions| positions.as_ptr().addr())),
            cut: (cut + 0.0).to_bits(),
            listed,
            missing_left,
            others_left: heavier_left && !matches!(rule, Rule::Below(_)),
        };
        *self.numbers.entry(question).or_insert_with(|| {
            self.questions.push((question, positions));
            self.questions.len() as u32 - 1
        })
    }

    pub(super) fn finish(self, schema: &Schema) -> Conditions {
        let mut numbered: Vec<_> = (0..).zip(&self.questions).collect();
        numbered.sort_by_key(|(_, (question, _))| question.reading);
        let alike = numbered.chunk_by(|a, b| a.1.0.reading == b.1.0.reading);
        let read = |alike: &[(u32, &Asked<'_>)]| {
            let questions: Vec<_> = alike.iter().map(|&(number, own)| (number, own.0)).collect();
            Reading::new(&questions, alike[0].1.1, schema)
        };
        let readings: Vec<Reading> = alike.map(read).collect();
        let mut slots = vec![u32::MAX; schema.columns.len()];
        (0..).zip(&readings).for_each(|(slot, reading)| slots[reading.column] = slot);
        Conditions { readings, slots, n_conditions: self.questions.len() }
    }
}

impl Reading {
    fn new(questions: &[(u32, Question<'_>)], positions: Option<&[u32]>, schema: &Schema) -> Self {
        let column = questions[0].1.reading.0;
        let described = &schema.columns[column];
        let mut cuts: Vec<f64> = Vec::new();
        let mut listed: Vec<u32> = Vec::new();
        for (_, question) in questions {
            match question.listed {
                Some(levels) => listed.extend(levels),
                None => cuts.push(f64::from_bits(question.cut)),
            }
        }
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        listed.sort_unstable();
        listed.dedup();
        let edges = EdgeTree::new(&cuts);
        let bucket_of_level = |level: usize| match positions.map(|own| own.get(level)) {
            Some(None | Some(0)) => UNSEEN as u32,
            Some(Some(&position)) => (FIRST_VALUE + edges.bin(position.into())) as u32,
            None if !cuts.is_empty() => (FIRST_VALUE + edges.bin(level as f64)) as u32,
            None => {
                listed.binary_search(&(level as u32)).map_or(UNSEEN, |at| FIRST_VALUE + at) as u32
            }
        };
        let condition = |&(number, question): &(u32, Question<'_>)| Condition {
            number,
            test: match question.listed {
                Some(levels) => {
                    Test::Listed(levels.iter().map(|&l| bucket_of_level(l as usize)).collect())
                }
                None => Test::From((FIRST_VALUE + edges.bin(f64::from_bits(question.cut))) as u32),
            },
            missing_right: !question.missing_left,
            others_right: !question.others_left,
        };
        let conditions = questions.iter().map(condition).collect();
        let buckets = if described.is_categorical() {
            Buckets::ByLevel((0..described.levels.len()).map(bucket_of_level).collect())
        } else {
            Buckets::Between(edges)
        };
        Self {
            column,
            buckets,
            missing: FIRST_VALUE + (cuts.len() + 1).max(listed.len()),
            conditions,
        }
    }

    /// Of a checked value.
    #[inline(always)]
    fn bucket(&self, value: f64) -> usize {
        match &self.buckets {
            _ if value.is_nan() => self.missing,
            Buckets::Between(edges) => FIRST_VALUE + edges.bin(value),
            Buckets::ByLevel(buckets) if value >= 0.0 => buckets[value as i32 as usize] as usize,
            Buckets::ByLevel(_) => UNSEEN,
        }
    }

    /// Puts each row of a block into the bucket of its value.
    #[inline(always)]
    fn sort_rows(&self, values: &[f64], buckets: &mut [Mask]) {
        match &self.buckets {
            Buckets::Between(edges) => edges.for_batches(values, |first, bins| {
                Mask::add_rows(&mut buckets[FIRST_VALUE..], first, bins);
            }),
            Buckets::ByLevel(_) => {
                values
                    .iter()
                    .enumerate()
                    .for_each(|(row, &value)| buckets[self.bucket(value)].flip(row));
            }
        }
    }

    /// The same for the rows and values that a sparse column stores.
    fn sort_entries(&self, entries: &[(usize, f64)], n_rows: usize, buckets: &mut [Mask]) {
        let mut zeros = Mask::ALL;
        entries.iter().for_each(|&(row, _)| zeros.flip(row));
        // Zero is no code of a column without levels, whose cells are then all stored.
        if entries.len() < n_rows {
            buckets[self.bucket(0.0)] = zeros;
        }
        entries.iter().for_each(|&(row, value)| buckets[self.bucket(value)].flip(row));
    }

    /// Turns the rows of each bucket into those of each condition.
    #[inline(always)]
    fn answer<S: Simd>(&self, simd: S, buckets: &mut [Mask], masks: &mut [Mask]) {
        let (missing, unseen) = (buckets[self.missing].load(simd), buckets[UNSEEN].load(simd));
        let all_if = |is_right: bool| u64x8::splat(simd, if is_right { u64::MAX } else { 0 });
        if matches!(self.conditions[0].test, Test::From(_)) {
            let mut later = all_if(false);
            for bucket in buckets[FIRST_VALUE..self.missing].iter_mut().rev() {
                later |= bucket.load(simd);
                *bucket = Mask::of(later);
            }
        }
        for condition in &self.conditions {
            let others = all_if(condition.others_right);
            let of_values = match &condition.test {
                Test::From(first) => buckets[*first as usize].load(simd) | (unseen & others),
                Test::Listed(listed) => {
                    let mut rows = all_if(false);
                    for &bucket in listed {
                        rows |= buckets[bucket as usize].load(simd);
                    }
                    (rows ^ others) & !missing
                }
            };
            masks[condition.number as usize] =
                Mask::of(of_values | (missing & all_if(condition.missing_right)));
        }
    }
}

impl Conditions {
    /// Checks up to [`BLOCK_ROWS`] rows of `x`, and answers every condition for them.
    #[inline(always)]
    pub(super) fn answer<S: Simd>(
        &self,
        simd: S,
        (x, schema): (&Features<'_>, &Schema),
        rows: Range<usize>,
        answers: &mut Answers,
    ) -> Result<()> {
        debug_assert!(rows.len() <= BLOCK_ROWS);
        let Answers { masks, buckets, cells, values, entries } = answers;
        masks.resize(self.n_conditions, Mask::NONE);
        let cells = match x.sparse() {
            Some(sparse) => {
                self.list_entries(sparse.by_row()?, rows.clone(), entries);
                None
            }
            None if x.is_by_column() && schema.accepts_columns(x, rows.clone(), values) => None,
            None => Some(x.rows(rows.clone(), cells)),
        };
        if let Some(cells) = cells {
            schema.check_rows(cells, rows.start, MissingValues::Used)?;
        }
        for reading in &self.readings {
            buckets.clear();
            buckets.resize(reading.missing + 1, Mask::NONE);
            if x.sparse().is_some() {
                reading.sort_entries(
                    &entries[self.slots[reading.column] as usize],
                    rows.len(),
                    buckets,
                );
            } else {
                let own = match cells {
                    Some(cells) => every_nth(&cells[reading.column..], x.n_columns(), values),
                    None => x.column(rows.clone(), reading.column, values),
                };
                reading.sort_rows(own, buckets);
            }
            reading.answer(simd, buckets, masks);
        }
        Ok(())
    }

    /// By slot, the rows of the block that have an entry, and their values.
    fn list_entries(
        &self,
        by_row: &Compressed<'_>,
        rows: Range<usize>,
        entries: &mut Vec<Vec<(usize, f64)>>,
    ) {
        entries.iter_mut().for_each(Vec::clear);
        entries.resize(self.readings.len(), Vec::new());
        for (row, (columns, values)) in rows.map(|row| by_row.line(row)).enumerate() {
            for (&column, &value) in columns.iter().zip(values) {
                if let Some(own) = entries.get_mut(self.slots[column as usize] as usize) {
                    own.push((row, value));
                }
            }
        }
    }

    /// The columns and orders of levels that the conditions read.
    pub(super) fn n_readings(&self) -> usize {
        self.readings.len()
    }

    /// For each condition on `column`, its number and whether `value` goes right.
    pub(super) fn for_value(&self, column: usize, value: f64) -> impl Iterator<Item = (u32, bool)> {
        let readings = self.readings.iter().filter(move |reading| reading.column == column);
        readings.flat_map(move |reading| {
            let own = reading.bucket(value);
            reading.conditions.iter().map(move |condition| {
                let goes_right = match (own, &condition.test) {
                    _ if own == reading.missing => condition.missing_right,
                    (UNSEEN, _) => condition.others_right,
                    (_, Test::From(first)) => own >= *first as usize,
                    (_, Test::Listed(listed)) => {
                        listed.contains(&(own as u32)) != condition.others_right
                    }
                };
                (condition.number, goes_right)
            })
        })
    }

    pub(super) fn len(&self) -> usize {
        self.n_conditions
    }
}

#[inline(never)]
fn every_nth<'a>(cells: &[f64], step: usize, buffer: &'a mut Vec<f64>) -> &'a [f64] {
    buffer.resize(cells.len().div_ceil(step), 0.0);
    ndarray::aview_mut1(buffer).assign(&ndarray::aview1(cells).slice(ndarray::s![..;step]));
    buffer
}
