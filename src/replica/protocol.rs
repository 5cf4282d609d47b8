//! What a replica is told, and what it asks its drivers to do.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::checkpoint::{TopicState, UnfinishedCheckpoint};
use crate::engine::{Ranked, RankingJob, ReadView, RowError, TooLarge};
use crate::event::{Frontier, Id, Time, Update};
use crate::record::{InputPosition, Record, Rejected};
use crate::view::Restored;

/// The time of a step. Timers use the monotonic clock, and records the wall clock.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub instant: Instant,
    pub wall: Time,
}

/// A part of the output that has one writer at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shard {
    /// The predictions and the rejects.
    Lead,
    /// A partition of the suggestions.
    Users(usize),
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Shard::Lead => out.write_str("lead"),
            Shard::Users(partition) => partition.fmt(out),
        }
    }
}

/// One attempt to hold a shard. It ends when the group revokes the shard, or a request for it
/// fails. Replies that come after that are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lease {
    pub shard: Shard,
    pub(super) number: u64,
}

/// The outcome of a request. An error here is transient; a fatal one stops the replica instead.
pub type Reply<T = ()> = Result<T, String>;

/// Something that has happened.
pub enum Input {
    /// Time has passed, and no other input is waiting. Only a tick starts long work.
    Tick,
    /// The process is to end, for a signal or for a driver's fatal error.
    Stop,
    /// Queries have taken so much time since the last of these inputs.
    Queried(Duration),
    /// Uses up one credit of [`Effect::Read`].
    Read(Batch),
    Polled(Result<Ends, PollError>),
    /// Whether every fingerprint could be checked. One that differs is a fatal error.
    Verified(bool),
    /// The group's assignment has changed. None if the group has dropped this member.
    Assigned {
        /// Counts these inputs, across memberships.
        generation: u64,
        shards: Option<BTreeSet<Shard>>,
    },
    /// The membership has ended, since another has joined under the same name.
    InstanceFenced,
    /// Whether the group took the commit, which also shows that this replica is still a member.
    Committed(bool),
    Fetched(Option<GroupOffsets>),
    Fenced(Lease, Reply),
    Restored(Reply<Published>),
    /// With the offsets that the records got in the partition that stands for the shard.
    Written(Lease, Reply<Option<Range<i64>>>),
    RejectsWritten,
    Ranked(Box<Ranked>),
    Saved(Reply),
}

/// A request to a driver. Where an [`Input`] is named, exactly one such reply must follow.
pub enum Effect {
    /// Send up to so many more batches, knowing that the input goes as far as `ends`.
    Read {
        credits: usize,
        ends: Arc<Frontier>,
    },
    /// Ask how far the topics go: [`Input::Polled`].
    Poll,
    /// Check that the input topics are still the ones that were read: [`Input::Verified`].
    Verify {
        inputs: Vec<TopicState>,
        also_settings: bool,
    },
    /// Join the consumer group.
    Join,
    /// End the membership.
    Leave,
    /// Commit to the group, unless the assignment has changed since: [`Input::Committed`].
    Commit {
        generation: u64,
        offsets: GroupOffsets,
    },
    /// Read what the group has committed: [`Input::Fetched`].
    Fetch,
    /// Start a transactional producer, which fences every earlier one: [`Input::Fenced`].
    Fence(Lease),
    /// Read back what is published in these shards: [`Input::Restored`].
    Restore(Vec<Shard>),
    /// Write these in one transaction: [`Input::Written`].
    Write(Lease, Vec<Message>),
    /// Drop the lease's producer.
    Close(Lease),
    /// Deliver these, however long it takes: [`Input::RejectsWritten`].
    WriteRejects(Vec<Record>),
    /// Call [`RankingJob::run`], which may take long: [`Input::Ranked`].
    Rank(Box<RankingJob>),
    /// [`Input::Saved`].
    Save(Box<UnfinishedCheckpoint>),
    /// From now on, answer queries from this.
    Share(Arc<ReadView>),
    /// From now on, answer requests for the published records with these.
    Serve(Arc<Vec<Record>>),
    Observe(Observation),
    /// The last effect.
    Exit(Result<(), Fault>),
}

