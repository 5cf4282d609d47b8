//! linkcast against differential dataflow, and against SuiteSparse GraphBLAS.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use linkcast::Measure;
use linkcast::record::Ranking;
use linkcast::study::{Dataset, Method};

use crate::logs::{self, Logs};
use crate::replays::{FIVE_LISTS, MILLION, Run, in_turns, sum};
use crate::table::{Target, print_row};

const BENCHES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches");

pub fn lists(logs: &Logs) -> Result<()> {
    for (name, log, target) in [
        ("Facebook", logs.real("facebook-friends", MILLION)?, Target::AtLeast(15.0)),
        ("mathoverflow", logs.real("mathoverflow", MILLION)?, Target::AtLeast(30.0)),
        ("R-MAT", logs::r_mat(16, 200_000)?, Target::None),
    ] {
        let [ours, theirs] = race(FIVE_LISTS, "cn", &log)?;
        let measured = format!("{ours:.2} s; differential dataflow, CN alone, {theirs:.1} s");
        print_row(&format!("Five lists, {name}"), &measured, theirs / ours, target);
    }
    Ok(())
}

pub fn ra(logs: &Logs) -> Result<()> {
    let line = format!("{FIVE_LISTS} --measures ra");
    let [ours, theirs] = race(&line, "ra", &logs.real("mathoverflow", 100_000)?)?;
    let measured = format!("{ours:.2} s; differential dataflow {theirs:.1} s");
    print_row(
        "RA alone, mathoverflow's first 100,000",
        &measured,
        theirs / ours,
        Target::AtLeast(100.0),
    );
    Ok(())
}

/// Both as whole processes. Ours is short, so it runs before, after and once more, for a median.
fn race(line: &str, measure: &str, log: &Path) -> Result<[f64; 2]> {
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "-q", "--release", "--locked", "--manifest-path"]);
    build
        .arg(format!("{BENCHES}/differential/Cargo.toml"))
        .arg("--target-dir")
        .arg(logs::scratch(""));
    ensure!(build.status()?.success(), "cannot build the peer");

    let first = Run::linkcast(line, log)?;
    let mut peer = Command::new(logs::scratch("release/differential-peer"));
    let peer = Run::of(peer.arg(log).args([measure, "1000", "1000", "2"]))?;
    agree(first.top_sum(measure)?, &peer)?;
    let mut ours =
        [first.seconds, Run::linkcast(line, log)?.seconds, Run::linkcast(line, log)?.seconds];
    Ok([crate::common::quantile(&mut ours, 0.5), peer.seconds])
}

/// Both once the file is read.
pub fn predict(logs: &Logs) -> Result<()> {
    for (name, file, least) in
        [("Facebook", "facebook-friends", 14.0), ("com-dblp", "com-dblp", 11.0)]
    {
        let log = logs.real(file, 2 * MILLION)?;
        let dataset: Dataset = logs::read(&log)?.into_iter().collect();
        let [ours, theirs] = in_turns(3, || {
            let start = Instant::now();
            let pages = dataset.predict(&Method::new(Ranking::By(Measure::Ra)), 1000)?;
            let ours = start.elapsed().as_secs_f64();
            let peer = Run::of(
                Command::new("python3")
                    .arg(format!("{BENCHES}/graphblas_ra.py"))
                    .arg(&log)
                    .arg("1000"),
            )?;
            agree(sum(&serde_json::to_value(&pages[0])?), &peer)?;
            Ok([ours, peer.last("seconds")?["seconds"].as_f64().context("no time")?])
        })?;
        let measured = format!("{:.0} ms; GraphBLAS {theirs:.2} s", ours * 1e3);
        print_row(
            &format!("`predict` by RA, scoring alone, {name}"),
            &measured,
            theirs / ours,
            Target::AtLeast(least),
        );
    }
    Ok(())
}

fn agree(ours: f64, peer: &Run) -> Result<()> {
    let theirs = peer.last("top_score_sum")?["top_score_sum"].as_f64().context("no sum")?;
    ensure!(
        (ours - theirs).abs() < 1e-3,
        "the top scores sum to {ours}, and the peer's to {theirs}"
    );
    Ok(())
}
