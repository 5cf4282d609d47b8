//! The output topics, and the header that says where each record in them came from.

use rdkafka::Message;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::Headers;
use serde::{Deserialize, Serialize};

use super::cluster::MAX_RECORD_BYTES;
use super::{Catalog, Error, Front, Offsets, Shard};
use crate::event::Id;

pub const HEADER: &str = "linkcast-input";
const SUGGESTIONS_PARTITIONS: i32 = 12;
const COMPACTION_LAG: &str = "max.compaction.lag.ms";
const COMPACTED: &[(&str, &str)] = &[
    ("cleanup.policy", "compact"),
    // A superseded record may name a user who was erased: six hours. Their tombstone: a day more.
    (COMPACTION_LAG, "21600000"),
    ("delete.retention.ms", "86400000"),
    // The open segment is never compacted, and all of it is read back at start.
    ("segment.bytes", "67108864"),
    ("max.message.bytes", MAX_RECORD_BYTES),
];

/// The names of the output topics.
#[derive(Clone)]
pub struct Outputs {
    pub predictions: String,
    pub suggestions: String,
    pub rejected: String,
    /// How many partitions the suggestions have. Zero if there is no such topic.
    pub shards: usize,
}

impl Outputs {
    pub fn with_prefix(prefix: &str) -> Outputs {
        let [predictions, suggestions, rejected] =
            ["predictions", "suggestions", "rejected"].map(|topic| format!("{prefix}.{topic}"));
        Outputs { predictions, suggestions, rejected, shards: 0 }
    }

    /// Looks how many shards there are. If it `suggests` nothing, it needs no right to know.
    pub fn count_shards(&self, catalog: &Catalog, suggests: bool) -> Result<usize, Error> {
        match catalog.partitions(&self.suggestions) {
            Err(
                Error::NoSuchTopic { .. }
                | Error::CannotRead {
                    cause: KafkaError::MetadataFetch(RDKafkaErrorCode::TopicAuthorizationFailed),
                    ..
                },
            ) if !suggests => Ok(0),
            count => Ok(count? as usize),
        }
    }

    /// The shard that a partition stands for.
    pub fn shard(&self, topic: &str, partition: i32) -> Option<Shard> {
        match partition as usize {
            0 if topic == self.predictions => Some(Shard::Lead),
            at if topic == self.suggestions && at < self.shards => Some(Shard::Users(at)),
            _ => None,
        }
    }

    /// The partition that stands for a shard.
    pub fn place(&self, shard: Shard) -> (&str, usize) {
        match shard {
            Shard::Lead => (&self.predictions, 0),
            Shard::Users(partition) => (&self.suggestions, partition),
        }
    }

    /// Creates the topics where they are missing, and refuses one that would lose records.
    pub fn prepare(&self, catalog: &Catalog, suggests: bool) -> Result<(), Error> {
        prepare_compacted(catalog, &self.predictions, 1)?;
        if suggests {
            prepare_compacted(catalog, &self.suggestions, SUGGESTIONS_PARTITIONS)?;
        }
        catalog.ensure(&self.rejected, 1, &[]).map(drop)
    }

    /// Like [`Outputs::prepare`], but only names the topics that are missing.
    pub fn inspect(&self, catalog: &Catalog, suggests: bool) -> Result<Vec<String>, Error> {
        let mut missing = Vec::new();
        let suggestions = suggests.then_some(&self.suggestions);
        for topic in [&self.predictions].into_iter().chain(suggestions).chain([&self.rejected]) {
            match catalog.partitions(topic) {
                Err(Error::NoSuchTopic { .. }) => missing.push(topic.clone()),
                Ok(_) if *topic != self.rejected => check_compacted(catalog, topic)?,
                other => _ = other?,
            }
        }
        Ok(missing)
    }
}

fn prepare_compacted(catalog: &Catalog, topic: &str, partitions: i32) -> Result<(), Error> {
    if catalog.ensure(topic, partitions, COMPACTED)? {
        Ok(())
    } else {
        check_compacted(catalog, topic)
    }
}

fn check_compacted(catalog: &Catalog, topic: &str) -> Result<(), Error> {
    let settings = catalog.settings(topic)?;
    let is_limited = |name| settings.get(name).is_some_and(|limit| limit != "-1");
    if settings.get("cleanup.policy").is_some_and(|policy| policy.contains("delete"))
        && (is_limited("retention.ms") || is_limited("retention.bytes"))
    {
        return Err(Error::NotCompacted { topic: topic.into() });
    }
    if settings.get(COMPACTION_LAG) == Some(&i64::MAX.to_string()) {
        tracing::warn!(topic, "old records may name erased users for ever; set {COMPACTION_LAG}");
    }
    Ok(())
}

/// The header's value.
#[derive(Serialize, Deserialize)]
pub struct Provenance {
    topic: Id,
    offsets: Offsets,
    /// Whether the graph began from an export.
    pub bootstrap: bool,
    /// Any further input topics.
    #[serde(default, skip_serializing_if = "Front::is_empty")]
    others: Front,
}

impl Provenance {
    pub fn new(mut others: Front, bootstrap: bool) -> Provenance {
        let (topic, offsets) = others.0.pop_first().expect("there is an input");
        Provenance { topic, offsets, bootstrap, others }
    }

    /// With the record's key. None for a record that someone else wrote, which is left alone.
    pub fn of(message: &impl Message) -> Option<(Provenance, &str)> {
        let header = message.headers()?.iter().find(|header| header.key == HEADER)?;
        Some((serde_json::from_slice(header.value?).ok()?, message.key_view()?.ok()?))
    }

    /// How far the input had been read.
    pub fn front(mut self) -> Front {
        self.others.0.insert(self.topic, self.offsets);
        self.others
    }
}
