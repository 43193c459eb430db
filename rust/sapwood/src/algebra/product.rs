//! A term whose levels are known: products of numeric columns and of factors' dummies.

use std::ops::Range;

use crate::Schema;
use crate::error::{Result, sound};
use crate::runtime::exponential::ROUNDER;

/// Every product of one column from each multiplier. The first varies fastest.
#[derive(Clone, Debug)]
pub(crate) struct Product(pub(crate) Vec<Multiplier>);

#[derive(Clone, Debug)]
pub(crate) enum Multiplier {
    Numbers(Range<usize>),
    Dummies(Dummies),
}

/// How a factor is coded.
#[derive(Clone, Debug)]
pub(crate) struct Dummies {
    pub(crate) column: usize,
    /// The level of each dummy.
    pub(crate) levels: Vec<u32>,
    /// Each dummy's mean in the training rows, which is its value for a level that had none.
    pub(crate) shares: Vec<f64>,
    /// The levels that had no training rows.
    pub(crate) n_empty: usize,
    roles: Vec<Role>,
}

/// A level's dummy, or one of two numbers that no dummy has.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Role(u32);

impl Role {
    const REFERENCE: Self = Self(u32::MAX - 1);
    /// It had no training rows.
    const EMPTY: Self = Self(u32::MAX);

    #[inline(always)]
    fn position(self) -> Option<u32> {
        (self.0 < Self::REFERENCE.0).then_some(self.0)
    }
}

/// The stored entries of some rows of a sparse matrix.
#[derive(Default)]
pub(crate) struct Entries {
    pub(crate) columns: Vec<u32>,
    pub(crate) values: Vec<f64>,
}

impl Dummies {
    /// The levels that are in neither list are the reference.
    pub(crate) fn new(
        schema: &Schema,
        column: usize,
        levels: Vec<u32>,
        shares: Vec<f64>,
        empty: &[u32],
    ) -> Result<Self> {
        let n_levels = schema.columns.get(column).map_or(0, |column| column.levels.len());
        let are_known = levels.iter().chain(empty).all(|&level| (level as usize) < n_levels);
        sound(n_levels > 0 && are_known && shares.len() == levels.len(), "factor")?;
        let mut roles = vec![Role::REFERENCE; n_levels];
        for &level in empty {
            roles[level as usize] = Role::EMPTY;
        }
        for (&level, position) in levels.iter().zip(0..) {
            roles[level as usize] = Role(position);
        }
        let n_empty = roles.iter().filter(|&&role| role == Role::EMPTY).count();
        Ok(Self { column, levels, shares, n_empty, roles })
    }

    pub(crate) fn n_levels(&self) -> usize {
        self.roles.len()
    }

    /// The dummy that is 1 for a level, if it has one.
    #[inline]
    pub(crate) fn position(&self, level: usize) -> Option<usize> {
        Some(self.roles.get(level)?.position()? as usize)
    }

    /// Moves each row's entry on by `stride` for each dummy before its own, or for the reference makes
    /// it zero. Returns whether all `cells` are levels that had training rows. Each step is a loop of
    /// its own, so that it becomes vector code.
    #[inline(always)]
    pub(super) fn multiply<const N: usize>(
        &self,
        cells: &[f64],
        stride: u32,
        places: &mut [u32; N],
        values: &mut [f64; N],
    ) -> bool {
        let (mut roles, mut strays) = ([Role::REFERENCE.0; N], 0);
        let last = self.roles.len() as u32 - 1;
        for (code, cell) in roles.iter_mut().zip(cells) {
            *code = ((cell + ROUNDER).to_bits() as u32).min(last);
            strays |= (f64::from(*code as i32) - cell).abs().to_bits();
        }
        roles[..cells.len()].iter_mut().for_each(|code| *code = self.roles[*code as usize].0);
        let mut n_empty = 0;
        for row in 0..N {
            let is_dummy = roles[row] < Role::REFERENCE.0;
            places[row] += if is_dummy { roles[row] } else { 0 } * stride;
            values[row] = if is_dummy { values[row] } else { 0.0 };
            n_empty += u32::from(roles[row] == Role::EMPTY.0);
        }
        strays == 0 && n_empty == 0
    }

    /// Whether a level had no training rows.
    pub(crate) fn is_empty(&self, level: usize) -> bool {
        self.roles.get(level) == Some(&Role::EMPTY)
    }

    pub(crate) fn reference(&self) -> Option<usize> {
        self.roles.iter().position(|&role| role == Role::REFERENCE)
    }

