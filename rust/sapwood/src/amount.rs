//! How many columns or rows a tree or a node gets.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;

/// A number of columns or rows, given outright or relative to how many there are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Amount {
    /// The square root, rounded down.
    Sqrt,
    /// The logarithm to base 2, rounded down.
    Log2,
    /// Exactly this many.
    Count(usize),
    /// This share, rounded down, but at least one.
    Fraction(f64),
}

impl Amount {
    pub(crate) fn of(self, total: usize, name: &str) -> Result<usize> {
        let amount = match self {
            Self::Sqrt => total.isqrt(),
            Self::Log2 => total.ilog2() as usize,
            Self::Count(count) => {
                ensure!(count >= 1, Parameter, "{name} must be at least 1");
                count
            }
            Self::Fraction(share) => {
                ensure!(
                    share > 0.0 && share <= 1.0,
                    Parameter,
                    "{name} as a fraction must be in (0, 1], not {share}"
                );
                // The margin keeps 0.29 of 100 from rounding down to 28.
                (share * total as f64 * (1.0 + 1e-12)) as usize
            }
        };
        Ok(amount.max(1))
    }
}
