//! The seconds that each study of a whole graph takes, as a whole process.
//!
//! Usage: `cargo bench --bench study -- GRAPH...`

mod common;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

const STUDIES: [&[&str]; 5] = [
    &["predict"],
    &["predict", "--measure", "katz"],
    &["predict", "--measure", "propflow"],
    &["stats"],
    &["evaluate"],
];

fn main() -> Result<()> {
    println!("| Graph | `predict` by RA | By Katz | By PropFlow | `stats` | `evaluate` |");
    println!("|---|--:|--:|--:|--:|--:|");
    for graph in common::arguments() {
        print!("| {} |", Path::new(&graph).file_prefix().unwrap_or_default().display());
        for args in STUDIES {
            let start = Instant::now();
            ensure!(
                common::linkcast(Path::new("."), args).arg(&graph).status()?.success(),
                "{args:?} failed"
            );
            print!(" {:.2} s |", start.elapsed().as_secs_f64());
        }
        println!();
    }
    Ok(())
}
