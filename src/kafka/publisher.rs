//! Writes the shards that this replica holds, each in transactions of its own.
//!
//! Every record's header says how far the input had been read. Knowing which predictions are
//! published, it sends only what differs, and a tombstone for each key that no longer applies. A shard
//! whose write fails loses its lease, and is claimed and read back anew if it is still this replica's.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde::Serialize;

use super::outputs::{HEADER, Provenance};
use super::writer::side_by_side;
use super::{Error, Front, Outputs, Pen, Shard};
use crate::record::Record;
use crate::roster::{Revision, shard_of};

/// Everything that the predictions topic should hold, as of a place in the input.
pub struct Snapshot {
    pub records: Vec<Record>,
    pub front: Front,
}

struct Held {
    pen: Pen,
    /// When its open transaction is to be committed, if it has one.
    due: Option<Instant>,
}

pub struct Publisher {
    has_bootstrap: bool,
    outputs: Outputs,
    held: BTreeMap<Shard, Held>,
}

impl Publisher {
    pub fn new(outputs: Outputs, has_bootstrap: bool) -> Publisher {
        Publisher { has_bootstrap, outputs, held: BTreeMap::new() }
    }

    pub fn take(&mut self, pen: Pen) {
        self.held.insert(pen.shard, Held { pen, due: None }).into_iter().for_each(discard);
    }

    /// How far the predictions go, if they are this replica's to write.
    pub fn leads(&self) -> Option<&Front> {
        let lead = self.held.get(&Shard::Lead).filter(|it| !it.pen.lease.has_ended());
        lead.map(|it| &it.pen.predictions.front)
    }

    /// Queues users' lists and withdrawals that are as of `front`, to be committed `within` so long.
    pub fn revise(
        &mut self,
        revisions: &[Revision],
        front: &Front,
        within: Duration,
    ) -> Result<(), Error> {
        let (header, due) = (self.header(front), Instant::now() + within);
        for revision in revisions {
            let (key, value) = match revision {
                Revision::List(record) => (record.key(), Some(json(record))),
                Revision::Withdrawal(user) => (user.to_string(), None),
            };
            self.send(
                Shard::Users(shard_of(&key, self.outputs.shards)),
                &header,
                &key,
                value.as_deref(),
                due,
            )?;
        }
        Ok(())
    }

    /// Queues what brings the predictions up to `snapshot`, and returns how many records that is.
    pub fn predict(&mut self, snapshot: &Snapshot) -> Result<usize, Error> {
        let lead = self.held.get_mut(&Shard::Lead).map(|it| &mut it.pen.predictions);
        let Some(published) = lead.filter(|it| snapshot.front.reach(&it.front)) else {
            return Ok(0);
        };
        let mut stale: BTreeSet<String> = published.values.keys().cloned().collect();
        let mut changes = Vec::new();
        for (key, value) in snapshot.records.iter().map(|record| (record.key(), json(record))) {
            stale.remove(&key);
            if published
                .values
                .get(&key)
                .is_none_or(|old| substance(&key, old) != substance(&key, &value))
            {
                published.values.insert(key.clone(), value.clone());
                changes.push((key, Some(value)));
            }
        }
        published.values.retain(|key, _| !stale.contains(key));
        published.front = snapshot.front.clone();
        // `stats` goes last, so whoever sees it has seen its cycle.
        changes.extend(stale.into_iter().map(|key| (key, None)));
        changes.sort_by_key(|(key, _)| key == "stats");
        let (header, now) = (self.header(&snapshot.front), Instant::now());
        for (key, value) in &changes {
            self.send(Shard::Lead, &header, key, value.as_deref(), now)?;
        }
        Ok(changes.len())
    }

    /// Commits what is due, or `all`. The lead goes last, so once a cycle is out its corrections are too.
    pub fn commit(&mut self, all: bool) -> Result<(), Error> {
        self.held.extract_if(.., |_, it| it.pen.lease.has_ended()).for_each(|(_, it)| discard(it));
        let (now, outputs) = (Instant::now(), &self.outputs);
        let is_due = |it: &mut Held| it.due.take_if(|due| all || *due <= now).is_some();
        let due = self.held.values_mut().filter_map(|it| is_due(it).then_some(&it.pen));
        let (lead, users): (Vec<&Pen>, _) = due.partition(|pen| pen.shard == Shard::Lead);
        let commit = |pen: &Pen| settle(pen, pen.writer.commit(outputs.place(pen.shard).0));
        side_by_side(users, commit)?;
        lead.into_iter().try_for_each(commit)
    }

    fn header(&self, front: &Front) -> Vec<u8> {
        json(&Provenance::new(front.clone(), self.has_bootstrap))
    }

    /// What is meant for a shard that it no longer holds is left to the next holder.
    fn send(
        &mut self,
        shard: Shard,
        header: &[u8],
        key: &str,
        value: Option<&[u8]>,
        by: Instant,
    ) -> Result<(), Error> {
        let held = self.held.get_mut(&shard).filter(|it| !it.pen.lease.has_ended());
        let (Some(Held { pen, due }), (topic, partition)) = (held, self.outputs.place(shard))
        else {
            return Ok(());
        };
        let begun = if due.is_none() { pen.writer.begin(topic) } else { Ok(()) };
        *due = Some(due.map_or(by, |due| due.min(by)));
        let headers = OwnedHeaders::new().insert(Header { key: HEADER, value: Some(header) });
        let record =
            BaseRecord { payload: value, ..BaseRecord::to(topic).key(key).headers(headers) };
        // Whoever made the predictions topic may have given it several partitions.
        let partition = (shard != Shard::Lead).then_some(partition as i32);
        settle(pen, begun.and_then(|()| pen.writer.send(BaseRecord { partition, ..record })))
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        std::mem::take(&mut self.held).into_values().for_each(discard);
    }
}

fn settle(pen: &Pen, outcome: Result<(), Error>) -> Result<(), Error> {
    match outcome {
        Err(error) if error.may_pass() => {
            tracing::warn!(shard = %pen.shard, "{error}; it is claimed anew unless another replica has it");
            pen.lease.end();
            Ok(())
        }
        outcome => outcome,
    }
}

/// Closing a producer can take a while.
fn discard(held: Held) {
    thread::spawn(move || drop(held));
}

pub(super) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records are JSON")
}

/// The part of a record whose change is worth sending: all of `stats`, and of the others all but
/// their last two fields, `events` and `time`.
fn substance<'a>(key: &str, json: &'a [u8]) -> &'a [u8] {
    let end = memchr::memmem::rfind(json, br#","events":"#).filter(|_| key != "stats");
    &json[..end.unwrap_or(json.len())]
}
