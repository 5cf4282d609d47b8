//! Takes shards over, in the one order that is safe.
//!
//! The last producer to start fences all others, whoever the group has assigned the shard to. So a
//! lease goes through these stages, and only the last one writes:
//!
//! ```text
//! Assigned → Fencing → Fenced → Confirmed → Restoring → Restored → Held
//!    └ a commit shows    └ another commit shows that    └ the input is read as far as
//!      membership          nobody was fenced wrongly      anything that is published
//! ```
//!
//! The first commit keeps a replica that has woken up from fencing the rightful holder. After the
//! second, nobody else can add to the shard without fencing this producer, so what is read back
//! stays true. Any failure ends the lease, and a new one starts from the beginning.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::outbox::Outbox;
use super::protocol::{Effect, Lease, Observation, Published, Reply, Shard};
use crate::event::Frontier;

const RETRY: Duration = Duration::from_millis(200);
/// Shards are read back together up to so many records, which bounds the memory.
const RECORDS_AT_ONCE: i64 = 100_000;

enum Stage {
    Assigned,
    Fencing,
    Fenced,
    Confirmed,
    Restoring,
    Restored,
    Held(Outbox),
}

struct Claim {
    lease: Lease,
    stage: Stage,
    /// When it began, or after a failure, will begin.
    since: Instant,
    /// Whether the commit that is under way was sent in this stage.
    is_in_commit: bool,
    /// Why an earlier lease ended, until this one has written.
    failure: Option<String>,
    /// The partition's end when the last write began.
    end_at_write: i64,
}

/// The shards that the group has assigned to this replica.
#[derive(Default)]
pub struct Leases {
    claims: BTreeMap<Shard, Claim>,
    issued: u64,
    is_restoring: bool,
    restore_after: Option<Instant>,
    /// The leases in the stage `Restored`, with what their shards hold, in the order of reading.
    restored: VecDeque<(Vec<Lease>, Published)>,
    /// Shards that were held, and that the view has yet to forget.
    pub lost: Vec<Shard>,
    /// How far each shard's partition is known to go, and the same when the last poll began.
    ends: BTreeMap<Shard, i64>,
    ends_at_poll: BTreeMap<Shard, i64>,
    /// The first predictions decide whose output this is. Until they are out no user's list is
    /// written, or two services with different inputs could each come to own a part of it.
    has_predictions: bool,
}

impl Leases {
    pub fn new(has_predictions: bool) -> Leases {
        Leases { has_predictions, ..Leases::default() }
    }

    pub fn assign(&mut self, shards: &BTreeSet<Shard>, now: Instant, out: &mut Vec<Effect>) {
        let revoked = self.claims.keys().filter(|shard| !shards.contains(shard)).copied();
        revoked.collect_vec().into_iter().for_each(|shard| self.end(shard, out));
        for &shard in shards {
            if !self.claims.contains_key(&shard) {
                self.start(shard, now, None);
            }
        }
    }

    fn start(&mut self, shard: Shard, since: Instant, failure: Option<String>) {
        self.issued += 1;
        let (lease, stage) = (Lease { shard, number: self.issued }, Stage::Assigned);
        self.claims.insert(
            shard,
            Claim { lease, stage, since, is_in_commit: false, failure, end_at_write: 0 },
        );
    }

    fn end(&mut self, shard: Shard, out: &mut Vec<Effect>) {
        let Some(Claim { lease, stage, .. }) = self.claims.remove(&shard) else { return };
        self.lost.extend(matches!(stage, Stage::Held(_)).then_some(shard));
        out.extend((!matches!(stage, Stage::Assigned)).then_some(Effect::Close(lease)));
    }

    /// Ends a shard's lease, and starts another after a pause.
    fn fail(&mut self, shard: Shard, cause: String, now: Instant, out: &mut Vec<Effect>) {
        tracing::warn!(%shard, "{cause}; it is claimed anew unless another replica has it");
        self.end(shard, out);
        self.start(shard, now + RETRY, Some(cause));
    }

    fn current(&mut self, lease: Lease) -> Option<&mut Claim> {
        self.claims.get_mut(&lease.shard).filter(|claim| claim.lease == lease)
    }

    pub fn need_commit(&self, now: Instant) -> bool {
        self.claims.values().any(|claim| claim.needs_commit(now))
    }

