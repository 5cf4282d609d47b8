//! Feeds the engine, and decides by the wall clock when a cycle closes.
//!
//! Nothing is published until the topic has been caught up with: a graph that is still being
//! rebuilt must not replace good predictions.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::time::{Duration, Instant, SystemTime};

use super::saver::Saver;
use super::status::{NAP, Status};
use super::{Config, Error};
use crate::checkpoint::Place;
use crate::engine::Engine;
use crate::event::Span;
use crate::kafka::{Batch, Offsets, Snapshot};
use crate::record::{Body, Record};

/// A span of events is also over once the topic has been quiet for so long.
const LULL: Duration = Duration::from_secs(1);
/// While catching up, reading gets at least this many times as long as the last cycle took.
const READING_PER_CYCLE: u32 = 8;

/// What goes to the publisher.
pub enum Output {
    Rejects(Vec<Record>),
    Cycle(Snapshot),
}

/// When something was last done.
#[derive(Clone, Copy)]
struct Mark {
    at: Instant,
    events: u64,
}

pub struct Cycles<'a> {
    config: &'a Config,
    status: &'a Status,
    outputs: SyncSender<Output>,
    engine: Engine,
    places: Vec<Place>,
    has_caught_up: bool,
    last_message: Instant,
    has_news: bool,
    last_cycle: Mark,
    last_cycle_took: Duration,
    last_boost: Option<Mark>,
    /// The engine gives these only when they change.
    boost_records: Vec<Record>,
}

impl<'a> Cycles<'a> {
    pub fn new(
        config: &'a Config,
        status: &'a Status,
        engine: Engine,
        places: Vec<Place>,
        outputs: SyncSender<Output>,
    ) -> Cycles<'a> {
        Cycles {
            config,
            status,
            outputs,
            places,
            has_caught_up: false,
            last_message: Instant::now(),
            has_news: false,
            last_cycle: Mark { at: Instant::now(), events: engine.events() },
            last_cycle_took: Duration::ZERO,
            last_boost: None,
            boost_records: Vec::new(),
            engine,
        }
    }

    /// Runs until the reader has ended. Then it closes a last cycle and saves a last checkpoint.
    pub fn run(mut self, batches: Receiver<Batch>, mut saver: Option<Saver>) -> Result<(), Error> {
        while self.engine.check_size().is_ok() {
            saver.iter_mut().for_each(|saver| saver.tick(&mut self.engine, &self.places));
            match batches.recv_timeout(NAP) {
                Ok(batch) => self.take(batch),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if !self.status.is_stopping() && self.cycle_is_due() {
                self.cycle(self.boost_is_due());
            }
        }
        self.status.stop();
        drop(batches);
        let saved = saver.map_or(Ok(()), |saver| saver.finish(&mut self.engine, &self.places));
        if self.has_caught_up && self.has_news && !self.status.has_waited_enough() {
            self.cycle(false);
        }
        saved.and(Ok(self.engine.check_size()?))
    }

    fn take(&mut self, Batch { events, rejects, places }: Batch) {
        if !events.is_empty() || !rejects.is_empty() {
            (self.last_message, self.has_news) = (Instant::now(), true);
        }
        self.engine.set_clock(SystemTime::now().into());
        self.engine.apply(&events);
        self.engine.count_rejected(rejects.len() as u64);
        self.status.metrics.observe_batch(events.len(), &rejects, &self.engine);
        self.status.update(|progress| {
            progress.applied = Offsets::from(&places[..]);
            progress.rejects_read += rejects.len() as u64;
        });
        self.places = places;
        if !rejects.is_empty() {
            let (events, time) = (self.engine.events(), self.engine.time());
            let record = |reject| Record { body: Body::Rejected(reject), events, time };
            self.hand_over(Output::Rejects(rejects.into_iter().map(record).collect()));
        }
    }

    /// Waits for room in the publisher's queue, unless the service is stopping anyway.
    fn hand_over(&self, mut output: Output) {
        while let Err(TrySendError::Full(returned)) = self.outputs.try_send(output)
            && !self.status.has_waited_enough()
        {
            output = returned;
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn cycle_is_due(&mut self) -> bool {
        if !self.has_caught_up && self.status.progress().lags().all(|(_, lag)| lag == 0) {
            tracing::info!(events = self.engine.events(), "caught up");
            self.has_caught_up = true;
            return true;
        }
        if self.has_news {
            self.is_over(self.config.every, self.last_cycle)
        } else {
            self.boost_is_due()
        }
    }

    fn is_over(&self, span: Span, since: Mark) -> bool {
        match span {
            Span::Events(count) => {
                self.engine.events() / count > since.events / count
                    || self.last_message.elapsed() >= LULL
            }
            Span::Time(duration) if self.has_caught_up => since.at.elapsed() >= duration,
            Span::Time(duration) => {
                since.at.elapsed() >= duration.max(self.last_cycle_took * (1 + READING_PER_CYCLE))
            }
        }
    }

    fn boost_is_due(&self) -> bool {
        let is_old = |last: Mark| {
            self.engine.events() > last.events && self.is_over(self.config.boost_every, last)
        };
        self.has_caught_up && self.last_boost.is_none_or(is_old)
    }

    fn cycle(&mut self, rebuild_boost: bool) {
        let start = Mark { at: Instant::now(), events: self.engine.events() };
        let mut records = if rebuild_boost {
            self.last_boost = Some(start);
            self.engine.cycle_and_boost()
        } else {
            self.engine.cycle()
        };
        (self.last_cycle, self.last_cycle_took, self.has_news) = (start, start.at.elapsed(), false);
        self.status.metrics.observe_cycle(self.last_cycle_took, &self.engine, &records);
        tracing::debug!(events = start.events, took = ?self.last_cycle_took, "closed a cycle");

        let is_boost = |record: &&Record| matches!(record.body, Body::Boost(_));
        if records.iter().any(|record| is_boost(&record)) {
            self.boost_records = records.iter().filter(is_boost).cloned().collect();
        } else {
            records.extend_from_slice(&self.boost_records);
        }
        if self.has_caught_up {
            self.hand_over(Output::Cycle(Snapshot {
                records,
                offsets: Offsets::from(&self.places[..]),
            }));
        }
    }
}
