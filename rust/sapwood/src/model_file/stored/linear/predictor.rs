//! The part that the three linear models share.

use serde::{Deserialize, Serialize};

use crate::algebra::Occupied;
use crate::data::Fingerprint;
use crate::error::sound;
use crate::linear::{
    Covariance, Inputs, LevelVariances, LinearPredictor, Nonzeros, Options, Path, PathStep,
    Reliability, Sketch, Solution, Uncertainty,
};
use crate::model_file::stored::design::StoredDesign;
use crate::model_file::stored::formula::StoredFormula;
use crate::model_file::stored::imputer::StoredImputer;
use crate::model_file::stored::{Array, Matrix, restore_all};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredPredictor<'a> {
    #[serde(borrow)]
    pub(crate) imputer: Option<StoredImputer<'a>>,
    pub(crate) formula: Option<StoredFormula<'a>>,
    pub(crate) fingerprint: Option<Fingerprint>,
    pub(crate) design: StoredDesign<'a>,
    pub(crate) coefficients: Matrix<'a>,
    pub(crate) offset_sign: f64,
    pub(crate) aliased: Vec<usize>,
    pub(crate) n_rows: usize,
    pub(crate) solution: Solution,
    pub(crate) uncertainties: Vec<StoredUncertainty<'a>>,
    pub(crate) l1: f64,
    pub(crate) path: Vec<StoredStep<'a>>,
    /// `None` in a file that does not record them.
    #[serde(default)]
    pub(crate) details: Option<StoredDetails<'a>>,
}

/// What tests, summaries and empty cells need beyond the coefficients.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDetails<'a> {
    covariance: Covariance,
    l2: f64,
    total_weight: Option<f64>,
    has_groups: bool,
    is_imputed: bool,
    /// Of the path.
    #[serde(borrow)]
    spreads: Array<'a, f64>,
    sketch: Option<(Array<'a, u32>, Matrix<'a>)>,
    /// For each interaction with empty cells: its first column, and the cells that had rows.
    occupied: Vec<(usize, Vec<u64>)>,
    in_empty_cells: Option<Matrix<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredUncertainty<'a> {
    #[serde(borrow)]
    pub(crate) root: Matrix<'a>,
    pub(crate) unit: f64,
    pub(crate) df: f64,
    /// The first column, the variances, and whether they are independent.
    #[serde(default)]
    pub(crate) levels: Option<(usize, Array<'a, f64>, bool)>,
    /// The variance, share and degrees of freedom of each.
    #[serde(default)]
    pub(crate) reliabilities: Array<'a, f64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredStep<'a> {
    step: PathStep,
    #[serde(borrow)]
    places: Array<'a, u32>,
    values: Array<'a, f64>,
}

impl<'a> StoredPredictor<'a> {
    pub(super) fn new(predictor: &'a LinearPredictor) -> Self {
        let step = |(step, nonzeros): (&PathStep, &'a Nonzeros)| StoredStep {
            step: step.clone(),
            places: Array::from(&nonzeros.places),
            values: Array::from(&nonzeros.values),
        };
        let steps =
            predictor.path.iter().flat_map(|path| path.steps.iter().zip(&path.coefficients));
        Self {
            imputer: predictor.inputs.imputer.as_ref().map(StoredImputer::new),
            formula: predictor.inputs.formula.as_ref().map(StoredFormula::new),
            fingerprint: predictor.fingerprint,
            design: StoredDesign::new(&predictor.design),
            coefficients: Matrix::from(&predictor.coefficients),
            offset_sign: predictor.offset_sign,
            aliased: predictor.aliased.clone(),
            n_rows: predictor.n_rows,
            solution: predictor.solution,
            uncertainties: predictor.uncertainties.iter().map(StoredUncertainty::new).collect(),
            l1: predictor.l1,
            path: steps.map(step).collect(),
            details: Some(StoredDetails::new(predictor)),
        }
    }

    /// The `options` stand in for details that a file lacks.
    pub(super) fn restore(self, schema: Schema, options: Options<'_>) -> Result<LinearPredictor> {
        let (imputer, schema) = StoredImputer::restore(self.imputer, schema)?;
        let indicated = imputer.as_ref().map_or(&[][..], |imputer| imputer.indicated());
        let formula =
            self.formula.map(|formula| formula.restore(&schema, indicated)).transpose()?;
        let schema = formula.as_ref().map_or(schema, |formula| formula.schema().clone());
        let step = |one: StoredStep<'_>| {
            Ok((
                one.step,
                Nonzeros { places: one.places.restore()?, values: one.values.restore()? },
            ))
        };
        let (steps, coefficients): (Vec<_>, _) = restore_all(self.path, step)?.into_iter().unzip();
        let mut predictor = LinearPredictor {
            inputs: Inputs { imputer, formula, ..Inputs::default() },
            fingerprint: self.fingerprint,
            design: self.design.restore(&schema)?,
            schema,
            coefficients: self.coefficients.restore()?,
            offset_sign: self.offset_sign,
            aliased: self.aliased,
            n_rows: self.n_rows,
            solution: self.solution,
            uncertainties: restore_all(self.uncertainties, StoredUncertainty::restore)?,
            l1: self.l1,
            path: (!steps.is_empty()).then_some(Path { steps, coefficients, spreads: Vec::new() }),
            sketch: None,
            in_empty_cells: None,
            total_weight: None,
            has_groups: false,
            is_imputed: false,
            covariance: match options.covariance {
                Covariance::Auto => Covariance::Classical,
                given => given,
            },
            l2: options.l2.fixed(),
        };
        self.details.map(|details| details.restore(&mut predictor)).transpose()?;
        Ok(predictor)
    }
}

