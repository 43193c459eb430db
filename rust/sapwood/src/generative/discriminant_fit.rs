//! Fits LDA and QDA.

use ndarray::{Array2, s};

use super::discriminant::Spread;
use super::prevalence::Prevalence;
use super::scatter::{Scatter, within};
use super::{Covariance, Discriminant, DiscriminantParams};
use crate::algebra::{Design, MOST_INFLATION, Terms, Triangle, WeightedRows, product, view};
use crate::error::ensure;
use crate::{Control, Dataset, Error, Fit, Result};

/// A covariance is singular if the other terms leave less than this share of one's variance.
const SINGULAR: f64 = 1e-11;

impl Fit for DiscriminantParams {
    type Model = Discriminant;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Discriminant> {
        ensure!(
            (0.0..=1.0).contains(&self.shrinkage),
            Parameter,
            "shrinkage must be from 0 to 1, not {}",
            self.shrinkage
        );
        let (codes, weights) = (data.codes("discriminant analysis")?, data.weights.as_deref());
        let totals = data.check_classes(weights, "discriminant analysis")?;
        let prevalence = Prevalence::new(totals.clone(), self.priors.as_ref(), &data.schema)?;
        let design = Design::for_density(data, control)?;
        let class_of = |row: usize| f64::from(codes[row]);
        let rows = WeightedRows {
            data,
            design: &design,
            weights,
            target: &class_of,
            thinning: 1,
            control,
        };
        let n_groups = if self.covariance == Covariance::Pooled { 1 } else { totals.len() };
        let scatter = Scatter::new(&rows, &totals, n_groups)?;
        let spreads = Fitting { params: self, rows, scatter: &scatter }.spreads()?;
        let mut white_means = Array2::zeros((totals.len(), spreads[0].whitener.ncols()));
        for (class, mut white) in white_means.rows_mut().into_iter().enumerate() {
            white.assign(&scatter.means.row(class).dot(&spreads[class.min(n_groups - 1)].whitener));
        }
        let slopes = match self.covariance {
            Covariance::Pooled => {
                product(view(&spreads[0].whitener), view(&white_means).transpose())
            }
            Covariance::PerClass => Array2::zeros((design.width(), 0)),
        };
        Ok(Discriminant {
            params: self.clone(),
            schema: data.schema.clone(),
            design,
            prevalence,
            means: scatter.means,
            spreads,
            white_means,
            slopes,
        })
    }
}

struct Fitting<'a> {
    params: &'a DiscriminantParams,
    rows: WeightedRows<'a>,
    scatter: &'a Scatter,
}

