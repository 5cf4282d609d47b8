//! Works out up to which input *every* shard's lists are corrected.
//!
//! Each holder commits that point for its shards to the consumer group, and all replicas read it
//! there. The group refuses the commit of a member that it has dropped, so a replica that has lost a
//! shard without knowing it cannot speak for that shard. Even its own shards therefore count only
//! once committed. A point stays true when its shard moves, since the next holder starts beyond it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::leases::Leases;
use super::protocol::{Effect, GroupOffsets, Shard};
use crate::event::Frontier;

/// The interval between fetches of the others' commits, and between commits that only report lag.
const INTERVAL: Duration = Duration::from_millis(500);
/// A commit fails while the group rebalances.
const RETRY: Duration = Duration::from_millis(50);

pub struct Watermark {
    /// For each shard of users, the input up to which it is known to be corrected.
    corrected: Vec<Frontier>,
    /// How far the predictions went at the last commit.
    committed_input: Frontier,
    in_flight: Option<GroupOffsets>,
    last_commit: Instant,
    has_failed: bool,
    /// None while a fetch is under way.
    fetch_due: Option<Instant>,
}

impl Watermark {
    pub fn new(shards: usize, now: Instant) -> Watermark {
        Watermark {
            corrected: vec![Frontier::default(); shards],
            committed_input: Frontier::default(),
            in_flight: None,
            last_commit: now,
            has_failed: false,
            fetch_due: Some(now),
        }
    }

    /// The watermark of predictions that go as far as `input`.
    pub fn within(&self, input: &Frontier) -> Frontier {
        let mut watermark = input.clone();
        self.corrected.iter().for_each(|shard| watermark.meet(shard));
        watermark
    }

    /// Takes over a watermark that an earlier lead has published.
    pub fn raise(&mut self, watermark: &Frontier) {
        self.corrected.iter_mut().for_each(|shard| shard.join(watermark));
    }

    /// Whether a held shard is corrected further than the group has been told.
    pub fn is_uncommitted(&self, leases: &Leases) -> bool {
        leases.held().any(|(shard, outbox)| match (shard, &outbox.passed) {
            (Shard::Users(at), Some(barrier)) => !self.corrected[at].reach(&barrier.input),
            _ => false,
        })
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Whether there is nothing left to commit.
    pub fn is_idle(&self, leases: &Leases) -> bool {
        self.in_flight.is_none()
            && !self.is_uncommitted(leases)
            && self.unreported_input(leases).is_none()
    }

    fn unreported_input<'a>(&self, leases: &'a Leases) -> Option<&'a Frontier> {
        let passed = leases.outbox(Shard::Lead)?.passed.as_ref()?;
        Some(&*passed.input).filter(|input| **input != self.committed_input)
    }

    /// Commits if there is something to tell the group, or a lease needs to be confirmed.
    pub fn commit(
        &mut self,
        generation: u64,
        leases: &mut Leases,
        now: Instant,
        at_once: bool,
        out: &mut Vec<Effect>,
    ) {
        let input = self.unreported_input(leases).cloned();
        let is_due = leases.need_commit(now)
            || self.is_uncommitted(leases)
            || input.is_some() && (at_once || now >= self.last_commit + INTERVAL);
        if !is_due || self.in_flight.is_some() || self.has_failed && now < self.last_commit + RETRY
        {
            return;
        }
        let corrected =
            |shard| match (shard, leases.outbox(shard).and_then(|it| it.passed.as_ref())) {
                (Shard::Lead, _) => Frontier::default(),
                (_, Some(barrier)) => (*barrier.input).clone(),
                (Shard::Users(at), None) => self.corrected[at].clone(),
            };
        let shards =
            leases.assigned().map(|shard| (shard, (leases.end_of(shard), corrected(shard))));
        let offsets = GroupOffsets { input: input.unwrap_or_default(), shards: shards.collect() };
        leases.begin_commit(now);
        (self.in_flight, self.last_commit) = (Some(offsets.clone()), now);
        out.push(Effect::Commit { generation, offsets });
    }

    pub fn committed(&mut self, is_taken: bool) {
        self.has_failed = !is_taken;
        if let Some(GroupOffsets { input, shards }) = self.in_flight.take().filter(|_| is_taken) {
            self.committed_input.join(&input);
            self.learn(&shards);
        }
    }

    pub fn fetch(&mut self, now: Instant, out: &mut Vec<Effect>) {
        if self.fetch_due.take_if(|due| now >= *due).is_some() {
            out.push(Effect::Fetch);
        }
    }

    pub fn fetched(&mut self, offsets: Option<&GroupOffsets>, now: Instant) {
        self.fetch_due = Some(now + INTERVAL);
        offsets.into_iter().for_each(|offsets| self.learn(&offsets.shards));
    }

    fn learn(&mut self, shards: &BTreeMap<Shard, (i64, Frontier)>) {
        for (shard, (_, corrected)) in shards {
            if let &Shard::Users(at) = shard {
                self.corrected[at].join(corrected);
            }
        }
    }
}
