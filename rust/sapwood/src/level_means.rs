//! The means of a category's levels, with each row's own target left out.
//!
//! A level with few rows has a mean that is mostly those rows' noise. Ordered by it, any such column
//! seems to predict, and takes the splits that belong to others. So the rows are cut into random
//! folds, and a row's mean comes from its level's rows in the other folds, shrunk towards the
//! overall mean.

pub(crate) const N_FOLDS: usize = 8;
/// That the levels differ, in standard errors. With less, their means are not used.
pub(crate) const MIN_EVIDENCE: f64 = 2.5;
/// Limits on the rows of the overall mean that are added to each level. The upper one keeps
/// the means apart.
const MIN_SHRINKAGE: f64 = 0.1;
const MAX_SHRINKAGE: f64 = 100.0;
/// With this ratio and so many rows, a level's rows may take its full mean, with no cross-fitting.
const MIN_SIGNAL_TO_NOISE: f64 = 4.0;
const MIN_RELIABLE_ROWS: f64 = 3.5;

/// One row's part in the means.
pub(crate) struct LevelRow {
    pub(crate) row: usize,
    pub(crate) level: usize,
    pub(crate) weight: f64,
    pub(crate) residual: f64,
}

/// A weighted sum of residuals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Total {
    pub(crate) weight: f64,
    pub(crate) sum: f64,
}

impl Total {
    fn add(&mut self, row: &LevelRow) {
        self.weight += row.weight;
        self.sum += row.weight * row.residual;
    }

    pub(crate) fn shrunk_mean(self, shrinkage: f64) -> f64 {
        self.sum / (self.weight + shrinkage)
    }
}

/// A one-way analysis of variance, by the method of moments.
pub(crate) struct Analysis {
    /// The variance within levels over that between them.
    pub(crate) shrinkage: f64,
    /// That the levels differ, in standard errors.
    pub(crate) evidence: f64,
}

impl Analysis {
    /// From the `totals` of the levels and the weighted `squares` of the residuals, for weights whose
    /// mean is 1 and residuals whose mean is 0.
    pub(crate) fn new(totals: &[Total], n_rows: f64, squares: f64) -> Self {
        let present = || totals.iter().filter(|total| total.weight > 0.0);
        let df_between = present().count() as f64 - 1.0;
        let df_within = n_rows - df_between - 1.0;
        let between: f64 = present().map(|total| total.sum * total.sum / total.weight).sum();
        if df_between < 1.0 || df_within < 1.0 || squares <= 0.0 {
            return Self { shrinkage: MAX_SHRINKAGE, evidence: 0.0 };
        }
        let within = (squares - between).max(0.0) / df_within;
        let concentration: f64 = present().map(|total| total.weight * total.weight).sum();
        let effects = (between - df_between * within) / (n_rows - concentration / n_rows);
        let shrinkage = if effects > 0.0 {
            (within / effects).clamp(MIN_SHRINKAGE, MAX_SHRINKAGE)
        } else {
            MAX_SHRINKAGE
        };
        let std_error = squares / (n_rows - 1.0) * (2.0 / df_between + 2.0 / df_within).sqrt();
        Self { shrinkage, evidence: (between / df_between - within) / std_error }
    }
}

pub(crate) struct LevelMeans {
    /// With weights whose mean is 1 and residuals whose mean is 0.
    pub(crate) rows: Vec<LevelRow>,
    /// By level.
    totals: Vec<Total>,
    shrinkage: f64,
    pub(crate) evidence: f64,
}

impl LevelMeans {
    pub(crate) fn new(mut rows: Vec<LevelRow>, n_levels: usize) -> Self {
        let n_rows = rows.len() as f64;
        let mut overall = Total::default();
        rows.iter().for_each(|one| overall.add(one));
        let mut totals = vec![Total::default(); n_levels];
        for one in &mut rows {
            one.weight = one.weight / overall.weight * n_rows;
            one.residual -= overall.sum / overall.weight;
            totals[one.level].add(one);
        }
        let squares: f64 = rows.iter().map(|one| one.weight * one.residual.powi(2)).sum();
        let Analysis { shrinkage, evidence } = Analysis::new(&totals, n_rows, squares);
        Self { rows, totals, shrinkage, evidence }
    }

    /// For new rows.
    pub(crate) fn mean(&self, level: usize) -> f64 {
        self.totals[level].shrunk_mean(self.shrinkage)
    }

    /// The mean of a level of this weight is nearly all signal, and leaks little.
    pub(crate) fn reliable_weight(&self) -> f64 {
        (MIN_SIGNAL_TO_NOISE * self.shrinkage).max(MIN_RELIABLE_ROWS)
    }

    /// For each row, its level's mean outside its fold, or the whole mean if the level weighs at
    /// least `whole_from`. `folds` are beside the rows.
    pub(crate) fn row_means(&self, folds: &[usize], whole_from: f64) -> Vec<f64> {
        let rows = || self.rows.iter().zip(folds);
        let mut by_fold = vec![[Total::default(); N_FOLDS]; self.totals.len()];
        rows().for_each(|(one, &fold)| by_fold[one.level][fold].add(one));
        let mean = |(one, &fold): (&LevelRow, &usize)| {
            let all = self.totals[one.level];
            if all.weight >= whole_from {
                return all.shrunk_mean(self.shrinkage);
            }
            let own = by_fold[one.level][fold];
            Total { weight: all.weight - own.weight, sum: all.sum - own.sum }
                .shrunk_mean(self.shrinkage)
        };
        rows().map(mean).collect()
    }
}
