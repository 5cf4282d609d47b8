//! The long pieces of work, of which each tick does at most one, so that inputs are taken in between.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::outbox::Barrier;
use super::predictions::Ranked;
use super::protocol::{Batch, Effect, Fault, Message, Now, Observation, Published, Shard};
use super::schedule::{Load, Point};
use super::{Phase, Replica, partitions};
use crate::engine::Cycle;
use crate::event::{ChangeKind, Id, NO_EFFECT, RowChange, TOMBSTONE, Update};
use crate::record::{Body, InputPosition, Record};
use crate::view::{Revision, shard_of};

/// How many events are applied before queries get a turn: while keeping up, and while behind.
const TURNS: [usize; 2] = [64, 4096];
/// With so many messages or more still to be applied, the replica is behind.
const BEHIND: i64 = 5000;
const FAR_BEHIND: i64 = 200_000;
/// After so long, no more events with the newest timestamp are waited for.
const FLUSH_AFTER: Duration = Duration::from_millis(50);
/// No more lists are refreshed while Kafka has yet to take so many.
const MOST_UNSENT: usize = 20_000;

/// In order of priority.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Checkpoint,
    Cycle,
    Refresh,
    Batch,
    Flush,
}

impl Replica {
    pub(super) fn next_work(&self, now: Instant) -> Option<Work> {
        let may_write = self.ranking.is_none();
        if self.checkpoints.as_ref().is_some_and(|it| it.is_due(now)) {
            Some(Work::Checkpoint)
        } else if may_write && self.is_cycle_due(now) {
            Some(Work::Cycle)
        } else if self.is_stopping() || !may_write {
            None
        } else if self.is_refresh_due(now) {
            Some(Work::Refresh)
        } else if !self.batches.is_empty() {
            Some(Work::Batch)
        } else {
            let is_quiet = now >= self.schedule.last_message + FLUSH_AFTER;
            (is_quiet && self.has_pending_events()).then_some(Work::Flush)
        }
    }

    pub(super) fn work(&mut self, now: Now, out: &mut Vec<Effect>) -> Result<(), Fault> {
        let Some(work) = self.next_work(now.instant) else { return Ok(()) };
        self.last_work = Some((work, now.instant));
        match work {
            Work::Checkpoint => self.checkpoint(now, out),
            Work::Cycle => self.begin_cycle(now, out),
            Work::Refresh => self.refresh_lists(now.instant, out),
            Work::Batch => self.apply_batch(now, out)?,
            Work::Flush => self.flush(),
        }
        Ok(())
    }

    pub(super) fn measure_last_work(&mut self, now: Instant, out: &mut Vec<Effect>) {
        match self.last_work.take() {
            Some((Work::Checkpoint, began)) => {
                out.push(Effect::Observe(Observation::Paused(now - began)))
            }
            Some((Work::Refresh, began)) => self.refresh.last_slice_took = now - began,
            _ => {}
        }
    }

    fn is_cycle_due(&self, now: Instant) -> bool {
        let load = match self.phase {
            Phase::Stopping { .. } => return self.wants_cycle,
            Phase::CatchingUp => Load::CatchingUp,
            _ if self.batches.is_empty() => Load::Idle,
            _ => Load::Busy,
        };
        self.wants_cycle
            || self.leases.can_hold(&self.applied)
            || self.schedule.is_cycle_due(Point { at: now, events: self.events }, load)
    }

    fn is_refresh_due(&self, now: Instant) -> bool {
        let would_overrun =
            |deadline| self.refresh.would_overrun(now, self.schedule.last_cycle.at, deadline);
        self.view.has_stale_lists()
            && self.refresh.is_due(now, !self.batches.is_empty())
            && !self.schedule.deadline().is_some_and(would_overrun)
            && self.leases.held().map(|(_, outbox)| outbox.len()).sum::<usize>() < MOST_UNSENT
    }

    fn has_pending_events(&self) -> bool {
        self.engine.read().has_pending_events()
    }

    /// Makes the events with the newest timestamp visible to queries. During a ranking there are
    /// none.
    pub(super) fn flush(&mut self) {
        if self.has_pending_events() {
            self.engine.write().flush();
        }
    }

    fn apply_batch(&mut self, now: Now, out: &mut Vec<Effect>) -> Result<(), Fault> {
        let Some(Batch { updates, rejects, mut ignored, inputs, .. }) = self.batches.pop_front()
        else {
            return Ok(());
        };
        let lag: i64 = self.polls.high.lags(&self.applied).map(|(.., lag)| lag).sum();
        for turn in updates.chunks(TURNS[usize::from(lag >= BEHIND)]) {
            let engine = &mut *self.engine.write();
            engine.set_clock(now.wall);
            engine.set_far_behind(lag >= FAR_BEHIND);
            let ignore = |change: &RowChange| {
                let kind = if change.kind == ChangeKind::Tombstone { TOMBSTONE } else { NO_EFFECT };
                ignored.push(Id::const_new(kind));
            };
            // From inside the pool, parallel work starts without waking a thread first.
            rayon::scope(|_| engine.apply_updates(turn, ignore)).map_err(|(at, cause)| {
                let Update::Row(change, (partition, offset)) = &turn[at] else {
                    unreachable!("only a row can fail")
                };
                Fault::Halted {
                    topic: change.table.name.to_string(),
                    partition: *partition,
                    offset: *offset,
                    cause,
                }
            })?;
        }
        if !rejects.is_empty() {
            self.engine.write().count_rejected(rejects.len() as u64);
        }
        if !updates.is_empty() || !rejects.is_empty() {
            self.schedule.note_messages(now.instant, !updates.is_empty());
        }
        let (engine, applied) = (self.engine.read(), Arc::new(inputs[..].into()));
        // Offsets that hold no event must reach the watermark too.
        self.schedule.has_changes |= applied != self.applied;
        (self.applied, self.inputs) = (applied, inputs);
        for reject in &rejects {
            let body = Body::Rejected(reject.clone());
            self.rejects
                .hold(Record { body, events: engine.events(), time: engine.time() }, now.instant);
        }
        let events = engine.events() - std::mem::replace(&mut self.events, engine.events());
        out.push(Effect::Observe(Observation::Applied { events, rejects, ignored }));
        engine.check_size().map_err(Fault::TooLarge)
    }

