//! Reads every partition of the input topics, merged by event time.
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
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::OwnedMessage;
use rdkafka::{Message, Offset};

use super::cluster::Context;
use super::consuming::{assign, halted, parts, tolerate};
use super::{Cluster, Error, Front};
use crate::checkpoint::{Input, Landmark, Place};
use crate::event::{Id, Time, Update};
use crate::input::{Clocks, Decoder, Halt, Meaning, Translator};
use crate::record::Rejected;

const BATCH_REJECTS: usize = 64;
const BATCH_IGNORED: usize = 4096;
/// How long the other partitions wait for one that should have something to show.
const PATIENCE: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_millis(50);
/// How long a schema registry is left in peace after it has failed.
const RETRY: Duration = Duration::from_millis(500);
/// What is fetched ahead, over all partitions together.
const PREFETCHED_MESSAGES: usize = 100_000;
const FETCHED_BYTES: usize = 2 << 20;
/// How much of a rejected message is quoted, on request.
const QUOTED_BYTES: usize = 64 << 10;

/// Messages that were read together.
#[derive(Default)]
pub struct Batch {
    pub updates: Vec<Update>,
    pub rejects: Vec<Rejected>,
    /// The kind of each message that was ignored.
    pub ignored: Vec<Id>,
    /// Where the topics stand after them.
    pub places: Vec<Input>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.updates.is_empty() && self.rejects.is_empty() && self.ignored.is_empty()
    }
}

/// A partition's next message that is an event or a change to a row.
struct Head {
    update: Update,
    /// Its place in the merged order.
    turn: Option<Time>,
    offset: i64,
    recorded: Option<Time>,
}

struct Partition {
    /// Its topic's index.
    input: usize,
    number: i32,
    queue: Arc<PartitionQueue<Context>>,
    head: Option<Head>,
    /// The place after everything that has been handed on.
    place: Place,
    /// How far it is known to go.
    end: i64,
    awaited_since: Option<Instant>,
}

pub struct Reader {
    partitions: Vec<Partition>,
    consumer: Arc<BaseConsumer<Context>>,
    translators: Vec<Translator>,
    clocks: Clocks,
    quotes_rejects: bool,
    /// A message that nothing may overtake, with its partition's index and why it cannot be read.
    held: Option<(usize, OwnedMessage, Halt)>,
}

impl Reader {
    /// Starts at `start`, which is in the order of `translators`. It must be read on the thread
    /// that made it, which it wakes.
    pub fn new(
        cluster: &Cluster,
        group: &str,
        translators: Vec<Translator>,
        start: Vec<Input>,
        graph_time: Option<Time>,
        quotes_rejects: bool,
    ) -> Result<Reader, Error> {
        let count: usize = start.iter().map(|input| input.partitions.len()).sum();
        let each = |total: usize, least| (total / count.max(1)).max(least).to_string();
        let tuning = [
            ("queued.min.messages", &*each(PREFETCHED_MESSAGES, 1000)),
            ("queued.max.messages.kbytes", &*each(16 * FETCHED_BYTES / 1024, 1024)),
            ("max.partition.fetch.bytes", &*each(FETCHED_BYTES, 32 << 10)),
            // This would otherwise follow the queue's size, which is meant for one partition.
            ("fetch.max.bytes", "52428800"),
        ];
        let consumer = Arc::new(cluster.consumer(group, &tuning)?);
        let places = start.iter().flat_map(|input| &input.partitions);
        let clocks = Clocks::new(places.map(|place| place.times), graph_time);
        let mut reader = Reader {
            partitions: vec![],
            consumer,
            translators,
            clocks,
            quotes_rejects,
            held: None,
        };
        for (input, start) in start.into_iter().enumerate() {
            (0..)
                .zip(start.partitions)
                .try_for_each(|(number, place)| reader.add_partition(input, number, place))?;
        }
        Ok(reader)
    }

