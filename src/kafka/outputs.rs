//! The output topics, and the header that says where each record in them came from.

use std::collections::BTreeMap;

use rdkafka::Message;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::Headers;

use super::cluster::MAX_RECORD_BYTES;
use super::{Admin, Error};
use crate::replica::{Shard, shard_of};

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
    /// The partition of the predictions that has the stats.
    stats_partition: i32,
}

impl Outputs {
    pub fn with_prefix(prefix: &str) -> Outputs {
        let [predictions, suggestions, rejected] =
            ["predictions", "suggestions", "rejected"].map(|topic| format!("{prefix}.{topic}"));
        Outputs { predictions, suggestions, rejected, shards: 0, stats_partition: 0 }
    }

    /// Looks how many shards there are. If it `suggests` nothing, it needs no right to know.
    pub fn count_shards(&mut self, admin: &Admin, suggests: bool) -> Result<(), Error> {
        self.stats_partition =
            shard_of("stats", admin.partitions(&self.predictions)?.max(1) as usize) as i32;
        self.shards = match admin.partitions(&self.suggestions) {
            Err(
                Error::NoSuchTopic { .. }
                | Error::CannotRead {
                    cause: KafkaError::MetadataFetch(RDKafkaErrorCode::TopicAuthorizationFailed),
                    ..
                },
            ) if !suggests => 0,
            count => count? as usize,
        };
        Ok(())
    }

    /// The shard that the group assigns with a partition.
    pub fn shard(&self, topic: &str, partition: i32) -> Option<Shard> {
        match partition as usize {
            0 if topic == self.predictions => Some(Shard::Lead),
            at if topic == self.suggestions && at < self.shards => Some(Shard::Users(at)),
            _ => None,
        }
    }

    /// The partition whose end shows whether a shard still has its records.
    pub fn partition_of(&self, shard: Shard) -> (&str, i32) {
        match shard {
            Shard::Lead => (&self.predictions, self.stats_partition),
            Shard::Users(partition) => (&self.suggestions, partition as i32),
        }
    }

    /// The end of that partition for each shard that there is now.
    pub fn ends(&self, admin: &Admin) -> Result<BTreeMap<Shard, i64>, Error> {
        let lead = (Shard::Lead, admin.ends(&self.predictions)?.of(self.stats_partition));
        let users = if self.shards > 0 { admin.ends(&self.suggestions)?.0 } else { Vec::new() };
        Ok((0..).map(Shard::Users).zip(users).chain([lead]).collect())
    }

    /// Creates the topics where they are missing, and refuses one that would lose records.
    pub fn prepare(&self, admin: &Admin, suggests: bool) -> Result<(), Error> {
        prepare_compacted(admin, &self.predictions, 1)?;
        if suggests {
            prepare_compacted(admin, &self.suggestions, SUGGESTIONS_PARTITIONS)?;
        }
        admin.ensure(&self.rejected, 1, &[]).map(drop)
    }

    /// Like [`Outputs::prepare`], but only names the topics that are missing.
    pub fn inspect(&self, admin: &Admin, suggests: bool) -> Result<Vec<String>, Error> {
        let mut missing = Vec::new();
        let suggestions = suggests.then_some(&self.suggestions);
        for topic in [&self.predictions].into_iter().chain(suggestions).chain([&self.rejected]) {
            match admin.partitions(topic) {
                Err(Error::NoSuchTopic { .. }) => missing.push(topic.clone()),
                Ok(_) if *topic != self.rejected => check_compacted(admin, topic)?,
                other => _ = other?,
            }
        }
        Ok(missing)
    }
}

fn prepare_compacted(admin: &Admin, topic: &str, partitions: i32) -> Result<(), Error> {
    if admin.ensure(topic, partitions, COMPACTED)? { Ok(()) } else { check_compacted(admin, topic) }
}

pub fn check_compacted(admin: &Admin, topic: &str) -> Result<(), Error> {
    let settings = admin.settings(topic)?;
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

/// A record's header and key. None for a record that someone else wrote, which is left alone.
pub fn header_and_key(message: &impl Message) -> Option<(&[u8], &str)> {
    let header = message.headers()?.iter().find(|header| header.key == HEADER)?;
    Some((header.value?, message.key_view()?.ok()?))
}
