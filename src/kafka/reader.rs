//! Reads every partition of the edge topic, merged by event time.
//!
//! Each partition has its own bounded queue inside librdkafka, and shows its next event here. The
//! earliest of those goes first. A partition that is known to hold more, but has nothing to show
//! yet, is waited for, up to a limit. One that is read to its end is never waited for.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{Message, Offset};

use super::cluster::Context;
use super::consuming::{assign, list, recorded, tolerate};
use super::{Cluster, Error, Offsets};
use crate::checkpoint::{Landmark, Place};
use crate::event::{Event, Time};
use crate::input::Decoder;
use crate::record::Rejected;

const BATCH_REJECTS: usize = 64;
/// How long the other partitions wait for one that should have something to show.
const PATIENCE: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_millis(50);
/// What is fetched ahead, over all partitions together.
const PREFETCHED_MESSAGES: usize = 100_000;
const FETCHED_BYTES: usize = 2 << 20;
/// How much of a rejected message is quoted, on request.
const QUOTED_BYTES: usize = 64 << 10;

/// Messages that were read together.
#[derive(Default)]
pub struct Batch {
    pub events: Vec<Event>,
    pub rejects: Vec<Rejected>,
    /// Where the topic stands after them.
    pub places: Vec<Place>,
}

struct Partition {
    number: i32,
    queue: PartitionQueue<Context>,
    /// Its next event, with the place after that.
    head: Option<(Event, Place)>,
    /// The place after everything that has been handed on.
    place: Place,
    awaited_since: Option<Instant>,
}

pub struct Reader {
    partitions: Vec<Partition>,
    consumer: Arc<BaseConsumer<Context>>,
    topic: String,
    quotes_rejects: bool,
}

impl Reader {
    /// Starts at `start`. It must be read on the thread that made it, which it wakes.
    pub fn new(
        cluster: &Cluster,
        group: &str,
        topic: &str,
        start: Vec<Place>,
        quotes_rejects: bool,
    ) -> Result<Reader, Error> {
        let each = |total: usize, least| (total / start.len().max(1)).max(least).to_string();
        let tuning = [
            ("queued.min.messages", &*each(PREFETCHED_MESSAGES, 1000)),
            ("queued.max.messages.kbytes", &*each(16 * FETCHED_BYTES / 1024, 1024)),
            ("max.partition.fetch.bytes", &*each(FETCHED_BYTES, 32 << 10)),
            // This would otherwise follow the queue's size, which is meant for one partition.
            ("fetch.max.bytes", "52428800"),
        ];
        let consumer = Arc::new(cluster.consumer(group, &tuning)?);
        let mut reader =
            Reader { partitions: vec![], consumer, topic: topic.into(), quotes_rejects };
        start.into_iter().try_for_each(|place| reader.add_partition(place))?;
        Ok(reader)
    }

    /// Reads up to `most` events, or waits a moment. `ends` is how far the topic is known to go.
    pub fn read(&mut self, decoder: &Decoder, ends: &Offsets, most: usize) -> Result<Batch, Error> {
        while self.partitions.len() < ends.0.len() {
            tracing::info!(partition = self.partitions.len(), "reading a new partition");
            self.add_partition(Place::default())?;
            // Otherwise librdkafka hears of a new partition only after minutes.
            let _ = self.consumer.fetch_metadata(Some(&self.topic), IDLE);
        }
        while let Some(news) = self.consumer.poll(Duration::ZERO) {
            let cause = news.expect_err("messages go to their partitions' queues");
            tolerate(&self.topic, cause)?;
        }
        let mut batch = self.merge(decoder, ends, most)?;
        if batch.events.is_empty() && batch.rejects.is_empty() {
            thread::park_timeout(IDLE);
        }
        batch.places = self.places();
        Ok(batch)
    }

    /// Where the topic stands after all batches so far.
    pub fn places(&self) -> Vec<Place> {
        self.partitions.iter().map(|partition| partition.place).collect()
    }

    /// Tells lag monitors of `offsets`. They are never read back, so a failure costs nothing.
    pub fn commit(&self, offsets: &Offsets) {
        let offsets = offsets.iter().map(|(partition, next)| (partition, Offset::Offset(next)));
        let _ = self.consumer.commit(&list(&self.topic, offsets), CommitMode::Async);
    }

