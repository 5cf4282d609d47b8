//! The output topics, and the header that says where each record in them came from.

use rdkafka::Message;
use rdkafka::message::Headers;
use serde::{Deserialize, Serialize};

use super::cluster::MAX_RECORD_BYTES;
use super::{Catalog, Error, Offsets};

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
}

impl Outputs {
    pub fn with_prefix(prefix: &str) -> Outputs {
        let [predictions, suggestions, rejected] =
            ["predictions", "suggestions", "rejected"].map(|topic| format!("{prefix}.{topic}"));
        Outputs { predictions, suggestions, rejected }
    }

    /// Creates the topics where they are missing, and refuses one that would lose records.
    pub fn prepare(&self, catalog: &Catalog, suggests: bool) -> Result<(), Error> {
        prepare_compacted(catalog, &self.predictions, 1)?;
        if suggests {
            prepare_compacted(catalog, &self.suggestions, SUGGESTIONS_PARTITIONS)?;
        }
        catalog.ensure(&self.rejected, 1, &[]).map(drop)
    }
}

fn prepare_compacted(catalog: &Catalog, topic: &str, partitions: i32) -> Result<(), Error> {
    if catalog.ensure(topic, partitions, COMPACTED)? {
        return Ok(());
    }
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
    pub topic: String,
    pub offsets: Offsets,
    /// Whether the graph began from an export.
    pub bootstrap: bool,
}

impl Provenance {
    /// With the record's key. None for a record that someone else wrote, which is left alone.
    pub fn of(message: &impl Message) -> Option<(Provenance, &str)> {
        let header = message.headers()?.iter().find(|header| header.key == HEADER)?;
        Some((serde_json::from_slice(header.value?).ok()?, message.key_view()?.ok()?))
    }
}
