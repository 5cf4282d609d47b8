//! What all consumers share, and a plain scan for checks and for reading the outputs back.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset};

use super::cluster::{Context, assign, list};
use super::probe::{Answer, Probe, STALLED};
use super::{Cluster, Error};
use crate::event::Time;
use crate::input::{self, Halt};

const SCAN_PATIENCE: Duration = Duration::from_secs(30);
const METADATA_PATIENCE: Duration = Duration::from_millis(500);

/// A consumer for reading stretches of a topic.
pub struct Scanner {
    consumer: BaseConsumer<Context>,
    cluster: Cluster,
    group: String,
}

impl Scanner {
    pub fn new(cluster: &Cluster, group: &str) -> Result<Scanner, Error> {
        Scanner::with(cluster, group, &[("queued.min.messages", "10000")])
    }

    /// One that fetches little, for a single message here and there.
    pub fn for_samples(cluster: &Cluster, group: &str) -> Result<Scanner, Error> {
        let tuning = [("queued.min.messages", "1"), ("max.partition.fetch.bytes", "1024")];
        Scanner::with(cluster, group, &tuning)
    }

    fn with(cluster: &Cluster, group: &str, tuning: &[(&str, &str)]) -> Result<Scanner, Error> {
        let consumer = cluster.consumer(group, tuning, Context::default())?;
        Ok(Scanner { consumer, cluster: cluster.clone(), group: group.into() })
    }

    /// Reads partitions from their `starts`, each until its end or until `visit` returns false.
    pub fn scan(
        &self,
        topic: &str,
        starts: impl Iterator<Item = (i32, Offset)>,
        visit: impl FnMut(&BorrowedMessage) -> bool,
    ) -> Result<(), Error> {
        let mut unread: BTreeMap<i32, Offset> = starts.collect();
        if unread.is_empty() {
            return Ok(());
        }
        // Unless it knows the leaders, librdkafka waits half a second before it looks an offset up.
        if unread.values().any(|start| !matches!(start, Offset::Offset(_))) {
            let _ = self.consumer.fetch_metadata(Some(topic), METADATA_PATIENCE);
        }
        assign(&self.consumer, topic, unread.clone())?;
        let outcome = self.read(topic, &mut unread, visit);
        unread.into_keys().for_each(|partition| self.unassign(topic, partition));
        outcome
    }

    /// `unread` has the next offset of each partition that is not done.
    fn read(
        &self,
        topic: &str,
        unread: &mut BTreeMap<i32, Offset>,
        mut visit: impl FnMut(&BorrowedMessage) -> bool,
    ) -> Result<(), Error> {
        let (mut probe, mut last_message, mut last_done) = (None, Instant::now(), Instant::now());
        while let Some((&first, &from)) = unread.first_key_value() {
            let mut done = None;
            match self.consumer.poll(Duration::from_millis(50)) {
                Some(Ok(message)) => {
                    if let Some(next) = unread.get_mut(&message.partition()) {
                        *next = Offset::Offset(message.offset() + 1);
                        done = (!visit(&message)).then_some(message.partition());
                    }
                    (probe, last_message) = (None, Instant::now());
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => done = Some(partition),
                Some(Err(cause)) => tolerate(topic, cause)?,
                None if last_message.elapsed() < STALLED => {}
                None => match probe.as_mut().map(Probe::poll).transpose()? {
                    None => {
                        probe = Some(Probe::new(&self.cluster, &self.group, (topic, first), from)?)
                    }
                    Some(Some(Answer::MayHaveRecord)) => probe = None,
                    Some(Some(Answer::EmptyUntil(_))) => done = probe.take().map(|it| it.partition),
                    Some(None) => {}
                },
            }
            if let Some(partition) = done.filter(|it| unread.remove(it).is_some()) {
                self.unassign(topic, partition);
                last_done = Instant::now();
            }
            if last_message.max(last_done).elapsed() > SCAN_PATIENCE {
                let cause = KafkaError::MessageConsumption(RDKafkaErrorCode::OperationTimedOut);
                return Err(Error::CannotRead { topic: topic.into(), cause });
            }
        }
        Ok(())
    }

    /// This only saves fetching, so its failure is no loss.
    fn unassign(&self, topic: &str, partition: i32) {
        let _ = self.consumer.incremental_unassign(&list(topic, [(partition, Offset::End)]));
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

/// Ignores the errors that librdkafka recovers from by itself, with nothing skipped.
pub fn tolerate(topic: &str, cause: KafkaError) -> Result<(), Error> {
    use RDKafkaErrorCode::*;
    let fatal = [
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
        KafkaError::MessageConsumption(code) if !fatal.contains(&code) => Ok(()),
        KafkaError::PartitionEOF(_) | KafkaError::NoMessageReceived => Ok(()),
        cause => Err(Error::CannotRead { topic: topic.into(), cause }),
    }
}
