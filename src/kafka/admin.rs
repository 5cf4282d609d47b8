//! Questions about topics, and their creation.
//!
//! A consumer that is assigned its partitions says nothing of a missing topic or a new partition,
//! so those have to be asked for.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use itertools::Itertools;
use rdkafka::Offset;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::metadata::Metadata;

use super::cluster::{Context, list};
use super::{Cluster, Error};
use crate::event::{Frontier, Offsets};

const TIMEOUT: Duration = Duration::from_secs(5);
/// A topic reads as unknown for a moment after a broker's restart, or its own creation.
const SETTLING: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(50);
const REPLICAS: usize = 3;

pub struct Admin {
    cluster: Cluster,
    client: BaseConsumer<Context>,
    /// Made on first use and then kept, since closing one takes a tenth of a second.
    admin: OnceLock<AdminClient<Context>>,
}

impl Admin {
    pub fn new(cluster: &Cluster) -> Result<Admin, Error> {
        let client =
            cluster.client(&[("isolation.level", "read_committed")], Context::default())?;
        Ok(Admin { cluster: cluster.clone(), client, admin: OnceLock::new() })
    }

    fn admin(&self) -> Result<&AdminClient<Context>, Error> {
        let new = || self.cluster.client(&[], Context::default());
        self.admin.get().map_or_else(|| new().map(|new| self.admin.get_or_init(|| new)), Ok)
    }

    /// One whose [ends](Admin::ends) are the high watermarks, which include open transactions.
    pub fn uncommitted(cluster: &Cluster) -> Result<Admin, Error> {
        let mut cluster = cluster.clone();
        cluster.properties.insert("isolation.level".into(), "read_uncommitted".into());
        Admin::new(&cluster)
    }

    /// The cluster's id, once a broker has answered.
    pub fn cluster_id(&self) -> Option<String> {
        self.client.client().fetch_cluster_id(TIMEOUT)
    }

    /// The offset of each partition's oldest message.
    pub fn beginnings(&self, topic: &str) -> Result<Offsets, Error> {
        patiently(|| self.offsets(topic, Offset::Beginning))
    }

    /// The offset after each partition's newest message.
    pub fn ends(&self, topic: &str) -> Result<Offsets, Error> {
        patiently(|| self.offsets(topic, Offset::End))
    }

    /// The same for several topics.
    pub fn frontier(&self, topics: &[String]) -> Result<Frontier, Error> {
        let ends = topics.iter().map(|topic| Ok((topic.into(), self.ends(topic)?)));
        ends.collect::<Result<_, _>>().map(Frontier)
    }

    /// Creates a topic unless it exists, and tells whether it did.
    pub fn ensure(
        &self,
        topic: &str,
        partitions: i32,
        with: &[(&str, &str)],
    ) -> Result<bool, Error> {
        match self.partitions(topic) {
            Err(Error::NoSuchTopic { .. }) => {}
            other => return other.map(|_| false),
        }
        // Older brokers refuse to be asked for their own default.
        let cluster = self.metadata(None)?;
        let (replicas, live) = (count_brokers(&cluster).min(REPLICAS), cluster.brokers().len());
        let refused = |cause| Error::CannotCreate { topic: topic.into(), cause };
        if live < replicas {
            return Err(refused(format!(
                "it needs {replicas} replicas, but only {live} of the brokers are up; wait for the others"
            )));
        }
        let mut new = NewTopic::new(topic, partitions, TopicReplication::Fixed(replicas as i32));
        new.config = with.to_vec();
        let admin = self.admin()?;
        let options = AdminOptions::new().request_timeout(Some(2 * TIMEOUT));
        let options = options.operation_timeout(Some(TIMEOUT));
        let results = futures_executor::block_on(admin.create_topics([&new], &options));
        let created = match results.map_err(|error| refused(error.to_string()))?.pop() {
            Some(Err((_, RDKafkaErrorCode::TopicAlreadyExists))) => false,
            Some(Err((_, code))) => return Err(refused(code.to_string())),
            _ => true,
        };
        self.ends(topic).map(|_| created)
    }

