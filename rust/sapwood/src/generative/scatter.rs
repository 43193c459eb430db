//! The sums of squares and products that LDA and QDA are fitted from.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use super::divisor;
use crate::Result;
use crate::algebra::{CrossProducts, WeightedRows, cells};
use crate::error::ensure;
use crate::numeric::add_scaled;
use crate::runtime::memory;

/// Over the design's scaled terms. A *group* is a class in QDA, and all classes in LDA.
pub(super) struct Scatter {
    /// By class.
    pub(super) means: Array2<f64>,
    /// By group, about the class means.
    pub(super) within: Vec<Array2<f64>>,
    /// By group: what that is divided by, and the most rank that its rows can give it.
    pub(super) divisors: Vec<(f64, usize)>,
    /// By term, about the overall mean.
    pub(super) variances: Array1<f64>,
    /// The variance that rounding alone gives each term.
    pub(super) noise: Array1<f64>,
}

impl Scatter {
    /// The target of `rows` is the class, and `totals` the weight of each.
    pub(super) fn new(rows: &WeightedRows<'_>, totals: &[f64], n_groups: usize) -> Result<Self> {
        let (design, n_classes, width) = (rows.design, totals.len(), rows.design.width());
        CrossProducts::reserve(n_groups, width)?;
        memory::reserve(100.0 * n_classes as f64 * width as f64, || {
            format!("{n_classes} classes by {width} terms")
        })?;
        let sums = |part: Range<usize>| {
            let mut sums = vec![0.0; n_classes * width];
            rows.for_each(part, |weight, terms, class| {
                add_scaled(&mut sums[class as usize * width..], weight, terms)
            })?;
            Ok(Array2::from_shape_vec((n_classes, width), sums).expect("the sizes agree"))
        };
        let weights = Array1::from(totals.to_vec()).insert_axis(Axis(1));
        let means = rows.sum(sums, |sums, other| *sums += &other)? / &weights;
        let within = within(rows, &means, n_groups, None)?;

        let mut sizes = vec![0; n_classes];
        for row in (0..rows.data.n_rows()).filter(|&row| rows.data.weight(row) > 0.0) {
            sizes[(rows.target)(row) as usize] += 1;
        }
        let mut divisors = vec![(0.0, 0); n_groups];
        for (class, (&total, &size)) in totals.iter().zip(&sizes).enumerate() {
            let group = &mut divisors[class.min(n_groups - 1)];
            *group = (group.0 + divisor(total, size as f64), group.1 + size - 1);
        }
        let overall = (&means * &weights).sum_axis(Axis(0)) / weights.sum();
        let between = ((&means - overall).pow2() * &weights).sum_axis(Axis(0));
        let squares = within.iter().fold(between, |squares, group| squares + group.diag());
        let variances = squares / divisor(weights.sum(), sizes.iter().sum::<usize>() as f64);
        ensure!(
            variances.sum().is_finite(),
            Data,
            "X has values so far from the rest that their squares overflow: check it for outliers"
        );
        let rounding =
            |term: usize| (4.0 * f64::EPSILON * design.shifts[term] * design.scales[term]).powi(2);
        let noise = Array1::from_shape_fn(width, |term| rounding(term) + 1e-24 * variances[term]);
        Ok(Self { means, within, divisors, variances, noise })
    }
}

/// Each group's cross products about the class means, of the terms or of their coordinates in `basis`.
pub(super) fn within(
    rows: &WeightedRows<'_>,
    means: &Array2<f64>,
    n_groups: usize,
    basis: Option<&Array2<f64>>,
) -> Result<Vec<Array2<f64>>> {
    let width = basis.map_or(means.ncols(), Array2::ncols);
    let products = |part: Range<usize>| {
        let (mut products, mut centred) = (CrossProducts::new(n_groups, width), vec![0.0; width]);
        rows.for_each(part, |weight, terms, class| {
            let offsets = terms
                .iter()
                .zip(&cells(means)[class as usize * terms.len()..])
                .map(|(term, mean)| term - mean);
            if let Some(basis) = basis {
                centred.fill(0.0);
                offsets.enumerate().for_each(|(term, offset)| {
                    add_scaled(&mut centred, offset, &cells(basis)[term * width..])
                });
            } else {
                centred.iter_mut().zip(offsets).for_each(|(centred, offset)| *centred = offset);
            }
            products.add((class as usize).min(n_groups - 1), weight, &centred, None);
        })?;
        Ok(products.finish())
    };
    rows.sum(products, |sums, others| CrossProducts::merge(sums, &others))
}
