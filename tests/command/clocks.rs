//! No producer's clock voids an erasure, a hide, a block or a dismissal.

use std::time::SystemTime;

use linkcast::Time;
use serde_json::{Value, json};

use crate::harness::assert_says;
use crate::mock::Mock;
use crate::topics::{Keyed, send_keyed};

const HOUR: i64 = 3_600_000;

/// The start of a second, a few minutes ago, in milliseconds.
fn recently() -> i64 {
    (Time::from(SystemTime::now()).seconds() as i64 - 300) * 1000
}

/// `event` is an op and its ids. Its record has the same time.
fn at(partition: i32, event: &str, millis: i64) -> Keyed {
    written(partition, event, json!(millis), millis)
}

fn written(partition: i32, event: &str, ts: Value, recorded: i64) -> Keyed {
    let mut words = event.split(' ');
    let value = json!({"op": words.next(), "src": words.next(), "dst": words.next(), "ts": ts});
    Keyed { partition, key: event.into(), value: Some(value.to_string()), millis: Some(recorded) }
}

/// Reads `messages` as a backlog, one by one as they come, and with a restart after each half.
fn check(messages: &[Keyed], wanted: &str) {
    let backlog = Mock::new();
    send_keyed(&backlog.brokers, "edges", messages.to_vec());
    assert_eq!(backlog.facts_after("--suggest 0"), wanted, "as a backlog");

    let (live, mut sent) = (Mock::new(), 0);
    for half in messages.chunks(messages.len().div_ceil(2)) {
        let service = live.start("--suggest 0");
        for message in half {
            send_keyed(&live.brokers, "edges", [message.clone()]);
            sent += 1;
            service.until(|it| it.metric("position_events") == Some(f64::from(sent)));
        }
        service.stop();
    }
    assert_eq!(live.dir.facts(), wanted, "one by one");
}

#[test]
fn an_implausible_time_falls_back_on_the_other_clock_and_then_on_the_partitions_latest() {
    let now = recently();
    let messages = [
        at(0, "add a z", now + 1),
        at(0, "add b z", now + 2),
        at(0, "add c z", now + 3),
        at(0, "add d z", now + 4),
        at(0, "add e z", now + 5),
        at(0, "add f z", now + 5),
        at(0, "unhide e", now + 6),
        written(1, "erase f", json!("2000-01-01T00:00:05Z"), now + 7),
        written(1, "erase a", json!(now + 7), now / 1000),
        written(2, "erase b", json!(0), now + 8),
        written(0, "erase c", json!(5), 5),
        written(1, "erase d", json!("0001-01-01T00:00:00Z"), now + 9),
        written(2, "hide e", json!(1), now + 10),
        written(2, "dismiss e g", json!(1), now + 11),
    ];
    check(&messages, "add e z, dismiss e g, hide e");
}

#[test]
fn a_record_from_a_fast_clock_does_not_outrank_a_later_protective_op() {
    let (now, fast) = (recently(), recently() + 20 * HOUR);
    let messages = [
        at(0, "add a z", fast),
        at(0, "add b z", fast + 1),
        at(0, "unhide c", fast + 2),
        at(0, "unblock c d", fast + 3),
        at(0, "erase a", now + 1),
        at(1, "erase b", now + 2),
        at(0, "hide c", now + 3),
        at(2, "block c d", now + 4),
    ];
    check(&messages, "block c d, hide c");
}

#[test]
fn nor_one_that_was_read_before_it_unless_that_is_of_its_own_partition() {
    let (now, fast) = (recently(), recently() + 20 * HOUR);
    let messages = [
        at(0, "block c d", now + 1),
        at(1, "erase a", now + 2),
        at(1, "hide b", now + 3),
        at(0, "add a z", fast),
        at(0, "unhide b", fast + 1),
        at(0, "unblock c d", fast + 2),
    ];
    check(&messages, "hide b");
}

#[test]
fn a_time_in_whole_seconds_covers_that_second_and_no_more() {
    let now = recently();
    let whole = |partition, event| written(partition, event, json!(now / 1000), now + 500);
    let messages = [
        at(0, "add a z", now + 100),
        at(0, "unhide c", now + 101),
        whole(1, "erase a"),
        whole(1, "erase b"),
        whole(1, "hide c"),
        whole(2, "block c d"),
        whole(2, "unblock c d"),
        at(0, "add b z", now + 1001),
    ];
    check(&messages, "add b z, erase b, hide c");
}

#[test]
fn an_erasure_that_leaves_links_is_counted_and_logged() {
    let (mock, now) = (Mock::new(), recently());
    send_keyed(&mock.brokers, "edges", [at(0, "add secret-id z", now + 2000)]);
    let service = mock.start("");
    service.await_events(1);
    send_keyed(&mock.brokers, "edges", [at(1, "erase secret-id", now + 1)]);
    service.until(|it| it.metric("partial_erasures_total") == Some(1.0));
    let log = service.stop();
    assert_says(&log, "an erasure left links");
    assert!(!log.contains("secret-id"));
}
