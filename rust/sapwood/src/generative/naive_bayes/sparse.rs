//! Sums a term for each column over a sparse row, in time that follows its stored entries.

/// A row starts from the sum for a row of zeros, and each stored entry replaces its column's term.
pub(super) struct SparseSum<Term> {
    /// Of a class, a column and a value.
    term: Term,
    /// By column and class: the term for a zero, or 0 in a direct column.
    at_zero: Vec<f64>,
    /// By class: the sum of `at_zero`.
    baseline: Vec<f64>,
    /// The columns whose term for a zero is too large to take back out. Some class hardly ever
    /// has a zero there, so they are few.
    direct: Vec<u32>,
}

/// Taking out a term of this size leaves an error of about 1e-12 in a log density.
const MAX_REMOVED: f64 = 1e4;

impl<Term: Fn(usize, usize, f64) -> f64> SparseSum<Term> {
    pub(super) fn new(n_classes: usize, n_columns: usize, term: Term) -> Self {
        let mut at_zero = vec![0.0; n_columns * n_classes];
        let mut baseline = vec![0.0; n_classes];
        let mut direct = Vec::new();
        for (column, terms) in at_zero.chunks_exact_mut(n_classes).enumerate() {
            terms.iter_mut().enumerate().for_each(|(class, cell)| *cell = term(class, column, 0.0));
            if terms.iter().any(|term| term.abs() > MAX_REMOVED) {
                terms.fill(0.0);
                direct.push(column as u32);
            }
            baseline.iter_mut().zip(terms).for_each(|(sum, term)| *sum += *term);
        }
        Self { term, at_zero, baseline, direct }
    }

    /// Adds the row's sum for each class to `outputs`.
    pub(super) fn add(&self, (columns, values): (&[u32], &[f64]), outputs: &mut [f64]) {
        let n_classes = outputs.len();
        let mut add_cell = |column: u32, value: f64| {
            let at_zero = &self.at_zero[column as usize * n_classes..];
            for (class, output) in outputs.iter_mut().enumerate() {
                *output += (self.term)(class, column as usize, value) - at_zero[class];
            }
        };
        columns.iter().zip(values).for_each(|(&column, &value)| add_cell(column, value));
        let absent = self.direct.iter().filter(|column| columns.binary_search(column).is_err());
        absent.for_each(|&column| add_cell(column, 0.0));
        outputs.iter_mut().zip(&self.baseline).for_each(|(output, sum)| *output += sum);
    }
}
