//! `linkcast replay`: reading, ranking and printing each run on their own thread.

use std::io::{self, Write};
use std::sync::mpsc;
use std::thread;

use clap::Args;
use linkcast::command::{self, measures};
use linkcast::record::{Body, Figures, Record};
use linkcast::report::tables;
use linkcast::{Arm, Reach};

use super::logs::LogFlags;
use super::output::{self, Format};
use super::{Common, lists, summary};

const QUEUED_CYCLES: usize = 8;
const SHOWN_USERS: usize = 3;

#[derive(Args)]
#[group(skip)]
#[command(after_help = measures::help(Reach::Live))]
pub struct Replay {
    /// Print each ranking's quality after every cycle, as CSV, in place of the summary
    #[arg(long)]
    each_cycle: bool,
    #[command(flatten)]
    flags: command::Replay,
    #[command(flatten)]
    log: LogFlags,
}

impl Replay {
    pub fn run(self, common: &Common, arms: Vec<Arm>) -> anyhow::Result<()> {
        let is_timeline = self.each_cycle && common.format() != Format::Json;
        let (mut replay, last) = thread::scope(|scope| {
            let (sender, cycles) = mpsc::sync_channel::<Vec<Record>>(QUEUED_CYCLES);
            let printer = scope.spawn(|| {
                let out = &mut output::stdout();
                if is_timeline {
                    return output::csv(out, timeline(cycles.into_iter().flatten()));
                }
                let mut printed = cycles.into_iter().filter(|_| common.format() == Format::Json);
                printed.try_for_each(|records| output::json_lines(out, records))
            });
            let outcome = self.flags.run(&self.log.job(common), arms, |it| Ok(sender.send(it)?));
            if is_timeline && let Ok((_, last)) = &outcome {
                // If the printer has gone, it says why.
                let _ = sender.send(last.clone());
            }
            drop(sender);
            printer.join().expect("printing does not panic")?;
            outcome
        })?;
        if is_timeline {
            return Ok(());
        }
        summary::print(&last, replay.engine().settings(), common.format())?;
        let suggest = replay.engine().settings().suggest;
        let query = replay.engine_mut().query().for_later();
        let lists = query.all_lists(suggest).map(|it| query.record(Body::User(it)));
        match common.format() {
            Format::Json if suggest > 0 => lists::print_users(lists, Format::Json)?,
            Format::People if suggest > 0 => {
                writeln!(
                    io::stdout(),
                    "\nSuggestions for the first users (--json has everyone's)"
                )?;
                lists::print_users(lists.take(SHOWN_USERS), Format::People)?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// A header, and a row for each ranking in each `quality` record.
fn timeline(records: impl Iterator<Item = Record>) -> impl Iterator<Item = Vec<String>> {
    let header = ["events", "time", "judged", "measure"].into_iter().chain(Figures::NAMES);
    let rows = records.flat_map(|Record { body, events, time }| {
        let Body::Quality(quality) = body else { return Vec::new() };
        let time = time.map_or(String::new(), |it| it.to_string());
        let cycle = [events.to_string(), time, quality.judged.to_string()];
        let rows = tables::quality(&quality, output::in_full).into_iter().skip(1);
        rows.map(|row| cycle.iter().cloned().chain(row).collect()).collect()
    });
    [header.map(String::from).collect()].into_iter().chain(rows)
}