impl<'a> StoredDetails<'a> {
    fn new(predictor: &'a LinearPredictor) -> Self {
        let occupied = |one: &Occupied| (one.crossing.span.start, one.cells.clone());
        Self {
            covariance: predictor.covariance,
            l2: predictor.l2,
            total_weight: predictor.total_weight,
            has_groups: predictor.has_groups,
            is_imputed: predictor.is_imputed,
            spreads: predictor.path.as_ref().map_or(&[][..], Path::spreads).into(),
            sketch: predictor
                .sketch
                .as_ref()
                .map(|one| (Array::from(&one.columns), Matrix::from(&one.sums))),
            occupied: predictor.design.occupied.iter().map(occupied).collect(),
            in_empty_cells: predictor.in_empty_cells.as_ref().map(Matrix::from),
        }
    }

    fn restore(self, predictor: &mut LinearPredictor) -> Result<()> {
        predictor.covariance = self.covariance;
        predictor.l2 = self.l2;
        predictor.total_weight = self.total_weight;
        predictor.has_groups = self.has_groups;
        predictor.is_imputed = self.is_imputed;
        if let Some(path) = &mut predictor.path {
            path.spreads = self.spreads.restore()?;
        }
        if let Some((columns, sums)) = self.sketch {
            predictor.sketch = Some(Sketch { columns: columns.restore()?, sums: sums.restore()? });
        }
        predictor.in_empty_cells = self.in_empty_cells.map(Matrix::restore).transpose()?;
        let mut stored = self.occupied.into_iter().peekable();
        let occupied = |crossing: crate::algebra::Crossing| {
            let (_, cells) =
                stored.next_if(|one| one.0 == crossing.span.start && !crossing.span.is_empty())?;
            Some(Occupied { crossing, cells })
        };
        predictor.design.occupied = predictor.design.crossings().filter_map(occupied).collect();
        sound(stored.next().is_none(), "terms")
    }
}

impl<'a> StoredUncertainty<'a> {
    fn new(uncertainty: &'a Uncertainty) -> Self {
        let Uncertainty { root, levels, unit, df, reliabilities } = uncertainty;
        let numbers = reliabilities.iter().flat_map(|one| [one.variance, one.share, one.df]);
        Self {
            root: Matrix::from(root),
            unit: *unit,
            df: *df,
            levels: levels
                .as_ref()
                .map(|one| (one.start, Array::from(&one.variances), one.are_independent)),
            reliabilities: Vec::from_iter(numbers).into(),
        }
    }

    fn restore(self) -> Result<Uncertainty> {
        let mut uncertainty = Uncertainty::new(self.root.restore()?, self.unit, self.df);
        if let Some((start, variances, are_independent)) = self.levels {
            uncertainty.levels =
                Some(LevelVariances { start, variances: variances.restore()?, are_independent });
        }
        let reliability = |&[variance, share, df]: &[f64; 3]| Reliability { variance, share, df };
        uncertainty.reliabilities =
            self.reliabilities.restore()?.as_chunks().0.iter().map(reliability).collect();
        Ok(uncertainty)
    }
}
