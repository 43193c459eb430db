//! A fit as weighted least squares, which it is at its last step.

use super::model::{Analysis, Kind};
use crate::algebra::{DesignMatrix, Factor};
use crate::linear::families::Response;
use crate::linear::models::inputs::Frame;
use crate::linear::models::options::Options;
use crate::linear::models::predictor::LinearPredictor;
use crate::linear::solvers::likelihood::Likelihood;
use crate::linear::solvers::problem::Problem;
use crate::linear::solvers::restricted::Neighbourhood;
use crate::numeric::add_scaled;
use crate::{Control, Dataset, Result};

pub(super) struct Working<'a> {
    predictor: &'a LinearPredictor,
    frame: Frame<'a>,
    control: &'a Control,
    /// For each row; of two classes, the log odds of the one that is modelled. Empty for more.
    pub(super) predictors: Vec<f64>,
    /// Each row's weight times its information. A multinomial fit has a matrix of that for each row,
    /// so it gets the rows' own weights.
    pub(super) weights: Vec<f64>,
}

impl Working<'_> {
    pub(super) fn problem(&self) -> Result<Problem<'_>> {
        let (design, weights) = (self.predictor.design.clone(), Some(&self.weights[..]));
        let mut problem =
            Problem::with_design(self.frame, design, weights, Options::PLAIN, self.control)?;
        // Separated rows may have no weight left, but they were fitted.
        problem.n_rows = self.predictor.n_rows;
        problem.solution = self.predictor.solution;
        Ok(problem)
    }

    pub(super) fn factorise(&self) -> Result<Factor> {
        self.problem()?.rows(&|_| 0.0).factorise(&vec![0.0; self.predictor.design.width()])
    }
}

impl<'a> Analysis<'a> {
    fn matrix<'b>(self, frame: Frame<'b>, control: &'b Control) -> Result<DesignMatrix<'b>>
    where
        'a: 'b,
    {
        DesignMatrix::new(
            &self.predictor().design,
            &frame.data.features,
            &frame.data.schema,
            control,
        )
    }

    /// Of the first equation.
    fn scaled_coefficients(self) -> Vec<f64> {
        (0..self.predictor().design.width()).map(|column| self.scaled(column)).collect()
    }

    /// Of two classes, 1 for the one that is modelled.
    pub(super) fn targets(self, data: &Dataset<'_>) -> Result<Vec<f64>> {
        let Kind::Logistic(model) = self.0 else {
            return Ok(data.values("a regression")?.to_vec());
        };
        let is_modelled = |&code: &u32| f64::from(Some(code as usize) != model.report.reference);
        Ok(data.codes("a logistic regression")?.iter().map(is_modelled).collect())
    }

    pub(super) fn working<'b>(self, frame: Frame<'b>, control: &'b Control) -> Result<Working<'b>>
    where
        'a: 'b,
    {
        let mut weights =
            self.weights(frame.data)?.unwrap_or_else(|| vec![1.0; frame.data.n_rows()]);
        let mut predictors = Vec::new();
        if self.n_equations() == 1 {
            let (coefficients, law) = (self.scaled_coefficients(), self.law());
            let found = self.matrix(frame, control)?.map_rows(1, |block, spare, outputs| {
                block.multiply(&coefficients, 1, spare);
                outputs.copy_from_slice(spare);
            })?;
            predictors = found.into_raw_vec_and_offset().0;
            add_scaled(&mut predictors, 1.0, frame.offsets.unwrap_or(&[]));
            let live = weights.iter_mut().zip(&predictors).filter(|(weight, _)| **weight > 0.0);
            live.for_each(|(weight, &predictor)| *weight *= law.information(predictor));
        }
        Ok(Working { predictor: self.predictor(), frame, control, predictors, weights })
    }

    /// For a fit with one equation.
    pub(super) fn with_neighbourhood<T>(
        self,
        frame: Frame<'_>,
        control: &Control,
        explore: impl FnOnce(&Neighbourhood<'_>) -> Result<T>,
    ) -> Result<T> {
        let whitener = self.working(frame, control)?.factorise()?.whitener;
        let response = Response::new(self.law(), self.targets(frame.data)?);
        let weights = self.weights(frame.data)?;
        let (matrix, weights) = (self.matrix(frame, control)?, weights.as_deref());
        explore(&Neighbourhood {
            likelihood: Likelihood { matrix, response: &response, weights, offsets: frame.offsets },
            shape: response.shape(weights, control)?,
            centre: &self.scaled_coefficients(),
            whitener: &whitener,
            unit: self.dispersion().unwrap_or(1.0),
        })
    }
}
