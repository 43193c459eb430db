use super::{Leaf, LossFunction, Rows, WeightedRows, exp, logistic};
use crate::training::Response;

/// Keeps the response of a row whose probability is near 0 or 1 within a million.
const MIN_HESSIAN: f64 = 1e-6;
/// Newton's step for rows that are confidently wrong would overshoot without limit.
const MAX_STEP: f64 = 20.0;

/// The share of a class. One that these rows happen to lack counts as half a row.
fn share(codes: &[u32], class: usize, rows: WeightedRows<'_>) -> f64 {
    let share = rows.mean(|row| f64::from(codes[row] as usize == class));
    if share > 0.0 { share } else { 0.5 / rows.rows.len() as f64 }
}

/// `others` is the probability of all other classes, which is more exact than `1 - own`.
#[inline(always)]
fn response(is_own_class: bool, own: f64, others: f64) -> Response {
    let hessian = (own * others).max(MIN_HESSIAN);
    Response { value: if is_own_class { others } else { -own } / hessian, weight: hessian }
}

/// The one score is the log odds of the second class.
pub(crate) struct BinaryLogLoss<'a> {
    pub(crate) codes: &'a [u32],
}

impl LossFunction for BinaryLogLoss<'_> {
    fn baseline(&self, _: usize, rows: WeightedRows<'_>) -> f64 {
        libm::log(share(self.codes, 1, rows) / share(self.codes, 0, rows))
    }

    fn target(&self, _: usize, row: usize) -> f64 {
        self.codes[row].into()
    }

    #[inline(always)]
    fn respond(&self, _: usize, Rows { first, scores, .. }: Rows<'_>, responses: &mut [Response]) {
        for ((own, &code), &score) in responses.iter_mut().zip(&self.codes[first..]).zip(scores) {
            let [of_first, of_second] = logistic(score);
            *own = response(code == 1, of_second, of_first);
        }
    }

    fn step(&self, leaf: &Leaf<'_>) -> f64 {
        leaf.newton_step.clamp(-MAX_STEP, MAX_STEP)
    }

    fn value(&self, row: usize, scores: &[Vec<f64>], _: &[f64]) -> f64 {
        let against = if self.codes[row] == 1 { -scores[0][row] } else { scores[0][row] };
        against.max(0.0) + libm::log1p(exp(-against.abs()))
    }
}

/// Each class has a score. What they share is the logarithm of the sum of their exponentials.
pub(crate) struct MultinomialLogLoss<'a> {
    pub(crate) codes: &'a [u32],
    pub(crate) n_classes: usize,
}

impl LossFunction for MultinomialLogLoss<'_> {
    fn n_outputs(&self) -> usize {
        self.n_classes
    }

    fn baseline(&self, class: usize, rows: WeightedRows<'_>) -> f64 {
        libm::log(share(self.codes, class, rows))
    }

    fn target(&self, class: usize, row: usize) -> f64 {
        f64::from(self.codes[row] as usize == class)
    }

    #[inline(always)]
    fn share(&self, scores: &[Vec<f64>], shared: &mut Vec<f64>) {
        shared.clone_from(&scores[0]);
        for scores in &scores[1..] {
            shared.iter_mut().zip(scores).for_each(|(max, &score)| *max = max.max(score));
        }
        let mut sums = vec![0.0; shared.len()];
        for scores in scores {
            for ((sum, score), max) in sums.iter_mut().zip(scores).zip(&*shared) {
                *sum += exp(score - max);
            }
        }
        shared.iter_mut().zip(sums).for_each(|(max, sum)| *max += libm::log(sum));
    }

    #[inline(always)]
    fn respond(
        &self,
        class: usize,
        Rows { first, scores, shared }: Rows<'_>,
        responses: &mut [Response],
    ) {
        let rows = responses.iter_mut().zip(&self.codes[first..]).zip(scores.iter().zip(shared));
        for ((own, &code), (score, log_sum)) in rows {
            let probability = exp(score - log_sum);
            *own = response(code as usize == class, probability, 1.0 - probability);
        }
    }

    fn step(&self, leaf: &Leaf<'_>) -> f64 {
        leaf.newton_step.clamp(-MAX_STEP, MAX_STEP)
    }

    fn value(&self, row: usize, scores: &[Vec<f64>], shared: &[f64]) -> f64 {
        shared[row] - scores[self.codes[row] as usize][row]
    }
}