impl Fitting<'_> {
    fn spreads(&self) -> Result<Vec<Spread>> {
        let Scatter { within, variances, noise, .. } = self.scatter;
        let varying: Vec<usize> =
            (0..noise.len()).filter(|&term| variances[term] > noise[term]).collect();
        let is_shrunk = self.params.shrinkage > 0.0;
        let (mut spreads, least_share) =
            (Vec::new(), if is_shrunk { 1e-14 } else { 1.0 / MOST_INFLATION });
        for (group, products) in within.iter().enumerate() {
            let covariance = self.covariance(group, products);
            let floor = |term: usize| {
                if varying.binary_search(&term).is_err() {
                    f64::INFINITY
                } else if is_shrunk {
                    0.0
                } else {
                    noise[term]
                }
            };
            match self.whiten(&covariance, floor, least_share)? {
                Ok((whitener, logs)) => {
                    spreads.push(self.spread(covariance, whitener, &varying, logs))
                }
                Err(term) if is_shrunk => return Err(self.singular(group, term)),
                Err(_) => return self.spreads_by_qr(),
            }
        }
        Ok(spreads)
    }

    /// For terms that are nearly or wholly redundant. QR finds those that others determine in every
    /// row, as least squares does, and the covariances are summed again in an orthonormal basis of the rest.
    fn spreads_by_qr(&self) -> Result<Vec<Spread>> {
        let WeightedRows { data, weights, control, .. } = self.rows;
        let design = Design::new(data, weights, &Terms::main_effects(&data.schema, true), control)?;
        let factor = WeightedRows { design: &design, target: &|_| 0.0, ..self.rows }
            .factorise(&vec![0.0; design.width()])?;
        let used: Vec<usize> = factor.triangle.kept[1..].iter().map(|term| term - 1).collect();
        if let Some(group) =
            self.scatter.divisors.iter().position(|&(_, most_rank)| most_rank < used.len())
        {
            return Err(self.singular(group, used[self.scatter.divisors[group].1]));
        }
        let basis = factor.whitener.slice(s![1.., 1..]).as_standard_layout().into_owned();
        let basis_logs: f64 =
            factor.triangle.diagonal().skip(1).map(|length| length.abs().ln()).sum();
        let noise = self.scatter.noise.dot(&basis.pow2());
        let turned =
            within(&self.rows, &self.scatter.means, self.scatter.within.len(), Some(&basis))?;
        let spread = |(group, products): (usize, &Array2<f64>)| {
            let whitened =
                self.whiten(&self.covariance(group, products), |axis| noise[axis], SINGULAR)?;
            let (whitener, logs) = whitened.map_err(|axis| self.singular(group, used[axis]))?;
            let covariance = self.covariance(group, &self.scatter.within[group]);
            Ok(self.spread(
                covariance,
                product(view(&basis), view(&whitener)),
                &used,
                logs + basis_logs,
            ))
        };
        turned.iter().enumerate().map(spread).collect()
    }

    fn covariance(&self, group: usize, products: &Array2<f64>) -> Array2<f64> {
        let (divisor, shrinkage) = (self.scatter.divisors[group].0, self.params.shrinkage);
        let mut covariance =
            products * if divisor > 0.0 { (1.0 - shrinkage) / divisor } else { 0.0 };
        if shrinkage > 0.0 {
            covariance.diag_mut().scaled_add(shrinkage, &self.scatter.variances);
        }
        covariance
    }

    /// The whitener and the log determinant of the root, over the terms whose floor is finite. Or
    /// else a term of which the others leave less than its floor, or `least_share` of its variance.
    fn whiten(
        &self,
        covariance: &Array2<f64>,
        floor: impl Fn(usize) -> f64,
        least_share: f64,
    ) -> Result<std::result::Result<(Array2<f64>, f64), usize>> {
        let least = |term: usize| floor(term) + least_share * covariance[[term, term]];
        let triangle =
            Triangle::cholesky(covariance, covariance.nrows(), least, self.rows.control)?;
        if let Some(term) = triangle.skipped().into_iter().find(|&term| floor(term).is_finite()) {
            return Ok(Err(term));
        }
        let whitener = triangle.whitener();
        let inflated = Triangle::inflated(&whitener, covariance.diag(), 1.0 / least_share);
        Ok(inflated.map_or(Ok((whitener, triangle.diagonal().map(f64::ln).sum())), Err))
    }

    fn spread(
        &self,
        covariance: Array2<f64>,
        whitener: Array2<f64>,
        used: &[usize],
        root_logs: f64,
    ) -> Spread {
        let scale_logs: f64 = used.iter().map(|&term| self.rows.design.scales[term].ln()).sum();
        Spread { covariance, whitener, log_determinant: 2.0 * (root_logs - scale_logs) }
    }

    fn singular(&self, group: usize, term: usize) -> Error {
        let (schema, scatter) = (&self.rows.data.schema, self.scatter);
        let (whose, place) = match self.params.covariance {
            Covariance::Pooled => ("the pooled covariance".to_owned(), "within every class"),
            Covariance::PerClass => (
                format!("the covariance of class {}", schema.classes[group].quoted()),
                "in that class",
            ),
        };
        let is_constant =
            scatter.within[group][[term, term]] <= scatter.noise[term] * scatter.divisors[group].0;
        let fault = if is_constant {
            "constant"
        } else {
            "determined by other columns (as when there are too few rows)"
        };
        let name = &self.rows.design.names(schema)[term];
        Error::Data(format!(
            "{whose} is singular: column '{name}' is {fault} {place}. Set shrinkage, such as shrinkage=0.1, or drop columns"
        ))
    }
}
