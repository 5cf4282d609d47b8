//! The suggestions topic: lists for everyone, corrected in time, and erasure.

use std::collections::BTreeMap;
use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{Running, eventually};
use crate::mock::{Mock, PREDICTIONS, SUGGESTIONS};
use crate::topics::{edge, history, latest, op_message, send};

/// Everyone whom a user's record suggests, or gives as a reason.
fn named(list: &Value) -> impl Iterator<Item = &str> {
    let suggestions = list["suggestions"].as_array().unwrap().iter();
    let named = suggestions.flat_map(|it| it["via"].as_array().unwrap().iter().chain([&it["id"]]));
    named.map(|id| id.as_str().unwrap())
}

fn scores(list: &Value) -> Vec<f64> {
    list["suggestions"].as_array().unwrap().iter().map(|it| it["score"].as_f64().unwrap()).collect()
}

/// `a`, `b` and `secret-id`, who all know `hub`, with their lists published.
fn fan(flags: &str) -> (Mock, Running) {
    let mock = Mock::new();
    send(&mock.brokers, ("edges", 0), ["a", "b", "secret-id"].map(|user| edge(user, "hub", 1)));
    let service = mock.start(flags);
    service.until(|_| latest(&mock.brokers, SUGGESTIONS).len() == 4);
    (mock, service)
}

#[test]
fn every_user_gets_the_list_that_replay_gives_and_a_restart_sends_none_again() {
    let mock = Mock::with_events(3000);
    let service = mock.start("--suggest-by ra");
    let replayed = mock.dir.replay("log --suggest 10 --suggest-by ra");
    let wanted = replayed.iter().filter(|record| record["type"] == "user");
    let wanted: BTreeMap<_, _> =
        wanted.map(|it| (it["user"].as_str().unwrap().into(), scores(it))).collect();
    let published = || latest(&mock.brokers, SUGGESTIONS);
    service.until(|_| published().len() == wanted.len());
    assert_eq!(
        published()
            .into_iter()
            .map(|(user, it)| (user, scores(&it)))
            .collect::<BTreeMap<String, _>>(),
        wanted
    );
    service.stop();

    let service = mock.start("--suggest-by ra");
    service.await_events(3000);
    service.until(|it| it.metric("suggestion_backlog") == Some(0.0));
    service.stop();
    assert_eq!(history(&mock.brokers, SUGGESTIONS).len(), wanted.len());

    let service = mock.start("--suggest 3");
    service.until(|_| {
        published().values().all(|it| it["measure"] == "learned" && scores(it).len() <= 3)
    });
    service.stop();
    mock.run_through(3000, "--suggest 0");
    assert_eq!(published(), BTreeMap::new());
}

#[test]
fn lists_are_corrected_by_the_time_that_the_cycle_is_out_however_low_the_refresh_rate() {
    let (mock, service) = fan("--every 50ms --refresh-rate 2");
    let mut events = 3;
    let mut after = |event: String, user: &str| {
        send(&mock.brokers, ("edges", 1), [event]);
        events += 1;
        service.until(|_| latest(&mock.brokers, PREDICTIONS)["stats"]["events"] == events);
        named(&latest(&mock.brokers, SUGGESTIONS)[user]).sorted().dedup().join(" ")
    };
    assert_eq!(after(op_message("dismiss", "a", "b"), "a"), "hub secret-id");
    assert_eq!(after(op_message("block", "hub", "a"), "a"), "secret-id");
    assert_eq!(after(op_message("hide", "a", ""), "b"), "hub secret-id");
    assert_eq!(after(edge("b", "secret-id", 2), "b"), "");
}

