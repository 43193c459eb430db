//! Columns that a model makes from the user's own, and keeps the recipe for.
//!
//! They follow the user's columns in the table that the trees see.

mod calendar;
mod crosses;
mod deriving;
mod ridge;
mod terms;
mod word_fitting;
mod words;

use serde::{Deserialize, Serialize};

pub use self::calendar::DatePart;
pub use self::crosses::Operation;
pub(crate) use self::crosses::{counts_of, pair_of};
pub(crate) use self::deriving::Deriving;
pub(crate) use self::word_fitting::{WordFitting, wordy_columns};
pub use self::words::WordScores;
use crate::error::sound;
use crate::runtime::{memory, parallel};
use crate::{Column, ColumnKind, ColumnValues, Control, Dataset, Features, Result, Schema};

/// Rows that are derived in one task. They stay in the cache from one recipe to the next.
const BLOCK_ROWS: usize = 1 << 11;

/// How to make one column, or for words one for each score. Columns are positions in the schema.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Derived {
    /// A part of a date, in the column's time zone.
    Calendar {
        /// The date.
        column: usize,
        /// Which part.
        part: DatePart,
    },
    /// Scores of a text's words.
    Words {
        /// The text.
        column: usize,
        /// What each word adds.
        scores: WordScores,
    },
    /// How many training rows have the level. An unseen level has none.
    Count {
        /// The category.
        column: usize,
        /// By level.
        counts: Vec<u32>,
    },
    /// A category whose levels are pairs of levels. Any other pair is a missing value.
    Pair {
        /// The two categories.
        columns: [usize; 2],
        /// The codes of the two levels, rising. That of a missing value is `u32::MAX`.
        pairs: Vec<[u32; 2]>,
    },
    /// Two numbers combined. A result that is not finite is a missing value.
    Cross {
        /// The two numbers.
        columns: [usize; 2],
        /// What is done to them.
        operation: Operation,
    },
}

impl Derived {
    /// The one or two columns that it is made from.
    pub fn sources(&self) -> &[usize] {
        match self {
            Self::Calendar { column, .. }
            | Self::Words { column, .. }
            | Self::Count { column, .. } => std::slice::from_ref(column),
            Self::Pair { columns, .. } | Self::Cross { columns, .. } => columns,
        }
    }

    /// How many columns it makes.
    pub fn n_columns(&self) -> usize {
        if let Self::Words { scores, .. } = self { scores.labels.len() } else { 1 }
    }

    /// The columns that it makes, given the user's.
    pub fn columns(&self, schema: &Schema) -> Vec<Column> {
        let name = |place: usize| &schema.columns[self.sources()[place]].name;
        let number = |name: String| vec![Column::number(name)];
        match self {
            Self::Calendar { part, .. } => number(format!("{}({})", part.name(), name(0))),
            Self::Words { scores, .. } => {
                let named = |label: &String| Column::number(format!("words({}){label}", name(0)));
                scores.labels.iter().map(named).collect()
            }
            Self::Count { .. } => number(format!("count({})", name(0))),
            Self::Pair { columns, pairs } => {
                let level = |place: usize, pair: &[u32; 2]| {
                    let level = schema.columns[columns[place]].levels.get(pair[place] as usize);
                    level.map_or_else(|| "(missing)".to_owned(), ToString::to_string)
                };
                let levels =
                    pairs.iter().map(|pair| format!("{}:{}", level(0, pair), level(1, pair)));
                vec![Column::category(format!("{}:{}", name(0), name(1)), levels)]
            }
            Self::Cross { operation, .. } => {
                number(format!("{} {} {}", name(0), operation.symbol(), name(1)))
            }
        }
    }

    /// Its columns for checked rows.
    pub(crate) fn compute(&self, x: &Features<'_>, schema: &Schema) -> Result<Vec<Vec<f64>>> {
        let values =
            |place: usize| (0..x.n_rows()).map(move |row| x.get(row, self.sources()[place]));
        Ok(vec![match self {
            Self::Calendar { column, part } => part.of(values(0), &schema.columns[*column])?,
            Self::Words { column, scores } => {
                return Ok(scores.compute(x, *column, &schema.columns[*column]));
            }
            Self::Count { counts, .. } => {
                values(0).map(|code| crosses::count(counts, code)).collect()
            }
            Self::Pair { pairs, .. } => {
                values(0).zip(values(1)).map(|(a, b)| crosses::pair(pairs, [a, b])).collect()
            }
            Self::Cross { operation, .. } => {
                values(0).zip(values(1)).map(|(a, b)| operation.apply(a, b)).collect()
            }
        }])
    }

