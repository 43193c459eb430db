//! A copy of wide dense columns in 16 bits. The check of every gradient is bound by the speed of
//! memory, and this clears most of them from a quarter of the bytes.

use ndarray::Array2;

use crate::algebra::cells;
use crate::numeric::{dot, normaliser};
use crate::runtime::parallel;

/// Fewer cells stay in the cache as they are.
const MIN_CELLS: usize = 1 << 20;
/// With more rows, rounding is so much of a sum that few columns are cleared.
const MAX_ROWS: usize = 20_000;

pub(super) struct Screen {
    /// The high halves of 32-bit floats, column after column.
    halves: Vec<u16>,
    /// For each column, the most that its product with a vector of length 1 can be out by.
    errors: Vec<f64>,
}

/// A vector to multiply columns by.
pub(super) struct Probe {
    values: Vec<f32>,
    /// What they were divided by, to be in range.
    unit: f64,
    length: f64,
}

impl Probe {
    pub(super) fn new(values: &[f64]) -> Self {
        let scale = normaliser(values);
        let scaled: Vec<f64> = values.iter().map(|value| value * scale).collect();
        let length = dot(&scaled, &scaled).sqrt() / scale;
        Self {
            values: scaled.iter().map(|&value| value as f32).collect(),
            unit: 1.0 / scale,
            length,
        }
    }
}

impl Screen {
    /// `dense` has a row for each column. `None` where a screen would not pay.
    pub(super) fn new(dense: &Array2<f64>) -> Option<Self> {
        let (width, n_rows) = dense.dim();
        if dense.len() < MIN_CELLS || n_rows > MAX_ROWS.min(width) {
            return None;
        }
        // Rounding to 8 bits, and then that of each operation in a sum of 24-bit floats.
        let relative = 2f64.powi(-8) + (n_rows + 4) as f64 * 2f64.powi(-23);
        let mut halves = vec![0; dense.len()];
        let round = |(halves, column): (&mut [u16], &[f64])| {
            for (half, &value) in halves.iter_mut().zip(column) {
                *half = ((value as f32).to_bits().wrapping_add(0x8000) >> 16) as u16;
            }
            // The last term covers all that underflows.
            relative * dot(column, column).sqrt() + 1e-30
        };
        let columns = halves.chunks_mut(n_rows).zip(cells(dense).chunks(n_rows));
        let errors = parallel::map_groups(columns, 64, |column| Ok(round(column))).ok()?;
        Some(Self { halves, errors })
    }

    /// The column's product with `probe`, roughly, if its size is sure to be below `limit`.
    #[inline(always)]
    pub(super) fn clear(&self, column: usize, probe: &Probe, limit: f64) -> Option<f64> {
        let n_rows = probe.values.len();
        let widen = |half: u16| f32::from_bits(u32::from(half) << 16);
        let (halves, last_halves) = self.halves[column * n_rows..][..n_rows].as_chunks::<32>();
        let (values, last_values) = probe.values.as_chunks::<32>();
        let mut sums = [0.0f32; 32];
        for (halves, values) in halves.iter().zip(values) {
            (0..32).for_each(|at| sums[at] += widen(halves[at]) * values[at]);
        }
        for ((sum, &half), value) in sums.iter_mut().zip(last_halves).zip(last_values) {
            *sum += widen(half) * value;
        }
        let eights: [f32; 8] =
            std::array::from_fn(|at| (sums[at] + sums[at + 8]) + (sums[at + 16] + sums[at + 24]));
        let product = f64::from(eights.iter().sum::<f32>()) * probe.unit;
        // An overflow makes this false too.
        (product.abs() + self.errors[column] * probe.length < limit).then_some(product)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::Stream;

    #[test]
    fn it_clears_only_what_is_below_the_limit_and_most_of_what_is_well_below() {
        let mut stream = Stream::new(0);
        let size = |column: usize| [1.0, 1e-42, 1e42, 1e-3][column % 4];
        let dense = Array2::from_shape_fn((12_000, 101), |(column, _)| {
            (stream.unit() - 0.3) * size(column)
        });
        let values: Vec<f64> = (0..101).map(|_| (stream.unit() - 0.3) * 1e60).collect();
        let (screen, probe) = (Screen::new(&dense).unwrap(), Probe::new(&values));
        let mut n_cleared = 0;
        for (column, cells) in cells(&dense).chunks(101).enumerate() {
            let exact = dot(cells, &values).abs();
            assert_eq!(screen.clear(column, &probe, exact), None);
            n_cleared += usize::from(screen.clear(column, &probe, 1.1 * exact).is_some());
        }
        // The columns that 32 bits cannot hold are never cleared.
        assert!((5_500..=6_000).contains(&n_cleared), "{n_cleared}");
    }
}
