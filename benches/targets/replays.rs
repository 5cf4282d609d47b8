//! linkcast against itself: under churn, on one thread, at ten times the size, and on follows.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::common;
use crate::logs::{self, Logs};
use crate::table::{Target, print_row};

pub const FIVE_LISTS: &str = "replay --every 1000 --boost off --judge 0 --json";
pub const MILLION: usize = 1_000_000;

/// A process that has run.
pub struct Run {
    pub seconds: f64,
    pub peak_bytes: f64,
    output: String,
}

impl Run {
    /// Its output goes to a file.
    pub fn of(command: &mut Command) -> Result<Run> {
        let path = logs::scratch("output");
        command.stdout(File::create(&path)?);
        let (start, mut process, mut peak_bytes) = (Instant::now(), command.spawn()?, 0.0);
        let status = loop {
            peak_bytes = common::peak_bytes(&process).unwrap_or(peak_bytes);
            match process.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(5)),
            }
        };
        let seconds = start.elapsed().as_secs_f64();
        ensure!(status.success(), "{command:?} failed");
        Ok(Run { seconds, peak_bytes, output: std::fs::read_to_string(path)? })
    }

    pub fn linkcast(line: &str, log: &Path) -> Result<Run> {
        Run::of(common::linkcast(Path::new("."), &line.split(' ').collect::<Vec<_>>()).arg(log))
    }

    /// The last line that holds `mark`.
    pub fn last(&self, mark: &str) -> Result<Value> {
        let line = self.output.lines().rfind(|line| line.contains(mark));
        Ok(serde_json::from_str(line.with_context(|| format!("no {mark}"))?)?)
    }

    /// The sum of the scores in the last list by `measure`.
    pub fn top_sum(&self, measure: &str) -> Result<f64> {
        Ok(sum(&self.last(&format!(r#""measure":"{measure}","page""#))?))
    }
}

pub fn sum(page: &Value) -> f64 {
    page["pairs"].as_array().into_iter().flatten().filter_map(|pair| pair["score"].as_f64()).sum()
}

/// The median seconds of each side, over so many turns.
pub fn in_turns(turns: usize, mut both: impl FnMut() -> Result<[f64; 2]>) -> Result<[f64; 2]> {
    let turns = (0..turns).map(|_| both()).collect::<Result<Vec<_>>>()?;
    Ok([0, 1].map(|side| {
        common::quantile(&mut turns.iter().map(|it| it[side]).collect::<Vec<_>>(), 0.5)
    }))
}

pub fn churn(logs: &Logs) -> Result<()> {
    for (name, log, keep) in [
        ("Facebook", logs.real("facebook-friends", MILLION)?, "180d"),
        ("generated 1M", logs::generated(MILLION)?, "200000s"),
        ("R-MAT", logs::r_mat(18, MILLION / 2)?, "50000s"),
    ] {
        let (removals, window) =
            (logs::with_removals(&log)?, format!("{FIVE_LISTS} --keep {keep}"));
        let plain = Run::linkcast(FIVE_LISTS, &log)?.seconds;
        let removing = Run::linkcast(FIVE_LISTS, &removals)?;
        let afresh = Run::linkcast("predict --json", &removals)?.top_sum("ra")?;
        ensure!(
            (removing.top_sum("ra")? - afresh).abs() < 1e-6,
            "{name}: replay and predict differ"
        );
        for (work, seconds, most) in [
            ("A third removals".to_owned(), removing.seconds, 2.5),
            (format!("`--keep {keep}`"), Run::linkcast(&window, &log)?.seconds, 4.0),
        ] {
            let measured = format!("{seconds:.1} s; adds alone {plain:.1} s");
            print_row(&format!("{work}, {name}"), &measured, seconds / plain, Target::AtMost(most));
        }
    }
    Ok(())
}

pub fn threads(logs: &Logs) -> Result<()> {
    for (name, log) in [
        ("Facebook", logs.real("facebook-friends", MILLION)?),
        ("generated 1M", logs::generated(MILLION)?),
    ] {
        let [one, two] =
            [1, 2].map(|threads| Run::linkcast(&format!("{FIVE_LISTS} --threads {threads}"), &log));
        let (one, two) = (one?, two?);
        ensure!(one.output == two.output, "{name}: the output depends on the threads");
        let measured = format!("{:.1} s; one thread {:.1} s", two.seconds, one.seconds);
        print_row(
            &format!("Two threads against one, {name}"),
            &measured,
            one.seconds / two.seconds,
            Target::AtLeast(1.7),
        );
        // With one thread, reading and printing still use the second core.
        let mut pinned = Command::new("taskset");
        pinned.args(["-c", "0", env!("CARGO_BIN_EXE_linkcast"), "--log", "warn"]);
        let pinned = Run::of(pinned.args(FIVE_LISTS.split(' ')).arg(&log))?.seconds;
        let measured = format!("{:.1} s; one core {pinned:.1} s", two.seconds);
        print_row(
            &format!("Two cores against one, {name}"),
            &measured,
            pinned / two.seconds,
            Target::None,
        );
    }
    Ok(())
}

pub fn scale(_: &Logs) -> Result<()> {
    let small = Run::linkcast("replay", &logs::generated(MILLION)?)?.seconds;
    let Run { seconds, peak_bytes, .. } = Run::linkcast("replay", &logs::generated(10 * MILLION)?)?;
    let measured = format!("{seconds:.0} s; 1M {small:.1} s");
    print_row(
        "Time an event, 10M against 1M, defaults",
        &measured,
        seconds / small / 10.0,
        Target::AtMost(2.5),
    );
    let measured = format!("{:.0} MB", peak_bytes / 1e6);
    print_row(
        "Peak bytes a link at 10M, defaults",
        &measured,
        peak_bytes / 1e7,
        Target::AtMost(50.0),
    );
    Ok(())
}

pub fn shapes(_: &Logs) -> Result<()> {
    let generated = logs::generated(MILLION)?;
    for (name, log, millions) in [
        ("100,000 fans", logs::fans(100_000)?, 1.0),
        ("a clique of 2,000", logs::clique(2000)?, 1.999),
    ] {
        let [plain, seconds] = in_turns(3, || {
            Ok([
                Run::linkcast("replay", &generated)?.seconds,
                Run::linkcast("replay", &log)?.seconds,
            ])
        })?;
        let measured = format!("{seconds:.1} s; generated 1M {plain:.1} s");
        let ratio = seconds / millions / plain;
        print_row(&format!("Time an event, {name}"), &measured, ratio, Target::AtMost(5.0));
    }
    let peak = |users| anyhow::Ok(Run::linkcast("replay", &logs::erased(users)?)?.peak_bytes);
    let (fewer, more) = (peak(MILLION)?, peak(4 * MILLION)?);
    let measured = format!("{:.0} MB at 4M; {:.0} MB at 1M", more / 1e6, fewer / 1e6);
    print_row("Peak bytes an erased user", &measured, (more - fewer) / 3e6, Target::AtMost(40.0));
    Ok(())
}

/// The same log, read as follows and as friendships.
pub fn directed(logs: &Logs) -> Result<()> {
    let both = [("five lists", FIVE_LISTS), ("defaults", "replay")];
    // Beside such a hub each cycle is a search of the whole graph, in either kind.
    let long_cycles = FIVE_LISTS.replace("--every 1000", "--every 100000");
    for (name, log, works) in [
        ("mathoverflow", logs.real("mathoverflow", MILLION)?, &both[..]),
        ("generated 1M", logs::generated(MILLION)?, &both),
        ("a million followers", logs::celebrity(MILLION)?, &[("five lists", &*long_cycles)]),
    ] {
        for (work, line) in works {
            let undirected = Run::linkcast(line, &log)?;
            let directed = Run::linkcast(&format!("{line} --graph directed"), &log)?;
            let [one, both] = [directed.seconds, undirected.seconds];
            let measured = format!("{one:.1} s; undirected {both:.1} s");
            print_row(
                &format!("Directed rate, {work}, {name}"),
                &measured,
                both / one,
                Target::AtLeast(0.5),
            );
            let [one, both] = [directed.peak_bytes / 1e6, undirected.peak_bytes / 1e6];
            let measured = format!("{one:.0} MB; undirected {both:.0} MB");
            print_row(
                &format!("Directed memory, {work}, {name}"),
                &measured,
                one / both,
                Target::AtMost(1.3),
            );
        }
    }
    Ok(())
}
