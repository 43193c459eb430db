//! Fits LDA and QDA.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use super::discriminant::Spread;
use super::prevalence::Prevalence;
use super::{Covariance, Discriminant, DiscriminantParams, divisor};
use crate::algebra::{
    CrossProducts, Design, Triangle, WeightedRows, add_product, cells, product, view,
};
use crate::error::ensure;
use crate::numeric::add_scaled;
use crate::{Control, Dataset, Error, Fit, Result};

/// A term is determined by the earlier ones if they leave less than this share of its variance.
const SINGULAR: f64 = 1e-10;

/// The sums that a fit needs, over the design's scaled terms.
struct Scatter {
    means: Array2<f64>,
    /// About the class means: one in all, or one for each class.
    within: Vec<Array2<f64>>,
    /// What each of those is divided by.
    divisors: Vec<f64>,
    /// About the overall mean.
    total: Array2<f64>,
    total_divisor: f64,
    /// The variance that rounding alone gives each term.
    noise: Vec<f64>,
}

impl Fit for DiscriminantParams {
    type Model = Discriminant;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Discriminant> {
        ensure!(
            (0.0..=1.0).contains(&self.shrinkage),
            Parameter,
            "shrinkage must be from 0 to 1, not {}",
            self.shrinkage
        );
        data.codes("discriminant analysis")?;
        let totals = data.check_classes(data.weights.as_deref(), "discriminant analysis")?;
        let prevalence = Prevalence::new(totals.clone(), self.priors.as_ref(), &data.schema)?;
        let design = Design::for_density(data, control)?;
        let scatter = Scatter::new(data, &design, &totals, self.covariance, control)?;
        let used = self.informative_terms(&scatter, control)?;
        let spread = |group| {
            self.spread(&scatter, group, &used, &design, control)?
                .map_err(|term| self.singular(data, &design, &scatter, group, term))
        };
        let spreads: Vec<Spread> = (0..scatter.within.len()).map(spread).collect::<Result<_>>()?;
        let mut white_means = Array2::zeros((totals.len(), used.len()));
        for (class, mut white) in white_means.rows_mut().into_iter().enumerate() {
            white.assign(
                &scatter.means.row(class).dot(&spreads[class.min(spreads.len() - 1)].whitener),
            );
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

impl Scatter {
    fn new(
        data: &Dataset<'_>,
        design: &Design,
        totals: &[f64],
        covariance: Covariance,
        control: &Control,
    ) -> Result<Self> {
        let (codes, n_classes, width) =
            (data.codes("discriminant analysis")?, totals.len(), design.width());
        let n_groups = if covariance == Covariance::Pooled { 1 } else { n_classes };
        CrossProducts::reserve(n_groups, width)?;
        crate::runtime::memory::reserve(100.0 * n_classes as f64 * width as f64, || {
            format!("{n_classes} classes by {width} terms")
        })?;
        let class_of = |row: usize| f64::from(codes[row]);
        let rows = WeightedRows {
            data,
            design,
            weights: data.weights.as_deref(),
            target: &class_of,
            thinning: 1,
            control,
        };
        let sums = |part: Range<usize>| {
            let mut sums = vec![0.0; n_classes * width];
            rows.for_each(part, |weight, terms, class| {
                add_scaled(&mut sums[class as usize * width..], weight, terms)
            })?;
            Ok(Array2::from_shape_vec((n_classes, width), sums).expect("the sizes agree"))
        };
        let weights = Array1::from(totals.to_vec()).insert_axis(Axis(1));
        let means = rows.sum(sums, |sums, other| *sums += &other)? / &weights;
        let products = |part: Range<usize>| {
            let (mut products, mut centred) =
                (CrossProducts::new(n_groups, width), vec![0.0; width]);
            rows.for_each(part, |weight, terms, class| {
                let mean = &cells(&means)[class as usize * width..];
                centred
                    .iter_mut()
                    .zip(terms.iter().zip(mean))
                    .for_each(|(centred, (term, mean))| *centred = term - mean);
                products.add((class as usize).min(n_groups - 1), weight, &centred, None);
            })?;
            Ok(products.finish())
        };
        let within = rows.sum(products, |sums, others| CrossProducts::merge(sums, &others))?;

        let total_weight = weights.sum();
        let offsets =
            (&means - (&means * &weights).sum_axis(Axis(0)) / total_weight) * weights.sqrt();
        let mut total =
            within.iter().fold(Array2::zeros((width, width)), |total, group| total + group);
        add_product(&mut total, view(&offsets).transpose(), view(&offsets));
        ensure!(
            total.diag().sum().is_finite(),
            Data,
            "X has values so far from the rest that their squares overflow: check it for outliers"
        );
        let mut sizes = vec![0.0; n_classes];
        (0..codes.len())
            .filter(|&row| data.weight(row) > 0.0)
            .for_each(|row| sizes[codes[row] as usize] += 1.0);
        let mut divisors = vec![0.0; n_groups];
        (0..n_classes).for_each(|class| {
            divisors[class.min(n_groups - 1)] += divisor(totals[class], sizes[class])
        });
        let total_divisor = divisor(total_weight, sizes.iter().sum());
        let noise = |term: usize| {
            (4.0 * f64::EPSILON * design.shifts[term] * design.scales[term]).powi(2)
                + 1e-24 * total[[term, term]] / total_divisor
        };
        Ok(Self {
            noise: (0..width).map(noise).collect(),
            means,
            within,
            divisors,
            total,
            total_divisor,
        })
    }
}

impl DiscriminantParams {
    /// All but the constant terms and, with no shrinkage, those that others determine in every row.
    fn informative_terms(&self, scatter: &Scatter, control: &Control) -> Result<Vec<usize>> {
        let (total, width) = (&scatter.total, scatter.total.nrows());
        let noise = |term: usize| scatter.noise[term] * scatter.total_divisor;
        if self.shrinkage > 0.0 {
            return Ok((0..width).filter(|&term| total[[term, term]] > noise(term)).collect());
        }
        // Relative to the spread within classes, since two terms can both separate them almost perfectly.
        let within =
            |term: usize| scatter.within.iter().map(|group| group[[term, term]]).sum::<f64>();
        Ok(Triangle::cholesky(
            total,
            width,
            |term| SINGULAR * within(term) + 1e-13 * total[[term, term]] + noise(term),
            control,
        )?
        .kept)
    }

    /// One group's covariance, or the first term that makes it singular.
    fn spread(
        &self,
        scatter: &Scatter,
        group: usize,
        used: &[usize],
        design: &Design,
        control: &Control,
    ) -> Result<std::result::Result<Spread, usize>> {
        let divisor = scatter.divisors[group];
        let mut covariance = &scatter.within[group]
            * if divisor > 0.0 { (1.0 - self.shrinkage) / divisor } else { 0.0 };
        covariance
            .diag_mut()
            .scaled_add(self.shrinkage / scatter.total_divisor, &scatter.total.diag());
        let floor = |term: usize| match used.binary_search(&term) {
            Err(_) => f64::INFINITY,
            Ok(_) if self.shrinkage > 0.0 => 1e-14 * covariance[[term, term]],
            Ok(_) => SINGULAR * covariance[[term, term]] + scatter.noise[term],
        };
        let triangle = Triangle::cholesky(&covariance, design.width(), floor, control)?;
        if let Some(&term) = used.iter().find(|term| triangle.kept.binary_search(term).is_err()) {
            return Ok(Err(term));
        }
        let log_determinant = triangle
            .diagonal()
            .zip(used)
            .map(|(root, &term)| 2.0 * (root.ln() - design.scales[term].ln()))
            .sum();
        Ok(Ok(Spread { whitener: triangle.whitener(), covariance, log_determinant }))
    }

    fn singular(
        &self,
        data: &Dataset<'_>,
        design: &Design,
        scatter: &Scatter,
        group: usize,
        term: usize,
    ) -> Error {
        let (whose, place) = match self.covariance {
            Covariance::Pooled => ("the pooled covariance".to_owned(), "within every class"),
            Covariance::PerClass => (
                format!("the covariance of class {}", data.schema.classes[group].quoted()),
                "in that class",
            ),
        };
        let is_constant =
            scatter.within[group][[term, term]] <= scatter.noise[term] * scatter.divisors[group];
        let fault = if is_constant {
            "constant"
        } else {
            "determined by the columns before it (as when there are too few rows)"
        };
        let name = &design.names(&data.schema)[term];
        Error::Data(format!(
            "{whose} is singular: column '{name}' is {fault} {place}. Set shrinkage, such as shrinkage=0.1, or drop columns"
        ))
    }
}