    /// Corrects users' lists, which must not wait for the ranking, and then starts that.
    fn begin_cycle(&mut self, now: Now, out: &mut Vec<Effect>) {
        let point = Point { at: now.instant, events: self.events };
        // The first cycle may have to search. The next sets up the bounds, which the boost graph uses.
        let rebuilds_boost = !matches!(self.phase, Phase::CatchingUp | Phase::Stopping { .. })
            && !self.wants_cycle
            && self.schedule.is_boost_due(point);
        let budget = &mut self.refresh.for_corrections(point.at - self.schedule.last_cycle.at);
        (self.cycles, self.wants_cycle) = (self.cycles + 1, false);
        self.schedule.begin_cycle(point, rebuilds_boost);
        if let Some((shards, published)) = self.leases.hold(&self.applied) {
            self.take_over(&shards, published, now);
        }

        let cycle = self.engine.write().begin_cycle(rebuilds_boost);
        self.view.review(&self.engine.read(), &cycle.changes);
        let corrections = self.view.refresh(&self.engine.read(), budget);
        self.queue_lists(corrections, point.at);
        let barrier = Barrier { cycle: self.cycles, input: Arc::clone(&self.applied) };
        for shard in (0..self.shards).map(Shard::Users) {
            self.leases
                .outbox_mut(shard)
                .into_iter()
                .for_each(|it| it.push_barrier(barrier.clone()));
        }
        self.ranking = Some(barrier);
        out.push(Effect::Rank(Box::new(cycle)));
    }

    pub(super) fn commit_cycle(&mut self, cycle: Cycle, now: Instant, out: &mut Vec<Effect>) {
        let barrier = self.ranking.take().expect("a cycle was being ranked");
        let mut engine = self.engine.write();
        engine.commit_cycle(cycle);
        let (records, took) =
            (Arc::new(engine.report_cycle(true)), now - self.schedule.last_cycle.at);
        self.schedule.last_took = took;
        tracing::debug!(events = self.events, ?took, "closed a cycle");
        out.push(Effect::Observe(Observation::Cycle { took, records: Arc::clone(&records) }));
        // A graph that is still being rebuilt must not replace good predictions.
        if self.phase != Phase::CatchingUp {
            self.predictions.push(Ranked {
                barrier,
                records,
                ranked_at: now,
                rejects: self.rejects.read,
            });
        }
    }

    fn take_over(
        &mut self,
        shards: &[Shard],
        Published { mut lists, predictions, .. }: Published,
        now: Now,
    ) {
        // Some may have been revoked while they were read back.
        lists.retain(|list| shards.contains(&Shard::Users(shard_of(&list.user, self.shards))));
        if !shards.is_empty() {
            tracing::info!(
                shards = shards.iter().join(" "),
                lists = lists.len(),
                "taking on shards"
            );
        }
        self.engine.write().catch_up_with_clock(now.wall);
        self.view.restore(&self.engine.read(), &lists);
        partitions(shards).into_iter().for_each(|shard| self.view.assign(shard));
        if shards.contains(&Shard::Lead) {
            self.rejects.covered.join(&predictions.input);
            if let Some(Some(Record { body: Body::Stats(stats), .. })) =
                predictions.records.get("stats")
            {
                stats.watermark.iter().for_each(|it| self.watermark.raise(&it.frontier()));
            }
            self.predictions.take_lead(predictions.records, self.cycles);
        }
    }

    fn refresh_lists(&mut self, now: Instant, out: &mut Vec<Effect>) {
        let (revisions, made) =
            self.refresh.spend(now, |budget| self.view.refresh(&self.engine.read(), budget));
        self.queue_lists(revisions, now);
        out.push(Effect::Observe(Observation::Refreshed(made)));
    }

    fn queue_lists(&mut self, revisions: Vec<Revision>, now: Instant) {
        let header = Arc::new(InputPosition::new((*self.applied).clone(), self.has_bootstrap));
        for revision in revisions {
            let (key, record) = match revision {
                Revision::List(record) => (record.key(), Some(record)),
                Revision::Withdrawal(user) => (user.into(), None),
            };
            if let Some(outbox) = self.leases.outbox_mut(Shard::Users(shard_of(&key, self.shards)))
            {
                outbox.push(Message { key, record, header: Arc::clone(&header) }, now);
            }
        }
    }

    /// It only reads the engine during a cycle, so a stop need not wait for a long ranking.
    fn checkpoint(&mut self, now: Now, out: &mut Vec<Effect>) {
        let Some(checkpoints) = &mut self.checkpoints else { return };
        let inputs = self.fingerprints.verified(&self.inputs);
        if checkpoints.is_redundant(&inputs, self.engine.read().graph().has_erasures()) {
            self.last_work = None;
            return checkpoints.skip(now, out);
        }
        checkpoints.begin(
            now,
            inputs,
            self.engine.write().begin_snapshot().finish(),
            self.rejects.read,
        );
    }
}
