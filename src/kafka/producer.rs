//! A producer that checks every delivery.
//!
//! librdkafka's own `flush` succeeds even for records that the broker refused. Only the delivery
//! reports tell, so they are checked here.

use std::ops::Range;
use std::time::Duration;

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer as _};

use super::cluster::Context;
use super::{Cluster, Error};

const TRANSACTING: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(1);

pub struct Producer(BaseProducer<Context>);

impl Producer {
    /// A record that is not delivered within `patience` is an error. Without it, the wait is endless.
    pub fn new(cluster: &Cluster, patience: Option<Duration>) -> Result<Producer, Error> {
        let millis = patience.unwrap_or_default().as_millis().to_string();
        cluster.producer(&[("message.timeout.ms", &millis)]).map(Producer)
    }

    /// Fences every earlier writer of the `partition`, and aborts what that has left open.
    pub fn exclusive(cluster: &Cluster, topic: &str, partition: usize) -> Result<Producer, Error> {
        let id = format!("{topic}-{partition}");
        let settings = [("transactional.id", &*id), ("linger.ms", "2"), ("retry.backoff.ms", "20")];
        let producer = Producer(cluster.producer(&settings)?);
        // Known beforehand, the topic does not hold up the first record.
        let _ = producer.0.client().fetch_metadata(Some(topic), TRANSACTING);
        producer.0.init_transactions(TRANSACTING).map_err(|cause| undelivered(topic, cause))?;
        Ok(producer)
    }

    /// Commits what `send` queues as one transaction, and returns the offsets that it got in `partition`.
    pub fn transact(
        &self,
        topic: &str,
        partition: i32,
        send: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Option<Range<i64>>, Error> {
        self.0.context().delivered.lock().clear();
        self.0.begin_transaction().map_err(|cause| undelivered(topic, cause))?;
        // The commit's own flush would wait in steps of 100 ms.
        match send().and_then(|()| self.flush()) {
            // The transaction has failed as a whole, and the attempt to commit it tells why.
            Err(purge) if purge.is_purge() => {
                let cause = self.0.commit_transaction(TRANSACTING).err();
                return Err(cause.map_or(purge, |cause| undelivered(topic, cause)));
            }
            outcome => outcome?,
        }
        self.0.commit_transaction(TRANSACTING).map_err(|cause| undelivered(topic, cause))?;
        Ok(self.0.context().delivered.lock().remove(&partition))
    }

    /// Queues a record, and waits while the queue is full.
    pub fn send(&self, mut record: BaseRecord<str, [u8]>) -> Result<(), Error> {
        while let Err((cause, returned)) = self.0.send(record) {
            if cause != KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull) {
                // An earlier failure may be the reason.
                self.flush()?;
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
            self.0.poll(POLL);
        }
        self.check(Duration::ZERO)
    }

    /// Takes in delivery reports for so long.
    pub fn check(&self, wait: Duration) -> Result<(), Error> {
        self.0.poll(wait);
        self.0.context().failed_delivery.lock().take().map_or(Ok(()), Err)
    }
}

fn undelivered(topic: &str, cause: KafkaError) -> Error {
    Error::NotDelivered { topic: topic.into(), cause }
}
