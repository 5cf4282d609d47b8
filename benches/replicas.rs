//! Two replicas on a core each against one, and how long a takeover takes.
//!
//! Usage: `cargo bench --bench replicas -- LOG`, with `KAFKA_TEST_BROKERS` set. It needs `taskset`.

mod common;

use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use linkcast::kafka::{Cluster, EventProducer};
use linkcast::{Event, Time};

use common::Service;

const SHARDS: usize = 13;
const LOOK: Duration = Duration::from_millis(20);

fn main() -> Result<()> {
    let log = std::fs::canonicalize(common::arguments().next().context("name a log")?)?;
    let ((brokers, topic), folder) = (common::new_topic()?, tempfile::tempdir()?);
    let kafka = ["--brokers", &brokers, "--topic", &topic];
    ensure!(
        common::linkcast(Path::new("."), &["publish"]).arg(log).args(kafka).status()?.success(),
        "cannot publish"
    );
    let start = |core: &str| {
        let mut command = Command::new("taskset");
        command
            .args(["-c", core, env!("CARGO_BIN_EXE_linkcast"), "run", "--log", "warn"])
            .args(kafka);
        command.args(["--group", &topic, "--state", core, "--refresh-rate", "1000000"]);
        command.current_dir(folder.path()).stdout(Stdio::null());
        Service::start(command).map(|started| started.0)
    };
    // A trickle of events keeps the sweep going, which is then all the work there is.
    let mut producer = EventProducer::new(&Cluster::at(&brokers), &topic, 1)?;
    std::thread::spawn(move || {
        while producer.send(&Event::add("a", "b", Time::from_seconds(1))).is_ok() {
            sleep(Duration::from_millis(100));
        }
    });

    let first = start("0")?;
    first.await_lists()?;
    let one = rate(&[&first])?;
    let second = start("1")?;
    while held(&first)? + held(&second)? != SHARDS || held(&second)? < SHARDS / 2 {
        sleep(LOOK);
    }
    second.await_lists()?;
    let two = rate(&[&first, &second])?;
    drop(second);
    let killed = Instant::now();
    while held(&first)? < SHARDS {
        sleep(LOOK);
    }
    let cycles = || first.metric("linkcast_cycle_duration_seconds_count");
    let before = cycles()?;
    while cycles()? == before {
        sleep(LOOK);
    }
    println!(
        "| Lists a second, one replica | Two | Ratio | From `kill -9` to the first corrections | Of which reading back |\n|--:|--:|--:|--:|--:|"
    );
    println!(
        "| {one:.0} | {two:.0} | {:.2} | {:.1} s | {:.1} s |",
        two / one,
        killed.elapsed().as_secs_f64(),
        first.metric("linkcast_claim_duration_seconds")?
    );
    Ok(())
}

fn held(replica: &Service) -> Result<usize> {
    Ok(replica.get("metrics")?.matches("\nlinkcast_shard_held").count())
}

/// Over three rounds of all users, since some lists cost much more than others.
fn rate(replicas: &[&Service]) -> Result<f64> {
    let users = replicas[0].metric("linkcast_nodes")?;
    let total = || {
        replicas
            .iter()
            .map(|it| it.metric("linkcast_suggestions_refreshed_total"))
            .sum::<Result<f64>>()
    };
    let (before, start) = (total()?, Instant::now());
    while total()? - before < 3.0 * users {
        sleep(10 * LOOK);
    }
    Ok((total()? - before) / start.elapsed().as_secs_f64())
}
