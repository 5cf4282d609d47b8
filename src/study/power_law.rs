//! The discrete power-law fit of Clauset, Shalizi and Newman (2009).

use rayon::prelude::*;

use crate::record::PowerLaw;

/// The exponents that are searched.
const EXPONENTS: [f64; 2] = [1.0, 30.0];

/// Of the fits to each tail of `histogram`, the one that strays least from its tail.
pub fn fit(histogram: &[(u32, u32)]) -> Option<PowerLaw> {
    let tails = (0..histogram.len().saturating_sub(1)).into_par_iter();
    tails.map(|first| fit_tail(&histogram[first..])).min_by(|a, b| a.ks.total_cmp(&b.ks))
}

fn fit_tail(tail: &[(u32, u32)]) -> PowerLaw {
    let (x_min, users) = (tail[0].0, tail.iter().map(|it| u64::from(it.1)).sum::<u64>());
    let log_sum: f64 =
        tail.iter().map(|&(degree, count)| f64::from(degree).ln() * f64::from(count)).sum();
    let unlikelihood = |alpha: f64| users as f64 * zeta(alpha, x_min).ln() + alpha * log_sum;
    // It is convex, so a third of the range can be ruled out at each step.
    let [mut low, mut high] = EXPONENTS;
    while high - low > 1e-8 {
        let third = (high - low) / 3.0;
        if unlikelihood(low + third) < unlikelihood(high - third) {
            high -= third
        } else {
            low += third
        }
    }
    let (alpha, whole, mut below, mut ks) = (low, zeta(low, x_min), 0.0, 0.0f64);
    let fitted_below = |degree: u32| 1.0 - zeta(alpha, degree) / whole;
    // Both distributions are steps, so the widest gap is just before or just after one of the data's.
    for &(degree, count) in tail {
        ks = ks.max((below - fitted_below(degree)).abs());
        below += f64::from(count) / users as f64;
        ks = ks.max((below - fitted_below(degree + 1)).abs());
    }
    PowerLaw { alpha, x_min, ks, users }
}

impl PowerLaw {
    /// How many users it expects to have `degree`, which is `x_min` or more.
    pub fn expected(&self, degree: f64) -> f64 {
        self.users as f64 * degree.powf(-self.alpha) / zeta(self.alpha, self.x_min)
    }
}

/// Hurwitz's zeta function, Σ x^−s from `first` on: some terms, and the rest by Euler and Maclaurin.
fn zeta(s: f64, first: u32) -> f64 {
    const TERMS: u32 = 20;
    let terms: f64 = (0..TERMS).map(|k| (f64::from(first) + f64::from(k)).powf(-s)).sum();
    let x = f64::from(first) + f64::from(TERMS);
    let third = s * (s + 1.0) * (s + 2.0) / (720.0 * x.powi(3));
    terms + x.powf(-s) * (x / (s - 1.0) + 0.5 + s / (12.0 * x) - third)
}
