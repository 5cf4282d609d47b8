//! What all consumers share, and a plain scan for the checks at start.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::cluster::Context;
use super::{Catalog, Cluster, Error};
use crate::event::Time;
use crate::input::Halt;

const SCAN_PATIENCE: Duration = Duration::from_secs(30);

/// Reads partitions from their `starts`, each until its end or until `visit` returns false.
pub fn scan(
    cluster: &Cluster,
    group: &str,
    topic: &str,
    starts: impl Iterator<Item = (i32, Offset)>,
    mut visit: impl FnMut(&BorrowedMessage) -> bool,
) -> Result<(), Error> {
    let starts: Vec<_> = starts.collect();
    let mut unread: BTreeSet<i32> = starts.iter().map(|start| start.0).collect();
    if unread.is_empty() {
        return Ok(());
    }
    let consumer = cluster.consumer(group, &[("queued.min.messages", "30000")])?;
    assign(&consumer, topic, starts)?;
    let mut last_progress = Instant::now();
    while !unread.is_empty() {
        match consumer.poll(Duration::from_millis(100)) {
            Some(Ok(message)) => {
                if unread.contains(&message.partition()) && !visit(&message) {
                    unread.remove(&message.partition());
                    let done = list(topic, [(message.partition(), Offset::End)]);
                    // This only saves fetching, so its failure is no loss.
                    let _ = consumer.incremental_unassign(&done);
                }
                last_progress = Instant::now();
            }
            Some(Err(KafkaError::PartitionEOF(partition))) => _ = unread.remove(&partition),
            Some(Err(cause)) => tolerate(topic, cause)?,
            None => {}
        }
        if last_progress.elapsed() > SCAN_PATIENCE {
            let cause = KafkaError::MessageConsumption(RDKafkaErrorCode::OperationTimedOut);
            return Err(Error::CannotRead { topic: topic.into(), cause });
        }
    }
    Ok(())
}

/// Reads all that a topic holds, until `visit` returns false for each partition.
pub fn scan_all(
    cluster: &Cluster,
    catalog: &Catalog,
    group: &str,
    topic: &str,
    visit: impl FnMut(&BorrowedMessage) -> bool,
) -> Result<(), Error> {
    let ends = catalog.ends(topic)?;
    let starts = ends.iter().filter(|end| end.1 > 0).map(|end| (end.0, Offset::Beginning));
    scan(cluster, group, topic, starts, visit)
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

pub fn list(topic: &str, places: impl IntoIterator<Item = (i32, Offset)>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in places {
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

/// Lets pass the faults that librdkafka recovers from by itself, with nothing skipped.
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