    /// Reads about `most` events, or waits a moment. `ends` is how far the topics are known to go.
    pub fn read(&mut self, decoder: &Decoder, ends: &Front, most: usize) -> Result<Batch, Error> {
        self.follow(ends)?;
        while let Some(news) = self.consumer.poll(Duration::ZERO) {
            let cause = news.expect_err("messages go to their partitions' queues");
            tolerate(&ends.topics(), cause)?;
        }
        let mut batch = Batch { updates: Vec::with_capacity(most), ..Batch::default() };
        match self.held.take() {
            Some((_, message, cause)) if !cause.may_pass() => return Err(halted(&message, cause)),
            Some((at, message, _)) => {
                thread::sleep(RETRY);
                self.held =
                    self.take(at, &message, decoder, &mut batch).err().map(|it| (at, message, it));
            }
            None => {}
        }
        self.merge(decoder, most, &mut batch)?;
        if batch.is_empty() {
            batch.updates = Vec::new();
            thread::park_timeout(IDLE);
        }
        batch.places = self.places();
        Ok(batch)
    }

    /// Why reading is paused, if it is.
    pub fn hindrance(&self) -> Option<&Halt> {
        self.held.as_ref().map(|held| &held.2).filter(|cause| cause.may_pass())
    }

    /// Where the topics stand after all batches so far.
    fn places(&self) -> Vec<Input> {
        let input = |it: &Translator| Input { topic: it.topic().into(), partitions: Vec::new() };
        let mut inputs: Vec<Input> = self.translators.iter().map(input).collect();
        self.partitions.iter().for_each(|it| inputs[it.input].partitions.push(it.place));
        inputs
    }

    /// Takes note of the topics' ends, and of partitions that are new.
    fn follow(&mut self, ends: &Front) -> Result<(), Error> {
        for input in 0..self.translators.len() {
            let topic = Id::from(self.translators[input].topic());
            let known = self.partitions.iter().filter(|it| it.input == input).count();
            for (partition, _) in ends.of(&topic).iter().skip(known) {
                tracing::info!(topic = &*topic, partition, "reading a new partition");
                self.add_partition(input, partition, Place::default())?;
                // Otherwise librdkafka hears of a new partition only after minutes.
                let _ = self.consumer.fetch_metadata(Some(&topic), IDLE);
            }
        }
        for partition in &mut self.partitions {
            partition.end = ends.of(self.translators[partition.input].topic()).of(partition.number);
        }
        Ok(())
    }

    fn merge(&mut self, decoder: &Decoder, most: usize, batch: &mut Batch) -> Result<(), Error> {
        let (mut heads, mut is_complete) = (BinaryHeap::new(), true);
        for at in 0..self.partitions.len() {
            self.advance(at, decoder, batch)?;
            heads.extend(self.partitions[at].turn(at));
            is_complete &= !self.partitions[at].is_awaited();
        }
        while is_complete && self.held.is_none() && batch.updates.len() < most {
            let Some(Reverse((_, at))) = heads.pop() else { break };
            let Partition { head, place, .. } = &mut self.partitions[at];
            let Head { mut update, offset, recorded, .. } = head.take().expect("it had its turn");
            if let Update::Event(event, precedence) = &mut update {
                *precedence = self.clocks.resolve(event, recorded, &mut place.times, decoder.clock);
            }
            pass(place, offset, recorded);
            batch.updates.push(update);
            self.advance(at, decoder, batch)?;
            heads.extend(self.partitions[at].turn(at));
            is_complete = !self.partitions[at].is_awaited();
        }
        Ok(())
    }

    /// Gives a partition a head if one is ready, and sets aside what is no event.
    fn advance(&mut self, at: usize, decoder: &Decoder, batch: &mut Batch) -> Result<(), Error> {
        while self.partitions[at].head.is_none()
            && self.held.is_none()
            && batch.rejects.len() < BATCH_REJECTS
            && batch.ignored.len() < BATCH_IGNORED
        {
            let queue = Arc::clone(&self.partitions[at].queue);
            match queue.poll(Duration::ZERO) {
                None => break,
                Some(Err(cause)) => self.take_news(at, cause)?,
                Some(Ok(message)) => {
                    if let Err(cause) = self.take(at, &message, decoder, batch) {
                        self.held = Some((at, message.detach(), cause));
                    }
                }
            }
        }
        Ok(())
    }