    pub fn begin_commit(&mut self, now: Instant) {
        self.claims.values_mut().for_each(|claim| claim.is_in_commit = claim.needs_commit(now));
    }

    pub fn committed(&mut self, is_member: bool, out: &mut Vec<Effect>) {
        for claim in self.claims.values_mut() {
            match (std::mem::take(&mut claim.is_in_commit) && is_member, &claim.stage) {
                (true, Stage::Assigned) => {
                    claim.stage = Stage::Fencing;
                    out.push(Effect::Fence(claim.lease));
                }
                (true, Stage::Fenced) => claim.stage = Stage::Confirmed,
                _ => {}
            }
        }
    }

    pub fn fenced(&mut self, lease: Lease, outcome: Reply, now: Instant, out: &mut Vec<Effect>) {
        match (self.current(lease), outcome) {
            (Some(claim), Ok(())) => claim.stage = Stage::Fenced,
            (Some(_), Err(cause)) => self.fail(lease.shard, cause, now, out),
            (None, _) => {}
        }
    }

    /// Starts to read back some of the confirmed shards, once those that came with them are confirmed too.
    pub fn restore(&mut self, now: Instant, out: &mut Vec<Effect>) {
        let is_coming =
            |it: &Claim| matches!(it.stage, Stage::Fencing | Stage::Fenced) && it.failure.is_none();
        if self.is_restoring
            // The next shards are read while the last are checked.
            || self.restored.len() > 1
            || Some(now) < self.restore_after
            || self.claims.values().any(is_coming)
        {
            return;
        }
        let only_lead = !self.has_predictions && self.claims.contains_key(&Shard::Lead);
        let (mut shards, mut records) = (BTreeSet::new(), 0);
        for (&shard, claim) in &mut self.claims {
            let own = *self.ends.get(&shard).filter(|_| shard != Shard::Lead).unwrap_or(&0);
            let fits = records == 0 || records + own <= RECORDS_AT_ONCE;
            let is_allowed = shard == Shard::Lead || !only_lead && fits;
            if matches!(claim.stage, Stage::Confirmed) && is_allowed {
                claim.stage = Stage::Restoring;
                records += own;
                shards.insert(shard);
            }
        }
        if !shards.is_empty() {
            shards.extend((!self.has_predictions).then_some(Shard::Lead));
            self.is_restoring = true;
            out.push(Effect::Restore(shards.into_iter().collect()));
        }
    }

    pub fn restored(&mut self, outcome: Reply<Published>, now: Instant, out: &mut Vec<Effect>) {
        self.is_restoring = false;
        let shards = self.in_stage(|stage| matches!(stage, Stage::Restoring));
        let published = match outcome {
            Ok(published) => published,
            Err(cause) => {
                return shards.into_iter().for_each(|it| self.fail(it, cause.clone(), now, out));
            }
        };
        self.has_predictions |= !published.predictions.input.is_empty();
        published.output_ends.iter().for_each(|(&shard, &end)| self.raise_end(shard, end));
        for claim in self.claims.values_mut().filter(|it| shards.contains(&it.lease.shard)) {
            if self.has_predictions || claim.lease.shard == Shard::Lead {
                claim.stage = Stage::Restored;
                out.push(Effect::Observe(Observation::Claimed(now - claim.since)));
            } else {
                (claim.stage, self.restore_after) = (Stage::Confirmed, Some(now + RETRY));
            }
        }
        let leases = shards.iter().map(|shard| &self.claims[shard]);
        let leases = leases.filter(|it| matches!(it.stage, Stage::Restored)).map(|it| it.lease);
        self.restored.push_back((leases.collect(), published));
    }

    pub fn is_restoring(&self) -> bool {
        self.is_restoring
    }

    /// Whether [`Leases::hold`] would return something.
    pub fn can_hold(&self, applied: &Frontier) -> bool {
        self.restored.front().is_some_and(|(_, published)| applied.reach(&published.input_ends))
    }

    /// Holds the restored shards, and returns them with what they hold, if `applied` is far enough.
    /// What is published may be as new as that, and nothing older must replace it.
    pub fn hold(&mut self, applied: &Frontier) -> Option<(Vec<Shard>, Published)> {
        let (leases, published) =
            self.restored.pop_front_if(|it| applied.reach(&it.1.input_ends))?;
        let mut shards = Vec::new();
        for claim in self.claims.values_mut().filter(|it| leases.contains(&it.lease)) {
            claim.stage = Stage::Held(Outbox::default());
            shards.push(claim.lease.shard);
        }
        Some((shards, published))
    }