    fn is_sound(&self, schema: &Schema) -> bool {
        let sources: Option<Vec<&Column>> =
            self.sources().iter().map(|&column| schema.columns.get(column)).collect();
        let Some(sources) = sources else { return false };
        match self {
            Self::Calendar { part, .. } => {
                sources[0].kind == ColumnKind::Date && part.of([].into_iter(), sources[0]).is_ok()
            }
            Self::Words { scores, .. } => words::has_text(sources[0]) && scores.is_sound(),
            Self::Count { counts, .. } => {
                sources[0].is_categorical() && counts.len() == sources[0].levels.len()
            }
            Self::Pair { pairs, .. } => {
                let exists = |pair: &[u32; 2]| {
                    pair.iter().zip(&sources).all(|(&code, own)| {
                        (code as usize) < own.levels.len() || code == crosses::MISSING_IN_PAIR
                    })
                };
                pairs.is_sorted() && pairs.iter().all(exists)
            }
            Self::Cross { .. } => sources.iter().all(|column| !column.is_categorical()),
        }
    }
}

/// The derived columns of one model.
#[derive(Clone, Debug)]
pub(crate) struct Derivation {
    /// The user's columns.
    pub(crate) schema: Schema,
    pub(crate) derived: Vec<Derived>,
}

impl Derivation {
    /// Every part of every date. They depend on no row, so that the forests of several partitions
    /// agree.
    pub(crate) fn of_dates(schema: &Schema) -> Self {
        let is_date = |&column: &usize| schema.columns[column].kind == ColumnKind::Date;
        let parts = |column| DatePart::ALL.map(|part| Derived::Calendar { column, part });
        let derived = (0..schema.columns.len()).filter(is_date).flat_map(parts).collect();
        Self { schema: schema.clone(), derived }
    }

    pub(crate) fn reads_words(&self) -> bool {
        self.derived.iter().any(|own| matches!(own, Derived::Words { .. }))
    }

    /// Calls `work` with `data` and the derived columns, which have these `values` in its rows.
    pub(crate) fn with_rows<T>(
        &self,
        data: &Dataset<'_>,
        values: &[ColumnValues<'_>],
        work: impl FnOnce(&Dataset<'_>) -> Result<T>,
    ) -> Result<T> {
        let (mut copies, columns) = (Vec::new(), self.extended_schema().columns);
        if columns == data.schema.columns {
            return work(data);
        }
        let mut extended = data.clone();
        if !values.is_empty() {
            extended.features = data.features.extended(values, &mut copies)?;
        }
        extended.schema.columns = columns;
        work(&extended)
    }

    /// From a file's contents: the trees' columns, and the derivation if it makes any.
    pub(crate) fn restore(
        schema: Schema,
        derived: Vec<Derived>,
    ) -> Result<(Schema, Option<Box<Self>>)> {
        sound(derived.iter().all(|own| own.is_sound(&schema)), "derived columns")?;
        if derived.is_empty() {
            return Ok((schema, None));
        }
        let own = Self { schema, derived };
        Ok((own.extended_schema(), Some(Box::new(own))))
    }

    /// The user's columns, and then the derived ones.
    pub(crate) fn extended_schema(&self) -> Schema {
        let mut extended = self.schema.clone();
        extended.columns.extend(self.derived.iter().flat_map(|own| own.columns(&self.schema)));
        extended
    }

    /// For each derived column, the user's columns that it is made from.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &[usize]> {
        self.derived.iter().flat_map(|own| std::iter::repeat_n(own.sources(), own.n_columns()))
    }

    /// The values of the derived columns.
    pub(crate) fn compute(
        &self,
        x: &Features<'_>,
        control: &Control,
    ) -> Result<Vec<ColumnValues<'static>>> {
        if self.derived.is_empty() {
            return Ok(Vec::new());
        }
        x.check(&self.schema, crate::data::MissingValues::Used, control)?;
        Ok(compute_all(&self.derived, x, &self.schema, control)?
            .into_iter()
            .map(Vec::into)
            .collect())
    }
}

/// The columns of some recipes, for checked rows.
pub(crate) fn compute_all(
    recipes: &[Derived],
    x: &Features<'_>,
    schema: &Schema,
    control: &Control,
) -> Result<Vec<Vec<f64>>> {
    let n_columns: usize = recipes.iter().map(Derived::n_columns).sum();
    memory::reserve(8.0 * n_columns as f64 * x.n_rows() as f64, || {
        "the derived columns".to_owned()
    })?;
    let mut columns: Vec<Vec<f64>> = (0..n_columns).map(|_| vec![0.0; x.n_rows()]).collect();
    let mut by_column: Vec<_> = columns.iter_mut().map(|own| own.chunks_mut(BLOCK_ROWS)).collect();
    let with_room = |rows| (rows, Vec::from_iter(by_column.iter_mut().filter_map(Iterator::next)));
    parallel::map(parallel::blocks(0..x.n_rows(), BLOCK_ROWS).map(with_room), |(rows, room)| {
        control.check()?;
        let (block, mut room) = (x.slice_rows(rows)?, room.into_iter());
        for recipe in recipes {
            let values = recipe.compute(&block, schema)?;
            values.iter().zip(&mut room).for_each(|(values, room)| room.copy_from_slice(values));
        }
        Ok(())
    })?;
    Ok(columns)
}