    fn take(
        &mut self,
        at: usize,
        message: &impl Message,
        decoder: &Decoder,
        batch: &mut Batch,
    ) -> Result<(), Halt> {
        let partition = &mut self.partitions[at];
        let translator = &mut self.translators[partition.input];
        let (offset, message) = (message.offset(), parts(message));
        let (bytes, recorded) = (message.value, message.recorded);
        partition.awaited_since = None;
        match translator.read(message, decoder)? {
            Meaning::Event(event) => {
                let turn = self.clocks.observe(&event, decoder.clock);
                let update = Update::Event(event, Time::MIN);
                partition.head = Some(Head { update, turn, offset, recorded });
                return Ok(());
            }
            Meaning::Row(change) => {
                let (turn, update) = (change.time, Update::Row(change, (partition.number, offset)));
                partition.head = Some(Head { update, turn, offset, recorded });
                return Ok(());
            }
            Meaning::Ignored(kind) => batch.ignored.push(kind),
            Meaning::Rejected(reason) => {
                let quote = || {
                    String::from_utf8_lossy(&bytes[..bytes.len().min(QUOTED_BYTES)]).into_owned()
                };
                batch.rejects.push(Rejected {
                    reason: reason.code(),
                    detail: reason.to_string(),
                    topic: translator.topic().into(),
                    partition: partition.number,
                    offset,
                    message: self.quotes_rejects.then(quote),
                });
            }
        }
        pass(&mut partition.place, offset, recorded);
        Ok(())
    }

    fn take_news(&mut self, at: usize, news: KafkaError) -> Result<(), Error> {
        let Partition { input, number, ref mut place, .. } = self.partitions[at];
        let topic = self.translators[input].topic();
        match news {
            // Transaction markers take up offsets without being messages.
            KafkaError::PartitionEOF(_) => {
                place.next = place.next.max(consumed(&self.consumer, topic, number))
            }
            KafkaError::MessageConsumption(RDKafkaErrorCode::AutoOffsetReset) => {
                return Err(Error::Overtaken {
                    topic: topic.into(),
                    partition: number,
                    offset: place.next,
                });
            }
            cause => tolerate(topic, cause)?,
        }
        Ok(())
    }

    fn add_partition(&mut self, input: usize, number: i32, place: Place) -> Result<(), Error> {
        let topic = self.translators[input].topic();
        // Split off before it is assigned, or its first messages go to the common queue.
        let queue = self.consumer.split_partition_queue(topic, number);
        let mut queue = queue.ok_or_else(|| Error::NoSuchTopic { topic: topic.into() })?;
        let reader = thread::current();
        queue.set_nonempty_callback(move || reader.unpark());
        let (queue, head, end, awaited_since) = (queue.into(), None, 0, None);
        self.partitions.push(Partition { input, number, queue, head, place, end, awaited_since });
        assign(&self.consumer, topic, [(number, Offset::Offset(place.next))])
    }
}

impl Partition {
    fn turn(&self, at: usize) -> Option<Reverse<(Option<Time>, usize)>> {
        self.head.as_ref().map(|head| Reverse((head.turn, at)))
    }

    fn is_awaited(&mut self) -> bool {
        if self.head.is_some() || self.place.next >= self.end {
            self.awaited_since = None;
            return false;
        }
        self.awaited_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE
    }
}

/// Moves `place` past the message at `offset`.
fn pass(place: &mut Place, offset: i64, recorded: Option<Time>) {
    (place.next, place.landmark) =
        (offset + 1, recorded.map(|recorded| Landmark { offset, recorded }));
}

/// The offset after the last one that was taken from a partition's queue.
fn consumed(consumer: &BaseConsumer<Context>, topic: &str, partition: i32) -> i64 {
    let positions = consumer.position().unwrap_or_default();
    positions.find_partition(topic, partition).and_then(|p| p.offset().to_raw()).unwrap_or(0)
}
