//! Every speed and memory target, as one table.
//!
//! Usage: `cargo bench --bench targets -- FOLDER [PART...]`, with `KAFKA_TEST_BROKERS` set, after
//! `pip install python-graphblas`. The folder holds `facebook-friends`, `mathoverflow` and
//! `com-dblp`, with any extension. The parts are `lists`, `ra`, `predict`, `churn`, `threads`,
//! `scale`, `shapes`, `directed`, `catch-up` and `latency`; by default all.
//!
//! The two sides of a ratio run in turns. Where they compute the same, they must agree.

mod broker;
#[path = "../common.rs"]
mod common;
mod logs;
mod peers;
mod replays;
mod table;

use anyhow::{Context, Result};

use logs::Logs;

/// As in the binary, since `predict` is timed through the library.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Part = fn(&Logs) -> Result<()>;

const PARTS: [(&str, Part); 10] = [
    ("lists", peers::lists),
    ("ra", peers::ra),
    ("predict", peers::predict),
    ("churn", replays::churn),
    ("threads", replays::threads),
    ("scale", replays::scale),
    ("shapes", replays::shapes),
    ("directed", replays::directed),
    ("catch-up", broker::catch_up),
    ("latency", broker::latency),
];

fn main() -> Result<()> {
    let mut arguments = common::arguments();
    let logs = Logs::new(arguments.next().context("name the folder with the real logs")?);
    let chosen: Vec<String> = arguments.collect();
    table::print_header();
    for (name, part) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            part(&logs).with_context(|| format!("in {name}"))?;
        }
    }
    Ok(())
}
