//! Writes events to an edge topic.

use std::time::Duration;

use rdkafka::producer::BaseRecord;

use super::producer::Producer;
use super::{Admin, Cluster, Error};
use crate::event::Event;

const PATIENCE: Duration = Duration::from_secs(60);
const CHECK_EVERY: u64 = 1024;

/// Sends events as JSON, keyed by their unordered pair, so that a pair's events stay in order.
pub struct EventProducer {
    producer: Producer,
    topic: String,
    key: String,
    value: Vec<u8>,
    sent: u64,
}

impl EventProducer {
    /// Connects. A topic that is missing is created with so many `partitions`, and kept for ever.
    pub fn new(cluster: &Cluster, topic: &str, partitions: i32) -> Result<EventProducer, Error> {
        cluster.warn_of_ignored_properties();
        if Admin::new(cluster)?.ensure(topic, partitions, &[("retention.ms", "-1")])? {
            tracing::info!(topic, partitions, "created the topic");
        }
        let producer = Producer::new(cluster, Some(PATIENCE))?;
        Ok(EventProducer {
            producer,
            topic: topic.into(),
            key: String::new(),
            value: Vec::new(),
            sent: 0,
        })
    }

    /// Queues an event.
    pub fn send(&mut self, event: &Event) -> Result<(), Error> {
        let (src, dst) = (event.src.as_str(), event.dst.as_str());
        self.key.clear();
        self.key.extend([src.min(dst), " ", src.max(dst)]);
        self.value.clear();
        serde_json::to_writer(&mut self.value, event).expect("an event is JSON");
        self.producer.send(BaseRecord::to(&self.topic).key(&*self.key).payload(&self.value[..]))?;
        self.sent += 1;
        if self.sent.is_multiple_of(CHECK_EVERY) {
            self.producer.check(Duration::ZERO)?;
        }
        Ok(())
    }

    /// Waits until the broker has taken every event, and returns their number.
    pub fn flush(&self) -> Result<u64, Error> {
        self.producer.flush().map(|()| self.sent)
    }
}