/// Messages that were read together.
#[derive(Default)]
pub struct Batch {
    pub updates: Vec<Update>,
    pub rejects: Vec<Rejected>,
    /// The kind of each message that was ignored.
    pub ignored: Vec<Id>,
    /// Where the topics stand after them.
    pub inputs: Vec<TopicState>,
    /// Why reading is paused, if it is.
    pub pause: Option<String>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.updates.is_empty() && self.rejects.is_empty() && self.ignored.is_empty()
    }
}

/// How far the topics go.
#[derive(Clone, Debug, Default)]
pub struct Ends {
    /// The input's last stable offsets, up to which it can be read.
    pub stable: Frontier,
    /// Its high watermarks, which include open transactions.
    pub high: Frontier,
    /// The high watermark of the partition that stands for each shard.
    pub outputs: BTreeMap<Shard, i64>,
}

#[derive(Clone, Debug)]
pub struct PollError {
    pub cause: String,
    /// The topic that the broker does not know, if that is the cause.
    pub missing_topic: Option<String>,
}

/// What replicas tell each other through the consumer group's offsets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupOffsets {
    /// How far the predictions go. Only the lead commits this.
    pub input: Frontier,
    /// For each shard, its partition's end, and the input up to which its lists are corrected.
    pub shards: BTreeMap<Shard, (i64, Frontier)>,
}

/// A keyed record, or a tombstone.
#[derive(Clone, Debug)]
pub struct Message {
    pub key: String,
    pub record: Option<Record>,
    pub header: Arc<InputPosition>,
}

/// What some shards hold.
#[derive(Debug, Default)]
pub struct Published {
    /// The input's last stable offsets after those shards were fenced. No record is from beyond them.
    pub input_ends: Frontier,
    /// For each shard, the offset after the last record that was read.
    pub output_ends: BTreeMap<Shard, i64>,
    /// The latest record of each user.
    pub lists: Vec<Restored>,
    /// Empty unless the lead was asked for.
    pub predictions: Predictions,
}

/// The predictions topic.
#[derive(Clone, Debug, Default)]
pub struct Predictions {
    /// Each key, with its record if that could be read.
    pub records: BTreeMap<String, Option<Record>>,
    /// How far the input had been read for them. Empty if there never were any.
    pub input: Frontier,
}

/// Something for the metrics.
pub enum Observation {
    Applied {
        events: u64,
        rejects: Vec<Rejected>,
        ignored: Vec<Id>,
    },
    /// The stats and the quality of a cycle that has closed.
    Cycle(Arc<Vec<Record>>),
    /// The top lists were ready so long after their cycle closed.
    Ranked(Duration),
    /// So many lists were made anew.
    Refreshed(usize),
    /// Shards were fenced and read back in this time.
    Claimed(Duration),
    /// Kafka took these.
    Written {
        shard: Shard,
        records: usize,
        tombstones: usize,
    },
    /// Taking the snapshot for a checkpoint held up events for so long.
    Paused(Duration),
    /// Nothing that happened before this time is unsaved.
    SavedAsOf(Time),
}

/// Why a replica has stopped by itself, or could not stop cleanly.
#[derive(Debug)]
pub enum Fault {
    TooLarge(TooLarge),
    /// A change to a row cannot be applied.
    Halted {
        topic: String,
        partition: i32,
        offset: i64,
        cause: RowError,
    },
    /// Another replica keeps joining under the same name.
    DuplicateName,
    /// The suggestions topic has another number of partitions now.
    Repartitioned,
    MissingTopic(String),
    /// The last checkpoint was not saved, for this cause, or else for lack of time.
    Unsaved(Option<String>),
}
