//! Feeds the engine, and decides by the wall clock when a cycle closes.
//!
//! Nothing is published until the topic has been caught up with: a graph that is still being
//! rebuilt must not replace good predictions.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::time::{Duration, Instant, SystemTime};

use itertools::Itertools;
use parking_lot::RwLock;

use super::membership::News;
use super::publishing::Output;
use super::refresher::Refresher;
use super::saver::Saver;
use super::status::{NAP, Status};
use super::{Config, Error};
use crate::checkpoint::Input;
use crate::engine::{Engine, RowError};
use crate::event::{ChangeKind, Id, RowChange, Span, Update};
use crate::input::{NO_EFFECT, TOMBSTONE};
use crate::kafka::{self, Batch, Claim, Front, Lease, Shard, Snapshot};
use crate::record::{Body, Record};

/// A span of events is also over once the topic has been quiet for so long.
const LULL: Duration = Duration::from_secs(1);
/// While catching up, reading gets at least this many times as long as the last cycle took.
const READING_PER_CYCLE: u32 = 8;
/// How long events are applied before queries get a turn: while keeping up, and while behind.
const TURNS: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(20)];
const EVENTS_AT_ONCE: usize = 16;
/// After so long, no more events with the newest timestamp are waited for.
const SETTLING: Duration = Duration::from_millis(50);
/// With so many messages or more still to be applied, the service is behind.
const BEHIND: i64 = 5000;
const FAR_BEHIND: i64 = 200_000;
/// While catching up nobody sees the lists, so a cycle is only for the metrics, and this long at least.
const CATCHING_UP_CYCLE: Duration = Duration::from_secs(30);
/// No more lists are refreshed while Kafka has yet to take so many slices, so that they never fill
/// the publisher's queue.
const UNSENT_SLICES: usize = 3;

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
    engine: &'a RwLock<Engine>,
    refresher: Refresher,
    places: Vec<Input>,
    news: Receiver<News>,
    /// News that cannot be acted on yet.
    waiting: Option<News>,
    leases: Vec<(Shard, Lease)>,
    is_settled: bool,
    has_caught_up: bool,
    last_message: Instant,
    has_news: bool,
    last_cycle: Mark,
    last_cycle_took: Duration,
    last_boost: Option<Mark>,
    /// Whether a snapshot's rows, which are no events, have come since then.
    rows_since_boost: bool,
}

