//! A producer that answers for delivery.
//!
//! librdkafka's own `flush` succeeds even for records that the broker refused. Only the delivery
//! reports tell, so they are checked here.

use std::time::Duration;

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use super::cluster::Context;
use super::{Cluster, Error};

const POLL: Duration = Duration::from_millis(1);

pub struct Writer(BaseProducer<Context>);

impl Writer {
    /// A record that is not delivered within `patience` is an error. Without it, the wait is endless.
    pub fn new(cluster: &Cluster, patience: Option<Duration>) -> Result<Writer, Error> {
        let millis = patience.unwrap_or_default().as_millis().to_string();
        cluster.producer(&[("message.timeout.ms", &millis)]).map(Writer)
    }

    /// Queues a record, and waits while the queue is full.
    pub fn send(&self, mut record: BaseRecord<str, [u8]>) -> Result<(), Error> {
        while let Err((cause, returned)) = self.0.send(record) {
            if cause != KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull) {
                self.check(Duration::ZERO)?;
                return Err(Error::NotDelivered { topic: returned.topic.into(), cause });
            }
            self.check(POLL)?;
            record = returned;
        }
        Ok(())
    }

    /// Waits until the broker has taken every record.
    pub fn flush(&self) -> Result<(), Error> {
        while self.0.in_flight_count() > 0 {
            self.check(POLL)?;
        }
        self.check(Duration::ZERO)
    }

    /// Takes in delivery reports for so long.
    pub fn check(&self, wait: Duration) -> Result<(), Error> {
        self.0.poll(wait);
        self.0.context().failed_delivery.lock().unwrap().take().map_or(Ok(()), Err)
    }
}
