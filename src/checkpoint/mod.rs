//! An engine's snapshot and its input offsets, to versioned bytes and back.
//!
//! The two are saved together, so that after any crash each event has affected the state exactly
//! once. `docs/reference/checkpoint-format.md` gives the format.

mod context;
mod envelope;
mod links;
mod model;
#[cfg_attr(not(feature = "s3"), path = "no_remote.rs")]
mod remote;
mod sections;
mod store;

pub use envelope::{Section, Unreadable};
pub use store::{Error, Found, Store};

use std::time::Duration;

use crate::engine::{Snapshot, UnfinishedSnapshot};
use crate::event::{Frontier, Offsets, PartitionTimes, Time, TimeUnit};

/// Everything that a service needs in order to go on where it stopped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// When and under which settings it was made.
    pub origin: Origin,
    /// How far each topic was read.
    pub inputs: Vec<TopicState>,
    /// What the engine knew.
    pub snapshot: Snapshot,
}

/// A [`Checkpoint`] whose slow part is left to the thread that saves it.
#[doc(hidden)]
pub struct UnfinishedCheckpoint(pub Origin, pub Vec<TopicState>, pub(crate) UnfinishedSnapshot);

impl UnfinishedCheckpoint {
    #[doc(hidden)]
    pub fn finish(self) -> Checkpoint {
        Checkpoint { origin: self.0, inputs: self.1, snapshot: self.2.finish() }
    }
}

/// When and under which settings a checkpoint was made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// The wall clock at the time.
    pub saved: Option<Time>,
    /// The id of the Kafka cluster.
    pub cluster: Option<String>,
    /// [`Settings::keep`](crate::Settings::keep).
    pub keep: Option<Duration>,
    /// [`Settings::cool_down`](crate::Settings::cool_down).
    pub cool_down: Duration,
    /// The unit that epoch numbers were read in, if one was set.
    pub time_unit: Option<TimeUnit>,
    /// When the export that the graph started from was taken, if it started from one.
    pub bootstrap: Option<Time>,
    /// Whether the operator accepted that some events are missing.
    pub is_partial: bool,
}

/// How far a topic was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TopicState {
    /// Its name.
    pub topic: String,
    /// Each partition in turn, from 0.
    pub partitions: Vec<PartitionState>,
}

/// How far a partition was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PartitionState {
    /// The offset to read next.
    pub next: i64,
    /// A message that was taken, and is known to be of this very topic.
    pub(crate) fingerprint: Option<Fingerprint>,
    /// The latest times in its records.
    pub(crate) times: PartitionTimes,
}

/// A message by which a topic can be told from a later one of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    /// Its offset.
    pub offset: i64,
    /// Its Kafka record's time.
    pub recorded: Time,
}

impl From<&[PartitionState]> for Offsets {
    fn from(partitions: &[PartitionState]) -> Offsets {
        Offsets(partitions.iter().map(|partition| partition.next).collect())
    }
}

impl From<&[TopicState]> for Frontier {
    fn from(topics: &[TopicState]) -> Frontier {
        Frontier(topics.iter().map(|it| ((&it.topic).into(), it.partitions[..].into())).collect())
    }
}

impl Checkpoint {
    /// How many messages it has read, over all partitions.
    fn progress(&self) -> u64 {
        self.inputs.iter().flat_map(|input| &input.partitions).map(|place| place.next as u64).sum()
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        sections::encode(self, &mut bytes).expect("memory takes it");
        bytes
    }

    /// Reads a file's bytes, and also tells which sections they hold.
    pub fn from_bytes(bytes: &[u8]) -> Result<(Checkpoint, Vec<Section>), Unreadable> {
        sections::decode(bytes)
    }
}