impl<'a> Cycles<'a> {
    pub fn new(
        config: &'a Config,
        status: &'a Status,
        engine: &'a RwLock<Engine>,
        refresher: Refresher,
        places: Vec<Input>,
        news: Receiver<News>,
        outputs: SyncSender<Output>,
    ) -> Cycles<'a> {
        Cycles {
            config,
            status,
            outputs,
            places,
            news,
            waiting: None,
            leases: Vec::new(),
            is_settled: false,
            has_caught_up: false,
            last_message: Instant::now(),
            has_news: false,
            last_cycle: Mark { at: Instant::now(), events: engine.read().events() },
            last_cycle_took: Duration::ZERO,
            last_boost: None,
            rows_since_boost: false,
            engine,
            refresher,
        }
    }

    /// Runs until the reader has ended. Then it closes a last cycle and saves a last checkpoint.
    pub fn run(mut self, batches: Receiver<Batch>, mut saver: Option<Saver>) -> Result<(), Error> {
        let outcome = self.follow(batches, &mut saver);
        self.status.stop();
        // The engine then holds a part of a batch, for which there are no offsets to save.
        if matches!(outcome, Err(Error::Kafka(_))) {
            saver.into_iter().for_each(Saver::abandon);
            return outcome;
        }
        // First, since Kafka is waited for only briefly, and a save may take long.
        if self.has_caught_up && self.has_news && !self.status.has_waited_enough() {
            self.cycle(false);
        }
        let saved = saver.map_or(Ok(()), |saver| saver.finish(self.engine, &self.places));
        saved.and(outcome)
    }

    fn follow(&mut self, batches: Receiver<Batch>, saver: &mut Option<Saver>) -> Result<(), Error> {
        loop {
            self.engine.read().check_size()?;
            saver.iter_mut().for_each(|saver| saver.tick(self.engine, &self.places));
            let queued = batches.try_recv().ok();
            let events_are_waiting = queued.is_some();
            let wait = if self.hurries(events_are_waiting) { Duration::ZERO } else { NAP };
            match queued.map_or_else(|| batches.recv_timeout(wait), Ok) {
                Ok(batch) => self.take(batch)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            let progress = self.status.progress();
            self.status.history.lock().offer(self.events(), progress.lag());
            if self.status.is_stopping() {
                continue;
            }
            if !self.has_caught_up && progress.lag() == 0 {
                self.reach_end();
            } else if self.follow_group(&progress.applied) || self.cycle_is_due() {
                self.cycle(self.boost_is_due());
            } else if self.has_caught_up && progress.unsent_slices < UNSENT_SLICES {
                self.refresh(events_are_waiting);
            }
        }
    }

    fn events(&self) -> u64 {
        self.engine.read().events()
    }

    fn take(
        &mut self,
        Batch { updates, rejects, mut ignored, places }: Batch,
    ) -> Result<(), kafka::Error> {
        let (before, partial_before) = (self.events(), self.engine.read().partial_erasures());
        if !updates.is_empty() || !rejects.is_empty() {
            (self.last_message, self.has_news) = (Instant::now(), true);
        } else if self.has_caught_up && self.has_news && self.last_message.elapsed() >= SETTLING {
            self.engine.write().settle();
        }
        let lag = self.status.progress().lag();
        let turn = TURNS[usize::from(lag >= BEHIND)];
        let mut runs = updates.chunks(EVENTS_AT_ONCE).peekable();
        // Each turn waits for the queries that are running, so a short batch takes just one.
        loop {
            let mut engine = self.engine.write();
            engine.set_clock(SystemTime::now().into());
            engine.set_far_behind(lag >= FAR_BEHIND);
            let engine = &mut *engine;
            // From inside the pool, parallel work starts without waking a thread first.
            rayon::scope(|_| {
                let start = Instant::now();
                while let Some(run) = runs.next_if(|_| start.elapsed() < turn) {
                    let kind = |it: &RowChange| {
                        if it.kind == ChangeKind::Tombstone { TOMBSTONE } else { NO_EFFECT }
                    };
                    let applied =
                        engine.apply_updates(run, |it| ignored.push(Id::const_new(kind(it))));
                    applied.map_err(|(at, cause)| halted(&run[at], cause))?;
                }
                Ok(())
            })?;
            if runs.peek().is_none() {
                engine.count_rejected(rejects.len() as u64);
                break;
            }
        }
        let taken = (self.events() - before) as usize;
        self.rows_since_boost |= updates.len() > taken;
        self.status.metrics.observe_batch(taken, &rejects, &ignored, self.events());
        self.status
            .metrics
            .observe_partial_erasures(self.engine.read().partial_erasures() - partial_before);
        self.status.update(|progress| {
            progress.applied = Front::from(&places[..]);
            progress.rejects_read += rejects.len() as u64;
        });
        self.places = self.status.landmarks.lock().advance(places);
        if !rejects.is_empty() {
            let (events, time) = (self.events(), self.engine.read().time());
            let record = |reject| Record { body: Body::Rejected(reject), events, time };
            self.hand_over(Output::Rejects(rejects.into_iter().map(record).collect()));
        }
        Ok(())
    }

    fn reach_end(&mut self) {
        tracing::info!(events = self.events(), "caught up");
        self.has_caught_up = true;
        self.status.update(|progress| progress.has_caught_up = true);
        // The first may have to search. The second then sets up the bounds, which the boost graph
        // uses, and which the first live events would otherwise wait for.
        self.cycle(false);
        self.cycle(true);
    }

    /// Gives up the shards whose leases have ended, and takes on those that have been claimed.
    /// Returns whether that calls for a cycle.
    fn follow_group(&mut self, applied: &Front) -> bool {
        self.waiting = self.waiting.take().or_else(|| self.news.try_recv().ok());
        // After the news, since a new claim to a shard comes only once its old lease has ended.
        let lost: Vec<Shard> =
            self.leases.extract_if(.., |it| it.1.has_ended()).map(|it| it.0).collect();
        if !lost.is_empty() {
            tracing::info!(shards = lost.iter().join(" "), "giving up shards");
            self.refresher.roster.give_up(self.engine.read().graph(), &of_users(&lost));
            lost.iter().for_each(|&shard| self.status.metrics.observe_shard(shard, false));
        }
        // What is published may be as new as that, and nothing older must replace it.
        let is_ripe = |news: &mut News| match news {
            News::Claim(it) => {
                applied.reach(&it.front) || it.pens.iter().all(|pen| pen.lease.has_ended())
            }
            News::Settled(_) => true,
        };
        match self.waiting.take_if(is_ripe) {
            None => return false,
            Some(News::Settled(membership)) => self.is_settled = !membership.has_ended(),
            Some(News::Claim(Claim { pens, lists, took, .. })) => {
                let shards = pens.iter().map(|pen| pen.shard).collect_vec();
                tracing::info!(
                    shards = shards.iter().join(" "),
                    lists = lists.len(),
                    "taking on shards"
                );
                self.engine.write().catch_up_with_clock();
                self.status.metrics.observe_claim(took);
                self.refresher.roster.recall(&self.engine.read(), &lists);
                of_users(&shards)
                    .into_iter()
                    .for_each(|shard| self.refresher.roster.take_on(shard));
                shards.iter().for_each(|&shard| self.status.metrics.observe_shard(shard, true));
                self.leases.extend(pens.iter().map(|pen| (pen.shard, pen.lease.clone())));
                self.hand_over(Output::Pens(pens));
            }
        }
        true
    }

    /// Whether the next slice of lists follows at once, as nothing else needs the time.
    fn hurries(&self, events_are_waiting: bool) -> bool {
        self.refresher.is_behind()
            && !self.cycle_is_near()
            && !events_are_waiting
            && self.status.progress().unsent_slices < UNSENT_SLICES
            && !self.status.is_stopping()
    }

    fn cycle_is_near(&self) -> bool {
        let Span::Time(length) = self.config.every else { return false };
        self.has_news && self.refresher.would_overrun(self.last_cycle.at, length)
    }

    fn refresh(&mut self, events_are_waiting: bool) {
        let is_due = self.refresher.is_due(events_are_waiting) && !self.cycle_is_near();
        if !is_due && !self.hurries(events_are_waiting) {
            return;
        }
        let revisions = self.refresher.refresh(&self.engine.read(), self.status);
        self.status.update(|progress| {
            progress.unsent_slices += usize::from(!revisions.is_empty());
            progress.backlog = self.refresher.roster.backlog();
        });
        if !revisions.is_empty() {
            self.hand_over(Output::Slice(revisions, Front::from(&self.places[..])));
        }
    }

    /// Waits for room in the publisher's queue, unless the service is stopping anyway. Once one
    /// output is dropped all are, so that no cycle goes out without its corrections.
    fn hand_over(&self, mut output: Output) {
        while !self.status.has_waited_enough()
            && let Err(TrySendError::Full(returned)) = self.outputs.try_send(output)
        {
            output = returned;
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn cycle_is_due(&self) -> bool {
        if self.has_news {
            self.is_over(self.config.every, self.last_cycle)
        } else {
            self.boost_is_due()
        }
    }

    fn is_over(&self, span: Span, since: Mark) -> bool {
        match span {
            Span::Events(count) => {
                self.events() / count > since.events / count || self.last_message.elapsed() >= LULL
            }
            Span::Time(duration) if self.has_caught_up => since.at.elapsed() >= duration,
            Span::Time(duration) => {
                since.at.elapsed()
                    >= duration
                        .max(CATCHING_UP_CYCLE)
                        .max(self.last_cycle_took * (1 + READING_PER_CYCLE))
            }
        }
    }

    fn boost_is_due(&self) -> bool {
        let has_grown = |last: Mark| self.events() > last.events || self.rows_since_boost;
        let is_old = |last| has_grown(last) && self.is_over(self.config.boost_every, last);
        self.has_caught_up && self.last_boost.is_none_or(is_old)
    }

    fn cycle(&mut self, rebuild_boost: bool) {
        let start = Mark { at: Instant::now(), events: self.events() };
        self.last_boost = rebuild_boost.then_some(start).or(self.last_boost);
        self.rows_since_boost &= !rebuild_boost;
        let mut cycle = self.engine.write().begin_cycle(rebuild_boost);
        cycle.shows_boost = true;
        cycle.rank(&self.engine.read());
        self.refresher.roster.review(&self.engine.read(), &cycle.changes);
        let records = self.engine.write().end_cycle(cycle);
        let corrections = self.has_caught_up.then(|| self.refresher.correct(&self.engine.read()));
        (self.last_cycle, self.last_cycle_took, self.has_news) = (start, start.at.elapsed(), false);
        self.status.metrics.observe_cycle(self.last_cycle_took, &self.engine.read(), &records);
        self.status.history.lock().note(&records);
        tracing::debug!(events = start.events, took = ?self.last_cycle_took, "closed a cycle");

        if let Some(corrections) = corrections {
            self.status.update(|progress| progress.backlog = self.refresher.roster.backlog());
            let front = Front::from(&self.places[..]);
            let (snapshot, is_settled) =
                (Snapshot { records, front }, std::mem::take(&mut self.is_settled));
            self.hand_over(Output::Cycle { corrections, snapshot, is_settled });
        }
    }
}

fn halted(update: &Update, cause: RowError) -> kafka::Error {
    let Update::Row(change, (partition, offset)) = update else {
        unreachable!("only a row can fail")
    };
    let topic = change.table.name.to_string();
    kafka::Error::Halted { topic, partition: *partition, offset: *offset, cause: cause.into() }
}

fn of_users(shards: &[Shard]) -> Vec<usize> {
    shards
        .iter()
        .filter_map(|&shard| if let Shard::Users(at) = shard { Some(at) } else { None })
        .collect()
}
