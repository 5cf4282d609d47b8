//! The one owner of the output topics.
//!
//! Every record's header says how far the input had been read. At start the publisher reads back
//! what is published, and it writes nothing until the input has been read that far again. So a
//! restart never steps back in time. Knowing what is published, it also sends only what differs,
//! and a tombstone for each key that no longer applies.

use std::collections::{BTreeMap, BTreeSet};

use rdkafka::Message;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde::Serialize;

use super::consuming::scan_all;
use super::outputs::{HEADER, Provenance};
use super::writer::Writer;
use super::{Catalog, Cluster, Error, Front, Outputs};
use crate::record::{Body, Record};
use crate::roster::Revision;

/// Everything that the predictions topic should hold, as of a place in the input.
pub struct Snapshot {
    pub records: Vec<Record>,
    pub front: Front,
}

pub struct Publisher {
    writer: Writer,
    has_bootstrap: bool,
    outputs: Outputs,
    /// The substance of each published key.
    published: BTreeMap<String, Vec<u8>>,
    /// How far the input had been read by the last publisher.
    fence: Front,
    found_bootstrap: bool,
}

impl Publisher {
    /// Reads back the predictions.
    pub fn start(
        cluster: &Cluster,
        catalog: &Catalog,
        group: &str,
        inputs: &[String],
        has_bootstrap: bool,
        outputs: Outputs,
    ) -> Result<Publisher, Error> {
        let (published, fence, found_bootstrap) = Default::default();
        let writer = Writer::new(cluster, None)?;
        let mut publisher =
            Publisher { writer, has_bootstrap, outputs, published, fence, found_bootstrap };
        publisher.read_back(cluster, catalog, group)?;
        let ends = catalog.front(inputs.iter().map(|it| &**it))?;
        if !ends.reach(&publisher.fence) {
            let output = publisher.outputs.predictions;
            return Err(Error::ForeignOutput { output, input: ends.topics() });
        }
        Ok(publisher)
    }

    /// Whether what was published before came from a graph that began from an export.
    pub fn found_bootstrap(&self) -> bool {
        self.found_bootstrap
    }

    /// Queues the records of `rejects` that an earlier run has not sent.
    pub fn reject(&self, rejects: &[Record]) -> Result<(), Error> {
        for record in rejects {
            if matches!(&record.body, Body::Rejected(at) if at.offset >= self.fence.of(&at.topic).of(at.partition))
            {
                let (topic, key) = (&self.outputs.rejected, record.key());
                self.writer.send(BaseRecord::to(topic).key(&*key).payload(&json(record)[..]))?;
            }
        }
        Ok(())
    }

    /// Brings the predictions topic up to `snapshot`, and returns how many records that took.
    /// Returns None if the topic is ahead of it.
    pub fn publish(&mut self, snapshot: &Snapshot) -> Result<Option<usize>, Error> {
        if !snapshot.front.reach(&self.fence) {
            return Ok(None);
        }
        let mut stale: BTreeSet<String> = self.published.keys().cloned().collect();
        let mut changes = Vec::new();
        for (key, value) in snapshot.records.iter().map(|record| (record.key(), json(record))) {
            stale.remove(&key);
            if self.published.get(&key).is_none_or(|old| old != substance(&key, &value)) {
                changes.push((key, Some(value)));
            }
        }
        // `stats` goes last, so whoever sees it has seen its cycle.
        changes.extend(stale.into_iter().map(|key| (key, None)));
        changes.sort_by_key(|(key, _)| key == "stats");

        let header = self.header(&snapshot.front);
        for (key, value) in &changes {
            self.send(&self.outputs.predictions, &header, key, value.as_deref())?;
            self.note(key, value.as_deref());
        }
        self.writer.flush().map(|()| Some(changes.len()))
    }

    /// Queues users' lists and withdrawals that are as of `front`.
    pub fn revise(&self, revisions: &[Revision], front: &Front) -> Result<(), Error> {
        let (topic, header) = (&self.outputs.suggestions, self.header(front));
        revisions.iter().try_for_each(|revision| match revision {
            Revision::List(record) => self.send(topic, &header, &record.key(), Some(&json(record))),
            Revision::Withdrawal(user) => self.send(topic, &header, user, None),
        })
    }

    /// Waits until the broker has taken all that is queued.
    pub fn flush(&self) -> Result<(), Error> {
        self.writer.flush()
    }

    fn header(&self, front: &Front) -> Vec<u8> {
        json(&Provenance::new(front.clone(), self.has_bootstrap))
    }

    fn send(
        &self,
        topic: &str,
        header: &[u8],
        key: &str,
        value: Option<&[u8]>,
    ) -> Result<(), Error> {
        let headers = OwnedHeaders::new().insert(Header { key: HEADER, value: Some(header) });
        self.writer
            .send(BaseRecord { payload: value, ..BaseRecord::to(topic).key(key).headers(headers) })
    }

    fn note(&mut self, key: &str, value: Option<&[u8]>) {
        match value {
            Some(value) => self.published.insert(key.into(), substance(key, value).into()),
            None => self.published.remove(key),
        };
    }

    /// Learns what is published.
    fn read_back(
        &mut self,
        cluster: &Cluster,
        catalog: &Catalog,
        group: &str,
    ) -> Result<(), Error> {
        let topic = self.outputs.predictions.clone();
        scan_all(cluster, catalog, group, &topic, |message| {
            if let Some((from, key)) = Provenance::of(message) {
                self.found_bootstrap |= from.bootstrap;
                self.fence.join(&from.front());
                self.note(key, message.payload());
            }
            true
        })
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records are JSON")
}

/// The part of a record whose change is worth sending: all of `stats`, and of the others all but
/// their last two fields, `events` and `time`.
fn substance<'a>(key: &str, json: &'a [u8]) -> &'a [u8] {
    let end = memchr::memmem::rfind(json, br#","events":"#).filter(|_| key != "stats");
    &json[..end.unwrap_or(json.len())]
}
