//! The binned columns that one tree may split.

use super::binning::{BinnedColumn, BinnedTable, ColumnBins, Panel};
use crate::InstructionSet;

/// The table that all trees share, and the orders of levels that belong to one run and output.
#[derive(Clone, Copy)]
pub(super) struct TreeBins<'a> {
    pub(super) tables: [&'a BinnedTable; 2],
    pub(super) set: InstructionSet,
}

/// A binned column, or a panel, in one of the two tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub(super) table: usize,
    pub(super) index: usize,
}

impl<'a> TreeBins<'a> {
    pub(super) fn column(self, address: Address) -> &'a BinnedColumn {
        &self.tables[address.table].columns[address.index]
    }

    pub(super) fn panel(self, address: Address) -> &'a Panel {
        &self.tables[address.table].panels[address.index]
    }

    pub(super) fn columns(self) -> impl Iterator<Item = Address> {
        let addresses = move |table: usize| {
            (0..self.tables[table].columns.len()).map(move |index| Address { table, index })
        };
        (0..self.tables.len()).flat_map(addresses)
    }

    pub(super) fn panels(self) -> impl Iterator<Item = Address> {
        let addresses = move |table: usize| {
            (0..self.tables[table].panels.len()).map(move |index| Address { table, index })
        };
        (0..self.tables.len()).flat_map(addresses)
    }

    /// `None` unless the column is held whole.
    pub(super) fn dense_bins(self, part: usize, column: Address) -> Option<&'a ColumnBins> {
        self.tables[column.table].dense_bins(part, column.index)
    }

    pub(super) fn bins<'b>(
        self,
        part: usize,
        column: Address,
        wanted: &[u16],
        scratch: &'b mut ColumnBins,
    ) -> &'b ColumnBins
    where
        'a: 'b,
    {
        self.tables[column.table].bins(part, column.index, wanted, scratch)
    }
}
