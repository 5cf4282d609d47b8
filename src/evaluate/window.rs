//! A rolling mean.

use std::collections::VecDeque;

/// The fixed-point scale of the sum, in which taking a value out exactly undoes putting it in.
const ONE: f64 = (1u64 << 62) as f64;
const NO_VALUE: u64 = u64::MAX;

/// The mean of the latest values, each from 0 to 1. An absent value takes a place but is not
/// averaged.
#[derive(Clone, Default)]
pub struct Window {
    shares: VecDeque<u64>,
    sum: u128,
    present: u64,
}

impl Window {
    pub fn push(&mut self, share: Option<f64>, size: usize) {
        if size == 0 {
            return;
        }
        if self.shares.len() == size
            && let Some(oldest) = self.shares.pop_front().filter(|&share| share != NO_VALUE)
        {
            self.sum -= u128::from(oldest);
            self.present -= 1;
        }
        let share = share.map(|share| (share * ONE) as u64);
        self.shares.push_back(share.unwrap_or(NO_VALUE));
        self.sum += u128::from(share.unwrap_or(0));
        self.present += u64::from(share.is_some());
    }

    /// Oldest first.
    pub fn shares(&self) -> Vec<Option<f64>> {
        self.shares.iter().map(|&share| (share != NO_VALUE).then(|| share as f64 / ONE)).collect()
    }

    pub fn len(&self) -> usize {
        self.shares.len()
    }

    pub fn mean(&self) -> Option<f64> {
        (self.present > 0).then(|| self.sum as f64 / ONE / self.present as f64)
    }
}
