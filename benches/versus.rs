//! linkcast keeping five exact top lists, against differential dataflow keeping CN alone.
//!
//! Usage: `cargo bench --bench versus -- [LOG...]`. Without a log it generates one.
//!
//! Both sides run as whole processes on the same plain file, in turns. Their last CN lists must
//! agree, or nothing is reported.

mod common;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use linkcast::generate::Network;
use linkcast::input::{Decoder, Log};
use linkcast::{Event, Op, Time};
use serde_json::Value;

const TOP: &str = "1000";
const EVERY: &str = "1000";
const THREADS: &str = "2";
const ROUNDS: usize = 3;
const GENERATED_EVENTS: usize = 200_000;
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

fn main() -> Result<()> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/differential/Cargo.toml");
    let build =
        ["build", "--release", "--locked", "--manifest-path", manifest, "--target-dir", SCRATCH];
    ensure!(Command::new(env!("CARGO")).args(build).status()?.success(), "cannot build the peer");

    println!("| Log | Events | linkcast, five lists | Differential dataflow, CN | Ratio |");
    println!("|---|--:|--:|--:|--:|");
    let logs: Vec<String> = common::arguments().collect();
    if logs.is_empty() {
        race("generated", Network::new(0, 0.0).take(GENERATED_EVENTS).collect())?;
    }
    for log in &logs {
        let decoder = Decoder { time_unit: None, clock: SystemTime::now().into() };
        let name = Path::new(log).file_prefix().unwrap_or_default().to_string_lossy();
        race(&name, Log::open(&[log], decoder)?.collect::<Result<_, _>>()?)?;
    }
    Ok(())
}

fn race(name: &str, events: Vec<Event>) -> Result<()> {
    let path = format!("{SCRATCH}/events.txt");
    let mut file = BufWriter::new(File::create(&path)?);
    for Event { src, dst, time, op } in &events {
        ensure!(*op == Op::Add, "the peer takes no removals");
        writeln!(file, "{src} {dst} {}", time.map_or(0.0, Time::seconds))?;
    }
    file.flush()?;

    let mut ours = Command::new(env!("CARGO_BIN_EXE_linkcast"));
    ours.args(["replay", &path, "--top", TOP, "--every", EVERY, "--threads", THREADS]);
    ours.args(["--boost", "off", "--judge", "0", "--json", "--log", "warn"]);
    let mut peer = Command::new(format!("{SCRATCH}/release/differential-peer"));
    peer.args([&path, "cn", TOP, EVERY, THREADS]);

    let (mut our_times, mut peer_times) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let list = timed(&mut ours, r#""measure":"cn""#, &mut our_times)?;
        let pairs = list["pairs"].as_array().context("no pairs")?;
        let sum: f64 = pairs.iter().filter_map(|pair| pair["score"].as_f64()).sum();
        let wanted = &timed(&mut peer, "top_score_sum", &mut peer_times)?["top_score_sum"];
        ensure!(*wanted == sum, "{name}: the top scores sum to {sum}, the peer's to {wanted}");
    }
    let [ours, peer] = [our_times, peer_times].map(|mut times| common::quantile(&mut times, 0.5));
    println!("| {name} | {} | {ours:.2} s | {peer:.1} s | {:.1} |", events.len(), peer / ours);
    Ok(())
}

/// Runs a command with its output going to a file, and returns its last line that holds `mark`.
fn timed(command: &mut Command, mark: &str, times: &mut Vec<f64>) -> Result<Value> {
    let path = format!("{SCRATCH}/output.jsonl");
    command.stdout(Stdio::from(File::create(&path)?));
    let start = Instant::now();
    ensure!(command.status()?.success(), "{command:?} failed");
    times.push(start.elapsed().as_secs_f64());
    let output = std::fs::read_to_string(path)?;
    Ok(serde_json::from_str(
        output.lines().rfind(|line| line.contains(mark)).context("no result")?,
    )?)
}
