//! Reads a column's bins from the panels, for a table that does not also hold them by column.

use super::panel::{Panel, PanelRows, RowLayout};
use super::part::ColumnBins;

/// Where a dense column is in the rows of a panel.
#[derive(Clone)]
pub(super) struct Place {
    panel: usize,
    byte: usize,
    /// For each value of that byte, which other columns may share.
    bins: [u8; 256],
}

impl Place {
    /// By binned column. A sparse or a constant one has none.
    pub(super) fn of_columns(panels: &[Panel], n_columns: usize) -> Vec<Option<Self>> {
        let mut places = vec![None; n_columns];
        for (panel, own) in panels.iter().enumerate() {
            let PanelRows::Dense(rows) = &own.rows else { continue };
            let layout = RowLayout::new(rows.bytes.len());
            for (index, sharers) in rows.bytes.iter().enumerate() {
                let mut unit = 1;
                for span in &own.spans[sharers.clone()] {
                    let bins = std::array::from_fn(|value| (value / unit % span.n_bins()) as u8);
                    places[span.index as usize] =
                        Some(Self { panel, byte: layout.offset(index), bins });
                    unit *= span.n_bins();
                }
            }
        }
        places
    }

    /// Writes the bins of some `rows` of the part that begins at position `first`.
    pub(super) fn read(&self, panels: &[Panel], first: usize, rows: &[u16], bins: &mut ColumnBins) {
        let PanelRows::Dense(own) = &panels[self.panel].rows else {
            unreachable!("it has a place")
        };
        let words = &own.words.cells[own.words.start + first * own.words.stride..];
        let (bytes, width) =
            (&bytemuck::cast_slice::<u64, u8>(words)[self.byte..], 8 * own.words.stride);
        for row in rows.iter().map(|&row| usize::from(row)) {
            bins[row] = self.bins[usize::from(bytes[row * width])];
        }
    }
}