    /// The levels that had no training rows.
    pub(crate) fn empty(&self) -> Vec<u32> {
        (0..)
            .zip(&self.roles)
            .filter(|(_, role)| **role == Role::EMPTY)
            .map(|pair| pair.0)
            .collect()
    }
}

impl Multiplier {
    pub(super) fn width(&self) -> usize {
        match self {
            Self::Numbers(columns) => columns.len(),
            Self::Dummies(dummies) => dummies.levels.len(),
        }
    }
}

impl Product {
    /// Saturates, so that the size of a damaged one can be checked.
    pub(super) fn width(&self) -> usize {
        self.0.iter().fold(1, |width, multiplier| width.saturating_mul(multiplier.width()))
    }

    /// The table's columns, if it holds them as they are.
    pub(super) fn plain_columns(&self) -> Option<Range<usize>> {
        match &self.0[..] {
            [Multiplier::Numbers(columns)] => Some(columns.clone()),
            _ => None,
        }
    }

    pub(crate) fn factors(&self) -> impl Iterator<Item = &Dummies> {
        self.0.iter().filter_map(|multiplier| match multiplier {
            Multiplier::Dummies(dummies) => Some(dummies),
            Multiplier::Numbers(_) => None,
        })
    }

    pub(super) fn has_factor(&self) -> bool {
        self.factors().next().is_some()
    }

    /// How far each entry that a training row has here lies from the first.
    pub(super) fn entry_steps(&self) -> Vec<usize> {
        let mut steps = vec![0];
        let mut stride = 1;
        for multiplier in &self.0 {
            if let Multiplier::Numbers(columns) = multiplier {
                let along =
                    |position: usize| steps.iter().map(move |step| step + position * stride);
                steps = (0..columns.len()).flat_map(along).collect();
            }
            stride *= multiplier.width();
        }
        steps
    }

    /// Each multiplier, with its position in the product's column `index`.
    pub(super) fn positions(&self, mut index: usize) -> impl Iterator<Item = (&Multiplier, usize)> {
        self.0.iter().map(move |multiplier| {
            let position = index % multiplier.width();
            index /= multiplier.width();
            (multiplier, position)
        })
    }

    /// Appends the entries of a checked `row`, numbered from `start` and rising. Returns whether an
    /// average stood in for a level with no training rows.
    #[inline]
    pub(super) fn append(&self, row: &[f64], start: u32, entries: &mut Entries) -> bool {
        if let [Multiplier::Dummies(dummies)] = &self.0[..]
            && let Some(position) = dummies.roles[row[dummies.column] as usize].position()
        {
            entries.push(start + position, 1.0);
            return false;
        }
        self.append_any(row, start, entries)
    }

    fn append_any(&self, row: &[f64], start: u32, entries: &mut Entries) -> bool {
        let first = entries.columns.len();
        let mut stride = 1;
        let mut is_averaged = false;
        entries.push(start, 1.0);
        for multiplier in &self.0 {
            match multiplier {
                Multiplier::Numbers(columns) => {
                    entries.spread(first, stride, &row[columns.clone()])
                }
                Multiplier::Dummies(dummies) => match dummies.roles[row[dummies.column] as usize] {
                    Role::REFERENCE => entries.truncate(first),
                    Role::EMPTY => {
                        entries.spread(first, stride, &dummies.shares);
                        is_averaged = true;
                    }
                    Role(position) => {
                        entries.columns[first..].iter_mut().for_each(|at| *at += position * stride);
                    }
                },
            }
            stride = stride.saturating_mul(multiplier.width() as u32);
        }
        is_averaged
    }
}

impl Entries {
    #[inline(always)]
    pub(crate) fn push(&mut self, column: u32, value: f64) {
        self.columns.push(column);
        self.values.push(value);
    }

    #[inline]
    pub(crate) fn truncate(&mut self, len: usize) {
        self.columns.truncate(len);
        self.values.truncate(len);
    }

    /// Replaces the entries from `first` on by their multiples, each set `stride` columns after the last.
    fn spread(&mut self, first: usize, stride: u32, factors: &[f64]) {
        let Some((leading, rest)) = factors.split_first() else { return self.truncate(first) };
        let end = self.columns.len();
        for (factor, position) in rest.iter().zip(1..) {
            for entry in first..end {
                self.push(self.columns[entry] + position * stride, self.values[entry] * factor);
            }
        }
        self.values[first..end].iter_mut().for_each(|value| *value *= leading);
    }
}
