//! The columns that a node may split: those that the constraints allow and the draw picks.

use crate::runtime::random::{RowDraw, Stream};

/// With more columns, each is drawn by its own chance, which takes no time in a node.
const MAX_TO_SHUFFLE: usize = 4096;

pub(super) enum Candidates {
    All,
    /// Positions in the table, sorted.
    Listed(Vec<u32>),
    ByChance {
        draw: RowDraw,
        chance: f64,
    },
}

impl Candidates {
    /// Draws `n_drawn` of the `predictors`, or of the `allowed` ones if there is a constraint.
    pub(super) fn draw(
        predictors: &[u32],
        allowed: Option<Vec<u32>>,
        n_drawn: usize,
        seed: u64,
    ) -> Self {
        let mut columns = match allowed {
            Some(allowed) => allowed,
            None if n_drawn >= predictors.len() => return Self::All,
            None if predictors.len() > MAX_TO_SHUFFLE => {
                let chance = n_drawn as f64 / predictors.len() as f64;
                return Self::ByChance { draw: RowDraw::new(seed), chance };
            }
            None => predictors.to_vec(),
        };
        if n_drawn < columns.len() {
            let mut stream = Stream::short(seed);
            for place in 0..n_drawn {
                let picked = place + stream.below(columns.len() - place);
                columns.swap(place, picked);
            }
            columns.truncate(n_drawn);
            columns.sort_unstable();
        }
        Self::Listed(columns)
    }

    #[inline]
    pub(super) fn has(&self, column: usize) -> bool {
        match self {
            Self::All => true,
            Self::Listed(columns) => columns.binary_search(&(column as u32)).is_ok(),
            Self::ByChance { draw, chance } => draw.unit(column as u32) < *chance,
        }
    }
}
