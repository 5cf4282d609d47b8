//! The service as a state machine, without I/O and without a clock.
//!
//! [`Replica::step`] takes the time and one [`Input`], and returns [`Effect`]s. Drivers carry those
//! out and feed the replies back as inputs. Every decision is made here, so the same inputs give the
//! same run, and a simulator can replay any failure from its seed.
//!
//! ```text
//! batches → engine → cycle ─┬→ corrections → outboxes → suggestions topic
//!             │             │                   └→ watermark ┐
//!             │             └→ ranking → reports → queue ────┴→ predictions topic, HTTP
//!             └→ snapshots, for queries and checkpoints
//! ```
//!
//! | File | It decides |
//! |---|---|
//! | `status` | whether the replica is ready, and may show users |
//! | `work` | which long piece of work a tick does: a checkpoint, a cycle, some lists or a batch |
//! | `schedule`, `refresh`, `checkpoints` | when each of those is due |
//! | `polls`, `fingerprints` | how current the graph is, and that its topics are still the same |
//! | `membership`, `leases` | when it is in the group, and when it may write a shard |
//! | `reports` | how long a cycle waits for its top lists |
//! | `outbox`, `watermark`, `predictions`, `rejects` | what is written when |

#![allow(
    missing_docs,
    reason = "it is public only for the simulator, and its fields repeat their names"
)]

mod checkpoints;
mod fingerprints;
mod leases;
mod membership;
mod outbox;
mod polls;
mod predictions;
mod protocol;
mod refresh;
mod rejects;
mod reports;
mod schedule;
mod status;
mod watermark;
mod work;

pub use crate::engine::{RankingJob, ReadView};
pub use crate::event::{Content, Update};
pub use crate::view::{Restored, shard_of};
pub use protocol::*;
pub use status::{Phase, Status};

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::checkpoint::{Origin, TopicState};
use crate::engine::Engine;
use crate::event::{Frontier, Span};
use crate::record::Ranking;
use crate::view::View;
use checkpoints::Checkpoints;
use fingerprints::Fingerprints;
use leases::Leases;
use membership::Membership;
use polls::Polls;
use predictions::PredictionQueue;
use refresh::RefreshBudget;
use rejects::Rejects;
use reports::Reports;
use schedule::{Point, Schedule};
use watermark::Watermark;
use work::Work;

/// So many batches may be read ahead. The rest of a backlog waits in Kafka.
const READ_AHEAD: usize = 32;
/// The longest time between two ticks.
const TICK: Duration = Duration::from_millis(10);
/// How long Kafka is waited for once the replica is stopping.
const STOP_WAIT: Duration = Duration::from_secs(5);

/// How often a replica does what.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub every: Span,
    pub boost_every: Span,
    pub refresh_rate: u32,
    /// The work of one slice of users' lists.
    pub slice_steps: u64,
    /// None if it saves no checkpoints.
    pub checkpoint_every: Option<Duration>,
    pub max_lag: Option<Duration>,
}

/// Where a replica starts.
#[derive(Clone, Debug, Default)]
pub struct Start {
    pub origin: Origin,
    /// How far the engine has read.
    pub inputs: Vec<TopicState>,
    /// Whether there is a checkpoint, and whether the engine holds more than that does.
    pub has_checkpoint: bool,
    pub is_unsaved: bool,
    /// The partitions of the suggestions topic.
    pub shards: usize,
    /// How far the published predictions go. Empty if there are none.
    pub predicted: Frontier,
}

pub struct Replica {
    timing: Timing,
    shards: usize,
    has_bootstrap: bool,
    phase: Phase,
    fault: Option<Fault>,
    /// Other threads read only snapshots of it.
    engine: Engine,
    /// The events that `applied` covers. After a fault the engine may have taken more.
    events: u64,
    /// Whether the engine has changed since queries last got a snapshot, and when they may get the next.
    is_unshared: bool,
    share_due: Instant,
    /// How far the engine has got, in full and as offsets alone.
    inputs: Vec<TopicState>,
    applied: Arc<Frontier>,
    batches: VecDeque<Batch>,
    /// Batches that the reader may still send, and the ends that it was last told.
    credits: usize,
    told_ends: Option<Arc<Frontier>>,
    /// Since when reading is paused, and why.
    pause: Option<(Instant, String)>,
    /// How many cycles have begun.
    cycles: u64,
    /// Whether the next cycle is due whatever the schedule says.
    wants_cycle: bool,
    /// The work of the last step, which the next one's time measures.
    last_work: Option<(Work, Instant)>,
    was_stuck: bool,
    view: View,
    schedule: Schedule,
    refresh: RefreshBudget,
    checkpoints: Option<Checkpoints>,
    polls: Polls,
    fingerprints: Fingerprints,
    membership: Membership,
    leases: Leases,
    watermark: Watermark,
    reports: Reports,
    predictions: PredictionQueue,
    rejects: Rejects,
}

