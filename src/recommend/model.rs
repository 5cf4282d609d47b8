//! A network with one hidden layer and a linear bypass, trained by Adam on a softmax over candidates.
//!
//! Its output weights start at zero and its bypass at RA alone, so at first it ranks as RA does.
//! The order of every sum is fixed, so the seed and the examples decide the weights.

use std::array::from_fn;

use super::features::{OF_CANDIDATE, OF_USER, RA};
use crate::processor::vectorised;

const HIDDEN: usize = 32;
/// The weights lie in one list: a row of `HIDDEN` for each feature, the output's row, the bypass.
const OUTPUT_AT: usize = (OF_USER + OF_CANDIDATE) * HIDDEN;
const BYPASS_AT: usize = OUTPUT_AT + HIDDEN;
const WEIGHTS: usize = BYPASS_AT + OF_CANDIDATE;

const FIRST_RATE: f32 = 0.004;
/// The learning rate falls with the square root of the steps, from about so many on.
const EARLY_TRAINING_STEPS: f32 = 1000.0;
/// It falls no further than this, so that the model follows a network that changes.
const LAST_RATE: f32 = 0.0002;
/// Candidates with a smaller probability are sampled in training, and each sample gets this weight.
const SMALL_PROBABILITY: f32 = 1.0 / 64.0;
/// Keeps an idle weight's moments out of the range where floats are slow.
const TINY: f32 = 1e-20;

type Layer = [f32; HIDDEN];

/// A user and the candidates, as features.
pub struct Example<'a> {
    pub user: [f32; OF_USER],
    pub candidates: &'a [[f32; OF_CANDIDATE]],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub training_steps: u64,
    pub weights: Vec<f32>,
    /// Adam's running mean of each weight's gradient, and of its square.
    pub moments: Vec<[f32; 2]>,
}

impl Model {
    pub fn new(seed: u64) -> Model {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut weights = vec![0.0; WEIGHTS];
        weights[..OUTPUT_AT].fill_with(|| 0.6 * (rng.f32() - 0.5));
        weights[BYPASS_AT + RA] = 2.0;
        Model { training_steps: 0, weights, moments: vec![[0.0; 2]; WEIGHTS] }
    }

    pub fn is_valid(&self) -> bool {
        let is_modest = |value: &f32| value.abs() < 1e9;
        (self.weights.len(), self.moments.len()) == (WEIGHTS, WEIGHTS)
            && self.weights.iter().chain(self.moments.as_flattened()).all(is_modest)
            && self.moments.iter().all(|&[_, square]| square >= 0.0)
    }

    /// Each candidate's probability. They sum to 1.
    pub fn predict(&self, example: &Example) -> Vec<f32> {
        let start = self.sum([0.0; HIDDEN], 0, &example.user);
        let (output, bypass) = (&self.weights[OUTPUT_AT..BYPASS_AT], &self.weights[BYPASS_AT..]);
        let mut probabilities = vec![0.0; example.candidates.len()];
        vectorised(
            #[inline(always)]
            || {
                for (logit, features) in probabilities.iter_mut().zip(example.candidates) {
                    *logit = dot(&self.hidden(start, features), output) + dot(features, bypass);
                }
            },
        );
        let highest = probabilities.iter().copied().fold(f32::MIN, f32::max);
        probabilities
            .iter_mut()
            .for_each(|probability| *probability = (*probability - highest).exp());
        let total: f32 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|probability| *probability /= total);
        probabilities
    }

    /// Takes one gradient step toward the candidate at `label`, given what `predict` returned.
    pub fn train(&mut self, example: &Example, predicted: &[f32], label: usize) {
        // Systematic sampling from a random start, so each error is right on average.
        let mut owed = SMALL_PROBABILITY * fastrand::Rng::with_seed(self.training_steps).f32();
        let sample = |&probability: &f32| {
            if probability >= SMALL_PROBABILITY {
                return probability;
            }
            let paid =
                if owed + probability >= SMALL_PROBABILITY { SMALL_PROBABILITY } else { 0.0 };
            owed += probability - paid;
            paid
        };
        let mut errors: Vec<f32> = predicted.iter().map(sample).collect();
        errors[label] -= 1.0;
        self.step(&self.gradient(example, &errors));
    }

    /// The gradient of Σ error · logit.
    fn gradient(&self, example: &Example, errors: &[f32]) -> Vec<f32> {
        let mut gradient = vec![0.0; WEIGHTS];
        let (rows, rest) = gradient.split_at_mut(OUTPUT_AT);
        let (user_rows, candidate_rows) = rows.as_chunks_mut::<HIDDEN>().0.split_at_mut(OF_USER);
        let (output, bypass) = rest.split_at_mut(HIDDEN);
        let start = self.sum([0.0; HIDDEN], 0, &example.user);
        let mut all_deltas = [0.0; HIDDEN];
        for (features, &error) in example.candidates.iter().zip(errors).filter(|it| *it.1 != 0.0) {
            let hidden = self.hidden(start, features);
            let delta: Layer = from_fn(|unit| {
                error * self.weights[OUTPUT_AT + unit] * f32::from(hidden[unit] > 0.0)
            });
            add(output, error, &hidden);
            add(bypass, error, features);
            add(&mut all_deltas, 1.0, &delta);
            candidate_rows.iter_mut().zip(features).for_each(|(row, &x)| add(row, x, &delta));
        }
        user_rows.iter_mut().zip(&example.user).for_each(|(row, &x)| add(row, x, &all_deltas));
        gradient
    }

    fn step(&mut self, gradient: &[f32]) {
        self.training_steps = self.training_steps.saturating_add(1);
        let training_steps = self.training_steps as f32;
        let rate =
            (FIRST_RATE / (1.0 + training_steps / EARLY_TRAINING_STEPS).sqrt()).max(LAST_RATE);
        let warmed = 1.0 - 0.999f32.powf(training_steps);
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

// A layer stays in registers only if this is inlined.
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
        let mut model = Model::new(1);
        model.weights[OUTPUT_AT..].fill_with(|| rng.f32() - 0.5);
        let candidates: [_; 5] = from_fn(|_| from_fn(|_| rng.f32() - 0.5));
        let example = Example { user: from_fn(|_| rng.f32() - 0.5), candidates: &candidates };
        let mut errors = model.predict(&example);
        errors[2] -= 1.0;
        let gradient = model.gradient(&example, &errors);
        assert!(gradient.iter().filter(|slope| slope.abs() > 0.01).count() > WEIGHTS / 3);

        let is_off = |&at: &usize| {
            let [below, above] = [-1e-3, 1e-3].map(|nudge| {
                let mut nudged = model.clone();
                nudged.weights[at] += nudge;
                -nudged.predict(&example)[2].ln()
            });
            ((above - below) / 2e-3 - gradient[at]).abs() > 2e-3
        };
        assert_eq!((0..WEIGHTS).find(is_off), None);
    }
}
