//! The service says how current it is, and shows no user while it is too far behind.

use std::collections::BTreeSet;

use futures_executor::block_on;
use rdkafka::admin::{AlterConfig, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::producer::Producer;
use serde_json::Value;

use crate::harness::{assert_says, eventually};
use crate::mock::Mock;
use crate::real::{OwnBroker, Real, patiently};
use crate::topics::{
    Keyed, TIMEOUT, edge, latest, op_message, queue, send, send_keyed, transactional,
};

#[test]
fn past_the_most_lag_no_user_is_shown_unless_the_limit_is_off() {
    let mocks = [(); 2].map(|()| Mock::with_events(100));
    let [strict, lax] = [mocks[0].start("--max-lag 2s"), mocks[1].start("--max-lag off")];
    [&strict, &lax].iter().for_each(|service| service.await_events(100));
    for (mock, broker) in itertools::iproduct!(&mocks, [1, 2]) {
        mock.cluster.broker_down(broker).unwrap();
    }
    [&strict, &lax].iter().for_each(|it| it.until(|it| it.metric("age_seconds") > Some(2.5)));
    for path in ["/v1/users/1/suggestions", "/v1/pairs/1/2", "/v1/top/ra"] {
        let (status, body) = strict.get(path);
        assert_eq!(status, 503, "{path}");
        assert_says(&body, "seconds behind the input");
        let answer: Value = serde_json::from_str(&lax.get(path).1).unwrap();
        assert!(answer["age_seconds"].as_f64() > Some(2.5), "{answer}");
    }
    assert_eq!([strict.get("/readyz").0, strict.get("/v1/stats").0], [503, 200]);

    [1, 2].into_iter().for_each(|broker| mocks[0].cluster.broker_up(broker).unwrap());
    strict.until(|it| it.get("/v1/users/1/suggestions").0 == 200);
}

#[test]
fn a_top_list_loses_an_erased_user_before_the_next_cycle() {
    let mock = Mock::new();
    send(&mock.brokers, ("edges", 0), ["a", "b", "secret-id"].map(|user| edge(user, "hub", 1)));
    let service = mock.start("--every 1h");
    service.await_events(3);
    assert_says(&service.get("/v1/top/ra").1, "secret-id");
    send(&mock.brokers, ("edges", 0), [op_message("erase", "secret-id", "")]);
    service.until(|it| it.get("/v1/users/secret-id/suggestions").0 == 404);
    let top: Value = serde_json::from_str(&service.get("/v1/top/ra").1).unwrap();
    assert_eq!(top["pairs"].as_array().unwrap().len(), 1, "{top}");
}

#[test]
#[ignore = "needs a broker"]
fn events_behind_an_open_transaction_count_as_lag_and_age() {
    let real = Real::new().with_events(100);
    let service = real.start("--max-lag 2s");
    service.await_events(100);
    let producer = transactional(&real.brokers, &real.topic);
    producer.begin_transaction().unwrap();
    queue(&producer, (&real.topic, 0), [edge("a", "b", 1)]);
    send(&real.brokers, (&real.topic, 0), [op_message("erase", "1", "")]);
    service.until(|it| it.get("/v1/users/1/suggestions").0 == 503);
    service.until(|it| it.metric("consumer_lag{partition=\"0\"}") == Some(2.0));
    assert_eq!(service.get("/readyz").0, 503);

    producer.commit_transaction(TIMEOUT).unwrap();
    service.await_events(102);
    assert_eq!(service.get("/v1/users/1/suggestions").0, 404);
}

#[test]
#[ignore = "needs a broker"]
fn an_output_topic_that_is_deleted_makes_it_unready_and_a_new_one_is_filled_again() {
    let real = Real::new().with_events(300);
    let service = real.start("");
    service.await_events(300);
    service.until(|it| it.metric("suggestion_backlog") == Some(0.0));
    for (topic, partitions) in [(real.predictions(), 1), (real.suggestions(), 12)] {
        let keys = || latest(&real.brokers, &topic).into_keys().collect::<BTreeSet<_>>();
        service.until(|_| keys().len() > 5);
        let before = keys();
        real.delete_topic(&topic);
        service.until(|it| it.get("/readyz").0 == 503);
        let anew = NewTopic::new(&topic, partitions, TopicReplication::Fixed(1));
        real.create_topic(&anew.set("cleanup.policy", "compact"));
        service.until(|it| it.get("/readyz").0 == 200);
        service.until(|_| keys().is_superset(&before));
    }
    real.delete_topic(&real.predictions());
    assert_says(&service.ends_with(1), &real.predictions());
}

#[test]
#[ignore = "needs tests/broker.sh install"]
fn a_partition_whose_last_offset_holds_no_record_is_caught_up_with() {
    let broker = OwnBroker::start(28140);
    let real = broker.topic();
    real.create_topic(&NewTopic::new(&real.topic, 1, TopicReplication::Fixed(1)));
    let insert = |id: u32| Keyed {
        partition: 0,
        key: format!(r#"{{"id":{id}}}"#),
        value: Some(format!(r#"{{"op":"c","after":{{"id":{id},"src":"hub","dst":{id}}}}}"#)),
        millis: None,
    };
    send_keyed(&real.brokers, &real.topic, [insert(1), insert(2)]);
    // Compaction drops a record without a key, once an empty segment has closed the one it is in.
    send(&real.brokers, (&real.topic, 0), ["keyless"]);
    let topic = AlterConfig::new(ResourceSpecifier::Topic(&real.topic));
    let compacted = topic.set("cleanup.policy", "compact");
    block_on(real.admin().alter_configs([&compacted], &patiently())).unwrap().remove(0).unwrap();
    broker.command("stop");
    broker.data.write(&format!("logs/{}-0/{:020}.log", real.topic, 3), "");
    broker.command("start");
    assert!(eventually(|| {
        let segment = broker.data.path(&format!("logs/{}-0/{:020}.log", real.topic, 0));
        std::fs::read(segment).is_ok_and(|it| memchr::memmem::find(&it, b"keyless").is_none())
    }));

    real.dir.write("toml", "[input]\nformat = 'debezium'");
    real.dir.succeeds(&format!("check --config toml {}", real.flags()));
    let service = real.start("--config toml");
    service.await_events(2);
    assert_eq!(service.metric("consumer_lag{partition=\"0\"}"), Some(0.0));
    send_keyed(&real.brokers, &real.topic, [insert(3)]);
    service.await_events(3);
}
