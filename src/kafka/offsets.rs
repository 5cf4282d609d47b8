//! A place in a topic.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

use crate::checkpoint::Place;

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
