//! The recent past, for the page's charts: up to a day, in ever longer steps.

use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;

use crate::event::Time;
use crate::record::{Body, Quality, Record};

const MOST_SAMPLES: usize = 360;
const FIRST_STEP: Duration = Duration::from_secs(1);
const LAST_STEP: Duration = Duration::from_secs(256);

#[derive(Clone, Serialize)]
pub struct Sample {
    /// The wall clock, in milliseconds since the Unix epoch.
    at: i64,
    events: u64,
    lag: i64,
    quality: Option<Quality>,
}

pub struct History {
    /// That of the last cycle.
    quality: Option<Quality>,
    samples: Vec<Sample>,
    step: Duration,
    due: Instant,
}

impl Default for History {
    fn default() -> History {
        History { quality: None, samples: Vec::new(), step: FIRST_STEP, due: Instant::now() }
    }
}

impl History {
    pub fn note(&mut self, cycle: &[Record]) {
        self.quality = cycle.iter().find_map(|record| match &record.body {
            Body::Quality(quality) => Some(quality.clone()),
            _ => None,
        });
    }

    /// Takes a sample, if one is due.
    pub fn offer(&mut self, events: u64, lag: i64) {
        if Instant::now() < self.due {
            return;
        }
        if self.samples.len() == MOST_SAMPLES && self.step < LAST_STEP {
            self.samples = self.samples.drain(..).step_by(2).collect();
            self.step *= 2;
        } else if self.samples.len() == MOST_SAMPLES {
            self.samples.remove(0);
        }
        let at = Time::from(SystemTime::now()).nanos() / 1_000_000;
        self.samples.push(Sample { at, events, lag, quality: self.quality.clone() });
        self.due = Instant::now() + self.step;
    }

    pub fn after(&self, at: i64) -> Vec<Sample> {
        self.samples.iter().filter(|sample| sample.at > at).cloned().collect()
    }
}
