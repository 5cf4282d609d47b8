//! Gives the view its budgets by the clock, so that users' lists never crowd out events or queries.
//!
//! Stale lists are refreshed in slices of a few milliseconds, at a rate that a token bucket limits.

use std::time::{Duration, Instant};

use crate::view::Budget;

/// The pause between slices while the refresh is keeping up.
const SLICE_INTERVAL: Duration = Duration::from_millis(10);
/// While events are waiting or queries are heavy, those get this many times as long as the last slice took.
const PAUSE_PER_SLICE: u32 = 8;
/// Queries are heavy once they have taken more than this share of a core for about so long.
const HEAVY_QUERIES: f64 = 0.25;
const HEAVY_WINDOW: Duration = Duration::from_millis(200);
/// A cycle's corrections may take the work of so many slices for each second that it covers.
const CORRECTION_SLICES: f64 = 16.0;
/// The share of the refresh rate that the sweep may use.
const SWEEP_SHARE: f64 = 0.1;
/// The bucket holds the tokens of this much time.
const BURST: Duration = Duration::from_secs(1);

pub struct RefreshBudget {
    rate: f64,
    slice_steps: u64,
    /// The lists that may be made now, and how many of those by the sweep.
    tokens: [f64; 2],
    last_slice: Instant,
    pub last_slice_took: Duration,
    /// Whether the last slice ended with lists still waiting, and tokens left.
    is_behind: bool,
    /// When the queries so far would have ended, had they been held to their share.
    queries_end: Instant,
}

impl RefreshBudget {
    pub fn new(rate: u32, slice_steps: u64, now: Instant) -> RefreshBudget {
        let (rate, last_slice_took) = (rate.into(), Duration::ZERO);
        RefreshBudget {
            rate,
            slice_steps,
            tokens: [0.0; 2],
            last_slice: now,
            last_slice_took,
            is_behind: false,
            queries_end: now,
        }
    }

    /// The budget for the corrections of a cycle that covers so much time.
    pub fn for_corrections(&self, covered: Duration) -> Budget {
        let slices = (CORRECTION_SLICES * covered.min(BURST).as_secs_f64()).max(1.0);
        Budget { steps: (slices * self.slice_steps as f64) as u64, ..Budget::default() }
    }

    pub fn note_queries(&mut self, now: Instant, took: Duration) {
        let end = self.queries_end.max(now) + took.div_f64(HEAVY_QUERIES);
        self.queries_end = end.min(now + 2 * HEAVY_WINDOW);
    }

    pub fn is_due(&self, now: Instant, events_are_waiting: bool) -> bool {
        let gives_way = events_are_waiting || self.queries_end > now + HEAVY_WINDOW;
        let turns = 1 + if gives_way { PAUSE_PER_SLICE } else { 0 };
        self.is_behind && !gives_way
            || now >= self.last_slice + SLICE_INTERVAL.max(self.last_slice_took * turns)
    }

    pub fn has_run_since(&self, moment: Instant) -> bool {
        self.last_slice > moment
    }

    /// Whether another slice would hold up a cycle that has already had one.
    pub fn would_overrun(&self, now: Instant, cycle_began: Instant, deadline: Instant) -> bool {
        self.has_run_since(cycle_began) && now + self.last_slice_took > deadline
    }

    /// Runs one slice on the budget that has accrued. Also returns how many lists it made.
    pub fn spend<T>(&mut self, now: Instant, slice: impl FnOnce(&mut Budget) -> T) -> (T, usize) {
        let waited = (now - std::mem::replace(&mut self.last_slice, now)).as_secs_f64();
        for (tokens, rate) in self.tokens.iter_mut().zip([self.rate, SWEEP_SHARE * self.rate]) {
            *tokens = (*tokens + rate * waited).min(1.0 + rate * BURST.as_secs_f64());
        }
        let [lists, sweep] = self.tokens.map(|tokens| tokens as usize);
        let mut budget = Budget { steps: self.slice_steps, lists, sweep };
        let outcome = slice(&mut budget);
        self.tokens[0] -= (lists - budget.lists) as f64;
        self.tokens[1] -= (sweep - budget.sweep) as f64;
        self.is_behind = budget.steps == 0;
        (outcome, lists - budget.lists)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heavy_queries_hold_the_refresh_to_a_ninth_of_the_time_while_they_last() {
        let (start, millis) = (Instant::now(), Duration::from_millis);
        let mut refresh = RefreshBudget::new(1000, 1, start);
        let mut slices_in_second = |second: u64, query_millis: u64| {
            let ticks = (0..100).map(|tick| start + millis(1000 * second + 10 * tick));
            let slices = ticks.filter(|&now| {
                refresh.note_queries(now, millis(query_millis));
                let is_due = refresh.is_due(now, false);
                if is_due {
                    refresh.spend(now, |budget| budget.steps = 0);
                    refresh.last_slice_took = millis(10);
                }
                is_due
            });
            slices.count()
        };
        let slices = [2, 2, 10, 10, 0, 0].into_iter().zip(0..);
        let slices: Vec<_> = slices.map(|(load, second)| slices_in_second(second, load)).collect();
        assert_eq!([slices[1], slices[3], slices[5]], [100, 11, 100]);
    }
}
