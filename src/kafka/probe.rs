//! Finds out whether a partition has any record from some offset on.
//!
//! Compaction can leave a partition whose last offsets hold no record. The broker answers a fetch
//! there with nothing, and librdkafka reports no end, so the partition looks just like a slow one.
//! A consumer of that one partition tells them apart, by the statistics of its fetches.

use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::{ClientContext, Offset, Statistics};

use super::admin::Admin;
use super::cluster::assign;
use super::{Cluster, Error};

/// A partition that should have a record, and has shown none for so long, is probed.
pub const STALLED: Duration = Duration::from_secs(1);

/// One question, which is polled until it is answered.
pub struct Probe {
    cluster: Cluster,
    group: String,
    topic: String,
    pub partition: i32,
    from: Offset,
    consumer: BaseConsumer<Fetches>,
}

/// What successive statistics have shown. Their fields are not read at one instant, so each stage
/// relies only on what was true before the last.
#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    Waiting,
    /// The broker has answered a fetch, and so many had been `sent` by then.
    Answered { end: i64, sent: i64 },
    /// That answer has been handled, and the `next` fetch begins at this offset.
    Handled { end: i64, next: i64 },
    /// Every record before `next` has been polled.
    Drained { end: i64, next: i64 },
}

pub enum Answer {
    MayHaveRecord,
    /// There is none before this offset, which was the partition's last stable one.
    EmptyUntil(i64),
}

#[derive(Default)]
struct Fetches(Mutex<Stage>);

impl Probe {
    pub fn new(
        cluster: &Cluster,
        group: &str,
        (topic, partition): (&str, i32),
        from: Offset,
    ) -> Result<Probe, Error> {
        let tuning = [("statistics.interval.ms", "100"), ("queued.min.messages", "1")];
        // A follower may lag, and the leader's redirection to it is an empty answer too.
        let mut cluster = cluster.clone();
        cluster.properties.remove("client.rack");
        let consumer = cluster.consumer(group, &tuning, Fetches::default())?;
        assign(&consumer, topic, [(partition, from)])?;
        let (group, topic) = (group.into(), topic.into());
        Ok(Probe { cluster, group, topic, partition, from, consumer })
    }

    /// The answer, once it is known.
    pub fn poll(&mut self) -> Result<Option<Answer>, Error> {
        // Errors are left to the consumer that is stalled, which gets the same ones.
        if let Some(Ok(_)) = self.consumer.poll(Duration::from_millis(1)) {
            return Ok(Some(Answer::MayHaveRecord));
        }
        let Stage::Drained { end, next } = *self.consumer.context().0.lock() else {
            return Ok(None);
        };
        if self.from == Offset::Offset(next) {
            // Only compaction is trusted to explain a gap. Tiered storage, for one, answers a fetch
            // with nothing when it times out.
            let is_compacted = || Admin::new(&self.cluster)?.is_compacted(&self.topic);
            let is_empty = next >= end || is_compacted().unwrap_or(false);
            return Ok(Some(if is_empty {
                Answer::EmptyUntil(end)
            } else {
                Answer::MayHaveRecord
            }));
        }
        // The fetch found only transaction markers or aborted records, and more may follow them.
        let partition = (&*self.topic, self.partition);
        *self = Probe::new(&self.cluster, &self.group, partition, Offset::Offset(next))?;
        Ok(None)
    }
}

impl ConsumerContext for Fetches {}

impl ClientContext for Fetches {
    fn stats(&self, stats: Statistics) {
        let mut partitions = stats.topics.values().flat_map(|topic| topic.partitions.values());
        let Some(partition) = partitions.find(|it| it.desired && it.ls_offset >= 0) else { return };
        let sent: i64 = stats.brokers.values().filter_map(|broker| broker.req.get("Fetch")).sum();
        let stage = &mut *self.0.lock();
        *stage = match *stage {
            Stage::Waiting => Stage::Answered { end: partition.ls_offset, sent },
            Stage::Answered { end, sent: before } if sent > before + 1 => {
                Stage::Handled { end, next: partition.next_offset }
            }
            Stage::Handled { end, next } if stats.replyq == 0 => Stage::Drained { end, next },
            unchanged => unchanged,
        };
    }

    fn log(&self, _: RDKafkaLogLevel, _: &str, _: &str) {}

    fn error(&self, _: KafkaError, _: &str) {}
}