impl Replica {
    pub fn new(engine: Engine, timing: Timing, start: Start, now: Instant) -> Replica {
        let Start { origin, inputs, has_checkpoint, is_unsaved, shards, predicted } = start;
        let (events, has_bootstrap) = (engine.events(), origin.bootstrap.is_some());
        let two_phase = engine.settings().boost.map(Ranking::TwoPhase);
        let saved = (!is_unsaved).then(|| inputs.clone());
        let checkpoints = |every| Checkpoints::new(origin, every, saved, has_checkpoint, now);
        Replica {
            timing,
            shards,
            has_bootstrap,
            phase: Phase::CatchingUp,
            fault: None,
            engine,
            events,
            applied: Arc::new(inputs[..].into()),
            batches: VecDeque::new(),
            credits: 0,
            told_ends: None,
            pause: None,
            cycles: 0,
            is_unshared: true,
            share_due: now,
            reports: Reports::new(two_phase),
            wants_cycle: false,
            last_work: None,
            was_stuck: false,
            view: View::new(shards),
            schedule: Schedule::new(timing.every, timing.boost_every, Point { at: now, events }),
            refresh: RefreshBudget::new(timing.refresh_rate, timing.slice_steps, now),
            checkpoints: timing.checkpoint_every.map(checkpoints),
            polls: Polls::default(),
            fingerprints: Fingerprints::new(inputs.clone(), now),
            membership: Membership::default(),
            leases: Leases::new(!predicted.is_empty()),
            watermark: Watermark::new(shards, now),
            predictions: PredictionQueue::new(has_bootstrap),
            rejects: Rejects::new(predicted),
            inputs,
        }
    }

    pub fn step(&mut self, now: Now, input: Input) -> Vec<Effect> {
        let out = &mut Vec::new();
        self.measure_last_work(now.instant, out);
        if let Err(fault) = self.take(now, input, out) {
            self.stop(now.instant, Some(fault));
        }
        self.forget_lost_shards();
        if !self.is_stopping() {
            self.drive_input(now.instant, out);
            self.drive_membership(now.instant, out);
        }
        self.drive_output(now.instant, out);
        self.drive_phase(now.instant, out);
        self.share(now.instant, out);
        std::mem::take(out)
    }

