//! Polynomials that are orthonormal over the training rows, as R's `poly` gives them.

use crate::numeric::{dot, normaliser};

/// The three-term recurrence `norm[j + 1] p[j + 1] = (t - mean[j]) p[j] - norm[j] p[j - 1]`, where
/// `t = (x - centre) * scale` and `p[0] = 1 / norm[0]`.
#[derive(Clone, Debug)]
pub(super) struct Polynomial {
    centre: f64,
    scale: f64,
    /// One for each degree.
    means: Vec<f64>,
    /// One more than `means`.
    norms: Vec<f64>,
}

impl Polynomial {
    /// `sorted` must hold more than `degree` distinct values.
    pub(super) fn new(sorted: &[f64], degree: usize) -> Self {
        let centre = sorted[sorted.len() / 2];
        let scale = normaliser(&[sorted[0] - centre, sorted[sorted.len() - 1] - centre]);
        let points: Vec<f64> = sorted.iter().map(|value| (value - centre) * scale).collect();
        let mut means = Vec::new();
        let mut norms = vec![(points.len() as f64).sqrt()];
        let mut previous = vec![0.0; points.len()];
        let mut current = vec![1.0 / norms[0]; points.len()];
        for power in 0..degree {
            let mean: f64 = points.iter().zip(&current).map(|(t, p)| t * p * p).sum();
            for ((previous, current), point) in previous.iter_mut().zip(&current).zip(&points) {
                *previous = (point - mean) * current - norms[power] * *previous;
            }
            std::mem::swap(&mut previous, &mut current);
            let norm = dot(&current, &current).sqrt();
            current.iter_mut().for_each(|value| *value /= norm);
            means.push(mean);
            norms.push(norm);
        }
        Self { centre, scale, means, norms }
    }

    /// The centre, the scale, the means and the norms. Model files hold them in this order.
    pub(super) fn to_numbers(&self) -> Vec<f64> {
        [&[self.centre, self.scale], &self.means[..], &self.norms].concat()
    }

    /// The inverse of [`Self::to_numbers`], if they are of this `degree`.
    pub(super) fn from_numbers(numbers: &[f64], degree: usize) -> Option<Self> {
        let &[centre, scale, ref rest @ ..] = numbers else { return None };
        let (means, norms) = rest.split_at_checked(degree)?;
        (norms.len() == degree + 1).then(|| Self {
            centre,
            scale,
            means: means.to_vec(),
            norms: norms.to_vec(),
        })
    }

    pub(super) fn degree(&self) -> usize {
        self.means.len()
    }

    /// Writes the polynomials of degree 1 and above.
    pub(super) fn evaluate(&self, value: f64, outputs: &mut [f64]) {
        let point = (value - self.centre) * self.scale;
        let mut previous = 0.0;
        let mut current = 1.0 / self.norms[0];
        for (power, output) in outputs.iter_mut().enumerate() {
            let next = (point - self.means[power]) * current - self.norms[power] * previous;
            previous = current;
            current = next / self.norms[power + 1];
            *output = current;
        }
    }
}
