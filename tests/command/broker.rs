//! What only a real broker can show. `KAFKA_TEST_BROKERS` names one; see `tests/broker.sh`.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use futures_executor::block_on;
use rdkafka::admin::{
    AdminClient, AdminOptions, NewPartitions, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::Value;

use crate::harness::{
    Desk, Process, Running, assert_says, eventually, get, of_type, stdout, top_scores,
};
use crate::topics::{TIMEOUT, config, edge, latest, queue, send};

/// A topic and a group of a test's own.
struct Real {
    brokers: String,
    topic: String,
    desk: Desk,
}

impl Real {
    fn new() -> Real {
        let brokers = std::env::var("KAFKA_TEST_BROKERS").expect("KAFKA_TEST_BROKERS is set");
        Real { brokers, topic: format!("test-{:x}", fastrand::u64(..)), desk: Desk::new() }
    }

    /// Publishes a generated log, which it leaves in the file `log`.
    fn with_events(count: usize) -> Real {
        let real = Real::new();
        let log = real.desk.succeeds(&format!("generate --events {count} --removals 0.1"));
        real.desk.write("log", log).succeeds(&format!("publish log {}", real.flags()));
        real
    }

    fn flags(&self) -> String {
        format!("--brokers {} --topic {}", self.brokers, self.topic)
    }

    fn start(&self, flags: &str) -> Running {
        self.desk.start(&format!("{} --group {} {flags}", self.flags(), self.topic))
    }

    fn predictions(&self) -> String {
        format!("{}.predictions", self.topic)
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        config(&self.brokers).create().unwrap()
    }

    fn delete_before(&self, partition: i32, offset: Offset) {
        let mut before = TopicPartitionList::new();
        before.add_partition_offset(&self.topic, partition, offset).unwrap();
        block_on(self.admin().delete_records(&before, &patiently())).unwrap();
    }
}

fn patiently() -> AdminOptions {
    AdminOptions::new().operation_timeout(Some(TIMEOUT))
}

#[test]
#[ignore = "needs a broker and kcat"]
fn four_partitions_leave_the_scores_of_a_replay_in_a_compacted_topic() {
    let real = Real::with_events(100_000);
    let service = real.start("");
    service.await_events(100_000);
    assert_says(&service.stop(), "partitions=4");

    let mut kcat = Command::new("kcat");
    kcat.args(["-C", "-e", "-q", "-f", "%k %s\n", "-b", &real.brokers, "-t", &real.predictions()]);
    let lines = stdout(&mut kcat);
    let records = lines.lines().map(|line| line.split_once(' ').unwrap());
    let published: BTreeMap<&str, Value> =
        records.map(|(key, value)| (key, serde_json::from_str(value).unwrap())).collect();
    let replayed = real.desk.replay("log");
    assert_eq!(top_scores(published.values()), top_scores(&replayed));
    assert_eq!(&published["stats"], of_type(&replayed, "stats"));

    let (admin, topic) = (real.admin(), real.predictions());
    let described =
        block_on(admin.describe_configs([&ResourceSpecifier::Topic(&topic)], &patiently()));
    let settings = described.unwrap().remove(0).unwrap();
    assert_eq!(settings.get("cleanup.policy").unwrap().value.as_deref(), Some("compact"));
}

#[test]
#[ignore = "needs a broker and Prometheus"]
fn prometheus_scrapes_the_metrics_and_promtool_finds_no_fault() {
    let real = Real::with_events(5000);
    let service = real.start("--every 500 --horizon 1000");
    service.await_events(5000);
    real.desk.write("metrics", service.get("/metrics").1);
    let metrics = std::fs::File::open(real.desk.0.path().join("metrics")).unwrap();
    stdout(Command::new("promtool").args(["check", "metrics"]).stdin(metrics));

    let job =
        format!("{{job_name: linkcast, static_configs: [{{targets: ['{}']}}]}}", service.address);
    real.desk.write(
        "prometheus.yml",
        format!("global: {{scrape_interval: 1s}}\nscrape_configs: [{job}]"),
    );
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut prometheus = Command::new("prometheus");
    prometheus.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    prometheus.arg(format!("--web.listen-address={address}")).current_dir(real.desk.0.path());
    let _prometheus = Process(prometheus.stderr(Stdio::null()).spawn().unwrap());
    for (query, value) in [("linkcast_events_total", "\"5000\""), ("count(linkcast_auc)", "\"8\"")]
    {
        let url = format!("http://{address}/api/v1/query?query={query}");
        assert!(eventually(|| get(&url).is_some_and(|(_, body)| body.contains(value))), "{query}");
    }
}

#[test]
#[ignore = "needs a broker"]
fn a_partition_that_is_added_later_is_read_from_its_beginning() {
    let real = Real::with_events(100);
    let service = real.start("");
    service.await_events(100);
    let more = NewPartitions::new(&real.topic, 6);
    block_on(real.admin().create_partitions([&more], &patiently())).unwrap().remove(0).unwrap();
    send(&real.brokers, (&real.topic, 5), [edge("a", "b", 1), edge("b", "c", 2)]);
    service.await_events(102);
    service.stop();
    assert_eq!(latest(&real.brokers, &real.predictions())["stats"]["events"], 102);
}

#[test]
#[ignore = "needs a broker"]
fn a_topic_without_its_beginning_is_refused_unless_that_is_accepted() {
    let real = Real::with_events(400);
    real.delete_before(2, Offset::Offset(10));
    assert_says(&real.start("").ends_with(1), "deleted the first 10 messages");
    real.start("--accept-partial").await_events(390);
}

#[test]
#[ignore = "needs a broker"]
fn aborted_events_are_ignored_and_transaction_markers_are_no_lag() {
    let real = Real::with_events(10);
    let producer: BaseProducer =
        config(&real.brokers).set("transactional.id", &real.topic).create().unwrap();
    producer.init_transactions(TIMEOUT).unwrap();
    for (src, commits) in [("kept", true), ("aborted", false)] {
        producer.begin_transaction().unwrap();
        queue(&producer, (&real.topic, 0), [edge(src, "b", 1)]);
        let end = if commits { Producer::commit_transaction } else { Producer::abort_transaction };
        end(&producer, TIMEOUT).unwrap();
    }
    for _restart in 0..2 {
        let service = real.start("");
        service.await_events(11);
        service.until(|service| service.metric("consumer_lag{partition=\"0\"}") == Some(0.0));
        service.stop();
    }
}

#[test]
#[ignore = "needs a broker"]
fn a_predictions_topic_that_would_drop_lists_is_refused() {
    let (real, replication) = (Real::with_events(10), TopicReplication::Fixed(1));
    let name = real.predictions();
    let topic = NewTopic::new(&name, 1, replication).set("retention.ms", "86400000");
    block_on(real.admin().create_topics([&topic], &patiently())).unwrap().remove(0).unwrap();
    assert_says(&real.start("").ends_with(1), "cleanup.policy");
}
