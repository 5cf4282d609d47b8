//! Crashes, outages and logins, each on a real broker of the test's own.

use std::time::{Duration, Instant};

use itertools::Itertools;
use rdkafka::admin::{NewTopic, TopicReplication};

use crate::harness::{assert_says, of_type, top_scores, without_watermark};
use crate::real::OwnBroker;
use crate::topics::{edge, latest, send};

#[test]
#[ignore = "needs tests/broker.sh install"]
fn a_kill_and_a_broker_restart_end_as_an_undisturbed_run_does() {
    const ENGINE: &str = "--keep 2h --cool-down 20m --judge 0.02";
    let broker = OwnBroker::start(28100);
    let real = broker.topic();
    real.create();
    let log = real.dir.succeeds("generate --events 9000 --removals 0.2");
    let parts = log.lines().collect_vec();
    let mut parts = parts.chunks(3000).map(|rows| rows.join("\n"));
    let mut publish = || {
        let dir = real.dir.write("rows", parts.next().unwrap());
        dir.succeeds(&format!("publish rows {}", real.flags()))
    };
    let start = || real.start(&format!("{ENGINE} --every 100ms --checkpoint-every 150ms"));

    let service = start();
    publish();
    service.await_events(3000);
    broker.command("start");
    publish();
    service.await_events(6000);
    publish();
    service.kill();
    let survivor = start();
    survivor.await_events(9000);
    assert!(survivor.metric("events_total") < Some(9000.0), "no checkpoint was used");
    survivor.stop();

    let published = latest(&real.brokers, &real.predictions());
    let replayed = real.dir.write("log", &log).replay(&format!("log {ENGINE}"));
    assert_eq!(&without_watermark(&published["stats"]), of_type(&replayed, "stats"));
    assert_eq!(top_scores(published.values()), top_scores(&replayed));
}

#[test]
#[ignore = "needs tests/broker.sh install"]
fn a_frozen_broker_is_waited_for_but_does_not_hold_up_sigterm() {
    let broker = OwnBroker::start(28110);
    let real = broker.topic().with_events(1000);
    let service = real.start("");
    service.await_events(1000);
    broker.command("freeze");
    service.until(|service| service.get("/readyz").0 == 503);
    assert_eq!(service.get("/healthz").0, 200);
    service.until(|service| service.get("/page/overview").1.contains(r#""lag":null"#));
    broker.command("thaw");
    send(&real.brokers, (&real.topic, 0), [edge("a", "b", 1)]);
    service.await_events(1001);

    broker.command("freeze");
    let start = Instant::now();
    service.stop();
    assert!(start.elapsed() < Duration::from_secs(25), "the stated bound");
    assert_says(&real.dir.succeeds("checkpoint inspect --json"), "\"events\":1001");
    assert_says(&real.start("").ends_with(1), "no Kafka broker answers");
}

#[test]
#[ignore = "needs tests/broker.sh install"]
fn tls_and_sasl_work_and_no_password_is_ever_shown() {
    let broker = OwnBroker::start(28120);
    broker.command("scram");
    let real = broker.topic().with_events(100);
    real.dir.write("password", "testonly\n");
    let start = |port_offset: u16, protocol: &str, mechanism: &str, password: (&str, &str)| {
        let ca = broker.data.path("ca.pem");
        let kafka = format!("security.protocol = '{protocol}'\nssl.ca.location = {ca:?}");
        let sasl = format!("sasl.mechanism = '{mechanism}'\nsasl.username = 'test'");
        real.dir.write("toml", format!("[kafka]\n{kafka}\n{sasl}\ndebug = 'security,conf'"));
        let flags =
            format!("--brokers 127.0.0.1:{} --topic {}", broker.port + port_offset, real.topic);
        let injected = ("LINKCAST_KAFKA_PORT", "tcp://127.0.0.1:1");
        real.dir.start_with(&format!("{flags} --config toml --log debug"), &[password, injected])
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

#[test]
#[ignore = "needs tests/broker.sh install"]
fn a_missing_right_ends_it_with_that_cause() {
    let broker = OwnBroker::start(28130);
    let real = broker.topic().with_events(100);
    let service = real.start("");
    service.await_events(100);
    broker.command(&format!("deny Write {}", real.predictions()));
    send(&real.brokers, (&real.topic, 0), [edge("a", "b", 1)]);
    assert_says(&service.ends_with(1).to_lowercase(), "authorization failed");

    // Without its settings, nothing shows that the topic is not compacted.
    let real = broker.topic().with_events(100);
    broker.command(&format!("deny DescribeConfigs {}", real.topic));
    assert_says(&real.start("").ends_with(1), "the right to describe its configs");
}
