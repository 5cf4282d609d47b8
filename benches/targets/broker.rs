//! The service on a real broker: how fast it catches up, and how soon it publishes.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use linkcast::Event;
use linkcast::kafka::{Cluster, EventProducer};
use rdkafka::Message;
use serde::Deserialize;
use serde_json::Value;

use crate::common::{self, Service};
use crate::logs::{self, Logs};
use crate::replays::{MILLION, Run, sum};
use crate::table::{Target, print_row};

const PARTITIONS: i32 = 4;
const RATE: u32 = 20_000;
/// Long enough for a rebuild of the boost graph and a checkpoint, which come each minute.
const SECONDS: u32 = 65;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[allow(dead_code, reason = "it is only parsed")]
struct Bare<'a> {
    src: &'a str,
    dst: &'a str,
    ts: &'a str,
    op: &'a str,
}

struct Topic {
    brokers: String,
    name: String,
    producer: EventProducer,
}

impl Topic {
    fn of(events: &[Event]) -> Result<Topic> {
        let (brokers, name) = common::new_topic()?;
        let mut producer = EventProducer::new(&Cluster::at(&brokers), &name, PARTITIONS)?;
        events.iter().try_for_each(|event| producer.send(event))?;
        producer.flush()?;
        Ok(Topic { brokers, name, producer })
    }

    fn serve(&self, state: &Path, flags: [&str; 2]) -> Result<(Service, f64)> {
        let Topic { brokers, name, .. } = self;
        let mut command = common::linkcast(
            state,
            &["run", "--brokers", brokers, "--topic", name, "--group", name],
        );
        command.args(flags);
        Service::start(command)
    }
}

pub fn catch_up(logs: &Logs) -> Result<()> {
    for (name, log) in [
        ("Facebook", logs.real("facebook-friends", MILLION)?),
        ("generated 10M", logs::generated(10 * MILLION)?),
    ] {
        let (topic, count) =
            logs::read(&log).and_then(|events| Ok((Topic::of(&events)?, events.len())))?;
        let start = Instant::now();
        let consumer = common::consumer(&topic.brokers, &topic.name, PARTITIONS)?;
        for _ in 0..count {
            let message = consumer.poll(PATIENCE).context("the topic ends early")??;
            black_box(serde_json::from_slice::<Bare>(message.payload().unwrap_or_default())?);
        }
        let bare = start.elapsed().as_secs_f64();
        let state = tempfile::tempdir()?;
        let (service, ours) = topic.serve(state.path(), ["--suggest", "0"])?;
        let found = sum(&serde_json::from_str::<Value>(&service.get("v1/top/ra")?)?);
        drop(service);
        ensure!(
            (found - Run::linkcast("predict --json", &log)?.top_sum("ra")?).abs() < 1e-6,
            "run and predict differ"
        );
        let measured = format!("{ours:.1} s from start to ready; a bare consumer {bare:.2} s");
        print_row(&format!("Catching up, {name}"), &measured, bare / ours, Target::AtLeast(0.5));
    }
    Ok(())
}

pub fn latency(_: &Logs) -> Result<()> {
    let (first, live) = (MILLION * 8 / 10, (RATE * SECONDS) as usize);
    let (events, state) = (logs::read(&logs::generated(first + live)?)?, tempfile::tempdir()?);
    let mut topic = Topic::of(&events[..first])?;
    let _service = topic.serve(state.path(), ["--every", "100ms"])?;
    let consumer = common::consumer(&topic.brokers, &format!("{}.predictions", topic.name), 1)?;
    let start = Instant::now() + Duration::from_secs(1);
    let due = move |at: usize| start + Duration::from_secs(at as u64) / RATE;
    let feeding = std::thread::spawn(move || {
        for (at, event) in events[first..].iter().enumerate() {
            if at % 20 == 0 {
                std::thread::sleep(due(at).saturating_duration_since(Instant::now()));
            }
            topic.producer.send(event)?;
        }
        topic.producer.flush()
    });
    // `stats` is the last record of its cycle, and tells how many events the top lists cover.
    let mut waits = Vec::new();
    while waits.len() < live {
        let message = consumer.poll(PATIENCE).context("nothing is published")??;
        if message.key() == Some(b"stats") {
            let (now, stats) = (
                Instant::now(),
                serde_json::from_slice::<Value>(message.payload().unwrap_or_default())?,
            );
            let covered = stats.get("top_events").unwrap_or(&stats["events"]).as_u64();
            let covered = (covered.context("no count")? as usize).saturating_sub(first);
            waits.extend((waits.len()..covered).map(|at| (now - due(at)).as_secs_f64() * 1e3));
        }
    }
    feeding.join().expect("feeding does not panic")?;
    let [median, p99, longest] = [0.5, 0.99, 1.0].map(|share| common::quantile(&mut waits, share));
    let measured = format!("median {median:.0} ms, longest {longest:.0} ms");
    print_row(
        "Event to list, p99 in ms, 0.8M to 2.1M links",
        &measured,
        p99,
        Target::AtMost(250.0),
    );
    Ok(())
}
