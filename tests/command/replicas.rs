//! Several replicas in one group, on a real broker.

use std::collections::BTreeMap;

use futures_executor::block_on;
use itertools::Itertools;
use rdkafka::admin::NewPartitions;
use serde_json::Value;

use crate::harness::{Running, assert_says, eventually, watermark};
use crate::real::{Real, patiently};
use crate::topics::{history, latest, op_message, send, transactional};

const ENGINE: &str = "--suggest-by ra --judge 0 --boost off --top 100";
/// Twelve of users, and the lead.
const SHARDS: usize = 13;

fn start(real: &Real, name: &str, flags: &str) -> Running {
    let flags = format!("{ENGINE} --every 100ms --checkpoint-every 1s --state {name} {flags}");
    real.start(&flags)
}

fn shards(replica: &Running) -> Vec<String> {
    let metrics = replica.get("/metrics").1;
    metrics
        .lines()
        .filter(|line| line.starts_with("linkcast_shard_held"))
        .map(String::from)
        .collect()
}

/// Waits until each shard has one holder, and each of `replicas` a fair share.
#[track_caller]
fn await_assignment(replicas: &[&Running]) {
    let is_assigned = || {
        let assignments = replicas.iter().map(|it| shards(it)).collect_vec();
        let all = assignments.concat();
        all.len() == SHARDS
            && all.iter().all_unique()
            && assignments.iter().all(|it| it.len() >= SHARDS / replicas.len())
    };
    assert!(eventually(is_assigned), "{}", replicas.iter().map(|it| it.log()).join("\n"));
}

fn scores(list: &Value) -> Vec<f64> {
    list["suggestions"].as_array().unwrap().iter().map(|it| it["score"].as_f64().unwrap()).collect()
}

/// Waits until the published lists are those of `wanted`, but for moves too small to be sent.
#[track_caller]
fn await_lists(real: &Real, wanted: &[Value]) {
    let users = wanted.iter().filter(|it| it["type"] == "user");
    let wanted: BTreeMap<_, _> =
        users.map(|it| (it["user"].as_str().unwrap(), scores(it))).collect();
    let mut wrong = Vec::new();
    let agree = eventually(|| {
        let found = latest(&real.brokers, &real.suggestions());
        let is_right = |user: &str| {
            found.get(user).map(scores).zip(wanted.get(user)).is_some_and(|(found, wanted)| {
                found.len() == wanted.len()
                    && found.iter().zip(wanted).all(|(a, b)| (b / a - 1.0).abs() <= 0.0501)
            })
        };
        let users = found.keys().map(|it| &**it).chain(wanted.keys().copied());
        wrong = users.filter(|user| !is_right(user)).map(String::from).collect();
        wrong.is_empty()
    });
    assert!(agree && wanted.len() > 100, "{wrong:?}");
}

#[test]
#[ignore = "needs the broker that KAFKA_TEST_BROKERS names"]
fn a_frozen_replica_holds_the_watermark_back_until_its_shards_are_corrected() {
    let real = Real::new().with_events(2000);
    let mut replicas = Vec::from(["a", "b"].map(|name| start(&real, name, "")));
    await_assignment(&replicas.iter().collect_vec());
    let wanted = real.dir.replay(&format!("log --suggest 10 {ENGINE}"));
    await_lists(&real, &wanted);
    let lists = || latest(&real.brokers, &real.suggestions());
    let shows_user = |list: &Value| list["suggestions"].to_string().contains("\"0\"");
    assert!(lists().values().filter(|list| shows_user(list)).count() > 20);

    replicas.sort_by_key(|it| shards(it).concat().contains("lead"));
    let [frozen, lead] = &replicas[..] else { unreachable!() };
    frozen.signal("STOP");
    send(&real.brokers, (&real.topic, 0), [op_message("hide", "0", "")]);
    let stats = || latest(&real.brokers, &real.predictions()).remove("stats").unwrap();
    lead.until(|_| watermark(&stats()) == 2001);
    assert_eq!(lists().values().find(|list| shows_user(list)), None);
    let history = history(&real.brokers, &real.predictions());
    let is_behind =
        |it: &Value| it["type"] == "stats" && it["events"] == 2001 && watermark(it) == 2000;
    assert!(history.iter().any(|it| is_behind(&it.1)), "the lead did not publish meanwhile");

    frozen.signal("CONT");
    await_assignment(&[frozen, lead]);
    replicas.iter().for_each(|it| it.await_events(2001));
    assert_eq!(lists().values().find(|list| shows_user(list)), None);
}

