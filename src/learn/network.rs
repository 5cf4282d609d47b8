//! A network with one hidden layer and a linear bypass, trained by Adam on a softmax over candidates.
//!
//! It starts with silent hidden units and a bypass that sees RA alone, so at first it ranks as RA
//! does. The order of every sum is fixed, so a seed and the lessons decide the weights.

use std::array::from_fn;

use super::features::{OF_CANDIDATE, OF_USER, RA};
use crate::processor::vectorised;

const HIDDEN: usize = 32;
/// The weights lie in one list: a row of `HIDDEN` for each feature, the output's row, the bypass.
const OUTPUT_AT: usize = (OF_USER + OF_CANDIDATE) * HIDDEN;
const BYPASS_AT: usize = OUTPUT_AT + HIDDEN;
const WEIGHTS: usize = BYPASS_AT + OF_CANDIDATE;

const FIRST_RATE: f32 = 0.004;
/// The rate falls with the root of the lessons, from about so many on.
const EARLY_LESSONS: f32 = 1000.0;
/// It falls no further than this, so that the model follows a network that changes.
const LAST_RATE: f32 = 0.0002;
/// Candidates with a smaller share of the belief are sampled, and each stands for this much.
const SMALL_SHARE: f32 = 1.0 / 64.0;
/// Keeps an idle weight's moments out of the range where floats are slow.
const TINY: f32 = 1e-20;

type Layer = [f32; HIDDEN];

/// A user and the candidates, as features.
pub struct Question<'a> {
    pub user: [f32; OF_USER],
    pub candidates: &'a [[f32; OF_CANDIDATE]],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub lessons: u64,
    pub weights: Vec<f32>,
    /// Adam's running mean of each weight's gradient, and of its square.
    pub moments: Vec<[f32; 2]>,
}

impl Network {
    pub fn new(seed: u64) -> Network {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut weights = vec![0.0; WEIGHTS];
        weights[..OUTPUT_AT].fill_with(|| 0.6 * (rng.f32() - 0.5));
        weights[BYPASS_AT + RA] = 2.0;
        Network { lessons: 0, weights, moments: vec![[0.0; 2]; WEIGHTS] }
    }

    pub fn is_sound(&self) -> bool {
        let is_modest = |value: &f32| value.abs() < 1e9;
        (self.weights.len(), self.moments.len()) == (WEIGHTS, WEIGHTS)
            && self.weights.iter().chain(self.moments.as_flattened()).all(is_modest)
            && self.moments.iter().all(|&[_, square]| square >= 0.0)
    }

