//! A place in a topic, and in all of the input.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Input, Place};
use crate::event::Id;

/// For each partition in turn, the offset after its last message. An unlisted partition is at 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offsets(pub Vec<i64>);

impl From<&[Place]> for Offsets {
    fn from(places: &[Place]) -> Offsets {
        Offsets(places.iter().map(|place| place.next).collect())
    }
}

impl Offsets {
    pub fn of(&self, partition: i32) -> i64 {
        self.0.get(partition as usize).copied().unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (i32, i64)> {
        (0..).zip(self.0.iter().copied())
    }

    /// Whether every partition is at least as far here as in `other`.
    pub fn reach(&self, other: &Offsets) -> bool {
        other.iter().all(|(partition, offset)| self.of(partition) >= offset)
    }

    /// The further of the two in each partition.
    pub fn join(&self, other: &Offsets) -> Offsets {
        let further = |both: EitherOrBoth<&i64>| *both.reduce(Ord::max);
        Offsets(self.0.iter().zip_longest(&other.0).map(further).collect())
    }
}

/// The offsets of each input topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Front(pub BTreeMap<Id, Offsets>);

impl From<&[Input]> for Front {
    fn from(inputs: &[Input]) -> Front {
        Front(inputs.iter().map(|it| ((&it.topic).into(), it.partitions[..].into())).collect())
    }
}

impl Front {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, topic: &str) -> &Offsets {
        static NONE: Offsets = Offsets(Vec::new());
        self.0.get(topic).unwrap_or(&NONE)
    }

    /// Whether it has each topic of `other`, and is at least as far in it.
    pub fn reach(&self, other: &Front) -> bool {
        other.0.iter().all(|(topic, theirs)| self.0.get(topic).is_some_and(|it| it.reach(theirs)))
    }

    /// Moves on to wherever `other` is further.
    pub fn join(&mut self, other: &Front) {
        for (topic, theirs) in &other.0 {
            if !self.0.get(topic).is_some_and(|own| own.reach(theirs)) {
                self.0.insert(topic.clone(), self.of(topic).join(theirs));
            }
        }
    }

    /// The topics' names, for a message.
    pub fn topics(&self) -> String {
        self.0.keys().join(", ")
    }
}
