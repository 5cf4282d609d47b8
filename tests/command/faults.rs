//! Crashes, outages and logins, each on a real broker of the test's own.

use std::time::{Duration, Instant};

use itertools::Itertools;
use rdkafka::admin::{NewTopic, TopicReplication};
use serde_json::Value;

use crate::harness::{Running, assert_says, of_type, top_scores};
use crate::real::OwnBroker;
use crate::topics::{edge, history, latest, send};

#[test]
#[ignore = "needs tests/broker.sh install"]
fn twenty_kills_and_a_broker_restart_end_as_an_undisturbed_run_does() {
    const ROUNDS: usize = 20;
    const EVENTS: usize = 100_000;
    // Judging every link would keep a debug build from its first checkpoint for most of a round.
    const ENGINE: &str = "--keep 2h --cool-down 20m --top 1200 --judge 0.02";
    let broker = OwnBroker::start(28100);
    let real = broker.topic();
    real.create();
    let log = real.desk.succeeds(&format!("generate --events {EVENTS} --removals 0.2"));
    let mut rng = fastrand::Rng::with_seed(1);
    for (round, mut rows) in log.lines().chunks(EVENTS / ROUNDS).into_iter().enumerate() {
        // Some rounds have a third page, which must not be left behind.
        let top = if round % 3 == 0 { ENGINE.replace("1200", "2100") } else { ENGINE.into() };
        let service = real.start(&format!("{top} --every 100ms --checkpoint-every 150ms"));
        if round == ROUNDS / 2 {
            service.await_events(round * EVENTS / ROUNDS);
            broker.order("start");
        }
        // One kill in five may come while it starts, and one while it takes on its shards. The
        // others come once it has published some of the round, however slow the machine is.
        let (before, publishes) = (round * EVENTS / ROUNDS, round % 5 % 2 == 0);
        let service = if round % 5 == 1 { service } else { service.logs("taking on shards") };
        let published = |service: &Running| {
            serde_json::from_str::<Value>(&service.get("/v1/stats").1).ok()?["events"].as_u64()
        };
        if publishes {
            service.until(|it| published(it) == Some(before as u64));
        }
        real.desk.write("rows", rows.join("\n"));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                real.desk.succeeds(&format!("publish rows --rate 3000 {}", real.flags()))
            });
            service.until(|it| !publishes || published(it) > Some(before as u64));
            std::thread::sleep(Duration::from_millis(rng.u64(..1500)));
            service.kill();
        });
    }
    let survivor = real.start(ENGINE);
    survivor.await_events(EVENTS);
    assert!(survivor.metric("events_total") < Some(EVENTS as f64 / 2.0), "no checkpoint was used");
    let calm = format!("{} --group calm --state calm {ENGINE}", real.flags());
    real.desk.start(&calm).await_events(EVENTS);

    let [shaken, calm] =
        [&real.predictions(), "calm.predictions"].map(|it| latest(&real.brokers, it));
    assert_eq!(shaken.keys().collect_vec(), calm.keys().collect_vec());
    assert_eq!(shaken["stats"], calm["stats"]);
    assert_eq!(top_scores(shaken.values()), top_scores(calm.values()));
    let replayed = real.desk.write("log", log).replay(&format!("log {ENGINE}"));
    assert_eq!(&shaken["stats"], of_type(&replayed, "stats"));
    assert_eq!(top_scores(shaken.values()), top_scores(&replayed));
    let stats =
        history(&real.brokers, &real.predictions()).into_iter().filter(|it| it.0 == "stats");
    let events = stats.map(|(_, stats)| stats["events"].as_u64()).collect_vec();
    assert!(events.len() > ROUNDS && events.is_sorted(), "{events:?}");
}

#[test]
#[ignore = "needs tests/broker.sh install"]
fn a_frozen_broker_is_waited_for_but_does_not_hold_up_sigterm() {
    let broker = OwnBroker::start(28110);
    let real = broker.topic().with_events(1000);
    let service = real.start("");
    service.await_events(1000);
    broker.order("freeze");
    service.until(|service| service.get("/readyz").0 == 503);
    assert_eq!(service.get("/healthz").0, 200);
    broker.order("thaw");
    send(&real.brokers, (&real.topic, 0), [edge("a", "b", 1)]);
    service.await_events(1001);

    broker.order("freeze");
    let start = Instant::now();
    service.stop();
    assert!(start.elapsed() < Duration::from_secs(25), "the stated bound");
    assert_says(&real.desk.succeeds("checkpoint inspect --json"), "\"events\":1001");
    assert_says(&real.start("").ends_with(1), "no Kafka broker answers");
}

#[test]
#[ignore = "needs tests/broker.sh install"]
fn tls_and_sasl_work_and_no_password_is_ever_shown() {
    let broker = OwnBroker::start(28120);
    broker.order("scram");
    let real = broker.topic().with_events(100);
    real.desk.write("password", "testonly\n");
    let start = |port_offset: u16, protocol: &str, mechanism: &str, password: (&str, &str)| {
        let ca = broker.data.path("ca.pem");
        let kafka = format!("security.protocol = '{protocol}'\nssl.ca.location = {ca:?}");
        let sasl = format!("sasl.mechanism = '{mechanism}'\nsasl.username = 'test'");
        real.desk.write("toml", format!("[kafka]\n{kafka}\n{sasl}\ndebug = 'security,conf'"));
        let flags =
            format!("--brokers 127.0.0.1:{} --topic {}", broker.port + port_offset, real.topic);
        let injected = ("LINKCAST_KAFKA_PORT", "tcp://127.0.0.1:1");
        real.desk.start_with(&format!("{flags} --config toml --log debug"), &[password, injected])
    };
    let from_file = ("LINKCAST_KAFKA_SASL_PASSWORD_FILE", "password");
    for (port_offset, protocol, mechanism, password) in [
        (1, "SSL", "PLAIN", from_file),
        (2, "SASL_PLAINTEXT", "PLAIN", ("LINKCAST_KAFKA_SASL_PASSWORD", "testonly")),
        (3, "SASL_SSL", "SCRAM-SHA-256", from_file),
        (3, "SASL_SSL", "SCRAM-SHA-512", from_file),
    ] {
        let service = start(port_offset, protocol, mechanism, password);
        service.await_events(100);
        let shown = service.get("/metrics").1 + &service.stop();
        assert!(!shown.contains("testonly"), "{protocol} {mechanism}");
    }
    let wrong = start(3, "SASL_SSL", "SCRAM-SHA-512", ("LINKCAST_KAFKA_SASL_PASSWORD", "hunter2"));
    let log = wrong.ends_with(1);
    assert_says(&log, "refused the login");
    assert!(!log.contains("hunter2"));
}

#[test]
#[ignore = "needs tests/broker.sh install"]
fn no_topic_is_created_with_too_few_replicas_while_a_broker_is_down() {
    let broker = OwnBroker::start(28180);
    let real = broker.topic();
    // The second broker is known only from this, as one that is down is.
    real.create_topic(&NewTopic::new(&real.topic, 1, TopicReplication::Variable(&[&[1, 2]])));
    assert_says(&real.start("").ends_with(1), "needs 2 replicas, but only 1 of the brokers are up");
}
