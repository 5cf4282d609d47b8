//! What all consumers share, and a plain scan for the checks at start.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::cluster::Context;
use super::{Cluster, Error};
use crate::event::Time;
use crate::input::{self, Halt};

const SCAN_PATIENCE: Duration = Duration::from_secs(30);

/// A consumer for reading stretches of a topic.
pub struct Scanner(BaseConsumer<Context>);

impl Scanner {
    pub fn new(cluster: &Cluster, group: &str) -> Result<Scanner, Error> {
        cluster
            .consumer(group, &[("queued.min.messages", "30000")], Context::default())
            .map(Scanner)
    }

    /// One that fetches little, for a single message here and there.
    pub fn for_samples(cluster: &Cluster, group: &str) -> Result<Scanner, Error> {
        let tuning = [("queued.min.messages", "1"), ("max.partition.fetch.bytes", "1024")];
        cluster.consumer(group, &tuning, Context::default()).map(Scanner)
    }

    /// Reads partitions from their `starts`, each until its end or until `visit` returns false.
    pub fn scan(
        &self,
        topic: &str,
        starts: impl Iterator<Item = (i32, Offset)>,
        mut visit: impl FnMut(&BorrowedMessage) -> bool,
    ) -> Result<(), Error> {
        let starts: Vec<_> = starts.collect();
        let mut unread: BTreeSet<i32> = starts.iter().map(|start| start.0).collect();
        if unread.is_empty() {
            return Ok(());
        }
        // This only saves fetching, so its failure is no loss.
        let unassign = |at| _ = self.0.incremental_unassign(&list(topic, [(at, Offset::End)]));
        let (mut outcome, mut last_progress) = (assign(&self.0, topic, starts), Instant::now());
        while !unread.is_empty() && outcome.is_ok() {
            let mut done = None;
            match self.0.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => {
                    let partition = message.partition();
                    done = (unread.contains(&partition) && !visit(&message)).then_some(partition);
                    last_progress = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => done = Some(partition),
                Some(Err(cause)) => outcome = tolerate(topic, cause),
                None => {}
            }
            done.filter(|partition| unread.remove(partition)).into_iter().for_each(unassign);
            if last_progress.elapsed() > SCAN_PATIENCE {
                let cause = KafkaError::MessageConsumption(RDKafkaErrorCode::OperationTimedOut);
                outcome = Err(Error::CannotRead { topic: topic.into(), cause });
            }
        }
        unread.into_iter().for_each(unassign);
        outcome
    }
}

/// What a deserializer needs of a message.
pub fn parts(message: &impl Message) -> input::Message<'_> {
    let (key, value) = (message.key().unwrap_or_default(), message.payload().unwrap_or_default());
    input::Message { key, value, recorded: recorded(message) }
}

/// The time of a message's Kafka record.
pub fn recorded(message: &impl Message) -> Option<Time> {
    message.timestamp().to_millis().map(Time::from_millis)
}

pub fn halted(message: &impl Message, cause: Halt) -> Error {
    let (topic, partition, offset) =
        (message.topic().into(), message.partition(), message.offset());
    Error::Halted { topic, partition, offset, cause }
}

pub fn list(
    topic: &str,
    partitions: impl IntoIterator<Item = (i32, Offset)>,
) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in partitions {
        list.add_partition_offset(topic, partition, offset).expect("no offset is negative");
    }
    list
}

pub fn assign(
    consumer: &BaseConsumer<Context>,
    topic: &str,
    starts: impl IntoIterator<Item = (i32, Offset)>,
) -> Result<(), Error> {
    let assigned = consumer.incremental_assign(&list(topic, starts));
    assigned.map_err(|cause| Error::CannotRead { topic: topic.into(), cause })
}

/// Ignores the errors that librdkafka recovers from by itself, with nothing skipped.
pub fn tolerate(topic: &str, cause: KafkaError) -> Result<(), Error> {
    use RDKafkaErrorCode::*;
    let lasting = [
        AutoOffsetReset,
        BadCompression,
        BadMessage,
        InvalidMessage,
        MessageSizeTooLarge,
        NotImplemented,
        TopicAuthorizationFailed,
        UnsupportedCompressionType,
    ];
    match cause {
        KafkaError::MessageConsumption(code) if !lasting.contains(&code) => Ok(()),
        KafkaError::PartitionEOF(_) | KafkaError::NoMessageReceived => Ok(()),
        cause => Err(Error::CannotRead { topic: topic.into(), cause }),
    }
}
