//! Takes a cycle's records to the predictions topic, and then to HTTP.
//!
//! A cycle waits until this replica's corrections for it are out. The lead then sends the records
//! that differ from the published ones, and a tombstone for each key that no longer applies.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::leases::Leases;
use super::outbox::Outbox;
use super::protocol::{Message, Shard};
use super::reports::Report;
use super::watermark::Watermark;
use crate::record::{Body, InputPosition, Record};

/// How long a cycle waits for the commit that would bring its watermark up to its own input.
const COMMIT_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct PredictionQueue {
    has_bootstrap: bool,
    /// The oldest cycle that waits and the newest. Those between them are skipped.
    waiting: VecDeque<Report>,
    /// The last cycle that stopped waiting, and whether it is still on its way to Kafka.
    current: Option<Report>,
    is_sending: bool,
    /// Records that Kafka has taken, if this replica leads, and that HTTP has yet to get.
    unserved: Option<Report>,
    /// Whether HTTP has had a complete report.
    pub has_served_lists: bool,
    /// While it leads: each published key's record, and the first cycle that may be published.
    published: BTreeMap<String, Option<Record>>,
    first_cycle: u64,
}

impl PredictionQueue {
    pub fn new(has_bootstrap: bool) -> PredictionQueue {
        PredictionQueue { has_bootstrap, ..PredictionQueue::default() }
    }

    pub fn push(&mut self, report: Report) {
        self.waiting.truncate(1);
        self.waiting.push_back(report);
    }

    /// Earlier cycles than `first_cycle` may be older than what is `published`.
    pub fn take_lead(&mut self, published: BTreeMap<String, Option<Record>>, first_cycle: u64) {
        (self.published, self.first_cycle) = (published, first_cycle);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Publishes the newest cycle that is ready, or else the last one again with a newer watermark.
    pub fn advance(
        &mut self,
        leases: &mut Leases,
        watermark: &Watermark,
        rejects_released: u64,
        now: Instant,
    ) {
        // This comes first, or under steady input the next cycle would always be in the way.
        self.note_sent(leases);
        let lead = leases.outbox(Shard::Lead);
        if lead.is_some_and(|outbox| outbox.len() > 0) {
            return;
        }
        let is_ready = |report: &Report| {
            let mut users = leases.held().filter(|it| it.0 != Shard::Lead);
            let awaits_commit = watermark.is_uncommitted(leases) && !watermark.has_failed();
            users.all(|(_, outbox)| outbox.has_passed(report.barrier.cycle))
                && (lead.is_none() || report.rejects <= rejects_released)
                && (!awaits_commit || now >= report.made_at + COMMIT_WAIT)
        };
        let ready = self.waiting.iter().rposition(is_ready);
        if let Some(at) = ready {
            self.current = self.waiting.drain(..=at).next_back();
        }
        let Some(Report { barrier, records, .. }) = &mut self.current else { return };
        let position = InputPosition::new(watermark.within(&barrier.input), self.has_bootstrap);
        if !set_watermark(records, position) && ready.is_none() {
            return;
        }
        self.is_sending = true;
        if let Some(outbox) =
            leases.outbox_mut(Shard::Lead).filter(|_| barrier.cycle >= self.first_cycle)
        {
            let header = Arc::new(InputPosition::new((*barrier.input).clone(), self.has_bootstrap));
            for (key, record) in changes(&mut self.published, records) {
                outbox.push(Message { key, record, header: Arc::clone(&header) }, now);
            }
            outbox.push_barrier(barrier.clone());
        }
    }

    /// Makes the current cycle available to HTTP, once Kafka has taken it or if another replica leads.
    pub fn note_sent(&mut self, leases: &Leases) {
        let Some(Report { barrier, .. }) = &self.current else { return };
        let is_out = |outbox: &Outbox| outbox.len() == 0 && outbox.has_passed(barrier.cycle);
        if self.is_sending && leases.outbox(Shard::Lead).is_none_or(is_out) {
            (self.unserved, self.is_sending) = (self.current.clone(), false);
        }
    }

    pub fn has_unserved(&self) -> bool {
        self.unserved.is_some()
    }

    pub fn serve(&mut self) -> Option<Arc<Vec<Record>>> {
        let report = self.unserved.take()?;
        self.has_served_lists |= report.is_complete;
        Some(report.records)
    }
}

/// Tells whether that is a change.
fn set_watermark(records: &mut Arc<Vec<Record>>, watermark: InputPosition) -> bool {
    let has_it = |it: &Record| matches!(&it.body, Body::Stats(it) if it.watermark.as_ref() == Some(&watermark));
    if records.iter().any(has_it) {
        return false;
    }
    for record in Arc::make_mut(records) {
        if let Body::Stats(stats) = &mut record.body {
            stats.watermark = Some(watermark.clone());
        }
    }
    true
}

/// Brings `published` up to `records`, and returns what must be sent for that.
fn changes(
    published: &mut BTreeMap<String, Option<Record>>,
    records: &[Record],
) -> Vec<(String, Option<Record>)> {
    let (mut stale, mut changes) = (std::mem::take(published), Vec::new());
    for (key, record) in records.iter().map(|record| (record.key(), record)) {
        // The stats also tell how far the cycle went, even where they have not changed.
        let is_same =
            |old: &Record| if key == "stats" { old == record } else { old.body == record.body };
        let old = stale.remove(&key).flatten().filter(is_same);
        changes.extend(old.is_none().then(|| (key.clone(), Some(record.clone()))));
        published.insert(key, old.or_else(|| Some(record.clone())));
    }
    changes.extend(stale.into_keys().map(|key| (key, None)));
    // The stats go last, so that whoever sees them has seen their cycle.
    changes.sort_by_key(|(key, _)| key == "stats");
    changes
}
