//! Positions in Kafka topics, as plain numbers.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Id, Time};

/// For each partition of a topic in turn, the offset after its last message. An unlisted one is at 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Offsets(pub Vec<i64>);

impl Offsets {
    /// The offset in one partition.
    pub fn of(&self, partition: i32) -> i64 {
        self.0.get(partition as usize).copied().unwrap_or(0)
    }

    /// Each partition with its offset.
    pub fn iter(&self) -> impl Iterator<Item = (i32, i64)> {
        (0..).zip(self.0.iter().copied())
    }

    /// Whether every partition is at least as far here as in `other`.
    pub fn reach(&self, other: &Offsets) -> bool {
        other.iter().all(|(partition, offset)| self.of(partition) >= offset)
    }
}

/// The offsets of each input topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Frontier(pub BTreeMap<Id, Offsets>);

impl Frontier {
    /// Whether it has no topic.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The offsets in one topic.
    pub fn of(&self, topic: &str) -> &Offsets {
        static NONE: Offsets = Offsets(Vec::new());
        self.0.get(topic).unwrap_or(&NONE)
    }

    /// Whether it has each topic of `other`, and is at least as far in it.
    pub fn reach(&self, other: &Frontier) -> bool {
        other.0.iter().all(|(topic, theirs)| self.0.get(topic).is_some_and(|it| it.reach(theirs)))
    }

    /// Moves forward to wherever `other` is further.
    pub fn join(&mut self, other: &Frontier) {
        for (topic, theirs) in &other.0 {
            let own = self.0.entry(topic.clone()).or_default();
            let further = |both: EitherOrBoth<&i64>| *both.reduce(Ord::max);
            own.0 = own.0.iter().zip_longest(&theirs.0).map(further).collect();
        }
    }

    /// Moves back to wherever `other` is less far.
    pub fn meet(&mut self, other: &Frontier) {
        for (topic, own) in &mut self.0 {
            own.0 = own.iter().map(|(at, offset)| offset.min(other.of(topic).of(at))).collect();
        }
    }

    /// Each topic and partition, with the number of offsets by which `applied` is behind there.
    pub fn lags<'a>(&'a self, applied: &'a Frontier) -> impl Iterator<Item = (&'a str, i32, i64)> {
        self.0.iter().flat_map(|(topic, ends)| {
            let applied = applied.of(topic);
            ends.iter().map(move |(at, end)| (&**topic, at, 0.max(end - applied.of(at))))
        })
    }

    /// The topics' names, for a message.
    pub(crate) fn topics(&self) -> String {
        self.0.keys().join(", ")
    }
}

/// The latest times in one partition's records so far. Each is [`Time::MIN`] if there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionTimes {
    /// Of those that were not ahead of the clock when they were read.
    pub trusted: Time,
    /// Of those that were.
    pub ahead: Time,
    /// The latest instant that a protective op has covered.
    pub protected: Time,
}

impl Default for PartitionTimes {
    fn default() -> PartitionTimes {
        PartitionTimes { trusted: Time::MIN, ahead: Time::MIN, protected: Time::MIN }
    }
}
