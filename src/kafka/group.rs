//! The consumer group, which assigns the output topics' partitions to replicas and holds their commits.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::topic_partition_list::TopicPartitionListElem;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::cluster::Context;
use super::{Cluster, Error, Outputs};
use crate::event::{Frontier, Offsets};
use crate::replica::{GroupOffsets, Shard};

const TIMEOUT: Duration = Duration::from_secs(2);

/// Is told each new assignment with its generation, or None if the group has dropped the member.
type Listener = Box<dyn Fn(u64, Option<BTreeSet<Shard>>) + Send + Sync>;

struct GroupContext {
    base: Context,
    outputs: Outputs,
    assigned: Mutex<BTreeSet<Shard>>,
    generation: Arc<AtomicU64>,
    listener: Listener,
}

impl ClientContext for GroupContext {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.base.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.base.error(error, reason);
    }
}

impl ConsumerContext for GroupContext {
    // The group gives a revoked shard to nobody before this has returned.
    fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance) {
        let (Rebalance::Assign(list) | Rebalance::Revoke(list)) = rebalance else { return };
        let (is_revoked, mut assigned) =
            (matches!(rebalance, Rebalance::Revoke(_)), self.assigned.lock());
        for shard in
            list.elements().iter().filter_map(|it| self.outputs.shard(it.topic(), it.partition()))
        {
            if is_revoked {
                assigned.remove(&shard)
            } else {
                assigned.insert(shard)
            };
        }
        let is_lost = is_revoked && consumer.assignment_lost();
        (self.listener)(
            self.generation.fetch_add(1, SeqCst) + 1,
            (!is_lost).then(|| assigned.clone()),
        );
    }

    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance) {
        // The partitions only stand for shards, and are not to be read.
        if let Rebalance::Assign(list) = rebalance {
            let _ = consumer.pause(list);
        }
    }
}

/// One membership. It must be polled, also while a commit is under way.
pub struct Member {
    consumer: BaseConsumer<GroupContext>,
    group: String,
    name: String,
    /// Whether the broker has refused a watermark for its length.
    omits_metadata: AtomicBool,
}

impl Member {
    /// Under the same `name`, a replica that restarts has its shards back at once. `generation`
    /// counts the assignments of all its memberships.
    pub fn join(
        cluster: &Cluster,
        [group, name]: [&str; 2],
        outputs: &Outputs,
        generation: Arc<AtomicU64>,
        listener: Listener,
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
        let (base, assigned) = Default::default();
        let context =
            GroupContext { base, outputs: outputs.clone(), assigned, generation, listener };
        let consumer = cluster.consumer(group, &settings, context)?;
        let member = Member {
            consumer,
            group: group.into(),
            name: name.into(),
            omits_metadata: false.into(),
        };
        let topics = [&*outputs.predictions, &*outputs.suggestions];
        let topics = &topics[..1 + usize::from(outputs.shards > 0)];
        member.consumer.subscribe(topics).map_err(|it| member.refused(it))?;
        Ok(member)
    }

    /// Handles the group's events for so long.
    pub fn poll(&self, wait: Duration) -> Result<(), Error> {
        use RDKafkaErrorCode::*;
        let lasting = [
            GroupAuthorizationFailed,
            InconsistentGroupProtocol,
            InvalidSessionTimeout,
            UnsupportedFeature,
        ];
        let error = self.consumer.poll(wait).and_then(Result::err);
        match (self.consumer.client().fatal_error(), error) {
            (Some((FencedInstanceId, _)), _) => {
                Err(Error::DuplicateName { group: self.group.clone(), name: self.name.clone() })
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

    /// Tells whether the group took the commit, and `generation` was still its assignment's.
    pub fn commit(&self, generation: u64, offsets: &GroupOffsets) -> Result<bool, Error> {
        use RDKafkaErrorCode::*;
        let (context, mut list) = (self.consumer.context(), TopicPartitionList::new());
        for (topic, offsets) in &offsets.input.0 {
            offsets.iter().for_each(|(partition, next)| _ = add(&mut list, topic, partition, next));
        }
        for (&shard, (end, corrected)) in &offsets.shards {
            let (topic, partition) = context.outputs.partition_of(shard);
            let mut entry = add(&mut list, topic, partition, *end);
            if !self.omits_metadata.load(SeqCst) {
                entry.set_metadata(serde_json::to_string(corrected).expect("offsets are JSON"));
            }
        }
        if context.generation.load(SeqCst) != generation {
            return Ok(false);
        }
        match self.consumer.commit(&list, CommitMode::Sync) {
            Err(
                cause @ KafkaError::ConsumerCommit(
                    GroupAuthorizationFailed | TopicAuthorizationFailed,
                ),
            ) => Err(self.refused(cause)),
            Err(KafkaError::ConsumerCommit(OffsetMetadataTooLarge)) => {
                tracing::warn!(
                    "the input has too many partitions for the broker's offset.metadata.max.bytes, so \
                     with several replicas the watermark stands still; raise that, and restart"
                );
                self.omits_metadata.store(true, SeqCst);
                Ok(false)
            }
            outcome => Ok(outcome.is_ok()),
        }
    }

    fn refused(&self, cause: KafkaError) -> Error {
        Error::CannotJoin { group: self.group.clone(), cause }
    }
}

/// Reads the group's commits, without being a member.
pub struct GroupReader(BaseConsumer<Context>);

impl GroupReader {
    pub fn new(cluster: &Cluster, group: &str) -> Result<GroupReader, Error> {
        cluster.consumer(group, &[], Context::default()).map(GroupReader)
    }

    /// What is committed for the partitions of `input` and for the shards. None if that cannot be told.
    pub fn fetch(&self, input: &Frontier, outputs: &Outputs) -> Option<GroupOffsets> {
        let mut list = TopicPartitionList::new();
        let inputs = input.0.iter().map(|(topic, offsets)| (&**topic, offsets.0.len()));
        for (topic, count) in inputs.chain([(&*outputs.suggestions, outputs.shards)]) {
            (0..count as i32).for_each(|partition| _ = list.add_partition(topic, partition));
        }
        // Its events would otherwise pile up.
        while self.0.poll(Duration::ZERO).is_some() {}
        let mut found = GroupOffsets::default();
        for entry in self.0.committed_offsets(list, TIMEOUT).ok()?.elements() {
            let offset = entry.offset().to_raw().unwrap_or(0).max(0);
            match outputs.shard(entry.topic(), entry.partition()) {
                Some(shard) => {
                    _ = found.shards.insert(
                        shard,
                        (offset, serde_json::from_str(entry.metadata()).unwrap_or_default()),
                    )
                }
                None => {
                    let Offsets(offsets) = found.input.0.entry(entry.topic().into()).or_default();
                    offsets.resize(offsets.len().max(entry.partition() as usize + 1), 0);
                    offsets[entry.partition() as usize] = offset;
                }
            }
        }
        Some(found)
    }
}

fn add<'a>(
    list: &'a mut TopicPartitionList,
    topic: &str,
    partition: i32,
    offset: i64,
) -> TopicPartitionListElem<'a> {
    let mut entry = list.add_partition(topic, partition);
    entry.set_offset(Offset::Offset(offset)).expect("no offset is negative");
    entry
}