    /// How long its driver may wait for an input before the next [`Input::Tick`].
    pub fn timeout(&self, now: Instant) -> Duration {
        if self.last_work.is_some() || self.next_work(now).is_some() {
            Duration::ZERO
        } else {
            TICK
        }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn status(&self) -> Status {
        let obstacles =
            [self.polls.error.as_ref(), self.pause.as_ref().map(|it| &it.1), self.leases.failure()];
        let obstacle = obstacles.into_iter().flatten().next().cloned();
        Status {
            phase: self.phase,
            obstacle,
            current_as_of: self.polls.current_as_of,
            max_lag: self.timing.max_lag,
            writing_since: self.writing_since(),
            ends: self.polls.high.clone(),
            polled_at: self.polls.answered,
            applied: (*self.applied).clone(),
            events: self.events,
            held: self.leases.held().map(|it| it.0).collect(),
            backlog: self.view.backlog(),
            has_stale_lists: self.view.has_stale_lists(),
            has_checkpoint: self.checkpoints.as_ref().is_some_and(|it| it.exists),
            has_top_lists: self.predictions.has_served_lists,
        }
    }

    fn take(&mut self, time: Now, input: Input, out: &mut Vec<Effect>) -> Result<(), Fault> {
        let now = time.instant;
        match input {
            Input::Tick => self.work(time, out)?,
            Input::Stop => self.stop(now, None),
            Input::Queried(took) => self.refresh.note_queries(now, took),
            Input::Read(batch) => self.receive(batch, now),
            Input::Polled(Err(error)) => self.polls.failed(now, error)?,
            Input::Polled(Ok(ends)) if ends.outputs.len() != 1 + self.shards => {
                Err(Fault::Repartitioned)?
            }
            Input::Polled(Ok(ends)) => {
                self.leases.polled(&ends.outputs, now, out);
                self.polls.succeeded(now, ends, &self.applied);
            }
            Input::Verified(is_verified) => self.fingerprints.checked(now, is_verified),
            Input::Assigned { generation, shards } => {
                if self.membership.assigned(shards.as_ref().map(|_| generation)) {
                    self.leases.assign(&shards.unwrap_or_default(), now, out);
                }
            }
            Input::InstanceFenced => {
                self.leases.assign(&BTreeSet::new(), now, out);
                self.membership.fenced(now)?;
            }
            Input::Committed(is_taken) => {
                self.watermark.committed(is_taken);
                self.leases.committed(is_taken && !self.is_stopping(), out);
            }
            Input::Fetched(offsets) => {
                self.watermark.fetched(offsets.as_ref(), now);
                // What lies past the ends may have been committed for an earlier topic of the same name.
                let input = offsets.map(|it| it.input).filter(|it| self.polls.high.reach(it));
                input.into_iter().for_each(|input| self.rejects.covered.join(&input));
            }
            Input::Fenced(lease, outcome) => self.leases.fenced(lease, outcome, now, out),
            Input::Restored(outcome) => self.leases.restored(outcome, now, out),
            Input::Written(lease, outcome) => self.leases.written(lease, outcome, now, out),
            Input::RejectsWritten => self.rejects.written(),
            Input::Ranked(ranked) => self.take_lists(*ranked, now, out),
            Input::Saved(outcome) => {
                if let Some(checkpoints) = &mut self.checkpoints {
                    checkpoints.finished(now, outcome, out);
                }
            }
        }
        Ok(())
    }

    fn receive(&mut self, mut batch: Batch, now: Instant) {
        match (&self.pause, &batch.pause) {
            (None, Some(cause)) => tracing::warn!("{cause}; reading is paused until it answers"),
            (Some(_), None) => tracing::info!("reading goes on"),
            _ => {}
        }
        let since = self.pause.as_ref().map_or(now, |it| it.0);
        self.pause = batch.pause.take().map(|cause| (since, cause));
        self.credits -= 1;
        if !self.is_stopping() {
            self.batches.push_back(batch);
        }
    }

    fn forget_lost_shards(&mut self) {
        let lost = std::mem::take(&mut self.leases.lost);
        if !lost.is_empty() {
            tracing::info!(shards = lost.iter().join(" "), "giving up shards");
            self.view.revoke(self.engine.graph(), &partitions(&lost));
        }
    }

    fn drive_input(&mut self, now: Instant, out: &mut Vec<Effect>) {
        if self.polls.tick(now, out) {
            self.leases.begin_poll();
        }
        self.fingerprints.tick(now, &self.inputs, out);
        // A poll counts only once queries see all its events.
        if self.polls.advance(&self.applied) {
            self.flush();
            self.share_due = now;
        }
        let room = READ_AHEAD - self.credits - self.batches.len();
        let credits = if self.rejects.is_full() { 0 } else { room };
        if let Some(ends) = &self.polls.stable
            && (credits > 0 || self.told_ends.as_ref() != Some(ends))
        {
            (self.credits, self.told_ends) = (self.credits + credits, Some(Arc::clone(ends)));
            out.push(Effect::Read { credits, ends: Arc::clone(ends) });
        }
    }

    fn drive_membership(&mut self, now: Instant, out: &mut Vec<Effect>) {
        let is_alone = self.leases.assigned().len() == 1 + self.shards;
        match &self.pause {
            Some((since, _))
                if !is_alone && self.membership.leave_if_paused_for(now - *since, out) =>
            {
                self.leases.assign(&BTreeSet::new(), now, out);
                self.forget_lost_shards();
            }
            None if self.phase != Phase::CatchingUp && self.polls.is_at_end(&self.applied) => {
                self.membership.join(out)
            }
            _ => {}
        }
        self.leases.restore(now, out);
        if self.phase != Phase::CatchingUp && !is_alone || self.rejects.released < self.rejects.read
        {
            self.watermark.fetch(now, out);
        }
    }

    /// Each part goes out before the next one, which relies on it.
    fn drive_output(&mut self, now: Instant, out: &mut Vec<Effect>) {
        let is_stopping = self.is_stopping();
        self.rejects.release(now, is_stopping || self.leases.outbox(Shard::Lead).is_some(), out);
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.release(self.rejects.released, out);
        }
        self.leases.send(now, is_stopping, out);
        self.reports
            .overdue(self.engine.query_applied(), now)
            .into_iter()
            .for_each(|late| self.predictions.push(late));
        self.predictions.advance(&mut self.leases, &self.watermark, self.rejects.released, now);
        self.leases.send(now, is_stopping, out);
        self.predictions.note_sent(&self.leases);
        if let Some(generation) = self.membership.generation() {
            self.watermark.commit(generation, &mut self.leases, now, is_stopping, out);
        }
        let is_stuck = self.writing_since().is_some_and(|since| now >= since + status::STUCK);
        if !std::mem::replace(&mut self.was_stuck, is_stuck) && is_stuck {
            tracing::warn!("Kafka is not taking the output; still trying");
        }
    }

