//! A producer that answers for delivery.
//!
//! librdkafka's own `flush` succeeds even for records that the broker refused. Only the delivery
//! reports tell, so they are checked here.

use std::time::Duration;

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use super::cluster::Context;
use super::{Cluster, Error};

const TRANSACTING: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(1);

pub struct Writer(BaseProducer<Context>);

impl Writer {
    /// A record that is not delivered within `patience` is an error. Without it, the wait is endless.
    pub fn new(cluster: &Cluster, patience: Option<Duration>) -> Result<Writer, Error> {
        let millis = patience.unwrap_or_default().as_millis().to_string();
        cluster.producer(&[("message.timeout.ms", &millis)]).map(Writer)
    }

    /// Fences every earlier writer of the `partition`, and aborts what that has left open.
    pub fn exclusive(cluster: &Cluster, topic: &str, partition: usize) -> Result<Writer, Error> {
        let id = format!("{topic}-{partition}");
        let settings = [("transactional.id", &*id), ("linger.ms", "2"), ("retry.backoff.ms", "20")];
        let writer = Writer(cluster.producer(&settings)?);
        // Known beforehand, the topic does not hold up the first record.
        let _ = writer.0.client().fetch_metadata(Some(topic), TRANSACTING);
        writer.0.init_transactions(TRANSACTING).map_err(|cause| undelivered(topic, cause))?;
        Ok(writer)
    }

    pub fn begin(&self, topic: &str) -> Result<(), Error> {
        self.0.begin_transaction().map_err(|cause| undelivered(topic, cause))
    }

    pub fn commit(&self, topic: &str) -> Result<(), Error> {
        // Its own flush would wait in steps of 100 ms.
        self.flush()?;
        self.0.commit_transaction(TRANSACTING).map_err(|cause| undelivered(topic, cause))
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

/// Does a job that waits on the broker for each of `items`, all at once.
pub fn side_by_side<Item: Send, T: Send>(
    items: impl IntoIterator<Item = Item>,
    job: impl Fn(Item) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    std::thread::scope(|scope| {
        let jobs: Vec<_> = items.into_iter().map(|item| scope.spawn(|| job(item))).collect();
        jobs.into_iter().map(|thread| thread.join().expect("it does not panic")).collect()
    })
}

fn undelivered(topic: &str, cause: KafkaError) -> Error {
    Error::NotDelivered { topic: topic.into(), cause }
}
