//! Feeds the engine, and decides by the wall clock when a cycle closes.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SendError, SyncSender};
use std::time::{Duration, Instant};

use super::Config;
use super::status::Status;
use crate::engine::Engine;
use crate::event::Span;
use crate::kafka::{Batch, Offsets, Snapshot};
use crate::record::{Body, Record};

const TICK: Duration = Duration::from_millis(10);
/// A span of events is also over once the topic has been quiet for so long.
const LULL: Duration = Duration::from_secs(1);
/// While catching up, reading gets at least this many times as long as the last cycle took.
const READING_PER_CYCLE: u32 = 8;

/// What goes to the publisher.
pub enum Output {
    Rejects(Vec<Record>),
    Cycle { snapshot: Snapshot, is_live: bool },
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
    engine: Engine,
    offsets: Offsets,
    has_caught_up: bool,
    last_message: Instant,
    has_news: bool,
    last_cycle: Mark,
    last_cycle_took: Duration,
    last_boost: Option<Mark>,
    /// The engine gives these only at a rebuild, but they apply until the next.
    boost_records: Vec<Record>,
}

impl<'a> Cycles<'a> {
    pub fn new(config: &'a Config, engine: Engine, status: &'a Status) -> Cycles<'a> {
        Cycles {
            config,
            status,
            offsets: status.progress().applied,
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

    /// Runs until the reader or the publisher has ended.
    pub fn run(mut self, batches: Receiver<Batch>, outputs: SyncSender<Output>) {
        let mut step = || -> Result<bool, SendError<Output>> {
            let is_last = match batches.recv_timeout(TICK) {
                Ok(batch) => self.take(batch, &outputs).map(|()| false)?,
                Err(reason) => reason == RecvTimeoutError::Disconnected,
            };
            let just_caught_up = self.catches_up();
            let is_due = is_last || self.is_over(self.config.every, self.last_cycle);
            if just_caught_up || self.boost_is_due() && !self.has_news || self.has_news && is_due {
                outputs.send(self.cycle())?;
            }
            Ok(!is_last)
        };
        while step().is_ok_and(|goes_on| goes_on) {}
    }

    fn take(
        &mut self,
        batch: Batch,
        outputs: &SyncSender<Output>,
    ) -> Result<(), SendError<Output>> {
        let Batch { events, rejects, offsets } = batch;
        if !events.is_empty() || !rejects.is_empty() {
            (self.last_message, self.has_news) = (Instant::now(), true);
        }
        self.engine.apply(&events);
        self.engine.count_rejected(rejects.len() as u64);
        self.status.metrics.observe_batch(events.len(), &rejects);
        self.status.update(|progress| progress.applied = offsets.clone());
        self.offsets = offsets;
        if rejects.is_empty() {
            return Ok(());
        }
        let (events, time) = (self.engine.events(), self.engine.time());
        let records =
            rejects.into_iter().map(|at| Record { body: Body::Rejected(at), events, time });
        outputs.send(Output::Rejects(records.collect()))
    }

    fn catches_up(&mut self) -> bool {
        let catches_up = !self.has_caught_up && self.offsets.reach(&self.status.progress().ends);
        if catches_up {
            tracing::info!(events = self.engine.events(), "caught up");
            self.has_caught_up = true;
        }
        catches_up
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

    fn cycle(&mut self) -> Output {
        let start = Mark { at: Instant::now(), events: self.engine.events() };
        let records = if self.boost_is_due() {
            let records = self.engine.cycle_and_boost();
            let is_boost = |record: &&Record| matches!(record.body, Body::Boost(_));
            self.boost_records = records.iter().filter(is_boost).cloned().collect();
            self.last_boost = Some(start);
            records
        } else {
            self.engine.cycle().into_iter().chain(self.boost_records.iter().cloned()).collect()
        };
        (self.last_cycle, self.last_cycle_took, self.has_news) = (start, start.at.elapsed(), false);
        self.status.metrics.observe_cycle(self.last_cycle_took, &self.engine, &records);
        tracing::debug!(events = start.events, took = ?self.last_cycle_took, "closed a cycle");

        let unbuilt = self.engine.settings().boost.filter(|_| self.last_boost.is_none());
        let snapshot = Snapshot { records, offsets: self.offsets.clone(), unbuilt };
        Output::Cycle { snapshot, is_live: self.has_caught_up }
    }
}