    fn drive_phase(&mut self, now: Instant, out: &mut Vec<Effect>) {
        let has_joined = self.membership.generation().is_some() && self.leases.are_all_published();
        self.phase = match self.phase {
            Phase::CatchingUp if self.polls.is_at_end(&self.applied) => {
                tracing::info!(events = self.events, "caught up");
                self.wants_cycle = true;
                Phase::Joining
            }
            Phase::Joining if has_joined && self.predictions.has_unserved() => Phase::Live,
            Phase::Live if self.membership.generation().is_none() => Phase::Rejoining,
            Phase::Rejoining if has_joined => Phase::Live,
            unchanged => unchanged,
        };
        if self.phase.has_been_live() {
            out.extend(self.predictions.serve().map(Effect::Serve));
        }
        if let Phase::Stopping { since, .. } = self.phase {
            out.extend(self.outcome(now >= since + STOP_WAIT).map(Effect::Exit));
        }
    }

    fn stop(&mut self, now: Instant, fault: Option<Fault>) {
        // After this fault the engine holds a part of a batch, for which there are no offsets.
        let is_whole = !matches!(fault, Some(Fault::Halted { .. }));
        self.fault = self.fault.take().or(fault);
        if self.is_stopping() {
            return;
        }
        self.wants_cycle =
            is_whole && self.schedule.has_changes && self.leases.held().next().is_some();
        self.phase = Phase::Stopping { since: now, was_live: self.phase.has_been_live() };
        self.batches.clear();
        if let Some(checkpoints) = &mut self.checkpoints {
            if is_whole { checkpoints.want_last() } else { checkpoints.forgo_last() }
        }
    }

    /// How a stop has ended, once it has.
    fn outcome(&mut self, is_late: bool) -> Option<Result<(), Fault>> {
        let saved = match &self.checkpoints {
            Some(checkpoints) if is_late && checkpoints.is_held() => Err(Fault::Unsaved(None)),
            Some(checkpoints) => {
                checkpoints.outcome()?.clone().map_err(|it| Fault::Unsaved(Some(it)))
            }
            None => Ok(()),
        };
        let is_idle =
            !self.wants_cycle && self.reports.are_all_made() && self.predictions.is_empty();
        let is_published = self.writing_since().is_none()
            && (self.leases.held().next().is_none()
                || is_idle && self.watermark.is_idle(&self.leases));
        if is_late && !is_published {
            tracing::warn!("Kafka did not take the last cycle; the next start will publish it");
        }
        (is_published || is_late).then(|| saved.and(self.fault.take().map_or(Ok(()), Err)))
    }

    fn is_stopping(&self) -> bool {
        matches!(self.phase, Phase::Stopping { .. })
    }

    fn writing_since(&self) -> Option<Instant> {
        let shards = self.leases.held().filter_map(|(_, outbox)| outbox.writing_since());
        shards.chain(self.rejects.writing_since()).min()
    }
}

/// The partitions of the suggestions topic among `shards`.
fn partitions(shards: &[Shard]) -> Vec<usize> {
    shards
        .iter()
        .filter_map(|&it| if let Shard::Users(at) = it { Some(at) } else { None })
        .collect()
}
