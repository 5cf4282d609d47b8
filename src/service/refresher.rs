//! Gives the roster its budgets by the wall clock, so that suggestions never crowd out events.

use std::time::{Duration, Instant};

use super::Config;
use super::status::{NAP, Status};
use crate::engine::Engine;
use crate::roster::{Budget, Revision, Roster};

/// The work of one slice of refreshing: a few milliseconds.
const SLICE_STEPS: u64 = 500_000;
/// While events are waiting, they get this many times as long as the last slice took.
const EVENTS_PER_SLICE: u32 = 8;
/// The work that a cycle's corrections may take, for each second that the cycle covers.
const CORRECTION_STEPS: f64 = 8e6;
/// The share of the refresh rate that the sweep may use.
const SWEEP_SHARE: f64 = 0.1;
/// An allowance that goes unused for longer than this is lost.
const SAVINGS: Duration = Duration::from_secs(1);

pub struct Refresher {
    pub roster: Roster,
    rate: f64,
    /// The lists that may be made now, and how many of those by the sweep.
    allowance: [f64; 2],
    last_slice: Instant,
    last_slice_took: Duration,
    is_behind: bool,
    last_corrections: Option<Instant>,
}

impl Refresher {
    pub fn new(config: &Config, shards: usize) -> Refresher {
        Refresher {
            roster: Roster::sharded(shards),
            rate: config.refresh_rate.into(),
            allowance: [0.0; 2],
            last_slice: Instant::now(),
            last_slice_took: Duration::ZERO,
            is_behind: false,
            last_corrections: None,
        }
    }

    /// Replaces or withdraws the lists that the last cycle made wrong.
    pub fn correct(&mut self, engine: &Engine) -> Vec<Revision> {
        let covered = self.last_corrections.replace(Instant::now()).map_or(SAVINGS, since);
        let steps = SLICE_STEPS.max((CORRECTION_STEPS * covered.as_secs_f64()) as u64);
        self.roster.refresh(engine, &mut Budget { steps, ..Budget::default() })
    }

    /// Whether the last slice ended with lists still waiting, and allowed.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    pub fn is_due(&self, events_are_waiting: bool) -> bool {
        let turns = 1 + if events_are_waiting { EVENTS_PER_SLICE } else { 0 };
        self.last_slice.elapsed() >= NAP.max(self.last_slice_took * turns)
    }

    /// Whether another slice would hold up a cycle that has had one.
    pub fn would_overrun(&self, cycle_began: Instant, length: Duration) -> bool {
        self.last_slice > cycle_began && cycle_began.elapsed() + self.last_slice_took > length
    }

    /// Refreshes one slice of the lists that are stale.
    pub fn refresh(&mut self, engine: &Engine, status: &Status) -> Vec<Revision> {
        let waited = since(std::mem::replace(&mut self.last_slice, Instant::now()));
        for (allowance, rate) in self.allowance.iter_mut().zip([self.rate, SWEEP_SHARE * self.rate])
        {
            *allowance =
                (*allowance + rate * waited.as_secs_f64()).min(1.0 + rate * SAVINGS.as_secs_f64());
        }
        let [lists, sweep] = self.allowance.map(|allowance| allowance as usize);
        let mut budget = Budget { steps: SLICE_STEPS, lists, sweep };
        let revisions = self.roster.refresh(engine, &mut budget);
        status.metrics.refreshed.inc_by((lists - budget.lists) as u64);
        self.allowance[0] -= (lists - budget.lists) as f64;
        self.allowance[1] -= (sweep - budget.sweep) as f64;
        self.is_behind = budget.steps == 0;
        self.last_slice_took = self.last_slice.elapsed();
        revisions
    }
}

fn since(instant: Instant) -> Duration {
    instant.elapsed().min(SAVINGS)
}
