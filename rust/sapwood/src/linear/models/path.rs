//! The fits along a falling sequence of penalties.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::algebra::{cells, cells_mut};

/// The fits along a falling sequence of penalties.
#[derive(Clone, Debug)]
pub struct Path {
    pub(crate) steps: Vec<PathStep>,
    /// For each step.
    pub(crate) coefficients: Vec<Nonzeros>,
    pub(crate) spreads: Vec<f64>,
}

/// One fit on a [`Path`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PathStep {
    /// The lasso penalty.
    pub l1: f64,
    /// The ridge penalty.
    #[serde(default)]
    pub l2: f64,
    /// The terms, apart from the intercept, that have a coefficient other than zero.
    pub n_nonzero: usize,
    /// The share of the null deviance that the fit explains.
    pub deviance_ratio: f64,
    /// The mean deviance of held-out rows, if the path was cross-validated.
    pub cv_error: Option<f64>,
    /// Its standard error, from the spread of the folds.
    pub cv_std_error: Option<f64>,
}

/// A row-major matrix without its zeros.
#[derive(Clone, Debug)]
pub(crate) struct Nonzeros {
    pub(crate) places: Vec<u32>,
    pub(crate) values: Vec<f64>,
}

impl Path {
    /// From the largest penalty down.
    pub fn steps(&self) -> &[PathStep] {
        &self.steps
    }

    /// If the penalties were per standard deviation: that of each term. Otherwise it is empty.
    pub fn spreads(&self) -> &[f64] {
        &self.spreads
    }

    pub(crate) fn fits(&self, (width, n_outputs): (usize, usize)) -> bool {
        let n_cells = width * n_outputs;
        let fit = |one: &Nonzeros| one.places.iter().all(|&place| (place as usize) < n_cells);
        self.steps.len() == self.coefficients.len()
            && self.coefficients.iter().all(fit)
            && [0, width].contains(&self.spreads.len())
    }
}

impl Nonzeros {
    pub(crate) fn new(matrix: &Array2<f64>) -> Self {
        let (places, values) =
            (0..).zip(cells(matrix).iter().copied()).filter(|pair| pair.1 != 0.0).unzip();
        Self { places, values }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.places.iter().zip(&self.values).map(|(&place, &value)| (place as usize, value))
    }

    pub(crate) fn expand(&self, shape: (usize, usize)) -> Array2<f64> {
        let mut matrix = Array2::zeros(shape);
        let cells = cells_mut(&mut matrix);
        self.iter().for_each(|(place, value)| cells[place] = value);
        matrix
    }
}