#[test]
fn an_erased_user_gets_a_tombstone_and_leaves_both_checkpoints_though_nothing_follows() {
    let (mock, service) = fan("--every 50ms --checkpoint-every 100ms");
    let is_saved = || {
        let files = fs::read_dir(mock.dir.path("linkcast-state")).unwrap();
        let mut contents = files.map(|file| fs::read(file.unwrap().path()).unwrap_or_default());
        contents.any(|bytes| memchr::memmem::find(&bytes, b"secret-id").is_some())
    };
    assert!(eventually(is_saved));
    send(&mock.brokers, ("edges", 2), [op_message("erase", "secret-id", "")]);
    service.until(|_| latest(&mock.brokers, PREDICTIONS)["stats"]["events"] == 4);
    assert!(history(&mock.brokers, SUGGESTIONS).contains(&("secret-id".into(), Value::Null)));
    for topic in [PREDICTIONS, SUGGESTIONS] {
        assert!(!json!(latest(&mock.brokers, topic)).to_string().contains("secret-id"));
    }
    assert_eq!(service.get("/v1/users/secret-id/suggestions").0, 404);
    assert!(eventually(|| !is_saved()));
    assert!(!service.stop().contains("secret-id"));
}

#[test]
fn what_went_wrong_while_it_was_down_is_corrected_before_it_is_ready() {
    let (mock, service) = fan("");
    service.kill();
    send(
        &mock.brokers,
        ("edges", 2),
        [op_message("erase", "secret-id", ""), op_message("block", "a", "b")],
    );
    let service = mock.start("--refresh-rate 1");
    service.await_events(5);
    let lists = latest(&mock.brokers, SUGGESTIONS);
    assert_eq!(lists.keys().collect_vec(), ["a", "b", "hub"]);
    assert_eq!(lists.values().flat_map(named).next(), None);
}

#[test]
fn a_state_folder_as_a_bootstrap_carries_erasures_and_the_blocks_on_them() {
    let (mock, service) = fan("");
    send(
        &mock.brokers,
        ("edges", 0),
        [op_message("block", "a", "secret-id"), op_message("erase", "secret-id", "")],
    );
    service.await_events(5);
    service.stop();
    for topic in ["later", "later.predictions", "later.suggestions", "later.rejected"] {
        mock.cluster.create_topic(topic, 1, 1).unwrap();
    }
    send(&mock.brokers, ("later", 0), [edge("secret-id", "b", 2)]);
    let service = mock
        .start("--topic later --output later --state new --keep 100y --bootstrap linkcast-state");
    service.await_events(1);
    assert_eq!(service.get("/v1/users/secret-id/suggestions").0, 404);
    send(&mock.brokers, ("later", 0), [op_message("add", "secret-id", "hub")]);
    service.until(|it| it.get("/v1/pairs/b/secret-id").0 == 200);
    assert_eq!(service.get("/v1/pairs/a/secret-id").0, 404);
}

#[test]
fn a_slow_suggestions_topic_holds_up_neither_events_nor_a_block_made_during_the_read_back() {
    let mock = Mock::with_events(3000);
    for (topic, partitions, broker) in [("edges", 3, 1), (PREDICTIONS, 1, 1), (SUGGESTIONS, 2, 2)] {
        (0..partitions)
            .for_each(|it| mock.cluster.partition_leader(topic, it, Some(broker)).unwrap());
    }
    let service = mock.start("--every 1h --refresh-rate 50");
    service.until(|_| !latest(&mock.brokers, SUGGESTIONS).is_empty());
    mock.cluster.broker_down(2).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(1));
    send(&mock.brokers, ("edges", 0), [op_message("block", "1", "2")]);
    service.until(|it| it.get("/v1/pairs/1/2").0 == 404);
    mock.cluster.broker_up(2).unwrap();
    service.stop();

    mock.cluster.broker_round_trip_time(2, std::time::Duration::from_millis(700)).unwrap();
    let service = mock.start("--every 1h").logs("reading");
    send(&mock.brokers, ("edges", 0), [op_message("block", "1", "3")]);
    service.until(|it| {
        let status = it.get("/v1/pairs/1/3").0;
        assert_ne!(status, 200);
        status == 404
    });
}
