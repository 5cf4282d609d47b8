//! Upper bounds on all five scores at once, each as a share of its measure's threshold.

use std::iter::Sum;
use std::ops::Add;

use wide::u16x8;

use crate::measure::{Measure, PerMeasure};

/// Every threshold in this fixed-point scale. A score with a lower bound is strictly under it.
pub const THRESHOLD: u16 = 1 << 15;

/// One lane for each measure. Sums saturate well above the threshold.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Bounds(u16x8);

impl Bounds {
    /// Rounds up, so that a sum of bounds is never less than the bound of the sum.
    pub fn of(scores: &PerMeasure<f64>, thresholds: &PerMeasure<f64>) -> Bounds {
        let mut lanes = [0; 8];
        for measure in Measure::TRACKED {
            let share = scores[measure] / thresholds[measure];
            if share > 0.0 {
                lanes[measure as usize] = (share * f64::from(THRESHOLD) + 1.0) as u16;
            }
        }
        Bounds(lanes.into())
    }

    /// The highest lane.
    pub fn max(self) -> u16 {
        self.0.to_array().into_iter().fold(0, u16::max)
    }

    pub fn lane(self, measure: Measure) -> u16 {
        self.0.to_array()[measure as usize]
    }

    pub fn is_zero(self) -> bool {
        self == Bounds::default()
    }

    /// Whether `max` is at least `bound`, which is above zero.
    pub fn reaches(self, bound: u16) -> bool {
        !Bounds(self.0.saturating_sub(u16x8::splat(bound - 1))).is_zero()
    }

    /// How far this is above `lower`, rounded up.
    pub fn rise_from(self, lower: Bounds) -> Bounds {
        Bounds(self.0.saturating_sub(lower.0).saturating_add(u16x8::splat(1)))
    }
}

impl Add for Bounds {
    type Output = Bounds;

    fn add(self, other: Bounds) -> Bounds {
        Bounds(self.0.saturating_add(other.0))
    }
}

impl Sum for Bounds {
    fn sum<I: Iterator<Item = Bounds>>(sums: I) -> Bounds {
        sums.fold(Bounds::default(), Bounds::add)
    }
}
