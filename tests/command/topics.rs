//! Writes and reads topics without linkcast's help.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::Value;

pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Is sent as no value at all.
pub const TOMBSTONE: &[u8] = b"(tombstone)";

pub fn config(brokers: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers);
    config
}

pub fn edge(src: impl ToString, dst: impl ToString, second: usize) -> String {
    serde_json::json!({"src": src.to_string(), "dst": dst.to_string(), "ts": second}).to_string()
}

/// An op other than `add`, as of now.
pub fn op_message(op: &str, src: &str, dst: &str) -> String {
    serde_json::json!({"op": op, "src": src, "dst": dst}).to_string()
}

pub fn partitions(brokers: &str, topic: &str) -> usize {
    let client: BaseConsumer = config(brokers).create().unwrap();
    client.fetch_metadata(Some(topic), TIMEOUT).unwrap().topics()[0].partitions().len()
}

/// A producer that has fenced every earlier one with this `id`.
pub fn transactional(brokers: &str, id: &str) -> BaseProducer {
    let producer: BaseProducer = config(brokers).set("transactional.id", id).create().unwrap();
    producer.init_transactions(TIMEOUT).unwrap();
    producer
}

pub fn queue(
    producer: &BaseProducer,
    (topic, partition): (&str, i32),
    values: impl IntoIterator<Item = impl AsRef<[u8]>>,
) {
    for value in values {
        let payload = Some(value.as_ref()).filter(|value| *value != TOMBSTONE);
        let record = BaseRecord::<(), _> { payload, ..BaseRecord::to(topic).partition(partition) };
        producer.send(record).unwrap();
    }
    producer.flush(TIMEOUT).unwrap();
}

pub fn send(brokers: &str, to: (&str, i32), values: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    queue(&config(brokers).create().unwrap(), to, values);
}

/// A message with all that a producer can choose.
#[derive(Clone)]
pub struct Keyed {
    pub partition: i32,
    pub key: String,
    pub value: Option<String>,
    /// The time of its record.
    pub millis: Option<i64>,
}

pub fn send_keyed(brokers: &str, topic: &str, messages: impl IntoIterator<Item = Keyed>) {
    let producer: BaseProducer = config(brokers).create().unwrap();
    for Keyed { partition, key, value, millis } in messages {
        let record = BaseRecord::to(topic).partition(partition).key(&key);
        producer.send(BaseRecord { payload: value.as_ref(), timestamp: millis, ..record }).unwrap();
    }
    producer.flush(TIMEOUT).unwrap();
}

/// The keys and values of a topic, each partition's in order. A tombstone is null.
pub fn history(brokers: &str, topic: &str) -> Vec<(String, Value)> {
    let mut config = config(brokers);
    config.set("group.id", "test").set("enable.auto.commit", "false");
    config.set("enable.partition.eof", "true").set("fetch.wait.max.ms", "10");
    let consumer: BaseConsumer = config.create().unwrap();
    let mut start = TopicPartitionList::new();
    let count = partitions(brokers, topic);
    for partition in 0..count as i32 {
        start.add_partition_offset(topic, partition, Offset::Beginning).unwrap();
    }
    consumer.assign(&start).unwrap();
    let (mut history, mut read) = (Vec::new(), BTreeSet::new());
    loop {
        let message = match consumer.poll(TIMEOUT).expect("the broker answers") {
            Err(KafkaError::PartitionEOF(partition)) => {
                read.insert(partition);
                if read.len() == count {
                    return history;
                }
                continue;
            }
            message => message.unwrap(),
        };
        let key = String::from_utf8(message.key().unwrap().into()).unwrap();
        history.push((key, serde_json::from_slice(message.payload().unwrap_or(b"null")).unwrap()));
    }
}

/// What compaction would leave.
pub fn latest(brokers: &str, topic: &str) -> BTreeMap<String, Value> {
    let mut latest: BTreeMap<_, _> = history(brokers, topic).into_iter().collect();
    latest.retain(|_, value| !value.is_null());
    latest
}
