//! An exponential that the compiler can inline and vectorise, which the C library's is not.
//!
//! It uses no fused operations, so every processor gives the same bits.

use std::f64::consts::{LN_2, LOG2_E};

/// Adding this rounds a float to a whole number, which is then in its lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Below this, the result is nothing to any score.
const LEAST: f64 = -700.0;

/// e to the power `x`, which is not above zero, to 13 digits.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = if x > LEAST { x } else { LEAST };
    let doublings = x * LOG2_E + ROUNDER;
    let r = x - (doublings - ROUNDER) * LN_2;
    let (r2, r4) = (r * r, (r * r) * (r * r));
    // Taylor's series, four terms at a time.
    let terms = |[a, b, c, d]: [f64; 4]| (1.0 / a + r * (1.0 / b)) + r2 * (1.0 / c + r * (1.0 / d));
    let tail = terms([40_320.0, 362_880.0, 3_628_800.0, 39_916_800.0]);
    let series =
        terms([1.0, 1.0, 2.0, 6.0]) + r4 * (terms([24.0, 120.0, 720.0, 5040.0]) + r4 * tail);
    f64::from_bits(series.to_bits().wrapping_add(doublings.to_bits() << 52))
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for x in (0..100_000).map(|_| -100.0 * rng.f64().powi(4)).chain([0.0]) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-13, "{x}");
        }
    }
}
