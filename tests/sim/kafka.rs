//! A fake Kafka: one input topic with transactions and retention, and compacted outputs with fencing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use linkcast::Event;
use linkcast::record::{Frontier, Offsets};
use linkcast::replica::{Ends, Message, Published, Restored, Shard};

pub const TOPIC: &str = "edges";

/// What an offset of the input holds.
pub enum Content {
    Event(Event),
    NoEvent,
    /// A transaction's marker, or a record that was aborted.
    Nothing,
}

#[derive(Default)]
pub struct Partition {
    /// With the time at which each was sent.
    pub entries: Vec<(Content, Duration)>,
    /// Retention has deleted those before this.
    pub beginning: usize,
    /// Where an open transaction begins.
    pub open_from: Option<usize>,
}

impl Partition {
    pub fn stable(&self) -> usize {
        self.open_from.unwrap_or(self.entries.len())
    }
}

/// The committed records of one shard.
#[derive(Default)]
pub struct Output {
    pub log: Vec<(i64, Message)>,
    pub end: i64,
    /// Only the producer that was started last can write.
    pub epoch: u64,
}

impl Output {
    /// Each key's last message, be it a tombstone or not.
    pub fn latest(&self) -> BTreeMap<&str, &Message> {
        self.log.iter().map(|(_, message)| (&*message.key, message)).collect()
    }

    pub fn append(&mut self, messages: Vec<Message>) -> Range<i64> {
        let offsets = self.end..self.end + messages.len() as i64;
        self.log.extend(offsets.clone().zip(messages));
        // The commit marker takes an offset too.
        self.end = offsets.end + 1;
        offsets
    }

    pub fn compact(&mut self) {
        let mut seen = BTreeSet::new();
        let newest_first = self.log.drain(..).rev();
        let kept = newest_first.filter(|it| seen.insert(it.1.key.clone()) && it.1.record.is_some());
        self.log = kept.collect();
        self.log.reverse();
    }
}

pub struct Kafka {
    pub input: Vec<Partition>,
    pub outputs: BTreeMap<Shard, Output>,
    /// The partition and offset of each record in the rejected topic.
    pub rejected: BTreeSet<(i32, i64)>,
}

pub fn frontier(offsets: impl IntoIterator<Item = usize>) -> Frontier {
    Frontier([(TOPIC.into(), Offsets(offsets.into_iter().map(|it| it as i64).collect()))].into())
}

impl Kafka {
    pub fn new(partitions: usize, shards: usize) -> Kafka {
        let shards = (0..shards).map(Shard::Users).chain([Shard::Lead]);
        Kafka {
            input: (0..partitions).map(|_| Partition::default()).collect(),
            outputs: shards.map(|shard| (shard, Output::default())).collect(),
            rejected: BTreeSet::new(),
        }
    }

    pub fn ends(&self) -> Ends {
        Ends {
            stable: frontier(self.input.iter().map(Partition::stable)),
            high: frontier(self.input.iter().map(|partition| partition.entries.len())),
            outputs: self.outputs.iter().map(|(&shard, output)| (shard, output.end)).collect(),
        }
    }

    /// The contents before `frontier`, and those from it on.
    pub fn split_at<'a>(
        &'a self,
        frontier: &'a Frontier,
    ) -> [impl Iterator<Item = &'a (Content, Duration)>; 2] {
        [0, 1].map(|side| {
            (0..).zip(&self.input).flat_map(move |(number, partition)| {
                <[_; 2]>::from(partition.entries.split_at(frontier.of(TOPIC).of(number) as usize))
                    [side]
            })
        })
    }

    pub fn events_before(&self, frontier: &Frontier) -> Vec<Event> {
        let [before, _] = self.split_at(frontier);
        let mut events: Vec<Event> = before.filter_map(|it| it.0.event()).cloned().collect();
        events.sort_by_key(|event| event.time);
        events
    }

    pub fn restore(&self, shards: &[Shard]) -> Published {
        let mut published = Published { input_ends: self.ends().stable, ..Published::default() };
        for (&shard, output) in self.outputs.iter().filter(|it| shards.contains(it.0)) {
            published.output_ends.extend(output.log.last().map(|last| (shard, last.0 + 1)));
            for (key, Message { record, header, .. }) in output.latest() {
                let predictions = &mut published.predictions;
                match shard {
                    Shard::Lead => {
                        predictions.input.join(&header.frontier());
                        predictions
                            .records
                            .extend(record.iter().map(|it| (key.into(), Some(it.clone()))));
                    }
                    _ => {
                        let json = record.as_ref().map(|it| serde_json::to_vec(it).unwrap());
                        published.lists.push(Restored::new(key, json.as_deref()));
                    }
                }
            }
        }
        published
    }
}

impl Content {
    pub fn event(&self) -> Option<&Event> {
        if let Content::Event(event) = self { Some(event) } else { None }
    }
}
