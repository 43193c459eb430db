//! Tests of a model's own terms: each removed in turn, and each added in order.

use serde::Serialize;

use super::anova::AnovaRow;
use super::combinations::nonzeros;
use super::model::{Analysis, Fitness, Kind};
use super::uncertainty::{Test, Weights};
use crate::algebra::{Part, Term, Terms};
use crate::linear::models::inputs::Frame;
use crate::linear::models::options::Covariance;
use crate::linear::solvers::restricted::Restriction;
use crate::{Control, Dataset, Result};

/// The test of one term's coefficients.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TermTest {
    /// As the formula names it.
    pub term: String,
    /// That they are all zero.
    pub test: Test,
    /// How much the deviance rises without them.
    pub deviance: f64,
    /// How much AIC does; NaN if the model has none.
    pub aic_change: f64,
}

/// A term with more columns than this is quicker to refit without than to hold at zero.
const MAX_RESTRICTED: usize = 200;

impl Analysis<'_> {
    /// Tests the removal of each term that no interaction holds, as R's `drop1` does. `data` must be
    /// the training data. With no formula, each column is a term.
    pub fn drop1(self, data: &Dataset<'_>) -> Result<Vec<TermTest>> {
        self.drop1_with(data, &Control::new())
    }

    /// As [`Self::drop1`], with progress and cancellation.
    pub fn drop1_with(self, data: &Dataset<'_>, control: &Control) -> Result<Vec<TermTest>> {
        self.check_tests("drop1")?;
        self.with_training("drop1", data, control, |frame| {
            let spans = self.predictor().design.spans(frame.terms);
            let dropped = droppable(&frame.terms.terms);
            let columns: Vec<Vec<usize>> =
                dropped.iter().map(|&term| self.estimated(spans[term].clone())).collect();
            let shortcuts = self.without_refits(frame, &columns, control)?;
            let own = self.fitness();
            let log_likelihood = self.log_likelihood(frame)?;
            let test = |((&term, columns), shortcut): ((&usize, &Vec<usize>), Option<Fitness>)| {
                control.check()?;
                let smaller = shortcut.map_or_else(
                    || {
                        let mut others = frame.terms.clone();
                        others.terms.remove(term);
                        self.refit(frame, &others, control)
                    },
                    Ok,
                )?;
                let mut test = self.by_deviance(smaller, own);
                if self.predictor().covariance != Covariance::Classical {
                    // If an aliased column takes the term's place, its own coefficients do not test it.
                    test.statistic = f64::NAN;
                    if test.df == columns.len() * self.n_equations() {
                        test = self.are_zero(&self.each_of(columns), control)?;
                    }
                }
                let loss = log_likelihood(own.deviance) - log_likelihood(smaller.deviance);
                Ok(TermTest {
                    term: frame.terms.terms[term].label.clone(),
                    test,
                    deviance: (smaller.deviance - own.deviance).max(0.0),
                    aic_change: 2.0 * (loss - test.df as f64),
                })
            };
            dropped.iter().zip(&columns).zip(shortcuts).map(test).collect()
        })
    }

    /// The fit without each set of `columns`, where that follows from this one.
    fn without_refits(
        self,
        frame: Frame<'_>,
        columns: &[Vec<usize>],
        control: &Control,
    ) -> Result<Vec<Option<Fitness>>> {
        let (predictor, own) = (self.predictor(), self.fitness());
        let is_narrow = |columns: &Vec<usize>| columns.len() <= MAX_RESTRICTED;
        let risen = |columns: &[usize], rise: f64| {
            let n_estimates = own.n_estimates - columns.len();
            rise.is_finite().then_some(Fitness { deviance: own.deviance + rise, n_estimates })
        };
        let is_absorbed = predictor.uncertainties.iter().any(|one| one.levels.is_some());
        if !predictor.aliased.is_empty() || self.n_equations() > 1 || self.is_separated() {
            return Ok(vec![None; columns.len()]);
        } else if matches!(self.0, Kind::Linear(_)) && predictor.covariance == Covariance::Classical
        {
            // Wald's test is then the F test.
            let (uncertainty, dispersion) =
                (predictor.for_tests()?, self.dispersion().unwrap_or(1.0));
            let without = |columns: &Vec<usize>| {
                if !is_narrow(columns) {
                    return Ok(None);
                }
                let sums = self.each_of(columns);
                let values: Vec<f64> = sums.iter().map(|sum| self.value_of(sum)).collect();
                Ok(risen(columns, dispersion * uncertainty.wald(&sums, &values, control)?))
            };
            return columns.iter().map(without).collect();
        } else if is_absorbed {
            return Ok(vec![None; columns.len()]);
        }
        self.with_neighbourhood(frame, control, |around| {
            let restrict = |(term, columns): (usize, &Vec<usize>)| {
                Some((term, is_narrow(columns).then(|| Restriction::to_zero(around, columns))??))
            };
            let (terms, restrictions): (Vec<_>, Vec<_>) =
                columns.iter().enumerate().filter_map(restrict).unzip();
            let (least_loss, mut found) = (around.least_loss()?, vec![None; columns.len()]);
            for (term, minimum) in terms.into_iter().zip(around.minimise(&restrictions)?) {
                found[term] =
                    minimum.and_then(|one| risen(&columns[term], 2.0 * (one.loss - least_loss)));
            }
            Ok(found)
        })
    }

    /// Tests each term against those before it, as R's `anova` of one model does. The last row's
    /// residuals are the model's. `data` must be the training data.
    pub fn sequential_anova(self, data: &Dataset<'_>) -> Result<Vec<AnovaRow>> {
        self.sequential_anova_with(data, &Control::new())
    }

    /// As [`Self::sequential_anova`], with progress and cancellation.
    pub fn sequential_anova_with(
        self,
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Vec<AnovaRow>> {
        self.check_tests("anova")?;
        self.with_training("anova", data, control, |frame| {
            let predictor = self.predictor();
            let is_classical = predictor.covariance == Covariance::Classical;
            let is_absorbed = predictor.uncertainties.iter().any(|one| one.levels.is_some());
            let is_linear = matches!(self.0, Kind::Linear(_));
            let has_effects = (is_linear || !is_classical) && !is_absorbed;
            let effects = has_effects.then(|| self.effects(frame, control)).transpose()?;
            // From the last term back, each is removed in its turn.
            let (mut larger, mut rows) = (self.fitness(), Vec::new());
            for (index, term) in frame.terms.terms.iter().enumerate().rev() {
                let own = effects.as_ref().map(|effects| &effects[index]);
                let smaller = if let Some(own) = own.filter(|_| is_linear) {
                    let squares: f64 = own.iter().map(|sum| self.value_of(sum).powi(2)).sum();
                    let n_estimates = larger.n_estimates.saturating_sub(own.len());
                    Fitness { deviance: larger.deviance + squares, n_estimates }
                } else {
                    let earlier =
                        Terms { terms: frame.terms.terms[..index].to_vec(), ..*frame.terms };
                    self.refit(frame, &earlier, control)?
                };
                let mut test = self.by_deviance(smaller, larger);
                if !is_classical {
                    test.statistic = f64::NAN;
                    test = own.map_or(Ok(test), |own| self.are_zero(own, control))?;
                }
                rows.push(self.row(term.label.clone(), Some((smaller, test)), larger));
                larger = smaller;
            }
            rows.reverse();
            Ok(rows)
        })
    }

    /// For each term, the fit's coordinates along its columns once those are made orthogonal to all
    /// earlier ones: R's `effects`. They are zero if the term adds nothing to those before it.
    fn effects(self, frame: Frame<'_>, control: &Control) -> Result<Vec<Vec<Weights>>> {
        let design = &self.predictor().design;
        let triangle = self.working(frame, control)?.factorise()?.triangle;
        let effect = |(at, equation): (usize, usize)| {
            let mut weights = vec![0.0; design.width() * (equation + 1)];
            for (later, &column) in triangle.kept.iter().enumerate().skip(at) {
                weights[equation * design.width() + column] = triangle.root()[(later, at)];
            }
            nonzeros(&weights)
        };
        let of_term = |span: std::ops::Range<usize>| {
            let own = (0..triangle.kept.len()).filter(|&at| span.contains(&triangle.kept[at]));
            own.flat_map(|at| (0..self.n_equations()).map(move |equation| (at, equation)))
                .map(effect)
                .collect()
        };
        Ok(design.spans(frame.terms).into_iter().map(of_term).collect())
    }
}

/// The positions of the terms whose variables are not all in a larger one.
fn droppable(terms: &[Term]) -> Vec<usize> {
    let variable = |part: &Part| match part {
        Part::Numbers(columns) => columns.start,
        Part::Factor { column, .. } => *column,
    };
    let variables: Vec<Vec<usize>> =
        terms.iter().map(|term| term.parts.iter().map(variable).collect()).collect();
    let interactions: Vec<&Vec<usize>> = variables.iter().filter(|term| term.len() > 1).collect();
    let is_held = |term: &Vec<usize>| {
        interactions
            .iter()
            .any(|other| other.len() > term.len() && term.iter().all(|one| other.contains(one)))
    };
    (0..terms.len()).filter(|&index| !is_held(&variables[index])).collect()
}
