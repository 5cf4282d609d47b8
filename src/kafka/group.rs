//! Membership of the consumer group, which deals the output topics' partitions out to replicas.
//!
//! Kafka elects, detects failures and fences. Here that only becomes a lease for each shard.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use super::cluster::Context;
use super::consuming::list;
use super::{Cluster, Error, Front, Offsets, Outputs};

const TIMEOUT: Duration = Duration::from_secs(2);

/// A part of the output that has one writer at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shard {
    /// The predictions and the rejects.
    Lead,
    /// A partition of the suggestions.
    Users(usize),
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Shard::Lead => out.write_str("lead"),
            Shard::Users(partition) => partition.fmt(out),
        }
    }
}

/// One spell of holding a shard. It ends when the group takes the shard away, or a write fails.
#[derive(Clone, Default)]
pub struct Lease(Arc<AtomicBool>);

impl Lease {
    pub fn end(&self) {
        self.0.store(true, SeqCst);
    }

    pub fn has_ended(&self) -> bool {
        self.0.load(SeqCst)
    }
}

/// The partitions that the group has dealt to a member, each with its lease once it has one.
pub(super) type Hand = BTreeMap<(String, i32), Option<Lease>>;

pub struct Member {
    consumer: BaseConsumer<Context>,
    group: String,
    name: String,
    outputs: Outputs,
}

impl Member {
    /// Under the same `name`, a replica that restarts has its shards back at once.
    pub fn join(
        cluster: &Cluster,
        group: &str,
        name: &str,
        outputs: &Outputs,
    ) -> Result<Member, Error> {
        // Older brokers would give a returning member its old shards, whatever topics it now asks for.
        let instance = if outputs.shards > 0 { name.into() } else { format!("{name}.lead") };
        let settings = [
            ("group.instance.id", &*instance),
            ("partition.assignment.strategy", "cooperative-sticky"),
            ("session.timeout.ms", "10000"),
            // Members hear of a rebalance only from this.
            ("heartbeat.interval.ms", "200"),
        ];
        let consumer = cluster.consumer(group, &settings)?;
        let member =
            Member { consumer, group: group.into(), name: name.into(), outputs: outputs.clone() };
        let topics = [&*outputs.predictions, &*outputs.suggestions];
        member
            .consumer
            .subscribe(&topics[..1 + usize::from(outputs.shards > 0)])
            .map_err(|it| member.refused(it))?;
        Ok(member)
    }

    /// Takes in the group's news for so long.
    pub fn poll(&self, wait: Duration) -> Result<(), Error> {
        use RDKafkaErrorCode::*;
        let lasting = [
            GroupAuthorizationFailed,
            InconsistentGroupProtocol,
            InvalidSessionTimeout,
            UnsupportedFeature,
        ];
        let news = self.consumer.poll(wait).and_then(Result::err);
        match (self.consumer.client().fatal_error(), news) {
            (Some((FencedInstanceId, _)), _) => {
                Err(Error::Namesake { group: self.group.clone(), name: self.name.clone() })
            }
            (Some((code, _)), _) => Err(self.refused(KafkaError::Global(code))),
            (_, Some(cause))
                if cause.rdkafka_error_code().is_some_and(|it| lasting.contains(&it)) =>
            {
                Err(self.refused(cause))
            }
            _ => Ok(()),
        }
    }

    /// Starts a lease for each of its shards that has none. None until the group has dealt.
    pub fn lease(&self) -> Option<Vec<(Shard, Lease)>> {
        let mut hand = self.consumer.context().hand.lock().unwrap();
        let open = hand
            .as_mut()?
            .iter_mut()
            .filter(|(_, lease)| lease.as_ref().is_none_or(Lease::has_ended));
        let leases = open.filter_map(|((topic, partition), lease)| {
            Some((self.outputs.shard(topic, *partition)?, lease.insert(Lease::default()).clone()))
        });
        Some(leases.collect())
    }

    /// Whether the group has dropped it, or a write to one of its shards has failed.
    pub fn is_adrift(&self) -> bool {
        let hand = self.consumer.context().hand.lock().unwrap();
        hand.as_ref().is_none_or(|hand| hand.values().flatten().any(Lease::has_ended))
    }

    /// Whether it has been dealt every shard.
    pub fn is_alone(&self) -> bool {
        let hand = self.consumer.context().hand.lock().unwrap();
        let dealt = hand.iter().flat_map(Hand::keys);
        dealt.filter_map(|(topic, at)| self.outputs.shard(topic, *at)).count() > self.outputs.shards
    }

    pub fn end_leases(&self) {
        let hand = self.consumer.context().hand.lock().unwrap().take();
        hand.iter().flat_map(Hand::values).flatten().for_each(Lease::end);
    }

    /// Whether the group counts it as a member right now, which only a commit shows.
    pub fn is_confirmed(&self, input: &str) -> Result<bool, Error> {
        use RDKafkaErrorCode::*;
        // What was announced is said again, so that nobody takes it for progress.
        let Some(announced) = self.committed(input, 0..1) else { return Ok(false) };
        let again = list(input, [(0, Offset::Offset(announced.of(0)))]);
        match self.consumer.commit(&again, CommitMode::Sync) {
            Err(
                cause @ KafkaError::ConsumerCommit(
                    GroupAuthorizationFailed | TopicAuthorizationFailed,
                ),
            ) => Err(self.refused(cause)),
            Err(KafkaError::ConsumerCommit(UnknownTopicOrPartition)) => {
                Err(Error::NoSuchTopic { topic: input.into() })
            }
            outcome => Ok(outcome.is_ok()),
        }
    }

    /// Tells the other replicas, and lag monitors, how far the predictions go. A failure costs nothing.
    pub fn announce(&self, front: &Front) {
        for (topic, offsets) in &front.0 {
            let offsets = offsets.iter().map(|(partition, next)| (partition, Offset::Offset(next)));
            let _ = self.consumer.commit(&list(topic, offsets), CommitMode::Async);
        }
    }

    /// What was last announced for the partitions that `ends` has, as far as that can be told.
    pub fn announced(&self, ends: &Front) -> Front {
        let topics = ends.0.iter().filter_map(|(topic, ends)| {
            let offsets = self.committed(topic, 0..ends.0.len() as i32)?;
            // What lies past the end was committed for an earlier topic of this name.
            ends.reach(&offsets).then(|| (topic.clone(), offsets))
        });
        Front(topics.collect())
    }

    fn committed(&self, topic: &str, partitions: Range<i32>) -> Option<Offsets> {
        let asked = list(topic, partitions.map(|partition| (partition, Offset::Invalid)));
        let found = self.consumer.committed_offsets(asked, TIMEOUT).ok()?;
        let offsets =
            found.elements().into_iter().map(|it| it.offset().to_raw().unwrap_or(0).max(0));
        Some(Offsets(offsets.collect()))
    }

    fn refused(&self, cause: KafkaError) -> Error {
        Error::CannotJoin { group: self.group.clone(), cause }
    }
}
