//! Whole graphs: `predict` against SuiteSparse GraphBLAS, and the dearer studies alone.
//!
//! Usage: `cargo bench --bench study -- GRAPH...`, after `pip install python-graphblas`. A graph is
//! a plain edge list of whole numbers.
//!
//! linkcast is timed as a whole process, and the peer only once it has read the file. Their top
//! scores must agree, or nothing is reported.

mod common;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const ROUNDS: usize = 5;
const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/graphblas_ra.py");
const ALONE: [&[&str]; 4] = [
    &["predict", "--measure", "katz"],
    &["predict", "--measure", "propflow"],
    &["stats"],
    &["evaluate"],
];

fn main() -> Result<()> {
    println!(
        "| Graph | `predict` by RA | GraphBLAS | Ratio | By Katz | By PropFlow | `stats` | `evaluate` |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for graph in common::arguments() {
        let linkcast =
            |args: &[&str]| timed(common::linkcast(Path::new("."), args).args([&graph, "--json"]));
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let (list, seconds) = linkcast(&["predict", "--measure", "ra", "--top", "1000"])?;
            let (peer, _) = timed(Command::new("python3").args([PEER, &graph, "1000"]))?;
            let sum: f64 = list["pairs"]
                .as_array()
                .context("no pairs")?
                .iter()
                .filter_map(|it| it["score"].as_f64())
                .sum();
            let wanted = peer["top_score_sum"].as_f64().context("no sum")?;
            ensure!(
                (sum - wanted).abs() < 1e-6,
                "{graph}: the top scores sum to {sum}, the peer's to {wanted}"
            );
            ours.push(seconds);
            theirs.extend(peer["seconds"].as_f64());
        }
        let [ours, theirs] = [ours, theirs].map(|mut times| common::quantile(&mut times, 0.5));
        let name = Path::new(&graph).file_prefix().unwrap_or_default().display();
        print!("| {name} | {ours:.2} s | {theirs:.2} s | {:.1} |", theirs / ours);
        for args in ALONE {
            print!(" {:.1} s |", linkcast(args)?.1);
        }
        println!();
    }
    Ok(())
}

/// A command's first record, and the seconds that it ran for.
fn timed(command: &mut Command) -> Result<(Value, f64)> {
    let start = Instant::now();
    let output = command.stdout(Stdio::piped()).stderr(Stdio::inherit()).output()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{command:?} failed");
    let first = serde_json::Deserializer::from_slice(&output.stdout).into_iter().next();
    Ok((first.context("no record")??, seconds))
}
