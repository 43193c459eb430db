//! The out-of-bag outputs of the training rows, in room that does not grow with the classes.

use ndarray::Array2;

use crate::Result;
use crate::model::first_maximum;
use crate::runtime::memory;

/// With more classes, most of a row's probabilities are zero.
const MAX_DENSE_OUTPUTS: usize = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outputs {
    pub(crate) n_outputs: usize,
    /// Row by row. A row that no tree left out has NaNs if dense, and otherwise no entries.
    pub(crate) values: Vec<f64>,
    /// Beside `values`; empty if dense.
    pub(crate) classes: Vec<u32>,
    /// How many entries each row has; empty if dense.
    pub(crate) sizes: Vec<u32>,
}

impl Outputs {
    pub(super) fn new(n_outputs: usize) -> Self {
        Self { n_outputs, ..Self::default() }
    }

    pub(super) fn push(&mut self, outputs: &[f64]) {
        if self.n_outputs <= MAX_DENSE_OUTPUTS {
            return self.values.extend(outputs);
        }
        let before = self.values.len();
        for (class, &share) in (0..).zip(outputs).filter(|&(_, &share)| share > 0.0) {
            self.classes.push(class);
            self.values.push(share);
        }
        self.sizes.push((self.values.len() - before) as u32);
    }

    pub(super) fn concatenate(parts: &[&Self]) -> Result<Self> {
        let n_values: usize = parts.iter().map(|part| part.values.len()).sum();
        memory::reserve(16.0 * n_values as f64, || "the out-of-bag results".to_owned())?;
        Ok(Self {
            n_outputs: parts[0].n_outputs,
            values: parts.iter().map(|part| &part.values[..]).collect::<Vec<_>>().concat(),
            classes: parts.iter().map(|part| &part.classes[..]).collect::<Vec<_>>().concat(),
            sizes: parts.iter().map(|part| &part.sizes[..]).collect::<Vec<_>>().concat(),
        })
    }

    fn n_rows(&self) -> usize {
        if self.sizes.is_empty() { self.values.len() / self.n_outputs } else { self.sizes.len() }
    }

    /// The range of each row's entries.
    fn ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
        (0..self.n_rows()).scan(0, |end, row| {
            let start = *end;
            *end += self.sizes.get(row).map_or(self.n_outputs, |&size| size as usize);
            Some(start..*end)
        })
    }

    fn output_of(&self, entry: usize) -> usize {
        self.classes.get(entry).map_or(entry % self.n_outputs, |&class| class as usize)
    }

    /// Each row that has outputs, with the first of the greatest: its place and its value.
    pub(super) fn maxima(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        self.ranges().enumerate().filter_map(|(row, range)| {
            let values = &self.values[range.clone()];
            values.first().filter(|value| !value.is_nan())?;
            let entry = range.start + first_maximum(values);
            Some((row, self.output_of(entry), self.values[entry]))
        })
    }

    pub(super) fn to_matrix(&self) -> Result<Array2<f64>> {
        let mut matrix = memory::matrix(self.n_rows(), self.n_outputs)?;
        for (mut row, range) in matrix.rows_mut().into_iter().zip(self.ranges()) {
            if range.is_empty() {
                row.fill(f64::NAN);
            }
            range.for_each(|entry| row[self.output_of(entry)] = self.values[entry]);
        }
        Ok(matrix)
    }

    pub(super) fn is_sound(&self) -> bool {
        if self.sizes.is_empty() {
            return self.classes.is_empty() && self.values.len().is_multiple_of(self.n_outputs);
        }
        self.sizes.iter().map(|&size| size as usize).sum::<usize>() == self.values.len()
            && self.classes.len() == self.values.len()
            && self.classes.iter().all(|&class| (class as usize) < self.n_outputs)
    }
}
