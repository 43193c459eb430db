//! Turns a cut between two keys into a split that new rows can take.

use crate::ColumnKind;
use crate::splitting::{KeyKind, Missing};
use crate::training::RankedColumn;

/// What a split asks, as far as its node can tell.
#[derive(Clone, Copy)]
pub(super) enum Question {
    /// The threshold lies between these values, or these bounds if it tests for missing values.
    Values([f64; 2]),
    /// It lies between the values in these rows, which are yet to be read.
    Rows([i32; 2]),
    /// A threshold on the codes of ordered levels.
    Codes(f64),
    /// A threshold on positions in one of the tree's orders of levels.
    Positions { order: u8, cut: f64 },
    /// A list of levels, which is kept apart.
    Levels,
}

/// A split that has been applied to the samples.
#[derive(Clone, Copy)]
pub(super) struct AppliedSplit {
    pub(super) column: usize,
    pub(super) question: Question,
    pub(super) missing_left: bool,
    pub(super) heavier_left: bool,
    pub(super) n_left: usize,
    /// Of the node, in the tree's units.
    pub(super) impurity: f64,
}

/// The keys on either side of a cut.
#[derive(Clone, Copy)]
pub(super) enum Boundary {
    Between([i32; 2]),
    /// Every value goes left, and the missing ones right.
    AboveAll,
    /// Only the missing values go left.
    BelowAll,
}

impl Boundary {
    /// `rows` finds a row that has each of two keys.
    #[inline(always)]
    pub(super) fn question(
        self,
        kind: KeyKind,
        ranked: &RankedColumn,
        rows: impl FnOnce([i32; 2]) -> [i32; 2],
    ) -> Question {
        let halfway = match self {
            Self::Between([low, high]) => (f64::from(low) + f64::from(high)) / 2.0,
            Self::AboveAll => f64::INFINITY,
            Self::BelowAll => f64::NEG_INFINITY,
        };
        match (kind, self) {
            (KeyKind::NodeOrder, _) => Question::Levels,
            (KeyKind::TreeOrder(order), Self::Between(_)) => {
                Question::Positions { order, cut: halfway }
            }
            (KeyKind::TreeOrder(_), _) => Question::Positions { order: 0, cut: halfway },
            _ if ranked.kind == ColumnKind::Ordered => Question::Codes(halfway),
            (_, Self::Between(keys)) if ranked.values.is_empty() => Question::Rows(rows(keys)),
            (_, Self::Between([low, high])) => {
                Question::Values([ranked.values[low as usize], ranked.values[high as usize]])
            }
            _ => Question::Values([halfway; 2]),
        }
    }
}

/// The margin makes halves that are equal but for rounding count as equal, and those go left.
#[inline(always)]
pub(super) fn is_heavier(left_weight: f64, node_weight: f64) -> bool {
    left_weight >= (0.5 - 1e-12) * node_weight
}

/// Missing values that the node did not meet follow the heavier child.
#[inline(always)]
pub(super) fn missing_left(missing: Missing, heavier_left: bool) -> bool {
    match missing {
        Missing::Absent => heavier_left,
        Missing::Highest => false,
        Missing::Lowest => true,
    }
}
