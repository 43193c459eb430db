//! The gradient and the Hessian of each leaf, as exact as floats would be.

use fearless_simd::{f64x2, i64x2, prelude::*};

use super::accumulation::Addend;
use super::leaves::{Leaves, sum_leaves};
use super::rounding::{Rounded, Rounder};
use super::shape::Shape;
use super::sums::Sums;
use crate::Result;
use crate::runtime::exponential::ROUNDER;
use crate::runtime::simd::baseline;

/// A leaf whose rows have fewer units of Hessian each is summed again, in finer ones.
const MIN_UNITS_PER_ROW: f64 = 256.0;

/// By node. Those of splits are zero.
pub(super) struct LeafTotals {
    pub(super) gradients: Vec<f64>,
    pub(super) hessians: Vec<f64>,
}

impl LeafTotals {
    /// `leaves` are those of the training parts.
    pub(super) fn new(
        rounder: &Rounder<'_>,
        rounded: &Rounded<'_>,
        leaves: &[Leaves],
        shape: &Shape,
    ) -> Result<Self> {
        let (units, n_nodes) = (rounder.fine_units(), shape.nodes.len());
        let of_leaf = |node: usize| {
            if shape.is_leaf(node) { shape.nodes[node].total } else { Sums::default() }
        };
        let mut scales = [units.per_gradient, units.per_hessian];
        let sums: Vec<[f64; 2]> = if rounded.units.are_compact {
            let own = rounder.exact.magnitudes;
            scales = [
                scales[0].min(scale_for(own.gradients.max)),
                scales[1].min(scale_for(own.hessians.max)),
            ];
            sum_again(rounder, scales, leaves, n_nodes)?
        } else {
            (0..n_nodes).map(of_leaf).map(|own| [own.gradient(), units.hessian(own)]).collect()
        };
        let gradients = sums.iter().map(|own| own[0] / scales[0]).collect();
        let mut hessians: Vec<f64> = sums.iter().map(|own| own[1] / scales[1]).collect();

        // Beside rows a trillion times heavier, those of a leaf can be too light for these units.
        let n_rows = |node: usize| units.count(of_leaf(node)) as f64;
        let coarse = Vec::from_iter(
            (0..n_nodes).filter(|&node| sums[node][1] < MIN_UNITS_PER_ROW * n_rows(node)),
        );
        if let Some(most) = coarse.iter().map(|&node| sums[node][1] + n_rows(node)).reduce(f64::max)
        {
            let scale = scale_for(most / scales[1]);
            let finer = sum_again(rounder, [0.0, scale], leaves, n_nodes)?;
            coarse.into_iter().for_each(|node| hessians[node] = finer[node][1].max(1.0) / scale);
        }
        Ok(Self { gradients, hessians })
    }
}

/// The power of two that brings numbers up to `max` just within the reach of [`ROUNDER`].
fn scale_for(max: f64) -> f64 {
    libm::scalbn(1.0, (50 - libm::frexp(max).1).min(1000))
}

/// By node, the sums of the rows' gradients and Hessians, each rounded to a whole number after it is
/// multiplied by its scale. Those that overflow mean nothing.
fn sum_again(
    rounder: &Rounder<'_>,
    scales: [f64; 2],
    leaves: &[Leaves],
    n_nodes: usize,
) -> Result<Vec<[f64; 2]>> {
    let Rounder { problem, in_parallel, .. } = *rounder;
    let sums = sum_leaves(problem, leaves, n_nodes, in_parallel, |part, sums: &mut [Sums]| {
        rounder.with_part(part, |exact| {
            let rows = exact.gradients.iter().zip(&exact.hessians);
            let scales = f64x2::load_array(baseline(), scales);
            leaves[part].for_each(rows, sums, |(&gradient, &hessian), sum| {
                let shifted = f64x2::load_array(baseline(), [gradient, hessian]) * scales + ROUNDER;
                let whole = shifted.bitcast::<i64x2<_>>() - ROUNDER.to_bits() as i64;
                bytemuck::cast::<_, Sums>(whole.to_array()).add_to(sum);
            });
        });
    })?;
    Ok(sums.into_iter().map(|own| [own.gradient(), own.packed as f64]).collect())
}
