//! How to reach a cluster, and the settings that librdkafka needs in order to be safe.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message};

use super::Error;
use super::group::{Hand, Lease};

/// The largest record that is written: a full page of the longest ids, all escaped.
pub(super) const MAX_RECORD_BYTES: &str = "4194304";

/// No property overrides these. A pasted `auto.offset.reset=earliest`, for one, would skip deleted
/// messages without a word.
const PINNED: &[(&str, &str)] = &[
    ("auto.offset.reset", "error"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
];

/// Nor these, which linkcast sets for each client that needs them.
const OWN: &[&str] =
    &["group.id", "group.instance.id", "partition.assignment.strategy", "transactional.id"];

const CONSUMER: &[(&str, &str)] = &[
    ("isolation.level", "read_committed"),
    ("group.protocol", "classic"),
    ("check.crcs", "true"),
    // The default leaves a drained queue empty for up to a second.
    ("fetch.queue.backoff.ms", "5"),
    // A fetch that waits on a quiet partition holds up the broker's other partitions.
    ("fetch.wait.max.ms", "20"),
];

const PRODUCER: &[(&str, &str)] = &[
    ("enable.idempotence", "true"),
    // Keys land where Java clients expect them.
    ("partitioner", "murmur2_random"),
    ("compression.type", "lz4"),
    ("message.max.bytes", MAX_RECORD_BYTES),
    ("queue.buffering.max.kbytes", "65536"),
];

/// A Kafka cluster. It has no `Debug`, since its properties may hold passwords.
#[derive(Clone)]
pub struct Cluster {
    /// `host:port`, or several with commas between.
    pub brokers: String,
    /// librdkafka properties for every client. They override linkcast's own, except for the few
    /// that keep it from skipping messages.
    pub properties: BTreeMap<String, String>,
}

impl Cluster {
    /// A cluster that needs no further settings.
    pub fn at(brokers: impl Into<String>) -> Cluster {
        Cluster { brokers: brokers.into(), properties: BTreeMap::new() }
    }

    pub(super) fn warn_of_ignored_properties(&self) {
        for name in self.properties.keys().filter(|name| is_pinned(name)) {
            tracing::warn!(
                "ignoring the Kafka property {name}: reading and writing everything once rests on it"
            );
        }
    }

    pub(super) fn consumer(
        &self,
        group: &str,
        tuning: &[(&str, &str)],
    ) -> Result<BaseConsumer<Context>, Error> {
        self.client(&[PINNED, CONSUMER, &[("group.id", group)], tuning].concat())
    }

    pub(super) fn producer(&self, tuning: &[(&str, &str)]) -> Result<BaseProducer<Context>, Error> {
        self.client(&[PRODUCER, tuning].concat())
    }

    pub(super) fn client<Client: FromClientConfigAndContext<Context>>(
        &self,
        defaults: &[(&str, &str)],
    ) -> Result<Client, Error> {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.brokers).set("client.id", "linkcast");
        config.set("allow.auto.create.topics", "false");
        config.extend(defaults.iter().map(|&(name, value)| (name.into(), value.into())));
        config.extend(self.properties.clone().into_iter().filter(|(name, _)| !is_pinned(name)));
        config.set_log_level(RDKafkaLogLevel::Debug);
        config.create_with_context(Context::default()).map_err(|error| match error {
            // Its own text would repeat the value, which may be a password.
            KafkaError::ClientConfig(_, problem, _, _) => Error::Settings(problem),
            other => Error::Settings(other.to_string()),
        })
    }
}

fn is_pinned(name: &str) -> bool {
    OWN.contains(&name) || PINNED.iter().any(|pinned| pinned.0 == name.trim_start_matches("topic."))
}

/// Keeps what librdkafka tells only through callbacks.
#[derive(Default)]
pub(super) struct Context {
    pub last_complaint: Mutex<Option<(Option<RDKafkaErrorCode>, String)>>,
    pub failed_delivery: Mutex<Option<Error>>,
    /// None until the group has dealt.
    pub hand: Mutex<Option<Hand>>,
}

impl ClientContext for Context {
    // These repeat for every client and retry. Callers report the state that they lead to, once.
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(target: "librdkafka", ?level, facility, "{message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let code = error.rdkafka_error_code();
        if code == Some(RDKafkaErrorCode::PartitionEOF) {
            return;
        }
        tracing::debug!(target: "librdkafka", %error, "{reason}");
        if code != Some(RDKafkaErrorCode::AllBrokersDown) {
            *self.last_complaint.lock().unwrap() = Some((code, reason.into()));
        }
    }
}

impl ConsumerContext for Context {
    fn pre_rebalance(&self, consumer: &BaseConsumer<Context>, rebalance: &Rebalance) {
        let (Rebalance::Assign(list) | Rebalance::Revoke(list)) = rebalance else { return };
        let is_lost = matches!(rebalance, Rebalance::Revoke(_)) && consumer.assignment_lost();
        let mut dealt = self.hand.lock().unwrap();
        let hand = dealt.get_or_insert_default();
        for place in list.elements().iter().map(|it| (it.topic().to_owned(), it.partition())) {
            match rebalance {
                Rebalance::Assign(_) => _ = hand.entry(place).or_default(),
                _ => hand.remove(&place).flatten().iter().for_each(Lease::end),
            }
        }
        dealt.take_if(|_| is_lost);
    }

    fn post_rebalance(&self, consumer: &BaseConsumer<Context>, rebalance: &Rebalance) {
        // The partitions only stand for shards, and are not to be read.
        if let Rebalance::Assign(list) = rebalance {
            let _ = consumer.pause(list);
        }
    }
}

impl ProducerContext for Context {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if let Err((cause, message)) = result {
            let error = Error::NotDelivered { topic: message.topic().into(), cause: cause.clone() };
            self.failed_delivery.lock().unwrap().get_or_insert(error);
        }
    }
}
