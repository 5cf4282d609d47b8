//! A restart from a checkpoint, against a replay of the same links.
//!
//! Usage: `cargo bench --bench restart -- [LINKS]`, which defaults to 10 million.
//!
//! The service runs on librdkafka's mock cluster, which keeps too few suggestions to show the
//! time that it takes to read them back.

mod common;

use std::fs::File;
use std::time::Instant;

use anyhow::{Result, ensure};
use common::Service;
use rdkafka::mocking::MockCluster;

fn main() -> Result<()> {
    let links = common::arguments().next().unwrap_or("10000000".into());
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let linkcast = |args: &[&str]| common::linkcast(folder.path(), args);
    let log = File::create(folder.path().join("log"))?;
    ensure!(linkcast(&["generate", "--events", &links]).stdout(log).status()?.success());

    let start = Instant::now();
    ensure!(linkcast(&["replay", "log"]).status()?.success());
    let replay = start.elapsed().as_secs_f64();

    let kafka = MockCluster::new(1)?;
    for topic in ["edges", "linkcast.predictions", "linkcast.suggestions", "linkcast.rejected"] {
        kafka.create_topic(topic, 1, 1)?;
    }
    let run = ["run", "--brokers", &kafka.bootstrap_servers(), "--bootstrap", "log"];
    let (first, bootstrap) = Service::start(linkcast(&run))?;
    let [pause, saving, bytes] = ["pause_seconds", "duration_seconds", "bytes"]
        .map(|name| first.metric(&format!("linkcast_checkpoint_{name}")));
    let edges = first.metric("linkcast_edges")?;
    drop(first);
    let (second, restart) = Service::start(linkcast(&run))?;
    ensure!(second.metric("linkcast_edges")? == edges, "the restart has another graph");

    println!("| {edges} links, {} users | |\n|---|--:|", second.metric("linkcast_nodes")?);
    println!("| Replay | {replay:.1} s |");
    println!("| Bootstrap, until ready | {bootstrap:.1} s |");
    println!("| Restart, until ready | {restart:.1} s |");
    println!("| Replay over restart | {:.1} |", replay / restart);
    println!("| Pause for a checkpoint | {:.0} ms |", pause? * 1e3);
    println!("| Writing it, in the background | {:.1} s |", saving?);
    println!("| Its size | {:.0} MB |", bytes? / 1e6);
    println!("| Peak memory of the restart | {:.0} MB |", second.peak_bytes()? / 1e6);
    Ok(())
}