#[test]
#[ignore = "needs the broker that KAFKA_TEST_BROKERS names"]
fn a_replica_has_its_shards_back_without_a_session_but_not_beside_a_duplicate_or_more_partitions() {
    let real = Real::new().with_events(1000);
    // Had it to wait this out, the test would time out.
    real.dir.write("toml", "[kafka]\nsession.timeout.ms = 200000");
    let first = start(&real, "a", "--config toml --replica one");
    first.await_events(1000);
    first.kill();
    let second = start(&real, "a", "--config toml --replica one");
    await_assignment(&[&second]);
    let duplicate = start(&real, "b", "--config toml --replica one");
    // They fence each other, until the one that was fenced first gives up.
    assert_says(&second.ends_with(1), "give each its own --replica");

    let topic = real.suggestions();
    await_lists(&real, &real.dir.replay(&format!("log --suggest 10 {ENGINE}")));
    block_on(real.admin().create_partitions([&NewPartitions::new(&topic, 13)], &patiently()))
        .unwrap();
    for replica in [duplicate, start(&real, "a", "")] {
        assert_says(&replica.ends_with(1), "another number of partitions");
    }
}

#[test]
#[ignore = "needs the broker that KAFKA_TEST_BROKERS names"]
fn a_writer_that_is_fenced_by_mistake_claims_its_shard_anew() {
    let real = Real::new().with_events(1000);
    let replica = start(&real, "a", "");
    replica.await_events(1000);
    let _intruder = transactional(&real.brokers, &(real.predictions() + "-0"));
    send(&real.brokers, (&real.topic, 0), [op_message("add", "x", "y")]);
    replica.until(|_| latest(&real.brokers, &real.predictions())["stats"]["events"] == 1001);
    assert_says(&replica.log(), "claimed anew");
}

#[cfg(feature = "s3")]
#[test]
#[ignore = "needs the broker that KAFKA_TEST_BROKERS names, and SeaweedFS as WEED"]
fn a_fresh_replica_joins_from_object_storage_after_the_topics_beginning_is_gone() {
    use std::process::{Command, Stdio};

    use crate::harness::{HTTP, Process, get};

    const ENDPOINT: &str = "http://127.0.0.1:28203";
    let real = Real::new().with_events(2000);
    let mut weed = Command::new(std::env::var("WEED").expect("WEED is set"));
    weed.args(
        "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -s3 -master.port=28200 -volume.port=28201"
            .split(' '),
    );
    weed.args(
        "-filer.port=28202 -s3.port=28203 -master.port.grpc=28204 -volume.port.grpc=28205"
            .split(' '),
    );
    weed.args("-filer.port.grpc=28206 -s3.port.grpc=28207 -master.volumeSizeLimitMB=16 -master.telemetry=false -s3.port.iceberg=0".split(' '));
    let access = [
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "testonly"),
        ("AWS_ENDPOINT", ENDPOINT),
        ("AWS_ALLOW_HTTP", "true"),
    ];
    let _weed = Process(
        weed.envs(access).current_dir(real.dir.0.path()).stderr(Stdio::null()).spawn().unwrap(),
    );
    let bucket = "http://127.0.0.1:28202/buckets/shared/";
    let make_bucket = || HTTP.post(bucket).send().is_ok_and(|it| it.status().is_success());
    assert!(eventually(|| get(ENDPOINT).is_some() && make_bucket()));
    let stored = || {
        let listing = get(&format!("{bucket}state/")).unwrap().1;
        let names = listing
            .split(['/', '"', '>', '<', ' ', '\n', '\t'])
            .filter(|it| it.ends_with(".checkpoint"));
        names.unique().map(String::from).collect_vec()
    };
    let start = |name: &str, flags: &str| {
        let own = format!(
            "--group {} --state {name} --replica {name} --checkpoint-every 200ms",
            real.topic
        );
        real.dir.start_with(&format!("{} {own} {ENGINE} {flags}", real.flags()), &access)
    };

    let remote = "--remote-state s3://shared/state";
    let departed = start("departed", remote);
    departed.await_events(2000);
    departed.stop();
    (0..4).for_each(|partition| real.delete_before(partition, rdkafka::Offset::End));
    assert_says(&start("alone", "").ends_with(1), "Kafka has deleted offsets");
    let fresh = start("fresh", remote).logs("resuming from s3://shared/state/");
    for count in 1..=3 {
        send(&real.brokers, (&real.topic, 0), [crate::topics::edge("x", "x", 1)]);
        fresh.await_events(2000 + count);
        fresh.until(|_| stored().iter().any(|name| name.contains(&format!("{}-", 2000 + count))));
    }
    fresh.until(|_| stored().len() == 2 && stored().iter().all(|name| name.contains("fresh")));
    await_lists(&real, &real.dir.replay(&format!("log --suggest 10 {ENGINE}")));

    let remote = &format!("--remote-state s3://shared/partial --output {}-partial", real.topic);
    fresh.stop();
    start("partial", &format!("{remote} --accept-partial")).logs("caught up").stop();
    assert_says(&start("heir", remote).ends_with(1), "from a replica whose graph is partial");
}
