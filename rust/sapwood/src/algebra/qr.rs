//! The accurate path of least squares: QR, a block of rows at a time, then a test for aliasing.

use faer::{Mat, MatRef};
use ndarray::Array2;

use super::cholesky::Triangle;
use super::factor::{Factor, Method};
use crate::numeric::{add_scaled, dot};
use crate::{Control, Result};

/// R's tolerance: a column is aliased if the earlier ones leave less than this share of its length.
pub(crate) const ALIASED: f64 = 1e-7;

/// A matrix with the cross products of `top` above `bottom`, and no more rows than columns.
pub(super) fn stack(top: MatRef<'_, f64>, bottom: MatRef<'_, f64>) -> Mat<f64> {
    let mut both = Mat::zeros(top.nrows() + bottom.nrows(), top.ncols());
    let (mut upper, mut lower) = both.as_mut().split_at_row_mut(top.nrows());
    upper.copy_from(top);
    lower.copy_from(bottom);
    if both.nrows() <= both.ncols() { both } else { both.qr().thin_R().to_owned() }
}

/// Householder QR in column order, skipping aliased columns. The last column is the target.
/// `noise` is the rounding error that each column carries from the user's own data.
pub(super) fn factorise(
    matrix: &Mat<f64>,
    noise: impl Fn(usize, f64) -> f64,
    control: &Control,
) -> Result<Factor> {
    let (n_rows, width) = (matrix.nrows(), matrix.ncols() - 1);
    let most = n_rows.min(width);
    let mut triangle = Triangle { kept: Vec::new(), lower: Array2::zeros((most, most)), width };
    let (mut reflectors, mut noises) = (Vec::<Vec<f64>>::new(), vec![0.0; width]);
    let reflected = |column: usize, reflectors: &[Vec<f64>]| {
        let mut values = matrix.col_as_slice(column).to_vec();
        for (start, reflector) in reflectors.iter().enumerate() {
            let along = dot(reflector, &values[start..]);
            add_scaled(&mut values[start..], -2.0 * along, reflector);
        }
        values
    };
    for column in 0..width {
        control.check()?;
        let rank = reflectors.len();
        if rank == n_rows {
            break;
        }
        let mut values = reflected(column, &reflectors);
        let (length, left) =
            (dot(&values, &values).sqrt(), dot(&values[rank..], &values[rank..]).sqrt());
        noises[column] = noise(column, length);
        let mut floor = (ALIASED * length).max(noises[column]);
        if left > floor && left < 1e-2 * length {
            // What is left may be the rounding of an earlier column that has a large offset.
            floor += triangle
                .backward(values[..rank].to_vec())
                .iter()
                .zip(&noises)
                .map(|(slope, noise)| slope.abs() * noise)
                .sum::<f64>();
        }
        if left > floor {
            let diagonal = -left.copysign(values[rank]);
            let mut reflector = values.split_off(rank);
            reflector[0] -= diagonal;
            let size = dot(&reflector, &reflector).sqrt();
            reflector.iter_mut().for_each(|value| *value /= size);
            reflectors.push(reflector);
            values.push(diagonal);
            triangle.push(column, &values);
        }
    }
    let mut projection = reflected(width, &reflectors);
    let rest = projection.split_off(reflectors.len());
    let whitener = triangle.whitener(control)?;
    Ok(Factor { triangle, whitener, projection, residual: dot(&rest, &rest), method: Method::Qr })
}
