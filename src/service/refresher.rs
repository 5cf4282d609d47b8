//! Gives the roster its budgets by the wall clock, so that suggestions never crowd out events.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::status::{NAP, Status};
use super::{Config, Error};
use crate::engine::Engine;
use crate::kafka::{self, Outputs};
use crate::roster::{Budget, Recalled, Revision, Roster};

/// The work of one slice of refreshing: a few milliseconds.
const SLICE_STEPS: u64 = 500_000;
/// While events are waiting, they get this many times as long as the last slice took.
const EVENTS_PER_SLICE: u32 = 8;
/// The work that a cycle's corrections may take, for each second that the cycle covers.
const CORRECTION_STEPS: f64 = 20e6;
/// The share of the refresh rate that the sweep may use.
const SWEEP_SHARE: f64 = 0.1;
/// An allowance that goes unused for longer than this is lost.
const SAVINGS: Duration = Duration::from_secs(1);
const RECALLED_AT_ONCE: usize = 2048;
const QUEUED_RECALLS: usize = 32;

/// Fewer records than `RECALLED_AT_ONCE` are the last.
type Recollection = Result<Vec<Recalled>, kafka::Error>;

pub struct Refresher {
    pub roster: Roster,
    recollections: Receiver<Recollection>,
    rate: f64,
    /// The lists that may be made now, and how many of those by the sweep.
    allowance: [f64; 2],
    last_slice: Instant,
    last_slice_took: Duration,
    last_corrections: Option<Instant>,
}

impl Refresher {
    /// Starts to read back what is published, on a thread that nobody has to wait for.
    pub fn start(config: &Config, topics: &[String], outputs: &Outputs) -> Refresher {
        let (sender, recollections) = mpsc::sync_channel(QUEUED_RECALLS);
        let (Config { cluster, group, .. }, topics, output) =
            (config.clone(), topics.to_vec(), outputs.suggestions.clone());
        std::thread::spawn(move || {
            let mut records = Vec::new();
            let outcome = kafka::recall(&cluster, &group, &topics, &output, |record| {
                records.push(record);
                records.len() < RECALLED_AT_ONCE
                    || sender.send(Ok(std::mem::take(&mut records))).is_ok()
            });
            sender.send(outcome.map(|()| records))
        });
        Refresher {
            roster: Roster::default(),
            recollections,
            rate: config.refresh_rate.into(),
            allowance: [0.0; 2],
            last_slice: Instant::now(),
            last_slice_took: Duration::ZERO,
            last_corrections: None,
        }
    }

    /// Tells the roster what is published. Returns false if the service stopped before the end.
    pub fn recall(&mut self, engine: &Engine, status: &Status) -> Result<bool, Error> {
        while !status.is_stopping() {
            let records = match self.recollections.recv_timeout(NAP) {
                Ok(records) => records?,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Panicked),
            };
            self.roster.recall(engine, &records);
            if records.len() < RECALLED_AT_ONCE {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Replaces or withdraws the lists that the last cycle made wrong.
    pub fn correct(&mut self, engine: &Engine) -> Vec<Revision> {
        let covered = self.last_corrections.replace(Instant::now()).map_or(SAVINGS, since);
        let steps = SLICE_STEPS.max((CORRECTION_STEPS * covered.as_secs_f64()) as u64);
        self.roster.refresh(engine, &mut Budget { steps, ..Budget::default() })
    }

    pub fn is_due(&self, events_are_waiting: bool) -> bool {
        let turns = 1 + if events_are_waiting { EVENTS_PER_SLICE } else { 0 };
        self.last_slice.elapsed() >= NAP.max(self.last_slice_took * turns)
    }

    /// Refreshes one slice of the lists that are stale.
    pub fn refresh(&mut self, engine: &Engine) -> Vec<Revision> {
        let waited = since(std::mem::replace(&mut self.last_slice, Instant::now()));
        for (allowance, rate) in self.allowance.iter_mut().zip([self.rate, SWEEP_SHARE * self.rate])
        {
            *allowance =
                (*allowance + rate * waited.as_secs_f64()).min(1.0 + rate * SAVINGS.as_secs_f64());
        }
        let [lists, sweep] = self.allowance.map(|allowance| allowance as usize);
        let mut budget = Budget { steps: SLICE_STEPS, lists, sweep };
        let revisions = self.roster.refresh(engine, &mut budget);
        self.allowance[0] -= (lists - budget.lists) as f64;
        self.allowance[1] -= (sweep - budget.sweep) as f64;
        self.last_slice_took = self.last_slice.elapsed();
        revisions
    }
}

fn since(instant: Instant) -> Duration {
    instant.elapsed().min(SAVINGS)
}