    /// Each candidate's share of the belief. They sum to 1.
    pub fn answer(&self, question: &Question) -> Vec<f32> {
        let start = self.sum([0.0; HIDDEN], 0, &question.user);
        let (output, bypass) = (&self.weights[OUTPUT_AT..BYPASS_AT], &self.weights[BYPASS_AT..]);
        let mut shares = vec![0.0; question.candidates.len()];
        vectorised(
            #[inline(always)]
            || {
                for (logit, features) in shares.iter_mut().zip(question.candidates) {
                    *logit = dot(&self.hidden(start, features), output) + dot(features, bypass);
                }
            },
        );
        let highest = shares.iter().copied().fold(f32::MIN, f32::max);
        shares.iter_mut().for_each(|share| *share = (*share - highest).exp());
        let total: f32 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total);
        shares
    }

    /// Takes one step toward having chosen the candidate at `right`, given the `answer` it gave.
    pub fn learn(&mut self, question: &Question, answer: &[f32], right: usize) {
        // Evenly spaced samples from a random start: each share is right on average.
        let mut owed = SMALL_SHARE * fastrand::Rng::with_seed(self.lessons).f32();
        let sample = |&share: &f32| {
            if share >= SMALL_SHARE {
                return share;
            }
            let paid = if owed + share >= SMALL_SHARE { SMALL_SHARE } else { 0.0 };
            owed += share - paid;
            paid
        };
        let mut errors: Vec<f32> = answer.iter().map(sample).collect();
        errors[right] -= 1.0;
        self.step(&self.gradient(question, &errors));
    }

    /// The gradient of Σ error · logit.
    fn gradient(&self, question: &Question, errors: &[f32]) -> Vec<f32> {
        let mut gradient = vec![0.0; WEIGHTS];
        let (rows, rest) = gradient.split_at_mut(OUTPUT_AT);
        let (user_rows, candidate_rows) = rows.as_chunks_mut::<HIDDEN>().0.split_at_mut(OF_USER);
        let (output, bypass) = rest.split_at_mut(HIDDEN);
        let start = self.sum([0.0; HIDDEN], 0, &question.user);
        let mut all_blame = [0.0; HIDDEN];
        for (features, &error) in question.candidates.iter().zip(errors).filter(|it| *it.1 != 0.0) {
            let hidden = self.hidden(start, features);
            let blame: Layer = from_fn(|unit| {
                error * self.weights[OUTPUT_AT + unit] * f32::from(hidden[unit] > 0.0)
            });
            add(output, error, &hidden);
            add(bypass, error, features);
            add(&mut all_blame, 1.0, &blame);
            candidate_rows.iter_mut().zip(features).for_each(|(row, &x)| add(row, x, &blame));
        }
        user_rows.iter_mut().zip(&question.user).for_each(|(row, &x)| add(row, x, &all_blame));
        gradient
    }

    fn step(&mut self, gradient: &[f32]) {
        self.lessons = self.lessons.saturating_add(1);
        let lessons = self.lessons as f32;
        let rate = (FIRST_RATE / (1.0 + lessons / EARLY_LESSONS).sqrt()).max(LAST_RATE);
        let warmed = 1.0 - 0.999f32.powf(lessons);
        for (weight, [mean, square], &slope) in
            itertools::izip!(&mut self.weights, &mut self.moments, gradient)
        {
            *mean = 0.9 * *mean + 0.1 * slope + TINY;
            *square = 0.999 * *square + 0.001 * slope * slope + TINY;
            *weight -= rate * *mean / ((*square / warmed).sqrt() + 1e-4);
        }
    }

    #[inline(always)]
    fn hidden(&self, start: Layer, candidate: &[f32; OF_CANDIDATE]) -> Layer {
        self.sum(start, OF_USER, candidate).map(|unit| if unit > 0.0 { unit } else { 0.0 })
    }

    /// Adds each feature's row, from `first_row` on, to `sum`.
    #[inline(always)]
    fn sum(&self, mut sum: Layer, first_row: usize, features: &[f32]) -> Layer {
        let rows = &self.weights.as_chunks::<HIDDEN>().0[first_row..];
        for (row, &x) in rows.iter().zip(features) {
            add(&mut sum, x, row);
        }
        sum
    }
}

// Only inlined does a layer stay in registers.
#[inline(always)]
fn add<const N: usize>(sum: &mut [f32], factor: f32, terms: &[f32; N]) {
    sum[..N].iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

/// Eight running sums, so that the compiler may use vectors.
#[inline(always)]
fn dot<const N: usize>(a: &[f32; N], b: &[f32]) -> f32 {
    let pairs = a.as_chunks::<8>().0.iter().zip(b[..N].as_chunks::<8>().0);
    pairs.fold([0.0; 8], |sums, (a, b)| from_fn(|at| sums[at] + a[at] * b[at])).iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_is_the_slope_of_the_loss() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut network = Network::new(1);
        network.weights[OUTPUT_AT..].fill_with(|| rng.f32() - 0.5);
        let candidates: [_; 5] = from_fn(|_| from_fn(|_| rng.f32() - 0.5));
        let question = Question { user: from_fn(|_| rng.f32() - 0.5), candidates: &candidates };
        let mut errors = network.answer(&question);
        errors[2] -= 1.0;
        let gradient = network.gradient(&question, &errors);
        assert!(gradient.iter().filter(|slope| slope.abs() > 0.01).count() > WEIGHTS / 3);

        let is_off = |&at: &usize| {
            let [below, above] = [-1e-3, 1e-3].map(|nudge| {
                let mut nudged = network.clone();
                nudged.weights[at] += nudge;
                -nudged.answer(&question)[2].ln()
            });
            ((above - below) / 2e-3 - gradient[at]).abs() > 2e-3
        };
        assert_eq!((0..WEIGHTS).find(is_off), None);
    }
}
