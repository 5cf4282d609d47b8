//! `run`, `publish` and `demo` on the mock cluster.

use itertools::Itertools;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use serde_json::json;

use crate::harness::{
    Workdir, assert_says, json_lines, of_type, stdout, top_scores, watermark, without_watermark,
};
use crate::mock::{Mock, PREDICTIONS};
use crate::topics::{edge, history, latest, send};

#[test]
fn run_publishes_what_replay_gives_even_when_a_partition_is_slow() {
    let mock = Mock::with_events(6000);
    for (partition, broker) in [(0, 1), (1, 1), (2, 2)] {
        mock.cluster.partition_leader("edges", partition, Some(broker)).unwrap();
    }
    mock.cluster.broker_round_trip_time(2, std::time::Duration::from_millis(150)).unwrap();
    let service = mock.start("--top 1500 --judge 1 --boost off");
    service.await_events(6000);

    let published = latest(&mock.brokers, PREDICTIONS);
    let replayed = mock.dir.replay("log --top 1500 --judge 1 --boost off");
    assert_eq!(top_scores(published.values()), top_scores(&replayed));
    assert_eq!(watermark(&published["stats"]), 6000);
    assert_eq!(&without_watermark(&published["stats"]), of_type(&replayed, "stats"));
    // These figures depend on the order of events, and so prove the merge.
    let auc = &of_type(&replayed, "quality")["measures"]["recency"]["auc"];
    assert_eq!(&published["quality"]["measures"]["recency"]["auc"], auc);

    assert_eq!(service.get("/healthz").0, 200);
    assert_eq!(service.metric("edges"), published["stats"]["edges"].as_f64());
    assert_eq!(service.metric("consumer_lag{partition=\"2\"}"), Some(0.0));
    let metric = service.metric("auc{measure=\"recency\"}").unwrap();
    assert!((metric - auc.as_f64().unwrap()).abs() < 1e-12);
    service.stop();
}

#[test]
fn a_restart_neither_steps_back_nor_leaves_a_stale_key() {
    let mock = Mock::with_events(3000);
    mock.run_through(3000, "--top 1200");
    let before = history(&mock.brokers, PREDICTIONS).len();
    assert!(latest(&mock.brokers, PREDICTIONS).contains_key("top/cn/1"));

    mock.run_through(3000, "--state empty --top 10 --measures ra --boost cn+ra --every 100");
    let since = history(&mock.brokers, PREDICTIONS).split_off(before);
    assert!(since.iter().all(|(_, value)| value.is_null() || value["events"] == 3000));
    let keys = latest(&mock.brokers, PREDICTIONS).into_keys().collect_vec();
    assert_eq!(keys, ["boost/cn+ra/0", "quality", "stats", "top/cn+ra/0", "top/ra/0"]);
}

#[test]
fn only_what_changed_is_sent() {
    let mock = Mock::new();
    send(&mock.brokers, ("edges", 0), [edge("a", "b", 1), edge("b", "c", 2)]);
    let service = mock.start("--every 50ms --judge 0");
    service.await_events(2);
    let before = history(&mock.brokers, PREDICTIONS).len();
    send(&mock.brokers, ("edges", 1), [edge("b", "a", 3)]);
    service.await_events(3);
    service.stop();
    mock.run_through(3, "--judge 0");
    let since = history(&mock.brokers, PREDICTIONS).split_off(before);
    assert_eq!(since.into_iter().map(|(key, _)| key).collect_vec(), ["stats"]);
}

#[test]
fn an_unreadable_message_is_set_aside_once_and_the_service_goes_on() {
    let mock = Mock::new();
    let messages = [edge("a", "b", 1), "secret".into(), r#"{"src":"a"}"#.into(), edge("b", "c", 2)];
    send(&mock.brokers, ("edges", 1), messages);
    let service = mock.start("");
    service.await_events(2);
    assert_eq!(service.metric("rejected_total{reason=\"malformed\"}"), Some(1.0));
    service.stop();
    send(&mock.brokers, ("edges", 1), ["quoted"]);
    mock.run_through(2, "--quote-rejected --state empty");

    let rejected = history(&mock.brokers, "linkcast.rejected");
    let found = rejected
        .iter()
        .map(|(_, r)| json!([r["reason"], r["partition"], r["offset"], r["message"]]));
    let wanted = json!([
        ["malformed", 1, 1, null],
        ["missing_id", 1, 2, null],
        ["malformed", 1, 4, "quoted"]
    ]);
    assert_eq!(json!(found.collect_vec()), wanted);
    assert_eq!(latest(&mock.brokers, PREDICTIONS)["stats"]["rejected"], 3);
}

#[test]
fn no_broker_no_topic_and_no_data_are_told_apart() {
    let mock = Mock::new();
    let service = mock.start("--log-format json").logs("no new data");
    assert!(json_lines(&service.stop()).iter().all(|line| line["level"] == "INFO"));

    mock.cluster
        .topic_error("absent", RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        .unwrap();
    assert_says(&mock.start("--topic absent").ends_with(1), "has no topic \"absent\"");

    [1, 2].into_iter().for_each(|broker| mock.cluster.broker_down(broker).unwrap());
    assert_says(&mock.start("").ends_with(1), "no Kafka broker answers");
}

#[test]
fn an_outage_is_waited_out() {
    let mock = Mock::with_events(100);
    let service = mock.start("");
    service.await_events(100);
    [1, 2].into_iter().for_each(|broker| mock.cluster.broker_down(broker).unwrap());
    service.until(|service| service.get("/readyz").0 == 503);
    [1, 2].into_iter().for_each(|broker| mock.cluster.broker_up(broker).unwrap());
    send(&mock.brokers, ("edges", 0), [edge("a", "b", 1)]);
    service.await_events(101);
    // The producer reconnects on a backoff of its own, which can outlast a stop's wait for Kafka.
    service.until(|_| latest(&mock.brokers, PREDICTIONS)["stats"]["events"] == 101);
    service.stop();
}

#[test]
fn a_record_that_kafka_refuses_is_an_error() {
    let mock = Mock::with_events(100);
    let refusals = [RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED; 50];
    mock.cluster.request_errors(RDKafkaApiKey::Produce, &refusals);
    assert_says(&mock.start("").ends_with(1), "did not take a record for \"linkcast.predictions\"");
    let publish = format!("publish log --brokers {}", mock.brokers);
    assert_says(&mock.dir.fails(1, &publish), "did not take a record for \"edges\"");
}

#[test]
fn predictions_from_another_topic_are_not_overwritten() {
    let mock = Mock::with_events(100);
    mock.run_through(100, "");
    mock.cluster.create_topic("other", 1, 1).unwrap();
    assert_says(&mock.start("--topic other --state empty").ends_with(1), "choose another --output");
}

#[test]
fn publish_takes_standard_input_that_is_only_a_header() {
    let mock = Mock::new();
    let header =
        std::fs::File::open(mock.dir.write("header", "src,dst,ts\n").path("header")).unwrap();
    let mut publish = mock.dir.command(&format!("publish - --brokers {}", mock.brokers));
    assert_says(&stdout(publish.stdin(header)), "Published 0 events");
}

#[test]
fn the_demo_ends_by_itself_with_a_summary() {
    let summary = Workdir::new().succeeds("demo --events 3000 --listen 127.0.0.1:0");
    assert_says(&summary, "3,000 events");
    assert_says(&summary, "hits_at_10");
}
