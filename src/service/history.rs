//! The recent past, for the page's charts: up to a day, in ever longer steps.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use crate::record::{Body, Quality, Record};
use crate::replica::{Now, Status};

const MOST_SAMPLES: usize = 360;
const FIRST_STEP: Duration = Duration::from_secs(1);
const LAST_STEP: Duration = Duration::from_secs(256);

/// The state at one moment.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Sample {
    /// The wall clock, in milliseconds since the Unix epoch.
    pub at: i64,
    /// The events that had been applied.
    pub events: u64,
    /// The messages that were waiting. Null if the broker had not answered.
    pub lag: Option<i64>,
    /// As of the last cycle.
    pub quality: Option<Quality>,
}

pub struct History {
    /// That of the last cycle.
    quality: Option<Quality>,
    /// Since when its figures have been the same. None until the next offer.
    unchanged_since: Option<Instant>,
    samples: Vec<Sample>,
    step: Duration,
    due: Option<Instant>,
}

impl Default for History {
    fn default() -> History {
        History {
            quality: None,
            unchanged_since: None,
            samples: Vec::new(),
            step: FIRST_STEP,
            due: None,
        }
    }
}

impl History {
    pub fn note(&mut self, cycle: &[Record]) {
        let quality = cycle.iter().find_map(|record| match &record.body {
            Body::Quality(quality) => Some(quality.clone()),
            _ => None,
        });
        let [old, new] =
            [&self.quality, &quality].map(|it| it.as_ref().map(|it| (it.judged, &it.measures)));
        if old != new {
            self.unchanged_since = None;
        }
        self.quality = quality;
    }

    /// For how long the figures of quality have been the same.
    pub fn unchanged_for(&self, now: Instant) -> Duration {
        self.unchanged_since.map_or(Duration::ZERO, |since| now - since)
    }

    /// Takes a sample, if one is due.
    pub fn offer(&mut self, now: Now, status: &Status) {
        self.unchanged_since.get_or_insert(now.instant);
        if self.due.is_some_and(|due| now.instant < due) {
            return;
        }
        if self.samples.len() == MOST_SAMPLES && self.step < LAST_STEP {
            self.samples = self.samples.drain(..).step_by(2).collect();
            self.step *= 2;
        } else if self.samples.len() == MOST_SAMPLES {
            self.samples.remove(0);
        }
        let (at, events, lag) =
            (now.wall.nanos() / 1_000_000, status.events, status.lag(now.instant));
        self.samples.push(Sample { at, events, lag, quality: self.quality.clone() });
        self.due = Some(now.instant + self.step);
    }

    /// The oldest first.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    pub fn after(&self, at: i64) -> Vec<Sample> {
        self.samples.iter().filter(|sample| sample.at > at).cloned().collect()
    }
}