    /// The topic's settings. Empty only if the broker has no call for them, and so has no settings.
    pub fn settings(&self, topic: &str) -> Result<HashMap<String, String>, Error> {
        let unknown = |cause: String| Error::UnknownSettings { topic: topic.into(), cause };
        let admin = self.admin()?;
        patiently(|| {
            // Any broker can tell, even while there is no controller.
            let broker = self.metadata(Some(topic))?.brokers().first().map(|it| it.id());
            let options = AdminOptions::new().request_timeout(Some(TIMEOUT)).broker_id(broker);
            let resource = ResourceSpecifier::Topic(topic);
            let entries =
                match futures_executor::block_on(admin.describe_configs([&resource], &options)) {
                    Err(KafkaError::AdminOp(RDKafkaErrorCode::UnsupportedFeature)) => {
                        return Ok(HashMap::new());
                    }
                    Err(cause) => return Err(unknown(cause.to_string())),
                    Ok(described) => described.into_iter().flatten().flat_map(|it| it.entries),
                };
            let settings: HashMap<_, _> =
                entries.filter_map(|it| Some((it.name, it.value?))).collect();
            // A refusal comes as an answer without entries.
            Some(settings)
                .filter(|it| !it.is_empty())
                .ok_or_else(|| unknown("the broker gave none".into()))
        })
    }

    pub fn is_compacted(&self, topic: &str) -> Result<bool, Error> {
        Ok(self.settings(topic)?.get("cleanup.policy").is_some_and(|it| it.contains("compact")))
    }

    fn metadata(&self, topic: Option<&str>) -> Result<Metadata, Error> {
        let metadata = self.client.fetch_metadata(topic, TIMEOUT);
        // Only polling brings out why a connection failed, a wrong password for one.
        let wait = if metadata.is_ok() { Duration::from_millis(1) } else { 4 * RETRY };
        let start = Instant::now();
        while self.client.poll(wait).is_some() && start.elapsed() < 4 * RETRY {}
        let complaint = self.client.context().last_complaint.lock().take();
        let brokers = self.cluster.brokers.clone();
        metadata.map_err(|error| match complaint {
            Some((Some(RDKafkaErrorCode::Authentication), cause)) => {
                Error::LoginRefused { brokers, cause }
            }
            Some((_, cause)) => Error::NoBroker { brokers, cause },
            None => Error::NoBroker { brokers, cause: error.to_string() },
        })
    }

    pub fn partitions(&self, topic: &str) -> Result<i32, Error> {
        let metadata = self.metadata(Some(topic))?;
        let found = metadata.topics().first();
        match found.map(|found| (found.error().map(RDKafkaErrorCode::from), found.partitions())) {
            Some((None, partitions)) => Ok(partitions.len() as i32),
            None | Some((Some(RDKafkaErrorCode::UnknownTopicOrPartition), _)) => {
                Err(Error::NoSuchTopic { topic: topic.into() })
            }
            Some((Some(code), _)) => Err(Error::CannotRead {
                topic: topic.into(),
                cause: KafkaError::MetadataFetch(code),
            }),
        }
    }

    fn offsets(&self, topic: &str, at: Offset) -> Result<Offsets, Error> {
        let unreadable = |cause| Error::CannotRead { topic: topic.into(), cause };
        let query = list(topic, (0..self.partitions(topic)?).map(|partition| (partition, at)));
        let answer = self.client.offsets_for_times(query, TIMEOUT).map_err(unreadable)?;
        let offsets = answer.elements().into_iter().map(|partition| match partition.offset() {
            Offset::Offset(offset) => partition.error().map(|()| offset),
            _ => Err(KafkaError::OffsetFetch(RDKafkaErrorCode::OffsetNotAvailable)),
        });
        offsets.collect::<Result<_, _>>().map(Offsets).map_err(unreadable)
    }
}

/// A broker that is down is not listed, but still shows among the replicas of its partitions.
fn count_brokers(cluster: &Metadata) -> usize {
    let partitions = cluster.topics().iter().flat_map(|topic| topic.partitions());
    let replicas = partitions.flat_map(|partition| partition.replicas().iter().copied());
    replicas.chain(cluster.brokers().iter().map(|broker| broker.id())).unique().count()
}

fn patiently<T>(ask: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    let start = Instant::now();
    loop {
        match ask() {
            Err(_) if start.elapsed() < SETTLING => std::thread::sleep(RETRY),
            answer => return answer,
        }
    }
}
