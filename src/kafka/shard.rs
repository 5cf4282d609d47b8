//! The producers of the output topics.

use std::ops::Range;
use std::sync::Arc;

use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde::Serialize;

use super::outputs::HEADER;
use super::producer::Producer;
use super::{Cluster, Error, Outputs};
use crate::record::Record;
use crate::replica::{Message, Shard};

/// The only producer that can write a shard, until another is started.
pub struct ShardProducer {
    producer: Producer,
    shard: Shard,
    topic: String,
    partition: i32,
}

impl ShardProducer {
    /// Fences every earlier producer of the shard, and aborts what that has left open.
    pub fn start(
        cluster: &Cluster,
        outputs: &Outputs,
        shard: Shard,
    ) -> Result<ShardProducer, Error> {
        let (topic, partition) = outputs.partition_of(shard);
        let number = if let Shard::Users(at) = shard { at } else { 0 };
        let producer = Producer::exclusive(cluster, topic, number)?;
        Ok(ShardProducer { producer, shard, topic: topic.into(), partition })
    }

    /// Commits `messages`, and returns their offsets in the partition that stands for the shard.
    pub fn write(&self, messages: &[Message]) -> Result<Option<Range<i64>>, Error> {
        // Whoever made the predictions topic may have given it several partitions.
        let partition = (self.shard != Shard::Lead).then_some(self.partition);
        self.producer.transact(&self.topic, self.partition, || {
            for run in messages.chunk_by(|a, b| Arc::ptr_eq(&a.header, &b.header)) {
                let header = json(&*run[0].header);
                for Message { key, record, .. } in run {
                    let headers =
                        OwnedHeaders::new().insert(Header { key: HEADER, value: Some(&header) });
                    let keyed = BaseRecord::to(&self.topic).key(&**key).headers(headers);
                    let value = record.as_ref().map(json);
                    self.producer.send(BaseRecord {
                        partition,
                        payload: value.as_deref(),
                        ..keyed
                    })?;
                }
            }
            Ok(())
        })
    }
}

/// Writes the rejected topic, and keeps trying while the broker is away.
pub struct RejectProducer {
    producer: Producer,
    topic: String,
}

impl RejectProducer {
    pub fn new(cluster: &Cluster, outputs: &Outputs) -> Result<RejectProducer, Error> {
        Ok(RejectProducer {
            producer: Producer::new(cluster, None)?,
            topic: outputs.rejected.clone(),
        })
    }

    pub fn write(&self, records: &[Record]) -> Result<(), Error> {
        for record in records {
            self.producer
                .send(BaseRecord::to(&self.topic).key(&*record.key()).payload(&json(record)[..]))?;
        }
        self.producer.flush()
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records are JSON")
}