    fn merge(&mut self, decoder: &Decoder, ends: &Offsets, most: usize) -> Result<Batch, Error> {
        let (mut batch, mut heads) = (Batch::default(), BinaryHeap::new());
        let mut is_complete = true;
        for at in 0..self.partitions.len() {
            self.advance(at, decoder, &mut batch)?;
            heads.extend(self.partitions[at].turn(at));
            is_complete &= !self.partitions[at].is_awaited(ends);
        }
        while is_complete && batch.events.len() < most {
            let Some(Reverse((_, at))) = heads.pop() else { break };
            let (event, place) = self.partitions[at].head.take().expect("it has a turn");
            batch.events.push(event);
            self.partitions[at].place = place;
            self.advance(at, decoder, &mut batch)?;
            heads.extend(self.partitions[at].turn(at));
            is_complete = !self.partitions[at].is_awaited(ends);
        }
        Ok(batch)
    }

    /// Gives a partition a head if one is ready, and sets aside what cannot be read.
    fn advance(&mut self, at: usize, decoder: &Decoder, batch: &mut Batch) -> Result<(), Error> {
        while self.partitions[at].head.is_none() && batch.rejects.len() < BATCH_REJECTS {
            let Partition { number, queue, head, place, awaited_since } = &mut self.partitions[at];
            let cause = match queue.poll(Duration::ZERO) {
                None => break,
                Some(Err(cause)) => cause,
                Some(Ok(message)) => {
                    let (bytes, offset) = (message.payload().unwrap_or_default(), message.offset());
                    *awaited_since = None;
                    let recorded = recorded(&message);
                    let landmark = recorded.map(|recorded| Landmark { offset, recorded });
                    let after = Place { next: offset + 1, landmark };
                    match decoder.decode(bytes, recorded) {
                        Ok(event) => *head = Some((event, after)),
                        Err(reason) => {
                            let quoted = &bytes[..bytes.len().min(QUOTED_BYTES)];
                            let quote = || String::from_utf8_lossy(quoted).into_owned();
                            *place = after;
                            batch.rejects.push(Rejected {
                                reason: reason.code(),
                                detail: reason.to_string(),
                                topic: self.topic.clone(),
                                partition: *number,
                                offset,
                                message: self.quotes_rejects.then(quote),
                            });
                        }
                    }
                    continue;
                }
            };
            match cause {
                // Transaction markers take up offsets without being messages.
                KafkaError::PartitionEOF(_) => {
                    place.next = place.next.max(consumed(&self.consumer, &self.topic, *number));
                }
                KafkaError::MessageConsumption(RDKafkaErrorCode::AutoOffsetReset) => {
                    let (topic, partition, offset) = (self.topic.clone(), *number, place.next);
                    return Err(Error::Overtaken { topic, partition, offset });
                }
                cause => tolerate(&self.topic, cause)?,
            }
        }
        Ok(())
    }

    fn add_partition(&mut self, place: Place) -> Result<(), Error> {
        let number = self.partitions.len() as i32;
        // Split off before it is assigned, or its first messages go to the common queue.
        let queue = self.consumer.split_partition_queue(&self.topic, number);
        let mut queue = queue.ok_or_else(|| Error::NoSuchTopic { topic: self.topic.clone() })?;
        let reader = thread::current();
        queue.set_nonempty_callback(move || reader.unpark());
        self.partitions.push(Partition { number, queue, head: None, place, awaited_since: None });
        assign(&self.consumer, &self.topic, [(number, Offset::Offset(place.next))])
    }
}

impl Partition {
    fn turn(&self, at: usize) -> Option<Reverse<(Option<Time>, usize)>> {
        self.head.as_ref().map(|(event, _)| Reverse((event.time, at)))
    }

    fn is_awaited(&mut self, ends: &Offsets) -> bool {
        if self.head.is_some() || self.place.next >= ends.of(self.number) {
            self.awaited_since = None;
            return false;
        }
        self.awaited_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE
    }
}

/// The offset after the last one that was taken from a partition's queue.
fn consumed(consumer: &BaseConsumer<Context>, topic: &str, partition: i32) -> i64 {
    let positions = consumer.position().unwrap_or_default();
    positions.find_partition(topic, partition).and_then(|p| p.offset().to_raw()).unwrap_or(0)
}
