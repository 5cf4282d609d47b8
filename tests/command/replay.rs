//! `replay` and `generate`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use itertools::Itertools;

use crate::harness::{Process, Workdir, assert_says, json_lines, of_type};

/// The `events` of each record of a type.
fn cycles(output: &str, name: &str) -> Vec<u64> {
    let records = json_lines(output).into_iter().filter(|record| record["type"] == name);
    records.map(|record| record["events"].as_u64().unwrap()).collect()
}

#[test]
fn the_end_of_a_log_closes_one_last_cycle_with_a_fresh_boost_graph() {
    let dir = Workdir::new();
    dir.write("log", dir.succeeds("generate --events 250"));
    let output = dir.succeeds("replay log --json --every 10");
    assert_eq!(cycles(&output, "stats"), (1..=25).map(|cycle| cycle * 10).collect_vec());
    assert_eq!(cycles(&output, "boost"), [10, 110, 210, 250]);
    assert_eq!(cycles(&dir.succeeds("replay log --json --every 100"), "quality"), [100, 200, 250]);
}

#[test]
fn cycles_of_time_lie_on_a_grid_and_skip_gaps() {
    let dir = Workdir::new();
    dir.write("log", "a b 5\na c 14\na d 15\na e 1004\na f 1005\n");
    assert_eq!(cycles(&dir.succeeds("replay log --json --every 10s"), "stats"), [2, 3, 4, 5]);
}

#[test]
fn output_is_byte_identical_at_one_and_two_threads() {
    let dir = Workdir::new();
    dir.write("log", dir.succeeds("generate --events 20000 --removals 0.2 --seed 5"));
    let output =
        |threads| dir.succeeds(&format!("replay log --json --every 700 --threads {threads}"));
    assert!(output(1) == output(2));
}

#[test]
fn every_form_that_generate_writes_replays_alike() {
    let dir = Workdir::new();
    let replayed = ["", "--csv", "--json"].map(|form| {
        let log = dir.succeeds(&format!("generate --events 500 --removals 0.2 {form}"));
        dir.write("log", log).replay("log")
    });
    assert!(replayed.iter().all_equal());
    assert!(of_type(&replayed[0], "stats")["edges"].as_u64().unwrap() < 400);
}

#[test]
fn standard_input_is_answered_as_it_comes() {
    let dir = Workdir::new();
    let mut command = dir.command("replay - --json --every 2");
    let mut replay = Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    replay.0.stdin.as_ref().unwrap().write_all(b"a b 9\nb c 3\nc d 5\n").unwrap();
    let first = BufReader::new(replay.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_says(&first, r#""pairs":[{"a":"a","b":"c","score":1.0}],"events":2"#);
}

#[test]
fn tables_compare_the_measures_and_keep_ids_as_text() {
    let dir = Workdir::new();
    dir.write("log", "a\x1b[2J b\nb c\nc d\nb d\n");
    let table = dir.succeeds("replay log");
    assert_says(&table, r"a\u{1b}[2J");
    assert_says(&table, "recency");
    let csv = dir.succeeds("replay log --csv");
    assert_says(
        &csv,
        "measure,auc,hard_auc,hits_at_10,mrr,precision,top_auc,hits_with_cold\ncn,,,1,1,,,0.25\n",
    );
}

#[test]
fn a_log_without_times_has_no_time_and_takes_no_durations() {
    let dir = Workdir::new();
    dir.write("log", "a b\nb c\n");
    assert!(of_type(&dir.replay("log"), "stats")["time"].is_null());
    assert_says(
        &dir.fails(2, "replay log --keep 1d"),
        "--keep is a duration, but the log has no times",
    );
}

#[test]
fn the_csv_of_each_cycle_ends_with_the_summarys_figures() {
    let dir = Workdir::new();
    dir.write("log", dir.succeeds("generate --events 250"));
    let [all, last] =
        ["--each-cycle", ""].map(|it| dir.succeeds(&format!("replay log --every 100 --csv {it}")));
    let rows = all.lines().map(|line| line.splitn(4, ',').collect_vec()).collect_vec();
    assert_eq!(
        rows.iter().map(|row| row[0]).dedup().collect_vec(),
        ["events", "100", "200", "250"]
    );
    assert!(rows[1][1].parse::<jiff::Timestamp>().is_ok(), "{all}");
    let ends = rows.iter().filter(|row| ["events", "250"].contains(&row[0]));
    itertools::assert_equal(ends.map(|row| row[3]), last.lines());
}
