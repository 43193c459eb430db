//! What every model with derived columns does with them.

use super::{Derivation, Derived};
use crate::{Control, Features, Result, Schema};

/// A model whose trees may split derived columns.
pub(crate) trait Deriving {
    fn derivation(&self) -> Option<&Derivation>;

    /// The user's columns, and then the derived ones.
    fn all_columns(&self) -> &Schema;

    fn own_columns(&self) -> &Schema {
        self.derivation().map_or(self.all_columns(), |own| &own.schema)
    }

    fn recipes(&self) -> &[Derived] {
        self.derivation().map_or(&[], |own| &own.derived)
    }

    /// Each derived column's position, and its sources.
    fn derived_sources(&self) -> impl Iterator<Item = (usize, &[usize])> {
        let sources = self.derivation().into_iter().flat_map(Derivation::sources);
        (self.own_columns().columns.len()..).zip(sources)
    }

    /// For each column, the one that it is a part of. A cross stands for itself.
    fn players(&self) -> Vec<usize> {
        let mut players: Vec<usize> = (0..self.all_columns().columns.len()).collect();
        for (column, sources) in self.derived_sources() {
            if let [source] = sources {
                players[column] = *source;
            }
        }
        players
    }

    /// By user's column, its own gain and an equal share of that of each column made from it.
    fn gains_by_source(&self, gains: &[f64]) -> Vec<f64> {
        let mut totals = gains[..self.own_columns().columns.len()].to_vec();
        for (column, sources) in self.derived_sources() {
            for &source in sources {
                totals[source] += gains[column] / sources.len() as f64;
            }
        }
        totals
    }

    /// Each derived column's share of all the `gains`.
    fn derived_shares(&self, gains: &[f64]) -> Vec<f64> {
        crate::numeric::shares(gains).split_off(self.own_columns().columns.len())
    }

    /// By user's column, how many of `columns` are it or are made from it.
    fn counts_by_source(&self, columns: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut counts = vec![0; self.all_columns().columns.len()];
        columns.for_each(|column| counts[column] += 1);
        for (column, sources) in self.derived_sources() {
            sources.iter().for_each(|&source| counts[source] += counts[column]);
        }
        counts.truncate(self.own_columns().columns.len());
        counts
    }

    /// Calls `work` with the table that the trees see.
    fn with_derived<T>(
        &self,
        x: &Features<'_>,
        control: &Control,
        work: impl FnOnce(&Features<'_>) -> Result<T>,
    ) -> Result<T> {
        match self.derivation().filter(|own| !own.derived.is_empty()) {
            Some(own) => work(&x.extended(&own.compute(x, control)?, &mut Vec::new())?),
            None => work(x),
        }
    }
}