    /// Begins the transactions that are due, or those of `all` that is queued.
    pub fn send(&mut self, now: Instant, all: bool, out: &mut Vec<Effect>) {
        for (shard, claim) in &mut self.claims {
            let Stage::Held(outbox) = &mut claim.stage else { continue };
            if outbox.send(claim.lease, now, all, out) {
                claim.end_at_write = self.ends.get(shard).copied().unwrap_or(0);
            }
            claim.failure.take_if(|_| outbox.passed.is_some());
        }
    }

    pub fn written(
        &mut self,
        lease: Lease,
        outcome: Reply<Option<Range<i64>>>,
        now: Instant,
        out: &mut Vec<Effect>,
    ) {
        let Some(Claim { stage: Stage::Held(outbox), end_at_write, .. }) = self.current(lease)
        else {
            return;
        };
        match outcome {
            Ok(Some(offsets)) if offsets.start < *end_at_write => {
                self.emptied(lease.shard, offsets.end, now, out)
            }
            Ok(offsets) => {
                outbox.committed(lease, out);
                self.has_predictions |= lease.shard == Shard::Lead;
                offsets.into_iter().for_each(|offsets| self.raise_end(lease.shard, offsets.end));
            }
            Err(cause) => self.fail(lease.shard, cause, now, out),
        }
    }

    pub fn begin_poll(&mut self) {
        self.ends_at_poll.clone_from(&self.ends);
    }

    pub fn polled(&mut self, ends: &BTreeMap<Shard, i64>, now: Instant, out: &mut Vec<Effect>) {
        for (&shard, &end) in ends {
            match self.ends_at_poll.get(&shard) {
                Some(&known) if end < known => self.emptied(shard, end, now, out),
                _ => self.raise_end(shard, end),
            }
        }
    }

    /// A partition whose end has moved back has lost its records, so they must be written again.
    fn emptied(&mut self, shard: Shard, end: i64, now: Instant, out: &mut Vec<Effect>) {
        self.ends.insert(shard, end);
        self.ends_at_poll.remove(&shard);
        if self.claims.contains_key(&shard) {
            self.fail(shard, "an output topic was deleted and created anew".into(), now, out);
        }
    }

    fn raise_end(&mut self, shard: Shard, end: i64) {
        self.ends.insert(shard, end.max(self.end_of(shard)));
    }

    pub fn end_of(&self, shard: Shard) -> i64 {
        self.ends.get(&shard).copied().unwrap_or(0)
    }

    fn in_stage(&self, is_wanted: impl Fn(&Stage) -> bool) -> Vec<Shard> {
        self.claims.iter().filter(|(_, claim)| is_wanted(&claim.stage)).map(|it| *it.0).collect()
    }

    pub fn assigned(&self) -> impl ExactSizeIterator<Item = Shard> {
        self.claims.keys().copied()
    }

    pub fn held(&self) -> impl Iterator<Item = (Shard, &Outbox)> {
        self.claims.keys().filter_map(|&shard| Some((shard, self.outbox(shard)?)))
    }

    /// None unless the shard is held.
    pub fn outbox(&self, shard: Shard) -> Option<&Outbox> {
        if let Stage::Held(outbox) = &self.claims.get(&shard)?.stage { Some(outbox) } else { None }
    }

    pub fn outbox_mut(&mut self, shard: Shard) -> Option<&mut Outbox> {
        if let Stage::Held(outbox) = &mut self.claims.get_mut(&shard)?.stage {
            Some(outbox)
        } else {
            None
        }
    }

    /// Whether every assigned shard is held, and has been brought up to date once.
    pub fn are_all_published(&self) -> bool {
        self.assigned().all(|shard| self.outbox(shard).is_some_and(|it| it.passed.is_some()))
    }

    pub fn failure(&self) -> Option<&String> {
        self.claims.values().find_map(|claim| claim.failure.as_ref())
    }
}

impl Claim {
    fn needs_commit(&self, now: Instant) -> bool {
        matches!(self.stage, Stage::Assigned | Stage::Fenced) && now >= self.since
    }
}
