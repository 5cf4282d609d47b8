//! The records that wait to be written to one shard, and the transaction that is under way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::protocol::{Effect, Lease, Message, Observation};
use crate::event::Frontier;

/// A transaction is costly, so refreshed lists gather for this long, or until there are so many.
const GATHERING: (Duration, usize) = (Duration::from_millis(500), 1000);
/// They are also sent once none has come for so long.
const LULL: Duration = Duration::from_millis(50);

/// Stands behind a cycle's corrections, and behind every list that was queued before them.
#[derive(Clone)]
pub struct Barrier {
    /// The cycle's number, from 1.
    pub cycle: u64,
    pub input: Arc<Frontier>,
}

#[derive(Default)]
pub struct Outbox {
    queued: Vec<Message>,
    /// When the first and the last of those came.
    queued_at: Option<(Instant, Instant)>,
    barrier: Option<Barrier>,
    in_flight: Option<Transaction>,
    /// The last barrier that everything before has been committed for.
    pub passed: Option<Barrier>,
}

struct Transaction {
    began: Instant,
    records: usize,
    tombstones: usize,
    barrier: Option<Barrier>,
}

impl Outbox {
    pub fn push(&mut self, message: Message, now: Instant) {
        self.queued.push(message);
        self.queued_at = Some((self.queued_at.map_or(now, |it| it.0), now));
    }

    /// Has all that is queued sent at once.
    pub fn push_barrier(&mut self, barrier: Barrier) {
        self.barrier = Some(barrier);
    }

    /// Begins a transaction if one is due, or if `all` must go. Tells whether it did.
    pub fn send(&mut self, lease: Lease, now: Instant, all: bool, out: &mut Vec<Effect>) -> bool {
        let Some((first, last)) = self.queued_at.filter(|_| self.in_flight.is_none()) else {
            if self.in_flight.is_none() && self.barrier.is_some() {
                self.passed = self.barrier.take();
            }
            return false;
        };
        let is_due =
            now >= (first + GATHERING.0).min(last + LULL) || self.queued.len() >= GATHERING.1;
        if !(is_due || all || self.barrier.is_some()) {
            return false;
        }
        let tombstones = self.queued.iter().filter(|it| it.record.is_none()).count();
        let (records, barrier) = (self.queued.len() - tombstones, self.barrier.take());
        (self.in_flight, self.queued_at) =
            (Some(Transaction { began: now, records, tombstones, barrier }), None);
        out.push(Effect::Write(lease, std::mem::take(&mut self.queued)));
        true
    }

    pub fn committed(&mut self, Lease { shard, .. }: Lease, out: &mut Vec<Effect>) {
        let Some(Transaction { records, tombstones, barrier, .. }) = self.in_flight.take() else {
            return;
        };
        self.passed = barrier.or(self.passed.take());
        out.push(Effect::Observe(Observation::Written { shard, records, tombstones }));
    }

    pub fn has_passed(&self, cycle: u64) -> bool {
        self.passed.as_ref().is_some_and(|barrier| barrier.cycle >= cycle)
    }

    /// The messages that Kafka has yet to take.
    pub fn len(&self) -> usize {
        self.queued.len() + self.in_flight.as_ref().map_or(0, |it| it.records + it.tombstones)
    }

    pub fn writing_since(&self) -> Option<Instant> {
        self.in_flight.as_ref().map(|it| it.began)
    }
}
