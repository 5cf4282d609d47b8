//! A restart from a checkpoint, against a replay of the same links.
//!
//! Usage: `KAFKA_TEST_BROKERS=$(tests/broker.sh start) cargo bench --bench restart -- [LINKS]`, which
//! defaults to 10 million. Every user has a published list by the restart, which it must read back.

mod common;

use std::fs::{self, File};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use common::Service;

fn main() -> Result<()> {
    let links = common::arguments().next().unwrap_or("10000000".into());
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let linkcast = |args: &[&str]| common::linkcast(folder.path(), args);
    let log = File::create(folder.path().join("log"))?;
    ensure!(linkcast(&["generate", "--events", &links]).stdout(log).status()?.success());

    let start = Instant::now();
    ensure!(linkcast(&["replay", "log"]).status()?.success());
    let replay = start.elapsed().as_secs_f64();

    let (brokers, topic) = common::new_topic()?;
    let kafka = ["--brokers", &brokers, "--topic", &topic];
    fs::write(folder.path().join("event"), "a b 2020-01-01\n")?;
    ensure!(linkcast(&["publish", "event"]).args(kafka).status()?.success());
    let own = ["run", "--bootstrap", "log", "--refresh-rate", "1000000"];
    let in_group = |group| [&own[..], &kafka, &["--group", group]].concat();
    let run = in_group(&topic);
    let (first, bootstrap) = Service::start(linkcast(&run))?;
    let [pause, saving, bytes] = ["pause_seconds", "duration_seconds", "bytes"]
        .map(|name| first.metric(&format!("linkcast_checkpoint_{name}")));
    let edges = first.metric("linkcast_edges")?;
    let filling = first.await_lists()?;
    let peak = first.peak_bytes()?;
    drop(first);
    let (second, restart) = Service::start(linkcast(&run))?;
    ensure!(second.metric("linkcast_edges")? == edges, "the restart has another graph");

    // The bounds are set up only after it is ready.
    while second.metric(r#"linkcast_rankings_total{how="rebuilt"}"#)? == 0.0 {
        std::thread::sleep(Duration::from_millis(100));
    }
    let (users, restarted_peak) = (second.metric("linkcast_nodes")?, second.peak_bytes()?);
    drop(second);
    let elsewhere = format!("{topic}-unlisted");
    let unlisted = [in_group(&elsewhere), vec!["--suggest", "0"]].concat();
    let (third, bare_restart) = Service::start(linkcast(&unlisted))?;

    println!("| {edges} links, {users} users | |\n|---|--:|");
    println!("| Replay | {replay:.1} s |");
    println!("| Bootstrap, until ready | {bootstrap:.1} s |");
    println!("| Then, until every user has a list | {filling:.0} s |");
    println!("| Peak memory so far | {:.0} MB |", peak / 1e6);
    println!("| Restart, until ready | {restart:.1} s |");
    println!("| Replay over restart | {:.1} |", replay / restart);
    println!("| Pause for a checkpoint | {:.1} ms |", pause? * 1e3);
    println!("| Writing it, in the background | {:.1} s |", saving?);
    println!("| Its size | {:.0} MB |", bytes? / 1e6);
    println!("| Peak memory of the restart | {:.0} MB |", restarted_peak / 1e6);
    println!("| The higher peak, in bytes a link | {:.0} |", peak.max(restarted_peak) / edges);
    println!("| Restart with `--suggest 0`, until ready | {bare_restart:.1} s |");
    println!("| Replay over that | {:.1} |", replay / bare_restart);
    println!("| Its peak memory | {:.0} MB |", third.peak_bytes()? / 1e6);
    Ok(())
}
