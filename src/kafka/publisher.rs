//! The one owner of the output topics.
//!
//! Every record's header says how far the input had been read. At start the publisher reads back
//! what is published, and it writes nothing until the input has been read that far again. So a
//! restart never steps back in time. Knowing what is published, it also sends only what differs,
//! and a tombstone for each key that no longer applies.

use std::collections::{BTreeMap, BTreeSet};

use rdkafka::message::{Header, Headers, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use rdkafka::{Message, Offset};
use serde::{Deserialize, Serialize};

use super::cluster::MAX_RECORD_BYTES;
use super::consuming::scan;
use super::writer::Writer;
use super::{Catalog, Cluster, Error, Offsets};
use crate::record::{Body, Record};

const HEADER: &str = "linkcast-input";
const PREDICTIONS_SETTINGS: &[(&str, &str)] = &[
    ("cleanup.policy", "compact"),
    // The open segment is never compacted, and all of it is read back at start.
    ("segment.bytes", "67108864"),
    ("max.message.bytes", MAX_RECORD_BYTES),
];

/// The names of the output topics.
pub struct Outputs {
    pub predictions: String,
    pub rejected: String,
}

impl Outputs {
    pub fn with_prefix(prefix: &str) -> Outputs {
        let [predictions, rejected] = ["predictions", "rejected"].map(|t| format!("{prefix}.{t}"));
        Outputs { predictions, rejected }
    }

    /// Creates the topics where they are missing, and refuses one that would lose predictions.
    pub fn prepare(&self, catalog: &Catalog) -> Result<(), Error> {
        let topic = &self.predictions;
        if !catalog.ensure(topic, 1, PREDICTIONS_SETTINGS)? && catalog.expires(topic)? {
            return Err(Error::NotCompacted { topic: topic.clone() });
        }
        catalog.ensure(&self.rejected, 1, &[]).map(drop)
    }
}

/// Everything that the predictions topic should hold, as of a place in the input.
pub struct Snapshot {
    pub records: Vec<Record>,
    pub offsets: Offsets,
}

/// The header's value.
#[derive(Serialize, Deserialize)]
struct Provenance {
    topic: String,
    offsets: Offsets,
    /// Whether the graph began from an export.
    bootstrap: bool,
}

pub struct Publisher {
    writer: Writer,
    input: String,
    has_bootstrap: bool,
    outputs: Outputs,
    /// The substance of each published key.
    published: BTreeMap<String, Vec<u8>>,
    /// How far the input had been read by the last publisher.
    fence: Offsets,
    found_bootstrap: bool,
}

impl Publisher {
    /// Reads back the predictions.
    pub fn start(
        cluster: &Cluster,
        catalog: &Catalog,
        group: &str,
        input: &str,
        has_bootstrap: bool,
        outputs: Outputs,
    ) -> Result<Publisher, Error> {
        let (published, fence, found_bootstrap) = Default::default();
        let writer = Writer::new(cluster, None)?;
        let mut publisher = Publisher {
            writer,
            input: input.into(),
            has_bootstrap,
            outputs,
            published,
            fence,
            found_bootstrap,
        };
        let has_other_input = publisher.read_back(cluster, catalog, group)?;
        if has_other_input || !catalog.ends(input)?.reach(&publisher.fence) {
            let output = publisher.outputs.predictions;
            return Err(Error::ForeignOutput { output, input: input.into() });
        }
        Ok(publisher)
    }

    /// Whether what was published before came from a graph that began from an export.
    pub fn found_bootstrap(&self) -> bool {
        self.found_bootstrap
    }

    /// Sends the records of `rejects` that an earlier run has not, and waits for their delivery.
    pub fn reject(&self, rejects: &[Record]) -> Result<(), Error> {
        for record in rejects {
            if matches!(&record.body, Body::Rejected(at) if at.offset >= self.fence.of(at.partition))
            {
                let (topic, key) = (&self.outputs.rejected, record.key());
                self.writer.send(BaseRecord::to(topic).key(&*key).payload(&json(record)[..]))?;
            }
        }
        self.writer.flush()
    }

    /// Brings the predictions topic up to `snapshot`, and returns how many records that took.
    /// Returns None if the topic is ahead of it.
    pub fn publish(&mut self, snapshot: &Snapshot) -> Result<Option<usize>, Error> {
        if !snapshot.offsets.reach(&self.fence) {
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

        let header = json(&Provenance {
            topic: self.input.clone(),
            offsets: snapshot.offsets.clone(),
            bootstrap: self.has_bootstrap,
        });
        for (key, value) in &changes {
            let headers = OwnedHeaders::new().insert(Header { key: HEADER, value: Some(&header) });
            let mut record = BaseRecord::to(&self.outputs.predictions).key(&**key).headers(headers);
            record.payload = value.as_deref();
            self.writer.send(record)?;
            self.note(key, value.as_deref());
        }
        self.writer.flush().map(|()| Some(changes.len()))
    }

    fn note(&mut self, key: &str, value: Option<&[u8]>) {
        match value {
            Some(value) => self.published.insert(key.into(), substance(key, value).into()),
            None => self.published.remove(key),
        };
    }

    /// Learns what is published, and tells whether it came from another topic.
    fn read_back(
        &mut self,
        cluster: &Cluster,
        catalog: &Catalog,
        group: &str,
    ) -> Result<bool, Error> {
        let topic = self.outputs.predictions.clone();
        let ends = catalog.ends(&topic)?;
        let starts = ends.iter().filter(|end| end.1 > 0).map(|end| (end.0, Offset::Beginning));
        let mut has_other_input = false;
        scan(cluster, group, &topic, starts, |message| {
            // Records that someone else wrote are not this publisher's to retract.
            if let (Some(from), Some(Ok(key))) = (provenance(message), message.key_view()) {
                has_other_input |= from.topic != self.input;
                self.found_bootstrap |= from.bootstrap;
                self.fence = self.fence.join(&from.offsets);
                self.note(key, message.payload());
            }
            true
        })?;
        Ok(has_other_input)
    }
}

fn provenance(message: &impl Message) -> Option<Provenance> {
    let header = message.headers()?.iter().find(|header| header.key == HEADER)?;
    serde_json::from_slice(header.value?).ok()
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
